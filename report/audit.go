package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

type auditView struct{ *results.Audit }

// Audit prints what an audit found. Features that match are only counted.
func (t Terminal) Audit(audit *results.Audit) error {
	v := auditView{audit}
	return t.print(func(s *grid.Screen) {
		printCallout(s, v.verdict(), "  ")
		printDoubts(s, v.Doubts)
		for _, f := range v.faulty() {
			s.Heading("Rows in which " + f.Feature + " does not match")
			s.Table(v.exampleTable(f))
		}
		s.Gap()
		s.Table(v.costTable())
	})
}

// WriteAudit saves an audit's page as report.html in dir, and its charts in plots/.
// command, which may be empty, is the command line that runs it again.
func WriteAudit(dir string, audit *results.Audit, command string) error {
	v := auditView{audit}
	arrivals := "logged arrivals"
	if v.Simulated {
		arrivals = "simulated delays"
	}
	p := page.Page{Kind: "Audit", Title: v.Name, Tags: []string{filepath.Base(v.Served.Path), text.Plural(v.Rows, "row"), arrivals}}
	p.Add("", append([]page.Block{v.verdict()}, doubtBlocks(v.Doubts)...)...)
	for k, f := range v.faulty() {
		blocks := []page.Block{page.Table{Title: "Rows in which " + f.Feature + " does not match", Table: v.exampleTable(f)}}
		if len(f.Days) > 1 {
			blocks = append(blocks, page.Figure(dayChart(k, f)))
		}
		p.Add(f.Feature, blocks...)
	}
	p.Add("What production loses", page.Table{Note: "Both are held against the true features, on the same rows.", Table: v.costTable()})
	p.Add("All that was checked",
		page.Details{Summary: "Every feature", Blocks: []page.Block{page.Table{Note: "The share of rows in which production's value is that of the simulation.", Table: v.featureTable()}}},
		page.Details{Summary: "Which pipeline is production?", Blocks: []page.Block{page.Figure(v.pipelineChart()), v.pipelineTable()}})
	method := []page.Block{page.List(slices.Concat([]string{"The schedule is " + v.Schedule + ", and the delays are " + v.Delays + "."}, v.Method.Intervals, v.Notes))}
	if command != "" {
		method = append(method, page.Code{Title: "To run it again", Text: command})
	}
	p.Add("Method", method...)
	return p.Write(dir)
}

func pipelineWords(p results.AuditedPipeline) string {
	return p.Policy + " at " + exactSeconds(p.WatermarkS)
}

// faulty lists the features that do not match, the costliest first.
func (v auditView) faulty() []results.AuditedFeature {
	faulty := slices.DeleteFunc(slices.Clone(v.Features), func(f results.AuditedFeature) bool { return !f.Faulty() })
	size := func(f results.AuditedFeature) float64 { return math.Abs(*cmp.Or(f.MetricChange, new(0.0))) }
	slices.SortStableFunc(faulty, func(f, g results.AuditedFeature) int {
		return cmp.Or(cmp.Compare(size(g), size(f)), cmp.Compare(g.RowsUnexplained, f.RowsUnexplained))
	})
	return faulty
}

func (v auditView) verdict() page.Callout {
	faulty, nearest, unchecked := v.faulty(), pipelineWords(v.Nearest), v.CannotTell
	var c page.Callout
	switch {
	case v.Verdict == results.AuditMatches:
		c = page.Callout{Tone: grid.Good, Headline: "Production serves what " + nearest + " does" + v.extent() + "."}
	case v.Verdict == results.AuditCannotTell:
		c, unchecked = page.Callout{Tone: grid.Warn, Headline: "Cannot tell, as " + unchecked[0] + "."}, unchecked[1:]
	case len(faulty) == 1:
		c = page.Callout{Tone: grid.Bad, Headline: v.finding(faulty[0]), Lines: []string{v.consequence(faulty[0])}}
	default:
		c = page.Callout{Tone: grid.Bad, Headline: fmt.Sprintf("Production does not serve what the study does, in %d of %s.", len(faulty), text.Plural(len(v.Features), "feature"))}
	}
	for k := 0; k < len(faulty) && (len(faulty) > 1 || v.Verdict != results.AuditDiffers); k++ {
		c.Lines = append(c.Lines, v.finding(faulty[k])+" "+v.consequence(faulty[k]))
	}
	for _, reason := range unchecked {
		c.Lines = append(c.Lines, "Also, "+reason+".")
	}
	if matching := len(v.Features) - len(faulty); !v.Matches {
		c.Lines = append(c.Lines, fmt.Sprintf("The nearest pipeline is %s, which has production's values in %d of %s%s.", nearest, matching, text.Plural(len(v.Features), "feature"), v.extent()))
	}
	if v.Tied != nil {
		var tied []string
		for _, p := range v.Tied {
			tied = append(tied, pipelineWords(p))
		}
		c.Lines = append(c.Lines, "These rows cannot tell it from "+text.List(tied, "or")+".")
	}
	return c
}

// extent says what was left out of a match, as the end of a sentence.
func (v auditView) extent() (words string) {
	if v.Rows < v.TestRows {
		words = fmt.Sprintf(", on %s of the study's %s", text.Count(v.Rows), text.Plural(v.TestRows, "test row"))
	}
	var except []string
	stray := 0
	for _, f := range v.Features {
		if !f.Faulty() {
			stray += f.RowsDiffer
		}
	}
	if stray > 0 {
		except = append(except, text.Plural(stray, "stray value"))
	}
	if len(v.Skipped) > 0 {
		except = append(except, "the skipped "+text.List(v.Skipped, "and"))
	}
	if except != nil {
		words += ", but for " + text.List(except, "and")
	}
	return words
}

// finding says what is wrong with a feature that does not match.
func (v auditView) finding(f results.AuditedFeature) string {
	if f.Pattern != nil {
		return f.Feature + " " + f.Pattern.Sentence + "."
	}
	where := f.Period()
	if f.Where != nil {
		where = ", all where " + f.Where.String() + where
	}
	if f.Verdict == results.AuditLateness {
		k := slices.IndexFunc(v.Features, func(g results.AuditedFeature) bool { return g.Feature == f.Feature })
		if own := slices.IndexFunc(v.Pipelines, func(p results.AuditedPipeline) bool { return p.Shares[k] == 1 }); own >= 0 {
			return fmt.Sprintf("Production's features wait for different times: %s is as %s serves it, and others are not.", f.Feature, pipelineWords(v.Pipelines[own]))
		}
		return fmt.Sprintf("%s is not as %s serves it%s, as if production waited for another time.", f.Feature, pipelineWords(v.Nearest), where)
	}
	return fmt.Sprintf("%s is wrong in %s of rows%s, and lateness does not explain it.", f.Feature, text.Percent(float64(f.RowsUnexplained)/float64(v.Rows)), where)
}

// consequence says what a fault costs, and what to do.
func (v auditView) consequence(f results.AuditedFeature) string {
	effects := []string{"It differs in " + text.Plural(f.RowsDiffer, "row")}
	if flips := int(math.Round(*cmp.Or(f.MoreFlips, new(0.0)))); flips > 0 {
		effects = append(effects, "flips "+text.Plural(flips, "more decision"))
	} else if f.ScoresMoved > 0 {
		effects = append(effects, "moves scores")
	}
	switch {
	case f.MetricChange == nil:
	case *f.MetricChange == 0:
		effects = append(effects, "leaves "+v.Method.MetricName()+" as it is")
	default:
		effects = append(effects, "changes "+v.Method.MetricName()+" by "+text.Signed(*f.MetricChange, 3))
	}
	advice := "Check its definition, and that the study has production's policy and watermark."
	switch {
	case f.Pattern != nil:
		advice = f.Pattern.Advice
	case f.Verdict == results.AuditLateness:
		advice = "Check that the study has production's policy and watermark, for each source."
	}
	return strings.TrimSpace(text.List(effects, "and") + ". " + advice)
}

func dayChart(k int, f results.AuditedFeature) chart.Chart {
	days := chart.Series{Kind: chart.Line}
	for _, day := range f.Days {
		days.X, days.Y = append(days.X, float64(day.Day.Unix())), append(days.Y, float64(day.RowsDiffer)/float64(day.Rows))
	}
	return chart.Chart{
		Name: fmt.Sprint("fault-", k+1), Title: "When " + f.Feature + " is wrong", Note: "The share of each day's rows in which it is not the nearest pipeline's.",
		X: chart.Axis{Unit: chart.Time}, Y: chart.Axis{Label: "rows that differ", Unit: chart.Percent}, Panels: []chart.Panel{{Series: []chart.Series{days}}},
	}
}

func (v auditView) featureTable() grid.Table {
	t := grid.Table{Header: []string{"feature", pipelineWords(v.Nearest), "the truth", "any of them", "verdict"}}
	tones := map[string]grid.Tone{results.AuditMatches: grid.Good, results.AuditLateness: grid.Warn, results.AuditUnexplained: grid.Bad}
	for _, f := range v.Features {
		t.Add(grid.Text(f.Feature), grid.Percent(f.MatchShare), grid.Percent(f.TruthShare), grid.Percent(f.AnyShare), grid.Text(f.Verdict).In(tones[f.Verdict]))
	}
	return t
}

func (v auditView) pipelineTable() page.Table {
	t := grid.Table{Header: []string{"feature"}}
	for _, p := range v.Pipelines {
		t.Header = append(t.Header, pipelineWords(p))
	}
	for k, f := range v.Features {
		row := []grid.Cell{grid.Text(f.Feature)}
		for _, p := range v.Pipelines {
			row = append(row, grid.Percent(p.Shares[k]))
		}
		t.Add(row...)
	}
	return page.Table{Table: t}
}

func (v auditView) pipelineChart() chart.Chart {
	others := chart.Series{Kind: chart.Bars, Style: chart.Neutral}
	nearest := chart.Series{Kind: chart.Bars, Name: "nearest"}
	c := chart.Chart{
		Name: "pipelines", Title: "How often each pipeline serves production's values", Note: "The mean over the features that production logged.",
		X: chart.Axis{Label: "values that match", Unit: chart.Percent, Max: 1},
	}
	for k, p := range v.Pipelines {
		bars := &others
		if pipelineWords(p) == pipelineWords(v.Nearest) {
			bars = &nearest
		}
		c.Y.Categories = append(c.Y.Categories, pipelineWords(p))
		bars.X, bars.Y = append(bars.X, p.MatchShare), append(bars.Y, float64(k))
	}
	c.Panels = []chart.Panel{{Series: []chart.Series{others, nearest}}}
	return c
}

func (v auditView) costTable() grid.Table {
	t := grid.Table{Header: []string{"served by", "rows differ", "95% interval", "change in " + v.Method.MetricName(), "95% interval"}}
	value := func(x *float64) float64 { return *cmp.Or(x, new(math.NaN())) }
	signed := func(x float64) string { return text.Signed(x, 3) }
	add := func(name string, c results.AuditedCost) {
		differ := shareInterval(results.Interval{Low: value(c.DifferLow), High: value(c.DifferHigh)}, v.Rows)
		change := results.Interval{Low: value(c.ChangeLow), High: value(c.ChangeHigh)}
		t.Add(grid.Text(name), grid.Percent(c.RowsDiffer/float64(v.Rows)), intervalCell(differ, text.Percent),
			grid.Value(signed(value(c.MetricChange)), value(c.MetricChange)), intervalCell(change, signed))
	}
	add("production", v.Cost)
	add(pipelineWords(v.Nearest), v.NearestCost)
	return t
}

func (v auditView) exampleTable(f results.AuditedFeature) grid.Table {
	t := grid.Table{Header: []string{"id", "entity", "cutoff", "production", pipelineWords(v.Nearest), "the truth"}}
	for _, e := range f.Examples {
		t.Add(numberOrText(e.ID), numberOrText(e.Entity), grid.Text(e.Cutoff.Format(time.RFC3339)),
			numberOrText(cmp.Or(e.Production, "missing")), numberOrText(cmp.Or(e.Nearest, "missing")), numberOrText(cmp.Or(e.Truth, "missing")))
	}
	return t
}

// numberOrText returns a cell that sorts as a number if it reads as one.
func numberOrText(s string) grid.Cell {
	if x, err := strconv.ParseFloat(s, 64); err == nil && !math.IsNaN(x-x) {
		return grid.Value(s, x)
	}
	return grid.Text(s)
}
