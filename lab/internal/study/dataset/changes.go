package dataset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/rows/spill"
)

// changes works out the versions of a log's events, in a pass of its own. It
// sorts the rows by id to bring an event's versions together, and what it finds
// by row, to be read beside the pass that collects the events.
type changes struct {
	feed                        *feed.Source
	collectors                  []*collector
	id, deleted, number, entity int // columns of the rows, or feed.None

	found *feed.RowCursor
	picks [][]int32 // the rows in hand, for each collector
}

// A version is one row of a log with changes.
type version struct {
	row, time int64
	serial    int64
	role      uint8
	// keys holds its entity, and then its key in each index. others holds, for
	// each index, the keys that only other versions of its event have.
	keys   []string
	others [][]string
}

func newChanges(g *gatherer) *changes {
	settings, key := g.source.Changes, g.source.Key+".changes"
	c := &changes{feed: g.feed, collectors: g.collectors, picks: make([][]int32, len(g.collectors))}
	c.id, c.deleted = g.feed.Named(key+".id", settings.ID, eventlog.Text), g.feed.Condition(key+".deleted", settings.Deleted)
	c.entity = g.feed.Joined(g.source.Key+".entity", g.source.EntityColumns)
	kind := eventlog.Text // which keeps every digit of a long number
	if settings.Version != "" && g.feed.KindOf(settings.Version) == eventlog.Time {
		kind = eventlog.Time
	}
	c.number = g.feed.Named(key+".version", settings.Version, kind)
	for _, collector := range g.collectors {
		collector.want(key+".at", collector.index.madeAt())
	}
	return c
}

func textOf(rows *feed.Rows, column, i int) string {
	if column == feed.None {
		return ""
	}
	return rows.Columns[column].Cell(i).Text
}

func appendText(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func takeText(b *[]byte) string {
	n, width := binary.Uvarint(*b)
	s := string((*b)[width:][:n])
	*b = (*b)[width+int(n):]
	return s
}

func (v *version) append(b []byte) []byte {
	b = append(spill.AppendInt(spill.AppendInt(spill.AppendInt(b, v.row), v.time), v.serial), v.role)
	for _, key := range v.keys {
		b = appendText(b, key)
	}
	for _, keys := range v.others {
		for _, key := range keys {
			b = appendText(append(b, 1), key)
		}
		b = append(b, 0)
	}
	return b
}

func readVersion(b []byte, indexes int) version {
	v := version{row: spill.Int(b), time: spill.Int(b[8:]), serial: spill.Int(b[16:]), role: b[24]}
	for b = b[25:]; len(v.keys) <= indexes; {
		v.keys = append(v.keys, takeText(&b))
	}
	for ; len(b) > 0; b = b[1:] {
		var keys []string
		for b[0] == 1 {
			b = b[1:]
			keys = append(keys, takeText(&b))
		}
		v.others = append(v.others, keys)
	}
	return v
}

// appendNumber appends bytes that sort as a version number does: nulls first, then numbers, then other text.
func appendNumber(b []byte, column *feed.Column, i int) []byte {
	if column.Kind == eventlog.Time {
		return spill.AppendInt(b, column.Times[i])
	}
	s := column.Cell(i).Text
	rounded, err := strconv.ParseFloat(s, 64)
	switch {
	case s == "":
		return append(b, 0)
	case err != nil:
		return append(append(append(b, 2), s...), 0)
	}
	whole, _ := strconv.ParseInt(s, 10, 64) // tells apart long numbers that round alike
	if rounded > -1<<53 && rounded < 1<<53 {
		whole = 0
	}
	return spill.AppendInt(binary.BigEndian.AppendUint64(append(b, 1), rank.Key(rounded)), whole)
}

// orderVersions makes the pass, and keeps what it finds in byRow. It closes byID.
func (g *gatherer) orderVersions(ctx context.Context, byID, byRow *spill.Sorter) (err error) {
	defer byID.Close()
	if _, err := g.changes.list(ctx, byID); err != nil {
		return err
	}
	k := linker{source: g.source, byRow: byRow}
	if err := k.link(byID.Records(ctx)); err != nil {
		return err
	}
	g.omitted.Versions = k.leftOut
	g.changes.found, err = feed.NewRowCursor(byRow)
	return err
}

// list adds a record for each row.
func (c *changes) list(ctx context.Context, byID spill.Sink) (feed.Account, error) {
	var key, value []byte
	return c.feed.Scan(ctx, func(rows *feed.Rows) error {
		for i := range rows.Len {
			if rows.Arrivals != nil && rows.Arrivals[i] == eventlog.NoTime {
				continue
			}
			v := version{row: rows.Row(i), time: rows.Times[i], keys: []string{textOf(rows, c.entity, i)}}
			for _, collector := range c.collectors {
				v.keys = append(v.keys, textOf(rows, collector.key.of, i))
			}
			if c.deleted != feed.None && rows.Columns[c.deleted].Holds(i) {
				v.role = deletes
			}
			key, value = c.appendOrder(key[:0], rows, i), v.append(value[:0])
			if err := byID.Add(key, value); err != nil {
				return err
			}
		}
		return nil
	})
}

// appendOrder appends a row's id, and what orders it among the rows with that id.
func (c *changes) appendOrder(key []byte, rows *feed.Rows, i int) []byte {
	key = appendText(key, textOf(rows, c.id, i))
	if c.number != feed.None {
		key = appendNumber(key, &rows.Columns[c.number], i)
	}
	if rows.Arrivals != nil {
		key = spill.AppendInt(key, rows.Arrivals[i])
	}
	return spill.AppendInt(key, rows.Turn(i))
}

// EventOfVersion returns the start of a listed row's key, which it shares with
// the other versions of its event. A row with no id is an event of its own.
func EventOfVersion(key []byte) []byte {
	size, head := binary.Uvarint(key)
	if size == 0 {
		return key
	}
	return key[:head+int(size)]
}

// A linker takes the rows of whole events, and adds a note on each.
type linker struct {
	source  *Source
	byRow   spill.Sink
	serial  int64
	leftOut [feed.Reasons]int64
}

// link reads the rows back by id.
func (c *linker) link(byID spill.Records) error {
	var (
		id       []byte
		versions []version
	)
	err := byID(func(key, value []byte) (err error) {
		if key[0] == 0 || !bytes.Equal(EventOfVersion(key), id) {
			err = c.addEvent(versions)
			id, versions = append(id[:0], EventOfVersion(key)...), versions[:0]
		}
		versions = append(versions, readVersion(value, len(c.source.Indexes)))
		return err
	})
	return cmp.Or(err, c.addEvent(versions))
}

// addEvent takes the versions of one event, in their order.
func (c *linker) addEvent(all []version) error {
	versions := c.complete(all)
	keys := make([][]string, len(c.source.Indexes)) // that the event ever has, in each index
	for _, v := range versions {
		for k, key := range v.keys[1:] {
			if v.role&deletes == 0 && !slices.Contains(keys[k], key) {
				keys[k] = append(keys[k], key)
			}
		}
	}
	for n, v := range versions {
		if v.serial, c.serial = c.serial, c.serial+1; n == len(versions)-1 {
			v.role |= last
		}
		for k, own := range v.keys[1:] {
			v.others = append(v.others, slices.DeleteFunc(slices.Clone(keys[k]), func(key string) bool { return key == own }))
		}
		if err := c.byRow.Add(spill.AppendInt(nil, v.row), v.append(nil)); err != nil {
			return err
		}
	}
	return nil
}

// complete gives a deletion the time and the keys that it lacks, from the version
// before it. It leaves out the versions that still have no time or no entity.
func (c *linker) complete(all []version) []version {
	kept := all[:0]
	for _, v := range all {
		if v.role&deletes != 0 && len(kept) > 0 {
			before := kept[len(kept)-1]
			if v.time == eventlog.NoTime {
				v.time = before.time
			}
			for k := range v.keys {
				v.keys[k] = cmp.Or(v.keys[k], before.keys[k])
			}
		}
		switch {
		case len(c.source.EntityColumns) > 0 && v.keys[0] == "":
			c.leftOut[feed.NoEntity]++
		case v.time == eventlog.NoTime:
			c.leftOut[feed.NoTime]++
		default:
			kept = append(kept, v)
		}
	}
	return kept
}

// collectVersions takes a batch of rows, with what the earlier pass found of each.
func (g *gatherer) collectVersions(rows *feed.Rows) error {
	c := g.changes
	for k := range c.picks {
		c.picks[k] = c.picks[k][:0]
	}
	for i := range int32(rows.Len) {
		if rows.Arrivals != nil && rows.Arrivals[i] == eventlog.NoTime {
			g.omitted.Versions[feed.NoArrival]++
		} else if c.found.Reach(rows.Row(int(i))) {
			g.addVersion(rows, i, readVersion(c.found.Value(), len(g.collectors)))
		}
	}
	for k, collector := range g.collectors {
		collector.addColumns(rows, c.picks[k])
	}
	g.endOutside(rows)
	return c.found.Err()
}

func (g *gatherer) addVersion(rows *feed.Rows, i int32, v version) {
	if !InSample(v.keys[0], g.sample) {
		if g.leaveOutside(rows, i, v.time); g.outside != nil {
			g.outside.events.serial, g.outside.events.role = append(g.outside.events.serial, v.serial), append(g.outside.events.role, v.role)
		}
	}
	for k, collector := range g.collectors {
		role := v.role
		for _, key := range append([]string{v.keys[k+1]}, v.others[k]...) {
			if e := collector.events; InSample(key, g.sample) {
				collector.addAs(v.time, key)
				e.serial, e.role, g.changes.picks[k] = append(e.serial, v.serial), append(e.role, role), append(g.changes.picks[k], i)
			}
			role |= copied
		}
	}
}
