package plain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// A Mismatch is a figure of a run that the plain way does not give.
type Mismatch struct {
	Figure     string
	Run, Plain float64
	again      bool // the second value is of the fast way, run again
}

func (m *Mismatch) Error() string {
	if m.again {
		return fmt.Sprintf("%s is %v in the run, but %v when the study is run again", m.Figure, m.Run, m.Plain)
	}
	return fmt.Sprintf("%s is %v in the run, but %v the plain way", m.Figure, m.Run, m.Plain)
}

// Verify recomputes the first seeds of a run, and returns how many figures it
// compared. The error wraps a [*Mismatch] at the first that differs. Means over
// seeds are recomputed only if all seeds are; otherwise the headline ones are
// held to the run's own per_seed.csv.
func Verify(ctx context.Context, in Input, run *results.Run, seeds int) (int, error) {
	v := &verifier{data: &data{Input: in}, run: run, stored: byPipeline(run), seeds: seeds}
	defer v.close()
	schedules, err := v.prepare(ctx)
	if err != nil {
		return 0, err
	}
	if file := v.definition.File; file != nil && !slices.ContainsFunc(run.Tables, func(f results.File) bool { return f.SHA256 == file.SHA256 }) {
		return 0, fmt.Errorf("%s is not the model that the run read: put that back, or run the study again", file.Path)
	}
	for _, sc := range schedules {
		for delay := range in.Study.Delays {
			if err := v.verify(ctx, sc, delay); err != nil {
				return int(v.compared.Load()), err
			}
		}
	}
	if v.pipelines != len(run.Summary) {
		err = v.mismatch("the number of lines in "+summaryFile, float64(len(run.Summary)), float64(v.pipelines))
	}
	return int(v.compared.Load()), err
}

// Same holds a run to another of the same study. The error wraps a [*Mismatch] at the first figure that differs.
func Same(s *study.Study, run, again *results.Run) (err error) {
	v := &verifier{data: &data{Input: Input{Study: s}}, run: run, stored: byPipeline(run), again: true}
	if len(run.Summary) != len(again.Summary) {
		return v.mismatch("the number of lines in "+summaryFile, float64(len(run.Summary)), float64(len(again.Summary)))
	}
	fresh := byPipeline(again)
	for _, line := range again.Summary {
		ours, theirs := v.stored[line.Pipeline], fresh[line.Pipeline]
		if ours == nil || ours.lines() != theirs.lines() {
			return v.mismatch("the number of lines for "+describe(line.Pipeline), float64(cmp.Or(ours, &stored{}).lines()), float64(theirs.lines()))
		}
		sc := &schedule{data: v.data, name: line.Schedule, pooled: v.pooled(line.Pipeline)}
		f := figures{}
		for _, c := range append(theirs.cells(sc), theirs.seedCells()...) {
			f[c.key] = c.value
		}
		for _, c := range append(ours.cells(sc), ours.seedCells()...) {
			err = cmp.Or(err, v.compare(line.Pipeline, c.key, c.value, f.get(c.key)))
		}
		err = cmp.Or(err, v.compareIntervals(line.Pipeline, ours))
	}
	return err
}

func (v *verifier) mismatch(figure string, run, plain float64) *Mismatch {
	return &Mismatch{figure, run, plain, v.again}
}

// prepare reads the study's logs, and makes the truth of each schedule.
func (d *data) prepare(ctx context.Context) (schedules []*schedule, err error) {
	if err := d.load(ctx); err != nil {
		return nil, err
	}
	for _, entry := range d.Study.Schedules {
		sc, err := d.newSchedule(ctx, entry)
		if err != nil {
			return nil, err
		}
		schedules = append(schedules, sc)
	}
	d.weigh(schedules)
	return schedules, nil
}

type verifier struct {
	*data
	run            *results.Run
	stored         map[results.Pipeline]*stored
	seeds          int
	pipelines      int
	again          bool // as in a Mismatch
	compared, done atomic.Int64
}

// verify checks the pipelines of one schedule and delay model.
func (v *verifier) verify(ctx context.Context, sc *schedule, delay int) error {
	type pipeline struct {
		results.Pipeline
		policy study.Policy
		seeds  []figures
	}
	var pipelines []*pipeline
	for _, policy := range v.Study.PoliciesOf(sc.Schedule) {
		for _, w := range v.Study.Watermarks {
			name := results.Pipeline{Schedule: sc.name, Delays: v.Study.Delays[delay].Name, Policy: policy.Name, Watermark: w.D()}
			if v.stored[name] == nil {
				return v.mismatch("the number of lines for "+describe(name), 0, 1)
			}
			pipelines = append(pipelines, &pipeline{Pipeline: name, policy: policy})
		}
	}
	v.pipelines += len(pipelines)
	alike := v.Study.FixedAt(delay) && !v.Study.Trains() // every seed is the first again
	seeds := v.seeds
	if seeds == *v.Study.Seeds { // delays that draw outages may have been given more
		seeds = min(max(seeds, len(v.stored[pipelines[0].Pipeline].seeds)), study.MaxSeeds)
	}
	for seed := range seeds {
		var t *trial
		if seed == 0 || !alike {
			var err error
			if t, err = sc.newTrial(ctx, delay, seed); err != nil {
				return err
			}
		}
		err := v.Pool.Each(ctx, len(pipelines), func(i int) (err error) {
			p := pipelines[i]
			var measured figures
			if t == nil {
				measured = p.seeds[0]
			} else if measured, err = t.measure(ctx, p.policy, study.Duration(p.Watermark)); err != nil {
				return err
			}
			p.seeds = append(p.seeds, measured)
			if seed < v.seeds {
				v.Progress("verifying", v.done.Add(1), int64(len(v.stored)*v.seeds))
			}
			return v.compareSeed(p.Pipeline, seed, measured)
		})
		if err != nil {
			return err
		}
	}
	for _, p := range pipelines {
		if err := v.compareMeans(sc, p.Pipeline, p.seeds); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) pooled(p results.Pipeline) bool {
	return slices.ContainsFunc(v.run.Method.Schedules, func(s results.Schedule) bool { return s.Name == p.Schedule && s.Pooled })
}

func describe(p results.Pipeline) string {
	return fmt.Sprintf("%s, %s, %s, W = %s", p.Schedule, p.Delays, p.Policy, span.Compact(p.Watermark))
}

func (v *verifier) compare(p results.Pipeline, at key, run, plain float64) error {
	if v.Sample != nil && strings.HasPrefix(at.column, "missing_") && !v.pooled(p) {
		return nil // they count the units of all keys
	}
	v.compared.Add(1)
	tolerance := 1e-9 * math.Max(1, math.Abs(plain))
	if whole := math.Abs(v.stored[p].summary.MetricTrue); (strings.HasSuffix(at.column, "_change") || at.column == "gain") && whole > 1 {
		tolerance = math.Max(tolerance, 1e-14*whole) // it is a difference of two such metrics
	}
	switch at.column {
	case "mean_error", "mean_abs_error":
		tolerance *= 1000 // of differences between values that may be far larger
	case "metric_change", "metric_true":
		if at.file == redrawsFile {
			tolerance *= 1e4 // the redraws divide in single precision
		}
	}
	if same(run, plain) || math.Abs(run-plain) <= tolerance {
		return nil
	}
	line := describe(p)
	if at.line != "" {
		line += ", " + at.line
	}
	mismatch := v.mismatch(fmt.Sprintf("%s in %s (%s)", at.column, at.file, line), run, plain)
	unrounded := slices.IndexFunc(v.Study.Features, func(f study.Named[study.Feature]) bool { return f.Value.Agg == "decayed_sum" && f.Value.Round == nil })
	if judged := strings.Contains(at.column, "metric") || at.column == "repaired_change"; judged && unrounded >= 0 && !v.again {
		return fmt.Errorf("%w. Both may be right: the last digits of a decayed_sum depend on how it is added up, so rows that tie can be ranked either way. To tell, give %s round: 9 and run the study again",
			mismatch, v.Study.Features[unrounded].Name)
	}
	return mismatch
}

func (f figures) get(at key) float64 {
	if value, ok := f[at]; ok {
		return value
	}
	return math.NaN()
}

func (v *verifier) compareSeed(p results.Pipeline, seed int, plain figures) error {
	lines := v.stored[p].seeds
	if len(lines) < max(*v.Study.Seeds, seed+1) || lines[seed].Seed != seed {
		return v.mismatch("the number of seeds in "+seedFile+" for "+describe(p), float64(len(lines)), float64(*v.Study.Seeds))
	}
	for _, c := range headline(key{file: summaryFile}, lines[seed].Figures) {
		if err := v.compare(p, key{seedFile, "seed " + strconv.Itoa(seed), c.column}, c.value, plain.get(c.key)); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) compareMeans(sc *schedule, p results.Pipeline, seeds []figures) error {
	s := v.stored[p]
	cells := s.cells(sc)
	if len(seeds) < len(s.seeds) {
		rows := key{file: summaryFile}.cell("rows", float64(s.summary.Rows))
		cells, seeds = append(headline(rows.key, s.summary.Figures), rows), []figures{{rows.key: float64(len(sc.test.rows))}}
		for _, line := range s.seeds {
			f := figures{}
			for _, c := range headline(key{file: summaryFile}, line.Figures) {
				f[c.key] = c.value
			}
			seeds = append(seeds, f)
		}
	} else if lines := len(sc.lines) + len(v.Study.Features); lines != s.lines() {
		return v.mismatch("the number of cutoffs, features and segments for "+describe(p), float64(s.lines()-1), float64(lines-1))
	}
	for _, c := range cells {
		var sum, n float64
		for _, f := range seeds {
			if value := f.get(c.key); !math.IsNaN(value) {
				sum, n = sum+value, n+1
			}
		}
		if err := v.compare(p, c.key, c.value, sum/n); err != nil {
			return err
		}
	}
	return v.compareIntervals(p, s)
}

// compareIntervals holds the ends of the pipeline's intervals to its stored redraws.
// Where lateness comes in outages, an interval may be wider than they say.
func (v *verifier) compareIntervals(p results.Pipeline, s *stored) error {
	widened := slices.ContainsFunc(v.run.Series, func(series results.Series) bool { return series.Pipeline == p })
	sum, rows := s.summary, float64(s.summary.Rows)
	for _, end := range []struct {
		column     string
		run, plain float64
	}{
		{"ci_low", sum.Change.Low, percentileOf(sum.ChangeDraws, 2.5)}, {"ci_high", sum.Change.High, percentileOf(sum.ChangeDraws, 97.5)},
		{"differ_ci_low", sum.Differ.Low, rows * percentileOf(sum.DifferDraws, 2.5)}, {"differ_ci_high", sum.Differ.High, rows * percentileOf(sum.DifferDraws, 97.5)},
	} {
		wider := end.run > end.plain
		if strings.HasSuffix(end.column, "low") {
			wider = end.run < end.plain
		}
		if widened && (wider || math.IsNaN(end.run) || math.IsNaN(end.plain)) {
			continue
		}
		if err := v.compare(p, key{summaryFile, "", end.column}, end.run, end.plain); err != nil {
			return err
		}
	}
	return nil
}
