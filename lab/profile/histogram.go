package profile

import (
	"errors"
	"math"
	"math/bits"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/results"
)

// Lags under 256 µs have a bucket each. Above that, every doubling is cut into
// 128 buckets, so the middle of a bucket is within 0.4% of all that it holds.
const (
	octaveBits  = 7
	bucketCount = (64 - octaveBits) << octaveBits
)

func bucketOf(lag int64) int {
	shift := (bits.Len64(uint64(lag)|1<<octaveBits) - octaveBits - 1) & 63
	return shift<<octaveBits + int(lag>>shift)
}

// bucketBounds returns the least and the greatest lag of bucket i.
func bucketBounds(i int) (least, most int64) {
	shift := max(i>>octaveBits-1, 0)
	least = int64(i-shift<<octaveBits) << shift
	return least, least + (1<<shift - 1)
}

// A Histogram counts lags of any size, to the microsecond, and gives their
// percentiles within 0.5%. It takes 256 bytes for each doubling between its
// shortest and its longest lag: under 6 KB from a millisecond to an hour.
//
// The zero Histogram is empty and ready to use. It must not be copied after
// use, and is not safe for concurrent use: give each goroutine its own, and
// [Histogram.Merge] them.
type Histogram struct {
	first    int           // the bucket of low[0]
	low      []uint16      // the low 16 bits of each count
	high     map[int]int64 // the other bits, for the few buckets that have any
	count    int64
	negative int64
	min, max int64
	sum      float64
}

// Add counts one lag. A negative one is counted by [Histogram.Negative] and
// left out of everything else.
func (h *Histogram) Add(lag time.Duration) {
	if lag < 0 {
		h.negative++
		return
	}
	h.addAll([]int64{lag.Microseconds()})
}

// addAll counts lags, none of which is negative, and returns the longest.
func (h *Histogram) addAll(lags []int64) (most int64) {
	if len(lags) == 0 {
		return 0
	}
	least, most, sum := measureLags(lags)
	h.admit(int64(len(lags)), least, most, sum)
	for len(lags) > 0 {
		n := countLags(h.low, h.first, lags)
		if n < len(lags) {
			h.carry(bucketOf(lags[n]), 1)
			n++
		}
		lags = lags[n:]
	}
	return most
}

func measureLags(lags []int64) (least, most int64, sum float64) {
	var low, high uint64
	least = lags[0]
	for _, lag := range lags {
		var carry uint64
		low, carry = bits.Add64(low, uint64(lag), 0)
		high, _ = bits.Add64(high, 0, carry)
		least, most = min(least, lag), max(most, lag)
	}
	return least, most, float64(high)*(1<<64) + float64(low)
}

// countLags counts lags until a count wraps round, and returns the index of
// the lag that wrapped it, or len(lags). With no call in it, the loop stays in
// registers.
func countLags(low []uint16, first int, lags []int64) int {
	for i, lag := range lags {
		count := &low[bucketOf(lag)-first]
		if *count++; *count == 0 {
			return i
		}
	}
	return len(lags)
}

// admit makes room for count lags from least to most, and updates the totals.
func (h *Histogram) admit(count, least, most int64, sum float64) {
	if h.count > 0 {
		least, most = min(least, h.min), max(most, h.max)
	}
	h.count, h.min, h.max, h.sum = h.count+count, least, most, h.sum+sum
	const octave = 1<<octaveBits - 1
	first, end := bucketOf(least)&^octave, bucketOf(most)|octave+1
	if end-first == len(h.low) {
		return
	}
	low := make([]uint16, end-first)
	if h.low != nil {
		copy(low[h.first-first:], h.low)
	}
	h.first, h.low = first, low
}

func (h *Histogram) carry(bucket int, n int64) {
	if h.high == nil {
		h.high = map[int]int64{}
	}
	h.high[bucket] += n
}

func (h *Histogram) bump(bucket int, n int64) {
	n += int64(h.low[bucket-h.first])
	h.low[bucket-h.first] = uint16(n)
	if n>>16 != 0 {
		h.carry(bucket, n>>16)
	}
}

// counts returns the count of each bucket from h.first on.
func (h *Histogram) counts() []int64 {
	counts := make([]int64, len(h.low))
	for i, n := range h.low {
		counts[i] = int64(n)
	}
	for bucket, n := range h.high {
		counts[bucket-h.first] += n << 16
	}
	return counts
}

// Merge adds the lags of other, as if each had been given to h.
func (h *Histogram) Merge(other *Histogram) {
	h.negative += other.negative
	if other.count == 0 {
		return
	}
	first, counts := other.first, other.counts()
	h.admit(other.count, other.min, other.max, other.sum)
	for i, n := range counts {
		h.bump(first+i, n)
	}
}

// Count returns the number of lags that are not negative.
func (h *Histogram) Count() int64 { return h.count }

// Negative returns the number of negative lags.
func (h *Histogram) Negative() int64 { return h.negative }

// Percentile returns the lag at p, from 0 to 100, interpolating linearly
// between ranks. It is 0 for an empty histogram.
func (h *Histogram) Percentile(p float64) time.Duration {
	if h.count == 0 || math.IsNaN(p) {
		return 0
	}
	return span.FromSeconds(rankLags(h, nil).quantile(min(max(p, 0), 100) / 100))
}

// Covered returns the share of lags that are no longer than wait. It is 0 for
// an empty histogram.
func (h *Histogram) Covered(wait time.Duration) float64 {
	if h.count == 0 {
		return 0
	}
	return rankLags(h, nil).covered(wait.Seconds())
}

// Recommend applies rule to the lags. A histogram does not know their order,
// so the percentile's interval takes them to be independent.
func (h *Histogram) Recommend(rule Rule) (results.Grace, error) {
	if err := rule.Validate(); err != nil {
		return results.Grace{}, err
	}
	if h.count == 0 {
		return results.Grace{}, errors.New("the histogram has no lags to recommend a grace period from")
	}
	return rule.apply(rankLags(h, nil), independentLags(float64(h.count))), nil
}
