package settings

import (
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

// A Topic says how one of a job's logs holds what the job reads.
type Topic struct {
	EventTime TimeColumn
	// Keys are the columns of each key by which it is windowed.
	Keys           [][]string
	Dedup, GroupBy []string
}

// For returns the code that sets a job up, once for each API of its engine. It takes
// the job's topic, and for a join the right one too. The plain engine has no code.
func For(job policies.Job, topics ...Topic) []Code {
	w := job.Window
	stream := func(t Topic, where string, delay time.Duration) Stream {
		s := Stream{EventTime: t.EventTime, Watermark: delay, Where: where}
		if len(t.Keys) > 0 && !job.Deduplicates() {
			s.Key, s.moreKeys = t.Keys[0], t.Keys[1:]
		}
		return s
	}
	j := spec{
		Engine: job.Engine, Input: stream(topics[0], job.Where, job.Watermark), Dedup: topics[0].Dedup, Window: Window{Size: w.Size, Slide: w.Slide, Gap: w.Gap, Offset: w.Offset},
		Lateness: job.Lateness, Updates: job.Emits() == policies.EmitUpdates, Idle: job.Idle, Interval: job.Timer(), Trigger: job.Trigger, KafkaIO: job.KafkaIO, MaxAhead: job.MaxAhead, Backfill: job.Backfill,
	}
	if w.Size%span.Day == 0 && job.Zone != nil {
		j.Window.Zone = job.Zone.String()
	}
	if job.Joins() {
		j.Join = &Join{Right: stream(topics[1], job.Join.Right.Where, job.RightDelay()), Lower: job.Join.Lower, Upper: job.Join.Upper, Left: job.Join.Kind == policies.LeftJoin}
	}
	return j.code()
}

// A spec is a stream job as it was simulated. [spec.Settings] writes it in its
// engine's APIs. It has windows, a join or a deduplication; with none of them,
// only its watermark is written. A duration of 0 turns its setting off.
type spec struct {
	Engine string // flink, flink-sql, spark, kafka or beam
	Input  Stream

	Window Window
	Join   *Join
	Dedup  []string // the columns by which repeats are known

	Lateness time.Duration // how long a window takes events after the watermark; it adds to Kafka's grace
	Updates  bool          // Spark and Kafka Streams send a window whenever it changes, not once when it closes
	Idle     time.Duration // how long a silent partition holds the watermark
	Interval time.Duration // of Flink's watermark timer; 0 is after every event
	Trigger  time.Duration // of Spark's micro-batches
	KafkaIO  bool          // Beam's watermark follows the rule of KafkaIO
	MaxAhead time.Duration // events further ahead of their arrival are set aside
	Backfill time.Duration // the period of a batch job that puts dropped events back
}

// A Stream is a log as a job reads it.
type Stream struct {
	EventTime TimeColumn
	Key       []string      // empty if all events share one key
	Watermark time.Duration // how far it trails the newest event time
	Where     string        // the rows that were used, as an expression of latelab's

	moreKeys [][]string // by which the stream is windowed too
}

// A Window says how a job groups events in time. Size alone gives tumbling
// windows, Size and Slide hopping ones, and Gap alone sessions.
type Window struct {
	Size, Slide, Gap time.Duration
	Offset           time.Duration // windows start this long after the epoch's
	Zone             string        // where windows of whole days begin; empty means UTC
}

// A Join pairs each event of a job's input with those of Right that have its
// key, and whose event times are from Lower to Upper later.
type Join struct {
	Right        Stream
	Lower, Upper time.Duration
	Left         bool // an event of the input that has no partner is sent too
}

// A TimeColumn says where a log holds a time, and in what form.
type TimeColumn struct {
	Names []string `json:"names"` // one column, or a date and a time of day
	Form  TimeForm `json:"form,omitempty"`
	Zone  string   `json:"zone,omitempty"` // of a LocalTime; empty means UTC
}

// A TimeForm is a way to write a time. Empty means [InstantTime].
type TimeForm string

// The forms of times.
const (
	InstantTime  TimeForm = "instant" // a timestamp or text with a zone or an offset
	LocalTime    TimeForm = "local"   // a timestamp, a date or text with neither
	EpochSeconds TimeForm = "s"       // a number, with or without a fraction
	EpochMillis  TimeForm = "ms"
	EpochMicros  TimeForm = "us"
	EpochNanos   TimeForm = "ns"
)
