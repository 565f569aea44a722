package plain

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
)

// A row is one entity to be scored at one time.
type row struct {
	entity string
	// stranger says that only the user's table has the entity. Such rows come last.
	stranger      bool
	time          int64
	label         float64
	number        int32  // of its event, if it is one
	arrival       int64  // likewise, as logged
	listed, event record // its line of the user's table, and its event; either may be nil
}

// A frame is the training or the test rows of one schedule, by entity and then by time.
type frame struct {
	rows    []row
	cutoffs []int64 // the distinct times, rising
	table   *model.Table
	derived *model.Derived
	filters []*filter            // by feature; nil unless its where names the row
	byKey   []map[string][]int32 // for each lookup, the rows that have each key
	truth   *table
}

// newFrame makes the rows at some cutoffs. Labels that arrive after deadline are not known.
func (d *data) newFrame(ctx context.Context, sc study.Schedule, c study.Cutoffs, deadline int64) (f *frame, err error) {
	f = &frame{}
	if d.listed != nil {
		f.rows, err = d.listedRows(ctx, sc, c)
	} else {
		f.rows, err = d.loggedRows(ctx, sc, c)
	}
	if err != nil {
		return nil, err
	}
	if err := d.room.take("all rows", d.rowBytes(len(f.rows))); err != nil {
		return nil, err
	}
	if d.Study.Labelled() {
		if f.rows, err = d.label(ctx, f.rows, deadline); err != nil {
			return nil, err
		}
	}
	times := map[int64]bool{}
	for _, r := range f.rows {
		times[r.time] = true
	}
	f.cutoffs, f.table = slices.Sorted(maps.Keys(times)), d.modelTable(f.rows)
	for _, l := range d.lookups {
		f.byKey = append(f.byKey, l.group(f.rows))
	}
	if f.filters, err = d.newFilters(f.table); err != nil {
		return nil, err
	}
	if f.derived, err = d.definition.Derived(f.table); err != nil {
		return nil, err
	}
	f.truth, err = d.build(ctx, f, d.truths())
	return f, err
}

// rowBytes estimates what so many rows take, with their features in the truth and in the pipelines in hand.
func (d *data) rowBytes(rows int) float64 {
	width, columns := len(d.Study.Features), len(d.inputs)+len(d.own)
	return float64(rows) * float64(200+16*columns+24*width+d.room.workers*(48+16*width))
}

// standing returns the events that no later version has replaced or deleted.
func (s *source) standing(events []event) []event {
	if s.Changes == nil {
		return events
	}
	return slices.DeleteFunc(events, func(e event) bool {
		v := s.whole.changes.byNumber[e.number]
		return v.deleted || v.next != nil
	})
}

// lastBefore returns the values of the last event before a time, or nil if there is none.
func lastBefore(events []event, time int64) record {
	if before := search(events, time); before > 0 {
		return events[before-1].values
	}
	return nil
}

// loggedRows gives a row to each event in the span, or to each cutoff and entity with an event before it.
func (d *data) loggedRows(ctx context.Context, sc study.Schedule, c study.Cutoffs) (rows []row, err error) {
	from, to := d.Study.Span(sc, c)
	var cutoffs []int64
	if !sc.AtEvents() {
		cutoffs = d.Study.Moments(sc, c)
	}
	var full error
	err = d.entityIndex().eachKey(ctx, func(entity string, events []event) {
		if full = d.room.check("all rows", d.rowBytes(len(rows))); full != nil {
			return
		}
		events = d.scored.standing(events)
		for _, e := range events {
			if sc.AtEvents() && from <= e.time && e.time <= to && d.Sample.hasRow(entity, e.time) {
				rows = append(rows, row{entity: entity, time: e.time, number: e.number, arrival: e.arrival, event: e.values})
			}
		}
		for _, cutoff := range cutoffs {
			if len(events) == 0 || events[0].time >= cutoff || !d.Sample.hasRow(entity, cutoff) {
				continue
			}
			rows = append(rows, row{entity: entity, time: cutoff})
			if d.borrows {
				rows[len(rows)-1].event = lastBefore(events, cutoff)
			}
		}
	})
	return rows, cmp.Or(err, full)
}

// listedRows takes the rows of the user's table that are in the span, or at its steps.
func (d *data) listedRows(ctx context.Context, sc study.Schedule, c study.Cutoffs) (rows []row, err error) {
	from, to := d.Study.Span(sc, c)
	var steps []int64
	if c.Stepped() {
		steps = d.Study.Moments(sc, c)
	}
	byEntity := map[string][]int{}
	for _, l := range d.listed.lines {
		_, onStep := slices.BinarySearch(steps, l.time)
		if from <= l.time && l.time <= to && (onStep || !c.Stepped()) && d.scored.sampled(l.key) && d.Sample.hasRow(l.key, l.time) {
			byEntity[l.key] = append(byEntity[l.key], len(rows))
			rows = append(rows, row{entity: l.key, stranger: true, time: l.time, listed: l.values})
		}
	}
	if x := d.entityIndex(); x != nil {
		err = x.eachKey(ctx, func(entity string, events []event) {
			events = d.scored.standing(events)
			for _, i := range byEntity[entity] {
				if rows[i].stranger = false; d.borrows {
					rows[i].event = lastBefore(events, rows[i].time)
				}
			}
		})
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.block(), b.block()), cmp.Compare(a.time, b.time)) })
	return rows, err
}

// entityIndex returns the scored source's events by entity, or nil if the
// study does not go by that, or the rows have other entities.
func (d *data) entityIndex() *index {
	ours, theirs := d.Study.RowEntity(), d.scored.EntityColumns
	if len(ours) != len(theirs) || len(d.sources) > 1 && !slices.Equal(ours, theirs) {
		return nil
	}
	for _, x := range d.scored.indexes[:d.scored.keys] {
		if slices.Equal(x.key, d.scored.EntityColumns) {
			return x
		}
	}
	return nil
}

// block returns a text that sorts as the rows' entities do.
func (r *row) block() string {
	if r.stranger {
		return "b" + r.entity
	}
	return "a" + r.entity
}

// group returns the rows that have each key. A null key finds no event, so it is left out.
func (l *lookup) group(rows []row) map[string][]int32 {
	groups := map[string][]int32{}
	for i := range rows {
		key := ""
		if l.ours != nil {
			key = l.ours.textOf(&rows[i])
		} else if len(l.Ours) > 0 {
			key = rows[i].entity
		}
		if key != "" || len(l.Ours) == 0 {
			groups[key] = append(groups[key], int32(i))
		}
	}
	return groups
}

func (d *data) modelTable(rows []row) *model.Table {
	t := &model.Table{Texts: make([][]string, len(d.texts))}
	for i, r := range rows {
		if i == 0 || r.entity != rows[i-1].entity {
			t.Entities = append(t.Entities, r.entity)
		}
		t.Entity, t.Time, t.Label = append(t.Entity, int32(len(t.Entities)-1)), append(t.Time, r.time), append(t.Label, r.label)
	}
	for _, c := range d.inputs {
		t.Inputs = append(t.Inputs, c.forModel(rows))
	}
	for _, c := range d.own {
		t.Own = append(t.Own, c.forModel(rows))
	}
	for k, c := range d.texts {
		if c != nil {
			t.Texts[k] = c.texts
		}
	}
	return t
}
