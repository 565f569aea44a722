package policies

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
)

// streamOf lists events backwards, since a stream promises no order.
func streamOf(events []Event, window time.Duration) *Stream {
	s := &Stream{Window: window}
	var order []int32
	for i, e := range slices.Backward(events) {
		s.Time, s.Arrival = append(s.Time, e.Time), append(s.Arrival, e.Arrival)
		s.Entity, s.Partition = append(s.Entity, e.Key), append(s.Partition, e.Partition)
		if e.Arrival != Never {
			order = append(order, int32(len(events)-1-i))
		}
	}
	slices.Reverse(order)
	s.Order = func() []int32 { return order }
	return s
}

// At a window's end, a plan must say what a replay of the same job sends.
func TestEnginePlanAgreesWithAReplay(t *testing.T) {
	for range 5 {
		rapid.Check(t, func(t *rapid.T) {
			j := drawJob(t)
			j.Window, j.Batch, j.Trigger, j.Emit = Window{Size: drawMillis(t, "window", 1, 6)}, "", drawMillis(t, "trigger", 0, 3), ""
			j.Window.Offset, j.KafkaIO = drawMillis(t, "offset", 0, 5)%j.Window.Size, false // a plan reads KafkaIO's clock only at arrivals
			j = j.On(rapid.SampledFrom(Engines()[1:]).Draw(t, "policy"))
			e, watermark := Job{Engine: j.Engine, Lateness: j.Lateness, Idle: j.Idle, Interval: j.Interval, Trigger: j.Trigger}, j.Watermark
			if j.Traits().Subtasks {
				j.Parallelism = rapid.IntRange(1, 3).Draw(t, "parallelism")
				e.Parallelism = j.Parallelism
			}
			if j.Engine == "kafka" {
				e.Lateness, watermark, j.Emit, j.Partitions = 0, j.Lateness, EmitFinal, 1
			}
			events := drawEvents(t, j)
			s := streamOf(events, j.Window.Size)
			s.Offset = j.Window.Offset
			j.Partitions = int(slices.Max(s.Partition)) + 1
			plan, err := e.Plan(s, watermark)
			if err != nil {
				t.Fatal(err)
			}
			counted := func(fill func(int, []int64), r Result) (n int64) {
				cutoffs := make([]int64, len(events))
				fill(0, cutoffs)
				for i, first := range cutoffs {
					if s.Entity[i] == r.Key && s.Time[i] >= r.Start && first <= r.End {
						n++
					}
				}
				return n
			}
			steps, summary, _ := Trace(j, events, nil)
			last := map[resultID]Result{}
			for _, step := range steps {
				for _, r := range step.Results {
					last[resultID{0, r.Key, r.Start, r.End}] = r
					sent := map[Cause]int64{ByWatermark: r.At, ByEndOfLog: Never}[r.Cause]
					if r.Cause != ByLateEvent && (counted(plan.First, r) != r.Count || plan.Sent(r.End) != sent) {
						t.Fatalf("%+v sends %+v, but its plan counts %d at %d", j, r, counted(plan.First, r), plan.Sent(r.End))
					}
					if r.Cause == ByWatermark && (plan.Newest(r.At) < r.End || plan.Newest(r.At-1) >= r.End) {
						t.Fatalf("%+v sends %+v, but the newest cutoff goes from %d to %d", j, r, plan.Newest(r.At-1), plan.Newest(r.At))
					}
				}
			}
			for _, r := range last {
				if plan.Final != nil && counted(plan.Final, r) != r.Count {
					t.Fatalf("%+v ends with %+v, but its plan counts %d", j, r, counted(plan.Final, r))
				}
			}
			if (plan.Final != nil) != (e.Lateness > 0) || plan.State() != summary.PeakState {
				t.Fatalf("%+v: state is %d, want %d; or Final is amiss", j, plan.State(), summary.PeakState)
			}
		})
	}
}

func firstCutoffs(t *testing.T, e Job, events []Event) (Plan, []int64) {
	plan, err := e.Plan(streamOf(events, 10*time.Second), 0)
	if err != nil {
		t.Fatal(err)
	}
	cutoffs := make([]int64, len(events))
	plan.First(0, cutoffs[:1])
	plan.First(1, cutoffs[1:])
	slices.Reverse(cutoffs)
	return plan, cutoffs
}

func TestEngineBackfillPutsDroppedEventsBack(t *testing.T) {
	events := append(inOrder(5, 15, 12, 7, 30, 31), Event{Time: second, Arrival: Never})
	plan, got := firstCutoffs(t, Job{Engine: "flink", Interval: Zero}, events)
	same(t, got, []int64{5*second + 1, 15*second + 1, 15*second + 1, Never, 30*second + 1, 31*second + 1, Never})
	same(t, plan.Newest(4*second), math.MinInt64)

	_, got = firstCutoffs(t, Job{Engine: "flink", Interval: Zero, Backfill: 30 * time.Second}, events)
	same(t, []int64{got[3], got[6]}, []int64{30*second + 1, Never})
}

func TestKafkaSendsACutoffWhenItsSlowestTaskPassesIt(t *testing.T) {
	events := inOrder(1, 25, 5, 6, 30)
	events[0].Partition, events[3].Partition, events[4].Partition = 1, 1, 1
	plan, got := firstCutoffs(t, Job{Engine: "kafka"}, events)
	same(t, got[2:4], []int64{Never, 6*second + 1})
	same(t, []int64{plan.Sent(10 * second), plan.Sent(26 * second)}, []int64{30 * second, Never})
}

func BenchmarkEnginePlan(b *testing.B) {
	events := make([]Event, 1_000_000)
	for i := range events {
		at := int64(i) * second
		events[i] = Event{Arrival: at, Time: at - int64(i*7919%600)*second/4, Key: int32(i % 5000)}
	}
	s := streamOf(events, 10*time.Minute)
	for _, e := range []Job{{Engine: "flink"}, {Engine: "spark", Trigger: 10 * time.Second}, {Engine: "kafka"}} {
		b.Run(e.Engine, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Plan(s, time.Minute); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// Plan lets these tests take a [Follower] for a [Policy], with the stream's tumbling windows for each entity.
//
// The result for a cutoff is sent when the engine would close a window that
// ends there, in its slowest task if it has several. It counts the events
// before the cutoff that the engine had accepted by then.
func (j Job) Plan(s *Stream, watermark time.Duration) (Plan, error) {
	j.Zone, j.Window.Offset, j.Partitions = s.Zone, s.Offset, 0
	for _, p := range s.Partition {
		j.Partitions = max(j.Partitions, int(p)+1)
	}
	rules := timeline.Rules{Windows: s.windows(), Lateness: j.Lateness.Microseconds(), Backfill: span.Grid{Size: j.Backfill, Zone: s.Zone}}
	follower, err := j.Follow([]time.Duration{watermark}, rules, nil)
	if err != nil {
		return Plan{}, err
	}
	events := s.events()
	events.Turn = make([]int64, len(s.Time))
	for turn, i := range s.Order() {
		partition := timeline.Place(s.Partition, int(i))
		events.Turn[i] = int64(turn)
		follower.Take(Record{Time: s.Time[i], Arrival: s.Arrival[i], Turn: int64(turn), Partition: partition, Task: partition})
	}
	timelines, err := follower.Finish()
	if err != nil {
		return Plan{}, err
	}
	t := &timelines[0]
	plan := Plan{
		First:  func(from int, cutoffs []int64) { t.First(rules, events, 0, from, cutoffs) },
		Sent:   t.Sent,
		Newest: t.Newest,
		State:  func() int { return t.Held(rules, events).Peak() },
	}
	if j.Lateness > 0 {
		plan.Final = func(from int, cutoffs []int64) { t.First(rules, events, rules.Lateness, from, cutoffs) }
	}
	return plan, nil
}
