package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/text"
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

// putAside writes the events of a stretch as blocks.
func (l *loader) putAside(ctx context.Context, c *collector) error {
	weight, e := c.weigh(c.events), c.take()
	if err := e.group(ctx, l.Pool); err != nil {
		return err
	}
	// A shard's size is known to within one block of each stretch.
	size := min(max(e.Len()/256, 1), 16<<10)
	for from := 0; from < e.Len(); from += size {
		to := min(from+size, e.Len())
		item, err := l.blocks.Put(func(w io.Writer) error { return e.write(w, from, to) })
		if err != nil {
			return err
		}
		bytes := weight * float64(to-from) / float64(e.Len())
		c.blocks = append(c.blocks, block{e.Key.At(from), e.Key.At(to - 1), to - from, bytes, item})
	}
	return nil
}

// cut returns the ranges of an index's shards: up to as many as are asked for, or if that is 0, as memory needs.
func (l *loader) cut(index *Index, blocks []block, asked int) ([]*Shard, error) {
	blocks = slices.Clone(blocks)
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(a.first, b.first) })
	total := 0.0
	for _, b := range blocks {
		total += b.bytes
	}
	size := ShardShare * l.Memory
	if asked > 0 {
		size = total / float64(asked)
	}
	shards, before := []*Shard{{Index: index}}, 0.0
	var alone block // sums the blocks that hold nothing but the current key
	for i, b := range blocks {
		if i > 0 && b.first != blocks[i-1].first {
			if alone = (block{}); before >= size && len(shards) != asked {
				shards[len(shards)-1].To = b.first
				shards, before = append(shards, &Shard{Index: index, From: b.first}), min(before-size, size/2)
			}
		}
		before += b.bytes
		if b.first == b.last {
			alone.events, alone.bytes = alone.events+b.events, alone.bytes+b.bytes
		}
		if alone.bytes > residentShare*l.Memory && l.Shards == 0 {
			return nil, l.tooLarge(index, b.first, alone)
		}
	}
	return shards, nil
}

func (l *loader) tooLarge(index *Index, key string, part block) error {
	who, wayOut := fmt.Sprintf("%q alone has", key), "leave it out with "+index.Source.Key+".where"
	if len(index.Key) == 0 {
		who, wayOut = "the log is one series of", "name its entity, or take a shorter log"
	}
	return fmt.Errorf("%s over %s, which cannot be split and do not fit in %s: raise --memory, or %s",
		who, text.Plural(part.events, "event"), memory.Spell(l.Memory), wayOut)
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

// settle makes the shards of an index whose events have all been collected, and shows each to see.
func (l *loader) settle(ctx context.Context, c *collector, see func(*Events)) (err error) {
	index := c.index
	finish := func(e *Events) error {
		if err := e.arrange(ctx, l.Pool); err != nil {
			return err
		}
		e.shareNames()
		see(e)
		return nil
	}
	if !c.spills {
		e := c.take()
		index.Shards = []*Shard{{Index: index, Events: e.Len(), resident: e}}
		return finish(e)
	}
	if err := l.putAside(ctx, c); err != nil {
		return err
	}
	asked := l.Shards
	if asked == 1 { // one could not hold them, or they would not have been put aside
		asked = 0
	}
	if index.Shards, err = l.cut(index, c.blocks, asked); err != nil {
		return err
	}
	for k, shard := range index.Shards {
		l.Progress("making shards", int64(k), int64(len(index.Shards)))
		e, err := assemble(shard, c.blocks)
		if err == nil {
			err = finish(e)
		}
		if err != nil {
			return err
		}
		shard.Events = e.Len()
		l.largest = max(l.largest, c.weigh(e))
		if shard.stored, err = l.Shelf.Put(func(w io.Writer) error { return e.write(w, 0, e.Len()) }); err != nil {
			return err
		}
	}
	return nil
}
