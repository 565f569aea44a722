// Package advice finds the job to deploy: the watermark that keeps another period
// within a budget, with the guards that the log calls for.
//
// For each event it finds the least watermark that saves it (losses.go, gauge.go).
// From those come the shortest watermark for this log (search.go), and the one that
// holds on other periods (holds.go). The whole job is then replayed.
package advice

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A Question is a fitted job, whose delay is sought, and a budget that limits its loss.
type Question struct {
	Job    policies.Job
	Budget results.StreamBudget
	Period time.Duration // that the budget is for; 0 lets the log decide
	// Current asks for what the job's own delay costs too.
	Current bool
	// AdviceOnly leaves out all that stands beside the advice.
	AdviceOnly bool
}

// A tuner holds one log, and tries jobs on it.
type tuner struct {
	*events.Recording
	ctx        context.Context
	budget     results.StreamBudget
	timeline   timeline
	adviceOnly bool
	rungs      []time.Duration // the round watermarks that are worth trying
}

// An answer is a job with its watermark. If none is within the budget, it is the nearest miss.
type answer struct {
	losses   *losses
	shortest point
	holding  point // the round watermark that holds on other periods
	deployed results.Replayed
	lateness *results.TunedJob // the same wait as allowed lateness, if that was tried beside it
}

func (a answer) within() bool { return len(a.deployed.Breaches) == 0 }

// Tune answers a question from a recording. It also returns the replay of the job that it names.
func Tune(ctx context.Context, r *events.Recording, q Question) (_ *results.Tuning, deployed results.Replayed, err error) {
	t := &tuner{Recording: r, ctx: ctx, budget: q.Budget, adviceOnly: q.AdviceOnly}
	if t.timeline, err = cutTimeline(r.Arrivals(), q.Period); err != nil {
		return nil, deployed, err
	}
	job := t.guarded(q.Job)
	t.rungs = span.LadderUpTo(t.longestUseful(job))
	found, err := t.solve(job)
	if err != nil {
		return nil, deployed, err
	}
	defer func() { found.losses.close() }()
	out := &results.Tuning{
		Log: r.Name(), Engine: job.Engine, Events: r.Tape.Len() + r.Untimed(), Budget: q.Budget, PeriodS: t.timeline.period.Seconds(), Timed: r.Timed(),
		Breaches: []results.Breach{}, Stops: []results.StopPoint{},
	}
	if found, out.WithIdle, err = t.withIdle(job, found); err != nil {
		return nil, deployed, err
	}
	if !found.losses.exact {
		out.Replays = r.Replays()
	}
	out.Job, out.Lost, out.LostShare = found.deployed.Job, found.shortest.lost, found.shortest.share()
	out.Job.Parallelism = job.Parallelism // the advice is for either, if none was given
	if found.within() {
		out.WatermarkS, out.Deploy, out.Normal = new(found.shortest.delay.Seconds()), t.advice(found), t.normal(found, q.Period)
	} else {
		out.Nearest, out.Breaches = tuned(found.deployed), found.deployed.Breaches
		out.Lost, out.LostShare = found.deployed.Lost, found.deployed.LostShare
	}
	if q.AdviceOnly {
		return out, found.deployed, nil
	}
	out.Curve = curve(found)
	return out, found.deployed, t.together(
		func() error { return t.tryRestarts(out.Job, found, out) }, // the longest goes first
		func() error { out.Periods, out.Backtest = t.backtest(found); return nil },
		func() (err error) { out.Causes, err = t.causes(found, q.Job); return err },
		func() (err error) {
			if out.Deploy != nil {
				if out.WithLateness = found.lateness; found.lateness == nil {
					out.WithLateness, err = t.withLateness(found.deployed.Job)
				}
			}
			return err
		},
		func() (err error) { out.Confluent, err = t.confluent(found); return err },
		func() (err error) { out.Current, err = t.current(q); return err },
	)
}

// together runs tasks on as many cores as are free.
func (t *tuner) together(tasks ...func() error) error {
	return t.Pool.Each(t.ctx, len(tasks), func(i int) error { return tasks[i]() })
}

// longestUseful returns a watermark so long that only a placeholder, or an event
// from further in the future than the log is long, could make it lose anything.
func (t *tuner) longestUseful(job policies.Job) time.Duration {
	arrivals, times := t.Arrivals(), t.Times()
	if job.KafkaIO {
		times.Last = max(times.Last, arrivals.Last)
	}
	if t.Timed() {
		times.Last = min(times.Last, span.Add(arrivals.Last, max(events.Length(arrivals), time.Hour).Microseconds()))
	}
	return events.Length(times) + job.Reach() + time.Millisecond
}

// solve finds a job's watermark, and replays it. Where the job has no parallelism, it is for the worse.
func (t *tuner) solve(job policies.Job) (found answer, err error) {
	for _, variant := range job.Variants() {
		next, err := t.solveOne(variant)
		if err != nil {
			found.losses.close()
			return found, err
		}
		if found.losses == nil || cmp.Or(cmp.Compare(next.holding.delay, found.holding.delay), cmp.Compare(next.holding.lost, found.holding.lost)) > 0 {
			found, next = next, found
		}
		if next.losses != nil && next.shortest.delay > found.shortest.delay {
			found.shortest = next.shortest
		}
		next.losses.close()
	}
	// The watermark that holds is nearly always deployed, so a spare core starts on what stands beside it.
	var deployed results.Replayed
	var lateness *results.TunedJob
	holding := job.WithDelay(found.holding.delay)
	err = t.together(
		func() (err error) { deployed, err = t.deploy(job, found); return err },
		func() (err error) {
			if !t.adviceOnly && found.losses.exact && len(job.Variants()) == 1 {
				lateness, err = t.withLateness(holding)
			}
			return err
		},
	)
	if found.deployed = deployed; err != nil {
		found.losses.close()
	} else if deployed.Job.Delay() == holding.Delay() {
		found.lateness = lateness
	}
	return found, err
}

func (t *tuner) solveOne(job policies.Job) (found answer, err error) {
	if found.losses, err = t.measure(job); err != nil {
		return found, err
	}
	if found.shortest, err = t.shortest(job, found.losses); err == nil && t.budget.SurviveS != nil {
		err = t.allowForStop(job, &found)
	}
	if err != nil {
		found.losses.close()
		return found, err
	}
	found.holding = t.holding(found.losses, t.timeline.allBlocks(), found.shortest.delay)
	return found, nil
}

// deploy replays the watermark that holds. Waits and state grow with the watermark, so if
// that one passes their limits, it steps back as far as the shortest. An estimate may instead fall short.
func (t *tuner) deploy(job policies.Job, found answer) (tried results.Replayed, err error) {
	shortest := found.shortest.delay
	judge := func(delay time.Duration) bool {
		tried, err = t.Judge(t.ctx, job.WithDelay(delay), t.budget)
		return err != nil || len(tried.Breaches) == 0
	}
	if !t.allows(found.shortest.count) {
		judge(shortest)
		return tried, err
	}
	if judge(found.holding.delay) {
		return tried, err
	}
	if limit := tried.Breaches[0].Limit; limit == "max_lost" || limit == "survive_s" {
		if judge(span.RoundUp(found.holding.delay + 1)) {
			return tried, err
		}
	}
	if judge(shortest); err != nil || len(tried.Breaches) > 0 {
		return tried, err
	}
	best := tried
	between := slices.DeleteFunc(slices.Clone(t.rungs), func(d time.Duration) bool { return d <= shortest || d >= found.holding.delay })
	for between = slices.Insert(between, 0, roundUp(shortest, 100*time.Millisecond), roundUp(shortest, time.Second)); len(between) > 0 && err == nil; {
		if middle := len(between) / 2; judge(between[middle]) {
			best, between = tried, between[middle+1:]
		} else {
			between = between[:middle]
		}
	}
	return best, err
}

// roundUp returns the first multiple of step that is at least d.
func roundUp(d, step time.Duration) time.Duration { return (d + step - 1) / step * step }

// tuned describes a job that was replayed.
func tuned(tried results.Replayed) *results.TunedJob {
	job := tried.Job
	t := &results.TunedJob{WatermarkS: job.Delay().Seconds(), IdleS: job.Idle.Seconds(), MaxAheadS: job.MaxAhead.Seconds(), StreamCost: tried.StreamCost, WithinBudget: len(tried.Breaches) == 0}
	if !job.Traits().Grace {
		t.LatenessS = job.Lateness.Seconds()
	}
	if tried.Windows != nil {
		t.Revisions = tried.Windows.Revisions
	}
	return t
}

func (t *tuner) advice(found answer) *results.Advice {
	delay := found.deployed.Job.Delay()
	a := &results.Advice{TunedJob: *tuned(found.deployed), Holds: t.newRedraws(t.timeline.allBlocks()).holds(found.losses.atMost(delay)), NeedsS: t.needsMore(found)}
	if delay < found.holding.delay {
		a.HoldsAtS = new(found.holding.delay.Seconds())
	}
	return a
}

// needsMore returns how much more log it takes to tell whether the advice holds, in seconds, or nil.
func (t *tuner) needsMore(found answer) *float64 {
	// If none of n events is lost, the share may still be 3/n. And the longest lags show only in a log that is much longer than they are.
	const fewestLost, spans, fewestEvents = 3, 4, 1000
	whole, job := events.Length(t.timeline.Span), found.deployed.Job
	wanted := float64(fewestEvents)
	if *t.budget.MaxLost > 0 {
		wanted = fewestLost / *t.budget.MaxLost
	}
	needed := max(spans*(job.Delay()+job.Reach()).Seconds(), whole.Seconds()*wanted/float64(max(found.deployed.OutOf, 1)))
	if needed <= whole.Seconds() {
		return nil
	}
	return new(span.RoundUp(span.FromSeconds(needed) - whole).Seconds())
}

// normal says what later dumps should look like. They are taken to be a period long, and by default at most a day.
func (t *tuner) normal(found answer, period time.Duration) results.Normal {
	whole := events.Length(t.timeline.Span)
	longest, _ := t.Silences()
	n := results.Normal{
		Gapless: t.Source().OffsetGaps() == 0, Partitions: t.Heard(), Span: min(cmp.Or(period, span.Day), whole).Truncate(time.Second), Silence: roundUp(longest.Length+1, time.Second),
		Wait: roundUp(span.FromSeconds(found.deployed.LongestWaitS)+1, time.Second), Keyed: found.deployed.Job.Key != "" && t.Keyless() == 0, Topics: t.Topics(),
	}
	p := found.losses.atMost(found.deployed.Job.Delay())
	n.Loss = new(max(text.Round(t.newRedraws(t.timeline.allBlocks()).unlucky(p), 2), *t.budget.MaxLost))
	quietest := float64(t.Survey().Events)
	for i := 0; i < t.timeline.periods && t.timeline.periods > 1; i++ {
		from, to := t.timeline.slicesOf(i)
		quietest = min(quietest, float64(t.Survey().Events*sum(p.slices[from:to]).outOf)/float64(max(sum(p.slices).outOf, 1)))
	}
	n.Events = int(quietest * float64(n.Span) / float64(max(min(t.timeline.period, whole), 1)))
	return n
}
