package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/results"
)

// A Focus picks the part of a run to look at. Whatever is empty is left open.
type Focus struct {
	Schedule, Delays string
	// Cutoff is a date or a time, in the study's zone unless it has an offset.
	Cutoff string
	Seed   int
}

// checkSeed refuses a seed that a run lacks. With outages it may have more than its study states.
func checkSeed(f Focus, run *results.Run) error {
	seeds := run.Method.Seeds
	for _, figures := range run.PerSeed {
		seeds = max(seeds, figures.Seed+1)
	}
	if f.Seed < 0 || f.Seed >= seeds {
		return fmt.Errorf("the run has no seed %d: its seeds are 0 to %d", f.Seed, seeds-1)
	}
	return nil
}

// A focus is the schedules and delay models that fit a Focus, and a test of its cutoff.
type focus struct {
	schedules []*serve.Schedule
	delays    []int
	takes     func(cutoff int64) bool
}

func resolve(r *runner.Runner, run *results.Run, f Focus) (focus, error) {
	out, s := focus{takes: func(int64) bool { return true }}, r.Study
	switch {
	case f.Schedule != "" && !slices.Contains(s.Schedules.Names(), f.Schedule):
		return out, fmt.Errorf("the run has no schedule %q: %s", f.Schedule, text.Suggest(f.Schedule, s.Schedules.Names()))
	case f.Delays != "" && !slices.Contains(s.Delays.Names(), f.Delays):
		return out, fmt.Errorf("the run has no delay model %q: %s", f.Delays, text.Suggest(f.Delays, s.Delays.Names()))
	}
	var instant study.Instant
	if f.Cutoff != "" {
		if err := instant.UnmarshalText([]byte(f.Cutoff)); err != nil {
			return out, fmt.Errorf("the cutoff %w", err)
		}
		wanted := instant.In(s.Zone())
		out.takes = func(cutoff int64) bool { return cutoff == wanted }
	}
	for k, d := range s.Delays {
		if f.Delays == "" || f.Delays == d.Name {
			out.delays = append(out.delays, k)
		}
	}
	var cutoffs []int64
	for _, sc := range r.Schedules {
		if f.Schedule == "" || f.Schedule == sc.Name {
			cutoffs = append(cutoffs, sc.Test.Cutoffs...)
			if slices.ContainsFunc(sc.Test.Cutoffs, out.takes) {
				out.schedules = append(out.schedules, sc)
			}
		}
	}
	if out.schedules == nil {
		return out, fmt.Errorf("%s is not a test cutoff of the run: the nearest is %s", f.Cutoff, nearest(cutoffs, instant.In(s.Zone())))
	}
	return out, checkSeed(f, run)
}

func nearest(cutoffs []int64, t int64) string {
	return span.Stamp(slices.MinFunc(cutoffs, func(a, b int64) int { return cmp.Compare(max(a-t, t-a), max(b-t, t-b)) }))
}

// places returns each row's place by score among the rows judged with it, from
// 1 for the highest, or nil if there are no scores. Equal scores share the best place.
func places(t *serve.Table, scores []float64) []int {
	if scores == nil {
		return nil
	}
	type last struct {
		seen, place int
		score       float64
	}
	places, groups := make([]int, len(scores)), make([]last, len(t.Cutoffs))
	for _, row := range slices.Backward(rank.Ascending(scores)) {
		g := &groups[0]
		if !t.Pooled {
			g = &groups[t.Cutoff[row]]
		}
		g.seen++
		if g.seen == 1 || !features.Same(g.score, scores[row]) {
			g.place, g.score = g.seen, scores[row]
		}
		places[row] = g.place
	}
	return places
}

func placeOf(places []int, row int32) int {
	if places == nil {
		return 0
	}
	return places[row]
}
