// Package lake lists the files of one snapshot of a table: a Delta table, an
// Iceberg table, or the folder of a Spark file sink. Such a folder also holds
// files that were replaced or never committed, so it cannot be read whole.
package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// A Snapshot is one version of a table.
type Snapshot struct {
	ID string
	// Columns is the table's schema. It is nil if the files speak for themselves.
	Columns []Column
	Files   []File   // oldest first
	Unread  []string // columns of types that are not supported
}

// A Column is a field that holds values, named as the Parquet reader names it.
type Column struct {
	Name string
	// ID finds it in a file that has field ids, unless it is 0.
	ID int
	// Stored lists the names that it may have in any other file.
	Stored []string
	// Type is the table's word for it, such as long or decimal(9,2).
	Type string
	// Default is its value in a file that lacks it. Empty is null.
	Default string
}

// A File is a data file of a snapshot.
type File struct {
	store.Object
	// Values has, by name, the partition columns that the file may lack.
	Values  map[string]string
	Deleted Positions
}

// A Format is a kind of table.
type Format struct {
	Name   string // as in "a Delta table"
	folder string // of its metadata
	marks  func(name string) bool
	read   func(*table, string) (*Snapshot, error)
}

var (
	iceberg = &Format{"an Iceberg table", icebergFolder, icebergName.MatchString, readIceberg}
	formats = []*Format{
		{"a Delta table", deltaFolder, nil, readDelta},
		iceberg,
		{"a Spark sink", sparkFolder, nil, readSpark},
		{"a Hudi table", ".hoodie", nil, func(*table, string) (*Snapshot, error) {
			return nil, errors.New("that kind of table is not supported; export it as Parquet")
		}},
	}
)

// Detect returns the format of the table whose folder this is, or nil.
func Detect(ctx context.Context, s *store.Store, folder string) (*Format, error) {
	for _, f := range formats {
		entries, err := s.List(ctx, store.Join(folder, f.folder))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if f.marks == nil || slices.ContainsFunc(entries, func(e store.Entry) bool { return f.marks(e.Name) }) {
			return f, nil
		}
	}
	return nil, nil
}

// DetectFile returns the format of the table that this one file describes, or nil.
func DetectFile(path string) *Format {
	if icebergName.MatchString(filepath.Base(path)) {
		return iceberg
	}
	return nil
}

// MayOwn reports whether a file's name is like those that a table's writer gives.
func MayOwn(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, "part-") || strings.HasPrefix(name, "deletion_vector_") ||
		icebergName.MatchString(name) || name == icebergHint ||
		slices.Contains([]string{".parquet", ".avro", ".orc", ".puffin"}, filepath.Ext(name))
}

// A RowReader calls each for the rows of a Parquet or Avro file, with the text
// of the columns that want picks. Null is empty, and a list is JSON. The map is
// used again for the next row.
type RowReader func(ctx context.Context, file store.Object, want func(column string) bool, each func(row map[string]string) error) error

// Read lists a snapshot of the table at path: the one with this id, or the
// current one for an empty id.
func (f *Format) Read(ctx context.Context, s *store.Store, rows RowReader, path, id string) (*Snapshot, error) {
	snapshot, err := f.read(&table{ctx: ctx, store: s, rows: rows, root: path}, id)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s, which is %s: %w", path, f.Name, err)
	}
	return snapshot, nil
}

// A table is one reading of a table's metadata.
type table struct {
	ctx   context.Context
	store *store.Store
	rows  RowReader
	root  string

	isListed bool
}

// maxMetadata bounds a JSON file of metadata, unpacked, and a deletion vector.
const maxMetadata = 1 << 30

// anySize stands for a size that the table does not state.
const anySize = -1

// object finds a file that the table lists with this size.
func (t *table) object(path string, size int64) (store.Object, error) {
	if err := t.ctx.Err(); err != nil {
		return store.Object{}, err
	}
	if store.InS3(t.root) && !t.isListed {
		t.isListed = true
		_, _ = t.store.List(t.ctx, t.root) // it spares a request for each file, which can do without it
	}
	if kind, err := t.store.Kind(t.ctx, path); errors.Is(err, fs.ErrNotExist) || err == nil && kind != store.File {
		return store.Object{}, fmt.Errorf("it lists the file %s, which is not there; it may have been cleaned up, or left out of a copy", path)
	}
	o, err := t.store.Object(t.ctx, path)
	if err == nil && size != anySize && o.Size != size {
		return o, fmt.Errorf("%s is cut off or damaged: it has %d bytes, but is listed with %d", path, o.Size, size)
	}
	return o, err
}

// bytes reads size bytes of a file from a position on, or all of it for anySize.
func (t *table) bytes(path string, at, size int64) ([]byte, error) {
	o, err := t.object(path, anySize)
	if err != nil {
		return nil, err
	}
	if size == anySize {
		size = o.Size
	}
	if at < 0 || size < 0 || size > o.Size-at {
		return nil, fmt.Errorf("%s is cut off: it has only %d bytes", path, o.Size)
	}
	if size > maxMetadata {
		return nil, fmt.Errorf("%s is larger than %d MiB, which is the limit", path, maxMetadata>>20)
	}
	content, err := o.Open(t.ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer content.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(content, at, size), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// eachRow reads the columns of a Parquet or Avro file whose names start with any of the prefixes.
func (t *table) eachRow(o store.Object, prefixes []string, each func(row map[string]string) error) error {
	want := func(column string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(column, prefix) })
	}
	return t.rows(t.ctx, o, want, each)
}

// elsewhere turns an absolute address in the metadata into a path that can be read.
func (t *table) elsewhere(address string) (string, error) {
	if store.InS3(address) {
		return address, nil
	}
	path := text.WithoutScheme(address)
	if isLocal := path == address || strings.HasPrefix(address, "file:"); !isLocal || store.InS3(t.root) {
		return "", fmt.Errorf("it lists the file %s, which lies outside its folder and cannot be read from here", address)
	}
	if len(path) > 2 && path[2] == ':' { // as in /C:/data
		path = path[1:]
	}
	return filepath.FromSlash(path), nil
}

func unescape(uri string) string {
	if plain, err := url.PathUnescape(uri); err == nil {
		return plain
	}
	return uri
}

// pick returns the number that id spells, or newest for an empty id.
func pick(id, noun string, newest int64) (int64, error) {
	if id == "" {
		return newest, nil
	}
	n, err := strconv.ParseInt(id, 10, 64)
	if err != nil || n < 0 || n > newest {
		return 0, fmt.Errorf("it has no %s %s; its newest is %d", noun, id, newest)
	}
	return n, nil
}

// wholes reads the whole numbers of a row, and remembers the first that is none.
type wholes struct {
	row map[string]string
	err error
}

func (w *wholes) get(column string, ifNull int64) int64 {
	if w.row[column] == "" {
		return ifNull
	}
	n, err := strconv.ParseInt(w.row[column], 10, 64)
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("its %s is %q, which is not a whole number", column, w.row[column])
	}
	return n
}
