package reorder

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// encode appends a value in the form that is hashed, which is the same whatever
// the log's format.
func encode(dst []byte, kind eventlog.Kind, c feed.Cell) []byte {
	switch x := math.Float64frombits(c.Bits); {
	case kind == eventlog.Exact && c.Text != "":
		return encodeExact(dst, c.Text)
	case kind == eventlog.Exact, kind == eventlog.Text:
		return encodeText(dst, c.Text)
	case kind == eventlog.Time && int64(c.Bits) != eventlog.NoTime:
		return encodeTime(dst, int64(c.Bits), "")
	case kind == eventlog.Time:
		return append(dst, '-')
	default:
		return encodeFloat(dst, x)
	}
}

func encodeExact(dst []byte, packed string) []byte {
	if n, ok := exact.AsInt(packed); ok && -1<<53 < n && n < 1<<53 {
		return encodeFloat(dst, float64(n))
	}
	if x, ok := exact.AsFloat(packed); ok {
		return encodeFloat(dst, x)
	}
	v := exact.Open(packed)
	s := v.Spelling
	switch v.Type {
	case exact.Time:
		return encodeTime(dst, v.Instant, s)
	case exact.Float:
		x, _ := strconv.ParseFloat(s, 64) // it was spelled from one
		return encodeFloat(dst, x)
	case exact.Bytes:
		// No two spellings of bytes are one value, but a key may be bytes in one dump and a number in another.
		if s != "" && (!text.IsDigits(s) || s[0] == '0' && len(s) > 1) {
			return encodeString(dst, 's', s)
		}
	case exact.Number, exact.Untyped:
		// Programs write a float with an exponent as 1e-07. In a cell of text, 2E3 may be an id.
		n, ok := exact.ParseNumeral(s)
		if ok && (v.Type == exact.Number || n.Exponent == "" || strings.ContainsAny(n.Exponent, "+-")) {
			return encodeNumeral(dst, s, n)
		}
		if word := strings.TrimLeft(s, "+-"); strings.EqualFold(word, "inf") || word == "Infinity" {
			if x, err := strconv.ParseFloat(s, 64); err == nil {
				return encodeFloat(dst, x)
			}
		}
	}
	return encodeText(dst, s)
}

// encodeText hashes a text as the value that it spells, since a format may have
// no other way to hold that value.
func encodeText(dst []byte, s string) []byte {
	switch {
	case s == "":
		return append(dst, '-')
	case strings.EqualFold(s, "true"):
		return encodeFloat(dst, 1)
	case strings.EqualFold(s, "false"):
		return encodeFloat(dst, 0)
	case len(s) >= len("2006-01-02T15:04:05Z") && s[4] == '-' && s[10] == 'T':
		if t, err := time.Parse(time.RFC3339, s); err == nil {
			return encodeTime(dst, t.UnixMicro(), s)
		}
	}
	if n, ok := exact.ParseNumeral(s); ok && (n.Exponent == "" || n.Fraction != "") { // not an id such as 12e45
		return encodeNumeral(dst, s, n)
	}
	return encodeString(dst, 's', s)
}

// encodeNumeral hashes a number as a float if that keeps all of it, and otherwise by its digits.
func encodeNumeral(dst []byte, s string, n exact.Numeral) []byte {
	x, _ := strconv.ParseFloat(s, 64) // one that is out of range is no float
	if n.Fraction == "" && n.Exponent == "" && math.Abs(x) >= 1<<53 {
		return encodeString(dst, 's', s)
	}
	if n.IsFloat(x) {
		return encodeFloat(dst, x)
	}
	digits, power := n.Scientific()
	if n.Negative {
		digits = "-" + digits
	}
	const longestPadding = 100
	if power >= 0 && power <= longestPadding {
		return encodeString(dst, 's', digits+strings.Repeat("0", power))
	}
	return encodeString(dst, 'd', fmt.Sprint(digits, "e", power))
}

func encodeTime(dst []byte, t int64, spelling string) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, 't'), uint64(t))
	if finer := exact.FinerDigits(spelling); finer != "" {
		return encodeString(dst, 'f', finer)
	}
	return dst
}

func encodeFloat(dst []byte, x float64) []byte {
	if math.IsNaN(x) {
		return append(dst, '-')
	}
	if x == 0 {
		x = 0 // and not −0
	}
	return binary.BigEndian.AppendUint64(append(dst, 'n'), math.Float64bits(x))
}

func encodeString(dst []byte, tag byte, s string) []byte {
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(s))), s...)
}
