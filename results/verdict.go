package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/text"
)

// A Verdict says in plain words what a run shows.
type Verdict struct {
	Headline string
	Reasons  []string // the figures behind the headline, and behind each choice of a decision first
	Caveats  []string // what the run rests on, and what it did not price
	Doubts   Doubts   // those that bear on the headline
	// Decision is nil unless the study has a budget.
	Decision *Decision
	// Subject is the pipeline that the verdict is about. It is nil if nothing costs anything.
	Subject *Summary
	// Remedies are the subject's, with the greatest gain first.
	Remedies []Remedy
	// ByMetric says that costs and gains are in the metric, and not in the share of rows that differ.
	ByMetric bool

	costly bool // the headline gives a cost of the subject
}

// Verdict gives the decision on the study's own budget or, with none, what late events cost and the best remedy.
func (r *Run) Verdict() Verdict {
	if len(r.Summary) == 0 {
		return Verdict{Headline: "The run has no pipelines."}
	}
	caveats := []string{fmt.Sprintf("These figures rest on %s.", r.Basis())}
	if slices.ContainsFunc(r.Summary, func(s Summary) bool { return s.Simulated }) {
		caveats[0] += " A simulation shows only what would happen if real delays were like it."
	}
	if r.Log.Sample > 0 {
		caveats = append(caveats, fmt.Sprintf("They come from a sample of %s of the entities.", text.Percent(r.Log.Sample)))
	}
	judged := where(r.Summary, func(s Summary) bool { return s.EdgeCutoffs == 0 && r.Method.Deployed.Takes(s.Policy, s.Watermark) })
	v := r.lossAndRemedy(judged)
	if !r.Budget.IsZero() {
		d, err := r.Choose(r.Budget, "")
		if err == nil {
			return r.decided(v, d, caveats)
		}
		v.Headline = fmt.Sprintf("The study's budget was not checked: %v. %s", err, v.Headline)
	}
	v.Doubts = r.DoubtsOn()
	if len(judged) > 0 {
		bearing := where(v.Doubts, func(d Doubt) bool {
			return !v.costly || !WarnCutoffsBetweenWindows.Is(d) || d.bearsOn(v.Subject.Pipeline)
		})
		v.Headline += butStalled(judged) + r.provisos(bearing)
	}
	schedules := distinct(r.Summary, func(s Summary) string { return s.Schedule })
	v.Caveats = slices.Concat(caveats, r.Method.Intervals, r.withoutIntervals(schedules), r.unpriced(schedules))
	return v
}

// decided puts a decision ahead of a verdict. If nothing qualifies, the verdict is about the nearest miss.
func (r *Run) decided(v Verdict, d *Decision, caveats []string) Verdict {
	if misses := where(d.Choices, func(c Choice) bool { return len(c.Checks) > 0 }); !d.Qualifies() && len(misses) > 0 && r.Method.Deployed == nil {
		nearest := slices.MinFunc(misses, func(a, b Choice) int { return cmp.Compare(a.overrun(), b.overrun()) })
		if own := r.lossAndRemedy(where(r.Summary, nearest.names)); own.Subject != nil {
			v = own
		}
	}
	var reasons []string
	for _, c := range d.Choices {
		reasons = append(reasons, c.Reason)
	}
	if v.Subject != nil && v.costly {
		reasons = slices.Concat(reasons, []string{v.Headline}, v.Reasons)
	}
	v.Headline, v.Reasons, v.Caveats, v.Doubts, v.Decision = d.Headline, reasons, append(caveats, d.Notes...), d.Doubts, d
	return v
}

// butStalled returns what a headline that weighs costs must not go without: the jobs that cost little because they stalled.
func butStalled(judged []Summary) string {
	stalled := where(judged, func(s Summary) bool { return s.Stalled > 0 })
	if len(stalled) == 0 {
		return ""
	}
	return fmt.Sprintf(" But results stall under %s.", text.List(distinct(stalled, func(s Summary) string { return s.Policy }), "and"))
}

// worthRunning leaves out the pipelines that nobody would run: those that cost no less than
// with a shorter watermark and, if that leaves any, those that stall.
func worthRunning(pipelines []Summary, y yardstick) (worth []Summary) {
	if moving := where(pipelines, func(s Summary) bool { return !(s.Stalled > 0) }); len(moving) > 0 {
		pipelines = moving
	}
	least := map[Pipeline]float64{}
	for _, s := range pipelines {
		if before, seen := least[s.anyWatermark()]; !seen || y.cost(s) < before {
			least[s.anyWatermark()], worth = y.cost(s), append(worth, s)
		}
	}
	return worth
}

// lossAndRemedy is about the costliest of some pipelines that is worth running.
func (r *Run) lossAndRemedy(judged []Summary) Verdict {
	switch {
	case len(judged) == 0:
		which := "any of these watermarks"
		if r.Method.Deployed != nil {
			which = "the deployed watermark"
		}
		return Verdict{Headline: "The log is too short to judge " + which + ".",
			Reasons: []string{"It ends before the last cutoff's result is due. Use a longer log, or end the test cutoffs earlier."}}
	case !slices.ContainsFunc(judged, func(s Summary) bool { return s.RowsDiffer > 0 || r.Method.Loss(s.MetricChange) > 0 }):
		if r.Method.Deployed != nil {
			return Verdict{Headline: "Late events cost nothing for " + judged[0].phrase() + ": it gets no row wrong."}
		}
		return Verdict{Headline: "Late events cost nothing here: no pipeline gets a single row wrong."}
	}
	y := yardstick{r.Method, true}
	if worth := worthRunning(judged, y); slices.ContainsFunc(worth, y.harmed) {
		return r.about(slices.MaxFunc(worth, y.compare), y)
	}
	rows := yardstick{r.Method, false}
	v := r.about(slices.MaxFunc(worthRunning(judged, rows), rows.compare), rows)
	if r.Method.Metric != "" {
		v.Headline, v.Reasons, v.costly = r.noLossSeen(judged, y), append([]string{v.Headline}, v.Reasons...), false
	}
	return v
}

// noLossSeen is the headline where no pipeline that is worth running has a sure loss in the metric.
func (r *Run) noLossSeen(judged []Summary, y yardstick) string {
	name, most := r.Method.MetricName(), 0.0
	if err := r.checkModel(judged); err != nil {
		return fmt.Sprintf("The run cannot tell what late events cost in %s: %v.", name, err)
	}
	worth := worthRunning(judged, y)
	for _, s := range worth {
		if math.IsNaN(s.MetricChange) {
			return fmt.Sprintf("The run cannot tell what late events cost in %s, which has no value on schedule %s.", name, s.Schedule)
		}
		most = max(most, r.Method.mostLoss(s.MetricChange, s.Change))
	}
	bound := ""
	if slices.ContainsFunc(worth, func(s Summary) bool { return !s.Change.Known() }) {
		bound = ", but without intervals the run cannot rule one out"
	} else if most > 0 {
		bound = fmt.Sprintf(", but the intervals allow one of up to %s", text.Number(most, 2))
	}
	if harmed := where(judged, y.harmed); len(harmed) > 0 {
		worst := slices.MaxFunc(harmed, y.compare)
		return fmt.Sprintf("At the shortest watermark there is no loss in %s that can be told from zero%s. Yet %s %s.", name, bound, worst.phrase(), y.spell(worst))
	}
	if r.Method.Deployed != nil {
		return fmt.Sprintf("For %s there is no loss in %s that can be told from zero%s.", judged[0].phrase(), name, bound)
	}
	return fmt.Sprintf("No pipeline has a loss in %s that can be told from zero%s.", name, bound)
}

// about gives the cost of one pipeline, and what would lessen it.
func (r *Run) about(s Summary, y yardstick) Verdict {
	v := Verdict{Subject: &s, ByMetric: y.byMetric, costly: y.cost(s) > 0}
	cost := fmt.Sprintf("make %s of rows wrong", text.Percent(s.DifferShare()))
	if y.byMetric {
		of := map[bool]string{true: "of", false: "in"}[r.Method.HigherIsBetter]
		cost = fmt.Sprintf("cost %s %s %s %s", text.Number(y.cost(s), 2), of, r.Method.MetricName(), bracketed(r.Method.Losses(s.Change)))
	}
	if len(r.Summary) > 1 {
		cost += " for " + s.phrase()
	}
	if s.Simulated || len(distinct(r.Summary, func(s Summary) Pipeline { return Pipeline{Schedule: s.Schedule, Delays: s.Delays} })) > 1 {
		cost += ", " + r.setting(s)
	}
	culprit := "Late events "
	if sc := r.Method.schedule(s.Schedule); sc.OnTime && (s.Watermark > 0 || sc.RefreshS > 0) { // such rows are old even if no event is late
		culprit += "and stale rows "
	}
	if v.Headline = culprit + cost + "."; !v.costly {
		return v
	}
	if s.CannotTell != "" {
		v.Headline += " That is this run's figure: it cannot tell the long-run cost."
	}
	v.Remedies = r.remediesOf(s, y)
	v.Headline += y.bestRemedy(s, v.Remedies)
	v.Reasons = slices.Concat(r.whatMatters(s, y), r.costliestSource(s, y))
	if y.byMetric {
		v.Reasons = slices.Concat(decisionWords(s), r.costliestSegment(s), v.Reasons, r.untried(s))
	}
	return v
}

func decisionWords(s Summary) []string {
	if !(s.Flips > 0) {
		return nil
	}
	words := fmt.Sprintf("The decision flips in %s of %s.", wholeCount(s.Flips), text.Plural(s.Rows, "row"))
	if math.Abs(s.Alerts-s.AlertsTrue) >= 1 {
		words += fmt.Sprintf(" There are %s alerts, where true features raise %s.", wholeCount(s.Alerts), wholeCount(s.AlertsTrue))
	}
	return []string{words}
}

// costliestSegment names the segment that loses most, if that is surely a loss, and more than the whole's.
func (r *Run) costliestSegment(s Summary) []string {
	loss := func(f SegmentFigures) float64 { return r.Method.Loss(f.MetricChange) }
	parts := where(r.Segments, func(f SegmentFigures) bool {
		return f.Pipeline == s.Pipeline && f.Change.ExcludesZero() && loss(f) > r.Method.Loss(s.MetricChange)
	})
	if len(parts) == 0 {
		return nil
	}
	f := slices.MaxFunc(parts, func(a, b SegmentFigures) int { return cmp.Compare(loss(a), loss(b)) })
	return []string{fmt.Sprintf("The loss is greatest where %s is %q: %s goes from %s to %s. A remedy's gain is over all rows, and may lie elsewhere.", r.Method.Segment, f.Segment, r.Method.MetricName(),
		text.Number(f.MetricTrue, 3), text.Number(f.MetricTrue+f.MetricChange, 3))}
}

// whatMatters weighs the best change of a pipeline's policy alone against that of its watermark alone.
func (r *Run) whatMatters(s Summary, y yardstick) []string {
	watermarks, policies := r.peers().others(s, y)
	if len(watermarks) == 0 || len(policies) == 0 {
		return nil
	}
	byPolicy, byWatermark := slices.MinFunc(policies, y.compare), slices.MinFunc(watermarks, y.compare)
	policyGain, watermarkGain := y.cost(s)-y.cost(byPolicy), y.cost(s)-y.cost(byWatermark)
	const alike = 0.8 // of the larger gain
	switch {
	case !(policyGain > 0 && y.apart(r, s, byPolicy)) && !(watermarkGain > 0 && y.apart(r, s, byWatermark)):
		return nil
	case min(policyGain, watermarkGain) >= alike*max(policyGain, watermarkGain):
		return []string{"Another policy and another watermark win back about as much as each other."}
	case !y.apart(r, byPolicy, byWatermark):
		return []string{"The run cannot tell whether another policy or another watermark wins back more."}
	case policyGain > watermarkGain:
		return []string{"Another policy wins back more than another watermark."}
	}
	return []string{"Another watermark wins back more than another policy."}
}
