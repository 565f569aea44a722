package source

import (
	"cmp"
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

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/lake"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// A Set is the files of one log, in order.
type Set struct {
	Files   []*File
	Remarks []Remark
	// Snapshots names the version of each table among the paths.
	Snapshots []string

	spooled []string
}

// A finder makes a Set.
type finder struct {
	Set
	store  store.Store
	wanted []string               // snapshots
	seen   map[string]bool        // files, by absolute path
	tables map[string]*foundTable // of the folders looked at, likewise; nil for none
	around map[string]*foundTable // the table that each folder lies in, if any
}

// Find lists the files that paths name: files, globs, folders, tables and "-".
// What can be read only once is kept in a temporary file until Close. If any
// snapshots are given, there must be one for each table.
func Find(ctx context.Context, paths []string, stdin io.Reader, snapshots ...string) (*Set, error) {
	f := &finder{wanted: snapshots, seen: map[string]bool{}, tables: map[string]*foundTable{}, around: map[string]*foundTable{}}
	if err := f.addNamed(ctx, paths, stdin); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	for _, file := range f.Files {
		file.mayBeEmpty = len(f.Files) > 1 && !file.inTable
	}
	set := f.Set
	return &set, nil
}

// Close removes any temporary files.
func (s *Set) Close() (err error) {
	for _, path := range s.spooled {
		err = errors.Join(err, os.Remove(path))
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
	case len(f.Files) == 0:
		return fmt.Errorf("cannot read %s: it lies in a table, whose snapshot has no file there; to read files as they are, name each", paths[0])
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
		f.Remarks = Merge(f.Remarks, Remark{Place: path, Count: 1, Noun: "file", Warning: true, Code: "table_file_named",
			Text: fmt.Sprintf("a file of %s was read as it is, with any rows that have since been replaced or deleted; name %s to read the table", t.format.Name, t.path)})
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
	path, _, err := spool(from)
	if err != nil {
		from.CloseWithError(err)
		return fmt.Errorf("cannot keep a copy of %s: %w", name, err)
	}
	f.spooled = append(f.spooled, path)
	object, err := store.Local(path)
	f.Files = append(f.Files, &File{Name: name, Size: object.Size, object: object})
	return err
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
		f.Remarks = Merge(f.Remarks, Remark{Text: "a file that was named twice is read once", Place: object.Path, Count: 1, Noun: "file"})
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

// hidden reports whether a name is one that Hadoop, Spark, an editor or a
// desktop leaves beside the data.
func hidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") || strings.HasPrefix(name, "~$")
}

// addFolder adds the files under a folder whose ending is a log's, or that
// have no ending. Where there are none such, it takes .txt and .log files.
func (f *finder) addFolder(ctx context.Context, root string) error {
	if _, err := f.store.List(ctx, root); err != nil { // in S3, this one listing answers all that follows
		return notFound(root, err)
	}
	if t, err := f.tableAt(ctx, root); err != nil {
		return notFound(root, err)
	} else if t != nil {
		return f.addTable(ctx, t)
	}
	paths, err := f.walk(ctx, root, false)
	if err != nil {
		return err
	}
	var ranks [4][]string
	for _, path := range paths {
		name := strings.ToLower(filepath.Base(path))
		rank := 3
		switch ending := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")); {
		case f.tables[store.Absolute(path)] != nil:
			rank = 0
		case strings.HasPrefix(name, "readme") || strings.HasPrefix(name, "licen"):
		case formatByEnding(name).name != "":
			rank = 0
		case ending == "":
			rank = 1
		case ending == ".txt" || ending == ".log" || ending == ".dat":
			rank = 2
		}
		ranks[rank] = append(ranks[rank], path)
	}
	best := slices.IndexFunc(ranks[:3], func(paths []string) bool { return len(paths) > 0 })
	if best < 0 {
		return fmt.Errorf("cannot read %s: the folder holds no %s file", root, text.List(Formats(), "or"))
	}
	for rank, paths := range ranks {
		if rank != best && len(paths) > 0 {
			f.Remarks = Merge(f.Remarks, Remark{Text: "a file whose ending is not a log's was passed over; name it to have it read",
				Place: paths[0], Count: int64(len(paths)), Noun: "file", Warning: true, Code: "file_passed_over"})
		}
	}
	return f.addAll(ctx, ranks[best])
}

// walk lists the files under root that are not hidden. It lists a table's
// folder in place of its files, unless it is to go into tables.
func (f *finder) walk(ctx context.Context, root string, intoTables bool) ([]string, error) {
	entries, err := f.store.List(ctx, root)
	if err != nil {
		return nil, notFound(root, err)
	}
	var paths []string
	for _, e := range entries {
		if hidden(e.Name) {
			continue
		}
		path := store.Join(root, e.Name)
		var table *foundTable
		if e.IsFolder && !intoTables {
			if table, err = f.tableAt(ctx, path); err != nil {
				return nil, notFound(path, err)
			}
		}
		under := []string{path}
		if e.IsFolder && table == nil {
			if under, err = f.walk(ctx, path, intoTables); err != nil {
				return nil, err
			}
		}
		paths = append(paths, under...)
	}
	return paths, ctx.Err()
}

// addGlob adds what a pattern matches. In it, **/ stands for any folders.
func (f *finder) addGlob(ctx context.Context, pattern string) error {
	root, rest, deep := strings.Cut(filepath.ToSlash(pattern), "**/")
	paths, err := f.store.Glob(ctx, pattern)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", pattern, err)
	}
	if deep {
		if paths, err = f.walk(ctx, cmp.Or(root, "."), true); err != nil {
			return err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool {
			parts := strings.Split(filepath.ToSlash(path), "/")
			tail := parts[max(0, len(parts)-1-strings.Count(rest, "/")):]
			match, _ := filepath.Match(filepath.FromSlash(rest), filepath.Join(tail...)) // Glob has checked the pattern
			return !match
		})
	}
	if !hidden(filepath.Base(pattern)) {
		paths = slices.DeleteFunc(paths, func(path string) bool { return hidden(filepath.Base(path)) })
	}
	if len(paths) == 0 {
		return fmt.Errorf("cannot read %s: no file matches the pattern", pattern)
	}
	return f.addAll(ctx, paths)
}

// addAll adds paths that were found, not named. Of those in a table, it takes
// only what the table's snapshot has.
func (f *finder) addAll(ctx context.Context, paths []string) error {
	slices.SortFunc(paths, naturalOrder)
	for _, path := range paths {
		kind, err := f.store.Kind(ctx, path)
		switch {
		case err != nil:
			return notFound(path, err)
		case kind == store.Folder:
			err = f.addFolder(ctx, path)
		case kind == store.Stream:
			err = f.addPipe(ctx, path)
		default:
			if t := f.tableAround(ctx, path); t != nil {
				err = f.addIfListed(ctx, t, path)
			} else {
				err = f.addFile(ctx, path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// naturalOrder compares paths so that part-2 comes before part-10.
func naturalOrder(a, b string) int {
	number := func(s string) (digits, rest string) {
		rest = strings.TrimLeft(s, "0123456789")
		return strings.TrimLeft(s[:len(s)-len(rest)], "0"), rest
	}
	x, y := filepath.ToSlash(a), filepath.ToSlash(b)
	for x != "" && y != "" {
		if x[0]-'0' > 9 || y[0]-'0' > 9 {
			if x[0] != y[0] {
				return cmp.Compare(x[0], y[0])
			}
			x, y = x[1:], y[1:]
			continue
		}
		var m, n string
		m, x = number(x)
		n, y = number(y)
		if order := cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n)); order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
}
