package results

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results/settings"
)

// settings writes the job of each source in a pipeline: once for all schedules
// that refresh alike.
func (r *Run) settings(p Policy, watermark time.Duration, schedules []string) (all []settings.Code) {
	for _, source := range r.Sources {
		job := r.job(source, p, watermark)
		window := func(schedule string) policies.Window {
			return hopping(job.Window, span.FromSeconds(r.Method.schedule(schedule).RefreshS))
		}
		windows := distinct(schedules, window)
		for _, w := range windows {
			refreshed := job
			refreshed.Window = w
			for _, code := range settings.For(refreshed, settings.Topic{Layout: source.Layout, EventTime: source.EventTime, Keys: source.Keys}) {
				code.Source = source.Name
				if len(windows) > 1 {
					code.Schedule = text.List(where(schedules, func(name string) bool { return window(name) == w }), "and")
				}
				all = append(all, code)
			}
		}
	}
	return all
}

// hopping makes a window hop if rows are refreshed more often than it lasts.
func hopping(w policies.Window, refresh time.Duration) policies.Window {
	if refresh > 0 && refresh < w.Size {
		w.Slide, w.Offset = refresh, w.Offset%refresh
	}
	return w
}

// job returns the stream job that a pipeline stands for, on one source.
func (r *Run) job(s Source, p Policy, watermark time.Duration) policies.Job {
	if s.WatermarkS != nil {
		watermark = span.FromSeconds(*s.WatermarkS)
	}
	p = *cmp.Or(s.Policy, &p)
	job := p.Job
	job.Engine, job.Repartitions = p.Kind, s.Regrouped && p.Engine().Tasks() && !p.GroupByKey
	job.Where, job.Window = s.Where, policies.Window{Size: span.FromSeconds(s.WindowS), Offset: span.FromSeconds(s.WindowOffsetS)}
	job.Zone, _ = span.Zone(cmp.Or(r.Method.TimeZone, "UTC")) // the study has run with it
	job.Interval = max(job.Interval, 0)                       // a watermark after every event is an upper bound, and no advice to do without the timer
	if job.Traits().Grace {
		job.Emit = policies.EmitFinal
	}
	return job.WithDelay(watermark)
}

// costliestSource says which source's lateness costs a pipeline most: the one that, put right alone, leaves the least cost.
func (r *Run) costliestSource(s Summary, y yardstick) []string {
	parts := where(r.PerSource, func(f SourceFigures) bool { return f.Pipeline == s.Pipeline })
	if len(parts) < 2 {
		return nil
	}
	words := blameSource(s, parts, y)
	waits := s.Watermark > 0 || slices.ContainsFunc(r.Sources, func(source Source) bool { return source.WatermarkS != nil && *source.WatermarkS > 0 })
	if waits && r.Method.schedule(s.Schedule).OnTime {
		words += " A source's cost includes its watermark, which makes its rows old even if no event is late."
	}
	return []string{words}
}

// Mended returns a pipeline's summary with one source put right.
func (s Summary) Mended(f SourceFigures) Summary {
	s.RowsDiffer, s.Differ, s.MetricChange, s.Change = f.RowsDiffer, NoInterval(), f.MetricChange, f.Change
	return s
}

func blameSource(s Summary, parts []SourceFigures, y yardstick) string {
	slices.SortStableFunc(parts, func(a, b SourceFigures) int { return y.compare(s.Mended(a), s.Mended(b)) })
	best, next := s.Mended(parts[0]), s.Mended(parts[1])
	switch {
	case y.compare(best, s) >= 0:
		return fmt.Sprintf("No one source is to blame: put any right alone, and %s costs no less.", s.phrase())
	case y.compare(best, next) == 0:
		return fmt.Sprintf("The lateness of %s and of %s cost the same: put either right alone, and %s %s.", parts[0].Source, parts[1].Source, s.phrase(), y.spell(best))
	}
	return fmt.Sprintf("Of the sources, the lateness of %s costs most: put it right alone, and %s %s. With %s put right instead, it %s.",
		parts[0].Source, s.phrase(), y.spell(best), parts[1].Source, y.spell(next))
}
