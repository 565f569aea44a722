package policies

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/latelab/latelab/internal/span"
)

const second = int64(1e6)

// inOrder makes events of times in seconds. Each arrives with the newest so far.
func inOrder(seconds ...int64) (events []Event) {
	for i, s := range seconds {
		events = append(events, Event{Time: s * second, Arrival: slices.Max(seconds[:i+1]) * second, Value: float64(s)})
	}
	return events
}

func tumbling(seconds time.Duration) Window { return Window{Size: seconds * time.Second} }

func trace(t *testing.T, j Job, events []Event) ([]Step, Summary) {
	t.Helper()
	steps, s, err := Trace(j, events, func(t int64) string { return fmt.Sprint(float64(t) / 1e6) })
	if err != nil {
		t.Fatal(err)
	}
	return steps, s
}

// sentBy lists results as "start-end count@at", in seconds.
func sentBy(steps []Step) string {
	var all []string
	for _, step := range steps {
		for _, r := range step.Results {
			all = append(all, fmt.Sprintf("%d-%d %d@%d", r.Start/second, r.End/second, r.Count, r.At/second))
		}
	}
	return strings.Join(all, ", ")
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(ErrorSize{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Trace never takes Push's short cut, so it is that path's plain twin.
func TestShortCutChangesNothing(t *testing.T) {
	for range 5 {
		rapid.Check(t, func(t *rapid.T) {
			j := drawJob(t)
			j.Window, j.Backfill = Window{Size: drawMillis(t, "tumbling", 1, 12)}, drawMillis(t, "backfill", 0, 9)
			events := withNullKeys(t, drawEvents(t, j))
			steps, want, _ := Trace(j, events, nil)
			var got, sent []Result
			m, _ := NewMachine(j, func(r *Result) { got = append(got, *r) })
			for i, step := range steps {
				if sent = append(sent, step.Results...); i == len(events) {
					break
				}
				if fate, watermark := m.Push(events[i]); fate != step.Fate || watermark != step.Before {
					t.Fatalf("event %d is %v at %d, want %v at %d", i, fate, watermark, step.Fate, step.Before)
				}
			}
			if diff := cmp.Diff(want, m.Finish(), cmpopts.IgnoreUnexported(ErrorSize{})); diff != "" || !slices.Equal(got, sent) {
				t.Fatalf("%s\ngot  %v\nwant %v", diff, got, sent)
			}
		})
	}
}

func TestLateMeansBeforeTheWatermark(t *testing.T) {
	for _, c := range []struct {
		watermark   time.Duration
		times, late []int64
	}{
		{5, []int64{10, 20, 12, 30, 5, 31}, []int64{12, 5}},
		{10, []int64{10, 20, 12, 30, 5, 31}, []int64{5}},
		{25, []int64{10, 20, 12, 30, 5, 31}, nil},
		{0, []int64{10, 10, 20, 20, 19}, []int64{19}},
	} {
		for _, engine := range []string{"plain", "flink", "beam"} {
			steps, _ := trace(t, Job{Window: tumbling(60), Watermark: c.watermark * time.Second, Interval: Zero}.On(engine), inOrder(c.times...))
			var late []int64
			for i, at := range c.times {
				if steps[i].Fate != OnTime {
					late = append(late, at)
				}
			}
			same(t, late, c.late)
		}
	}
}

func TestPlainWindowWaitsUntilTheWatermarkIsOneMicrosecondPast(t *testing.T) {
	events := inOrder(5, 10, 9, 10, 8)
	events[3].Time++
	steps, _ := trace(t, Job{Window: tumbling(10)}, events)
	same(t, []Fate{steps[2].Fate, steps[4].Fate}, []Fate{AcceptedLate, Discarded})
	same(t, sentBy(steps[3:4]), "0-10 2@10")
}

func TestReasons(t *testing.T) {
	const s = time.Second
	session := Window{Gap: 3 * s}
	for want, c := range map[string]struct {
		job   Job
		times []int64
	}{
		"there is no watermark yet":        {Job{Window: tumbling(10)}, []int64{5}},
		"event time 20 ≥ watermark 20":     {Job{Window: tumbling(10)}, []int64{20, 20}},
		"event time 20 > watermark 19.999": {Job{Engine: "flink", Interval: Zero, Window: tumbling(10)}, []int64{20, 20}},
		"event time 9 < watermark 12, but watermark 12 ≤ window end 10 + lateness 2 s":             {Job{Window: tumbling(10), Lateness: 2 * s}, []int64{12, 9}},
		"watermark 13 > window end 10 + lateness 2 s":                                              {Job{Window: tumbling(10), Lateness: 2 * s}, []int64{13, 9}},
		"watermark 9.999 ≥ window end 10 − 1 ms + lateness 0":                                      {Job{Engine: "flink", Interval: Zero, Window: tumbling(10)}, []int64{10, 9}},
		"watermark 10 ≥ window end 10":                                                             {Job{Engine: "spark", Window: tumbling(10), Trigger: s}, []int64{10, 20, 9}},
		"watermark 13 ≥ event time 10 + gap 3 s + lateness 0":                                      {Job{Engine: "beam", Window: session}, []int64{13, 10}},
		"stream time 15 > last event 10 + gap 3 s + grace 1 s":                                     {Job{Engine: "kafka", Window: session, Lateness: s}, []int64{15, 10}},
		"it would join a session that has closed, which reaches to 13":                             {Job{Window: session}, []int64{10, 14, 12}},
		"watermark 16 > window end 15 + lateness 0, but watermark 16 ≤ window end 20 + lateness 0": {Job{Window: Window{Size: 10 * s, Slide: 5 * s}}, []int64{16, 12}},
	} {
		steps, _ := trace(t, c.job, inOrder(c.times...))
		same(t, steps[len(c.times)-1].Reason, want)
	}
}

func TestWindowStates(t *testing.T) {
	steps, _ := trace(t, Job{Window: tumbling(10), Lateness: 5 * time.Second}, inOrder(1, 11, 2, 16))
	var states []WindowState
	for _, step := range steps[:4] {
		var last WindowState
		for _, c := range step.Changes {
			if c.Start == 0 {
				last = c.State
			}
		}
		states = append(states, last)
	}
	same(t, states, []WindowState{WindowOpen, WindowFired, WindowRevised, WindowClosed})
}

func TestTriggersAddEmptyBatchesAsSparkDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := drawJob(t).On("spark")
		j.Batch, j.Trigger = "", drawMillis(t, "trigger", 1, 4)
		events := drawEvents(t, j)
		got, _, _ := Trace(j, events, nil)

		// Number each event by its period, so that a quiet period is an empty batch.
		for i := range events {
			events[i].Batch = events[i].Arrival / j.Trigger.Microseconds()
		}
		last := events[len(events)-1]
		last.Time, last.Batch = -second, last.Batch+2
		j.Batch, j.Trigger = "batch", 0
		want, _, _ := Trace(j, append(events, last), nil)
		results := func(steps []Step) (all []Result) {
			for _, step := range steps {
				for _, r := range step.Results {
					r.At, r.Batch = 0, 0
					all = append(all, r)
				}
			}
			return all
		}
		if diff := cmp.Diff(results(want), results(got)); diff != "" {
			t.Fatal(diff)
		}
	})
	steps, _ := trace(t, Job{Engine: "spark", Window: tumbling(10), Trigger: 10 * time.Second}, inOrder(5, 20, 100))
	same(t, sentBy(steps), "0-10 1@40, 20-30 1@120")
	same(t, []int64{steps[1].Results[0].Batch, steps[3].Results[0].Batch}, []int64{3, 5})
}

func TestSilentPartitionHoldsTheWatermark(t *testing.T) {
	events := inOrder(1, 10, 20, 30, 40, 50)
	events[0].Partition = 1
	job := Job{Window: tumbling(10), Partitions: 2}
	steps, s := trace(t, job, events)
	same(t, sentBy(steps[:6]), "")
	same(t, s.Holdbacks, []Holdback{{Partition: 1, Total: 40 * time.Second, Longest: 40 * time.Second, Since: 10 * second}})

	_, s = trace(t, job, []Event{{Partition: 1}, {Time: 10 * second, Arrival: second}, {Time: 10 * second, Arrival: 9 * second}})
	same(t, len(s.Holdbacks), 0) // one window behind is not yet held back

	job.Idle = 15 * time.Second
	steps, s = trace(t, job, events)
	same(t, sentBy(steps[:6]), "0-10 1@20, 10-20 1@30, 20-30 1@40, 30-40 1@50")
	same(t, len(s.Holdbacks), 0)
}

func TestEventFromTheFutureIsSetAsideUntilTheBackfill(t *testing.T) {
	events := []Event{{Time: 15 * second, Arrival: 10 * second}, {Time: 16*second + 1, Arrival: 11 * second}, {Time: 50 * second, Arrival: 50 * second}, {Time: 70 * second, Arrival: 70 * second}}
	steps, s := trace(t, Job{Window: tumbling(10), MaxAhead: 5 * time.Second, Backfill: 20 * time.Second}, events)
	same(t, s.Fates, [5]int64{OnTime: 3, SetAside: 1})
	same(t, sentBy(steps[:3]), "10-20 1@50, 10-20 2@60")
}

func TestBackfillRestatesSessionsOnItsSchedule(t *testing.T) {
	job := Job{Window: Window{Gap: 10 * time.Second}, Watermark: 5 * time.Second, Backfill: 30 * time.Second}
	steps, s := trace(t, job, inOrder(0, 5, 20, 25, 12, 50, 100))
	same(t, steps[4].Fate, Discarded)
	same(t, sentBy(steps[:6]), "0-15 2@25, 20-35 2@50, 0-15 0@60, 20-35 0@60, 0-35 5@60")
	same(t, []int64{s.Results, s.Revisions, s.Withdrawn, s.Restated}, []int64{7, 3, 2, 3})
}

func TestSessionsAreCutAtTheirLimit(t *testing.T) {
	steps, _ := trace(t, Job{Window: Window{Gap: 10 * time.Second}, MaxSession: 20 * time.Second}, inOrder(0, 10, 19, 20, 29, 45))
	same(t, sentBy(steps), "0-20 3@29, 20-39 2@45, 45-55 1@45")

	// An earlier event joins a session only if the whole stays within the limit.
	for first, want := range map[int64]string{11: "11-31 3@30", 10: "10-20 1@30, 20-40 2@30"} {
		steps, _ = trace(t, Job{Window: Window{Gap: 10 * time.Second}, MaxSession: 20 * time.Second, Watermark: time.Hour}, inOrder(20, 30, first))
		same(t, sentBy(steps), want)
	}
}

func TestWholeDaysFollowTheZone(t *testing.T) {
	zone, _ := span.Zone("America/New_York")
	var events []Event
	for _, stamp := range []string{"08 04:30", "08 05:00", "08 07:30", "09 03:30", "09 04:00"} {
		at, _ := time.Parse("2006-01-02 15:04", "2026-03-"+stamp)
		events = append(events, Event{Time: at.UnixMicro(), Arrival: at.UnixMicro()})
	}
	for window, want := range map[Window][]string{
		{Size: span.Day}:                      {"07 00:00 24h 1", "08 00:00 23h 3", "09 00:00 24h 1"},
		{Size: 2 * span.Day, Slide: span.Day}: {"06 00:00 48h 1", "07 00:00 47h 4", "08 00:00 47h 4", "09 00:00 48h 1"},
	} {
		var got []string
		steps, _ := trace(t, Job{Window: window, Zone: zone}, events)
		for _, step := range steps {
			for _, r := range step.Results {
				got = append(got, fmt.Sprintf("%s %dh %d", time.UnixMicro(r.Start).In(zone).Format("02 15:04"), (r.End-r.Start)/3600e6, r.Count))
			}
		}
		same(t, got, want)
	}
}

func TestSummaryMeasuresErrorsDelaysAndState(t *testing.T) {
	events := inOrder(1, 3, 12, 8, 24, 47, 31, 32, 33)
	events[1].Value = math.NaN()
	_, s := trace(t, Job{Window: tumbling(10)}, events)
	same(t, s.Errors, WindowErrors{
		Wrong: 2, Absent: 1, Count: ErrorSize{Mean: 2, Max: 3}, Sum: ErrorSize{Mean: 52, Max: 96}, Mean: ErrorSize{Mean: 3.5, Max: 3.5},
		Worst: []WrongWindow{
			{Start: 30 * second, End: 40 * second, True: Aggregate{3, 3, 96, 31, 33}},
			{End: 10 * second, Sent: Aggregate{2, 1, 1, 1, 1}, True: Aggregate{3, 2, 9, 1, 8}},
		},
	})
	same(t, s.Delay, Spread{N: 3, Median: 4 * time.Second, P99: 16740 * time.Millisecond, Max: 17 * time.Second})
	same(t, []int64{s.Windows, int64(s.PeakState)}, []int64{5, 2})
}

func TestTimesAtTheEdgesOfTheRangeAreCounted(t *testing.T) {
	events := []Event{{Time: math.MinInt64 + 1}, {Time: 0}, {Time: math.MaxInt64 - 1}, {Time: 1}}
	for _, engine := range Engines() {
		for _, w := range []Window{tumbling(10), {Size: time.Hour, Slide: time.Minute}, {Gap: time.Minute}} {
			_, s := trace(t, Job{Window: w, Watermark: time.Second, Backfill: time.Hour}.On(engine), events)
			same(t, []int64{s.Events(), s.Errors.Wrong}, []int64{4, 0})
		}
	}
}

func TestSettingsThatAnEngineLacksAreRefused(t *testing.T) {
	const s = time.Second
	w, session := tumbling(10), Window{Gap: s}
	for want, j := range map[string]Job{
		"use plain, flink, flink-sql, spark, kafka or beam": {Engine: "storm", Window: w},
		"use --lateness 1s":                 {Engine: "kafka", Window: w, Watermark: s},
		"add it to --watermark":             {Engine: "spark", Window: w, Lateness: s},
		"Spark has no idle timeout":         {Engine: "spark", Window: w, Idle: s},
		"Kafka Streams has no idle timeout": {Engine: "kafka", Window: w, Idle: s},
		"use --engine spark":                {Engine: "flink", Window: w, Trigger: s},
		"give only one":                     {Engine: "spark", Window: w, Trigger: s, Columns: Columns{Batch: "batch"}},
		"use --emit final":                  {Engine: "spark", Window: session, Emit: EmitUpdates},
		"add --lateness to --watermark":     {Engine: "flink", Window: w, Lateness: s, Emit: EmitFinal},
		"use --engine plain":                {Engine: "beam", Window: session, MaxSession: s},
		"is for session windows":            {Window: w, MaxSession: s},
		"give a longer --max-session":       {Window: session, MaxSession: s / 2},
		"steps of 1ms":                      {Engine: "flink", Window: w, Watermark: time.Microsecond},
		"--lateness cannot be negative":     {Window: w, Lateness: -s},
		"updates or final":                  {Window: w, Emit: "append"},
		"Flink SQL has no allowed lateness": {Engine: "flink-sql", Window: w, Lateness: s},
		"Beam has no timer":                 {Engine: "beam", Window: w, Interval: s},
		"use --engine beam":                 {Engine: "flink", Window: w, KafkaIO: true},
		"KafkaIO has no idle timeout":       {Engine: "beam", Window: w, KafkaIO: true, Idle: s},
		"so their offset is":                {Window: Window{Size: s, Offset: s}},
		"needs a size":                      {},
	} {
		if err := j.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", j, err, want)
		}
	}
}

func TestParseWindow(t *testing.T) {
	for spec, want := range map[string]string{
		"tumbling:1m": "", "sliding:5m/1m": "", "session:30m": "", "sliding:10s/1ms": "", "sliding:1m/1m": "",
		"sliding:10s1ms/1ms": "10,001 windows", "sliding:1m/5m": "the size comes first", "tumbling:0": "above 0",
		"tumbling:7d+4d": "", "sliding:5m/1m+30s": "", "sliding:5m+30s/1m": "the offset comes last", "session:1m+1s": "no size, slide or offset",
		"tumbling": "such as", "sliding:5m": "such as", "daily:1d": "such as", "tumbling:5": "5",
	} {
		w, err := ParseWindow(spec)
		if want == "" && (err != nil || w.String() != spec) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v and %v, want %q", spec, w, err, want)
		}
	}
}

func FuzzParseWindow(f *testing.F) {
	for _, spec := range []string{"tumbling:1m", "sliding:1d/1h30m", "session:250ms", "hopping:106751d/11d", "sliding:3us/2us", "tumbling:1d-8h"} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		w, err := ParseWindow(spec)
		if err != nil {
			return
		}
		if again, err := ParseWindow(w.String()); again != w {
			t.Fatalf("%q is spelled %s, which reads as %v, %v", spec, w, again, err)
		}
		steps, _, err := Trace(Job{Window: w}, inOrder(1_700_000_000), nil)
		if err != nil || len(steps[0].Windows) == 0 || len(steps[0].Windows) > maxOverlap {
			t.Fatalf("%q: %v, or an event in no window or too many", spec, err)
		}
	})
}

func TestTheShortCutChangesNothing(t *testing.T) {
	taken := 0
	rapid.Check(t, func(t *rapid.T) {
		j := drawJob(t)
		j.Window, j.MaxAhead = Window{Size: drawMillis(t, "size", 1, 40)}, drawMillis(t, "ahead", 0, 1)
		j.Watermark += drawMillis(t, "more", 0, 20)
		var events []Event
		for lap, some := 0, withNullKeys(t, drawEvents(t, j)); len(events) < 1500; lap++ { // the book samples each of the first few hundred
			for i, e := range some {
				shift := int64(lap) * (some[len(some)-1].Arrival + 1000)
				e.Time, e.Arrival, e.Batch, e.Filtered = e.Time+shift, e.Arrival+shift, e.Batch+int64(200*lap), i == 7
				events = append(events, e)
			}
		}
		run := func(quick bool) (sent []Result, o Outcome) {
			r, err := j.Start(Hooks{Result: func(r *Result) { sent = append(sent, *r) }})
			if err != nil {
				t.Skip(err)
			}
			for i := 0; i < len(events); i++ {
				if quick {
					n := r.PushUsual(events[i : len(events)-1])
					i, taken = i+n, taken+n
				}
				r.Push(Left, 0, &events[i])
			}
			o, _ = r.Finish()
			return sent, o
		}
		sent, outcome := run(true)
		if wantSent, want := run(false); !slices.Equal(sent, wantSent) || !reflect.DeepEqual(outcome, want) {
			t.Fatalf("%v: got %+v, want %+v", j, outcome.Windows, want.Windows)
		}
	})
	if taken == 0 {
		t.Error("no event took the short cut")
	}
}
