package policies

import (
	"math"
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

// NewRecorder starts the timeline of a job that [Job.InStudy] gave.
func (j Job) NewRecorder(rules timeline.Rules, interest *timeline.Interest) *timeline.Recorder {
	r, tasks := j.Traits(), 1
	if r.Tasks() {
		tasks = j.Partitions
	}
	return timeline.NewRecorder(rules, j.Lateness.Microseconds(), tasks, r.initial == 0, interest)
}

// Plan makes a job a [Policy], with the stream's tumbling windows for each entity.
//
// The result for a cutoff is sent when the engine would close a window that
// ends there, in its slowest task if it has several. It counts the events
// before the cutoff that the engine had accepted by then.
func (j Job) Plan(s *Stream, watermark time.Duration) (Plan, error) {
	job, err := j.InStudy(s.Window, watermark)
	if err != nil {
		return Plan{}, err
	}
	job.Zone, job.Window.Offset, job.Partitions = s.Zone, s.Offset, 0
	for _, p := range s.Partition {
		job.Partitions = max(job.Partitions, int(p)+1)
	}
	rules := timeline.Rules{Windows: s.windows(), Lateness: j.Lateness.Microseconds(), Backfill: span.Grid{Size: j.Backfill, Zone: s.Zone}}
	recorder := job.NewRecorder(rules, nil)
	tracker, err := NewTracker(job, recorder.Rose)
	if err != nil {
		return Plan{}, err
	}
	events := s.events()
	events.Turn = make([]uint32, len(s.Time))
	for turn, i := range s.Order() {
		event := s.event(i)
		events.Turn[i] = uint32(turn)
		recorder.Take(event.Arrival, uint32(turn), event.Partition, func() int64 { return tracker.Push(event) })
	}
	tracker.Finish()
	t := recorder.Timeline()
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

// event returns event i with no key or value.
func (s *Stream) event(i int32) Event {
	e := Event{Time: s.Time[i], Arrival: s.Arrival[i], Value: math.NaN()}
	if s.Partition != nil {
		e.Partition = s.Partition[i]
	}
	return e
}
