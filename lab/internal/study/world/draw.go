package world

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/part"
	"github.com/latelab/latelab/internal/random"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// A Shard is a shard's events, with what it takes to draw their delays.
type Shard struct {
	*dataset.Events
	Units Units
	// Source is that of the study in hand, which may not be the one that the events were loaded for.
	Source study.EventSource

	maker  *Maker
	models []delays.Model
	whole  part.Whole
	alone  bool // it is its source's only one
}

// Load loads a shard.
func (m *Maker) Load(shard *dataset.Shard) (*Shard, error) {
	if loaded := m.resident[shard]; loaded != nil {
		return loaded, nil
	}
	events, err := shard.Load()
	if err != nil {
		return nil, err
	}
	place := shard.Index.Source.Place
	loaded := &Shard{Events: events, Source: m.sources[place], maker: m, models: m.data.Delays[place], whole: m.wholes[place]}
	loaded.alone = m.alone(shard.Index.Source)
	if list := m.units[shard]; list != nil {
		loaded.Units, err = list.load(events)
	}
	return loaded, err
}

// Draw returns when the shard's events arrive in a world, and what times they claim.
func (s *Shard) Draw(w *World) (delays.Arrivals, error) {
	decks := w.Feeds[s.Index.Source.Place].Decks
	return s.draw(w.Delays, w.Seed, func(lags []int64) ([]int64, error) {
		if s.alone {
			return slices.Clone(lags), nil
		}
		if len(decks) == 0 {
			return nil, &undealt{lags}
		}
		deck := decks[0]
		decks = decks[1:]
		return slices.Clone(deck), nil
	})
}

func (s *Shard) draw(k, seed int, pool func([]int64) ([]int64, error)) (a delays.Arrivals, err error) {
	d := s.Source.Delays[k].Value
	if !d.Simulated() {
		return delays.Arrivals{At: s.Arrival}, nil
	}
	a.At = s.Time
	if base := slices.Index(s.Source.Delays.Names(), d.Base()); base >= 0 {
		if a, err = s.draw(base, seed, pool); err != nil {
			return a, err
		}
	}
	a.At = slices.Clone(a.At)
	stream := random.New(s.Source.Seed(k, seed))
	own := &part.Stream{Stream: stream, Whole: s.whole, Places: s.Units.Places, Pool: pool}
	var lost error
	if locate := s.maker.locate; locate != nil {
		own.Locate = func(law random.Law, start uint64) ([]uint64, uint64) {
			positions, end, err := locate(s.Index, Run{ID{k, seed}, law, start})
			if err != nil {
				lost = err
				return slices.Repeat([]uint64{start}, s.Units.Count), start
			}
			return positions, end
		}
	}
	var r delays.Rand = own
	if d.Use == "custom" { // it is always given the whole log
		r = stream
	}
	err = cmp.Or(s.models[k].Apply(r, s.forDelays(), &a), lost)
	s.maker.drawn.Add(stream.Made())
	switch n := s.Len(); {
	case errors.As(err, new(*undealt)):
		return a, err
	case err != nil:
		return a, s.maker.study.Errorf(s.Source.DelayKey(k), "%w", err)
	case len(a.At) != n || a.Stamp != nil && len(a.Stamp) != n:
		return a, s.maker.study.Errorf(s.Source.DelayKey(k), "the model must leave one arrival for each of the %d events", n)
	}
	return a, nil
}

func (s *Shard) forDelays() *delays.Events {
	e := &delays.Events{Time: s.Time, Logged: s.Arrival, Unit: s.Units.Of, Units: s.Units.Count, Sources: map[string]delays.Sources{}}
	for name, column := range s.Categories {
		e.Sources[name] = delays.Sources{Of: column.Of, Names: column.Names}
	}
	return e
}

// undealt stops a draw at a shuffle whose deck is not yet known. It holds the shard's part of it.
type undealt struct{ lags []int64 }

func (*undealt) Error() string { return "internal error: a shuffle has no deck" }

// dealDecks gathers the lags of all units, for each shuffle in turn.
func (m *Maker) dealDecks(ctx context.Context, w *World, source *dataset.Source) error {
	if m.alone(source) || !m.sources[source.Place].Shuffles(w.Delays) {
		return nil
	}
	for feed := &w.Feeds[source.Place]; ; {
		deck, err := m.nextDeck(ctx, w, source)
		if deck == nil {
			return err
		}
		feed.Decks = append(feed.Decks, deck)
	}
}

// alone reports whether a source has a single shard.
func (m *Maker) alone(source *dataset.Source) bool {
	return len(source.Indexes) == 1 && len(source.Whole()) == 1
}

// nextDeck returns the deck of the first shuffle that has none, or nil if all have one.
func (m *Maker) nextDeck(ctx context.Context, w *World, source *dataset.Source) (deck []int64, err error) {
	for _, shard := range source.Whole() {
		s, err := m.Load(shard)
		if err != nil {
			return nil, err
		}
		_, err = s.Draw(w)
		stopped, ok := errors.AsType[*undealt](err)
		if !ok {
			return nil, err
		}
		if err := cmp.Or(ctx.Err(), m.checkDeck(w, s)); err != nil {
			return nil, err
		}
		if deck == nil {
			deck = slices.Repeat([]int64{span.Never}, int(s.whole.Units))
		}
		for unit, lag := range stopped.lags {
			if place := s.Units.Places[unit]; s.Units.marks[unit]&leads != 0 {
				deck[place] = min(deck[place], lag)
			}
		}
	}
	return deck, nil
}

func (m *Maker) checkDeck(w *World, s *Shard) error {
	// Each core holds the deck and a shuffled copy, in the half of the memory that the shard leaves.
	need := 2 * float64(16*s.whole.Units*int64(m.Pool.Size()))
	if need <= m.Memory {
		return nil
	}
	return s.maker.study.Errorf(s.Source.DelayKey(w.Delays), "shuffle deals out the delays of all %s at once, which needs about %s of memory, and there is %s: raise --memory, or take a shorter log",
		text.Plural(s.whole.Units, "unit"), memory.SpellLimit(need), memory.SpellLimit(m.Memory))
}
