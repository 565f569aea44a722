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
}

// An Interest holds all that a timeline will be asked about.
type Interest struct {
	// Cutoffs rise. They are also the only moments that may be passed to [Timeline.Newest].
	Cutoffs []int64
	// Grids give more cutoffs, at the starts of their cells.
	Grids []span.Grid
}

// NewRecorder starts the timeline of a job on an engine. A nil interest keeps every stage.
//
// Kafka Streams differs from the others twice over: its job's lateness is a grace
// period that comes before a result is sent, and each partition is a task of its own.
// epochal is as in [Timeline].
func NewRecorder(rules Rules, jobLateness int64, tasks int, epochal bool, interest *Interest) *Recorder {
	r := &Recorder{rules: rules, interest: interest, grace: jobLateness - rules.Lateness, needed: true, level: span.Always, placed: 1}
	r.timeline.Stages = []Stage{{At: span.Always, Closed: span.Always, Arrival: span.Always}}
	r.timeline.Epochal = epochal
	if interest != nil {
		r.readings = interest.Cutoffs
	}
	for task := 0; tasks > 1 && task < tasks; task++ {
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
	}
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

// Take records the next event to arrive. push hands it to the tracker, and
// returns what its task had closed when it came.
func (r *Recorder) Take(arrival int64, turn uint32, partition int32, push func() (closed int64)) {
	if r.timeline.Tasks == nil {
		r.place(arrival, turn, span.Add(push(), -r.grace))
		return
	}
	r.place(arrival, turn, span.Never)
	push()
	// The same event again moves nothing, and meets what the first has closed.
	closed := span.Add(push(), -r.grace)
	if closed < r.levels[partition] {
		return
	}
	stages := r.timeline.Stages
	same := stages[len(stages)-1]
	r.timeline.Stages = append(stages, Stage{At: same.At, Closed: same.Closed, Arrival: span.Never})
	r.timeline.Tasks[partition] = append(r.timeline.Tasks[partition], Closing{len(stages), closed})
	r.needed, r.levels[partition] = true, r.windowLevel(closed)
}

// place makes an event the first of each stage that has none yet, and that it has met.
func (r *Recorder) place(arrival int64, turn uint32, met int64) {
	for stages := r.timeline.Stages; r.placed < len(stages) && stages[r.placed].Closed <= met; r.placed++ {
		stages[r.placed].Arrival, stages[r.placed].Turn = arrival, turn
	}
}

// Timeline returns what has been recorded.
func (r *Recorder) Timeline() *Timeline { return &r.timeline }
