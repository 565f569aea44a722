package plain

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// A version is one row of a log with changes.
type version struct {
	row, time, arrival, turn int64
	rank                     *big.Float // its value in the column of versions, if that is a number or a time
	name                     string     // and if it is not
	entity                   string
	keys                     []string // in each of the source's indexes
	made                     int64    // when the change was made, or Always
	deleted                  bool

	number int32    // as an event
	next   *version // the one that replaces it
}

// changes holds the versions of a source's events.
type changes struct {
	*source
	id, deleted, rank, at int // among the feed's columns

	byRow    map[int64]*version
	byNumber []*version
}

func (s *source) planChanges() *changes {
	key, c := s.Key+".changes", s.Changes
	kind := eventlog.Text // which keeps every digit
	if s.KindOf(c.Version) == eventlog.Time {
		kind = eventlog.Time
	}
	return &changes{
		source: s, id: s.Named(key, c.ID, eventlog.Text), deleted: s.Condition(key, c.Deleted), at: s.Named(key, c.At, eventlog.Time),
		rank: s.Named(key, c.Version, kind), byRow: map[int64]*version{},
	}
}

func (c *changes) read(ctx context.Context, room *room) error {
	const versionBytes = 300
	histories, count := map[string][]*version{}, 0
	_, err := c.feed.Scan(ctx, func(rows *feed.Rows) error {
		for i := range rows.Len {
			v := c.versionAt(rows, i)
			switch id := textAt(rows, c.id, i); {
			case v == nil:
			case id == "": // it is an event of its own
				c.keep([]*version{v})
			default:
				histories[strings.Clone(id)] = append(histories[id], v)
			}
		}
		count += rows.Len
		return room.check("all versions of the events of "+c.Name, float64(count)*versionBytes)
	})
	for history := range maps.Values(histories) {
		slices.SortFunc(history, func(a, b *version) int {
			return cmp.Or(cmp.Compare(a.name, b.name), compareRanks(a.rank, b.rank), cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.turn, b.turn))
		})
		c.keep(history)
	}
	return err
}

// versionAt returns nil for a row that is left out for want of an arrival.
func (c *changes) versionAt(rows *feed.Rows, i int) *version {
	v := &version{row: rows.Row(i), time: rows.Times[i], turn: rows.Turn(i), entity: strings.Clone(textAt(rows, c.entity, i)), made: span.Always}
	if rows.Arrivals != nil {
		if v.arrival = rows.Arrivals[i]; v.arrival == eventlog.NoTime {
			return nil
		}
	}
	if c.rank != feed.None {
		v.rank, v.name = rankAt(rows, c.rank, i)
	}
	for _, x := range c.indexes[:c.keys] {
		v.keys = append(v.keys, strings.Clone(textAt(rows, x.column, i)))
	}
	if c.at != feed.None && !rows.Columns[c.at].Null(i) {
		v.made = rows.Columns[c.at].Times[i]
	}
	v.deleted = c.deleted != feed.None && rows.Columns[c.deleted].Holds(i)
	return v
}

func rankAt(rows *feed.Rows, column, i int) (rank *big.Float, name string) {
	if c := &rows.Columns[column]; c.Kind == eventlog.Time {
		return new(big.Float).SetInt64(c.Times[i]), ""
	}
	text := textAt(rows, column, i)
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return nil, strings.Clone(text)
	}
	rank, _ = new(big.Float).SetString(text)
	return rank, ""
}

// compareRanks orders two version numbers. A null comes first.
func compareRanks(a, b *big.Float) int {
	lowest := big.NewFloat(math.Inf(-1))
	return cmp.Or(a, lowest).Cmp(cmp.Or(b, lowest))
}

// keep takes those of one event's versions that have a time and an entity. A
// deletion takes what it lacks from the version before it.
func (c *changes) keep(history []*version) {
	var before *version
	for _, v := range history {
		if v.deleted && before != nil {
			v.entity = cmp.Or(v.entity, before.entity)
			for k := range v.keys {
				v.keys[k] = cmp.Or(v.keys[k], before.keys[k])
			}
			if v.time == eventlog.NoTime {
				v.time = before.time
			}
		}
		if v.time == eventlog.NoTime || v.entity == "" && c.EntityColumns != nil {
			continue
		}
		if before != nil {
			before.next = v
		}
		c.byRow[v.row], before = v, v
	}
}

// complete reports whether a row is a version, and gives its event the version's time and entity.
func (c *changes) complete(e *event, entity *string, row int64) bool {
	v := c.byRow[row]
	if v != nil {
		e.time, *entity = v.time, v.entity
	}
	return v != nil
}

// link numbers the versions as the events that have these rows.
func (c *changes) link(rowOf []int64) {
	for number, row := range rowOf {
		c.byRow[row].number = int32(number)
		c.byNumber = append(c.byNumber, c.byRow[row])
	}
}
