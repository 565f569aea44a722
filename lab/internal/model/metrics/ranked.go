package metrics

import (
	"math"
	"slices"
)

// Each metric that ranks stands here twice: plainly, for one set of weights, and for a tally's
// lanes at once, leaving the results in its area.

// weights gives each seat's weight in one draw. With nil, every row counts once.
type weights []uint8

func (w weights) of(seats []uint32) float64 {
	if w == nil {
		return float64(len(seats))
	}
	sum := 0
	for _, seat := range seats {
		sum += int(w[seat])
	}
	return float64(sum)
}

// between returns the rows that s adds to the step before it:
// the negatives with higher scores, and the negatives and positives with its own.
func (r *ranking) between(before, s step) (above, tied, hits []uint32) {
	return r.negatives[before.negatives:s.above], r.negatives[s.above:s.negatives], r.positives[before.positives:s.positives]
}

// averagePrecision is Σ (recall step × precision) over distinct scores, highest first.
func averagePrecision(r *ranking, w weights, _ float64) float64 {
	var area, found, missed float64
	var before step
	for _, s := range r.steps {
		hits := w.of(r.positives[before.positives:s.positives])
		found += hits
		missed += w.of(r.negatives[before.negatives:s.negatives])
		area += hits * found / max(found+missed, 1)
		before = s
	}
	return area / found
}

func averagePrecisionLanes(r *ranking, t *tally, _ float64) {
	var before step
	for _, s := range r.steps {
		misses, hits := r.negatives[before.negatives:s.negatives], r.positives[before.positives:s.positives]
		before = s
		if len(hits) > burst {
			t.add(t.seen, misses)
			for d, n := range t.count(hits) {
				t.seen[d] += n
				t.found[d] += n
				t.area[d] += precisionTerm(n, t.found[d], t.seen[d])
			}
			continue
		}
		if extra := len(misses) + len(hits) - burst; extra > 0 {
			t.add(t.seen, misses[:extra])
			misses = misses[extra:]
		}
		t.precisionStep(t.area, t.seen, t.found, t.sheet, misses, hits)
	}
	for d := range t.area {
		t.area[d] /= float64(t.found[d])
	}
}

// rocAUC is the chance that a positive row outranks a negative one, a tie counting half.
func rocAUC(r *ranking, w weights, _ float64) float64 {
	var lost, missed float64 // lost counts pairs in halves
	var before step
	for _, s := range r.steps {
		above, tied, hits := r.between(before, s)
		missed += w.of(above)
		lost += float64(w.of(hits) * (missed + missed + w.of(tied)))
		missed += w.of(tied)
		before = s
	}
	return 1 - lost/(2*w.of(r.positives)*w.of(r.negatives))
}

func rocAUCLanes(r *ranking, t *tally, _ float64) {
	lose := func(hits []uint32, halves float64) {
		for _, seat := range hits {
			t.addProduct(t.area, t.seen, t.sheet[seat:][:len(t.area)], halves)
		}
	}
	var before step
	for _, s := range r.steps {
		above, tied, hits := r.between(before, s)
		if t.add(t.seen, above); len(tied) == 0 {
			lose(hits, 2)
		} else {
			lose(hits, 1)
			t.add(t.seen, tied)
			lose(hits, 1)
		}
		before = s
	}
	t.add(t.seen, r.negatives[before.negatives:])
	t.add(t.found, r.positives)
	for d, lost := range t.area {
		t.area[d] = 1 - lost/(2*float64(t.found[d])*float64(t.seen[d]))
	}
}

// recall is the share of positive rows that raise an alert, when a stated share of all rows do.
// Rows tied at the threshold share the alerts that remain, pro rata.
func recall(r *ranking, w weights, alertRate float64) float64 {
	alerts := float64(alertRate * (w.of(r.negatives) + w.of(r.positives)))
	var caught, seen float64
	var before step
	for _, s := range r.steps {
		above, tied, hits := r.between(before, s)
		if seen += w.of(above); seen >= alerts {
			break
		}
		size := w.of(tied) + w.of(hits)
		caught += catch(w.of(hits), size, alerts-seen)
		seen += size
		before = s
	}
	return caught / w.of(r.positives)
}

// catch is how many of the hits among size tied rows raise an alert, when so many alerts are left.
func catch(hits, size, left float64) float64 {
	switch {
	case left >= size:
		return hits
	case left <= 0:
		return 0
	}
	return hits * left / size
}

func recallLanes(r *ranking, t *tally, alertRate float64) {
	t.add(t.found, r.positives)
	alerts := make([]float64, len(t.area))
	for d, n := range t.count(r.negatives) {
		alerts[d] = float64(alertRate * float64(n+t.found[d]))
	}
	hits := make([]int32, len(t.area))
	var before step
	for steps := r.steps; len(steps) > 0; {
		fewest, most := math.Inf(1), 0.0
		for d, n := range t.seen {
			if left := alerts[d] - float64(n); t.found[d] > 0 {
				fewest, most = min(fewest, left), max(most, left)
			}
		}
		if most == 0 {
			break
		}
		// Steps that no lane can run out of alerts in are taken as one.
		safe, _ := slices.BinarySearchFunc(steps, fewest/maxWeight, func(s step, rows float64) int {
			if float64(s.negatives-before.negatives+s.positives-before.positives) <= rows {
				return -1
			}
			return 1
		})
		s := steps[max(safe, 1)-1]
		above, tied, positives := r.between(before, s)
		t.add(t.seen, above)
		copy(hits, t.count(positives))
		for d, n := range t.count(tied) {
			t.area[d] += catch(float64(hits[d]), float64(n+hits[d]), alerts[d]-float64(t.seen[d]))
			t.seen[d] += n + hits[d]
		}
		before, steps = s, steps[max(safe, 1):]
	}
	for d := range t.area {
		t.area[d] /= float64(t.found[d])
	}
}
