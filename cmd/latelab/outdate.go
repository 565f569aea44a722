package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/lab/replay"
	"github.com/latelab/latelab/lab/tune"
	"github.com/latelab/latelab/results"
)

// outdate keeps the page that an earlier command left from passing for that of one that has failed.
func (a *app) outdate(cmd *cobra.Command, failure error) {
	ours := map[string]func(dir string) bool{
		"replay": replay.IsOutput, "tune": tune.IsOutput, "profile": isProfileFolder, "audit": isAudit, "run": results.IsRun,
	}[cmd.Name()]
	if ours == nil {
		return
	}
	if out := cmp.Or(a.out, cmd.Flag("out").Value.String()); out != "" {
		folder.Outdate(out, ours, failure)
	}
}
