package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

func (a *app) verifyCommand() *cobra.Command {
	var f studyFlags
	cmd := &cobra.Command{
		Use:   "verify RUN",
		Short: "Recompute a run the plain way, and name the first figure that differs",
		Long: `verify filters every entity's events by each policy's definition, rebuilds every
row and judges all of them, with none of the shortcuts of run. It is slow, so
--seeds limits it, and of a large study it checks a sample of the rows.
It exits 3 if a figure differs.`,
		Example: `  latelab study shop > shop.yaml
  latelab run shop.yaml --seeds 2 --sample 20% --out shop-run
  latelab verify shop-run --seeds 1`,
		Args: operands("a run folder", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o, end, err := f.begin(a, cmd)
			if err != nil {
				return err
			}
			defer end() //nolint:errcheck // the call below has its error
			run, err := results.Read(args[0])
			if err != nil {
				return err
			}
			v, err := lab.Verify(cmd.Context(), run, o)
			if err = cmp.Or(err, end()); err != nil {
				return err
			}
			if v.Mismatch != "" {
				fmt.Fprintf(a.stdout, "The run differs: %s.\n", text.Plain(v.Mismatch))
				return errNo
			}
			extent, more := "", ""
			if v.Sampled > 0 {
				extent = fmt.Sprintf(" on a sample of %s of its %s", text.Count(v.Sampled), text.Plural(v.TestRows, "test row"))
				more = "The study is too large for more. The fast way was run again on all rows, and gives the stored figures.\n"
			}
			_, err = fmt.Fprintf(a.stdout, "The plain way agrees with the run%s: %s of %s, in %d of %s.\n%s", extent,
				text.Plural(v.Figures, "figure"), text.Plural(len(run.Summary), "pipeline"), v.Seeds, text.Plural(run.Method.Seeds, "seed"), more)
			return err
		},
	}
	cmd.Flags().IntVar(&f.options.Seeds, "seeds", 0, "recompute only the first so many seeds (default: all)")
	f.addLog(cmd, "where the run's log is now, if it has moved")
	f.addScorer(cmd)
	f.addMachine(cmd)
	return cmd
}
