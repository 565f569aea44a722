package main

import (
	"github.com/spf13/cobra"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func (a *app) replayCommand() *cobra.Command {
	j := &jobCommand{app: a}
	cmd := &cobra.Command{
		Use:   "replay LOG...",
		Short: "Show what Flink, Spark, Kafka Streams or Beam would emit and drop",
		Long: `Run a log through a job by the rules of a stream engine: windows, an interval join or
a deduplication, or one of those two and then windows. The log may be kafka://HOST:PORT/TOPIC.

The output folder holds every result (windows.csv, pairs.csv or sent.csv), every
event that came too late (late.csv), summary.json and report.html. Lists of
settings are compared on the same log, each in a folder of its own.

With a budget or a job file it is a check. It exits 0 if the job is within the budget,
3 if it is over, and 1 if the log cannot tell.`,
		Example: `  latelab generate fleet --out fleet.csv
  latelab replay fleet.csv --engine flink --watermark 1m --key device --value temperature
  latelab replay fleet.csv --engine flink,spark,kafka --watermark 0,1m,5m,15m --key device --no-tables`,
		Args: operands("a log", 1, -1),
		RunE: func(_ *cobra.Command, paths []string) error { return j.replay(paths) },
	}
	j.addFirst(cmd, true, "engine", "watermark", "window", "key", "value", "event-time", "max-lost")
	j.addRest(true)
	hide(cmd, "period")
	return cmd
}

func (j *jobCommand) replay(paths []string) error {
	if err := j.configure(); err != nil {
		return err
	}
	var r *results.Replay
	ctx := j.cmd.Context()
	err := j.process(ctx, paths, func(log *eventlog.Log) (err error) {
		if r, err = stream.Replay(ctx, log, j.Options); err != nil {
			return err
		}
		r.Checked, r.Notes = j.jobFile != "", append(j.Notes, r.Notes...)
		return report.WriteReplay(j.Dir, r, j.commandLine(paths))
	})
	if err != nil {
		return err
	}
	err = j.answer(r.Summary(), append([]string{r.Inferred}, r.Notes...), func(t report.Terminal) error { return t.Replay(r) })
	if err == nil && !r.WithinBudget() {
		return errNo
	}
	return err
}
