package events

import (
	"cmp"

	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// TryOn replays a fitted job on some events, as if they were the whole log.
func (in *Input) TryOn(job policies.Job, c *Chunk) (results.Replayed, error) {
	run, err := in.Start(job, policies.Hooks{})
	if err != nil {
		return results.Replayed{}, err
	}
	defer run.Close()
	if err := run.Take(c); err != nil {
		return results.Replayed{}, err
	}
	return run.finish(0)
}

// Trace is TryOn with each step explained. The events' rows must be their places in the chunk.
func (in *Input) Trace(job policies.Job, c *Chunk, spell func(int64) string) (t results.Traced, err error) {
	var read []policies.Event
	var sides []policies.Side
	route := in.NewRoute(job, false, func(c *Chunk) {
		for i, e := range c.Events {
			read, sides = append(read, e), append(sides, c.Origin(i).Side)
			t.Reads = append(t.Reads, results.EventRead{Event: int(c.Origin(i).Row), At: e.Arrival})
		}
	})
	route.Take(c)
	route.Finish()
	t.Steps, t.Outcome, err = policies.TraceStages(job, read, sides, in.groupTask(job), spell)
	if err == nil {
		t.Job, t.StreamCost = job, results.CostOf(job, t.Outcome, 0, 0)
	}
	return t, err
}

// RecordBytes returns the size of a record in a fitted job's backlog.
func (in *Input) RecordBytes(job policies.Job) int {
	return cmp.Or(job.RecordBytes, in.left.recordBytes)
}
