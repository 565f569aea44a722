package policies

import (
	"time"

	"github.com/latelab/latelab/internal/span"
)

// A Machine runs one [Job]: events go in by order of arrival, and results come
// out as its engine would send them. Its memory follows the number of windows,
// or of events for sessions, as it compares its results with a batch job's,
// unless it is told to [Machine.Spill] or to [Machine.Forget].
type Machine struct {
	tracker
	job  Job
	emit func(*Result)

	// A window fires and closes when the mark is this far beyond its end.
	fireWait, closeWait int64
	eager               bool // updates are sent without waiting for the mark

	tasks      []task
	backfillAt int64 // Never if there is nothing to restate

	// lane is the one task's windows, if the job is simple enough for takeUsual.
	// No event up to newest can move the mark of a single partition.
	lane   *panes
	newest int64

	reopened map[reopenedWindow]Aggregate // nil unless a stop makes the job forget its mark
	margin   func(Margin)                 // nil unless measuring

	held  int     // windows in state, one for each key
	peak  int     // the most held since the book's last sample, or ever
	out   Result  // reused for each emission
	book  *book   // nil if only fates and marks are wanted
	spill *spill  // nil if the history stays in memory
	log   *tracer // nil unless tracing
}

// A task is a set of windows under one mark.
type task struct {
	*Machine
	id      int32
	mark    int64
	due     int64 // no window fires or closes before the mark gets here
	windows windows
}

// windows is a task's state: fixed windows or sessions.
type windows interface {
	// add offers an event to its windows, and counts those that took it and
	// those that had closed.
	add(key int32, t int64, value float64) (taken, missed int)
	// setAside keeps an event from its windows until a backfill.
	setAside(key int32, t int64, value float64)
	// sweep fires and closes the windows that the mark has passed.
	sweep(cause Cause)
	// sendChanged ends a micro-batch in update mode.
	sendChanged()
	// unsent visits the windows that have yet to fire, with how many keys each holds.
	unsent(visit func(end int64, n int))
	// restate runs the backfill, and reports whether it left any for later.
	restate() (waiting bool)
	// audit compares the final results with a batch job's. With mend set, it
	// restates those that differ.
	audit(mend bool)
	spiller
}

// NewMachine starts a job. It calls emit, which may be nil, for each result;
// the result is valid only during the call.
func NewMachine(job Job, emit func(*Result)) (*Machine, error) {
	m, err := newMachine(job)
	if err != nil {
		return nil, err
	}
	m.emit = emit
	m.book = newBook(m)
	return m, nil
}

func newMachine(job Job) (*Machine, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	r := job.Traits()
	job.Engine, job.Emit = r.Name, job.Emits()

	m := &Machine{
		job: job, newest: span.Always, backfillAt: span.Never,
		fireWait: r.past, closeWait: job.Lateness.Microseconds() + r.past,
		eager: r.eager && job.Emit == EmitUpdates,
	}
	if m.eager || job.Emit == EmitFinal {
		m.fireWait = m.closeWait
	}
	m.tracker = newTracker(job, m, job.input())
	if job.Down.For > 0 && r.forgets {
		m.reopened = map[reopenedWindow]Aggregate{}
	}
	n := 1
	if r.combine == separate {
		n = len(m.parts.marks)
	}
	m.tasks = make([]task, n)
	for i := range m.tasks {
		t := &m.tasks[i]
		*t = task{Machine: m, id: int32(i), mark: r.initial, due: span.Never}
		if job.Window.Gap > 0 {
			t.windows = newSessions(t)
		} else {
			t.windows = newPanes(t)
		}
	}
	if ps, ok := m.tasks[0].windows.(*panes); ok && n == 1 && !ps.sliding && !m.eager && !r.Batched && !job.KafkaIO {
		m.lane = ps
	}
	return m, nil
}

// Placeholders names the times that stand in for missing ones. Their events run
// like any others, but set no figure of [Summary.Delay] and stall no result.
func (m *Machine) Placeholders(is func(t int64) bool) { m.book.waits.placeholder = is }

// Forget makes the machine keep nothing of a window once it has closed, so there
// is no comparison with a batch job: the summary's Windows, Stray and Errors stay
// empty. Call it before the first event. It does nothing to a job with a backfill.
func (m *Machine) Forget() { m.book.forgetful = m.job.Backfill == 0 }

// remembers reports whether the machine keeps a history of its windows.
func (m *Machine) remembers() bool { return m.book != nil && !m.book.forgetful }

// Push takes the next event to arrive. It returns the event's fate and the
// watermark that it met, as its engine counts it; math.MinInt64 means none yet.
// An arrival before the last one is taken as equal to it.
func (m *Machine) Push(e Event) (fate Fate, watermark int64) { return m.push(&e) }

// takeUsual takes events for as long as they are on time, join a window that has yet to fire, and do no more.
func (m *Machine) takeUsual(events []Event) (n int) {
	b, lane, alone := m.book, m.lane, len(m.parts.marks) == 1
	if lane == nil || b.waits.placeholder != nil || b.waits.advancedAt != m.advancedAt {
		return 0
	}
	events = events[:min(len(events), b.untilSample-1)]
	before, until, ahead := b.waits.events, min(m.calmUntil(), m.backfillAt), m.mostAhead()
	for ; n < len(events); n++ {
		e := &events[n]
		p := lane.holding(e.Time)
		if p == nil || p.fired || e.Time < lane.mark || e.Arrival > until || e.Time-e.Arrival > ahead || e.NullKey || e.Filtered {
			break
		}
		i, added := p.find(e.Key)
		if p.cells[i].add(e.Value); added {
			m.held++
			m.peak = max(m.peak, m.held)
		}
		if m.now = max(m.now, e.Arrival); e.Time > m.newest || !alone {
			m.newest = max(m.newest, e.Time)
			m.hear(e.Time, e.Partition)
			until, b.waits.events = min(until, m.alarm), before+int64(n)
			b.waits.arrived(&m.tracker)
		}
	}
	if n > 0 {
		b.Fates[OnTime] += int64(n)
		b.untilSample, b.waits.events, b.waits.last = b.untilSample-n, before+int64(n), m.now
	}
	return n
}

func (m *Machine) push(e *Event) (fate Fate, watermark int64) {
	if m.mustWake(e) || e.Arrival > m.backfillAt {
		m.wake(e)
	}
	m.now = max(m.now, e.Arrival)
	t, eventTime := m.taskOf(e.Partition), m.rules.eventTime(e.Time)
	watermark = m.shown(t.mark)
	switch {
	case m.skips(e):
		fate = SetAside
		if m.book != nil {
			m.book.NullKeys++
		}
	case m.setsAside(e, eventTime):
		fate = SetAside
		t.windows.setAside(e.Key, eventTime, e.Value)
	default:
		fate = t.offer(e.Key, eventTime, e.Value)
		m.peak = max(m.peak, m.held)
		if fate >= PartlyLost && m.reopened != nil && m.mark < t.mark {
			m.reopen(e, eventTime)
		}
		m.hear(eventTime, e.Partition)
	}
	if fate >= PartlyLost {
		m.planBackfill()
	}
	if fate == SetAside && m.margin != nil {
		m.margin(Margin{Key: e.Key, Least: Never})
	}
	if m.book != nil {
		m.book.count(fate)
	}
	return fate, watermark
}

// overhear takes an event that the job's filter removes.
func (m *Machine) overhear(e *Event) {
	m.wake(e)
	m.now = max(m.now, e.Arrival)
	m.book.waits.arrived(&m.tracker)
	m.tracker.overhear(e, e.Partition)
}

func (t *task) offer(key int32, eventTime int64, value float64) Fate {
	switch taken, missed := t.windows.add(key, eventTime, value); {
	case taken == 0:
		return Discarded
	case missed > 0:
		return PartlyLost
	case eventTime < t.mark:
		return AcceptedLate
	}
	return OnTime
}

// wake does all that falls due before e arrives, backfills included.
func (m *Machine) wake(e *Event) {
	m.admit(e)
	for m.backfillAt < e.Arrival {
		m.runUntil(m.backfillAt + 1)
		m.backfill(e.Arrival)
	}
	if e.Arrival >= m.stopAt {
		m.newest = span.Always
	}
	m.tracker.wake(e)
}

func (m *Machine) follow(task int32, mark int64) {
	m.tasks[task].advance(mark, ByWatermark)
	if len(m.reopened) > 0 {
		m.sendReopened(mark)
	}
	if m.book != nil && m.rules.combine == slowest && len(m.parts.marks) > 1 && !m.kafkaIO && m.job.WatermarkAt != AfterSource {
		m.book.holds.observe(&m.parts, m.now)
	}
}

func (m *Machine) endBatch() { m.tasks[0].windows.sendChanged() }

func (m *Machine) nextDue() int64 { return m.tasks[0].due }

func (t *task) advance(mark int64, cause Cause) {
	if t.mark = max(t.mark, mark); mark >= t.due {
		t.windows.sweep(cause)
	}
}

// Finish ends the log and sums up the run. Spark and Kafka Streams leave their
// last windows open; the others close them all. Call it once.
func (m *Machine) Finish() Summary {
	m.drain()
	m.book.holds.release(m.now)
	m.book.sample()
	m.countStalled()
	if m.rules.Endless {
		m.book.LeftOpen = m.held
	} else {
		m.tasks[0].advance(span.Never, ByEndOfLog)
		m.sendReopened(span.Never)
	}
	if m.job.Backfill > 0 {
		m.now = m.job.backfillFrom(m.now)
	}
	if m.spill != nil && m.spill.used {
		m.auditSpilled()
	} else if m.remembers() {
		for i := range m.tasks {
			m.tasks[i].windows.audit(m.job.Backfill > 0)
		}
	}
	return m.book.summary()
}

// countStalled books the results that are still held. Where updates do not wait
// for the mark, every result has been sent.
func (m *Machine) countStalled() {
	if m.eager {
		return
	}
	delay := m.job.Watermark.Microseconds() + m.fireWait - m.rules.past
	patience := Patience(max(m.job.Window.Size, m.job.Window.Gap).Microseconds(), delay)
	for i := range m.tasks {
		m.tasks[i].windows.unsent(func(end int64, n int) { m.book.waits.held(&m.tracker, end, patience, n) })
	}
}

func (m *Machine) taskOf(partition int32) *task {
	if len(m.tasks) == 1 {
		return &m.tasks[0]
	}
	return &m.tasks[partition]
}

// passed reports whether the mark has got to wait beyond a window's end.
func (t *task) passed(end, wait int64) bool { return span.Add(end, wait) <= t.mark }

// send emits the current value of a cell.
func (t *task) send(c *cell, start, end int64, cause Cause) {
	if cause == ByBackfill {
		c.sent = max(c.sent, 1)
	}
	if t.book != nil {
		t.book.countResult(c, cause)
	}
	if t.emit != nil {
		t.out = Result{
			Key: c.key, Task: t.id, Start: start, End: end, Revision: int(c.sent),
			Aggregate: c.Aggregate, At: t.now, Batch: t.batch, Cause: cause,
		}
		t.emit(&t.out)
	}
	c.sent++
}

// ready notes that n results for a window that ends at end are now complete.
func (t *task) ready(end int64, n int, cause Cause) {
	if t.book != nil && cause != ByEndOfLog {
		t.book.waits.sent(end, t.now, n)
	}
}

// noticeable is how far apart two clocks of a job must be to be worth a warning.
func (j Job) noticeable() time.Duration {
	return max(j.Watermark, min(max(j.Window.Size, j.Window.Gap), time.Minute))
}
