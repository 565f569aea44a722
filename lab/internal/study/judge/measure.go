package judge

import (
	"math"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/quantile"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

// measureRows sets the figures that need no model.
func (sc *schedule) measureRows(f *figures, p *serve.Pipeline, variants []*serve.Rows, sliced bool) {
	t := sc.test
	var ever, recent float64
	ever, f[periodMissing] = shares(p.Missing.Ever, sc.served.Units.Ever, t.Pooled)
	recent, f[periodRecent] = shares(p.Missing.Recent, sc.served.Units.Recent, t.Pooled)
	f.set(missingShare, ever)
	f.set(missingRecent, recent)

	f[periodDiffer] = make([]float64, len(t.Periods.Starts))
	for _, row := range p.Test.Index {
		f[periodDiffer][t.Period(row)]++
	}
	f.setCost(differCost, sc.whole.tally(p.Test.Index, nil, sliced))
	if sc.segments != nil {
		f.setCost(segmentDifferCost, sc.segments.tally(p.Test.Index, nil, sliced))
	}
	for _, rows := range variants {
		differ := math.NaN()
		if rows != nil {
			differ = float64(rows.Len())
		}
		f[variantDiffer] = append(f[variantDiffer], differ)
	}
	if p.Final != nil {
		f.set(corrections, float64(p.Corrections))
	}
	f.set(state, p.State)
	sc.measureFeatures(f, p.Test)
	measureWaits(f, p)
}

// shares returns the share missing in each period, and overall: the mean over
// the cutoffs that have any unit or, if pooled, the share of all.
func shares(missing, total []float64, pooled bool) (overall float64, each []float64) {
	each = make([]float64, len(total))
	var sum, weight float64
	for p := range each {
		each[p] = missing[p] / total[p]
		if pooled {
			sum, weight = sum+missing[p], weight+total[p]
		} else if !math.IsNaN(each[p]) {
			sum, weight = sum+each[p], weight+1
		}
	}
	return sum / weight, each
}

func isNumber(x float64) bool { return !math.IsNaN(x - x) }

func (sc *schedule) measureFeatures(f *figures, changed serve.Rows) {
	t := sc.test
	differ, errs, absErrs, pairs := make([]float64, t.Width), make([]float64, t.Width), make([]float64, t.Width), slices.Clone(sc.numbers())
	noRow := make([]float64, t.Width)
	for k, row := range changed.Index {
		values := changed.Row(k)
		for i, truth := range t.Row(row) {
			lost := t.LostFor(changed, k, i)
			if lost {
				noRow[i]++
			}
			switch value := values[i]; {
			case !lost && features.Same(value, truth):
				continue
			case isNumber(truth) && isNumber(value):
				errs[i] += value - truth
				absErrs[i] += math.Abs(value - truth)
			case isNumber(truth):
				pairs[i]--
			}
			differ[i]++
		}
	}
	for i := range differ {
		if t.Texts[i] != nil { // one text is no nearer to another than to a third
			pairs[i] = math.NaN()
		}
		differ[i], noRow[i] = differ[i]/float64(t.Len()), noRow[i]/float64(t.Len())
		errs[i], absErrs[i] = errs[i]/pairs[i], absErrs[i]/pairs[i]
	}
	f[featureDiffer], f[featureNoRow], f[featureError], f[featureAbsError] = differ, noRow, errs, absErrs
}

func (sc *schedule) countNumbers() []float64 {
	counts := make([]float64, sc.test.Width)
	for row := range int32(sc.test.Len()) {
		for i, value := range sc.test.Row(row) {
			if isNumber(value) {
				counts[i]++
			}
		}
	}
	return counts
}

// measureWaits sets how long after their cutoffs the results were sent.
func measureWaits(f *figures, p *serve.Pipeline) {
	cutoffs, waits := float64(len(p.Waits)), make([]float64, 0, len(p.Waits))
	for _, wait := range p.Waits {
		if wait != span.Never {
			waits = append(waits, float64(wait)/1e6)
		}
	}
	levels := quantile.Of(waits, 0.5, 0.99, 1)
	f.set(waitMedian, levels[0])
	f.set(waitP99, levels[1])
	f.set(waitMax, levels[2])
	f.set(unsent, (cutoffs-float64(len(waits)))/cutoffs)
	overdue, longest := 0.0, int64(0)
	for _, waited := range p.Overdue {
		if waited > 0 {
			overdue, longest = overdue+1, max(longest, waited)
		}
	}
	f.set(stalled, overdue/cutoffs)
	f.set(stalledWait, float64(longest)/1e6)
}
