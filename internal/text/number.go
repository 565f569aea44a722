package text

import (
	"math"
	"strconv"
	"strings"
)

// Number spells x for a reader, to the given count of significant figures, but
// never rounds whole digits away: 0.00351, 8.55, 8,717. NaN is the empty string.
func Number(x float64, figures int) string {
	size := math.Abs(x)
	switch {
	case math.IsNaN(x):
		return ""
	case x == 0:
		return "0"
	case size < 1e-7 || size >= 1e15:
		return strconv.FormatFloat(x, 'g', figures, 64)
	}
	s := Fixed(x, max(0, figures-1-int(math.Floor(math.Log10(size)))))
	if strings.Contains(s, ".") {
		s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
	}
	return s
}

// Fixed spells x with thousands separators and a fixed count of decimals, for
// a column of figures. NaN is the empty string.
func Fixed(x float64, decimals int) string {
	if math.IsNaN(x) {
		return ""
	}
	if x == 0 {
		x = 0 // not "-0"
	}
	return grouped(strconv.FormatFloat(x, 'f', decimals, 64))
}

// grouped puts thousands separators into a number.
func grouped(s string) string {
	whole, _, _ := strings.Cut(s, ".")
	for i := len(whole) - 3; i > 0 && s[i-1] != '-' && s[i-1] != '+'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Signed is [Number] with a plus sign before a positive x, for a change.
func Signed(x float64, figures int) string {
	if x > 0 && !math.IsInf(x, 1) {
		return "+" + Number(x, figures)
	}
	return Number(x, figures)
}

// Round returns x as it reads when it is written with so many significant figures.
func Round(x float64, figures int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', figures, 64), 64) // it reads what it wrote
	return rounded
}
