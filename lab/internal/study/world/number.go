package world

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/latelab/latelab/internal/part"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// A numbering gives the units of one source their places in the stream of
// delays: by their first event's time, then by id. Events with no id come after
// those with one. It takes two sorts: one by id, which brings the pieces of a
// unit together, and one by time.
type numbering struct {
	source *dataset.Source
	shards []*dataset.Shard
	// tell gives a shard the place of one of its pieces. Places come in their order.
	tell func(p piece, place int64) error

	byID   spill.Sink // nil if there is one shard, whose ids are in order already
	byTime spill.Sink // nil if no delays are drawn; any distinct numbers will then do

	numbered int64 // units so far
	counted  int   // those of them that the study has events of

	key, value []byte // scratch
}

func newNumbering(source *dataset.Source) *numbering {
	n := &numbering{source: source, shards: source.Whole()}
	for _, index := range source.Indexes[1:] {
		n.shards = slices.Concat(n.shards, index.Shards)
	}
	return n
}

// A piece is the part of a unit that one shard has.
type piece struct {
	shard, local int32
	first        int64 // event time
	marks        mark
}

func (p piece) append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(b, uint32(p.shard)), uint32(p.local))
	return append(b, p.marks)
}

func readPiece(b []byte) piece {
	return piece{shard: int32(binary.LittleEndian.Uint32(b)), local: int32(binary.LittleEndian.Uint32(b[4:])), marks: b[8]}
}

const pieceSize = 9

// numberUnits lists the units of each of a source's shards, if they are needed.
func (m *Maker) numberUnits(ctx context.Context, source *dataset.Source) (part.Whole, error) {
	count := newCount(m.data.Delays[source.Place])
	var err error
	switch {
	case !source.Simulated() && source.Unit == "":
	case source.Remote != nil:
		source.Report.Log.Units, err = m.Remote.Number(ctx, source, count)
	default:
		err = m.numberHere(ctx, source, count)
	}
	return part.Whole{Units: count.Units, From: source.First, To: source.Last, Blocks: count.Blocks}, err
}

func (m *Maker) numberHere(ctx context.Context, source *dataset.Source, count *Count) error {
	n, byID, byTime := newNumbering(source), m.newSorter(), m.newSorter()
	defer byID.Close()
	defer byTime.Close()
	var lists []*unitList
	for _, shard := range n.shards {
		list := &unitList{}
		if !m.data.Resident() || source.Outside != nil {
			list.shelf = m.data.Shelf
		}
		lists, m.units[shard] = append(lists, list), list
	}
	n.tell = func(p piece, place int64) error { return lists[p.shard].add(p.local, place, p.marks) }
	if len(n.shards) > 1 {
		n.byID = byID
	}
	if source.Simulated() {
		n.byTime = byTime
	}
	for k := range n.shards {
		m.Progress("numbering units", int64(k), int64(len(n.shards)))
		if err := cmp.Or(ctx.Err(), n.addShard(int32(k))); err != nil {
			return err
		}
	}
	if err := n.joinPieces(byID.Records(ctx)); err != nil {
		return err
	}
	source.Report.Log.Units = n.counted
	return n.place(byTime.Records(ctx), count)
}

// addShard takes the pieces that a shard has.
func (n *numbering) addShard(shard int32) error {
	e, err := n.shards[shard].Load()
	if err != nil {
		return err
	}
	of, named, _ := localUnits(e)
	pieces, keys, before := make([]piece, named), make([]int32, named), 0
	for _, earlier := range n.shards[:shard] {
		before += earlier.Events
	}
	for i, local := range of {
		if int(local) >= named {
			if err := n.addLoneEvent(e, i, before, piece{shard, local, e.Time[i], counts | leads}); err != nil {
				return err
			}
			continue
		}
		p := &pieces[local]
		if keys[local] == 0 {
			*p, keys[local] = piece{shard: shard, local: local, first: e.Time[i]}, e.Key.Of[i]+1
		}
		if p.first = min(p.first, e.Time[i]); keys[local] != e.Key.Of[i]+1 {
			p.marks = spans
		}
	}
	for local := range pieces {
		switch {
		case keys[local] == 0: // the null
		case n.byID == nil:
			err = n.addUnit([]byte(e.UnitNames().Names[local]), pieces[local:local+1])
		default:
			n.key = append(n.key[:0], e.UnitNames().Names[local]...)
			n.value = spill.AppendInt(pieces[local].append(n.value[:0]), pieces[local].first)
			err = n.byID.Add(n.key, n.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addLoneEvent takes an event that travels alone. Of equal times, the earlier row
// comes first; but in a log with units, the earlier key, where an event has only one.
// Earlier shards have so many events before those of e.
func (n *numbering) addLoneEvent(e *dataset.Events, i, before int, p piece) error {
	tie, s := e.Row[i], n.source
	if s.Unit != "" && len(s.Indexes) == 1 && s.Changes == nil && s.Outside == nil {
		tie = int64(before + i)
	}
	if e.Copy(i) {
		p.marks = 0
	} else if e.Index == s.Indexes[0] {
		n.counted++
	}
	n.key = spill.AppendInt(append(spill.AppendInt(n.key[:0], p.first), 1), tie)
	err := n.enter(p)
	n.numbered++
	return err
}

// joinPieces reads the pieces back by id.
func (n *numbering) joinPieces(byID spill.Records) error {
	var (
		id     []byte
		pieces []piece
	)
	err := byID(func(key, value []byte) (err error) {
		if len(pieces) > 0 && !bytes.Equal(id, key) {
			err, pieces = n.addUnit(id, pieces), pieces[:0]
		}
		p := readPiece(value)
		p.first = spill.Int(value[pieceSize:])
		id, pieces = append(id[:0], key...), append(pieces, p)
		return err
	})
	if len(pieces) == 0 || err != nil {
		return err
	}
	return n.addUnit(id, pieces)
}

// addUnit takes all the pieces of a unit with an id, in the order of their shards.
func (n *numbering) addUnit(id []byte, pieces []piece) error {
	indexOf := func(k int) *dataset.Index { return n.shards[pieces[k].shard].Index }
	lead := 0
	for k := range pieces {
		if pieces[k].first < pieces[lead].first {
			lead = k
		}
		if k > 0 && indexOf(k) == indexOf(k-1) {
			pieces[k-1].marks |= spans
			pieces[k].marks |= spans
		} else {
			pieces[k].marks |= counts
		}
	}
	if indexOf(0) == n.source.Indexes[0] {
		n.counted++
	}
	n.key = append(append(spill.AppendInt(n.key[:0], pieces[lead].first), 0), id...)
	for _, p := range pieces {
		if p.first == pieces[lead].first {
			p.marks |= leads
		}
		if err := n.enter(p); err != nil {
			return err
		}
	}
	n.numbered++
	return nil
}

// enter takes a piece of the unit that n.key sorts.
func (n *numbering) enter(p piece) error {
	if n.byTime == nil {
		return n.tell(p, n.numbered)
	}
	n.value = p.append(n.value[:0])
	return n.byTime.Add(n.key, n.value)
}

// place reads the pieces back by time, and tells each shard the places of its own.
func (n *numbering) place(byTime spill.Records, c *Count) error {
	var last []byte
	return byTime(func(key, value []byte) error {
		if !bytes.Equal(last, key) {
			c.next(spill.Int(key))
			last = append(last[:0], key...)
		}
		return n.tell(readPiece(value), c.Units-1)
	})
}
