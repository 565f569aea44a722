package profile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// Bins is a histogram of lags with edges of its own, such as a monitoring
// system keeps. Counts[i] lags lie from Edges[i] to Edges[i+1] seconds, and are
// taken to be spread evenly between them.
type Bins struct {
	// Edges rise. The last may be +Inf. Lags below zero are counted as negative.
	Edges  []float64
	Counts []float64
}

// Validate reports the first thing wrong with b.
func (b Bins) Validate() error {
	if len(b.Counts) == 0 {
		return errors.New("the histogram has no counts")
	}
	if len(b.Edges) != len(b.Counts)+1 {
		return fmt.Errorf("the histogram has %s and %s, but needs one more edge than counts", text.Plural(len(b.Edges), "edge"), text.Plural(len(b.Counts), "count"))
	}
	total := 0.0
	for i, count := range b.Counts {
		from, to := b.Edges[i], b.Edges[i+1]
		switch {
		case !(to > from):
			return fmt.Errorf("the histogram's edges do not rise: %v follows %v", to, from)
		case math.Abs(from) > 1e12 && !(math.IsInf(from, -1) && to <= 0) || math.Abs(to) > 1e12 && !math.IsInf(to, 1):
			return fmt.Errorf("the histogram has a bin from %v to %v seconds, which is too far from zero to be lags", from, to)
		case !(count >= 0 && count <= 1e15):
			return fmt.Errorf("the histogram's count from %v to %v is %v, but must be from 0 to 1e15", from, to, count)
		}
		total += count
	}
	switch {
	case total == 0:
		return errors.New("the histogram has no counts: every bin is empty")
	case total > 1e18:
		return errors.New("the histogram's counts add up to over 1e18")
	}
	return nil
}

// Profile returns all that can be said of the lags without their order.
func (b Bins) Profile(rule Rule) (*results.Profile, error) {
	if err := errors.Join(rule.Validate(), b.Validate()); err != nil {
		return nil, err
	}
	lags, negative := binnedLagsOf(b)
	count := lags.before[len(lags.before)-1]
	if count == 0 {
		return nil, errors.New("every lag in the histogram is negative: check that it holds arrival − event time")
	}
	grace, sum := rule.apply(lags, independentLags(count)), 0.0
	for i := range lags.edges[1:] {
		sum += (lags.before[i+1] - lags.before[i]) * (lags.edges[i] + lags.top(i)) / 2
	}
	// The lags of a bin may lie anywhere in it.
	first, last := lags.bin(rule.Percentile/100), len(lags.edges)-2
	grace.Low, grace.High = min(grace.Low, lags.edges[first]), max(grace.High, lags.top(first))
	g := results.ProfileGroup{Name: "all", Events: int64(math.Round(count + negative)), Negative: int64(math.Round(negative)),
		Lag: summarizeLags(lags, sum/count), Grace: &grace, LagCurve: completenessCurve(lags)}
	coverNegative(&g)
	grain := max(lags.top(0), 1e-6)
	g.Bins = logBins(lags, count, grain/2)

	facts := logFacts{rule: rule, keyed: true}
	warnings := facts.shapeWarnings(&g, lags, grain, false)
	switch from, to := lags.edges[first], lags.edges[first+1]; {
	case math.IsInf(to, 1):
		warnings = append(doubt(results.WarnWideBin, "bin too wide: p%g lies in the last bin, which has %s of the lags and no upper edge. All that is known is that it is over %s, so the grace is too short by an unknown amount. Add buckets above that.",
			rule.Percentile, text.Percent(1-lags.before[last]/count), span.SecondsWords(from)), warnings...)
	case to-from > 0.25*grace.PercentileLag && to*rule.Margin > rule.Min.Seconds():
		warnings = append(doubt(results.WarnWideBin, "bin too wide: p%g could be anywhere in the bin from %s to %s, and %s is an interpolation. Add buckets there, or wait %s to be safe.",
			rule.Percentile, span.SecondsWords(from), span.SecondsWords(to), span.SecondsWords(grace.PercentileLag), span.SecondsWords(to*rule.Margin)), warnings...)
	}
	if negative > 0 {
		warnings = append(warnings, doubt(results.WarnNegativeLags, "negative lags: %s of the lags are below zero. They count as in time, and are left out of the percentiles.", text.Percent(negative/(count+negative)))...)
	}
	p := newProfile(rule)
	collect(p, groupStudy{g, warnings}, nil)
	return p, nil
}

// binnedLags is the part of some bins that is not below zero. An open last bin
// has no width, so every figure that it decides is a lower bound.
type binnedLags struct {
	edges  []float64
	before []float64 // before[i] lags lie below edges[i]
}

func binnedLagsOf(b Bins) (lags binnedLags, negative float64) {
	lags = binnedLags{[]float64{max(b.Edges[0], 0)}, []float64{0}}
	for i, count := range b.Counts {
		from, to := b.Edges[i], b.Edges[i+1]
		if to <= 0 {
			negative += count
			continue
		}
		if from < 0 {
			below := count * (from / (from - to))
			negative, count = negative+below, count-below
		}
		lags.edges, lags.before = append(lags.edges, to), append(lags.before, lags.before[len(lags.before)-1]+count)
	}
	return lags, negative
}

func (b binnedLags) top(i int) float64 {
	if math.IsInf(b.edges[i+1], 1) {
		return b.edges[i]
	}
	return b.edges[i+1]
}

// bin returns the bin, never an empty one, that holds the lag at share.
func (b binnedLags) bin(share float64) int {
	rank := share * b.before[len(b.before)-1]
	return sort.Search(len(b.edges)-2, func(i int) bool { return b.before[i+1] >= rank && b.before[i+1] > 0 })
}

func (b binnedLags) quantile(share float64) float64 {
	i := b.bin(share)
	part := (share*b.before[len(b.before)-1] - b.before[i]) / (b.before[i+1] - b.before[i])
	return b.edges[i] + part*(b.top(i)-b.edges[i])
}

func (b binnedLags) covered(wait float64) float64 {
	next, _ := slices.BinarySearch(b.edges, wait)
	switch {
	case next == 0:
		return 0
	case next == len(b.edges):
		return 1
	}
	part := (wait - b.edges[next-1]) / (b.edges[next] - b.edges[next-1])
	return (b.before[next-1] + part*(b.before[next]-b.before[next-1])) / b.before[len(b.before)-1]
}

// logBins cuts lags into about 60 bins that are even on a log scale, but no
// narrower than a grain. The first takes all that is shorter, zero included.
func logBins(lags lagShares, count, grain float64) results.LagBins {
	to := max(lags.quantile(1), grain) + grain/2
	from := max(lags.quantile(0.001)-grain/2, grain/2, to*1e-9)
	from = min(from, to/1.5)
	step := math.Pow(to/from, 1.0/60)
	b, below := results.LagBins{Edges: []float64{from}}, 0.0
	if lags.covered(from) > 0.01 {
		b.Edges[0] = from / 2
		b.Edges, b.Counts, below = append(b.Edges, from), append(b.Counts, lags.covered(from)*count), lags.covered(from)
	}
	for edge := from; edge < to && len(b.Counts) < 100; {
		// Edges fall halfway between grains, so that each bin holds whole ones.
		edge = min((math.Floor(max(edge*step, edge+grain)/grain)+0.5)*grain, to)
		covered := lags.covered(edge)
		b.Edges, b.Counts, below = append(b.Edges, edge), append(b.Counts, (covered-below)*count), covered
	}
	return b
}
