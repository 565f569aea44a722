package runner

import (
	"context"
	"slices"

	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A Cluster does all of a study's work on events, in other processes.
type Cluster interface {
	dataset.Remote
	world.Remote
	// Serve has each shard of a source served. The results can be read until release is called.
	Serve(ctx context.Context, r Request) (release func(), err error)
}

// A Request is for the pipelines of some worlds, as far as one source goes.
type Request struct {
	Maker  *world.Maker
	Source *dataset.Source
	Worlds []world.ID
	Order  serve.Order
	Asks   [][]serve.Ask // by index and shard; nil for an index that no feature takes

	// Truths, unless it is nil, is shown the true rows of each shard in turn.
	Truths func([]serve.Truth)
	// Take is shown what each shard in turn makes of a world. The results are by policy, then by watermark.
	Take func(world int, counted world.Histogram, results [][]StoredResult)
}

// fetch has the cluster serve each source.
func (s *Supply) fetch(ctx context.Context) error {
	s.stored = make([][]feeder, len(s.worlds))
	for _, source := range s.runner.Data.Sources {
		if !slices.ContainsFunc(source.Indexes, s.runner.job.Serves) {
			continue
		}
		r := Request{Maker: s.runner.Maker, Source: source, Worlds: s.worlds, Order: s.order, Asks: make([][]serve.Ask, len(source.Indexes))}
		for k, index := range source.Indexes {
			for part := 0; s.runner.job.Serves(index) && part < len(index.Shards); part++ {
				r.Asks[k] = append(r.Asks[k], s.runner.job.Ask(index.Shards[part]))
			}
		}
		if !s.runner.hasTruth {
			r.Truths = s.runner.addTruths
		}
		r.Take = func(k int, counted world.Histogram, results [][]StoredResult) {
			s.stored[k] = append(s.stored[k], &storedFeeder{counted, results})
		}
		release, err := s.runner.options.Cluster.Serve(ctx, r)
		if err != nil {
			return err
		}
		s.releases = append(s.releases, release)
	}
	s.runner.endTruth()
	return nil
}

// ServeShard shows take every ordered result of a shard in a world, and counts the delays of its units.
func ServeShard(ctx context.Context, job *serve.Job, shard *serve.Shard, w *world.World, order serve.Order, take func(policy, watermark int, result *serve.Result) error) (world.Histogram, error) {
	live, err := newLiveFeeder(job, shard, w, order)
	if err != nil {
		return world.Histogram{}, err
	}
	return live.histogram(), live.eachResult(ctx, take)
}
