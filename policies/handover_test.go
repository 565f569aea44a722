package policies

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A tracker that is replaced before every event must not be told from one that is not.
func TestATrackerThatTakesOverGoesOnAlike(t *testing.T) {
	const idle = 3 * time.Second
	for _, job := range []Job{
		{Engine: "flink"}, {Engine: "flink", Idle: idle}, {Engine: "flink-sql", Idle: idle, Parallelism: 2},
		{Engine: "flink", Idle: idle, Parallelism: 5, WatermarkAt: AfterSource},
		{Engine: "beam", Idle: idle}, {Engine: "beam", KafkaIO: true}, {Engine: "spark", Trigger: 2 * time.Second}, {Engine: "kafka"},
	} {
		job.Partitions = 4
		var seen [2][]int64
		for k, replaced := range []bool{false, true} {
			start := func() *Tracker {
				tracker, err := NewTracker(job, func(at, closed int64) { seen[k] = append(seen[k], at, closed) })
				if err != nil {
					t.Fatal(err)
				}
				return tracker
			}
			r, tracker, now := rand.New(rand.NewPCG(1, 2)), start(), int64(1e9)
			for range 2000 {
				if replaced {
					next := start()
					next.TakeOver(tracker.Handover())
					tracker = next
				}
				now += r.Int64N(3) * r.Int64N(4) * 500_000
				closed := tracker.Push(Event{Time: now - r.Int64N(5_000_000), Arrival: now, Partition: r.Int32N(4)})
				seen[k] = append(seen[k], closed)
			}
			tracker.Finish()
		}
		if !slices.Equal(seen[0], seen[1]) {
			t.Errorf("%+v goes on otherwise", job)
		}
	}
}
