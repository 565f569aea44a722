package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// A driftView words how a log kept to one of the two saved waits.
type driftView struct {
	profileView
	wait   string               // "grace" or "watermark"
	groups []results.DriftGroup // those that drifted first
}

func (v profileView) driftViews() (views []driftView) {
	add := func(wait string, groups []results.DriftGroup) {
		only := func(drifted bool) []results.DriftGroup {
			return slices.DeleteFunc(slices.Clone(groups), func(g results.DriftGroup) bool { return g.Drifted != drifted })
		}
		if len(groups) > 0 {
			views = append(views, driftView{v, wait, append(only(true), only(false)...)})
		}
	}
	add("grace", v.Drift.Groups)
	add("watermark", v.Drift.Watermarks)
	return views
}

func (v driftView) drifted() bool { return v.groups[0].Drifted }

// tellingViews returns the waits that drifted, or the first if none did.
func (v profileView) tellingViews() []driftView {
	if v.Drift == nil {
		return nil
	}
	views := v.driftViews()
	if !v.Drift.Drifted {
		return views[:min(1, len(views))]
	}
	return slices.DeleteFunc(views, func(d driftView) bool { return !d.drifted() })
}

func (v profileView) printDrift(s *grid.Screen) {
	s.Heading("Against the saved profile, in periods of " + span.SecondsWords(v.Drift.Period))
	for _, d := range v.driftViews() {
		s.Table(d.table(25))
		s.Gap()
	}
	for _, d := range v.tellingViews() {
		d.printPeriods(s)
	}
}

func (v driftView) printPeriods(s *grid.Screen) {
	const most = 48
	worst := v.groups[0]
	if !worst.Drifted && len(v.groups) > 1 {
		return
	}
	s.Line(grid.Faint, fmt.Sprintf("The %s%s, period by period:", v.wait, v.which()))
	s.Table(driftPeriodTable(worst, most))
	if len(worst.Periods) > most {
		s.Line(grid.Faint, fmt.Sprintf("These are the last %d of %s; --json gives them all.", most, text.Plural(len(worst.Periods), "period")))
	}
	s.Gap()
}

// which names the first group, if it is not the whole log.
func (v driftView) which() string {
	first := v.groups[0]
	if len(v.groups) == 1 {
		return ""
	}
	return fmt.Sprintf(" in group %q", first.Name)
}

func (v profileView) driftBlocks() []page.Block {
	blocks := []page.Block{page.Text("A group has drifted if three periods in a row, or most periods, are over its limit.")}
	for _, d := range v.driftViews() {
		blocks = append(blocks, page.Table{Table: d.table(profileRows)})
	}
	return blocks
}

func periodsOver(g results.DriftGroup) (over []results.DriftPeriod) {
	return slices.DeleteFunc(slices.Clone(g.Periods), func(p results.DriftPeriod) bool { return !p.Over })
}

func (v driftView) table(most int) grid.Table {
	t := grid.Table{Header: []string{v.byName(), "saved " + v.wait, "predicted late", "really late", "limit", "periods over", ""}}
	for _, g := range v.groups[:min(most, len(v.groups))] {
		verdict, over := grid.Text("holds").In(grid.Good), len(periodsOver(g))
		if g.Drifted {
			verdict = grid.Text("drifted").In(grid.Bad)
		} else if v.Drift.CannotTell != nil {
			verdict = grid.Cell{}
		}
		t.Add(grid.Text(g.Name), grid.Seconds(g.Grace), grid.Percent(g.PredictedLateShare), grid.Percent(g.LateShare), grid.Percent(g.Limit),
			grid.Value(fmt.Sprintf("%d of %d", over, len(g.Periods)), float64(over)), verdict)
	}
	return t
}

func driftPeriodTable(g results.DriftGroup, most int) grid.Table {
	t := grid.Table{Header: []string{"period from", "events", "late", "share", ""}}
	for _, p := range g.Periods[max(len(g.Periods)-most, 0):] {
		var mark grid.Cell
		if p.Over {
			mark = grid.Text("over").In(grid.Bad)
		}
		t.Add(grid.Text(p.Start.String()), grid.Count(p.Events), grid.Count(p.Late), grid.Percent(float64(p.Late)/float64(p.Events)), mark)
	}
	return t
}

func (v profileView) driftVerdicts() (verdicts []page.Callout) {
	if v.Drift == nil {
		return nil
	}
	if why := v.Drift.CannotTell; why != nil {
		a := callout(grid.Warn, "Cannot tell whether lags have drifted: "+why[0])
		if v.cannotTell() { // the advice gives the detail
			cause, _, _ := strings.Cut(why[0], ": ")
			a.Headline = "Cannot tell whether lags have drifted: " + cause + "."
		}
		for _, other := range why[1:] {
			a.Lines = append(a.Lines, "Also, "+other)
		}
		return []page.Callout{a}
	}
	for _, d := range v.tellingViews() {
		verdicts = append(verdicts, d.verdict())
	}
	if views := v.driftViews(); !v.Drift.Drifted && len(views) == 2 {
		verdicts[0].Lines = append(verdicts[0].Lines, "The watermark holds too: "+views[1].shares())
	}
	return verdicts
}

func (v driftView) shares() string {
	g := v.groups[0]
	return fmt.Sprintf("%s of events%s came too late for the %s of %s, and %s was predicted.",
		text.Percent(g.LateShare), v.which(), v.wait, span.SecondsWords(g.Grace), text.Percent(g.PredictedLateShare))
}

func (v driftView) verdict() page.Callout {
	switch g := v.groups[0]; {
	case g.Drifted:
		remedy := "Find what slowed, or save a new profile."
		if v.wait == "watermark" {
			remedy = "Look for a clock that runs ahead (--key names it) or a source that slowed, or save a new profile."
		}
		return callout(grid.Bad, "Drift: "+v.shares(), fmt.Sprintf("The first period over the limit began at %s. %s", periodsOver(g)[0].Start, remedy))
	case g.LateShare > g.Limit && len(periodsOver(g)) > 0:
		return callout(grid.Warn, "No lasting drift, but a bad spell: "+v.shares())
	case len(v.groups) > 1:
		return callout(grid.Good, "No drift: no group stayed over its limit.")
	case g.LateShare < g.PredictedLateShare/4:
		return callout(grid.Good, "No drift: "+v.shares(), fmt.Sprintf("That is far fewer, so a shorter %s may do.", v.wait))
	}
	return callout(grid.Good, "No drift: "+v.shares())
}

func (v driftView) chart() chart.Chart {
	c := chart.Chart{Name: "drift", Title: "Too late for the saved " + v.wait, Note: "In periods of " + span.SecondsWords(v.Drift.Period) + ". Rings mark the periods over the limit.",
		X: chart.Axis{Label: "arrival", Unit: chart.Time}, Y: chart.Axis{Label: "events too late", Unit: chart.Percent}, FreeY: true}
	if v.wait != "grace" {
		c.Name += "-" + v.wait
	}
	for _, g := range v.groups[:min(profilePanels, len(v.groups))] {
		late, over := chart.Series{Name: "real", Kind: chart.Line}, chart.Series{Kind: chart.Ring, Style: 1}
		predicted := chart.Series{Name: "predicted, up to the limit", Kind: chart.Curve, Style: chart.Neutral}
		if len(g.Periods) > 60 {
			late.Kind = chart.Curve
		}
		for _, p := range g.Periods {
			x, y := float64(p.Start)/1e6, float64(p.Late)/float64(p.Events)
			late.X, late.Y = append(late.X, x), append(late.Y, y)
			if p.Over {
				over.X, over.Y = append(over.X, x), append(over.Y, y)
			}
		}
		predicted.X, predicted.Y = []float64{late.X[0], late.X[len(late.X)-1]}, []float64{g.PredictedLateShare, g.PredictedLateShare}
		predicted.Low, predicted.High = predicted.Y, []float64{g.Limit, g.Limit}
		panel := chart.Panel{Series: []chart.Series{predicted, late, over}}
		if v.Overall != nil {
			panel.Title = g.Name
		}
		c.Panels = append(c.Panels, panel)
	}
	return c
}
