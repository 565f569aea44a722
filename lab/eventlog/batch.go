package eventlog

import (
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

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

// Record returns the batch as Arrow columns: UTC timestamps in microseconds,
// float64s, booleans and dictionaries of strings. It shares the batch's memory.
// It is not for Exact columns.
func (b *Batch) Record() arrow.Record {
	fields, arrays := make([]arrow.Field, len(b.columns)), make([]arrow.Array, len(b.columns))
	for c := range b.columns {
		arrays[c] = b.columns[c].array(b.readings[c].Kind)
		fields[c] = arrow.Field{Name: b.readings[c].Name, Type: arrays[c].DataType(), Nullable: true}
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, int64(b.n))
}

func (c *column) array(kind Kind) arrow.Array {
	wrap := func(t arrow.DataType, n int, valid, values []byte) arrow.Array {
		buffers := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(values)}
		return array.MakeFromData(array.NewData(t, n, buffers, nil, n-bitutil.CountSetBits(valid, 0, n), 0))
	}
	isNumber := func(x float64) bool { return !math.IsNaN(x) }
	switch kind {
	case Time:
		valid := bitmap(c.times, func(t int64) bool { return t != NoTime })
		return wrap(arrow.FixedWidthTypes.Timestamp_us, len(c.times), valid, arrow.GetBytes(c.times))
	case Number:
		return wrap(arrow.PrimitiveTypes.Float64, len(c.numbers), bitmap(c.numbers, isNumber), arrow.GetBytes(c.numbers))
	case Bool:
		truths := bitmap(c.numbers, func(x float64) bool { return x == 1 })
		return wrap(arrow.FixedWidthTypes.Boolean, len(c.numbers), bitmap(c.numbers, isNumber), truths)
	}
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	texts.AppendValues(c.values, nil)
	codes := wrap(arrow.PrimitiveTypes.Int32, len(c.codes), bitmap(c.codes, func(code int32) bool { return code >= 0 }), arrow.GetBytes(c.codes))
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}, codes, texts.NewArray())
}

func bitmap[T any](values []T, set func(T) bool) []byte {
	bits := make([]byte, (len(values)+7)/8)
	for i, v := range values {
		bitutil.SetBitTo(bits, i, set(v))
	}
	return bits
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
