package delays

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/part"
	"github.com/latelab/latelab/internal/span"
)

// A study in shards gives a model only some of the log's events, with a
// [part.Stream] that tells of the rest. All that a model does with the whole
// log goes through this file.

// drawUnits returns a draw of d for each of e's units.
func drawUnits(d Distribution, r Rand, e *Events) []float64 {
	draws := make([]float64, e.Units)
	if p, ok := r.(*part.Stream); ok {
		fillPart(d, p, draws)
	} else {
		d.Fill(r, draws)
	}
	return draws
}

func fillPart(d Distribution, p *part.Stream, draws []float64) {
	if mixture, ok := d.(Mixture); ok {
		mixture.mix(draws, func(d Distribution, draws []float64) { fillPart(d, p, draws) })
		return
	}
	if p.Locate != nil {
		run := p.Run()
		d.Fill(run, draws)
		run.End()
		return
	}
	var batch [1024]float64
	next := 0
	for from := int64(0); from < p.Units; from += int64(len(batch)) {
		to := min(from+int64(len(batch)), p.Units)
		d.Fill(p.Stream, batch[:to-from])
		for ; next < len(draws) && p.Places[next] < to; next++ {
			draws[next] = batch[p.Places[next]-from]
		}
	}
}

// timeSpan returns the first and the last event time of the whole log.
func timeSpan(r Rand, e *Events) (from, to int64) {
	if p, ok := r.(*part.Stream); ok {
		return p.From, p.To
	}
	return slices.Min(e.Time), slices.Max(e.Time)
}

// place returns the number that one of e's units has in the whole log.
func place(r Rand, unit int) int {
	if p, ok := r.(*part.Stream); ok {
		return int(p.Places[unit])
	}
	return unit
}

// poolLags returns the lags of all units of the whole log, given those of e's.
func poolLags(r Rand, lags []int64) ([]int64, error) {
	if p, ok := r.(*part.Stream); ok {
		return p.Pool(lags)
	}
	return slices.Clone(lags), nil
}

// blockBounds cuts the whole log's units into blocks of time: block k has the
// units from bounds[k] to bounds[k+1].
func blockBounds(r Rand, e *Events, length time.Duration) (bounds []int64) {
	if p, ok := r.(*part.Stream); ok {
		return append(slices.Clone(p.Blocks[length]), p.Units)
	}
	blocks, end := span.Grid{Size: length}, span.Always
	for unit, first := range e.unitFirsts() {
		if e.Time[first] >= end {
			_, end = blocks.Cell(e.Time[first])
			bounds = append(bounds, int64(unit))
		}
	}
	return append(bounds, int64(e.Units))
}
