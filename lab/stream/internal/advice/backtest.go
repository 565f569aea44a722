package advice

import (
	"fmt"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// backtest takes the advice of the periods so far, judges it on the next, and rolls on.
func (t *tuner) backtest(found answer) ([]results.Period, results.Backtest) {
	const fewest, mostChoices = 3, 30 // in a long log, one choice stands for several periods
	l, deployed := found.losses, found.losses.atMost(found.deployed.Job.Delay())
	periods, test := []results.Period{}, results.Backtest{PeriodS: t.timeline.period.Seconds()}
	var judged []count // by slice
	var chosen *point
	for i, next := 0, 0; i < t.timeline.periods; i++ {
		from, to := t.timeline.slicesOf(i)
		own := sum(deployed.slices[from:to])
		if own.outOf == 0 {
			continue
		}
		period := results.Period{Start: t.timeline.start(from), End: t.timeline.start(to), OutOf: own.outOf, DeployedLostShare: own.share()}
		if len(periods) > 0 && i >= next {
			chosen, next = new(t.holding(l, t.timeline.blocksBefore(from), 0)), i+t.timeline.periods/mostChoices
		}
		if chosen != nil {
			c := sum(chosen.slices[from:to])
			period.WatermarkS, period.Lost, period.LostShare, period.Held = new(chosen.delay.Seconds()), c.lost, c.share(), t.allows(c)
			judged = append(judged, chosen.slices[from:to]...)
			if test.Judged++; period.Held {
				test.Held++
			}
			if test.Worst == nil || period.LostShare > test.Worst.LostShare {
				test.Worst = &period
			}
		}
		periods = append(periods, period)
	}
	if test.LostShare = sum(judged).share(); len(periods) < fewest {
		test.TooShort = fmt.Sprintf("it has events in %s of %s, and a backtest needs %d.", text.Plural(len(periods), "period"), span.Words(t.timeline.period), fewest)
		test.IntervalNote = "cannot tell: the log is too short"
	} else {
		t.addInterval(&test, judged)
	}
	return periods, test
}

// addInterval says what share the rolling choice would lose in the long run.
func (t *tuner) addInterval(test *results.Backtest, judged []count) {
	covered := span.Duration(int64(len(judged)) * t.timeline.slice)
	lost, outOf, _ := series(judged)
	switch e := redraw.Share(lost, outOf); {
	case !e.Known():
		test.IntervalNote = "cannot tell: " + e.Why(covered)
	case e.Outages == 0:
		test.Low, test.High, test.IntervalNote = &e.Low, &e.High, redraw.NoneSeen(covered)
	default:
		test.Low, test.High = &e.Low, &e.High
	}
}

// series lists the counts that are not empty, and their indexes.
func series(counts []count) (lost, outOf []float64, indexes []int) {
	for i, c := range counts {
		if c.outOf > 0 {
			lost, outOf, indexes = append(lost, float64(c.lost)), append(outOf, float64(c.outOf)), append(indexes, i)
		}
	}
	return lost, outOf, indexes
}
