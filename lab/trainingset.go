package lab

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/inspect"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/results"
)

// A TrainingSet says what [Study.WriteTrainingSet] wrote.
type TrainingSet struct {
	Pipeline results.Pipeline
	Rows     int
	Differ   int // from the truth
	// Simulated says that the arrivals were not logged, but drawn with the first seed.
	Simulated bool
	Notes     []string
	Doubts    results.Doubts
}

// WriteTrainingSet writes a schedule's training and test rows as one pipeline would have
// served them, with their ids and labels, in the format that the path's ending names. The
// pipeline is named as in "dropped@15m" or "daily/logged/dropped@15m". No model is trained or run.
func (s *Study) WriteTrainingSet(ctx context.Context, path, pipeline string, o Options) (set TrainingSet, err error) {
	format, err := table.FormatOf(path)
	if err != nil {
		return set, err
	}
	resolved, err := s.unjudged(o)
	if err != nil {
		return set, err
	}
	if set.Pipeline, err = keepOnly(resolved, pipeline); err != nil {
		return set, err
	}
	opener, id := o.opener(resolved, nil), ""
	if resolved.Schedules[0].Value.AtEvents() {
		id = resolved.EventSources()[resolved.ScoredSource()].EventID()
		opener.Also = []string{id}
	}
	o.Scorer, o.ExportRows = nil, true
	err = o.withRunner(ctx, opener, func(r *runner.Runner) error {
		if err := inspect.CheckPlan(ctx, r); err != nil {
			return err
		}
		delays := slices.Index(resolved.Delays.Names(), set.Pipeline.Delays)
		return folder.WriteFile(path, func(out io.Writer) (err error) {
			if set.Rows, set.Differ, err = inspect.WriteTrainingSet(ctx, r, delays, id, out, format); err != nil {
				return err
			}
			review := &results.Run{Doubts: slices.Clone(r.Doubts), Notes: slices.Clone(r.Data.Notes)}
			inspect.Review(r, review)
			set.Simulated, set.Notes, set.Doubts = resolved.InventedAt(delays), review.Notes, review.Doubts
			return inspect.CheckTruth(ctx, r)
		})
	})
	return set, err
}

// unjudged resolves the study with nothing to learn, so that it needs no scorer and no cutoffs to train on.
func (s *Study) unjudged(o Options) (*study.Study, error) {
	plain := s.parsed.Clone()
	plain.Remedies = nil
	for k := range plain.Schedules {
		plain.Schedules[k].Value.TrainOn = ""
	}
	o.Scorer = nil
	if labelled := plain.Label != nil || plain.Rows != nil && plain.Rows.Label != ""; labelled && !plain.Model.Saved() && (plain.Model == nil || plain.Model.Kind != "formula") {
		o.Scorer = func(context.Context, arrow.Record) ([]float64, error) { return nil, errors.ErrUnsupported }
	}
	return (&Study{plain}).resolve(o)
}

// keepOnly takes all pipelines but the named one out of a resolved study. The delays stay, since their places seed them.
func keepOnly(s *study.Study, name string) (results.Pipeline, error) {
	var all []results.Pipeline
	for _, sc := range s.Schedules {
		for _, delays := range s.Delays {
			for _, policy := range s.PoliciesOf(sc.Value) {
				for _, watermark := range s.Watermarks {
					all = append(all, results.Pipeline{Schedule: sc.Name, Delays: delays.Name, Policy: policy.Name, Watermark: watermark.D()})
				}
			}
		}
	}
	p, err := results.Named(all, name)
	if err != nil {
		return p, err
	}
	s.Schedules, s.Watermarks = s.Schedules[slices.Index(s.Schedules.Names(), p.Schedule):][:1], []study.Duration{study.Duration(p.Watermark)}
	s.Policies = slices.DeleteFunc(s.Policies, func(policy study.Policy) bool { return policy.Name != p.Policy })
	if sc := &s.Schedules[0].Value; sc.Train != nil {
		sc.TrainOn = "served"
	}
	return p, nil
}
