// Package exact is the form in which a value that is only carried travels from
// the reader to a writer: one string that holds its type and its spelling, so
// that whatever sorts, spills or holds it need know nothing of either.
package exact

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"
)

// A Type is what a file says of one value.
type Type byte

// The types.
const (
	Text    Type = 's' // text, in a file that tells text from numbers
	Untyped Type = 'u' // a cell of delimited text or of a workbook, which may spell anything
	Number  Type = 'n' // a whole number, a decimal or a JSON number, with every digit
	Float   Type = 'f' // the fewest digits that read back as the float; or NaN, +Inf or -Inf
	Truth   Type = 'b' // true or false
	Bytes   Type = 'x'
	Nested  Type = 'j' // a list or a map, as JSON
	Time    Type = 't' // as it was written, or else in ISO 8601
)

// A Value is one value that is not null.
type Value struct {
	Type     Type
	Spelling string
	Instant  int64 // what a Time stands for, in Unix microseconds
}

// Begin appends the start of a value of any type but Time. Its spelling follows.
func Begin(dst []byte, t Type) []byte { return append(dst, byte(t)) }

// BeginTime is Begin for a Time.
func BeginTime(dst []byte, instant int64) []byte { return appendWord(dst, byte(Time), uint64(instant)) }

// Most carried values are never written, so the usual ones of a typed file are
// packed as their eight bytes, and spelled only by Open.
const (
	rawInt     = 'I'
	rawFloat   = 'F'
	rawInstant = 'T'
)

// AppendInt packs a whole Number.
func AppendInt(dst []byte, n int64) []byte { return appendWord(dst, rawInt, uint64(n)) }

// AppendFloat packs a Float of 64 bits.
func AppendFloat(dst []byte, x float64) []byte { return appendWord(dst, rawFloat, math.Float64bits(x)) }

// AppendInstant packs a Time in UTC that is a whole count of microseconds.
func AppendInstant(dst []byte, t int64) []byte { return appendWord(dst, rawInstant, uint64(t)) }

func appendWord(dst []byte, tag byte, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, tag), word)
}

func word(packed string) uint64 { return binary.LittleEndian.Uint64([]byte(packed[1:9])) }

// AsInt is a short cut past Open for what AppendInt packed.
func AsInt(packed string) (n int64, ok bool) {
	if packed[0] != rawInt {
		return 0, false
	}
	return int64(word(packed)), true
}

// AsFloat is a short cut past Open for what AppendFloat packed, if that is finite.
func AsFloat(packed string) (x float64, ok bool) {
	if packed[0] != rawFloat {
		return 0, false
	}
	x = math.Float64frombits(word(packed))
	return x, !math.IsNaN(x) && !math.IsInf(x, 0)
}

// Open takes a packed value apart.
func Open(packed string) Value {
	switch packed[0] {
	case rawInt:
		return Value{Type: Number, Spelling: strconv.FormatInt(int64(word(packed)), 10)}
	case rawFloat:
		return Value{Type: Float, Spelling: string(SpellFloat(nil, math.Float64frombits(word(packed)), 64))}
	case rawInstant:
		t := int64(word(packed))
		return Value{Type: Time, Spelling: time.UnixMicro(t).UTC().Format(time.RFC3339Nano), Instant: t}
	case byte(Time):
		return Value{Type: Time, Spelling: packed[9:], Instant: int64(word(packed))}
	}
	return Value{Type: Type(packed[0]), Spelling: packed[1:]}
}
