package serve

import (
	"cmp"
	"slices"
	"sync"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/policies"
)

// Arrived is a shard's events as they arrive in one world.
type Arrived struct {
	*world.Shard
	delays.Arrivals
	job   *Job
	world *world.World

	stream policies.Stream // with the times that events claim
	// With wrong clocks, byStamp orders each key's events by the time that they claim.
	byStamp      []int32
	sortedStamps []int64

	held sync.Map // how long a fixed wait holds a window → func() timeline.Held
}

// Arrive draws when a shard's events arrive in a world.
func (j *Job) Arrive(events *world.Shard, w *world.World) (*Arrived, error) {
	arrivals, err := events.Draw(w)
	if err != nil {
		return nil, err
	}
	a := &Arrived{Shard: events, Arrivals: arrivals, job: j, world: w}
	window := events.Source.Window
	a.stream = policies.Stream{Time: events.Time, Arrival: a.At, Entity: events.Key.Of, Window: window.D(), Offset: window.Offset.D(), Zone: j.Study.Zone()}
	a.stream.Order = sync.OnceValue(func() []int32 {
		return rank.By(a.At, slices.DeleteFunc(rank.By(events.Turn(), nil), func(i int32) bool { return a.At[i] == span.Never }))
	})
	if a.Stamp != nil {
		a.stream.Time = a.Stamp
		a.sortStamps()
	}
	return a, nil
}

// Claimed returns the time stamped on each event.
func (a *Arrived) Claimed() []int64 { return a.stream.Time }

// sortStamps orders equal stamps as equal times are: by logged arrival, and then as the log has them.
func (a *Arrived) sortStamps() {
	a.byStamp = rank.Identity(len(a.Stamp))
	turn := a.Turn()
	for key := range int32(len(a.Key.Names)) {
		from, to := a.Of(key)
		slices.SortFunc(a.byStamp[from:to], func(i, k int32) int {
			order := cmp.Compare(a.Stamp[i], a.Stamp[k])
			if order == 0 && a.Arrival != nil {
				order = cmp.Compare(a.Arrival[i], a.Arrival[k])
			}
			return cmp.Or(order, cmp.Compare(turn[i], turn[k]))
		})
	}
	a.sortedStamps = rank.Gather(a.Stamp, a.byStamp)
}

// A plan is what one pipeline does with a shard's events.
type plan struct {
	answer, final *view // final is nil if results are never corrected
	sent          func(cutoff int64) int64
	newest        func(moment int64) int64
	held          func() timeline.Held // nil if it is not known
	wait          int64
}

// A view is a pipeline's results as they stand at some point after they were sent.
type view struct {
	// first is as in [policies.Plan]. had is like it, but may give a cutoff that is not after the event.
	first, had func(from int, cutoffs []int64)
}

// plan works out what the study's k-th policy does at its i-th watermark.
func (a *Arrived) plan(k, i int) (plan, error) {
	s := a.job.Study
	p, wait := a.Source.Policies[k], a.Source.Wait(s.Watermarks[i])
	if p.Engine() {
		return a.enginePlan(p, a.Timeline(a.world, k, i), wait), nil
	}
	policy := a.job.Custom[p.Kind]
	if p.Builtin() {
		policy = p.Build()
	}
	given, err := policy.Plan(&a.stream, wait.D())
	switch {
	case err != nil:
		return plan{}, s.Errorf("policies", "%s: %w", p.Name, err)
	case given.First == nil:
		return plan{}, s.Errorf("policies", "the plan of %s has no First function", p.Name)
	case p.Builtin():
		return a.fixedPlan(p, given, wait), nil
	}
	return customPlan(given, wait.Micros()), nil
}

func (a *Arrived) enginePlan(p study.Policy, t *timeline.Timeline, wait study.Duration) plan {
	rules := world.Rules(a.job.Study, a.Source, p)
	events := timeline.Events{Time: a.stream.Time, Arrival: a.At, Turn: a.Turn(), Key: a.Key.Of}
	if t.Tasks != nil || t.Queues != nil {
		events.Partition, events.Task = a.Places(p, a.Index.Key)
	}
	after := func(lateness int64) *view {
		return &view{
			first: func(from int, cutoffs []int64) { t.First(rules, events, lateness, from, cutoffs) },
			had:   func(from int, cutoffs []int64) { t.Had(rules, events, lateness, from, cutoffs) },
		}
	}
	out := plan{answer: after(0), sent: t.Sent, newest: t.Newest, wait: wait.Micros()}
	out.held = func() timeline.Held { return t.Held(rules, events) }
	if rules.Lateness > 0 {
		out.final = after(rules.Lateness)
	}
	return out
}

func (a *Arrived) fixedPlan(p study.Policy, given policies.Plan, wait study.Duration) plan {
	// An event that counts from the moment after its time was at hand as soon as it came.
	read := func(first func(int, []int64), after study.Duration) *view {
		return &view{first, func(from int, cutoffs []int64) {
			first(from, cutoffs)
			for k, cutoff := range cutoffs {
				if cutoff == a.stream.Time[from+k]+1 {
					cutoffs[k] = min(cutoff, span.Add(a.At[from+k], -after.Micros()))
				}
			}
		}}
	}
	open := wait + study.Duration(p.Lateness)
	out := plan{answer: read(given.First, wait), sent: given.Sent, newest: given.Newest, wait: wait.Micros()}
	if given.Final != nil {
		out.final = read(given.Final, open)
	}
	held, _ := a.held.LoadOrStore(open, sync.OnceValue(func() timeline.Held {
		return timeline.HeldByClock(a.Source.Window.Grid(a.job.Study.Zone()), open.Micros(), timeline.Events{Time: a.stream.Time, Arrival: a.At, Key: a.Key.Of})
	}))
	out.held = held.(func() timeline.Held)
	return out
}

// customPlan fills in what a Go program's plan leaves out. Such a policy is always given the whole log.
func customPlan(given policies.Plan, wait int64) plan {
	out := plan{answer: &view{given.First, given.First}, sent: given.Sent, newest: given.Newest, wait: wait}
	if given.Final != nil {
		out.final = &view{given.Final, given.Final}
	}
	if out.sent == nil {
		out.sent = policies.FixedWait(wait).Sent
	}
	if out.newest == nil {
		out.newest = policies.FixedWait(wait).Newest
	}
	if given.State != nil {
		out.held = func() timeline.Held { return timeline.Held{{By: int32(given.State())}} }
	}
	return out
}

// described returns the moment that the row served at each cutoff describes, or
// nil if that is always the cutoff itself.
func (a *Arrived) described(sc study.Schedule, onTime bool, p plan, cutoffs []int64) []int64 {
	if !onTime && sc.Refresh == 0 {
		return nil
	}
	moments := slices.Clone(cutoffs)
	for i := 0; onTime && i < len(moments); i++ {
		moments[i] = min(p.newest(moments[i]), moments[i])
	}
	if sc.Refresh > 0 {
		grid := world.Refreshes(a.job.Study, a.Source, sc)
		for i := span.Search(moments, span.Always+1); i < len(moments); i++ {
			moments[i], _ = grid.Cell(moments[i])
		}
	}
	if slices.Equal(moments, cutoffs) {
		return nil
	}
	return moments
}

// Counted reports, for each of a key's events, whether a pipeline counts it in its answer for a row.
func (a *Arrived) Counted(sc study.Schedule, policy, watermark int, key int32, f *frame.Frame, row int32, inclusive bool) ([]bool, error) {
	p, err := a.plan(policy, watermark)
	if err != nil {
		return nil, err
	}
	cutoff := f.Time[row]
	asOf := cutoff
	if sc.AtArrivals() {
		m := a.momentsOnArrival(sc, p, f.LogRow[row], cutoff)
		cutoff, asOf = m.described, m.asOf
	} else if moments := a.described(sc, sc.OnTime(), p, []int64{cutoff}); moments != nil {
		cutoff, asOf = moments[0], moments[0]
	}
	from, to := a.Of(key)
	first, counted := make([]int64, to-from), make([]bool, to-from)
	p.answer.had(from, first)
	until := slices.Repeat([]int64{span.Never}, to-from)
	if a.Changed(key) {
		until = a.Replace(key, first)
	}
	for k, t := range a.stream.Time[from:to] {
		counted[k] = first[k] <= asOf && asOf < until[k] && (t < cutoff || inclusive && t == cutoff)
	}
	return counted, nil
}
