package feed

import (
	"context"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
)

// Scan calls each for all the rows of the log, in its own order.
func (c *Columns) Scan(ctx context.Context, each func(*Rows) error) (eventlog.Tally, error) {
	return c.read(ctx, c.asked, func(r *reader) error {
		if err := r.load(c.asked...); err != nil {
			return err
		}
		return each(&r.Rows)
	})
}

// A reader makes the columns of one batch as they are called for, and only for
// the rows that are still kept. So no expression sees a row that was left out.
type reader struct {
	Rows
	nodes  []node
	inScan []int    // each stored column's place in the scan
	loaded []bool   // the column holds the current rows
	own    []Column // room for stored columns from which rows were taken out
	room   []int32  // for picked
}

// read scans what the needed columns are made of.
func (c *Columns) read(ctx context.Context, needed []int, each func(*reader) error) (eventlog.Tally, error) {
	if c.err != nil {
		return eventlog.Tally{}, c.err
	}
	n := len(c.nodes)
	r := &reader{nodes: c.nodes, inScan: make([]int, n), loaded: make([]bool, n), own: make([]Column, n)}
	r.Columns = c.emptyColumns()
	var want []eventlog.Column
	for _, i := range c.storedUnder(needed) {
		r.inScan[i], want = len(want), append(want, c.want[i])
	}
	return c.Log.Scan(ctx, want, func(b *eventlog.Batch) error {
		r.Rows = Rows{Len: b.Len(), Columns: r.Columns, batch: b}
		clear(r.loaded)
		return each(r)
	})
}

func (c *Columns) emptyColumns() []Column {
	columns := make([]Column, len(c.want))
	for i, w := range c.want {
		columns[i].Kind = w.Kind
	}
	return columns
}

// storedUnder returns the log's columns from which some columns are made.
func (c *Columns) storedUnder(columns []int) []int {
	used := make([]bool, len(c.nodes))
	for _, i := range columns {
		if i != None {
			used[i] = true
		}
	}
	var stored []int
	for i, n := range slices.Backward(c.nodes) { // a node's arguments come before it
		if !used[i] {
			continue
		}
		if n.compute == nil {
			stored = append(stored, i)
		}
		for _, arg := range n.args {
			used[arg] = true
		}
	}
	slices.Reverse(stored)
	return stored
}

// load makes columns hold the current rows. It passes over None.
func (r *reader) load(columns ...int) error {
	for _, i := range columns {
		if i == None || r.loaded[i] {
			continue
		}
		r.loaded[i] = true
		n := &r.nodes[i]
		if n.compute == nil {
			r.loadStored(i)
			continue
		}
		if err := r.load(n.args...); err != nil {
			return err
		}
		if err := n.compute(&r.Rows, &r.Columns[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) loadStored(i int) {
	switch c, at := &r.Columns[i], r.inScan[i]; {
	case c.Kind == eventlog.Time:
		c.Times = r.batch.Times(at)
	case isText(c.Kind):
		c.Codes, c.Texts = r.batch.Texts(at)
	default:
		c.Numbers = r.batch.Numbers(at)
	}
	if r.picked != nil {
		r.Columns[i].pick(&r.own[i], r.picked)
	}
}

// keep leaves only some of the current rows, whose indexes rise.
func (r *reader) keep(kept []int32) {
	if len(kept) == r.Len {
		return
	}
	if r.picked == nil {
		r.room = append(slices.Grow(r.room[:0], 1), kept...)
		r.picked = r.room
	} else {
		r.picked = gather(r.picked, r.picked, kept)
	}
	r.Len = len(kept)
	for i, loaded := range r.loaded {
		switch c := &r.Columns[i]; {
		case loaded && r.nodes[i].compute == nil:
			c.pick(&r.own[i], kept)
		case loaded:
			c.pick(c, kept)
		}
	}
}

// pick leaves only some rows in c, and keeps them in room, which may be c itself.
func (c *Column) pick(room *Column, rows []int32) {
	room.Times, room.Numbers, room.Codes = gather(room.Times, c.Times, rows), gather(room.Numbers, c.Numbers, rows), gather(room.Codes, c.Codes, rows)
	c.Times, c.Numbers, c.Codes = room.Times, room.Numbers, room.Codes
}

// gather overwrites dst with some values of from, if that has any. The two may
// be one slice, since the rows rise.
func gather[T any](dst, from []T, rows []int32) []T {
	dst = dst[:0]
	if len(from) == 0 {
		return dst
	}
	for _, i := range rows {
		dst = append(dst, from[i])
	}
	return dst
}
