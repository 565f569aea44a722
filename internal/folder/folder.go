// Package folder writes output folders and files so that they are whole or
// absent. An output folder is shared with its user: only files that latelab
// wrote are ever replaced or removed.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Draft is an output being written out of sight. If its folder exists, the
// draft is inside it, since the folder may be a mount point whose parent is
// another file system, or cannot be written. Otherwise it is beside it.
type Draft struct {
	// Dir is where the files go until Commit.
	Dir string

	final  string
	ours   func(dir string) bool
	amends bool // the earlier output stays, but for the files that the draft has too
	claims []claim
}

// Begin claims final and starts a draft of it. final must be absent, empty, or
// an earlier output of the same kind, which ours recognises, with or without
// files of the user's. It is left as it is until Commit. The caller defers Discard.
func Begin(final string, ours func(dir string) bool) (*Draft, error) {
	return begin(final, ours, false)
}

// Amend is [Begin] for files that join the output in final, which otherwise stays.
func Amend(final string, ours func(dir string) bool) (*Draft, error) {
	return begin(final, ours, true)
}

func begin(final string, ours func(dir string) bool, amends bool) (*Draft, error) {
	final, err := resolve(final)
	if err != nil {
		return nil, err
	}
	d := &Draft{final: final, ours: ours, amends: amends}
	if err := d.usable(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(final), 0o777); err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", final, err)
	}
	place := beside(final)
	if exists(final) {
		clearAbandoned(place)
		place = inside(final)
	}
	if d.Dir, err = d.claim(place); err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

// resolve makes path absolute and follows its links, so that they stay links.
func resolve(path string) (string, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return filepath.Abs(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// claim takes a place for this draft alone, and returns an empty folder in it.
func (d *Draft) claim(p place) (dir string, err error) {
	c, err := tryClaim(p)
	if errors.Is(err, errClaimed) {
		return "", fmt.Errorf("another latelab is writing %s: wait for it, or choose another --out", d.final)
	}
	if err == nil {
		d.claims = append(d.claims, c)
		dir = filepath.Join(p.partial(), "new")
		err = errors.Join(os.RemoveAll(p.partial()), os.MkdirAll(dir, 0o777))
	}
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", d.final, err)
	}
	return dir, nil
}

// usable refuses a folder that holds another command's output, or that is in
// use and has never held this one's: its name is then most likely a slip.
func (d *Draft) usable() error {
	entries, err := os.ReadDir(d.final)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s cannot be used as a folder (%w): choose another --out", d.final, err)
	}
	inUse := slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), ".") && e.Name() != "lost+found"
	})
	recorded, err := readRecord(d.final)
	switch ours := inUse && d.ours(d.final); {
	case !inUse, ours && (err == nil || d.amends):
		return nil
	case ours:
		return fmt.Errorf("%s has no list of the files that latelab wrote there (%s), and is left as it is: remove it, or choose another --out", d.final, recordName)
	case err == nil && !slices.ContainsFunc(present(d.final, recorded), isMarker):
		return nil // what a kill or the user has left of an output is no longer of any kind
	}
	return fmt.Errorf("%s holds files that this command did not write, and is left as it is: choose another --out", d.final)
}

// Commit puts the draft's files in their final place, unless ctx has been cancelled.
func (d *Draft) Commit(ctx context.Context) error {
	names, err := syncFiles(d.Dir)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if !exists(d.final) {
		if err := writeRecord(d.Dir, names); err != nil {
			return err
		}
		if err := os.Rename(d.Dir, d.final); err != nil {
			return fmt.Errorf("cannot create %s: %w", d.final, err)
		}
		return nil
	}
	if d.claims[0].place != inside(d.final) { // the folder was made in the meantime
		if _, err := d.claim(inside(d.final)); err != nil {
			return err
		}
	}
	return d.merge(names)
}

// Discard removes what is left of the draft and gives up the claim. A second call does nothing.
func (d *Draft) Discard() {
	for _, c := range d.claims {
		c.release()
	}
	d.claims = nil
}

// syncFiles lists the files under dir, and surfaces the write errors that some
// file systems hold back.
func syncFiles(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		names = append(names, name)
		f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
	return names, err
}
