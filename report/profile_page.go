package report

import (
	"cmp"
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

const (
	profilePanels = 6    // groups that get a plot of their own
	profileRows   = 1000 // of a table on the page
)

// WriteProfile saves a profile's report.html and plots/ in the folder dir.
// command, which may be empty, is shown as the way to make it again.
func WriteProfile(dir string, p *results.Profile, command string) error {
	return profileView{p}.page(command).Write(dir)
}

func (v profileView) page(command string) page.Page {
	whole := v.Whole()
	p := page.Page{Kind: "Lag profile", Title: cmp.Or(shortName(v.Settings.Source), "Lags"), Tags: v.tags()}
	var opening []page.Block
	advice := v.advice()
	for _, a := range append(v.driftVerdicts(), advice[0]) {
		opening = append(opening, a)
	}
	opening = append(append(opening, v.facts()), doubtBlocks(v.otherDoubts())...)
	for _, d := range v.tellingViews() {
		opening = append(opening, page.Figure(d.chart()))
	}
	if whole.Grace != nil || v.EstimatedArrivals {
		opening = append(opening, page.Figure(v.completenessChart()))
	}
	p.Add("", opening...)

	var waits []page.Block
	for _, a := range advice[1:] {
		waits = append(waits, a)
	}
	if whole.Grace != nil {
		waits = append(waits, page.Table{Title: "Other percentiles, and the knee", Note: "Before clamps. Past the knee, each second of waiting buys less than it does on average.", Table: choiceTable(whole.Grace)})
	}
	p.Add("Other waits", waits...)
	p.Add("Lags", v.lagBlocks()...)
	if v.Overall != nil {
		p.Add("By "+v.byName(), v.groupBlocks()...)
	}
	if len(v.Clocks) > 0 {
		p.Add("Clocks", folded(v.clockTable(), "key"))
	}
	if v.Drift != nil {
		p.Add("Drift", v.driftBlocks()...)
	}
	p.Add("Method", v.method(command)...)
	return p
}

// shortName returns the last part of a log's path, or the last two of a glob.
func shortName(source string) string {
	parts := strings.FieldsFunc(source, func(r rune) bool { return r == '/' || r == '\\' })
	if len(parts) == 0 {
		return source
	}
	from := len(parts) - 1
	if from > 0 && strings.ContainsAny(parts[from], "*?[") {
		from--
	}
	return strings.Join(parts[from:], "/")
}

func (v profileView) tags() []string {
	g := v.Whole()
	tags := []string{"logged arrivals", text.Plural(g.Events, "event")}
	if v.binned() {
		return append(tags, "from a histogram")
	}
	if v.EstimatedArrivals {
		tags[0] = "order from offsets"
	}
	tags = append(tags, "over "+span.SecondsWords(float64(g.LastArrival-g.FirstArrival)/1e6))
	if v.Settings.FixClocks {
		tags = append(tags, "clock offsets taken out")
	}
	if v.filters() != "" {
		tags = append(tags, v.filters())
	}
	return tags
}

func (v profileView) facts() page.Facts {
	var facts page.Facts
	g := v.Whole()
	if g.Grace != nil {
		facts = page.Facts{
			{Label: "Median lag", Value: span.SecondsWords(g.Lag.P50), Note: "the longest is " + span.SecondsWords(g.Lag.Max)},
			{Label: fmt.Sprintf("Lag at p%g", v.Settings.Percentile), Value: span.SecondsWords(g.Grace.PercentileLag), Note: span.SecondsWords(g.Grace.Low) + " to " + span.SecondsWords(g.Grace.High)},
		}
	}
	if g.Disorder != nil {
		within := ""
		if v.Partitioned != nil {
			within = ", within partitions"
		}
		facts = append(facts, page.Fact{Label: "Out of order", Value: text.Percent(float64(v.outOfOrder()) / float64(g.Events)), Note: text.Plural(v.outOfOrder(), "event") + within})
	}
	if w := v.Watermark(); w != nil {
		facts = append(facts, page.Fact{Label: "Watermark", Value: span.SecondsWords(w.Seconds), Note: "for Flink, with any window"})
	}
	return facts
}

func (v profileView) lagBlocks() []page.Block {
	whole := []results.ProfileGroup{*v.Whole()}
	blocks := []page.Block{page.Text(strings.Join(v.counts(), " ")), page.Table{Table: v.summaryTable()}}
	if whole[0].Grace != nil {
		blocks = append(blocks, page.Figure(v.histogramChart("lags", whole)))
	}
	if len(whole[0].Timeline) > 1 {
		blocks = append(blocks, page.Figure(v.timelineChart("lag-over-time", whole)))
	}
	if bursts := whole[0].Bursts; len(bursts) > 0 {
		t := grid.Table{Header: []string{"arrived from", "to", "long lags", "longest", "which happened at"}}
		for _, b := range bursts {
			t.Add(grid.Text(b.From.String()), grid.Text(b.To.String()), grid.Count(b.Events), grid.Seconds(b.MaxLag), grid.Text(b.Since.String()))
		}
		blocks = append(blocks, folded(page.Table{Title: "Bursts", Note: "A lag is long from " + span.SecondsWords(bursts[0].Above) + ".", Table: t}, "burst"))
	}
	return blocks
}

// folded hides a long table of some noun until it is opened.
func folded(t page.Table, noun string) page.Block {
	if len(t.Rows) <= 15 {
		return t
	}
	return page.Details{Summary: "Show " + text.Plural(len(t.Rows), noun), Blocks: []page.Block{t}}
}

func (v profileView) groupBlocks() []page.Block {
	table := page.Table{Note: "Each group is taken as a log of its own.", Table: v.groupTable(v.largest(profileRows))}
	if len(v.Groups) > profileRows {
		table.Note += fmt.Sprintf(" These are the largest %s of %s; profile.json has them all.", text.Count(profileRows), text.Count(len(v.Groups)))
	}
	blocks := []page.Block{table}
	if drawn := slices.DeleteFunc(v.largest(profilePanels), func(g results.ProfileGroup) bool { return g.Grace == nil }); len(drawn) > 1 {
		for _, c := range []chart.Chart{v.histogramChart("lags-by-group", drawn), v.timelineChart("lag-over-time-by-group", drawn)} {
			if c.Title += ", by " + v.byName(); len(v.Groups) > len(drawn) {
				c.Note += fmt.Sprintf(" Only the largest %d groups are drawn.", len(drawn))
			}
			blocks = append(blocks, page.Figure(c))
		}
	}
	return blocks
}

func (v profileView) clockTable() page.Table {
	t := page.Table{Note: "These keys are off by a steady amount, which --fix-clocks takes out. One that is behind may instead be really late.", Table: grid.Table{Header: []string{cmp.Or(v.Settings.Key, "key"), "clock", "events"}}}
	if v.Settings.FixClocks {
		t.Note = "These offsets were taken out before every other figure on this page."
	}
	for _, c := range v.Clocks[:min(profileRows, len(v.Clocks))] {
		t.Add(grid.Text(c.Key), grid.Value(clockWords(c), c.Offset), grid.Count(c.Events))
	}
	return t
}

func (v profileView) method(command string) []page.Block {
	set := v.Settings
	limits := "at least " + span.SecondsWords(set.Min)
	if set.Max > 0 {
		limits += " and at most " + span.SecondsWords(set.Max)
	}
	blocks := []page.Block{page.Terms{
		{Name: "Lag", Meaning: "Arrival − event time. A negative lag counts as in time, and is left out of the percentiles."},
		{Name: "Disorder", Meaning: "The newest event time seen − this event's time, in order of arrival. A steady lag makes none."},
		{Name: "Grace", Meaning: fmt.Sprintf("The lag at p%g × %g, but %s.", set.Percentile, set.Margin, limits)},
		{Name: "Watermark", Meaning: fmt.Sprintf("What latelab tune advises for a Flink job with windows of 1 ms that may lose %s of events.", text.Percent(1-set.Percentile/100))},
		{Name: "Interval", Meaning: "95% confidence. It widens when long lags come together in time, as they are then worth fewer independent ones."},
	}}
	if command != "" {
		blocks = append(blocks, page.Code{Title: "To make this again", Text: command})
	}
	return blocks
}
