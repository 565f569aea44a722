package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/latelab/latelab/internal/temp"
)

// Local returns a regular file of this computer, as it is now.
func Local(path string) (Object, error) {
	f, err := os.Open(path)
	if err != nil {
		return Object{}, err
	}
	defer func() { _ = f.Close() }() // it was only looked at
	now, err := stampOf(f)
	return Object{Path: path, Size: now.size, version: localVersion{path, now}}, err
}

// A stamp tells a file from any other, and from itself after a write.
type stamp struct {
	device, node      uint64
	size              int64
	modified, changed int64 // a program can set the first of these times, but not the second
}

type localVersion struct {
	path  string
	stamp stamp
}

func (v localVersion) open(context.Context) (readerAtCloser, error) {
	f, err := os.Open(v.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrChanged
	} else if err != nil {
		return nil, err
	}
	file := localFile{f, v.stamp}
	if err := file.check(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return file, nil
}

type localFile struct {
	file  *os.File
	stamp stamp
}

// ReadAt checks the stamp after the read. A write moves the stamp before it
// moves a byte, so bytes that pass are those of the version that was found.
func (f localFile) ReadAt(p []byte, at int64) (int, error) {
	n, err := f.file.ReadAt(p, at)
	if err := f.check(); err != nil {
		return 0, err
	}
	return n, err
}

func (f localFile) check() error {
	now, err := stampOf(f.file)
	if err == nil && now != f.stamp {
		return ErrChanged
	}
	return err
}

func (f localFile) Close() error { return f.file.Close() }

// Held returns a temporary file as an object with no path. Its owner closes it.
func Held(f *temp.File) Object { return Object{Size: f.Size(), version: heldFile{f}} }

type heldFile struct{ io.ReaderAt }

func (f heldFile) open(context.Context) (readerAtCloser, error) { return f, nil }
func (heldFile) Close() error                                   { return nil }
