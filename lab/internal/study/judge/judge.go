// Package judge measures what each pipeline costs: it scores the rows that were
// served, and holds them against the true ones. It sees all rows, and no events.
//
// The true scores and their ranking are made once, and for each pipeline only
// the changed rows are scored and moved in the ranking. Figures are summed in a
// fixed order, so that none depends on the number of cores.
package judge

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/outage"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/results"
)

// A Judge holds the truth of one study, and what it has found so far.
type Judge struct {
	job       *serve.Job
	study     *study.Study
	pool      *parallel.Pool
	models    *Models
	planner   *outage.Planner
	remedies  []remedy
	schedules []*schedule
	ledgers   map[place]*ledger
}

// A schedule holds what all of its pipelines share.
type schedule struct {
	served *serve.Schedule
	test   *serve.Table
	blocks blocks
	whole  *grouping
	// These are nil unless the study has segments, or is pooled.
	segments, days *grouping

	truths []*truth // for each seed; one stands for all if the model is not trained

	numbers   func() []float64 // of each feature: the rows in which its true value is one
	sorted    []func() []int32 // of each feature: those rows, from least to greatest
	trueRanks func() [][]float64
}

// A place names a pipeline by where its parts stand in the study.
type place struct{ schedule, delays, policy, watermark int }

// New judges the true rows.
func New(ctx context.Context, m *Models, planner *outage.Planner, progress func(stage string, done, total int64)) (*Judge, error) {
	s := m.job.Study
	j := &Judge{job: m.job, study: s, pool: m.job.Pool, models: m, planner: planner, remedies: remediesOf(s), ledgers: map[place]*ledger{}}
	for _, served := range m.schedules {
		j.schedules = append(j.schedules, newSchedule(served))
	}
	j.setBlocks()
	if err := j.pool.Each(ctx, len(j.schedules), func(i int) error { return j.group(j.schedules[i]) }); err != nil {
		return nil, err
	}
	j.plan()
	if !j.study.Labelled() {
		return j, nil
	}
	for _, sc := range j.schedules {
		sc.truths = make([]*truth, j.models.count())
	}
	var done atomic.Int64
	all := j.models.count() * len(j.schedules)
	err := j.pool.Each(ctx, all, func(i int) (err error) {
		sc, seed := j.schedules[i%len(j.schedules)], i/len(j.schedules)
		sc.truths[seed], err = j.newTruth(ctx, sc, seed)
		progress("fitting models", done.Add(1), int64(all))
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, sc := range j.schedules {
		if why := sc.blindness(); why != "" && s.Budget != nil {
			return nil, s.Errorf("model", "the model ranks nothing, as %s on schedule %s, so no budget can be checked: look at its inputs with --export-rows", why, sc.served.Name)
		}
	}
	return j, nil
}

// blindness is the first seed's, if no seed's model can be judged, and else empty.
func (sc *schedule) blindness() string {
	if sc.truths == nil || slices.ContainsFunc(sc.truths, func(t *truth) bool { return t.blindness() == "" }) {
		return ""
	}
	return sc.truths[0].blindness()
}

func newSchedule(served *serve.Schedule) *schedule {
	sc := &schedule{served: served, test: served.Test}
	sc.numbers, sc.trueRanks = sync.OnceValue(sc.countNumbers), sync.OnceValue(sc.rankTruth)
	for feature := range sc.test.Width {
		sc.sorted = append(sc.sorted, sync.OnceValue(func() []int32 { return sc.sortFeature(feature) }))
	}
	return sc
}

func (sc *schedule) truth(seed int) *truth { return sc.truths[seed%len(sc.truths)] }

// places yields every pipeline, in the order of the results.
func (j *Judge) places(yield func(place) bool) {
	for _, sc := range j.schedules {
		for delays := range j.study.Delays {
			for _, policy := range sc.served.Policies {
				for watermark := range j.study.Watermarks {
					if !yield(place{sc.served.Place, delays, policy, watermark}) {
						return
					}
				}
			}
		}
	}
}

func (j *Judge) pipeline(at place) results.Pipeline {
	return j.study.Pipeline(at.schedule, at.delays, at.policy, at.watermark)
}

// Worlds lists the worlds to judge first: one for each seed, or only one for delays that are the same in all.
func (m *Models) Worlds() (worlds []world.ID) {
	for seed := range *m.job.Study.Seeds {
		for delays := range m.job.Study.Delays {
			if seed == 0 || !m.job.Study.FixedAt(delays) {
				worlds = append(worlds, world.ID{Delays: delays, Seed: seed})
			}
		}
	}
	return worlds
}

// seeds lists the seeds whose models meet a world.
func (j *Judge) seeds(id world.ID) (seeds []int) {
	if !j.study.FixedAt(id.Delays) {
		return []int{id.Seed}
	}
	for seed := range j.models.count() {
		seeds = append(seeds, seed)
	}
	return seeds
}
