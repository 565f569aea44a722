package world

import (
	"slices"
	"testing"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/internal/study/dataset/datasettest"
)

const log = "who,t,a\nbo,10,11\nann,70,200\nbo,130,131\nann,140,141\ncy,400,400\n"

func TestShardsDrawTheSameArrivals(t *testing.T) {
	arrivals := func(shards, seed int) (all []int64) {
		s, data := datasettest.Load(t, "features: {n: {agg: count}}\nwatermarks: 0\nschedules: {s: {test: {at: arrivals}}}\ndelays: {d: [{exponential: {mean: 1m}}, shuffle]}", log, shards)
		m, err := NewMaker(t.Context(), s, data, nil, Options{Pool: parallel.New(1), Memory: 1 << 30, Progress: func(string, int64, int64) {}})
		if err != nil {
			t.Fatal(err)
		}
		w, err := m.Make(t.Context(), ID{Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range w.Scored {
			all = append(all, e.Lag)
		}
		return all
	}
	if one, three, other := arrivals(0, 0), arrivals(3, 0), arrivals(0, 1); len(one) != 5 || !slices.Equal(one, three) || slices.Equal(one, other) {
		t.Errorf("the lags are %v in one shard, %v in three, and %v with another seed", one, three, other)
	}
}
