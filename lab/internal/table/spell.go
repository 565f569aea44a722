package table

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/span"
)

// Spelling times and numbers is most of the cost of a text table, so the usual
// ones take short cuts that give the standard library's bytes.

// A stamper spells one column's times, which tend to repeat or to share a day.
type stamper struct {
	last, day int64
	text      []byte // last, spelled; empty at first
	date      int    // the length of its date and the T
}

func (s *stamper) append(dst []byte, t int64) []byte {
	const dayLength = 86_400_000_000
	if t == s.last && len(s.text) > 0 {
		return append(dst, s.text...)
	}
	s.last = t
	if day := span.FloorDiv(t, dayLength); len(s.text) == 0 || day != s.day {
		s.text = span.AppendStamp(s.text[:0], t)
		s.date = bytes.IndexByte(s.text, 'T') + 1
		s.day = day
		return append(dst, s.text...)
	}
	clock := uint64(t - s.day*dayLength)
	seconds, micros := uint32(clock/1e6), uint32(clock%1e6)
	h, m, sec := 2*(seconds/3600), 2*(seconds/60%60), 2*(seconds%60)
	text := append(s.text[:s.date], pairs[h], pairs[h+1], ':', pairs[m], pairs[m+1], ':', pairs[sec], pairs[sec+1])
	s.text = append(appendMillionths(text, micros), 'Z')
	return append(dst, s.text...)
}

const pairs = "00010203040506070809101112131415161718192021222324252627282930313233343536373839" +
	"40414243444546474849505152535455565758596061626364656667686970717273747576777879" +
	"8081828384858687888990919293949596979899"

// appendMillionths appends a fraction with its point and no trailing zeros, or nothing for 0.
func appendMillionths(dst []byte, n uint32) []byte {
	if n == 0 {
		return dst
	}
	digits := eightDigits(n * 100)
	return appendDigits(append(dst, '.'), digits, 8-bits.LeadingZeros64(digits)/8)
}

// appendFraction is appendMillionths for a fraction of 15 digits, which is not 0.
func appendFraction(dst []byte, n int64) []byte {
	high, low := eightDigits(uint32(n/1e7)), eightDigits(uint32(n%1e7*10))
	if dst = append(dst, '.'); low != 0 {
		dst, high = appendDigits(dst, high, 8), low
	}
	return appendDigits(dst, high, 8-bits.LeadingZeros64(high)/8)
}

// eightDigits spreads n < 1e8 over eight bytes, its first digit in the lowest.
// It splits every lane of the word at once, dividing by multiplication.
func eightDigits(n uint32) uint64 {
	fours := uint64(n/1e4) | uint64(n%1e4)<<32
	high := fours * 10486 >> 20 & 0x7f_0000007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0xf_000f_000f_000f
	return high | (twos-10*high)<<8
}

func appendDigits(dst []byte, digits uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, digits|0x30303030_30303030)[:len(dst)+n]
}

func appendSign(dst []byte, x float64) []byte {
	if x < 0 {
		return append(dst, '-')
	}
	return dst
}

func appendInt(dst []byte, n int64) []byte {
	switch {
	case uint64(n) < 10:
		return append(dst, '0'+byte(n))
	case uint64(n) < 100:
		return append(dst, pairs[2*n], pairs[2*n+1])
	}
	return strconv.AppendInt(dst, n, 10)
}

// appendNumber writes the fewest digits that read back as x, with an exponent
// only for numbers far from everyday sizes.
func appendNumber(dst []byte, x float64) []byte {
	size := math.Abs(x)
	// No two decimals of up to 15 digits read as the same float, so one that reads as x is its shortest.
	if size > 0 && size < 1e9 {
		if n := int64(size*1e6 + 0.5); float64(n)/1e6 == size {
			return appendMillionths(appendInt(appendSign(dst, x), n/1e6), uint32(n%1e6))
		}
		whole, scale, pad := int64(size), int64(1e15), int64(1)
		for pad <= whole {
			scale, pad = scale/10, pad*10
		}
		if n := int64(size*float64(scale) + 0.5); size >= 1e-6 && float64(n)/float64(scale) == size {
			return appendFraction(appendInt(appendSign(dst, x), whole), (n-whole*scale)*pad)
		}
	}
	return exact.SpellFloat(dst, x, 64)
}
