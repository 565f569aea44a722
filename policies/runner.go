package policies

import (
	"cmp"

	"github.com/latelab/latelab/internal/span"
)

// A Runner runs any [Job], through all of its stages.
type Runner struct {
	job     Job
	joiner  *Joiner
	dedup   *Deduplicator
	machine *Machine
	batch   *batchTwin // nil unless the windows of a staged job are compared
}

// Hooks are what a [Runner] reports to, and what it works with. Any may be nil.
type Hooks struct {
	Result func(*Result)
	Pair   func(Pair)
	Sent   func(Sent)
	// Refused is told of each row that the windows of a staged job refuse, by the number of its left event.
	Refused func(row int64, fate Fate, watermark int64)
	// Wrong is told of each window that differs from a batch job's, once the log has ended.
	Wrong func(WrongWindow)
	// Margin is told what each event or row needs, unless the job is [Job.Gauged].
	Margin func(Margin)

	// CompareWindows asks for each window to be held to a batch job's. Joins and deduplication always are.
	CompareWindows bool
	// Sorter keeps what that needs, in place of memory.
	Sorter Sorter
	// Placeholder is as in [Machine.Placeholders].
	Placeholder func(t int64) bool
	// GroupTask gives Kafka Streams' task for each [Event.Group], if the windows need a repartition.
	GroupTask func(group int32) int32
}

// Start makes the job's operators.
func (j Job) Start(h Hooks) (r *Runner, err error) {
	if err := j.Validate(); err != nil {
		return nil, err
	}
	r = &Runner{job: j}
	if !j.Joins() && !j.Deduplicates() {
		if r.machine, err = NewMachine(j, h.Result); err != nil {
			return nil, err
		}
		r.machine.margin, r.machine.book.onWrong = h.Margin, h.Wrong
		if r.machine.Placeholders(h.Placeholder); h.CompareWindows {
			r.machine.Spill(h.Sorter)
		} else {
			r.machine.Forget()
		}
		return r, nil
	}
	var next *stage
	if j.Staged() {
		if next, err = r.startWindows(h); err != nil {
			return nil, err
		}
		h.Pair, h.Sent = next.pairs(h.Pair), next.sents(h.Sent)
	}
	var first *tracker
	if j.Joins() {
		if r.joiner, err = NewJoiner(j, h.Sorter, h.Pair); err != nil {
			return nil, err
		}
		r.joiner.margin, r.joiner.waits.placeholder, first = h.Margin, h.Placeholder, &r.joiner.tracker
	} else {
		if r.dedup, err = NewDeduplicator(j, h.Sorter, h.Sent); err != nil {
			return nil, err
		}
		r.dedup.margin, r.dedup.waits.placeholder, first = h.Margin, h.Placeholder, &r.dedup.tracker
	}
	if next != nil {
		next.attach(first)
	}
	return r, nil
}

// Push takes the next event to arrive, with a number of the caller's choice. It returns
// the event's fate in the first stage, and the watermark that it met there.
// One that the job's filter removes has no fate, and counts for nothing.
func (r *Runner) Push(side Side, row int64, e *Event) (fate Fate, watermark int64) {
	if r.batch != nil {
		r.batch.Push(side, row, e)
	}
	switch {
	case e.Filtered && r.joiner != nil:
		r.joiner.overhear(e, r.joiner.partitionOf(side, e))
	case e.Filtered && r.dedup != nil:
		r.dedup.overhear(e, e.Partition)
	case e.Filtered:
		r.machine.overhear(e)
	case r.joiner != nil:
		return r.joiner.Push(side, row, *e)
	case r.dedup != nil:
		return r.dedup.Push(row, *e)
	default:
		return r.machine.push(e)
	}
	return OnTime, span.Always
}

// PushUsual is a quicker Push for as many of the next events as it returns. Those are all [OnTime].
func (r *Runner) PushUsual(events []Event) int {
	if r.joiner != nil || r.dedup != nil {
		return 0
	}
	return r.machine.takeUsual(events)
}

// An Outcome tells how each of a job's stages fared. Those that it lacks are nil.
type Outcome struct {
	Join    *JoinSummary
	Dedup   *DedupSummary
	Windows *Summary
}

// Finish ends the log and sums up the run. Its only errors are the sorter's. Call it once.
func (r *Runner) Finish() (o Outcome, err error) {
	if r.joiner != nil {
		o.Join = new(JoinSummary)
		*o.Join, err = r.joiner.Finish()
	}
	if r.dedup != nil {
		o.Dedup = new(DedupSummary)
		*o.Dedup, err = r.dedup.Finish()
	}
	if r.machine != nil {
		o.Windows = new(r.machine.Finish())
		err = cmp.Or(err, r.machine.Err())
	}
	if r.batch != nil {
		err = cmp.Or(err, r.batch.compare(o.Windows, r.machine.book.onWrong))
	}
	return o, err
}

// Rows returns the summary of the join or the deduplication, or nil.
func (o Outcome) Rows() *RowSummary {
	switch {
	case o.Join != nil:
		return &o.Join.RowSummary
	case o.Dedup != nil:
		return &o.Dedup.RowSummary
	}
	return nil
}

// Events counts those that the job took in.
func (o Outcome) Events() int64 {
	if rows := o.Rows(); rows != nil {
		return rows.Events
	}
	return o.Windows.Events()
}

// Loss returns what the last stage lacks or has wrongly, out of what a batch job's has.
// That is events for windows alone, and else rows.
func (o Outcome) Loss() (lost, outOf int64) {
	if o.Windows != nil {
		lost, outOf = o.Windows.Lost(), o.Windows.Events()
	}
	if rows := o.Rows(); rows != nil {
		lost, outOf = lost+rows.Lost(), rows.BatchRows
	}
	return lost, outOf
}

// Waits returns how long the last stage's results waited, and those that it still held at the end.
func (o Outcome) Waits() (Spread, Stall) {
	rows := o.Rows()
	switch {
	case o.Windows == nil:
		return rows.Delay, rows.Stall
	case rows != nil && rows.Stall.Oldest > o.Windows.Stall.Oldest && rows.Stall.Stalled > 0: // they never reached the windows
		return o.Windows.Delay, rows.Stall
	}
	return o.Windows.Delay, o.Windows.Stall
}

// MostHeld adds up the most that each stage held at once.
func (o Outcome) MostHeld() (entries int) {
	if o.Windows != nil {
		entries = o.Windows.PeakState
	}
	if rows := o.Rows(); rows != nil {
		entries += rows.PeakState
	}
	return entries
}
