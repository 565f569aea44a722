package audit

import (
	"context"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// A finding is what can be said of a difference.
type finding struct {
	difference
	rule    *rule // nil if none has stood its test
	scope   scope
	regular bool // its rows have something in common, though perhaps too little to name
}

// explain gives each feature its verdict.
func (a *auditor) explain(ctx context.Context) error {
	findings := a.examine(a.nearest)
	if err := a.reconsider(ctx, &findings); err != nil {
		return err
	}
	a.Nearest = a.nearest.AuditedPipeline
	for _, p := range a.Pipelines {
		if slices.Equal(p.Shares, a.Nearest.Shares) && (p.Policy != a.Nearest.Policy || p.WatermarkS != a.Nearest.WatermarkS) {
			a.Tied = append(a.Tied, p)
		}
	}
	if err := a.findShifts(ctx, findings); err != nil {
		return err
	}
	moved, err := a.movedScores(ctx, findings)
	if err != nil {
		return err
	}
	truth, _ := a.shares(a.sc.Test.Values)
	var untested []string
	for k, found := range findings {
		f := a.describe(k, found, moved[k])
		if f.TruthShare = truth[k]; a.partial && f.Verdict == results.AuditMatches && a.constant(found.feature) {
			untested = append(untested, f.Feature)
		}
		a.Features = append(a.Features, f)
	}
	if untested != nil {
		a.cannotTell("%s should have one value in all the rows that were checked, which shows nothing: log more rows", text.List(untested, "and"))
	}
	return nil
}

func (a *auditor) constant(feature int) bool {
	for at := feature; at < len(a.production); at += a.sc.Test.Width {
		if !a.agree(feature, a.nearest.values[at], a.nearest.values[feature]) {
			return false
		}
	}
	return true
}

func (a *auditor) examine(p *pipeline) (findings []finding) {
	for _, feature := range a.logged {
		d := a.differ(p, feature)
		findings = append(findings, a.test(d, a.rules(d)))
	}
	return findings
}

// reconsider looks for a pipeline from which production differs only by plain rules. A fault
// can make another seem nearer: a feature that is always 0 looks like one that is very late.
func (a *auditor) reconsider(ctx context.Context, findings *[]finding) error {
	faults := func(p *pipeline) int {
		return len(slices.DeleteFunc(slices.Clone(p.Shares), func(share float64) bool { return share == 1 }))
	}
	plain := func(findings []finding) bool {
		return !slices.ContainsFunc(findings, func(f finding) bool { return f.suspects() != nil && (f.rule == nil || !f.scope.pure()) })
	}
	settled := plain(*findings)
	if settled || len(a.Pipelines) == 1 {
		return nil
	}
	return a.eachPipeline(ctx, func(p *pipeline) {
		if settled || faults(p) > faults(a.nearest) || p.policy == a.nearest.policy && p.watermark == a.nearest.watermark {
			return
		}
		if other := a.examine(p); plain(other) {
			a.nearest, *findings, settled = p, other, true
		}
	})
}

// describe gives the verdict on the k-th logged feature, whose unexplained values move so many scores.
func (a *auditor) describe(k int, found finding, moved int) results.AuditedFeature {
	f := results.AuditedFeature{
		Feature: a.study.Features[found.feature].Name, MatchShare: a.nearest.Shares[k],
		RowsDiffer: len(found.late) + len(found.unexplained), RowsUnexplained: len(found.unexplained), ScoresMoved: max(moved, 0),
	}
	for at := found.feature; at < len(a.seen); at += a.sc.Test.Width {
		if a.seen[at] {
			f.AnyShare++
		}
	}
	f.AnyShare /= float64(a.Rows)
	switch {
	case f.MatchShare >= a.MinMatch && found.rule == nil && !found.regular && moved == 0:
		f.Verdict = results.AuditMatches
		return f
	case found.rule == nil && a.withinWaits(found.difference):
		f.Verdict = results.AuditLateness
	default:
		f.Verdict = results.AuditUnexplained
	}
	f.Examples, f.Days = a.examples(found.feature, found.suspects()), a.days(found.difference)
	a.place(&f, found.scope)
	if found.rule != nil {
		f.Pattern = &results.AuditedPattern{Kind: found.rule.kind, Value: found.rule.value, Sentence: found.rule.words + " in production" + a.scopeWords(found), Advice: found.rule.advice}
	}
	return f
}

// days counts the rows of each day, and those that differ.
func (a *auditor) days(d difference) (days []results.AuditedDay) {
	t := a.sc.Test
	starts, dayOf := t.Days()
	for _, start := range starts {
		days = append(days, results.AuditedDay{Day: time.UnixMicro(start).UTC()})
	}
	for _, cutoff := range t.Cutoff {
		days[dayOf[cutoff]].Rows++
	}
	for _, row := range slices.Concat(d.late, d.unexplained) {
		days[dayOf[t.Cutoff[row]]].RowsDiffer++
	}
	return days
}
