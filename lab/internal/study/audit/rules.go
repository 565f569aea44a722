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
)

// A rule says what a fault makes of a pipeline's value.
type rule struct {
	kind          string
	value         float64
	words, advice string
	// gives reports whether the fault would make logged of the value at a place in some rows.
	gives func(logged float64, rows []float64, at int) bool
	// variety is how many different right values it must have been tested on. With
	// only one, "always 1", "one too many" and "1 in place of 0" cannot be told apart.
	variety int
	// strict says that it is named only if it holds throughout its scope. A window that is
	// too wide, or a lost event, also leaves some counts one off, or missing.
	strict bool
}

// A rule is fitted to the rows that differ, and named only if it then gives this much of them.
const (
	fewestRows  = 3
	shareOfRows = 0.95
	// shareOfCases counts each pair of a right and a logged value once, lest the commonest decide alone.
	shareOfCases = 0.9
	// scatteredVariety is the variety for a rule that holds in only some of the rows of its scope.
	scatteredVariety = 3
)

// test returns the first rule that holds throughout some scope, or else the first that gives the rows that differ.
func (a *auditor) test(d difference, rules []rule) finding {
	f, suspects := finding{difference: d}, d.suspects()
	for _, r := range rules {
		hits := slices.DeleteFunc(slices.Clone(suspects), func(row int32) bool { return !a.follows(d, r, row) })
		f.regular = f.regular || d.unexplained != nil && len(hits) >= 2 && 2*len(hits) > len(suspects)
		if len(hits) < fewestRows || float64(len(hits)) < shareOfRows*float64(len(suspects)) {
			continue
		}
		cases, variety := a.variety(d, hits)
		if all, _ := a.variety(d, suspects); float64(cases) < shareOfCases*float64(all) || variety < r.variety {
			continue
		}
		spared := a.matching(d, func(at int) bool { return !r.gives(a.production[at], d.from.values, at) })
		if s := a.findScope(d, hits, spared, true); s.pure() {
			f.rule, f.scope = &r, s
			return f
		}
		if f.rule == nil && !r.strict && variety >= scatteredVariety && len(hits) == len(suspects) && d.unexplained != nil {
			f.rule, f.scope = &r, a.findScope(d, hits, spared, false)
		}
	}
	if f.rule != nil || d.unexplained == nil {
		return f
	}
	// With no rule, it is not known which of the right rows could have shown the fault. A 0 or a missing value seldom does.
	spared := a.matching(d, func(at int) bool { return a.texts[d.feature] != nil || math.Abs(a.production[at]) > 0 })
	f.regular = f.regular || a.findScope(d, suspects, spared, true).conditions != nil
	if s := a.findScope(d, suspects, spared, false); s.hits >= s.spared {
		f.scope = s
	}
	return f
}

// follows reports whether a rule gives a row's logged value, from the pipeline's or from the true one.
// No rule is needed to explain the true value.
func (a *auditor) follows(d difference, r rule, row int32) bool {
	at := a.at(row, d.feature)
	logged, truth := a.production[at], a.sc.Test.Values
	return !a.agree(d.feature, logged, truth[at]) && (r.gives(logged, d.from.values, at) || r.gives(logged, truth, at))
}

// matching lists those of the rows that do not differ whose value is kept.
func (a *auditor) matching(d difference, keep func(at int) bool) (rows []int32) {
	for row := range int32(a.Rows) {
		if at := a.at(row, d.feature); a.agree(d.feature, a.production[at], d.from.values[at]) && keep(at) {
			rows = append(rows, row)
		}
	}
	return rows
}

// variety counts the different pairs of a right and a logged value in some rows, and the different right values.
func (a *auditor) variety(d difference, rows []int32) (cases, values int) {
	pairs, rights := map[[2]uint64]bool{}, map[uint64]bool{}
	for _, row := range rows {
		at := a.at(row, d.feature)
		right := bits(d.from.values[at])
		pairs[[2]uint64{right, bits(a.production[at])}], rights[right] = true, true
	}
	return len(pairs), len(rights)
}

// bits is one key for values that differ only by rounding, and for every NaN.
func bits(x float64) uint64 {
	if math.IsNaN(x) {
		return math.MaxUint64
	}
	return uint64(math.Float32bits(float32(x + 0)))
}

// typical returns the median of something in the rows that differ, or NaN if it is never a number.
func (a *auditor) typical(d difference, of func(logged, right float64) float64) float64 {
	var values []float64
	for _, row := range rank.Spread(d.suspects(), 1001) {
		at := a.at(row, d.feature)
		if v := of(a.production[at], d.from.values[at]); !math.IsNaN(v - v) {
			values = append(values, v)
		}
	}
	if values == nil {
		return math.NaN()
	}
	return values[rank.Ascending(values)[len(values)/2]]
}

// rules lists those to try, each fitted to the rows that differ, and the plainest first.
func (a *auditor) rules(d difference) []rule {
	if d.suspects() == nil {
		return nil
	}
	rules := a.constantRules(d)
	if a.texts[d.feature] == nil {
		rules = slices.Concat(rules, a.arithmeticRules(d), a.roundingRules())
	}
	varied := a.texts[d.feature] == nil && a.loggedValues(d) > 1
	for other, f := range a.study.Features {
		if varied && other != d.feature && a.texts[other] == nil {
			rules = append(rules, rule{kind: "swapped", words: "has the values of " + f.Name, gives: func(logged float64, rows []float64, at int) bool {
				return a.same(logged, rows[at-d.feature+other])
			}})
		}
	}
	logged, right := a.typical(d, func(logged, _ float64) float64 { return logged }), a.typical(d, func(_, right float64) float64 { return right })
	if math.IsNaN(logged + right) {
		return rules
	}
	return append(rules, a.replacing(d, "replaced", right, logged, fmt.Sprintf("is %s in place of %s", a.spell(d.feature, logged), a.spell(d.feature, right)), ""))
}

// loggedValues counts production's different values in the rows that lateness cannot explain.
func (a *auditor) loggedValues(d difference) int {
	values := map[uint64]bool{}
	for _, row := range d.unexplained {
		values[bits(a.production[a.at(row, d.feature)])] = true
	}
	return len(values)
}

func (a *auditor) replacing(d difference, kind string, old, value float64, words, advice string) rule {
	return rule{kind: kind, value: value, words: words, advice: advice, strict: true, gives: func(logged float64, rows []float64, at int) bool {
		if a.agree(d.feature, rows[at], old) {
			return a.agree(d.feature, logged, value)
		}
		return a.agree(d.feature, logged, rows[at])
	}}
}

func (a *auditor) constantRules(d difference) []rule {
	rules := []rule{{kind: "missing", words: "is missing", gives: func(logged float64, _ []float64, _ int) bool { return math.IsNaN(logged) }}}
	value := a.typical(d, func(logged, _ float64) float64 { return logged })
	if math.IsNaN(value) {
		return rules
	}
	spelled := a.spell(d.feature, value)
	constant := rule{kind: "constant", value: value, words: "is " + spelled, variety: 2, gives: func(logged float64, _ []float64, _ int) bool {
		return a.agree(d.feature, logged, value)
	}}
	if value == 0 || a.texts[d.feature] != nil {
		constant.variety = 1
	}
	return append(rules, a.replacing(d, "filled", math.NaN(), value, "is "+spelled+" in place of a missing value", "If that is meant, give the feature that default."), constant)
}

func (a *auditor) arithmeticRules(d difference) (rules []rule) {
	if factor := a.typical(d, func(logged, right float64) float64 { return logged / right }); math.Abs(factor) > 0 {
		rules = append(rules, rule{kind: "factor", value: text.Round(factor, 6), words: factorWords(factor), variety: 2, gives: func(logged float64, rows []float64, at int) bool {
			return a.same(logged, factor*rows[at])
		}})
	}
	offset := a.typical(d, func(logged, right float64) float64 { return logged - right })
	if math.IsNaN(offset) {
		return rules
	}
	// A difference is only as exact as the values that it was taken of.
	noise := a.Tolerance * a.typical(d, func(logged, right float64) float64 { return max(math.Abs(logged), math.Abs(right)) }) / 4
	for digits := 1; digits < 10; digits++ {
		if round := text.Round(offset, digits); math.Abs(round-offset) <= noise {
			offset = round
			break
		}
	}
	r := rule{kind: "offset", value: offset, variety: 2, strict: offset == math.Trunc(offset) && math.Abs(offset) <= 2, gives: func(logged float64, rows []float64, at int) bool {
		return a.same(logged, rows[at]+offset) || math.Abs(logged-rows[at]-offset) <= min(noise, math.Abs(offset)/100)
	}}
	switch f := a.study.Features[d.feature].Value; {
	case strings.HasPrefix(f.Agg, "since_"): // the offset of an age is a shift in time
		r.kind, r.value = "shift", text.Round(offset*cmp.Or(f.In.D(), time.Second).Seconds(), 5)
		r.words = "is measured to a moment " + shiftWords(span.FromSeconds(r.value))
	case offset < 0:
		r.words = "is " + spellNumber(-offset) + " too low"
	default:
		r.words = "is " + spellNumber(offset) + " too high"
	}
	return append(rules, r)
}

func factorWords(factor float64) string {
	switch {
	case factor > 1:
		return "is " + spellNumber(text.Round(factor, 6)) + " times too large"
	case factor > 0:
		return "is " + spellNumber(text.Round(1/factor, 6)) + " times too small"
	}
	return "is multiplied by " + spellNumber(text.Round(factor, 6))
}

// roundingRules take either side of a tie, and of a value that lies within noise of one.
func (a *auditor) roundingRules() (rules []rule) {
	for decimals := range 7 {
		scale := math.Pow10(decimals)
		by := func(round func(float64) float64) func(float64, []float64, int) bool {
			return func(logged float64, rows []float64, at int) bool {
				x := rows[at] * scale
				if whole := math.Round(x); math.Abs(x-whole) <= 1e-9*math.Abs(x) { // which needs no rounding
					return a.same(logged, rows[at])
				}
				return a.same(logged, round(x*(1-1e-9))/scale) || a.same(logged, round(x*(1+1e-9))/scale)
			}
		}
		rules = append(rules,
			rule{kind: "rounded", value: float64(decimals), words: "is rounded", advice: fmt.Sprintf("If that is meant, give the feature round: %d.", decimals), variety: 3, gives: by(math.Round)},
			rule{kind: "truncated", value: float64(decimals), words: fmt.Sprintf("is cut off after %d decimals", decimals), variety: 3, strict: true, gives: by(math.Trunc)})
	}
	return rules
}
