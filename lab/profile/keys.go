package profile

import (
	"math"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/results"
)

// rateSpans are the stretches, in seconds, over which a key's rate is taken.
// Each divides the next.
func rateSpans() [rateSpanCount]int64 {
	return [...]int64{1, 5, 15, 60, 300, 900, 3600, 6 * 3600, 24 * 3600}
}

const rateSpanCount = 9

// keyRates counts each key's arrivals in the current stretch of each length.
type keyRates struct {
	keys   []keyRate
	starts [rateSpanCount]int64 // of the current stretches
	until  int64                // the end of the current second
}

type keyRate struct {
	events int64
	last   int64 // arrival
	counts [rateSpanCount]int32
}

// ratePeaks holds, for each length of stretch, a group's highest count and its key.
type ratePeaks struct{ counts, keys [rateSpanCount]int32 }

func (r *keyRates) add(key int32, arrival int64, peaks *ratePeaks) {
	if arrival >= r.until || arrival < r.starts[0] {
		for i, seconds := range rateSpans() {
			r.starts[i] = span.FloorDiv(arrival, seconds*1e6) * seconds * 1e6
		}
		r.until = r.starts[0] + 1e6
	}
	k := &r.keys[key]
	for i, start := range &r.starts {
		count := k.counts[i] + 1
		if k.last < start {
			count = 1
		}
		if k.counts[i] = count; count > peaks.counts[i] {
			peaks.counts[i], peaks.keys[i] = count, key
		}
	}
	k.events, k.last = k.events+1, arrival
}

func (p *ratePeaks) merge(other *ratePeaks) {
	for i, count := range other.counts {
		if count > p.counts[i] {
			p.counts[i], p.keys[i] = count, other.keys[i]
		}
	}
}

// buffer takes the peak over the longest stretch that fits in the grace, since
// a rate that lasts a second says little about an hour, and twice in the
// log's length. It returns nil if no event had a key.
func (p *ratePeaks) buffer(grace, length float64, keys []string) *results.BufferSize {
	spans, i := rateSpans(), 0
	for i+1 < len(spans) && float64(spans[i+1]) <= min(grace, length/2) {
		i++
	}
	if p.counts[i] == 0 {
		return nil
	}
	count, over := float64(p.counts[i]), float64(spans[i])
	return &results.BufferSize{EventsPerKey: int64(math.Ceil(grace * count * 1.5 / over)), PeakRate: count / over, Over: over, Key: keys[p.keys[i]]}
}

// futureLead is how far, in microseconds, an event must be ahead of its
// arrival to count as from the future.
const futureLead = 5e6

// futureEvents is one key's events from the future, with the one furthest ahead.
type futureEvents struct {
	count         int64
	time, arrival int64
	place         string
}

func (f *futureEvents) lead() int64 { return f.time - f.arrival }
