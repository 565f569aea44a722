package runner

import (
	"context"

	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A Place says which pipeline is in hand.
type Place struct {
	Schedule          *serve.Schedule
	World             world.ID
	Policy, Watermark int
}

// Visit shows the ordered pipelines to look, one at a time: by world, policy, watermark and schedule.
func (r *Runner) Visit(ctx context.Context, worlds []world.ID, order serve.Order, look func(Place, *serve.Pipeline) error) error {
	supply, err := r.Serve(ctx, worlds, order)
	if err != nil {
		return err
	}
	defer supply.Close()
	for k, id := range worlds {
		served, err := supply.Open(ctx, k)
		if err != nil {
			return err
		}
		for policy := range r.Study.Policies {
			err := served.Each(ctx, policy, func(sc *serve.Schedule, watermark int, p *serve.Pipeline) error {
				return look(Place{sc, id, policy, watermark}, p)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Arrive draws when a shard's events arrive in a world.
func (r *Runner) Arrive(events *world.Shard, w *world.World) (*serve.Arrived, error) {
	return r.job.Arrive(events, w)
}
