package model

import (
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/latelab/latelab/lab/eventlog"
)

// Array returns the column as a user's program is given it.
func (c *Column) Array() arrow.Array {
	room := memory.DefaultAllocator
	switch c.Kind {
	case eventlog.Time:
		return Fill(c, array.NewTimestampBuilder(room, &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}), func(i int) arrow.Timestamp { return arrow.Timestamp(c.Times[i]) })
	case eventlog.Text:
		return Fill(c, array.NewStringBuilder(room), func(i int) string { return c.Texts[c.Codes[i]] })
	case eventlog.Bool:
		return Fill(c, array.NewBooleanBuilder(room), func(i int) bool { return c.Numbers[i] != 0 })
	}
	return Fill(c, array.NewFloat64Builder(room), func(i int) float64 { return c.Numbers[i] })
}

type appender[T any] interface {
	array.Builder
	Append(T)
}

// Fill is [Column.Array] for an array of any type.
func Fill[T any](c *Column, b appender[T], value func(int) T) arrow.Array {
	defer b.Release()
	n := len(c.Numbers)
	switch c.Kind {
	case eventlog.Time:
		n = len(c.Times)
	case eventlog.Text:
		n = len(c.Codes)
	}
	b.Reserve(n)
	for i := range n {
		if c.Null(i) {
			b.AppendNull()
		} else {
			b.Append(value(i))
		}
	}
	return b.NewArray()
}

// NumberReader returns what reads an array as numbers, with times and durations in seconds, or nil if it has none.
func NumberReader(values arrow.Array) func(int) float64 {
	var read func(int) float64
	switch a := values.(type) {
	case *array.Null:
		return func(int) float64 { return math.NaN() }
	case *array.Float64:
		read = a.Value
	case *array.Float32:
		read = func(i int) float64 { return float64(a.Value(i)) }
	case *array.Int64:
		read = func(i int) float64 { return float64(a.Value(i)) }
	case *array.Boolean:
		read = func(i int) float64 { return map[bool]float64{true: 1}[a.Value(i)] }
	case *array.Timestamp:
		perSecond := float64(time.Second / a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		read = func(i int) float64 { return float64(a.Value(i)) / perSecond }
	case *array.Duration:
		perSecond := float64(time.Second / a.DataType().(*arrow.DurationType).Unit.Multiplier())
		read = func(i int) float64 { return float64(a.Value(i)) / perSecond }
	case *array.Decimal128:
		read = func(i int) float64 { return a.Value(i).ToFloat64(a.DataType().(*arrow.Decimal128Type).Scale) }
	default:
		if !arrow.IsInteger(values.DataType().ID()) {
			return nil
		}
		read = func(i int) float64 {
			number, _ := strconv.ParseFloat(values.ValueStr(i), 64) // it is digits
			return number
		}
	}
	return func(i int) float64 {
		if values.IsNull(i) {
			return math.NaN()
		}
		return read(i)
	}
}
