package advice

import (
	"cmp"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
)

// measureWaits gives each round watermark of a job with a gauge its median wait, in
// one pass. A delay only moves the watermark's course back, so a window fires when
// the undelayed watermark is that far past its end. The windows are those of the
// survey's sample of events.
func (t *tuner) measureWaits(job policies.Job) ([]*float64, error) {
	type firing struct {
		mark, end int64
		rung      int
	}
	if job.KafkaIO {
		return nil, nil
	}
	undelayed := job.WithDelay(0)
	var firings []firing
	for _, end := range t.sampledEnds(undelayed) {
		for i, delay := range t.rungs {
			firings = append(firings, firing{span.Add(end, (delay + undelayed.HeldFor()).Microseconds()), end, i})
		}
	}
	slices.SortFunc(firings, func(a, b firing) int { return cmp.Compare(a.mark, b.mark) })

	only := int32(-1)
	oneTask := job.Traits().Tasks() // each has its own stream time, so the first to have an event speaks for all
	if oneTask {
		undelayed.Partitions, undelayed.Repartitions = 1, false
	}
	waits := make([][]int64, len(t.rungs))
	tracker, err := policies.NewTracker(undelayed, func(at, closed int64) {
		for ; len(firings) > 0 && firings[0].mark <= closed; firings = firings[1:] {
			if f := firings[0]; !t.Placeholder(at) {
				waits[f.rung] = append(waits[f.rung], span.Add(at, -f.end))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	// Unless it keeps a partition awake or starts a batch or the timer, an event that is
	// older than the next firing can bring none about.
	needsAll, started := job.Idle > 0 || job.Batch != "" || job.Restarts(), false
	err = t.play(job, func(c *events.Chunk) {
		for i := 0; i < len(c.Events) && len(firings) > 0; i++ {
			e := &c.Events[i]
			if oneTask && !started {
				only = e.Partition
			}
			if (only < 0 || e.Partition == only) && (needsAll || !started || e.Time >= firings[0].mark-time.Millisecond.Microseconds()) {
				tracker.Push(*e)
				started = true
			}
		}
	})
	tracker.Finish()
	medians := make([]*float64, len(waits))
	for i, w := range waits {
		if slices.Sort(w); len(w) > 0 {
			medians[i] = new(span.Duration(w[len(w)/2]).Seconds())
		}
	}
	return medians, err
}

// sampledEnds returns the end of a window for each sampled event, once each.
func (t *tuner) sampledEnds(job policies.Job) (ends []int64) {
	for _, e := range t.Survey().Sample {
		_, end := job.WindowOf(e.Time)
		ends = append(ends, end)
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}
