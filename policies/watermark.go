package policies

import (
	"time"

	"github.com/latelab/latelab/internal/span"
)

// A Tracker follows the watermark of a [Job] with no regard to windows or keys,
// in memory that grows only with the number of partitions.
//
// It speaks of the watermark as closed: a window that ends at or before closed
// has fired, and one that ends [Job.Lateness] before that takes no more events.
// math.MinInt64 means none yet. With [Job.KafkaIO], closed rises only as events arrive.
type Tracker struct {
	tracker
	rose func(at, closed int64)
	last int64 // the mark at its highest
}

// NewTracker starts a job, whose window it ignores. It calls rose, which may be nil,
// whenever closed rises; in Kafka Streams, whenever it does in the slowest task.
func NewTracker(job Job, rose func(at, closed int64)) (*Tracker, error) {
	job.Window, job.MaxSession, job.Emit = Window{Size: time.Second}, 0, ""
	if err := job.Validate(); err != nil {
		return nil, err
	}
	t := &Tracker{rose: rose}
	t.tracker = newTracker(job, t, job.input())
	t.last = t.mark
	return t, nil
}

// Push takes the next event to arrive, and returns the closed that it meets in its task.
func (t *Tracker) Push(e Event) (closed int64) {
	t.arrive(&e)
	closed = span.Add(max(t.markOf(e.Partition), t.last), -t.rules.past) // a restart that forgets the mark mends no window
	if eventTime := t.rules.eventTime(e.Time); e.Filtered {
		t.overhear(&e, e.Partition)
	} else if !t.setsAside(&e, eventTime) {
		t.hear(eventTime, e.Partition)
	}
	return closed
}

// Finish runs the tick of Flink's timer, or Spark's micro-batches, that follow the last event.
func (t *Tracker) Finish() { t.drain() }

func (t *Tracker) follow(int32, int64) {
	if t.mark <= t.last {
		return
	}
	if t.last = t.mark; t.rose != nil {
		t.rose(t.now, span.Add(t.mark, -t.rules.past))
	}
}

func (*Tracker) endBatch() {}

func (*Tracker) nextDue() int64 { return span.Never }
