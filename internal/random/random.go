// Package random gives the stream of NumPy's default_rng, so that anyone with
// NumPy can draw the same numbers from the same seed.
package random

import "math/bits"

// A Stream is a PCG64 generator. It is a math/rand/v2 Source.
type Stream struct {
	hi, lo, incHi, incLo uint64
	position, spared     uint64 // words: those behind, and those of them that seeks passed over
}

// The generator's multiplier.
const mulHi, mulLo = 0x2360ED051FC65DA4, 0x4385DF649FCCF645

// New returns the stream of default_rng(seed).
func New(seed uint64) *Stream {
	w := expand(seed)
	s := &Stream{incHi: w[2]<<1 | w[3]>>63, incLo: w[3]<<1 | 1}
	s.step()
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, w[1], 0)
	s.hi += w[0] + carry
	s.step()
	return s
}

// expand mixes a seed into 256 bits, as NumPy's SeedSequence does.
func expand(seed uint64) (words [4]uint64) {
	h, factor := uint32(0x43b0d7e5), uint32(0x931e8875)
	hash := func(v uint32) uint32 {
		v ^= h
		h *= factor
		v *= h
		return v ^ v>>16
	}
	pool := [4]uint32{hash(uint32(seed)), hash(uint32(seed >> 32)), hash(0), hash(0)}
	for from := range pool {
		for to := range pool {
			if to != from {
				r := 0xca01f9dd*pool[to] - 0x4973f715*hash(pool[from])
				pool[to] = r ^ r>>16
			}
		}
	}
	h, factor = 0x8b51f9dd, 0x58f38ded
	for i := range 8 {
		words[i/2] |= uint64(hash(pool[i%4])) << (32 * (i % 2))
	}
	return words
}

func (s *Stream) step() {
	hi, lo := bits.Mul64(s.lo, mulLo)
	hi += s.hi*mulLo + s.lo*mulHi
	lo, carry := bits.Add64(lo, s.incLo, 0)
	s.hi, s.lo = hi+s.incHi+carry, lo
}

// Uint64 returns the next raw word.
func (s *Stream) Uint64() uint64 {
	s.step()
	s.position++
	return bits.RotateLeft64(s.hi^s.lo, -int(s.hi>>58))
}

// Float64 returns a uniform number in [0, 1), as Generator.random does.
func (s *Stream) Float64() float64 { return float64(s.Uint64()>>11) / (1 << 53) }
