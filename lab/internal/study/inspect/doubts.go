package inspect

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/quantile"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/results"
)

// A review holds one schedule of a run against the logs that it read.
type review struct {
	study   *study.Study
	sources []*dataset.Source
	run     *results.Run
	sc      *serve.Schedule
}

// Review adds to a run what there is to doubt in it, and counts each pipeline's cutoffs that are too near the log's end.
func Review(r *runner.Runner, run *results.Run) {
	for _, sc := range r.Schedules {
		v := review{r.Study, r.Data.Sources, run, sc}
		for _, source := range r.Data.Sources {
			v.doubtStart(source)
			v.doubtEnd(source)
		}
		v.countEdges()

		v.doubtCutoffs()
	}
	var stuck []string
	for _, s := range run.Summary {
		if s.Unsent > 0 && s.Stalled == 0 && !slices.Contains(stuck, s.Policy) {
			stuck = append(stuck, s.Policy)
			doubt := results.WarnUnsent.Doubt("%s at W = %s had not sent %s of its results when the log ended (%s, %s); they are left out of its waits. The log ends too soon, or a silent partition holds the watermark",
				s.Policy, span.Exact(s.Watermark), text.Percent(s.Unsent), s.Schedule, s.Delays)
			doubt.Policy, doubt.WatermarkS = s.Policy, new(s.Watermark.Seconds())
			run.Doubts = append(run.Doubts, doubt)
		}
	}
}

func (v review) add(doubt results.Doubt) {
	doubt.Schedule, doubt.Sentence = v.sc.Name, v.sc.Name+": "+doubt.Sentence
	v.run.Doubts = append(v.run.Doubts, doubt)
}

// logName returns what a sentence calls a source.
func logName(s *study.Study, source *dataset.Source) string {
	if s.Primary() != nil {
		return "the log"
	}
	return "the log of " + source.Name
}

// features lists those that take a source's events.
func (v review) features(source *dataset.Source) (found study.Ordered[study.Feature]) {
	for k, f := range v.study.Features {
		if slices.ContainsFunc(v.study.Lookups(), func(l study.Lookup) bool { return l.Source == source.Place && slices.Contains(l.Features, k) }) {
			found = append(found, f)
		}
	}
	return found
}

// some names a run of cutoffs.
func some(cutoffs []int64) string {
	if len(cutoffs) == 1 {
		return "the cutoff " + span.Stamp(cutoffs[0])
	}
	return fmt.Sprintf("the %s from %s to %s", text.Plural(len(cutoffs), "cutoff"), span.Stamp(cutoffs[0]), span.Stamp(cutoffs[len(cutoffs)-1]))
}

// doubtStart names the cutoffs at which a feature's window reaches back before the log.
func (v review) doubtStart(source *dataset.Source) {
	for _, t := range []*serve.Table{v.sc.Train, v.sc.Test} {
		var short []string
		full := source.From
		for _, f := range v.features(source) {
			reach := (f.Value.Over + f.Value.Ago).Micros()
			if t != nil && f.Value.Over > 0 && t.Cutoffs[0]-reach < source.From {
				short, full = append(short, f.Name), max(full, span.Add(source.From, reach))
			}
		}
		if short != nil {
			v.add(results.WarnWindowNotFull.Doubt("at %s, the window of %s is not yet full, as it reaches back before %s's start at %s. Start at %s or later",
				some(t.Cutoffs[:span.Search(t.Cutoffs, full)]), text.List(short, "and"), logName(v.study, source), span.Stamp(source.From), span.Stamp(full)))
		}
	}
}

// pastTheEnd returns the test cutoffs that are less than wait before the end of a source's log.
func (v review) pastTheEnd(source *dataset.Source, wait time.Duration) []int64 {
	if v.features(source) == nil && !v.study.OwnFeatures() {
		return nil
	}
	cutoffs := v.sc.Test.Cutoffs
	return cutoffs[span.Search(cutoffs, span.Add(source.To, 1-wait.Microseconds())):]
}

func (v review) countEdges() {
	for _, source := range v.sources {
		unsettled := v.unsettled(source)
		for i := range v.run.Summary {
			s := &v.run.Summary[i]
			policy := source.Policies[slices.IndexFunc(v.study.Policies, func(p study.Policy) bool { return p.Name == s.Policy })]
			if open := source.Wait(study.Duration(s.Watermark)) + study.Duration(policy.Lateness); s.Schedule == v.sc.Name {
				s.EdgeCutoffs = max(s.EdgeCutoffs, len(v.pastTheEnd(source, max(open.D(), unsettled))))
			}
		}
	}
}

// doubtEnd names the cutoffs and watermarks for which the log ends too soon.
func (v review) doubtEnd(source *dataset.Source) {
	var lateness, longest study.Duration
	for _, k := range v.sc.Policies {
		lateness = max(lateness, study.Duration(source.Policies[k].Lateness))
	}
	var touched []string
	for _, w := range v.study.Watermarks {
		longest = source.Wait(w) + lateness
		if cutoffs := v.pastTheEnd(source, longest.D()); len(cutoffs) > 0 {
			touched = append(touched, fmt.Sprintf("W = %s at %s", span.Exact(source.Wait(w).D()), some(cutoffs)))
		}
	}
	if touched != nil {
		v.add(results.WarnLogEndsTooSoon.Doubt("%s ends at %s, too soon to judge %s. Events that were still on their way are not in it, so waiting looks free. End the cutoffs by %s",
			logName(v.study, source), span.Stamp(source.To), text.List(slices.Compact(touched), "and"), span.Stamp(source.To-longest.Micros())))
	} else if lag := v.unsettled(source); lag > 0 {
		v.add(results.WarnLogEndsTooSoon.Doubt("%s ends at %s, and 1 event in 100 takes over %s, so even the truth lacks events at %s, and no watermark can be judged. End the cutoffs by %s, or state %s.complete",
			logName(v.study, source), span.Stamp(source.To), span.Words(lag), some(v.pastTheEnd(source, lag)), span.Stamp(source.To-lag.Microseconds()), source.Key))
	}
}

// unsettled returns the lag that 1 event in 100 is over, if more than a tenth of
// the test rows are that near the log's end, and otherwise 0.
func (v review) unsettled(source *dataset.Source) time.Duration {
	usual := quantile.Of(source.Lags.Late(), 0.99)[0]
	if math.IsNaN(usual) || usual <= 0 || !source.Complete.To.IsZero() {
		return 0
	}
	t, lag, rows := v.sc.Test, span.Duration(span.Round(usual)), 0
	settled := int32(len(t.Cutoffs) - len(v.pastTheEnd(source, lag)))
	for _, cutoff := range t.Cutoff {
		if cutoff >= settled {
			rows++
		}
	}
	if 10*rows <= t.Len() {
		return 0
	}
	return lag
}

// doubtCutoffs tells of cutoffs that lie on events, and of those at which no engine sends a result.
func (v review) doubtCutoffs() {
	const often = 0.2
	if t := v.sc.Test; float64(v.sc.OnCutoff) >= often*float64(t.Len()) {
		v.run.Notes = append(v.run.Notes, fmt.Sprintf("%s: events lie exactly on the cutoffs of %s, where they do not count yet. For an as-of join, give the feature inclusive: true.",
			v.sc.Name, text.Plural(min(v.sc.OnCutoff, t.Len()), "row")))
	}
	for _, k := range v.sc.Policies {
		policy := v.study.Policies[k]
		between := func(source *dataset.Source) bool { return source.Policies[k].Engine() && v.betweenWindows(source) }
		if v.sc.Refresh > 0 || !slices.ContainsFunc(v.sources, between) {
			continue
		}
		doubt := results.WarnCutoffsBetweenWindows.Doubt(
			"the test cutoffs are not all ends of windows, and a windowed job on %s sends no row between those: add refresh to the schedule, to price the rows that it does send", policy.Name)
		doubt.Policy = policy.Name
		v.add(doubt)
	}
}

func (v review) betweenWindows(source *dataset.Source) bool {
	windows := source.Window.Grid(v.study.Zone())
	return v.sc.OnTime() || slices.ContainsFunc(v.sc.Test.Cutoffs, func(cutoff int64) bool {
		start, _ := windows.Cell(cutoff)
		return start != cutoff
	})
}
