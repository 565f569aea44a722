package judge

import (
	"cmp"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

const (
	// Fewer blocks than minBlocks are not redrawn.
	minBlocks   = 20
	maxSegments = 200
)

// blocks are the sets of test rows that a redraw takes or leaves together.
type blocks struct {
	count   int
	ofRow   []int32
	redraws *metrics.Redraws // nil if there are too few, or no draws
	// wholeCutoffs says that a block is all rows of some cutoffs, so that a
	// redraw reweights the cutoffs and leaves each one's metric alone.
	wholeCutoffs bool
	// byTime says that there are too few entities to redraw, so that blocks of time stand in for them.
	byTime bool
}

// setBlocks numbers the blocks of all schedules together, so that one redraw
// weights every pipeline of the run alike.
func (j *Judge) setBlocks() {
	var (
		numbers [][]int64
		names   [][]string
	)
	for _, sc := range j.schedules {
		t, b := sc.test, &sc.blocks
		switch j.study.Redrawn() {
		case "entity":
			var entities []int64
			b.ofRow = make([]int32, t.Len())
			for row, entity := range t.Entity {
				if row == 0 || entity != t.Entity[row-1] {
					entities = append(entities, int64(entity))
				}
				b.ofRow[row] = int32(len(entities) - 1)
			}
			numbers = append(numbers, entities)
		case "day":
			starts, ofCutoff := t.Days()
			numbers, b.ofRow, b.wholeCutoffs = append(numbers, starts), rank.Gather(ofCutoff, t.Cutoff), !t.Pooled
		default:
			values := t.Category(j.study.Redraw)
			names, b.ofRow = append(names, values.Names), values.Of
		}
	}
	places, all := unite(numbers)
	if names != nil {
		places, all = unite(names)
	}
	redraws := sync.OnceValue(func() *metrics.Redraws { return metrics.NewRedraws(all, *j.study.Draws, j.pool) })
	for i, sc := range j.schedules {
		b := &sc.blocks
		b.count, b.ofRow = len(places[i]), rank.Gather(places[i], b.ofRow)
		if b.count >= minBlocks && *j.study.Draws > 0 {
			b.redraws = redraws()
		}
		b.byTime = b.count < minBlocks && *j.study.Draws > 0 && !j.study.RedrawStated()
	}
}

// unite returns the place of each element of the rising lists in their union, and its size.
func unite[K cmp.Ordered](lists [][]K) (places [][]int32, size int) {
	union := slices.Concat(lists...)
	slices.Sort(union)
	union = slices.Compact(union)
	for _, list := range lists {
		at, place := 0, make([]int32, len(list))
		for i, key := range list {
			for union[at] != key {
				at++
			}
			place[i] = int32(at)
		}
		places = append(places, place)
	}
	return places, len(union)
}

// weigh returns, for each redraw, the weight of the given rows, which count by their amounts, or once if those are nil.
func (b blocks) weigh(rows []int32, amounts []float64) []float64 {
	var (
		runs   []int32
		counts []float64
	)
	for k, row := range rows {
		if n := len(runs); n == 0 || runs[n-1] != b.ofRow[row] {
			runs, counts = append(runs, b.ofRow[row]), append(counts, 0)
		}
		counts[len(counts)-1] += amount(amounts, k)
	}
	return b.redraws.Sums(runs, counts)
}

// A grouping splits the test rows into parts, such as segments, and each part
// into groups that are judged apart, one for each cutoff unless the rows are
// pooled. A part's metric is the mean over its groups.
type grouping struct {
	blocks blocks
	names  []string // of the parts
	partOf []int32  // by row
	rows   [][]int32
	weight [][]float64 // of each part's rows, in each redraw; nil for a part with too few blocks

	groups      []group
	groupOf, at []int32 // each row's group, and its place there

	slicing *slicing // nil unless some pipeline's intervals allow for time
}

type group struct {
	part  int32
	rows  []int32
	known metrics.Rows
}

func newGrouping(t *serve.Table, weights []float64, b blocks, names []string, partOf []int32) *grouping {
	if partOf == nil {
		partOf = make([]int32, t.Len())
	}
	g := &grouping{blocks: b, names: names, partOf: partOf, weight: make([][]float64, len(names))}
	order, start := rank.Group(partOf, len(names))
	for part := range names {
		rows := order[start[part]:start[part+1]]
		g.rows = append(g.rows, rows)
		if b.redraws != nil && distinct(rank.Gather(b.ofRow, rows)) >= minBlocks {
			g.weight[part] = b.weigh(rows, nil)
		}
	}
	if t.Label == nil {
		return g
	}
	g.groupOf, g.at = make([]int32, t.Len()), make([]int32, t.Len())
	for part, rows := range g.rows {
		if t.Pooled {
			g.addGroup(t, weights, part, rows)
			continue
		}
		order, start := rank.Group(rank.Gather(t.Cutoff, rows), len(t.Cutoffs))
		for cutoff := range t.Cutoffs {
			if start[cutoff] < start[cutoff+1] {
				g.addGroup(t, weights, part, rank.Gather(rows, order[start[cutoff]:start[cutoff+1]]))
			}
		}
	}
	return g
}

func (g *grouping) addGroup(t *serve.Table, weights []float64, part int, rows []int32) {
	for k, row := range rows {
		g.groupOf[row], g.at[row] = int32(len(g.groups)), int32(k)
	}
	known := metrics.Rows{Labels: rank.Gather(t.Label, rows), Weights: rank.Gather(weights, rows), Blocks: rank.Gather(g.blocks.ofRow, rows)}
	g.groups = append(g.groups, group{int32(part), rows, known})
}

func amount(amounts []float64, k int) float64 {
	if amounts == nil {
		return 1
	}
	return amounts[k]
}

// tally returns how many of some rows each part holds, and their share of it in each redraw and,
// if sliced, in each slice of time. The rows count as for [blocks.weigh].
func (g *grouping) tally(rows []int32, amounts []float64, sliced bool) measured {
	order, start := rank.Group(rank.Gather(g.partOf, rows), len(g.names))
	m, draws := measured{parts: make([]float64, len(g.names))}, make([][]float64, len(g.names))
	for part, all := range g.weight {
		mine := order[start[part]:start[part+1]]
		for _, k := range mine {
			m.parts[part] += amount(amounts, int(k))
		}
		if all != nil {
			draws[part] = g.blocks.weigh(rank.Gather(rows, mine), rank.Gather(amounts, mine))
			floats.Div(draws[part], all)
		}
	}
	if m.draws = joinDraws(draws); sliced {
		m.cells = make([]float64, len(g.slicing.rows))
		for k, row := range rows {
			m.cells[g.slicing.cellOf[row]] += amount(amounts, k)
		}
		floats.Div(m.cells, g.slicing.rows)
	}
	return m
}

// weightsOf returns how much each row counts in the study's metric, or nil if all count alike.
func weightsOf(s *study.Study, t *serve.Table) ([]float64, error) {
	if !s.Labelled() || s.Metric.Weight == "" {
		return nil, nil
	}
	weights := t.Columns.Vector(dataset.Field{Name: s.Metric.Weight}, t.Len()).Numbers
	if row := slices.IndexFunc(weights, func(w float64) bool { return w < 0 || !isNumber(w) }); row >= 0 {
		return nil, s.Errorf("metric.weight", "a weight is a number from 0 up, but %s has %v in %q: derive a column that is one in every row", t.Describe(int32(row)), weights[row], s.Metric.Weight)
	}
	if slices.Max(weights) == 0 {
		return nil, s.Errorf("metric.weight", "%q is 0 in every test row, so none would count: name another column", s.Metric.Weight)
	}
	return weights, nil
}

func distinct(codes []int32) int {
	slices.Sort(codes)
	return len(slices.Compact(codes))
}

// group makes a schedule's groupings.
func (j *Judge) group(sc *schedule) error {
	t, all := sc.test, []string{""}
	weights, err := weightsOf(j.study, t)
	if err != nil {
		return err
	}
	sc.whole = newGrouping(t, weights, sc.blocks, all, nil)
	if t.Pooled && t.Label != nil {
		sc.days = newGrouping(t, weights, blocks{}, make([]string, len(t.Periods.Starts)), rank.Gather(t.Periods.OfCutoff, t.Cutoff))
	}
	if j.study.Segment == nil {
		return nil
	}
	names, of := segmentsOf(t, j.study.Segment)
	if len(names) > maxSegments {
		return j.study.Errorf("segment", "%q has %s, more than the limit of %d: derive a coarser column", study.SegmentName(j.study.Segment), text.Plural(len(names), "value"), maxSegments)
	}
	sc.segments = newGrouping(t, weights, sc.blocks, names, of)
	return nil
}

// segmentsOf numbers the combinations of some columns' values that the rows have, in alphabetical order.
func segmentsOf(t *serve.Table, columns []string) (names []string, of []int32) {
	combinations := [][]string{nil}
	of = make([]int32, t.Len())
	for _, column := range columns {
		values := t.Category(column)
		pairs, size := make([]int64, len(of)), int64(len(values.Names))
		for row := range of {
			pairs[row] = int64(of[row])*size + int64(values.Of[row])
		}
		var longer [][]string
		last := int64(-1)
		for _, row := range rank.By(pairs, nil) {
			if pairs[row] != last {
				last = pairs[row]
				longer = append(longer, append(slices.Clone(combinations[last/size]), values.Names[last%size]))
			}
			of[row] = int32(len(longer) - 1)
		}
		combinations = longer
	}
	for _, values := range combinations {
		names = append(names, study.SegmentName(values))
	}
	return names, of
}
