package eventlog

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/lab/eventlog/internal/cell"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// Exact reads a column in order to copy it: each value keeps its type and every
// digit, and none is ever bad. [Batch.Texts] gives the values in a form that is
// for latelab's own writers, and may change between releases.
const Exact Kind = Bool + 1

// appendExact packs value i, or appends nothing for null.
func (c *converter) appendExact(dst []byte, v *source.Vector, i int) []byte {
	switch v.Form {
	case source.Bytes:
		return c.appendExactText(dst, v, i)
	case source.Float:
		return exact.AppendFloat(dst, v.Floats[i])
	case source.Int:
		return exact.AppendInt(dst, v.Ints[i])
	case source.Float32:
		dst = exact.Begin(dst, exact.Float)
	case source.Uint:
		dst = exact.Begin(dst, exact.Number)
	case source.Bool:
		dst = exact.Begin(dst, exact.Truth)
	case source.Instant:
		if len(v.Nanos) == 0 {
			return exact.AppendInstant(dst, v.Ints[i])
		}
		dst = exact.BeginTime(dst, v.Ints[i])
	default:
		t, _ := c.instant(v.Ints[i]) // a doubt is for those who read it as a time
		dst = exact.BeginTime(dst, t)
	}
	return v.AppendExact(dst, i)
}

func (c *converter) appendExactText(dst []byte, v *source.Vector, i int) []byte {
	b, t := v.Bytes(i), exact.Text
	switch mark := v.Mark(i); {
	case mark == source.Binary:
		return append(exact.Begin(dst, exact.Bytes), b...)
	case mark == source.Truth:
		t = exact.Truth
	case mark == source.Nested:
		t = exact.Nested
	case mark == source.Digits && c.origin != source.Sheet:
		t = exact.Number
	case mark == source.Bare || c.origin != source.Typed:
		b, t = c.tidy(v, i), exact.Untyped
	}
	if len(b) == 0 {
		return dst
	}
	if c.holdsTimes && (t == exact.Text || t == exact.Untyped) {
		if stamp, err := cell.Time(b, c.order); err == nil {
			if !stamp.Zoned {
				stamp.Micros, _ = c.instant(stamp.Micros)
			}
			return append(exact.BeginTime(dst, stamp.Micros), b...)
		}
	}
	return append(exact.Begin(dst, t), b...)
}

// onlyMarks reports whether b is digits with nothing but a minus and marks, so
// that respelling it with a decimal point drops no sign or unit.
func onlyMarks(b []byte) bool {
	return len(bytes.Trim(b, "0123456789-.,' \u00a0\u202f")) == 0
}

// StoredAs returns, for each named column, an Arrow field whose type holds all
// of its values with nothing lost: the type that its files state, or else the
// narrowest that fits, for which it reads the log through.
func (l *Log) StoredAs(ctx context.Context, names []string) ([]arrow.Field, error) {
	fields, err := l.statedTypes(ctx, names)
	if err != nil {
		return nil, err
	}
	var want []Column
	var open []*arrow.Field
	for i, name := range names {
		if fields[i].Name, fields[i].Nullable = name, true; fields[i].Type == nil {
			want, open = append(want, Column{name, Exact}), append(open, &fields[i])
		}
	}
	if len(want) == 0 {
		return fields, nil
	}
	guesses := make([]exact.Guess, len(want))
	_, err = l.Scan(ctx, want, func(b *Batch) error {
		for c := range want {
			codes, values := b.Texts(c)
			for _, code := range codes {
				if code >= 0 {
					guesses[c].See(exact.Open(values[code]))
				}
			}
		}
		if !slices.ContainsFunc(guesses, func(g exact.Guess) bool { return !g.IsText() }) {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	for c, field := range open {
		field.Type = guesses[c].Type()
	}
	return fields, nil
}

// statedTypes gives a column no type unless all the files agree on one.
func (l *Log) statedTypes(ctx context.Context, names []string) ([]arrow.Field, error) {
	var agreed []arrow.Field
	for _, file := range l.set.Files {
		r, err := file.OpenContext(ctx, l.settings)
		if errors.Is(err, source.ErrEmpty) {
			continue
		} else if err != nil {
			return nil, err
		}
		fields := r.Types(names)
		r.Close()
		if agreed == nil {
			agreed = fields
		}
		for i, f := range fields {
			switch was := agreed[i]; {
			case was.Type == nil, f.Type == arrow.Null:
			case was.Type == arrow.Null:
				agreed[i] = f
			case f.Type == nil || !arrow.TypeEqual(f.Type, was.Type) || exact.IsUUID(f) != exact.IsUUID(was):
				agreed[i] = arrow.Field{}
			}
		}
	}
	for i := range agreed {
		if agreed[i].Type == arrow.Null {
			agreed[i].Type = nil
		}
	}
	return append(agreed, make([]arrow.Field, len(names)-len(agreed))...), nil
}
