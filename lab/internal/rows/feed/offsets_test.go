package feed_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
)

// partitionOf spells one partition whose records have these times. Its rows are in reverse.
func partitionOf(times ...int64) string {
	csv := "partition,offset,t\n"
	for offset, t := range slices.Backward(times) {
		csv += fmt.Sprint("0,", offset, ",", t, "\n")
	}
	return csv
}

func TestArrivalsFromOffsets(t *testing.T) {
	const end, week = 253_402_214_400, 7 * 86_400
	for name, c := range map[string]struct {
		times, arrivals []int64
	}{
		"a late record":          {[]int64{0, 30, 70, 130, 10}, []int64{0, 30, 70, 130, 130}},
		"a fast clock":           {[]int64{0, 1, 2, 603, 4, 5, 6, 7}, []int64{0, 1, 2, 2, 4, 5, 6, 7}},
		"a fast first record":    {[]int64{600, 1, 2, 3, 4, 5, 6, 7, 8}, []int64{1, 1, 2, 3, 4, 5, 6, 7, 8}},
		"a fast batch":           {[]int64{0, 1, 602, 602, 603, 3, 4, 5, 6, 7, 8}, []int64{0, 1, 1, 1, 1, 3, 4, 5, 6, 7, 8}},
		"a pause":                {[]int64{0, 1, 2, 603, 600, 604, 605}, []int64{0, 1, 2, 603, 603, 604, 605}},
		"a backlog after that":   {[]int64{50, 51, 52, 603, 1, 2, 3, 4}, []int64{50, 51, 52, 603, 603, 603, 603, 603}},
		"times kept to the week": {[]int64{0, 0, week, 0, 0, 0, 0, 2 * week, 3 * week}, []int64{0, 0, week, week, week, week, week, 2 * week, 3 * week}},
		"a placeholder":          {[]int64{0, 1, end, 3}, []int64{0, 1, 1, 3}},
	} {
		events, account := run(t, source(t, partitionOf(c.times...), feed.Spec{EventTime: "t", Offset: "offset", Partition: "partition"}), feed.None)
		var times, arrivals []int64
		for _, e := range events {
			times, arrivals = append(times, e.time), append(arrivals, e.arrival)
		}
		if !slices.Equal(times, c.times) || !slices.Equal(arrivals, c.arrivals) {
			t.Errorf("%s: the times %v arrive at %v, with %v", name, times, arrivals, account.Doubts)
		}
	}
}

func TestDoubtsAboutADump(t *testing.T) {
	const ordered, late = "0,0,create,10\n0,1,create,20\n1,0,create,5\n", "0,0,create,20\n0,1,create,10\n1,0,create,5\n"
	for _, c := range []struct {
		rows string
		spec feed.Spec
		want string
	}{
		{late, feed.Spec{ArrivalTime: "ts"}, "hides_lateness"},
		{ordered, feed.Spec{ArrivalTime: "ts"}, "hides_lateness"},
		{late, feed.Spec{ArrivalTime: "ts", Offset: "offset", Partition: "partition"}, "estimated_arrivals"},
		{late + late, feed.Spec{Offset: "offset", Partition: "partition"}, "estimated_arrivals"},
		{late, feed.Spec{FileOrder: true}, ""},
	} {
		c.spec.EventTime = "ts"
		if _, account := run(t, source(t, "partition,offset,tstype,ts\n"+c.rows, c.spec), feed.None); codes(account.Doubts) != c.want {
			t.Errorf("%+v on %q: got %v, want %q", c.spec, c.rows, account.Doubts, c.want)
		}
	}
	counted := source(t, "ts,a\n1780000000,1\n1780000001,2\n", feed.Spec{EventTime: "ts", ArrivalTime: "a"})
	if _, _, err := feed.Run(t.Context(), counted, func() (*collector, error) { return &collector{column: feed.None}, nil }); err == nil {
		t.Error("counts were taken for arrival times")
	}
	if events, _ := run(t, source(t, "partition,offset,tstype,ts\n"+late, feed.Spec{EventTime: "ts", Offset: "offset"}), feed.None); len(events) != 3 {
		t.Errorf("offsets of several partitions were taken as one: %v", events)
	}
}

// topic makes twelve partitions of an hour, one after the other. Producers stamp
// each record with its event time, which fast may move.
func topic(seed uint64, fast func(record, device int) bool) string {
	type record struct {
		time, arrival float64
		device        int
	}
	r := rand.New(rand.NewPCG(seed, 2))
	records := make([]record, 24_000)
	for i := range records {
		t, lag := 1.75e9+0.15*float64(i), 0.25*math.Exp(0.8*r.NormFloat64())
		if r.Float64() < 0.1 {
			lag = 40 * r.ExpFloat64()
		}
		records[i] = record{t, t + lag, r.IntN(200)}
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.arrival, b.arrival) })
	var partitions [12][]byte
	var offsets [12]int
	for i, e := range records {
		if fast(i, e.device) {
			e.time += 600
		}
		p := e.device % len(partitions)
		partitions[p] = fmt.Appendf(partitions[p], "%d,%d,%.3f,%.3f\n", p, offsets[p], e.time, e.arrival)
		offsets[p]++
	}
	return "partition,offset,t,true\n" + string(slices.Concat(partitions[:]...))
}

func TestOffsetsGiveTheDropsOfTheTrueArrivals(t *testing.T) {
	job := policies.Job{Engine: "flink", Window: policies.Window{Size: time.Minute}, Watermark: 5 * time.Second, Interval: policies.DefaultInterval}
	for name, fast := range map[string]func(record, device int) bool{
		"no fast clock":   func(int, int) bool { return false },
		"one fast record": func(record, _ int) bool { return record == 8000 },
		"one fast device": func(_, device int) bool { return device == 7 },
	} {
		log := open(t, topic(1, fast))
		lost := func(arrival, offset string) float64 {
			job.Columns = policies.Columns{EventTime: "t", Partition: "partition", ArrivalTime: arrival, Offset: offset}
			outcome, err := stream.Replay(t.Context(), log, stream.Options{Job: job})
			if err != nil {
				t.Fatal(err)
			}
			return float64(outcome.Jobs[0].Lost)
		}
		truth, estimate := lost("true", policies.None), lost(policies.None, "offset")
		t.Logf("%s: %v dropped by the true arrivals, %v by offsets", name, truth, estimate)
		if truth < 500 || math.Abs(estimate-truth) > 0.05*truth {
			t.Fail()
		}
	}
}

// A scan always follows the offsets, and a run only once it has seen that it must.
func TestTakingOffsetsForGrantedChangesNothing(t *testing.T) {
	faults := []string{"", "", "", "t,3,0,5,99", "t,3,9999,5,1", "t,3,9999,5,", "t,3,,5,99", "u,3,0,5,7", "t,,0,5,7", "t,03,0,5,7", "t,3,9999,5,253402214400"}
	for seed := range 3 * len(faults) {
		r := rand.New(rand.NewPCG(uint64(seed), 4))
		csv := "topic,partition,offset,t,a\n"
		var offsets [13]int
		for i := range 400 {
			p := r.IntN(len(offsets))
			offsets[p] += 1 + r.IntN(50)/49
			csv += fmt.Sprintf("t,%d,%d,%d,%d\n", p, offsets[p], r.IntN(50), 2+i/8)
		}
		csv += faults[seed%len(faults)]
		spec := feed.Spec{EventTime: "t", ArrivalTime: "a", Offset: "offset", Partition: "topic,partition", Selection: eventlog.Selection{Where: []string{"", "t > 9"}[seed%2]}}
		quick, followed := source(t, csv, spec), source(t, csv, spec)
		if _, err := followed.Scan(t.Context(), func(*feed.Rows) error { return nil }); err != nil {
			t.Fatal(err)
		}
		got, account := run(t, quick, quick.Partition)
		want, wanted := run(t, followed, followed.Partition)
		if !slices.Equal(got, want) || account.LeftOut != wanted.LeftOut || codes(account.Doubts) != codes(wanted.Doubts) || quick.OffsetGaps() != followed.OffsetGaps() {
			t.Errorf("seed %d: got %v and %v, want %v and %v", seed, account, quick.OffsetGaps(), wanted, followed.OffsetGaps())
		}
	}
}
