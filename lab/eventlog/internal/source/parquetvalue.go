package source

import (
	"encoding/binary"
	"math/big"

	"github.com/apache/arrow/go/v17/arrow/float16"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	pf "github.com/parquet-go/parquet-go/format"
)

// valueBuffers holds the values of one page.
type valueBuffers struct {
	bytes   []byte
	offsets []uint32
	int32s  []int32
	int96s  []deprecated.Int96
	singles []float32
	ints    []int64
	nanos   []int16
	floats  []float64
	text    Vector
}

// decode reads the first n values in data.
func (b *valueBuffers) decode(t valueType, e encoding.Encoding, data []byte, n int) (v Vector, err error) {
	if n < 0 || !deltaCountIs(e, data, n) {
		return v, errRuns
	}
	switch t.kind {
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return b.decodeBytes(t, e, data, n)
	case parquet.Float, parquet.Double:
		return b.decodeFloats(t, e, data, n)
	}
	if n == 0 {
		b.ints = b.ints[:0]
	} else if err := b.decodeInts(t, e, data, n); err != nil {
		return v, err
	}
	if len(b.ints) < n {
		return v, errRuns
	}
	switch t.kind {
	case parquet.Boolean:
		return Vector{Form: Bool, Ints: b.ints[:n]}, nil
	case parquet.Int96:
		return Vector{Form: Instant, Ints: b.ints[:n], Nanos: b.nanos[:n]}, nil
	}
	return t.vector(b.ints[:n], &b.text), nil
}

// deltaCountIs checks the count that a delta-encoded page states.
func deltaCountIs(e encoding.Encoding, data []byte, n int) bool {
	if code := e.Encoding(); n == 0 || code < pf.DeltaBinaryPacked || code > pf.DeltaByteArray {
		return true
	}
	var count uint64
	for range 3 { // after the sizes of a block and of its parts
		var size int
		if count, size = binary.Uvarint(data); size <= 0 {
			return false
		}
		data = data[size:]
	}
	return count == uint64(n)
}

// plainPart cuts off the padding that some writers leave after plain values.
func plainPart(e encoding.Encoding, data []byte, size int) []byte {
	if e.Encoding() == pf.Plain {
		return data[:min(len(data), size)]
	}
	return data
}

func (b *valueBuffers) decodeInts(t valueType, e encoding.Encoding, data []byte, n int) (err error) {
	switch t.kind {
	case parquet.Boolean:
		b.ints = b.ints[:0]
		if e.Encoding() == pf.RLE && len(data) >= 4 {
			b.bytes, err = decodeLevels(b.bytes, data[4:], 1, n)
			b.ints = widen(b.ints, b.bytes)
			return err
		}
		for i := range min(n, 8*len(data)) {
			b.ints = append(b.ints, int64(data[i/8]>>(i%8)&1))
		}
	case parquet.Int32:
		b.int32s, err = e.DecodeInt32(b.int32s[:0], plainPart(e, data, 4*n))
		if b.ints = widen(b.ints, b.int32s); t.form == Uint {
			for i := range b.ints {
				b.ints[i] &= 1<<32 - 1
			}
		}
	case parquet.Int96:
		b.int96s, err = e.DecodeInt96(b.int96s[:0], plainPart(e, data, 12*n))
		b.ints, b.nanos = Resize(b.ints, len(b.int96s)), Resize(b.nanos, len(b.int96s))
		for i, x := range b.int96s {
			b.ints[i], b.nanos[i] = int96Time(x)
		}
	default:
		b.ints, err = e.DecodeInt64(b.ints[:0], plainPart(e, data, 8*n))
	}
	return err
}

// int96Time reads the nanoseconds of a day and its Julian number. Far in the
// future Spark's own arithmetic wraps around, and this wraps back.
func int96Time(x deprecated.Int96) (micros int64, finer int16) {
	const unixDay, day = 2_440_588, 86_400_000_000
	nanos := int64(x[1])<<32 | int64(x[0])
	return (int64(int32(x[2]))-unixDay)*day + nanos/1000, int16(nanos % 1000)
}

func widen[From int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32, To int64 | float64](dst []To, src []From) []To {
	dst = Resize(dst, len(src))
	for i, x := range src {
		dst[i] = To(x)
	}
	return dst
}

func (b *valueBuffers) decodeFloats(t valueType, e encoding.Encoding, data []byte, n int) (v Vector, err error) {
	if v.Form = Float; t.kind == parquet.Float {
		b.singles, err = e.DecodeFloat(b.singles[:0], plainPart(e, data, 4*n))
		v.Form, b.floats = Float32, widen(b.floats, b.singles)
	} else {
		b.floats, err = e.DecodeDouble(b.floats[:0], plainPart(e, data, 8*n))
	}
	if err == nil && len(b.floats) < n {
		return v, errRuns
	}
	v.Floats = b.floats[:min(n, len(b.floats))]
	return v, err
}

func (b *valueBuffers) decodeBytes(t valueType, e encoding.Encoding, data []byte, n int) (v Vector, err error) {
	switch {
	case n == 0:
		return Vector{Form: Bytes}, nil
	case t.kind == parquet.ByteArray && e.Encoding() == pf.Plain:
		return b.plainBytes(t, data, n)
	case t.kind == parquet.ByteArray:
		b.bytes, b.offsets, err = e.DecodeByteArray(b.bytes[:0], data, b.offsets[:0])
	case t.length > 0:
		b.bytes, err = e.DecodeFixedLenByteArray(b.bytes[:0], plainPart(e, data, t.length*n), t.length)
		b.offsets = b.offsets[:0]
		for at := 0; at <= len(b.bytes); at += t.length {
			b.offsets = append(b.offsets, uint32(at))
		}
	}
	if err != nil {
		return v, err
	}
	if len(b.offsets) <= n {
		return v, errRuns
	}
	return t.spell(Vector{Form: Bytes, Data: b.bytes, Starts: b.offsets[:n], Ends: b.offsets[1 : n+1]}, &b.text), nil
}

// plainBytes finds n values that each follow their length, in one copy of data.
func (b *valueBuffers) plainBytes(t valueType, data []byte, n int) (Vector, error) {
	if n > len(data)/4 {
		return Vector{}, errRuns
	}
	b.bytes, b.offsets = append(b.bytes[:0], data...), Resize(b.offsets, 2*n)
	v := Vector{Form: Bytes, Data: b.bytes, Starts: b.offsets[:n], Ends: b.offsets[n:]}
	at := 0
	for i := range n {
		if at+4 > len(data) {
			return v, errRuns
		}
		end := at + 4 + int(binary.LittleEndian.Uint32(data[at:]))
		if end > len(data) {
			return v, errRuns
		}
		v.Starts[i], v.Ends[i], at = uint32(at+4), uint32(end), end
	}
	return t.spell(v, &b.text), nil
}

// spell turns bytes that stand for a number or a UUID into text, and marks
// those that stand for nothing else.
func (t valueType) spell(v Vector, text *Vector) Vector {
	if t.binary {
		text.Marks = Resize(text.Marks, len(v.Starts))
		for i := range text.Marks {
			text.Marks[i] = Binary
		}
		v.Marks = text.Marks
	}
	if !t.decimal && !t.uuid && !t.half {
		return v
	}
	text.reset(Bytes)
	var buf []byte
	for i := range v.Starts {
		switch b := v.Bytes(i); {
		case t.decimal:
			buf = appendDecimal(buf[:0], twosComplement(b), t.scale)
			text.addBytes(buf, Digits)
		case t.half:
			text.addBytes([]byte(float16.FromLEBytes(b).String()), Digits)
		default:
			buf = appendUUID(buf[:0], b)
			text.addBytes(buf, Given)
		}
	}
	return *text
}

// twosComplement spells a big-endian whole number of any length.
func twosComplement(b []byte) string {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n.String()
}

// A listBuilder writes the values of a column inside lists as JSON arrays,
// one to a row. A row may run on from one page to the next.
type listBuilder struct {
	rows Vector
	row  []byte // the row being built
	open int    // arrays in it
	busy bool
}

// add takes a page and returns the rows that it completes.
func (l *listBuilder) add(leaf *leaf, values *Vector, repeats, defines []byte, last bool) Vector {
	l.rows.reset(Bytes)
	next := 0
	for i, repeat := range repeats {
		if repeat == 0 {
			l.endRow()
		} else {
			l.closeTo(int(repeat))
			l.row = append(l.row, ',')
		}
		l.busy = true
		level := int(defines[i])
		for l.open < len(leaf.lists) && level >= leaf.lists[l.open] {
			l.row, l.open = append(l.row, '['), l.open+1
		}
		switch {
		case level == leaf.column.MaxDefinitionLevel():
			l.row = values.appendJSON(l.row, next)
			next++
		case l.open < len(leaf.lists) && level == leaf.lists[l.open]-1:
			l.row = append(l.row, "[]"...)
		case l.open > 0:
			l.row = append(l.row, "null"...)
		}
	}
	if last {
		l.endRow()
	}
	return l.rows
}

func (l *listBuilder) closeTo(depth int) {
	for ; l.open > depth; l.open-- {
		l.row = append(l.row, ']')
	}
}

func (l *listBuilder) endRow() {
	if l.closeTo(0); l.busy {
		l.rows.addBytes(l.row, Nested)
	}
	l.row, l.busy = l.row[:0], false
}
