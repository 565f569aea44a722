package dataset

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/parallel"
)

// packed is a column of numbers in the narrowest type that holds them all
// exactly: most series are flags or codes. One of its slices is not nil.
type packed struct {
	bytes   array[uint8] // nanByte is NaN
	singles array[float32]
	doubles array[float64]
}

const nanByte = math.MaxUint8

// byteValues turns a byte back into its number.
var byteValues = func() (values [256]float64) {
	for b := range values {
		values[b] = float64(b)
	}
	values[nanByte] = math.NaN()
	return values
}()

func newPacked() *packed { return &packed{bytes: array[uint8]{}} }

func (p *packed) append(values []float64) {
	for ; p.bytes != nil && len(values) > 0; values = values[1:] {
		b := uint8(int64(values[0]))
		if math.IsNaN(values[0]) {
			b = nanByte
		} else if byteValues[b] != values[0] {
			p.singles = memory.Make[float32](cap(p.bytes))[:len(p.bytes)]
			for i, b := range p.bytes {
				p.singles[i] = float32(byteValues[b])
			}
			p.bytes = nil
			break
		}
		p.bytes = append(p.bytes, b)
	}
	for ; p.singles != nil && len(values) > 0; values = values[1:] {
		if v := values[0]; float64(float32(v)) != v && !math.IsNaN(v) {
			p.doubles, p.singles = p.Slice(0, len(p.singles), memory.Make[float64](cap(p.singles))[:len(p.singles)]), nil
			break
		}
		p.singles = append(p.singles, float32(values[0]))
	}
	if p.doubles != nil {
		p.doubles = append(p.doubles, values...)
	}
}

// Slice implements [features.Column].
func (p *packed) Slice(from, to int, scratch []float64) []float64 {
	switch {
	case p.bytes != nil:
		for i, b := range p.bytes[from:to] {
			scratch[i] = byteValues[b]
		}
	case p.singles != nil:
		for i, v := range p.singles[from:to] {
			scratch[i] = float64(v)
		}
	default:
		return p.doubles[from:to]
	}
	return scratch
}

func (p *packed) reorder(ctx context.Context, pool *parallel.Pool, order []int32) error {
	return errors.Join(p.bytes.reorder(ctx, pool, order), p.singles.reorder(ctx, pool, order), p.doubles.reorder(ctx, pool, order))
}

func (p *packed) pick(rows []int32) column {
	picked := &packed{doubles: make([]float64, len(rows))}
	var one [1]float64
	for k, row := range rows {
		picked.doubles[k] = math.NaN()
		if row >= 0 {
			picked.doubles[k] = p.Slice(int(row), int(row)+1, one[:])[0]
		}
	}
	return picked
}

func (p *packed) extend(more column, from, to int) {
	other := more.(*packed)
	if p.bytes != nil && other.bytes != nil {
		p.bytes.extend(&other.bytes, from, to)
		return
	}
	var scratch [512]float64
	for ; from < to; from += len(scratch) {
		n := min(len(scratch), to-from)
		p.append(other.Slice(from, from+n, scratch[:n]))
	}
}

func (p *packed) reserve(n int) { p.bytes.reserve(n) }

// forms returns the column in each of its types, from the narrowest, and the one that is in use.
func (p *packed) forms() (forms [3]column, inUse uint8) {
	forms = [3]column{&p.bytes, &p.singles, &p.doubles}
	switch {
	case p.bytes != nil:
		return forms, 0
	case p.singles != nil:
		return forms, 1
	}
	return forms, 2
}

func (p *packed) write(w io.Writer, from, to int) error {
	forms, inUse := p.forms()
	_, err := w.Write([]byte{inUse})
	return errors.Join(err, forms[inUse].write(w, from, to))
}

func (p *packed) read(r io.Reader) error {
	var form [1]byte
	if _, err := io.ReadFull(r, form[:]); err != nil {
		return err
	}
	forms, inUse := p.forms()
	if inUse != form[0] {
		*p = packed{}
	}
	return forms[form[0]].read(r)
}
