package policies

import (
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
)

// Never is the arrival of an event that was lost, and the first cutoff of an
// event that no cutoff counts.
const Never int64 = 1<<63 - 1

// A Policy decides what a pipeline does with events that come late.
type Policy interface {
	// Plan works out the fate of the stream's events under one watermark. It
	// may be called from several goroutines at once, and does not change s.
	Plan(s *Stream, watermark time.Duration) (Plan, error)
}

// A Stream is a log as it reaches a pipeline. Its slices hold one value for
// each event, in no promised order.
type Stream struct {
	Time    []int64 // the time stamped on the event
	Arrival []int64 // when it came, or Never

	Window time.Duration  // the size of the pipeline's tumbling windows
	Zone   *time.Location // where windows of whole days begin; nil means UTC
	Offset time.Duration  // how long after the epoch's the windows start; less than Window

	// Order returns the indexes of the events that arrive, by arrival, ties in
	// the log's order. It sorts only once, however often it is called.
	Order func() []int32
	// Entity numbers the events' entities from 0.
	Entity []int32
	// Partition numbers the events' partitions from 0. Nil means one partition.
	Partition []int32
}

// events returns the stream's events, but for their turns. With no entities, all have one key.
func (s *Stream) events() timeline.Events {
	e := timeline.Events{Time: s.Time, Arrival: s.Arrival, Key: s.Entity, Partition: s.Partition, Task: s.Partition}
	if e.Key == nil {
		e.Key = make([]int32, len(e.Time))
	}
	return e
}

// windows returns the pipeline's tumbling windows.
func (s *Stream) windows() span.Grid {
	return span.Grid{Size: s.Window, Zone: s.Zone, Offset: s.Offset}
}

// A Plan is what one pipeline does with one stream. Its functions may be
// called from several goroutines at once.
type Plan struct {
	// First fills cutoffs[i] with the earliest cutoff whose result counts event
	// from+i when it is first sent, or Never. Every later cutoff counts it too.
	// It is always after the event's time.
	First func(from int, cutoffs []int64)
	// Final is First for results as they stand after their last correction.
	// It is nil if results are never corrected.
	Final func(from int, cutoffs []int64)
	// Sent returns the moment at which the result for a cutoff is first sent,
	// or Never if the log ends before that. Nil means cutoff + watermark.
	Sent func(cutoff int64) int64
	// Newest returns the latest cutoff whose result has been sent by a moment,
	// or math.MinInt64 if there is none. Nil means moment − watermark.
	Newest func(moment int64) int64
	// State returns the most windows, one for each entity, held at one time.
	// It may be costly, and is called at most once. It may be nil.
	State func() int
}
