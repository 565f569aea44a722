package random

import "math/bits"

// Position returns how many words of the stream lie behind.
func (s *Stream) Position() uint64 { return s.position }

// Made returns how many words the stream has made, and not passed over.
func (s *Stream) Made() int64 { return int64(s.position - s.spared) }

// Seek moves on to a position, in time that follows the logarithm of the distance. It cannot go back.
func (s *Stream) Seek(position uint64) {
	if position == s.position {
		return
	}
	state, increment := wide{s.hi, s.lo}, wide{s.incHi, s.incLo}
	for left := position - s.position; left != 0; left &= left - 1 {
		leap := &leaps[bits.TrailingZeros64(left)]
		state = state.times(leap.factor).plus(increment.times(leap.increments))
	}
	s.hi, s.lo, s.spared, s.position = state.hi, state.lo, s.spared+position-s.position, position
}

// A wide is a number modulo 2¹²⁸.
type wide struct{ hi, lo uint64 }

func (a wide) times(b wide) wide {
	hi, lo := bits.Mul64(a.lo, b.lo)
	return wide{hi + a.hi*b.lo + a.lo*b.hi, lo}
}

func (a wide) plus(b wide) wide {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return wide{a.hi + b.hi + carry, lo}
}

// leaps[k] makes 2^k steps at once: it multiplies the state by a factor, and adds so many increments.
var leaps = func() (leaps [64]struct{ factor, increments wide }) {
	factor, increments := wide{mulHi, mulLo}, wide{0, 1}
	for k := range leaps {
		leaps[k].factor, leaps[k].increments = factor, increments
		factor, increments = factor.times(factor), increments.times(factor).plus(increments)
	}
	return leaps
}()
