package eventlog

import (
	"math"

	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// NoTime stands for null among times.
const NoTime int64 = math.MinInt64

// A Batch is some rows of the columns that a scan was asked for, which c
// indexes. It and its slices are valid only during the call that gets it.
type Batch struct {
	readings []reading
	columns  []column
	n        int
	first    int64 // position in the log of the first row read
	read     int   // rows read, bad ones included
	kept     []int // which of those each row is; empty if none is bad
	places   source.Places
	bad      []BadRow // with Row counted from first
	remarks  []source.Cases
	stop     *ValueError // the fault that ends the scan
}

// A column holds values in Arrow's layout, with nulls marked in band.
type column struct {
	times   []int64
	numbers []float64
	codes   []int32
	values  []string
}

// Len returns the number of rows.
func (b *Batch) Len() int { return b.n }

func (b *Batch) source(i int) int {
	if len(b.kept) > 0 {
		return b.kept[i]
	}
	return i
}

// Row returns the position of row i in the whole log, from 0. A bad row has a
// position too.
func (b *Batch) Row(i int) int64 { return b.first + int64(b.source(i)) }

// Place says where row i is, as in "events.csv line 17".
func (b *Batch) Place(i int) string { return b.places.At(b.source(i)) }

// Times returns a Time column, with NoTime for null.
func (b *Batch) Times(c int) []int64 { return b.columns[c].times }

// Numbers returns a Number column, or a Bool one as 0 and 1, with NaN for null.
func (b *Batch) Numbers(c int) []float64 { return b.columns[c].numbers }

// Texts returns a Text column: row i is values[codes[i]], or null if its code
// is -1. Empty text is null. Values may be kept but not changed; batches may
// share it, so it can hold texts that no row of this one has.
func (b *Batch) Texts(c int) (codes []int32, values []string) {
	return b.columns[c].codes, b.columns[c].values
}

// dropBad closes the gaps that the bad rows leave.
func (b *Batch) dropBad() {
	bad := b.bad
	for i := range b.read {
		if len(bad) > 0 && bad[0].Row == int64(i) {
			bad = bad[1:]
		} else {
			b.kept = append(b.kept, i)
		}
	}
	b.n = len(b.kept)
	for i := range b.columns {
		c := &b.columns[i]
		c.times, c.numbers, c.codes = keep(c.times, b.kept), keep(c.numbers, b.kept), keep(c.codes, b.kept)
	}
}

func keep[T any](values []T, rows []int) []T {
	if len(values) == 0 {
		return values
	}
	for i, row := range rows {
		values[i] = values[row]
	}
	return values[:len(rows)]
}
