package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/profile"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

type profileFlags struct {
	config                        stream.Config // of which a profile takes the columns, the span and how to read
	bins                          profile.HistogramOptions
	options                       profile.Options
	histogram, save, against, out string
	json                          bool
}

func (a *app) profileCommand() *cobra.Command {
	f := profileFlags{options: profile.Options{Rule: profile.DefaultRule()}}
	cmd := &cobra.Command{
		Use:   "profile LOG...",
		Short: "Measure how late a log's events are, and how long to wait for them",
		Long: `Measure lag (arrival − event time) and disorder (the newest event time seen − the event's own),
and advise a grace period for the one and a watermark for the other. With --against, exit 3
unless the log shows that it still keeps to a saved profile's grace period and watermark.`,
		Example: `  latelab generate fleet --out fleet.csv
  latelab profile fleet.csv --event-time event_time --arrival-time arrival_time --by link --key device
  latelab profile fleet.csv --event-time event_time --arrival-time arrival_time --save lags.json
  latelab profile fleet.csv --against lags.json`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := f.check(cmd, paths); err != nil {
				return err
			}
			return f.run(cmd.Context(), a, paths, commandLine(cmd, paths))
		},
	}
	flags, o := cmd.Flags(), &f.options
	table := f.config.Settings()
	addSettings(cmd, table, false, "event-time", "arrival-time", "offset", "partition", "sent-time")
	flags.Var((*columnsFlag)(&o.By), "by", "profile each value of this `column` apart, such as a link or a source (default: the partition)")
	addSettings(cmd, table, false, "key", "fix-clocks", "where", "from", "to")
	cmd.Flag("key").Usage = "the `columns` that tell devices or producers apart: finds wrong clocks and sizes a reorder buffer"
	flags.Float64Var(&o.Rule.Percentile, "percentile", o.Rule.Percentile, "the percentile to wait for")
	flags.Float64Var(&o.Rule.Margin, "margin", o.Rule.Margin, "the factor to multiply it by, for the grace")
	flags.Var((*span.Flag)(&o.Rule.Min), "min", "the shortest grace to advise")
	flags.Var((*span.Flag)(&o.Rule.Max), "max", "the longest grace to advise (default: no limit)")
	flags.StringVar(&f.histogram, "histogram", "", "read a histogram from this `file` instead of a log: edges and counts, or Prometheus buckets")
	flags.StringVar(&f.bins.Metric, "metric", "", "the `name` of the histogram, if the file holds several")
	flags.StringVar(&f.bins.Unit, "unit", "", "the `unit` of the histogram's edges: ns, us, ms, s, min, h or d (default: from its name, else s)")
	offer(cmd, "unit", "ns", "us", "ms", "s", "min", "h", "d")
	flags.StringVar(&f.save, "save", "", "keep the profile in this `file`, for --against")
	flags.StringVar(&f.against, "against", "", "hold the log to the profile saved in this `file`, whose settings are the defaults")
	flags.Var((*span.Flag)(&o.Period), "period", "the length of --against's periods (default: to suit the log)")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.StringVar(&f.out, "out", "", "write report.html, plots and profile.json to this `folder`")
	flags.IntVar(&f.config.Reading.Jobs, "jobs", 0, "the cores that decode the log (default: all)")
	addSettings(cmd, table, false, append([]string{"temp-dir"}, f.config.Reading.Settings().Names()...)...)
	for _, name := range []string{"event-time", "arrival-time", "sent-time", "offset", "partition", "where", "from", "to", "by", "key", "fix-clocks", "against"} {
		cmd.MarkFlagsMutuallyExclusive("histogram", name)
	}
	return cmd
}

// check loads the saved profile, if any, and refuses flags that do not go together.
func (f *profileFlags) check(cmd *cobra.Command, paths []string) (err error) {
	o, c := &f.options, &f.config
	switch {
	case (f.histogram == "") == (len(paths) == 0):
		return usagef("profile takes either a log, or --histogram FILE")
	case f.bins != (profile.HistogramOptions{}) && f.histogram == "":
		return usagef("--metric and --unit go with --histogram")
	case o.Period != 0 && f.against == "":
		return usagef("--period goes with --against")
	}
	if f.save != "" {
		if err := profile.CheckSave(f.save); err != nil {
			return err
		}
	}
	if f.against != "" {
		if o.Against, err = profile.Load(f.against); err != nil {
			return err
		}
		f.inherit(cmd.Flags().Changed, o.Against.Settings)
	}
	if err := c.Settings().Set(givenSettings(cmd.Flags())); err != nil {
		return err
	}
	if c.Job.FixClocks && c.Job.Key == "" {
		return usagef("--fix-clocks needs --key, the column that says whose clock stamped each event")
	}
	o.Columns, o.FixClocks, o.From, o.To, o.TempDir, o.AlwaysTune = c.Job.Columns, c.Job.FixClocks, c.From, c.To, c.TempDir, f.save != ""
	if err := errors.Join(c.Reading.Validate(), c.Validate(), o.Rule.Validate(), f.bins.Validate()); err != nil {
		return usageError{err}
	}
	return nil
}

// inherit takes each setting that the command line does not give from a saved profile.
// Those of the table are read later, and so overrule it.
func (f *profileFlags) inherit(given func(flag string) bool, saved results.ProfileSettings) {
	o, c := &f.options, &f.config
	c.Job.FixClocks, c.Job.Columns = saved.FixClocks, policies.Columns{
		EventTime: saved.EventTime, ArrivalTime: saved.ArrivalTime, SentTime: saved.SentTime, Offset: saved.Offset, Partition: saved.Partition, Key: saved.Key, Where: saved.Where,
	}
	if saved.EventTimeZone != "" {
		c.Reading.EventTimeZone, _ = span.Zone(saved.EventTimeZone) // it was saved from a zone
	}
	for flag, take := range map[string]func(){
		"by":         func() { o.By = saved.By },
		"percentile": func() { o.Rule.Percentile = saved.Percentile },
		"margin":     func() { o.Rule.Margin = saved.Margin },
		"min":        func() { o.Rule.Min = span.FromSeconds(saved.Min) },
	} {
		if !given(flag) {
			take()
		}
	}
}

func (f *profileFlags) run(ctx context.Context, a *app, paths []string, command string) (err error) {
	var draft *folder.Draft
	if f.out != "" {
		if draft, err = folder.Begin(f.out, isProfileFolder); err != nil {
			return err
		}
		defer draft.Discard()
	}
	var p *results.Profile
	var tally eventlog.Tally
	if f.histogram != "" {
		p, tally.Notes, err = f.profileHistogram(a)
	} else {
		p, tally, err = f.profileLog(ctx, a, paths)
	}
	if err != nil {
		return err
	}
	if f.json {
		err = profile.Write(a.stdout, p)
	} else {
		err = report.Terminal{W: a.stdout, Color: a.color()}.Profile(p)
	}
	a.note(tally.Notes...)
	if err == nil && draft != nil {
		if err = writeProfileFolder(ctx, draft, p, tally, command); err == nil {
			a.note("Wrote " + filepath.Join(f.out, "report.html"))
		}
	}
	if err == nil && f.save != "" {
		err = profile.Save(f.save, p)
	}
	if err == nil && p.Drift != nil && !p.Drift.Holds {
		return errNo
	}
	return err
}

func (f *profileFlags) profileLog(ctx context.Context, a *app, paths []string) (*results.Profile, eventlog.Tally, error) {
	log, err := a.openLog(ctx, paths, f.config.Reading, eventlog.Selection{Where: f.options.Where, From: f.options.From, To: f.options.To}, f.options.TempDir)
	if err != nil {
		return nil, eventlog.Tally{}, err
	}
	bar := a.progress()
	defer bar.clear()
	f.options.Progress = bar.update
	return profile.Run(ctx, log, f.options)
}

func (f *profileFlags) profileHistogram(a *app) (*results.Profile, []string, error) {
	in, name := a.stdin, "standard input"
	if f.histogram != "-" {
		file, err := os.Open(f.histogram)
		if err != nil {
			return nil, nil, err
		}
		defer func() { _ = file.Close() }() // only read
		in, name = file, f.histogram
	}
	var p *results.Profile
	h, err := f.bins.Read(in)
	if err == nil {
		p, err = h.Bins.Profile(f.options.Rule)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	p.Settings.Source, p.Settings.AssumedSeconds = filepath.Base(name), h.AssumedSeconds
	return p, h.Notes, nil
}

// isProfileFolder recognises an earlier --out. A folder that only holds a --save of that name is not one.
func isProfileFolder(dir string) bool {
	_, pageErr := os.Stat(filepath.Join(dir, "report.html"))
	_, err := profile.Load(dir)
	return errors.Join(pageErr, err) == nil
}

func writeProfileFolder(ctx context.Context, draft *folder.Draft, p *results.Profile, tally eventlog.Tally, command string) error {
	err := errors.Join(profile.Save(filepath.Join(draft.Dir, profile.FileName), p), report.WriteProfile(draft.Dir, p, command), tally.SaveBad(draft.Dir))
	if err != nil {
		return err
	}
	return draft.Commit(ctx)
}
