package plain

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// A listing is the user's table of rows or of labels.
type listing struct {
	sheet
	key, time int // among the feed's columns
	lines     []line
}

// A line is a row of a listing that has its key and its time.
type line struct {
	key    string
	time   int64
	values record
}

func (d *data) openListing(ctx context.Context, section string, file study.Source, key []string, time string) (*listing, error) {
	log, err := d.open(ctx, section, file)
	if err != nil {
		return nil, err
	}
	c := feed.NewColumns(log, d.blame)
	return &listing{sheet: sheet{Columns: c}, key: c.Joined(section, key), time: c.Named(section, time, eventlog.Time)}, nil
}

func (t *listing) read(ctx context.Context, room *room) error {
	bytes := func() float64 { return t.bytes + float64(len(t.lines)*(80+8*len(t.columns))) }
	_, err := t.Scan(ctx, func(rows *feed.Rows) error {
		for i := range rows.Len {
			l := line{key: strings.Clone(textAt(rows, t.key, i))}
			if t.time != feed.None {
				l.time = rows.Columns[t.time].Times[i]
			}
			if l.time != eventlog.NoTime && (l.key != "" || t.key == feed.None) {
				l.values = t.sheet.read(make(record, 0, len(t.columns)), rows, i)
				t.lines = append(t.lines, l)
			}
		}
		return room.check("all of "+t.Log.Name(), bytes())
	})
	if err != nil {
		return err
	}
	t.seal()
	for _, l := range t.lines {
		t.settle(l.values)
	}
	return room.take("all of "+t.Log.Name(), bytes())
}

// A rowColumn is a column of the scored rows: one of the user's table, or else
// of the scored event, or else of the entity's last event before the cutoff.
type rowColumn struct {
	*column
	name   string
	listed bool
}

func (c *rowColumn) recordOf(r *row) record {
	if c.listed {
		return r.listed
	}
	return r.event
}

func (c *rowColumn) textOf(r *row) string { return c.text(c.recordOf(r)) }

func (c *rowColumn) numberOf(r *row) float64 {
	if values := c.recordOf(r); values != nil {
		return values[c.place]
	}
	return math.NaN()
}

// rowColumns are those that a study uses. One that it does not is nil.
type rowColumns struct {
	inputs, own    []*rowColumn // for the model, and for expr features
	segment        []*rowColumn
	redraw, weight *rowColumn
	borrows        bool // some come from the scored source
}

func (d *data) wantOfRow(key string, f form, names ...string) *rowColumn {
	if d.listed != nil && d.listed.has(names...) {
		return &rowColumn{d.listed.want(key, f, "", names...), names[0], true}
	}
	d.borrows = true
	return &rowColumn{d.scored.want(key, f, "", names...), names[0], false}
}

func (d *data) planRows(ctx context.Context) (err error) {
	s, from := d.Study, &d.scored.sheet
	if s.Rows != nil {
		if d.listed, err = d.openListing(ctx, "rows", s.Rows.Source, s.Rows.EntityColumns, s.Rows.Time); err != nil {
			return err
		}
		from = &d.listed.sheet
	}
	var names []string
	for _, column := range from.Log.Columns() {
		names = append(names, column.Name)
	}
	if s.Rows == nil {
		names = append(names, d.scored.EventSource.Derive.Names()...)
	}
	if d.definition, err = model.Define(s, names); err != nil {
		return err
	}
	want := func(name string) *rowColumn { return d.wantOfRow("inputs", formOf(from.KindOf(name)), name) }
	for _, name := range d.inputNames(names) {
		d.inputs = append(d.inputs, want(name))
	}
	for _, name := range d.definition.Own.Names() {
		d.own = append(d.own, want(name))
	}
	for _, name := range s.Segment {
		d.segment = append(d.segment, d.wantOfRow("segment", asText, name))
	}
	if s.Labelled() && s.Metric.Weight != "" {
		d.weight = d.wantOfRow("metric.weight", asNumber, s.Metric.Weight)
	}
	if s.Redrawn() != "entity" && s.Redraw != "day" {
		d.redraw = d.wantOfRow("redraw", asText, s.Redraw)
	}
	return nil
}

// inputNames lists what goes to the model: the columns of the user's rows that
// play no other part, and those that are asked for by name.
func (d *data) inputNames(columns []string) (names []string) {
	if r := d.Study.Rows; r != nil {
		parts := slices.Concat(r.EntityColumns, d.Study.KeyColumns(), []string{r.Time, r.ID, r.Label})
		if r.Label != "" {
			parts = append(parts, d.Study.Label.ArrivalTime)
		}
		for _, part := range parts {
			found, _ := d.listed.Log.Find(part) // one that is not there need not be left out
			columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return name == found.Name })
		}
		names = slices.DeleteFunc(columns, study.IsFrameIndex)
	}
	for _, name := range d.definition.Asked.Names() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// forModel returns the column's values in some rows.
func (c *rowColumn) forModel(rows []row) model.Column {
	out := model.Column{Name: c.name}
	out.Kind, out.Texts = c.form.kind(), c.texts
	for i := range rows {
		switch v := c.numberOf(&rows[i]); {
		case c.form == asText && math.IsNaN(v):
			out.Codes = append(out.Codes, -1)
		case c.form == asText:
			out.Codes = append(out.Codes, int32(v))
		case c.form == asTime && math.IsNaN(v):
			out.Times = append(out.Times, eventlog.NoTime)
		case c.form == asTime:
			out.Times = append(out.Times, int64(v))
		default:
			out.Numbers = append(out.Numbers, v)
		}
	}
	return out
}
