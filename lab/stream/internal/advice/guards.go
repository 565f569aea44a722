package advice

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// This file adds the settings that a log calls for, and tries the jobs that stand beside the advice.

// guard returns a limit on how far ahead an event's time may be, and how many of the log's events pass it.
// It leaves room for ordinary clocks, and sets aside no more than the budget allows,
// unless those are so few or so far ahead that no watermark should wait for them.
func (t *tuner) guard() (limit time.Duration, beyond int64) {
	const least, stray, absurd = 10 * time.Second, 3, time.Hour
	ladder, ahead, all := span.Ladder(), t.Survey().Ahead, t.Survey().Events
	beyondOf := func(d time.Duration) (n int64) {
		rung, _ := slices.BinarySearch(ladder, d)
		for _, count := range ahead[min(rung+1, len(ahead)):] {
			n += count
		}
		return n
	}
	ordinary := slices.IndexFunc(ladder, func(d time.Duration) bool { return beyondOf(d) <= max(all/100, stray) })
	if ordinary < 0 {
		return 0, 0
	}
	for limit = span.RoundUp(max(2*ladder[ordinary], least)); ; limit = span.RoundUp(limit + 1) {
		if beyond = beyondOf(limit); beyond <= stray || t.allows(count{beyond, all}) || limit >= absurd {
			return limit, beyond
		}
	}
}

// guarded adds the guard to a job that has none, if some event is from the future.
func (t *tuner) guarded(job policies.Job) policies.Job {
	if limit, beyond := t.guard(); job.MaxAhead == 0 && t.Timed() && beyond > 0 {
		job.MaxAhead = limit
	}
	return job
}

// withIdle tunes the job again with an idle timeout, if a partition was silent for long.
// It returns the better answer, and the one with the timeout.
func (t *tuner) withIdle(job policies.Job, without answer) (answer, *results.TunedJob, error) {
	const shortest = 5 * time.Second // a consumer's own pauses must not look like silence
	silence, _ := t.Silences()
	if job.Idle > 0 || job.Partitions < 2 && !job.Joins() || !t.Timed() || job.KafkaIO || !job.Traits().Waits() || silence.Length < 2*shortest {
		return without, nil, nil
	}
	timeout, err := t.idleTimeout(job, shortest)
	if err != nil || silence.Length < 2*timeout && without.within() {
		return without, nil, err
	}
	// Once the others are idle, one fast clock alone would set the watermark.
	if job.Idle = timeout; job.MaxAhead == 0 {
		job.MaxAhead, _ = t.guard()
	}
	with, err := t.solve(job)
	if err != nil {
		return without, nil, err
	}
	trial := tuned(with.deployed)
	if with.within() && (!without.within() || 2*with.deployed.LongestWaitS < without.deployed.LongestWaitS) {
		with, without = without, with
	}
	with.losses.close()
	return without, trial, nil
}

// idleTimeout returns a round timeout that a partition in ordinary use does not
// reach: twice the silence that only one event in a thousand breaks.
func (t *tuner) idleTimeout(job policies.Job, shortest time.Duration) (time.Duration, error) {
	heard := slices.Repeat([]int64{span.Never}, 2*max(job.Partitions, job.Join.RightPartitions))
	silences := t.newRungCounts()
	err := t.Tape.Play(t.ctx, func(c *events.Chunk) error {
		for i := range c.Events {
			e := &c.Events[i]
			last := &heard[2*e.Partition+int32(c.Origin(i).Side)]
			if *last < e.Arrival-shortest.Microseconds()/2 {
				silences.add(e.Arrival - *last)
			}
			*last = e.Arrival
		}
		return nil
	})
	rare := max(t.Tape.Len()/1000, 1)
	rung := slices.IndexFunc(silences.lost(), func(longer int64) bool { return longer <= rare })
	if rung < 0 {
		rung = len(t.rungs) - 1
	}
	return span.RoundUp(max(2*t.rungs[rung], shortest)), err
}

// withLateness replays the job with a short watermark, and the rest of its wait
// as allowed lateness. It returns nil if the job cannot allow any.
func (t *tuner) withLateness(job policies.Job) (*results.TunedJob, error) {
	const sooner = 10 // times, for the first result
	delay := job.Delay()
	job.Lateness += delay
	if !job.Gauged() || delay == 0 || job.Traits().Grace || job.Emit == policies.EmitFinal || job.Validate() != nil {
		return nil, nil
	}
	tried, err := t.Judge(t.ctx, job.WithDelay(span.RoundDown(delay/sooner)), t.budget)
	return tuned(tried), err
}

func (t *tuner) current(q Question) (*results.TunedJob, error) {
	if !q.Current {
		return nil, nil
	}
	tried, err := t.Judge(t.ctx, q.Job, t.budget)
	current := tuned(tried)
	current.WorstPeriod = tried.WorstOf(t.timeline.period, t.budget)
	return current, err
}

// confluentDelay is the fixed tolerance of SOURCE_WATERMARK(), the default of Confluent Cloud for Apache Flink.
const confluentDelay = 180 * time.Millisecond

func (t *tuner) confluent(found answer) (*results.LossPoint, error) {
	if !found.losses.exact || !found.deployed.Job.Traits().Subtasks {
		return nil, nil
	}
	c, err := t.lossAt(found.losses, confluentDelay)
	return &results.LossPoint{WatermarkS: confluentDelay.Seconds(), Lost: c.lost, LostShare: c.share()}, err
}
