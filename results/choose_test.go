package results

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// answer spells a decision as "kept 1h; dropped misses 6h".
func answer(d *Decision) string {
	var parts []string
	spell := func(name string, c Candidate) {
		switch {
		case c.Qualifies:
			parts = append(parts, name+" "+span.Compact(c.Watermark))
		case len(c.Checks) > 0:
			parts = append(parts, name+" misses "+span.Compact(c.Watermark))
		default:
			parts = append(parts, name+" unjudged")
		}
	}
	for _, c := range d.Choices {
		spell(c.Policy, c.Candidate)
		for _, s := range c.Segments {
			spell(s.Segment, s.Candidate)
		}
	}
	return strings.Join(parts, "; ")
}

func TestChoose(t *testing.T) {
	nan := math.NaN()
	loss, differ, wait := Budget{MaxLoss: new(0.01)}, Budget{MaxDiffer: new(0.25)}, Budget{MaxLoss: new(0.01), MaxWaitS: new(3600.0)}
	atEdge := func(s *Summary) { s.EdgeCutoffs = 1 }
	twoSchedules := runOf(losing("kept", 0, 0), losing("kept", hour, 0), losing("dropped", 0, 0), losing("kept", 0, 1).on("noon", "d"), losing("kept", hour, 0).on("noon", "d"))
	for _, c := range []struct {
		name     string
		run      *Run
		budget   Budget
		schedule string
		want     string
		says     []string // anywhere in its JSON
	}{
		{name: "the whole interval must be within budget, not the figure", budget: loss, want: "kept 1h",
			run:  runOf(losing("kept", 0, 0.012), losing("kept", hour, 0.008), losing("kept", 6*hour, 0.001)),
			says: []string{"Use kept at watermark 1 h", "it loses up to 0.008 under the simulated d delays", "policies: [kept, flink]", "Waiting was not priced:"}},
		{name: "the line to add keeps a policy's settings", budget: loss, want: "late 0", says: []string{`policies: [{kind: corrected, name: \"late\", lateness: 1h, backfill: 7d}, flink]`},
			run: runOf(losing("late", 0, 0)).with(func(r *Run) {
				r.Method.Policies[0] = Policy{Name: "late", Kind: "corrected"}
				r.Method.Policies[0].Job.Lateness, r.Method.Policies[0].Job.Backfill = hour, 7*24*hour
			})},
		{name: "the order of the rows does not matter", run: runOf(losing("kept", hour, 0), losing("kept", 0, 0)), budget: loss, want: "kept 0"},
		{name: "a segment's own answer leaves the others out", budget: loss, want: "kept misses 0; wifi 0",
			run: runOf(losing("kept", 0, 1)).with(func(r *Run) { r.Segments = []SegmentFigures{losing("kept", 0, 0).in("wifi")} })},
		{name: "an end on the limit is within it", run: runOf(losing("kept", 0, 0.01)), budget: loss, want: "kept 0"},
		{name: "crossing zero proves nothing", run: runOf(losing("kept", 0, 0.0101)), budget: loss, want: "kept misses 0",
			says: []string{"interval is too wide", "Add watermarks longer than 0", "--max-loss 0.011", `"watermark_s":null,"nearest_miss_s":0`}},
		{name: "a metric that should be low loses upwards", budget: loss, want: "kept 1h",
			run: runOf(pipeline("kept", 0, 0.009, 0.002, 0, 0), pipeline("kept", hour, -0.5, 0.002, 0, 0)).with(func(r *Run) { r.Method.HigherIsBetter = false })},
		{name: "rows that differ go by the upper end", budget: differ, want: "kept 1h",
			run: runOf(pipeline("kept", 0, 0, 0, 0.2, 0.0625), pipeline("kept", hour, 0, 0, 0.125, 0.125))},
		{name: "a figure with no interval never passes", budget: differ, want: "kept misses 1h", says: []string{"cannot tell", "has only 8 entities to redraw", "1 h, 20% of rows differ"},
			run: runOf(pipeline("kept", 0, 0, nan, 0.251, nan), pipeline("kept", hour, 0, nan, 0.2, nan))},
		{name: "a watermark that delays no answer is chosen by its loss", budget: Budget{MaxLoss: new(10.0)}, want: "kept 7d", says: []string{"7 d: the least costly within"},
			run: runOf(losing("kept", 0, 9.6), losing("kept", 7*span.Day, 2.2), losing("kept", 14*span.Day, 3.7), losing("kept", 28*span.Day, 9)).with(onTime)},
		{name: "a choice that costs far more than a near miss says so", budget: Budget{MaxFlips: new(0.01)}, want: "kept 1h", says: []string{"But over all rows that means 0.35 lost in", "against 0.075 at 0, which does not"},
			run: runOf(losing("kept", 0, 0.15).with(deciding(30, 8)), losing("kept", hour, 0.7).with(deciding(30, 6))).with(onTime)},
		{name: "flips go by the upper end", budget: Budget{MaxFlips: new(0.01)}, want: "kept 1h", says: []string{"up to 0.9% of decisions flip"},
			run: runOf(losing("kept", 0, 0).with(deciding(30, 8)), losing("kept", hour, 0).with(deciding(30, 6)))},
		{name: "so do alerts", budget: Budget{MaxAlerts: new(0.03)}, want: "kept misses 0", says: []string{"up to 3.2% of rows raise an alert", "--max-alerts 3.2%"},
			run: runOf(losing("kept", 0, 0).with(deciding(29, 0)))},
		{name: "every delay model must pass", budget: loss, want: "kept 1h",
			run: runOf(losing("kept", 0, 0), losing("kept", hour, 0), losing("kept", 0, 1).on("s", "heavy"), losing("kept", hour, 0).on("s", "heavy"))},
		{name: "every schedule that has the policy must pass", run: twoSchedules, budget: loss, want: "kept 1h; dropped 0", says: []string{"Use dropped at watermark 0"}},
		{name: "one schedule can be asked for", run: twoSchedules, budget: loss, schedule: "s", want: "kept 0; dropped 0", says: []string{"Use kept or dropped at"}},
		{name: "a watermark must have been tried everywhere", budget: loss, want: "kept 1h",
			run: runOf(losing("kept", 0, 0), losing("kept", hour, 0), losing("kept", hour, 0).on("noon", "d"))},
		{name: "a watermark past the log's end only looks free", budget: loss, want: "kept misses 0",
			run: runOf(losing("kept", 0, 1), losing("kept", hour, 0).with(atEdge)), says: []string{"Use a longer log", "to judge a watermark of 1 h"}},
		{name: "no watermark can be judged", run: runOf(losing("kept", 0, 0).with(atEdge)), budget: loss, want: "kept unjudged", says: []string{"too short to judge any"}},
		{name: "a wait on the limit is within it", run: runOf(losing("kept", 0, 1), losing("kept", hour, 0)), budget: wait, want: "kept 1h"},
		{name: "an engine's real wait counts", budget: wait, want: "flink misses 0", says: []string{"results wait up to 2 h", "--max-wait 2h"},
			run: runOf(losing("flink", 0, 0).with(func(s *Summary) { s.WaitMaxS = 7200 }))},
		{name: "so does the age of an answer that goes out on time", budget: wait, want: "kept misses 6h",
			run: runOf(losing("kept", 6*hour, 0).with(func(s *Summary) { s.WaitMaxS = 0 }))},
		{name: "a result that was never sent waits too long", budget: wait, want: "flink misses 0", says: []string{"still held when the log ends"},
			run: runOf(losing("flink", 0, 0).with(func(s *Summary) { s.Unsent = 0.1 }))},
		{name: "a stalled job never qualifies", budget: loss, want: "flink misses 0",
			says: []string{"results stall under flink", "5.1% of its results are stalled", `"code":"stalled"`, "the oldest for 55 min", "Keep events coming"},
			run:  runOf(losing("flink", 0, 0).with(stalled(0.051)))},
		{name: "however few of its results", budget: loss, want: "flink misses 0", run: runOf(losing("flink", 0, 0).with(stalled(0.001)))},
		{name: "an unsent result is not known to be right", budget: loss, want: "flink misses 0", says: []string{"cannot tell", "the log ends before all results are sent"},
			run: runOf(losing("flink", 0, 0).with(func(s *Summary) { s.Unsent = 0.1 }))},
		{name: "unless no answer waits for it", budget: loss, want: "flink 0", run: runOf(losing("flink", 0, 0).with(func(s *Summary) { s.Unsent = 0.1 })).with(onTime)},
		{name: "stalled results count against the wait", budget: wait, want: "flink misses 0", says: []string{"after a wait of 55 min"}, run: runOf(losing("flink", 0, 0).with(stalled(0.01)))},
		{name: "an old run cannot rule a stall out", budget: loss, want: "flink misses 0", says: []string{"cannot tell"},
			run: runOf(losing("flink", 0, 0).with(func(s *Summary) { s.Unsent, s.Stalled = 0.9, nan }))},
		{name: "the nearest miss overruns its worst limit least", budget: wait, want: "dropped misses 1h30m", says: []string{"--max-loss 0.02 --max-wait 1h30m"},
			run: runOf(losing("dropped", 0, 0.05), losing("dropped", 90*time.Minute, 0.02), losing("dropped", 6*hour, 0))},
		{name: "misses of a limit of zero are ranked", budget: Budget{MaxLoss: new(0.0)}, want: "dropped misses 1h", says: []string{"backfill: 24h"},
			run: runOf(losing("dropped", 0, 0.05), losing("dropped", hour, 0.02))},
		{name: "a limit on the bad day says that it is not held in segments", budget: Budget{MaxWorstDiffer: new(0.5)}, want: "kept 0", says: []string{"at the worst time (over all rows, not in each segment)"},
			run: runOf(losing("kept", 0, 0)).with(func(r *Run) {
				r.Summary[0].BadDiffer.Worst, r.Segments = 0.4, []SegmentFigures{{Pipeline: r.Summary[0].Pipeline, Segment: "rural", Rows: 10, RowsDiffer: 9}}
			})},
		{name: "a metric with no value never passes", run: runOf(pipeline("kept", 0, nan, nan, 0, 0)), budget: loss, want: "kept misses 0"},
		{name: "a longer watermark that fails is named", run: runOf(losing("kept", 0, 0), losing("kept", hour, 1)), budget: loss, want: "kept 0", says: []string{"over budget again at 1 h"}},
		{name: "the worst segment decides, and one with no metric cannot tell", budget: loss, want: "kept misses 1h; wifi 0; radio 1h; idle misses 0", says: []string{"cannot tell", `no value where link is \"idle\"`, `"segment":"radio"`},
			run: runOf(losing("kept", 0, 0), losing("kept", hour, 0)).with(func(r *Run) {
				r.Segments = []SegmentFigures{losing("kept", 0, 0).in("wifi"), losing("kept", 0, 0.02).in("radio"), pipeline("kept", 0, nan, nan, 0, 0).in("idle"),
					losing("kept", hour, 0).in("wifi"), losing("kept", hour, 0.01).in("radio"), pipeline("kept", hour, nan, nan, 0, 0).in("idle")}
			})},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, err := c.run.Choose(c.budget, c.schedule)
			if err != nil {
				t.Fatal(err)
			}
			if got := answer(d); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if want := !strings.Contains(c.want, "misses") && !strings.Contains(c.want, "unjudged"); d.Qualifies() != want {
				t.Errorf("Qualifies() = %v", d.Qualifies())
			}
			data, err := json.Marshal(d)
			if err != nil {
				t.Fatal(err)
			}
			mustSay(t, string(data), c.says...)
		})
	}
}

func deciding(alerts, flips float64) func(*Summary) {
	return func(s *Summary) {
		s.Decisions = Decisions{30, alerts, flips, Interval{alerts - 3, alerts + 3}, Interval{flips - 3, flips + 3}}
	}
}

func mustSay(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestChooseRefuses(t *testing.T) {
	run := runOf(losing("kept", 0, 0)).with(func(r *Run) { r.Method.Metric = "" })
	for want, budget := range map[string]Budget{"sets no limit": {}, "has no label": {MaxLoss: new(1.0)}, "from 0 up": {MaxDiffer: new(-1.0)}} {
		_, err := run.Choose(budget, "")
		mustSay(t, fmt.Sprint(err), want)
	}
	blind := runOf(losing("kept", 0, 0)).with(func(r *Run) { r.Method.Schedules[0].RanksNothing = "it scores every true row alike" })
	for want, budget := range map[string]Budget{"ranks nothing": {MaxLoss: new(1.0)}, "no alerts to limit": {MaxFlips: new(0.1)}} {
		_, err := blind.Choose(budget, "")
		mustSay(t, fmt.Sprint(err), want)
	}
	_, err := run.Choose(Budget{MaxDiffer: new(1.0)}, "t")
	mustSay(t, fmt.Sprint(err), `no schedule "t"; did you mean "s"?`)
}

// The flag that is offered for a miss must really let it pass, at values that
// lie a rounding error above a round one too.
func TestOfferedLimitPasses(t *testing.T) {
	parsers := map[Limit]func(string) (float64, error){LimitLoss: text.ParseShare, LimitDiffer: text.ParseShare, LimitWait: func(s string) (float64, error) {
		d, err := span.Parse(s)
		return inSeconds(d), err
	}}
	for limit, parse := range parsers {
		for i := 1.0; i < 1000; i++ {
			for _, worst := range []float64{i / 1000, math.Nextafter(i/1000, 1), i / 7e6} {
				if limit == LimitWait {
					worst = math.Ceil(worst*1e10) / 1e6
				}
				flag := Check{Limit: limit, Worst: worst}.enough()
				if got, err := parse(strings.Fields(flag)[1]); err != nil || got < worst || got > 1.11*worst+0.001 {
					t.Fatalf("%s is offered for %v (%v)", flag, worst, err)
				}
			}
		}
	}
}

func TestChooseOnePolicy(t *testing.T) {
	run := runOf(losing("kept", 0, 0), losing("dropped", 0, 1))
	d, err := run.ChooseFor("dropped", Budget{MaxLoss: new(0.01)}, "")
	if err != nil || answer(d) != "dropped misses 0" || d.Qualifies() {
		t.Errorf("got %v, %v", d, err)
	}
	_, err = run.ChooseFor("droped", Budget{MaxLoss: new(0.01)}, "")
	mustSay(t, fmt.Sprint(err), `no policy "droped"; did you mean "dropped"?`)
}

func TestLongerWatermarksAreAdvisedOnlyWhileWaitingPays(t *testing.T) {
	for longer, want := range map[float64]bool{0.1: true, 0.7: false} {
		run := runOf(losing("kept", 0, 0.15).with(deciding(30, 80)), losing("kept", hour, longer).with(deciding(30, 60))).with(onTime)
		d, err := run.Choose(Budget{MaxFlips: new(0.01)}, "")
		if err != nil {
			t.Fatal(err)
		}
		if data, _ := json.Marshal(d); strings.Contains(string(data), "Add watermarks longer") != want {
			t.Errorf("with a loss of %v at the longest: %s", longer, data)
		}
	}
}

func TestABackfillIsOfferedOnlyWhereItMayDo(t *testing.T) {
	for _, c := range []struct {
		keptLoses, recentS float64
		offered            bool
	}{{0, 0, true}, {0, 1800, false}, {0.04, 0, false}} {
		run := runOf(pipeline("kept", 0, -c.keptLoses, 0, 0.1, 0), pipeline("dropped", 0, -0.05, 0, 0.1, 0))
		run.Method.RecentS = c.recentS
		d, err := run.ChooseFor("dropped", Budget{MaxLoss: new(0.01)}, "")
		if err != nil || strings.Contains(strings.Join(d.Choices[0].Next, " "), "backfill") != c.offered {
			t.Errorf("%+v: got %+v, %v", c, d, err)
		}
	}
}
