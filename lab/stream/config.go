package stream

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/policies"
)

// A Config is a job with its budget, and how to read its logs.
type Config struct {
	Options
	Reading eventlog.Options
	// RightPath is that of a join's right log, for the caller to open.
	RightPath string
	// Values spell the settings that were given, by the names of their flags.
	Values map[string]string
	// Notes say how the settings had to be bent for some engines.
	Notes []string
	// File is the job file, if there was one.
	File string

	waitGiven bool // and not only in that file
}

// Settings returns the one table of all that a job file and flags can say.
func (c *Config) Settings() setting.Table {
	parseTime := func(s string) (time.Time, error) { return c.Reading.ParseTime(s) }
	instant := func(name string, t *time.Time, help string) setting.Setting {
		return setting.Setting{Name: name, Help: help, Kind: setting.TextKind, OneDump: true, Get: func() string { return "" }, Set: func(value string) (err error) {
			if value == "" { // no bound
				return nil
			}
			if *t, err = parseTime(value); err != nil {
				return fmt.Errorf("it takes a time such as 2026-03-08T14:00:00Z or 2026-03-08, not %q", value)
			}
			return nil
		}}
	}
	order := setting.Setting{
		Name: "order", Help: "`file`: with no arrival times or offsets, take the log's own order as that of arrival", Kind: setting.TextKind, Choices: []string{"file"},
		Get: func() string { return "" }, // a job file says so by naming no arrival time and no offset
		Set: func(value string) error {
			if c.Job.ArrivalTime, c.Job.Offset = policies.None, policies.None; value != "file" {
				return fmt.Errorf("it can only be file, not %q: to run events by a column, name it with --arrival-time or --offset", value)
			}
			return nil
		},
	}
	return slices.Concat(c.Reading.Settings(), c.Job.Settings(parseTime), setting.Table{
		order,
		setting.Text("join", &c.RightPath, "pair each event with those of this right `log` that have its key").OfOneDump(),
		instant("from", &c.From, "use only what arrived at or after this `time`, such as 2026-03-08T14:00:00Z"),
		instant("to", &c.To, "use only what arrived before this `time`"),
		setting.Duration("period", &c.Period, "the length of time that the budget is for (default: a day, or the whole log if that is under three days)"),
		setting.Switch("no-tables", &c.NoTables, "write only the summary and the page"),
		setting.Text("out-format", &c.Format, "the `format` of the tables: csv (the default), parquet or jsonl", formats()...).OfOneDump(),
		setting.Text("temp-dir", &c.TempDir, "the `folder` for what does not fit in memory (default: the system's)").OfOneDump(),
	}, c.Normal.Settings(), c.Budget.Settings())
}

// rivals returns the settings that answer the same question as another.
func rivals(name string) []string {
	return map[string][]string{
		"order": {"arrival-time", "offset"}, "arrival-time": {"order"}, "offset": {"order"},
		"batch": {"trigger"}, "trigger": {"batch"}, "down": {"cold-start"},
	}[name]
}

// Configure reads a job file, which may be empty, and then the given settings, which
// overrule it. They go by the names of their flags, as in {"watermark": "30s"}.
func Configure(jobFile string, given map[string]string) (*Config, error) {
	c := &Config{Values: map[string]string{}, File: jobFile, waitGiven: given["max-wait"] != ""}
	var file jobFileContents
	if jobFile != "" {
		var err error
		if file, err = readJobFile(jobFile, c.Settings()); err != nil {
			return nil, fmt.Errorf("--job %s: %w", jobFile, err)
		}
		maps.Copy(c.Values, file.values)
	}
	for name := range given {
		if _, known := c.Settings().Find(name); !known {
			return nil, fmt.Errorf("there is no setting %q", name)
		}
		for _, rival := range rivals(name) {
			delete(c.Values, rival)
		}
	}
	maps.Copy(c.Values, given)
	for name := range given {
		if _, changesJob := c.Job.Settings(nil).Find(name); changesJob && name != "value" && given["normal-loss"] == "" && given[name] != file.values[name] {
			delete(c.Values, "normal-loss") // which was the saved job's
		}
	}
	err := cmp.Or(c.checkGiven(), c.set(given["engine"] != "" && jobFile != "", given))
	if fault, ok := errors.AsType[*setting.Error](err); ok && file.lines[fault.Setting] > 0 && given[fault.Setting] == "" {
		return nil, fmt.Errorf("--job %s: line %d: %s", jobFile, file.lines[fault.Setting], fault.Spell(func(name string) string { return name }))
	}
	if err == nil && file.saved && c.Budget.MaxLost == nil {
		return nil, fmt.Errorf("no budget was checked, as %s ends before its max-lost: it may have been cut off", jobFile)
	}
	return c, err
}

// checkGiven refuses settings that need one another, or rule one another out.
func (c *Config) checkGiven() error {
	given := func(name string) bool { _, is := c.Values[name]; return is }
	switch {
	case given("order") && (c.Values["arrival-time"] != "" || c.Values["offset"] != ""):
		return setting.Errorf("order", "{order} file and a column of arrival times or offsets each give the order of arrival: use one of them")
	case !given("between") && (given("join") || given("join-kind")):
		return setting.Errorf("between", "a join needs its two bounds, as in {between}=-1m,5m: how much later than a left event its partner may be")
	}
	return nil
}

// set fills the options in from the values. With adapt, a job file's job is moved to another engine.
func (c *Config) set(adapt bool, given map[string]string) error {
	table, single := c.Settings(), setting.Values(maps.Clone(c.Values))
	maps.DeleteFunc(single, func(name, _ string) bool { s, _ := table.Find(name); return s.Listed })
	if err := cmp.Or(table.Set(single), c.Reading.Validate()); err != nil {
		return err
	}
	c.Job.Zone = c.Reading.TimeZone
	jobs, err := c.expand(adapt, given)
	if err != nil {
		return err
	}
	_, watermark := c.Values["watermark"]
	_, grace := c.Values["lateness"]
	c.Job, c.Current = jobs[0], watermark || grace && jobs[0].Traits().Grace
	if len(jobs) > 1 {
		c.Job.Batch, c.Compare = c.Values["batch"], jobs
	}
	return c.Validate()
}

// ForTuning takes away the limit on waits that [Config.Save] added to the job file, since it was for the saved watermark.
func (c *Config) ForTuning() {
	if wait := c.Budget.MaxWaitS; wait != nil && !c.waitGiven && c.Normal.Wait > 0 && span.FromSeconds(*wait) == c.Normal.WaitLimit() {
		c.Budget.MaxWaitS, c.savedWaitS = nil, wait
	}
}
