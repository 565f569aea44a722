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
	job   Job
	rules timeline.Rules
	plays []*play // one for each of the job's [Job.Variants]
	first Record  // its arrival is Never until one has come
	last  int64   // arrival
}

// A Record is an event as a [Follower] takes it.
type Record struct {
	Time, Arrival int64
	Turn          int64 // orders equal arrivals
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
	f := &Follower{job: j, rules: rules, first: Record{Arrival: span.Never}}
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
	if f.last = r.Arrival; f.first.Arrival == span.Never {
		f.first = r
	}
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

// A Span is what a follower has recorded of some of a feed's arrivals. Its slices are by variant, then by watermark.
type Span struct {
	Timelines [][]timeline.Timeline
	Dropped   [][]int64
	First     Record
	Last      int64
}

// EndSpan ends the follower's part of the feed, which may be the last.
func (f *Follower) EndSpan(endsFeed bool) Span {
	s := Span{Timelines: make([][]timeline.Timeline, len(f.plays)), Dropped: make([][]int64, len(f.plays)), First: f.first, Last: f.last}
	for k, p := range f.plays {
		if p.backlog != nil {
			p.backlog.Finish()
		}
		for _, t := range p.tracks {
			if endsFeed {
				t.tracker.Finish()
			}
			s.Timelines[k], s.Dropped[k] = append(s.Timelines[k], *t.recorder.Timeline()), append(s.Dropped[k], t.dropped)
		}
	}
	return s
}

// Join returns the timeline at each watermark of a whole feed, from its spans: of the job's
// variants, that which dropped most. It refuses a stop that lies outside the feed.
func (f *Follower) Join(spans ...Span) ([]timeline.Timeline, error) {
	all := spans[0]
	for _, next := range spans[1:] {
		for k, timelines := range next.Timelines {
			for i, t := range timelines {
				all.Timelines[k][i].Append(t, next.First.Arrival, next.First.Turn)
				all.Dropped[k][i] += next.Dropped[k][i]
			}
		}
	}
	timelines := slices.Clone(all.Timelines[0])
	for i := range timelines {
		worse := 0
		for k, dropped := range all.Dropped {
			if dropped[i] > all.Dropped[worse][i] {
				worse = k
			}
		}
		timelines[i] = all.Timelines[worse][i]
	}
	return timelines, f.job.CheckStop(all.First.Arrival, all.Last) // a job that stops has only one span
}

// Finish is Join for a follower that has had the whole feed.
func (f *Follower) Finish() ([]timeline.Timeline, error) { return f.Join(f.EndSpan(true)) }

// Trackers yields those of all variants and watermarks, which are all that passes from one event to the next, unless the job is [Job.Backlogged].
func (f *Follower) Trackers(yield func(*Tracker) bool) {
	for _, p := range f.plays {
		for _, t := range p.tracks {
			if !yield(t.tracker) {
				return
			}
		}
	}
}
