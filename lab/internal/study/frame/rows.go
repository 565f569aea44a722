package frame

import (
	"context"
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// makeRows gives every draft its entities and times.
func (b *builder) makeRows(ctx context.Context) error {
	if b.data.Rows != nil {
		return b.listedRows(ctx)
	}
	entities, firsts, err := b.survey(ctx)
	if err != nil {
		return err
	}
	for _, d := range b.drafts {
		d.Entities = entities
		if !d.schedule.AtEvents() {
			d.step(firsts)
		}
	}
	return b.eventRows(ctx)
}

// survey lists the scored source's entities with the time of their first events,
// and makes sure that there is room for their rows.
func (b *builder) survey(ctx context.Context) (entities []string, firsts []int64, err error) {
	events := map[*draft][]int32{}
	err = entityWalk.Over(ctx, b.data.Scored, func(*dataset.Shard) []interval { return b.eventSpans() }, func(some shardEntities) {
		entities, firsts = append(entities, some.Names...), append(firsts, some.Firsts...)
		for k, d := range b.atEvents() {
			events[d] = append(events[d], some.Events[k]...)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	var sizes []Size
	for _, d := range b.drafts {
		size := Size{Pooled: d.Pooled || d.test != nil || d.schedule.AtEvents(), OnTime: d.onTime(), Entities: entities, Rows: events[d]}
		if !d.schedule.AtEvents() {
			steps := b.study.Moments(d.schedule, d.cutoffs)
			size.Cutoffs = len(steps)
			for _, first := range firsts {
				size.Rows = append(size.Rows, int32(len(steps)-span.Search(steps, span.Add(first, 1))))
			}
		}
		sizes = append(sizes, size)
	}
	return entities, firsts, b.fits(sizes)
}

// step gives a row to each cutoff and entity with an event before it.
func (d *draft) step(firsts []int64) {
	cutoffs, rows := d.study.Moments(d.schedule, d.cutoffs), 0
	after := func(first int64) []int64 { return cutoffs[span.Search(cutoffs, span.Add(first, 1)):] }
	for _, first := range firsts {
		rows += len(after(first))
	}
	d.Entity, d.Time = make([]int32, 0, rows), make([]int64, 0, rows)
	for entity, first := range firsts {
		for _, cutoff := range after(first) {
			d.Entity, d.Time = append(d.Entity, int32(entity)), append(d.Time, cutoff)
		}
	}
}

// atEvents returns the drafts that score events.
func (b *builder) atEvents() []*draft {
	return slices.DeleteFunc(slices.Clone(b.drafts), func(d *draft) bool { return !d.schedule.AtEvents() })
}

// eventSpans returns the span of each draft that scores events.
func (b *builder) eventSpans() (spans []interval) {
	for _, d := range b.atEvents() {
		first, last := b.study.Span(d.schedule, d.cutoffs)
		spans = append(spans, interval{first, last})
	}
	return spans
}

// eventRows gives a row to each event in the span of a schedule that scores them.
func (b *builder) eventRows(ctx context.Context) error {
	drafts := b.atEvents()
	if len(drafts) == 0 {
		return nil
	}
	var stacks []*dataset.Stack
	for range drafts {
		stacks = append(stacks, b.data.Scored.NewStack(b.data.Own.All))
	}
	before := int32(0) // the entities of earlier shards
	err := eventWalk.Over(ctx, b.data.Scored, func(*dataset.Shard) eventAsk { return eventAsk{b.eventSpans(), b.data.Own.All} }, func(found shardEvents) {
		for k, d := range drafts {
			for _, key := range found.Spans[k].Key {
				d.Entity = append(d.Entity, before+key)
			}
			d.Time = append(d.Time, found.Spans[k].Time...)
			if d.schedule.AtArrivals() {
				d.LogRow = append(d.LogRow, found.Spans[k].LogRow...)
			}
			stacks[k].Add(found.Spans[k].Values)
		}
		before += found.Keys
	})
	for k, d := range drafts {
		d.Columns = stacks[k].Columns(b.data.Scored.Source)
	}
	return err
}

// listedRows takes the rows of the user's table that are in each span, or at its steps.
func (b *builder) listedRows(ctx context.Context) error {
	table := b.data.Rows
	entities, listed, err := b.matchEntities(ctx)
	if err != nil {
		return err
	}
	byTime, used := rank.By(table.Time, nil), make([]bool, len(table.Time))
	for _, d := range b.drafts {
		from, to := b.study.Span(d.schedule, d.cutoffs)
		var steps []int64
		if d.cutoffs.Stepped() {
			steps = b.study.Moments(d.schedule, d.cutoffs)
		}
		taken := rank.Gather(listed, byTime)
		for k, i := range byTime {
			t := table.Time[i]
			if _, onStep := slices.BinarySearch(steps, t); t < from || t > to || steps != nil && !onStep {
				taken[k] = -1
			}
			used[i] = used[i] || taken[k] >= 0
		}
		order, _ := rank.Group(taken, len(entities))
		rows := rank.Gather(byTime, order)
		d.Entities, d.Entity, d.Time, d.Columns = entities, rank.Gather(listed, rows), rank.Gather(table.Time, rows), table.Pick(rows)
	}
	if unused := len(slices.DeleteFunc(used, func(used bool) bool { return used })); unused > 0 {
		b.notef("%s of %s left out: in no schedule, or not in the sample.", text.Plural(unused, "row"), table.Name)
	}
	return nil
}

// matchEntities lists the entities of the user's table, and gives that of each of its rows, or −1 outside the sample.
func (b *builder) matchEntities(ctx context.Context) (entities []string, listed []int32, err error) {
	table, sample := b.data.Rows, b.data.Sources[0].Report.Log.Sample
	var known []bool
	if b.data.Scored == nil {
		known = slices.Repeat([]bool{true}, len(table.Key.Names))
	} else {
		err = knownWalk.Over(ctx, b.data.Scored, func(shard *dataset.Shard) []string {
			from, to := shard.Range(table.Key.Names)
			return table.Key.Names[from:to]
		}, func(found []bool) { known = append(known, found...) })
		if err != nil {
			return nil, nil, err
		}
	}
	codes := slices.Repeat([]int32{-1}, len(known))
	take := func(inLog bool) {
		for code, id := range table.Key.Names {
			if known[code] == inLog && dataset.InSample(id, sample) {
				codes[code], entities = int32(len(entities)), append(entities, id)
			}
		}
	}
	take(true)
	inLog := len(entities)
	take(false)
	if strangers := entities[inLog:]; len(strangers) > 0 {
		b.notef("The log has no event of %s of the %s in %s, such as %q; their features are all NaN or the default.",
			text.Count(len(strangers)), text.Plural(len(codes), "entity"), table.Name, strangers[0])
		b.data.Strangers = strangers
	}
	return entities, rank.Gather(codes, table.Key.Of), nil
}
