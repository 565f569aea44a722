// Package clocks finds the keys whose clocks are off by a steady amount.
//
// A key's floor is the 10th percentile of its lags, and its spread the distance
// from there to the 75th, or three times that to the median if this is less. Its
// clock is ahead if most of its events arrive before they happen, by a steady
// amount. It is behind if its floor is above the median key's by over a second,
// and lateness cannot explain that:
//
//   - the gap is five times what its lags vary by, so no event of it came promptly;
//   - its events came at five separate moments, and so not in one upload;
//   - most of those moments were in no backlog that other keys shared.
//
// The offset moves the key's floor to the median key's.
package clocks

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

const (
	// LeastLags is how many lags it takes to judge a clock.
	LeastLags = 5
	// Tolerance is the microseconds by which a key may be slower than the rest and still be fine.
	Tolerance = 1e6

	sampleSize = 64      // events kept for each key
	mostTied   = 1 << 16 // events of a key and a moment that are put in order together
)

// A Finder keeps an even sample of each key's events, which it takes in order of
// arrival; how ties are broken does not matter. Its zero value is ready for use.
type Finder struct {
	samples []sample
	tick    Tick
}

type event struct{ arrival, lag int64 }

// A sample is an even sample of one key's events.
type sample struct {
	events []event
	seen   uint64
	lowest int64 // of all its lags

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
	f.tick.See(arrival)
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
		e := event{s.arrival, s.arrival - time}
		if s.seen == 0 || e.lag < s.lowest {
			s.lowest = e.lag
		}
		if s.seen++; s.seen <= sampleSize {
			s.events = append(s.events, e)
			continue
		}
		// Reservoir sampling, with a hash of the count for its random number.
		h := s.seen * 0x9e3779b97f4a7c15
		h = (h ^ h>>29) * 0xbf58476d1ce4e5b9
		if slot, _ := bits.Mul64(h^h<<31, s.seen); slot < sampleSize {
			s.events[slot] = e
		}
	}
	s.tied = s.tied[:0]
}

// whole returns the sample with its tied events taken, and leaves s able to take more.
func (s sample) whole() sample {
	s.events = append(make([]event, 0, len(s.events)+1), s.events...)
	s.takeTied()
	return s
}

// Bound keeps an instant within 73,000 years of 1970, so that no lag overflows.
func Bound(t int64) int64 { return min(max(t, -1<<61), 1<<61) }

// A Tick is the unit to which arrivals are cut off. An event may seem to arrive
// up to a tick before it happens, with every clock right. Its zero value has seen no arrival.
type Tick struct {
	unit, moments int // an index of ticks, and how often the arrival has changed
	last          int64
}

var ticks = [...]int64{24 * 3600e6, 3600e6, 60e6, 1e6, 1}

// See takes one more arrival.
func (t *Tick) See(arrival int64) {
	if arrival == t.last || t.unit == len(ticks)-1 {
		return
	}
	for t.last, t.moments = arrival, t.moments+1; arrival%ticks[t.unit] != 0; {
		t.unit++
	}
}

// Micros returns the tick in microseconds. It is 1 for anything under a second, and until enough arrivals have been seen.
func (t *Tick) Micros() int64 {
	if t.moments < LeastLags {
		return 1
	}
	return ticks[t.unit]
}

// Offsets is [Finder.Offsets] for events in any order. Event i belongs to keys[i];
// one with a negative key, or that never arrives, is ignored.
func Offsets(keys []int32, keyCount int, times, arrivals []int64) []int64 {
	var order []int
	for i, key := range keys {
		if key >= 0 && arrivals[i] != span.Never {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(arrivals[a], arrivals[b]) })
	var finder Finder
	for _, i := range order {
		finder.Add(keys[i], times[i], arrivals[i])
	}
	return finder.Offsets(keyCount)
}
