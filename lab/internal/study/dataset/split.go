package dataset

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/temp"
)

// An index that does not fit in memory is split in two steps. As the log is read,
// each stretch of it is grouped by key, and put aside in small blocks. Once all
// keys are known, each shard is put together from the blocks that reach into its range.

// A block is some events of one stretch of the log, with neighbouring keys.
type block struct {
	first, last string // keys
	events      int
	bytes       float64 // of memory, to work on them
	item        Stored
}

// maxEvents is what an int32 can index.
const maxEvents = math.MaxInt32 - 1<<20

// A sharder makes the shards of one source from what its collectors gather, in memory if they fit.
type sharder struct {
	o       Options
	data    *Data
	piles   []*pile
	blocks  *temp.Shelf // which must be closed
	stretch int         // the most events that a collector holds once it spills
}

// A pile is what has become of one collector's events.
type pile struct {
	from   *collector
	spills bool
	blocks []block
	keys   census
}

// newSharder starts the collectors, each of which expects so many events.
func newSharder(o Options, data *Data, collectors []*collector, expected float64) *sharder {
	s, perEvent := &sharder{o: o, data: data, blocks: temp.NewShelf(o.TempDir)}, Footprint{}
	for _, c := range collectors {
		perEvent = perEvent.plus(c.index.perEvent())
	}
	const cached = 4 << 20 // longer stretches are no faster
	s.stretch = int(max(1, min(cached, ShardShare*o.Memory/s.bytes(perEvent))))
	spills := o.Spill || o.Shards > 1 || s.overflows(expected*s.bytes(perEvent))
	for _, c := range collectors {
		p := &pile{from: c, spills: spills || c.index == c.index.Source.Outside, keys: census{buckets: map[uint64]longKey{}}}
		if s.piles = append(s.piles, p); p.spills {
			c.begin(min(s.stretch, int(expected)))
		} else {
			c.begin(int(min(expected, maxEvents)))
		}
	}
	return s
}

func (s *sharder) bytes(f Footprint) float64 { return f.On(s.o.Pool.Size()) }

// overflows reports whether so many more bytes of events must go to disk for want of memory.
func (s *sharder) overflows(bytes float64) bool {
	return s.o.Shards == 0 && s.bytes(s.data.resident)+bytes > residentShare*s.o.Memory
}

// makeRoom is called before more events are collected. It puts aside those in hand if they no longer fit.
func (s *sharder) makeRoom(ctx context.Context, more int) error {
	held := 0.0
	for _, p := range s.piles {
		if x := p.from.index; x != x.Source.Outside {
			held += s.bytes(p.from.events.weigh())
		}
	}
	for _, p := range s.piles {
		events := p.from.events.Len()
		p.spills = p.spills || s.overflows(held) || events > maxEvents
		if !p.spills || events+more <= s.stretch && held <= ShardShare*s.o.Memory {
			continue
		}
		p.keys.count(p.from.events)
		if err := s.putAside(ctx, p); err != nil {
			return err
		}
		p.from.begin(s.stretch)
	}
	return nil
}

// putAside writes the events of a stretch as blocks.
func (s *sharder) putAside(ctx context.Context, p *pile) error {
	weight, e := s.bytes(p.from.events.weigh()), p.from.take()
	if err := e.group(ctx, s.o.Pool); err != nil {
		return err
	}
	// A shard's size is known to within one block of each stretch.
	size := min(max(e.Len()/256, 1), 16<<10)
	for from := 0; from < e.Len(); from += size {
		to := min(from+size, e.Len())
		item, err := s.blocks.Put(func(w io.Writer) error { return e.write(w, from, to) })
		if err != nil {
			return err
		}
		bytes := weight * float64(to-from) / float64(e.Len())
		p.blocks = append(p.blocks, block{e.Key.At(from), e.Key.At(to - 1), to - from, bytes, item})
	}
	return nil
}

// settle makes the shards of each index once all events have been collected, and shows each to see.
func (s *sharder) settle(ctx context.Context, see func(*Events)) error {
	for _, p := range s.piles {
		if err := s.settlePile(ctx, p, see); err != nil {
			return err
		}
	}
	for _, p := range s.piles {
		if events := p.from.index.Shards[0].resident; events != nil {
			events.adoptNames()
		}
	}
	return nil
}

func (s *sharder) settlePile(ctx context.Context, p *pile, see func(*Events)) error {
	index, room := p.from.index, s.o.Memory
	p.keys.count(p.from.events)
	longest, scratch := p.keys.longest(), index.scratch(s.o.Study)
	alone := float64(longest.events) * (p.keys.bytes/float64(max(p.keys.events, 1)) + scratch)
	if alone > keyShare*room && s.o.Shards == 0 {
		return index.tooLong(longest, alone, room)
	}
	finish := func(e *Events) (Footprint, error) {
		if err := e.arrange(ctx, s.o.Pool); err != nil {
			return Footprint{}, err
		}
		see(e)
		most := int32(0)
		for key := range e.Key.Names {
			most = max(most, e.Start[key+1]-e.Start[key])
		}
		return e.weigh().plus(Footprint{PerCore: float64(most) * scratch}), nil
	}
	if !p.spills && !s.overflows(p.keys.bytes+float64(longest.events)*scratch) {
		e := p.from.take()
		index.Shards = []*Shard{{Index: index, Events: e.Len(), resident: e}}
		size, err := finish(e)
		s.data.resident = s.data.resident.plus(size)
		return err
	}
	if err := s.putAside(ctx, p); err != nil {
		return err
	}
	if asked := s.o.Shards; asked > 1 { // one could not hold them, or they would not have been put aside
		total := 0.0
		for _, b := range p.blocks {
			total += b.bytes
		}
		index.cut(p.blocks, total/float64(asked), asked)
	} else { // any shard may end with the longest key
		index.cut(p.blocks, max(min(ShardShare*room, keyShare*room-alone), ShardShare*room/4), math.MaxInt)
	}
	for k, shard := range index.Shards {
		s.o.Progress("making shards", int64(k), int64(len(index.Shards)))
		e, err := assemble(shard, p.blocks)
		if err != nil {
			return err
		}
		size, err := finish(e)
		if err != nil {
			return err
		}
		largest := s.data.largest
		shard.Events, s.data.largest = e.Len(), Footprint{max(largest.Shared, size.Shared), max(largest.PerCore, size.PerCore)}
		if shard.stored, err = s.data.Shelf.Put(e.Write); err != nil {
			return err
		}
	}
	return nil
}

// cut gives an index up to so many shards, each with about size of the blocks' bytes.
func (x *Index) cut(blocks []block, size float64, most int) {
	blocks = slices.Clone(blocks)
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(a.first, b.first) })
	x.Shards = []*Shard{{Index: x}}
	before := 0.0
	for i, b := range blocks {
		if i > 0 && b.first != blocks[i-1].first && before >= size && len(x.Shards) < most {
			x.Shards[len(x.Shards)-1].To = b.first
			x.Shards, before = append(x.Shards, &Shard{Index: x, From: b.first}), min(before-size, size/2)
		}
		before += b.bytes
	}
}

// assemble gathers a shard's events from the blocks, in the log's order within each key.
func assemble(shard *Shard, blocks []block) (*Events, error) {
	blocks = slices.DeleteFunc(slices.Clone(blocks), func(b block) bool {
		return b.last < shard.From || shard.To != "" && b.first >= shard.To
	})
	e, part, most := shard.Index.newEvents(), shard.Index.newEvents(), 0
	for _, b := range blocks {
		most += b.events
	}
	columns, parts := e.withTime(), part.withTime()
	for _, c := range columns {
		c.reserve(most)
	}
	for _, b := range blocks {
		if err := part.read(b.item.Reader()); err != nil {
			return nil, err
		}
		from, to := part.within(shard)
		for i, c := range columns {
			c.extend(parts[i], from, to)
		}
	}
	return e, nil
}

// within returns the range of some grouped events that a shard holds.
func (e *Events) within(shard *Shard) (from, to int) {
	first, end := shard.Range(e.Key.Names)
	from, _ = slices.BinarySearch(e.Key.Of, int32(first))
	to, _ = slices.BinarySearch(e.Key.Of, int32(end))
	return from, to
}
