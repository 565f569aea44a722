package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/results"
)

// Comparison prints the doubts that bear on a comparison, and then its differences.
func (t Terminal) Comparison(c *results.Comparison) error {
	return t.print(func(s *grid.Screen) {
		if doubts := c.Doubts(); len(doubts) > 0 {
			printDoubts(s, doubts)
			s.Gap()
		}
		from, to := newRunView(c.From, onTerminal), newRunView(c.To, onTerminal)
		note := from.differenceNote(c.Differences)
		if c.From != c.To {
			note = from.differenceNoteOf("run", c.Differences)
		}
		s.Table(from.differenceTableTo(to, c.Differences))
		s.Gap()
		s.Line(grid.Faint, note)
		if c.From == c.To {
			for _, why := range c.From.Method.Intervals {
				s.Line(grid.Faint, why)
			}
		}
		if slices.ContainsFunc(c.Differences, func(d results.Difference) bool { return !hasInterval(d) && d.CannotTell == "" }) {
			s.Line(grid.Faint, "A pair has no interval if there was too little to redraw.")
		}
	})
}

func hasInterval(d results.Difference) bool { return d.Differ.Known() || d.Change.Known() }

func (v *runView) differenceNote(differences []results.Difference) string {
	return v.differenceNoteOf("pipeline", differences)
}

func (v *runView) differenceNoteOf(noun string, differences []results.Difference) string {
	note := fmt.Sprintf("The second %s minus the first, in percentage points of the rows.", noun)
	if slices.ContainsFunc(differences, func(d results.Difference) bool { return !math.IsNaN(d.MetricChange) }) {
		note = fmt.Sprintf("The second %s minus the first, in %s and in percentage points of the rows.", noun, v.Method.MetricName())
	}
	if slices.ContainsFunc(differences, results.Difference.TruthsDiffer) && noun == "run" {
		note += " The column metric compares what is served; on true features the two differ by true metric."
	} else if slices.ContainsFunc(differences, results.Difference.TruthsDiffer) {
		note += " The column metric compares only what lateness changes; on true features the two differ by true metric."
	}
	if !slices.ContainsFunc(differences, hasInterval) {
		return note
	}
	if !slices.ContainsFunc(differences, func(d results.Difference) bool { return !d.Paired }) {
		note += " Intervals are paired."
	}
	return note + " " + v.zeroNote()
}

// points spells a difference of two shares in percentage points.
func points(share float64) string { return text.Signed(100*share, 3) }

// differenceTable shows what going from one pipeline to another does.
func (v *runView) differenceTable(differences []results.Difference) grid.Table {
	return v.differenceTableTo(v, differences)
}

// differenceTableTo takes the second pipeline of each difference from another run.
func (v *runView) differenceTableTo(other *runView, differences []results.Difference) grid.Table {
	var values []float64
	for _, d := range differences {
		values = append(values, d.MetricChange, d.Change.Low, d.Change.High)
	}
	f := formatFor(values)
	t := keyed("metric", "95% interval", "rows that differ (points)", "95% interval", "true metric", "")
	for _, d := range differences {
		var truth grid.Cell
		if d.TruthsDiffer() {
			truth = grid.Value(text.Signed(d.MetricTrue, 3), d.MetricTrue)
		}
		row := v.keyedRow(d.From, f.cell(v.Method, d.MetricChange, d.Change), v.changeInterval(d.Change, f.spell),
			grid.Value(points(d.DifferShare), d.DifferShare).In(toneOfLoss(d.DifferShare, d.Differ)), v.changeInterval(d.Differ, points),
			truth, cannotTellCell(d.CannotTell))
		to := other.keyedRow(d.To)
		if len(v.Method.Schedules) > 1 || len(other.Method.Schedules) > 1 {
			row[0], to[0] = grid.Text(d.From.Schedule), grid.Text(d.To.Schedule)
		}
		for i := range to {
			if to[i].Text != row[i].Text {
				row[i].Text += " → " + to[i].Text
			}
		}
		t.Add(row...)
	}
	return t
}
