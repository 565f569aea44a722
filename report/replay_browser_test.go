package report

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/testenv/browser"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
	"github.com/latelab/latelab/results/settings"
)

const hostileKey = `"'><script>console.error(1)</script>=1+1`

// hostileLog has no slash, since a page's title leaves out the log's folders.
const hostileLog = `log"'><img src=x onerror=console.error(1)>=1+1`

// madeUpReplay runs jobs on ten minutes of events, of which every tenth is 90 s late.
func madeUpReplay(t *testing.T, jobs ...policies.Job) *results.Replay {
	r := &results.Replay{Log: hostileLog, Keys: []string{hostileKey}, Timed: true}
	for _, job := range jobs {
		job.Window.Size = time.Minute
		m, err := policies.NewMachine(job, nil)
		if err != nil {
			t.Fatal(err)
		}
		for s := range int64(600) {
			e := policies.Event{Time: (1_750_003_200 + s) * 1e6, Arrival: (1_750_003_200 + s) * 1e6}
			if s%10 == 9 {
				e.Time -= 90e6
			}
			m.Push(e)
		}
		ran := policies.Outcome{Windows: new(m.Finish())}
		r.Jobs = append(r.Jobs, results.Replayed{Job: job, Outcome: ran, StreamCost: results.CostOf(job, ran, 0, 0)})
	}
	return r
}

func madeUpTuning() *results.Tuning {
	deploy := results.TunedJob{WatermarkS: 60, WithinBudget: true, StreamCost: results.StreamCost{Lost: 5, OutOf: 10_000, Unit: "event", LostShare: 0.0005, MedianWaitS: new(61.0)}}
	u := &results.Tuning{
		Job: policies.Job{Engine: "flink", Window: policies.Window{Size: time.Minute}, Watermark: time.Minute}, Timed: true,
		Log: hostileLog, Engine: "flink", Budget: results.StreamBudget{MaxLost: new(0.001)}, WatermarkS: new(55.5), Deploy: &results.Advice{TunedJob: deploy, Holds: 1},
		Doubts:   results.Doubts{results.WarnBadRows.Doubt("the key %s is odd.", hostileKey)},
		Settings: []settings.Code{{API: "Flink DataStream", Text: "keyBy(" + hostileKey + ")"}},
	}
	for i, lost := range []int64{900, 300, 40, 5, 0} {
		w := []float64{0, 1, 10, 60, 3600}[i]
		u.Curve = append(u.Curve, results.LossPoint{WatermarkS: w, Lost: lost, LostShare: float64(lost) / 10_000, MedianWaitS: new(w + 1)})
		u.Periods = append(u.Periods, results.Period{Start: time.Unix(1_750_003_200+3600*int64(i), 0).UTC(), OutOf: 2000, WatermarkS: new(60.0), Held: true})
	}
	return u
}

// openPage checks what every page must do, and returns its text.
func openPage(ctx context.Context, t *testing.T, write func(dir, command string) error) string {
	dir := t.TempDir()
	if err := write(dir, "latelab "+hostileKey); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "report.html")
	browser.CheckReport(ctx, t, path)
	browser.Open(ctx, t, path, browser.Desktop)
	return browser.Value[string](ctx, t, `document.body.textContent`)
}

func TestReplayAndTuningPagesInABrowser(t *testing.T) {
	ctx := browser.Tab(t)
	pageOf := func(r *results.Replay) func(dir, command string) error {
		return func(dir, command string) error { return WriteReplay(dir, r, command) }
	}
	job, cost := policies.Job{Engine: "spark", Join: policies.Join{Kind: policies.LeftJoin}}, results.StreamCost{Lost: 3, OutOf: 100, Unit: "row", LostShare: 0.03}
	joined := &results.Replay{Log: hostileLog, Budget: results.StreamBudget{MaxLost: new(0.01)}}
	joined.Jobs = []results.Replayed{{
		Job: job, StreamCost: cost, Breaches: joined.Budget.Breaches(cost),
		Outcome: policies.Outcome{Join: &policies.JoinSummary{RowSummary: policies.RowSummary{Job: job, BatchRows: 100}, Vanished: 3}},
	}}
	for name, c := range map[string]struct {
		write   func(dir, command string) error
		inOrder []string
	}{
		"one job": {pageOf(madeUpReplay(t, policies.Job{Engine: "flink"})), []string{"Windows miss 60 of 600 events", "The windows that miss most", hostileKey}},
		"a comparison": {
			pageOf(madeUpReplay(t, policies.Job{Engine: "flink", Backfill: time.Hour}, policies.Job{Engine: "spark", Trigger: time.Second, Watermark: 2 * time.Hour, Backfill: time.Hour})),
			[]string{"the backfill puts them all back", "too short to judge it", "Left out: 1 job"},
		},
		"a join":   {pageOf(joined), []string{"over its budget", "left rows that vanish"}},
		"a tuning": {func(dir, command string) error { return WriteTuning(dir, madeUpTuning(), command) }, []string{"Use a watermark of 1 min", hostileKey + " is odd", "Loss against wait", "Will it hold?", "keyBy(" + hostileKey}},
	} {
		rest := openPage(ctx, t, c.write)
		for _, want := range append([]string{hostileLog}, c.inOrder...) {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Errorf("%s: the page lacks %q, or has it too soon", name, want)
				break
			}
		}
	}
}

func TestAComparisonPlotsTheWaitThatWasMeasured(t *testing.T) {
	r := madeUpReplay(t, policies.Job{Engine: "flink", Interval: policies.Zero}, policies.Job{Engine: "spark", Trigger: time.Second})
	series := replayView{r}.comparisonChart().Panels[0].Series
	if flink, spark := series[0].X, series[1].X; !slices.Equal(flink, []float64{0}) || !slices.Equal(spark, []float64{2}) {
		t.Errorf("Flink is at %v s and Spark at %v s, want 0 and 2", flink, spark)
	}
}
