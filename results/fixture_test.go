package results

import (
	"math"
	"time"
)

const hour = time.Hour

// pipeline makes a summary of 1,000 rows on schedule s under delays d. Its
// change and its share of rows that differ are given with half their intervals'
// widths, which are NaN for no interval.
func pipeline(policy string, w time.Duration, change, changeMargin, differ, differMargin float64) Summary {
	nan := math.NaN()
	s := Summary{Pipeline: Pipeline{"s", "d", policy, w}, Simulated: true, Rows: 1000,
		Figures:     Figures{MetricTrue: 0.5, MetricChange: change, RowsDiffer: 1000 * differ},
		WaitMedianS: w.Seconds(), WaitP99S: w.Seconds(), WaitMaxS: w.Seconds(), FinalRowsDiffer: nan, FinalMetricChange: nan, FinalChange: NoInterval()}
	s.Decisions = Decisions{nan, nan, nan, NoInterval(), NoInterval()}
	s.Change = Interval{change - changeMargin, change + changeMargin}
	s.Differ = Interval{1000 * (differ - differMargin), 1000 * (differ + differMargin)}
	for i := -20.0; i <= 20 && !math.IsNaN(changeMargin); i++ {
		s.ChangeDraws = append(s.ChangeDraws, change+changeMargin*i/19)
		s.DifferDraws = append(s.DifferDraws, differ+differMargin*i/19)
	}
	return s
}

// losing is a pipeline whose interval allows a loss of exactly most.
func losing(policy string, w time.Duration, most float64) Summary {
	s := pipeline(policy, w, -most/2, 0, 0.5, 0)
	s.Change = Interval{-most, most / 4}
	return s
}

func (s Summary) on(schedule, delays string) Summary {
	s.Schedule, s.Delays = schedule, delays
	return s
}

func (s Summary) with(edit func(*Summary)) Summary {
	edit(&s)
	return s
}

// in gives a pipeline's figures to one segment.
func (s Summary) in(segment string) SegmentFigures {
	return SegmentFigures{s.Pipeline, s.Spread, s.Decisions, segment, s.Rows, s.RowsDiffer, s.MetricTrue, s.MetricChange}
}

func runOf(pipelines ...Summary) *Run {
	r := &Run{Format: Format, Study: []byte(`{"name":"<test>"}`), Summary: pipelines, Sources: []Source{{WindowS: 86400}},
		Method: Method{Seeds: 2, Draws: 41, Redraw: "entity", Metric: "average_precision", HigherIsBetter: true, WindowS: 86400, Segment: "link"}}
	for _, name := range distinct(pipelines, func(s Summary) string { return s.Schedule }) {
		r.Method.Schedules = append(r.Method.Schedules, Schedule{Name: name, Blocks: 8})
	}
	for _, name := range distinct(pipelines, func(s Summary) string { return s.Policy }) {
		r.Method.Policies = append(r.Method.Policies, Policy{Name: name, Kind: name})
	}
	return r
}

func (r *Run) with(edit func(*Run)) *Run {
	edit(r)
	return r
}

func stalled(share float64) func(*Summary) {
	return func(s *Summary) { s.Unsent, s.Stalled, s.StalledWaitS = share, share, 3300 }
}

func onTime(r *Run) { r.Method.Schedules[0].OnTime = true }
