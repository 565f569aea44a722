package policies

import (
	"cmp"
	"math"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// A tracker follows a job's mark as events arrive, and tells an operator when it
// moves. It knows nothing of windows or keys. Its clock runs on arrival times, and
// times what happens between events: idleness, Flink's timer and micro-batches.
//
// For each event, call arrive, then judge the event by the mark, then call hear.
type tracker struct {
	rules    Traits
	operator operator

	parts  partitions
	slots  []int32 // each partition's place among those marks
	delays []int64 // how far each mark trails its newest event
	valve  valve   // nil unless Flink's subtasks can differ from one
	mark   int64   // the least mark of any task
	// highest is the greatest mark of any partition, which last rose at advancedAt.
	highest, advancedAt int64

	now int64
	// alarm is the latest arrival that can be taken with nothing to do first.
	alarm   int64
	started bool

	idle     int64 // 0 if partitions never go idle
	kafkaIO  bool
	maxAhead int64

	cold   bool
	stopAt int64 // Never if the job will not stop
	race   *race // nil unless a restarted job's timer has yet to tick

	ticks  span.Grid // Flink's timer, if its size is above 0
	period int64     // that size
	tickAt int64     // the next tick that could change anything, or Never

	numbered  bool
	trigger   time.Duration
	batch     int64 // the number of the current micro-batch
	batchAt   int64 // when it runs, or Never if none is planned
	batchMark int64 // the mark that it will evict by
}

// An operator is what a job does with its events: windows, a join or a deduplication.
type operator interface {
	// follow gives a task its mark, which may not have moved.
	follow(task int32, mark int64)
	// endBatch is called when a micro-batch runs, before it moves the mark.
	endBatch()
	// nextDue returns the least mark at which there is something to do, or Never.
	nextDue() int64
}

// An input is one stream that a job reads.
type input struct {
	partitions int
	delay      time.Duration
}

// newTracker starts a valid job. The partitions of its inputs are numbered in one run.
func newTracker(job Job, op operator, inputs ...input) tracker {
	r := job.Traits()
	t := tracker{
		rules: r, operator: op, mark: r.initial, highest: span.Always, now: span.Always, alarm: span.Always,
		kafkaIO: job.KafkaIO, tickAt: span.Never,
		cold: job.ColdStart, stopAt: span.Never, maxAhead: job.MaxAhead.Microseconds(),
		numbered: job.numbered(), trigger: job.Trigger, batchAt: span.Never, batchMark: r.initial,
	}
	for _, in := range inputs {
		t.lay(job, in)
	}
	if job.Down.For > 0 {
		t.stopAt = job.Down.At
	}
	t.parts = newPartitions(len(t.delays), r.initial)
	if len(t.delays) > 1 { // a lone partition's mark stands whether it is idle or not
		t.idle = job.Idle.Microseconds()
	}
	if timer := job.Timer(); timer > 0 {
		t.ticks.Size = timer + timerSlip
		t.period = t.ticks.Size.Microseconds()
	}
	return t
}

// timerSlip is how much longer than its interval Flink's timer takes for each tick.
const timerSlip = time.Millisecond

// arrive moves the clock on to an event. An arrival before the last one is taken as equal to it.
func (t *tracker) arrive(e *Event) {
	if t.mustWake(e) {
		t.wake(e)
	}
	t.now = max(t.now, e.Arrival)
}

func (t *tracker) mustWake(e *Event) bool { return e.Arrival > t.calmUntil() }

// calmUntil returns the last arrival for which there is no need to wake.
func (t *tracker) calmUntil() int64 {
	if t.numbered || t.kafkaIO || t.race != nil {
		return span.Always
	}
	return min(t.alarm, t.stopAt-1)
}

// mostAhead returns how far an event's time may be ahead of its arrival.
func (t *tracker) mostAhead() int64 { return cmp.Or(t.maxAhead, span.Never) }

// wake does all that falls due before e arrives.
func (t *tracker) wake(e *Event) {
	t.admit(e)
	if e.Arrival >= t.stopAt {
		t.resume(e.Arrival)
	}
	if t.race != nil {
		t.runRace(e)
	}
	t.runUntil(e.Arrival)
	if t.kafkaIO {
		t.now = max(t.now, e.Arrival)
		t.publish()
	}
}

// admit starts the clocks at the first event, and runs the numbered micro-batches before e's.
func (t *tracker) admit(e *Event) {
	if !t.started {
		t.started = true
		if t.numbered {
			t.batch = e.Batch
		}
		t.startClocks(e.Arrival)
		if t.cold {
			t.startRace()
		} else if t.valve != nil { // the job has been waiting for its first event, which is the worse case
			for range t.delays {
				t.parts.retire()
			}
		}
	}
	if t.numbered && e.Batch != t.batch {
		t.runBatch()
		if e.Batch > t.batch {
			t.runBatch() // further empty batches would find nothing to do
		}
		t.batch = e.Batch
	}
}

func (t *tracker) startClocks(now int64) {
	for i := range t.parts.heard {
		t.parts.heard[i] = now
	}
	if t.period > 0 {
		t.startTicks(now)
	}
}

func (t *tracker) startTicks(now int64) {
	t.ticks.Offset = 0
	start, _ := t.ticks.Cell(now)
	t.ticks.Offset = span.Duration(span.Add(now, -start))
	t.planTick(now)
}

// runUntil does all that is timed to come before an arrival.
func (t *tracker) runUntil(arrival int64) {
	for t.setAlarm(); t.alarm < arrival; t.setAlarm() {
		switch {
		case t.rules.Batched:
			t.runTriggered()
		case t.period > 0:
			t.tick()
		case t.kafkaIO:
			t.now = max(t.now, t.alarm)
			t.publish()
		default:
			t.now = max(t.now, t.alarm)
			t.parts.retire()
			t.publish()
		}
	}
}

// setAlarm leaves an event that arrives on the stroke of a trigger or a tick until after it.
func (t *tracker) setAlarm() {
	switch {
	case t.trigger > 0:
		t.alarm = span.Add(t.batchAt, -1)
	case t.rules.Batched:
		t.alarm = t.batchAt
	case t.period > 0:
		t.alarm = span.Add(t.tickAt, -1)
	case t.kafkaIO:
		t.alarm = t.kafkaIOReaches(t.operator.nextDue())
	default:
		t.alarm = t.timeout()
	}
}

// setsAside reports whether an event that has just arrived is kept from the operator and the mark.
func (t *tracker) setsAside(e *Event, eventTime int64) bool {
	return t.skips(e) || t.tooFarAhead(eventTime)
}

func (t *tracker) tooFarAhead(eventTime int64) bool {
	return t.maxAhead > 0 && eventTime > span.Add(t.now, t.maxAhead)
}

// overhear takes an event that has arrived, and that the job's filter removes.
func (t *tracker) overhear(e *Event, partition int32) {
	if eventTime := t.rules.eventTime(e.Time); t.rules.FilterMovesMark && !t.tooFarAhead(eventTime) {
		t.hear(eventTime, partition)
	}
}

// needs returns the least delay at which a task's mark would not have reached a
// limit, in a job whose own delay is given. It is 0 if any delay would do.
func (t *tracker) needs(mark, limit int64, delay time.Duration) int64 {
	const longest = math.MaxInt64 / 1000 // that a time.Duration holds
	least := span.Add(span.Add(mark, -limit), t.rules.tick+delay.Microseconds())
	switch {
	case limit <= t.rules.initial: // no delay takes the mark back beyond where it began
		return Never
	case mark == t.rules.initial:
		return 0
	case least > longest:
		return Never
	}
	return max(least, 0)
}

// skips reports whether the engine passes an event over for its null key.
func (t *tracker) skips(e *Event) bool { return e.NullKey && t.rules.SkipsNullKeys }

// timeout returns the last moment at which no further partition is idle, or Never.
func (t *tracker) timeout() int64 {
	if t.idle == 0 {
		return span.Never
	}
	return span.Add(t.parts.quietSince(), t.idle)
}

// hear lets an event move the mark, once the operator has seen it.
func (t *tracker) hear(eventTime int64, partition int32) {
	if len(t.delays) == 1 {
		partition = 0
	} else if partition = t.slots[partition]; t.idle > 0 {
		t.parts.hear(partition, t.now)
		t.alarm = min(t.alarm, span.Add(t.now, t.idle))
	}
	if t.rules.tick == millisecond {
		eventTime = toMillisecond(eventTime)
	}
	mark := span.Add(eventTime, -t.delays[partition])
	rose := mark > t.parts.marks[partition]
	if rose {
		if t.parts.raise(partition, mark); mark > t.highest {
			t.highest, t.advancedAt = mark, t.now
		}
	}
	switch {
	case t.rules.Batched:
		t.joinBatch()
	case t.rules.combine == separate:
		t.mark = t.parts.combined()
		t.operator.follow(partition, t.parts.marks[partition])
	case t.period > 0:
		if t.tickAt-t.period > t.now {
			t.planTick(t.now)
			t.setAlarm()
		}
	case t.kafkaIO:
		t.publish()
		t.setAlarm()
	case rose || t.idle > 0:
		t.publish()
	}
}

// publish moves the mark up to that of the slowest partition.
func (t *tracker) publish() {
	switch {
	case t.kafkaIO:
		t.mark = max(t.mark, t.kafkaIOMark())
	case t.valve != nil:
		t.mark = max(t.mark, t.valve.combined(&t.parts, t.mark))
	default:
		t.mark = max(t.mark, t.parts.combined())
	}
	t.operator.follow(0, t.mark)
}

// markOf returns the mark that judges the events of a partition.
func (t *tracker) markOf(partition int32) int64 {
	if t.rules.combine == separate && len(t.delays) > 1 {
		return t.parts.marks[partition]
	}
	return t.mark
}

// shown returns what the engine calls its watermark.
func (t *tracker) shown(mark int64) int64 { return span.Add(mark, t.rules.shown) }

// planTick sets the timer for its first tick after a moment.
func (t *tracker) planTick(after int64) {
	t.tickAt = span.Never
	if after != span.Never {
		_, t.tickAt = t.ticks.Cell(after)
	}
}

// tick runs Flink's timer. Until another event comes, only a tick that finds a
// partition idle can move the mark again, so the others are passed over.
func (t *tracker) tick() {
	t.now, t.race = t.tickAt, nil
	for t.timeout() < t.now {
		t.parts.retire()
	}
	t.publish()
	t.planTick(t.timeout())
}

// joinBatch makes sure that a micro-batch will run for an event that has just come.
func (t *tracker) joinBatch() {
	if t.batchAt == span.Never && !t.numbered {
		t.planBatch()
		t.setAlarm()
	}
}

func (t *tracker) planBatch() {
	t.batchAt = t.now
	if t.trigger > 0 {
		_, t.batchAt = span.Grid{Size: t.trigger}.Cell(t.now)
	}
}

// runTriggered runs the planned micro-batch. If that moves the watermark, it
// plans another, which runs even if no event comes.
func (t *tracker) runTriggered() {
	t.now, t.batchAt = t.batchAt, span.Never
	t.runBatch()
	if t.batchMark > t.mark {
		t.planBatch()
	}
}

// runBatch ends a micro-batch. It evicts by the newest time in earlier batches,
// and the events of the next batch are judged by that same mark.
func (t *tracker) runBatch() {
	t.operator.endBatch()
	t.mark = t.batchMark
	t.operator.follow(0, t.mark)
	t.batchMark = t.parts.combined()
	t.batch++
}

// drain runs the tick or the micro-batches that follow the last event.
func (t *tracker) drain() {
	if !t.started {
		return
	}
	if t.numbered {
		t.runBatch()
	}
	for t.batchAt != span.Never {
		t.runTriggered()
	}
	if t.period > 0 {
		t.planTick(t.now)
		t.tick()
	}
}

func toMillisecond(t int64) int64 { return span.FloorDiv(t, millisecond) * millisecond }
