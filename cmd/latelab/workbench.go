package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream/excerpt"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report/workbench"
)

// readingSettings are those beside the job's own that say which events it gets.
func readingSettings() []string {
	return append([]string{"order", "join", "from", "to"}, new(eventlog.Options).Settings().Names()...)
}

func (a *app) workbenchCommand() *cobra.Command {
	j := &jobCommand{app: a}
	var events, port int
	cmd := &cobra.Command{
		Use:   "workbench [LOG...]",
		Short: "Serve a page on which event time, arrival time and the watermark can be played with",
		Long: `Serve a page that steps through events as a stream engine sees them, with a control for each
setting of the job. It has built-in scenarios, and shows a slice of a log if one is given.
A topic's dump needs no flags. It listens on 127.0.0.1 only, until Ctrl-C.`,
		Example: `  latelab workbench
  latelab workbench dump.jsonl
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
				defer log.Close()
			}
			open := func(ctx context.Context, csv string, job policies.Job) (workbench.Replayer, error) {
				return excerpt.OfCSV(ctx, csv, job)
			}
			return workbench.Serve(cmd.Context(), port, log, open, func(address string) {
				fmt.Fprintln(a.stdout, address)
				a.note("Open that address in a browser. Ctrl-C stops the workbench.")
			})
		},
	}
	j.addFirst(cmd, false, "engine", "window", "watermark", "key", "from")
	j.addJobFile()
	cmd.Flags().IntVar(&events, "events", 300, "how many events to show, up to "+text.Count(workbench.MaxEvents))
	cmd.Flags().IntVar(&port, "port", 0, "the port to listen on (default: any free one)")
	j.addFirst(cmd, false, slices.Concat(new(policies.Job).Settings(nil).Names(), readingSettings(), []string{"temp-dir"})...)
	return cmd
}

func (j *jobCommand) readSlice(ctx context.Context, paths []string, count int) (*workbench.Log, error) {
	if err := j.configure(); err != nil {
		return nil, err
	}
	if j.Compare != nil {
		return nil, usagef("the workbench starts from one job, so give each flag one value: the page shows what the other engines and watermarks lose")
	}
	log, err := j.open(ctx, paths)
	if err == nil && j.RightPath != "" {
		j.Right, err = j.open(ctx, []string{j.RightPath})
	}
	if err != nil {
		return nil, err
	}
	bar := j.progress()
	defer bar.clear()
	j.Progress = bar.update
	slice, err := excerpt.Open(ctx, log, j.Options, count)
	if err != nil {
		return nil, err
	}
	flags := maps.Clone(j.Values)
	maps.DeleteFunc(flags, func(name, _ string) bool { return !slices.Contains(readingSettings(), name) })
	return &workbench.Log{Replayer: slice, Paths: paths, Flags: flags}, nil
}
