package main

import (
	"github.com/spf13/cobra"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

func (a *app) demoCommand() *cobra.Command {
	var f studyFlags
	cmd := &cobra.Command{
		Use:   "demo [shop|cards]",
		Short: "Run a full study on a built-in synthetic log",
		Long: `demo needs no file and no network. shop, the default, asks once a month who
will order again. cards scores each payment for fraud as it happens.
'latelab study shop' prints the study file, to change and run.`,
		Example: `  latelab demo
  latelab demo cards --seeds 3 --out cards-run`,
		ValidArgs: []string{"shop", "cards"},
		Args:      cobra.MatchAll(operands("shop or cards", 0, 1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			yaml, err := lab.Builtin(append(args, "shop")[0])
			if err != nil {
				return err
			}
			study, err := lab.ParseStudy(yaml)
			if err != nil {
				return err
			}
			return a.writeRun(cmd, args, &f, study.Name(), func(o lab.Options) (*results.Run, error) { return study.Run(cmd.Context(), o) })
		},
	}
	f.addRun(cmd)
	f.addMachine(cmd)
	return cmd
}
