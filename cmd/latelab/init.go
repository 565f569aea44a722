package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/lab/draft"
)

func (a *app) initCommand() *cobra.Command {
	var reading logFlags
	var o draft.Options
	cmd := &cobra.Command{
		Use:   "init LOG...",
		Short: "Print a first study file for a log",
		Long: `Guess a log's entity and its two times, fit features, cutoffs and watermarks to its span and lags,
and print a study file that runs as it is. Each guess is marked. For a topic's dump it also sets up
the offsets and a Flink job, and for a Debezium log the changes. LOG is a file, a folder, a glob, or -.`,
		Example: `  latelab generate fleet --out fleet.csv
  latelab init fleet.csv > study.yaml
  latelab run study.yaml`,
		Args: operands("a log", 1, -1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			log, err := reading.open(cmd.Context(), a, paths)
			if err != nil {
				return err
			}
			defer func() { _ = log.Close() }() // only read
			if o.Paths, err = lastingPaths(paths); err != nil {
				return err
			}
			o.Reading = reading.options
			tally, err := draft.Write(cmd.Context(), a.stdout, log, o)
			a.note(tally.Notes...)
			a.warn(tally.Doubts.Sentences()...)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Entity, "entity", "", "the `column` of whom features are about, or none (default: guessed)")
	flags.StringVar(&o.EventTime, "event-time", "", "the `column` of event times (default: guessed)")
	flags.StringVar(&o.ArrivalTime, "arrival-time", "", "the `column` of arrival times, or none (default: guessed)")
	reading.add(cmd)
	return cmd
}

// lastingPaths makes paths absolute, since the study may be saved anywhere. It
// gives none if one is a pipe, which cannot be read again.
func lastingPaths(paths []string) (absolute []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return nil, nil
		}
		if !strings.Contains(path, "://") {
			if path, err = filepath.Abs(path); err != nil {
				return nil, err
			}
		}
		absolute = append(absolute, path)
	}
	return absolute, nil
}
