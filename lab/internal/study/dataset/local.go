package dataset

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"maps"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/study"
)

// resampled are the rising times of another log's events, and their lags.
type resampled struct{ Times, Lags []int64 }

// A Brief tells a worker all that is known of a source, but for its events.
type Brief struct {
	Study           study.Packed
	Sampling        sampling
	Resampled       map[string]resampled
	Place           int
	To, First, Last int64
	Names           map[Field][]string
	Layout          Layout
	Indexes         []indexBrief
}

type indexBrief struct {
	Outside  bool
	Key      study.Columns
	Wishes   []wish
	Features map[study.Aggregate]Field
	Shards   []shardBrief
}

type shardBrief struct {
	From, To string
	Events   int
}

// Brief describes a source whose shards are remote, as it stands.
func (s *Source) Brief() Brief {
	b := s.brief
	b.Place, b.To, b.First, b.Last, b.Names, b.Layout = s.Place, s.To, s.First, s.Last, s.names, s.Layout
	for _, x := range s.All() {
		index := indexBrief{Outside: x == s.Outside, Key: x.Key, Wishes: x.wishes, Features: x.features}
		for _, shard := range x.Shards {
			index.Shards = append(index.Shards, shardBrief{shard.From, shard.To, shard.Events})
		}
		b.Indexes = append(b.Indexes, index)
	}
	return b
}

// A Local is a source as one worker sees it. Its part has one shard of every index that has so many.
type Local struct {
	*Source
	Study  *study.Study
	Models []delays.Model
	Part   int
}

// Open returns the source for a part. stored gives what [Local.Arrange] wrote of each index, if that is at hand.
func (b Brief) Open(part int, stored func(index int) Stored) (Local, error) {
	s, err := b.Study.Unpack()
	if err != nil {
		return Local{}, err
	}
	source := &Source{EventSource: s.EventSources()[b.Place], Place: b.Place, To: b.To, First: b.First, Last: b.Last, Layout: b.Layout, brief: b, names: map[Field][]string{}}
	maps.Copy(source.names, b.Names)
	for k, brief := range b.Indexes {
		index := &Index{Source: source, Key: brief.Key, wishes: brief.Wishes, features: brief.Features}
		for _, w := range brief.Wishes[1:] {
			index.fields = append(index.fields, w.Field)
		}
		for _, shard := range brief.Shards {
			index.Shards = append(index.Shards, &Shard{Index: index, From: shard.From, To: shard.To, Events: shard.Events})
		}
		if part < len(index.Shards) {
			index.Shards[part].stored = stored(k)
		}
		if brief.Outside {
			source.Outside = index
		} else {
			source.Indexes = append(source.Indexes, index)
		}
	}
	models, _, err := BuildDelays(s, source.EventSource, func(key string, _ *study.Resample) ([]int64, []int64, error) {
		return b.Resampled[key].Times, b.Resampled[key].Lags, nil
	})
	return Local{source, s, models, part}, err
}

// Shards yields the part's own, each after the place of its index among [Source.All].
func (l Local) Shards(yield func(int, *Shard) bool) {
	for k, index := range l.All() {
		if l.Part < len(index.Shards) && !yield(k, index.Shards[l.Part]) {
			return
		}
	}
}

// A Piece is some rows of a source's log.
type Piece struct{ g *gatherer }

// Piece asks the feed of some rows for all the columns that the source needs.
func (l Local) Piece(f *feed.Source) Piece {
	g := newGatherer(l.Source, f)
	for _, index := range l.Indexes {
		g.collectors = append(g.collectors, index.collector(f))
	}
	if l.Outside != nil {
		g.outside = l.Outside.collector(f)
	}
	if l.Changes != nil {
		g.changes = newChanges(g)
	}
	return Piece{g}
}

// ListVersions adds a record for each row of a log with changes.
func (p Piece) ListVersions(ctx context.Context, byID spill.Sink) (feed.Account, error) {
	return p.g.changes.list(ctx, byID)
}

// LinkVersions takes the sorted records of whole events, and adds a note for each version, whose key is its row.
func (l Local) LinkVersions(byID spill.Records, byRow spill.Sink) (Omitted, error) {
	const room = 40 // bits, for the versions of one part
	k := linker{source: l.Source, byRow: byRow, serial: int64(l.Part) << room}
	err := k.link(byID)
	return Omitted{Versions: k.leftOut}, err
}

// Collect returns the piece's events for each of [Source.All], grouped by key. In a log with changes, it needs their notes.
func (p Piece) Collect(ctx context.Context, versions *spill.Sorter) (all []*Events, omitted Omitted, err error) {
	g := p.g
	if g.changes != nil {
		if g.changes.found, err = feed.NewRowCursor(versions); err != nil {
			return nil, omitted, err
		}
	}
	for _, c := range g.all() {
		c.begin(int(g.feed.Log.RowsHint()))
	}
	if _, err := g.feed.Scan(ctx, g.collect); err != nil {
		return nil, omitted, err
	}
	for k, c := range g.all() {
		all = append(all, c.take())
		if err := all[k].group(ctx, parallel.New(1)); err != nil {
			return nil, omitted, err
		}
	}
	return all, g.omitted, nil
}

// Write writes all the events.
func (e *Events) Write(w io.Writer) error { return e.write(w, 0, e.Len()) }

// Route reads what a piece's events wrote, and has send write each shard's share, after its range among them.
func (x *Index) Route(grouped io.Reader, send func(shard int, write func(io.Writer) error) error) error {
	e := x.newEvents()
	if err := e.read(grouped); err != nil {
		return err
	}
	for k, shard := range x.Shards {
		from, to := e.within(shard)
		err := send(k, func(w io.Writer) error {
			return cmp.Or(binary.Write(w, binary.LittleEndian, [2]int64{int64(from), int64(to)}), e.write(w, from, to))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// routed is the events of a share, without their range.
type routed struct{ share Stored }

func (r routed) Reader() io.Reader {
	events := r.share.Reader()
	_, _ = io.CopyN(io.Discard, events, 16) // which have been read once
	return events
}

// Arrange makes the part's shard of an index from its shares of the pieces, in the log's order, and writes it.
func (l Local) Arrange(ctx context.Context, index int, shares []Stored, w io.Writer) (Arranged, error) {
	shard := l.All()[index].Shards[l.Part]
	var blocks []block
	var before int64
	for _, share := range shares {
		var bounds [2]int64
		if err := binary.Read(share.Reader(), binary.LittleEndian, &bounds); err != nil {
			return Arranged{}, err
		}
		before += bounds[0]
		blocks = append(blocks, block{first: shard.From, last: shard.From, events: int(bounds[1] - bounds[0]), item: routed{share}})
	}
	e, err := assemble(shard, blocks)
	if err == nil {
		err = e.arrange(ctx, parallel.New(1))
	}
	if err != nil {
		return Arranged{}, err
	}
	return Arranged{index, l.Part, e.Len(), l.brief.Sampling.survey(e, before), maps.Clone(l.names)}, e.Write(w)
}
