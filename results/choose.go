package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results/settings"
)

// A Decision holds, for each policy of a run, the shortest watermark within a budget.
type Decision struct {
	Budget    Budget   `json:"budget"`
	Basis     string   `json:"basis"` // see [Run.Basis]
	Schedules []string `json:"schedules"`
	Delays    []string `json:"delays"`
	// Headline gives the answer in one sentence.
	Headline string   `json:"headline"`
	Choices  []Choice `json:"policies"`
	Notes    []string `json:"notes"`
	// Doubts are those that bear on the watermarks chosen, or on the nearest misses.
	Doubts Doubts `json:"doubts"`
}

// A Choice is the answer for one policy.
type Choice struct {
	Policy string
	// Candidate is the shortest watermark within budget or, if there is none,
	// the nearest miss.
	Candidate
	Tried    []Candidate // every watermark that the log can judge, rising
	Segments []SegmentChoice
	Reason   string          // the answer and its figures, in a sentence
	Next     []string        // what to try, if nothing qualifies
	Settings []settings.Code // for an engine's policy that qualifies
}

// A SegmentChoice is the answer that one segment would get alone.
type SegmentChoice struct {
	Segment string
	Candidate
}

// A Candidate is one watermark, held against a budget.
type Candidate struct {
	Qualifies bool
	Watermark time.Duration
	// Checks has one entry for each limit of the budget, and one for LimitStalled
	// if any result was held. It is empty if the log is too short to judge any watermark.
	Checks []Check

	// If it delays no answer, a watermark is chosen by its cost: the most that it
	// loses in the metric or, with no label, the largest share of rows that differ.
	onTime bool
	cost   float64
	// cheapest is the watermark of the same policy that costs least, within the budget or not.
	cheapest  time.Duration
	leastCost float64
}

// IsZero reports whether the budget sets no limit.
func (b Budget) IsZero() bool { return b == Budget{} }

// Qualifies reports whether any policy has a watermark within budget.
func (d *Decision) Qualifies() bool {
	return slices.ContainsFunc(d.Choices, func(c Choice) bool { return c.Qualifies })
}

// Choose finds, for each policy, the shortest watermark whose whole interval is
// within budget: under every delay model, in every segment, and on every
// schedule that has the policy, or only on the one named. Where answers go out
// on time, it takes the one that costs least. It never chooses a watermark that the
// log is too short to judge, a pipeline that still holds results, or a figure without an interval.
func (r *Run) Choose(budget Budget, schedule string) (*Decision, error) {
	return r.ChooseFor("", budget, schedule)
}

// ChooseFor is [Run.Choose] for one policy alone, or for all if policy is empty.
func (r *Run) ChooseFor(policy string, budget Budget, schedule string) (*Decision, error) {
	scope, err := r.scope(policy, schedule)
	if err != nil {
		return nil, err
	}
	if err := r.checkBudget(budget); err != nil {
		return nil, err
	}
	if err := r.checkModel(scope); err != nil && budget.needsModel() {
		return nil, fmt.Errorf("%w, so it cannot be held to this budget; limit the rows that differ instead, as in --max-differ 1%%", err)
	}
	j := chooser{r, budget, byPipeline(r.Segments)}
	d := &Decision{
		Budget: budget, Basis: r.Basis(),
		Schedules: distinct(scope, func(s Summary) string { return s.Schedule }),
		Delays:    distinct(scope, func(s Summary) string { return s.Delays }),
		Notes:     []string{},
	}
	for _, policy := range distinct(scope, func(s Summary) string { return s.Policy }) {
		j.choose(d, where(scope, func(s Summary) bool { return s.Policy == policy }))
	}
	var named []Pipeline
	for _, s := range scope {
		if slices.ContainsFunc(d.Choices, func(c Choice) bool { return c.names(s) }) {
			named = append(named, s.Pipeline)
		}
	}
	d.Doubts = orEmpty(slices.Concat(r.DoubtsOn(named...), j.doubts(scope)))
	d.Headline = j.headline(d, scope)
	d.Notes = append(d.Notes, j.notes(d)...)
	return d, nil
}

// scope returns the pipelines of a policy on a schedule. An empty name stands for all.
func (r *Run) scope(policy, schedule string) ([]Summary, error) {
	scope := where(r.Summary, func(s Summary) bool { return schedule == "" || s.Schedule == schedule })
	if len(scope) == 0 {
		return nil, fmt.Errorf("the run has no schedule %q; %s", schedule, text.Suggest(schedule, distinct(r.Summary, func(s Summary) string { return s.Schedule })))
	}
	policies := distinct(scope, func(s Summary) string { return s.Policy })
	if policy != "" && !slices.Contains(policies, policy) {
		holder := "the run"
		if schedule != "" {
			holder = "schedule " + schedule
		}
		return nil, fmt.Errorf("%s has no policy %q; %s", holder, policy, text.Suggest(policy, policies))
	}
	return where(scope, func(s Summary) bool { return policy == "" || s.Policy == policy }), nil
}

// names reports whether the choice speaks of a pipeline: one at its watermark,
// or any of its policy's if no watermark could be judged.
func (c Choice) names(s Summary) bool {
	return s.Policy == c.Policy && (len(c.Checks) == 0 || s.Watermark == c.Watermark)
}

// checkModel returns an error if no lateness could show in the metric of one of some pipelines.
func (r *Run) checkModel(scope []Summary) error {
	for _, s := range scope {
		if why := r.Method.schedule(s.Schedule).RanksNothing; why != "" {
			return fmt.Errorf("the model ranks nothing, as %s", why)
		}
	}
	return nil
}

// A chooser holds the pipelines of a run against one budget.
type chooser struct {
	run      *Run
	budget   Budget
	segments map[Pipeline][]SegmentFigures
}

func byPipeline(parts []SegmentFigures) map[Pipeline][]SegmentFigures {
	return groupBy(parts, func(part SegmentFigures) Pipeline { return part.Pipeline })
}

// choose adds the choice for one policy, whose pipelines are given.
func (j chooser) choose(d *Decision, pipelines []Summary) {
	grid, tooLong := judgeable(pipelines)
	all := j.candidates(grid, true)
	c := Choice{Policy: pipelines[0].Policy, Candidate: pick(all), Tried: all}
	if b := j.budget; cmp.Or(b.MaxLoss, b.MaxDiffer, b.MaxFlips) != nil { // no other limit is held in a segment
		c.Segments = j.segmentChoices(grid)
	}
	c.Reason = j.reason(c, pipelines)
	if c.Qualifies {
		c.Settings = j.run.settings(j.run.Method.policy(c.Policy), c.Watermark, distinct(pipelines, func(s Summary) string { return s.Schedule }))
		d.Notes = append(d.Notes, relapse(c, all)...)
	} else {
		c.Next = j.next(c, all, tooLong)
	}
	d.Choices = append(d.Choices, c)
}

// segmentChoices judges each segment as if it were the only one.
func (j chooser) segmentChoices(grid [][]Summary) []SegmentChoice {
	var names []string
	parts := map[string][]SegmentFigures{}
	for _, s := range slices.Concat(grid...) {
		for _, part := range j.segments[s.Pipeline] {
			if parts[part.Segment] == nil {
				names = append(names, part.Segment)
			}
			parts[part.Segment] = append(parts[part.Segment], part)
		}
	}
	var choices []SegmentChoice
	for _, name := range names {
		alone := chooser{j.run, j.budget, byPipeline(parts[name])}
		choices = append(choices, SegmentChoice{name, pick(alone.candidates(grid, false))})
	}
	return choices
}

// judgeable groups a policy's pipelines by rising watermark. It leaves out a
// watermark that some schedule or delay model lacks, and reports whether it left
// out any that the log is too short for.
func judgeable(pipelines []Summary) (grid [][]Summary, tooLong bool) {
	cases := len(distinct(pipelines, func(s Summary) [2]string { return [2]string{s.Schedule, s.Delays} }))
	watermarks := distinct(pipelines, func(s Summary) time.Duration { return s.Watermark })
	slices.Sort(watermarks)
	for _, w := range watermarks {
		group := where(pipelines, func(s Summary) bool { return s.Watermark == w })
		if slices.ContainsFunc(group, func(s Summary) bool { return s.EdgeCutoffs > 0 }) {
			tooLong = true
		} else if len(group) == cases {
			grid = append(grid, group)
		}
	}
	return grid, tooLong
}

// candidates holds each watermark against the budget: in the chooser's segments
// and, if whole, over all rows together.
func (j chooser) candidates(grid [][]Summary, whole bool) []Candidate {
	var candidates []Candidate
	for _, group := range grid {
		c := Candidate{Watermark: group[0].Watermark, onTime: true, cost: math.Inf(-1)}
		for _, s := range group {
			c.onTime = c.onTime && j.run.Method.schedule(s.Schedule).OnTime
			if whole {
				j.holdCost(&c, SegmentFigures{Pipeline: s.Pipeline, Spread: s.Spread, Decisions: s.Decisions, Rows: s.Rows, RowsDiffer: s.RowsDiffer, MetricChange: s.MetricChange}, nil)
				j.holdBadDay(&c, s)
				c.cost = max(c.cost, j.cost(s.MetricChange, s.DifferShare()))
			}
			for _, part := range j.segments[s.Pipeline] {
				if j.holdCost(&c, part, new(part.Segment)); !whole {
					c.cost = max(c.cost, j.cost(part.MetricChange, part.RowsDiffer/float64(part.Rows)))
				}
			}
			j.holdWait(&c, s)
			j.holdResults(&c, s)
		}
		c.Qualifies = !slices.ContainsFunc(c.Checks, func(k Check) bool { return !k.Passes() })
		candidates = append(candidates, c)
	}
	if len(candidates) == 0 {
		return nil
	}
	least := slices.MinFunc(candidates, func(a, b Candidate) int { return cmp.Compare(a.cost, b.cost) })
	for i := range candidates {
		candidates[i].cheapest, candidates[i].leastCost = least.Watermark, least.cost
	}
	return candidates
}

// before orders candidates that qualify, the better first.
func (c Candidate) before(other Candidate) int {
	if c.onTime && other.onTime && c.cost != other.cost {
		return cmp.Compare(c.cost, other.cost)
	}
	return cmp.Compare(c.Watermark, other.Watermark)
}

// pick returns the best candidate that qualifies, or else the nearest miss.
func pick(candidates []Candidate) Candidate {
	if passing := where(candidates, func(c Candidate) bool { return c.Qualifies }); len(passing) > 0 {
		return slices.MinFunc(passing, Candidate.before)
	}
	if len(candidates) == 0 {
		return Candidate{}
	}
	return slices.MinFunc(candidates, func(a, b Candidate) int { return cmp.Compare(a.overrun(), b.overrun()) })
}

// overrun is the largest ratio of a worst case to its limit.
func (c Candidate) overrun() float64 {
	const tiny = 1e-12 // so that misses of a limit of 0 can be ranked
	most := 0.0
	for _, k := range c.Checks {
		most = max(most, (k.gravity()+tiny)/(k.Allowed+tiny))
	}
	return most
}
