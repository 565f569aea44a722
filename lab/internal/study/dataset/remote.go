package dataset

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// A Remote reads logs and holds their shards in other processes, each of which has a [Local].
type Remote interface {
	// Frame returns the first rows of the table that stands for the log at a key of the study, or nil if none does.
	Frame(ctx context.Context, key string) ([]arrow.Record, error)
	// Read makes the shards of a source.
	Read(ctx context.Context, in *Intake) error
	// Walk has the [AnyWalk] of a name answer each shard's ask, and shows take the answers in their order.
	Walk(ctx context.Context, name string, index *Index, asks [][]byte, take func(io.Reader) error) error
}

// openSource opens a source's log. If a remote table stands for it, it is framed, and only the first rows are at hand.
func (l *loader) openSource(ctx context.Context, source *Source) (log *eventlog.Log, framed bool, err error) {
	if l.o.Remote != nil {
		head, err := l.o.Remote.Frame(ctx, source.Key)
		if err != nil {
			return nil, false, err
		}
		if head != nil {
			source.Path, source.Builtin = nil, ""
			log, err = eventlog.FromRecords("the DataFrame of "+source.Name, head, source.Options())
			return log, true, err
		}
	}
	log, err = l.o.Open(ctx, source.Key, source.Source)
	return log, false, err
}

// An Intake is a source that has been planned, for a [Remote] to read. That must call Cut
// for each index, then Account, and once the shards are made, Conclude.
type Intake struct {
	Options Options
	Source  *Source
	Feed    *feed.Source
	Framed  bool // the feed's log is only the first rows of a remote table

	loader   *loader
	gatherer *gatherer
}

// BytesPerEvent estimates the memory that the work on a shard takes for each of its events.
func (in *Intake) BytesPerEvent() (bytes float64) {
	for _, index := range in.Source.All() {
		bytes = max(bytes, index.perEvent().On(1))
	}
	return bytes
}

// Cut gives an index up to so many shards, which have equally many of a sample of its events' keys.
func (in *Intake) Cut(index *Index, keys []string, shards int) {
	var blocks []block
	for _, key := range keys {
		blocks = append(blocks, block{first: key, last: key, bytes: 1})
	}
	index.cut(blocks, float64(len(keys))/float64(shards), shards)
}

// Account reports what became of the log's rows.
func (in *Intake) Account(ctx context.Context, a feed.Account, omitted []Omitted) error {
	for _, some := range omitted {
		in.gatherer.omitted.add(some)
	}
	err, log := in.loader.account(ctx, in.gatherer, a), &in.Source.Report.Log
	if in.Framed { // its first rows do not identify it
		log.Bytes, log.SHA256 = 0, ""
	}
	in.Source.brief.Sampling = newSampling(a, log.Events)
	return err
}

// Arranged is what a worker says of a shard that it has made.
type Arranged struct {
	Index, Part int // the index is among [Source.All]
	Events      int
	Survey      survey
	Names       map[Field][]string
}

// Conclude takes all the shards, by index and then by part.
func (in *Intake) Conclude(shards []Arranged) {
	source, found := in.Source, newSurvey()
	for _, made := range shards {
		source.All()[made.Index].Shards[made.Part].Events = made.Events
		for f, names := range made.Names {
			source.names[f] = union(source.names[f], names)
		}
		found.add(made.Survey)
	}
	in.loader.conclude(in.gatherer, found)
}

// All returns the source's indexes, and last that of the events outside its sample, if it has one.
func (s *Source) All() []*Index {
	if s.Outside == nil {
		return s.Indexes
	}
	return append(slices.Clone(s.Indexes), s.Outside)
}

// Categories yields the values of each of [Events.Categories].
func (s *Source) Categories(yield func(column string, names []string) bool) {
	for f, names := range s.names {
		if f == TextField(f.Name) && !yield(f.Name, names) {
			return
		}
	}
}
