// Package timeline holds an engine's watermark over a whole feed as a plain
// value, from which any part of the feed can read the fates of its own events.
package timeline

import (
	"sort"

	"github.com/latelab/latelab/internal/span"
)

// A Timeline is a feed cut into stages, each of which begins when the watermark rises.
type Timeline struct {
	Stages []Stage
	// Tasks is nil unless each partition closes its own windows, as in Kafka Streams.
	Tasks [][]Closing
	// Queues is nil unless the job has a backlog. It then has one for each partition.
	Queues [][]Stretch
	// Epochal says that the watermark starts at 1970, as Spark's does. It sends no
	// result, but the windows that end by then are closed from the start.
	Epochal bool
}

// A Stage lasts from At until the next one. In it, results have been sent for cutoffs up to Closed.
type Stage struct {
	At, Closed int64
	// Arrival and Turn are those of the first event that comes in it or after it.
	Arrival int64
	Turn    int64
}

// A Closing says that from a stage on, a task has closed the windows that end by Closed.
type Closing struct {
	Stage  int
	Closed int64
}

// Rules say what a job does with the events that its watermark has passed.
type Rules struct {
	Windows span.Grid
	// Lateness is how long a window takes events after its result was sent.
	Lateness int64
	// Backfill times a batch job that puts dropped events back, if its size is above 0.
	Backfill span.Grid
}

// Events are some events of a feed. Its slices hold one value for each.
type Events struct {
	Time, Arrival []int64
	Turn          []int64 // orders equal arrivals
	Key           []int32
	// Partition is that of the topic, and Task the one whose windows take the event. Nil means one for all.
	Partition, Task []int32
}

// Place returns event i's partition or task, from a list of [Events].
func Place(of []int32, i int) int32 {
	if of == nil {
		return 0
	}
	return of[i]
}

// Sent returns when the result for a cutoff is sent, or Never.
func (t *Timeline) Sent(cutoff int64) int64 {
	i := t.reaching(cutoff)
	if i == len(t.Stages) {
		return span.Never
	}
	return t.Stages[i].At
}

// reaching returns the first stage that has closed a cutoff.
func (t *Timeline) reaching(cutoff int64) int {
	return sort.Search(len(t.Stages), func(i int) bool { return t.Stages[i].Closed >= cutoff })
}

// Newest returns the latest cutoff whose result has been sent, once all that happens at a moment is over.
func (t *Timeline) Newest(moment int64) int64 {
	return t.Stages[sort.Search(len(t.Stages), func(i int) bool { return t.Stages[i].At > moment })-1].Closed
}

// Had fills had[i] with the earliest cutoff whose result has event from+i at
// hand, whatever its time, or Never. It is for results as they stand so long
// after they were first sent.
func (t *Timeline) Had(r Rules, e Events, after int64, from int, had []int64) {
	stage := 0
	for k := range had {
		i := from + k
		if had[k] = span.Never; e.Arrival[i] == span.Never {
			continue
		}
		stage = t.stageOf(e, i, stage)
		closed := t.Stages[stage].Closed
		if t.drops(r, e, i, stage) {
			if r.Backfill.Size == 0 {
				continue
			}
			read := e.Arrival[i]
			if t.Queues != nil {
				read = t.stretchOf(e, i).Read
			}
			closed = t.Newest(r.backfillAt(read))
		}
		had[k] = span.Add(span.Add(closed, -after), 1)
	}
}

// First is Had for the earliest cutoff that counts each event, which is always after its time.
func (t *Timeline) First(r Rules, e Events, after int64, from int, first []int64) {
	t.Had(r, e, after, from, first)
	for k, time := range e.Time[from:][:len(first)] {
		first[k] = max(first[k], span.Add(time, 1))
	}
}

// stageOf returns the stage in which event i comes. It is often the guess.
func (t *Timeline) stageOf(e Events, i, guess int) int {
	if t.Queues != nil {
		return t.stretchOf(e, i).Stage
	}
	arrival, turn := e.Arrival[i], e.Turn[i]
	later := func(i int) bool {
		s := &t.Stages[i]
		return s.Arrival > arrival || s.Arrival == arrival && s.Turn > turn
	}
	if !later(guess) && (guess+1 == len(t.Stages) || later(guess+1)) {
		return guess
	}
	return sort.Search(len(t.Stages), later) - 1
}

// drops reports whether event i, which comes in a stage, finds its window closed.
func (t *Timeline) drops(r Rules, e Events, i, stage int) bool {
	closed := t.Stages[stage].Closed
	if t.Tasks != nil {
		task := t.Tasks[e.Task[i]]
		closed = task[sort.Search(len(task), func(k int) bool { return task[k].Stage > stage })-1].Closed
	}
	if t.Epochal {
		closed = max(closed, 0)
	}
	return r.Refuses(e.Time[i], closed)
}

// Refuses reports whether an event's window takes no more events, once so much is closed.
func (r Rules) Refuses(time, closed int64) bool {
	refused := span.Add(closed, -r.Lateness)
	return time < refused && r.Windows.Start(r.Windows.Index(time)+1) <= refused
}

// backfillAt returns when an event that is dropped at a moment is put back.
func (r Rules) backfillAt(dropped int64) int64 {
	_, job := r.Backfill.Cell(dropped - 1)
	return job
}
