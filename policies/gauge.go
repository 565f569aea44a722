package policies

import "github.com/latelab/latelab/internal/span"

// A Gauge finds for each event the least delay at which a job with fixed windows
// would count it in all of them. That gives the loss at every delay from one pass,
// in memory that grows only with the number of partitions.
//
// It works because a longer delay moves the whole course of the watermark back by
// as much, and changes nothing else: timers, idleness and micro-batches all run on
// arrival times. With [Job.KafkaIO] the delay also decides when the clock takes over,
// and the gauge only estimates. Other jobs are estimated by their [Margin]s.
type Gauge struct {
	watermark *Tracker // of the job with no delay
	layout    layout
	closeWait int64
	kafkaIO   bool

	// The earliest window of any time in [from, end) ends at end.
	from, end int64
}

// Gauged reports whether a [Gauge] can follow the job.
func (j Job) Gauged() bool { return j.Window.Size > 0 && !j.Staged() }

// NewGauge starts a job that is [Job.Gauged], whose own [Job.Delay] it ignores.
func NewGauge(job Job) (*Gauge, error) {
	job = job.WithDelay(0)
	g := &Gauge{layout: newLayout(job.Window, job.Zone), closeWait: job.Lateness.Microseconds() + job.Traits().past, kafkaIO: job.KafkaIO}
	err := job.Validate()
	if err == nil {
		job.KafkaIO = false
		g.watermark, err = NewTracker(job, func(int64, int64) {})
	}
	return g, err
}

// Measure takes the next events to arrive, and sets least[i] to the least delay, in
// microseconds, at which events[i] misses no window. It is [Never] if none will do.
func (g *Gauge) Measure(events []Event, least []int64) {
	t := &g.watermark.tracker
	clear(least)
	for i := 0; ; i++ {
		if i += g.passUsual(events[i:]); i == len(events) {
			return
		}
		e := &events[i]
		t.arrive(e)
		eventTime := t.rules.eventTime(e.Time)
		switch {
		case e.Filtered:
			t.overhear(e, e.Partition)
			continue
		case t.setsAside(e, eventTime):
			least[i] = Never
			continue
		case g.kafkaIO:
			least[i] = t.kafkaIONeeds(g.closes(eventTime))
		default:
			// Windows stay closed even if a restored job forgets its mark.
			if mark := max(t.markOf(e.Partition), g.watermark.last); eventTime < mark && g.closes(eventTime) <= mark {
				least[i] = t.needs(mark, g.closes(eventTime), 0)
			}
		}
		t.hear(eventTime, e.Partition)
	}
}

// passUsual takes the events of a lone partition for as long as no delay loses them, and no timer is due or to be set.
// The watermark need only hear the newest of those.
func (g *Gauge) passUsual(events []Event) (n int) {
	t := &g.watermark.tracker
	if len(t.delays) > 1 || t.rules.Batched && t.batchAt == span.Never || t.period > 0 && t.tickAt-t.period > t.now {
		return 0
	}
	closes := span.Add(g.end, g.closeWait)
	if closes <= max(g.watermark.last, t.mark) {
		return 0
	}
	from, end := g.from, min(g.end, span.Add(closes, t.delays[0])) // in Flink SQL, a window's own last millisecond closes it
	until, ahead := t.calmUntil(), t.mostAhead()
	newest, now := from, t.now
	for ; n < len(events); n++ {
		e := &events[n]
		if e.Time < from || e.Time >= end || e.Arrival > until || e.Time-e.Arrival > ahead || e.NullKey || e.Filtered {
			break
		}
		newest, now = max(newest, e.Time), max(now, e.Arrival)
	}
	if t.now = now; n > 0 {
		t.hear(t.rules.eventTime(newest), 0)
	}
	return n
}

// closes returns the mark at which an event's earliest window refuses it.
func (g *Gauge) closes(eventTime int64) int64 {
	if eventTime < g.from || eventTime >= g.end {
		g.from, g.end = g.layout.firstEnd(eventTime)
	}
	return span.Add(g.end, g.closeWait)
}

// A Margin is the least delay that one event or row needs, as a run at a long
// delay shows it. It is an estimate, since under a shorter delay the job would
// also have lost some of the other events that this one met.
type Margin struct {
	Key   int32
	Least int64 // in microseconds, or Never
	At    int64 // its arrival, if it is told only once the log has ended
	// Extra marks a loss that is no further row of the batch job's, such as a row sent wrongly.
	Extra bool
}
