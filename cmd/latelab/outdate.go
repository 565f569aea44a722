package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/results"
)

// outdate keeps the page that an earlier command left from passing for that of one that has failed.
func (a *app) outdate(cmd *cobra.Command, failure error) {
	streamed := func(dir string) bool { return stream.IsOutput(cmd.Name(), dir) }
	ours := map[string]func(dir string) bool{
		"replay": streamed, "tune": streamed, "profile": isProfileFolder, "audit": isAudit, "run": results.IsRun,
	}[cmd.Name()]
	if ours == nil {
		return
	}
	if out := cmp.Or(a.out, cmd.Flag("out").Value.String()); out != "" {
		folder.Outdate(out, ours, failure)
	}
}
