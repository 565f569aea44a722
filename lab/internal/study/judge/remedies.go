package judge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/results"
)

// A remedy is one thing that could be done about a pipeline's loss.
type remedy struct {
	kind   results.RemedyKind
	target string
	place  int // of the source or the feature that is mended
}

// remediesOf lists those that are tried on each pipeline of a study.
func remediesOf(s *study.Study) (remedies []remedy) {
	if s.Tries(study.Retrain) {
		remedies = append(remedies, remedy{kind: results.Retrain})
	}
	if s.Tries(study.Rethreshold) {
		remedies = append(remedies, remedy{kind: results.Rethreshold})
	}
	for k := 0; s.Labelled() && s.Primary() == nil && k < len(s.Sources); k++ {
		remedies = append(remedies, remedy{results.MendSource, s.Sources[k].Name, k})
	}
	for k := 0; s.Repair && k < len(s.Features); k++ {
		remedies = append(remedies, remedy{results.MendFeature, s.Features[k].Name, k})
	}
	return remedies
}

// A remedied pipeline has these scores, and decides by this rule.
type remedied struct {
	scores moved
	rule   rule
}

// apply tries a remedy, other than mending a source, on a trial's pipeline.
func (t *trial) apply(ctx context.Context, r remedy) (after remedied, err error) {
	after = remedied{t.served, t.truth.rule}
	switch r.kind {
	case results.Retrain:
		var scores []float64
		if scores, err = t.scorer.retrained(ctx, t.seed, t.pipeline); err == nil {
			after.scores = movedFrom(t.truth.scoring.Scores, scores)
		}
	case results.Rethreshold:
		train := t.scorer.train
		var scores []float64
		scores, err = t.scorer.models.score(ctx, t.own.model, model.All(&train.Table, train.With(t.pipeline.Train)))
		after.rule.threshold = metrics.Threshold(scores, t.truth.trainingRate)
	default:
		after.scores, err = t.score(ctx, repaired(t.scorer.test, t.pipeline.Test, r.place))
	}
	return after, err
}

// tryRemedies sets what each remedy gains over the pipeline as it is served, redraw by redraw and slice by slice.
// variants holds the pipeline's, of which those with one source put right are remedies too.
func (t *trial) tryRemedies(ctx context.Context, f *figures, remedies []remedy, served measured, variants []tried) error {
	var gains []measured
	for _, r := range remedies {
		var with tried
		if r.kind == results.MendSource {
			with = variants[firstSource+r.place]
		} else {
			after, err := t.apply(ctx, r)
			if err != nil {
				return err
			}
			if with, err = t.try(ctx, after); err != nil {
				return err
			}
		}
		if r.kind == results.MendFeature {
			f[featureRepaired] = append(f[featureRepaired], with.change.parts[0])
		}
		gains = append(gains, gainOf(with.change, served, t.truth.rule.metric.HigherIsBetter))
		f[remedyAlerts], f[remedyThreshold] = append(f[remedyAlerts], with.alerts), append(f[remedyThreshold], with.threshold)
	}
	f.setCost(gainCost, joined(gains))
	return nil
}

// gainOf returns by how much one change leaves the metric better than another.
func gainOf(after, before measured, higherIsBetter bool) measured {
	if !higherIsBetter {
		after, before = before, after
	}
	minus := func(a, b []float64) []float64 { return floats.SubTo(slices.Clone(a), a, b) }
	return measured{parts: minus(after.parts, before.parts), draws: minus(after.draws, before.draws), cells: minus(after.cells, before.cells)}
}

// repaired returns some changed rows with one feature put right.
func repaired(t *serve.Table, changed serve.Rows, feature int) serve.Rows {
	changed.Values = slices.Clone(changed.Values)
	for k, row := range changed.Index {
		changed.Row(k)[feature] = t.Row(row)[feature]
	}
	return changed
}

// trainingRate returns the study's alert rate or, if its threshold is a score, the share of the true training rows that reach it.
func (j *Judge) trainingRate(ctx context.Context, sc *schedule, t *truth) (float64, error) {
	if given := j.study.Metric.Threshold; given.Score == nil {
		return float64(given.AlertRate), nil
	}
	scores, err := j.models.score(ctx, t.scoring.model, sc.served.Train.All())
	if err != nil {
		return math.NaN(), err
	}
	return floats.Sum(metrics.Reaching(scores, t.rule.threshold)) / float64(len(scores)), nil
}
