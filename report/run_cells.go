package report

import (
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// keyed starts a table whose rows each describe a pipeline.
func keyed(header ...string) grid.Table {
	return grid.Table{Header: append([]string{"schedule", "delays", "policy", "watermark"}, header...)}
}

// keyedRow is a row of a keyed table. It leaves out what all pipelines have in
// common, which [runView.titled] says instead.
func (v *runView) keyedRow(p results.Pipeline, cells ...grid.Cell) []grid.Cell {
	var schedule, delays grid.Cell
	if len(v.Method.Schedules) > 1 {
		schedule = grid.Text(p.Schedule)
	}
	if len(v.scenarios) > 1 || v.medium == onTerminal {
		delays = grid.Text(v.delaysTitle(p.Delays))
	}
	return slices.Concat([]grid.Cell{schedule, delays, grid.Text(p.Policy), settingCell(p.Watermark)}, cells)
}

// titled puts a keyed table on a page.
func (v *runView) titled(title, note string, t grid.Table) page.Table {
	if len(v.scenarios) == 1 {
		return page.Table{Title: title, Note: strings.TrimSpace("On " + v.Basis() + ". " + note), Table: t}
	}
	grouped := 1 // the delays
	if len(v.Method.Schedules) > 1 {
		grouped++
	}
	return page.Table{Title: title, Note: note, Grouped: grouped, Table: t}
}

// cell shows a change in the metric. If its interval is clear of zero, its tone
// says whether it is a loss or a gain.
func (f changeFormat) cell(m results.Method, x float64, in results.Interval) grid.Cell {
	words := f.spell(x)
	if in.ExcludesZero() && strings.Trim(words, "+-0.") == "" {
		words = text.Signed(x, 1) // a sure change should not read as none
	}
	return grid.Value(words, x).In(toneOfLoss(m.Loss(x), in))
}

func toneOfLoss(loss float64, in results.Interval) grid.Tone {
	switch {
	case !in.ExcludesZero():
		return grid.Plain
	case loss > 0:
		return grid.Bad
	}
	return grid.Good
}

func intervalCell(in results.Interval, spell func(float64) string) grid.Cell {
	if !in.Known() {
		return grid.Cell{}
	}
	return grid.Value(spell(in.Low)+" to "+spell(in.High), in.Low).In(grid.Faint)
}

// changeInterval is the interval of a change. A page shows in bold which changes
// are clear of zero; a terminal may have no bold, so it marks the others.
func (v *runView) changeInterval(in results.Interval, spell func(float64) string) grid.Cell {
	cell := intervalCell(in, spell)
	if v.medium == onTerminal && in.Known() && !in.ExcludesZero() {
		cell.Text = "~ " + cell.Text
	}
	return cell
}

// zeroNote explains how changes that are clear of zero are told from the others.
func (v *runView) zeroNote() string {
	if v.medium == onTerminal {
		return "~ marks a change that cannot be told from zero."
	}
	return "A change is in bold if its whole interval is on one side of zero."
}

func shareInterval(rowsDiffer results.Interval, rows int) results.Interval {
	return results.Interval{Low: rowsDiffer.Low / float64(rows), High: rowsDiffer.High / float64(rows)}
}

// positive is NaN, and so an empty cell, unless x is above zero.
func positive(x float64) float64 {
	if x > 0 {
		return x
	}
	return math.NaN()
}

func stalledCell(s results.Summary) grid.Cell { return grid.Percent(positive(s.Stalled)).In(grid.Bad) }

func edgeCell(s results.Summary) grid.Cell {
	if s.EdgeCutoffs > 0 {
		return grid.Text("log too short").In(grid.Warn)
	}
	return grid.Cell{}
}
