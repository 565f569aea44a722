package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func (a *app) tuneCommand() *cobra.Command {
	j := &jobCommand{app: a}
	var save string
	var verbose bool
	cmd := &cobra.Command{
		Use:   "tune LOG...",
		Short: "Find the watermark that keeps a job's losses within a budget",
		Long: `Name the shortest round watermark that keeps a job within a budget on nine days in ten,
with an idle timeout and a guard against future times if the log calls for them. For Kafka
Streams it is the grace period. The log may be kafka://HOST:PORT/TOPIC.

It prints the engine's code, and writes a page with the rest. It exits 3 if no watermark
will do, and 1 if the log cannot tell. With no --max-lost, the limit is ` + text.Percent(stream.DefaultMaxLost) + `.

--save keeps the job and its budget, for 'latelab replay --job'.`,
		Example: `  latelab generate fleet --out fleet.csv
  latelab tune fleet.csv --engine flink --key device --save job.yaml
  latelab replay fleet.csv --job job.yaml --no-tables`,
		Args: operands("a log", 1, -1),
		RunE: func(_ *cobra.Command, paths []string) error { return j.tune(paths, save, verbose) },
	}
	j.addFirst(cmd, false, "engine", "window", "key", "max-lost", "event-time", "watermark")
	cmd.Flag("watermark").Usage = "the watermark in use today, to show what it loses beside the advice"
	cmd.Flags().StringVar(&save, "save", "", "keep the advised job and its budget in this YAML `file`")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "print all that the page has")
	j.addRest(false)
	hide(cmd, "partitions", "value")
	return cmd
}

func (j *jobCommand) tune(paths []string, save string, verbose bool) error {
	if err := j.configure(); err != nil {
		return err
	}
	if j.ForTuning(); j.Compare != nil {
		return usagef("tune takes one job, not %d: give one value in place of each list, or compare the jobs with replay", len(j.Compare))
	}
	if save != "" {
		if err := stream.CheckSave(save); err != nil {
			return usagef("--save: %w", err)
		}
	}
	var tuning *results.Tuning
	ctx := j.cmd.Context()
	err := j.process(ctx, paths, func(log *eventlog.Log) (err error) {
		if tuning, err = stream.Tune(ctx, log, j.Options); err != nil {
			return err
		}
		tuning.Notes = append(j.Notes, tuning.Notes...)
		return report.WriteTuning(j.Dir, tuning, j.commandLine(paths))
	})
	if err != nil {
		return err
	}
	notes := []string{tuning.Inferred}
	if verbose {
		notes = append(notes, tuning.Notes...)
	}
	if !tuning.Job.Traits().Real {
		notes = append(notes, "This is for the plain engine, which has no code. Name yours with --engine.")
	}
	if save != "" && tuning.Deploy == nil {
		notes = append(notes, save+" was not written.")
	} else if save != "" {
		if err := j.Save(save, tuning); err != nil {
			return err
		}
		notes = append(notes, fmt.Sprintf("Saved. Check a newer dump with: latelab replay DUMP --job %s", text.ShellWord(save)))
	}
	if err := j.answer(tuning.Summary(), notes, func(t report.Terminal) error { return t.Tuning(tuning, verbose) }); err != nil || tuning.Deploy != nil {
		return err
	}
	return errNo
}
