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
	"github.com/latelab/latelab/lab/excerpt"
)

func read(csv string, o excerpt.Options) ([]excerpt.Event, eventlog.Tally, error) {
	events, err := eventlog.Open(context.Background(), []string{"-"}, eventlog.Options{Stdin: strings.NewReader(csv), EpochUnit: "s"})
	if err != nil {
		return nil, eventlog.Tally{}, err
	}
	defer func() { _ = events.Close() }()
	return excerpt.Read(context.Background(), events, o)
}

func Example() {
	ctx := context.Background()
	source, err := eventlog.Open(ctx, []string{"-"}, eventlog.Options{EpochUnit: "s",
		Stdin: strings.NewReader("device,t,a\nx,10,30\ny,20,21\nz,25,26\n")})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = source.Close() }()
	events, _, err := excerpt.Read(ctx, source, excerpt.Options{EventTime: "t", ArrivalTime: "a", Key: "device", Events: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(events[0].Key, events[1].Key)
	// Output: y z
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
		events, _, err := read(csv, excerpt.Options{EventTime: "t", ArrivalTime: "a", Value: "v", Events: most, From: time.Unix(int64(from), 0)})
		for _, e := range events {
			got = append(got, int(e.Value))
		}
		if !slices.Equal(got, want[:min(most, len(want))]) || (err != nil) != (want == nil) {
			t.Fatalf("got rows %v, %v; want the first %d of %v", got, err, most, want)
		}
	})
}

func TestWithoutArrivalsTheLogsOrderHolds(t *testing.T) {
	events, tally, err := read("t,p\n10,a\n20,\n,a\n12,b\n", excerpt.Options{EventTime: "t", Partition: "p", Events: 9})
	if err != nil {
		t.Fatal(err)
	}
	if len(events) != 3 || events[2].Time != 12e6 || events[2].Arrival != 20e6 || events[2].Partition != "b" || events[1].Partition != "" ||
		!strings.Contains(strings.Join(tally.Warnings, ""), "left out 1 row") {
		t.Errorf("got %+v, %v", events, tally.Warnings)
	}
}
