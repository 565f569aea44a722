package judge

import (
	"fmt"
	"math"
	"testing"

	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/outage"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// table has two cutoffs of four rows, of which the first two are positive. Even and odd rows are its two segments.
func table(pooled bool) (t *serve.Table, segments []int32) {
	f := &frame.Frame{Cutoff: []int32{0, 0, 0, 0, 1, 1, 1, 1}, Calendar: frame.Calendar{Cutoffs: []int64{1, 2}, Pooled: pooled}}
	f.Time, f.Label = make([]int64, 8), []float64{1, 1, 0, 0, 1, 1, 0, 0}
	return &serve.Table{Frame: f}, []int32{0, 1, 0, 1, 0, 1, 0, 1}
}

func recallAt(t *testing.T, rate float64) metrics.Metric {
	m, err := metrics.Lookup("recall", rate)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEachCutoffHasOneQueueUnlessRowsArePooled(t *testing.T) {
	scores := []float64{8, 7, 6, 5, 4, 3, 2, 1}
	for pooled, decisions := range map[bool]string{false: "[1 1 0 0 1 1 0 0]", true: "[1 1 1 1 0 0 0 0]"} {
		rows, _ := table(pooled)
		queue := rule{recallAt(t, 0.5), math.NaN(), newGrouping(rows, nil, blocks{}, []string{""}, nil).groups}
		want(t, fmt.Sprint(queue.decide(scores)), decisions)
	}
}

func TestASegmentIsJudgedByItsPartOfTheDecisions(t *testing.T) {
	rows, segments := table(true)
	g := newGrouping(rows, []float64{3, 1, 1, 1, 1, 1, 1, 1}, blocks{}, []string{"even", "odd"}, segments)
	j, err := g.judge(t.Context(), nil, recallAt(t, 0).OfDecisions(), []float64{1, 1, 0, 0, 1, 0, 0, 0})
	if err != nil {
		t.Fatal(err)
	}
	flips := moved{[]int32{0, 5, 7}, []float64{0, 1, 0.5}}
	c, err := j.change(t.Context(), outcome{decisions: flips}, nil, false)
	want(t, fmt.Sprint(j.metric, c.parts, err), "[1 0.5] [-0.75 0.5] <nil>")
	want(t, fmt.Sprint(g.tally(flips.rows, nil, false).parts, g.tally(flips.rows, flips.values, false).parts), "[1 2] [0 1.5]")
}

func TestAModelThatScoresEachCutoffAlikeRanksNothing(t *testing.T) {
	for pooled, why := range map[bool]string{false: "it scores all true rows of a cutoff alike", true: ""} {
		rows, _ := table(pooled)
		tr := truth{scoring: Scoring{Scores: []float64{1, 1, 1, 1, 2, 2, 2, 2}}, rule: rule{recallAt(t, 0.5), math.NaN(), newGrouping(rows, nil, blocks{}, []string{""}, nil).groups}}
		want(t, tr.blindness(), why)
	}
}

func TestAGainIsPairedAndPositiveIfBetter(t *testing.T) {
	after, before := measured{parts: []float64{3}, draws: []float64{1, 9}}, measured{parts: []float64{5}, draws: []float64{2, 12}}
	gains := joined([]measured{gainOf(after, before, false), {parts: []float64{0}}, gainOf(after, before, true)})
	want(t, fmt.Sprint(gains.parts, gains.draws), "[2 0 -2] [1 3 NaN NaN -1 -3]")
}

func TestALedgerTakesSeedsInAnyOrderAndSkipsNaN(t *testing.T) {
	book := newLedger(outage.Plan{}, frame.Periods{}, true)
	for _, seed := range []int{2, 0, 1} {
		f := &figures{}
		f.setCost(differCost, measured{parts: []float64{float64(seed)}})
		f.setCost(changeCost, measured{parts: []float64{[]float64{1, math.NaN(), 4}[seed]}})
		book.enter(seed, f)
	}
	means := book.means()
	want(t, fmt.Sprint(means[differCost.points()], means[changeCost.points()], book.seeds[2].MetricChange), "[1] [2.5] 4")
}
