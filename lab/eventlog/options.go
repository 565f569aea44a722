package eventlog

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/cell"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// Options overrule what would be detected. The zero value detects everything.
type Options struct {
	// Format is parquet, arrow, avro, xlsx, jsonl, tsv or csv.
	Format string
	// Separator stands between the cells of delimited text: one ASCII
	// character, or its name (tab, space, comma, semicolon, pipe).
	Separator string
	// Decimal is the decimal mark of numbers in text: "." or ",", or point or comma.
	Decimal string
	// Encoding is that of text with no byte-order mark, such as windows-1251.
	Encoding string
	// Sheet names the one sheet of a workbook to read.
	Sheet string
	// TimeZone is what a time without a zone means. Nil means UTC.
	TimeZone *time.Location
	// EventTimeZone, if not nil, says that the event times are a wall clock in
	// this zone, even if they are counts or end in Z.
	EventTimeZone *time.Location
	// EpochUnit is the unit of times given as numbers: s, ms, us or ns since
	// 1970, or excel for a spreadsheet's count of days.
	EpochUnit string
	// DateOrder says how to read a date such as 03/04/26: dmy, mdy or ymd.
	DateOrder string
	// Snapshot picks a version of a table, as [Log.Snapshot] names it. Empty
	// means the newest.
	Snapshot string
	// AllowBadRows makes a scan skip and list the rows that it cannot read,
	// instead of stopping at the first.
	AllowBadRows bool
	// Stdin is read for the path "-". Nil means the process's standard input.
	Stdin io.Reader
	// TempDir is the folder for a copy of what can be read only once. Empty means the system's.
	TempDir string
	// Jobs is the number of cores that decode. Zero means all, up to 12.
	Jobs int
	// Memory is about the most bytes to hold decoded, which may mean fewer jobs. Zero sets no limit.
	Memory int64
}

// Validate reports the first option that has a value it cannot take.
func (o Options) Validate() error {
	_, _, err := o.parse()
	return err
}

// parse splits the options into those for files and those for values.
func (o Options) parse() (s source.Settings, h habits, err error) {
	s = source.Settings{Format: strings.ToLower(o.Format), Encoding: o.Encoding, Sheet: o.Sheet, TempDir: o.TempDir}
	if s.Format == "json" || s.Format == "ndjson" {
		s.Format = "jsonl"
	}
	if s.Format != "" && !slices.Contains(source.Formats(), s.Format) {
		return s, h, badOption("format", o.Format, source.Formats()...)
	}
	named := map[string]byte{"": 0, "tab": '\t', `\t`: '\t', "space": ' ', "comma": ',', "semicolon": ';', "pipe": '|'}
	var ok bool
	if s.Separator, ok = named[strings.ToLower(o.Separator)]; !ok {
		if len(o.Separator) != 1 || strings.ContainsAny(o.Separator, "\"\r\n\x00") {
			return s, h, badOption("separator", o.Separator, "one ASCII character", "tab", "space")
		}
		s.Separator = o.Separator[0]
	}
	if h.mark, ok = map[string]byte{"": 0, ".": '.', "point": '.', ",": ',', "comma": ','}[strings.ToLower(o.Decimal)]; !ok {
		return s, h, badOption("decimal", o.Decimal, "point", "comma")
	}
	units := map[string]cell.Unit{"": cell.AnyUnit, "s": cell.Seconds, "ms": cell.Millis, "us": cell.Micros, "µs": cell.Micros, "ns": cell.Nanos, "excel": cell.SheetDays}
	if h.unit, ok = units[strings.ToLower(o.EpochUnit)]; !ok {
		return s, h, badOption("epoch_unit", o.EpochUnit, "s", "ms", "us", "ns", "excel")
	}
	orders := map[string]cell.Order{"": cell.AnyOrder, "dmy": cell.DayFirst, "mdy": cell.MonthFirst, "ymd": cell.YearFirst}
	if h.order, ok = orders[strings.ToLower(o.DateOrder)]; !ok {
		return s, h, badOption("date_order", o.DateOrder, "dmy", "mdy", "ymd")
	}
	if o.Encoding != "" {
		_, err = source.Encoding(o.Encoding)
	}
	return s, h, err
}

func badOption(key, value string, allowed ...string) error {
	return fmt.Errorf("--%s (in a study, log.%s) takes %s, not %q", strings.ReplaceAll(key, "_", "-"), key, text.List(allowed, "or"), value)
}
