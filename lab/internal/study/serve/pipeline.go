package serve

import (
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/timeline"
	"github.com/latelab/latelab/lab/internal/study/own"
)

// A Pipeline is what one policy and watermark make of a schedule in one world.
// Its rows are those that differ from the truth, rising.
type Pipeline struct {
	Test  Rows
	Train Rows  // if anything is learned from what was served
	Final *Rows // nil unless results are corrected

	Missing     Units
	Corrections float64 // NaN if they cannot be counted
	State       float64 // NaN if it is not known
	// Waits and Overdue are as in a [Part], of the source that takes longest.
	Waits, Overdue []int64

	test     *Table
	byLookup []Rows
	withTrue []Rows // by source, if the user's code builds the rows
}

// Pipeline puts the results of all shards together, in their order.
func (sc *Schedule) Pipeline(ctx context.Context, results []*Result) (*Pipeline, error) {
	p := &Pipeline{test: sc.Test, State: state(results)}
	parts, missing := make([][]Part, len(sc.Test.lookups)), make([][]Missing, len(sc.Test.lookups))
	corrected := false
	for _, result := range results {
		for _, part := range result.Parts {
			if part.Schedule == sc.Place {
				parts[part.Lookup], missing[part.Lookup] = append(parts[part.Lookup], part), append(missing[part.Lookup], part.Missing)
				p.Corrections, corrected = p.Corrections+float64(part.Corrections), corrected || part.Corrected
				p.Waits, p.Overdue = longest(p.Waits, part.Waits), longest(p.Overdue, part.Overdue)
			}
		}
	}
	p.Missing = sc.total(missing)
	if sc.Test.own != nil { // which events a row takes is not known
		p.Corrections = math.NaN()
	}
	var failed error
	build := func(t *Table, of func(Part) Rows) (rows Rows) {
		if failed == nil {
			rows, failed = t.build(ctx, gather(parts, of))
		}
		return rows
	}
	p.byLookup = gather(parts, func(part Part) Rows { return part.Test })
	if sc.Test.own == nil {
		p.Test = sc.Test.combine(p.byLookup)
	} else {
		p.Test, p.withTrue, failed = sc.Test.buildOwn(ctx, p.byLookup, len(parts) > 1)
	}
	if sc.Train != nil {
		p.Train = build(sc.Train, func(part Part) Rows { return part.Train })
	}
	if corrected {
		p.Final = new(build(sc.Test, func(part Part) Rows { return part.Final }))
	}
	return p, failed
}

// gather joins some rows of each lookup's shards.
func gather(parts [][]Part, of func(Part) Rows) (byLookup []Rows) {
	for _, shards := range parts {
		var rows []Rows
		for _, part := range shards {
			rows = append(rows, of(part))
		}
		joined := join(rows)
		if len(rows) == 1 {
			joined.sight = rows[0].sight
		}
		byLookup = append(byLookup, joined)
	}
	return byLookup
}

// build makes whole rows of what each lookup gave.
func (t *Table) build(ctx context.Context, byLookup []Rows) (Rows, error) {
	if byLookup[0].sight == nil {
		return t.combine(byLookup), nil
	}
	rows, _, err := t.buildOwn(ctx, byLookup, false)
	return rows, err
}

// buildOwn is build for the user's code. With bySource it also gives what [Pipeline.WithTrue] does.
func (t *Table) buildOwn(ctx context.Context, byLookup []Rows, bySource bool) (rows Rows, withTrue []Rows, err error) {
	var sights []own.Sight
	for _, rows := range byLookup {
		sights = append(sights, *rows.sight)
	}
	served, mended, err := t.own.Serve(ctx, t.Frame, sights, bySource)
	whole := func(r own.Rows) Rows {
		return Rows{Index: r.Index, Values: r.Values, Found: slices.Repeat([]bool{true}, len(r.Index))}
	}
	for _, r := range mended {
		withTrue = append(withTrue, whole(r))
	}
	rows = whole(served)
	rows.Lacking = make([]int32, rows.Len())
	for _, counted := range byLookup {
		for k, lacking := range counted.Lacking {
			if at, found := slices.BinarySearch(rows.Index, counted.Index[k]); found {
				rows.Lacking[at] += lacking
			}
		}
	}
	return rows, withTrue, err
}

// WithTrue returns the test rows that would still differ if one source were never late.
func (p *Pipeline) WithTrue(source int) Rows {
	if p.withTrue != nil {
		return p.withTrue[source]
	}
	byLookup := slices.Clone(p.byLookup)
	for k, lookup := range p.test.lookups {
		if lookup.Source == source {
			byLookup[k] = Rows{}
		}
	}
	return p.test.combine(byLookup)
}

func longest(a, b []int64) []int64 {
	if len(a) == 0 {
		return b
	}
	a = slices.Clone(a)
	for i := range b {
		a[i] = max(a[i], b[i])
	}
	return a
}

// state adds up the most windows that the job of each index holds.
func state(results []*Result) float64 {
	held := map[int]timeline.Held{}
	for _, result := range results {
		if !result.HeldKnown {
			return math.NaN()
		}
		held[result.Index] = held[result.Index].Add(result.Held)
	}
	sum := 0
	for _, index := range held {
		sum += index.Peak()
	}
	return float64(sum)
}
