package lab_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

const atAMinute = "schedules: {s: {test: {from: 1970-01-01T00:01, to: 1970-01-01T00:01}}}\n"

// The delays are NumPy's default_rng(1000·k + seed).exponential(3600e6, 3), for
// the units in the order of their first events, and then of their ids as text.
func TestDelaysAreNumPysUnitByUnit(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), seconds+`, unit: u}
features: {n: {agg: count}}
delays: {first: {exponential: {mean: 1h}}, real: logged, second: {exponential: {mean: 1h}}}
watermarks: [0]
seeds: 2
`+atAMinute, "log.csv", "u,t,a\n9,5,5\n10,5,5\n99,1,1\n99,7,7\n"), lab.Options{})
	for focus, want := range map[lab.Focus]string{
		{Delays: "first"}:           "[2447754854 3670549565 71303985]",
		{Delays: "second", Seed: 1}: "[2259786940 77656835 598404310]",
	} {
		delays := map[string]int64{}
		for _, e := range must(lab.Explain(context.Background(), run, "", focus, lab.Options{}))(t).Events {
			delays[e.Unit] = e.Arrival.Sub(e.Time).Microseconds()
		}
		if got := fmt.Sprint([]int64{delays["99"], delays["10"], delays["9"]}); got != want {
			t.Errorf("%+v: got %s, want %s", focus, got, want)
		}
	}
}

func TestRowsAtTheirBoundaries(t *testing.T) {
	const log = "who,t,a,link\nx,10,10,old\nx,20,20,new\ny,20,20,old\ny,30,30,new\n"
	for test, want := range map[string]string{
		"{from: 1970-01-01T00:00:10, to: 1970-01-01T00:00:30, every: 10s}": "[new 1 old 2]", // x at 20 and 30, y at 30
		"{at: events, from: 1970-01-01T00:00:20, to: 1970-01-01T00:00:30}": "[new 2 old 1]",
	} {
		run := verified(t, write(t, t.TempDir(), seconds+", entity: who}\nfeatures: {n: {agg: count}}\npolicies: [kept]\nwatermarks: [0]\nsegment: link\nschedules: {s: {test: "+test+"}}", "log.csv", log), lab.Options{})
		if s := run.Segments; fmt.Sprintf("[%s %d %s %d]", s[0].Segment, s[0].Rows, s[1].Segment, s[1].Rows) != want {
			t.Errorf("with %s the segments are %+v, want %s", test, s, want)
		}
	}
}

func TestLabelsAtTheirBoundaries(t *testing.T) {
	// The label looks at [10, 20) and [20, 30). Training labels end just as testing starts, and test labels just as the log ends.
	const study = seconds + `, entity: who}
features: {n: {agg: count}}
model: {kind: formula, score: n}
schedules: {s: {train: {from: 1970-01-01T00:00:10, to: 1970-01-01T00:00:10}, test: {from: 1970-01-01T00:00:20, to: 1970-01-01T00:00:20}}}
watermarks: [0]
label: {within: 10s`
	for _, label := range []string{"}", ", path: log.csv, epoch_unit: s, entity: who, time: t, unmatched: negative}"} {
		run := verified(t, write(t, t.TempDir(), study+label, "log.csv", "who,t,a\nx,1,1\ny,1,1\nx,20,20\ny,19,19\ny,30,30\n"), lab.Options{})
		for entity, want := range map[string]float64{"x": 1, "y": 0} {
			if got := must(lab.Explain(context.Background(), run, entity, lab.Focus{}, lab.Options{}))(t).Label; got != want {
				t.Errorf("with %s, the label of %s is %v", label, entity, got)
			}
		}
	}
}

// crowd returns a log in which entity i has i/2 + 1 events, and every third one's come 10^(i/3) seconds late.
func crowd(entities int) string {
	log := "who,t,a,y\n"
	for i := range entities {
		for range i/2 + 1 {
			log += fmt.Sprintf("e%02d,50,%d,0\n", i, 50+int(math.Pow10(i/3))*(i%3/2))
		}
		log += fmt.Sprintf("e%02d,60,60,%d\n", i, i%2)
	}
	return log
}

const crowdStudy = seconds + `, entity: who, complete: {to: 1970-01-02}}
features: {n: {agg: count, default: 0}}
label: {where: y == 1, within: 1s}
model: {kind: formula, score: n}
policies: [kept]
watermarks: [0]
` + atAMinute

func TestWhatChangedAndWhoWasHurt(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), crowdStudy, "log.csv", crowd(12)), lab.Options{})
	// Only e08 and e11, with 5 and 6 events, are more than ten seconds late.
	var got []string
	for _, c := range run.Changes {
		got = append(got, fmt.Sprintf("%s %.3f %.3f %.3f", c.Measure, c.Changed, c.Unchanged, c.All))
	}
	want := []string{"rank_correlation NaN NaN 0.292", "label_mean 0.500 0.500 0.500", "differ_share 1.000 0.000 0.167", "median 5.500 3.000 3.500"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	hurt := must(lab.MostHurt(context.Background(), run, 5, lab.Focus{}, lab.Options{}))(t)
	if got := fmt.Sprint(len(hurt), hurt[0].Entity, hurt[0].TrueRank, hurt[0].Rank, hurt[0].MissingEvents, hurt[1].TrueRank, hurt[1].Rank, hurt[1].NoRow); got != "2e111 11 6 3 11 true" {
		t.Errorf("got %+v", hurt)
	}
	var bins []string
	for _, b := range run.Delays {
		bins = append(bins, fmt.Sprintf("%v:%.0f", b.FromS, b.Share*float64(run.Log.Events)))
	}
	if got := strings.Join(bins, " "); got != "0:38 1:2 10:3 100:5 1000:6" {
		t.Errorf("the delays are %s", got)
	}
}

func TestIntervalsNeedTwentyBlocks(t *testing.T) {
	for entities, want := range map[int]bool{19: false, 20: true} {
		run := verified(t, write(t, t.TempDir(), crowdStudy, "log.csv", crowd(entities)), lab.Options{})
		if s := run.Summary[0]; s.Change.Known() != want || s.Differ.Known() != want || doubted(run.Doubts, "too_few_blocks") == want {
			t.Errorf("with %d entities: %v, %v", entities, s.Change, run.Doubts.Sentences())
		}
	}
}

func TestSeedError(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), crowdStudy+"delays: {d: {exponential: {mean: 20s}}}\nseeds: 2", "log.csv", crowd(12)), lab.Options{})
	// The standard error of the mean of two is half their distance.
	if want := math.Abs(run.PerSeed[0].MetricChange-run.PerSeed[1].MetricChange) / 2; want == 0 || math.Abs(run.Summary[0].SeedError-want) > 1e-15 {
		t.Errorf("got %v, want %v", run.Summary[0].SeedError, want)
	}
}

func TestEachSeedTrainsItsOwnModel(t *testing.T) {
	study := must(lab.ParseStudy(strings.NewReplacer("every: 1mo}\n    test", "every: 7d}\n    test", "[0, 15m, 1h, 6h, 24h, 48h]", "[0]").Replace(must(lab.Builtin("shop"))(t))))(t)
	if seeds := verified(t, study, lab.Options{Seeds: 2, Draws: -1}).PerSeed; seeds[0].MetricTrue == seeds[1].MetricTrue {
		t.Errorf("two seeds hold out the same rows: %+v", seeds[:2])
	}
}

func TestSteadyClockOffsetsCanBeTakenOut(t *testing.T) {
	log := "who,t,a\n"
	for i := range 600 {
		offset := map[int]int{0: -1800}[i%6] // clock 0 is half an hour behind
		log += fmt.Sprintf("c%d,%d,%d\n", i%6, 7200+10*i+offset, 7200+10*i+1)
	}
	differ := func(fix string) *results.Run {
		return verified(t, write(t, t.TempDir(), seconds+", entity: who"+fix+`}
features: {n: {agg: count}}
schedules: {s: {test: {from: 1970-01-01T02:30, to: 1970-01-01T03:00, every: 10m}}}
policies: [kept]
watermarks: [5s]`, "log.csv", log), lab.Options{})
	}
	raw, fixed := differ(""), differ(", fix_clocks: who")
	if headline := must(fixed.Choose(results.Budget{MaxWorstDiffer: new(0.0)}, ""))(t).Headline; !strings.Contains(headline, "only for a job that corrects the clock of c0") {
		t.Errorf("the choice is %s", headline)
	}
	if raw.Summary[0].RowsDiffer != 4 || fixed.Summary[0].RowsDiffer != 0 || !strings.Contains(fmt.Sprint(fixed.Notes), "c0 by 30 min") {
		t.Errorf("%v rows differ, and %v with %v", raw.Summary[0].RowsDiffer, fixed.Summary[0].RowsDiffer, fixed.Notes)
	}
}
