package settings

import (
	"cmp"
	"slices"
	"strings"
)

// A Topic says where the records of one of a job's logs hold what the job reads.
// Its columns are spelled as in the log.
type Topic struct {
	Names []string // empty if the log does not tell
	Layout
	EventTime TimeColumn
	// Arrival and Sent are read for [policies.Job.MaxAhead] and SentTime. With no
	// Arrival, the job looks at its clock.
	Arrival, Sent TimeColumn
	// Keys are the columns of each key by which it is joined or windowed.
	Keys           [][]string
	Dedup, GroupBy []string
	// Numbers says of each column whether it holds numbers. It may be nil.
	Numbers map[string]bool
}

// A Layout names the columns in which a dump holds the parts of a record. Any
// other column is a field of the record's value, with dots for nested ones.
type Layout struct {
	// Value, Key and Headers have their fields after a dot, as in payload.sold.
	Value   string `json:"value,omitempty"`
	Key     string `json:"key,omitempty"`
	Headers string `json:"headers,omitempty"`

	Timestamp string `json:"timestamp,omitempty"`
	Topic     string `json:"topic,omitempty"`
	Partition string `json:"partition,omitempty"`
	Offset    string `json:"offset,omitempty"`
	Received  string `json:"received,omitempty"` // when a consumer got the record
}

// A TimeColumn says where a log holds a time, and in what form.
type TimeColumn struct {
	Names []string `json:"names"` // one column, or a date and a time of day
	Form  TimeForm `json:"form,omitempty"`
	Zone  string   `json:"zone,omitempty"` // whose wall clock it is, in any form; empty means UTC
}

// A TimeForm is a way to write a time. Empty means [InstantTime].
type TimeForm string

// The forms of times.
const (
	InstantTime  TimeForm = "instant" // a timestamp or text with a zone or an offset
	LocalTime    TimeForm = "local"   // a timestamp, a date or text with neither
	EpochSeconds TimeForm = "s"       // a number, with or without a fraction
	EpochMillis  TimeForm = "ms"
	EpochMicros  TimeForm = "us"
	EpochNanos   TimeForm = "ns"
)

// A part is a part of a record.
type part uint8

const (
	inValue part = iota
	inKey
	inHeader
	itsTimestamp
	itsTopic
	itsPartition
	itsOffset
	theClock
)

// A field is where a record holds a column.
type field struct {
	part
	// path has dots between the names of nested fields, or is a header's name.
	// It is empty for the whole key, and for the parts after the headers.
	path string
}

func (f field) steps() []string { return strings.Split(f.path, ".") }

// name is what code calls a field that needs a name of its own.
func (f field) name() string {
	prefix := [...]string{"", "record_key", "header", "record_timestamp", "record_topic", "record_partition", "record_offset", "received"}[f.part]
	if prefix != "" && f.path != "" {
		prefix += "_"
	}
	return prefix + strings.ReplaceAll(f.path, ".", "_")
}

func (l Layout) field(column string) field {
	for i, name := range []string{inValue: l.Value, inKey: l.Key, inHeader: l.Headers} {
		if path, within := strings.CutPrefix(column, name+"."); within && name != "" {
			return field{part(i), path}
		}
	}
	wholes := []string{inKey: l.Key, itsTimestamp: l.Timestamp, itsTopic: l.Topic, itsPartition: l.Partition, itsOffset: l.Offset, theClock: l.Received}
	if i := slices.Index(wholes, column); i > 0 {
		return field{part: part(i)}
	}
	return field{inValue, column}
}

func (l Layout) fields(columns []string) []field { return each(columns, l.field) }

// spell returns a name as the log writes it, since latelab ignores letter case and JSON does not.
func (t Topic) spell(name string) string {
	if _, exact := t.Numbers[name]; !exact {
		for column := range t.Numbers {
			if strings.EqualFold(column, name) {
				return column
			}
		}
	}
	return name
}

// A timeField is where a record holds a time.
type timeField struct {
	fields []field // one, or a date and a time of day
	form   TimeForm
	zone   string // empty for UTC
}

func (l Layout) timeField(c TimeColumn) timeField {
	at := timeField{l.fields(c.Names), cmp.Or(c.Form, InstantTime), strings.TrimPrefix(c.Zone, "UTC")}
	switch {
	case len(at.fields) == 0:
		return timeField{[]field{{part: theClock}}, EpochMillis, ""}
	case len(at.fields) > 1:
		at.form = LocalTime
	case at.builtIn() && at.form == LocalTime: // the zone was only that of the dump's text
		at.zone = ""
	}
	return at
}

// builtIn reports whether every record has the time, as a count of milliseconds.
func (at timeField) builtIn() bool {
	return at.fields[0].part == itsTimestamp || at.fields[0].part == theClock
}

func (at timeField) written() bool {
	return !at.builtIn() && (at.form == InstantTime || at.form == LocalTime)
}

// digits returns the number of decimal places of a second in which a count is made.
func (f TimeForm) digits() int {
	return 3 * slices.Index([]TimeForm{EpochSeconds, EpochMillis, EpochMicros, EpochNanos}, f)
}

func (at timeField) zoneName() string { return cmp.Or(at.zone, "UTC") }
