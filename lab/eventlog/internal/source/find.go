package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/lake"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// A Set is the files of one log, in order.
type Set struct {
	Files   []*File
	Remarks []Cases
	// Snapshots names the version of each table among the paths.
	Snapshots []string

	others  []*File // in its folders, but with endings that are not a log's
	spooled []*temp.File
}

// A finder makes a Set.
type finder struct {
	Set
	store   store.Store
	tempDir string
	wanted  []string               // snapshots
	seen    map[string]bool        // files, by absolute path
	tables  map[string]*foundTable // of the folders looked at, likewise; nil for none
	around  map[string]*foundTable // the table that each folder lies in, if any

	outputs   map[string][]string // the files that latelab wrote in each folder
	metOutput bool
}

// Find lists the files that paths name: files, globs, folders, tables and "-".
// What can be read only once is kept in a temporary file until Close. If any
// snapshots are given, there must be one for each table.
func Find(ctx context.Context, paths []string, stdin io.Reader, tempDir string, snapshots ...string) (*Set, error) {
	f := &finder{tempDir: tempDir, wanted: snapshots, seen: map[string]bool{}, tables: map[string]*foundTable{}, around: map[string]*foundTable{}, outputs: map[string][]string{}}
	if err := f.addNamed(ctx, paths, stdin); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	for _, file := range f.Files {
		file.mayBeEmpty = len(f.Files) > 1 && !file.inTable
	}
	f.others = slices.DeleteFunc(f.others, func(file *File) bool { return f.seen[store.Absolute(file.Name)] })
	set := f.Set
	return &set, nil
}

// Close removes any temporary files.
func (s *Set) Close() (err error) {
	for _, file := range s.spooled {
		err = errors.Join(err, file.Close())
	}
	s.spooled = nil
	return err
}

func (f *finder) addNamed(ctx context.Context, paths []string, stdin io.Reader) error {
	for _, path := range paths {
		if err := f.addPath(ctx, path, stdin); err != nil {
			return err
		}
	}
	switch tables := len(f.Snapshots); {
	case len(f.Files) == 0 && f.metOutput:
		return fmt.Errorf("cannot read %s: it holds only latelab's own output; to read a file of that, name it", paths[0])
	case len(f.Files) == 0:
		return fmt.Errorf("cannot read %s: it lies in a table, whose snapshot has no file there; name the table's folder, or copy the files out of it", paths[0])
	case len(f.wanted) > 0 && tables == 0:
		return fmt.Errorf("cannot read %s at snapshot %s: it is not a Delta table, an Iceberg table or a Spark sink", paths[0], f.wanted[0])
	case len(f.wanted) > 0 && tables != len(f.wanted):
		return fmt.Errorf("the log has %s, and each needs one snapshot, with commas between them", text.Plural(tables, "table"))
	}
	return nil
}

func (f *finder) addPath(ctx context.Context, path string, stdin io.Reader) error {
	if path == "-" {
		return f.addStream(ctx, "standard input", stdin)
	}
	if shown := text.WithoutSecrets(path); shown != path && strings.Contains(path, "://") {
		return fmt.Errorf("cannot read %s: an address cannot hold a secret; download the log first, or for s3:// set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", shown)
	}
	isPattern := strings.ContainsAny(path, "*?[")
	if isPattern && store.InS3(path) {
		return f.addGlob(ctx, path)
	}
	switch kind, err := f.store.Kind(ctx, path); {
	case err != nil && isPattern:
		return f.addGlob(ctx, path)
	case err != nil:
		return notFound(path, err)
	case kind == store.Folder:
		return f.addFolder(ctx, path)
	case kind == store.Stream:
		return f.addPipe(ctx, path)
	}
	if format := lake.DetectFile(path); format != nil {
		return f.addTable(ctx, &foundTable{path: path, format: format})
	}
	if t := f.tableAround(ctx, path); t != nil {
		return f.addIfListed(ctx, t, path)
	}
	return f.addFile(ctx, path)
}

func notFound(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && !store.InS3(path) {
		err = pathErr.Err
	}
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot read %s: %w", path, err)
	case strings.Contains(path, "://") && !store.InS3(path):
		return fmt.Errorf("cannot read %s: logs are read from this computer or from s3:// only; download it first, or copy a Kafka topic with latelab record", path)
	}
	return missingError(path)
}

type missingError string

func (e missingError) Error() string {
	return fmt.Sprintf("cannot read %s: there is no such file or folder; check the path", string(e))
}

func (missingError) Unwrap() error { return fs.ErrNotExist }

func (f *finder) addPipe(ctx context.Context, path string) error {
	pipe, err := os.Open(path)
	if err != nil {
		return notFound(path, err)
	}
	return errors.Join(f.addStream(ctx, path, pipe), pipe.Close())
}

func (f *finder) addStream(ctx context.Context, name string, r io.Reader) error {
	// A read from a pipe cannot be interrupted, so it is left behind instead.
	from, to := io.Pipe()
	go func() {
		_, err := io.Copy(to, r)
		to.CloseWithError(err)
	}()
	defer context.AfterFunc(ctx, func() { to.CloseWithError(ctx.Err()) })()
	file, err := spool(from, f.tempDir)
	if err != nil {
		from.CloseWithError(err)
		return fmt.Errorf("cannot keep a copy of %s: %w", name, err)
	}
	f.spooled, f.Files = append(f.spooled, file), append(f.Files, &File{Name: name, Size: file.Size(), object: store.Held(file)})
	return nil
}

func (f *finder) addFile(ctx context.Context, path string) error {
	object, err := f.store.Object(ctx, path)
	if err != nil {
		return notFound(path, err)
	}
	f.addObject(object)
	return nil
}

// addObject returns the file that it adds, or nil if the log has it already.
func (f *finder) addObject(object store.Object) *File {
	whole := store.Absolute(object.Path)
	if f.seen[whole] {
		f.Remarks = Merge(f.Remarks, Noted("file", object.Path, "a file that was named twice is read once"))
		return nil
	}
	f.seen[whole] = true
	file := &File{Name: object.Path, Size: object.Size, object: object}
	for folder := range strings.SplitSeq(filepath.ToSlash(filepath.Dir(object.Path)), "/") {
		key, value, ok := strings.Cut(folder, "=")
		if !ok || key == "" || slices.Contains(file.keys, unescapePath(key)) {
			continue
		}
		if value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL" {
			value = ""
		}
		file.keys, file.values = append(file.keys, unescapePath(key)), append(file.values, unescapePath(value))
	}
	if place := capturePath.FindStringSubmatch(filepath.ToSlash(whole)); place != nil {
		file.keys, file.values = append(file.keys, "EventHub", "PartitionId"), append(file.values, place[1:]...)
	}
	f.Files = append(f.Files, file)
	return file
}

// capturePath is where Event Hubs Capture puts a file: under its hub, its partition and the parts of its time.
var capturePath = regexp.MustCompile(`([^/]+)/(\d+)/\d{4}(?:/\d\d){5}\.(?:avro|parquet)$`)

func unescapePath(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}
