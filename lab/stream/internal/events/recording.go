package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A Recording is an input on a tape, on which any number of jobs can be tried. It must be closed.
type Recording struct {
	*Input
	Tape   *Tape
	Pool   *parallel.Pool
	played atomic.Int64 // events, by all trials
}

type recorder struct {
	*Tape
	in  *Input
	see func(*feed.Rows, *Chunk)
}

func (r recorder) Take(rows *feed.Rows, c *Chunk) error {
	r.see(rows, c)
	return cmp.Or(r.Tape.Take(rows, c), r.in.CheckMemory())
}

// Record reads the input once.
func (in *Input) Record(ctx context.Context) (*Recording, error) {
	return in.RecordSeeing(ctx, func() func(*feed.Rows, *Chunk) { return func(*feed.Rows, *Chunk) {} })
}

// RecordSeeing is Record, and shows the events to a function that start makes anew whenever the pass begins.
func (in *Input) RecordSeeing(ctx context.Context, start func() func(*feed.Rows, *Chunk)) (*Recording, error) {
	r, err := Feed(ctx, in, func() (recorder, error) {
		return recorder{&Tape{dir: in.TempDir, origins: in.Job.Joins() || in.Job.Deduplicates()}, in, start()}, nil
	})
	if err != nil {
		return nil, err
	}
	if in.scattered = in.keysScattered(); !in.left.prepared {
		in.left.prepared, r.partitions[policies.Left] = true, in.left.partitionNumbers()
	}
	return &Recording{Input: in, Tape: r.Tape, Pool: parallel.New(0)}, nil
}

// Close drops the tape, and leaves the input open.
func (r *Recording) Close() { _ = r.Tape.Close() } // it only drops a temporary file

// Replays returns how many whole replays the trials so far add up to.
func (r *Recording) Replays() int {
	return int((r.played.Load() + r.Tape.Len() - 1) / max(r.Tape.Len(), 1))
}

// A Trial says how to try a job. Its zero value is a plain replay of the whole log.
type Trial struct {
	Hooks policies.Hooks
	// Ready, if not nil, is shown the run before its first event.
	Ready func(*Run)
	// Part, if not nil, is the span of arrivals to replay, as if it were the whole log.
	Part *feed.Span
	// Rekeyed takes the topic to be partitioned by the job's own key.
	Rekeyed bool
}

var errPartEnded = errors.New("the part has been played")

// Try replays a fitted job.
func (r *Recording) Try(ctx context.Context, job policies.Job, t Trial) (results.Replayed, error) {
	run, err := r.start(job, t.Hooks, t.Rekeyed)
	if err != nil {
		return results.Replayed{}, err
	}
	defer run.Close()
	if t.Ready != nil {
		t.Ready(run)
	}
	err = r.Tape.Play(ctx, func(c *Chunk) error {
		if t.Part != nil && len(c.Events) > 0 && c.Events[0].Arrival > t.Part.Last {
			return errPartEnded
		}
		if t.Part != nil {
			c = c.within(*t.Part)
		}
		r.played.Add(int64(len(c.Events)))
		return run.Take(c)
	})
	switch {
	case err != nil && !errors.Is(err, errPartEnded):
		return results.Replayed{}, err
	case t.Part != nil:
		return run.finish(0)
	}
	return run.Finish()
}

func (c *Chunk) within(part feed.Span) *Chunk {
	from := sort.Search(len(c.Events), func(i int) bool { return c.Events[i].Arrival >= part.First })
	to := sort.Search(len(c.Events), func(i int) bool { return c.Events[i].Arrival > part.Last })
	return c.part(from, to)
}

// Worse tries a job at each of its [policies.Job.Variants], and returns the one that fares worse under a budget.
func (r *Recording) Worse(ctx context.Context, job policies.Job, budget results.StreamBudget, t Trial) (results.Replayed, error) {
	variants := job.Variants()
	all := make([]results.Replayed, len(variants))
	err := r.Pool.Each(ctx, len(all), func(i int) (err error) {
		all[i], err = r.Try(ctx, variants[i], t)
		all[i].Breaches = budget.Breaches(all[i].StreamCost)
		return err
	})
	return Worst(all), err
}

// Worst picks among the outcomes of a job's variants, and notes its rival.
func Worst(all []results.Replayed) results.Replayed {
	slices.SortStableFunc(all, func(a, b results.Replayed) int {
		return cmp.Or(cmp.Compare(min(len(b.Breaches), 1), min(len(a.Breaches), 1)), cmp.Compare(b.Lost, a.Lost), cmp.Compare(b.LongestWaitS, a.LongestWaitS))
	})
	if other := all[len(all)-1]; other.Lost != all[0].Lost {
		all[0].Rival = &results.Rival{Parallelism: other.Job.Parallelism, Lost: other.Lost}
	}
	return all[0]
}

// Stopped returns a job with the stop that a budget says it must survive.
func (in *Input) Stopped(job policies.Job, budget results.StreamBudget) (policies.Job, error) {
	length := span.FromSeconds(*budget.SurviveS)
	if whole := Length(in.Arrivals()); length > whole || !in.Timed() {
		return job, fmt.Errorf("--survive %s needs a log with arrival times that is at least that long, and %s spans %s", span.Compact(length), in.Name(), span.Words(whole))
	}
	job.ColdStart, job.Down = false, in.BusiestStop(length)
	return job, nil
}

// AfterStop returns the limits that a job passes after the stop that its budget names, if it names one.
func (r *Recording) AfterStop(ctx context.Context, job policies.Job, budget results.StreamBudget) ([]results.Breach, error) {
	if budget.SurviveS == nil {
		return nil, nil
	}
	job, err := r.Stopped(job, budget)
	if err != nil {
		return nil, err
	}
	stopped, err := r.Worse(ctx, job, results.StreamBudget{MaxLost: budget.MaxLost}, Trial{})
	return budget.AfterStop(stopped.StreamCost), err
}

// Judge replays a job, and holds it to the whole of a budget.
func (r *Recording) Judge(ctx context.Context, job policies.Job, budget results.StreamBudget) (results.Replayed, error) {
	live, err := r.Worse(ctx, job, budget, Trial{})
	if err != nil || len(live.Breaches) > 0 {
		return live, err
	}
	breaches, err := r.AfterStop(ctx, job, budget)
	live.Breaches = append(live.Breaches, breaches...)
	return live, err
}
