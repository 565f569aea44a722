package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// This file shows what outages add to a run: the bad day, and where they fell.

// cannotTellCell stands where an interval was withheld, for this reason.
func cannotTellCell(reason string) grid.Cell {
	if reason == "" {
		return grid.Cell{}
	}
	return grid.Text("cannot tell").In(grid.Warn)
}

// orCannotTell returns the cell of an interval, unless that was withheld.
func orCannotTell(s results.Spread, interval grid.Cell) grid.Cell {
	if s.CannotTell != "" {
		return cannotTellCell(s.CannotTell)
	}
	return interval
}

// outageWords says how the intervals allow for outages, if any does.
func (v *runView) outageWords() (words string) {
	if v.anyPipeline(func(s results.Summary) bool { return s.Over == results.OverTime }) {
		words += " Where the logged lateness comes in outages, its ends move out by Student's t over blocks of time."
	}
	if v.anyPipeline(func(s results.Summary) bool { return s.Over == results.OverSeeds }) {
		words += " Where outages are simulated, its ends move out by Student's t over the seeds."
	}
	return words
}

// period names what a schedule's figures over time go by.
func (v *runView) period(schedule string) string {
	if slices.ContainsFunc(v.Method.Schedules, func(s results.Schedule) bool { return s.Name == schedule && s.Pooled }) {
		return "day"
	}
	return "cutoff"
}

// badDayCells gives a pipeline's mean, 95th percentile and worst, of rows that differ and then of the loss.
func (v *runView) badDayCells(s results.Summary) []grid.Cell {
	when := func(b results.BadDay) grid.Cell {
		switch {
		case !(b.Worst > 0):
			return grid.Cell{}
		case s.Simulated && s.DifferSeedError > 0:
			return grid.Text(cutoffTitle(b.Cutoff) + ", seed " + strconv.Itoa(b.Seed))
		}
		return grid.Text(cutoffTitle(b.Cutoff))
	}
	return []grid.Cell{
		grid.Percent(s.DifferShare()), grid.Percent(s.BadDiffer.P95), grid.Percent(s.BadDiffer.Worst), when(s.BadDiffer),
		grid.Number(v.Method.Loss(s.MetricChange)), grid.Number(s.BadLoss.P95), grid.Number(s.BadLoss.Worst), when(s.BadLoss),
	}
}

func (v *runView) badDayBlocks(period string) []page.Block {
	t := keyed("rows that differ", "p95", "worst", period+" (UTC)", "loss", "p95", "worst", period+" (UTC)")
	for _, s := range v.Summary {
		if s.BadDiffer.Worst > 0 {
			t.Add(v.keyedRow(s.Pipeline, v.badDayCells(s)...)...)
		}
	}
	note := fmt.Sprintf("Each cost as a mean, at the 95th percentile of the %ss, and at the worst. Every seed's %[1]ss count by themselves.", period)
	return v.folded(v.titled("The bad "+period, note, t), "summary.csv")
}

// printBadDays follows the table of a scenario whose lateness comes in outages.
func (v *runView) printBadDays(s *grid.Screen, g scenario) {
	if !slices.ContainsFunc(g.pipelines, func(p results.Summary) bool { return p.Over != "" }) {
		return
	}
	period := v.period(g.pipelines[0].Schedule)
	t := grid.Table{Header: []string{"policy", "watermark", "p95 share", "worst", "at", "p95 loss", "worst"}}
	for _, p := range g.pipelines {
		if cells := v.badDayCells(p); p.BadDiffer.Worst > 0 {
			t.Add(grid.Text(p.Policy), settingCell(p.Watermark), cells[1], cells[2], cells[3], cells[5], cells[6])
		}
	}
	if len(t.Rows) > 0 {
		s.Gap()
		s.Line(grid.Plain, fmt.Sprintf("The bad %s: the 95th percentile of the %[1]ss, and the worst", period))
		s.Table(t)
	}
}

// outageChart follows the policies of the focus through time, under the outages
// that were logged, or that the first seed drew. It is not drawn without any.
func (v *runView) outageChart(focus results.Summary, period string) []page.Block {
	panel := chart.Panel{Title: v.focusTitle(focus)}
	for _, o := range v.Outages {
		if o.Delays == focus.Delays {
			panel.Shades = append(panel.Shades, chart.Shade{From: float64(o.From.UnixMicro()) / 1e6, To: float64(o.To.UnixMicro()) / 1e6})
		}
	}
	if panel.Shades == nil {
		return nil
	}
	byPolicy := map[string][]results.CutoffFigures{}
	for _, c := range v.PerCutoff {
		if beside(c.Pipeline, focus) {
			byPolicy[c.Policy] = append(byPolicy[c.Policy], c)
		}
	}
	const mostPoints, mostMarkers = 400, 70
	periods, kind := len(byPolicy[focus.Policy]), chart.Line
	if periods > mostMarkers {
		kind = chart.Curve
	}
	size := max(1, (periods+mostPoints-1)/mostPoints)
	var lines plotter
	for _, s := range v.Summary {
		if !beside(s.Pipeline, focus) {
			continue
		}
		for group := range slices.Chunk(byPolicy[s.Policy], size) {
			c := slices.MaxFunc(group, func(a, b results.CutoffFigures) int { return cmp.Compare(firstSeedShare(a), firstSeedShare(b)) })
			lines.add(v.series(s.Policy, kind), float64(c.Cutoff.UnixMicro())/1e6, firstSeedShare(c), results.NoInterval())
		}
	}
	panel.Series = lines
	note := "Shaded: when the events happened that an outage held up."
	if v.anyPipeline(func(s results.Summary) bool { return s.Delays == focus.Delays && s.DifferSeedError > 0 }) {
		note += " This is the first seed; each has outages of its own."
	}
	if size > 1 {
		note += fmt.Sprintf(" Each point is the worst of %s in a row.", text.Plural(size, period))
	}
	return []page.Block{page.Figure{Name: "outages", Title: "What the outages cost", Note: note, Panels: []chart.Panel{panel},
		X: chart.Axis{Label: period + " (UTC)", Unit: chart.Time}, Y: chart.Axis{Label: "test rows that differ from the truth", Unit: chart.Percent}}}
}

func firstSeedShare(c results.CutoffFigures) float64 { return c.FirstSeedRowsDiffer / float64(c.Rows) }
