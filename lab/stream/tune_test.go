package stream_test

import (
	"context"
	"fmt"
	"log"
	"maps"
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
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

func ExampleTune() {
	records, err := synth.Records("fleet", synth.Options{Events: 20_000})
	if err != nil {
		log.Fatal(err)
	}
	fleet, err := eventlog.FromRecords("fleet", records, eventlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	tuning, err := stream.Tune(context.Background(), fleet, stream.Options{
		Job:    policies.Job{Engine: "flink", Columns: policies.Columns{EventTime: "event_time", ArrivalTime: "arrival_time", Key: "device"}},
		Budget: results.StreamBudget{MaxLost: new(0.01)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%g s loses %d events; deploy %g s\n", *tuning.WatermarkS, tuning.Lost, tuning.Deploy.WatermarkS)
	// Output: 708.728 s loses 179 events; deploy 900 s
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

func options(job policies.Job, maxLost float64) stream.Options {
	job.EventTime, job.ArrivalTime, job.Key = "t", "a", "key"
	return stream.Options{Job: job, Budget: results.StreamBudget{MaxLost: &maxLost}}
}

// randomOptions returns a job with fixed windows, and whatever other settings the engine has.
func randomOptions(r *rand.Rand, engine string) stream.Options {
	const ms = time.Millisecond
	job := policies.Job{
		Window:   pick(r, policies.Window{Size: 500 * ms}, policies.Window{Size: 2000 * ms, Offset: 300 * ms}, policies.Window{Size: 1500 * ms, Slide: 400 * ms}),
		Lateness: pick(r, 0, 0, 150*ms), Trigger: pick(r, 100*ms, 700*ms), Interval: pick(r, 0, policies.Zero, 1000*ms), Emit: pick(r, "", policies.EmitFinal, policies.EmitUpdates),
	}
	if r.IntN(3) > 0 {
		job.Partition, job.Idle, job.Parallelism, job.WatermarkAt = "p", pick(r, 0, 300*ms, 2000*ms), r.IntN(4), pick(r, "", policies.AfterSource)
	}
	return options(job.On(engine), pick(r, 0, 0.005, 0.02, 0.05))
}

func replayAt(t *testing.T, l *eventlog.Log, o stream.Options, watermarkS float64) results.Replayed {
	t.Helper()
	o.Job = o.Job.WithDelay(span.FromSeconds(watermarkS).Round(time.Millisecond))
	out, err := stream.Replay(t.Context(), l, o)
	must(t, err)
	return out.Jobs[0]
}

// holdsToReplay checks the law of tune: replay is within the budget at the advice and at
// the shortest watermark, and not below that. Where it took replays, below means by over 1%.
func holdsToReplay(t *testing.T, l *eventlog.Log, o stream.Options) *results.Tuning {
	t.Helper()
	out, err := stream.Tune(t.Context(), l, o)
	must(t, err)
	o.Job.Idle, o.Job.MaxAhead = out.Job.Idle, out.Job.MaxAhead
	if out.WatermarkS == nil {
		if len(replayAt(t, l, o, out.Nearest.WatermarkS).Breaches) == 0 {
			t.Errorf("%+v: no answer, but %v s is within the budget", o.Job, out.Nearest.WatermarkS)
		}
		return out
	}
	w, point := *out.WatermarkS, out.Curve[len(out.Curve)/2]
	below := w - 0.001
	if out.Replays > 0 {
		below = min(below, math.Floor(990*w)/1000)
	}
	shortest, advised := replayAt(t, l, o, w), replayAt(t, l, o, out.Deploy.WatermarkS)
	oneJob := o.Job.Parallelism > 0 || !o.Job.Traits().Subtasks || o.Job.Partition == "" // or else it is the worse of two, at each watermark
	switch {
	case len(shortest.Breaches) > 0 || oneJob && shortest.Lost != out.Lost:
		t.Errorf("%+v: at %v s tune loses %d, and replay costs %+v", o.Job, w, out.Lost, shortest.StreamCost)
	case w > 0 && len(replayAt(t, l, o, below).Breaches) == 0:
		t.Errorf("%+v: %v s is within the budget, as well as %v s", o.Job, below, w)
	case len(advised.Breaches) > 0 || advised.PeakState != out.Deploy.PeakState || out.Deploy.WatermarkS < w:
		t.Errorf("%+v: the advice is %+v, and replay costs %+v", o.Job, out.Deploy, advised.StreamCost)
	case out.Replays == 0 && oneJob && replayAt(t, l, o, point.WatermarkS).Lost != point.Lost:
		t.Errorf("%+v: the curve has %+v, which replay does not lose", o.Job, point)
	}
	return out
}

func TestReplayIsWithinTheBudgetAtTheAnswerAndNotBelow(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 1))
	for _, engine := range policies.Engines() {
		aboveZero := 0
		for range 12 {
			o := randomOptions(r, engine)
			if r.IntN(4) == 0 {
				o.Budget.MaxWaitS, o.Budget.MaxState = new(pick(r, 3.0, 8, 60)), new(pick(r, 40, 1000))
			}
			if w := holdsToReplay(t, openRows(t, randomRows(r, 600)), o).WatermarkS; w != nil && *w > 0 {
				aboveZero++
			}
		}
		if aboveZero < 4 {
			t.Errorf("%s: only %d answers were above 0, so little was tested", engine, aboveZero)
		}
	}
}

func TestADeduplicationByTimeIsTunedExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 3))
	for i := range 8 {
		job := policies.Job{Engine: "flink-sql", Dedup: policies.Dedup{Columns: "key,t"}}
		if i%2 == 1 {
			job.Engine, job.Trigger = "spark", 100*time.Millisecond
		}
		rows := randomRows(r, 1000)
		for k := 0; k+20 < len(rows); k += 5 { // retries
			retry := &rows[k+r.IntN(20)]
			retry.key, retry.time = rows[k].key, rows[k].time
		}
		if out := holdsToReplay(t, openRows(t, rows), options(job, 0.01)); out.Replays > 0 || out.WatermarkS == nil || *out.WatermarkS == 0 {
			t.Errorf("%+v: got %v after %d replays", job, out.WatermarkS, out.Replays)
		}
	}
}

func TestTheLawHoldsWhereItTakesReplays(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 2))
	session := policies.Window{Gap: 300 * time.Millisecond}
	const ms = time.Millisecond
	join := func(kind policies.JoinKind) policies.Join {
		return policies.Join{Kind: kind, Lower: -200 * ms, Upper: time.Second}
	}
	dedup, second := policies.Dedup{Columns: "key,id"}, policies.Window{Size: time.Second}
	for _, job := range []policies.Job{
		{Engine: "flink", Window: session, Idle: time.Second, Columns: policies.Columns{Partition: "p"}, Parallelism: 2},
		{Engine: "kafka", Window: session},
		{Engine: "spark", Window: session, Trigger: 100 * ms},
		{Engine: "beam", Window: second, KafkaIO: true},
		{Engine: "flink", Join: join(policies.InnerJoin)},
		{Engine: "flink-sql", Join: join(policies.LeftJoin)},
		{Engine: "spark", Trigger: 100 * ms, Join: join(policies.LeftJoin)},
		{Engine: "kafka", Join: join(policies.InnerJoin)},
		{Engine: "flink-sql", Dedup: dedup},
		{Engine: "spark", Trigger: 100 * ms, Dedup: dedup},
		{Engine: "flink-sql", Dedup: dedup, Window: second},
		{Engine: "spark", Trigger: 100 * ms, Dedup: dedup, Window: second},
		{Engine: "flink", Join: join(policies.InnerJoin), Window: second},
	} {
		o := options(job, 0.005)
		if job.Joins() {
			o.Right = openRows(t, randomRows(r, 2000))
		}
		out := holdsToReplay(t, openRows(t, randomRows(r, 2000)), o)
		t.Log(job.Engine, job.Window, job.Join.Kind, job.Dedup, out.Replays)
		if out.Replays == 0 || out.WatermarkS == nil || *out.WatermarkS == 0 {
			t.Errorf("%+v: got %v after %d replays, so little was tested", job, out.WatermarkS, out.Replays)
		}
	}
}

func TestTheCurvesWaitsAreThoseOfAReplay(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 4))
	l := openRows(t, randomRows(r, 4000))
	for _, engine := range policies.Engines() {
		o := options(policies.Job{Window: policies.Window{Size: 2 * time.Second}, Trigger: time.Second, Interval: policies.DefaultInterval}.On(engine), 0.01)
		out, err := stream.Tune(t.Context(), l, o)
		must(t, err)
		for _, p := range []results.LossPoint{out.Curve[0], out.Curve[len(out.Curve)-2]} {
			if want := *replayAt(t, l, o, p.WatermarkS).MedianWaitS; math.Abs(*p.MedianWaitS-want) > 0.05 {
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

func tuneSeconds(t *testing.T, rows []row) *results.Tuning {
	o := options(policies.Job{Engine: "flink", Interval: policies.Zero, Window: policies.Window{Size: time.Second}}, 0.001)
	o.Period = 10 * time.Minute
	out, err := stream.Tune(t.Context(), openRows(t, rows), o)
	must(t, err)
	return out
}

func TestASteadyLogHoldsAndBlamesNothing(t *testing.T) {
	out := tuneSeconds(t, steady())
	if test := out.Backtest; out.Deploy.WatermarkS != 1 || test.Judged != 5 || test.Held != 5 || test.High == nil || len(out.Causes)+len(out.Doubts) > 0 {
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

// hourOf is an event a second for an hour. Those for which late is true come half a minute late.
func hourOf(t *testing.T, late func(second int) bool, settings map[string]string) (*eventlog.Log, stream.Options) {
	lines := []string{"t,a"}
	for s := range 3600 {
		lag := map[bool]int{true: 30}[late(s)]
		lines = append(lines, fmt.Sprintf("%d,%d", 1_800_000_000+s-lag, 1_800_000_000+s))
	}
	maps.Copy(settings, map[string]string{"event-time": "t", "arrival-time": "a", "window": "tumbling:10s"})
	c, err := stream.Configure("", settings)
	must(t, err)
	return openLines(t, eventlog.Options{}, lines), c.Options
}

func replayHour(t *testing.T, late func(second int) bool, settings map[string]string) results.Replayed {
	log, o := hourOf(t, late, settings)
	r, err := stream.Replay(t.Context(), log, o)
	must(t, err)
	return r.Jobs[0]
}

func TestGoodPeriodsDoNotHideABadOne(t *testing.T) {
	burst := func(s int) bool { return 1500 <= s && s < 1530 } // loses 20, as ten find their window still open
	for normalLoss, breaches := range map[string]int{"2%": 1, "10%": 0} {
		j := replayHour(t, burst, map[string]string{"max-lost": "1%", "normal-span": "10m", "normal-loss": normalLoss})
		if p := j.WorstPeriod; p == nil || p.LostShare != 20.0/600 || len(j.Breaches) != breaches {
			t.Errorf("with a normal loss of %s: got %v and %v", normalLoss, p, j.Breaches)
		}
	}
	if j := replayHour(t, burst, map[string]string{"max-lost": "1%", "normal-span": "1h"}); j.WorstPeriod != nil {
		t.Errorf("one period has the worst period %v", j.WorstPeriod)
	}
}

func TestLossesThatLieFarApartAreNoOutage(t *testing.T) {
	for want, late := range map[bool]func(int) bool{
		true:  func(s int) bool { return 1500 <= s && s < 1530 },
		false: func(s int) bool { return 1500 <= s && s < 2100 && s%100 < 5 },
	} {
		causes := replayHour(t, late, map[string]string{}).Causes
		if got := slices.ContainsFunc(causes, func(c results.LossCause) bool { return c.Kind == "outage" }); got != want {
			t.Errorf("got %v, and want an outage to be %v", causes, want)
		}
	}
}

func TestTodaysWatermarkIsJudgedByPeriod(t *testing.T) {
	log, o := hourOf(t, func(s int) bool { return 1500 <= s && s < 1530 }, map[string]string{"max-lost": "1%", "period": "10m", "watermark": "0"})
	tuning, err := stream.Tune(t.Context(), log, o)
	must(t, err)
	if now := tuning.Current; !now.WithinBudget || now.WorstPeriod == nil || now.WorstPeriod.LostShare < 0.03 {
		t.Errorf("got %+v", now)
	}
}
