package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
)

// logFlags are the flags of every command that reads a log. A command with a
// --jobs flag binds it to options.Jobs.
type logFlags struct {
	options                 eventlog.Options
	timeZone, eventTimeZone string
}

func (f *logFlags) add(cmd *cobra.Command) {
	o := &f.options
	for _, flag := range []struct {
		value       *string
		name, usage string
		choices     []string
	}{
		{&o.Format, "format", "the log's format: parquet, arrow, avro, xlsx, jsonl, tsv or csv (default: detected)", []string{"parquet", "arrow", "avro", "xlsx", "jsonl", "tsv", "csv"}},
		{&o.Separator, "separator", "what stands between cells: one character, tab or space (default: detected)", []string{"comma", "semicolon", "tab", "pipe", "space"}},
		{&o.Decimal, "decimal", "the decimal mark: point or comma (default: detected)", []string{"point", "comma"}},
		{&o.Encoding, "encoding", "the encoding of text, such as windows-1251 (default: detected)", nil},
		{&o.Sheet, "sheet", "the one sheet of a workbook to read", nil},
		{&o.Snapshot, "snapshot", "the version of a Delta table, snapshot id of an Iceberg table or batch of a Spark sink to read (default: the newest)", nil},
		{&f.timeZone, "time-zone", "what a time without a zone means, such as Europe/Berlin (default: UTC)", nil},
		{&f.eventTimeZone, "event-time-zone", "the event times are a wall clock in this zone, even if they are counts or end in Z", nil},
		{&o.EpochUnit, "epoch-unit", "the unit of times given as numbers: s, ms, us, ns or excel (default: inferred)", []string{"s", "ms", "us", "ns", "excel"}},
		{&o.DateOrder, "date-order", "how to read a date such as 03/04/26: dmy, mdy or ymd", []string{"dmy", "mdy", "ymd"}},
	} {
		cmd.Flags().StringVar(flag.value, flag.name, "", flag.usage)
		offer(cmd, flag.name, flag.choices...)
	}
	cmd.Flags().BoolVar(&o.AllowBadRows, "allow-bad-rows", false, "skip and list rows with a value that cannot be read, instead of stopping")
}

// check refuses a wrong value, and puts any zones in the options.
func (f *logFlags) check() (err error) {
	if f.timeZone != "" {
		if f.options.TimeZone, err = span.Zone(f.timeZone); err != nil {
			return usagef("--time-zone: %w", err)
		}
	}
	if f.eventTimeZone != "" {
		if f.options.EventTimeZone, err = span.Zone(f.eventTimeZone); err != nil {
			return usagef("--event-time-zone: %w", err)
		}
	}
	if err := f.options.Validate(); err != nil {
		return usageError{err}
	}
	return nil
}

// open opens the log, and leaves the zone in options.TimeZone.
func (f *logFlags) open(ctx context.Context, a *app, paths []string) (*eventlog.Log, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	f.options.Stdin, f.options.TimeZone = a.stdin, cmp.Or(f.options.TimeZone, time.UTC)
	return eventlog.Open(ctx, paths, f.options)
}
