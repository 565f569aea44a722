package dataset

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/eventlog"
)

// Texts is a column of text: row i holds Names[Of[i]]. A null is the empty text.
// Once a column is whole, its names are in alphabetical order.
type Texts struct {
	Of    []int32
	Names []string

	numbering *eventlog.Keys // of Names, while the column grows
	recoded   []int32        // scratch: a code of ours for each of another column's, plus one
}

// At returns the text of a row.
func (t *Texts) At(row int) string { return t.Names[t.Of[row]] }

// Null returns the code of the empty text in a whole column, or −1.
func (t *Texts) Null() int32 {
	if len(t.Names) > 0 && t.Names[0] == "" {
		return 0
	}
	return -1
}

// Slice implements [features.Column]: a text stands as its place among the names that are not null.
func (t *Texts) Slice(from, to int, scratch []float64) []float64 {
	null := t.Null()
	for i, code := range t.Of[from:to] {
		scratch[i] = float64(code - null - 1)
		if code == null {
			scratch[i] = math.NaN()
		}
	}
	return scratch
}

func (t *Texts) code(name string) int32 {
	if t.numbering == nil {
		t.numbering = new(eventlog.Keys)
		for _, known := range t.Names {
			t.numbering.Code(known)
		}
	}
	code := t.numbering.Code(name)
	t.Names = t.numbering.Values()
	return code
}

func (t *Texts) reorder(ctx context.Context, pool *parallel.Pool, order []int32) error {
	return (*array[int32])(&t.Of).reorder(ctx, pool, order)
}

func (t *Texts) pick(rows []int32) column {
	if t.Null() == 0 || !slices.Contains(rows, -1) {
		return &Texts{Of: pickOr(t.Of, rows, 0), Names: t.Names}
	}
	picked := &Texts{Of: pickOr(t.Of, rows, -1), Names: append([]string{""}, t.Names...)}
	for i := range picked.Of {
		picked.Of[i]++
	}
	return picked
}

func (t *Texts) extend(more column, from, to int) {
	other := more.(*Texts)
	t.recoded = slices.Grow(t.recoded[:0], len(other.Names))[:len(other.Names)]
	clear(t.recoded)
	for _, code := range other.Of[from:to] {
		if t.recoded[code] == 0 {
			t.recoded[code] = t.code(other.Names[code]) + 1
		}
		t.Of = append(t.Of, t.recoded[code]-1)
	}
}

func (t *Texts) reserve(n int) { (*array[int32])(&t.Of).reserve(n) }

// write leaves out the names that the rows do not use, and keeps the order of the others.
func (t *Texts) write(w io.Writer, from, to int) error {
	codes, names := t.Of[from:to], t.Names
	if len(codes) < len(t.Of) {
		codes, names = t.compact(codes)
	}
	var letters []uint8
	ends := make([]int64, len(names))
	for i, name := range names {
		letters = append(letters, name...)
		ends[i] = int64(len(letters))
	}
	return errors.Join(writeSlice(w, codes), writeSlice(w, ends), writeSlice(w, letters))
}

// compact numbers some of the column's codes from 0, in time that follows their count alone.
func (t *Texts) compact(codes []int32) ([]int32, []string) {
	if len(t.recoded) != len(t.Names) {
		t.recoded = make([]int32, len(t.Names))
	}
	var used []int32
	for _, code := range codes {
		if t.recoded[code] == 0 {
			t.recoded[code], used = 1, append(used, code)
		}
	}
	slices.Sort(used)
	for k, code := range used {
		t.recoded[code] = int32(k)
	}
	compacted := rank.Gather(t.recoded, codes)
	for _, code := range used {
		t.recoded[code] = 0
	}
	return compacted, rank.Gather(t.Names, used)
}

func (t *Texts) read(r io.Reader) error {
	codes, errCodes := readSlice(r, t.Of)
	ends, errEnds := readSlice[int64](r, nil)
	letters, errLetters := readSlice[uint8](r, nil)
	if err := cmp.Or(errCodes, errEnds, errLetters); err != nil {
		return err
	}
	*t = Texts{Of: codes, Names: make([]string, len(ends))}
	all, start := string(letters), int64(0)
	for i, end := range ends {
		t.Names[i], start = all[start:end], end
	}
	return nil
}

// Alphabetize makes the column whole: it drops the names that no row uses, and sorts the rest.
func (t *Texts) Alphabetize() {
	number := make([]int32, len(t.Names))
	for _, code := range t.Of {
		number[code] = 1
	}
	used := slices.DeleteFunc(rank.Identity(len(t.Names)), func(code int32) bool { return number[code] == 0 })
	used = byName(used, t.Names, 0)
	for place, code := range used {
		number[code] = int32(place)
	}
	t.renumber(number, rank.Gather(t.Names, used))
}

// adopt numbers the column by a longer list of names, which is sorted.
func (t *Texts) adopt(names []string) {
	if slices.Equal(t.Names, names) {
		*t = Texts{Of: t.Of, Names: names}
		return
	}
	number := make([]int32, len(t.Names))
	for code, name := range t.Names {
		place, _ := slices.BinarySearch(names, name)
		number[code] = int32(place)
	}
	t.renumber(number, names)
}

func (t *Texts) renumber(number []int32, names []string) {
	for i, code := range t.Of {
		t.Of[i] = number[code]
	}
	*t = Texts{Of: t.Of, Names: names}
}

// union merges two sorted lists of names.
func union(a, b []string) []string {
	merged := make([]string, 0, max(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		merged = append(merged, least)
		if a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// byName sorts codes whose names agree in their first bytes, eight more bytes
// at a time. Comparing millions of names would miss the cache at every step.
func byName(codes []int32, names []string, agreed int) []int32 {
	const few, longest = 64, 256
	if len(codes) <= few || agreed >= longest {
		slices.SortFunc(codes, func(a, b int32) int { return cmp.Compare(names[a], names[b]) })
		return codes
	}
	keys := make([]uint64, len(codes))
	for i, code := range codes {
		var word [8]byte
		copy(word[:], names[code][min(agreed, len(names[code])):])
		keys[i] = binary.BigEndian.Uint64(word[:])
	}
	order := rank.Order(len(keys), func(i int) uint64 { return keys[i] })
	codes, keys = rank.Gather(codes, order), rank.Gather(keys, order)
	for from, to := 0, 0; from < len(codes); from = to {
		for to < len(codes) && keys[to] == keys[from] {
			to++
		}
		copy(codes[from:], byName(codes[from:to], names, agreed+8))
	}
	return codes
}
