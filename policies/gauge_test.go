package policies

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/internal/span"
)

// holdsToTheMachine checks that at each delay, a replay loses just the events that need a longer one.
func holdsToTheMachine(t *rapid.T, j Job, events []Event, delays func(least []int64) []int64) {
	g, err := NewGauge(j)
	if err != nil {
		t.Fatal(err)
	}
	least, half := make([]int64, len(events)), len(events)/2
	g.Measure(events[:half], least)
	g.Measure(events[half:], least[half:])
	for _, delay := range delays(least) {
		if j.Engine == "kafka" {
			j.Lateness = span.Duration(delay)
		} else {
			j.Watermark = span.Duration(delay)
		}
		m, err := newMachine(j)
		if err != nil {
			t.Fatal(err)
		}
		for i, e := range events {
			if fate, _ := m.Push(e); (fate >= PartlyLost) != (least[i] > delay) {
				t.Fatalf("%+v: event %d is %v, but is said to need %d µs", j, i, fate, least[i])
			}
		}
	}
}

// atAndBelow lists each least delay, and the engine's next shorter one.
func atAndBelow(j Job) func([]int64) []int64 {
	r := j.Traits()
	return func(least []int64) []int64 {
		delays := []int64{0, span.Day.Microseconds()}
		for _, d := range least {
			if d > 0 && d != Never {
				delays = append(delays, d, d-r.tick)
			}
		}
		return delays
	}
}

func TestGaugeAgreesWithAReplayAtEveryDelay(t *testing.T) {
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			j := drawJob(t)
			if j.Window.Gap > 0 {
				j.Window = Window{Size: j.Window.Gap}
			}
			j.KafkaIO, j.MaxAhead = false, drawMillis(t, "ahead", 0, 1)
			if j.numbered() && rapid.Bool().Draw(t, "triggered") {
				j.Batch, j.Trigger = "", drawMillis(t, "trigger", 0, 4)
			}
			holdsToTheMachine(t, j, withNullKeys(t, drawEvents(t, j)), atAndBelow(j))
		})
	}
}

func TestGaugeFollowsTheCalendar(t *testing.T) {
	const hour = int64(3600e6)
	zone, _ := span.Zone("America/New_York")
	rapid.Check(t, func(t *rapid.T) {
		w, _ := ParseWindow(rapid.SampledFrom([]string{"tumbling:1d", "tumbling:2d+30h", "sliding:3d/1d+2h", "sliding:3d/2d", "sliding:1d/6h"}).Draw(t, "window"))
		j := Job{Engine: "flink", Interval: Zero, Window: w, Zone: zone}
		change := rapid.SampledFrom([]int64{1772953200e6, 1793512800e6}).Draw(t, "change of the clocks")
		var events []Event
		for i, h := range rapid.SliceOfN(rapid.Int64Range(-80, 80), 2, 30).Draw(t, "hours") {
			events = append(events, Event{Time: change + h*hour, Arrival: int64(i)})
		}
		holdsToTheMachine(t, j, events, atAndBelow(j))
	})
}

func TestGaugeKnowsItsLimits(t *testing.T) {
	g, _ := NewGauge(Job{Engine: "flink", Interval: Zero, Window: tumbling(10)})
	least := make([]int64, 5)
	g.Measure([]Event{{Time: 25 * second}, {Time: 3 * second}, {Time: math.MinInt64 + 1}, {Time: 253402214400e6}, {Time: 30 * second}}, least)
	same(t, least, []int64{0, 15*second + 1000, Never, 0, Never})
}

func BenchmarkGauge(b *testing.B) {
	events, least := make([]Event, 10_000), make([]int64, 10_000)
	for name, j := range map[string]Job{
		"flink":            {Engine: "flink"},
		"flink-timer":      {Engine: "flink", Interval: DefaultInterval},
		"flink-partitions": {Engine: "flink", Interval: DefaultInterval, Partitions: 12, Idle: time.Minute},
		"spark":            {Engine: "spark", Trigger: 10 * time.Second},
		"kafka":            {Engine: "kafka", Partitions: 12},
	} {
		b.Run(name, func(b *testing.B) {
			j.Window = tumbling(60)
			g, _ := NewGauge(j)
			for i := range events {
				at := int64(i) * 10_000
				events[i] = Event{Arrival: at, Time: at - int64(i*7919%600)*second/40, Partition: int32(i * 31 % 12)}
			}
			for b.Loop() {
				g.Measure(events, least)
				for i := range events {
					events[i].Arrival += 100 * second
					events[i].Time += 100 * second
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(events)), "ns/event")
		})
	}
}
