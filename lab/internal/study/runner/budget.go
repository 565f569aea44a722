package runner

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
)

// Limits on the size of a run, far above real use.
const (
	maxRows        = math.MaxInt32 - 1
	maxCutoffLines = 20_000_000 // of per_cutoff.csv
	maxSteps       = 1e14       // rows × pipelines × seeds × draws: some hours of work
)

// errCrowded says that the rows would fit in memory if the events were on disk.
var errCrowded = errors.New("the rows do not fit beside the events")

// checkCustom refuses what a Go program brings, where it could not be given the whole log.
func checkCustom(s *study.Study, sharded bool) error {
	const why = "%s is Go code, which must be given all events at once, but %s"
	if s.OwnFeatures() && sharded {
		return s.Errorf("", "your own features must be given all events at once, but the log is in shards: leave out --shards, allow more memory, or take a shorter log")
	}
	for _, p := range s.Policies {
		if !p.Builtin() && sharded {
			return s.Errorf("policies", why, p.Name, "the log is in shards: allow more memory, or take a sample")
		}
	}

	for place, source := range s.EventSources() {
		k := slices.IndexFunc(source.Delays, func(d study.Named[study.Delay]) bool { return d.Value.Use == "custom" })
		lookups := slices.DeleteFunc(s.Lookups(), func(l study.Lookup) bool { return l.Source != place })
		switch {
		case k < 0:
		case sharded:
			return s.Errorf(source.DelayKey(k), why, "this model", "the log is in shards: allow more memory, or take a sample")
		case slices.ContainsFunc(lookups, func(l study.Lookup) bool { return !slices.Equal(l.Theirs, lookups[0].Theirs) }):
			return s.Errorf(source.DelayKey(k), why, "this model", "they are arranged once for each key: let the source's features share one")
		case source.HasEngine() && source.Sampled():
			return s.Errorf(source.DelayKey(k), why, "this model", "an engine's watermark needs those outside the sample too: take the sample out")
		}
	}
	return nil
}

// rowsOf returns the rows of a frame that a sample of entities keeps, and the most that one entity has.
func rowsOf(size frame.Size, sample float64) (rows, most float64) {
	for entity, n := range size.Rows {
		if dataset.InSample(size.Entities[entity], sample) {
			rows, most = rows+float64(n), max(most, float64(n))
		}
	}
	return rows, most
}

func (r *Runner) pipelines() float64 {
	s := r.Study
	return float64(len(s.Delays) * len(s.Policies) * len(s.Watermarks))
}

// fits refuses frames that are too large for the limits above or for the memory, before anything is spent on them.
// It leaves the runner as many cores as there is memory for.
func (r *Runner) fits(sizes []frame.Size) error {
	all := 0.0
	for _, size := range sizes {
		rows, _ := rowsOf(size, 0)
		if err := r.checkLimits(rows, size); err != nil {
			return err
		}
		all += rows
	}
	o, events := r.options, r.Data.Working()
	maySpill := r.Data.Resident() && o.Shards == 0 && !o.Spill && !r.Study.Piped()
	for cores := o.Pool.Size(); cores > 0; cores-- {
		switch need := r.need(sizes, 0, cores); {
		case need+events.On(cores) <= o.Memory:
			if r.Pool = o.Pool; cores < o.Pool.Size() {
				r.Pool = parallel.New(cores)
			}
			return nil
		case maySpill && (cores == 1 || need+events.Shared > o.Memory) && need+dataset.ShardShare*o.Memory <= o.Memory:
			return errCrowded
		}
	}
	return fmt.Errorf("judging %s would need about %s of memory, and there is %s: %s",
		text.Plural(int64(all), "row"), memory.SpellLimit(r.need(sizes, 0, 1)+events.On(1)), memory.SpellLimit(o.Memory), r.wayOut(sizes))
}

func (r *Runner) checkLimits(rows float64, size frame.Size) error {
	s := r.Study
	switch steps := rows * r.pipelines() * float64(*s.Seeds) * float64(max(*s.Draws, 1)); {
	case rows > maxRows:
		return fmt.Errorf("the study has %s, past the limit of %s: take fewer cutoffs, or use --sample", text.Plural(int64(rows), "row"), text.Count(maxRows))
	case !size.Pooled && float64(size.Cutoffs)*r.pipelines() > maxCutoffLines:
		return fmt.Errorf("%s × %s is past the limit of %s: take fewer of either, or set pool: true on the schedule",
			text.Plural(size.Cutoffs, "cutoff"), text.Plural(int(r.pipelines()), "pipeline"), text.Count(maxCutoffLines))
	case steps > maxSteps:
		return fmt.Errorf("%s × %s × %s × %s is %.1g steps, past the limit of %.0g: lower --draws or --seeds, take fewer cutoffs, or use --sample",
			text.Plural(int64(rows), "row"), text.Plural(int(r.pipelines()), "pipeline"), text.Plural(*s.Seeds, "seed"), text.Plural(*s.Draws, "draw"), steps, maxSteps)
	}
	return nil
}

// need estimates the bytes that the rows of a sample take, with all the work on them.
func (r *Runner) need(sizes []frame.Size, sample float64, jobs int) (bytes float64) {
	s := r.Study
	features, cores, draws, models := float64(len(s.Features)), float64(jobs), float64(*s.Draws), 0.0
	if s.Trains() {
		models = float64(*s.Seeds)
	} else if s.Labelled() {
		models = 1
	}
	own := 16 * float64(len(r.Data.Own.All))
	for _, size := range sizes {
		rows, most := rowsOf(size, sample)
		// The frame and the truth, each model's ranking, and the changed rows of a pipeline on each core.
		perRow := 60 + own + 12*features + 48*models + 4*features*cores
		if size.OnTime {
			perRow += (64 + 24*features) * cores
		}
		groups := 1.0
		if !size.Pooled {
			groups = float64(size.Cutoffs)
		}
		const perCutoffLine = 250
		bytes += rows*perRow + most*(100+16*features)*cores + groups*(8*draws*models+perCutoffLine*r.pipelines()) + 48*r.pipelines()*draws
	}
	const collector = 1.15 // the room that it needs to keep up
	return collector * bytes
}

// wayOut says how to need less. The sample that it names has been tried on the rows.
func (r *Runner) wayOut(sizes []frame.Size) string {
	const otherwise = "raise --memory, or take fewer cutoffs or rows"
	log := r.Study.Primary()
	ownKeys := slices.ContainsFunc(r.Study.Lookups(), func(l study.Lookup) bool { return !r.Study.IsEntity(l) })
	if log == nil || log.EntityColumns == nil || ownKeys || r.Study.OwnFeatures() {
		return otherwise
	}
	for _, percent := range []float64{70, 50, 30, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.01} {
		kept, _ := rowsOf(sizes[0], percent/100)
		if kept > 0 && r.need(sizes, percent/100, 1) <= (1-dataset.ShardShare)*r.options.Memory && (log.Sample == 0 || percent/100 < float64(log.Sample)) {
			return fmt.Sprintf("run it with --sample %.6g%%, which keeps that share of the entities; or %s", percent, otherwise)
		}
	}
	return otherwise
}
