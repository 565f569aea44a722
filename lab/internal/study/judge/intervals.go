package judge

import (
	"cmp"
	"slices"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/lab/internal/study/outage"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/results"
)

// A history holds each seed's own value of one part of a cost, and the sum of their variances over redraws.
type history struct {
	values    []float64
	variances float64
}

// remember adds a seed to the histories of all costs.
func (l *ledger) remember(f *figures) {
	for c := range costCount {
		parts := len(f[c.points()])
		if l.histories[c] == nil {
			l.histories[c] = make([]history, parts)
		}
		for part, value := range f[c.points()] {
			h := &l.histories[c][part]
			h.values = append(h.values, value)
			h.variances += outage.Variance(f.part(c.draws(), part, parts))
		}
	}
}

// plan decides how each pipeline's intervals are taken, and slices the schedules that need it.
func (j *Judge) plan() {
	for _, sc := range j.schedules {
		cut := outage.NewSlices(sc.test.Cutoffs, sc.test.Pooled)
		planned := outage.Schedule{Schedule: sc.served.Schedule, Cutoffs: sc.test.Cutoffs, Slices: cut, Redrawn: sc.blocks.redraws != nil, ByTime: sc.blocks.byTime}
		sliced := false
		for at := range j.places {
			if at.schedule == sc.served.Place {
				plan := j.planner.Plan(planned, at.delays, j.study.Policies[at.policy], j.study.Watermarks[at.watermark])
				j.ledgers[at], sliced = newLedger(plan, sc.test.Periods, j.models.metric.HigherIsBetter), sliced || plan.Sliced
			}
		}
		if sliced {
			sc.whole.slicing = newSlicing(sc.test, sc.whole, cut)
		}
		if sliced && sc.segments != nil {
			sc.segments.slicing = newSlicing(sc.test, sc.segments, cut)
		}
	}
}

// An account is a pipeline's ledger as it stands, with the method of its intervals.
type account struct {
	book   *ledger
	means  *figures
	sc     *schedule
	method outage.Method
	// shorter is the same policy at a watermark that outages have struck, if none has struck this one.
	shorter *account
}

func (j *Judge) account(at place) *account {
	book := j.ledgers[at]
	a := &account{book: book, means: book.means(), sc: j.schedules[at.schedule]}
	a.method = book.plan.Settle(a.figure(differCost, 0), a.figure(changeCost, 0), j.models.count())
	if a.method.Unstruck() && at.watermark > 0 {
		at.watermark--
		before := j.account(at)
		if before = cmp.Or(before.shorter, before); before.method.Struck() {
			a.shorter, a.method = before, a.method.BoundedBy(before.method)
		}
	}
	return a
}

// figure gathers one part of a cost. A count of rows becomes a share.
func (a *account) figure(c cost, part int) outage.Figure {
	parts, scale, weights := len(a.means[c.points()]), 1.0, []float64(nil)
	g, own := a.sc.whole, 0
	if c >= segmentDifferCost && c <= segmentFlipsCost {
		g, own = a.sc.segments, part
	}
	ofMetric := slices.Contains([]cost{changeCost, segmentChangeCost, variantCost, gainCost}, c)
	if !ofMetric {
		scale = float64(len(g.rows[own]))
	}
	switch {
	case a.means[c.cells()] == nil:
	case !ofMetric:
		weights = g.slicing.of(g.slicing.rows, own)
	case c == segmentChangeCost:
		weights = g.slicing.of(a.sc.truth(0).segments.weights(), own)
	default:
		weights = a.sc.truth(0).whole.weights()
	}
	f := outage.Figure{OfMetric: ofMetric, Mean: a.means.at(c.points(), part) / scale, Draws: a.means.part(c.draws(), part, parts)}
	if weights != nil {
		f.Slices = redraw.Series{Values: a.means.part(c.cells(), part, parts), Weights: weights}
	}
	if histories := a.book.histories[c]; part < len(histories) {
		h := histories[part]
		f.SeedVariance = h.variances / float64(len(h.values))
		for _, value := range h.values {
			f.Seeds = append(f.Seeds, value/scale)
		}
	}
	if a.shorter != nil {
		f.Shorter = new(a.shorter.figure(c, part))
	}
	return f
}

// estimate returns one part of a cost, which is NaN if it was not measured, and its interval.
func (a *account) estimate(c cost, part int) (float64, results.Interval) {
	interval, _ := a.method.Interval(a.figure(c, part))
	return a.means.at(c.points(), part), interval
}

// spread returns the intervals of all rows, or of one segment's.
func (a *account) spread(differ, change cost, part, rows int) results.Spread {
	d, c := a.figure(differ, part), a.figure(change, part)
	if !slices.ContainsFunc(d.Draws, isNumber) {
		d.Draws, c.Draws = nil, nil
	}
	return a.method.Spread(d, c, rows)
}

// decisions returns the alerts and flips of all rows, or of one segment's.
func (a *account) decisions(alerts, flips cost, part, rows int, alertsTrue float64) results.Decisions {
	count := func(c cost) (float64, results.Interval) {
		n, shares := a.estimate(c, part)
		return n, shares.OfRows(rows)
	}
	d := results.Decisions{AlertsTrue: alertsTrue}
	d.Alerts, d.AlertsInterval = count(alerts)
	d.Flips, d.FlipsInterval = count(flips)
	return d
}

// variant returns the figures of one of a pipeline's variants, which are NaN if it has no such one.
func (a *account) variant(k int) (rowsDiffer, metricChange float64, change results.Interval) {
	metricChange, change = a.estimate(variantCost, k)
	return a.means.at(variantDiffer, k), metricChange, change
}

// MoreWorlds lists the worlds to judge next, where those so far held too few outages.
func (j *Judge) MoreWorlds() (worlds []world.ID) {
	have, want := make([]int, len(j.study.Delays)), make([]int, len(j.study.Delays))
	for at := range j.places {
		if book := j.ledgers[at]; book.plan.Over == results.OverSeeds {
			have[at.delays] = len(book.seeds)
			want[at.delays] = max(want[at.delays], j.account(at).method.Seeds(*j.study.Seeds))
		}
	}
	for delays := range want {
		for seed := have[delays]; seed < want[delays]; seed++ {
			worlds = append(worlds, world.ID{Delays: delays, Seed: seed})
		}
	}
	return worlds
}

// explain says in a run how its intervals were taken. settled holds the pipelines by their delays.
func (j *Judge) explain(run *results.Run, settled [][]outage.Settled) {
	run.Outages = j.planner.Outages()
	if !slices.ContainsFunc(j.schedules, func(sc *schedule) bool { return sc.blocks.redraws != nil || sc.blocks.byTime }) {
		return
	}
	for k, pipelines := range settled {
		notes, doubts := j.planner.Explain(k, pipelines)
		run.Method.Intervals, run.Doubts = append(run.Method.Intervals, notes...), append(run.Doubts, doubts...)
	}
}

// noteBadDays takes a seed's costs in each period.
func (l *ledger) noteBadDays(seed int, f *figures) {
	if f[periodDiffer] != nil {
		shares := slices.Clone(f[periodDiffer])
		for p, rows := range l.periods.Rows {
			shares[p] /= float64(rows)
		}
		l.badDiffer.Add(seed, l.periods.Starts, shares)
	}
	losses := make([]float64, len(f[periodChange]))
	for p, change := range f[periodChange] {
		losses[p] = results.Method{HigherIsBetter: l.higherIsBetter}.Loss(change)
	}
	l.badLoss.Add(seed, l.periods.Starts, losses)
}
