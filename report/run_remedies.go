package report

import (
	"math"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// remedyChart shows the cost of the verdict's pipeline, and how much of it each remedy wins back.
func (v *runView) remedyChart(subject results.Summary) page.Figure {
	cost, axis := v.weighedCost()
	c := chart.Chart{Name: "verdict", Title: "The cost of late events", X: axis}
	var bars plotter
	add := func(name string, style chart.Style, value float64, in results.Interval) {
		bars.add(chart.Series{Kind: chart.Bars, Style: style}, value, float64(len(c.Y.Categories)), in)
		c.Y.Categories = append(c.Y.Categories, name)
	}
	styles := chart.Styles([]string{"gain", "cost"})
	value, in := cost(subject)
	add("the cost", styles["cost"], value, in)
	for _, m := range v.verdict.Remedies[:min(len(v.verdict.Remedies), mostBars)] {
		c.Title, c.X.Label = "The cost of late events, and what each remedy wins back", "share of test rows"
		style := styles["gain"]
		if m.Gain < 0 {
			style = styles["cost"]
		}
		add(m.Action(), style, m.Gain, m.Interval)
	}
	if v.verdict.ByMetric {
		c.X.Label = v.Method.MetricName() + ", lost or won back"
	}
	if in.Known() {
		c.Note = "Whiskers are 95% intervals."
	}
	c.Panels = []chart.Panel{{Title: pipelineTitle(subject.Pipeline) + "; " + v.scenarioTitle(subject.Pipeline), Series: bars, Rules: []chart.Rule{{Upright: true}}}}
	return page.Figure(c)
}

// remedyTable lists the remedies of the verdict's pipeline, if they are in the metric.
func (v *runView) remedyTable() grid.Table {
	t := grid.Table{Header: []string{"remedy", v.Method.MetricName(), "after", "gain", "95% interval", "alerts", "after"}}
	for i := 0; v.verdict.ByMetric && i < len(v.verdict.Remedies); i++ {
		t.Add(v.remedyCells(v.verdict.Remedies[i])...)
	}
	return t
}

func (v *runView) remedyCells(m results.Remedy) []grid.Cell {
	return []grid.Cell{grid.Text(m.Action()), grid.Number(m.Before), grid.Number(m.After), grid.Value(v.changes.spell(m.Gain), m.Gain).In(toneOfLoss(-m.Gain, m.Interval)),
		v.changeInterval(m.Interval, v.changes.spell), grid.Number(m.AlertsBefore), grid.Number(m.AlertsAfter)}
}

func (v *runView) remedySection() (blocks []page.Block) {
	const note = "Each remedy alone, on the test rows as they are served. "
	own := v.remedyTable()
	if len(own.Rows) > 0 {
		blocks = append(blocks, page.Table{Title: "For " + pipelineTitle(v.verdict.Subject.Pipeline), Note: note + v.zeroNote(), Table: own})
	}
	if len(v.Summary) == 1 {
		return blocks
	}
	all := keyed(own.Header...)
	for _, m := range v.AllRemedies() {
		all.Add(v.keyedRow(m.Pipeline, v.remedyCells(m)...)...)
	}
	return append(blocks, v.folded(v.titled("For every pipeline", note, all), "remedies.csv")...)
}

// alertSection counts each pipeline's alerts and flipped decisions.
func (v *runView) alertSection() []page.Block {
	count := func(x float64) string { return text.Number(x, 3) }
	t := keyed("true alerts", "alerts", "95% interval", "flips", "95% interval")
	for _, s := range v.Summary {
		if !math.IsNaN(s.Alerts) {
			t.Add(v.keyedRow(s.Pipeline, grid.Number(s.AlertsTrue), grid.Number(s.Alerts), intervalCell(s.AlertsInterval, count), grid.Number(s.Flips), intervalCell(s.FlipsInterval, count))...)
		}
	}
	return v.folded(v.titled("Alerts and flips", "A flip is a row whose decision is not the one that its true features give.", t), "summary.csv")
}
