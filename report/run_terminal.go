package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/results"
)

// Run prints the verdict of a run, and then a table for each schedule and delay model.
func (t Terminal) Run(run *results.Run) error {
	v := newRunView(run, onTerminal)
	return t.print(func(s *grid.Screen) {
		s.Heading(v.verdict.Headline)
		printDoubts(s, v.verdict.Doubts)
		d := v.verdict.Decision
		if d != nil {
			v.printChoices(s, d, v.verdict.Reasons[len(d.Choices):])
		} else {
			for _, reason := range v.verdict.Reasons {
				s.Line(grid.Plain, "  "+reason)
			}
		}
		if remedies := v.remedyTable(); len(remedies.Rows) > 0 && (d == nil || !d.Qualifies()) {
			s.Gap()
			s.Table(remedies)
		}
		for _, g := range v.scenarios {
			first := g.pipelines[0]
			heading := g.title + ": " + text.Plural(first.Rows, "test row")
			if !math.IsNaN(first.MetricTrue) {
				heading += fmt.Sprintf(", %s %s on true features", v.Method.MetricName(), text.Number(first.MetricTrue, 4))
			}
			s.Heading(heading)
			s.Table(v.terminalTable(g))
			v.printBadDays(s, g)
		}
		if v.anyPipeline(func(p results.Summary) bool { return p.Change.Known() && !p.Change.ExcludesZero() }) {
			s.Line(grid.Faint, v.zeroNote())
		}
		if d != nil {
			printCode(s, d)
		}
		s.Gap()
		for _, caveat := range v.verdict.Caveats {
			s.Line(grid.Faint, caveat)
		}
	})
}

func (v *runView) terminalTable(g scenario) grid.Table {
	t := grid.Table{Header: []string{"policy", "watermark", v.missingTitle(), "rows differ", "share", "change", "95% interval", "alerts", "flips", "final", "p99 wait", "stalled", ""}}
	waits := v.waitsVary()
	for _, s := range g.pipelines {
		var final, wait grid.Cell
		if final = grid.Percent(s.FinalRowsDiffer / float64(s.Rows)); v.labelled() {
			final = v.changes.cell(v.Method, s.FinalMetricChange, s.FinalChange)
		}
		if waits {
			wait = grid.Seconds(s.WaitP99S)
		}
		interval := intervalCell(shareInterval(s.Differ, s.Rows), text.Percent)
		if v.labelled() {
			interval = v.changeInterval(s.Change, v.changes.spell)
		}
		t.Add(grid.Text(s.Policy), settingCell(s.Watermark), grid.Percent(v.missing(s.Figures)), grid.Number(s.RowsDiffer), grid.Percent(s.DifferShare()),
			v.changes.cell(v.Method, s.MetricChange, s.Change), orCannotTell(s.Spread, interval), grid.Number(s.Alerts), grid.Number(s.Flips), final, wait, stalledCell(s), edgeCell(s))
	}
	return t
}

// Decision prints the watermark chosen for each policy of a run, with its
// doubts, and then its settings or what to try next.
func (t Terminal) Decision(run *results.Run, d *results.Decision) error {
	return t.print(func(s *grid.Screen) {
		s.Heading(d.Headline)
		v := newRunView(run, onTerminal)
		printDoubts(s, d.Doubts)
		v.printChoices(s, d, nil)
		printCode(s, d)
		var delays []string
		for _, name := range d.Delays {
			delays = append(delays, v.delaysTitle(name))
		}
		s.Gap()
		s.Line(grid.Faint, fmt.Sprintf("Judged under %s, on the %s %s.", text.List(delays, "and"), text.List(d.Schedules, "and"), text.Noun(len(d.Schedules), "schedule")))
		for _, note := range d.Notes {
			s.Line(grid.Faint, note)
		}
	})
}

// printChoices gives every policy's answer, and any more reasons.
func (v *runView) printChoices(s *grid.Screen, d *results.Decision, reasons []string) {
	s.Gap()
	for _, c := range d.Choices {
		s.Line(toneOfPass(c.Qualifies), c.Reason)
		for _, next := range c.Next {
			s.Line(grid.Plain, "  "+next)
		}
	}
	for _, reason := range reasons {
		s.Line(grid.Plain, reason)
	}
	s.Gap()
	s.Table(v.segmentChoices(d))
}

func printCode(s *grid.Screen, d *results.Decision) {
	for _, c := range d.Choices {
		if len(c.Settings) > 0 {
			s.Heading(settingsHeading(c))
			printSettings(s, c.Settings)
		}
	}
}

func settingsHeading(c results.Choice) string {
	return "The settings of " + pipelineTitle(results.Pipeline{Policy: c.Policy, Watermark: c.Watermark})
}

// segmentChoices shows the watermark that each segment alone would get under each policy.
func (v *runView) segmentChoices(d *results.Decision) grid.Table {
	t := grid.Table{Header: []string{v.Method.Segment}}
	var names []string
	for column, c := range d.Choices {
		t.Header = append(t.Header, c.Policy)
		for _, part := range c.Segments {
			row := slices.Index(names, part.Segment)
			if row < 0 {
				row, names = len(names), append(names, part.Segment)
				t.Add(append([]grid.Cell{grid.Text(segmentTitle(part.Segment))}, make([]grid.Cell, len(d.Choices))...)...)
			}
			if t.Rows[row][1+column] = grid.Text("none").In(grid.Bad); part.Qualifies {
				t.Rows[row][1+column] = settingCell(part.Watermark)
			}
		}
	}
	return t
}

// Published prints each published figure beside ours, and then how many match.
// It begins with an empty line, to stand apart from the run above it.
func (t Terminal) Published(findings []results.Finding) error {
	return t.print(func(s *grid.Screen) {
		s.Line(grid.Plain, "")
		s.Line(grid.Strong, "The published figures beside ours, on simulated delays")
		s.Table(findingTable(findings))
		s.Heading(findingTally(findings))
		s.Line(grid.Faint, results.FindingRule)
	})
}

func findingTable(findings []results.Finding) grid.Table {
	tones := map[string]grid.Tone{results.FindingMatches: grid.Good, results.FindingClose: grid.Warn, results.FindingDiffers: grid.Bad}
	t := grid.Table{Header: []string{"figure", "published", "ours", "verdict"}}
	for _, f := range findings {
		t.Add(grid.Text(f.Figure), figureCell(f.Published), figureCell(f.Ours), grid.Text(f.Verdict).In(tones[f.Verdict]))
	}
	return t
}

// figureCell sorts a figure that is already spelled by its first number, if it begins with one.
func figureCell(figure string) grid.Cell {
	if value, ok := results.ReadFigure(figure); ok {
		return grid.Value(figure, value)
	}
	return grid.Text(figure)
}

func findingTally(findings []results.Finding) string {
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.Verdict]++
	}
	return fmt.Sprintf("Of %s: %d match, %d close, %d differ.", text.Plural(len(findings), "published figure"), counts[results.FindingMatches], counts[results.FindingClose], counts[results.FindingDiffers])
}

func toneOfPass(passes bool) grid.Tone {
	if passes {
		return grid.Good
	}
	return grid.Bad
}

func segmentTitle(name string) string {
	if name == "" {
		return "(empty)"
	}
	return name
}

// sentence ends a message that was written for a line of stderr with a full stop.
// It gives it a capital if it begins with a plain word, and not with a name.
func sentence(message string) string {
	first, _, _ := strings.Cut(message, " ")
	if slices.Contains([]string{"a", "an", "the", "there", "no", "only", "column", "schedule", "simulated", "logged", "with", "in", "at", "for", "this", "these", "some", "every", "all", "one"}, first) {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if strings.HasSuffix(message, ".") || strings.HasSuffix(message, "?") {
		return message
	}
	return message + "."
}
