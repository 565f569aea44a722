package metrics

import (
	"math"
	"slices"
)

// Values are a metric on the rows as they are, and in each redraw.
// They are NaN where it is undefined: with no weight, or for a metric that ranks, with no positive row
// (roc_auc needs a negative one too, and precision only an alert).
type Values struct {
	Point float64
	Draws []float64
}

// A Group is rows that are judged together, with their true scores.
type Group struct {
	scores []float64
	judge  judge
	truth  Values
	alerts bool
}

// A judge works out a metric with the scores of some rows, in ascending order, replaced.
type judge interface {
	with(rows []int32, scores []float64) Values
}

// Rows are all that a metric knows of some rows, but for their scores.
type Rows struct {
	Labels  []float64
	Weights []float64 // nil counts all alike
	Blocks  []int32   // in the redraws; not needed without any
}

func (r Rows) weight(row int) float64 {
	if r.Weights == nil {
		return 1
	}
	return r.Weights[row]
}

// NewGroup judges the true scores. It keeps its arguments, which must not change. Without redraws r may be nil.
func NewGroup(m Metric, r *Redraws, rows Rows, scores []float64) *Group {
	if r == nil {
		r = NewRedraws(0, 0, nil)
	}
	g := &Group{scores: scores, alerts: m.Alerts}
	switch {
	case m.decided:
		g.judge = newCounter(m, r, rows, scores)
	case !m.Ranks:
		g.judge = newAverager(m, r, rows, scores)
	case rows.Weights == nil && m.lanes != nil:
		g.judge = newRanker(m, r, rows.Labels, rows.Blocks, scores)
	default:
		g.judge = &weigher{m, r, rows, scores}
	}
	g.truth = g.judge.with(nil, nil)
	return g
}

// True is the metric on the true scores.
func (g *Group) True() Values { return Values{g.truth.Point, slices.Clone(g.truth.Draws)} }

// With is the metric with the scores of some rows, given in ascending order, replaced.
// It is exactly True if the ranking stays as it was. It is safe for concurrent use.
func (g *Group) With(rows []int32, scores []float64) Values {
	changed, to := make([]int32, 0, len(rows)), make([]float64, 0, len(rows))
	for i, row := range rows {
		if math.Float64bits(scores[i]) != math.Float64bits(g.scores[row]) {
			changed, to = append(changed, row), append(to, scores[i])
		}
	}
	if len(changed) == 0 {
		return g.True()
	}
	v := g.judge.with(changed, to)
	if !g.alerts {
		return v
	}
	// Scores that raise no alert have no precision, and that must not hide the loss.
	if math.IsNaN(v.Point) && !math.IsNaN(g.truth.Point) {
		v.Point = 0
	}
	for d, x := range v.Draws {
		if math.IsNaN(x) && !math.IsNaN(g.truth.Draws[d]) {
			v.Draws[d] = 0
		}
	}
	return v
}

// replaced returns a copy of all scores, with those of some rows replaced.
func replaced(all []float64, rows []int32, scores []float64) []float64 {
	all = slices.Clone(all)
	for i, row := range rows {
		all[row] = scores[i]
	}
	return all
}

// An averager judges by a mean loss, which a changed row moves by its own difference.
type averager struct {
	metric        Metric
	redraws       *Redraws
	rows          Rows
	losses        []float64
	total, weight Values
}

func newAverager(m Metric, r *Redraws, rows Rows, scores []float64) *averager {
	a := &averager{metric: m, redraws: r, rows: rows, losses: make([]float64, len(scores))}
	weights := make([]float64, len(scores))
	for i, score := range scores {
		a.losses[i], weights[i] = a.loss(int32(i), score), rows.weight(i)
	}
	a.total, a.weight = r.total(rows.Blocks, a.losses), r.total(rows.Blocks, weights)
	return a
}

func (a *averager) loss(row int32, score float64) float64 {
	return float64(a.rows.weight(int(row)) * a.metric.loss(a.rows.Labels[row], score))
}

func (a *averager) with(rows []int32, scores []float64) Values {
	var blocks []int32
	changes, removed := make([]float64, len(rows)), 0.0
	for i, row := range rows {
		changes[i] = a.loss(row, scores[i]) - a.losses[row]
		removed += a.losses[row]
		if !a.redraws.none() {
			blocks = append(blocks, a.rows.Blocks[row])
		}
	}
	var v Values
	if removed < a.total.Point/2 || len(rows) == 0 {
		v = a.redraws.total(blocks, changes)
		v.Point += a.total.Point
		for d := range v.Draws {
			v.Draws[d] += a.total.Draws[d]
		}
	} else { // taking most of a sum away would leave its rounding errors behind
		losses := slices.Clone(a.losses)
		for i, row := range rows {
			losses[row] = a.loss(row, scores[i])
		}
		v = a.redraws.total(a.rows.Blocks, losses)
	}
	v.Point = a.metric.finish(v.Point / a.weight.Point)
	for d, sum := range v.Draws {
		v.Draws[d] = a.metric.finish(max(sum, 0) / a.weight.Draws[d])
	}
	return v
}

// total adds up values, plainly and with the weights of each redraw.
// Where there are more rows than blocks, each block's rows are added up first.
func (r *Redraws) total(blocks []int32, values []float64) Values {
	var v Values
	for _, x := range values {
		v.Point += x
	}
	if r.none() {
		return v
	}
	if n := len(r.seats); len(values) > n {
		all, totals := make([]int32, n), make([]float64, n)
		for i, b := range blocks {
			all[b] = b
			totals[b] += values[i]
		}
		blocks, values = all, totals
	}
	v.Draws = r.Sums(blocks, values)
	return v
}
