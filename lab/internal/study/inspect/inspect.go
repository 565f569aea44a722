// Package inspect looks into a study: it follows an entity through the
// pipelines, exports their rows, and finds what to doubt in a run.
package inspect

import (
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/lab/internal/study/judge"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/results"
)

// A view is one pipeline's test rows for one seed, all of them, for looking at.
type view struct {
	test     *serve.Table
	pipeline results.Pipeline
	delays   int
	changed  serve.Rows
	// Both are nil with no model.
	trueScores, scores []float64
}

// A tour is some of a study's pipelines.
type tour struct {
	schedule *serve.Schedule
	delays   []int
	seed     int
	lacking  bool // as in a [serve.Order]
}

// visit shows each pipeline of a tour to look, in the order of the results.
func visit(ctx context.Context, r *runner.Runner, t tour, look func(view) error) error {
	var worlds []world.ID
	for _, delays := range t.delays {
		worlds = append(worlds, world.ID{Delays: delays, Seed: t.seed})
	}
	var (
		truth  judge.Scoring
		scorer *judge.Scorer
	)
	order := serve.Order{Schedules: []int{t.schedule.Place}, Lacking: t.lacking}
	return r.Visit(ctx, worlds, order, func(at runner.Place, p *serve.Pipeline) (err error) {
		v := view{test: t.schedule.Test, delays: at.World.Delays, changed: p.Test}
		v.pipeline = r.Study.Pipeline(t.schedule.Place, at.World.Delays, at.Policy, at.Watermark)
		if !r.Study.Labelled() {
			return look(v)
		}
		if scorer == nil {
			scorer = r.Models.NewScorer(t.schedule)
			if truth, err = r.Models.Truth(ctx, t.schedule, t.seed); err != nil {
				return err
			}
		}
		scorer.Learn(p.Train)
		v.trueScores = truth.Scores
		if v.scores, err = scorer.Scores(ctx, t.seed, truth, p.Test); err != nil {
			return err
		}
		return look(v)
	})
}

func allDelays(r *runner.Runner) (all []int) {
	for k := range r.Study.Delays {
		all = append(all, k)
	}
	return all
}

// asServed returns a row as it was served, by a pipeline that changed some.
func asServed(t *serve.Table, changed serve.Rows, row int32) (values []float64, found, differs bool) {
	if k, differs := slices.BinarySearch(changed.Index, row); differs {
		return changed.Row(k), changed.Found[k], true
	}
	return t.Row(row), t.HasRow[row], false
}

// at returns a row's score or label, or NaN if there are none.
func at(values []float64, row int32) float64 {
	if values == nil {
		return math.NaN()
	}
	return values[row]
}
