package exact

import (
	"strconv"
	"strings"
	"time"
)

// A TimeShape is how much of ISO 8601 a time spells out.
type TimeShape int

// The shapes.
const (
	OtherShape TimeShape = iota // not ISO 8601, or with an offset that a timestamp would lose
	DateShape
	WallShape // a date and a time of day, with no zone
	UTCShape
)

// ParseTime reads the spelling of a time that a typed column could hold with
// nothing lost. One with no zone is returned as if it were in UTC.
func ParseTime(s string) (time.Time, TimeShape) {
	// Typed files hold years of any length, which time.Parse does not read. The
	// calendar repeats every 400 years.
	unsigned, beforeZero := strings.CutPrefix(s, "-")
	digits, rest := cutDigits(unsigned)
	year, err := strconv.Atoi(digits)
	if err != nil || len(digits) < 4 || len(digits) > 9 {
		return time.Time{}, OtherShape
	}
	if beforeZero {
		year = -year
	}
	standIn := 2000 + year%400

	layout, shape := "2006-01-02T15:04:05", WallShape
	switch {
	case len(rest) == len("-01-02"):
		layout, shape = time.DateOnly, DateShape
	case strings.HasSuffix(rest, "Z"), strings.HasSuffix(rest, "+00:00"):
		layout, shape = time.RFC3339, UTCShape
	}
	t, err := time.Parse(layout, strconv.Itoa(standIn)+strings.Replace(rest, " ", "T", 1))
	if err != nil || len(FinerDigits(s)) > 3 {
		return time.Time{}, OtherShape
	}
	return t.AddDate(year-standIn, 0, 0), shape
}

// FinerDigits returns the digits of a spelled time that follow its microseconds,
// less any zeros at their end.
func FinerDigits(s string) string {
	const micros = 6
	fraction, _ := cutDigits(s[strings.LastIndexByte(s, '.')+1:])
	if len(fraction) <= micros || !strings.Contains(s, ".") {
		return ""
	}
	return strings.TrimRight(fraction[micros:], "0")
}
