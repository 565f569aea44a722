package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// isMarker reports whether an output is known by the file of this name, as a run
// is by run.json. Markers are the first to leave a folder and the last to enter,
// so a folder that has its marker has all the files that belong with it.
func isMarker(name string) bool { return path.Dir(name) == "." && path.Ext(name) == ".json" }

func markersLast(names []string) []string {
	others := slices.DeleteFunc(slices.Clone(names), isMarker)
	markers := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isMarker(name) })
	return append(others, markers...)
}

// merge swaps the files of the earlier output for the draft's, which are named.
func (d *Draft) merge(names []string) error {
	if err := d.usable(); err != nil {
		return d.setAside(err)
	}
	earlier := Written(d.final)
	if d.amends && !exists(filepath.Join(d.final, recordName)) { // the output was copied without its record
		earlier = present(d.final, names)
	}
	for _, name := range names {
		if obstacle := d.obstacle(name, earlier); obstacle != "" {
			return d.setAside(fmt.Errorf("%s is not a file that latelab wrote, and is left as it is: move it, or choose another --out", obstacle))
		}
	}
	both := slices.Concat(earlier, names)
	leaving, after := earlier, names
	if d.amends {
		leaving, after = nil, both
	}
	// Whichever files a kill leaves, the next writer knows them for its own.
	if err := writeRecord(d.final, both); err != nil {
		return err
	}
	var moves []move
	for _, name := range slices.Backward(markersLast(leaving)) {
		moves = append(moves, move{filepath.Join(d.final, name), filepath.Join(inside(d.final).partial(), "old", name)})
	}
	for _, name := range markersLast(names) {
		moves = append(moves, move{filepath.Join(d.Dir, name), filepath.Join(d.final, name)})
	}
	if err := moveAll(moves); err != nil {
		return fmt.Errorf("cannot replace the files in %s: %w", d.final, err)
	}
	for _, name := range leaving {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			_ = os.Remove(filepath.Join(d.final, dir)) // only if it is empty
		}
	}
	return writeRecord(d.final, after)
}

// obstacle returns the path of whatever of the user's is in the way of a draft's file, or "".
func (d *Draft) obstacle(name string, earlier []string) string {
	if dir := notAFolder(d.final, name); dir != "" {
		return dir
	}
	target := filepath.Join(d.final, name)
	if !exists(target) || slices.Contains(earlier, name) || sameContent(target, filepath.Join(d.Dir, name)) {
		return ""
	}
	return target
}

// notAFolder returns the path of a file or a link that stands where a folder
// above name should, or "".
func notAFolder(root, name string) string {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(root, dir)); err == nil && !info.IsDir() {
			return filepath.Join(root, dir)
		}
	}
	return ""
}

// sameContent reports whether two small files are alike, so that nothing is lost if one replaces the other.
func sameContent(a, b string) bool {
	read := func(path string) ([]byte, error) {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 16<<20 {
			return nil, fs.ErrInvalid
		}
		return os.ReadFile(path)
	}
	x, errX := read(a)
	y, errY := read(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// setAside keeps a finished draft that cannot take its place, and adds where to the cause.
func (d *Draft) setAside(cause error) error {
	if d.amends {
		return cause
	}
	dir, err := os.MkdirTemp(d.final, "latelab-output-")
	if err != nil || errors.Join(os.Remove(dir), os.Rename(d.Dir, dir)) != nil {
		return cause
	}
	return fmt.Errorf("%w. The new output is in %s", cause, dir)
}

type move struct{ from, to string }

// moveAll makes every move or, as far as it can undo them, none. It makes the
// folders first, so that the moves follow each other as closely as they can.
func moveAll(moves []move) error {
	for _, m := range moves {
		if err := os.MkdirAll(filepath.Dir(m.to), 0o777); err != nil {
			return err
		}
	}
	for i, m := range moves {
		if err := os.Rename(m.from, m.to); err != nil {
			for _, made := range slices.Backward(moves[:i]) {
				_ = os.Rename(made.to, made.from)
			}
			return err
		}
	}
	return nil
}
