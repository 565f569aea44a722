package runner

import (
	"context"
	"sync/atomic"

	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A Supply gives the pipelines of some worlds. With all shards in memory, it
// serves each pipeline when it is asked for. Otherwise each shard has been loaded
// once, here or on a cluster, and the results of all its pipelines put aside. It must be closed.
type Supply struct {
	runner *Runner
	worlds []world.ID
	order  serve.Order

	shelf    *temp.Shelf
	releases []func()   // of what a cluster has served
	stored   [][]feeder // by world, then by shard; nil with all shards in memory
}

// Serve returns a supply of the ordered pipelines. The true rows are complete once it has.
func (r *Runner) Serve(ctx context.Context, worlds []world.ID, order serve.Order) (*Supply, error) {
	s := &Supply{runner: r, worlds: worlds, order: order}
	var err error
	switch {
	case r.options.Cluster != nil:
		err = s.fetch(ctx)
	case !r.Data.Resident():
		s.shelf = temp.NewShelf(r.options.TempDir)
		err = s.store(ctx)
	case r.resident == nil:
		err = r.eachShard(ctx, func(shard *serve.Shard) error {
			r.resident = append(r.resident, shard)
			return nil
		})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close gives up the results that were put aside.
func (s *Supply) Close() {
	s.shelf.Close()
	for _, release := range s.releases {
		release()
	}
}

// shards lists those whose events any feature takes.
func (r *Runner) shards() (shards []*dataset.Shard) {
	for _, source := range r.Data.Sources {
		for _, index := range source.Indexes {
			if r.job.Serves(index) {
				shards = append(shards, index.Shards...)
			}
		}
	}
	return shards
}

// eachShard builds the true rows of each shard in turn. The first time, it adds them to the schedules.
func (r *Runner) eachShard(ctx context.Context, do func(*serve.Shard) error) error {
	shards := r.shards()
	for k, stored := range shards {
		if r.Data.Resident() {
			r.Progress("building true rows", int64(k), int64(len(shards)))
		}
		events, err := r.Maker.Load(stored)
		if err != nil {
			return err
		}
		shard, err := r.job.NewShard(ctx, r.job.Ask(stored), events)
		if err != nil {
			return err
		}
		if !r.hasTruth {
			r.addTruths(shard.Truths())
		}
		if err := do(shard); err != nil {
			return err
		}
	}
	r.endTruth()
	return nil
}

func (r *Runner) addTruths(truths []serve.Truth) {
	for _, truth := range truths {
		r.Schedules[truth.Schedule].AddTruth(truth)
	}
}

func (r *Runner) endTruth() {
	for k := 0; !r.hasTruth && k < len(r.Schedules); k++ {
		r.Schedules[k].EndTruth()
	}
	r.hasTruth = true
}

// store makes the worlds, and serves them to one shard after another.
func (s *Supply) store(ctx context.Context) error {
	worlds := make([]temp.Value[world.World], len(s.worlds))
	for k, id := range s.worlds {
		s.runner.Progress("making worlds", int64(k), int64(len(worlds)))
		w, err := s.runner.Maker.Make(ctx, id)
		if err != nil {
			return err
		}
		if worlds[k], err = temp.Keep(s.shelf, w); err != nil {
			return err
		}
	}
	s.stored = make([][]feeder, len(worlds))
	var done atomic.Int64
	total := int64(len(s.runner.shards()) * len(worlds))
	return s.runner.eachShard(ctx, func(shard *serve.Shard) error {
		return s.runner.Pool.Each(ctx, len(worlds), func(k int) error {
			s.runner.Progress("serving shards", done.Add(1)-1, total)
			w, err := worlds[k].Get()
			if err != nil {
				return err
			}
			live, err := newLiveFeeder(s.runner.job, shard, w, s.order)
			if err != nil {
				return err
			}
			stored, err := s.putAside(ctx, live)
			s.stored[k] = append(s.stored[k], stored)
			return err
		})
	})
}

// A World gives the pipelines of one of a supply's worlds.
type World struct {
	supply  *Supply
	feeders []feeder
}

// Open returns the supply's k-th world.
func (s *Supply) Open(ctx context.Context, k int) (*World, error) {
	if s.stored != nil {
		return &World{s, s.stored[k]}, nil
	}
	made, err := s.runner.Maker.Make(ctx, s.worlds[k])
	if err != nil {
		return nil, err
	}
	w := &World{supply: s}
	for _, shard := range s.runner.resident {
		live, err := newLiveFeeder(s.runner.job, shard, made, s.order)
		if err != nil {
			return nil, err
		}
		w.feeders = append(w.feeders, live)
	}
	return w, nil
}

// Histogram counts the delays of all sources' units.
func (w *World) Histogram() (h world.Histogram) {
	for _, f := range w.feeders {
		h.Add(f.histogram())
	}
	return h
}

// Each shows a policy's pipelines to look, by watermark and then by schedule.
// Different policies may be shown at the same time.
func (w *World) Each(ctx context.Context, policy int, look func(sc *serve.Schedule, watermark int, p *serve.Pipeline) error) error {
	s := w.supply
	schedules := s.runner.job.Served(s.order, policy)
	if schedules == nil {
		return nil
	}
	var lines []func(context.Context) (*serve.Result, error)
	for _, f := range w.feeders {
		lines = append(lines, f.line(policy))
	}
	for watermark := range s.runner.Study.Watermarks {
		results := make([]*serve.Result, len(lines))
		err := s.runner.Pool.Each(ctx, len(lines), func(k int) (err error) {
			results[k], err = lines[k](ctx)
			return err
		})
		if err != nil {
			return err
		}
		for _, k := range schedules {
			p, err := s.runner.Schedules[k].Pipeline(ctx, results)
			if err != nil {
				return err
			}
			if s.runner.amend != nil {
				s.runner.amend(p)
			}
			if err := look(s.runner.Schedules[k], watermark, p); err != nil {
				return err
			}
		}
	}
	return nil
}
