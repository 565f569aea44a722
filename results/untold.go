package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// This file says why a run cannot tell, and what would let it.

// undecided reports whether a candidate fails only because the run cannot tell.
func (c Candidate) undecided() bool {
	fails := func(k Check) bool { return !k.Passes() && (k.CannotTell == "" || k.Figure > k.Allowed) }
	return !c.Qualifies && len(c.Checks) > 0 && !slices.ContainsFunc(c.Checks, fails)
}

// untold returns the first check of an undecided candidate that cannot tell.
func (c Candidate) untold() Check {
	return c.Checks[slices.IndexFunc(c.Checks, func(k Check) bool { return k.CannotTell != "" })]
}

func (j chooser) whyUntold(k Check) string {
	place := ""
	if k.Segment != nil {
		place = fmt.Sprintf(" where %s is %q", j.run.Method.Segment, *k.Segment)
	}
	switch k.CannotTell {
	case unsent:
		return "the log ends before all results are sent"
	case noFigure:
		return "the metric has no value" + place
	case ownQueue:
		return "the release that made it gave each segment an alert queue of its own"
	case noIntervals:
		if k.Segment == nil || j.run.Method.Draws == 0 {
			return j.run.whyNoInterval(k.Schedule)
		}
		return "there is too little to redraw for an interval" + place
	case string(redraw.FewBlocks):
		return "its test period is too short for an interval" + place
	}
	return "it has seen too little of the outages"
}

// ownFigure gives the estimate that a check could not vouch for.
func (j chooser) ownFigure(c Choice, k Check, scope []Summary) string {
	if k.CannotTell == unsent || k.CannotTell == noFigure || k.CannotTell == ownQueue {
		return ""
	}
	k.CannotTell, k.Worst = "", k.Figure
	return fmt.Sprintf(" In this run, with %s at watermark %s, %s.", c.Policy, span.Exact(c.Watermark), strings.TrimSpace(k.words()+" "+j.place(k, scope)))
}

func (j chooser) whatWouldTell(k Check) string {
	const ownCutoffs = " A limit on the worst cutoff, such as --max-worst-differ, speaks of this log alone and needs no interval."
	switch {
	case k.CannotTell == unsent:
		return "End the test cutoffs earlier, or use a longer log."
	case k.CannotTell == ownQueue:
		return "Run the study again."
	case k.Segment != nil && k.CannotTell != string(redraw.FewOutages):
		return "Join that segment to another with a derived column, or leave its rows out of the study."
	case k.CannotTell == noFigure:
		return "Test on rows that have labels of both classes, or judge all rows together with pool: true."
	case k.CannotTell == noIntervals:
		return "Run the study with draws, and without redraw." + ownCutoffs
	}
	const longer = "Test on a longer period or more seeds: the warning says how much it takes."
	if slices.ContainsFunc(j.run.Summary, func(s Summary) bool { return s.Schedule == k.Schedule && s.DifferDraws != nil }) {
		return longer + " To take this run's outages as given, state redraw: entity in the study."
	}
	return longer + ownCutoffs
}

// withoutIntervals says which of the schedules have none, and why.
func (r *Run) withoutIntervals(schedules []string) (notes []string) {
	for _, name := range schedules {
		if slices.ContainsFunc(r.Summary, func(s Summary) bool { return s.Schedule == name && !s.Differ.Known() && s.CannotTell == "" }) {
			notes = append(notes, fmt.Sprintf("There are no intervals, as %s.", r.whyNoInterval(name)))
		}
	}
	return slices.Compact(notes)
}

func (r *Run) whyNoInterval(schedule string) string {
	if r.Method.Draws == 0 {
		return "the study has no draws"
	}
	noun := r.Method.Redraw
	if noun != "entity" && noun != "day" {
		noun += " value"
	}
	return fmt.Sprintf("schedule %s has only %s to redraw", schedule, text.Plural(r.Method.schedule(schedule).Blocks, noun))
}
