package steps

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// Units are numbered by two sorts: by id, and by time. The parts of the sort by time are spans
// of it, so a unit's place is its place in its span, after the units of the spans before.

// workerMemory is what a worker takes to be its memory.
const workerMemory = 1 << 30

// A worldBrief tells a worker what it takes to load its shards of a source, and to draw their delays.
type worldBrief struct {
	Maker  world.Brief
	Layout layout
	Before []int64 // as in a [spread]
	Ends   map[world.Run]uint64
	Worlds []world.ID
}

// work calls do with the task's part.
func (b worldBrief) work(t *cluster.Task, do func(world.Part) error) error {
	source, err := openSource(t, b.Maker.Source)
	if err != nil {
		return err
	}
	p := b.Maker.Open(source, workerMemory, b.locator(t))
	for k, shard := range source.Shards {
		for _, places := range t.In.Messages(topic("places", k)) {
			if err := p.TakePlaces(shard, b.Before[places.From], records(places)); err != nil {
				return err
			}
		}
	}
	err = do(p)
	t.Draws += p.Maker.Drawn()
	return err
}

// onPart makes a step of work on a part of a source.
func onPart(name string, do func(context.Context, *cluster.Task, worldBrief, world.Part) error) cluster.Step[worldBrief] {
	return cluster.Step[worldBrief]{Name: name, Do: func(ctx context.Context, t *cluster.Task, b worldBrief) error {
		return b.work(t, func(p world.Part) error { return do(ctx, t, b, p) })
	}}
}

// Number implements [world.Remote].
func (d *Driver) Number(ctx context.Context, source *dataset.Source, all *world.Count) (counted int, err error) {
	d.progress("numbering units", 0, 0)
	s := d.sources[source]
	brief := worldBrief{Maker: world.Brief{Source: source.Brief()}, Layout: s.layout}
	pieces, err := piecesStep.Shuffled(ctx, d.cluster, s.Parts, brief, s.shards)
	if err != nil {
		return 0, err
	}
	byTime := []cluster.Set{pieces}
	if source.Unit != "" {
		joined, err := joinStep.Shuffled(ctx, d.cluster, s.Parts, brief, pieces)
		if err != nil {
			return 0, err
		}
		byTime = append(byTime, joined)
	}
	told, spans, err := keep[placed](ctx, d, placeStep, brief, byTime...)
	if err != nil {
		return 0, err
	}
	s.before, s.ends, s.positions = []int64{0}, map[world.Run]uint64{}, map[world.ID][]cluster.Set{}
	for _, span := range spans {
		all.Add(span.Units)
		s.before, counted = append(s.before, all.Units), counted+span.Counted
	}
	s.places, err = d.cluster.Shuffle(ctx, told, s.Parts)
	return counted, err
}

// placed is what one span has placed, and how many units of the study its part's earlier steps counted.
type placed struct {
	Units   world.Count
	Counted int
}

var (
	piecesStep = onPart("list pieces of units", func(_ context.Context, t *cluster.Task, b worldBrief, p world.Part) error {
		byID := func(shard int) spill.Sink {
			return newMailer(t, "by id", int64(shard), b.Layout.byHash(func(id []byte) []byte { return id }))
		}
		counted, err := p.ListPieces(byID, newMailer(t, "by time", 0, byNumber(b.Layout.Moments)))
		return cmp.Or(err, cluster.Send(t.Out, t.Part, "counted", 0, counted))
	})
	joinStep = onPart("join pieces of units", func(ctx context.Context, t *cluster.Task, b worldBrief, p world.Part) error {
		counted, err := p.JoinPieces(sorted(ctx, t, "by id"), newMailer(t, "by time", 1, byNumber(b.Layout.Moments)))
		return cmp.Or(err, cluster.Send(t.Out, t.Part, "counted", 1, counted))
	})
	placeStep = onPart("place units", placeUnits)
)

// placeUnits tells each shard the places of its units. The span itself keeps the owner of each
// piece in turn: twice the owner's number, and one more if the piece begins the next unit.
func placeUnits(ctx context.Context, t *cluster.Task, b worldBrief, p world.Part) error {
	var mailers []*mailer
	for k := range p.Source.All() {
		mailers = append(mailers, newMailer(t, topic("places", k), 0, nil))
	}
	var owners []byte
	last := int64(-1)
	units, err := p.Place(sorted(ctx, t, "by time"), func(to world.Owner, place int64, key, value []byte) error {
		owners, last = binary.AppendUvarint(owners, uint64(2*(to.Index*b.Layout.Parts+to.Part))+uint64(place-last)), place
		return mailers[to.Index].send(to.Part, key, value)
	})
	if err != nil {
		return err
	}
	if _, err := t.Out.Draft(t.Part, "owners", 0).Write(owners); err != nil {
		return err
	}
	span := placed{Units: *units}
	err = cluster.Each(t.In, "counted", func(_ cluster.Message, counted int) error {
		span.Counted += counted
		return nil
	})
	return cmp.Or(err, reply(t, 0, span))
}
