package world

import (
	"math"
	"math/bits"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/results"
)

// The bins of a Histogram: negative, zero, ten for each decade of microseconds, and lost.
const (
	firstLogBin = 2
	logBins     = 190
	lostBin     = firstLogBin + logBins
)

// A Histogram counts units by their delay.
type Histogram [lostBin + 1]int64

// binEdge returns where a log-spaced bin starts, in microseconds.
func binEdge(bin int) float64 {
	return math.Pow10((bin-firstLogBin)/10) * math.Pow(10, float64((bin-firstLogBin)%10)/10)
}

// Histogram counts the shard's units, but for those that an earlier shard has counted.
func (s *Shard) Histogram(arrivals []int64) (h Histogram) {
	var (
		edges [lostBin + 1]int64
		start [65]int // the lowest bin of a delay with so many bits
	)
	for bin := lostBin; bin >= firstLogBin; bin-- {
		edges[bin] = span.Round(math.Ceil(binEdge(bin)))
		start[bits.Len64(uint64(edges[bin]))] = max(bin-1, firstLogBin)
	}
	seen := make([]bool, s.Units.Count)
	for i, arrival := range arrivals {
		if s.Units.Of != nil {
			unit := s.Units.Of[i]
			if i > 0 && unit == s.Units.Of[i-1] || seen[unit] || s.Units.marks[unit]&counts == 0 {
				continue
			}
			seen[unit] = true
		} else if s.Copy(i) {
			continue
		}
		switch delay := span.Add(arrival, -s.Time[i]); {
		case delay == span.Never:
			h[lostBin]++
		case delay <= 0:
			h[max(delay, -1)+1]++
		default:
			bin := start[bits.Len64(uint64(delay))]
			for edges[bin+1] <= delay {
				bin++
			}
			h[bin]++
		}
	}
	return h
}

// Add adds the counts of another histogram.
func (h *Histogram) Add(other Histogram) {
	for bin, n := range other {
		h[bin] += n
	}
}

// Bins returns the bins that are not empty, for the delays of that name.
func (h *Histogram) Bins(name string) (bins []results.DelayBin) {
	total := int64(0)
	for _, n := range h {
		total += n
	}
	for bin, n := range h {
		b := results.DelayBin{Delays: name, Share: float64(n) / float64(total)}
		switch {
		case n == 0:
			continue
		case bin == 0:
			b.FromS = math.Inf(-1)
		case bin == 1:
			b.ToS = 1e-6
		case bin == lostBin:
			b.FromS, b.ToS = math.Inf(1), math.Inf(1)
		default:
			b.FromS, b.ToS = binEdge(bin)/1e6, binEdge(bin+1)/1e6
		}
		bins = append(bins, b)
	}
	return bins
}
