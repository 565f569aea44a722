package results

import (
	"bytes"
	"encoding/json"
	"slices"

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

// migrate fills in what a run of format 1 left unsaid. It changes no figure.
func (r *Run) migrate() {
	if r.Format > 1 {
		return
	}
	r.Command = text.WithoutScorer(text.WithoutSecrets(r.Command))
	r.stateEngines()
	// Each segment had an alert queue of its own, and so its recall says nothing of the real one.
	for i := 0; r.Method.Metric == "recall" && i < len(r.Segments); i++ {
		r.Segments[i].CannotTell = ownQueue
	}
	if len(r.Sources) > 0 {
		return
	}
	// Release 0.1 had no codes for its warnings, and described its one log only in its study.
	for _, warning := range r.Warnings {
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
	for i, s := range r.Method.Schedules {
		r.Method.Schedules[i].WaitAssumed = study.Rows != nil && !s.OnTime
	}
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
