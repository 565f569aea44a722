package serve

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/internal/rank"
)

func TestChainsHoldEachRowOnceAndNeverFall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scored := rapid.SliceOf(rapid.Custom(func(t *rapid.T) moments {
			return moments{described: rapid.Int64Range(0, 9).Draw(t, "described"), asOf: rapid.Int64Range(0, 9).Draw(t, "asOf")}
		})).Draw(t, "scored")
		all := chains(rank.Identity(len(scored)), scored)
		for _, chain := range all {
			for k := 1; k < len(chain); k++ {
				if a, b := scored[chain[k-1]], scored[chain[k]]; a.described > b.described || a.asOf > b.asOf {
					t.Fatalf("%v comes before %v", a, b)
				}
			}
		}
		if rows := slices.Sorted(slices.Values(slices.Concat(all...))); !slices.Equal(rows, rank.Identity(len(scored))) || len(all) > 10 {
			t.Fatalf("the chains are %v", all)
		}
	})
}

func TestAUnitOfSeveralKeysIsMissingOnce(t *testing.T) {
	sum := make([]float64, 4)
	addTotal(sum, []Count{
		{ByPeriod: []float64{1, 0, 0, 0}, Shared: []Stretch{{Unit: 7, From: 0, To: 2}}},
		{Shared: []Stretch{{Unit: 7, From: 1, To: 3}, {Unit: 8, From: 1, To: 2}}},
	})
	if !slices.Equal(sum, []float64{2, 2, 1, 0}) {
		t.Errorf("the counts are %v", sum)
	}
}
