package lab_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

// seconds is the log section of a study whose times are seconds from 1970.
const seconds = "log: {path: log.csv, event_time: t, arrival_time: a, epoch_unit: s"

// values returns the first feature of the one series at a cutoff: true, then in each pipeline.
func values(t *testing.T, run *results.Run, cutoff string) string {
	t.Helper()
	story := must(lab.Explain(context.Background(), run, "", lab.Focus{Cutoff: cutoff}, lab.Options{}))(t)
	all := []float64{story.Truth.Values[0]}
	for _, row := range story.Pipelines {
		all = append(all, row.Values[0])
	}
	return fmt.Sprint(all)
}

func TestABackfillDoesNotLeakIntoThePast(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), seconds+`}
features: {latest: {agg: last, of: v}}
schedules: {s: {test: {from: 1970-01-01T00:00:25, to: 1970-01-01T00:00:35, every: 10s}}}
policies: [kept]
watermarks: [0]`, "log.csv", "t,a,v\n10,11,1\n20,21,2\n20,50,9\n30,60,3\n40,41,4\n"), lab.Options{})
	if got := values(t, run, "1970-01-01T00:00:25") + values(t, run, "1970-01-01T00:00:35"); got != "[9 2][3 2]" {
		t.Errorf("true and kept are %s", got)
	}
}

func TestRetriesAreRemovedByID(t *testing.T) {
	for id, want := range map[string]string{"": "[59 59] []", ", id: id": "[36 36] [{a repeat of an id or an offset that came earlier 2}]"} {
		run := verified(t, write(t, t.TempDir(), seconds+id+`}
features: {sum: {agg: sum, of: v}}
schedules: {s: {test: {from: 1970-01-01T00:01, to: 1970-01-01T00:01}}}
policies: [kept]
watermarks: [0]`, "log.csv", "id,t,a,v\na,10,25,10\nb,11,21,11\na,12,22,12\nc,13,23,13\nb,11,21,13\n"), lab.Options{})
		if got := fmt.Sprint(values(t, run, ""), " ", run.Log.LeftOut); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDailyWindowsFollowTheZone(t *testing.T) {
	// The three events of 8 March in New York, a day of 23 hours, arrive as it ends and just after.
	run := verified(t, write(t, t.TempDir(), `
time_zone: America/New_York
log: {path: log.csv, event_time: t, arrival_time: a, time_zone: UTC}
features: {events: {agg: count}}
schedules: {s: {test: {from: 2026-03-08, to: 2026-03-10, every: 1d}}}
watermarks: [0]`, "log.csv", `t,a
2026-03-08 04:30,2026-03-08 04:30
2026-03-08 05:00,2026-03-09 04:00
2026-03-08 07:30,2026-03-09 04:00
2026-03-09 03:30,2026-03-09 04:01
2026-03-09 04:00,2026-03-09 04:00
`), lab.Options{})
	if got := values(t, run, "2026-03-08") + values(t, run, "2026-03-09") + values(t, run, "2026-03-10"); got != "[1 1 1][4 3 3][5 5 4]" {
		t.Errorf("true, kept and dropped are %s", got)
	}
}

func TestWaitingHasAPrice(t *testing.T) {
	// An event each second, each 3 s late, and an answer that is due at 0:20.
	var log strings.Builder
	log.WriteString("t,a\n")
	for i := range 60 {
		fmt.Fprintf(&log, "%d,%d\n", i, i+3)
	}
	run := verified(t, write(t, t.TempDir(), seconds+`}
features: {events: {agg: count}}
schedules:
	s: {test: {from: 1970-01-01T00:00:20, to: 1970-01-01T00:00:20}, answer: on_time}
policies: [kept, dropped, {kind: corrected, lateness: 1s}, {kind: flink, interval: 0}]
window: 10s
watermarks: [0, 5s]`, "log.csv", log.String()), lab.Options{})
	if got := values(t, run, ""); got != "[20 18 15 16 15 17 15 17 12]" {
		t.Errorf("the counts are %s", got)
	}
	corrected, flink := line(t, run, "logged", "corrected", 0), line(t, run, "logged", "flink", 5*time.Second)
	if corrected.Corrections != 1 || corrected.FinalRowsDiffer != 1 || flink.WaitMedianS != 8 || flink.WaitMaxS != 8 || flink.State != 2 {
		t.Errorf("corrected: %+v\nflink: %+v", corrected, flink)
	}
}

func TestEdgesOfTheLog(t *testing.T) {
	study := func(complete string) *results.Run {
		return verified(t, write(t, t.TempDir(), seconds+complete+`}
features: {events: {agg: count, over: 10s}}
schedules: {s: {test: {from: 1970-01-01T00:00:20, to: 1970-01-01T00:00:40, every: 10s}}}
policies: [kept]
watermarks: [0, 10s, 11s]`, "log.csv", "t,a\n10,11\n30,31\n49,50\n"), lab.Options{})
	}
	run := study("")
	warnings := strings.Join(run.Doubts.Sentences(), "\n")
	if edges := []int{run.Summary[0].EdgeCutoffs, run.Summary[1].EdgeCutoffs, run.Summary[2].EdgeCutoffs}; !slices.Equal(edges, []int{0, 0, 1}) ||
		!strings.Contains(warnings, "at the cutoff 1970-01-01T00:00:20Z, the window of events is not yet full") ||
		!strings.Contains(warnings, "too soon to judge W = 11 s at the cutoff 1970-01-01T00:00:40Z.") {
		t.Errorf("%v cutoffs are past the end, with the warnings\n%s", edges, warnings)
	}
	if warnings := strings.Join(study(", complete: {from: 1970-01-01T00:00:10, to: 1970-01-01T00:00:51}").Doubts.Sentences(), "\n"); strings.Contains(warnings, "full") || strings.Contains(warnings, "soon") {
		t.Errorf("a log that is complete got the warnings\n%s", warnings)
	}
}

// shopping returns a log of 200 customers over 60 days, and a table of its rows and labels.
func shopping() (log, rows string) {
	r := rand.New(rand.NewPCG(3, 4))
	log, rows = "id,who,t,a,link\n", "who,at,bought\n"
	for who := range 200 {
		rate, bought, first := 0.05+0.2*r.ExpFloat64(), map[int]bool{}, math.MaxInt
		for day := r.ExpFloat64() / rate; day < 60; day += r.ExpFloat64() / rate {
			log += fmt.Sprintf("e%d,c%d,%.0f,%.0f,l%d\n", len(log), who, math.Floor(day*86400), (day+r.ExpFloat64()*r.Float64())*86400, who%3)
			bought[int(day)/5], first = true, min(first, int(day))
		}
		for day := 10; day <= 50; day += 5 {
			if first < day {
				rows += fmt.Sprintf("c%d,%s,%v\n", who, time.Unix(int64(day)*86400, 0).UTC().Format(time.DateOnly), bought[day/5])
			}
		}
	}
	return log, rows
}

const shoppingStudy = seconds + `, entity: who, id: id}
features: {orders: {agg: count}, quiet: {agg: since_last}}
watermarks: [0, 12h]
seeds: 2
`

func TestOwnRowsAndLabelsGiveTheSameFigures(t *testing.T) {
	log, rows := shopping()
	run := func(more string) []results.Summary {
		files := []string{"log.csv", log, "rows.csv", rows, "labels.csv", rows}
		summary := verified(t, write(t, t.TempDir(), shoppingStudy+"model: {kind: formula, score: orders / quiet}\n"+more, files...), lab.Options{}).Summary
		for i := range summary {
			summary[i].Schedule = ""
		}
		return summary
	}
	const stepped = "schedules: {s: {test: {from: 1970-01-11, to: 1970-02-20, every: 5d}, answer: on_time}}\n"
	want := run(stepped + "label: {within: 5d}")
	if !(want[2].Change.Low < want[2].Change.High) {
		t.Fatalf("there is no interval to compare: %+v", want[2].Change)
	}
	for _, more := range []string{
		"rows: {path: rows.csv, entity: who, time: at, label: bought}",
		"rows: {path: rows.csv, entity: who, time: at}\nlabel: {within: 5d}",
		stepped + "rows: {path: rows.csv, entity: who, time: at, label: bought}",
		stepped + "label: {path: labels.csv, entity: who, time: at, column: bought}",
		stepped + "label: {path: log.csv, epoch_unit: s, entity: who, time: t, within: 5d, unmatched: negative}",
	} {
		if diff := cmp.Diff(want, run(more), cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("with %s:\n%.1000s", more, diff)
		}
	}
}

func TestLabelsJoinOwnRowsByID(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), seconds+`, entity: who}
rows: {path: rows.csv, epoch_unit: s, entity: who, time: t, id: application}
label: {path: defaults.csv, id: application, unmatched: negative}
features: {n: {agg: count}}
model: {kind: formula, score: n + size}
watermarks: [0]`, "log.csv", "who,t,a\nx,1,1\ny,2,9\n", "rows.csv", "application,who,t,size\nb,y,5,7\na,x,5,1\n", "defaults.csv", "application,note\nb,late\n"), lab.Options{})
	if story := must(lab.Explain(context.Background(), run, "y", lab.Focus{}, lab.Options{}))(t); story.Label != 1 || story.Truth.Score != 8 || run.Summary[0].MetricTrue != 1 {
		t.Errorf("got %+v", story)
	}
}

func TestLabelsThatComeLate(t *testing.T) {
	const study = seconds + `, entity: who, id: id}
features: {payments: {agg: count, default: 0}}
model: {kind: formula, score: payments}
schedules: {s: {test: {at: events}}}
watermarks: [0]
label: {path: labels.csv, id: payment, column: fraud`
	files := []string{"log.csv", "id,who,t,a\np1,x,1,1\np2,x,2,2\np3,y,3,3\np4,y,90,90\np5,y,91,100\n", "labels.csv", "payment,fraud\np1,0\np2,1\np5,1\n"}
	for keys, rows := range map[string]int{", unmatched: negative}": 5, ", unmatched: skip}": 3, ", unmatched: negative, matures: 10s}": 4, ", unmatched: skip, matures: 10s}": 2} {
		run := verified(t, write(t, t.TempDir(), study+keys, files...), lab.Options{})
		if notes := strings.Join(run.Notes, "\n"); run.Summary[0].Rows != rows || strings.Contains(keys, "matures") != strings.Contains(notes, "1 row left out, too young") {
			t.Errorf("with %s there are %d rows, want %d, and the notes\n%s", keys, run.Summary[0].Rows, rows, notes)
		}
	}
	if _, err := write(t, t.TempDir(), study+"}", files...).Run(context.Background(), lab.Options{}); err == nil || !strings.Contains(err.Error(), "no label for 2 of the 5 rows") {
		t.Errorf("unmatched rows gave %v", err)
	}
}

func TestTrainingOnWhatWasServed(t *testing.T) {
	log, _ := shopping()
	run := verified(t, write(t, t.TempDir(), shoppingStudy+`
label: {within: 5d}
metric: log_loss
schedules:
	truth: &s {train: {from: 1970-01-11, to: 1970-01-26, every: 5d}, test: {from: 1970-01-31, to: 1970-02-20, every: 10d}}
	served: {<<: *s, train_on: served}
delays: {logged: logged, drawn: {exponential: {mean: 1d}}, none: none}
policies: [{kind: corrected, lateness: 1h}]
segment: link
repair: true
draws: 5`, "log.csv", log), lab.Options{})
	for i, truth := range run.Summary[:6] {
		served := run.Summary[6+i]
		if served.MetricTrue != truth.MetricTrue || served.RowsDiffer != truth.RowsDiffer || (served.MetricChange == truth.MetricChange) != (truth.Delays == "none") {
			t.Errorf("trained on the truth: %+v\non what was served: %+v", truth.Figures, served.Figures)
		}
	}
}

// The events outside a sample still move the watermark, whether they arrive as
// logged or through a model, and are not counted among the study's.
func TestASampleSeesEveryEventsWatermark(t *testing.T) {
	log, _ := shopping()
	for seed := range uint64(8) {
		d := dice{rand.New(rand.NewPCG(seed, 9)), 3 * time.Hour}
		yaml := fmt.Sprintf(seconds+`, entity: who, sample: 8%%}
features: {orders: {agg: count}}
schedules: {s: {test: {from: 1970-01-11, to: 1970-02-20, %s}, answer: %s}}
policies: [%s, %s, flink]
window: 6h
watermarks: [0, 7h]
`, d.pick("every: 1d", "at: events"), d.pick("wait", "on_time"), d.policy("p"), d.policy("q"))
		thin := verified(t, write(t, t.TempDir(), yaml+"delays: {d: logged}", "log.csv", log), lab.Options{})
		whole := verified(t, write(t, t.TempDir(), yaml+"delays: {d: [logged, none]}", "log.csv", log), lab.Options{})
		if diff := cmp.Diff(whole.Summary, thin.Summary, cmpopts.EquateNaNs(), cmpopts.IgnoreFields(results.Summary{}, "Simulated")); diff != "" || max(thin.Log.Events, whole.Log.Events) > whole.Log.Rows/5 {
			t.Errorf("%s\nholds %d of %d events:\n%.1500s", yaml, thin.Log.Events, whole.Log.Events, diff)
		}
	}
}

func TestVerifyCatchesEachAlteredFigure(t *testing.T) {
	log, _ := shopping()
	study := write(t, t.TempDir(), shoppingStudy+`
label: {within: 5d}
model: {kind: formula, score: orders / quiet}
schedules: {s: {test: {from: 1970-01-11, to: 1970-02-20, every: 20d}}}
segment: link`, "log.csv", log)
	for want, alter := range map[string]func(r *results.Run){
		"rows_differ in per_seed.csv (s, logged, kept, W = 12h, seed 1)": func(r *results.Run) { r.PerSeed[3].RowsDiffer++ },
		"metric_change in summary.csv (s, logged, dropped, W = 0)":       func(r *results.Run) { r.Summary[2].MetricChange += 1e-7 },
		"ci_low in summary.csv":           func(r *results.Run) { r.Summary[2].Change.Low *= 0.9 },
		"metric_change in the redraws":    func(r *results.Run) { slices.Reverse(r.Summary[2].ChangeDraws) },
		"missing_share in per_cutoff.csv": func(r *results.Run) { r.PerCutoff[1].MissingShare *= 2 },
		"mean_error in features.csv":      func(r *results.Run) { r.Features[0].MeanError = 0 },
		"rows in segments.csv":            func(r *results.Run) { r.Segments[0].Rows++ },
		"the number of lines":             func(r *results.Run) { r.Summary = r.Summary[1:] },
		"the number of cutoffs":           func(r *results.Run) { r.PerCutoff = r.PerCutoff[1:] },
	} {
		run := must(study.Run(context.Background(), lab.Options{}))(t)
		alter(run)
		if v := must(lab.Verify(context.Background(), run, lab.Options{}))(t); !strings.HasPrefix(v.Mismatch, want) {
			t.Errorf("got %q, want %q", v.Mismatch, want)
		}
	}
}
