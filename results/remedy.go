package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A RemedyKind is a kind of thing that can be done about a pipeline's loss.
type RemedyKind string

// The kinds of remedy. A run measures the first four, and the others follow from its other pipelines.
const (
	Retrain     RemedyKind = "retrain"      // learn the model from the training rows as they were served
	Rethreshold RemedyKind = "rethreshold"  // set the threshold on them, to raise as many alerts as was meant
	MendSource  RemedyKind = "mend_source"  // one source is never late
	MendFeature RemedyKind = "mend_feature" // one feature is always right
	WaitLonger  RemedyKind = "wait"         // a longer watermark, or a shorter one where that costs less
	KeepLate    RemedyKind = "keep"         // a policy that keeps late events
	OtherPolicy RemedyKind = "policy"       // any other policy
)

// A Remedy says what one change to a pipeline gains on its served test rows.
type Remedy struct {
	Pipeline
	Kind RemedyKind
	// Target is the source, feature, watermark or policy.
	Target string

	Before, After float64 // the metric
	Gain          float64 // positive if the metric is better after
	Interval      Interval

	AlertsBefore, AlertsAfter float64 // NaN unless the metric is of alerts
	Threshold                 float64 // after; NaN if there is none
}

func (m *Remedy) columns() []column {
	return []column{words("remedy", (*string)(&m.Kind)), number("metric_before", &m.Before), number("metric_after", &m.After),
		number("gain", &m.Gain), number("ci_low", &m.Interval.Low), number("ci_high", &m.Interval.High), words("target", &m.Target),
		number("alerts_before", &m.AlertsBefore), number("alerts_after", &m.AlertsAfter), number("threshold", &m.Threshold)}
}

func (m Remedy) measured() bool {
	return m.Kind != WaitLonger && m.Kind != KeepLate && m.Kind != OtherPolicy
}

// Action says what to do: "wait 6 h".
func (m Remedy) Action() string {
	switch m.Kind {
	case Retrain:
		return "retrain on served rows"
	case Rethreshold:
		return "move the threshold to " + spellThreshold(m.Threshold)
	case MendSource:
		return "mend the source " + m.Target
	case MendFeature:
		return "mend the feature " + m.Target
	case WaitLonger:
		watermark, _ := span.Parse(m.Target) // it was written from one
		if watermark < m.Watermark {
			return "cut the watermark to " + span.Exact(watermark)
		}
		return "wait " + span.Exact(watermark)
	case KeepLate:
		return "keep late events, as " + m.Target + " does"
	}
	return "use the policy " + m.Target
}

// AllRemedies returns those of every pipeline: the ones that the run measured,
// and going over to another of its pipelines. There are none without a metric.
func (r *Run) AllRemedies() (all []Remedy) {
	if r.Method.Metric == "" {
		return nil
	}
	measured, peers := groupBy(r.Remedies, func(m Remedy) Pipeline { return m.Pipeline }), r.peers()
	for _, s := range r.Summary {
		all = append(append(all, measured[s.Pipeline]...), r.moves(s, peers, yardstick{r.Method, true})...)
	}
	return all
}

// remediesOf returns a pipeline's, with the greatest gain first. By the rows that differ, their figures are shares of rows.
func (r *Run) remediesOf(s Summary, y yardstick) []Remedy {
	remedies := r.moves(s, r.peers(), y)
	if y.byMetric {
		remedies = append(remedies, where(r.Remedies, func(m Remedy) bool { return m.Pipeline == s.Pipeline })...)
	}
	slices.SortStableFunc(remedies, func(a, b Remedy) int { return cmp.Compare(b.Gain, a.Gain) })
	return remedies
}

// peers holds the pipelines that could be run, by all but their watermark and by all but their policy.
type peers struct {
	watermarks, policies map[Pipeline][]Summary
	method               *Method
}

func (p Pipeline) anyWatermark() Pipeline { return Pipeline{p.Schedule, p.Delays, p.Policy, 0} }
func (p Pipeline) anyPolicy() Pipeline    { return Pipeline{p.Schedule, p.Delays, "", p.Watermark} }

func (r *Run) peers() peers {
	sound := where(r.Summary, func(s Summary) bool { return s.EdgeCutoffs == 0 && !r.holdsResults(s) })
	return peers{groupBy(sound, Summary.anyWatermark), groupBy(sound, Summary.anyPolicy), &r.Method}
}

// others returns the pipelines that differ from one only by their watermark, and only by their policy.
// A shorter watermark counts only where answers go out on time, and it costs less.
func (p peers) others(s Summary, y yardstick) (watermarks, policies []Summary) {
	known := func(o Summary) bool { return !math.IsNaN(y.cost(o)) }
	fresher := func(o Summary) bool { return p.method.schedule(s.Schedule).OnTime && y.cost(o) < y.cost(s) }
	return where(p.watermarks[s.anyWatermark()], func(o Summary) bool { return (o.Watermark > s.Watermark || fresher(o)) && known(o) }),
		where(p.policies[s.anyPolicy()], func(o Summary) bool { return o.Policy != s.Policy && known(o) })
}

// moves returns the best change of a pipeline's policy alone, and of its watermark alone. Where waiting holds the
// answer up, the longest wait is nearly always the cheapest, so the shortest that gains nine tenths as much is taken.
func (r *Run) moves(s Summary, p peers, y yardstick) (moves []Remedy) {
	watermarks, policies := p.others(s, y)
	if len(watermarks) > 0 {
		to := slices.MinFunc(watermarks, y.compare)
		if most := y.cost(s) - y.cost(to); most > 0 && !r.Method.schedule(s.Schedule).OnTime {
			to = watermarks[slices.IndexFunc(watermarks, func(o Summary) bool { return y.cost(s)-y.cost(o) >= 0.9*most })]
		}
		moves = append(moves, r.move(s, to, WaitLonger, span.Compact(to.Watermark), y))
	}
	if len(policies) > 0 {
		to, kind := slices.MinFunc(policies, y.compare), OtherPolicy
		if r.Method.policy(to.Policy).Kind == "kept" {
			kind = KeepLate
		}
		moves = append(moves, r.move(s, to, kind, to.Policy, y))
	}
	return moves
}

func (r *Run) move(from, to Summary, kind RemedyKind, target string, y yardstick) Remedy {
	m := Remedy{Pipeline: from.Pipeline, Kind: kind, Target: target, Gain: y.cost(from) - y.cost(to), AlertsBefore: from.Alerts, AlertsAfter: to.Alerts, Threshold: math.NaN()}
	if threshold := r.Method.schedule(from.Schedule).Threshold; threshold != nil {
		m.Threshold = *threshold
	}
	back := r.difference(to, from)
	if m.Before, m.After, m.Interval = from.DifferShare(), to.DifferShare(), back.Differ; y.byMetric {
		m.Before, m.After, m.Interval = from.MetricTrue+from.MetricChange, to.MetricTrue+to.MetricChange, r.Method.Losses(back.Change)
	}
	return m
}

// bestRemedy names the first of a pipeline's remedies whose gain is sure, if that is at least half of
// the greatest. Otherwise it names the one with the greatest, so that a sure trifle does not hide it.
func (y yardstick) bestRemedy(s Summary, remedies []Remedy) string {
	// Mending a feature shows where the loss lies, but is nothing that one can deploy.
	if remedies = where(remedies, func(m Remedy) bool { return m.Kind != MendFeature }); len(remedies) == 0 {
		return ""
	}
	m := remedies[max(0, slices.IndexFunc(remedies, func(m Remedy) bool { return m.Interval.Low > 0 && m.Gain >= remedies[0].Gain/2 }))]
	doubt := ""
	if crossesZero(m.Interval) {
		doubt = ", though that gain cannot be told from zero"
	}
	switch {
	case !(m.Gain > 0) || doubt != "" && m.Gain < y.cost(s)/10:
		return " No remedy that was tried has a gain that can be told from zero."
	case !y.byMetric:
		return fmt.Sprintf(" The best remedy is to %s, which leaves %s%s.", m.Action(), text.Percent(m.After), doubt)
	}
	words := fmt.Sprintf(" The best remedy is to %s, which wins back %s", m.Action(), estimate(m.Gain, m.Interval))
	if share := m.Gain / y.cost(s); share < 0.995 {
		words += fmt.Sprintf(", or %.0f%%", 100*share)
	}
	// A gain in recall can be bought with alerts, and one in precision by holding them back.
	if math.Abs(m.AlertsAfter-m.AlertsBefore) >= 1 {
		words += fmt.Sprintf(", with %s alerts in place of %s", wholeCount(m.AlertsAfter), wholeCount(m.AlertsBefore))
	}
	return words + doubt + "."
}

// untried names the remedies that a study of this kind could ask for, and did not.
func (r *Run) untried(s Summary) []string {
	var kinds []string
	offer := func(kind RemedyKind, fits bool) {
		if fits && !slices.ContainsFunc(r.Remedies, func(m Remedy) bool { return m.Kind == kind }) {
			kinds = append(kinds, string(kind))
		}
	}
	schedule := r.Method.schedule(s.Schedule)
	offer(Retrain, !schedule.TrainOnServed && (r.Method.Model == "boosted" || r.Method.Model == "scorer"))
	offer(Rethreshold, schedule.Threshold != nil)
	if kinds == nil {
		return nil
	}
	return []string{fmt.Sprintf("Learning from the rows as they were served may win some back. To measure it, list %s under remedies in the study.", text.List(kinds, "and"))}
}

// spellThreshold rounds down, so that the rows that are tied at a threshold still reach it.
func spellThreshold(x float64) string {
	const figures = 6
	if scale := math.Pow(10, figures-1-math.Floor(math.Log10(math.Abs(x)))); !math.IsInf(scale, 0) && scale > 0 {
		x = math.Floor(x*scale) / scale
	}
	return text.Number(x, figures)
}

func wholeCount(count float64) string { return text.Count(int64(math.Round(count))) }

// estimate spells a figure with its interval.
func estimate(x float64, in Interval) string { return text.Number(x, 2) + " " + bracketed(in) }

func bracketed(in Interval) string {
	if !in.Known() {
		return "(no interval)"
	}
	return fmt.Sprintf("(%s to %s)", text.Number(in.Low, 2), text.Number(in.High, 2))
}
