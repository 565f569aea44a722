package lab

import (
	"context"

	"github.com/latelab/latelab/lab/internal/study/inspect"
	"github.com/latelab/latelab/results"
)

// A Focus picks the part of a run to look at, by its Schedule, Delays, Cutoff and Seed. Whatever
// is empty is left open. The cutoff is a date or a time, in the study's zone unless it has an offset.
type Focus = inspect.Focus

// Explain follows one entity through every pipeline. It takes the first
// schedule and delay model that fit the focus and, with no cutoff given, the
// one at which the entity is hurt most.
func Explain(ctx context.Context, run *results.Run, entity string, f Focus, o Options) (*results.Story, error) {
	r, err := reload(ctx, run, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return inspect.Story(ctx, r, run, entity, f)
}

// MostHurt lists up to n entities whose rows were served worst, worst first: by
// whether its decision flips and how far a row moved in the ranking or, with no
// model, by the features that differ and the events that it lacks.
func MostHurt(ctx context.Context, run *results.Run, n int, f Focus, o Options) ([]results.Hurt, error) {
	r, err := reload(ctx, run, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return inspect.MostHurt(ctx, r, run, n, f)
}
