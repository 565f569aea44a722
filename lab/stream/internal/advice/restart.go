package advice

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// perPeriod returns some events as a share of those in one period.
func (t *tuner) perPeriod(n, outOf int64) float64 {
	return float64(max(n, 0)) / float64(max(outOf, 1)) * float64(t.timeline.periods)
}

// allowForStop adds what the stop in the budget costs to each of an answer's points.
func (t *tuner) allowForStop(job policies.Job, found *answer) error {
	job, err := t.Stopped(job, t.budget)
	if err != nil {
		return err
	}
	stopped, err := t.measure(job)
	if err != nil {
		return err
	}
	defer stopped.close()
	shortest, err := t.shortest(job, stopped)
	if shortest.delay > found.shortest.delay || !t.allows(shortest.count) {
		found.shortest = shortest
	}
	for i := range found.losses.points {
		p := &found.losses.points[i]
		p.besides += t.perPeriod(stopped.points[i].lost-p.lost, p.outOf)
	}
	return err
}

// mixesPartitions reports whether the order in which a job reads its partitions can cost it events.
func mixesPartitions(job policies.Job) bool {
	shared := job.WatermarkAt == policies.AfterSource && job.Parallelism < job.Partitions
	return job.Partitions > 1 && (job.Repartitions || shared || job.Idle > 0) || job.MaxOffsets > 0
}

// tryRestarts says what a cold start and a stop cost the advised job.
func (t *tuner) tryRestarts(job policies.Job, found answer, out *results.Tuning) error {
	advice := out.Deploy
	if advice == nil || !t.Timed() || job.Batch != "" || job.Restarts() {
		return nil
	}
	job.ColdStart = true
	cold, err := t.tryColdStart(job, false)
	if advice.ColdStart = cold; err != nil || cold.WithinBudget && !mixesPartitions(job) {
		return err
	}
	job.ColdStart = false
	survived, failed, err := t.longestStop(job, found, &out.Stops)
	slices.SortFunc(out.Stops, func(a, b results.StopPoint) int { return cmp.Compare(a.StopS, b.StopS) })
	out.Stops = slices.Compact(out.Stops)
	if err != nil || failed == 0 && cold.WithinBudget {
		return err
	}
	advice.SurvivesStopS = new(survived.Seconds())
	advice.Cure, err = t.cure(job, found, failed)
	return err
}

// tryColdStart replays a job on the log's first million events or so, which it must hold in memory.
func (t *tuner) tryColdStart(job policies.Job, rekeyed bool) (*results.ColdStart, error) {
	most := min(1_000_000, 10_000_000/job.Window.Overlap()) // fewer, where each is in many windows
	part, sample := feed.Span{First: span.Always, Last: span.Never}, t.Survey().Sample
	if all := t.Tape.Len(); all > most && len(sample) > 0 {
		part.Last = sample[(int64(len(sample))*most+all-1)/all-1].Arrival
	}
	tried, err := t.Worse(t.ctx, job, results.StreamBudget{}, events.Trial{Part: &part, Rekeyed: rekeyed})
	// The first events of a log may lose more than all do on average, even with no backlog.
	cold := &results.ColdStart{Lost: tried.Lost, OutOf: tried.OutOf, LostShare: tried.LostShare, PeakState: tried.PeakState, WithinBudget: t.allows(count{tried.Lost, tried.OutOf})}
	if job.ColdStart = false; err == nil && !cold.WithinBudget && part.Last != span.Never {
		tried, err = t.Worse(t.ctx, job, results.StreamBudget{}, events.Trial{Part: &part})
		cold.WithinBudget = cold.Lost <= tried.Lost
	}
	return cold, err
}

// afterStop returns the share that a period with a stop loses. It replays only the stretch of the log around a stop, with the stop and without it.
func (t *tuner) afterStop(job policies.Job, found answer, length time.Duration, rekeyed bool) (float64, error) {
	stopped := job
	stopped.Down = t.BusiestStop(length)
	margin := (2*(job.Delay()+job.Reach()+job.Idle) + length/4 + 10*job.Trigger).Microseconds()
	trial := events.Trial{Part: &feed.Span{First: stopped.Down.At - margin, Last: stopped.Down.End() + margin}, Rekeyed: rekeyed}
	if job.MaxOffsets > 0 { // it may take long to catch up
		trial.Part.Last = span.Never
	}
	var live, down results.Replayed
	err := t.together(
		func() (err error) { live, err = t.Worse(t.ctx, job, results.StreamBudget{}, trial); return err },
		func() (err error) { down, err = t.Worse(t.ctx, stopped, results.StreamBudget{}, trial); return err },
	)
	return found.deployed.LostShare + t.perPeriod(down.Lost-live.Lost, found.deployed.OutOf), err
}

// longestStop returns the longest round stop that a job survives, and the next. That is 0 if it survives one as long as a period.
func (t *tuner) longestStop(job policies.Job, found answer, tried *[]results.StopPoint) (survived, failed time.Duration, err error) {
	longest := min(t.timeline.period, events.Length(t.timeline.Span))
	stops := slices.DeleteFunc(span.LadderUpTo(longest), func(d time.Duration) bool { return d < time.Second || d > longest })
	fails := func(i int) bool {
		share := 1.0
		if err == nil {
			share, err = t.afterStop(job, found, stops[i], false)
			*tried = append(*tried, results.StopPoint{StopS: stops[i].Seconds(), LostShare: share})
		}
		return share > *t.budget.MaxLost
	}
	// Short stops cost little to try, so it strides up from the shortest.
	const stride = 6
	from := 0
	for from+stride < len(stops) && !fails(from+stride-1) {
		from += stride
	}
	first := from + sort.Search(min(stride, len(stops)-from), func(i int) bool { return fails(from + i) })
	if first > 0 {
		survived = stops[first-1]
	}
	if first < len(stops) {
		failed = stops[first]
	}
	return survived, failed, err
}

// cure returns the first change that gets a job through a cold start, and through a stop that it does not survive.
func (t *tuner) cure(job policies.Job, found answer, stop time.Duration) (string, error) {
	atSource, apart, uncapped, awake := job, job, job, job
	atSource.WatermarkAt, apart.Parallelism, uncapped.MaxOffsets, awake.Idle = policies.AtSource, job.Partitions, 0, 0
	for _, c := range []struct {
		applies, rekeyed bool
		job              policies.Job
		words            string
	}{
		{job.WatermarkAt == policies.AfterSource, false, atSource, "take the watermark at the source (--watermark-at source)"},
		{job.WatermarkAt == policies.AfterSource, false, apart, "give each partition a subtask of its own"},
		{job.MaxOffsets > 0, false, uncapped, "leave out maxOffsetsPerTrigger (--max-offsets)"},
		{job.Repartitions, true, job, "partition the topic by the job's own key"},
		{job.Idle > 0, false, awake, "leave out the idle timeout while the job catches up"},
	} {
		if !c.applies {
			continue
		}
		share, err := t.afterStop(c.job, found, max(stop, time.Second), c.rekeyed)
		if err != nil {
			return "", err
		}
		c.job.ColdStart = true
		if cold, err := t.tryColdStart(c.job, c.rekeyed); err != nil || cold.WithinBudget && share <= *t.budget.MaxLost {
			return c.words, err
		}
	}
	return "", nil
}
