package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A Difference is what going from one pipeline to another does: To's figures
// minus From's.
type Difference struct {
	From, To Pipeline
	// Simulated is true if either pipeline's delays are.
	Simulated bool

	// MetricChange is the difference in the metric of what is served or, within one run, in what
	// lateness does to it. Those are the same unless MetricTrue differs. It is NaN with no label.
	MetricChange float64
	Change       Interval
	DifferShare  float64 // the share of rows that differ from the truth
	Differ       Interval
	// MetricTrue is the difference on true features, which two runs or two schedules can have.
	MetricTrue float64

	// Paired says that the intervals are taken over the difference within each
	// redraw, and so are narrower than those of either pipeline suggest. Two
	// pipelines of one run always are.
	Paired bool
	// CannotTell is that of either pipeline: see [Spread].
	CannotTell string
}

// Compare returns the difference that going from one pipeline to another makes.
func (r *Run) Compare(from, to Pipeline) (Difference, error) {
	var pair [2]Summary
	for i, p := range []Pipeline{from, to} {
		at := slices.IndexFunc(r.Summary, func(s Summary) bool { return s.Pipeline == p })
		if at < 0 {
			return Difference{}, fmt.Errorf("the run has no pipeline %s", p.path())
		}
		pair[i] = r.Summary[at]
	}
	return r.difference(pair[0], pair[1]), nil
}

// StepDifferences returns those that a design review asks about: from the first
// policy of each schedule to every other one, and from each watermark to the next.
func (r *Run) StepDifferences() (policies, watermarks []Difference) {
	first := map[Pipeline]Summary{}
	for i, s := range r.Summary {
		anyPolicy := s.Pipeline
		anyPolicy.Policy = ""
		if base, ok := first[anyPolicy]; ok {
			policies = append(policies, r.difference(base, s))
		} else {
			first[anyPolicy] = s
		}
		if before := r.Summary[max(i-1, 0)]; i > 0 && before.Schedule == s.Schedule && before.Delays == s.Delays && before.Policy == s.Policy {
			watermarks = append(watermarks, r.difference(before, s))
		}
	}
	return policies, watermarks
}

// CompareNamed is [Run.Compare] for every pair that two names stand for. A whole
// name is SCHEDULE/DELAYS/POLICY@WATERMARK, and any part may be left out: the two
// pipelines of a pair then agree in it. So "kept" and "dropped" give a pair for
// each schedule, delay model and watermark, and "dropped@1h" and "6h" a pair of
// dropped pipelines for each schedule and delay model.
func (r *Run) CompareNamed(from, to string) ([]Difference, error) {
	a, err := r.pattern(from)
	if err != nil {
		return nil, err
	}
	b, err := r.pattern(to)
	if err != nil {
		return nil, err
	}
	found := differences(r, r, a, b)
	if len(found) == 0 {
		return nil, fmt.Errorf("the run has no two pipelines that are %s and %s and otherwise alike; name two that it has, such as %s and %s",
			from, to, r.Summary[0].path(), r.Summary[len(r.Summary)-1].path())
	}
	return found, nil
}

// differences pairs each pipeline of one run that fits a pattern with that of
// another, or the same, which fits a second pattern and is otherwise alike.
func differences(from, to *Run, a, b pattern) []Difference {
	byParts := map[pattern]Summary{}
	for _, s := range to.Summary {
		byParts[s.parts()] = s
	}
	a = a.over(b)
	var found []Difference
	for _, s := range from.Summary {
		other, ok := byParts[b.over(s.parts())]
		if ok && a.over(s.parts()) == s.parts() && (from != to || other.Pipeline != s.Pipeline) {
			found = append(found, between(side{from, s}, side{to, other}))
		}
	}
	return found
}

// A pattern is a schedule, a delay model, a policy and a watermark, each of
// which is empty if it is left open.
type pattern [4]string

func (p Pipeline) parts() pattern {
	return pattern{p.Schedule, p.Delays, p.Policy, span.Compact(p.Watermark)}
}

// namesOf returns the run's names for one part of a pattern.
func (r *Run) namesOf(part int) []string {
	return distinct(r.Summary, func(s Summary) string { return s.parts()[part] })
}

// over fills the open parts of p from base.
func (p pattern) over(base pattern) pattern {
	for i := range p {
		p[i] = cmp.Or(p[i], base[i])
	}
	return p
}

// pattern reads a name from its end. It looks for the run's own names, which
// may themselves hold a separator.
func (r *Run) pattern(name string) (pattern, error) {
	var p pattern
	var known []string
	rest := name
	last := rest[strings.LastIndexAny(rest, "/@")+1:]
	watermarks := distinct(r.Summary, func(s Summary) time.Duration { return s.Watermark })
	w, notWatermark := span.Parse(last)
	if notWatermark == nil && slices.Contains(watermarks, w) {
		p[3], rest = span.Compact(w), strings.TrimRight(strings.TrimSuffix(rest, last), "/@")
	}
	for part := 2; part >= 0; part-- {
		names := r.namesOf(part)
		for _, n := range names {
			if len(n) > len(p[part]) && (rest == n || strings.HasSuffix(rest, "/"+n)) {
				p[part] = n
			}
		}
		known, rest = append(known, names...), strings.TrimSuffix(strings.TrimSuffix(rest, p[part]), "/")
	}
	unknown := rest[strings.LastIndexAny(rest, "/@")+1:]
	switch {
	case rest == "" && p != pattern{}:
		return p, nil
	case notWatermark == nil && p[3] == "":
		return p, fmt.Errorf("the run has no watermark %s; it has %s", last, text.List(r.namesOf(3), "and"))
	case slices.Contains(known, unknown) || unknown == "":
		return p, fmt.Errorf("%q is not a pipeline; write SCHEDULE/DELAYS/POLICY@WATERMARK, or some of those parts in that order", name)
	}
	return p, fmt.Errorf("the run has no schedule, delay model, policy or watermark %q; %s", unknown, text.Suggest(unknown, known))
}
