package lab_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

// lateOn makes all events of these days a day late.
func lateOn(days ...int) lateness {
	return func(*rand.Rand, int) (func(float64, int) float64, int) {
		return func(day float64, _ int) float64 {
			if slices.Contains(days, int(day)) {
				return day + 1
			}
			return day
		}, len(days)
	}
}

func runLateOn(t *testing.T, changes string, days ...int) *results.Run {
	t.Helper()
	p := population{150, 66, lateOn(days...)}
	records, _ := p.log(1, "")
	return p.run(t, changes, lab.Options{Records: records, Draws: 100})
}

func wantWords(t *testing.T, run *results.Run, words ...string) {
	t.Helper()
	said := fmt.Sprint(run.Method.Intervals, run.Doubts.Sentences())
	for _, w := range words {
		if !strings.Contains(said, w) {
			t.Errorf("no %q in %s", w, said)
		}
	}
}

func passes(t *testing.T, run *results.Run) bool {
	return must(run.Choose(results.Budget{MaxDiffer: new(1.0)}, ""))(t).Qualifies()
}

func spreadOf(i results.Interval) float64 { return i.High - i.Low }

var sixOutages = []int{8, 15, 27, 38, 41, 55}

func TestLoggedOutagesWidenEveryInterval(t *testing.T) {
	for _, pool := range []string{"false", "true"} {
		changes := "segment: half\nwatermarks: [0, 48h]\npolicies: [{kind: corrected, lateness: 1h}]\n" +
			"log: {entity: who, event_time: t, arrival_time: arrived, derive: {half: 'gateway < 25'}}\n" +
			"schedules: {daily: {test: {from: 2025-03-06, to: 2025-05-02, every: 1d}, pool: " + pool + "}}\n"
		run, stated := runLateOn(t, changes, sixOutages...), runLateOn(t, changes+"redraw: entity", sixOutages...)
		wantWords(t, run, "6 outages in 66 days", "blocks of time", "For corrected at 48 h, no outage seen")
		wantWords(t, stated, "come in bursts")
		s, narrow := run.Summary[0], stated.Summary[0]
		for name, pair := range map[string][2]results.Interval{
			"rows": {s.Differ, narrow.Differ}, "metric": {s.Change, narrow.Change}, "final": {s.FinalChange, narrow.FinalChange},
			"segment's rows": {run.Segments[1].Differ, stated.Segments[1].Differ}, "segment's metric": {run.Segments[1].Change, stated.Segments[1].Change},
			"difference": {must(run.CompareNamed("0", "48h"))(t)[0].Differ, must(stated.CompareNamed("0", "48h"))(t)[0].Differ},
		} {
			if !(spreadOf(pair[0]) > 1.3*spreadOf(pair[1])) {
				t.Errorf("pool: %s, %s: got %v, and by entities alone %v", pool, name, pair[0], pair[1])
			}
		}
		if s.Figures != narrow.Figures || s.Over != results.OverTime || narrow.Over != "" || !reflect.DeepEqual(run.Summary[1].Spread, stated.Summary[1].Spread) {
			t.Errorf("pool: %s: a figure changed, or the interval of a pipeline that no outage reaches", pool)
		}
		for i, o := range run.Outages {
			if day := o.From.Sub(origin).Hours() / 24; math.Abs(day-float64(sixOutages[i])) > 0.2 {
				t.Errorf("outage %d starts on day %v", i, day)
			}
		}
	}
}

func TestWhenARunCannotTell(t *testing.T) {
	for _, c := range []struct {
		changes      string
		days         []int
		lack, saying string
	}{
		{"", nil, "", "no outage seen in 66 days"},
		{"", []int{20, 40}, "", "Fewer than 4 outages struck dropped at 0"},
		{"redraw: day", []int{20, 40}, "", "the log has outages"},
		{"watermarks: [30h]", []int{20}, "too_few_outages", "could do harm"},
		{"features: {recent: {agg: count, over: 20d}}", sixOutages, "too_few_blocks", "give only 3; it takes about 100 days"},
		{"features: {recent: {agg: count}}", sixOutages, "too_few_blocks", "no limit on how far it looks back"},
		{"features: {recent: {agg: count}}\npolicies: [kept]", sixOutages, "", "blocks of time"},
		// Of the six, the weekly cutoffs meet only that of day 55.
		{"policies: [kept]\nschedules: {s: {test: {from: 2025-03-08, to: 2025-05-03, every: 7d}}}", []int{8, 15, 25, 38, 44, 55}, "", "Fewer than 4 outages"},
	} {
		run := runLateOn(t, c.changes, c.days...)
		wantWords(t, run, c.saying)
		if s := run.Summary[0]; s.CannotTell != c.lack || s.Differ.Known() != (c.lack == "") || passes(t, run) != (c.lack == "") || math.IsNaN(s.MetricChange) {
			t.Errorf("%q with outages on %v: got %q and %v", c.changes, c.days, s.CannotTell, s.Differ)
		}
	}
}

func TestAShorterWatermarkBoundsOneThatNoOutageStruck(t *testing.T) {
	run := runLateOn(t, "watermarks: [0, 30h]", 20, 40)
	struck, missed := run.Summary[0], run.Summary[1]
	if missed.RowsDiffer != 0 || !(missed.Differ.High > struck.RowsDiffer && missed.Differ.High < struck.Differ.High) {
		t.Errorf("got %v rows in %v, and at 30 h %v in %v", struck.RowsDiffer, struck.Differ, missed.RowsDiffer, missed.Differ)
	}
}

func TestTimeStandsInForFewEntitiesButNothingForDraws(t *testing.T) {
	for entities, draws := range map[int]int{150: -1, 5: 100} {
		p := population{entities, 66, oneByOne}
		records, _ := p.log(1, "")
		run := p.run(t, "policies: [kept, dropped]", lab.Options{Records: records, Draws: draws})
		s, gap := run.Summary[1], must(run.CompareNamed("kept", "dropped"))(t)[0]
		if told := draws > 0; s.Differ.Known() != told || s.Change.Known() != told || gap.Differ.ExcludesZero() != told || passes(t, run) != told {
			t.Errorf("%d entities: got %+v and %+v", entities, s.Spread, gap)
		}
	}
}

func TestOutagesAreCountedInTheSpanOfTheirOwnSource(t *testing.T) {
	p := population{150, 66, lateOn(sixOutages...)}
	entities, _ := p.acts(1)
	stream, table := []byte("who,t,arrived\n"), []byte("who,t,arrived\n")
	for who, acts := range entities {
		table = fmt.Appendf(table, "%d,%d,%[2]d\n", who, origin.AddDate(0, 0, 6*who-900).Unix())
		for _, a := range acts {
			stream = fmt.Appendf(stream, "%d,%d,%d\n", who, origin.Unix()+a.at, origin.Unix()+a.arrived)
		}
	}
	s := write(t, t.TempDir(), `
sources:
  stream: {path: stream.csv, entity: who, event_time: t, arrival_time: arrived}
  table: {path: table.csv, entity: who, event_time: t, arrival_time: arrived}
features: {recent: {source: stream, agg: count, over: 3d}, age: {source: table, agg: since_first}}
schedules: {daily: {test: {from: 2025-03-06, to: 2025-05-02, every: 1d}}}
policies: [kept]
watermarks: [0]`, "stream.csv", string(stream), "table.csv", string(table))
	wantWords(t, must(s.Run(t.Context(), lab.Options{Draws: 20}))(t), "6 outages in 66 days")
}

func TestSimulatedOutagesDrawMoreSeeds(t *testing.T) {
	const study = "policies: [kept]\nschedules: {s: {test: {from: 2025-03-08, to: 2025-05-03, every: 14d}}}\ndelays: {d: {outage: {every: %s, lasts: 1d}}}\nseeds: %d"
	run := runLateOn(t, fmt.Sprintf(study, "15d", 10))
	wantWords(t, run, "more delays were drawn")
	s, struck, sum := run.Summary[0], 0, 0.0
	for _, seed := range run.PerSeed {
		sum += seed.RowsDiffer
		if seed.RowsDiffer > 0 {
			struck++
		}
	}
	if s.Over != results.OverSeeds || struck < 12 || math.Abs(sum/float64(len(run.PerSeed))-s.RowsDiffer) > 1e-9 || spreadOf(s.Differ) < 4*s.DifferSeedError {
		t.Errorf("%d of %d seeds were struck, and gave %v ± %v: %v", struck, len(run.PerSeed), s.RowsDiffer, s.DifferSeedError, s.Differ)
	}
	// The worst cutoff is one seed's own, and far above the worst mean.
	if bad := s.BadDiffer; run.PerSeed[bad.Seed].RowsDiffer < bad.Worst*140 || bad.Worst < 4*s.DifferShare() || bad.P95 > bad.Worst {
		t.Errorf("got the bad day %+v", bad)
	}

	rare := runLateOn(t, fmt.Sprintf(study, "300d", 2))
	wantWords(t, rare, "so state seeds: ")
	if passes(t, rare) || len(rare.PerSeed) != 20 {
		t.Errorf("rare outages passed, or drew %d seeds", len(rare.PerSeed))
	}
	if stated := runLateOn(t, fmt.Sprintf(study, "300d", 2)+"\nredraw: entity"); !passes(t, stated) || len(stated.PerSeed) != 2 {
		t.Errorf("a stated redraw did not pass, or drew %d seeds", len(stated.PerSeed))
	}
}

func TestTheBadDayIsThatOfThePerCutoffFigures(t *testing.T) {
	run := runLateOn(t, "", sixOutages...)
	var shares, losses []float64
	for _, c := range run.PerCutoff {
		shares, losses = append(shares, c.RowsDiffer/float64(c.Rows)), append(losses, -c.MetricChange)
	}
	for i, bad := range []results.BadDay{run.Summary[0].BadDiffer, run.Summary[0].BadLoss} {
		costs := [][]float64{shares, losses}[i]
		when := run.PerCutoff[slices.Index(costs, slices.Max(costs))].Cutoff
		slices.Sort(costs)
		// Of 60 values, the 95th percentile lies 5% of the way from the 57th to the 58th.
		if p95 := 0.95*costs[56] + 0.05*costs[57]; bad.Worst != costs[59] || !bad.Cutoff.Equal(when) || math.Abs(bad.P95-p95) > 1e-12 {
			t.Errorf("got %+v, want %v at %v and %v", bad, costs[59], when, p95)
		}
	}
}
