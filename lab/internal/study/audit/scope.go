package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/results"
)

// A scope is where a fault lies: some conditions that all its rows meet. Of the rows that
// meet them, it hits some, and spares others that would have shown it.
type scope struct {
	conditions   []condition
	hits, spared int
}

// pure reports whether the fault holds throughout the scope, but for a few rows in a large one.
func (s scope) pure() bool { return 50*s.spared <= s.hits }

type conditionKind int

const (
	since conditionKind = iota
	until
	where
	atLeast
	atMost
)

type condition struct {
	kind    conditionKind
	holds   func(row int32) bool
	choices int // how many of its kind there were to pick from
	// units is how many of the hits are evidence by themselves. One lost event spoils many rows of its entity.
	units int

	time          int64
	column, value string
	level         float64
}

// chance is the highest probability with which a fault that fell at random would meet a condition that is named.
const chance = 1e-4

// findScope picks, one by one, the conditions that best part the hits from the spared rows.
// Many a fault shows only at some levels of the right value, which one entity or one week may have
// to itself. So a place or a time is judged by the spared rows at the hits' levels. Those are named only if asked.
func (a *auditor) findScope(d difference, hits, spared []int32, nameLevels bool) scope {
	var chosen []condition
	candidates, levels := a.conditions(hits), a.levels(d, hits)
	alike := meeting(spared, levels...)
	if nameLevels {
		candidates = append(candidates, levels...)
	}
	logChance := func(c condition, given []condition) float64 {
		if c.kind == atLeast || c.kind == atMost {
			return c.logChance(len(hits), meeting(spared, given...))
		}
		return c.logChance(len(hits), meeting(alike, given...))
	}
	for len(candidates) > 0 {
		odds := make([]float64, len(candidates))
		for k, c := range candidates {
			odds[k] = logChance(c, chosen)
		}
		best := slices.Index(odds, slices.Min(odds))
		if odds[best] > math.Log(chance) {
			break
		}
		chosen = append(chosen, candidates[best])
		candidates = slices.Delete(candidates, best, best+1)
	}
	for k := len(chosen) - 2; k >= 0; k-- { // a later one may have made it needless
		if others := slices.Delete(slices.Clone(chosen), k, k+1); logChance(chosen[k], others) > math.Log(chance) {
			chosen = others
		}
	}
	for k, c := range chosen {
		if c.kind == since || c.kind == until {
			chosen[k].time = a.roundest(c, meeting(spared, slices.Delete(slices.Clone(chosen), k, k+1)...))
		}
	}
	return scope{chosen, len(hits), len(meeting(spared, chosen...))}
}

func meeting(rows []int32, conditions ...condition) []int32 {
	return slices.DeleteFunc(slices.Clone(rows), func(row int32) bool {
		return slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(row) })
	})
}

// logChance returns the logarithm of the chance that so many hits, dealt at random among
// them and the spared rows, would all meet this condition or one like it.
func (c condition) logChance(hits int, spared []int32) float64 {
	ways := func(others int) float64 { // to deal the hits, but for a constant
		all, _ := math.Lgamma(float64(hits + others + 1))
		rest, _ := math.Lgamma(float64(others + 1))
		return all - rest
	}
	return (ways(len(meeting(spared, c)))-ways(len(spared)))*float64(c.units)/float64(hits) + math.Log(float64(c.choices))
}

// conditions lists the narrowest of each kind of place and time that all the hits meet.
func (a *auditor) conditions(hits []int32) (all []condition) {
	t := a.sc.Test
	count := func(values []int32) int {
		return len(slices.Compact(slices.Sorted(slices.Values(rank.Gather(values, hits)))))
	}
	entities := count(t.Entity)
	if t.Entity[0] == t.Entity[a.Rows-1] {
		entities = len(hits)
	}
	one := func(name string, column *dataset.Texts, units int) {
		if code := column.Of[hits[0]]; !slices.ContainsFunc(hits, func(row int32) bool { return column.Of[row] != code }) {
			all = append(all, condition{kind: where, column: name, value: column.Names[code], units: units, choices: len(column.Names) * (len(a.traits) + 1),
				holds: func(row int32) bool { return column.Of[row] == code }})
		}
	}
	for _, c := range a.traits {
		one(c.name, c.Texts, entities)
	}
	_, dayOf := t.Days()
	days := count(rank.Gather(dayOf, t.Cutoff))
	one(cmp.Or(strings.Join(a.study.RowEntity(), ","), "entity"), &dataset.Texts{Of: t.Entity, Names: t.Entities}, days)
	if entities == 1 { // its days are then all the evidence that there can be
		entities = days
	}
	times := rank.Gather(t.Time, hits)
	first, last := slices.Min(times), slices.Max(times)
	return append(all,
		condition{kind: since, time: first, units: entities, choices: 1, holds: func(row int32) bool { return t.Time[row] >= first }},
		condition{kind: until, time: last, units: entities, choices: 1, holds: func(row int32) bool { return t.Time[row] <= last }})
}

// levels returns the bounds of the hits' right values, if those are all numbers.
func (a *auditor) levels(d difference, hits []int32) []condition {
	right := func(row int32) float64 { return d.from.values[a.at(row, d.feature)] }
	low, high := math.Inf(1), math.Inf(-1)
	for _, row := range hits {
		low, high = min(low, right(row)), max(high, right(row))
	}
	if math.IsNaN(low) || a.texts[d.feature] != nil {
		return nil
	}
	return []condition{
		{kind: atLeast, level: low, units: len(hits), choices: 1, holds: func(row int32) bool { return right(row) >= low }},
		{kind: atMost, level: high, units: len(hits), choices: 1, holds: func(row int32) bool { return right(row) <= high }},
	}
}

// roundest returns the roundest time between a fault's first row and the last spared one
// before it, or between its last row and the first spared one after it.
func (a *auditor) roundest(c condition, spared []int32) int64 {
	before, after := span.Always, span.Never
	for _, row := range spared {
		if t := a.sc.Test.Time[row]; t < c.time {
			before = max(before, t)
		} else if t > c.time {
			after = min(after, t)
		}
	}
	for _, size := range []time.Duration{span.Day, time.Hour, time.Minute, time.Second} {
		switch start, end := (span.Grid{Size: size, Zone: a.study.Zone()}).Cell(c.time); {
		case c.kind == since && start > before:
			return start
		case c.kind == until && end <= after:
			return end
		}
	}
	if c.kind == until {
		return after
	}
	return c.time
}

// place writes a scope into a feature's result.
func (a *auditor) place(f *results.AuditedFeature, s scope) {
	for _, c := range s.conditions {
		switch moment := time.UnixMicro(c.time).In(a.study.Zone()); {
		case c.kind == since:
			f.Since = &moment
		case c.kind == until:
			f.Until = &moment
		case c.kind == where && f.Where == nil:
			f.Where = &results.AuditedWhere{Column: c.column, Value: c.value}
		}
	}
}

// scopeWords ends the sentence of a pattern.
func (a *auditor) scopeWords(found finding) (words string) {
	var (
		f     results.AuditedFeature
		parts []string
	)
	a.place(&f, found.scope)
	for _, c := range found.scope.conditions {
		switch c.kind {
		case where:
			parts = append(parts, results.AuditedWhere{Column: c.column, Value: c.value}.String())
		case atLeast:
			parts = append(parts, "it should be "+a.spell(found.feature, c.level)+" or more")
		case atMost:
			parts = append(parts, "it should be "+a.spell(found.feature, c.level)+" or less")
		}
	}
	if s := found.scope; !s.pure() {
		words = fmt.Sprintf(" in %s of the rows", text.Percent(float64(s.hits)/float64(s.hits+s.spared)))
	}
	if parts != nil {
		words += " where " + text.List(parts, "and")
	}
	return words + f.Period()
}
