// Package excerpt takes the first arrivals of a log of any size and any order, and runs
// any job on them, one event at a time, just as [stream.Replay] would on the whole log.
package excerpt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// An Excerpt tries jobs that have the columns and the stages of the one that it was opened for.
// Its methods may be called from several goroutines at once. It must be closed.
type Excerpt struct {
	shown     results.Excerpt
	chunk     events.Chunk
	recording *events.Recording
}

// Open reads a log, and keeps up to most of its events in memory. It keeps the others in a temporary file.
func Open(ctx context.Context, log *eventlog.Log, o stream.Options, most int) (_ *Excerpt, err error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	in, err := events.Open(ctx, events.Reading{Job: o.Job, Left: log, Right: o.Right, From: o.From, To: o.To, Jobs: 1, TempDir: o.TempDir, Progress: o.Progress})
	if err != nil {
		return nil, err
	}
	x := &Excerpt{}
	if err = in.Prepare(ctx); err == nil {
		x.recording, err = in.RecordSeeing(ctx, func() func(*feed.Rows, *events.Chunk) {
			x.shown.Events = nil
			return func(rows *feed.Rows, c *events.Chunk) { x.keep(in, rows, c, most) }
		})
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	if err := x.describe(ctx, o.Job); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// OfCSV is Open for all of a small log that is given as text.
func OfCSV(ctx context.Context, csv string, job policies.Job) (*Excerpt, error) {
	log, err := eventlog.Open(ctx, []string{"-"}, eventlog.Options{Stdin: strings.NewReader(csv)})
	if err != nil {
		return nil, err
	}
	defer log.Close() //nolint:errcheck // only read
	return Open(ctx, log, stream.Options{Job: job}, len(csv))
}

func (x *Excerpt) keep(in *events.Input, rows *feed.Rows, c *events.Chunk, most int) {
	for i := 0; i < len(c.Events) && len(x.shown.Events) < most; i++ {
		e, from := c.Events[i], c.Origin(i)
		if e.Time == eventlog.NoTime || in.Placeholder(e.Arrival) {
			continue
		}
		kept := results.ExcerptEvent{Event: e, Side: from.Side, Label: fmt.Sprint("right row ", from.Row), Placeholder: in.Placeholder(e.Time)}
		if from.Side == policies.Left {
			kept.Label = rows.Where(int(from.Index))
		}
		x.shown.Events = append(x.shown.Events, kept)
	}
}

func (x *Excerpt) describe(ctx context.Context, asked policies.Job) error {
	r, s := x.recording, &x.shown
	if len(s.Events) == 0 {
		return errors.New(cmp.Or(r.Empty(), "no event of "+r.Name()+" has a real arrival time"))
	}
	job, err := x.Fit(ctx, asked)
	if err != nil {
		return err
	}
	s.Log, s.Job, s.Columns, s.Timed, s.Of = r.Name(), asked, job.Columns, r.Timed(), r.Tape.Len()
	s.Keys, s.WindowKeys, s.Partitions, s.Doubts = r.Keys(), r.WindowKeys(), r.Partitions(), r.Doubts()
	for i, e := range s.Events {
		x.chunk.Events, x.chunk.Origins = append(x.chunk.Events, e.Event), append(x.chunk.Origins, events.Origin{Row: int64(i), Side: e.Side})
	}
	return nil
}

// Close drops the temporary files.
func (x *Excerpt) Close() {
	x.recording.Close()
	x.recording.Input.Close()
}

// Shown returns the events.
func (x *Excerpt) Shown() *results.Excerpt { return &x.shown }

// Fit returns a job as it runs on the log, or says why it cannot.
func (x *Excerpt) Fit(ctx context.Context, job policies.Job) (policies.Job, error) {
	job, err := x.recording.Fit(ctx, job)
	return job, cmp.Or(job.Validate(), err, x.recording.CheckStop(job))
}

// Try runs a job on the excerpt alone. Of its [policies.Job.Variants], it returns the one that loses more.
func (x *Excerpt) Try(ctx context.Context, job policies.Job) (results.Replayed, error) {
	job, err := x.Fit(ctx, job)
	if err != nil {
		return results.Replayed{}, err
	}
	variants := job.Variants()
	all := make([]results.Replayed, len(variants))
	for i, variant := range variants {
		if all[i], err = x.recording.TryOn(variant, &x.chunk); err != nil {
			return results.Replayed{}, err
		}
	}
	return events.Worst(all), nil
}

// Trace is Try with each step explained. spell writes the instants in each reason.
func (x *Excerpt) Trace(ctx context.Context, job policies.Job, spell func(int64) string) (results.Traced, error) {
	tried, err := x.Try(ctx, job)
	if err != nil {
		return results.Traced{}, err
	}
	traced, err := x.recording.Trace(tried.Job, &events.Chunk{Events: slices.Clone(x.chunk.Events), Origins: x.chunk.Origins}, spell)
	traced.Rival, traced.Job.RecordBytes = tried.Rival, x.recording.RecordBytes(tried.Job)
	return traced, err
}

// Whole runs a job on the whole log.
func (x *Excerpt) Whole(ctx context.Context, job policies.Job) (results.Replayed, error) {
	job, err := x.Fit(ctx, job)
	if err != nil {
		return results.Replayed{}, err
	}
	return x.recording.Worse(ctx, job, results.StreamBudget{}, events.Trial{})
}
