package profile_test

import (
	"fmt"
	"log"
	"time"

	"github.com/latelab/latelab/lab/profile"
)

func ExampleHistogram() {
	var east, west profile.Histogram // one for each consumer
	for i := range 5000 {
		east.Add(time.Duration(i) * time.Millisecond)
		west.Add(time.Duration(i) * 10 * time.Millisecond)
	}
	east.Merge(&west)
	grace, err := east.Recommend(profile.DefaultRule())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("p99 is %.0f s, so wait %.0f s\n", grace.PercentileLag, grace.Seconds)
	// Output: p99 is 49 s, so wait 56 s
}

func ExampleBins() {
	bins := profile.Bins{Edges: []float64{0, 10, 110}, Counts: []float64{9800, 200}}
	p, err := bins.Profile(profile.DefaultRule())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Whole().Grace.Seconds, p.Doubts[0].Code)
	// Output: 69 wide_bin
}

func ExampleProfiler() {
	profiler, err := profile.NewProfiler(profile.DefaultRule(), true)
	if err != nil {
		log.Fatal(err)
	}
	err = profiler.Add(profile.Batch{Times: []int64{10e6, 20e6, 12e6}, Arrivals: []int64{11e6, 21e6, 22e6}})
	if err != nil {
		log.Fatal(err)
	}
	p, err := profiler.Profile(nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Whole().Lag.Max, p.Whole().Disorder.Max, p.Doubts[0].Code)
	// Output: 10 8 few_events
}
