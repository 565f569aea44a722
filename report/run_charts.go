package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// A measure picks a figure and its interval from a pipeline's summary.
type measure func(results.Summary) (float64, results.Interval)

func metricChange(s results.Summary) (float64, results.Interval) { return s.MetricChange, s.Change }

func differShare(s results.Summary) (float64, results.Interval) {
	return s.DifferShare(), shareInterval(s.Differ, s.Rows)
}

// cost returns the run's main measure and its axis: the metric if it has one.
func (v *runView) cost() (measure, chart.Axis) {
	if v.labelled() {
		return metricChange, chart.Axis{Label: v.changeLabel(), Unit: chart.Change}
	}
	return differShare, v.shareAxis("test rows that differ from the truth", differShare)
}

func (v *runView) changeLabel() string {
	worse := "higher"
	if v.Method.HigherIsBetter {
		worse = "lower"
	}
	return fmt.Sprintf("change in %s (%s is worse)", v.Method.MetricName(), worse)
}

func (v *runView) shareAxis(label string, of measure) chart.Axis {
	var shares []float64
	for _, s := range v.Summary {
		share, _ := of(s)
		shares = append(shares, share)
	}
	return spreadAxis(label, chart.Percent, shares)
}

// spreadAxis is a log axis if a linear one would flatten the smaller values.
func spreadAxis(label string, unit chart.Unit, values []float64) chart.Axis {
	values = slices.DeleteFunc(values, func(x float64) bool { return !(x > 0) || math.IsInf(x, 1) })
	most := 60.0
	if unit == chart.Seconds {
		most = 15 // watermarks are mostly chosen by factors
	}
	if len(values) > 0 && slices.Max(values) > most*slices.Min(values) {
		return chart.Axis{Label: label + " (log scale)", Unit: unit, Log: true, Zero: true}
	}
	return chart.Axis{Label: label, Unit: unit}
}

func (v *runView) watermarkAxis() chart.Axis {
	a := chart.Axis{Label: "watermark"}
	for _, w := range v.watermarks {
		a.Categories = append(a.Categories, span.Exact(w))
	}
	return a
}

func (v *runView) place(w time.Duration) float64 { return float64(slices.Index(v.watermarks, w)) }

// A plotter gathers points into series, one for each name.
type plotter []chart.Series

func (p *plotter) add(like chart.Series, x, y float64, in results.Interval) {
	i := slices.IndexFunc(*p, func(s chart.Series) bool { return s.Name == like.Name && s.Kind == like.Kind && s.Style == like.Style })
	if i < 0 {
		i, *p = len(*p), append(*p, like)
	}
	s := &(*p)[i]
	s.X, s.Y, s.Low, s.High = append(s.X, x), append(s.Y, y), append(s.Low, in.Low), append(s.High, in.High)
}

func (v *runView) series(policy string, kind chart.Kind) chart.Series {
	return chart.Series{Name: policy, Kind: kind, Style: v.styles[policy]}
}

// perScenario gives c a panel for each scenario, with a line for each policy.
func (v *runView) perScenario(c chart.Chart, x func(results.Summary) float64, y measure) page.Figure {
	for _, g := range v.scenarios {
		var lines, rings plotter
		for _, s := range g.pipelines {
			value, in := y(s)
			lines.add(v.series(s.Policy, chart.Line), x(s), value, in)
			if s.EdgeCutoffs > 0 {
				rings.add(chart.Series{Name: "log too short to judge", Kind: chart.Ring, Style: v.styles[s.Policy]}, x(s), value, results.NoInterval())
			}
		}
		panel := chart.Panel{Title: g.title, Series: append(lines, rings...)}
		if c.Y.Unit == chart.Change {
			panel.Rules = []chart.Rule{{At: 0}}
		}
		c.Panels = append(c.Panels, panel)
	}
	return page.Figure(c)
}

func (v *runView) byWatermark(c chart.Chart, y measure) page.Figure {
	c.X = v.watermarkAxis()
	return v.perScenario(c, func(s results.Summary) float64 { return v.place(s.Watermark) }, y)
}

// barsNote explains a chart's bars, if it has any.
func (v *runView) barsNote(of measure) string {
	if v.anyPipeline(func(s results.Summary) bool { _, in := of(s); return in.Known() }) {
		return " Bars are 95% intervals."
	}
	return ""
}

func (v *runView) metricChart() page.Figure {
	_, y := v.cost()
	return v.byWatermark(chart.Chart{Name: "metric_change", Title: "What late events cost the model", Y: y,
		Note: "The metric on each pipeline's features, minus the metric on the true ones." + v.barsNote(metricChange)}, metricChange)
}

func (v *runView) differChart() page.Figure {
	return v.byWatermark(chart.Chart{Name: "rows_differ", Title: "Rows that differ from the truth", Y: v.shareAxis("share of test rows", differShare),
		Note: "A row differs if any of its features does, or if it is missing." + v.barsNote(differShare)}, differShare)
}

// missingCharts shows the recent share first, if there is one, and then folds that of all history.
func (v *runView) missingCharts() []page.Block {
	draw := func(name, title, which string, share func(results.Summary) float64) page.Figure {
		missing := func(s results.Summary) (float64, results.Interval) { return share(s), results.NoInterval() }
		return v.byWatermark(chart.Chart{Name: name, Title: title, Y: v.shareAxis("share of "+v.unit(), missing),
			Note: fmt.Sprintf("Of the %s %s a cutoff, the share that a pipeline lacks.", v.unit(), which)}, missing)
	}
	history := draw("missing_share", "What is missing from all history", "before", func(s results.Summary) float64 { return s.MissingShare })
	if v.Method.RecentS == 0 {
		return []page.Block{history}
	}
	last := exactSeconds(v.Method.RecentS)
	return []page.Block{
		draw("missing_recent", "What is missing from the last "+last, "in the "+last+" before", func(s results.Summary) float64 { return s.MissingRecent }),
		page.Details{Summary: "The same over all history, which shrinks as the history grows", Blocks: []page.Block{history}},
	}
}

// seedChart shows each seed's own figure, if they differ at all.
func (v *runView) seedChart() (figure page.Figure, varies bool) {
	cost, y := v.cost()
	figure = v.byWatermark(chart.Chart{Name: "seeds", Title: "Each seed's own result", Y: y,
		Note: fmt.Sprintf("A dot for each of the %d seeds, and a line through their means.", v.Method.Seeds)},
		func(s results.Summary) (float64, results.Interval) {
			mean, _ := cost(s)
			return mean, results.NoInterval()
		})
	for i, g := range v.scenarios {
		var dots plotter
		first := map[results.Pipeline]float64{}
		for _, s := range v.PerSeed {
			if !g.holds(s.Pipeline) {
				continue
			}
			value, _ := cost(results.Summary{Figures: s.Figures, Rows: g.pipelines[0].Rows})
			if before, seen := first[s.Pipeline]; !seen {
				first[s.Pipeline] = value
			} else if value < before || value > before {
				varies = true
			}
			dots.add(chart.Series{Kind: chart.Dots, Style: v.styles[s.Policy]}, v.place(s.Watermark), value, results.NoInterval())
		}
		figure.Panels[i].Series = append(dots, figure.Panels[i].Series...)
	}
	return figure, varies
}

func (v *runView) waitChart() page.Figure {
	wait := func(s results.Summary) float64 {
		if s.WaitMedianS > 0 {
			return s.WaitMedianS
		}
		return s.Watermark.Seconds()
	}
	var waits []float64
	for _, s := range v.Summary {
		waits = append(waits, wait(s))
	}
	cost, y := v.cost()
	note := "How long after its cutoff a result really left, against what it cost."
	if slices.ContainsFunc(v.Method.Schedules, func(s results.Schedule) bool { return s.OnTime }) {
		note += " Where answers go out on time, the wait makes the row that they are given that much older."
	}
	return v.perScenario(chart.Chart{Name: "wait_against_cost", Title: "What each wait buys", Note: note + v.barsNote(cost),
		X: spreadAxis("median wait", chart.Seconds, waits), Y: y}, wait, cost)
}

// weighedCost returns the cost by which the verdict weighed pipelines, and its axis.
func (v *runView) weighedCost() (measure, chart.Axis) {
	if !v.verdict.ByMetric {
		return differShare, chart.Axis{Label: "test rows that differ from the truth", Unit: chart.Percent}
	}
	return func(s results.Summary) (float64, results.Interval) {
		return v.Method.Loss(s.MetricChange), v.Method.Losses(s.Change)
	}, chart.Axis{Label: "loss in " + v.Method.MetricName()}
}

// budgetCharts shows each limit of the budget against the worst case that was held to it.
func (v *runView) budgetCharts(d *results.Decision) []page.Block {
	var blocks []page.Block
	for _, limit := range []results.Limit{results.LimitLoss, results.LimitDiffer, results.LimitFlips, results.LimitAlerts,
		results.LimitWorstLoss, results.LimitP95Loss, results.LimitWorstDiffer, results.LimitP95Differ, results.LimitWait} {
		var lines, rings plotter
		var values []float64
		var told []bool // whether each pipeline has a worst case
		var rule chart.Rule
		for _, c := range d.Choices {
			for _, tried := range c.Tried {
				i := slices.IndexFunc(tried.Checks, func(k results.Check) bool { return k.Limit == limit })
				if i < 0 {
					continue
				}
				k := tried.Checks[i]
				told = append(told, !math.IsNaN(k.Worst) && !math.IsInf(k.Worst, 0))
				values, rule = append(values, k.Worst, k.Allowed), chart.Rule{At: k.Allowed, Label: "budget: " + limit.Spell(k.Allowed)}
				lines.add(v.series(c.Policy, chart.Line), v.place(tried.Watermark), k.Worst, results.NoInterval())
				if c.Qualifies && tried.Watermark == c.Watermark {
					rings.add(chart.Series{Name: "chosen", Kind: chart.Ring, Style: v.styles[c.Policy]}, v.place(c.Watermark), k.Worst, results.NoInterval())
				}
			}
		}
		if !slices.Contains(told, true) || limit == results.LimitWait && len(blocks) > 0 && !v.waitsVary() {
			continue
		}
		c := chart.Chart{X: v.watermarkAxis(), Panels: []chart.Panel{{Series: append(lines, rings...), Rules: []chart.Rule{rule}}},
			Note: fmt.Sprintf("The worst case that the %s allow, on any schedule and in any segment. A point on or under the dashed line is within budget.", d.Basis)}
		if slices.Contains(told, false) {
			c.Note += " Pipelines of which the run cannot tell are left out."
		}
		switch limit {
		case results.LimitLoss:
			c.Name, c.Title, c.Y = "budget_loss", "The most that each pipeline may lose", chart.Axis{Label: "loss in " + v.Method.MetricName()}
		case results.LimitDiffer:
			c.Name, c.Title, c.Y = "budget_differ", "The most rows that each pipeline may get wrong", spreadAxis("share of test rows", chart.Percent, values)
		case results.LimitFlips:
			c.Name, c.Title, c.Y = "budget_flips", "The most decisions that each pipeline may flip", spreadAxis("share of test rows", chart.Percent, values)
		case results.LimitAlerts:
			c.Name, c.Title, c.Y = "budget_alerts", "The most alerts that each pipeline may raise", spreadAxis("share of test rows", chart.Percent, values)
		case results.LimitWorstLoss:
			c.Name, c.Title, c.Y = "budget_worst_loss", "What each pipeline loses at the worst time", chart.Axis{Label: "loss in " + v.Method.MetricName()}
		case results.LimitP95Loss:
			c.Name, c.Title, c.Y = "budget_p95_loss", "What each pipeline loses at the 95th percentile", chart.Axis{Label: "loss in " + v.Method.MetricName()}
		case results.LimitWorstDiffer:
			c.Name, c.Title, c.Y = "budget_worst_differ", "The rows that each pipeline gets wrong at the worst time", spreadAxis("share of test rows", chart.Percent, values)
		case results.LimitP95Differ:
			c.Name, c.Title, c.Y = "budget_p95_differ", "The rows that each pipeline gets wrong at the 95th percentile", spreadAxis("share of test rows", chart.Percent, values)
		case results.LimitWait:
			c.Name, c.Title, c.Y = "budget_wait", "The longest wait of each pipeline", spreadAxis("wait", chart.Seconds, values)
		}
		blocks = append(blocks, page.Figure(c))
	}
	return blocks
}

// mostBars is the count of features or segments that a chart names.
const mostBars = 12

// A bar is one policy's figure for one feature or segment.
type bar struct {
	name, policy string
	value        float64
	interval     results.Interval
}

// barChart lays bars down by name, the largest first.
func (v *runView) barChart(c chart.Chart, title string, bars []bar) page.Figure {
	sizes := map[string]float64{}
	var names []string
	for _, b := range bars {
		if _, seen := sizes[b.name]; !seen {
			names, sizes[b.name] = append(names, b.name), 0
		}
		if size := math.Abs(b.value); size > sizes[b.name] {
			sizes[b.name] = size
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	if len(names) > mostBars {
		c.Note += fmt.Sprintf(" The largest %d of %s.", mostBars, text.Count(len(names)))
		names = names[:mostBars]
	}
	var series plotter
	for _, b := range bars {
		if i := slices.Index(names, b.name); i >= 0 {
			series.add(v.series(b.policy, chart.Bars), b.value, float64(i), b.interval)
		}
	}
	c.Y.Categories, c.Panels = names, []chart.Panel{{Title: title, Series: series, Rules: []chart.Rule{{Upright: true}}}}
	return page.Figure(c)
}
