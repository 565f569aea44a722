package world

import (
	"cmp"
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// Lags returns up to 50,000 of a source's units in order of time, with their
// arrivals in the first seed of the study's k-th delays. No count of shards changes them.
func (m *Maker) Lags(ctx context.Context, place, k int) ([]redraw.Lag, error) {
	source := m.data.Sources[place]
	var sample []redraw.Lag
	if !m.sources[place].Delays[k].Value.Simulated() {
		for i, t := range source.Lags.Time {
			sample = append(sample, redraw.Lag{Time: t, Arrival: source.Lags.Arrival[i], Key: source.Lags.Key[i]})
		}
		return sample, nil
	}
	var err error
	if source.Remote != nil {
		sample, err = m.Remote.Lags(ctx, m, source, k)
	} else {
		sample, err = m.drawLags(ctx, source, k, source.Indexes[0].Shards)
	}
	slices.SortFunc(sample, func(a, b redraw.Lag) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Arrival, b.Arrival))
	})
	return sample, err
}

// drawLags returns what some shards add to the sample of a source's k-th delays.
func (m *Maker) drawLags(ctx context.Context, source *dataset.Source, k int, shards []*dataset.Shard) (sample []redraw.Lag, err error) {
	w := m.NewWorld(ID{Delays: k})
	if err := m.dealDecks(ctx, w, source); err != nil {
		return nil, err
	}
	const most = 50_000
	stride := m.wholes[source.Place].Units/most + 1
	err = m.each(ctx, shards, func(s *Shard) error {
		arrivals, err := s.Draw(w)
		if err != nil {
			return err
		}
		taken := make([]bool, s.Units.Count)
		for i, unit := range s.Units.Of {
			// A unit of several keys may lie in several shards, so it is not used.
			if !taken[unit] && s.Units.Places[unit]%stride == 0 && !s.Units.Spans(unit) && !s.Copy(i) {
				taken[unit] = true
				sample = append(sample, redraw.Lag{Time: s.Time[i], Arrival: arrivals.At[i], Key: uint32(xxhash.Sum64String(s.Key.At(i)))})
			}
		}
		return nil
	})
	return sample, err
}
