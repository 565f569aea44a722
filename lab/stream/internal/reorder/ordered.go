package reorder

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream/internal/out"
)

// A shelf keeps the rows of held events, and reuses their places.
type shelf struct {
	width int
	pages [][]feed.Cell
	used  int32
	free  []int32
}

const rowsPerPage = 256

func (s *shelf) len() int { return int(s.used) - len(s.free) }

func (s *shelf) row(ref int32) []feed.Cell {
	return s.pages[ref/rowsPerPage][int(ref%rowsPerPage)*s.width:][:s.width]
}

// put returns a place for a row, and the cells to fill.
func (s *shelf) put() (ref int32, cells []feed.Cell) {
	if n := len(s.free); n > 0 {
		ref, s.free = s.free[n-1], s.free[:n-1]
		return ref, s.row(ref)
	}
	if s.used%rowsPerPage == 0 {
		s.pages = append(s.pages, make([]feed.Cell, rowsPerPage*s.width))
	}
	s.used++
	return s.used - 1, s.row(s.used - 1)
}

// take frees a place. Its cells are valid until the next put.
func (s *shelf) take(ref int32) []feed.Cell {
	s.free = append(s.free, ref)
	return s.row(ref)
}

// ordered writes and hashes the accepted events, on a goroutine of its own.
type ordered struct {
	file  *out.File
	relay *out.Relay[[]feed.Cell]
	kinds []eventlog.Kind

	hashed  []int // the columns that count, by name, so that their order in the log does not
	hash    hash.Hash
	encoded []byte
}

func newOrdered(in *input, dir, format string) (*ordered, error) {
	header := in.Header()
	file, err := out.Create(dir, "events", format, header...)
	if err != nil {
		return nil, err
	}
	o := &ordered{file: file, hash: sha256.New()}
	for i, c := range in.Carried {
		o.kinds = append(o.kinds, in.Column(c).Kind)
		if !in.unhashed[header[i].Name] {
			o.hashed = append(o.hashed, i)
		}
	}
	slices.SortFunc(o.hashed, func(a, b int) int { return strings.Compare(header[a].Name, header[b].Name) })
	o.relay = out.NewRelay(o.write)
	return o, nil
}

func (o *ordered) add(row []feed.Cell) {
	const full = 8192
	if *o.relay.Parcel = append(*o.relay.Parcel, row...); len(*o.relay.Parcel) >= full {
		o.relay.Send()
	}
}

func (o *ordered) write(parcel *[]feed.Cell) error {
	encoded := o.encoded[:0]
	for row := range slices.Chunk(*parcel, len(o.kinds)) {
		for i, kind := range o.kinds {
			o.file.Cell(kind, row[i])
		}
		o.file.End()
		for _, i := range o.hashed {
			encoded = encode(encoded, o.kinds[i], row[i])
		}
	}
	o.hash.Write(encoded)
	o.encoded, *parcel = encoded, (*parcel)[:0]
	return o.file.Err()
}

func (o *ordered) sum() string { return hex.EncodeToString(o.hash.Sum(nil)) }

func (o *ordered) close() error {
	if o == nil {
		return nil
	}
	return cmp.Or(o.relay.Close(), o.file.Close())
}
