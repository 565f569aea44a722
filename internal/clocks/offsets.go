package clocks

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/latelab/latelab/internal/quantile"
)

const steadiness = 5 // a slow clock's offset is this many times what the lags vary by

// A shape sums up one key's lags.
type shape struct {
	key                           int
	lowest, floor, median, spread int64
	room                          int64 // below the floor, that most of the shorter lags take
}

func (f *Finder) shapes() (shapes []shape) {
	var lags []int64
	for key, s := range f.samples {
		if s = s.whole(); len(s.events) < LeastLags {
			continue
		}
		lags = lags[:0]
		for _, e := range s.events {
			lags = append(lags, e.lag)
		}
		slices.Sort(lags)
		at := func(percent int) int64 { return lags[(len(lags)-1)*percent/100] }
		spread := at(75) - at(10)
		// A backlog that held up to half of the events does not hide a clock. But
		// if the longer lags are about zero, the clock was right for those events.
		if max(at(75), -at(75)) > spread/steadiness {
			spread = min(spread, 3*min(at(50)-at(10), 1<<60))
		}
		shapes = append(shapes, shape{key, s.lowest, at(10), at(50), spread, min(at(10)-at(0), 2*min(spread, 1<<60))})
	}
	return shapes
}

// usual returns the floor and the spread of the median key.
func usual(shapes []shape, tolerance int64) (floor, spread int64) {
	var floors, spreads []int64
	for _, c := range shapes {
		spreads = append(spreads, c.spread)
	}
	spread = quantile.LowerMedian(spreads)
	for _, c := range shapes {
		if c.spread/steadiness <= spread { // the floor of a key behind a gateway says little of its clock
			floors = append(floors, c.floor)
		}
	}
	if floor = quantile.LowerMedian(floors); floor < -tolerance { // half the clocks are plainly ahead, so go by the others
		floor = quantile.LowerMedian(slices.DeleteFunc(floors, func(f int64) bool { return f < -tolerance }))
	}
	return floor, spread
}

// Offsets returns, for each of so many keys, the microseconds to add to its
// event times, or 0 if its clock is fine.
func (f *Finder) Offsets(keys int) []int64 {
	shapes, tick := f.shapes(), f.tick.Micros()
	tolerance := max(Tolerance, tick)
	usualFloor, usualSpread := usual(shapes, tolerance)
	backlogs := sync.OnceValue(f.backlogs)
	offsets := make([]int64, max(keys, len(f.samples)))
	for _, c := range shapes {
		// The target leaves room below the floor, so that corrected lags stay above zero.
		offset := c.floor - max(usualFloor, c.room-(tick-1))
		ahead := c.median <= -tick && (c.spread <= -offset/2 || c.spread/3 <= usualSpread)
		steady := offset > tolerance && offset/steadiness > max(c.floor+c.spread-c.lowest, usualSpread)
		if ahead || steady && !backlogs().explain(f.samples[c.key].whole().events, c) {
			offsets[c.key] = offset
		}
	}
	return offsets
}

// backlogs says when lags of each size were common. The log is cut into stretches
// of equally many sampled arrivals.
type backlogs struct {
	starts []int64      // of the stretches after the first
	keys   [][bands]int // by stretch and band: those with a lag in it, or in one beside it
	calm   [bands]int   // by band: the lower quartile over the stretches
}

// Lags are cut into bands, four to a doubling.
const bands = 4 * 64

func band(lag int64) int { return int(4 * math.Log2(float64(max(lag, 1)))) }

func (b *backlogs) stretch(arrival int64) int {
	i, _ := slices.BinarySearch(b.starts, arrival+1)
	return i
}

func (f *Finder) backlogs() *backlogs {
	const leastEvents, mostStretches = 200, 100
	var arrivals []int64
	for _, s := range f.samples {
		for _, e := range s.whole().events {
			arrivals = append(arrivals, e.arrival)
		}
	}
	slices.Sort(arrivals)
	b, step := new(backlogs), max(leastEvents, len(arrivals)/mostStretches)
	for i := step; i < len(arrivals); i += step {
		b.starts = append(b.starts, arrivals[i])
	}
	b.starts = slices.Compact(b.starts)
	b.keys = make([][bands]int, len(b.starts)+1)
	counted := make([][bands]int, len(b.keys)) // the last key, from 1
	for key, s := range f.samples {
		for _, e := range s.whole().events {
			i, own := b.stretch(e.arrival), band(e.lag)
			for d := max(own-1, 0); d <= min(own+1, bands-1); d++ {
				if counted[i][d] != key+1 {
					counted[i][d], b.keys[i][d] = key+1, b.keys[i][d]+1
				}
			}
		}
	}
	counts := make([]int, len(b.keys))
	for d := range b.calm {
		for i := range counts {
			counts[i] = b.keys[i][d]
		}
		slices.Sort(counts)
		b.calm[d] = counts[len(counts)/4]
	}
	return b
}

// explain reports whether a key's steady lag may be lateness: its events came at
// too few moments, or mostly while far more keys than usual were about as late.
// Keys that share a wrong time zone are as many at any time, and so are no backlog.
func (b *backlogs) explain(events []event, c shape) bool {
	const leastCrowd = 3 // with the key itself
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.arrival, b.arrival) })
	d := band(c.floor)
	moments, crowded, last := 0, 0, int64(0)
	for i, e := range events {
		if i > 0 && e.arrival-last <= c.spread {
			continue
		}
		if moments, last = moments+1, e.arrival; b.keys[b.stretch(e.arrival)][d] >= leastCrowd+3*b.calm[d] {
			crowded++
		}
	}
	return moments < LeastLags || 2*crowded > moments
}
