package reorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream/internal/out"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// Options name a log's columns, and say how long to hold its events.
type Options struct {
	// Columns are as in a job, but for Batch. An empty Key makes the log one series.
	policies.Columns
	Seq      string    // whole numbers, counted by each key
	From, To time.Time // bound the arrivals, unless they are zero

	// Hold is how far behind the newest event time an event may be.
	Hold time.Duration
	// MaxAhead refuses events that are further ahead of their arrival; 0 means no limit.
	MaxAhead time.Duration
	// Unhashed names columns that tell of an event's delivery and not of the event,
	// such as a broker. The hash leaves them out, as it does ArrivalTime, Offset and Partition.
	Unhashed []string

	Dir      string
	Format   string                                // of the tables: csv (the default), parquet or jsonl
	TempDir  string                                // where a long log that is out of order is sorted; may be empty
	Progress func(stage string, done, total int64) // may be nil
}

// Validate refuses options that could not work on any log.
func (o Options) Validate() error {
	switch {
	case o.Seq == "":
		return errors.New("name the column of sequence numbers with --seq")
	case o.Hold < 0 || o.MaxAhead < 0:
		return errors.New("--hold and --max-ahead cannot be negative")
	case o.MaxAhead > 0 && o.ArrivalTime == policies.None && o.Offset == policies.None:
		return errors.New("--max-ahead holds an event's time against its arrival: name that column with --arrival-time")
	}
	return nil
}

// Run reorders a log into the options' folder, which must exist. It writes the tables
// events, rejects, duplicates and gaps, and summary.json.
func Run(ctx context.Context, log *eventlog.Log, o Options) (*results.Reordering, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	spec, err := feed.Infer(ctx, log, &o.Columns, feed.Spec{Selection: eventlog.Selection{From: o.From, To: o.To}, KeepUntimed: true, TempDir: o.TempDir, Progress: o.Progress})
	if err != nil {
		return nil, err
	}
	if o.Format = cmp.Or(o.Format, "csv"); spec.Offset == "" || spec.Offset == policies.None {
		spec.Partition = "" // which matters only to the offsets
	}
	source, err := feed.New(log, spec)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	o.ArrivalTime, o.Offset, o.Partition = strings.TrimPrefix(spec.ArrivalTime, policies.None), strings.TrimPrefix(spec.Offset, policies.None), strings.TrimPrefix(spec.Partition, policies.None)
	in, err := newInput(ctx, source, o)
	if err != nil {
		return nil, err
	}
	p, account, err := feed.Run(ctx, source, func() (*pass, error) { return startPass(in, o, o.Dir) })
	if err != nil {
		return nil, err
	}
	p.buffer.Finish()
	if err := p.Close(); err != nil {
		return nil, err
	}
	r := &p.Reordering
	r.Log, r.HoldS, r.Hash, r.Unreadable, r.Notes = log.Name(), o.Hold.Seconds(), p.ordered.sum(), int64(len(account.Bad)), account.Notes
	if r.Unselected = account.Rows - account.Events - r.Unreadable; r.Unselected > 0 {
		r.Notes = append(r.Notes, source.LeftOut(account)+".")
	}
	if spec.Inferred != "" {
		r.Notes = append(r.Notes, spec.Inferred)
	}
	r.Doubts = slices.Concat(account.Doubts, p.watch.Doubts(), p.doubts())
	return r, cmp.Or(account.SaveBad(o.Dir), out.WriteSummary(o.Dir, r.Summary()))
}

// An input is a log with the indexes of the columns that have a part to play.
type input struct {
	*feed.Source
	key, seq int
	unhashed map[string]bool
}

func newInput(ctx context.Context, s *feed.Source, o Options) (*input, error) {
	in := &input{Source: s, key: s.Key("--key", o.Key), unhashed: map[string]bool{}}
	// Numbers with leading zeros, or too long for a float, come as text.
	kind := eventlog.Number
	if s.KindOf(o.Seq) == eventlog.Text {
		kind = eventlog.Text
	}
	in.seq = s.Named("--seq", o.Seq, kind)
	if err := cmp.Or(s.Err(), in.findUnhashed(o)); err != nil {
		return nil, err
	}
	s.CarryAll(ctx)
	return in, nil
}

// findUnhashed notes the columns that tell of an event's delivery.
func (in *input) findUnhashed(o Options) error {
	names := slices.Concat(o.Unhashed, in.Split(o.Offset), in.Split(o.Partition))
	if o.ArrivalTime != "" {
		arrival, arrivalErr := in.Log.TimeColumn(o.ArrivalTime)
		event, eventErr := in.Log.TimeColumn(o.EventTime)
		if err := cmp.Or(arrivalErr, eventErr); err != nil {
			return err
		}
		names = append(names, slices.DeleteFunc(arrival.Names, func(name string) bool { return slices.Contains(event.Names, name) })...)
	}
	for _, name := range names {
		c, err := in.Log.Find(name)
		if err != nil {
			return fmt.Errorf("--unhashed: %w", err)
		}
		in.unhashed[c.Name] = true
		if cell, _, inside := strings.Cut(c.Name, "."); inside { // its other fields are hashed beside it
			in.unhashed[cell] = true
		}
	}
	return nil
}
