package profile

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/results"
)

// A lagEvent has its times in seconds.
type lagEvent struct {
	time, arrival float64
	group, key    int32
}

// steadyLog returns n events of 20 keys, one each step, with lags from draw.
func steadyLog(seed uint64, n int, step float64, draw func(r *rand.Rand, e lagEvent) float64) []lagEvent {
	r := rand.New(rand.NewPCG(seed, 7))
	events := make([]lagEvent, n)
	for i := range events {
		e := lagEvent{time: float64(i) * step, key: int32(i % 20), group: int32(i % 2)}
		e.arrival = e.time + draw(r, e)
		events[i] = e
	}
	return events
}

func networkLag(r *rand.Rand, _ lagEvent) float64 { return 0.2 * math.Exp(0.6*r.NormFloat64()) }

// batchOf puts events in order of arrival, with their groups and keys.
func batchOf(events []lagEvent) Batch {
	slices.SortStableFunc(events, func(a, b lagEvent) int { return cmp.Compare(a.arrival, b.arrival) })
	b := Batch{Place: func(i int) string { return "line " + strconv.Itoa(i) }}
	for _, e := range events {
		b.Times, b.Arrivals = append(b.Times, int64(math.Round(e.time*1e6))), append(b.Arrivals, int64(math.Round(e.arrival*1e6)))
		b.Groups, b.Keys = append(b.Groups, e.group), append(b.Keys, e.key)
	}
	return b
}

func numberNames() []string {
	names := make([]string, 2000)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

type failer interface{ Fatal(...any) }

// profileOf profiles batches without clamps.
func profileOf(t failer, exact bool, batches ...Batch) *results.Profile {
	profiler, err := NewProfiler(Rule{Percentile: 99, Margin: 1.15}, exact)
	for _, b := range batches {
		err = errors.Join(err, profiler.Add(b))
	}
	p, profileErr := profiler.Profile(numberNames(), numberNames())
	if err = errors.Join(err, profileErr); err != nil {
		t.Fatal(err)
	}
	return p
}

func unsplit(events []lagEvent) Batch {
	b := batchOf(events)
	b.Groups = nil
	return b
}

// checkPlainly holds a group's figures to the plain way of working them out.
func checkPlainly(t *rapid.T, g *results.ProfileGroup, b Batch, tolerance float64, in func(i int) bool) {
	var lags, disorders []int64
	var negative, outOfOrder int64
	newest := int64(math.MinInt64)
	for i, time := range b.Times {
		if !in(i) {
			continue
		}
		if time < newest {
			outOfOrder++
		}
		newest = max(newest, time)
		if disorders = append(disorders, newest-time); b.Arrivals[i] < time {
			negative++
		} else {
			lags = append(lags, b.Arrivals[i]-time)
		}
	}
	if g.Events != int64(len(disorders)) || g.Negative != negative || g.OutOfOrder != outOfOrder || (g.Lag == nil) != (lags == nil) {
		t.Fatalf("group %s: %d events, %d negative, %d out of order; want %d, %d, %d", g.Name, g.Events, g.Negative, g.OutOfOrder, len(disorders), negative, outOfOrder)
	}
	check := func(s *results.LagSummary, grace *results.Grace, values []int64) {
		slices.Sort(values)
		for p, got := range map[float64]float64{0: s.Min, 50: s.P50, 90: s.P90, 95: s.P95, 99: s.P99, 99.9: s.P999, 100: s.Max} {
			want := plainPercentile(values, p) / 1e6
			wantClose(t, "a percentile", got, want, tolerance*want)
		}
		sum, covered := 0.0, 0.0
		for _, v := range values {
			if sum += float64(v) / 1e6; grace != nil && float64(v) <= math.Round(grace.Seconds*1e6) {
				covered++
			}
		}
		wantClose(t, "the mean", s.Mean, sum/float64(len(values)), 1e-9*s.Mean)
		if tolerance < 1e-6 && grace != nil {
			early := float64(len(disorders) - len(values)) // negative lags are in time
			wantClose(t, "covered", grace.Covered, (covered+early)/float64(len(disorders)), 1e-12)
		}
	}
	if check(g.Disorder, nil, disorders); lags != nil {
		check(g.Lag, g.Grace, lags)
	}
}

func TestProfileEqualsThePlainWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SampledFrom([]int{1, 2, 7, 16, 100, 100, 700, 700, 9000}).Draw(t, "events")
		scale, early := math.Pow(10, float64(rapid.IntRange(-5, 5).Draw(t, "scale"))), rapid.SampledFrom([]float64{0, 0, 0.5, 20}).Draw(t, "early")
		events := steadyLog(rapid.Uint64().Draw(t, "seed"), n, scale/3, func(r *rand.Rand, _ lagEvent) float64 { return scale * (r.ExpFloat64() - early) })
		for i := range events {
			events[i].group = int32(i*i%7) * 50
		}
		b, cut, exact := batchOf(events), rapid.IntRange(0, n).Draw(t, "cut"), rapid.Bool().Draw(t, "exact")
		part := func(from, to int) Batch {
			return Batch{Times: b.Times[from:to], Arrivals: b.Arrivals[from:to], Groups: b.Groups[from:to], Keys: b.Keys[from:to]}
		}
		p, tolerance := profileOf(t, exact, part(0, cut), part(cut, n)), 0.005
		if exact {
			tolerance = 1e-9
		}
		checkPlainly(t, p.Overall, b, tolerance, func(int) bool { return true })
		for _, g := range p.Groups {
			checkPlainly(t, &g, b, tolerance, func(i int) bool { return strconv.Itoa(int(b.Groups[i])) == g.Name })
		}
	})
}

func TestProfileIsExactUpToItsLimit(t *testing.T) {
	profiler, _ := NewProfiler(DefaultRule(), true)
	zeros := make([]int64, maxExactEvents/100)
	for _, c := range []struct {
		batches, size int
		exact         bool
	}{{100, len(zeros), true}, {1, 1, false}} {
		for range c.batches {
			if err := profiler.Add(Batch{Times: zeros[:c.size], Arrivals: zeros[:c.size]}); err != nil {
				t.Fatal(err)
			}
		}
		if p, err := profiler.Profile(nil, nil); err != nil || p.Exact != c.exact {
			t.Errorf("%d events: exact is %v, error %v", p.Whole().Events, p.Exact, err)
		}
	}
}

func TestProfilerRefuses(t *testing.T) {
	one := []int64{5}
	for name, b := range map[string]Batch{
		"an earlier arrival": {Times: one, Arrivals: []int64{4}},
		"a short column":     {Times: one},
		"a negative group":   {Times: one, Arrivals: one, Groups: []int32{-1}},
		"too many groups":    {Times: one, Arrivals: one, Groups: []int32{10_000}},
	} {
		profiler, _ := NewProfiler(DefaultRule(), true)
		if err := profiler.Add(Batch{Times: one, Arrivals: one}); err != nil {
			t.Fatal(err)
		}
		if err := profiler.Add(b); err == nil || errors.Is(err, ErrArrivalOrder) != (name == "an earlier arrival") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestProfileSurvivesAnyTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arrivals := rapid.SliceOfN(rapid.Int64(), 1, 300).Draw(t, "arrivals")
		slices.Sort(arrivals)
		times := rapid.SliceOfN(rapid.Int64(), len(arrivals), len(arrivals)).Draw(t, "times")
		g := profileOf(t, true, Batch{Times: times, Arrivals: arrivals, Keys: make([]int32, len(times))}).Whole()
		if g.Disorder.Min != 0 || !(g.Disorder.Max >= g.Disorder.P50) {
			t.Errorf("disorder is %+v", g.Disorder)
		}
	})
}

func TestASteadyLagMakesNoDisorder(t *testing.T) {
	p := profileOf(t, true, unsplit(steadyLog(1, 2000, 1, func(*rand.Rand, lagEvent) float64 { return 1800 })))
	if g := p.Whole(); g.Grace.Seconds != 2070 || g.Disorder.Max != 0 || g.OutOfOrder != 0 {
		t.Errorf("grace %v, disorder %v", g.Grace.Seconds, g.Disorder.Max)
	}
	wantCodes(t, p.Doubts)
}

func TestReorderBuffer(t *testing.T) {
	// Each of 20 keys sends every 2 s; in one minute, key 3 sends 90 more.
	events := steadyLog(1, 6000, 0.1, func(*rand.Rand, lagEvent) float64 { return 100 })
	for i := range 90 {
		events = append(events, lagEvent{time: 200 + float64(i)/2, arrival: 300 + float64(i)/2, key: 3, group: 1})
	}
	p := profileOf(t, true, batchOf(events))
	if got, want := *p.Overall.Buffer, (results.BufferSize{EventsPerKey: 345, PeakRate: 2, Over: 60, Key: "3"}); got != want { // 115 s × 2 × 1.5
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := p.Groups[0].Buffer; got.EventsPerKey != 87 || got.PeakRate != 0.5 {
		t.Errorf("the quiet group has %+v", got)
	}
}

// Lags that are slow for 40 events at a time are worth far fewer independent
// ones, so an interval that ignores their order misses the truth most of the time.
func TestIntervalRespectsBursts(t *testing.T) {
	const runs, events, shared = 100, 16_000, 0.9
	truth := math.Exp(2.3263479) // p99 of a standard lognormal
	held, heldIfIndependent := 0, 0
	b := Batch{Times: make([]int64, events), Arrivals: make([]int64, events)}
	for seed := range uint64(runs) {
		r, level := rand.New(rand.NewPCG(seed, 7)), 0.0
		var unordered Histogram
		for i := range b.Times {
			if i%40 == 0 {
				level = r.NormFloat64()
			}
			lag := int64(1e6 * math.Exp(shared*level+math.Sqrt(1-shared*shared)*r.NormFloat64()))
			b.Times[i], b.Arrivals[i] = int64(i)*100e6-lag, int64(i)*100e6
			unordered.Add(time.Duration(lag) * time.Microsecond)
		}
		if g := profileOf(t, false, b).Whole().Grace; g.Low <= truth && truth <= g.High {
			held++
		}
		if g, _ := unordered.Recommend(DefaultRule()); g.Low <= truth && truth <= g.High {
			heldIfIndependent++
		}
	}
	t.Logf("held the truth %d times of %d; taking lags as independent, %d", held, runs, heldIfIndependent)
	if held < 87 || held == runs || heldIfIndependent > 60 {
		t.Fail()
	}
}

func BenchmarkProfiler(b *testing.B) {
	batch := batchOf(steadyLog(1, 1<<16, 0.001, networkLag))
	length := batch.Arrivals[len(batch.Arrivals)-1]
	for name, with := range map[string]Batch{"whole": {}, "by": {Groups: batch.Groups}, "key": {Keys: batch.Keys}} {
		b.Run(name, func(b *testing.B) {
			profiler, _ := NewProfiler(DefaultRule(), false)
			with.Times, with.Arrivals = batch.Times, batch.Arrivals
			for b.Loop() {
				if err := profiler.Add(with); err != nil {
					b.Fatal(err)
				}
				for i := range batch.Times {
					batch.Times[i], batch.Arrivals[i] = batch.Times[i]+length, batch.Arrivals[i]+length
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch.Times)), "ns/event")
		})
	}
}

func TestAShortLogGivesItsOwnRateAndCoversItsOwnLags(t *testing.T) {
	// Arrivals last 100 s, so the rate is not taken over the 15 minutes that fit in the grace.
	events := steadyLog(1, 1000, 0.1, func(*rand.Rand, lagEvent) float64 { return 1000 })
	events[1].time, events[2].time = events[1].arrival-1150, events[2].arrival-1150.000001
	g := profileOf(t, true, unsplit(events)).Whole()
	if g.Grace.Seconds != 1150 || g.Grace.Covered != 0.999 || g.Buffer.Over != 15 {
		t.Errorf("grace %+v, buffer %+v", g.Grace, g.Buffer)
	}
}
