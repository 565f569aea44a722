package policies

import (
	"cmp"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
)

// A Job is a stream job as it is deployed: what it reads, its stages, and how its
// engine is set up. Its stages are a filter, then a join or a deduplication, then
// windows, and it may lack any of them. A zero field has the engine's default.
type Job struct {
	Engine string // one of [Engines]; empty means plain
	Columns
	// Value is the column that windows sum and average.
	Value string
	// FixClocks takes each key's steady clock offset out of its event times first.
	FixClocks bool

	// Filter is an expression that the job applies after it has taken its watermark.
	Filter string
	Join   Join
	Dedup  Dedup
	Window Window
	// GroupBy is the key of the windows after a join or a deduplication, if that is not Key.
	GroupBy string
	Zone    *time.Location // where windows of whole days begin; nil means UTC

	Watermark time.Duration // how far the watermark trails the newest event time
	Lateness  time.Duration // how long a window takes events after that; Kafka's grace
	Emit      Emit
	// Idle is how long a partition may be silent and still hold the watermark.
	Idle     time.Duration
	MaxAhead time.Duration // events further ahead of their arrival are set aside

	// Interval is how often Flink publishes its watermark and looks for idle
	// partitions. [Zero] means after every event.
	Interval time.Duration
	// Parallelism is the number of Flink's source subtasks.
	Parallelism int
	WatermarkAt Place
	// Tasks is the number of partitions to which Kafka Streams repartitions.
	Tasks int
	// KafkaIO gives Beam the watermark of KafkaIO's withCreateTime, which follows
	// the clock of arrivals once a partition's newest event is older than the delay.
	KafkaIO bool
	// Trigger is the period of Spark's micro-batches, unless [Columns.Batch] numbers them.
	Trigger time.Duration
	// MaxOffsets is the most records in one of Spark's micro-batches.
	MaxOffsets int

	MaxSession time.Duration // the greatest length of a session; [Zero] means none
	// Backfill is the period of a batch job that restates the windows that lost
	// events. It runs once more when the log ends.
	Backfill time.Duration

	// ColdStart starts the job on a topic that already holds the whole log.
	ColdStart bool
	Down      Stop
	// RecordBytes and ReadRate, in records a second, say how a backlog is read.
	RecordBytes, ReadRate int

	// The log decides the rest, and package stream fills it in.

	// Partitions is how many there are, silent ones included; 0 means one.
	Partitions int
	// Repartitions says that Kafka Streams' key is not that of the topic.
	Repartitions bool
}

// Columns name the parts that a log's columns play. Key and Partition may list
// several, with commas between them.
type Columns struct {
	EventTime string
	// ArrivalTime gives the order of events, and Offset that within each Partition.
	// Where they are empty a dump's own are used, and [None] says that there is none.
	ArrivalTime, Offset, Partition string
	// SentTime is when the sender, by its own clock, sent the event. The job adds
	// the time from then until the arrival to the event's time.
	SentTime string
	Key      string
	// Batch holds the numbers of Spark's micro-batches.
	Batch string
	// Where is an expression that picks the rows of the log.
	Where string
}

const (
	// Zero stands for a duration of 0 in a field whose default is another.
	Zero = setting.Zero
	// None stands for no column, where a dump's own would be the default.
	None = setting.None
	// DefaultInterval is the [Job.Interval] of a Flink job that sets none.
	DefaultInterval = 200 * time.Millisecond
)

// A Place is where Flink takes its watermark.
type Place string

// The places of a watermark.
const (
	AtSource    Place = "source" // one for each partition; the default
	AfterSource Place = "after"  // one for each subtask
)

// A Stop is a time for which a job is down.
type Stop struct {
	At  int64
	For time.Duration
}

// End returns when the job starts again.
func (s Stop) End() int64 { return span.Add(s.At, s.For.Microseconds()) }

// Emit says when a window's result is sent. Empty means the engine's default:
// [EmitFinal] for Spark and [EmitUpdates] for the others.
type Emit string

const (
	// EmitUpdates sends a result when the window fires and again whenever it
	// changes. Spark and Kafka Streams do not wait for the watermark.
	EmitUpdates Emit = "updates"
	// EmitFinal sends one result, when the window closes.
	EmitFinal Emit = "final"
)

// WithDefaults states the defaults that do not depend on the log.
func (j Job) WithDefaults() Job {
	r := j.Traits()
	j.Engine = cmp.Or(j.Engine, r.Name)
	if !j.Joins() && !j.Deduplicates() {
		j.Window = cmp.Or(j.Window, Window{Size: time.Minute})
	}
	if r.Timed {
		j.Interval = cmp.Or(j.Interval, DefaultInterval)
	}
	if r.Batched && j.Batch == "" { // by its own default Spark starts a batch when the last has ended, which takes about this long
		j.Trigger = cmp.Or(j.Trigger, time.Second)
	}
	if r.session.capped && j.Window.Gap > 0 {
		j.MaxSession = cmp.Or(j.MaxSession, 12*time.Hour)
	}
	return j
}

// Joins reports whether the job has a join.
func (j Job) Joins() bool { return j.Join.Kind != "" }

// Deduplicates reports whether the job has a deduplication.
func (j Job) Deduplicates() bool { return j.Dedup.Columns != "" }

// Windowed reports whether the job's last stage is windows.
func (j Job) Windowed() bool { return j.Window != Window{} }

// Staged reports whether the job has windows after a join or a deduplication.
func (j Job) Staged() bool { return j.Windowed() && (j.Joins() || j.Deduplicates()) }

// Restarts reports whether the job has to catch up with its topic.
func (j Job) Restarts() bool { return j.ColdStart || j.Down.For > 0 }

// Timer returns how often the watermark is published, or 0 if that is after every event.
func (j Job) Timer() time.Duration {
	if !j.Traits().Timed {
		return 0
	}
	return max(cmp.Or(j.Interval, DefaultInterval), 0)
}

// Emits returns when results are sent.
func (j Job) Emits() Emit {
	if j.Traits().Batched {
		return cmp.Or(j.Emit, EmitFinal)
	}
	return cmp.Or(j.Emit, EmitUpdates)
}

// Delay returns the setting that makes the job wait: its watermark delay, or Kafka's grace.
func (j Job) Delay() time.Duration {
	if j.Traits().Grace {
		return j.Lateness
	}
	return j.Watermark
}

// DelayName returns what the job's engine calls its [Job.Delay].
func (j Job) DelayName() string {
	if j.Traits().Grace {
		return "grace"
	}
	return "watermark"
}

// WithDelay returns the job with another [Job.Delay].
func (j Job) WithDelay(delay time.Duration) Job {
	if j.Traits().Grace {
		j.Lateness = delay
	} else {
		j.Watermark = delay
	}
	return j
}

// RightDelay returns the watermark delay of a join's right log.
func (j Job) RightDelay() time.Duration { return max(cmp.Or(j.Join.RightWatermark, j.Watermark), 0) }

// HeldFor returns how long past the watermark a window's result is complete.
func (j Job) HeldFor() time.Duration {
	if j.Traits().Grace || j.Emit == EmitFinal {
		return j.Lateness
	}
	return 0
}

// LeastWait returns how long the job's settings alone make a result wait.
func (j Job) LeastWait() time.Duration {
	switch {
	case j.Windowed(), j.Deduplicates() && !j.Traits().Batched:
		return j.Watermark + j.HeldFor()
	case j.Join.Kind == LeftJoin:
		return max(j.Delay(), j.RightDelay())
	}
	return 0 // each row is sent at once
}

// Reach returns how far apart two events can be, and still meet in the job.
func (j Job) Reach() time.Duration {
	return max(j.Join.Lower.Abs(), j.Join.Upper.Abs()) + max(j.Window.Size, j.Window.Gap)
}

func (j Job) numbered() bool { return j.Batch != "" }

// TaskCount returns how many tasks Kafka Streams runs.
func (j Job) TaskCount() int {
	if partitions := max(j.Partitions, j.Join.RightPartitions, 1); !j.Repartitions || j.Tasks == 0 {
		return partitions
	}
	return j.Tasks
}

func (j Job) input() input {
	if j.Traits().Tasks() {
		return input{j.TaskCount(), 0}
	}
	return input{j.Partitions, j.Watermark}
}
