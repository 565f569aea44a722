package policies

import (
	"cmp"

	"github.com/latelab/latelab/internal/span"
)

// A RowSummary tells how a join or a deduplication fared on a whole log, beside
// a batch job over the same log.
type RowSummary struct {
	Job Job

	Events  int64 // rows read
	Dropped int64 // those that the engine refused as late

	Rows      int64 // that the job sent
	BatchRows int64 // that the batch job sends
	Lacking   int64 // rows of the batch job that the job will never send
	Wrong     int64 // rows of the job that the batch job does not send

	// Delay is how long rows waited for the watermark: a padded row from the end
	// of its range, and a row of Flink SQL's deduplication from its event time.
	// All others are sent as soon as they are found.
	Delay Spread
	Stall Stall // of the rows that wait; a join's range counts as its window

	PeakState int // the most rows, or ids, held at once
}

// Lost returns the number of rows that the output lacks or has wrongly.
func (s RowSummary) Lost() int64 { return s.Lacking + s.Wrong }

// A rowJob is what a join and a deduplication have in common: a watermark, the
// rows of type R on their way out, and the accounts.
type rowJob[R any] struct {
	tracker
	emit   func(row R, at, batch int64)
	unsent []R   // the rows of the current micro-batch
	swept  int64 // the mark that the state was last swept by

	margin  func(Margin) // nil unless measuring
	sorter  Sorter
	summary RowSummary
	waits   waits
	held    int
}

func (r *rowJob[R]) start(job Job, op operator, sorter Sorter, inputs ...input) {
	r.tracker, r.summary.Job, r.swept = newTracker(job, op, inputs...), job, span.Always
	r.sorter = cmp.Or[Sorter](sorter, &memorySorter{})
}

// watermark returns what the engine calls its watermark.
func (r *rowJob[R]) watermark() int64 { return r.shown(r.mark) }

// judge moves the clock on to a row, and returns its time as the engine takes it and its fate.
func (r *rowJob[R]) judge(e *Event, dropsLate bool) (int64, Fate) {
	r.arrive(e)
	r.waits.arrived(&r.tracker)
	r.summary.Events++
	t, w := r.rules.eventTime(e.Time), r.watermark()
	switch {
	case r.tooFarAhead(t):
		r.summary.Dropped++
		return t, SetAside
	case t > w:
		return t, OnTime
	case dropsLate && (t < w || r.rules.rows == sparkRows):
		r.summary.Dropped++
		return t, Discarded
	}
	return t, AcceptedLate
}

// needsFor returns the least delay at which a row that has just been judged is not dropped as late.
func (r *rowJob[R]) needsFor(t int64, fate Fate) int64 {
	switch {
	case fate == SetAside:
		return Never
	case r.rules.rows == sparkRows: // its watermark is whole milliseconds, and its times are not
		return r.needsBefore(toMillisecond(span.Add(t, millisecond-1)))
	}
	return r.needsBefore(span.Add(t, r.rules.tick))
}

// needsBefore returns the least delay at which the watermark would not have reached a time.
func (r *rowJob[R]) needsBefore(t int64) int64 {
	return r.needs(r.mark, span.Add(t, -r.rules.shown), r.summary.Job.Delay())
}

// overhear takes a row that the job's filter removes.
func (r *rowJob[R]) overhear(e *Event, partition int32) {
	r.arrive(e)
	r.waits.arrived(&r.tracker)
	r.tracker.overhear(e, partition)
}

// A passed is what a row takes from its event to the windows of the next stage.
type passed struct {
	time      int64
	value     float64
	group     int32
	nullGroup bool
}

func passedOf(e *Event, t int64) passed { return passed{t, e.Value, e.Group, e.NullGroup} }

func (r *rowJob[R]) hold(change int) {
	r.held += change
	r.summary.PeakState = max(r.summary.PeakState, r.held)
}

// mustSweep reports whether the state is to be swept by a mark. Spark does so after
// each micro-batch, and Flink only when the mark has risen.
func (r *rowJob[R]) mustSweep(mark int64) bool {
	rose := mark > r.swept
	r.swept = mark
	return rose || r.rules.Batched
}

// send emits a row that an event has brought about; in Spark, when its micro-batch runs.
func (r *rowJob[R]) send(row R) {
	if r.rules.Batched {
		r.unsent = append(r.unsent, row)
	} else {
		r.sendNow(row)
	}
}

func (r *rowJob[R]) sendNow(row R) {
	r.summary.Rows++
	if r.emit != nil {
		r.emit(row, r.now, r.batch)
	}
}

// release emits a row that has waited for the mark since it was complete at end.
// At the end of the log it has stalled, if that took longer than patience.
func (r *rowJob[R]) release(row func(Cause) R, end, patience int64) {
	if r.mark == span.Never {
		r.waits.held(&r.tracker, end, patience, 1)
		r.sendNow(row(ByEndOfLog))
		return
	}
	r.waits.sent(end, r.now, 1)
	r.sendNow(row(ByWatermark))
}

func (r *rowJob[R]) endBatch() {
	for _, row := range r.unsent {
		r.sendNow(row)
	}
	r.unsent = r.unsent[:0]
}

func (*rowJob[R]) nextDue() int64 { return span.Never }

// end ends the log. Flink then closes everything, and Spark nothing.
func (r *rowJob[R]) end() {
	r.drain()
	if !r.rules.Endless {
		r.mark = span.Never
		r.operator.follow(0, r.mark)
	}
}

func (r *rowJob[R]) summed() RowSummary {
	r.summary.Delay, r.summary.Stall = r.waits.delays.spread(), r.waits.stall
	return r.summary
}
