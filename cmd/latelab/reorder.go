package main

import (
	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func (a *app) reorderCommand() *cobra.Command {
	j := &jobCommand{app: a}
	var o stream.ReorderOptions
	cmd := &cobra.Command{
		Use:   "reorder LOG...",
		Short: "Put a log back in order of event time, and list its rejects and gaps",
		Long: `Hold each event for a while, and write the log in order of event time, key and
sequence number.

The output folder holds those events (events.csv), the ones that came too late
(rejects.csv), repeats (duplicates.csv), the holes in each key's numbering
(gaps.csv), and summary.json with a hash that depends only on the accepted events.`,
		Example: `  latelab generate fleet --out fleet.csv
  latelab reorder fleet.csv --event-time event_time --arrival-time arrival_time \
    --key device --seq seq --hold 15m`,
		Args: operands("a log", 1, -1),
		RunE: func(_ *cobra.Command, paths []string) error { return j.reorder(o, paths) },
	}
	j.addFirst(cmd, false, "key")
	flags := cmd.Flags()
	cmd.Flag("key").Usage = "the `columns` that say whose event it is (default: one series)"
	flags.StringVar(&o.Seq, "seq", "", "the `column` in which each key numbers its events (required)")
	flags.Var((*span.Flag)(&o.Hold), "hold", "how far behind the newest event time an event may be (required)")
	flags.StringSliceVar(&o.Unhashed, "unhashed", nil, "a `list` of columns that the hash leaves out, such as a broker's id")
	for _, name := range []string{"seq", "hold"} {
		_ = cmd.MarkFlagRequired(name) // it fails only for a flag that does not exist
	}
	j.addOut()
	j.addFirst(cmd, false, "event-time", "arrival-time", "offset", "partition", "order", "sent-time", "max-ahead", "where", "from", "to", "out-format", "temp-dir")
	addSettings(cmd, new(eventlog.Options).Settings(), false)
	return cmd
}

func (j *jobCommand) reorder(o stream.ReorderOptions, paths []string) error {
	if err := j.configure(); err != nil {
		return err
	}
	o.Columns, o.MaxAhead, o.From, o.To, o.Format, o.TempDir = j.Job.Columns, j.Job.MaxAhead, j.From, j.To, j.Format, j.TempDir
	if err := o.Validate(); err != nil {
		return usageError{err}
	}
	var r *results.Reordering
	ctx := j.cmd.Context()
	err := j.process(ctx, paths, func(log *eventlog.Log) (err error) {
		o.Dir, o.Progress = j.Dir, j.Progress
		r, err = stream.Reorder(ctx, log, o)
		return err
	})
	if err != nil {
		return err
	}
	err = report.Terminal{W: j.stdout, Color: j.color()}.Reordering(r)
	j.note(append(r.Notes, "Wrote "+j.out+".")...)
	return err
}
