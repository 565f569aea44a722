package study

import (
	"cmp"
	"regexp"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// Options returns how to read a source of a resolved study.
func (s Source) Options() eventlog.Options {
	return eventlog.Options{
		Format: s.Format, Separator: s.Separator, Decimal: s.Decimal, Encoding: s.Encoding, Sheet: s.Sheet, TimeZone: s.zone, EventTimeZone: s.eventZone,
		Snapshot: s.Snapshot, EpochUnit: s.EpochUnit, DateOrder: s.DateOrder, AllowBadRows: s.AllowBadRows,
	}
}

// Spec returns how a source's rows are made into events.
func (e EventSource) Spec() feed.Spec {
	spec := feed.Spec{
		EventTime: e.EventTime, ArrivalTime: e.ArrivalTime, Offset: e.Offset, Partition: e.Partition, Entity: e.EntityColumns,
		Clock: e.FixClocks, ID: e.ID, Selection: eventlog.Selection{Where: e.Where}, MissingArrival: e.MissingArrival, Section: e.Key,
	}
	for _, d := range e.Derive {
		spec.Derive = append(spec.Derive, feed.Derived{Name: d.Name, Source: d.Value})
	}
	if e.Changes != nil { // a deletion may lack both
		spec.Entity, spec.KeepUntimed = nil, true
	}
	return spec
}

var frameIndex = regexp.MustCompile(`^(__index_level_\d+__|Unnamed: \d+|column_1)$`)

// IsFrameIndex reports whether a column is named as pandas names a frame's index
// when it saves it. After a sort, an index tells the order of the rows, and so may tell their labels.
func IsFrameIndex(column string) bool { return frameIndex.MatchString(column) }

// Overrule replaces each reading option that o sets.
func (s *Source) Overrule(o eventlog.Options) {
	s.Format, s.Separator, s.Decimal = cmp.Or(o.Format, s.Format), cmp.Or(o.Separator, s.Separator), cmp.Or(o.Decimal, s.Decimal)
	s.Encoding, s.Sheet, s.EpochUnit = cmp.Or(o.Encoding, s.Encoding), cmp.Or(o.Sheet, s.Sheet), cmp.Or(o.EpochUnit, s.EpochUnit)
	s.DateOrder, s.AllowBadRows = cmp.Or(o.DateOrder, s.DateOrder), o.AllowBadRows || s.AllowBadRows
	s.Snapshot = cmp.Or(o.Snapshot, s.Snapshot)
	if o.EventTimeZone != nil {
		s.EventTimeZone = o.EventTimeZone.String()
	}
	if o.TimeZone != nil {
		s.TimeZone = o.TimeZone.String()
	}
}
