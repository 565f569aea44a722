package eventlog

import (
	"strings"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
	"github.com/latelab/latelab/results/settings"
)

// SetEventTime names the columns that hold the event times, and so are in
// [Options.EventTimeZone] whenever they are read as [Time].
func (l *Log) SetEventTime(columns ...string) {
	var found []string
	for _, name := range columns {
		if name != columns[0] && strings.HasSuffix(name, "source.ts_ms") { // Debezium's own, which a study falls back on, is a true instant
			continue
		}
		if c, err := l.Find(name); err == nil { // the scan that asks for it reports a missing one
			found = append(found, c.Name)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = found
}

// TimeColumn says where the log holds the named time, and how its first values are written.
// Counts and instants have a zone only if they are a wall clock in it.
func (l *Log) TimeColumn(name string) (settings.TimeColumn, error) {
	c, err := l.Find(name)
	if err != nil {
		return settings.TimeColumn{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r, err := l.reading(Column{c.Name, Time}, new(plan))
	if err != nil {
		return settings.TimeColumn{}, err
	}
	s := l.surveys[c.Name]
	column := settings.TimeColumn{Names: []string{c.Name}, Form: settings.LocalTime}
	if s.view.Way == source.DateAndClock {
		column.Names = []string{s.view.From[0].Name, s.view.From[1].Name}
	}
	epochs := map[cell.Unit]settings.TimeForm{cell.Seconds: settings.EpochSeconds, cell.Millis: settings.EpochMillis, cell.Micros: settings.EpochMicros, cell.Nanos: settings.EpochNanos}
	switch form, isEpoch := epochs[r.unit]; {
	case isEpoch && s.numbers >= s.times:
		column.Form = form
	case 2*s.zoned > s.times:
		column.Form = settings.InstantTime
	}
	if r.wall || r.zone != nil && column.Form == settings.LocalTime {
		column.Zone = r.zone.String()
	}
	return column, nil
}
