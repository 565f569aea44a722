package excerpt_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/lab/stream/excerpt"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

func read(csv string, o stream.Options, most int) (*results.Excerpt, error) {
	events, err := eventlog.Open(context.Background(), []string{"-"}, eventlog.Options{Stdin: strings.NewReader(csv), EpochUnit: "s"})
	if err != nil {
		return &results.Excerpt{}, err
	}
	defer func() { _ = events.Close() }()
	x, err := excerpt.Open(context.Background(), events, o, most)
	if err != nil {
		return &results.Excerpt{}, err
	}
	defer x.Close()
	return x.Shown(), nil
}

func Example() {
	const csv = "happened,arrived\n2025-03-03T10:01:05Z,2025-03-03T10:01:06Z\n2025-03-03T10:00:58Z,2025-03-03T10:01:09Z\n"
	job := policies.Job{Columns: policies.Columns{EventTime: "happened", ArrivalTime: "arrived"}}
	x, err := excerpt.OfCSV(context.Background(), csv, job)
	if err != nil {
		log.Fatal(err)
	}
	defer x.Close()
	traced, _ := x.Trace(context.Background(), job, func(t int64) string { return time.UnixMicro(t).UTC().Format(time.TimeOnly) })
	fmt.Println(traced.Steps[1].Fate, "as", traced.Steps[1].Reason)
	// Output: dropped as watermark 10:01:05 > window end 10:01:00 + lateness 0
}

func TestExcerptEqualsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arrivals := rapid.SliceOfN(rapid.IntRange(1, 9), 1, 40).Draw(t, "arrivals")
		from, most := rapid.IntRange(1, 10).Draw(t, "from"), rapid.IntRange(1, 8).Draw(t, "most")
		csv := "t,a,v\n"
		var want, got []int
		for row, arrival := range arrivals {
			if csv += fmt.Sprintf("1,%d,%d\n", arrival, row); arrival >= from {
				want = append(want, row)
			}
		}
		slices.SortStableFunc(want, func(a, b int) int { return arrivals[a] - arrivals[b] })
		job := policies.Job{Columns: policies.Columns{EventTime: "t", ArrivalTime: "a"}, Value: "v"}
		x, err := read(csv, stream.Options{Job: job, From: time.Unix(int64(from), 0)}, most)
		for _, e := range x.Events {
			got = append(got, int(e.Value))
		}
		if !slices.Equal(got, want[:min(most, len(want))]) || (err != nil) != (want == nil) {
			t.Fatalf("got rows %v, %v; want the first %d of %v", got, err, most, want)
		}
	})
}

func TestWithoutArrivalsTheLogsOrderHolds(t *testing.T) {
	job := policies.Job{Columns: policies.Columns{EventTime: "t", ArrivalTime: policies.None, Offset: policies.None, Partition: "p"}}
	x, err := read("t,p\n10,b\n20,b\n,a\n12,a\n30,c\n", stream.Options{Job: job}, 3)
	if err != nil {
		t.Fatal(err)
	}
	if last := x.Events[len(x.Events)-1]; last.Time != 12e6 || last.Arrival != 20e6 || last.Partition != 0 || !strings.HasSuffix(last.Label, "line 5") || fmt.Sprint(x.Of, x.Partitions) != "4 [a b c]" {
		t.Errorf("got %+v", x)
	}
}
