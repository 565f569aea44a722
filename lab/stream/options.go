// Package stream runs an event log through a stream job, by the rules of its engine.
//
// [Replay] shows what a job sends and loses, and holds it to a budget. [Tune] finds
// the watermark to deploy. [Reorder] puts a log back in order of event time.
// A [Config] is all the settings of the first two, as a job file or flags give them.
package stream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/lab/stream/internal/out"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// Options are those of [Replay] and [Tune]. With a topic's dump, only the job's engine need be given.
type Options struct {
	Job policies.Job
	// Compare lists jobs for Replay to run in place of Job, with its columns and stages.
	Compare []policies.Job
	// Right is the right log of a join.
	Right *eventlog.Log
	// From and To bound the arrivals: From is inside the span, and To is not. The zero time is no bound.
	From, To time.Time

	Budget results.StreamBudget
	// Normal is what a log must look like for Replay to pass a job on it.
	Normal results.Normal
	// Period is the length of time that Tune takes the budget to be for. By default
	// it is a day, or the whole log if that is under three days.
	Period time.Duration
	// Current says that the job's own watermark is in use today. Tune then shows its cost too.
	Current bool
	// savedWaitS is a job file's limit on waits, which Tune may pass.
	savedWaitS *float64
	// AdviceOnly spares Tune all that stands beside its advice: the curve, the backtest, causes and restarts.
	AdviceOnly bool

	// Dir is a folder, which must exist, for summary.json and the tables. If it is empty, nothing is written.
	Dir    string
	Format string // of the tables: csv (the default), parquet or jsonl
	// NoTables leaves out the tables that have a row for each result or late event.
	NoTables bool

	TempDir  string                                // empty means the system's
	Progress func(stage string, done, total int64) // may be nil
}

// maxJobs is the most jobs that one replay compares.
const maxJobs = 100

func (o Options) jobs() []policies.Job {
	if o.Compare == nil {
		return []policies.Job{o.Job}
	}
	return o.Compare
}

func (o Options) format() string { return cmp.Or(o.Format, "csv") }

// Validate refuses options that could not work on any log.
func (o Options) Validate() error {
	fileOrder := o.Job.ArrivalTime == policies.None && o.Job.Offset == policies.None
	switch {
	case len(o.jobs()) == 0 || len(o.jobs()) > maxJobs:
		return tooManyJobs(len(o.jobs()))
	case o.Job.FixClocks && (o.Job.Key == "" || fileOrder):
		return setting.Errorf("fix-clocks", "{fix-clocks} holds each key's event times against its arrivals: name both columns, with {key} and {arrival-time}")
	case o.Budget.MaxWaitS != nil && fileOrder:
		return setting.Errorf("max-wait", "{max-wait} is measured by the clock: name the column of arrival times with {arrival-time}")
	case !o.From.IsZero() && !o.To.IsZero() && !o.From.Before(o.To):
		return setting.Errorf("to", "{to} must be after {from}")
	case !slices.Contains(formats(), o.format()):
		return setting.Errorf("out-format", "{out-format} is csv, parquet or jsonl, not %q", o.Format)
	}
	for _, job := range o.jobs() {
		if err := job.WithDefaults().Validate(); err != nil {
			return err
		}
	}
	return nil
}

func formats() []string { return []string{"csv", "parquet", "jsonl"} }

func (o Options) reading(log *eventlog.Log) events.Reading {
	return events.Reading{Job: o.Job, Left: log, Right: o.Right, From: o.From, To: o.To, Jobs: len(o.jobs()), TempDir: o.TempDir, Progress: o.Progress}
}

// ErrCannotTell says that a log cannot vouch for a job. The job may be within its budget or over it.
var ErrCannotTell = errors.New("cannot tell whether the job is within its budget")

func cannotTell(why string) error { return fmt.Errorf("%w: %s", ErrCannotTell, why) }

// IsOutput reports whether dir holds an earlier output of a command: replay, tune or reorder.
func IsOutput(command, dir string) bool { return out.WrittenBy(command, dir) }
