package study

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// Options returns how to read a source of a resolved study.
func (s Source) Options() eventlog.Options { return s.reading }

// option returns the field that holds a setting of [eventlog.Options], whose key is spelled like its name.
func (s *Source) option(name string) (key string, value reflect.Value) {
	fields := fieldsOf(reflect.TypeFor[Source]())
	f := fields[slices.IndexFunc(fields, func(f field) bool { return f.key == strings.ReplaceAll(name, "-", "_") })]
	return f.key, reflect.ValueOf(s).Elem().FieldByIndex(f.index)
}

// resolve reads the options. With an error, it names the key to blame.
func (s *Source) resolve() (key string, err error) {
	s.reading = eventlog.Options{}
	for _, option := range s.reading.Settings() {
		key, value := s.option(option.Name)
		if err := option.Set(fmt.Sprint(value)); err != nil {
			return key, err
		}
	}
	return "", nil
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
	for _, option := range o.Settings() {
		switch _, value := s.option(option.Name); {
		case option.Get() == "":
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		default:
			value.SetString(option.Get())
		}
	}
}
