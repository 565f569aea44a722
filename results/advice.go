package results

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// This file puts a decision into words.

// Spell writes a value of the limit's kind for a reader: 0.001, 1% or 15 min.
func (l Limit) Spell(x float64) string {
	l, _ = l.kind()
	switch {
	case math.IsInf(x, 1) && l == LimitWait:
		return "never sent"
	case math.IsInf(x, 1):
		return "unknown"
	case l == LimitDiffer, l == LimitStalled, l == LimitFlips, l == LimitAlerts:
		return text.Percent(x)
	case l == LimitWait:
		return span.SecondsWords(x)
	}
	return text.Number(x, 3)
}

// phrase spells the budget: "0.001 lost in average precision and 1 h of waiting".
func (j chooser) phrase() string {
	var parts []string
	for _, l := range j.budget.stated() {
		switch x := **l.Allowed; l.Kind {
		case LimitFlips:
			parts = append(parts, text.Percent(x)+" of decisions flipped")
		case LimitAlerts:
			parts = append(parts, "alerts on "+text.Percent(x)+" of rows")
		case LimitLoss, LimitDiffer:
			if l.when != "" && len(j.segments) > 0 {
				l.when += " (over all rows, not in each segment)"
			}
			parts = append(parts, j.costPhrase(l.Kind, x)+l.when)
		default: // the wait comes last
		}
	}
	if x := j.budget.MaxWaitS; x != nil {
		parts = append(parts, span.Exact(span.FromSeconds(*x))+" of waiting")
	}
	return text.List(parts, "and")
}

func (j chooser) costPhrase(kind Limit, allowed float64) string {
	if kind == LimitDiffer {
		return kind.Spell(allowed) + " of rows differing"
	}
	return fmt.Sprintf("%s lost in %s", text.Number(allowed, 6), j.run.Method.MetricName())
}

func (j chooser) headline(d *Decision, scope []Summary) string {
	passing := where(d.Choices, func(c Choice) bool { return c.Qualifies })
	if i := slices.IndexFunc(d.Choices, Choice.undecided); len(passing) == 0 && i >= 0 {
		c := d.Choices[i]
		k := c.untold()
		return fmt.Sprintf("The run cannot tell whether any pipeline is within a budget of %s, as %s.%s", j.phrase(), j.whyUntold(k), j.ownFigure(c, k, scope))
	}
	if len(passing) == 0 {
		return fmt.Sprintf("No pipeline is within a budget of %s%s.", j.phrase(), stalledAside(d))
	}
	best := slices.MinFunc(passing, func(a, b Choice) int { return a.before(b.Candidate) })
	names := distinct(where(passing, func(c Choice) bool { return c.before(best.Candidate) == 0 }), func(c Choice) string { return c.Policy })
	w, why := best.Watermark, "the shortest"
	if best.onTime {
		why = "the least costly"
	}
	headline := fmt.Sprintf("Use %s at watermark %s: %s within a budget of %s.", text.List(names, "or"), span.Exact(w), why, j.phrase())
	// A reader in a hurry must not take that number for an engine that needs another.
	var others []string
	for _, c := range d.Choices {
		switch {
		case !j.run.Method.policy(c.Policy).Engine().Real:
		case c.undecided():
			others = append(others, "the run cannot tell for "+c.Policy)
		case !c.Qualifies:
			others = append(others, "no watermark keeps "+c.Policy+" within the budget")
		case c.Watermark != w:
			others = append(others, c.Policy+" needs "+span.Exact(c.Watermark))
		}
	}
	// Nor must a budget that one segment decides hide what the choice costs all the others.
	if best.onTime && best.cost > max(1.2*best.leastCost, 0) {
		kind := LimitLoss
		if j.run.Method.Metric == "" {
			kind = LimitDiffer
		}
		others = append(others, fmt.Sprintf("over all rows that means %s, against %s at %s, which does not qualify", j.costPhrase(kind, text.Round(best.cost, 2)), kind.Spell(text.Round(best.leastCost, 2)), span.Exact(best.cheapest)))
	}
	if others != nil {
		headline += " But " + text.List(others, "and") + "."
	}
	return headline + j.run.provisos(d.Doubts)
}

// stalledAside names the policies whose nearest miss is stalled.
func stalledAside(d *Decision) string {
	stalled := where(d.Choices, func(c Choice) bool { return c.fails(LimitStalled) && !c.undecided() })
	if len(stalled) == 0 {
		return ""
	}
	return ", as a stalled job never is, and results stall under " + text.List(distinct(stalled, func(c Choice) string { return c.Policy }), "and")
}

func (c Candidate) fails(limit Limit) bool {
	return slices.ContainsFunc(c.Checks, func(k Check) bool { return k.Limit == limit && !k.Passes() })
}

func (j chooser) reason(c Choice, pipelines []Summary) string {
	if len(c.Checks) == 0 {
		return c.Policy + ": the log is too short to judge any of its watermarks."
	}
	// Figures from one place are listed together, and the place named once.
	shown := where(c.Checks, func(k Check) bool { return c.Qualifies || !k.Passes() })
	place := func(k Check) string { return j.place(k, pipelines) }
	var parts []string
	for _, at := range distinct(shown, place) {
		figures := distinct(where(shown, func(k Check) bool { return place(k) == at }), Check.words)
		parts = append(parts, strings.TrimSpace(text.List(figures, "and")+" "+at))
	}
	if c.undecided() {
		return fmt.Sprintf("The run cannot tell whether %s is within the budget. At watermark %s, %s.", c.Policy, span.Exact(c.Watermark), strings.Join(parts, "; "))
	}
	if !c.Qualifies {
		return fmt.Sprintf("No watermark keeps %s within the budget. The nearest miss is %s: %s.", c.Policy, span.Exact(c.Watermark), strings.Join(parts, "; "))
	}
	return fmt.Sprintf("%s qualifies at watermark %s: %s.", c.Policy, span.Exact(c.Watermark), strings.Join(parts, "; "))
}

// words spells a check's worst case.
func (k Check) words() string {
	if kind, when := k.Limit.kind(); kind != k.Limit {
		k.Limit = kind
		return k.words() + when
	}
	switch k.CannotTell {
	case "":
	case unsent:
		return "some results are still held when the log ends"
	case noFigure:
		return "the metric has no value"
	default:
		k.CannotTell, k.Worst, k.FromInterval = "", k.Figure, false
		return k.words() + " this time, with no interval,"
	}
	worst, upTo := k.Limit.Spell(k.Worst), ""
	if k.FromInterval {
		upTo = "up to "
	}
	switch {
	case k.Limit == LimitFlips:
		return upTo + worst + " of decisions flip"
	case k.Limit == LimitAlerts:
		return upTo + worst + " of rows raise an alert"
	case k.Limit == LimitStalled:
		return worst + " of its results are stalled"
	case k.Limit == LimitWait && math.IsInf(k.Worst, 1) && !math.IsInf(k.Figure, 1):
		return "some results are still held when the log ends, after a wait of " + k.Limit.Spell(k.Figure)
	case k.Limit == LimitWait && math.IsInf(k.Worst, 1):
		return "some results are still held when the log ends"
	case k.Limit == LimitWait:
		return "results wait up to " + worst
	case k.Limit == LimitDiffer && k.Worst == 0:
		return "no row differs"
	case k.Limit == LimitDiffer:
		return upTo + worst + " of rows differ"
	case math.IsInf(k.Worst, 1):
		return "the metric has no value"
	case k.Worst <= 0:
		return "it loses nothing"
	}
	return "it loses " + upTo + worst
}

// place says where a check's worst case is, unless that does not matter.
func (j chooser) place(k Check, pipelines []Summary) string {
	if k.Worst <= 0 || k.Limit == LimitWait && k.Passes() {
		return ""
	}
	i := slices.IndexFunc(pipelines, func(s Summary) bool { return s.Schedule == k.Schedule && s.Delays == k.Delays })
	if k.Segment != nil {
		return fmt.Sprintf("where %s is %q, %s", j.run.Method.Segment, *k.Segment, j.run.setting(pipelines[i]))
	}
	return j.run.setting(pipelines[i])
}

// relapse warns of a longer watermark that costs more than the budget allows,
// although the chosen one does not.
func relapse(c Choice, all []Candidate) []string {
	for _, longer := range all {
		if longer.Watermark > c.Watermark && slices.ContainsFunc(longer.Checks, func(k Check) bool { return k.Limit != LimitWait && k.CannotTell == "" && !k.Passes() }) {
			return []string{fmt.Sprintf("Longer is not safer for %s: it is over budget again at %s.", c.Policy, span.Exact(longer.Watermark))}
		}
	}
	return nil
}

// next says what to try when no watermark of a policy qualifies.
func (j chooser) next(c Choice, all []Candidate, tooLong bool) []string {
	const longerLog = "Use a longer log, or end the test cutoffs earlier: the log ends too soon after them to judge the longer watermarks."
	if len(all) == 0 {
		return []string{longerLog}
	}
	var next []string
	failed := where(c.Checks, func(k Check) bool { return !k.Passes() })
	waitFails := c.fails(LimitWait) || c.fails(LimitStalled)
	longest := c.Watermark == all[len(all)-1].Watermark && (!c.onTime || c.cost <= c.leastCost) // or else waiting has already cost more than it saved
	policy := j.run.Method.policy(c.Policy)
	switch {
	case c.undecided():
		return []string{j.whatWouldTell(c.untold())}
	case waitFails && policy.Job.Partition != "" && policy.Job.Idle == 0 && policy.Engine().Subtasks:
		next = append(next, "Give the policy an idle timeout: a silent partition holds its watermark back.")
	case c.fails(LimitStalled):
		next = append(next, "Keep events coming in every partition, with heartbeats if need be: a watermark moves only when they do.")
	case !waitFails && longest && tooLong:
		next = append(next, longerLog)
	case !waitFails && longest && (j.budget.MaxWaitS == nil || inSeconds(c.Watermark) < *j.budget.MaxWaitS):
		next = append(next, fmt.Sprintf("Add watermarks longer than %s to the study.", span.Exact(c.Watermark)))
	}
	if !slices.ContainsFunc(failed, func(k Check) bool { return k.Figure > k.Allowed || !k.FromInterval }) {
		next = append(next, "Test on more entities or cutoffs: the figure itself is within budget, but its interval is too wide to prove it.")
	}
	if !waitFails && policy.Job.Backfill == 0 && policy.Kind != "kept" && policy.Kind != "custom" && j.backfillMayDo() {
		next = append(next, fmt.Sprintf("Put the dropped events back with a batch job: give the policy a backfill, as in {kind: %s, backfill: 24h}.", policy.Kind))
	}
	var flags []string
	for _, k := range failed {
		flags = append(flags, k.enough())
	}
	if !slices.Contains(flags, "") {
		next = append(next, fmt.Sprintf("Accept the cost: %s passes with %s.", span.Exact(c.Watermark), strings.Join(flags, " ")))
	}
	return next
}

// backfillMayDo is false if a daily batch job comes too late for the features, or if even keeping every event misses the budget.
func (j chooser) backfillMayDo() bool {
	if recent := j.run.Method.RecentS; recent > 0 && recent <= 2*span.Day.Seconds() {
		return false
	}
	i := slices.IndexFunc(j.run.Method.Policies, func(p Policy) bool { return p.Kind == "kept" })
	kept, _ := judgeable(where(j.run.Summary, func(s Summary) bool { return i >= 0 && s.Policy == j.run.Method.Policies[i].Name }))
	return len(kept) == 0 || pick(j.candidates(kept, true)).Qualifies
}

// enough returns a flag with a round limit that the check would pass, or "" if none would do.
func (k Check) enough() string {
	if math.IsInf(k.Worst, 1) || k.Limit == LimitStalled {
		return ""
	}
	switch kind, _ := k.Limit.kind(); kind {
	case LimitLoss:
		return "--" + k.Limit.Flag() + " " + strconv.FormatFloat(roundUp(k.Worst), 'f', -1, 64)
	case LimitDiffer, LimitFlips, LimitAlerts:
		return "--" + k.Limit.Flag() + " " + text.Percent(roundUp(k.Worst))
	}
	wait, step := span.FromSeconds(k.Worst), time.Millisecond
	for _, unit := range []time.Duration{time.Second, time.Minute, time.Hour} {
		if wait >= 10*unit {
			step = unit
		}
	}
	return "--max-wait " + span.Compact((wait + step - 1).Truncate(step))
}

// roundUp returns the least number of two figures that is not below x > 0.
func roundUp(x float64) float64 {
	nearest := text.Round(x, 2)
	if nearest >= x {
		return nearest
	}
	return text.Round(nearest+math.Pow10(int(math.Floor(math.Log10(x)+1e-9))-1), 2)
}

func (j chooser) notes(d *Decision) []string {
	var notes, fixed, all []string
	engines := false
	for _, p := range j.run.Method.Policies {
		all, engines = append(all, p.entry()), engines || p.Engine().Real
	}
	for _, c := range d.Choices {
		if slices.Contains([]string{"kept", "dropped", "corrected"}, j.run.Method.policy(c.Policy).Kind) {
			fixed = append(fixed, c.Policy)
		}
	}
	if len(fixed) > 0 {
		note := fmt.Sprintf("A fixed wait (%s) is not an engine setting: an engine takes its watermark from the event times that it has seen.", strings.Join(fixed, ", "))
		if !engines {
			note += fmt.Sprintf(" For settings, put this line in the study and run it again (or spark, kafka or beam): policies: [%s, flink]", strings.Join(all, ", "))
		}
		notes = append(notes, note)
	}
	if j.budget == (Budget{MaxWaitS: j.budget.MaxWaitS}) {
		notes = append(notes, "The budget limits only the wait, so it says nothing of what a short one costs: add --max-loss or --max-differ.")
	}
	return slices.Concat(notes, j.run.Method.Intervals, j.run.unpriced(d.Schedules))
}

// unpriced says which of the schedules let a pipeline wait for free.
func (r *Run) unpriced(schedules []string) []string {
	free, which := where(schedules, func(name string) bool { return !r.Method.schedule(name).OnTime }), ""
	if len(free) == 0 {
		return nil
	} else if len(free) < len(schedules) {
		which = " on " + text.List(free, "or")
	}
	return []string{fmt.Sprintf("Waiting was not priced%s: a late answer counts the same as a prompt one. To price it, set answer: on_time on the schedule.", which)}
}

// doubts names whatever a decision on these pipelines had to do without.
func (j chooser) doubts(scope []Summary) Doubts {
	var doubts Doubts
	if short := where(scope, func(s Summary) bool { return s.EdgeCutoffs > 0 }); len(short) > 0 {
		list := text.List(distinct(short, func(s Summary) string { return span.Exact(s.Watermark) }), "or")
		doubts = append(doubts, WarnWatermarkNotJudged.Doubt("the log ends too soon after the last cutoff to judge a watermark of %s, which cannot be chosen", list))
	}
	return doubts
}
