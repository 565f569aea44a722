package timeline

import "github.com/latelab/latelab/internal/span"

// A Recorder makes a [Timeline] from what a tracker of the watermark reports.
//
// A watermark may rise with every event. Given an [Interest], the recorder keeps
// only the stages that decide something for it, so that a timeline's size follows
// the cutoffs and the windows, and not the events.
type Recorder struct {
	timeline Timeline
	rules    Rules
	interest *Interest
	grace    int64

	needed   bool    // the newest stage must be kept
	level    int64   // the next stage is needed if it closes this
	levels   []int64 // likewise for each task
	placed   int     // the stages before this one know their first event
	readings []int64 // the cutoffs that are not yet in the past
	inNewest []int32 // the queues that have a stretch in the newest stage
}

// An Interest holds all that a timeline will be asked about.
type Interest struct {
	// Cutoffs rise. They are also the only moments that may be passed to [Timeline.Newest].
	Cutoffs []int64
	// Grids give more cutoffs, at the starts of their cells.
	Grids []span.Grid
}

// A Shape is what a timeline must know of its job.
type Shape struct {
	// Grace is a wait that comes before a result is sent, beside the watermark's own.
	Grace int64
	// Tasks counts those that close their own windows, and Queues the partitions of a backlog.
	Tasks, Queues int
	Epochal       bool // as in [Timeline]
}

// NewRecorder starts a timeline. A nil interest keeps every stage.
func NewRecorder(rules Rules, shape Shape, interest *Interest) *Recorder {
	r := &Recorder{rules: rules, interest: interest, grace: shape.Grace, needed: true, level: span.Always, placed: 1}
	r.timeline.Stages = []Stage{{At: span.Always, Closed: span.Always, Arrival: span.Always}}
	if r.timeline.Epochal = shape.Epochal; shape.Queues > 0 {
		r.timeline.Queues = make([][]Stretch, shape.Queues)
	}
	if interest != nil {
		r.readings = interest.Cutoffs
	}
	for task := 0; shape.Tasks > 1 && task < shape.Tasks; task++ {
		r.timeline.Tasks = append(r.timeline.Tasks, []Closing{{0, span.Always}})
		r.levels = append(r.levels, span.Always)
	}
	return r
}

// Rose is for the tracker to call whenever its slowest task closes more.
func (r *Recorder) Rose(at, closed int64) {
	for len(r.readings) > 0 && r.readings[0] < at {
		r.readings, r.needed = r.readings[1:], true
	}
	stages := r.timeline.Stages
	if !r.needed {
		stages = stages[:len(stages)-1]
		r.placed = min(r.placed, len(stages))
		r.fold(len(stages))
	}
	r.inNewest = r.inNewest[:0]
	closed = span.Add(closed, -r.grace)
	r.timeline.Stages = append(stages, Stage{At: at, Closed: closed, Arrival: span.Never})
	r.needed = closed >= r.level
	if r.needed && r.interest != nil {
		r.level = r.levelAfter(closed)
	}
}

// levelAfter returns the next value of Closed at which anything of interest is sent, or closes for good.
func (r *Recorder) levelAfter(closed int64) int64 {
	level := r.windowLevel(closed)
	for _, wait := range []int64{0, r.rules.Lateness} {
		if i := span.Search(r.interest.Cutoffs, span.Add(closed, 1-wait)); i < len(r.interest.Cutoffs) {
			level = min(level, span.Add(r.interest.Cutoffs[i], wait))
		}
		for _, grid := range r.interest.Grids {
			_, end := grid.Cell(span.Add(closed, -wait))
			level = min(level, span.Add(end, wait))
		}
	}
	return level
}

func (r *Recorder) windowLevel(closed int64) int64 {
	_, end := r.rules.Windows.Cell(span.Add(closed, -r.rules.Lateness))
	return span.Add(end, r.rules.Lateness)
}

// A Read is an event as a job reads it, at a moment that may be after its arrival.
type Read struct {
	Arrival, At     int64
	Turn            int64
	Partition, Task int32
}

// Take records the next event that the job reads. push hands it to the tracker, and
// returns what its task had closed when it came. Take returns that too, less any grace.
func (r *Recorder) Take(e Read, push func() (closed int64)) (met int64) {
	if r.timeline.Tasks == nil {
		met = span.Add(push(), -r.grace)
		r.place(e, met)
		return met
	}
	r.place(e, span.Never)
	met = span.Add(push(), -r.grace)
	// The same event again moves nothing, and meets what the first has closed.
	closed := span.Add(push(), -r.grace)
	if closed < r.levels[e.Task] {
		return met
	}
	stages := r.timeline.Stages
	same := stages[len(stages)-1]
	r.timeline.Stages = append(stages, Stage{At: same.At, Closed: same.Closed, Arrival: span.Never})
	r.timeline.Tasks[e.Task] = append(r.timeline.Tasks[e.Task], Closing{len(stages), closed})
	r.needed, r.levels[e.Task] = true, r.windowLevel(closed)
	return met
}

// place makes an event the first of each stage that has none yet, and that it has met.
func (r *Recorder) place(e Read, met int64) {
	for stages := r.timeline.Stages; r.placed < len(stages) && stages[r.placed].Closed <= met; r.placed++ {
		stages[r.placed].Arrival, stages[r.placed].Turn = e.Arrival, e.Turn
	}
	if r.timeline.Queues != nil {
		r.enqueue(e, r.placed-1)
	}
}

// Timeline returns what has been recorded.
func (r *Recorder) Timeline() *Timeline { return &r.timeline }
