package lab_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/latelab/latelab/internal/quantile"
	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

var coverageLogs = flag.Int("coverage-logs", 0, "how many logs to measure each interval's coverage on")

type cost struct {
	figure float64
	results.Interval
}

// costsOf returns the change in the metric, and the share of rows that differ.
func costsOf(s results.Summary) [2]cost {
	rows := float64(s.Rows)
	return [2]cost{{s.MetricChange, s.Change}, {s.DifferShare(), results.Interval{Low: s.Differ.Low / rows, High: s.Differ.High / rows}}}
}

// A try is a pipeline on one log, which had so many outages.
type try struct {
	results.Summary
	outages int
}

type tries []try

func (all tries) where(keep func(try) bool) tries {
	return slices.DeleteFunc(slices.Clone(all), func(t try) bool { return !keep(t) })
}

func (all tries) given() tries { return all.where(func(t try) bool { return t.Differ.Known() }) }

func (all tries) shareOf(some tries) float64 { return float64(len(some)) / float64(len(all)) }

// held returns the share of the intervals of one of the two costs that hold the truth.
func (all tries) held(which int, truth float64) float64 {
	return all.shareOf(all.where(func(t try) bool {
		c := costsOf(t.Summary)[which]
		return c.Low <= truth && truth <= c.High
	}))
}

func (all tries) each(which int, of func(cost) float64) (values []float64) {
	for _, t := range all {
		values = append(values, of(costsOf(t.Summary)[which]))
	}
	return values
}

func (all tries) figures(which int) []float64 {
	return all.each(which, func(c cost) float64 { return c.figure })
}

// width returns the median width of the intervals, as a multiple of what a figure with this standard deviation needs.
func (all tries) width(which int, spread float64) float64 {
	return quantile.Of(all.each(which, func(c cost) float64 { return c.High - c.Low }), 0.5)[0] / (2 * 1.96 * spread)
}

// check logs a line of the table in docs/intervals.md, and holds it to the rule. Logs that have
// ten outages, or in which there can be none, must get intervals that are not too wide.
func (all tries) check(t *testing.T, truth, spread [2]float64, outagesCome bool) {
	given, ample := all.given(), all.where(func(t try) bool { return t.outages >= 10 || !outagesCome })
	line := fmt.Sprintf("%d tries, no interval in %.0f%% (in %d of the %d with enough to go by)", len(all), 100-100*all.shareOf(given), len(ample)-len(ample.given()), len(ample))
	for which, name := range []string{"metric", "rows"} {
		held := given.held(which, truth[which])
		line += fmt.Sprintf("; %s: true %.3g, holds %.1f%%, width %.2f", name, truth[which], 100*held, given.width(which, spread[which]))
		if !(held >= 0.9) {
			t.Errorf("%s: the intervals hold too seldom", name)
		}
		if len(ample) > 0 && !(ample.given().width(which, spread[which]) <= 2) {
			t.Errorf("%s: the intervals are too wide", name)
		}
	}
	if t.Log(line); !(all.shareOf(given) >= 0.8) {
		t.Error("too many logs got no interval")
	}
}

// TestCoverage measures how often an interval holds the true cost, which is worked out apart from latelab, on other
// logs. With -coverage-logs it prints the table in docs/intervals.md; without, it checks smaller lines on a few logs.
func TestCoverage(t *testing.T) {
	type line struct {
		name string
		population
		kept, pooled bool
	}
	lines := []line{
		{name: "nothing", population: population{60, 20, oneByOne}}, {name: "days", population: population{200, 66, wholeDays}},
		{name: "rare", population: population{100, 66, rareDays}}, {name: "gateways", population: population{400, 46, gatewayDays}},
	}[:testenv.Rounds(1, 4)]
	logs := cmp.Or(*coverageLogs, 60)
	if *coverageLogs > 0 {
		lines = []line{
			{name: "nothing-1000", population: population{1000, 66, oneByOne}},
			{name: "nothing-100", population: population{100, 66, oneByOne}},
			{name: "nothing-25", population: population{25, 66, oneByOne}},
			{name: "gateways-1000", population: population{1000, 66, gatewayDays}},
			{name: "gateways-200", population: population{200, 66, gatewayDays}},
			{name: "days", population: population{1000, 66, wholeDays}},
			{name: "pooled", population: population{300, 66, wholeDays}, pooled: true},
			{name: "several-days", population: population{300, 200, severalDays}},
			{name: "heavy-tail", population: population{300, 200, heavyTail}},
			{name: "heavy-tail-kept", population: population{300, 200, heavyTail}, kept: true},
			{name: "rare", population: population{1000, 66, rareDays}},
			{name: "short-heavy-tail", population: population{300, 40, heavyTail}},
			{name: "short-heavy-tail-kept", population: population{300, 40, heavyTail}, kept: true},
		}
	}
	for _, l := range lines {
		t.Run(l.name, func(t *testing.T) {
			var changes string
			if l.kept {
				changes = "policies: [kept]"
			} else if l.pooled {
				changes = "schedules: {daily: {test: {from: 2025-03-06, to: 2025-05-04, every: 1d}, pool: true}}"
			}
			var all tries
			for seed := range uint64(logs) {
				records, outages := l.log(seed, "")
				all = append(all, try{l.run(t, changes, lab.Options{Records: records}).Summary[0], outages})
			}
			entities, _ := l.acts(0)
			for which, want := range l.dailyCost(entities, l.kept, l.pooled).figures() {
				if got := all.figures(which)[0]; !(math.Abs(got-want) < 1e-9) {
					t.Fatalf("the truth is of another study: latelab gives %v on the first log, and the events give %v", got, want)
				}
			}
			outagesCome := !strings.HasPrefix(l.name, "nothing")
			if outagesCome {
				all = all.where(func(t try) bool { return t.outages > 0 })
			} else if widened := all.where(func(t try) bool { return t.Over != "" }); len(widened) > 0 {
				t.Errorf("outages were found in %d logs that have none", len(widened))
			}
			truth, spread := l.trueCost(5*logs, l.kept, l.pooled)
			all.check(t, truth, spread, outagesCome)
		})
	}
}

// TestCoverageOfSimulatedOutages runs 30 copies of the delays of retail-bursts,
// which draw from seeds of their own. The truth is the mean over all of those seeds.
func TestCoverageOfSimulatedOutages(t *testing.T) {
	log := testenv.Shared(t, "retail", "online_retail_ii.parquet")
	head, rest, _ := strings.Cut(must(lab.Builtin("retail-bursts"))(t), "  bursts:")
	bursts, _, _ := strings.Cut(rest, "  independent:")
	for i := range 30 {
		head += fmt.Sprintf("  copy%d:%s", i, bursts)
	}
	o := lab.Options{Log: []string{log}}
	if *coverageLogs == 0 { // the whole log takes minutes
		o.Sample = 0.05
	}
	study := must(lab.ParseStudy(head + "policies: [kept, dropped]\nwindow: 1d\nwatermarks: [24h]"))(t)
	run := must(study.Run(context.Background(), o))(t)
	for _, policy := range []string{"kept", "dropped"} {
		t.Run(policy, func(t *testing.T) {
			var all, seeds tries
			for _, s := range run.Summary {
				if s.Policy == policy {
					all = append(all, try{s, 10})
				}
			}
			for _, s := range run.PerSeed {
				if s.Policy == policy {
					seeds = append(seeds, try{Summary: results.Summary{Figures: s.Figures, Rows: all[0].Rows}})
				}
			}
			var truth, spread [2]float64
			for which, draws := range [][]float64{all[0].ChangeDraws, all[0].DifferDraws} {
				truth[which] = stat.Mean(seeds.figures(which), nil)
				// The copies share their entities, so they lack the spread that other entities would add.
				spread[which] = math.Hypot(stat.StdDev(all.figures(which), nil), stat.StdDev(draws, nil))
			}
			t.Logf("%d seeds in all", len(seeds))
			all.check(t, truth, spread, true)
		})
	}
}

func TestCoverageOfBlocksOfTime(t *testing.T) {
	p, logs := population{entities: 8, days: 66, lateness: oneByOne}, cmp.Or(*coverageLogs, 60)
	var all tries
	for seed := range uint64(logs) {
		records, _ := p.log(seed, "")
		all = append(all, try{Summary: p.run(t, "", lab.Options{Records: records}).Summary[0]})
	}
	truth, spread := p.trueCost(5*logs, false, false)
	all.check(t, truth, spread, false)
}

// Other ids fall in another sample, so renaming the entities samples one log afresh.
func TestSampledIntervalsCoverTheFullRun(t *testing.T) {
	p, samples := population{2000, 16, oneByOne}, cmp.Or(*coverageLogs, 60)
	records, _ := p.log(0, "")
	full := costsOf(p.run(t, "redraw: entity", lab.Options{Records: records}).Summary[0])
	var tried tries
	for i := range samples {
		records, _ := p.log(0, fmt.Sprint(i, "-"))
		s := p.run(t, "redraw: entity", lab.Options{Records: records, Sample: 0.1}).Summary[0]
		if rows := 2000 * 12; s.Rows < rows/15 || s.Rows > rows/7 {
			t.Fatalf("a tenth of about %d rows is not %d", rows, s.Rows)
		}
		tried = append(tried, try{Summary: s})
	}
	if share := (tried.held(0, full[0].figure) + tried.held(1, full[1].figure)) / 2; share < 0.89 || share > 0.995 {
		t.Errorf("coverage is %v, want about 0.95", share)
	}
}
