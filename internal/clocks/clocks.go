// Package clocks finds the keys whose clocks are off by a steady amount. It takes
// each key's events in order of arrival; how ties are broken does not matter.
package clocks

import (
	"math/bits"
	"slices"

	"github.com/latelab/latelab/internal/quantile"
)

const (
	// LeastLags is how many lags it takes to judge a clock.
	LeastLags = 5
	// Tolerance is the microseconds by which a key may be slower than the rest and still be fine.
	Tolerance = 1e6

	sampleSize = 64      // lags kept for each key
	mostTied   = 1 << 16 // events of a key and a moment that are put in order together
	steadiness = 5       // a slow clock's offset is this many times the spread of the lags
)

// A Finder keeps an even sample of each key's lags. Its zero value is ready for use.
type Finder struct{ samples []sample }

// A sample is an even sample of one key's lags.
type sample struct {
	lags []int64
	seen uint64

	arrival int64   // the key's latest
	tied    []int64 // the times of the events that came then, which are not yet sampled
}

// Add takes an event of a key, which is numbered from 0. It takes nothing, and
// returns false, if the event arrived before the last one of that key.
func (f *Finder) Add(key int32, time, arrival int64) bool {
	if missing := int(key) + 1 - len(f.samples); missing > 0 {
		f.samples = append(f.samples, make([]sample, missing)...)
	}
	s, arrival := &f.samples[key], Bound(arrival)
	switch {
	case len(s.tied) > 0 && arrival < s.arrival:
		return false
	case arrival != s.arrival || len(s.tied) == mostTied:
		s.takeTied()
	}
	s.arrival, s.tied = arrival, append(s.tied, Bound(time))
	return true
}

// takeTied samples the events that arrived together, in order of their times.
// Those with one time count once: the lines of an order say no more about a
// clock than the first.
func (s *sample) takeTied() {
	if len(s.tied) > 1 {
		slices.Sort(s.tied)
		s.tied = slices.Compact(s.tied)
	}
	for _, time := range s.tied {
		if s.seen++; s.seen <= sampleSize {
			s.lags = append(s.lags, s.arrival-time)
			continue
		}
		// Reservoir sampling, with a hash of the count for its random number.
		h := s.seen * 0x9e3779b97f4a7c15
		h = (h ^ h>>29) * 0xbf58476d1ce4e5b9
		if slot, _ := bits.Mul64(h^h<<31, s.seen); slot < sampleSize {
			s.lags[slot] = s.arrival - time
		}
	}
	s.tied = s.tied[:0]
}

// Bound keeps an instant within 73,000 years of 1970, so that no lag overflows.
func Bound(t int64) int64 { return min(max(t, -1<<61), 1<<61) }

type shape struct {
	key                           int
	lowest, floor, median, spread int64
}

func (f *Finder) shapes() []shape {
	var shapes []shape
	for key, s := range f.samples {
		s.lags = slices.Clone(s.lags) // s is a copy, and so the finder can take more events
		s.takeTied()
		lags := s.lags
		if len(lags) < LeastLags {
			continue
		}
		slices.Sort(lags)
		at := func(percent int) int64 { return lags[(len(lags)-1)*percent/100] }
		shapes = append(shapes, shape{key, at(0), at(10), at(50), at(75) - at(10)})
	}
	return shapes
}

// Offsets returns, for each of so many keys, the microseconds to add to its
// event times, or 0 if its clock is fine. [Offsets] gives the rule.
func (f *Finder) Offsets(keys int) []int64 {
	shapes := f.shapes()
	var floors, spreads []int64
	for _, c := range shapes {
		spreads = append(spreads, c.spread)
	}
	usualSpread := quantile.LowerMedian(spreads)
	for _, c := range shapes {
		if c.spread/steadiness <= usualSpread { // the floor of a key behind a gateway says little of its clock
			floors = append(floors, c.floor)
		}
	}
	usualFloor := quantile.LowerMedian(floors)
	if usualFloor < -Tolerance { // half the clocks are plainly ahead, so go by the others
		usualFloor = quantile.LowerMedian(slices.DeleteFunc(floors, func(f int64) bool { return f < -Tolerance }))
	}
	offsets := make([]int64, max(keys, len(f.samples)))
	for _, c := range shapes {
		// The target leaves room below the floor, so that corrected lags stay above zero.
		offset := c.floor - max(usualFloor, min(c.floor-c.lowest, 2*min(c.spread, 1<<60)))
		behind := offset > Tolerance && offset/steadiness > max(c.spread, usualSpread)
		ahead := c.median < 0 && (c.spread <= -offset/2 || c.spread/3 <= usualSpread)
		if behind || ahead {
			offsets[c.key] = offset
		}
	}
	return offsets
}
