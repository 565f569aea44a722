package results

import (
	"cmp"
	"math"

	"github.com/latelab/latelab/internal/quantile"
	"github.com/latelab/latelab/internal/redraw"
)

// A side is one of the two pipelines of a difference.
type side struct {
	run *Run
	Summary
}

// A cost is one of a side's two figures, with all that is known of its spread.
type cost struct {
	figure   float64
	interval Interval
	draws    []float64
	series   redraw.Figure // with no values if the run has none
	widened  bool          // whether interval allows for the series
}

func (s side) costs() (change, differ cost) {
	series, rows := s.run.seriesOf(s.Pipeline), float64(s.Rows)
	return cost{s.MetricChange, s.Change, s.ChangeDraws, series.change(), s.Over != ""},
		cost{s.DifferShare(), Interval{s.Differ.Low / rows, s.Differ.High / rows}, s.DifferDraws, series.differ(), s.Over != ""}
}

// difference is between two pipelines of the run.
func (r *Run) difference(from, to Summary) Difference { return between(side{r, from}, side{r, to}) }

func between(from, to side) Difference {
	d := Difference{
		From: from.Pipeline, To: to.Pipeline, Simulated: from.Simulated || to.Simulated,
		MetricChange: to.MetricChange - from.MetricChange, DifferShare: to.DifferShare() - from.DifferShare(), MetricTrue: to.MetricTrue - from.MetricTrue,
		Paired: from.run.sharesRows(to.run, from.Pipeline, to.Pipeline), CannotTell: cmp.Or(from.CannotTell, to.CannotTell),
	}
	fromChange, fromDiffer := from.costs()
	toChange, toDiffer := to.costs()
	// Two schedules of one run have periods of their own.
	samePeriods := from.run != to.run || from.Schedule == to.Schedule
	switch {
	case d.CannotTell != "":
		d.Change, d.Differ = NoInterval(), NoInterval()
	case d.Paired:
		d.Change, d.Differ = pairedGap(fromChange, toChange, samePeriods), pairedGap(fromDiffer, toDiffer, samePeriods)
	default:
		d.Change, d.Differ = unpairedGap(fromChange, toChange), unpairedGap(fromDiffer, toDiffer)
	}
	if from.run != to.run && d.TruthsDiffer() {
		d.MetricChange, d.Change = d.MetricChange+d.MetricTrue, servedGap(from, to, d)
	}
	if from.run.Method.MetricName() != to.run.Method.MetricName() {
		d.MetricChange, d.MetricTrue, d.Change = math.NaN(), math.NaN(), NoInterval()
	}
	return d
}

// servedGap returns the interval of the difference in what two runs serve, where their
// metrics differ on true features too. d is the difference in what lateness does.
func servedGap(from, to side, d Difference) Interval {
	switch {
	case !d.Change.Known():
	case len(from.ChangeDraws) == 0 && len(to.ChangeDraws) == 0 && d.Paired: // time stands in for the entities
		e := redraw.OverTime(trueGaps(from, to))
		low, high := e.Widen(d.MetricChange, d.Change.Low, d.Change.High)
		return Interval{low + d.MetricTrue, high + d.MetricTrue}
	case d.Paired:
		return pairedGap(from.served(), to.served(), true)
	default:
		return unpairedGap(from.served(), to.served())
	}
	return NoInterval()
}

// served returns the metric of what the pipeline serves.
func (s side) served() cost {
	c, _ := s.costs()
	c.figure, c.draws = c.figure+s.MetricTrue, make([]float64, min(len(s.TrueDraws), len(s.ChangeDraws)))
	for i := range c.draws {
		c.draws[i] = s.TrueDraws[i] + s.ChangeDraws[i]
	}
	if len(c.draws) == 0 { // the run did not keep them
		c.draws = []float64{math.NaN()}
	}
	if c.interval.Low, c.interval.High = quantile.Middle(c.draws); c.widened {
		c.interval.Low, c.interval.High = c.series.Estimate().Widen(c.figure, c.interval.Low, c.interval.High)
	}
	return c
}

// trueGaps returns the difference on true features in each period of two pipelines that have the same, and its memory.
func trueGaps(from, to side) (gaps redraw.Series, memory float64) {
	periods := func(s side) []CutoffFigures {
		return where(s.run.PerCutoff, func(c CutoffFigures) bool { return c.Pipeline == s.Pipeline })
	}
	theirs := periods(to)
	for i, c := range periods(from) {
		gaps.Values = append(gaps.Values, theirs[i].MetricTrue-c.MetricTrue)
	}
	return gaps, gaps.Memory()
}

// pairedGap returns the interval of to − from over the same redraws. If either
// allows for outages then so does it: period by period or seed by seed if it can.
func pairedGap(from, to cost, samePeriods bool) Interval {
	gap, in := to.figure-from.figure, paired(from.draws, to.draws)
	if from.widened && to.widened && len(from.draws)+len(to.draws) == 0 && !math.IsNaN(gap) { // time stands in for the entities
		in = Interval{gap, gap}
	}
	widen := func(e redraw.Estimate) { in.Low, in.High = e.Widen(gap, in.Low, in.High) }
	if (from.widened || to.widened) && (samePeriods || to.series.BySeed) && to.series.Pairs(from.series) {
		widen(to.series.Minus(from.series).Estimate())
		return in
	}
	if from.widened {
		widen(from.series.Estimate().Negated())
	}
	if to.widened {
		widen(to.series.Estimate())
	}
	return in
}

// paired returns the 2.5th and 97.5th percentiles of to − from, over the
// redraws in which both have a value.
func paired(from, to []float64) Interval {
	gaps := make([]float64, min(len(from), len(to)))
	for i := range gaps {
		gaps[i] = to[i] - from[i]
	}
	low, high := quantile.Middle(gaps)
	return Interval{low, high}
}

// unpairedGap returns the interval of to − from, as if the two were independent.
func unpairedGap(from, to cost) Interval {
	subtracted := redraw.Estimate{Mean: from.figure, Low: from.interval.Low, High: from.interval.High}.Negated()
	low, high := subtracted.Widen(to.figure, to.interval.Low, to.interval.High)
	return Interval{low - from.figure, high - from.figure}
}

// TruthsDiffer reports whether the two sides score differently even with no late event.
func (d Difference) TruthsDiffer() bool {
	const noise = 1e-12 // of a mean over another number of seeds
	return math.Abs(d.MetricTrue) > noise
}
