package results

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// DoubtsOn returns the doubts that bear on any of some pipelines or, if none is
// given, on any of the run's. They are those that the study raised, and those that follow from the figures.
func (r *Run) DoubtsOn(pipelines ...Pipeline) Doubts {
	scope := where(r.Summary, func(s Summary) bool { return len(pipelines) == 0 || slices.Contains(pipelines, s.Pipeline) })
	doubts := r.stallDoubts(scope)
	for _, d := range r.Doubts {
		if len(pipelines) == 0 || slices.ContainsFunc(pipelines, d.bearsOn) {
			doubts = append(doubts, d)
		}
	}
	return slices.Concat(doubts, r.hoppingDoubts(scope))
}

func (d Doubt) bearsOn(p Pipeline) bool {
	return cmp.Or(d.Schedule, p.Schedule) == p.Schedule && cmp.Or(d.Delays, p.Delays) == p.Delays && cmp.Or(d.Policy, p.Policy) == p.Policy &&
		(d.WatermarkS == nil || span.FromSeconds(*d.WatermarkS) == p.Watermark)
}

// stallDoubts names the most stalled pipeline of each policy.
func (r *Run) stallDoubts(scope []Summary) Doubts {
	var doubts Doubts
	stalled := where(scope, func(s Summary) bool { return s.Stalled > 0 })
	for _, policy := range distinct(stalled, func(s Summary) string { return s.Policy }) {
		s := slices.MaxFunc(where(stalled, func(s Summary) bool { return s.Policy == policy }), func(a, b Summary) int { return cmp.Compare(a.Stalled, b.Stalled) })
		d := WarnStalled.Doubt("%s is stalled %s: %s of its results were overdue and still held when the log ended, the oldest for %s. Its other figures take them as sent, and so flatter it",
			s.phrase(), r.setting(s), text.Percent(s.Stalled), span.SecondsWords(s.StalledWaitS))
		d.Policy = policy
		doubts = append(doubts, d)
	}
	return doubts
}

// holdsResults reports whether a pipeline's figures take results as sent that were still held when the
// log ended. Where answers go out on time they need only the newest result, so only a stall counts.
func (r *Run) holdsResults(s Summary) bool {
	return s.Stalled > 0 || s.Unsent > 0 && !(s.Stalled == 0 && r.Method.schedule(s.Schedule).OnTime)
}

// provisos returns the sentences that a headline with these doubts must end with.
func (r *Run) provisos(doubts Doubts) (words string) {
	var clocks []string
	for _, source := range r.Sources {
		clocks = append(clocks, source.Log.FixedClocks...)
	}
	if len(clocks) > 0 {
		words += fmt.Sprintf(" That holds only for a job that corrects the clock of %s, as the study does with fix_clocks.", text.List(clocks, "and"))
	}
	if slices.ContainsFunc(doubts, WarnWaitAssumed.Is) {
		words += " That holds only if answers can wait for the watermark, which the study does not say."
	}
	if slices.ContainsFunc(doubts, WarnCutoffsBetweenWindows.Is) {
		words += fmt.Sprintf(" If your job sends rows only as its windows end, they are older than that: add refresh: %s to the schedule.", span.Compact(span.FromSeconds(r.Method.WindowS)))
	}
	if slices.ContainsFunc(doubts, func(d Doubt) bool { return WarnRedrawStated.Is(d) || WarnDaysOverlap.Is(d) }) {
		words += fmt.Sprintf(" As the study states redraw: %s, that holds for this run's late events, and maybe not in the long run.", r.Method.Redraw)
	}
	return words
}

// hoppingDoubts names the schedules whose printed job hops. A study drops by
// tumbling windows, and a hopping job judges each of an event's windows alone.
func (r *Run) hoppingDoubts(scope []Summary) Doubts {
	hops := func(s Summary) bool {
		refresh := r.Method.schedule(s.Schedule).RefreshS
		return refresh > 0 && r.Method.policy(s.Policy).Engine().Real && slices.ContainsFunc(r.Sources, func(source Source) bool { return refresh < source.WindowS })
	}
	var doubts Doubts
	for _, name := range distinct(where(scope, hops), func(s Summary) string { return s.Schedule }) {
		d := WarnHoppingKeepsMore.Doubt("schedule %s refreshes more often than its windows last, as a hopping job does. "+
			"Such a job still counts a late event in those of its windows that are open, so it may keep some events that the study dropped", name)
		d.Schedule = name
		doubts = append(doubts, d)
	}
	return doubts
}

// mostStalled is the share of a stream job's results that may stall.
const mostStalled = 0.05
