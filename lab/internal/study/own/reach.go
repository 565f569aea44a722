package own

import (
	"context"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
)

// reached marks, for each source, the rows that its lateness could have changed.
func (b *Builder) reached(ctx context.Context, t *table, sights []Sight) (all [][]bool, err error) {
	for k, s := range b.sources {
		rows := s.reach(t, sights[k])
		if s.byEntity() {
			narrower := s.reachByEntity(t, sights[k])
			if t.byEntity == nil && !slices.Equal(rows, narrower) {
				if t.byEntity, err = b.goesByEntity(ctx, t); err != nil {
					return nil, err
				}
			}
			if t.byEntity != nil && *t.byEntity {
				rows = narrower
			}
		}
		all = append(all, rows)
	}
	return all, nil
}

// byEntity reports whether the source shares the rows' entities.
func (s *source) byEntity() bool { return len(s.lookup.Theirs) > 0 }

// wrongAt marks the rising cutoffs at which any of the events from … to is lacking, or is there with another time.
func (s *source) wrongAt(sight Sight, from, to int, cutoffs []int64) []bool {
	steps := make([]int32, len(cutoffs)+1)
	for i := from; i < to; i++ {
		first, end := span.Add(s.events.Time[i], 1), sight.KnownAt[i]
		if sight.Stamps != nil && sight.Stamps[i] != s.events.Time[i] {
			first, end = min(first, end), span.Never
		}
		if first < end {
			steps[span.Search(cutoffs, first)]++
			steps[span.Search(cutoffs, end)]--
		}
	}
	wrong, open := make([]bool, len(cutoffs)), int32(0)
	for k := range wrong {
		open += steps[k]
		wrong[k] = open > 0
	}
	return wrong
}

// stale marks the rows that describe an earlier moment than their own.
func (t *table) stale(sight Sight) []bool {
	rows := make([]bool, t.Len())
	for row := 0; sight.Moments != nil && row < len(rows); row++ {
		rows[row] = sight.Moments[t.Cutoff[row]] != t.Time[row]
	}
	return rows
}

// reach marks the rows that may differ if a row can take any event.
func (s *source) reach(t *table, sight Sight) []bool {
	rows, wrong := t.stale(sight), s.wrongAt(sight, 0, s.events.Len(), t.Cutoffs)
	for row, cutoff := range t.Cutoff {
		rows[row] = rows[row] || wrong[cutoff]
	}
	return rows
}

// reachByEntity marks those that may if a row takes only its own entity's.
func (s *source) reachByEntity(t *table, sight Sight) []bool {
	rows, asked := t.stale(sight), t.Requests(s.lookup, s.events.Index.Shards[0]).Match(s.events)
	for key := range int32(len(asked.Keys)) {
		first, end := asked.Start[key], asked.Start[key+1]
		if first == end {
			continue
		}
		from, to := s.events.Of(key)
		for k, wrong := range s.wrongAt(sight, from, to, asked.Time[first:end]) {
			row := asked.Rows[int(first)+k]
			rows[row] = rows[row] || wrong
		}
	}
	return rows
}

// goesByEntity parts the entities in two, and asks for each half's rows with only that
// half's events. Code that takes the events of others, as of a merchant, then gives other answers.
func (b *Builder) goesByEntity(ctx context.Context, t *table) (*bool, error) {
	for half := range uint64(2) {
		inHalf := func(entity string) bool { return xxhash.Sum64String(entity)%2 == half }
		r := request{table: t, only: make([][]int32, len(b.sources))}
		r.rows = slices.DeleteFunc(rank.Identity(t.Len()), func(row int32) bool { return !inHalf(t.Entities[t.Entity[row]]) })
		for k, s := range b.sources {
			if !s.byEntity() {
				continue
			}
			r.only[k] = slices.DeleteFunc(rank.Identity(s.events.Len()), func(i int32) bool { return !inHalf(s.events.Key.At(int(i))) })
			if len(r.only[k]) == 0 { // there are too few entities to tell
				return new(false), nil
			}
		}
		values, err := b.build(ctx, r)
		if errors.As(err, new(newText)) || err == nil && b.changed(t, r.rows, values).Index != nil {
			t.takesOthers = true
			return new(false), nil
		} else if err != nil {
			return nil, err
		}
	}
	return new(true), nil
}

// checkKey refuses code that goes by another key than the entity, if an engine's losses depend on the key.
func (b *Builder) checkKey(ctx context.Context, t *table) (err error) {
	if !slices.ContainsFunc(b.sources, func(s *source) bool { return s.byTask }) {
		return nil
	}
	if t.byEntity, err = b.goesByEntity(ctx, t); err == nil && t.takesOthers {
		return b.study.Errorf("policies", "your feature code takes the events of other entities, and what Kafka Streams loses depends on the key that it groups them by, which latelab cannot see: use built-in features with by, or another engine")
	}
	return err
}
