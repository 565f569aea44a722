package world

import (
	"slices"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/part"
	"github.com/latelab/latelab/internal/random"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// A Run names a [part.Run] that is not uniform, in the stream of a source's delays.
type Run struct {
	ID
	Law   random.Law
	Start uint64
}

// A Locator does for any run of any shard what [part.Stream.Locate] does.
type Locator func(*dataset.Index, Run) (positions []uint64, end uint64, err error)

// Streams lists the streams of random numbers that a source's shards draw from in some worlds.
func (m *Maker) Streams(source *dataset.Source, worlds []ID) (streams []ID) {
	all := m.sources[source.Place].Delays
	for _, id := range worlds {
		for ; id.Delays >= 0 && all[id.Delays].Value.Simulated(); id.Delays = slices.Index(all.Names(), all[id.Delays].Value.Base()) {
			if !slices.Contains(streams, id) {
				streams = append(streams, id)
			}
		}
	}
	return streams
}

// Seed returns that of a source's stream.
func (m *Maker) Seed(source *dataset.Source, stream ID) uint64 {
	return m.sources[source.Place].Seed(stream.Delays, stream.Seed)
}

// NextRun returns a stream's first run whose end is not known, if it has one. A model
// draws the same runs whatever its events, so it is given just one, which is made up.
func (m *Maker) NextRun(source *dataset.Source, stream ID, ends map[Run]uint64) (next Run, found bool) {
	whole := m.wholes[source.Place]
	times := []int64{whole.From}
	events := &delays.Events{Time: times, Logged: times, Unit: []int32{0}, Units: 1, Sources: map[string]delays.Sources{}}
	for column, names := range source.Categories {
		events.Sources[column] = delays.Sources{Of: []int32{0}, Names: names}
	}
	r := &part.Stream{Stream: random.New(m.Seed(source, stream)), Whole: whole, Places: []int64{0}}
	r.Locate = func(law random.Law, start uint64) ([]uint64, uint64) {
		run := Run{stream, law, start}
		end, known := ends[run]
		if !known && !found {
			next, found = run, true
		}
		return []uint64{start}, max(end, start) // if it is not known, all that follows is of no use
	}
	_, _ = delays.Draw(m.data.Delays[source.Place][stream.Delays], r, events) // the shards meet any error too, and word it
	return next, found
}

// Drawn returns how many random words the maker's shards have drawn.
func (m *Maker) Drawn() int64 { return m.drawn.Load() }
