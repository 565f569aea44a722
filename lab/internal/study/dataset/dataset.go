// Package dataset holds what a study needs of its logs and tables: only the
// columns that it uses, with each key's events together.
//
// A source's events are arranged once for each key that the study goes by. Each
// such index is cut into shards, which are ranges of its sorted keys. A study
// that fits in memory has one shard to an index; otherwise they lie in a
// temporary file or on a cluster, and are loaded one at a time.
package dataset

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// Data is everything that a study reads.
type Data struct {
	Sources []*Source
	Delays  [][]delays.Model // by source, one for each of the study's delays
	Rows    *Table           // nil unless the study brings its own rows
	Labels  *Table           // nil unless its labels are in a table
	// Scored is the scored source by its entity. With a table of rows, it is nil if nothing goes by that.
	Scored *Index
	Own    Own
	// Strangers are the entities of the table of rows that the log lacks, once the rows have been made.
	Strangers []string
	// FeatureTexts holds the texts that the values of each feature stand for, or nil for a feature of numbers.
	FeatureTexts [][]string
	Definition   *model.Definition

	Tables  []results.File
	Notes   []string
	Doubts  results.Doubts
	Rejects eventlog.Tally // the rows that could not be read

	// Shelf is where shards lie. Other work that does not fit in memory may use it too.
	Shelf *temp.Shelf

	columns []string // of the table of rows, or else of the scored source
	// These are of all events that stay in memory, and of the largest shard on disk.
	resident, largest Footprint
}

// Close gives up the data's temporary file.
func (d *Data) Close() { d.Shelf.Close() }

// Resident reports whether every index is one shard, held in memory.
func (d *Data) Resident() bool {
	for _, source := range d.Sources {
		for _, index := range source.Indexes {
			if index.Shards[0].resident == nil {
				return false
			}
		}
	}
	return true
}

// A Source is one log, with what is known of the whole of it.
type Source struct {
	study.EventSource
	Report  results.Source
	Place   int      // among the study's sources
	Indexes []*Index // each has all the events, unless they are outside a sample
	// Outside holds the events that a sample leaves out, if an engine's watermark needs them.
	Outside *Index

	// From and To bound the span in which the log is complete.
	From, To int64
	// Until is the end of the time in which all that happened is known. One late
	// arrival can put To far beyond it.
	Until int64
	// First and Last are the oldest and the newest event time, placeholders aside.
	First, Last int64
	// Blind says why the logged arrivals cannot show lateness. It is empty if they can.
	Blind string
	// Untimed counts the rows that would be events if they had a time.
	Untimed int64
	// Lags holds the logged lags of up to 50,000 units, in the order of their events.
	Lags Lags
	// Layout is known only of a source that has an engine.
	Layout Layout
	// Remote is nil unless the shards lie on a cluster.
	Remote Remote

	// Given lists the columns that go to the user's feature code, but for the event time.
	Given []Field

	names map[Field][]string // of each column that is numbered alike in all shards
	brief Brief              // what never changes of it, if the shards are remote
}

// Lags are some events' rising times, with their arrivals and a hash of their keys.
type Lags struct {
	Time, Arrival []int64
	Key           []uint32
}

// Late returns how long each event took that ever came.
func (l Lags) Late() (lags []float64) {
	for i, arrival := range l.Arrival {
		if arrival != span.Never {
			lags = append(lags, float64(arrival-l.Time[i]))
		}
	}
	return lags
}

// Simulated reports whether any of the source's delays is not its logged arrivals.
func (s *Source) Simulated() bool {
	return slices.ContainsFunc(s.Delays, func(d study.Named[study.Delay]) bool { return d.Value.Simulated() })
}

// Names returns all the values of a column of text, in alphabetical order.
func (s *Source) Names(f Field) []string { return s.names[f] }

// Index returns the source's events by a key, or nil if the study does not go by it.
func (s *Source) Index(key study.Columns) *Index {
	at := slices.IndexFunc(s.Indexes, func(index *Index) bool { return slices.Equal(index.Key, key) })
	if at < 0 {
		return nil
	}
	return s.Indexes[at]
}

// Whole returns shards that hold each of the source's events once, but for the copies that [Events.Copy] marks.
func (s *Source) Whole() []*Shard {
	if s.Outside == nil {
		return s.Indexes[0].Shards
	}
	return slices.Concat(s.Indexes[0].Shards, s.Outside.Shards)
}

// Index returns the events that a lookup finds.
func (d *Data) Index(l study.Lookup) *Index { return d.Sources[l.Source].Index(l.Theirs) }

// An Index is a source's events by one key.
type Index struct {
	Source *Source
	Key    study.Columns // with none, all events have the empty key
	Shards []*Shard      // by rising keys

	fields   []Field
	wishes   []wish // the key's, and then each field's
	features map[study.Aggregate]Field
}

// Field returns the column that an aggregate reads, and false if it only counts events and skips none.
func (x *Index) Field(a study.Aggregate) (Field, bool) {
	a.Percentile = nil
	f, ok := x.features[a]
	return f, ok
}

// Takes reports whether an aggregate takes any event at all.
func (x *Index) Takes(ctx context.Context, a study.Aggregate) (found bool, err error) {
	a.Percentile = nil
	err = takesWalk.Over(ctx, x, func(*Shard) study.Aggregate { return a }, func(some bool) { found = found || some })
	return found, err
}

var takesWalk = Walk[study.Aggregate, bool]{Name: "find a value", Do: func(e *Events, a study.Aggregate) (bool, error) {
	values := e.Values(a)
	return values == nil || slices.ContainsFunc(values.Slice(0, e.Len(), make([]float64, e.Len())), func(v float64) bool { return !math.IsNaN(v) }), nil
}}

// Null reports whether a key is that of the events that have none, which no row finds.
func (x *Index) Null(key string) bool { return key == "" && len(x.Key) > 0 }

// A Shard is the events of a range of keys.
type Shard struct {
	Index *Index
	// From is the least key that it may have, and To the least of the next shard, or empty for the last.
	From, To string
	Events   int

	resident *Events
	stored   Stored
}

// Stored is some bytes that can be read any number of times.
type Stored interface{ Reader() io.Reader }

// Holds reports whether a key is in the shard's range.
func (s *Shard) Holds(key string) bool { return key >= s.From && (s.To == "" || key < s.To) }

// Range returns which of some sorted keys the shard holds.
func (s *Shard) Range(keys []string) (from, to int) {
	from, _ = slices.BinarySearch(keys, s.From)
	if s.To == "" {
		return from, len(keys)
	}
	to, _ = slices.BinarySearch(keys, s.To)
	return from, to
}

// Load returns the shard's events, which the caller must not change.
func (s *Shard) Load() (*Events, error) {
	if s.resident != nil {
		return s.resident, nil
	}
	e := s.Index.newEvents()
	if err := e.read(s.stored.Reader()); err != nil {
		return nil, err
	}
	e.adoptNames()
	e.findStarts()
	return e, nil
}
