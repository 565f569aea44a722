package plain

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// A key names a figure of one pipeline: its file, the line within the pipeline's, and its column.
type key struct{ file, line, column string }

// figures are those of one pipeline and seed. What does not apply is absent.
type figures map[key]float64

const (
	summaryFile  = "summary.csv"
	seedFile     = "per_seed.csv"
	cutoffFile   = "per_cutoff.csv"
	featuresFile = "features.csv"
	sourcesFile  = "per_source.csv"
	segmentsFile = "segments.csv"
	remediesFile = "remedies.csv"
	redrawsFile  = "the redraws"
)

// redraw returns the line of a redraw of the summary or of a segment.
func (k key) redraw(draw int) key {
	line := "draw " + strconv.Itoa(draw)
	if k.file == segmentsFile {
		line += " of segment " + k.line
	}
	return key{file: redrawsFile, line: line}
}

// A pipeline is one policy and watermark in one trial.
type pipeline struct {
	*trial
	rules     []*rule          // by source
	regrouped map[*index]*rule // for the sources' other keys
	model     model.Model
	asServed  judged
	figures   figures
}

func (p *pipeline) views(a answer) (views []*view) {
	for _, r := range p.rules {
		v := r.view(p.Schedule, a)
		v.scored = &view{drawn: p.drawn[p.Study.ScoredSource()]}
		v.rekey = func(x *index) *view { return p.ruleFor(r, x).view(p.Schedule, a) }
		views = append(views, v)
	}
	return views
}

// measure works out one pipeline's figures.
func (t *trial) measure(ctx context.Context, policy study.Policy, watermark study.Duration) (figures, error) {
	p := &pipeline{trial: t, model: t.model, figures: figures{}, regrouped: map[*index]*rule{}}
	for i, s := range t.sources {
		p.rules = append(p.rules, s.newRule(policy, watermark, t.drawn[i], t.Study.Zone()))
	}
	views := p.views(waiting)
	if t.OnTime() {
		views = p.views(onTime)
	}
	served, err := p.serve(ctx, views)
	if err != nil {
		return nil, err
	}
	p.measureFeatures(served)
	p.measureWaits()
	err = cmp.Or(p.measureLines(ctx, served), p.measureRepairs(ctx, served), p.measureSources(ctx, served), p.measureLearning(ctx, views, served),
		p.measureMissing(ctx, views, "missing_share", 0))
	if recent := t.Study.RecentSpan(); err == nil && recent > 0 {
		err = p.measureMissing(ctx, views, "missing_recent", recent.Micros())
	}
	if err == nil && slices.ContainsFunc(p.rules, func(r *rule) bool { return r.policy.Lateness > 0 }) {
		if p.figures[key{summaryFile, "", "corrections"}], err = p.corrections(ctx); err == nil {
			err = p.measureFinal(ctx)
		}
	}
	return p.figures, err
}

// serve builds the test rows, and trains the pipeline's own model if it has one.
func (p *pipeline) serve(ctx context.Context, views []*view) (*table, error) {
	if p.TrainOn == "served" {
		logged, err := p.build(ctx, p.train, views)
		if err != nil {
			return nil, err
		}
		if p.model, err = p.fit(ctx, logged, p.seed); err != nil {
			return nil, err
		}
	}
	return p.build(ctx, p.test, views)
}

func (p *pipeline) measureLines(ctx context.Context, served *table) error {
	scores, err := p.score(ctx, p.model, served)
	if err != nil {
		return err
	}
	if scores != nil {
		p.asServed = p.decide(scores, p.held)
	}
	differs := p.test.differs(served)
	for at := range p.lines {
		p.measureRows(at, differs)
	}
	return nil
}

// change returns how much the metric on a table is above that on the truth, or NaN with no model.
// If the table is that of a remedy, it sets the figures of its line too.
func (p *pipeline) change(ctx context.Context, t *table, remedy key) (float64, error) {
	scores, err := p.score(ctx, p.model, t)
	if scores == nil || err != nil {
		return math.NaN(), err
	}
	if remedy != (key{}) {
		p.measureRemedy(remedy, scores, p.held)
	}
	truth, served := p.metric(key{file: summaryFile}, p.truth, p.decide(scores, p.held))
	return served[0] - truth[0], nil
}

// measureTable sets the rows that differ and the metric's change, in columns that start with at's.
func (p *pipeline) measureTable(ctx context.Context, at key, t *table, remedy key) (err error) {
	differing := slices.DeleteFunc(p.test.differs(t), func(differs bool) bool { return !differs })
	p.figures[key{at.file, at.line, at.column + "rows_differ"}] = float64(len(differing))
	p.figures[key{at.file, at.line, at.column + "metric_change"}], err = p.change(ctx, t, remedy)
	return err
}

// measureFinal measures the rows after their last correction.
func (p *pipeline) measureFinal(ctx context.Context) error {
	t, err := p.build(ctx, p.test, p.views(final))
	if err != nil {
		return err
	}
	return p.measureTable(ctx, key{summaryFile, "", "final_"}, t, key{})
}

// putRight returns a copy of a table in which some features are the true ones.
func (p *pipeline) putRight(served *table, right func(feature int) bool) *table {
	t := &table{values: slices.Clone(served.values), found: slices.Clone(served.found)}
	for at := range t.values {
		if right(at % len(p.Study.Features)) {
			t.values[at] = p.test.truth.values[at]
		}
	}
	return t
}

func (p *pipeline) measureRepairs(ctx context.Context, served *table) (err error) {
	for k := 0; p.Study.Repair && k < len(p.Study.Features) && err == nil; k++ {
		repaired := p.putRight(served, func(feature int) bool { return feature == k })
		p.figures[key{featuresFile, p.Study.Features[k].Name, "repaired_change"}], err = p.change(ctx, repaired, remedyLine(results.MendFeature, p.Study.Features[k].Name))
	}
	return err
}

// measureSources puts each source right in turn, and works out the expr features afresh.
func (p *pipeline) measureSources(ctx context.Context, served *table) error {
	if len(p.sources) == 1 {
		return nil
	}
	for i, s := range p.sources {
		t := p.putRight(served, func(feature int) bool {
			return p.lookupOf[feature] >= 0 && p.lookups[p.lookupOf[feature]].Source == i
		})
		for k, l := range p.lookups {
			if l.Source == i {
				t.found[k] = p.test.truth.found[k]
			}
		}
		p.test.derive(t)
		if err := p.measureTable(ctx, key{file: sourcesFile, line: s.Name}, t, remedyLine(results.MendSource, s.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) measureRows(at key, differs []bool) {
	rows := p.lines[at]
	var truth, served []float64
	if p.model != nil {
		truth, served = p.metric(at, p.truth, p.asServed)
		p.countAlerts(at)
	}
	for w, weights := range p.weights {
		var all, differ float64
		for _, row := range rows {
			if all += weights[row]; differs[row] {
				differ += weights[row]
			}
		}
		line := at
		set := func(column string, value float64) { p.figures[key{line.file, line.line, column}] = value }
		switch {
		case w == 0:
			set("rows", all)
			set("rows_differ", differ)
		case at.file == cutoffFile:
			return
		default:
			line = at.redraw(w - 1)
			set("differ_share", differ/all)
		}
		if p.model != nil {
			set("metric_true", truth[w])
			set("metric_change", served[w]-truth[w])
		}
	}
}

func (p *pipeline) countAlerts(at key) {
	if !p.hasAlerts() {
		return
	}
	for _, row := range p.lines[at] {
		truth, served := p.truth.decisions[row], p.asServed.decisions[row]
		p.figures[key{at.file, at.line, "alerts_true"}] += truth
		p.figures[key{at.file, at.line, "alerts"}] += served
		p.figures[key{at.file, at.line, "flips"}] += math.Abs(served - truth)
	}
}

func (p *pipeline) measureFeatures(served *table) {
	truth, rows, width := p.test.truth, float64(len(p.test.rows)), len(p.Study.Features)
	for k, name := range p.Study.Features.Names() {
		found, trulyFound := served.hasRow(), truth.hasRow()
		if l := p.lookupOf[k]; l >= 0 {
			found, trulyFound = served.found[l], truth.found[l]
		}
		var differ, noRow, sum, absSum, pairs float64
		for row := range found {
			value, trueValue, lost := served.values[row*width+k], truth.values[row*width+k], trulyFound[row] && !found[row]
			if lost {
				noRow++
			}
			if lost || !same(value, trueValue) {
				differ++
			}
			if e := value - trueValue; !math.IsNaN(e) && !math.IsInf(e, 0) && p.texts[k] == nil {
				sum, absSum, pairs = sum+e, absSum+math.Abs(e), pairs+1
			}
		}
		for column, value := range map[string]float64{"differ_share": differ / rows, "no_row_share": noRow / rows, "mean_error": sum / pairs, "mean_abs_error": absSum / pairs} {
			p.figures[key{featuresFile, name, column}] = value
		}
	}
}

// measureWaits takes, for each cutoff, the longest time that any source's result comes after its own.
func (p *pipeline) measureWaits() {
	var waits []float64
	for _, time := range p.test.cutoffs {
		longest := span.Always
		for _, l := range p.lookups {
			r := p.ruleFor(p.rules[l.Source], l.index)
			cutoff := r.refreshed(p.Schedule, time)
			longest = max(longest, span.Add(r.sent(cutoff), -cutoff))
		}
		if longest != span.Never {
			waits = append(waits, float64(longest)/1e6)
		}
	}
	p.figures[key{summaryFile, "", "unsent"}] = 1 - float64(len(waits))/float64(len(p.test.cutoffs))
	p.figures[key{summaryFile, "", "wait_median_s"}] = percentileOf(waits, 50)
	p.figures[key{summaryFile, "", "wait_p99_s"}] = percentileOf(waits, 99)
}

// percentileOf skips NaN, and gives NaN if nothing is left.
func percentileOf(values []float64, percent float64) float64 {
	var seen []observation
	for _, v := range values {
		if !math.IsNaN(v) {
			seen = append(seen, observation{value: v})
		}
	}
	value, _ := aggregate(study.Feature{Aggregate: study.Aggregate{Agg: "percentile", Percentile: &percent}}, seen, 0)
	return value
}
