package profile

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"gonum.org/v1/gonum/stat/distuv"
)

// Blocks count lags in coarse buckets, four to a doubling.
const (
	coarseShift = octaveBits - 2
	coarseCount = bucketCount >> coarseShift
)

// coarseEdge returns the least lag of a coarse bucket.
func coarseEdge(i int) int64 {
	if i >= coarseCount {
		return span.Never
	}
	least, _ := bucketBounds(i << coarseShift)
	return least
}

// A lagSeries is a histogram that also remembers when its lags came, in blocks
// of consecutive arrivals. When there are too many blocks, neighbours merge.
// Blocks hold equal counts, not equal times, so a stray date cannot squeeze
// the rest of the log into one.
type lagSeries struct {
	lagSet
	blocks    []lagBlock
	open      lagBlock           // without its counts
	sealed    [coarseCount]int64 // the counts of all blocks
	blockSize int64
	maxBlocks int
}

func newLagSeries(maxBlocks int, exact bool) lagSeries {
	return lagSeries{lagSet: newLagSet(exact), blockSize: 16, maxBlocks: maxBlocks}
}

type lagBlock struct {
	events         int64
	from, to       int64   // arrivals
	lowest         int     // the coarse bucket of counts[0]
	counts         []int64 // negative lags are left out
	worst, worstAt int64   // the longest lag, and its arrival
	gap, gapEnd    int64   // the longest wait for an arrival, and that arrival
}

// add takes lags, of which negative ones only fill their block. previous is the arrival before the first.
func (s *lagSeries) add(lags, arrivals []int64, previous int64, signs *lagSigns) {
	for from := 0; from < len(lags); {
		to := from + int(min(int64(len(lags)-from), s.blockSize-s.open.events))
		worst := s.lagSet.add(signs.split(lags[from:to]))
		s.open.time(lags[from:to], arrivals[from:to], previous, worst)
		previous = arrivals[to-1]
		if s.open.events += int64(to - from); s.open.events == s.blockSize {
			s.seal()
		}
		from = to
	}
}

// time notes when some more lags, of which the longest is worst, arrived.
func (b *lagBlock) time(lags, arrivals []int64, previous, worst int64) {
	if b.events == 0 {
		b.from, b.worstAt = arrivals[0], arrivals[0]
	}
	if b.to = arrivals[len(arrivals)-1]; worst > b.worst {
		b.worst, b.worstAt = worst, arrivals[slices.Index(lags, worst)]
	}
	gap := b.gap
	for _, arrival := range arrivals {
		if arrival-previous > gap {
			gap, b.gapEnd = arrival-previous, arrival
		}
		previous = arrival
	}
	b.gap = gap
}

// unsealed returns the open block, whose counts are what the histogram has
// gained since the last one, and the histogram's own coarse counts.
func (s *lagSeries) unsealed() (lagBlock, [coarseCount]int64) {
	var totals, counts [coarseCount]int64
	for i := 0; i < len(s.total.low); i += 1 << coarseShift {
		sum := int64(0)
		for _, n := range s.total.low[i : i+1<<coarseShift] {
			sum += int64(n)
		}
		totals[(s.total.first+i)>>coarseShift] = sum
	}
	for bucket, n := range s.total.high {
		totals[bucket>>coarseShift] += n << 16
	}
	for i := range counts {
		counts[i] = totals[i] - s.sealed[i]
	}
	return s.open.with(&counts), totals
}

func (s *lagSeries) seal() {
	block, totals := s.unsealed()
	s.blocks, s.open, s.sealed = append(s.blocks, block), lagBlock{}, totals
	if len(s.blocks) == s.maxBlocks {
		s.blocks, s.blockSize = mergeBlocks(s.blocks, 2), 2*s.blockSize
	}
}

// all returns the blocks with the open one.
func (s *lagSeries) all() []lagBlock {
	if s.open.events == 0 {
		return s.blocks
	}
	block, _ := s.unsealed()
	return append(slices.Clip(s.blocks), block)
}

// with returns b holding a copy of the part of counts that is in use.
func (b lagBlock) with(counts *[coarseCount]int64) lagBlock {
	used := counts[:]
	for b.lowest = 0; len(used) > 0 && used[0] == 0; b.lowest++ {
		used = used[1:]
	}
	for len(used) > 0 && used[len(used)-1] == 0 {
		used = used[:len(used)-1]
	}
	b.counts = append([]int64(nil), used...)
	return b
}

// mergeBlocks joins each n neighbours into one.
func mergeBlocks(blocks []lagBlock, n int) []lagBlock {
	var merged []lagBlock
	for ; len(blocks) > 0; blocks = blocks[min(n, len(blocks)):] {
		var counts [coarseCount]int64
		m := lagBlock{from: blocks[0].from, worstAt: blocks[0].from}
		for _, b := range blocks[:min(n, len(blocks))] {
			m.events, m.to = m.events+b.events, b.to
			for i, count := range b.counts {
				counts[b.lowest+i] += count
			}
			if b.worst > m.worst {
				m.worst, m.worstAt = b.worst, b.worstAt
			}
			if b.gap > m.gap {
				m.gap, m.gapEnd = b.gap, b.gapEnd
			}
		}
		merged = append(merged, m.with(&counts))
	}
	return merged
}

// atLeast counts the lags in the coarse buckets from edge on.
func (b *lagBlock) atLeast(edge int) (count int64) {
	for _, n := range b.counts[min(max(edge-b.lowest, 0), len(b.counts)):] {
		count += n
	}
	return count
}

// quantile estimates the lag at a share, in microseconds. b has lags.
func (b *lagBlock) quantile(share float64) float64 {
	rank := share * float64(b.atLeast(0))
	for i, n := range b.counts {
		if n > 0 && rank <= float64(n) {
			from, to := float64(coarseEdge(b.lowest+i)), float64(min(coarseEdge(b.lowest+i+1), b.worst))
			return from + (to-from)*rank/float64(n)
		}
		rank -= float64(n)
	}
	return float64(b.worst)
}

// evidence weighs the series for the interval of the percentile at share,
// which lies at lag seconds. Lags in a burst rise together, so they are worth
// fewer than their count: the share of long lags then varies more between 16
// to 32 stretches of the log than chance allows, and the ratio of the two
// variances divides the count.
func (s *lagSeries) evidence(share, lag float64) lagEvidence {
	count, blocks := float64(s.total.count), s.all()
	if len(blocks) < 8 || share == 1 {
		return independentLags(count)
	}
	whole := mergeBlocks(blocks, len(blocks))[0]
	// Blocks can tell lags apart only at a coarse edge: take the one whose tail is nearest in size.
	edge := bucketOf(span.Round(lag*1e6)) >> coarseShift
	miss := func(edge int) float64 {
		tail := float64(whole.atLeast(edge)) / count
		return math.Abs(math.Log(tail / (1 - tail) * share / (1 - share)))
	}
	if miss(edge+1) < miss(edge) {
		edge++
	}
	tail := float64(whole.atLeast(edge)) / count
	if tail == 0 || tail == 1 {
		return independentLags(count)
	}
	stretches := mergeBlocks(blocks, (len(blocks)+31)/32)
	squares := 0.0
	for _, b := range stretches {
		excess := float64(b.atLeast(edge)) - tail*float64(b.atLeast(0))
		squares += excess * excess
	}
	freedom := float64(len(stretches) - 1)
	inflation := squares * (freedom + 1) / freedom / (count * tail * (1 - tail))
	return lagEvidence{count / max(inflation, 1), distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)}
}
