package profile

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/results"
)

// plainPercentile is the textbook percentile of sorted values, interpolating linearly.
func plainPercentile(sorted []int64, p float64) float64 {
	rank := p / 100 * float64(len(sorted)-1)
	below := int(rank)
	above := min(below+1, len(sorted)-1)
	return float64(sorted[below]) + (rank-float64(below))*float64(sorted[above]-sorted[below])
}

func wantClose(t interface{ Errorf(string, ...any) }, what string, got, want, tolerance float64) {
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func histogramOf(lags []int64) *Histogram {
	var h Histogram
	for _, lag := range lags {
		h.Add(time.Duration(lag) * time.Microsecond)
	}
	return &h
}

func anyLags() *rapid.Generator[[]int64] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) int64 {
		return rapid.Int64Range(0, 1<<rapid.IntRange(0, 52).Draw(t, "bits")).Draw(t, "lag")
	}), 1, 200)
}

func TestHistogramIsWithinHalfAPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lags := anyLags().Draw(t, "lags")
		h := histogramOf(lags)
		slices.Sort(lags)
		for _, p := range []float64{0, 10, 50, 90, 99, 99.9, 100} {
			want := plainPercentile(lags, p)
			wantClose(t, "a percentile", float64(h.Percentile(p).Microseconds()), want, 0.005*want+1)
		}
	})
}

func TestHistogramsMerge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := append(anyLags().Draw(t, "a"), -1), append(anyLags().Draw(t, "b"), -5, -6)
		merged, whole := histogramOf(a), histogramOf(slices.Concat(a, b))
		merged.Merge(histogramOf(b))
		merged.Merge(new(Histogram))
		if merged.Count() != int64(len(a)+len(b)-3) || merged.Negative() != 3 {
			t.Fatalf("counted %d and %d negative", merged.Count(), merged.Negative())
		}
		for p := 0.0; p <= 100; p += 12.5 {
			if merged.Percentile(p) != whole.Percentile(p) {
				t.Fatalf("p%v is %v when merged, and %v in one piece", p, merged.Percentile(p), whole.Percentile(p))
			}
		}
	})
}

func TestHistogramCountsPastSixteenBits(t *testing.T) {
	var h Histogram
	for range 70_000 {
		h.Add(100 * time.Microsecond)
	}
	for range 30_000 {
		h.Add(time.Hour)
	}
	for range 20 {
		h.Merge(&h)
	}
	if h.Count() != 100_000<<20 || h.Covered(time.Second) != 0.7 || h.Covered(100*time.Microsecond) != 0.7 || h.Covered(99*time.Microsecond) != 0 {
		t.Errorf("%d lags, of which %v are under a second", h.Count(), h.Covered(time.Second))
	}
}

func TestHistogramIsAFewKilobytes(t *testing.T) {
	var read Histogram
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read.Add(time.Millisecond)
	read.Add(time.Hour)
	runtime.ReadMemStats(&after)
	if held := after.TotalAlloc - before.TotalAlloc; held > 8192 {
		t.Errorf("%d bytes", held)
	}
}

func TestGraceFollowsTheRule(t *testing.T) {
	var lags []int64 // 0, 1 … 200 µs, where a histogram is exact
	for lag := range int64(201) {
		lags = append(lags, lag)
	}
	const us = time.Microsecond
	for _, c := range []struct {
		min, max time.Duration
		want     float64
		clamp    string
	}{{0, 0, 150, ""}, {150 * us, 150 * us, 150, ""}, {151 * us, 0, 151, "min"}, {0, 149 * us, 149, "max"}} {
		g, err := histogramOf(lags).Recommend(Rule{Percentile: 50, Margin: 1.5, Min: c.min, Max: c.max})
		if err != nil || g.Clamp != c.clamp {
			t.Fatalf("%+v: clamp %q, error %v", c, g.Clamp, err)
		}
		wantClose(t, "the grace", g.Seconds*1e6, c.want, 1e-6)
		wantClose(t, "covered", g.Covered, (c.want+1)/201, 1e-12)
		wantClose(t, "unclamped", g.Unclamped.Seconds*1e6, 150, 1e-6)
		wantClose(t, "the interval's low end", g.Low*1e6, 85.8, 0.1) // Wilson's bounds for half of 201: 0.429 and 0.571
		wantClose(t, "the interval's high end", g.High*1e6, 114.2, 0.1)
		wantClose(t, "the wait for p95", g.Choices[0].Seconds*1e6, 285, 1e-6)
	}
	if _, err := new(Histogram).Recommend(DefaultRule()); err == nil {
		t.Error("an empty histogram gave advice")
	}
}

func TestGraceRuleIsChecked(t *testing.T) {
	for want, rule := range map[string]Rule{
		"did you mean 99?": {Percentile: 0.99, Margin: 1},
		"from 1 to 100":    {Percentile: 101, Margin: 1},
		"NaN":              {Percentile: math.NaN(), Margin: 1},
		"1.15 adds 15%":    {Percentile: 99, Margin: 0.15},
		"negative":         {Percentile: 99, Margin: 1, Min: -1e9},
		"above the max":    {Percentile: 99, Margin: 1, Min: 2e9, Max: 1e9},
	} {
		if err := rule.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", rule, err, want)
		}
	}
}

func recommend(b Bins) (*results.Grace, results.Doubts, error) {
	p, err := b.Profile(DefaultRule())
	if err != nil {
		return nil, nil, err
	}
	return p.Whole().Grace, p.Doubts, nil
}

func TestBinsOfTwoPopulations(t *testing.T) {
	var bins Bins
	for i := range 50 {
		bins.Edges = append(bins.Edges, float64(i)/10)
	}
	for edge := 5.0; edge <= 121; edge += 2 {
		bins.Edges = append(bins.Edges, edge)
	}
	bins.Counts = make([]float64, len(bins.Edges)-1)
	r := rand.New(rand.NewPCG(1, 1))
	lags := make([]int64, 100_000)
	for i := range lags {
		lag := 0.5 * r.ExpFloat64()
		if i >= 95_000 {
			lag = 30 + 60*r.Float64()
		}
		above, _ := slices.BinarySearch(bins.Edges, lag)
		lags[i] = int64(lag * 1e6)
		bins.Counts[above-1]++
	}
	slices.Sort(lags)
	g, warnings, err := recommend(bins)
	if err != nil {
		t.Fatal(err)
	}
	exact := plainPercentile(lags, 99) / 1e6
	t.Logf("p99 %.2f s, exact %.2f s; the grace of %.1f s covers %.4f; knee %+v", g.PercentileLag, exact, g.Seconds, g.Covered, g.Knee)
	wantClose(t, "p99", g.PercentileLag, exact, 2)
	wantClose(t, "the knee", g.Knee.Seconds, 2.57, 0.15) // where the density, 1.9 exp(−2x), falls to 1 / 88.8 s
	if g.PercentileLag <= 30 || g.Covered < 0.98 || g.Knee.Seconds > 5 {
		t.Errorf("got %+v", g)
	}
	wantCodes(t, warnings, "two_populations")
}

func TestBinsInterpolateAndWarn(t *testing.T) {
	inf := math.Inf(1)
	for name, c := range map[string]struct {
		bins                Bins
		p99, grace, covered float64
		causes              []string
	}{
		"all under 0.1 s": {Bins{Edges: []float64{0, 0.1, 0.2}, Counts: []float64{5000, 0}}, 0.099, 5, 1, nil},
		"wide":            {Bins{Edges: []float64{0, 10, 110}, Counts: []float64{9800, 200}}, 60, 69, 0.9918, []string{"wide_bin"}},
		"narrow":          {Bins{Edges: []float64{0, 50, 60, 70}, Counts: []float64{9800, 200, 0}}, 55, 63.25, 1, nil},
		"open":            {Bins{Edges: []float64{0, 10, inf}, Counts: []float64{9000, 1000}}, 10, 11.5, 0.9, []string{"wide_bin"}},
		"negative":        {Bins{Edges: []float64{-inf, -1, 1}, Counts: []float64{50, 4000}}, 0.99, 5, 1, []string{"negative_lags"}},
		"few":             {Bins{Edges: []float64{0, 1}, Counts: []float64{999}}, 0.99, 5, 1, []string{"few_events"}},
		"just enough":     {Bins{Edges: []float64{0, 1}, Counts: []float64{1000}}, 0.99, 5, 1, nil},
	} {
		t.Run(name, func(t *testing.T) {
			g, warnings, err := recommend(c.bins)
			if err != nil {
				t.Fatal(err)
			}
			wantClose(t, "p99", g.PercentileLag, c.p99, 1e-9)
			wantClose(t, "the grace", g.Seconds, c.grace, 1e-9)
			wantClose(t, "covered", g.Covered, c.covered, 1e-9)
			wantCodes(t, warnings, c.causes...)
		})
	}
}

func TestBinsAreChecked(t *testing.T) {
	for want, b := range map[string]Bins{
		"no counts":          {},
		"every bin is empty": {Edges: []float64{0, 1}, Counts: []float64{0}},
		"1 follows 1":        {Edges: []float64{0, 1, 1}, Counts: []float64{1, 1}},
		"NaN follows":        {Edges: []float64{0, math.NaN()}, Counts: []float64{1}},
		"one more edge":      {Edges: []float64{0, 1}, Counts: []float64{1, 1}},
		"is -1":              {Edges: []float64{0, 1}, Counts: []float64{-1}},
		"too far":            {Edges: []float64{0, 1e300}, Counts: []float64{1}},
		"is negative":        {Edges: []float64{-1, 0}, Counts: []float64{1}},
	} {
		if _, _, err := recommend(b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", b, err, want)
		}
	}
}
