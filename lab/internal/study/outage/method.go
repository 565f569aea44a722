package outage

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/latelab/latelab/internal/quantile"
	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

const (
	// More seeds are drawn until an outage has struck in this many.
	enoughStruck = 12
	// Fewer seeds without a strike are no sign that outages miss a pipeline.
	enoughQuiet = 100
	// At most this many times the study's seeds are drawn.
	mostTimes = 10
)

// A Figure is one cost of a pipeline, with all that its interval is made from.
type Figure struct {
	OfMetric bool      // it is not a share of rows
	Mean     float64   // over seeds
	Draws    []float64 // the mean over seeds in each redraw of the entities; nil if there are none
	// Seeds holds each seed's own value, and SeedVariance is the mean of their [Variance]s.
	Seeds        []float64
	SeedVariance float64
	// Slices holds the mean over seeds in each slice of time, if the plan asks for that.
	Slices redraw.Series
	// Shorter is the same figure of the pipeline that bounds this one: see [Method.BoundedBy].
	Shorter *Figure
}

// Variance returns the variance of a figure over the redraws in which it is defined.
func Variance(draws []float64) float64 {
	defined := slices.DeleteFunc(slices.Clone(draws), math.IsNaN)
	if len(defined) < 2 {
		return math.NaN()
	}
	return stat.Variance(defined, nil)
}

func (f Figure) counted() float64 {
	return redraw.Counted(f.SeedVariance, Variance(f.Draws), len(f.Seeds))
}

// A Method takes all the intervals of one pipeline.
type Method struct {
	plan Plan
	// differ is of the share of rows that differ. It says whether there are intervals at all.
	differ        redraw.Estimate
	seeds, models int
	memory        float64
	counted       bool // whether the figures rest on differ.Outages
	shorter       *Method
}

// Settle completes a plan from the pipeline's share of rows that differ and its
// change in the metric, for which the seeds met this many models.
func (p Plan) Settle(differ, change Figure, models int) Method {
	m := Method{plan: p, seeds: len(differ.Seeds), models: models, memory: 1}
	switch p.Over {
	case results.OverTime:
		m.memory = max(p.lookBack, differ.Slices.Memory(), change.Slices.Memory())
		m.differ.Outages, m.counted = p.exposure.Outages, !p.exposure.Countless
	case results.OverSeeds:
		m.differ.Outages, m.counted = redraw.Struck(differ.Seeds, math.Sqrt(differ.counted()*float64(m.seeds)))
		if m.differ.Outages == 0 {
			m.counted = m.seeds < enoughQuiet
		}
	default:
		return m
	}
	m.differ = m.estimate(differ)
	return m
}

// Unstruck reports whether outages could hurt the pipeline, though none has. It then has no intervals of its own.
func (m Method) Unstruck() bool { return m.differ.Lack == redraw.FewOutages }

// Struck reports whether the pipeline's intervals allow for outages that have hurt it.
func (m Method) Struck() bool { return m.plan.Over != "" && m.differ.Known() && m.differ.Outages > 0 }

// BoundedBy gives intervals to a pipeline that is unstruck, from its policy at a shorter watermark that is struck.
// Outages strike a longer wait no more often and no harder, so it gets the shorter one's allowance for them.
func (m Method) BoundedBy(shorter Method) Method {
	m.shorter, m.differ.Lack, m.differ.Blocks = &shorter, "", shorter.differ.Blocks
	return m
}

func (m Method) figure(f Figure) redraw.Figure {
	if m.plan.Over == results.OverSeeds {
		return redraw.Figure{Series: redraw.Series{Values: f.Seeds}, BySeed: true, Models: m.models, Counted: f.counted()}
	}
	figure := redraw.Figure{Series: f.Slices, Memory: m.memory}
	if f.OfMetric {
		figure.Worse = m.plan.exposure.Worse(m.plan.lookBack == 0)
	}
	return figure
}

func (m Method) estimate(f Figure) redraw.Estimate {
	e := m.figure(f).Estimate()
	if m.shorter != nil {
		bound := m.shorter.estimate(*f.Shorter)
		e.Low, e.High = bound.Widen(e.Mean, e.Low, e.High)
		e.Lack = cmp.Or(e.Lack, bound.Lack)
		return e
	}
	if e.Outages = m.differ.Outages; m.counted {
		return e.RestingOn(m.differ.Outages)
	}
	return e
}

// Seeds returns how many seeds the pipeline should have in all, in a study that
// states this many: twice as many as now while too few are struck, up to a limit.
func (m Method) Seeds(stated int) int {
	if m.plan.Over != results.OverSeeds || m.differ.Outages >= enoughStruck {
		return m.seeds
	}
	return max(m.seeds, min(2*m.seeds, mostTimes*stated, study.MaxSeeds/stated*stated))
}

// Interval returns a figure's interval, and if that is withheld, why.
func (m Method) Interval(f Figure) (results.Interval, redraw.Lack) {
	none := results.NoInterval()
	low, high := quantile.Middle(f.Draws)
	if m.plan.byTime && f.Slices.Values != nil {
		low, high = f.Mean, f.Mean
	}
	switch {
	case !m.differ.Known():
		return none, m.differ.Lack
	case m.plan.Over == "" || math.IsNaN(low):
		return results.Interval{Low: low, High: high}, ""
	}
	e := m.estimate(f)
	low, high = e.Widen(f.Mean, low, high)
	return results.Interval{Low: low, High: high}, e.Lack
}

// Spread returns the intervals of some rows: all, or a segment's.
func (m Method) Spread(differ, change Figure, rows int) results.Spread {
	s := results.Spread{Over: m.plan.Over, ChangeDraws: change.Draws, DifferDraws: differ.Draws}
	var differLack, changeLack redraw.Lack
	s.Differ, differLack = m.Interval(differ)
	s.Change, changeLack = m.Interval(change)
	if math.IsNaN(change.Mean) { // the rows can be judged without a metric
		changeLack = ""
	}
	if lack := cmp.Or(differLack, changeLack); lack != "" {
		none := results.NoInterval()
		s.Differ, s.Change, s.CannotTell = none, none, string(lack)
	}
	s.Differ = s.Differ.OfRows(rows)
	return s
}

// Series returns what a comparison needs of the pipeline, if anything.
func (m Method) Series(p results.Pipeline, differ, change Figure) (results.Series, bool) {
	d, c := m.figure(differ), m.figure(change)
	return results.Series{
		Pipeline: p, Over: cmp.Or(m.plan.Over, results.OverTime), MetricChange: c.Values, DifferShare: d.Values,
		ChangeWeights: c.Weights, DifferWeights: d.Weights, Memory: d.Memory, Models: d.Models, ChangeCounted: c.Counted, DifferCounted: d.Counted, ChangeWorse: c.Worse,
	}, m.plan.Over != "" || m.plan.Sliced
}
