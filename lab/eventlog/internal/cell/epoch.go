package cell

import (
	"bytes"
	"errors"
	"math"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/span"
)

// A Unit is what one step of a numeric time stands for.
type Unit uint8

// The units. With AnyUnit each number's own size decides.
const (
	AnyUnit Unit = iota
	Seconds
	Millis
	Micros
	Nanos
	SheetDays // days since 30 December 1899, as spreadsheets count; no zone
	Compact   // the digits are a date: 20260328, or 20260328180823
)

// Errors of numeric times.
var (
	ErrEpochRange   = errors.New("lies outside the years 1 to 9999")
	ErrEpochRounded = errors.New("has lost its last digits to a spreadsheet's number format")
)

const (
	second   = 1_000_000
	day      = 86_400 * second
	earliest = -62_135_596_800 * second
	latest   = 253_402_300_800*second - 1
	sheetDay = 25_569 // the Unix epoch, in SheetDays
)

// String names the unit in the plural.
func (u Unit) String() string {
	return [...]string{"any unit", "seconds", "milliseconds", "microseconds", "nanoseconds", "spreadsheet days", "compact dates"}[u]
}

// UnitOf returns the unit that puts x between 1973 and 5138, or Seconds for
// anything smaller.
func UnitOf(x float64) Unit {
	switch x = math.Abs(x); {
	case x < 1e11:
		return Seconds
	case x < 1e14:
		return Millis
	case x < 1e17:
		return Micros
	}
	return Nanos
}

func (u Unit) micros() int64 { return [...]int64{0, second, 1000, 1, 0, day, 0}[u] }

// FromInt converts a whole count of units to Unix microseconds.
func (u Unit) FromInt(n int64) (int64, error) {
	switch u {
	case AnyUnit:
		return UnitOf(float64(n)).FromInt(n)
	case Nanos:
		return span.FloorDiv(n, 1000), nil
	case SheetDays, Compact:
		return u.FromFloat(float64(n))
	}
	step := u.micros()
	if x := float64(n) * float64(step); x < earliest || x >= latest {
		return 0, ErrEpochRange
	}
	return n * step, nil
}

// FromFloat converts a count of units to the nearest Unix microsecond. A
// spreadsheet's day count is only good to the millisecond, and is rounded so.
func (u Unit) FromFloat(x float64) (int64, error) {
	if !(math.Abs(x) < 9e18) {
		return 0, ErrEpochRange
	}
	switch u {
	case AnyUnit:
		return UnitOf(x).FromFloat(x)
	case SheetDays:
		return Millis.FromFloat(math.Round((x - sheetDay) * 86_400_000))
	case Compact:
		t, err := compactTime(exact.SpellFloat(nil, x, 64))
		return t.Micros, err
	}
	whole, part := math.Modf(x)
	t, err := u.FromInt(int64(whole))
	return t + int64(math.Round(part*float64(u.micros()))), err
}

// FromText converts a number in text, keeping every digit of a 64-bit count.
// It returns ErrNumber if b is not a number.
func (u Unit) FromText(b []byte, mark byte) (int64, error) {
	n, whole := uint64(0), 0
	for whole < len(b) && b[whole]-'0' <= 9 {
		n = n*10 + uint64(b[whole]-'0')
		whole++
	}
	if whole == 0 || whole > 19 || n > math.MaxInt64 {
		return u.fromOddText(b, mark)
	}
	if whole == len(b) {
		return u.FromInt(int64(n))
	}
	part := b[whole+1:]
	isMark := b[whole] == mark || whole > 3 && (b[whole] == '.' || b[whole] == ',')
	if !isMark || digits(part) != len(part) || u > Nanos {
		return u.fromOddText(b, mark)
	}
	if u == AnyUnit {
		u = UnitOf(float64(n))
	}
	t, err := u.FromInt(int64(n))
	return t + (billionths(part)*u.micros()+5e8)/1e9, err
}

func (u Unit) fromOddText(b []byte, mark byte) (int64, error) {
	x, err := Number(b, mark)
	if err != nil {
		return 0, err
	}
	if at := bytes.Index(b, []byte("E+")); at >= 0 && at <= len("1.77472") && x >= 1e9 {
		return 0, ErrEpochRounded
	}
	var buf [48]byte
	if plain, ok := PlainNumber(buf[:0], b, mark); ok && len(plain) <= 19 && len(plain) < len(b) && digits(plain) == len(plain) {
		return u.FromText(plain, mark)
	}
	return u.FromFloat(x)
}

// billionths reads the digits after a decimal mark, dropping any past nine.
func billionths(part []byte) int64 {
	n := int64(0)
	for i := range 9 {
		n *= 10
		if i < len(part) {
			n += int64(part[i] - '0')
		}
	}
	return n
}
