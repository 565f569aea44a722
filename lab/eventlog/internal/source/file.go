package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// A File is one part of a log.
type File struct {
	Name   string // as messages call it
	Size   int64
	object store.Object
	table  Table // set instead of object for rows in memory

	keys, values []string // from folders named key=value
	before       int64    // lines, if this is only a piece of a file
	rows         int64    // of that piece, if it is some row groups of Parquet

	inTable bool     // a table's snapshot lists it
	listing *listing // set if that table also gives it its columns

	mayBeEmpty bool        // it is one of several parts
	hasRows    atomic.Bool // it is known not to be empty
}

// Digest returns the file's size and its SHA-256, in hex.
func (f *File) Digest(ctx context.Context) (size int64, sum string, err error) {
	if t, ok := f.table.(*arrowTable); ok {
		r := t.serialised()
		size, sum, err = store.Hash(ctx, r)
		return size, sum, errors.Join(err, r.Close())
	}
	if sum, err = f.object.Digest(ctx); err != nil {
		return 0, "", f.fail(err)
	}
	if f.listing != nil && len(f.listing.Deleted) > 0 { // the same bytes then hold other rows
		_, sum, err = store.Hash(ctx, strings.NewReader(fmt.Sprint(sum, f.listing.Deleted)))
	}
	return f.Size, sum, err
}

// ErrEmpty is the error for a file with nothing in it, not even a header, and
// for one of several files that has no rows.
var ErrEmpty = errors.New("it is empty")

// OpenContext finds the file's format and reads its header.
func (f *File) OpenContext(ctx context.Context, s Settings) (*Reader, error) {
	if f.mayBeEmpty && f.Size == 0 && formatByEnding(f.Name).magic == nil { // a binary format always has a header
		return nil, f.fail(ErrEmpty)
	}
	r, err := f.open(ctx, s)
	// The count of a text file is one of line ends, so it may be off by one.
	if err != nil || !f.mayBeEmpty || r.Rows() > 1 || f.hasRows.Load() {
		return r, err
	}
	if err := f.checkRows(ctx, r, s); err != nil {
		return nil, err
	}
	f.hasRows.Store(true)
	return f.open(ctx, s)
}

// checkRows uses r up, and returns ErrEmpty if the file has no column or no
// row. Whatever columns such a file has say nothing about the log's.
func (f *File) checkRows(ctx context.Context, r *Reader, s Settings) error {
	fields, err := r.table.Fields()
	r.Close()
	if err != nil && !errors.Is(err, ErrEmpty) {
		return nil // it holds something, which a scan will stop at or skip as a bad row
	}
	if len(fields) == 0 {
		return f.fail(ErrEmpty)
	}
	if r, err = f.open(ctx, s); err != nil {
		return err
	}
	defer r.Close()
	var c Chunk
	found := errors.New("a row was found")
	emit := func() error {
		if c.Len > 0 {
			return found
		}
		return nil
	}
	switch err := r.Split(&Request{Names: fields[:1], Probe: true}, func(job Job) error { return job(&c, emit) }); {
	case errors.Is(err, found):
		return nil
	case err != nil:
		return err
	}
	return f.fail(ErrEmpty)
}

func (f *File) open(ctx context.Context, s Settings) (*Reader, error) {
	r := &Reader{file: f, table: f.table, in: &input{name: f.Name, before: f.before}}
	if f.table != nil {
		return r, nil
	}
	err := guard(func() error {
		if err := r.in.open(ctx, f.object); err != nil {
			return err
		}
		form, err := r.in.format(s)
		if err == nil {
			r.table, err = form.open(r.in, s)
		}
		if t, ok := r.table.(*parquetTable); ok && f.rows > 0 {
			t.before, t.rows = f.before, f.rows
		}
		if err == nil && f.listing != nil {
			r.table, err = f.listing.view(r.table)
		}
		return err
	})
	if err != nil {
		r.Close()
		return nil, r.fail(err)
	}
	return r, nil
}

// stretch reads size bytes from a position on. From S3 it reads ahead, but
// never past their end.
func (in *input) stretch(at, size int64) io.Reader {
	return in.stored.ReadAhead(io.NewSectionReader(in.file, at, size))
}

// fail names the file in an error. A read that failed is the true cause of
// whatever a decoder made of it.
func (r *Reader) fail(err error) error {
	if r.in.stored != nil && r.in.stored.Fault() != nil {
		err = r.in.stored.Fault()
	}
	return r.file.fail(err)
}

func (f *File) fail(err error) error {
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) && pathErr.Path == f.object.Path {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", f.Name, err)
}
