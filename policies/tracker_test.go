package policies

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// arriving makes events of pairs of an event time and an arrival, in milliseconds.
func arriving(millis ...int64) (events []Event) {
	for pair := range slices.Chunk(millis, 2) {
		events = append(events, Event{Time: pair[0] * 1000, Arrival: pair[1] * 1000})
	}
	return events
}

func TestTimerTicksFromTheFirstArrival(t *testing.T) {
	job := Job{Engine: "flink", Window: tumbling(1), Interval: DefaultInterval}
	steps, _ := trace(t, job, arriving(1000, 1050, 999, 1250, 998, 1251))
	same(t, []Fate{steps[1].Fate, steps[2].Fate}, []Fate{OnTime, Discarded})
	same(t, steps[1].Results[0].At, 1251_000)
}

func TestFlinkSQLClosesAWindowOneMillisecondSooner(t *testing.T) {
	for engine, want := range map[string]Fate{"flink": OnTime, "flink-sql": Discarded} {
		steps, _ := trace(t, Job{Engine: engine, Interval: Zero, Window: tumbling(1)}, arriving(999, 0, 999, 0))
		same(t, steps[1].Fate, want)
	}
}

func TestKafkaStreamsSkipsNullKeys(t *testing.T) {
	events := inOrder(1, 50, 2, 3, 51)
	events[1].Key, events[1].NullKey, events[4].Key, events[4].NullKey = 1, true, 1, true
	steps, s := trace(t, Job{Engine: "kafka", Window: tumbling(10)}, events)
	same(t, []int64{s.Fates[SetAside], s.NullKeys, s.Lost(), s.Windows, s.Errors.Wrong, steps[3].Results[0].Count}, []int64{2, 2, 2, 1, 0, 3})
	same(t, steps[1].Reason, "its key is null, so Kafka Streams skips it")

	_, s = trace(t, Job{Engine: "flink", Interval: Zero, Window: tumbling(10)}, events)
	same(t, []int64{s.Fates[Discarded], s.NullKeys}, []int64{2, 0})
}

func TestKafkaIOFollowsTheWallClock(t *testing.T) {
	var events []Event
	for i := range int64(100) {
		events = append(events, Event{Time: (1000 + i) * second, Arrival: (1120 + i) * second})
	}
	job := Job{Engine: "beam", Window: tumbling(60), Watermark: 10 * time.Second}
	_, s := trace(t, job, events)
	same(t, s.Lost(), 0)
	job.KafkaIO = true
	_, s = trace(t, job, events)
	same(t, s.Lost(), 99)

	steps, _ := trace(t, job, inOrder(5, 500))
	same(t, sentBy(steps[:1]), "0-60 1@70")
}

// silentHour has an event a second in each of two partitions, of which one falls silent after five minutes.
func silentHour() (events []Event) {
	for i := range int64(3600) {
		events = append(events, Event{Time: i * second, Arrival: i * second})
		if i < 300 {
			events = append(events, Event{Time: i * second, Arrival: i * second, Partition: 1})
		}
	}
	return events
}

func TestSilentPartitionStallsResults(t *testing.T) {
	job := Job{Engine: "flink", Interval: Zero, Window: tumbling(60), Watermark: 10 * time.Second, Partitions: 2}
	_, s := trace(t, job, silentHour())
	same(t, s.Stall, Stall{Held: 56, Stalled: 54, Oldest: 55*time.Minute - time.Second})

	job.Idle, job.Interval = time.Minute, DefaultInterval
	_, s = trace(t, job, silentHour())
	same(t, s.Stall, Stall{Held: 1})

	for emit, want := range map[Emit]int64{EmitFinal: 1, EmitUpdates: 0} {
		_, s = trace(t, Job{Engine: "kafka", Window: Window{Gap: time.Minute}, Partitions: 2, Emit: emit}, silentHour())
		same(t, s.Stall.Stalled, want)
	}
}

func TestPlaceholdersSetNoWait(t *testing.T) {
	const year = 365 * 86400 * second
	events := []Event{
		{Time: 0, Arrival: 50 * year}, {Time: 50 * year, Arrival: 50 * year},
		{Time: 50*year + 11*second, Arrival: 50*year + 12*second}, {Time: 50*year + 12*second, Arrival: 8000 * year},
	}
	m, _ := NewMachine(Job{Window: tumbling(10)}, nil)
	m.Placeholders(func(t int64) bool { return t < year || t > 100*year })
	for _, e := range events {
		m.Push(e)
	}
	s := m.Finish()
	same(t, s.Delay, Spread{N: 1, Median: 2 * time.Second, P99: 2 * time.Second, Max: 2 * time.Second})
	same(t, s.Stall, Stall{Held: 1})
}

func TestManyWaitsTakeBoundedMemory(t *testing.T) {
	const n = 600_001
	var waits tally
	for i := range int64(n) {
		waits.add(i*1009, 1)
	}
	s := waits.spread()
	if median := float64(s.Median.Microseconds()); len(waits.counts) > 1<<18 || math.Abs(median/(n/2*1009)-1) > 0.0005 {
		t.Errorf("%d counts give a median of %v", len(waits.counts), s.Median)
	}
	same(t, []int64{s.N, s.Max.Microseconds()}, []int64{n, (n - 1) * 1009})
}

func TestOffsetWindows(t *testing.T) {
	const monday = 1772409600 // 2 March 2026
	for spec, c := range map[string]struct {
		zone  string
		times []int64
		want  string
	}{
		"tumbling:7d+4d":   {"UTC", []int64{monday + 43200, monday + 6*86400 + 43200}, "Mon 00:00 to Mon 00:00: 2"},
		"tumbling:1h+30m":  {"Asia/Kolkata", []int64{monday + 16500, monday + 19500}, "Mon 10:00 to Mon 11:00: 2"},
		"tumbling:7d+102h": {"America/New_York", []int64{monday + 43200, monday + 6*86400 + 43200}, "Mon 06:00 to Mon 06:00: 2"},
	} {
		w, _ := ParseWindow(spec)
		zone, _ := span.Zone(c.zone)
		steps, _ := trace(t, Job{Window: w, Zone: zone}, inOrder(c.times...))
		r, local := steps[2].Results[0], func(t int64) string { return time.UnixMicro(t).In(zone).Format("Mon 15:04") }
		same(t, fmt.Sprintf("%s to %s: %d", local(r.Start), local(r.End), r.Count), c.want)
	}
}

// Ten events a second come for ten minutes. For an hour more, all have the same old time.
func TestStragglersAtTheEndAreNoStallButAFrozenClockIs(t *testing.T) {
	for step, want := range map[int64]int64{60 * second: 0, second / 10: 1} {
		m, _ := NewMachine(Job{Engine: "flink", Window: tumbling(60)}, nil)
		at := int64(0)
		for ; at < 600*second; at += second / 10 {
			m.Push(Event{Time: at, Arrival: at})
		}
		for ; at < 4200*second; at += step {
			m.Push(Event{Time: 590 * second, Arrival: at})
		}
		same(t, m.Finish().Stall.Stalled, want)
	}
}
