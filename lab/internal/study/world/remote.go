package world

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/part"
	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// A Remote has a maker's work done where the shards lie, each by a [Part].
type Remote interface {
	// Number gives the units of a source their places, and counts them. Of all, so many are the study's.
	Number(ctx context.Context, source *dataset.Source, all *Count) (counted int, err error)
	// Lags gathers what each part adds to the sample of a source's k-th delays.
	Lags(ctx context.Context, m *Maker, source *dataset.Source, k int) ([]redraw.Lag, error)
}

// A Brief tells a worker what it takes to draw a source's delays, and to follow its watermarks.
type Brief struct {
	Source  dataset.Brief
	Whole   part.Whole
	Cutoffs []int64
}

// Brief describes a source whose shards are remote.
func (m *Maker) Brief(source *dataset.Source) Brief {
	return Brief{source.Brief(), m.wholes[source.Place], m.cutoffs}
}

// A Part does a maker's work on one worker's shards of a source.
type Part struct {
	Maker  *Maker
	Source dataset.Local
}

// Open returns the part of a source, which may take so many bytes of memory.
func (b Brief) Open(source dataset.Local, memory float64, locate Locator) Part {
	sources := source.Study.EventSources()
	m := &Maker{
		Options: Options{Pool: parallel.New(1), Memory: memory}, study: source.Study, sources: sources, cutoffs: b.Cutoffs, locate: locate,
		data: &dataset.Data{Delays: make([][]delays.Model, len(sources))}, wholes: make([]part.Whole, len(sources)), units: map[*dataset.Shard]*unitList{},
	}
	m.data.Delays[source.Place], m.wholes[source.Place] = source.Models, b.Whole
	return Part{m, source}
}

// ListPieces takes the first step of a numbering. What byID gives for a shard must be sorted in the order
// of the shards' numbers. It returns how many of the study's units are already whole.
func (p Part) ListPieces(byID func(shard int) spill.Sink, byTime spill.Sink) (counted int, err error) {
	n := newNumbering(p.Source.Source)
	n.byTime = byTime
	for _, shard := range p.Source.Shards {
		k := slices.Index(n.shards, shard)
		n.byID = byID(k)
		if err := n.addShard(int32(k)); err != nil {
			return 0, err
		}
	}
	return n.counted, nil
}

// JoinPieces takes the second step, for all the pieces of some ids.
func (p Part) JoinPieces(byID spill.Records, byTime spill.Sink) (counted int, err error) {
	n := newNumbering(p.Source.Source)
	n.byTime = byTime
	err = n.joinPieces(byID)
	return n.counted, err
}

// An Owner is a shard: that of a part, in one of [dataset.Source.All].
type Owner struct{ Index, Part int }

// Place takes the last step, for a span of time. It gives tell each piece with its place in
// the span, and a record for its owner's [Part.TakePlaces].
func (p Part) Place(byTime spill.Records, tell func(to Owner, place int64, key, value []byte) error) (*Count, error) {
	n, c, owners := newNumbering(p.Source.Source), newCount(p.Source.Models), map[*dataset.Shard]Owner{}
	for k, index := range p.Source.All() {
		for part, shard := range index.Shards {
			owners[shard] = Owner{k, part}
		}
	}
	n.tell = func(some piece, place int64) error {
		n.key, n.value = binary.AppendUvarint(n.key[:0], uint64(place)), append(binary.LittleEndian.AppendUint32(n.value[:0], uint32(some.local)), some.marks)
		return tell(owners[n.shards[some.shard]], place, n.key, n.value)
	}
	return c, n.place(byTime, c)
}

// TakePlaces gives a shard those that the next span of time has for it, before which lie so many units.
func (p Part) TakePlaces(shard *dataset.Shard, before int64, places spill.Records) error {
	if p.Maker.units[shard] == nil {
		p.Maker.units[shard] = &unitList{}
	}
	list := p.Maker.units[shard]
	return places(func(key, value []byte) error {
		place, _ := binary.Uvarint(key)
		return list.add(int32(binary.LittleEndian.Uint32(value)), before+int64(place), value[4])
	})
}

// own returns the part's shards of some indexes, which may be nil.
func (p Part) own(indexes ...*dataset.Index) (shards []*dataset.Shard) {
	for _, shard := range p.Source.Shards {
		if slices.Contains(indexes, shard.Index) {
			shards = append(shards, shard)
		}
	}
	return shards
}

// SampleLags returns what the part adds to [Maker.Lags].
func (p Part) SampleLags(ctx context.Context, k int) ([]redraw.Lag, error) {
	return p.Maker.drawLags(ctx, p.Source.Source, k, p.own(p.Source.Indexes[0]))
}

// ScoredSource returns the source whose events are scored as they arrive, or nil if none are.
func (m *Maker) ScoredSource() *dataset.Source {
	if !scoresArrivals(m.study) {
		return nil
	}
	return m.data.Scored.Source
}

// TimeScored returns what the part adds to the scored events of each world.
func (p Part) TimeScored(ctx context.Context, worlds []ID) ([]Scored, error) {
	scored := make([]Scored, len(worlds))
	return scored, p.Maker.each(ctx, p.own(p.Source.Index(p.Source.EntityColumns)), func(s *Shard) error {
		for k, id := range worlds {
			if err := scored[k].add(s, p.Maker.NewWorld(id)); err != nil {
				return err
			}
		}
		return nil
	})
}

// JoinScored puts together what all parts add to one world.
func JoinScored(parts []Scored) Scored {
	all := slices.Concat(parts...)
	all.sort()
	return all
}
