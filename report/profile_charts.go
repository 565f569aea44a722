package report

import (
	"math"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/results"
)

func (v profileView) completenessChart() chart.Chart {
	g := v.Whole()
	// A log axis cannot show a wait of zero, and the first few percent would only stretch it.
	var panel chart.Panel
	add := func(name string, style chart.Style, curve []results.Wait) {
		s := chart.Series{Name: name, Kind: chart.Curve, Style: style}
		if len(curve) < 30 && !v.binned() {
			s.Kind = chart.Steps
		}
		for _, w := range curve {
			if w.Seconds > 0 && w.Covered >= 0.1 && w.Covered < 1 {
				s.X, s.Y = append(s.X, w.Seconds), append(s.Y, w.Covered)
			}
		}
		if len(s.X) > 0 {
			panel.Series = append(panel.Series, s)
		}
	}
	if g.Grace != nil {
		add("waiting by the clock (lag)", 0, g.LagCurve)
		if knee := g.Grace.Knee; len(panel.Series) > 0 {
			panel.Series = append(panel.Series, chart.Series{Kind: chart.Ring, X: []float64{knee.Seconds}, Y: []float64{knee.Covered}})
		}
	}
	if p := v.Partitioned; p != nil {
		add("waiting on a watermark (disorder within a partition)", 1, p.Curve)
	} else {
		add("waiting on a watermark (disorder)", 1, g.DisorderCurve)
	}
	note, name, wait, lags := "The order of the offsets.", "watermark", 0.0, g.Disorder
	if g.Grace != nil {
		note, name, wait, lags = "Logged arrivals. A ring marks the knee, past which completeness gets dear.", "grace", g.Grace.Seconds, g.Lag
	} else if w := v.Watermark(); w != nil {
		wait = w.Seconds
	}
	c := chart.Chart{Name: "completeness", Title: "What a longer wait buys", Note: note,
		X: chart.Axis{Label: "wait", Unit: chart.Seconds, Log: true}, Y: chart.Axis{Label: "events covered", Unit: chart.Nines}}
	if len(panel.Series) == 0 { // all lags are alike: one step from none to all
		c.X.Log, c.Y.Unit, c.Note = false, chart.Percent, ""
		panel.Series = []chart.Series{{Kind: chart.Steps, X: []float64{0, lags.Max, max(2*lags.Max, wait, 1)}, Y: []float64{0, 1, 1}}}
	}
	panel.Rules = waitRule(name, wait)
	c.Panels = []chart.Panel{panel}
	return c
}

func waitRule(name string, seconds float64) []chart.Rule {
	if seconds == 0 {
		return nil
	}
	return []chart.Rule{{At: seconds, Upright: true, Label: name + " " + span.SecondsWords(seconds)}}
}

func (v profileView) histogramChart(name string, groups []results.ProfileGroup) chart.Chart {
	c := chart.Chart{Name: name, Title: "How late events are", Note: "Logged lags. Both scales are logarithmic, so that the tail shows; the first bar holds all shorter lags too.",
		X: chart.Axis{Label: "lag", Unit: chart.Seconds, Log: true}, Y: chart.Axis{Label: "events", Log: true}}
	for _, g := range groups {
		counts := make([]float64, len(g.Bins.Counts))
		for i, count := range g.Bins.Counts {
			counts[i] = math.Round(count)
			c.Y.Min, c.Y.Max = 0.5, max(c.Y.Max, 2*count)
		}
		panel := chart.Panel{Series: []chart.Series{{Kind: chart.Histogram, X: g.Bins.Edges, Y: counts}}, Rules: waitRule("grace", g.Grace.Seconds)}
		if len(groups) > 1 {
			panel.Title = g.Name
		}
		c.Panels = append(c.Panels, panel)
	}
	return c
}

func (v profileView) timelineChart(name string, groups []results.ProfileGroup) chart.Chart {
	c := chart.Chart{Name: name, Title: "Lag over time", Note: "Logged lags, in runs of equally many arrivals.",
		X: chart.Axis{Label: "arrival", Unit: chart.Time}, Y: chart.Axis{Label: "lag", Unit: chart.Seconds, Log: true}}
	for _, g := range groups {
		series := []chart.Series{{Name: "longest", Kind: chart.Dots, Style: 1}, {Name: "p95", Kind: chart.Curve, Style: 2}, {Name: "median", Kind: chart.Curve}}
		// A run that spans a long silence breaks the lines, which would otherwise bridge it.
		longest := (g.LastArrival - g.FirstArrival) / results.Instant(max(len(g.Timeline)/12, 1))
		for _, p := range g.Timeline {
			for i, y := range []float64{p.Max, p.P95, p.Median} {
				if y < 1e-6 || i > 0 && p.To-p.From > longest {
					y = math.NaN()
				}
				series[i].X, series[i].Y = append(series[i].X, (float64(p.From)+float64(p.To))/2e6), append(series[i].Y, y)
			}
		}
		panel := chart.Panel{Series: series}
		if g.Grace.Seconds > 0 {
			panel.Rules = []chart.Rule{{At: g.Grace.Seconds, Label: "grace"}}
		}
		if len(groups) > 1 {
			panel.Title = g.Name
		}
		c.Panels = append(c.Panels, panel)
	}
	return c
}
