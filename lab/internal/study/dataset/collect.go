package dataset

import (
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/expression"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// A collector gathers the events of one index, in the log's order.
type collector struct {
	index   *Index
	feed    *feed.Source
	key     *fieldReader
	readers []*fieldReader // of the index's fields

	events *Events
}

// A wish is a field as it was asked for, with the study keys to blame.
type wish struct {
	Field             Field
	OfRole, WhereRole string
	Numeric           bool // it is read as text, in which NaN is a null
}

func newCollector(source *Source, f *feed.Source, key study.Columns, role string) *collector {
	index := &Index{Source: source, Key: key, features: map[study.Aggregate]Field{}, wishes: []wish{{Field: KeyField(key...), OfRole: role}}}
	return index.collector(f)
}

// collector returns one that takes all that has been asked of the index from a feed.
func (x *Index) collector(f *feed.Source) *collector {
	c := &collector{index: x, feed: f, key: newFieldReader(f.Columns, x.wishes[0])}
	for _, w := range x.wishes[1:] {
		c.readers = append(c.readers, newFieldReader(f.Columns, w))
	}
	return c
}

// want adds a field to the index, unless it has no name. role is the study key to blame.
func (c *collector) want(role string, f Field) {
	if f.Name != "" {
		c.grant(wish{Field: f, OfRole: role, WhereRole: role})
	}
}

func (c *collector) grant(w wish) {
	x := c.index
	if at := slices.Index(x.fields, w.Field); at >= 0 {
		c.readers[at].Numeric = c.readers[at].Numeric || w.Numeric
		x.wishes[at+1] = c.readers[at].wish
		return
	}
	x.fields, x.wishes, c.readers = append(x.fields, w.Field), append(x.wishes, w), append(c.readers, newFieldReader(c.feed.Columns, w))
}

// wantAggregate adds the field that an aggregate reads, which is text if the aggregate gives text.
func (c *collector) wantAggregate(key string, a study.Aggregate, givesText bool) {
	f := Field{Name: a.Of, Where: a.Where}
	switch {
	case a.Counts() && a.Of == "" && a.Where == "":
		return
	case a.Counts() || a.Of == "":
		f.Use = AsPresence
	case a.Agg == "distinct":
		f.Use = AsID
	case givesText:
		f.Use = AsText
	}
	numeric := (f.Use == AsPresence || f.Use == AsID) && a.Of != "" && c.feed.KindOf(a.Of) == eventlog.Number
	c.grant(wish{f, key + ".of", key + ".where", numeric})
	a.Percentile = nil
	c.index.features[a] = f
}

// wantFeature adds all the fields that a feature reads.
func (c *collector) wantFeature(key string, f study.Feature, givesText bool) {
	value, taken := f.Reads()
	c.wantAggregate(key, value, givesText)
	c.wantAggregate(key, taken, false)
	where := f.RowWhere()
	for k := 0; where != nil && k < len(where.Names); k++ {
		if name := where.Names[k]; !strings.HasPrefix(name, expression.OfRow) {
			c.wantColumn(key+".where", fieldOfKind(name, c.feed.KindOf(name)))
		}
	}
}

// wantColumn adds a field for [Events.Column] to find by its name.
func (c *collector) wantColumn(role string, f Field) {
	c.want(role, f)
	c.index.features[study.Aggregate{Of: f.Name}] = f
}

// begin starts a stretch of the log, with room for so many events.
func (c *collector) begin(room int) {
	c.events = c.index.newEvents()
	for _, column := range c.events.withTime() {
		column.reserve(room)
	}
}

// take ends a stretch, and returns its events.
func (c *collector) take() *Events {
	e := c.events
	c.events, c.key.coder = nil, feed.Coder{}
	for _, r := range c.readers {
		r.coder = feed.Coder{}
	}
	return e
}

// add takes some rows, which rise.
func (c *collector) add(rows *feed.Rows, picks []int32) {
	c.events.Time = appendRows(c.events.Time, rows.Times, picks)
	c.key.read(rows, picks, &c.events.Key)
	c.addColumns(rows, picks)
}

// addAs takes the time and the key of an event, which need not be those of its row.
func (c *collector) addAs(time int64, key string) {
	e := c.events
	e.Time = append(e.Time, time)
	code := e.Key.code(key)
	e.Key.Of = append(e.Key.Of, code)
}

// addColumns takes all but the time and the key of some rows, which may repeat.
func (c *collector) addColumns(rows *feed.Rows, picks []int32) {
	e, source := c.events, c.index.Source
	for _, i := range picks {
		e.Row = append(e.Row, rows.Row(int(i)))
	}
	if source.HasArrivals() {
		e.Arrival = appendRows(e.Arrival, rows.Arrivals, picks)
	}
	for k := 0; source.Offset != "" && k < len(picks); k++ {
		e.turn = append(e.turn, rows.Turn(int(picks[k])))
	}
	for k, r := range c.readers {
		r.read(rows, picks, e.columns[k])
	}
}
