package runner

import (
	"context"

	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A feeder gives what one shard makes of one world.
type feeder interface {
	// histogram counts the delays of the shard's units, if it is of its source's first index.
	histogram() world.Histogram
	// line returns a function that gives the result of each watermark in turn.
	line(policy int) func(context.Context) (*serve.Result, error)
}

// A liveFeeder serves a shard that is in memory.
type liveFeeder struct {
	job     *serve.Job
	shard   *serve.Shard
	arrived *serve.Arrived
	order   serve.Order
}

func newLiveFeeder(job *serve.Job, shard *serve.Shard, w *world.World, order serve.Order) (liveFeeder, error) {
	arrived, err := job.Arrive(shard.Events, w)
	return liveFeeder{job, shard, arrived, order}, err
}

func (f liveFeeder) histogram() (h world.Histogram) {
	if !f.shard.SpeaksForSource() {
		return h
	}
	return f.arrived.Histogram(f.arrived.At)
}

func (f liveFeeder) line(policy int) func(context.Context) (*serve.Result, error) {
	return f.shard.NewLine(f.arrived, policy, f.order).Next
}

// eachResult shows take every ordered result. Those of one policy come in turn.
func (f liveFeeder) eachResult(ctx context.Context, take func(policy, watermark int, result *serve.Result) error) error {
	job := f.job
	return job.Pool.Each(ctx, len(job.Study.Policies), func(policy int) error {
		if job.Served(f.order, policy) == nil {
			return nil
		}
		next := f.line(policy)
		for watermark := range job.Study.Watermarks {
			result, err := next(ctx)
			if err != nil {
				return err
			}
			if err := take(policy, watermark, result); err != nil {
				return err
			}
		}
		return nil
	})
}

// A storedFeeder reads back what a live one gave.
type storedFeeder struct {
	counted world.Histogram
	results [][]StoredResult // by policy, then by watermark
}

// A StoredResult reads back one that was put aside.
type StoredResult func() (*serve.Result, error)

func (s *Supply) putAside(ctx context.Context, live liveFeeder) (*storedFeeder, error) {
	f := &storedFeeder{counted: live.histogram(), results: make([][]StoredResult, len(s.runner.Study.Policies))}
	return f, live.eachResult(ctx, func(policy, _ int, result *serve.Result) error {
		kept, err := temp.Keep(s.shelf, result)
		f.results[policy] = append(f.results[policy], kept.Get)
		return err
	})
}

func (f *storedFeeder) histogram() world.Histogram { return f.counted }

func (f *storedFeeder) line(policy int) func(context.Context) (*serve.Result, error) {
	left := f.results[policy]
	return func(context.Context) (*serve.Result, error) {
		next := left[0]
		left = left[1:]
		return next()
	}
}
