// Package outage decides how each pipeline of a study gets its intervals.
//
// Redrawing entities is enough where lateness is independent. Where a log's own
// arrivals have outages, the variation over time is added; where outages are
// simulated, that over seeds. Package redraw has the statistics. This one knows
// what a study's features, schedules and policies mean for them.
package outage

import (
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// A Planner knows the outages of a study's delays.
type Planner struct {
	study   *study.Study
	sources []study.EventSource
	lags    [][]*redraw.Lags // by delays and source, in the first seed; nil where no outage can be
	mu      sync.Mutex       // for lags
}

// NewPlanner looks for outages. sample gives some of a source's events in order
// of time, with their arrivals under the first seed of the study's k-th delays.
func NewPlanner(s *study.Study, sample func(source, k int) ([]redraw.Lag, error)) (*Planner, error) {
	p := &Planner{study: s, sources: s.EventSources(), lags: make([][]*redraw.Lags, len(s.Delays))}
	for k := range p.lags {
		p.lags[k] = make([]*redraw.Lags, len(p.sources))
		for i, source := range p.sources {
			if !source.KeepsLogged(k) && !source.HasOutages(k) {
				continue
			}
			lags, err := sample(i, k)
			if err != nil {
				return nil, err
			}
			p.lags[k][i] = redraw.NewLags(lags)
		}
	}
	return p, nil
}

// Outages lists those of each delay model.
func (p *Planner) Outages() []results.Outage {
	var all []results.Outage
	for k, bySource := range p.lags {
		for i, lags := range bySource {
			if lags == nil {
				continue
			}
			for _, o := range lags.Outages() {
				found := results.Outage{Delays: p.study.Delays[k].Name, From: time.UnixMicro(o.From).UTC(), To: time.UnixMicro(o.To).UTC()}
				if len(p.sources) > 1 {
					found.Source = p.sources[i].Name
				}
				all = append(all, found)
			}
		}
	}
	return all
}

// logged returns the lags of each source whose logged arrivals the k-th delays keep, by source.
func (p *Planner) logged(k int) iter.Seq2[int, *redraw.Lags] {
	return func(yield func(int, *redraw.Lags) bool) {
		for i, source := range p.sources {
			if source.KeepsLogged(k) && !yield(i, p.lags[k][i]) {
				return
			}
		}
	}
}

func (p *Planner) drawsOutages(k int) bool {
	return slices.ContainsFunc(p.sources, func(source study.EventSource) bool { return source.DrawsOutages(k) })
}

// A Schedule is what the planner needs to know of one.
type Schedule struct {
	study.Schedule
	Cutoffs []int64 // the test cutoffs, rising
	Slices  Slices
	// Redrawn says that there are intervals over entities, to which outages can be added.
	Redrawn bool
	// ByTime says that there are too few entities for that, so that the intervals are over time alone.
	ByTime bool
}

// A Plan says how one pipeline's intervals are taken.
type Plan struct {
	// Over is results.OverTime, results.OverSeeds or empty.
	Over string
	// Sliced asks for the figures of each slice of time. A pipeline that needs none
	// itself has them too if it may be compared with one that does.
	Sliced bool

	byTime   bool
	slices   Slices
	exposure redraw.Exposure
	lookBack float64 // in slices; it may be +Inf
}

// Plan decides for a pipeline under the study's k-th delays.
func (p *Planner) Plan(sc Schedule, k int, policy study.Policy, watermark study.Duration) Plan {
	plan := Plan{slices: sc.Slices, byTime: sc.ByTime}
	if p.study.RedrawStated() || !sc.Redrawn && !sc.ByTime {
		return plan
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, lags := range p.logged(k) {
		plan.Sliced = plan.Sliced || lags.Shared()
		policy := p.sources[i].Under(policy)
		job := job{sc, policy, p.sources[i].Wait(watermark).Micros(), p.sources[i].Window.Grid(p.study.Zone()), p.lookBack(i, policy)}
		x := lags.Exposure(redraw.Job{Wait: job.harmless(), AllHarm: job.allHarm(), Due: job.due})
		if !x.Exposed {
			continue
		}
		plan.Over = results.OverTime
		plan.exposure.Outages += x.Outages
		plan.exposure.Countless = plan.exposure.Countless || x.Countless
		plan.exposure.Unequal = max(plan.exposure.Unequal, x.Unequal)
		plan.lookBack = max(plan.lookBack, job.lookBackInSlices())
	}
	if sc.ByTime {
		plan.exposure.Countless = plan.exposure.Countless || plan.Over == ""
		plan.Over, plan.Sliced = results.OverTime, true
		for i := range p.sources {
			plan.lookBack = max(plan.lookBack, job{Schedule: sc, lookBack: p.lookBack(i, p.sources[i].Under(policy))}.lookBackInSlices())
		}
	}
	if plan.Over == "" && p.drawsOutages(k) {
		plan.Over, plan.Sliced = results.OverSeeds, false
	}
	return plan
}

// lookBack returns for how long a policy goes on missing an event that came late, or span.Never.
func (p *Planner) lookBack(source int, policy study.Policy) int64 {
	if policy.Kind == "kept" {
		return 0
	}
	longest := span.Never
	if reach, bounded := p.study.LookBack(source); bounded {
		longest = reach.Micros()
	}
	if policy.Backfill > 0 {
		longest = min(longest, policy.Backfill.Microseconds())
	}
	return longest
}

// A job is how one pipeline takes one source.
type job struct {
	Schedule
	policy   study.Policy
	wait     int64
	windows  span.Grid
	lookBack int64
}

// harmless returns the longest lag that does the job no harm. An engine's
// watermark stands still through any outage, so its answers on time grow stale.
func (j job) harmless() int64 {
	if !j.policy.FixedWait() && j.OnTime() {
		return 0
	}
	return j.wait
}

// allHarm returns how much later still an event is when it can do no more harm: it is then sure to be dropped.
func (j job) allHarm() int64 {
	if j.policy.Kind == "kept" || j.harmless() < j.wait {
		return span.Never
	}
	return span.Add(j.windows.Size.Microseconds(), j.policy.Lateness.Microseconds())
}

// due returns the moment by which an event must arrive for no test row to miss it.
func (j job) due(t int64) int64 {
	wait := j.harmless()
	// The first answer that needs the event goes out after the wait, or at a cutoff that far on.
	var next int
	due := span.Never
	if j.OnTime() {
		if next = span.Search(j.Cutoffs, span.Add(t, wait+1)); next < len(j.Cutoffs) {
			due = j.Cutoffs[next]
		}
	} else if next = span.Search(j.Cutoffs, t+1); next < len(j.Cutoffs) {
		due = span.Add(j.Cutoffs[next], wait)
	}
	if due == span.Never || j.policy.Kind == "kept" {
		return due
	}
	if j.lookBack > 0 && j.Cutoffs[next] > span.Add(t, span.Add(j.lookBack, wait)) {
		return due // no feature looks back to it, unless it is still on its way
	}
	_, end := j.windows.Cell(t)
	return min(due, span.Add(end, span.Add(wait, j.policy.Lateness.Microseconds())))
}

func (j job) lookBackInSlices() float64 {
	if j.lookBack == span.Never {
		return math.Inf(1)
	}
	return float64(j.lookBack) / float64(j.Slices.Step)
}
