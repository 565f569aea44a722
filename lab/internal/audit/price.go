package audit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/lab/internal/inspect"
	"github.com/latelab/latelab/lab/internal/serve"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// narrowed returns the study with only the nearest pipeline's policy and watermark.
func (a *auditor) narrowed() *study.Study {
	s := new(*a.Study)
	s.Policies, s.Watermarks, s.Budget, s.Repair, s.Segment, s.Remedies = s.Policies[a.policy:][:1], s.Watermarks[a.watermark:][:1], nil, false, nil, nil
	return s
}

// price judges the nearest pipeline on the audited rows, and then production in its place.
func (a *auditor) price(ctx context.Context) error {
	r, err := a.Narrow(ctx, a.narrowed(), a.sc.Pair)
	if err != nil {
		return err
	}
	run, err := r.Run(ctx)
	if err != nil {
		return err
	}
	a.NearestCost = costOf(run.Summary[a.world.Delays])
	changed := a.productionRows()
	r.Amend(func(p *serve.Pipeline) { p.Test = changed })
	if run, err = r.Run(ctx); err != nil {
		return err
	}
	inspect.Review(r, run)
	a.Cost, a.Method = costOf(run.Summary[a.world.Delays]), run.Method
	for _, doubt := range run.Doubts {
		if doubt.About != results.AboutSettings && cmp.Or(doubt.Delays, a.Audit.Delays) == a.Audit.Delays {
			a.doubt(doubt)
		}
	}
	return nil
}

// productionRows returns the rows that production served otherwise than the truth.
// A feature that it did not log is as the nearest pipeline serves it.
func (a *auditor) productionRows() (changed serve.Rows) {
	t := a.sc.Test
	for row := range int32(a.Rows) {
		first, truth := int(row)*t.Width, t.Row(row)
		values := slices.Clone(a.nearest[first:][:t.Width])
		for _, feature := range a.logged {
			switch value := a.production[first+feature]; {
			case a.same(value, values[feature]):
			case a.same(value, truth[feature]):
				values[feature] = truth[feature]
			case t.Texts[feature] != nil && value >= float64(len(t.Texts[feature])):
				values[feature] = math.NaN() // a text that no event has
			default:
				values[feature] = value
			}
		}
		if !serve.SameValues(values, truth) {
			changed.Index, changed.Values, changed.Found = append(changed.Index, row), append(changed.Values, values...), append(changed.Found, t.HasRow[row])
		}
	}
	return changed
}

func costOf(s results.Summary) results.AuditedCost {
	known := func(x float64) *float64 {
		if math.IsNaN(x) {
			return nil
		}
		return &x
	}
	return results.AuditedCost{
		RowsDiffer: s.RowsDiffer, DifferLow: known(s.Differ.Low), DifferHigh: known(s.Differ.High),
		MetricTrue: known(s.MetricTrue), MetricChange: known(s.MetricChange), ChangeLow: known(s.Change.Low), ChangeHigh: known(s.Change.High),
	}
}
