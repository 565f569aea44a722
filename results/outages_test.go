package results

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"
)

func untold(s *Summary) {
	s.Spread = Spread{Change: NoInterval(), Differ: NoInterval(), Over: OverTime, CannotTell: "too_few_outages"}
}

func TestChooseDoesNotPassWhatItCannotTell(t *testing.T) {
	budget := Budget{MaxDiffer: new(0.01)}
	over, unsure, safe := pipeline("kept", 0, 0, 0, 0.2, 0.01), pipeline("kept", hour, 0, 0, 0.001, 0).with(untold), pipeline("kept", 6*hour, 0, 0, 0, 0)
	d, _ := runOf(over, unsure, safe).Choose(budget, "")
	if c := d.Choices[0]; !c.Qualifies || c.Watermark != 6*hour {
		t.Errorf("got %s", c.Reason)
	}
	d, _ = runOf(over, unsure).Choose(budget, "")
	if d.Qualifies() || d.Choices[0].Watermark != hour || len(d.Doubts) > 0 {
		t.Errorf("got %s, doubting %v", d.Choices[0].Reason, d.Doubts)
	}
	mustSay(t, d.Headline, "cannot tell", "In this run, with kept at watermark 1 h, 0.1% of rows differ")
	mustSay(t, d.Choices[0].Reason, "0.1% of rows differ this time")
	out, _ := json.Marshal(d.Choices[0].Checks)
	mustSay(t, string(out), `"worst":null,"figure":0.001,"interval":false,"passes":false`, `"cannot_tell":"too_few_outages"`)

	// A sure miss elsewhere is not hidden by it.
	d, _ = runOf(unsure, pipeline("kept", hour, 0, 0, 0.2, 0.01).on("s", "other")).Choose(budget, "")
	mustSay(t, d.Headline, "No pipeline is within")
	// It withholds a pass on the costs alone.
	if d, _ = runOf(unsure).Choose(Budget{MaxWaitS: new(3600.0)}, ""); !d.Qualifies() {
		t.Error(d.Headline)
	}
}

func TestABudgetOnTheBadDay(t *testing.T) {
	bad := func(worst, p95 float64) func(*Summary) {
		return func(s *Summary) {
			s.BadDiffer, s.BadLoss = BadDay{Worst: worst, Cutoff: time.Unix(0, 0), P95: p95}, BadDay{Worst: worst / 10, P95: p95 / 10}
		}
	}
	r := runOf(losing("kept", 0, 0).with(bad(0.8, 0.5)), losing("kept", hour, 0).with(bad(0.6, 0.1)), losing("kept", 6*hour, 0).with(bad(0.2, 0)))
	for i, c := range []struct {
		Budget
		want time.Duration
	}{
		{Budget{MaxWorstDiffer: new(0.5)}, 6 * hour}, {Budget{MaxP95Differ: new(0.1)}, hour},
		{Budget{MaxWorstLoss: new(0.07)}, hour}, {Budget{MaxP95Loss: new(0.05)}, 0},
	} {
		if d, err := r.Choose(c.Budget, ""); err != nil || !d.Qualifies() || d.Choices[0].Watermark != c.want {
			t.Errorf("budget %d: got %+v, %v", i, d, err)
		}
	}
	d, _ := r.Choose(Budget{MaxWorstDiffer: new(0.1)}, "")
	mustSay(t, fmt.Sprint(d.Headline, d.Choices[0].Reason, d.Choices[0].Next), "10% of rows differing at the worst time", "20% of rows differ at the worst time", "--max-worst-differ 20%")
}

// outageRun has two pipelines with no spread over entities, whose costs over time differ by 0.01, 0.05, 0.02, 0.04 and 0.03.
func outageRun() *Run {
	widened := func(s *Summary) { s.Over = OverTime }
	r := runOf(pipeline("kept", 0, 0, 0, 0.3, 0).with(widened), pipeline("dropped", 0, 0, 0, 0.33, 0).with(widened))
	for i, shares := range [][]float64{{0.5, 0.1, 0.3, 0.2, 0.4}, {0.51, 0.15, 0.32, 0.24, 0.43}} {
		r.Series = append(r.Series, Series{Pipeline: r.Summary[i].Pipeline, Over: OverTime, MetricChange: make([]float64, 5), DifferShare: shares, Memory: 1})
	}
	return r
}

func rounded(i Interval) string { return fmt.Sprintf("%.4f", i) }

func TestADifferenceAllowsForOutages(t *testing.T) {
	r := outageRun()
	// Student's interval for those five is 0.03 ± 2.776 × √(0.00025/5).
	if d, _ := r.Compare(r.Summary[0].Pipeline, r.Summary[1].Pipeline); rounded(d.Differ) != "{0.0104 0.0496}" {
		t.Errorf("got %v", d.Differ)
	}
	r.Summary[1].Schedule, r.Series[1].Schedule = "noon", "noon"
	if d, _ := r.Compare(r.Summary[0].Pipeline, r.Summary[1].Pipeline); d.Differ.ExcludesZero() || !d.Differ.Known() {
		t.Errorf("the periods of two schedules do not pair, but got %v", d.Differ)
	}
	untold(&r.Summary[0])
	if d, _ := r.Compare(r.Summary[0].Pipeline, r.Summary[1].Pipeline); d.Differ.Known() || d.CannotTell != "too_few_outages" {
		t.Errorf("got %+v", d)
	}
}

func TestSeriesAreSaved(t *testing.T) {
	r, dir := outageRun(), t.TempDir()
	r.Summary[0].BadDiffer = BadDay{0.5, time.Unix(86400, 0).UTC(), 3, 0.48}
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	read, err := Read(dir)
	if err != nil || !reflect.DeepEqual(read.Series, r.Series) || read.Summary[0].BadDiffer != r.Summary[0].BadDiffer || read.Summary[0].Over != OverTime {
		t.Errorf("got %+v, %v", read, err)
	}
}

func TestCompareRuns(t *testing.T) {
	run := func(events int64, s ...Summary) *Run { return runOf(s...).with(func(r *Run) { r.Log.Events = events }) }
	a := run(100, pipeline("kept", 0, -0.01, 0.03, 0.25, 0.03), pipeline("dropped", 0, 0, 0, 0, 0))
	later := pipeline("kept", 0, -0.03, 0.04, 0.5, 0.04).on("renamed", "d")

	c, err := CompareRuns(a, run(100, later), "", "")
	if err != nil || len(c.Differences) != 1 || !c.Differences[0].Paired || rounded(c.Differences[0].Change) != "{-0.0300 -0.0100}" || len(c.Doubts()) > 0 {
		t.Fatalf("on the same rows, got %+v, %v", c, err)
	}
	// Margins of 0.03 and 0.04 add up to 0.05.
	other := run(101, later).with(func(r *Run) { r.Doubts = Doubts{WarnBadRows.Doubt("the log is odd")} })
	c, _ = CompareRuns(a, other, "", "")
	if d := c.Differences[0]; d.Paired || rounded(d.Change) != "{-0.0700 0.0300}" || rounded(d.Differ) != "{0.2000 0.3000}" {
		t.Errorf("on other rows, got %+v", d)
	}
	out, _ := json.Marshal(c)
	mustSay(t, string(out), `"paired":false`, `"code":"not_paired"`, "in the second run, the log is odd")

	other.Method.Metric = "roc_auc"
	if c, _ = CompareRuns(a, other, "dropped", "kept"); !math.IsNaN(c.Differences[0].MetricChange) || c.Differences[0].DifferShare != 0.5 {
		t.Errorf("with another metric, got %+v", c.Differences)
	}
	_, err = CompareRuns(a, other, "dropped", "dropped")
	mustSay(t, fmt.Sprint(err), "in the second run")
	_, err = CompareRuns(a, run(100, losing("flink", 0, 0)), "", "")
	mustSay(t, fmt.Sprint(err), "name one of each")
}

// The second model loses less to late events, but it is so much worse on true features that it serves less.
func TestTwoRunsAreComparedByWhatTheyServe(t *testing.T) {
	truly := func(metric float64) func(*Summary) {
		return func(s *Summary) {
			s.MetricTrue = metric
			for _, change := range s.ChangeDraws {
				s.TrueDraws = append(s.TrueDraws, metric+2*(change-s.MetricChange))
			}
		}
	}
	a, b := runOf(pipeline("kept", 0, -0.1, 0.01, 0.5, 0).with(truly(0.7))), runOf(pipeline("kept", 0, -0.02, 0.02, 0.5, 0).with(truly(0.5)))
	c, _ := CompareRuns(a, b, "", "")
	if d := c.Differences[0]; math.Abs(d.MetricChange+0.12) > 1e-12 || rounded(d.Change) != "{-0.1500 -0.0900}" {
		t.Errorf("got %+v", d)
	}
	b.Summary[0].TrueDraws = nil
	if c, _ = CompareRuns(a, b, "", ""); c.Differences[0].Change.Known() {
		t.Errorf("without the redraws of the truth, got %+v", c.Differences[0])
	}
}
