package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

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
	if paths = f.withoutOutputs(paths, root); len(paths) == 0 && f.metOutput {
		return nil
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
	for _, path := range slices.Concat(ranks[best+1:]...) {
		if kind, err := f.store.Kind(ctx, path); err != nil || kind != store.File {
			continue
		}
		object, err := f.store.Object(ctx, path)
		if err != nil {
			return notFound(path, err)
		}
		f.others = append(f.others, &File{Name: path, Size: object.Size, object: object})
	}
	return f.addAll(ctx, ranks[best])
}

// withoutOutputs takes out what latelab wrote in the folder top or under it, or anywhere if that is empty.
func (f *finder) withoutOutputs(paths []string, top string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		own := f.isOutput(path, top)
		if own {
			f.metOutput, f.Remarks = true, Merge(f.Remarks, Noted("file", path, "latelab's own output was passed over"))
		}
		return own
	})
}

// ownStart is how a summary, a saved profile and a job file start.
var ownStart = regexp.MustCompile(`^(\{\s*"latelab"\s*:|\{\s*"groups": \[\s*\{\s*"name"|# A stream job)`)

func (f *finder) isOutput(path, top string) bool {
	if store.InS3(path) {
		return false
	}
	whole := store.Absolute(path)
	for dir, ok := store.Parent(whole); ok; dir, ok = store.Parent(dir) {
		if _, known := f.outputs[dir]; !known {
			f.outputs[dir] = folder.Written(dir)
		}
		if name, err := filepath.Rel(dir, whole); err == nil && slices.Contains(f.outputs[dir], filepath.ToSlash(name)) {
			return true
		}
		if top != "" && dir == store.Absolute(top) {
			break
		}
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // to look into a pipe would use it up
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // only read
	start := make([]byte, 64)
	n, _ := io.ReadFull(file, start) // a short file has no more
	return ownStart.Match(start[:n])
}

// CheckOthers refuses a file that was not taken for its ending, but seems to hold
// rows of a log with these columns. It notes that the rest were passed over.
func (s *Set) CheckOthers(ctx context.Context, settings Settings, columns []string) error {
	packed := []string{".gz", ".zst", ".bz2", ".xz", ".lz4", ".lzo", ".snappy", ".deflate", ".br", ".orc", ".xls"}
	for _, file := range s.others {
		var fields []string
		r, err := file.OpenContext(ctx, settings)
		if err == nil {
			fields, err = r.Fields()
			r.Close()
		}
		if isAlike(fields, columns) || err != nil && file.Size > 0 && slices.Contains(packed, strings.ToLower(filepath.Ext(file.Name))) {
			return fmt.Errorf("%s may hold rows of the log, but its ending is not that of the other files: name it too, or name the others with a pattern such as '*%s'",
				file.Name, filepath.Ext(s.Files[0].Name))
		}
		s.Remarks = Merge(s.Remarks, Noted("file", file.Name, "a file that is not part of the log was passed over"))
	}
	return ctx.Err()
}

// isAlike reports whether fields have more than half of some columns.
func isAlike(fields, columns []string) bool {
	shared := slices.DeleteFunc(positions(fields, columns), func(at int) bool { return at < 0 })
	return 2*len(shared) > len(columns)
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
	if slices.ContainsFunc(paths, func(path string) bool { return !f.isOutput(path, "") }) { // or else outputs are what is meant
		paths = f.withoutOutputs(paths, "")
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
