package redraw

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/latelab/latelab/internal/quantile"
)

// farAbove is how many standard deviations of its own noise put a value beyond chance.
const farAbove = 5

// A Run is the periods from From up to, but without, To.
type Run struct{ From, To int }

// Raised returns the runs of periods that lose far more of their events than is
// usual: over twice the median period's share, and beyond chance.
func Raised(lost, events []float64) []Run {
	usual := quantile.Of(shares(lost, events).Values, 0.5)[0]
	var runs []Run
	for i := range lost {
		expected := usual * events[i]
		if !(lost[i] > min(2*expected, (expected+events[i])/2) && lost[i] > expected+farAbove*math.Sqrt(expected+1)) {
			continue
		}
		if last := len(runs) - 1; last >= 0 && runs[last].To == i {
			runs[last].To++
		} else {
			runs = append(runs, Run{i, i + 1})
		}
	}
	return runs
}

func shares(lost, events []float64) Series {
	values := make([]float64, len(lost))
	for i := range values {
		values[i] = lost[i] / events[i]
	}
	return Series{values, events}
}

// Share estimates the long-run share of events that are lost, from the counts
// in each of a run of equal periods. Its outages are the [Raised] runs.
func Share(lost, events []float64) Estimate {
	series := shares(lost, events)
	e := OverTime(series, series.Memory())
	runs := Raised(lost, events)
	var allLost, allEvents, lostInRuns float64
	for i := range lost {
		allLost += lost[i]
		allEvents += events[i]
	}
	for _, run := range runs {
		for _, n := range lost[run.From:run.To] {
			lostInRuns += n
		}
	}
	e.Outages = len(runs)
	if rests := lostInRuns > allLost/2; rests && len(runs) < MinOutages {
		e = e.fewOutages()
	} else if rests {
		e = e.RestingOn(len(runs))
	}
	if e.Known() {
		// Blocks that lost nothing do not vary, but even events that are lost one by one leave this much open.
		poisson := distuv.ChiSquared{K: 2 * (allLost + 1)}.Quantile(0.975) / 2
		e.Low, e.High = max(0, e.Low), min(1, max(e.High, poisson/allEvents))
	}
	return e
}

// Struck counts the draws of the delays in which an outage struck: those whose
// figure is far above that of the quiet draws. noise is the standard deviation
// that entities' own luck gives one draw's figure.
//
// matter is false if those draws make less than half of the figure's variance,
// so that their number is of no concern.
func Struck(values []float64, noise float64) (struck int, matter bool) {
	quiet := quantile.Of(values, 0.25)[0]
	var ofStruck, ofAll float64
	for _, value := range values {
		square := float64((value - quiet) * (value - quiet))
		ofAll += square
		if value > quiet+farAbove*noise {
			struck++
			ofStruck += square
		}
	}
	return struck, ofStruck > ofAll/2
}
