package profile

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Lags of every kind that is kept apart, and enough of them to fill several runs.
func TestKeptLagsHaveTheirOwnRanks(t *testing.T) {
	r, set := rand.New(rand.NewPCG(1, 2)), newLagSet(true)
	lags := make([]int64, 400_000)
	for i := range lags {
		lags[i] = []int64{1000 * r.Int64N(3), 1000 * r.Int64N(200_000), r.Int64N(3000), r.Int64N(1 << 33), 1<<32 - r.Int64N(3)}[r.IntN(5)]
	}
	for part := range slices.Chunk(lags, 1000) {
		set.add(part)
	}
	ranked := set.rank()
	slices.Sort(lags)
	for range 2000 {
		rank := r.IntN(len(lags))
		wait := lags[rank] + r.Int64N(3) - 1
		atMost, _ := slices.BinarySearch(lags, wait+1)
		if got := ranked.at(int64(rank)); got != float64(lags[rank]) {
			t.Fatalf("lag %d is %v, want %d", rank, got, lags[rank])
		}
		if got := ranked.atMost(wait); got != float64(atMost) {
			t.Fatalf("%v lags are at most %d µs, want %d", got, wait, atMost)
		}
	}
}
