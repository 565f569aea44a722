package draft

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
)

const (
	milli  = int64(time.Millisecond / time.Microsecond)
	second = 1000 * milli
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// round lists the windows and periods that people pick. Unlike the waits of [span.Ladder], they fit the clock and the calendar.
var round = []int64{
	milli, 2 * milli, 5 * milli, 10 * milli, 25 * milli, 50 * milli, 100 * milli, 250 * milli, 500 * milli,
	second, 2 * second, 5 * second, 10 * second, 30 * second, minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute,
	hour, 2 * hour, 6 * hour, 12 * hour, day, 2 * day, 4 * day, 7 * day, 14 * day, 28 * day, 56 * day, 91 * day, 182 * day, 364 * day,
}

// atLeast and atMost give the position of the nearest round span on one side.
func atLeast(d int64) int {
	at, _ := slices.BinarySearch(round, d)
	return min(at, len(round)-1)
}

func atMost(d int64) int {
	at, _ := slices.BinarySearch(round, span.Add(d, 1))
	return max(at-1, 0)
}

// within returns the round span at or above d, unless that is past limit.
func within(d, limit int64) int64 { return round[min(atLeast(d), atMost(limit))] }

const simulatedSeeds = 5

// A design is the spans and cutoffs of a study, in microseconds.
type design struct {
	usual, tail     int64 // the simulated delays, if the log has no arrivals
	watermarks      []int64
	window          int64
	short, long     int64 // how far features look back
	from, to, every int64
	cutoffs         int64
}

func fit(f facts) design {
	var d design
	length := f.to - f.from
	var typical, longest int64
	if f.lags == nil {
		d.usual = within(length/5000, 2*minute)
		d.tail = within(30*d.usual, hour)
		typical, longest = d.usual, 48*d.tail
	} else {
		typical, longest = lagRange(f)
	}
	top := within(longest, length/5)
	d.watermarks = append([]int64{0}, spread(atMost(min(typical, top)), atMost(top), 6)...)

	gap := int64(float64(length) / f.perEntity)
	// A window far longer than the lags would drop next to nothing.
	d.window = within(max(typical, min(gap, 100*typical), min(f.tick, 7*day)), length/20)
	d.short = max(d.window, within(5*gap, length/20))
	d.long = max(d.short, within(4*d.short, length/5))
	margin := max(top, d.short)
	if f.lags != nil { // the last cutoff's truth needs its late events too
		margin = max(margin, min(quantile(f.lags, 0.99), length/3))
	}
	d.placeCutoffs(f, margin)
	return d
}

// lagRange returns a typical lag above 0, and one that covers all but freaks.
func lagRange(f facts) (typical, longest int64) {
	at, _ := slices.BinarySearch(f.lags, 1)
	late := f.lags[at:]
	if len(late) == 0 {
		return max(f.tick, milli), max(f.tick, milli)
	}
	return max(quantile(f.lags, 0.5), quantile(late, 0.25)), min(late[len(late)-1], 10*quantile(late, 0.999))
}

// spread picks up to n round spans, evenly from one position to another.
func spread(first, last, n int) []int64 {
	first = max(0, min(first, last-2))
	spans := make([]int64, n)
	for i := range spans {
		spans[i] = round[first+(i*(last-first)+(n-1)/2)/(n-1)]
	}
	return slices.Compact(spans)
}

// placeCutoffs starts them once the longest feature is full, and ends them a
// margin before the log does. Their number keeps a first run to seconds.
func (d *design) placeCutoffs(f facts, margin int64) {
	first, last := f.from+d.long, f.to-margin
	work := f.events
	if f.lags == nil {
		work *= simulatedSeeds
	}
	most := max(5, min(1000, 300_000/f.entities, 40_000_000/work))
	d.every = max(d.window, round[atLeast((last-first)/most)])
	for at := atLeast(d.every); d.every%d.window != 0 && at < len(round); at++ { // a windowed job sends rows only at its windows' ends
		d.every = round[at]
	}
	phase := int64(0)
	if f.tick > day && d.every%f.tick == 0 { // weekly data has its own first day
		phase = f.phase
	}
	d.from = phase - span.FloorDiv(phase-first, d.every)*d.every
	d.to = phase + span.FloorDiv(last-phase, d.every)*d.every
	if d.from > d.to { // the log is too short to keep clear of its edges
		d.from = f.to + max(f.tick, milli)
		d.to = d.from
	}
	d.cutoffs = (d.to-d.from)/d.every + 1
}
