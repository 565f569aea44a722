package steps

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/latelab/latelab/internal/random"
	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A shard draws only the numbers of its own units, by seeking to each. For a run that is not uniform
// it must be told where they begin, which takes two steps. All parts count the numbers in some
// stretches of the stream. Then each span of time goes through the numbers of its units, and tells their owners.

// stretchesPerPart bounds the numbers between a landmark and the start of a span, which are drawn in vain.
const stretchesPerPart = 16

// A seededRun is a run with the seed of its stream.
type seededRun struct {
	Run  world.Run
	Seed uint64
}

func (r seededRun) stream() *random.Stream { return random.New(r.Seed) }

type drawBrief struct {
	Runs           []seededRun
	Parts, Indexes int
	Before         []int64 // as in a [spread]
}

// brief describes a source, and returns the sets that a step needs to load its shards and draw their delays in some worlds.
func (d *Driver) brief(ctx context.Context, m *world.Maker, source *dataset.Source, worlds []world.ID) (worldBrief, []cluster.Set, error) {
	s, streams := d.sources[source], m.Streams(source, worlds)
	if err := d.locate(ctx, m, source, streams); err != nil {
		return worldBrief{}, nil, err
	}
	sets := []cluster.Set{s.shards}
	if s.before != nil {
		sets = append(sets, s.places)
	}
	for _, stream := range streams {
		sets = append(sets, s.positions[stream]...)
	}
	slices.Sort(sets)
	return worldBrief{m.Brief(source), s.layout, s.before, s.ends, worlds}, slices.Compact(sets), nil
}

// locate finds all the runs of those streams whose runs are not yet known.
func (d *Driver) locate(ctx context.Context, m *world.Maker, source *dataset.Source, streams []world.ID) error {
	s := d.sources[source]
	all := drawBrief{Parts: s.Parts, Indexes: len(source.All()), Before: s.before}
	landmarks := make([][]random.Landmark, s.Parts) // by span, then by run
	for {
		next := all // a stream's next run starts where its last one ended, so each takes a round
		next.Runs = nil
		for _, stream := range streams {
			if run, found := m.NextRun(source, stream, s.ends); found {
				next.Runs = append(next.Runs, seededRun{run, m.Seed(source, stream)})
			}
		}
		if next.Runs == nil {
			break
		}
		d.progress("drawing delays", 0, 0)
		surveys, err := d.survey(ctx, next)
		if err != nil {
			return err
		}
		for k, r := range next.Runs {
			for span := range landmarks {
				landmarks[span] = append(landmarks[span], surveys[k].Before(s.before[span]))
			}
			end, units := r.stream(), s.before[s.Parts]
			end.Reach(r.Run.Law, surveys[k].Before(units), units)
			s.ends[r.Run] = end.Position()
		}
		all.Runs = append(all.Runs, next.Runs...)
	}
	if all.Runs == nil {
		return nil
	}
	asked, err := post(ctx, d, landmarks)
	if err != nil {
		return err
	}
	positions, err := locateStep.Shuffled(ctx, d.cluster, s.Parts, all, s.places, asked)
	for _, r := range all.Runs {
		s.positions[r.Run.ID] = []cluster.Set{positions}
	}
	return err
}

// survey returns the landmarks of each run.
func (d *Driver) survey(ctx context.Context, b drawBrief) (surveys []random.Landmarks, err error) {
	parts, err := post(ctx, d, make([]bool, b.Parts))
	if err != nil {
		return nil, err
	}
	counted, err := ask[[]random.Stretch](ctx, d, countStep, b, parts)
	if err != nil {
		return nil, err
	}
	for k, r := range b.Runs {
		surveys = append(surveys, random.Survey(r.Seed, r.Run.Law, slices.Concat(counted[k*b.Parts:][:b.Parts]...)))
	}
	return surveys, nil
}

var countStep = cluster.Step[drawBrief]{Name: "count numbers", Do: func(_ context.Context, t *cluster.Task, b drawBrief) error {
	units := uint64(b.Before[b.Parts])
	words := units + units/16 // more than either law takes on average
	length := words/uint64(stretchesPerPart*b.Parts) + 1
	for k, r := range b.Runs {
		var counted []random.Stretch
		for i := range stretchesPerPart {
			stream, from := r.stream(), r.Run.Start+uint64(t.Part*stretchesPerPart+i)*length
			counted = append(counted, stream.Count(r.Run.Law, from, from+length))
			t.Draws += stream.Made()
		}
		if err := reply(t, int64(k), counted); err != nil {
			return err
		}
	}
	return nil
}}

func positionsTopic(index int, r world.Run) string {
	return topic("positions", index, r.Delays, r.Seed, int(r.Start))
}

// locateStep sends each owner the distances from each of its numbers to the next, the first from the start of the stream.
var locateStep = cluster.Step[drawBrief]{Name: "locate numbers", Do: func(_ context.Context, t *cluster.Task, b drawBrief) error {
	landmarks, err := posted[[]random.Landmark](t)
	kept := t.In.Messages("owners")
	if err != nil || kept == nil {
		return err
	}
	owners, err := io.ReadAll(kept[0].Reader())
	for k := 0; err == nil && k < len(b.Runs); k++ {
		r, stream := b.Runs[k].Run, b.Runs[k].stream()
		stream.Reach(r.Law, landmarks[k], b.Before[t.Part])
		distances, last := make([][]byte, b.Indexes*b.Parts), make([]uint64, b.Indexes*b.Parts)
		var position uint64
		for code := range uvarints(owners) {
			if code%2 == 1 {
				position = stream.Position()
				stream.Discard(r.Law)
			}
			if owner := code / 2; distances[owner] == nil || last[owner] != position { // else it is a copy
				distances[owner], last[owner] = binary.AppendUvarint(distances[owner], position-last[owner]), position
			}
		}
		t.Draws += stream.Made()
		for owner, own := range distances {
			err = cmp.Or(err, write(t.Out, owner%b.Parts, positionsTopic(owner/b.Parts, r), 0, func(w io.Writer) error {
				_, err := w.Write(own)
				return err
			}))
		}
	}
	return err
}}

func uvarints(b []byte) func(yield func(uint64) bool) {
	return func(yield func(uint64) bool) {
		for len(b) > 0 {
			n, size := binary.Uvarint(b)
			if b = b[size:]; !yield(n) {
				return
			}
		}
	}
}

// locator reads what the spans have told a task's shards.
func (b worldBrief) locator(t *cluster.Task) world.Locator {
	return func(index *dataset.Index, r world.Run) (positions []uint64, end uint64, err error) {
		end, known := b.Ends[r]
		if !known {
			return nil, 0, errors.New("internal error: a shard draws numbers that the driver did not foresee")
		}
		for _, told := range t.In.Messages(positionsTopic(slices.Index(index.Source.All(), index), r)) {
			distances, err := io.ReadAll(told.Reader())
			if err != nil {
				return nil, 0, err
			}
			var position uint64
			for distance := range uvarints(distances) {
				position += distance
				positions = append(positions, position)
			}
		}
		return positions, end, nil
	}
}

// Lags implements [world.Remote].
func (d *Driver) Lags(ctx context.Context, m *world.Maker, source *dataset.Source, k int) ([]redraw.Lag, error) {
	brief, sets, err := d.brief(ctx, m, source, []world.ID{{Delays: k}})
	if err != nil {
		return nil, err
	}
	samples, err := ask[[]redraw.Lag](ctx, d, lagsStep, brief, sets...)
	return slices.Concat(samples...), err
}

var lagsStep = onPart("sample lags", func(ctx context.Context, t *cluster.Task, b worldBrief, p world.Part) error {
	sample, err := p.SampleLags(ctx, b.Worlds[0].Delays)
	return cmp.Or(err, reply(t, 0, sample))
})
