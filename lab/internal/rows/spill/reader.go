package spill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/latelab/latelab/internal/heap"
)

// A Reader steps through sorted records.
type Reader struct {
	key, value []byte
	err        error

	sorter *Sorter // if its records are all in memory
	next   int

	runs    heap.Queue[*run] // if they are not
	current *run
}

// Key returns the current record's key, which is valid until the next call of Next.
func (r *Reader) Key() []byte { return r.key }

// Value is like Key.
func (r *Reader) Value() []byte { return r.value }

// Err returns the failure that made Next return false, if one did.
func (r *Reader) Err() error { return r.err }

// Next moves to the next record, and reports whether there is one.
func (r *Reader) Next() bool {
	if r.sorter == nil {
		return r.nextOfRuns()
	}
	if r.next == len(r.sorter.items) {
		return false
	}
	r.key, r.value, _ = splitRecord(r.sorter.record(r.sorter.items[r.next]))
	r.next++
	return true
}

func (r *Reader) nextOfRuns() bool {
	if r.current != nil {
		var more bool
		if more, r.err = r.current.advance(); more {
			r.runs.Replace(r.current.due(), r.current)
		} else {
			r.runs.Pop()
		}
		r.current = nil
	}
	if r.err != nil || r.runs.Len() == 0 {
		return false
	}
	r.current = r.runs.Top()
	r.key, r.value = r.current.key, r.current.value
	return true
}

func (s *Sorter) merge() (*Reader, error) {
	r := &Reader{}
	r.runs.Tie = func(a, b *run) bool { return cmp.Or(bytes.Compare(a.key, b.key), a.number-b.number) < 0 }
	buffer := min(max(s.memory/4/int64(len(s.runs)), 4<<10), 256<<10)
	for number, stored := range s.runs {
		next := &run{number: number, from: stored.Reader(), buffer: make([]byte, buffer)}
		more, err := next.advance()
		if err != nil {
			return nil, err
		}
		if more {
			r.runs.Push(next.due(), next)
		}
	}
	return r, nil
}

// A run reads one sorted stretch of the temporary file.
type run struct {
	number     int
	key, value []byte

	from           io.Reader
	buffer, unread []byte
}

func (r *run) due() int64 { return int64(word(r.key, 0) ^ sign) }

// advance moves to the run's next record, and reports whether there is one.
func (r *run) advance() (bool, error) {
	for {
		var size int
		if r.key, r.value, size = splitRecord(r.unread); size > 0 {
			r.unread = r.unread[size:]
			return true, nil
		}
		if len(r.unread) == len(r.buffer) {
			r.buffer = make([]byte, 2*len(r.buffer))
		}
		kept := copy(r.buffer, r.unread)
		read, err := r.from.Read(r.buffer[kept:])
		if read == 0 && errors.Is(err, io.EOF) {
			return false, nil
		} else if read == 0 && err != nil {
			return false, fmt.Errorf("reading sorted records back from their temporary file: %w", err)
		}
		r.unread = r.buffer[:kept+read]
	}
}
