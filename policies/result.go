package policies

import "math"

// An Event is one row of a log, as a [Machine] takes it.
type Event struct {
	Time, Arrival int64
	Value         float64 // NaN if it has none
	Key           int32   // numbered from 0
	Partition     int32   // below [Job.Partitions]
	Batch         int64   // its micro-batch, if [Columns.Batch] numbers them
	Group         int32   // the key of its window, in a job that is [Job.Staged]
	// Filtered says that [Job.Filter] removes it.
	Filtered bool
	// NullKey says that Key stands for a null. Kafka Streams skips such an event,
	// and in a join it matches nothing. Elsewhere it is a key like any other.
	NullKey, NullGroup bool
}

// A Fate is what became of an event.
type Fate uint8

// The fates of an event. The last two put it in no window.
const (
	OnTime       Fate = iota // not behind the watermark
	AcceptedLate             // behind the watermark, but taken by all of its windows
	PartlyLost               // taken by some of its sliding windows, too late for others
	Discarded                // too late for every window
	SetAside                 // further ahead of its arrival than [Job.MaxAhead], or skipped for its null key
)

func (f Fate) String() string {
	return [...]string{"on time", "late but accepted", "lost from some windows", "dropped", "set aside"}[f]
}

// An Aggregate sums up the events of one window. Its zero value is empty.
type Aggregate struct {
	Count    int64   // events
	Values   int64   // events that have a value
	Sum      float64 // of those values
	Min, Max float64 // meaningless if there are none
}

// Mean returns the mean value, or NaN if there is none.
func (a Aggregate) Mean() float64 {
	if a.Values == 0 {
		return math.NaN()
	}
	return a.Sum / float64(a.Values)
}

func (a *Aggregate) add(v float64) {
	a.Count++
	if math.IsNaN(v) {
		return
	}
	if a.Values == 0 {
		a.Min, a.Max = v, v
	}
	a.Values++
	a.Sum += v
	a.Min, a.Max = min(a.Min, v), max(a.Max, v)
}

func (a *Aggregate) merge(b Aggregate) {
	a.Count += b.Count
	if b.Values == 0 {
		return
	}
	if a.Values == 0 {
		a.Min, a.Max = b.Min, b.Max
	}
	a.Values += b.Values
	a.Sum += b.Sum
	a.Min, a.Max = min(a.Min, b.Min), max(a.Max, b.Max)
}

// A Result is one emission. It replaces the earlier ones with the same key and
// bounds, and one with a Count of 0 withdraws them.
type Result struct {
	Key        int32
	Task       int32 // the partition whose task sent it, in Kafka Streams; otherwise 0
	Start, End int64 // half-open, except for Kafka's sessions, which include their end
	// Revision is 0 for a window's first result, and rises by 1 with each further
	// one. A backfill never sends revision 0.
	Revision int
	Aggregate
	At    int64 // when it was sent, on the clock of arrivals
	Batch int64 // the micro-batch that sent it, in Spark
	Cause Cause
}

// A Cause is why a result was sent.
type Cause string

// The causes of a result.
const (
	ByWatermark Cause = "watermark"  // the watermark passed the window
	ByUpdate    Cause = "update"     // the window changed, in an engine that does not wait
	ByLateEvent Cause = "late_event" // an event came after the watermark had passed
	ByMerge     Cause = "merge"      // the session became part of another
	ByBackfill  Cause = "backfill"   // the batch job restated it
	ByRestart   Cause = "restart"    // a restored job opened the window anew
	ByEndOfLog  Cause = "end_of_log" // the log ended
)

// A cell is the state of one key in one window.
type cell struct {
	Aggregate
	key     int32
	sent    int32 // the next revision
	changed bool  // since the last micro-batch
}
