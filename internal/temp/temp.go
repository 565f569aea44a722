// Package temp is where a command keeps what does not fit in memory: on a [Shelf],
// which is a file that the system removes when the process ends, however it ends.
package temp

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/latelab/latelab/internal/text"
)

const prefix = "latelab-temp-"

// A File is written from start to end, and read at any place, from any number
// of goroutines. It is not buffered.
type File struct {
	file *os.File
	dir  string
	size int64
}

// Create makes an empty file in dir, or in the system's folder if dir is empty.
func Create(dir string) (*File, error) {
	dir = cmp.Or(dir, os.TempDir())
	sweep(dir)
	file, err := createFleeting(filepath.Join(dir, prefix+rand.Text()))
	if err != nil {
		return nil, explain(dir, 0, err)
	}
	return &File{file: file, dir: dir}, nil
}

// Check reports whether temporary files can be made in dir.
func Check(dir string) error {
	f, err := Create(dir)
	if err != nil {
		return err
	}
	return f.Close()
}

// sweep removes what a process left that was killed between making a file and
// giving up its name. That is harmless to one that is about to give it up.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed may still be written to
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it may be another user's
		}
	}
}

// Write appends to the file.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.size += int64(n)
	if err != nil {
		return n, explain(f.dir, f.size, err)
	}
	return n, nil
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Size returns the bytes written so far.
func (f *File) Size() int64 { return f.size }

// Close gives the file's space back. It does nothing to a nil File.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	return f.file.Close()
}

func explain(dir string, written int64, err error) error {
	const wayOut = "name another folder with --temp-dir"
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err // the file's name means nothing to the user
	}
	if isFull(err) {
		return fmt.Errorf("the disk is full: %s has no room for a temporary file of over %s MiB (%w): free some space, or %s",
			dir, text.Count(written>>20), err, wayOut)
	}
	return fmt.Errorf("cannot write a temporary file in %s (%w): %s", dir, err, wayOut)
}
