package lab_test

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// This file works out what the study of population.run costs from the events alone, with no code of latelab's.

// A tiedRows counts the rows that have one score.
type tiedRows struct{ all, positive float64 }

type scoreCounts map[int]tiedRows

func (c scoreCounts) add(score int, positive bool) {
	tied := c[score]
	if tied.all++; positive {
		tied.positive++
	}
	c[score] = tied
}

func (c scoreCounts) averagePrecision() float64 {
	var sum, seen, found float64
	for _, score := range slices.Backward(slices.Sorted(maps.Keys(c))) {
		seen, found = seen+c[score].all, found+c[score].positive
		sum += c[score].positive * found / seen
	}
	return sum / found
}

// A dailyCost is that of each test cutoff, or the change of all if rows are pooled.
type dailyCost struct{ changes, differ, rows []float64 }

func (p population) dailyCost(entities [][]act, kept, pooled bool) (c dailyCost) {
	const day, firstCutoff = 86400, 5
	truth, served := scoreCounts{}, scoreCounts{}
	for cutoff := int64(firstCutoff * day); cutoff <= int64(p.days-2)*day; cutoff += day {
		had := func(a act) bool {
			return a.at < cutoff && (kept && a.arrived <= cutoff || a.arrived <= (a.at/day+1)*day)
		}
		var rows, differ float64
		for _, acts := range entities {
			if len(acts) == 0 || acts[0].at >= cutoff {
				continue
			}
			from, _ := slices.BinarySearchFunc(acts, cutoff-3*day, func(a act, t int64) int { return int(a.at - t) })
			recent, counted := 0, 0
			for ; from < len(acts) && acts[from].at < cutoff; from++ {
				if recent++; had(acts[from]) {
					counted++
				}
			}
			actsAgain := from < len(acts) && acts[from].at < cutoff+day
			truth.add(recent, actsAgain)
			served.add(counted, actsAgain)
			if rows++; counted != recent || !slices.ContainsFunc(acts[:from], had) {
				differ++
			}
		}
		c.differ, c.rows = append(c.differ, differ/rows), append(c.rows, rows)
		if !pooled {
			c.changes = append(c.changes, served.averagePrecision()-truth.averagePrecision())
			clear(truth)
			clear(served)
		}
	}
	if pooled {
		c.changes = []float64{served.averagePrecision() - truth.averagePrecision()}
	}
	return c
}

// figures returns the change in the metric, and the share of rows that differ.
func (c dailyCost) figures() [2]float64 {
	return [2]float64{stat.Mean(slices.DeleteFunc(slices.Clone(c.changes), math.IsNaN), nil), stat.Mean(c.differ, c.rows)}
}

// trueCost returns the mean and the standard deviation of both figures, over logs that no test gives to latelab.
func (p population) trueCost(logs int, kept, pooled bool) (mean, spread [2]float64) {
	var all [2][]float64
	for seed := range uint64(logs) {
		entities, _ := p.acts(1<<32 + seed)
		for which, figure := range p.dailyCost(entities, kept, pooled).figures() {
			all[which] = append(all[which], figure)
		}
	}
	for which := range all {
		mean[which], spread[which] = stat.MeanStdDev(all[which], nil)
	}
	return mean, spread
}
