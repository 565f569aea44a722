package policies

import (
	"slices"
	"time"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
)

// A Follower plays a study's feed to one job at several watermarks, and records a timeline for each.
type Follower struct {
	job         Job
	rules       timeline.Rules
	plays       []*play // one for each of the job's [Job.Variants]
	first, last int64   // arrivals
}

// A Record is an event as a [Follower] takes it.
type Record struct {
	Time, Arrival int64
	Turn          uint32 // orders equal arrivals
	// Partition is that of the topic. Task is the same, unless the job repartitions.
	Partition, Task int32
}

// A play is a job at one parallelism, with a track for each watermark.
type play struct {
	backlog *delays.Reader[Record] // nil if the job keeps up
	tracks  []track
}

type track struct {
	tracker  *Tracker
	recorder *timeline.Recorder
	dropped  int64 // counted only where plays are compared
}

// Follow starts a job that knows its partitions, with the windows of rules. A nil interest keeps every stage.
func (j Job) Follow(watermarks []time.Duration, rules timeline.Rules, interest *timeline.Interest) (*Follower, error) {
	f := &Follower{job: j, rules: rules, first: span.Never}
	for _, variant := range j.Variants() {
		p := &play{}
		if j.Backlogged() {
			p.backlog = delays.NewReader(variant.Backlog(), func(r Record, at int64) { f.read(p, r, at) })
		}
		for _, watermark := range watermarks {
			job, err := variant.InStudy(rules.Windows.Size, watermark)
			if err != nil {
				return nil, err
			}
			t := track{recorder: job.newRecorder(rules, interest)}
			if t.tracker, err = NewTracker(job, t.recorder.Rose); err != nil {
				return nil, err
			}
			p.tracks = append(p.tracks, t)
		}
		f.plays = append(f.plays, p)
	}
	return f, nil
}

func (j Job) newRecorder(rules timeline.Rules, interest *timeline.Interest) *timeline.Recorder {
	r, shape := j.Traits(), timeline.Shape{Grace: j.Lateness.Microseconds() - rules.Lateness}
	if shape.Epochal = r.initial == 0; r.Tasks() {
		shape.Tasks = j.TaskCount()
	}
	if j.Backlogged() {
		shape.Queues = max(j.Partitions, 1)
	}
	return timeline.NewRecorder(rules, shape, interest)
}

// Take takes the next event to reach the topic.
func (f *Follower) Take(r Record) {
	f.first, f.last = min(f.first, r.Arrival), r.Arrival
	for _, p := range f.plays {
		if p.backlog == nil {
			f.read(p, r, r.Arrival)
		} else {
			p.backlog.Arrive(r, r.Partition, r.Arrival)
		}
	}
}

func (f *Follower) read(p *play, r Record, at int64) {
	e := Event{Time: r.Time, Arrival: at, Partition: r.Task}
	for i := range p.tracks {
		t := &p.tracks[i]
		closed := t.recorder.Take(timeline.Read{Arrival: r.Arrival, Turn: r.Turn, At: at, Partition: r.Partition, Task: r.Task}, func() int64 { return t.tracker.Push(e) })
		if len(f.plays) > 1 && f.rules.Refuses(r.Time, closed) {
			t.dropped++
		}
	}
}

// Finish ends the feed, and returns the timeline at each watermark: of the job's
// variants, that which dropped most. It refuses a stop that lies outside the feed.
func (f *Follower) Finish() ([]timeline.Timeline, error) {
	for _, p := range f.plays {
		if p.backlog != nil {
			p.backlog.Finish()
		}
	}
	timelines := make([]timeline.Timeline, len(f.plays[0].tracks))
	for i := range timelines {
		worse := slices.MaxFunc(f.plays, func(a, b *play) int { return int(a.tracks[i].dropped - b.tracks[i].dropped) }).tracks[i]
		worse.tracker.Finish()
		timelines[i] = *worse.recorder.Timeline()
	}
	return timelines, f.job.CheckStop(f.first, f.last)
}
