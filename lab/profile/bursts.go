package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/quantile"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

func timelineOf(blocks []lagBlock) []results.LagPeriod {
	var periods []results.LagPeriod
	for _, b := range mergeBlocks(blocks, (len(blocks)+199)/200) {
		if len(b.counts) > 0 {
			periods = append(periods, results.LagPeriod{From: results.Instant(b.from), To: results.Instant(b.to), Median: b.quantile(0.5) / 1e6, P95: b.quantile(0.95) / 1e6, Max: float64(b.worst) / 1e6})
		}
	}
	return periods
}

// surprise returns minus the logarithm of Chernoff's bound on the chance that
// count or more of n events have a trait that each has with chance p.
func surprise(count, n int64, p float64) float64 {
	share := float64(count) / float64(n)
	if n == 0 || share <= p {
		return 0
	}
	divergence := share * math.Log(share/p)
	if share < 1 {
		divergence += (1 - share) * math.Log((1-share)/(1-p))
	}
	return float64(n) * divergence
}

// usualLag returns the median over blocks of the lag at a share.
func usualLag(blocks []lagBlock, share float64) int64 {
	var lags []int64
	for _, b := range blocks {
		if len(b.counts) > 0 {
			lags = append(lags, int64(b.quantile(share)))
		}
	}
	return quantile.LowerMedian(lags)
}

// withoutStragglers drops the blocks that end after the newest event would
// usually have come. A log cut by event time ends in its slowest events, far
// apart, and they are neither a burst nor an outage.
func withoutStragglers(blocks []lagBlock, newest int64) []lagBlock {
	end := span.Add(newest, usualLag(blocks, 0.5))
	for len(blocks) > 0 && blocks[len(blocks)-1].to > end {
		blocks = blocks[:len(blocks)-1]
	}
	return blocks
}

// findBursts looks for runs of blocks with more long lags than chance allows,
// when events travel in clusters of this size. A lag is long from three times
// the usual 95th percentile.
func findBursts(blocks []lagBlock, cluster float64) []results.Burst {
	if len(blocks) < 8 {
		return nil
	}
	edge := bucketOf(span.Round(max(3*float64(usualLag(blocks, 0.95)), 1e5)))>>coarseShift + 1
	whole := mergeBlocks(blocks, len(blocks))[0]
	rate := float64(whole.atLeast(edge)) / float64(whole.atLeast(0))
	raised := func(b *lagBlock) bool {
		return float64(b.atLeast(edge)) > min(3*rate, (1+rate)/2)*float64(b.atLeast(0))
	}

	var bursts []results.Burst
	for from := 0; from < len(blocks); from++ {
		to := from
		for to < len(blocks) && raised(&blocks[to]) {
			to++
		}
		if to == from {
			continue
		}
		run := mergeBlocks(blocks[from:to], to-from)[0]
		long := run.atLeast(edge)
		// Lags of one size in one block are one late order, not a burst.
		varied := to-from > 2 || long > run.counts[len(run.counts)-1]
		if varied && long >= max(8, whole.events/5000) && surprise(long, run.atLeast(0), rate)/cluster > math.Log(float64(len(blocks)))+10 {
			bursts = append(bursts, results.Burst{From: results.Instant(run.from), To: results.Instant(run.to), Events: long,
				Above: float64(coarseEdge(edge)) / 1e6, MaxLag: float64(run.worst) / 1e6, Since: results.Instant(run.worstAt - run.worst)})
		}
		from = to
	}
	return bursts
}

func burstWarning(bursts []results.Burst) results.Doubts {
	if len(bursts) == 0 {
		return nil
	}
	largest := slices.Clone(bursts)
	slices.SortStableFunc(largest, func(a, b results.Burst) int { return cmp.Compare(b.Events, a.Events) })
	var lines []string
	for _, b := range largest[:min(3, len(largest))] {
		when := fmt.Sprintf("from %s to %s", roughStamp(b.From), roughStamp(b.To))
		if roughStamp(b.From) == roughStamp(b.To) {
			when = "at " + roughStamp(b.From)
		}
		lines = append(lines, fmt.Sprintf("%s arrived %s, the slowest %s after it happened at %s", text.Plural(b.Events, "event"), when, span.SecondsWords(b.MaxLag), roughStamp(b.Since)))
	}
	lead := ":"
	if len(bursts) > len(lines) {
		lead = ". The largest:"
	}
	return doubt(results.WarnBursts, "bursts: lags of %s or more bunch up in %s%s %s. The tail depends on how often that happens, which this log may not show: plan a backfill for it.",
		span.SecondsWords(bursts[0].Above), text.Plural(len(bursts), "burst"), lead, strings.Join(lines, "; "))
}

// outageWarning reports silences far longer than a block's longest usually is.
// Silences that keep coming back, as nights do, are the log's habit.
func outageWarning(blocks []lagBlock) results.Doubts {
	if len(blocks) < 8 {
		return nil
	}
	var gaps []int64
	for _, b := range blocks {
		gaps = append(gaps, b.gap)
	}
	gaps = slices.DeleteFunc(gaps, func(gap int64) bool { return gap == 0 })
	usual := quantile.LowerMedian(gaps)
	const habit = 5
	if len(gaps) >= habit {
		usual = max(usual, gaps[len(gaps)-habit]/10)
	}
	var lines []string
	for i, b := range blocks {
		if b.gap/30 <= usual || b.gap < 1e6 || i == len(blocks)-1 && b.gapEnd == b.to { // the last is a straggler
			continue
		}
		after := "no backlog followed"
		if max(b.worst, blocks[min(i+1, len(blocks)-1)].worst) >= b.gap/2 {
			after = "a backlog followed"
		}
		lines = append(lines, fmt.Sprintf("for %s, from %s to %s (%s)", span.SecondsWords(float64(b.gap)/1e6), roughStamp(results.Instant(b.gapEnd-b.gap)), roughStamp(results.Instant(b.gapEnd)), after))
	}
	if len(lines) == 0 {
		return nil
	}
	return doubt(results.WarnOutage, "outage: nothing arrived %s. A watermark that follows event times stands still meanwhile.", strings.Join(lines, "; "))
}

// roughStamp spells t to the second.
func roughStamp(t results.Instant) string { return span.Stamp(span.FloorDiv(int64(t), 1e6) * 1e6) }
