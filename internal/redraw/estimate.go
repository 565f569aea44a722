// Package redraw says how far a figure might move when lateness comes in outages.
//
// Redrawing entities takes the outages of a log as given. This package adds
// what they leave to chance: it finds the outages in a log's lags ([Lags]),
// measures how a figure varies between blocks of time ([OverTime]) or between
// draws of simulated delays ([OverSeeds]), and joins that to the interval over
// entities ([Estimate.Widen]). Where there is too little to go by, it says so.
//
// Outages are sought in a sample of up to 50,000 lags, where the slow ones of different
// entities bunch together in time. A pipeline keeps the interval over entities alone if its
// watermark is well beyond the outages seen, or if its lateness only ripples by less than 5%.
//
// A long outage can cost a metric far more than its length suggests. So with fewer than 10
// outages, the metric's allowance for a worse one is multiplied by 10 over their number. Under
// kept it grows by up to 1.6 times more if their lengths differ. A watermark that no outage
// struck gets the allowance of the nearest shorter one that was struck.
//
// If a simulated outage struck a pipeline in fewer than 12 seeds, more delays are drawn for the
// models that the run already has. Each entity's own luck shows both between seeds and between
// entities, and is counted once.
package redraw

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// An interval needs at least MinBlocks. Below MinOutages it is little more than a bound.
const (
	MinBlocks  = 5
	MinOutages = 4
)

// A Lack is why there is no interval. Its values are stable codes.
type Lack string

// What a log, or a set of seeds, can lack.
const (
	FewBlocks  Lack = "too_few_blocks"
	FewOutages Lack = "too_few_outages"
)

// An Estimate is the long-run mean of a figure, with a 95% interval.
type Estimate struct {
	Mean      float64
	Low, High float64 // NaN if something lacks
	Blocks    int     // of time, or of seeds
	Outages   int     // that the figure rests on, where they were counted

	Lack Lack
	// Times is how many times as much log, or as many seeds, would make up for the
	// lack. It is +Inf if no amount would.
	Times float64
}

// Known reports whether there is an interval.
func (e Estimate) Known() bool { return e.Lack == "" }

// lacking returns e without an interval.
func (e Estimate) lacking(lack Lack, times float64) Estimate {
	e.Low, e.High, e.Lack, e.Times = math.NaN(), math.NaN(), lack, times
	return e
}

// fewOutages returns e without an interval, as it has too few of them.
func (e Estimate) fewOutages() Estimate {
	// A log that holds twice the least on average seldom falls short.
	return e.lacking(FewOutages, max(2*MinOutages/float64(max(1, e.Outages)), e.Times))
}

// RestingOn returns e as a figure that this many outages made. With none, nothing says what one costs.
func (e Estimate) RestingOn(outages int) Estimate {
	if e.Outages = outages; outages == 0 && e.Known() {
		return e.fewOutages()
	}
	// Where outages are rare, only the logs that had more than their share get this
	// far. So with few, the end nearer to no cost moves up to twice as far out.
	barely := min(1, math.Pow(MinOutages/float64(outages), 2))
	if e.Low > 0 {
		e.Low = max(0, e.Low-float64(barely*(e.Mean-e.Low)))
	} else if e.High < 0 {
		e.High = min(0, e.High+float64(barely*(e.High-e.Mean)))
	}
	return e
}

// Why says what a log that covers this much time lacks, and how long it would have to be.
func (e Estimate) Why(covered time.Duration) string {
	if math.IsInf(e.Times, 1) {
		return "a feature has no limit on how far it looks back, so what an outage drops is missed for good, and no stretch of the log is a fresh try"
	}
	needed := Length(span.FromSeconds(covered.Seconds() * e.Times))
	switch {
	case e.Lack == FewBlocks:
		return fmt.Sprintf("an interval needs %d blocks of time, each longer than an outage's effect lasts, and %s give only %d; it takes about %s",
			MinBlocks, Length(covered), e.Blocks, needed)
	case e.Outages == 0:
		return fmt.Sprintf("the log has outages that could do harm, but none happened to in %s; it takes %s or more", Length(covered), needed)
	}
	return fmt.Sprintf("the figure rests on only %s in %s, and an interval needs %d; it takes about %s",
		text.Plural(e.Outages, "outage"), Length(covered), MinOutages, needed)
}

// NoneSeen is what stands beside an interval from a log without outages.
func NoneSeen(covered time.Duration) string { return "no outage seen in " + Length(covered) }

// Length spells a stretch of log, in whole days if it is long.
func Length(d time.Duration) string {
	if d < 2*span.Day {
		return span.Words(d)
	}
	return text.Plural(int(math.Round(float64(d)/float64(span.Day))), "day")
}

// Widen joins e to an interval of the same figure that comes from another
// source of chance. On each side of the figure, the two reaches add as squares.
func (e Estimate) Widen(figure, low, high float64) (wideLow, wideHigh float64) {
	below := math.Hypot(e.Mean-e.Low, max(0, figure-low))
	above := math.Hypot(e.High-e.Mean, max(0, high-figure))
	return figure - below, figure + above
}

// A block is a part of a figure that is independent of the other parts.
type block struct{ sum, weight float64 }

// shifts returns the mean of the blocks, and how far each block moves it.
func shifts(blocks []block) (mean float64, moved []float64) {
	var all block
	for _, b := range blocks {
		all.sum += b.sum
		all.weight += b.weight
	}
	mean = all.sum / all.weight
	for _, b := range blocks {
		moved = append(moved, (b.sum-float64(mean*b.weight))/(all.weight-b.weight))
	}
	return mean, moved
}

// jackknife returns the variance of a mean, from how far each block moves it.
func jackknife(moved []float64) float64 {
	squares := 0.0
	for _, m := range moved {
		squares += float64(m * m)
	}
	return squares * float64(len(moved)-1) / float64(len(moved))
}

// student returns Student's interval for a mean with this variance.
//
// The cost of outages is skewed: a log that met few of them has both a low mean
// and a low variance, and Student's interval then ends too soon. So the side of
// the most extreme block allows for one more block that was not seen, as Fay and
// Feuer's interval for a sum of rare counts does. Its size is three times the
// amount by which that extreme outdoes the other side's, and so is little without
// skew. What of the extreme is beyond one and a half times the other side's is
// taken for an outage's own cost, and counts worse times as much.
func student(mean, variance float64, moved []float64, worse float64) Estimate {
	var least, most float64
	for _, m := range moved {
		least, most = min(least, m), max(most, m)
	}
	t := distuv.StudentsT{Sigma: 1, Nu: float64(len(moved) - 1)}.Quantile(0.975)
	reach := func(extra float64) float64 { return extra + float64(t*math.Sqrt(variance+float64(extra*extra))) }
	outage := max(0, most+float64(1.5*least)) + min(0, least+float64(1.5*most))
	skew := 3 * (most + least + float64((worse-1)*outage))
	return Estimate{Mean: mean, Low: mean - reach(max(0, -skew)), High: mean + reach(max(0, skew)), Blocks: len(moved)}
}
