package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func (a *app) compareCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare RUN [OTHER_RUN] [A [B]]",
		Short: "Give the interval for the difference of two pipelines, or of two runs",
		Long: `With one run, compare shows what going from pipeline A to pipeline B does: B's
figures minus A's, with a 95% interval that is paired over the same redraws.

With two runs, it shows what going from the first to the second does: for each
pipeline that both have, for pipeline A, or from A in the first to B in the
second. It compares the metric of what each serves. The intervals are paired if the runs scored the same rows.

A pipeline's whole name is SCHEDULE/DELAYS/POLICY@WATERMARK. Leave out any part,
and every pair that agrees in that part is compared.`,
		Example: `  latelab demo --out shop-run
  latelab compare shop-run kept dropped
  latelab compare shop-run dropped@1h dropped@6h
  latelab study shop > shop.yaml
  latelab run shop.yaml --seeds 2 --out two-seeds
  latelab compare shop-run two-seeds dropped@1h`,
		Args: operands("a run folder and two pipelines, or two run folders", 2, 4),
		RunE: func(_ *cobra.Command, args []string) error {
			comparison, err := compare(args)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(comparison)
			}
			return report.Terminal{W: a.stdout, Color: a.color()}.Comparison(comparison)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the differences as JSON")
	return cmd
}

// compare reads three operands as a run and two of its pipelines, unless they
// are none and the second is a folder.
func compare(args []string) (*results.Comparison, error) {
	run, err := results.Read(args[0])
	if err != nil {
		return nil, err
	}
	if len(args) == 3 {
		differences, err := run.CompareNamed(args[1], args[2])
		if err == nil {
			return &results.Comparison{From: run, To: run, Differences: differences}, nil
		}
		if !isFolder(args[1]) {
			return nil, usageError{err}
		}
	}
	if len(args) == 2 && !isFolder(args[1]) {
		return nil, usagef("there is no run folder %s; give a run folder and two pipelines, or two run folders", args[1])
	}
	other, err := results.Read(args[1])
	if err != nil {
		return nil, err
	}
	var from, to string
	if names := args[2:]; len(names) > 0 {
		from, to = names[0], names[len(names)-1]
	}
	comparison, err := results.CompareRuns(run, other, from, to)
	if err != nil {
		return nil, usageError{err}
	}
	return comparison, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
