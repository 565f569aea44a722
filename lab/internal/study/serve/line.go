package serve

import (
	"context"
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/policies"
)

// A Result is what one pipeline makes of one shard, in one world.
type Result struct {
	Parts []Part
	// Index is the place of the first lookup that takes the shard's events.
	Index int
	// Held counts the windows in state. It is known only in the first seed.
	Held      timeline.Held
	HeldKnown bool
}

// A Part is a result's share of one schedule, by one lookup. Its rows are those
// that differ from the truth, and have that lookup's features only.
type Part struct {
	Schedule, Lookup int
	Test             Rows
	Train            Rows // if anything is learned from what was served
	Final            Rows // after the last correction

	Corrected   bool
	Corrections int
	Missing     Missing
	// Waits holds how long after each test cutoff its result was sent, or Never.
	// Overdue holds how long each stalled result had waited when the log ended,
	// and 0 for the others. Only the first shard of a key has them.
	Waits, Overdue []int64
}

// An Order says what to serve.
type Order struct {
	Schedules []int // nil means all
	// Lacking asks for [Rows.Lacking] of the test rows.
	Lacking bool
}

// Served returns those of the ordered schedules that run the study's k-th policy.
func (j *Job) Served(o Order, policy int) (schedules []int) {
	name := j.Study.Policies[policy].Name
	for k, pair := range j.Pairs {
		if (o.Schedules == nil || slices.Contains(o.Schedules, k)) && (pair.Policies == nil || slices.Contains(pair.Policies, name)) {
			schedules = append(schedules, k)
		}
	}
	return schedules
}

// A Line serves a shard by one policy in one world, watermark after watermark.
// It remembers the last, from which the next seldom differs much.
type Line struct {
	shard     *Shard
	arrived   *Arrived
	order     Order
	policy    int
	watermark int // the place of the next

	outcomes map[memory]*outcome
	last     *Result
}

// A memory names one of the outcomes that a line remembers.
type memory struct {
	table *table
	final bool
}

// NewLine starts a line. The shard's events arrive as in a.
func (s *Shard) NewLine(a *Arrived, policy int, o Order) *Line {
	o.Schedules = s.job.Served(o, policy)
	return &Line{shard: s, arrived: a, order: o, policy: policy, outcomes: map[memory]*outcome{}}
}

// Next serves the next watermark. The caller must not change the result.
func (l *Line) Next(ctx context.Context) (*Result, error) {
	if l.last != nil && !l.arrived.Source.Swept() {
		return l.last, nil
	}
	p, err := l.arrived.plan(l.policy, l.watermark)
	if err != nil {
		return nil, err
	}
	l.watermark++
	result := &Result{Index: l.shard.lookups[0].place}
	if l.arrived.world.Seed == 0 && p.held != nil {
		result.Held, result.HeldKnown = p.held(), true
	}
	for _, lookup := range l.shard.lookups {
		for _, schedule := range l.order.Schedules {
			part, err := l.serve(ctx, p, lookup, schedule)
			if err != nil {
				return nil, err
			}
			result.Parts = append(result.Parts, part)
		}
	}
	if !l.arrived.Source.Swept() {
		l.last = result
	}
	return result, nil
}

func (l *Line) serve(ctx context.Context, p plan, lookup *lookup, schedule int) (Part, error) {
	a, sc, test := l.arrived, l.shard.job.Pairs[schedule].Schedule, lookup.test[schedule]
	if p.final == nil && l.shard.job.Study.Revises(l.policy) { // another source's results are revised, and this one's stand
		p.final = p.answer
	}
	part := Part{Schedule: schedule, Lookup: lookup.place, Corrected: p.final != nil}
	over := func(t *table, v *view, onTime bool) pass {
		// With any fixed wait, a longer watermark counts no event later.
		return pass{table: t, view: v, arrived: a, described: a.described(sc, onTime, p, t.frame.Cutoffs), nested: a.Source.Policies[l.policy].FixedWait()}
	}
	answering := func(t *table) pass {
		if sc.AtArrivals() {
			return a.onArrival(sc, p, t)
		}
		return over(t, p.answer, sc.OnTime())
	}
	answered, err := l.rebuild(ctx, answering(test), false)
	if err != nil {
		return part, err
	}
	part.Test, part.Missing = test.inFrame(answered), test.countMissing(answered.gaps)
	if l.order.Lacking {
		part.Test.Lacking = test.countLacking(answered)
	}
	if l.shard.first { // a groupBy makes them differ from key to key
		part.Waits, part.Overdue = a.waits(sc, p, test.frame.Cutoffs)
	}
	if l.shard.job.Study.ServesTraining(sc) {
		train := lookup.train[schedule]
		learned, err := l.rebuild(ctx, answering(train), false)
		if err != nil {
			return part, err
		}
		part.Train = train.inFrame(learned)
	}
	if p.final != nil {
		last := over(test, p.final, false)
		corrected, err := l.rebuild(ctx, last, true)
		if err != nil {
			return part, err
		}
		part.Final, part.Corrections = test.inFrame(corrected), test.countCorrections(a, p, last.described)
	}
	return part, nil
}

func (l *Line) rebuild(ctx context.Context, p pass, final bool) (*outcome, error) {
	earlier := l.outcomes[memory{p.table, final}]
	delete(l.outcomes, memory{p.table, final})
	out, err := p.rebuild(ctx, earlier)
	if err == nil && out.timely { // else the next has no use for it
		l.outcomes[memory{p.table, final}] = out
	}
	return out, err
}

// inFrame returns an outcome's rows, numbered as in the frame.
func (t *table) inFrame(o *outcome) Rows {
	rows := o.Rows
	rows.Index = rank.Gather(t.rows, rows.Index)
	return rows
}

// waits returns the waits of a [Part].
func (a *Arrived) waits(sc study.Schedule, p plan, cutoffs []int64) (waits, overdue []int64) {
	if refreshed := a.described(sc, false, p, cutoffs); refreshed != nil {
		cutoffs = refreshed
	}
	patience := policies.Patience(a.Source.Window.Size.Micros(), p.wait)
	waits = make([]int64, len(cutoffs))
	for i, cutoff := range cutoffs {
		waits[i] = span.Add(p.sent(cutoff), -cutoff)
		if waited := a.Index.Source.To - cutoff; waits[i] == span.Never && waited > patience {
			if overdue == nil {
				overdue = make([]int64, len(cutoffs))
			}
			overdue[i] = waited
		}
	}
	return waits, overdue
}
