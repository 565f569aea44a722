package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// This file takes the closer looks: by source, segment, cutoff and feature. Its
// charts show the verdict's pipeline beside the other policies at its watermark,
// and its tables hold every pipeline.

// beside reports whether p differs from the focus in its policy at most.
func beside(p results.Pipeline, focus results.Summary) bool {
	p.Policy = focus.Policy
	return p == focus.Pipeline
}

func (v *runView) focusTitle(focus results.Summary) string {
	return fmt.Sprintf("%s, at watermark %s", v.scenarioTitle(focus.Pipeline), span.Exact(focus.Watermark))
}

func (v *runView) focusWords(focus results.Summary) string {
	return fmt.Sprintf("For %s; %s", pipelineTitle(focus.Pipeline), v.scenarioTitle(focus.Pipeline))
}

// sourceSection puts each source right in turn. The less cost is left, the more that source's lateness cost.
func (v *runView) sourceSection() []page.Block {
	focus, ok := v.focus()
	if !ok || len(v.PerSource) == 0 {
		return nil
	}
	cost, axis := v.weighedCost()
	var bars []bar
	add := func(name string, s results.Summary) {
		if value, in := cost(s); beside(s.Pipeline, focus) {
			bars = append(bars, bar{name, s.Policy, value, in})
		}
	}
	t := keyed("source put right", "rows that differ", "metric change", "95% interval")
	for _, s := range v.Summary {
		add("as served", s)
		for _, f := range v.PerSource {
			if f.Pipeline != s.Pipeline {
				continue
			}
			mended := s.Mended(f)
			add(f.Source+" put right", mended)
			t.Add(v.keyedRow(s.Pipeline, grid.Text(f.Source), grid.Percent(mended.DifferShare()),
				v.changes.cell(v.Method, f.MetricChange, f.Change), v.changeInterval(f.Change, v.changes.spell))...)
		}
	}
	figure := v.barChart(chart.Chart{Name: "sources", Title: "The cost that is left with one source put right", X: axis,
		Note: "That source's features are the true ones, and the others' are as served. The shorter its bar, the more its lateness costs."}, v.focusTitle(focus), bars)
	return append([]page.Block{figure}, v.folded(v.titled("Every pipeline with each source put right", "", t), "sources.csv")...)
}

func (v *runView) segmentBlocks() []page.Block {
	focus, _ := v.focus()
	cost, axis := v.cost()
	if !v.labelled() {
		axis = chart.Axis{Label: "test rows that differ from the truth", Unit: chart.Percent}
	}
	var bars []bar
	t := keyed(v.Method.Segment, "rows", "that differ", "true metric", "change", "95% interval", "true alerts", "alerts", "flips")
	for _, s := range v.Segments {
		interval := intervalCell(shareInterval(s.Differ, s.Rows), text.Percent)
		if v.labelled() {
			interval = v.changeInterval(s.Change, v.changes.spell)
		}
		t.Add(v.keyedRow(s.Pipeline, grid.Text(segmentTitle(s.Segment)), grid.Count(s.Rows), grid.Percent(s.RowsDiffer/float64(s.Rows)),
			grid.Number(s.MetricTrue), v.changes.cell(v.Method, s.MetricChange, s.Change), orCannotTell(s.Spread, interval),
			grid.Number(s.AlertsTrue), grid.Number(s.Alerts), grid.Number(s.Flips))...)
		if beside(s.Pipeline, focus) {
			value, in := cost(results.Summary{Figures: results.Figures{RowsDiffer: s.RowsDiffer, MetricChange: s.MetricChange}, Spread: s.Spread, Rows: s.Rows})
			bars = append(bars, bar{segmentTitle(s.Segment), s.Policy, value, in})
		}
	}
	var blocks []page.Block
	if len(bars) > 0 {
		blocks = append(blocks, v.barChart(chart.Chart{Name: "segments", Title: "The cost by " + v.Method.Segment, X: axis,
			Note: "An average can hide that one segment takes all the loss."}, v.focusTitle(focus), bars))
	}
	return append(blocks, v.folded(v.titled("Every pipeline in every segment", "", t), "segments.csv")...)
}

func (v *runView) cutoffBlocks() []page.Block {
	focus, ok := v.focus()
	if !ok || len(v.PerCutoff) <= len(v.Summary) {
		return nil
	}
	period := v.period(focus.Schedule)
	return slices.Concat([]page.Block{v.cutoffChart(focus, period)}, v.outageChart(focus, period), v.badDayBlocks(period))
}

func cutoffTitle(t time.Time) string {
	if t = t.UTC(); t.Equal(t.Truncate(span.Day)) {
		return t.Format(time.DateOnly)
	} else if t.Equal(t.Truncate(time.Minute)) {
		return t.Format("2006-01-02 15:04")
	}
	return t.Format("2006-01-02 15:04:05.999")
}

// cutoffChart averages neighbouring cutoffs where there are too many to see.
func (v *runView) cutoffChart(focus results.Summary, period string) page.Figure {
	const mostPoints = 60
	cost, y := v.cost()
	panel := chart.Panel{Title: v.focusTitle(focus), Rules: []chart.Rule{{At: 0}}}
	if !v.labelled() {
		y, panel.Rules = chart.Axis{Label: "test rows that differ from the truth", Unit: chart.Percent}, nil
	}
	byPolicy := map[string][]results.CutoffFigures{}
	for _, c := range v.PerCutoff {
		if beside(c.Pipeline, focus) {
			byPolicy[c.Policy] = append(byPolicy[c.Policy], c)
		}
	}
	size, note := max(1, (len(byPolicy[focus.Policy])+mostPoints-1)/mostPoints), ""
	if size > 1 {
		note = fmt.Sprintf("Each point is the mean of %s in a row.", text.Plural(size, period))
	}
	x := chart.Axis{Label: period + " (UTC)", Unit: chart.Time}
	if own := byPolicy[focus.Policy]; len(own) <= mostBars {
		for _, c := range own {
			x.Categories = append(x.Categories, cutoffTitle(c.Cutoff))
		}
	}
	var lines plotter
	for _, s := range v.Summary {
		if !beside(s.Pipeline, focus) {
			continue
		}
		for group := range slices.Chunk(byPolicy[s.Policy], size) {
			var sum, count float64
			for _, c := range group {
				if value, _ := cost(results.Summary{Figures: c.Figures, Rows: c.Rows}); !math.IsNaN(value) {
					sum, count = sum+value, count+1
				}
			}
			middle := group[len(group)/2].Cutoff
			at := float64(middle.UnixMicro()) / 1e6
			if x.Categories != nil {
				at = float64(slices.Index(x.Categories, cutoffTitle(middle)))
			}
			lines.add(v.series(s.Policy, chart.Line), at, sum/count, results.NoInterval())
		}
	}
	panel.Series = lines
	return page.Figure{Name: "cutoffs", Title: "The cost, " + period + " by " + period, Note: note, X: x, Y: y, Panels: []chart.Panel{panel}}
}

func (v *runView) wrongSection() []page.Block {
	blocks := v.missingCharts()
	if v.labelled() {
		blocks = slices.Insert(blocks, 0, page.Block(v.differChart()))
	}
	if focus, ok := v.focus(); ok && len(v.Features) > 0 {
		blocks = slices.Concat(blocks, v.featureBlocks(focus), v.changedRows(focus))
	}
	return blocks
}

func (v *runView) featureBlocks(focus results.Summary) []page.Block {
	header := []string{"feature", "rows that differ", "with no row", "mean error", "mean absolute error", "change left once repaired"}
	all, own := keyed(header...), grid.Table{Header: header}
	var bars []bar
	for _, f := range v.Features {
		cells := []grid.Cell{grid.Text(f.Feature), grid.Percent(f.DifferShare), grid.Percent(f.NoRowShare), grid.Value(text.Signed(f.MeanError, 3), f.MeanError),
			grid.Number(f.MeanAbsError), grid.Value(v.changes.spell(f.RepairedChange), f.RepairedChange)}
		all.Add(v.keyedRow(f.Pipeline, cells...)...)
		if f.Pipeline == focus.Pipeline {
			own.Add(cells...)
		}
		if beside(f.Pipeline, focus) {
			bars = append(bars, bar{f.Feature, f.Policy, f.DifferShare, results.NoInterval()})
		}
	}
	note := v.focusWords(focus) + ". An error is the served value minus the true one, in the feature's own unit, over all test rows."
	if slices.ContainsFunc(v.Features, func(f results.FeatureFigures) bool { return !math.IsNaN(f.RepairedChange) }) {
		note += fmt.Sprintf(" A repair puts that feature alone right; with none, the change is %s.", v.changes.spell(focus.MetricChange))
	}
	which := v.barChart(chart.Chart{Name: "features", Title: "Which features go wrong", X: chart.Axis{Label: "test rows in which the feature differs", Unit: chart.Percent}}, v.focusTitle(focus), bars)
	blocks := []page.Block{which, page.Table{Title: "How they go wrong", Note: note, Table: own}}
	if len(v.watermarks) > 1 {
		blocks = append(blocks, v.errorChart(focus, which.Y.Categories))
	}
	if len(v.Summary) > 1 {
		blocks = append(blocks, v.folded(v.titled("Every feature in every pipeline", "", all), "features.csv")...)
	}
	return blocks
}

// errorChart follows the features that a bar chart put first through the watermarks.
func (v *runView) errorChart(focus results.Summary, features []string) page.Figure {
	const mostPanels = 6
	c := page.Figure{Name: "feature_errors", Title: "How far they are off", X: v.watermarkAxis(), Y: chart.Axis{Label: "mean absolute error, in the feature's own unit"}, FreeY: true,
		Note: "Under " + v.scenarioTitle(focus.Pipeline) + ". Each panel has its own scale."}
	for _, name := range features[:min(len(features), mostPanels)] {
		var lines plotter
		for _, f := range v.Features {
			if f.Feature == name && f.Schedule == focus.Schedule && f.Delays == focus.Delays {
				lines.add(v.series(f.Policy, chart.Line), v.place(f.Watermark), f.MeanAbsError, results.NoInterval())
			}
		}
		c.Panels = append(c.Panels, chart.Panel{Title: name, Series: lines})
	}
	return c
}

// changedRows compares the rows that the focus changed with those that it did not.
func (v *runView) changedRows(focus results.Summary) []page.Block {
	t := grid.Table{Header: []string{"", "changed rows", "other rows", "all rows"}}
	note := v.focusWords(focus) + ", in the first seed."
	add := func(name string, c results.Change) {
		t.Add(grid.Text(name), grid.Number(c.Changed), grid.Number(c.Unchanged), grid.Number(c.All))
	}
	for _, c := range v.Changes {
		switch {
		case c.Pipeline != focus.Pipeline || math.IsNaN(c.All):
		case c.Measure == "rank_correlation":
			note += fmt.Sprintf(" The served scores have a rank correlation of %s with the true ones.", text.Number(c.All, 4))
		case c.Measure == "label_mean":
			add("mean label", c)
		case c.Measure == "median":
			add("median true "+c.Feature, c)
		}
	}
	return v.folded(page.Table{Title: "Whose rows change", Note: note, Table: t}, "changes.csv")
}
