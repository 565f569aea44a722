package runner

import (
	"context"

	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

// Narrow returns a runner of some schedules, with the given rows, on the same data.
// s is r's study, or one with fewer of its policies and watermarks. Only r need be closed.
func (r *Runner) Narrow(ctx context.Context, s *study.Study, pairs ...frame.Pair) (*Runner, error) {
	s = new(*s)
	s.Schedules = nil
	for _, pair := range pairs {
		s.Schedules = append(s.Schedules, study.Named[study.Schedule]{Name: pair.Name, Value: pair.Schedule})
	}
	next := &Runner{Study: s, Pool: r.Pool, Data: r.Data, Doubts: r.Doubts, Progress: r.Progress, options: r.options, trainers: r.trainers, own: r.own}
	return next, next.useRows(ctx, pairs)
}

// Amend has every pipeline changed before it is judged.
func (r *Runner) Amend(change func(*serve.Pipeline)) { r.amend = change }
