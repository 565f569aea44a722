package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

// These checks refuse a study whose figures would say that lateness is free, or
// rest on what no real model could know. A run that has been stored is not held to them.

// CheckPlan refuses what can be told before any row is built.
func CheckPlan(ctx context.Context, r *runner.Runner) error {
	return cmp.Or(checkTimes(r), checkOutages(r), checkLabelsKnown(r), frame.CheckSpelling(ctx, r.Study, r.Data))
}

// checkTimes refuses a log of which so much has no time that the rest cannot stand for it, or whose arrivals hide lateness.
func checkTimes(r *runner.Runner) error {
	for _, source := range r.Data.Sources {
		for k := range source.Delays {
			if source.Blind != "" && !source.Delays[k].Value.Simulated() {
				return r.Study.Errorf(source.Key+".arrival_time", "%s. Or take this out, and simulate delays", source.Blind)
			}
		}
		if rows := source.Untimed + source.Report.Log.Events; source.Report.Log.Sample == 0 && source.Untimed > max(1, rows/10) {
			return r.Study.Errorf(source.Key+".event_time", "%s of %s have no %s, so the rest cannot stand for the log: check the column, or leave them out with %s.where, as in %s != nil",
				text.Count(source.Untimed), text.Plural(rows, "event"), source.EventTime, source.Key, source.EventTime)
		}
	}
	return nil
}

// checkOutages refuses an outage that lies outside every log that it applies to.
func checkOutages(r *runner.Runner) error {
	for k := range r.Study.Delays {
		for _, source := range r.Data.Sources {
			at, outside := source.OutageOutside(k, source.From, source.To, r.Study.Zone())
			hits := func(other *dataset.Source) bool {
				_, outside := other.OutageOutside(k, other.From, other.To, r.Study.Zone())
				return other.DelayKey(k) == source.DelayKey(k) && !outside
			}
			if outside && !slices.ContainsFunc(r.Data.Sources, hits) {
				return r.Study.Errorf(source.DelayKey(k), "the outage at %s lies outside %s, which runs from %s to %s, so it would seem to cost nothing: check its date",
					span.Stamp(at), logName(r.Study, source), span.Stamp(source.From), span.Stamp(source.To))
			}
		}
	}
	return nil
}

func checkLabelsKnown(r *runner.Runner) error {
	for _, pair := range r.Schedules {
		if !r.Study.Trains() {
			break
		}
		first, matures := pair.TestRows.Cutoffs[0], r.Study.Label.Matures
		if known := span.Add(first, -matures.Micros()); slices.Max(pair.TrainRows.Cutoffs) > known {
			return r.Study.Errorf("schedules."+pair.Name+".train", "labels take %s, so the newest were not yet known when testing starts at %s, and no real model could have learned from them: end training by %s",
				span.Words(matures.D()), span.Stamp(first), span.Stamp(known))
		}
	}
	return nil
}

// CheckTruth refuses features that no event reaches. The true rows must be complete.
func CheckTruth(ctx context.Context, r *runner.Runner) error {
	s := r.Study
	for k, lookup := range s.Lookups() {
		if lookup.Own { // which has been checked by its answers
			continue
		}
		source := r.Data.Sources[lookup.Source]
		if !slices.ContainsFunc(r.Schedules, func(sc *serve.Schedule) bool { return sc.Test.Finds(k) }) {
			return s.Errorf(s.LookupKey(lookup), "no test row has an earlier event in %s, so lateness would seem to cost nothing: check that the keys are spelled alike on both sides, and the times", logName(s, source))
		}
		for _, feature := range lookup.Features {
			f := s.Features[feature]
			if f.Value.Where == "" || source.Report.Log.Sample > 0 || varies(r.Schedules[0].Test, feature) {
				continue
			}
			value, taken := f.Value.Reads()
			if f.Value.KeepsNulls() {
				value = taken
			}
			if found, err := r.Data.Index(lookup).Takes(ctx, value); err != nil {
				return err
			} else if !found {
				return s.Errorf("features."+f.Name+".where", "no event of %s has a value and matches %s, so the feature's lateness would seem to cost nothing: check its spelling, or take the feature out", logName(s, source), f.Value.Where)
			}
		}
	}
	return nil
}

func varies(t *serve.Table, feature int) bool {
	for row := range int32(t.Len()) {
		if !features.Same(t.Row(row)[feature], t.Row(0)[feature]) {
			return true
		}
	}
	return false
}
