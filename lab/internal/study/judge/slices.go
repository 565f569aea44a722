package judge

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/study/outage"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

// This file measures costs in each slice of time, for intervals that allow for outages.

// A slicing cuts each part of a grouping into slices of time. A cell is one slice
// of one part; a list by cell holds each part's slices, end to end.
type slicing struct {
	count  int // of slices
	pooled bool
	cellOf []int32   // by row
	rows   []float64 // by cell
}

func newSlicing(t *serve.Table, g *grouping, s outage.Slices) *slicing {
	cut := &slicing{count: s.Count, pooled: t.Pooled, cellOf: make([]int32, t.Len()), rows: make([]float64, len(g.names)*s.Count)}
	for row, part := range g.partOf {
		cell := part*int32(s.Count) + s.OfCutoff[t.Cutoff[row]]
		cut.cellOf[row] = cell
		cut.rows[cell]++
	}
	return cut
}

// of returns one part's cells from a list by cell.
func (s *slicing) of(cells []float64, part int) []float64 {
	return cells[part*s.count:][:s.count:s.count]
}

// cellWeights returns how much each cell counts in its part's metric: the number
// of its cutoffs at which that is defined or, if rows are pooled, its share of
// them. In a metric that ranks, the positive rows count as much as all rows together.
func (j *judged) cellWeights(ranks bool) []float64 {
	s := j.grouping.slicing
	weights := make([]float64, len(s.rows))
	for k, g := range j.grouping.groups {
		switch {
		case math.IsNaN(j.metrics[k].True().Point):
		case !s.pooled:
			weights[s.cellOf[g.rows[0]]]++
		default:
			rows, positives := float64(len(g.rows)), floats.Sum(g.known.Labels)
			for i, row := range g.rows {
				weight := 1 / rows
				if ranks {
					weight = (weight + g.known.Labels[i]/positives) / 2
				}
				weights[s.cellOf[row]] += weight
			}
		}
	}
	return weights
}

// byCell returns the change in each cell, where m made these changes in the groups.
func (j *judged) byCell(ctx context.Context, m moved, groups []float64) ([]float64, error) {
	if j.grouping.slicing.pooled {
		return j.pooledByCell(ctx, m)
	}
	changes := make([]float64, len(j.grouping.slicing.rows))
	for k, g := range j.grouping.groups {
		if !math.IsNaN(groups[k]) {
			changes[j.grouping.slicing.cellOf[g.rows[0]]] += groups[k]
		}
	}
	for cell, cutoffs := range j.weights() {
		changes[cell] /= cutoffs
	}
	return changes, nil
}

// pooledByCell moves one cell's scores at a time, and scales the change up to
// what it would be if all of the part's rows were like that cell's. Judging a
// cell by itself would not do: an outage also moves its rows past those of other times.
func (j *judged) pooledByCell(ctx context.Context, m moved) ([]float64, error) {
	s, undrawn := j.grouping.slicing, j.undrawn()
	changes := make([]float64, len(s.rows))
	order, start := rank.Group(rank.Gather(s.cellOf, m.rows), len(changes))
	return changes, j.pool.Each(ctx, len(changes), func(cell int) error {
		// Pooled rows have one group for each part.
		part, mine := cell/s.count, order[start[cell]:start[cell+1]]
		with := undrawn[part].With(rank.Gather(j.grouping.at, rank.Gather(m.rows, mine)), rank.Gather(m.values, mine))
		changes[cell] = (with.Point - undrawn[part].True().Point) / j.weights()[cell]
		return nil
	})
}

// withoutRedraws judges each group's true scores again, for changes that need no redraws.
func (g *grouping) withoutRedraws(metric metrics.Metric, scores []float64) []*metrics.Group {
	groups := make([]*metrics.Group, len(g.groups))
	for k, group := range g.groups {
		groups[k] = metrics.NewGroup(metric, nil, group.known, rank.Gather(scores, group.rows))
	}
	return groups
}
