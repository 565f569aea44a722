package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/lab/eventlog"
)

// logFlags are the flags of a command that reads a log and has no job. One with a
// --jobs flag binds it to options.Jobs.
type logFlags struct {
	options eventlog.Options
	cmd     *cobra.Command
}

func (f *logFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	addSettings(cmd, f.options.Settings(), false)
}

// check fills the options in, and refuses a wrong value.
func (f *logFlags) check() error {
	if f.cmd == nil { // a command such as verify has none of these flags
		return nil
	}
	if err := cmp.Or(f.options.Settings().Set(givenSettings(f.cmd.Flags())), f.options.Validate()); err != nil {
		return usageError{err}
	}
	return nil
}

// open opens the log, and leaves the zone in options.TimeZone.
func (f *logFlags) open(ctx context.Context, a *app, paths []string) (*eventlog.Log, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	f.options.TimeZone = cmp.Or(f.options.TimeZone, time.UTC)
	return a.openLog(ctx, paths, f.options, eventlog.Selection{}, "")
}
