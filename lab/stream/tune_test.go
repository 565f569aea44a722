package stream_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/replay"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/lab/tune"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

func Example() {
	records, err := synth.Records("fleet", synth.Options{Events: 20_000})
	if err != nil {
		log.Fatal(err)
	}
	fleet, err := eventlog.FromRecords("fleet", records, eventlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := tune.Run(context.Background(), fleet, tune.Options{Options: replay.Options{
		EventTime: "event_time", ArrivalTime: "arrival_time", Key: "device",
		Jobs:   []policies.Job{{Engine: "flink", Window: policies.Window{Size: time.Minute}, Interval: policies.DefaultInterval}},
		Budget: results.StreamBudget{MaxLost: new(0.01)},
	}}, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%g s loses %d events; deploy %g s\n", *outcome.WatermarkS, outcome.Lost, outcome.Deploy.WatermarkS)
	// Output: 708.728 s loses 179 events; deploy 720 s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// epoch is where the made-up logs start, in milliseconds.
const epoch = 1_750_000_000_000

// A row is an event, with its times in milliseconds after the epoch above.
type row struct {
	time, arrival      float64
	key, partition, id int
}

func openRows(t *testing.T, rows []row) *eventlog.Log {
	var b strings.Builder
	b.WriteString("t,a,key,p,id\n")
	for _, r := range rows {
		fmt.Fprintf(&b, "%d,%d,k%d,%d,%d\n", int64(1000*(epoch+r.time)), int64(1000*(epoch+r.arrival)), r.key, r.partition, r.id)
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	must(t, os.WriteFile(path, []byte(b.String()), 0o666))
	l, err := eventlog.Open(t.Context(), []string{path}, eventlog.Options{EpochUnit: "us"})
	must(t, err)
	return l
}

// randomRows has a long tail of lags, some repeats, and a partition that falls silent for a while.
func randomRows(r *rand.Rand, n int) []row {
	rows := make([]row, n)
	arrival := 0.0
	for i := range rows {
		arrival += 80 * r.ExpFloat64()
		rows[i] = row{time: arrival - 100*math.Exp(1.5*r.NormFloat64()), arrival: arrival, key: r.IntN(6), partition: r.IntN(3), id: i - r.IntN(4)*r.IntN(2)}
		if i > n/3 && i < n/2 {
			rows[i].partition = r.IntN(2)
		}
	}
	return rows
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func options(job policies.Job, maxLost float64) tune.Options {
	return tune.Options{Options: replay.Options{
		EventTime: "t", ArrivalTime: "a", Key: "key", Jobs: []policies.Job{job}, NoTables: true, Budget: results.StreamBudget{MaxLost: &maxLost},
	}}
}

// randomOptions returns a job with fixed windows, and whatever other settings the engine has.
func randomOptions(r *rand.Rand, engine string) tune.Options {
	const ms = time.Millisecond
	window := pick(r, policies.Window{Size: 500 * ms}, policies.Window{Size: 2000 * ms, Offset: 300 * ms}, policies.Window{Size: 1500 * ms, Slide: 400 * ms})
	job := policies.Job{
		Window: window, Lateness: pick(r, 0, 0, 150*ms), Idle: pick(r, 0, 300*ms, 2000*ms), Trigger: pick(r, 100*ms, 700*ms),
		Interval: pick(r, 0, policies.DefaultInterval, 1000*ms), Emit: pick(r, "", policies.EmitFinal, policies.EmitUpdates),
	}.On(engine)
	o := options(job, pick(r, 0, 0.005, 0.02, 0.05))
	if o.Partition = pick(r, "", "p", "p"); o.Partition == "" {
		o.Jobs[0].Idle = 0
	}
	return o
}

// replayAt replays the tuned job at some watermarks, in seconds.
func replayAt(t *testing.T, l *eventlog.Log, o tune.Options, watermarks ...float64) []results.StreamCost {
	t.Helper()
	job := o.Jobs[0]
	o.Jobs = nil
	for _, w := range watermarks {
		if job.Engine == "kafka" {
			job.Lateness = span.FromSeconds(w)
		} else {
			job.Watermark = span.FromSeconds(w)
		}
		o.Jobs = append(o.Jobs, job)
	}
	out, err := replay.Run(t.Context(), l, o.Options, t.TempDir())
	must(t, err)
	return out.Costs
}

// holdsToReplay checks the law of tune: replay is within the budget at its
// watermark, and not a millisecond below. It returns that watermark.
func holdsToReplay(t *testing.T, l *eventlog.Log, o tune.Options) *tune.Outcome {
	t.Helper()
	out, err := tune.Run(t.Context(), l, o, "")
	must(t, err)
	if out.WatermarkS == nil {
		if cost := replayAt(t, l, o, out.Nearest.WatermarkS)[0]; len(o.Budget.Breaches(cost)) == 0 {
			t.Errorf("%+v: no answer, but %v s is within the budget", o.Jobs[0], out.Nearest.WatermarkS)
		}
		return out
	}
	w, point := *out.WatermarkS, out.Curve[len(out.Curve)/2]
	costs := replayAt(t, l, o, w, max(0, w-0.001), out.Deploy.WatermarkS, point.WatermarkS)
	switch {
	case len(o.Budget.Breaches(costs[0])) > 0 || costs[0].Lost != out.Lost:
		t.Errorf("%+v: at %v s tune loses %d, and replay costs %+v", o.Jobs[0], w, out.Lost, costs[0])
	case w > 0 && len(o.Budget.Breaches(costs[1])) == 0:
		t.Errorf("%+v: a millisecond under %v s is within the budget too", o.Jobs[0], w)
	case len(o.Budget.Breaches(costs[2])) > 0 || costs[2].PeakState != out.Deploy.PeakState || out.Deploy.WatermarkS < w:
		t.Errorf("%+v: the round watermark is %+v, and replay costs %+v", o.Jobs[0], out.Deploy, costs[2])
	case costs[3].Lost != point.Lost:
		t.Errorf("%+v: the curve has %+v, and replay loses %d", o.Jobs[0], point, costs[3].Lost)
	}
	return out
}

func TestReplayIsWithinTheBudgetAtTheAnswerAndNotBelow(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 1))
	for _, engine := range policies.Engines() {
		aboveZero := 0
		for range 30 {
			o := randomOptions(r, engine)
			if r.IntN(4) == 0 {
				o.Budget.MaxWaitS, o.Budget.MaxState = new(pick(r, 3.0, 8, 60)), new(pick(r, 40, 1000))
			}
			if w := holdsToReplay(t, openRows(t, randomRows(r, 600)), o).WatermarkS; w != nil && *w > 0 {
				aboveZero++
			}
		}
		if aboveZero < 10 {
			t.Errorf("%s: only %d answers were above 0, so little was tested", engine, aboveZero)
		}
	}
}

func TestTheLawHoldsWhereItTakesReplays(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 2))
	session := policies.Window{Gap: 300 * time.Millisecond}
	join := func(outer bool) func(*tune.Options) {
		return func(o *tune.Options) {
			o.Join, o.Right = &policies.Join{Lower: -200 * time.Millisecond, Upper: time.Second, Outer: outer}, openRows(t, randomRows(r, 80))
			o.RightEventTime, o.RightArrivalTime, o.RightKey = "t", "a", "key"
		}
	}
	dedup := func(o *tune.Options) { o.Dedup = "key,id" }
	for _, c := range []struct {
		job    policies.Job
		change func(*tune.Options)
	}{
		{job: policies.Job{Engine: "flink", Window: session, Interval: policies.DefaultInterval, Idle: time.Second}, change: func(o *tune.Options) { o.Partition = "p" }},
		{job: policies.Job{Engine: "kafka", Window: session}},
		{job: policies.Job{Engine: "spark", Window: session, Trigger: 100 * time.Millisecond}},
		{job: policies.Job{Engine: "beam", Window: policies.Window{Size: time.Second}, KafkaIO: true}},
		{policies.Job{Engine: "flink", Interval: policies.DefaultInterval}, join(false)},
		{policies.Job{Engine: "flink-sql"}, join(true)},
		{policies.Job{Engine: "spark", Trigger: 100 * time.Millisecond}, join(true)},
		{policies.Job{Engine: "flink-sql", Interval: policies.DefaultInterval}, dedup},
		{policies.Job{Engine: "spark", Trigger: 100 * time.Millisecond}, dedup},
	} {
		o := options(c.job, 0)
		if c.change != nil {
			c.change(&o)
		}
		if out := holdsToReplay(t, openRows(t, randomRows(r, 80)), o); out.Replays == 0 || out.WatermarkS == nil || *out.WatermarkS == 0 {
			t.Errorf("%+v: got %v after %d replays, so little was tested", c.job, out.WatermarkS, out.Replays)
		}
	}
}

// Expired rows linger in Flink SQL's join until a sweep, so a longer watermark can
// miss a pair that a shorter one finds. With these seeds it does. The search is held
// to a replay at every second, and just after each.
func TestTheSearchDoesNotAssumeThatLossOnlyFalls(t *testing.T) {
	var watermarks []float64
	for s := range 45 {
		watermarks = append(watermarks, float64(s), float64(s)+0.001)
	}
	for _, seed := range []uint64{5, 11, 16} {
		r, dips := rand.New(rand.NewPCG(seed, 3)), 0
		rows := make([]row, 24)
		for i := range rows {
			rows[i] = row{time: 1000 * float64(i-r.IntN(20)*r.IntN(2)), arrival: 1000 * float64(i), key: r.IntN(3)}
		}
		left, o := openRows(t, rows), options(policies.Job{Engine: "flink-sql"}, 0)
		r.Shuffle(len(rows), func(i, j int) { rows[i].key, rows[j].key = rows[j].key, rows[i].key })
		o.Join, o.Right = &policies.Join{Upper: 3 * time.Second}, openRows(t, rows)
		o.RightEventTime, o.RightArrivalTime, o.RightKey = "t", "a", "key"
		costs := replayAt(t, left, o, watermarks...)
		for i := 1; i < len(costs); i++ {
			if costs[i].Lost <= costs[i-1].Lost {
				continue
			}
			dips++
			o.Budget.MaxLost = &costs[i-1].LostShare
			want := watermarks[slices.IndexFunc(costs, func(c results.StreamCost) bool { return c.Lost <= costs[i-1].Lost })]
			if out := holdsToReplay(t, left, o); *out.WatermarkS != want {
				t.Errorf("got %v s, want %v s", *out.WatermarkS, want)
			}
		}
		if dips == 0 {
			t.Errorf("seed %d: the loss never rose, so nothing was tested", seed)
		}
	}
}

func TestTheCurvesWaitsAreThoseOfAReplay(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 4))
	l := openRows(t, randomRows(r, 4000))
	for _, engine := range policies.Engines() {
		o := options(policies.Job{Window: policies.Window{Size: 2 * time.Second}, Trigger: time.Second, Interval: policies.DefaultInterval}.On(engine), 0.01)
		out, err := tune.Run(t.Context(), l, o, "")
		must(t, err)
		for _, p := range []results.LossPoint{out.Curve[0], out.Curve[len(out.Curve)-2]} {
			if want := *replayAt(t, l, o, p.WatermarkS)[0].MedianWaitS; math.Abs(*p.MedianWaitS-want) > 0.05 {
				t.Errorf("%s at %v s: the median wait is %v s, want %v s", engine, p.WatermarkS, *p.MedianWaitS, want)
			}
		}
	}
}

// steady returns ten events a second for an hour, from 50 keys, with lags under a second.
func steady() []row {
	r := rand.New(rand.NewPCG(16, 5))
	rows := make([]row, 36_000)
	for i := range rows {
		rows[i] = row{time: 100*float64(i) - 1000*r.Float64(), arrival: 100 * float64(i), key: r.IntN(50)}
	}
	return rows
}

func tuneSeconds(t *testing.T, rows []row) *tune.Outcome {
	o := options(policies.Job{Engine: "flink", Window: policies.Window{Size: time.Second}}, 0.001)
	o.Period = 10 * time.Minute
	out, err := tune.Run(t.Context(), openRows(t, rows), o, "")
	must(t, err)
	return out
}

func TestASteadyLogHoldsAndBlamesNothing(t *testing.T) {
	out := tuneSeconds(t, steady())
	if test := out.Backtest; out.Deploy.WatermarkS != 0.75 || test.Judged != 5 || test.Held != 5 || test.High == nil || len(out.Causes)+len(out.Doubts) > 0 {
		t.Errorf("got %+v with %+v, causes %v and doubts %v", out.Deploy, test, out.Causes, out.Doubts)
	}
}

func TestTheBacktestDoesNotSeeAnOutageComing(t *testing.T) {
	rows := steady()
	const back = 45 * 60_000 // half of the keys are cut off for a minute until then
	for i, e := range rows {
		if e.key%2 == 0 && e.arrival > back-60_000 && e.arrival < back {
			rows[i].arrival = back
		}
	}
	out := tuneSeconds(t, rows)
	test, at := out.Backtest, time.UnixMilli(epoch+back)
	if test.Held != 4 || *test.Worst.WatermarkS != 0.75 || test.Worst.LostShare < 0.04 || at.Before(test.Worst.Start) || at.After(test.Worst.End) || test.High != nil {
		t.Errorf("got %+v, and the worst period is %+v", test, test.Worst)
	}
	if after := *out.Periods[5].WatermarkS; after < 50 {
		t.Errorf("after the outage it chose %v s", after)
	}
	if c := out.Causes; len(c) != 1 || c[0].Kind != "outage" || at.Before(c[0].From) || c[0].To.Sub(c[0].From) > time.Minute || *c[0].WithoutS > 1 {
		t.Errorf("the causes are %+v", c)
	}
}

func TestAFewSlowKeysAreNamed(t *testing.T) {
	rows := steady()
	for i, e := range rows {
		if e.key == 7 || e.key == 31 {
			rows[i].time -= 90_000
		}
	}
	c := tuneSeconds(t, rows).Causes
	if len(c) != 1 || !slices.Equal(slices.Sorted(slices.Values(c[0].Keys)), []string{"k31", "k7"}) || *c[0].WithoutS > 1 {
		t.Errorf("the causes are %+v", c)
	}
}

func TestAFastClockIsNamed(t *testing.T) {
	rows := steady()
	for i, e := range rows {
		if e.key == 7 {
			rows[i].time += 300_000
		}
	}
	c := tuneSeconds(t, rows).Causes
	if len(c) != 1 || c[0].Kind != "fast_clocks" || !slices.Equal(c[0].Keys, []string{"k7"}) || *c[0].WithoutS > 1 {
		t.Errorf("the causes are %+v", c)
	}
}

func TestPlaceholdersSetNoAdvice(t *testing.T) {
	rows := steady()
	for i := range 100 {
		rows[300*i].time = -epoch
	}
	out := tuneSeconds(t, rows)
	isPlaceholders := func(d results.Doubt) bool { return d.Code == "placeholder_times" }
	if out.WatermarkS != nil || out.Nearest.WatermarkS > 1 || out.Nearest.LongestWaitS > 5 || !slices.ContainsFunc(out.Doubts, isPlaceholders) {
		t.Errorf("got %v, nearest %+v, with doubts %v", out.WatermarkS, out.Nearest, out.Doubts)
	}
}
