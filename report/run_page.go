package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

func (v *runView) page() page.Page {
	p := page.Page{Kind: "Watermark study", Title: v.Name, Tags: v.tags()}
	p.Add("", v.verdictSection()...)
	p.Add("Settings", v.settingsSection()...)
	p.Add("Remedies", v.remedySection()...)
	p.Add("Decisions", v.alertSection()...)
	p.Add("Which source costs most", v.sourceSection()...)
	p.Add("Cost against watermark", v.costSection()...)
	if len(v.Segments) > 0 {
		p.Add("Who pays, and when", append(v.segmentBlocks(), v.cutoffBlocks()...)...)
	} else {
		p.Add("When it costs", v.cutoffBlocks()...)
	}
	if seeds, varies := v.seedChart(); varies {
		p.Add("Spread over seeds", seeds)
	}
	p.Add("What goes wrong", v.wrongSection()...)
	p.Add("The delays", v.delaySection()...)
	p.Add("Wait against cost", v.waitSection()...)
	p.Add("Every pipeline", v.fullTable())
	if len(v.Findings) > 0 {
		p.Add("Published figures", page.Table{Title: findingTally(v.Findings), Note: "All rest on " + v.Basis() + ". " + results.FindingRule, Table: findingTable(v.Findings)})
	}
	p.Add("Warnings on other pipelines", doubtBlocks(v.otherDoubts())...)
	p.Add("Method", v.methodSection()...)
	return p
}

func (v *runView) tags() []string {
	tags := []string{v.Basis(), text.Plural(v.Log.Events, "event")}
	if v.madeUp() {
		tags = slices.Insert(tags, 0, "a made-up log")
	}
	if v.Log.Entities > 1 {
		tags = append(tags, text.Plural(v.Log.Entities, "entity"))
	}
	if v.Log.Sample > 0 {
		tags = append(tags, "a sample of "+text.Percent(v.Log.Sample)+" of entities")
	}
	tags = append(tags, text.Plural(len(v.Summary), "pipeline"))
	if v.Method.Seeds > 1 && (v.Method.Model == "boosted" || v.anyPipeline(func(s results.Summary) bool { return s.Simulated })) {
		tags = append(tags, text.Plural(v.Method.Seeds, "seed"))
	}
	if n := len(v.verdict.Doubts) + len(v.otherDoubts()); n > 0 {
		tags = append(tags, text.Plural(n, "warning"))
	}
	return tags
}

// otherDoubts are those that do not bear on the verdict.
func (v *runView) otherDoubts() results.Doubts {
	stated := v.verdict.Doubts.Sentences()
	return slices.DeleteFunc(v.DoubtsOn(), func(d results.Doubt) bool { return slices.Contains(stated, d.Sentence) })
}

// caveats are the verdict's own, and pointers to what else a reader must see.
func (v *runView) caveats() page.List {
	list := page.List(slices.Clone(v.verdict.Caveats))
	if len(v.Findings) > 0 {
		list = append(list, findingTally(v.Findings))
	}
	if n := len(v.otherDoubts()); n > 0 {
		list = append(list, fmt.Sprintf("The run has %s on other pipelines, near the end of this page.", text.Plural(n, "warning")))
	}
	return list
}

func (v *runView) verdictSection() []page.Block {
	callout := page.Callout{Headline: v.verdict.Headline, Lines: v.verdict.Reasons}
	if v.madeUp() {
		callout.Lines = slices.Insert(slices.Clone(callout.Lines), 0, "The log is made up, its arrivals too: this shows how a study reads, and says nothing of any real pipeline.")
	}
	d := v.verdict.Decision
	if d == nil {
		blocks := append([]page.Block{callout}, doubtBlocks(v.verdict.Doubts)...)
		if subject, ok := v.focus(); ok {
			blocks = append(blocks, v.remedyChart(subject))
		}
		return append(blocks, v.caveats())
	}
	callout.Tone = toneOfPass(d.Qualifies())
	blocks := slices.Concat([]page.Block{callout}, doubtBlocks(d.Doubts), v.budgetCharts(d), []page.Block{v.caveats()})
	if t := v.segmentChoices(d); len(t.Rows) > 0 {
		blocks = append(blocks, page.Table{Title: "The watermark that each segment needs", Note: "On " + d.Basis + ". The worst segment decides for all.", Table: t})
	}
	var next page.List
	for _, c := range d.Choices {
		for _, step := range c.Next {
			next = append(next, c.Policy+": "+step)
		}
	}
	if len(next) > 0 {
		blocks = append(blocks, page.Details{Summary: "What to try for the policies that miss", Blocks: []page.Block{next}})
	}
	return blocks
}

func (v *runView) settingsSection() []page.Block {
	if v.verdict.Decision == nil {
		return nil
	}
	var blocks []page.Block
	for _, c := range v.verdict.Decision.Choices {
		if len(c.Settings) > 0 {
			blocks = slices.Concat(blocks, []page.Block{page.Text(settingsHeading(c) + ":")}, settingBlocks(c.Settings))
		}
	}
	return blocks
}

// Tables longer than these are folded, and left to the CSV files.
const (
	foldedRows = 12
	mostRows   = 600
)

// folded shows a short table as it is and folds a long one. file is where the
// rows of one that is too long for a page are.
func (v *runView) folded(t page.Table, file string) []page.Block {
	switch rows := len(t.Rows); {
	case rows == 0:
		return nil
	case rows <= foldedRows:
		return []page.Block{t}
	case rows > mostRows || v.medium == inMarkdown && rows > 4*foldedRows:
		return []page.Block{page.Text(fmt.Sprintf("%s: %s, too many to show here; see %s.", t.Title, text.Plural(rows, "row"), file))}
	}
	summary := fmt.Sprintf("%s (%s)", t.Title, text.Plural(len(t.Rows), "row"))
	t.Title = ""
	return []page.Block{page.Details{Summary: summary, Blocks: []page.Block{t}}}
}

func (v *runView) costSection() []page.Block {
	blocks := []page.Block{v.differChart()}
	if v.labelled() {
		blocks = []page.Block{v.metricChart()}
	}
	policies, watermarks := v.StepDifferences()
	return slices.Concat(blocks,
		v.folded(v.titled("One policy against another", v.differenceNote(policies), v.differenceTable(policies)), "latelab compare"),
		v.folded(v.titled("Each watermark against the next", v.differenceNote(watermarks), v.differenceTable(watermarks)), "latelab compare"),
		v.folded(v.titled("First and final answers", "The first answer leaves at the watermark. The last is what stands after every correction.", v.finalTable()), "summary.csv"))
}

func (v *runView) finalTable() grid.Table {
	t := keyed("rows wrong at first", "at last", "change at first", "at last", "95% interval", "corrections")
	for _, s := range v.Summary {
		if !math.IsNaN(s.FinalRowsDiffer) {
			t.Add(v.keyedRow(s.Pipeline, grid.Percent(s.DifferShare()), grid.Percent(s.FinalRowsDiffer/float64(s.Rows)),
				v.changes.cell(v.Method, s.MetricChange, s.Change), v.changes.cell(v.Method, s.FinalMetricChange, s.FinalChange),
				v.changeInterval(s.FinalChange, v.changes.spell), grid.Number(s.Corrections))...)
		}
	}
	return t
}

func (v *runView) onTimeTable() grid.Table {
	t := keyed("rows wrong if it waits", "if not", "change if it waits", "if not", "95% interval")
	for _, s := range v.Summary {
		if i := slices.IndexFunc(v.IfOnTime, func(o results.Summary) bool { return o.Pipeline == s.Pipeline }); i >= 0 {
			o := v.IfOnTime[i]
			t.Add(v.keyedRow(s.Pipeline, grid.Percent(s.DifferShare()), grid.Percent(o.DifferShare()),
				v.changes.cell(v.Method, s.MetricChange, s.Change), v.changes.cell(v.Method, o.MetricChange, o.Change),
				v.changeInterval(o.Change, v.changes.spell))...)
		}
	}
	return t
}

func (v *runView) waitSection() []page.Block {
	t := keyed("median wait", "p99", "longest", "never sent", "stalled", "the oldest for", "windows held")
	waitsVary := v.waitsVary()
	for _, s := range v.Summary {
		if waitsVary || s.State > 0 {
			t.Add(v.keyedRow(s.Pipeline, grid.Seconds(s.WaitMedianS), grid.Seconds(s.WaitP99S), grid.Seconds(s.WaitMaxS),
				grid.Percent(positive(s.Unsent)).In(grid.Warn), stalledCell(s), grid.Seconds(positive(s.StalledWaitS)), grid.Number(s.State))...)
		}
	}
	table := v.folded(v.titled("Real waits and state", "How long after their cutoffs results were sent, and the most windows held at one time.", t), "summary.csv")
	table = append(table, v.folded(v.titled("If the answer cannot wait", "The same pipelines, with each answer sent at its cutoff from the newest finished row.", v.onTimeTable()), "summary.csv")...)
	if len(v.watermarks) == 1 && !waitsVary {
		return table
	}
	return append([]page.Block{v.waitChart()}, table...)
}

func (v *runView) fullTable() page.Block {
	t := keyed("metric change", "95% interval", "seed error", "rows that differ", "share", "95% interval", v.missingTitle(), "missing, ever", "", "")
	for _, s := range v.Summary {
		var history, differ grid.Cell
		if v.Method.RecentS > 0 {
			history = grid.Percent(s.MissingShare)
		}
		if !v.labelled() {
			differ = intervalCell(shareInterval(s.Differ, s.Rows), text.Percent)
		}
		t.Add(v.keyedRow(s.Pipeline, v.changes.cell(v.Method, s.MetricChange, s.Change), v.changeInterval(s.Change, v.changes.spell),
			grid.Value(text.Fixed(s.SeedError, int(v.changes)), positive(s.SeedError)), grid.Number(s.RowsDiffer), grid.Percent(s.DifferShare()), differ,
			grid.Percent(v.missing(s.Figures)), history, edgeCell(s), cannotTellCell(s.CannotTell))...)
	}
	note := "Means over seeds. summary.csv has every digit, and more columns."
	if v.labelled() {
		note += " " + v.zeroNote()
	}
	if v.anyPipeline(func(s results.Summary) bool { return s.SeedError > 0 }) {
		note += " The seed error is the standard error of the change over seeds."
	}
	table := v.titled("", note, t)
	if v.medium == inMarkdown && len(t.Rows) > 8*foldedRows {
		table.Title = "The full table"
		return v.folded(table, "summary.csv")[0]
	}
	return table
}
