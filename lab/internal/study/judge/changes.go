package judge

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/results"
)

// changes compares the rows that a pipeline changed with the others. m holds the scores that it moved.
func (sc *schedule) changes(names []string, changed serve.Rows, m moved) (out []results.Change) {
	t, nan := sc.test, math.NaN()
	rows, some := float64(t.Len()), float64(changed.Len())
	if t.Label != nil {
		all, sum := floats.Sum(t.Label), floats.Sum(rank.Gather(t.Label, changed.Index))
		out = append(out,
			results.Change{Measure: "rank_correlation", Changed: nan, Unchanged: nan, All: sc.rankCorrelation(m)},
			results.Change{Measure: "label_mean", Changed: sum / some, Unchanged: (all - sum) / (rows - some), All: all / rows})
	}
	for feature, name := range names {
		differ := 0.0
		for k := range changed.Index {
			if t.Differs(changed, k, feature) {
				differ++
			}
		}
		median := results.Change{Measure: "median", Changed: nan, Unchanged: nan, All: nan}
		if t.Texts[feature] == nil {
			median = sc.medians(feature, changed.Index)
		}
		median.Feature = name
		out = append(out, results.Change{Measure: "differ_share", Feature: name, Changed: differ / some, All: differ / rows}, median)
	}
	return out
}

// sortFeature returns the rows in which a feature's true value is not NaN, from least to greatest.
func (sc *schedule) sortFeature(feature int) []int32 {
	values := make([]float64, sc.test.Len())
	for row := range values {
		values[row] = sc.test.Row(int32(row))[feature]
	}
	return slices.DeleteFunc(rank.Ascending(values), func(row int32) bool { return math.IsNaN(values[row]) })
}

// medians returns a feature's true median in the changed rows, the others, and
// all. It sorts only the changed ones: the others are what is left of all.
func (sc *schedule) medians(feature int, changed []int32) results.Change {
	sorted := sc.sorted[feature]()
	of := func(row int32) float64 { return sc.test.Row(row)[feature] }
	var some []float64
	for _, row := range changed {
		if v := of(row); !math.IsNaN(v) {
			some = append(some, v)
		}
	}
	some = rank.Gather(some, rank.Ascending(some))
	nthOfAll, nthOfSome := func(n int) float64 { return of(sorted[n]) }, func(n int) float64 { return some[n] }
	upTo := func(v float64, count int, nth func(int) float64) int {
		return sort.Search(count, func(n int) bool { return nth(n) > v })
	}
	nthOfOthers := func(n int) float64 {
		return nthOfAll(sort.Search(len(sorted), func(i int) bool {
			return upTo(nthOfAll(i), len(sorted), nthOfAll)-upTo(nthOfAll(i), len(some), nthOfSome) > n
		}))
	}
	median := func(count int, nth func(int) float64) float64 {
		if count == 0 {
			return math.NaN()
		}
		return nth((count-1)/2)/2 + nth(count/2)/2
	}
	return results.Change{Measure: "median", Changed: median(len(some), nthOfSome), Unchanged: median(len(sorted)-len(some), nthOfOthers), All: median(len(sorted), nthOfAll)}
}

// ranks returns each score's rank from the lowest, with equal scores sharing their mean rank.
func ranks(scores []float64) []float64 {
	order, out := rank.Ascending(scores), make([]float64, len(scores))
	for from, to := 0, 0; from < len(order); from = to {
		for to < len(order) && cmp.Compare(scores[order[to]], scores[order[from]]) == 0 {
			to++
		}
		for _, i := range order[from:to] {
			out[i] = float64(from+to+1) / 2
		}
	}
	return out
}

// rankCorrelation returns Spearman's, of the served with the true scores, as a mean over groups.
func (sc *schedule) rankCorrelation(m moved) float64 {
	truth := sc.truth(0).scoring.Scores
	served := m.over(truth)
	var sum, n float64
	for k, trueRanks := range sc.trueRanks() {
		rows := sc.whole.groups[k].rows
		if r := stat.Correlation(trueRanks, ranks(rank.Gather(served, rows)), nil); !math.IsNaN(r) {
			sum, n = sum+min(r, 1), n+1
		}
	}
	return sum / n
}

// rankTruth returns the ranks of the first seed's true scores in each group.
func (sc *schedule) rankTruth() (groups [][]float64) {
	for _, g := range sc.whole.groups {
		groups = append(groups, ranks(rank.Gather(sc.truth(0).scoring.Scores, g.rows)))
	}
	return groups
}
