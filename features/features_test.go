package features_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/latelab/latelab/features"
)

const second = 1_000_000

// A mean over the last three seconds, at each of six cutoffs. NaN is skipped.
func Example() {
	values := features.Float64s{1, 2, math.NaN(), 4, 5, 6}
	times := []int64{1 * second, 2 * second, 3 * second, 4 * second, 5 * second, 6 * second}
	cutoffs := []int64{2 * second, 3 * second, 4 * second, 5 * second, 6 * second, 7 * second}

	table, err := features.NewTable([]features.Feature{{Aggregate: "mean", Values: values, Over: 3 * time.Second}}, len(cutoffs))
	if err != nil {
		panic(err)
	}
	table.NewBuilder().Fill(features.History{Times: times}, cutoffs, 0)
	fmt.Println(table.Values)
	// Output: [1 1.5 1.5 3 4.5 5]
}

// plain aggregates the values of the events at ages before the cutoff, oldest first.
func plain(f features.Feature, values, ages []float64) float64 {
	n, sorted := len(values), slices.Sorted(slices.Values(values))
	switch f.Aggregate {
	case "count":
		return float64(n)
	case "sum":
		return floats.SumCompensated(values)
	case "distinct":
		return float64(len(slices.Compact(sorted)))
	case "decayed_sum":
		sum := 0.0
		for i, v := range values {
			sum += v / math.Pow(2, ages[i]/f.HalfLife.Seconds())
		}
		return sum
	}
	if n == 0 {
		return math.NaN()
	}
	frequency := func(v float64) int {
		return len(slices.DeleteFunc(slices.Clone(values), func(w float64) bool { return w != v }))
	}
	mode := slices.MaxFunc(sorted, func(v, w float64) int { return frequency(v) - frequency(w) })
	place := f.Percentile / 100 * float64(n-1)
	below, above := sorted[int(place)], sorted[int(math.Ceil(place))]
	return map[string]float64{
		"mean": stat.Mean(values, nil), "variance": stat.Variance(values, nil), "stddev": stat.StdDev(values, nil),
		"min": sorted[0], "max": sorted[n-1], "first": values[0], "last": values[n-1], "since_first": ages[0], "since_last": ages[n-1],
		"mode": mode, "percentile": below + (above-below)*(place-math.Floor(place)),
	}[f.Aggregate]
}

func TestSweepEqualsPlain(t *testing.T) {
	for _, name := range features.Aggregates() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			instants := rapid.SliceOfN(rapid.Int64Range(0, 40), 1, 60)
			times, cutoffs := instants.Draw(t, "times"), instants.Draw(t, "cutoffs")
			slices.Sort(times)
			slices.Sort(cutoffs)
			values := rapid.SliceOfN(rapid.SampledFrom([]float64{math.NaN(), 0, 1, 2, 3, 0.1, 2.5, 7e6, 1e15}), len(times), len(times)).Draw(t, "values")
			first := rapid.SliceOfN(rapid.Int64Range(-40, 45), len(times), len(times)).Draw(t, "first")
			until := rapid.SliceOfN(rapid.Int64Range(0, 90), len(times), len(times)).Draw(t, "until")
			requests := rapid.SliceOfN(rapid.Int64Range(40, 50), len(cutoffs), len(cutoffs)).Draw(t, "requests")
			if rapid.Bool().Draw(t, "no event is replaced") {
				until = nil
			}
			for _, instants := range [][]int64{times, cutoffs, first, until, requests} {
				for i := range instants {
					instants[i] *= second
				}
			}
			f := features.Feature{
				Aggregate: name, Values: features.Float64s(values), Over: time.Duration(rapid.IntRange(0, 12).Draw(t, "over")) * time.Second,
				Percentile: float64(rapid.IntRange(0, 100).Draw(t, "percentile")), HalfLife: 3 * time.Second,
				Ago: time.Duration(rapid.IntRange(0, 3).Draw(t, "ago")) * time.Second, Inclusive: rapid.Bool().Draw(t, "inclusive"),
				Last: rapid.IntRange(0, 4).Draw(t, "last"), AtRequest: strings.HasPrefix(name, "since_") && rapid.Bool().Draw(t, "at request"),
			}
			neighbour := features.Feature{Aggregate: "count", Inclusive: rapid.Bool().Draw(t, "the neighbour is inclusive")}
			table, err := features.NewTable([]features.Feature{f, neighbour}, len(cutoffs))
			if err != nil {
				t.Fatal(err)
			}
			builder := table.NewBuilder()
			builder.Fill(features.History{Times: times}, cutoffs, 0) // leaves its scratch space used
			builder.Fill(features.History{Times: times, First: first, Until: until, Requests: requests}, cutoffs, 0)
			for j, cutoff := range cutoffs {
				var seen, ages []float64
				known, found := false, false
				end, moment := cutoff-f.Ago.Microseconds(), cutoff
				if f.AtRequest {
					moment = requests[j]
				}
				for i, at := range times {
					if at > cutoff || first[i] > cutoff || until != nil && until[i] <= cutoff {
						continue
					}
					known = known || at < cutoff || f.Inclusive
					found = found || known || neighbour.Inclusive
					if (at < end || at == end && f.Inclusive) && (f.Over == 0 || end-at <= f.Over.Microseconds()) && !math.IsNaN(values[i]) {
						seen, ages = append(seen, values[i]), append(ages, float64(moment-at)/second)
					}
				}
				if older := len(seen) - f.Last; f.Last > 0 && older > 0 {
					seen, ages = seen[older:], ages[older:]
				}
				want := math.NaN()
				if known {
					want = plain(f, seen, ages)
				}
				if got := table.Row(j)[0]; table.Found[j] != found || !features.Same(got, want) && !(math.Abs(got-want) <= 1e-10*math.Abs(want)+1e-15) {
					t.Fatalf("at %d: got %v, want %v of %v", cutoff/second, got, want, seen)
				}
			}
		}))
	}
}

func TestRoundingNoiseIsNoDifference(t *testing.T) {
	values, times := []float64{0.25, 0.1, 0.2, -0.3, 0, 1e-6}, []int64{1, 2, 3, 4, 5, 6}
	table, _ := features.NewTable([]features.Feature{
		{Aggregate: "sum", Values: features.Float64s(values)},
		{Aggregate: "sum", Values: features.Float64s(values), Over: time.Second},
		{Aggregate: "sum", Values: features.Float64s(values), Round: new(1)},
		{Aggregate: "max", Values: features.Float64s(values), Over: time.Microsecond, Default: new(-1.0)},
	}, 1)
	b, row, found := table.NewBuilder(), make([]float64, 4), make([]bool, 1)
	b.Fill(features.History{Times: times}, []int64{9}, 0)
	if truth := table.Row(0); truth[2] != 0.3 || truth[3] != -1 {
		t.Errorf("the true row is %v", truth)
	}
	const never = math.MaxInt64
	b.Rebuild(features.History{Times: times, First: []int64{0, never, never, never, never, 0}}, []int64{9}, []int32{0}, row, found)
	if !slices.Equal(row, table.Row(0)) {
		t.Errorf("without events that sum to nothing, %v became %v", table.Row(0), row)
	}
	b.Rebuild(features.History{Times: times, First: []int64{0, 0, 0, 0, 0, never}}, []int64{9}, []int32{0}, row, found)
	if row[0] == table.Row(0)[0] {
		t.Errorf("a small event that is no noise went unnoticed: %v", row)
	}
}

func TestHardSums(t *testing.T) {
	for _, c := range []struct {
		name   string
		values []float64
		want   float64 // of the last three
	}{
		{"sum", []float64{math.Inf(1), 1, 2, 3}, 6},
		{"sum", []float64{1e300, 0.5, 0.25, 0.125}, 0.875},
		{"variance", []float64{1e18, 1e9 + 1, 1e9 + 2, 1e9 + 3}, 1},
		{"stddev", []float64{5, 0.1, 0.1, 0.1}, 0},
	} {
		table, _ := features.NewTable([]features.Feature{{Aggregate: c.name, Values: features.Float64s(c.values), Over: 3 * time.Microsecond}}, 2)
		if table.NewBuilder().Fill(features.History{Times: []int64{1, 2, 3, 4}}, []int64{4, 5}, 0); table.Values[1] != c.want {
			t.Errorf("%s of %v without the first is %v, want %v", c.name, c.values, table.Values[1], c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, f := range []features.Feature{{Aggregate: "average"}, {Aggregate: "sum"}, {Aggregate: "count", Percentile: 101}, {Aggregate: "decayed_sum", Values: features.Float64s{}}} {
		if _, err := features.NewTable([]features.Feature{f}, 1); err == nil {
			t.Errorf("%+v was accepted", f)
		}
	}
}

// BenchmarkSlide shows that a row costs the same however many events its window holds.
func BenchmarkSlide(b *testing.B) {
	const events = 100_000
	times, values := make([]int64, events), make([]float64, events)
	for i := range times {
		times[i], values[i] = int64(i)*second, float64(i*7919%1000)
	}
	for _, name := range features.Aggregates() {
		for _, over := range []time.Duration{10 * time.Second, 10_000 * time.Second} {
			b.Run(fmt.Sprint(name, "/", over), func(b *testing.B) {
				table, _ := features.NewTable([]features.Feature{{Aggregate: name, Values: features.Float64s(values), Over: over, HalfLife: over, Percentile: 90}}, events)
				for builder := table.NewBuilder(); b.Loop(); {
					builder.Fill(features.History{Times: times}, times, 0)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/events, "ns/row")
			})
		}
	}
}

// BenchmarkBusyKey shows how time grows with one key's events, when all come
// late and each is replaced after a while.
func BenchmarkBusyKey(b *testing.B) {
	for _, events := range []int{20_000, 200_000} {
		h, values := features.History{}, features.Float64s{}
		for i := range int64(events) {
			h.Times, values = append(h.Times, i*second), append(values, float64(i*7919%1000))
			h.First, h.Until = append(h.First, (i+i*31%500)*second), append(h.Until, (i+i*17%5000)*second)
		}
		var all []features.Feature
		for _, name := range features.Aggregates() {
			f := features.Feature{Aggregate: name, Values: values, HalfLife: time.Hour, Percentile: 90}
			all = append(all, f)
			f.Last, f.Ago = 100, time.Minute
			all = append(all, f)
		}
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			table, _ := features.NewTable(all, events)
			for builder := table.NewBuilder(); b.Loop(); {
				builder.Fill(h, h.Times, 0)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(events), "ns/row")
		})
	}
}
