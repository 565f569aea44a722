package reorder

import (
	"math"
	"testing"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

func TestRawNumbersHashAsTheirSpelling(t *testing.T) {
	for _, packed := range [][]byte{exact.AppendInt(nil, -7), exact.AppendInt(nil, 1<<53), exact.AppendFloat(nil, 1e20), exact.AppendFloat(nil, math.NaN())} {
		v := exact.Open(string(packed))
		if got, want := encodeExact(nil, string(packed)), encodeExact(nil, string(exact.Begin(nil, v.Type))+v.Spelling); string(got) != string(want) {
			t.Errorf("%s is hashed as %q and as %q", v.Spelling, got, want)
		}
	}
}

func TestHashedBytes(t *testing.T) {
	number := func(x float64) string { return string(encodeFloat(nil, x)) }
	second := string(encode(nil, eventlog.Time, feed.Cell{Bits: 1e6}))
	everywhere := []exact.Type{exact.Text, exact.Untyped, exact.Number}
	for _, c := range []struct {
		types          []exact.Type
		spelling, want string
	}{
		{everywhere, "1.50", "n\x3f\xf8\x00\x00\x00\x00\x00\x00"},
		{everywhere, "-3", number(-3)},
		{everywhere, "-0.0", number(0)},
		{everywhere, "1.5e3", number(1500)},
		{everywhere, "0.30000000000000004", number(0.30000000000000004)},
		// Numbers that no float holds keep every digit.
		{everywhere, "9007199254740993", "s\x109007199254740993"},
		{everywhere, "9007199254740993.00", "s\x109007199254740993"},
		{everywhere, "1.0000000000000000010", "d\x171000000000000000001e-18"},
		// Ids keep every character.
		{everywhere, "007", "s\x03007"},
		{everywhere[:2], "+4915112345", "s\x0b+4915112345"},
		{everywhere[:2], "2E3", "s\x032E3"},
		{everywhere[:2], "1.2.3", "s\x051.2.3"},
		{[]exact.Type{exact.Number}, "2E3", number(2000)},
		{[]exact.Type{exact.Untyped, exact.Number, exact.Float}, "1e-07", number(1e-7)},
		{[]exact.Type{exact.Untyped, exact.Float}, "-Inf", number(math.Inf(-1))},
		{[]exact.Type{exact.Float}, "NaN", "-"},
		{[]exact.Type{exact.Text, exact.Untyped, exact.Truth}, "true", number(1)},
		{everywhere[:2], "FALSE", number(0)},
		{everywhere[:2], "1970-01-01T01:00:01+01:00", second},
		{everywhere[:2], "1970-01-01T00:00:01.00000025Z", second + "f\x0225"},
		{[]exact.Type{exact.Bytes}, "\x00\xff\x9c", "s\x03\x00\xff\x9c"},
		{[]exact.Type{exact.Bytes}, "1.10", "s\x041.10"},
		{[]exact.Type{exact.Bytes}, "17", number(17)},
	} {
		for _, typ := range c.types {
			cell := feed.Cell{Bits: 1, Text: string(exact.Begin(nil, typ)) + c.spelling}
			if got := string(encode(nil, eventlog.Exact, cell)); got != c.want {
				t.Errorf("%q of type %c is hashed as %q, want %q", c.spelling, typ, got, c.want)
			}
		}
	}
}
