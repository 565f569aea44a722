package serve

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/timeline"
)

// A Pipeline is what one policy and watermark make of a schedule in one world.
// Its rows are those that differ from the truth, rising.
type Pipeline struct {
	Test        Rows
	Train       Rows  // if anything is learned from what was served
	Final       *Rows // nil unless results are corrected
	OnTime      *Rows // nil unless the study only assumes that the answer can wait
	Missing     Units
	Corrections int
	State       float64 // NaN if it is not known
	// Waits and Overdue are as in a [Part], of the source that takes longest.
	Waits, Overdue []int64

	test     *Table
	byLookup []Rows
}

// Pipeline puts the results of all shards together, in their order.
func (sc *Schedule) Pipeline(results []*Result) *Pipeline {
	p := &Pipeline{test: sc.Test, State: state(results)}
	parts, missing := make([][]Part, len(sc.Test.lookups)), make([][]Missing, len(sc.Test.lookups))
	corrected := false
	for _, result := range results {
		for _, part := range result.Parts {
			if part.Schedule == sc.Place {
				parts[part.Lookup], missing[part.Lookup] = append(parts[part.Lookup], part), append(missing[part.Lookup], part.Missing)
				p.Corrections, corrected = p.Corrections+part.Corrections, corrected || part.Corrected
				p.Waits, p.Overdue = longest(p.Waits, part.Waits), longest(p.Overdue, part.Overdue)
			}
		}
	}
	gather := func(of func(Part) Rows) (byLookup []Rows) {
		for _, shards := range parts {
			var rows []Rows
			for _, part := range shards {
				rows = append(rows, of(part))
			}
			byLookup = append(byLookup, join(rows))
		}
		return byLookup
	}
	p.byLookup, p.Missing = gather(func(part Part) Rows { return part.Test }), sc.total(missing)
	p.Test = sc.Test.combine(p.byLookup)
	if sc.servesTraining {
		p.Train = sc.Train.combine(gather(func(part Part) Rows { return part.Train }))
	}
	if corrected {
		p.Final = new(sc.Test.combine(gather(func(part Part) Rows { return part.Final })))
	}
	if sc.WaitAssumed() {
		p.OnTime = new(sc.Test.combine(gather(func(part Part) Rows { return part.OnTime })))
	}
	return p
}

// WithTrue returns the test rows that would still differ if one source were never late.
func (p *Pipeline) WithTrue(source int) Rows {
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
