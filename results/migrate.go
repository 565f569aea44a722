package results

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results/settings"
)

// This file holds all that is known of format 1, which releases 0.1 and 0.2 wrote.

// mayLack returns the column of a file from which on the run may have none. Such a column reads as empty cells.
func (r *Run) mayLack(file string) string {
	if r.Format > 1 {
		return ""
	}
	return map[string]string{
		"summary.csv": "stalled_share", "per_cutoff.csv": "first_seed_rows_differ", "segments.csv": "interval_over",
		"redraws.csv": "metric_true", "series.csv": "change_worse",
	}[file]
}

// migrate fills in what the run in dir left unsaid, if it is of format 1. It changes no figure.
func (m manifest) migrate(dir string) error {
	if m.Format > 1 {
		return nil
	}
	m.Command = text.WithoutScorer(text.WithoutSecrets(m.Command))
	m.stateEngines()
	// Each segment had an alert queue of its own, and so its recall says nothing of the real one.
	for i := 0; m.Method.Metric == "recall" && i < len(m.Segments); i++ {
		m.Segments[i].CannotTell = ownQueue
	}
	unpriced := len(m.Sources) == 0 && m.readFirstRelease(m.Warnings)
	return m.doubtWaits(dir, unpriced)
}

// readFirstRelease is for release 0.1, which had no codes for its warnings, and described
// its one log only in its study. It reports whether that study has a table of rows.
func (r *Run) readFirstRelease(warnings []string) (hasRows bool) {
	for _, warning := range warnings {
		r.Doubts = append(r.Doubts, WarnUntyped.Doubt("%s", warning))
	}
	var study struct {
		TimeZone string `json:"time_zone"`
		Log      struct {
			Entity, Where string
			EventTime     string `json:"event_time"`
			EpochUnit     string `json:"epoch_unit"`
		}
		Rows *struct{}
	}
	_ = json.Unmarshal(r.Study, &study) // what it cannot read gets a stand-in name
	source := Source{Log: r.Log, WindowS: r.Method.WindowS, Where: study.Log.Where}
	if study.Log.EventTime != "" {
		source.EventTime.Names = []string{study.Log.EventTime}
	}
	if form := settings.TimeForm(study.Log.EpochUnit); slices.Contains([]settings.TimeForm{settings.EpochSeconds, settings.EpochMillis, settings.EpochMicros, settings.EpochNanos}, form) {
		source.EventTime.Form = form
	}
	if study.Log.Entity != "" {
		source.Keys = [][]string{{study.Log.Entity}}
	}
	r.Sources, r.Method.TimeZone = []Source{source}, study.TimeZone
	return study.Rows != nil
}

// doubtWaits warns where a table of rows waited for its answers, only because its study did not say
// that it could not. Release 0.2 also stored what the pipelines cost if it cannot; unpriced is true of 0.1.
func (r *Run) doubtWaits(dir string, unpriced bool) error {
	hurried := slices.Clone(r.Summary)
	onTime := rowsOf[Summary]{name: "summary.csv", rows: &hurried, extends: true, columns: func(s *Summary) []column {
		return []column{number("on_time_rows_differ", &s.RowsDiffer), number("on_time_metric_change", &s.MetricChange),
			number("on_time_ci_low", &s.Change.Low), number("on_time_ci_high", &s.Change.High)}
	}}
	if err := onTime.read(dir, len(hurried), "on_time_rows_differ"); err != nil {
		return err
	}
	var waiting []Summary
	for i, s := range hurried {
		priced := !math.IsNaN(s.RowsDiffer)
		if priced {
			r.IfOnTime = append(r.IfOnTime, s)
		}
		assumed := priced || unpriced && !r.Method.schedule(s.Schedule).OnTime
		if assumed && (s.Watermark > 0 || s.RowsDiffer > r.Summary[i].RowsDiffer) {
			waiting = append(waiting, s)
		}
	}
	y, rows := yardstick{r.Method, r.Method.Metric != ""}, yardstick{r.Method, false}
	wait := func(s Summary) Pipeline { return Pipeline{Schedule: s.Schedule, Watermark: s.Watermark} }
	for _, w := range distinct(waiting, wait) {
		worst := slices.MaxFunc(where(waiting, func(s Summary) bool { return wait(s) == w }), y.compare)
		cost := worst.phrase() + " " + y.spell(worst)
		if math.IsNaN(y.cost(worst)) {
			cost = "this run does not tell the cost: run the study again"
		} else if y.byMetric {
			cost += " and " + rows.spell(worst)
		}
		d := WarnWaitAssumed.Doubt("schedule %s lets answers wait for the watermark of %s. If they cannot, %s", w.Schedule, span.Exact(w.Watermark), cost)
		d.Schedule, d.WatermarkS = w.Schedule, new(inSeconds(w.Watermark))
		r.Doubts = append(r.Doubts, d)
	}
	return nil
}

// stateEngines writes out what engines did by default: Flink had no timer and one subtask, and Kafka Streams never repartitioned.
func (r *Run) stateEngines() {
	var study struct{ Policies json.RawMessage }
	var stated []map[string]json.RawMessage
	if json.Unmarshal(r.Study, &study) != nil || json.Unmarshal(study.Policies, &stated) != nil || len(stated) != len(r.Method.Policies) {
		stated = nil // the run is still reported, and verify says what its study lacks
	}
	changed := false
	for i := range r.Method.Policies {
		p := &r.Method.Policies[i]
		state := func(key, value string) {
			if stated != nil && stated[i] != nil {
				stated[i][key], changed = json.RawMessage(value), true
			}
		}
		if p.Engine().Timed && p.Job.Interval == 0 {
			p.Job.Interval = policies.Zero
			state("interval", `"0"`)
		}
		if p.Engine().Subtasks && p.Job.Idle > 0 {
			p.Job.Parallelism = 1
			state("parallelism", "1")
		}
		if p.Engine().Tasks() {
			p.GroupByKey = true
			state("group_by_key", "true")
		}
	}
	if now, err := json.Marshal(stated); changed && err == nil {
		r.Study = bytes.Replace(r.Study, study.Policies, now, 1)
	}
}
