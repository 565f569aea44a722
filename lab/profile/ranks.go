package profile

import (
	"math"
	"slices"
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
	values []int64 // by bucket, or nil; a bucket is sorted when it is first read
	sorted []bool
}

// rankLags ranks the lags of h, which is not empty. kept is nil, or holds all
// of them that are above zero.
func rankLags(h *Histogram, kept *keptLags) *rankedLags {
	r := &rankedLags{h: h, before: make([]int64, len(h.low)+1)}
	for i, n := range h.counts() {
		r.before[i+1] = r.before[i] + n
	}
	if kept == nil {
		return r
	}
	r.values, r.sorted = make([]int64, h.count), make([]bool, len(h.low))
	next := slices.Clone(r.before)
	for _, chunk := range kept.chunks {
		for _, lag := range chunk {
			i := bucketOf(lag) - h.first
			r.values[next[i]] = lag
			next[i]++
		}
	}
	return r
}

func (r *rankedLags) bucket(i int) []int64 {
	values := r.values[r.before[i]:r.before[i+1]]
	if !r.sorted[i] {
		slices.Sort(values)
		r.sorted[i] = true
	}
	return values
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
	if r.values != nil {
		return float64(r.bucket(i)[rank-r.before[i]])
	}
	least, most := r.bounds(i)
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
	if r.values != nil {
		inside, _ := slices.BinarySearch(r.bucket(i), wait+1)
		return float64(r.before[i] + int64(inside))
	}
	least, most := r.bounds(i)
	return float64(r.before[i]) + float64(r.before[i+1]-r.before[i])*float64(wait-least+1)/float64(most-least+1)
}

// keptLags holds the lags above zero, in chunks so that growing copies little.
type keptLags struct{ chunks [][]int64 }

func (k *keptLags) add(lags []int64) {
	const chunkSize = 1 << 16
	if n := len(k.chunks); n == 0 {
		k.chunks = append(k.chunks, nil)
	} else if len(k.chunks[n-1]) >= chunkSize {
		k.chunks = append(k.chunks, make([]int64, 0, chunkSize+len(lags)))
	}
	last := &k.chunks[len(k.chunks)-1]
	// Each lag is written, and stays if it is above zero: a branch here would often be mispredicted.
	n := len(*last)
	room := slices.Grow(*last, len(lags))[:n+len(lags)]
	for _, lag := range lags {
		if room[n] = lag; lag > 0 {
			n++
		}
	}
	*last = room[:n]
}
