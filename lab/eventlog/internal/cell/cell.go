// Package cell reads one cell of text as a number, a truth value or a time,
// in the spellings that programs and spreadsheets write.
//
// Where a spelling has two meanings (03/04/2026, or 1,234) it returns an error
// that says so, and leaves it to the caller to settle the convention.
package cell

import (
	"bytes"
	"unsafe"

	"github.com/latelab/latelab/internal/csvrow"
)

// Trim removes white space from both ends, no-break spaces and the zero bytes
// that pad a fixed-width export included.
func Trim(b []byte) []byte {
	if n := len(b); n > 0 && b[0]-'!' < 94 && b[n-1]-'!' < 94 {
		return b
	}
	return bytes.TrimSpace(bytes.TrimRight(bytes.TrimSpace(b), "\x00"))
}

// NullInText reports whether b is what a program writes for a missing value
// and is unlikely to be anybody's name.
func NullInText(b []byte) bool { return len(b) <= 6 && csvrow.IsNullWord(string(b)) }

// Null reports whether b stands for a missing value among numbers or times.
func Null(b []byte) bool {
	if len(b) > 9 {
		return false
	}
	switch string(bytes.ToLower(b)) {
	case "", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "(null)", `\n`, "nan", "-nan", "nat",
		"none", "nil", "<nil>", "undefined", "missing", "-", "--", "–", "—", ".", "?":
		return true
	}
	return false
}

// Bool reads true, false, yes or no, in any letter case.
func Bool(b []byte) (value, ok bool) {
	if len(b) > 5 {
		return false, false
	}
	var lower [5]byte
	for i, c := range b {
		lower[i] = c | 0x20
	}
	switch string(lower[:len(b)]) {
	case "true", "t", "yes", "y":
		return true, true
	case "false", "f", "no", "n":
		return false, true
	}
	return false, false
}

// LooksLikeID reports whether b is digits that a float would change: they
// have a leading zero, or are past 2^53.
func LooksLikeID(b []byte) bool {
	b = bytes.TrimPrefix(b, []byte("-"))
	if len(b) < 2 || digits(b) != len(b) {
		return false
	}
	return b[0] == '0' || len(b) > 16 || len(b) == 16 && string(b) > "9007199254740992"
}

// digits counts the decimal digits that b starts with.
func digits(b []byte) int {
	for i, c := range b {
		if c-'0' > 9 {
			return i
		}
	}
	return len(b)
}

// view gives b as a string without a copy, for a callee that does not keep it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
