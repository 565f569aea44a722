package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

func (a *app) reproduceCommand() *cobra.Command {
	var f studyFlags
	cmd := &cobra.Command{
		Use:   "reproduce",
		Short: "Run the published retail study, and hold its figures beside ours",
		Long: `reproduce runs the built-in study "retail" on Online Retail II, and says which
published figures match, which are close and which differ. Without --log it
downloads the data (46 MB) into your cache folder, once. The follow-up on stale
features goes to stale/ in the run folder.
'latelab study retail' prints the study file, to change and run.`,
		Example: `  latelab reproduce
  latelab reproduce --log online_retail_II.xlsx --out retail-run`,
		Args: operands("no argument", 0, 0),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.writeRun(cmd, args, &f, "retail", func(o lab.Options) (*results.Run, error) {
				run, stale, err := lab.Reproduce(cmd.Context(), o)
				if err != nil {
					return nil, err
				}
				dir := filepath.Join(o.Dir, "stale")
				if err := os.Mkdir(dir, 0o777); err != nil {
					return nil, err
				}
				stale.Command = commandLine(cmd, args)
				return run, stale.Write(dir)
			})
		},
	}
	f.addLog(cmd, "a copy of Online Retail II, as Parquet or the workbook (default: download it)")
	f.addRun(cmd)
	f.addMachine(cmd)
	return cmd
}
