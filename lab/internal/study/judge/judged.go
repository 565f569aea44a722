package judge

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

// judged is the metric of each of a grouping's groups, on the true scores.
type judged struct {
	grouping *grouping
	decided  bool // it is given decisions, and not scores
	pool     *parallel.Pool
	metrics  []*metrics.Group
	// For each part: the number of groups in which the metric is defined, as
	// they are and in each redraw, and the mean over them.
	defined []metrics.Values
	metric  []float64
	// draws holds the metric of each part in each redraw, end to end.
	draws []float64

	// For the slicing, if there is one.
	weights func() []float64
	undrawn func() []*metrics.Group
}

// judge returns nil for no grouping.
func (g *grouping) judge(ctx context.Context, pool *parallel.Pool, metric metrics.Metric, scores []float64) (*judged, error) {
	if g == nil {
		return nil, nil
	}
	j := &judged{grouping: g, decided: metric.Decided(), pool: pool, metrics: make([]*metrics.Group, len(g.groups))}
	j.weights = sync.OnceValue(func() []float64 { return j.cellWeights(metric.Ranks) })
	j.undrawn = sync.OnceValue(func() []*metrics.Group { return g.withoutRedraws(metric, scores) })
	err := pool.Each(ctx, len(g.groups), func(k int) error {
		group, redraws := g.groups[k], g.blocks.redraws
		if g.blocks.wholeCutoffs || g.weight[group.part] == nil {
			redraws = nil
		}
		j.metrics[k] = metrics.NewGroup(metric, redraws, group.known, rank.Gather(scores, group.rows))
		return nil
	})
	if err != nil {
		return nil, err
	}
	sums := j.newSums()
	j.defined = j.newSums()
	for k, group := range j.metrics {
		j.add(j.defined, k, group.True(), func(float64, float64) float64 { return 1 })
		j.add(sums, k, group.True(), func(value, _ float64) float64 { return value })
	}
	j.metric, j.draws = j.means(sums)
	return j, nil
}

func (j *judged) newSums() []metrics.Values {
	sums := make([]metrics.Values, len(j.grouping.names))
	for part, weight := range j.grouping.weight {
		if weight != nil {
			sums[part].Draws = make([]float64, len(weight))
		}
	}
	return sums
}

// add adds term(value, true value) of group k to its part's sums, wherever the metric is defined.
func (j *judged) add(sums []metrics.Values, k int, v metrics.Values, term func(value, truth float64) float64) {
	sum, truth := &sums[j.grouping.groups[k].part], j.metrics[k].True()
	if math.IsNaN(truth.Point) {
		return
	}
	point := term(v.Point, truth.Point)
	sum.Point += point
	for d := range sum.Draws {
		if j.grouping.blocks.wholeCutoffs {
			sum.Draws[d] += float64(point * float64(j.grouping.blocks.redraws.Weight(int(j.grouping.groups[k].known.Blocks[0]), d)))
		} else if !math.IsNaN(truth.Draws[d]) {
			sum.Draws[d] += term(v.Draws[d], truth.Draws[d])
		}
	}
}

// A judgedGroup is one group's moved rows, and its metric with them.
type judgedGroup struct {
	moved  moved
	values metrics.Values
}

// change judges an outcome and, if sliced, each slice of time. last, if not nil, remembers
// each group, for a pipeline that moves it alike. With no grouping there is no change.
func (j *judged) change(ctx context.Context, o outcome, last map[int]judgedGroup, sliced bool) (c measured, err error) {
	if j == nil {
		return c, nil
	}
	m := o.scores
	if j.decided {
		m = o.decisions
	}
	sums := j.newSums()
	c.groups = make([]float64, len(j.grouping.groups))
	order, start := rank.Group(rank.Gather(j.grouping.groupOf, m.rows), len(j.grouping.groups))
	var touched []int
	for k := range j.grouping.groups {
		if math.IsNaN(j.metrics[k].True().Point) {
			c.groups[k] = math.NaN()
		}
		if start[k] < start[k+1] {
			touched = append(touched, k)
		}
	}
	const batch = 64 // bounds the memory of the groups' redraws
	for ks := range slices.Chunk(touched, batch) {
		groups := make([]judgedGroup, len(ks))
		err := j.pool.Each(ctx, len(ks), func(i int) error {
			k, g := ks[i], &groups[i]
			mine := order[start[k]:start[k+1]]
			g.moved = moved{rank.Gather(j.grouping.at, rank.Gather(m.rows, mine)), rank.Gather(m.values, mine)}
			if before := last[k]; slices.Equal(before.moved.rows, g.moved.rows) && serve.SameValues(before.moved.values, g.moved.values) {
				g.values = before.values
			} else {
				g.values = j.metrics[k].With(g.moved.rows, g.moved.values)
			}
			return nil
		})
		if err != nil {
			return c, err
		}
		for i, k := range ks {
			c.groups[k] = groups[i].values.Point - j.metrics[k].True().Point
			j.add(sums, k, groups[i].values, func(value, truth float64) float64 { return value - truth })
			if last != nil && len(j.grouping.groups) <= batch {
				last[k] = groups[i]
			}
		}
	}
	if c.parts, c.draws = j.means(sums); sliced {
		c.cells, err = j.byCell(ctx, m, c.groups)
	}
	return c, err
}

// means divides each part's sums by the number of its groups in which the metric is defined.
func (j *judged) means(sums []metrics.Values) (points, draws []float64) {
	each := make([][]float64, len(sums))
	for part, sum := range sums {
		for d := range sum.Draws {
			sum.Draws[d] /= j.defined[part].Draws[d]
		}
		points, each[part] = append(points, sum.Point/j.defined[part].Point), sum.Draws
	}
	return points, joinDraws(each)
}
