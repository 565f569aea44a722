package outage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// A Settled is a pipeline with its method.
type Settled struct {
	results.Pipeline
	Method
}

// Explain says how the intervals under the study's k-th delays were taken and
// why, and raises the doubts that follow. pipelines are all of those delays.
func (p *Planner) Explain(k int, pipelines []Settled) (notes []string, doubts results.Doubts) {
	name := p.study.Delays[k].Name
	over := func(over string) []Settled {
		return slices.DeleteFunc(slices.Clone(pipelines), func(s Settled) bool { return s.plan.Over != over })
	}
	if k == 0 && slices.ContainsFunc(pipelines, func(s Settled) bool { return s.plan.byTime && s.differ.Known() }) {
		notes = append(notes, "With too few entities to redraw, the intervals take those as given, and allow for the variation between blocks of time.")
	}
	if note := p.explainLogged(k, over(results.OverTime), over("")); note != "" {
		notes = append(notes, note)
	}
	if few := slices.DeleteFunc(slices.Clone(pipelines), func(s Settled) bool { return !s.differ.Known() || !s.counted || s.differ.Outages >= redraw.MinOutages }); len(few) > 0 {
		notes = append(notes, fmt.Sprintf("Fewer than %d outages struck %s, so their intervals are wide: they allow for more and worse ones.", redraw.MinOutages, pipelinesWords(few)))
	}
	if seeded := over(results.OverSeeds); len(seeded) > 0 {
		notes = append(notes, p.explainSeeds(name, seeded))
	}
	if p.study.RedrawStated() {
		doubts = p.doubtStated(k)
	}
	for _, group := range byPolicy(pipelines) {
		if d, ok := p.cannotTell(group); ok {
			doubts = append(doubts, d)
		}
	}
	for i := range doubts {
		doubts[i].Delays = name
	}
	return notes, doubts
}

// byPolicy groups pipelines that follow each other and differ in the watermark alone.
func byPolicy(pipelines []Settled) (groups [][]Settled) {
	for i, s := range pipelines {
		if i == 0 || s.Schedule != pipelines[i-1].Schedule || s.Policy != pipelines[i-1].Policy {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], s)
	}
	return groups
}

// arrivals names the logged arrivals of the k-th delays.
func (p *Planner) arrivals(k int) string {
	if p.study.SimulatedAt(k) {
		return "the logged arrivals under " + p.study.Delays[k].Name
	}
	return "the logged arrivals"
}

// seen sums up the logged outages of the k-th delays, within the span of the source that has the most,
// or else of the shortest. covered is 0 if they keep no logged arrivals.
func (p *Planner) seen(k int) (shared bool, outages int, covered time.Duration) {
	var all []*redraw.Lags
	for _, lags := range p.logged(k) {
		if lags.Covered() > 0 {
			shared, all = shared || lags.Shared(), append(all, lags)
		}
	}
	if all == nil {
		return false, 0, 0
	}
	chief := slices.MaxFunc(all, func(a, b *redraw.Lags) int {
		return cmp.Or(cmp.Compare(len(a.Outages()), len(b.Outages())), cmp.Compare(b.Covered(), a.Covered()))
	})
	for _, lags := range all {
		outages += len(slices.DeleteFunc(lags.Outages(), func(o redraw.Outage) bool { return !chief.Overlaps(o) }))
	}
	return shared, outages, chief.Covered()
}

func (p *Planner) explainLogged(k int, widened, plain []Settled) string {
	shared, outages, covered := p.seen(k)
	switch {
	case covered == 0 || shared && p.study.RedrawStated():
		return ""
	case !shared || outages == 0 && len(widened) == 0:
		return fmt.Sprintf("In %s, %s; the intervals say nothing of one that the log has not had. An outage makes many entities late together.", p.arrivals(k), redraw.NoneSeen(covered))
	}
	note := fmt.Sprintf("In %s, many entities are late together", p.arrivals(k))
	if outages > 0 {
		note += fmt.Sprintf(" (%s in %s)", text.Plural(outages, "outage"), redraw.Length(covered))
	}
	var blocks []int
	for _, s := range widened {
		if s.differ.Known() && !s.plan.byTime {
			blocks = append(blocks, s.differ.Blocks)
		}
	}
	if blocks != nil {
		count := fmt.Sprint(slices.Min(blocks))
		if most := slices.Max(blocks); most > slices.Min(blocks) {
			count += fmt.Sprintf(" to %d", most)
		}
		note += fmt.Sprintf(", so the intervals allow for the variation between %s blocks of time as well as between entities", count)
	}
	if len(plain) > 0 {
		note += fmt.Sprintf(". For %s, %s could do harm, and only entities are redrawn", pipelinesWords(plain), redraw.NoneSeen(covered))
	}
	return note + "."
}

func (p *Planner) explainSeeds(name string, seeded []Settled) string {
	seeds := seeded[0].seeds
	note := fmt.Sprintf("The %s delays have outages, so the intervals allow for the variation between %s as well as between entities.", name, text.Plural(seeds, "seed"))
	if stated := *p.study.Seeds; seeds > stated {
		note += fmt.Sprintf(" The study's %s held too few outages, so more delays were drawn.", text.Count(stated))
	}
	missed := slices.DeleteFunc(slices.Clone(seeded), func(s Settled) bool { return s.differ.Outages > 0 || !s.differ.Known() || s.shorter != nil })
	if len(missed) > 0 {
		note += fmt.Sprintf(" In none of them did an outage stand out for %s.", pipelinesWords(missed))
	}
	return note
}

// pipelinesWords names some pipelines by policy and watermark. Policies with the same watermarks stand together.
func pipelinesWords(pipelines []Settled) string {
	var lists []string
	policies := map[string][]string{}
	for _, group := range byPolicy(pipelines) {
		var watermarks []string
		for _, s := range group {
			watermarks = append(watermarks, span.Exact(s.Watermark))
		}
		list := text.List(watermarks, "or")
		if policies[list] == nil {
			lists = append(lists, list)
		}
		if !slices.Contains(policies[list], group[0].Policy) {
			policies[list] = append(policies[list], group[0].Policy)
		}
	}
	for i, list := range lists {
		lists[i] = text.List(policies[list], "and") + " at " + list
	}
	return strings.Join(lists, ", and for ")
}

// cannotTell raises one doubt for those watermarks of a policy that have no intervals.
func (p *Planner) cannotTell(policy []Settled) (results.Doubt, bool) {
	untold := slices.DeleteFunc(slices.Clone(policy), func(s Settled) bool { return s.differ.Known() })
	if len(untold) == 0 {
		return results.Doubt{}, false
	}
	first, where := untold[0], ""
	if len(p.study.Schedules) > 1 {
		where += " on schedule " + first.Schedule
	}
	if len(p.study.Delays) > 1 {
		where += " under " + first.Delays
	}
	why := first.why()
	if len(untold) > 1 && !math.IsInf(first.differ.Times, 1) {
		why = "at " + span.Exact(first.Watermark) + ", " + why
	}
	warning := results.WarnTooFewBlocks
	if first.differ.Lack == redraw.FewOutages {
		warning = results.WarnTooFewOutages
	}
	d := warning.Doubt("the run cannot tell the long-run cost of %s%s, and gives only its own figures: %s", pipelinesWords(untold), where, why)
	d.Schedule, d.Policy = first.Schedule, first.Policy
	return d, true
}

func (m Method) why() string {
	if m.plan.Over == results.OverTime {
		if math.IsInf(m.differ.Times, 1) {
			return m.differ.Why(0) + ". Give each feature an over, or the policy a backfill, or simulate the outages"
		}
		return m.differ.Why(m.plan.slices.covered()) + " of test cutoffs"
	}
	needed := float64(m.seeds) * m.differ.Times
	if m.differ.Outages == 0 {
		needed = enoughQuiet
	}
	// A study draws up to mostTimes as many as it states.
	return fmt.Sprintf("an outage cost far more than usual in %d of %s, too few for an interval; it takes about %s draws of the delays, so state seeds: %d",
		m.differ.Outages, text.Plural(m.seeds, "seed"), text.Count(int(needed)), int(math.Ceil(needed/mostTimes)))
}

// doubtStated says what a stated redraw leaves out under the k-th delays.
func (p *Planner) doubtStated(k int) results.Doubts {
	const wayOut = "take redraw out of the study to allow for"
	shared, _, _ := p.seen(k)
	risk := fmt.Sprintf("so redrawing by %s may be too sure of itself", p.study.Redraw)
	if p.study.Redraw != "entity" && p.study.Redraw != "day" {
		risk = fmt.Sprintf("so redrawing by %s is too sure of itself if an outage can hit several of its values at once", p.study.Redraw)
	}
	switch {
	case shared && p.study.Redraw == "entity":
		return results.Doubts{results.WarnRedrawStated.Doubt("the log's late events come in bursts, %s; %s the variation over time", risk, wayOut)}
	case shared:
		return results.Doubts{results.WarnRedrawStated.Doubt("the log has outages, %s; %s the variation over time", risk, wayOut)}
	case p.drawsOutages(k):
		return results.Doubts{results.WarnRedrawStated.Doubt("the delays of %s hit many entities together, %s; %s the variation over seeds", p.study.Delays[k].Name, risk, wayOut)}
	}
	return nil
}
