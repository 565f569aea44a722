package dataset

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

func TestPackedKeepsEveryValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, want := newPacked(), []float64(nil)
		value := rapid.SampledFrom([]float64{0, 1, 1, 1, 254, math.NaN(), math.NaN(), 255, 256, -1, 0.5, math.Inf(1), 0.1, 1<<24 + 1})
		for _, batch := range rapid.SliceOf(rapid.SliceOfN(value, 0, 4)).Draw(t, "batches") {
			p.append(batch)
			want = append(want, batch...)
		}
		from := rapid.IntRange(0, len(want)).Draw(t, "from")
		if got := p.Slice(from, len(want), make([]float64, len(want)-from)); !slices.EqualFunc(got, want[from:], features.Same) {
			t.Fatalf("got %v, want %v", got, want[from:])
		}
	})
}

func TestSortsEqualAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(0, 5), rapid.Int64()), rapid.IntRange(0, 100).Draw(t, "n"), 100).Draw(t, "keys")
		want := rank.Identity(len(keys))
		slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
		times, order := slices.Clone(keys), rank.Identity(len(keys))
		if sortByTime(times, order); !slices.Equal(order, want) || !slices.IsSorted(times) || !slices.Equal(rank.By(keys, nil), want) {
			t.Fatalf("got %v and %v, want %v", order, rank.By(keys, nil), want)
		}
	})
}

func TestAlphabeticalEqualsASort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.StringMatching(`(customer-0000)?[ab\x00é]{0,12}`), rapid.IntRange(0, 300).Draw(t, "n"), 300, rapid.ID).Draw(t, "names")
		got := Texts{Of: rank.Identity(len(names)), Names: names}
		got.Alphabetize()
		if !slices.IsSorted(got.Names) || !slices.Equal(rank.Gather(got.Names, got.Of), names) {
			t.Fatalf("got %q", got.Names)
		}
	})
}

// A unit has one lag in the sample, even where a shard ends inside it.
func TestSurveysOfShardsAddUp(t *testing.T) {
	index := &Index{fields: []Field{KeyField("unit")}}
	index.Source = &Source{EventSource: study.EventSource{Log: &study.Log{Unit: "unit"}}, Indexes: []*Index{index}, Last: 100}
	units := []int32{1, 1, 2, 2, 0, 0, 1}
	shard := func(from, to int) *Events {
		e := index.newEvents()
		e.Time, e.Arrival = []int64{1, 2, 3, 4, 5, 6, 7}[from:to], slices.Repeat([]int64{9}, to-from)
		e.Key, *e.UnitNames() = Texts{Of: make([]int32, to-from), Names: []string{"k"}}, Texts{Of: units[from:to], Names: []string{"", "a", "b"}}
		return e
	}
	how := sampling{Bulk: feed.Span{Last: 100}, Stride: 1}
	for cut := range len(units) {
		found := newSurvey()
		for _, e := range []*Events{shard(0, cut), shard(cut, cut), shard(cut, len(units))} {
			found.add(how.survey(e, found.Events))
		}
		if want := []int64{1, 3, 5, 6, 7}; !slices.Equal(found.Lags.Time, want) || found.First != 1 || found.Last != 7 {
			t.Errorf("cut at %d: %+v, want the lags at %v", cut, found, want)
		}
	}
}
