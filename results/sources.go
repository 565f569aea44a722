package results

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A firstStudy is what a run of release 0.1 says only in its study.
type firstStudy struct {
	TimeZone string `json:"time_zone"`
	Log      struct {
		Entity, Where string
		EventTime     string `json:"event_time"`
		EpochUnit     string `json:"epoch_unit"`
	}
	Rows *struct{}
}

// firstRelease returns the zero value for a later run, which has Sources.
func (r *Run) firstRelease() (study firstStudy) {
	if len(r.Sources) == 0 {
		_ = json.Unmarshal(r.Study, &study) // what it cannot read gets a stand-in name
	}
	return study
}

// sources returns r.Sources, or the one source of a run of release 0.1.
func (r *Run) sources() []Source {
	if len(r.Sources) > 0 {
		return r.Sources
	}
	log := r.firstRelease().Log
	source := Source{Log: r.Log, WindowS: r.Method.WindowS, Where: log.Where}
	if log.EventTime != "" {
		source.EventTime.Names = []string{log.EventTime}
	}
	if form := TimeForm(log.EpochUnit); slices.Contains([]TimeForm{EpochSeconds, EpochMillis, EpochMicros, EpochNanos}, form) {
		source.EventTime.Form = form
	}
	if log.Entity != "" {
		source.Keys = [][]string{{log.Entity}}
	}
	return []Source{source}
}

// settings writes the job of each source in a pipeline: once for all schedules
// that refresh alike.
func (r *Run) settings(p Policy, watermark time.Duration, schedules []string) []Setting {
	refresh := func(schedule string) time.Duration { return span.FromSeconds(r.Method.schedule(schedule).RefreshS) }
	var all []Setting
	for _, source := range r.sources() {
		window := func(schedule string) Window { return r.window(source, refresh(schedule)) }
		windows := distinct(schedules, window)
		for _, w := range windows {
			for _, setting := range source.job(p, watermark, w).Settings() {
				setting.Source = source.Name
				if len(windows) > 1 {
					setting.Schedule = text.List(where(schedules, func(name string) bool { return window(name) == w }), "and")
				}
				all = append(all, setting)
			}
		}
	}
	return all
}

// window hops if rows are refreshed more often than it lasts.
func (r *Run) window(s Source, refresh time.Duration) Window {
	w := Window{Size: span.FromSeconds(s.WindowS), Offset: span.FromSeconds(s.WindowOffsetS), Zone: cmp.Or(r.Method.TimeZone, r.firstRelease().TimeZone)}
	if refresh > 0 && refresh < w.Size {
		w.Slide, w.Offset = refresh, w.Offset%refresh
	}
	return w
}

func (s Source) job(p Policy, watermark time.Duration, w Window) Job {
	p = *cmp.Or(s.Policy, &p)
	if s.WatermarkS != nil {
		watermark = span.FromSeconds(*s.WatermarkS)
	}
	in := Stream{EventTime: s.EventTime, Watermark: watermark, Where: s.Where}
	if len(s.Keys) > 0 {
		in.Key, in.moreKeys = s.Keys[0], s.Keys[1:]
	}
	return Job{
		Engine: p.Kind, Input: in, Window: w, KafkaIO: p.KafkaIO,
		Lateness: span.FromSeconds(p.LatenessS), Idle: span.FromSeconds(p.IdleS), Interval: span.FromSeconds(p.IntervalS),
		Trigger: span.FromSeconds(p.TriggerS), Backfill: span.FromSeconds(p.BackfillS),
	}
}

// costliestSource says which source's lateness costs a pipeline most: the one
// that, put right alone, leaves the least cost. Where the answer cannot wait, a watermark makes
// even a punctual source's rows old, so the policy is then judged at its shortest.
func (r *Run) costliestSource(s Summary, y yardstick) string {
	if !r.Method.schedule(s.Schedule).OnTime {
		return r.blameSource(s, y)
	}
	for _, other := range r.Summary {
		if other.Schedule == s.Schedule && other.Delays == s.Delays && other.Policy == s.Policy && other.Watermark < s.Watermark {
			s = other
		}
	}
	if s.Watermark > 0 || slices.ContainsFunc(r.Sources, func(source Source) bool { return source.WatermarkS != nil && *source.WatermarkS > 0 }) {
		return r.blameSource(s, y) + " A source's cost includes its watermark, which makes its rows old even if no event is late."
	}
	return r.blameSource(s, y)
}

func (r *Run) blameSource(s Summary, y yardstick) string {
	parts := where(r.PerSource, func(f SourceFigures) bool { return f.Pipeline == s.Pipeline })
	if len(parts) < 2 {
		return "The run has no figures by source for " + s.phrase() + "."
	}
	mended := func(f SourceFigures) Summary {
		whole := s
		whole.RowsDiffer, whole.MetricChange, whole.Change = f.RowsDiffer, f.MetricChange, f.Change
		return whole
	}
	slices.SortStableFunc(parts, func(a, b SourceFigures) int { return y.compare(mended(a), mended(b)) })
	best, next := mended(parts[0]), mended(parts[1])
	switch {
	case y.compare(best, s) >= 0:
		return fmt.Sprintf("No one source is to blame: put any right alone, and %s costs no less.", s.phrase())
	case y.compare(best, next) == 0:
		return fmt.Sprintf("The lateness of %s and of %s cost the same: put either right alone, and %s %s.", parts[0].Source, parts[1].Source, s.phrase(), y.spell(best))
	}
	return fmt.Sprintf("Of the sources, the lateness of %s costs most: put it right alone, and %s %s. With %s put right instead, it %s.",
		parts[0].Source, s.phrase(), y.spell(best), parts[1].Source, y.spell(next))
}
