package eventlog

import (
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
)

// Settings returns the table through which flags and job files give the options.
func (o *Options) Settings() setting.Table {
	offering := func(s setting.Setting, choices ...string) setting.Setting {
		s.Choices = choices // for completion only, as each has other spellings too
		return s
	}
	return setting.Table{
		offering(setting.Text("format", &o.Format, "the log's `format`: parquet, arrow, avro, xlsx, jsonl, tsv or csv (default: detected)"), "parquet", "arrow", "avro", "xlsx", "jsonl", "tsv", "csv"),
		offering(setting.Text("separator", &o.Separator, "the `character` between cells, or tab or space (default: detected)"), "comma", "semicolon", "tab", "pipe", "space"),
		offering(setting.Text("decimal", &o.Decimal, "the decimal `mark`: point or comma (default: detected)"), "point", "comma"),
		setting.Text("encoding", &o.Encoding, "the `encoding` of text with no byte-order mark, such as windows-1251 (default: UTF-8)"),
		setting.Text("sheet", &o.Sheet, "the one `sheet` of a workbook to read"),
		setting.Text("snapshot", &o.Snapshot, "the `version` of a Delta table, snapshot id of an Iceberg table or batch of a Spark sink to read (default: the newest)").OfOneDump(),
		zoneSetting("time-zone", &o.TimeZone, "the `zone` of a time that has none, such as Europe/Berlin (default: UTC)"),
		zoneSetting("event-time-zone", &o.EventTimeZone, "the event times are a wall clock in this `zone`, even if they are counts or end in Z"),
		offering(setting.Text("epoch-unit", &o.EpochUnit, "the `unit` of times given as numbers: s, ms, us, ns or excel (default: inferred)"), "s", "ms", "us", "ns", "excel"),
		offering(setting.Text("date-order", &o.DateOrder, "the `order` of a date such as 03/04/26: dmy, mdy or ymd"), "dmy", "mdy", "ymd"),
		setting.Switch("allow-bad-rows", &o.AllowBadRows, "skip and list rows with a value that cannot be read, instead of stopping"),
	}
}

func zoneSetting(name string, zone **time.Location, help string) setting.Setting {
	return setting.Setting{Name: name, Help: help, Kind: setting.TextKind,
		Get: func() string {
			if *zone == nil {
				return ""
			}
			return (*zone).String()
		},
		Set: func(value string) (err error) {
			if value != "" {
				*zone, err = span.Zone(value)
			}
			return err
		}}
}
