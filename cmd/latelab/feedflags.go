package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/lab/eventlog"
)

// feedFlags say which rows of a log are a job's events, and in what order they came.
type feedFlags struct {
	logFlags
	eventTime, arrivalTime, offset string
	partition                      columnsFlag
	from, to                       string
	selection                      eventlog.Selection // whole once the log is open
	tempDir                        string
}

// addTimes adds the flags for the columns that say when and in what order events came.
func (f *feedFlags) addTimes(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.eventTime, "event-time", "", "the `column` that says when each event happened; Date+Time joins two")
	flags.StringVar(&f.arrivalTime, "arrival-time", "", "the `column` that says when it arrived; events run in that order")
	flags.StringVar(&f.offset, "offset", "", "the `column` of a topic's offsets, which give each partition's true order")
	flags.Var(&f.partition, "partition", "the `column` of a topic's partitions, each with its own offsets and watermark")
}

func (f *feedFlags) addSelection(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.selection.Where, "where", "", "use only the rows of which this `expression` is true, such as 'amount > 0'")
	flags.StringVar(&f.from, "from", "", "use only what arrived at or after this `time`, such as 2026-03-08T14:00:00Z")
	flags.StringVar(&f.to, "to", "", "use only what arrived before this `time`")
}

func (f *feedFlags) addTempDir(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.tempDir, "temp-dir", "", "the `folder` for what does not fit in memory (default: the system's)")
}

// open opens the log, and completes the selection.
func (f *feedFlags) open(ctx context.Context, a *app, paths []string) (_ *eventlog.Log, err error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	if f.selection.From, err = f.instant("--from", f.from); err != nil {
		return nil, err
	}
	if f.selection.To, err = f.instant("--to", f.to); err != nil {
		return nil, err
	}
	if f.from != "" && f.to != "" && !f.selection.From.Before(f.selection.To) {
		return nil, usagef("--to must be after --from")
	}
	return a.openLog(ctx, paths, f.options, f.selection, f.tempDir)
}

// instant reads a flag's time as the log's own would be read. An empty one is the zero time.
func (f *feedFlags) instant(flag, value string) (time.Time, error) {
	if value == "" {
		return time.Time{}, nil
	}
	t, err := f.options.ParseTime(value)
	if err != nil {
		return t, usagef("%s takes a time such as 2026-03-08T14:00:00Z or 2026-03-08, not %q", flag, value)
	}
	return t, nil
}
