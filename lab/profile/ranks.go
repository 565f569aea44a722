package profile

import (
	"math"
	"sort"

	"github.com/latelab/latelab/internal/span"
)

// lagShares is a distribution of lags, in seconds, as grace advice reads it.
type lagShares interface {
	// quantile returns the lag at a share from 0 to 1.
	quantile(share float64) float64
	// covered returns the share of lags that are no longer than wait.
	covered(wait float64) float64
}

// rankedLags finds the lags of a histogram by rank: exactly if it was given
// the lags themselves, and otherwise as the middles of their buckets.
type rankedLags struct {
	h      *Histogram
	before []int64 // before[i] lags lie in buckets below h.first+i
	kept   *keptLags
}

// rankLags ranks the lags of h, which is not empty. kept is nil, or holds all of them, sorted.
func rankLags(h *Histogram, kept *keptLags) *rankedLags {
	r := &rankedLags{h: h, before: make([]int64, len(h.low)+1), kept: kept}
	for i, n := range h.counts() {
		r.before[i+1] = r.before[i] + n
	}
	return r
}

// at returns the lag of a rank counted from 0, in microseconds.
func (r *rankedLags) at(rank int64) float64 {
	switch {
	case rank <= 0:
		return float64(r.h.min)
	case rank >= r.h.count-1:
		return float64(r.h.max)
	}
	i := sort.Search(len(r.h.low), func(i int) bool { return r.before[i+1] > rank })
	least, most := r.bounds(i)
	if r.kept != nil && least < most {
		inside := r.kept.counter(least, most)
		return float64(least + int64(sort.Search(int(most-least), func(more int) bool { return r.before[i]+inside(least+int64(more)) > rank })))
	}
	return float64(least) + float64(most-least)/2
}

func (r *rankedLags) bounds(i int) (least, most int64) {
	least, most = bucketBounds(r.h.first + i)
	return max(least, r.h.min), min(most, r.h.max)
}

func (r *rankedLags) quantile(share float64) float64 {
	rank, part := math.Modf(share * float64(r.h.count-1))
	lag := r.at(int64(rank))
	return (lag + part*(r.at(int64(rank)+1)-lag)) / 1e6
}

func (r *rankedLags) covered(wait float64) float64 {
	// A nanosecond keeps a whole number of microseconds whole on its way back from seconds.
	return r.atMost(span.Round(math.Floor(wait*1e6+1e-3))) / float64(r.h.count)
}

// atMost counts the lags that are no longer than wait microseconds.
func (r *rankedLags) atMost(wait int64) float64 {
	switch {
	case wait < r.h.min:
		return 0
	case wait >= r.h.max:
		return float64(r.h.count)
	}
	i := bucketOf(wait) - r.h.first
	least, most := r.bounds(i)
	if r.kept != nil && wait < most {
		return float64(r.before[i] + r.kept.counter(least, wait)(wait))
	}
	return float64(r.before[i]) + float64(r.before[i+1]-r.before[i])*float64(wait-least+1)/float64(most-least+1)
}

// A lagSet takes lags in any order.
type lagSet struct {
	total Histogram
	kept  *keptLags // nil unless percentiles are exact
}

func newLagSet(exact bool) lagSet {
	if exact {
		return lagSet{kept: &keptLags{}}
	}
	return lagSet{}
}

// add takes lags, none of which is negative, and returns the longest.
func (s *lagSet) add(lags []int64) (most int64) {
	if s.kept != nil {
		s.kept.add(lags)
	}
	return s.total.addAll(lags)
}

// rank readies the lags, of which there are some, to be read.
func (s *lagSet) rank() *rankedLags {
	if s.kept == nil {
		return rankLags(&s.total, nil)
	}
	s.kept.sort()
	return rankLags(&s.total, s.kept)
}
