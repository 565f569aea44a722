package audit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/inspect"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/results"
)

// narrowed returns the study with only the nearest pipeline's policy and watermark.
func (a *auditor) narrowed() *study.Study {
	s := new(*a.study)
	s.Policies, s.Watermarks = s.Policies[a.nearest.policy:][:1], s.Watermarks[a.nearest.watermark:][:1]
	s.Budget, s.Repair, s.Segment, s.Remedies, s.Deployed = nil, false, nil, nil, ""
	return s
}

// unlabelled returns a study and its rows with no model to train or judge.
func unlabelled(s *study.Study, pair frame.Pair) (*study.Study, frame.Pair) {
	s = new(*s)
	s.Label, s.Model, s.Metric, pair.TrainRows, pair.TrainOn = nil, nil, nil, nil, ""
	return s, pair
}

// servedWith returns the rows that differ from the truth, if the nearest pipeline had production's values wherever taken is true.
func (a *auditor) servedWith(taken func(row int32, feature int) bool) (changed serve.Rows) {
	t := a.sc.Test
	for row := range int32(a.Rows) {
		truth, values := t.Row(row), slices.Clone(a.nearest.values[a.at(row, 0):][:t.Width])
		for _, feature := range a.logged {
			switch value := a.production[a.at(row, feature)]; {
			case a.agree(feature, value, values[feature]), !taken(row, feature):
			case a.agree(feature, value, truth[feature]):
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

// unscorable is the count of moved scores where the model or the metric refuses production's values.
const unscorable = -1

// movedScores counts, for each finding, the scores that its unexplained values move. If they move
// some only together, as two splits of one tree may, each of those that had a part is blamed.
func (a *auditor) movedScores(ctx context.Context, findings []finding) ([]int, error) {
	moved := make([]int, len(findings))
	if !a.study.Labelled() || !slices.ContainsFunc(findings, func(f finding) bool { return f.unexplained != nil }) {
		return moved, nil
	}
	truth, err := a.runner.Models.Truth(ctx, a.sc, 0)
	if err != nil {
		return nil, err
	}
	scorer := a.runner.Models.NewScorer(a.sc)
	scorer.Learn(a.nearest.train)
	scoresWith := func(some []finding) ([]float64, error) {
		taken := make([]bool, len(a.production))
		for _, f := range some {
			for _, row := range f.unexplained {
				taken[a.at(row, f.feature)] = true
			}
		}
		return scorer.Scores(ctx, 0, truth, a.servedWith(func(row int32, feature int) bool { return taken[a.at(row, feature)] }))
	}
	nearest, err := scoresWith(nil)
	if err != nil {
		return nil, err
	}
	count := func(f finding, scores []float64, err error) int {
		if err != nil { // price says why
			return unscorable
		}
		return len(slices.DeleteFunc(slices.Clone(f.unexplained), func(row int32) bool { return a.same(scores[row], nearest[row]) }))
	}
	for k, f := range findings {
		if f.unexplained != nil {
			scores, err := scoresWith(findings[k : k+1])
			moved[k] = count(f, scores, err)
		}
	}
	if !slices.ContainsFunc(moved, func(n int) bool { return n != 0 }) {
		scores, err := scoresWith(findings)
		for k, f := range findings {
			if f.unexplained != nil {
				moved[k] = count(f, scores, err)
			}
		}
	}
	return moved, ctx.Err()
}

// price judges the nearest pipeline on the audited rows, then production in its place, and then each fault alone.
func (a *auditor) price(ctx context.Context) error {
	r, err := a.runner.Narrow(ctx, a.narrowed(), a.sc.Pair)
	if err != nil {
		return err
	}
	run, err := r.Run(ctx)
	if err != nil {
		return err
	}
	inspect.Review(r, run)
	a.NearestCost, a.Method = costOf(run.Summary[a.world.Delays]), run.Method
	costWith := func(taken func(int32, int) bool) (results.AuditedCost, *results.Run, error) {
		changed := a.servedWith(taken)
		r.Amend(func(p *serve.Pipeline) { p.Test = changed })
		run, err := r.Run(ctx)
		if err != nil {
			return results.AuditedCost{RowsDiffer: float64(changed.Len())}, nil, err
		}
		return costOf(run.Summary[a.world.Delays]), run, nil
	}
	var production *results.Run
	switch a.Cost, production, err = costWith(func(int32, int) bool { return true }); {
	case err == nil:
		inspect.Review(r, production)
		run, a.Method = production, production.Method
	case ctx.Err() != nil || !slices.ContainsFunc(a.Features, results.AuditedFeature.Faulty):
		return err
	default: // a fault that breaks the model has still been found
		a.Notes = append(a.Notes, "Production's rows could not be judged: "+err.Error())
	}
	for _, doubt := range run.Doubts {
		if doubt.About != results.AboutSettings && cmp.Or(doubt.Delays, a.Audit.Delays) == a.Audit.Delays {
			a.Doubts = append(a.Doubts, doubt)
		}
	}
	r.Study.Draws = new(0)
	for k, faulty := range a.logged {
		if f := &a.Features[k]; f.Faulty() && a.NearestCost.MetricChange != nil {
			alone, _, _ := costWith(func(_ int32, feature int) bool { return feature == faulty })
			f.MetricChange, f.MoreFlips = minus(alone.MetricChange, a.NearestCost.MetricChange), minus(alone.Flips, a.NearestCost.Flips)
		}
	}
	return ctx.Err()
}

func minus(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a - *b)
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
		Flips: known(s.Flips),
	}
}
