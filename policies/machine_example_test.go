package policies_test

import (
	"fmt"
	"log"
	"time"

	"github.com/latelab/latelab/policies"
)

func ExampleMachine() {
	job := policies.Job{Engine: "flink", Interval: policies.Zero, Window: policies.Window{Size: 10 * time.Second}, Lateness: 5 * time.Second}
	m, err := policies.NewMachine(job, func(r *policies.Result) {
		fmt.Printf("window %d s to %d s, revision %d: count %d\n", r.Start/1e6, r.End/1e6, r.Revision, r.Count)
	})
	if err != nil {
		log.Fatal(err)
	}
	for arrival, seconds := range []int64{3, 12, 8, 15, 9} {
		if fate, _ := m.Push(policies.Event{Time: seconds * 1e6, Arrival: int64(20+arrival) * 1e6}); fate != policies.OnTime {
			fmt.Printf("the event at %d s is %v\n", seconds, fate)
		}
	}
	fmt.Println("wrong windows:", m.Finish().Errors.Wrong)
	// Output:
	// window 0 s to 10 s, revision 0: count 1
	// window 0 s to 10 s, revision 1: count 2
	// the event at 8 s is late but accepted
	// the event at 9 s is dropped
	// window 10 s to 20 s, revision 0: count 2
	// wrong windows: 1
}

func ExampleReorderer() {
	r := policies.Reorderer{
		Hold:    5 * time.Second,
		Release: func(e policies.Sequenced) { fmt.Println("event", e.Seq) },
		Gap:     func(g policies.Gap) { fmt.Println("missing", g.First, "to", g.Last) },
	}
	for _, seq := range []int64{2, 1, 2, 5} {
		r.Push(policies.Sequenced{Time: seq * 1e6, Seq: seq})
	}
	r.Finish()
	// Output:
	// event 1
	// event 2
	// missing 3 to 4
	// event 5
}

func ExampleGauge() {
	g, err := policies.NewGauge(policies.Job{Engine: "flink", Interval: policies.Zero, Window: policies.Window{Size: 10 * time.Second}})
	if err != nil {
		log.Fatal(err)
	}
	events := []policies.Event{{Time: 3e6}, {Time: 14e6}, {Time: 8e6}}
	least := make([]int64, len(events))
	g.Measure(events, least)
	fmt.Println("the event at 8 s needs a watermark delay of", time.Duration(least[2])*time.Microsecond)
	// Output: the event at 8 s needs a watermark delay of 4.001s
}

func ExampleJoiner() {
	job := policies.Job{Engine: "flink-sql", Interval: policies.Zero, Join: policies.Join{Kind: policies.LeftJoin, Upper: 5 * time.Second}}
	j, err := policies.NewJoiner(job, nil, func(p policies.Pair) { fmt.Println("sent", p.Left, p.Right) })
	if err != nil {
		log.Fatal(err)
	}
	j.Push(policies.Left, 0, policies.Event{Time: 10e6})
	j.Push(policies.Left, 1, policies.Event{Time: 20e6})
	j.Push(policies.Right, 0, policies.Event{Time: 21e6})
	j.Push(policies.Right, 1, policies.Event{Time: 12e6}) // too late for left row 0
	s, err := j.Finish()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("pairs missed:", s.PairsMissed, "wrongly padded:", s.WronglyPadded)
	// Output:
	// sent 1 0
	// sent 0 -1
	// pairs missed: 1 wrongly padded: 1
}
