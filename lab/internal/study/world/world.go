// Package world works out what depends on the times of a whole feed: when each
// event arrives in a draw of delays, and where each engine's watermark stands.
//
// What it finds are plain values, none of which has a number for each event that is not scored.
// With them, a shard draws its own events' arrivals and reads their fates.
package world

import (
	"context"
	"sync/atomic"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/part"
	"github.com/latelab/latelab/internal/timeline"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// An ID names a world: the study's delays at some place, drawn with a seed.
type ID struct{ Delays, Seed int }

// A World is one draw of delays.
type World struct {
	ID
	Feeds  []Feed // one for each source
	Scored Scored // empty unless a schedule scores events as they arrive
}

// A Feed is what one source's shards need to know of each other in a world.
type Feed struct {
	// Timelines holds each engine's watermark, by policy, by key and then by watermark. Where no
	// key is repartitioned, all share the first's.
	// A source with a watermark of its own has only that one.
	Timelines [][][]timeline.Timeline
	// Decks holds the lags of all units for each shuffle, if there are several shards.
	Decks [][]int64
}

// Options say what a [Maker] has to work with.
type Options struct {
	Pool     *parallel.Pool
	Memory   float64 // bytes
	TempDir  string
	Progress func(stage string, done, total int64)
	Remote   Remote // nil unless the shards lie on a cluster
}

// A Maker makes the worlds of one study. Its methods may be called from several goroutines at once.
type Maker struct {
	Options
	study   *study.Study
	data    *dataset.Data
	sources []study.EventSource
	cutoffs []int64 // of all schedules, rising

	wholes   []part.Whole // by source
	units    map[*dataset.Shard]*unitList
	resident map[*dataset.Shard]*Shard

	locate Locator // nil unless it works for a [Part]
	drawn  atomic.Int64
}

// NewMaker numbers the units of each source, and counts them in its report.
// cutoffs are all that the study's rows have, rising.
func NewMaker(ctx context.Context, s *study.Study, d *dataset.Data, cutoffs []int64, o Options) (*Maker, error) {
	m := &Maker{
		Options: o, study: s, data: d, sources: s.EventSources(), cutoffs: cutoffs,
		units: map[*dataset.Shard]*unitList{}, resident: map[*dataset.Shard]*Shard{},
	}
	for _, source := range d.Sources {
		whole, err := m.numberUnits(ctx, source)
		if err != nil {
			return nil, err
		}
		m.wholes = append(m.wholes, whole)
	}
	if !d.Resident() {
		return m, nil
	}
	for _, source := range d.Sources {
		for _, index := range source.Indexes {
			shard, err := m.Load(index.Shards[0])
			if err != nil {
				return nil, err
			}
			m.resident[index.Shards[0]] = shard
			delete(m.units, index.Shards[0])
		}
	}
	return m, nil
}

// Make makes a world of sources that are on this machine.
func (m *Maker) Make(ctx context.Context, id ID) (*World, error) {
	w := m.NewWorld(id)
	for _, source := range m.data.Sources {
		if err := m.dealDecks(ctx, w, source); err != nil {
			return nil, err
		}
		if err := m.followWatermarks(ctx, w, source); err != nil {
			return nil, err
		}
	}
	if !scoresArrivals(m.study) {
		return w, nil
	}
	err := m.each(ctx, m.data.Scored.Shards, func(s *Shard) error { return w.Scored.add(s, w) })
	w.Scored.sort()
	return w, err
}

// NewWorld returns a world of which nothing is known yet.
func (m *Maker) NewWorld(id ID) *World { return &World{ID: id, Feeds: make([]Feed, len(m.sources))} }

// newSorter leaves room for a sort on every core, beside the events.
func (m *Maker) newSorter() *spill.Sorter {
	return spill.NewSorter(int64(0.3*m.Memory)/int64(max(m.Pool.Size(), 2)), m.TempDir)
}

// each loads some shards in turn.
func (m *Maker) each(ctx context.Context, shards []*dataset.Shard, do func(*Shard) error) error {
	for _, shard := range shards {
		if err := ctx.Err(); err != nil {
			return err
		}
		loaded, err := m.Load(shard)
		if err != nil {
			return err
		}
		if err := do(loaded); err != nil {
			return err
		}
	}
	return nil
}
