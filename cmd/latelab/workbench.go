package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream/excerpt"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report/workbench"
)

// readingSettings say how to read a log, which replay needs too.
func readingSettings() []string {
	return append([]string{"event-time", "arrival-time", "offset", "partition", "order", "sent-time", "key", "value", "where"}, new(eventlog.Options).Settings().Names()...)
}

func (a *app) workbenchCommand() *cobra.Command {
	j := &jobCommand{app: a}
	var events, port int
	cmd := &cobra.Command{
		Use:   "workbench [LOG...]",
		Short: "Serve a page on which event time, arrival time and the watermark can be played with",
		Long: `Serve a page that steps through events as a stream engine sees them, with controls for the
watermark, the lateness, the window and the engine. It has five built-in scenarios, and shows
a slice of a log if one is given. It listens on 127.0.0.1 only, until Ctrl-C.`,
		Example: `  latelab workbench
  latelab workbench fleet.csv --event-time event_time --arrival-time arrival_time --window tumbling:10s`,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			var log *workbench.Log
			switch {
			case port < 0 || port > 65535:
				return usagef("--port is from 1 to 65535, or 0 for any free one")
			case len(paths) == 0 && (len(givenSettings(cmd.Flags())) > 0 || j.jobFile != "" || cmd.Flag("events").Changed):
				return usagef("every flag but --port describes a log: name the log too, or set up the built-in scenarios on the page")
			case events < 1 || events > workbench.MaxEvents:
				return usagef("--events is from 1 to %s: use --from to move along a longer log, and replay to run all of it", text.Count(workbench.MaxEvents))
			case len(paths) > 0:
				if log, err = j.readSlice(cmd.Context(), paths, events); err != nil {
					return err
				}
			}
			return workbench.Serve(cmd.Context(), port, log, func(address string) {
				fmt.Fprintln(a.stdout, address)
				a.note("Open that address in a browser. Ctrl-C stops the workbench.")
			})
		},
	}
	j.addFirst(cmd, false, "engine", "window", "watermark", "lateness", "idle", "max-ahead", "watermark-interval", "kafka-io", "trigger", "batch", "emit", "max-session", "from", "to")
	j.addJobFile()
	cmd.Flags().IntVar(&events, "events", 300, "how many events to show, up to "+text.Count(workbench.MaxEvents))
	cmd.Flags().IntVar(&port, "port", 0, "the port to listen on (default: any free one)")
	j.addFirst(cmd, false, readingSettings()...)
	return cmd
}

func (j *jobCommand) readSlice(ctx context.Context, paths []string, count int) (*workbench.Log, error) {
	if err := j.configure(); err != nil {
		return nil, err
	}
	if j.Job.Joins() || j.Job.Deduplicates() || j.Compare != nil {
		return nil, usagef("the workbench shows one job with windows alone: use replay for this one")
	}
	log, err := j.open(ctx, paths)
	if err != nil {
		return nil, err
	}
	o := excerpt.Options{Columns: j.Job.Columns, Value: j.Job.Value, From: j.From, To: j.To, Events: count}
	events, tally, err := excerpt.Read(ctx, log, &o)
	if err != nil {
		return nil, err
	}
	j.note(tally.Notes...)
	shown := &workbench.Log{Name: log.Name(), Rows: tally.Rows, Job: j.Job, Replay: slices.Clone(paths), Warnings: tally.Doubts.Sentences()}
	shown.Job.Columns = o.Columns
	for _, name := range slices.Sorted(maps.Keys(j.Values)) {
		if slices.Contains(readingSettings(), name) && name != "time-zone" {
			shown.Replay = append(shown.Replay, "--"+name+"="+strings.TrimPrefix(j.Values[name], policies.None))
		}
	}
	for _, e := range events {
		shown.Events = append(shown.Events, workbench.Event(e))
	}
	return shown, nil
}
