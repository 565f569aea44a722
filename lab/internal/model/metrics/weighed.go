package metrics

import (
	"iter"
	"slices"

	"github.com/latelab/latelab/internal/rank"
)

// A weigher judges by order where rows have weights of their own, which the lanes of a ranker cannot hold.
type weigher struct {
	metric  Metric
	redraws *Redraws
	rows    Rows
	scores  []float64
}

func (k *weigher) with(rows []int32, scores []float64) Values {
	w := walk{metric: k.metric, rows: k.rows, ties: ties(replaced(k.scores, rows, scores)), lanes: 1}
	w.add = func(sums []float64, _ int32, x float64) { sums[0] += x }
	v, r := Values{Point: k.metric.weighed(w)[0]}, k.redraws
	for _, sheet := range r.sheets {
		w.lanes = r.lanes
		w.add = func(sums []float64, row int32, x float64) {
			r.kernels.addScaled(sums, sheet[r.seats[k.rows.Blocks[row]]:][:r.lanes], x)
		}
		v.Draws = append(v.Draws, k.metric.weighed(w)...)
	}
	v.Draws = v.Draws[:r.draws]
	return v
}

// ties yields the rows of each distinct score, highest first and NaN last.
func ties(scores []float64) iter.Seq[[]int32] {
	order := rank.Order(len(scores), func(row int) uint64 { return ^rank.Key(scores[row]) })
	return func(yield func([]int32) bool) {
		for from, to := 0, 0; from < len(order); from = to {
			for to < len(order) && rank.Key(scores[order[to]]) == rank.Key(scores[order[from]]) {
				to++
			}
			if !yield(order[from:to]) {
				return
			}
		}
	}
}

// A walk goes down a ranking in several draws at once, with a lane for each.
type walk struct {
	metric Metric
	rows   Rows
	ties   iter.Seq[[]int32]
	lanes  int
	add    func(sums []float64, row int32, x float64) // adds x, as often as each draw has the row
}

func (w walk) zeros() []float64 { return make([]float64, w.lanes) }

// weigh adds the weights of some rows to those of their classes.
func (w walk) weigh(rows []int32, positive, negative []float64) {
	for _, row := range rows {
		if w.rows.Labels[row] != 0 {
			w.add(positive, row, w.rows.weight(int(row)))
		} else {
			w.add(negative, row, w.rows.weight(int(row)))
		}
	}
}

// area sums a term over the scores that positive rows have. The term is given the weights of the positive and
// negative rows with that score, and of those above it. found and missed are the weights of all rows of each class.
func (w walk) area(term func(hits, misses, found, missed float64) float64) (area, found, missed []float64) {
	area, found, missed = w.zeros(), w.zeros(), w.zeros()
	hits, misses := w.zeros(), w.zeros()
	for tied := range w.ties {
		if !slices.ContainsFunc(tied, func(row int32) bool { return w.rows.Labels[row] != 0 }) {
			w.weigh(tied, nil, missed)
			continue
		}
		w.weigh(tied, hits, misses)
		for d := range area {
			if hits[d] > 0 {
				area[d] += term(hits[d], misses[d], found[d], missed[d])
			}
			found[d], missed[d], hits[d], misses[d] = found[d]+hits[d], missed[d]+misses[d], 0, 0
		}
	}
	return area, found, missed
}

func (w walk) averagePrecision() []float64 {
	area, found, _ := w.area(func(hits, misses, found, missed float64) float64 {
		return hits * (found + hits) / (found + hits + missed + misses)
	})
	for d := range area {
		area[d] /= found[d]
	}
	return area
}

func (w walk) rocAUC() []float64 {
	lost, found, missed := w.area(func(hits, misses, _, missed float64) float64 { return float64(hits * (missed + misses/2)) })
	for d := range lost {
		lost[d] = 1 - lost[d]/(found[d]*missed[d])
	}
	return lost
}

// queue judges the alerts of [Metric.Queue]. Each row takes one place in it, whatever its weight.
func (w walk) queue() []float64 {
	left, positives := w.zeros(), w.zeros()
	for row, label := range w.rows.Labels {
		if w.add(left, int32(row), 1); label != 0 {
			w.add(positives, int32(row), w.rows.weight(row))
		}
	}
	for d := range left {
		left[d] *= w.metric.alertRate
	}
	caught, raised, size, hits, misses := w.zeros(), w.zeros(), w.zeros(), w.zeros(), w.zeros()
	for tied := range w.ties {
		if slices.Max(left) <= 0 {
			break
		}
		w.weigh(tied, hits, misses)
		for _, row := range tied {
			w.add(size, row, 1)
		}
		for d := range left {
			caught[d] += catch(hits[d], size[d], left[d])
			raised[d] += catch(hits[d]+misses[d], size[d], left[d])
			left[d], size[d], hits[d], misses[d] = left[d]-size[d], 0, 0, 0
		}
	}
	for d := range caught {
		caught[d] = w.metric.ratio(caught[d], raised[d], positives[d])
	}
	return caught
}
