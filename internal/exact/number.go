package exact

import (
	"math"
	"strconv"
	"strings"
)

// A Numeral is the parts of a number, spelled as JSON spells it.
type Numeral struct {
	Negative        bool
	Whole, Fraction string // digits
	Exponent        string // with any sign; empty if there is none
}

// ParseNumeral refuses what only looks like a number, such as 007, +49 or 1.
func ParseNumeral(s string) (n Numeral, ok bool) {
	s, n.Negative = strings.CutPrefix(s, "-")
	if n.Whole, s = cutDigits(s); n.Whole == "" || n.Whole[0] == '0' && len(n.Whole) > 1 {
		return n, false
	}
	if rest, pointed := strings.CutPrefix(s, "."); pointed {
		if n.Fraction, s = cutDigits(rest); n.Fraction == "" {
			return n, false
		}
	}
	if len(s) < 2 || s[0] != 'e' && s[0] != 'E' {
		return n, s == ""
	}
	n.Exponent, s = s[1:], s[1:]
	if s[0] == '+' || s[0] == '-' {
		s = s[1:]
	}
	digits, rest := cutDigits(s)
	return n, digits != "" && len(digits) < 9 && rest == ""
}

func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return s[:n], s[n:]
}

// Scientific returns the number's size as digits × 10^power, with no zero at
// either end of the digits. Zero has no digits.
func (n Numeral) Scientific() (digits string, power int) {
	all := strings.TrimLeft(n.Whole+n.Fraction, "0")
	if digits = strings.TrimRight(all, "0"); digits == "" {
		return "", 0
	}
	if n.Exponent != "" {
		power, _ = strconv.Atoi(n.Exponent) // ParseNumeral has checked it
	}
	return digits, power - len(n.Fraction) + len(all) - len(digits)
}

// IsFloat reports whether x, the nearest float to the number, reads back as the
// same number.
func (n Numeral) IsFloat(x float64) bool {
	const alwaysKept = 15 // digits
	if n.Exponent == "" && len(n.Whole)+len(n.Fraction) <= alwaysKept {
		return true
	}
	shortest, ok := ParseNumeral(strconv.FormatFloat(math.Abs(x), 'e', -1, 64))
	digits, power := n.Scientific()
	floatDigits, floatPower := shortest.Scientific()
	return ok && digits == floatDigits && power == floatPower
}

// SpellFloat appends the shortest text that reads back as x, with no
// exponent for numbers of an everyday size.
func SpellFloat(dst []byte, x float64, bits int) []byte {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, x, 'g', -1, bits)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, bits)
}
