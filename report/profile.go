package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/results"
)

// Profile prints how long to wait, then the warnings, and then the log's lags and its disorder.
func (t Terminal) Profile(p *results.Profile) error {
	return t.print(func(s *grid.Screen) {
		v := profileView{p}
		for _, a := range append(v.driftVerdicts(), v.advice()...) {
			printCallout(s, a, "  ")
		}
		if doubts := v.otherDoubts(); len(doubts) > 0 {
			s.Gap()
			printDoubts(s, doubts)
		}
		if p.Drift != nil {
			v.printDrift(s)
		}
		s.Heading(v.title())
		for _, line := range v.counts() {
			s.Line(grid.Plain, line)
		}
		s.Gap()
		s.Table(v.summaryTable())
		if grace := p.Whole().Grace; grace != nil {
			s.Gap()
			s.Table(choiceTable(grace))
		}
		if p.Overall != nil {
			const most = 25
			s.Heading("By " + v.byName())
			s.Table(v.groupTable(v.largest(most)))
			if len(p.Groups) > most {
				s.Line(grid.Faint, fmt.Sprintf("These are the largest %d of %s; --json and --out give them all.", most, text.Plural(len(p.Groups), "group")))
			}
		}
	})
}

// A profileView words a profile, the same for the terminal and the page.
type profileView struct{ *results.Profile }

func (v profileView) binned() bool   { return v.Whole().Disorder == nil }
func (v profileView) byName() string { return cmp.Or(v.Settings.By, "group") }

func (v profileView) title() string {
	if v.EstimatedArrivals {
		return "Disorder of " + cmp.Or(v.Settings.Source, "the log")
	}
	return "Logged lags of " + cmp.Or(v.Settings.Source, "the log")
}

// outOfOrder counts the events that a watermark is there for.
func (v profileView) outOfOrder() int64 {
	if v.Partitioned != nil {
		return v.Partitioned.OutOfOrder
	}
	return v.Whole().OutOfOrder
}

// otherDoubts leaves out the one that the verdict states.
func (v profileView) otherDoubts() (others results.Doubts) {
	for _, d := range v.Doubts {
		if v.Caveat == nil || d.Sentence != v.Caveat.Sentence {
			d.Sentence = capital(d.Sentence)
			others = append(others, d)
		}
	}
	return others
}

// filters says which rows were picked. It is empty if all were.
func (v profileView) filters() string {
	var picked []string
	if v.Settings.Where != "" {
		picked = append(picked, "where "+v.Settings.Where)
	}
	if v.Settings.From != 0 {
		picked = append(picked, "arriving from "+v.Settings.From.String())
	}
	if v.Settings.To != 0 {
		picked = append(picked, "arriving before "+v.Settings.To.String())
	}
	return strings.Join(picked, ", ")
}

func (v profileView) counts() []string {
	g := v.Whole()
	if v.binned() {
		return []string{text.Plural(g.Events, "event") + " in a histogram. Figures are interpolated inside its bins, and it cannot show disorder."}
	}
	share := func(n int64) string { return text.Percent(float64(n) / float64(g.Events)) }
	negative := fmt.Sprintf(", %s with a negative lag", text.Count(g.Negative))
	if v.EstimatedArrivals {
		negative = ""
	}
	lines := []string{fmt.Sprintf("%s arrived over %s: %s out of order (%s)%s.", text.Plural(g.Events, "event"),
		span.SecondsWords(float64(g.LastArrival-g.FirstArrival)/1e6), text.Count(g.OutOfOrder), share(g.OutOfOrder), negative)}
	if v.filters() != "" {
		lines = append(lines, "These are only the rows "+v.filters()+".")
	}
	if p := v.Partitioned; p != nil {
		lines = append(lines, fmt.Sprintf("In %s, %s came out of order within their own (%s).", text.Plural(p.Partitions, "partition"), text.Count(p.OutOfOrder), share(p.OutOfOrder)))
	}
	if v.Settings.FixClocks {
		lines = append(lines, v.fixedClocks())
	}
	if !v.Exact {
		lines = append(lines, "Percentiles are within 0.5%.")
	}
	return lines
}

func (v profileView) fixedClocks() string {
	if len(v.Clocks) == 0 {
		return "No key's clock is off by a steady amount, so none was changed."
	}
	var offsets []string
	for _, c := range v.Clocks {
		offsets = append(offsets, fmt.Sprintf("%q (%s)", c.Key, clockWords(c)))
	}
	return fmt.Sprintf("Clock offsets were taken out of %s: %s.", text.Plural(len(v.Clocks), "key"), text.List(text.Few(offsets, 3), "and"))
}

func clockWords(c results.KeyClock) string {
	if c.Offset < 0 {
		return span.SecondsWords(-c.Offset) + " ahead"
	}
	return span.SecondsWords(c.Offset) + " behind"
}

func (v profileView) summaryTable() grid.Table {
	t := grid.Table{Header: []string{"", "min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max"}}
	add := func(name string, s *results.LagSummary) {
		if s == nil {
			return
		}
		row := []grid.Cell{grid.Text(name)}
		for _, x := range []float64{s.Min, s.Mean, s.P50, s.P90, s.P95, s.P99, s.P999, s.Max} {
			row = append(row, grid.Seconds(x))
		}
		t.Add(row...)
	}
	add("lag", v.Whole().Lag)
	if v.Partitioned == nil || !v.EstimatedArrivals {
		add("disorder", v.Whole().Disorder)
	}
	if v.Partitioned != nil {
		add("disorder within a partition", v.Partitioned.Disorder)
	}
	return t
}

// largest returns up to n groups with the most events, in order of name.
func (v profileView) largest(n int) []results.ProfileGroup {
	groups := slices.Clone(v.Groups)
	slices.SortStableFunc(groups, func(a, b results.ProfileGroup) int { return cmp.Compare(b.Events, a.Events) })
	groups = groups[:min(n, len(groups))]
	slices.SortFunc(groups, func(a, b results.ProfileGroup) int { return text.CompareNames(a.Name, b.Name) })
	return groups
}

func (v profileView) groupTable(groups []results.ProfileGroup) grid.Table {
	t := grid.Table{Header: []string{v.byName(), "events", "negative", "out of order", "lag p50", fmt.Sprintf("lag p%g", v.Settings.Percentile),
		"grace", "covers", "unclamped", "disorder p99", "buffer"}}
	for _, g := range groups {
		row := make([]grid.Cell, len(t.Header))
		row[0], row[1], row[3], row[9] = grid.Text(g.Name), grid.Count(g.Events), grid.Count(g.OutOfOrder), grid.Seconds(g.Disorder.P99)
		if v.Whole().Negative > 0 {
			row[2] = grid.Count(g.Negative)
		}
		if g.Grace != nil {
			row[4], row[5], row[6], row[7] = grid.Seconds(g.Lag.P50), grid.Seconds(g.Grace.PercentileLag), grid.Seconds(g.Grace.Seconds).In(graceTone(g.Grace)), grid.Percent(g.Grace.Covered)
			if g.Grace.Clamp != "" {
				row[8] = grid.Seconds(g.Grace.Unclamped.Seconds)
			}
		}
		if g.Buffer != nil {
			row[10] = grid.Count(g.Buffer.EventsPerKey)
		}
		t.Add(row...)
	}
	return t
}

func graceTone(g *results.Grace) grid.Tone {
	if g.Clamp == "max" {
		return grid.Warn
	}
	return grid.Strong
}

// choiceTable sets other percentiles and the knee side by side, without clamps.
func choiceTable(g *results.Grace) grid.Table {
	t := grid.Table{Header: []string{"unclamped", "lag", "grace", "covers"}}
	for _, c := range g.Choices {
		t.Add(grid.Text(fmt.Sprintf("p%g", c.Percentile)), grid.Seconds(c.PercentileLag), grid.Seconds(c.Seconds), grid.Percent(c.Covered))
	}
	t.Add(grid.Text("knee"), grid.Cell{}, grid.Seconds(g.Knee.Seconds), grid.Percent(g.Knee.Covered))
	return t
}
