package events

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A Run is one job at work on an input. It must be closed.
type Run struct {
	// Late, if not nil, is told of each event that the first stage does not find on time.
	Late func(e *policies.Event, from Origin, fate policies.Fate, watermark int64)
	// Now is the arrival of the event in hand.
	Now int64

	in      *Input
	job     policies.Job
	route   *Route
	runner  *policies.Runner
	history *history

	isPlaceholder func(int64) bool // nil if the log has none
	placeholders  int64            // events with such a time that the job has taken
	stride        int              // events between looks at the memory in use
	err           error
}

// Start makes a fitted job's run. It fills in the hooks that are about the input.
func (in *Input) Start(job policies.Job, hooks policies.Hooks) (*Run, error) {
	return in.start(job, hooks, false)
}

func (in *Input) start(job policies.Job, hooks policies.Hooks, rekeyed bool) (r *Run, err error) {
	r = &Run{in: in, job: job, history: &history{sorter: spill.NewSorter(in.historyBytes(), in.TempDir)}, isPlaceholder: in.Placeholders(), stride: 1 << 16}
	if w := job.Window; w.Slide > 0 {
		r.stride /= int(w.Size / w.Slide)
	}
	hooks.Sorter, hooks.Placeholder, hooks.GroupTask = r.history, r.isPlaceholder, in.groupTask(job)
	r.route = in.NewRoute(job, rekeyed, r.push)
	if r.runner, err = job.Start(hooks); err != nil {
		return nil, err
	}
	return r, nil
}

// groupTask returns a job's [policies.Hooks.GroupTask].
func (in *Input) groupTask(job policies.Job) func(group int32) int32 {
	if !job.Traits().Tasks() || !regroups(job) {
		return nil
	}
	return (&taskTable{keys: in.WindowKeys, count: cmp.Or(job.Tasks, job.TaskCount())}).of
}

// Take takes the next events to reach the topic. It fails if the job outgrows the memory.
func (r *Run) Take(c *Chunk) error {
	r.route.Take(c)
	return cmp.Or(r.err, r.in.CheckMemory())
}

func (r *Run) push(c *Chunk) {
	for i := 0; i < len(c.Events) && r.err == nil; i++ {
		if i += r.runner.PushUsual(c.Events[i:]); i == len(c.Events) {
			break
		}
		e, from := &c.Events[i], c.Origin(i)
		if e.Time == eventlog.NoTime {
			continue
		}
		r.Now = e.Arrival
		fate, watermark := r.runner.Push(from.Side, from.Row, e)
		if fate != policies.OnTime && r.Late != nil {
			r.Late(e, from, fate, watermark)
		}
		if r.isPlaceholder != nil && fate < policies.PartlyLost && !e.Filtered && (r.isPlaceholder(e.Time) || r.isPlaceholder(e.Arrival)) {
			r.placeholders++
		}
		if r.stride < chunkSize && (i+1)%r.stride == 0 {
			r.err = r.in.CheckMemory()
		}
	}
}

// Finish ends the log and sums up the run. Call it once, after the pass.
func (r *Run) Finish() (results.Replayed, error) { return r.finish(r.in.Timeless()) }

func (r *Run) finish(timeless int64) (results.Replayed, error) {
	r.route.Finish()
	outcome, err := r.runner.Finish()
	if w := outcome.Windows; w != nil {
		w.Progress = slices.DeleteFunc(w.Progress, func(s policies.Sample) bool { return r.in.Placeholder(s.At) })
	}
	return results.Replayed{Job: r.job, Outcome: outcome, StreamCost: results.CostOf(r.job, outcome, timeless, r.placeholders)}, cmp.Or(r.err, err)
}

// Close drops the run's temporary file. It does nothing to a nil Run.
func (r *Run) Close() {
	if r != nil {
		r.history.sorter.Close()
	}
}

// history is a [policies.Sorter] that spills to a temporary file.
type history struct {
	sorter *spill.Sorter
	key    []byte
	err    error
}

func (h *history) Add(group, time int64, data []byte) {
	if h.err == nil {
		h.key = spill.AppendInt(spill.AppendInt(h.key[:0], group), time)
		h.err = h.sorter.Add(h.key, data)
	}
}

func (h *history) Each(visit func(group, time int64, data []byte)) error {
	if h.err != nil {
		return fmt.Errorf("keeping results to compare with a batch job's: %w", h.err)
	}
	r, err := h.sorter.Read()
	if err != nil {
		return err
	}
	for r.Next() {
		visit(spill.Int(r.Key()), spill.Int(r.Key()[8:]), r.Value())
	}
	return r.Err()
}
