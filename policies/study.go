package policies

import (
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
)

// InStudy returns the job that a study runs, with tumbling windows of a size and
// with the study's watermark as its [Job.Delay].
func (j Job) InStudy(window, watermark time.Duration) (Job, error) {
	if r := j.Traits(); r.Grace && j.Lateness > 0 {
		return j, setting.Errorf("lateness", "%s has only a grace period, which is the study's watermark: leave out {lateness}", r.Title)
	} else if r.Grace {
		j.Emit = EmitFinal
	}
	j.Window.Size = window
	j = j.WithDelay(watermark)
	return j, j.Validate()
}

// Plan makes a job a [Policy], with the stream's tumbling windows for each entity.
//
// The result for a cutoff is sent when the engine would close a window that
// ends there, in its slowest task if it has several. It counts the events
// before the cutoff that the engine had accepted by then.
func (j Job) Plan(s *Stream, watermark time.Duration) (Plan, error) {
	j.Zone, j.Window.Offset, j.Partitions = s.Zone, s.Offset, 0
	for _, p := range s.Partition {
		j.Partitions = max(j.Partitions, int(p)+1)
	}
	rules := timeline.Rules{Windows: s.windows(), Lateness: j.Lateness.Microseconds(), Backfill: span.Grid{Size: j.Backfill, Zone: s.Zone}}
	follower, err := j.Follow([]time.Duration{watermark}, rules, nil)
	if err != nil {
		return Plan{}, err
	}
	events := s.events()
	events.Turn = make([]int64, len(s.Time))
	for turn, i := range s.Order() {
		partition := timeline.Place(s.Partition, int(i))
		events.Turn[i] = int64(turn)
		follower.Take(Record{Time: s.Time[i], Arrival: s.Arrival[i], Turn: int64(turn), Partition: partition, Task: partition})
	}
	timelines, err := follower.Finish()
	if err != nil {
		return Plan{}, err
	}
	t := &timelines[0]
	plan := Plan{
		First:  func(from int, cutoffs []int64) { t.First(rules, events, 0, from, cutoffs) },
		Sent:   t.Sent,
		Newest: t.Newest,
		State:  func() int { return t.Held(rules, events).Peak() },
	}
	if j.Lateness > 0 {
		plan.Final = func(from int, cutoffs []int64) { t.First(rules, events, rules.Lateness, from, cutoffs) }
	}
	return plan, nil
}

// Lead returns how far the engine's mark is beyond the newest event time less the delay.
func (r Traits) Lead() time.Duration { return span.Duration(r.ahead) }
