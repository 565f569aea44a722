package judge

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A Line judges one schedule under one policy in one world, watermark after
// watermark. It remembers the last, from which the next seldom differs much.
type Line struct {
	judge    *Judge
	sc       *schedule
	scorer   *Scorer
	next     place
	seeds    []int
	memories []memory // by seed
}

// A memory holds one seed's work on a line's last pipeline.
type memory struct {
	scored scored
	groups map[int]judgedGroup
}

// NewLine starts a line. Lines may be used at the same time, each by one goroutine.
func (j *Judge) NewLine(schedule int, id world.ID, policy int) *Line {
	sc := j.schedules[schedule]
	l := &Line{judge: j, sc: sc, scorer: j.models.NewScorer(sc.served), next: place{schedule, id.Delays, policy, 0}, seeds: j.seeds(id)}
	for range l.seeds {
		l.memories = append(l.memories, memory{groups: map[int]judgedGroup{}})
	}
	return l
}

// The variants of a pipeline are other ways to serve its test rows, each judged as a whole.
const (
	finalVariant = iota // after the last correction

	firstSource // and so on: with one source put right
)

// variants returns nil for each that a pipeline does not have, and none at all if it has none.
func (j *Judge) variants(p *serve.Pipeline) []*serve.Rows {
	variants := []*serve.Rows{finalVariant: p.Final}
	if j.study.Primary() != nil && p.Final == nil {
		return nil
	}
	for source := 0; j.study.Primary() == nil && source < len(j.study.Sources); source++ {
		variants = append(variants, new(p.WithTrue(source)))
	}
	return variants
}

// Add judges the pipeline of the next watermark, for each of the line's seeds.
func (l *Line) Add(ctx context.Context, p *serve.Pipeline) error {
	book, variants := l.judge.ledgers[l.next], l.judge.variants(p)
	l.next.watermark++
	l.scorer.Learn(p.Train)
	return l.judge.pool.Each(ctx, len(l.seeds), func(i int) error {
		f, t := &figures{}, &trial{scorer: l.scorer, pipeline: p, seed: l.seeds[i]}
		if i == 0 { // the other seeds have the same rows
			l.sc.measureRows(f, p, variants, book.plan.Sliced)
		}
		if l.judge.study.Labelled() {
			// Slicing pooled rows is costly, so there the first model stands for all.
			t.truth, t.sliced = l.sc.truth(t.seed), book.plan.Sliced && (i == 0 || !l.sc.test.Pooled)
			if err := t.measure(ctx, f, variants, l.judge.remedies, &l.memories[i]); err != nil {
				return err
			}
		}
		if t.seed == 0 {
			book.changes = l.sc.changes(l.judge.study.Features.Names(), p.Test, t.served)
		}
		book.enter(t.seed, f)
		return nil
	})
}

// A trial is one pipeline under one seed's model.
type trial struct {
	scorer   *Scorer
	pipeline *serve.Pipeline
	seed     int
	truth    *truth
	sliced   bool

	own    Scoring // the model that the pipeline uses
	last   scored  // its scores of the changed rows
	served moved   // those that are not the true ones
}

// measure sets the figures that need the model.
func (t *trial) measure(ctx context.Context, f *figures, variants []*serve.Rows, remedies []remedy, mem *memory) (err error) {
	if t.own, err = t.scorer.scoring(ctx, t.seed, t.truth.scoring); err != nil {
		return err
	}
	if t.served, err = t.scorer.move(ctx, t.own, t.truth.scoring.Scores, t.pipeline.Test, &mem.scored); err != nil {
		return err
	}
	served, err := t.truth.measure(ctx, f, t.truth.outcome(t.served, t.truth.rule), mem.groups, t.sliced)
	if err != nil {
		return err
	}
	t.last = mem.scored
	others, changes := make([]tried, len(variants)), make([]measured, len(variants))
	for k, rows := range variants {
		if changes[k].parts = []float64{math.NaN()}; rows == nil {
			continue
		}
		scores, err := t.score(ctx, *rows)
		if err != nil {
			return err
		}
		if others[k], err = t.try(ctx, remedied{scores, t.truth.rule}); err != nil {
			return err
		}
		changes[k] = others[k].change
	}
	f.setCost(variantCost, joined(changes))
	return t.tryRemedies(ctx, f, remedies, served, others)
}

// score returns the scores that move if these rows are served instead.
func (t *trial) score(ctx context.Context, rows serve.Rows) (moved, error) {
	return t.scorer.move(ctx, t.own, t.truth.scoring.Scores, rows, new(t.last))
}

// tried is what all rows together come to, if they are served or decided otherwise.
type tried struct {
	change            measured
	alerts, threshold float64 // NaN if there are none
}

func (t *trial) try(ctx context.Context, other remedied) (tried, error) {
	o, alerts := t.truth.outcome(other.scores, other.rule), math.NaN()
	if t.truth.decisions != nil {
		alerts = floats.Sum(o.decisions.over(t.truth.decisions))
	}
	change, err := t.truth.whole.change(ctx, o, nil, t.sliced)
	return tried{change, alerts, other.rule.threshold}, err
}
