package exact

import (
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
)

// UUID returns the field of a column of UUIDs, as Arrow's own extension marks it.
func UUID() arrow.Field {
	return arrow.Field{Type: &arrow.FixedSizeBinaryType{ByteWidth: 16}, Metadata: arrow.NewMetadata([]string{extensionKey}, []string{uuidExtension})}
}

// IsUUID recognises the field that [UUID] returns.
func IsUUID(f arrow.Field) bool {
	name, _ := f.Metadata.GetValue(extensionKey)
	return name == uuidExtension
}

const extensionKey, uuidExtension = "ARROW:extension:name", "arrow.uuid"

// A Guess finds the type that holds all the values of a column with nothing
// lost. Text holds anything. The zero value has seen no value.
type Guess struct {
	seen     bool
	possible fits

	wholeDigits, scale   int  // the most before the point, and after it
	bareWhole, pointZero bool // whole numbers were written as 21, and as 21.0
	nanos, far           bool // a time has nanoseconds; one is too far from 1970 to be counted in them
}

// fits is a set of types.
type fits uint16

const (
	fitsTruth fits = 1 << iota
	fitsInt
	fitsFloat
	fitsDecimal
	fitsDate
	fitsWall
	fitsInstant
	fitsBytes
)

const decimalDigits = 38 // the most that every engine reads

// See takes one more value.
func (g *Guess) See(v Value) {
	if g.IsText() {
		return
	}
	if f := g.fit(v); g.seen {
		g.possible &= f
	} else {
		g.seen, g.possible = true, f
	}
}

// IsText reports whether the type is text, whatever values may follow.
func (g *Guess) IsText() bool { return g.seen && g.possible == 0 }

func (g *Guess) fit(v Value) fits {
	switch v.Type {
	case Truth:
		return fitsTruth
	case Float:
		return fitsFloat
	case Bytes:
		return fitsBytes
	case Number, Untyped:
		return g.fitNumber(v)
	case Time:
		t, shape := ParseTime(v.Spelling)
		g.nanos = g.nanos || t.Nanosecond()%1000 != 0
		g.far = g.far || t.Year() < 1678 || t.Year() > 2261
		return [...]fits{DateShape: fitsDate, WallShape: fitsWall, UTCShape: fitsInstant}[shape]
	}
	return 0
}

// fitNumber keeps the value of a Number, and also the spelling of an Untyped
// one: that may be an id or a version.
func (g *Guess) fitNumber(v Value) (f fits) {
	s, typed := v.Spelling, v.Type == Number
	n, ok := ParseNumeral(s)
	if !ok {
		if !typed && (strings.EqualFold(s, "true") || strings.EqualFold(s, "false")) {
			return fitsTruth
		}
		return 0
	}
	x, _ := strconv.ParseFloat(s, 64) // one that is out of range fits no float
	whole := n.Fraction == "" && n.Exponent == ""
	if whole && !typed && math.Abs(x) > 1<<53-1 {
		return 0 // an id, which a reader of JSON would round
	}
	if _, err := strconv.ParseInt(s, 10, 64); err == nil && s != "-0" {
		f |= fitsInt
	}
	if n.IsFloat(x) && (typed || g.spellsFloat(n)) {
		f |= fitsFloat
	}
	sameScale := !g.seen || len(n.Fraction) == g.scale
	g.wholeDigits, g.scale = max(g.wholeDigits, len(n.Whole)), max(g.scale, len(n.Fraction))
	if n.Exponent == "" && (typed || sameScale) && g.wholeDigits+g.scale <= decimalDigits {
		f |= fitsDecimal
	}
	return f
}

// spellsFloat reports whether n is written as programs write floats: with the
// fewest digits, and whole ones always as 21 or always as 21.0.
func (g *Guess) spellsFloat(n Numeral) bool {
	switch {
	case n.Exponent != "":
		return strings.ContainsAny(n.Exponent, "+-") && !strings.HasSuffix(n.Fraction, "0")
	case n.Fraction == "":
		g.bareWhole = true
	case n.Fraction == "0":
		g.pointZero = true
	case strings.HasSuffix(n.Fraction, "0"):
		return false
	}
	return !g.bareWhole || !g.pointZero
}

// Type returns the first type that fits all the values seen.
func (g *Guess) Type() arrow.DataType {
	unit := arrow.Microsecond
	if g.nanos {
		unit = arrow.Nanosecond
	}
	switch can := g.possible; {
	case can&fitsTruth != 0:
		return arrow.FixedWidthTypes.Boolean
	case can&fitsInt != 0:
		return arrow.PrimitiveTypes.Int64
	case can&fitsFloat != 0:
		return arrow.PrimitiveTypes.Float64
	case can&fitsDecimal != 0:
		return &arrow.Decimal128Type{Precision: int32(g.wholeDigits + g.scale), Scale: int32(g.scale)}
	case can&fitsBytes != 0:
		return arrow.BinaryTypes.Binary
	case can&fitsDate != 0:
		return arrow.FixedWidthTypes.Date32
	case g.nanos && g.far:
	case can&fitsWall != 0:
		return &arrow.TimestampType{Unit: unit}
	case can&fitsInstant != 0:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	}
	return arrow.BinaryTypes.String
}
