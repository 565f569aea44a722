package steps

import (
	"cmp"
	"context"
	"slices"

	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// All parts draw their arrivals. Each then sorts those of one span of time and follows
// the watermarks through it, which are relayed from span to span. Where that cannot be done,
// one part is given all the spans of a world.

// followWatermarks returns a source's feed in each of some worlds.
func (d *Driver) followWatermarks(ctx context.Context, m *world.Maker, source *dataset.Source, worlds []world.ID) ([]world.Feed, error) {
	d.progress("making worlds", 0, 0)
	brief, sets, err := d.brief(ctx, m, source, worlds)
	if err != nil {
		return nil, err
	}
	parts := brief.Layout.Parts
	drawn, err := arrivalsStep.Shuffled(ctx, d.cluster, parts, brief, sets...)
	if err != nil {
		return nil, err
	}
	arrivals, spans, err := keep[world.Span](ctx, d, sortArrivalsStep, brief, drawn)
	if err != nil {
		return nil, err
	}
	w := &following{driver: d, maker: m, source: source, brief: brief, arrivals: arrivals, feeds: make([]world.Feed, len(worlds))}
	for k := range worlds {
		w.open = append(w.open, k)
	}
	if world.InSpans(source) {
		err = w.relay(ctx, spans)
	}
	if err == nil && w.open != nil {
		err = w.inTurn(ctx)
	}
	return w.feeds, cmp.Or(err, d.cluster.Drop(ctx, arrivals))
}

// A following is the work on the sorted arrivals of a source.
type following struct {
	driver   *Driver
	maker    *world.Maker
	source   *dataset.Source
	brief    worldBrief
	arrivals cluster.Set

	feeds []world.Feed
	open  []int // the worlds that have none yet
}

// relay takes the spans of the first round, by world and then by part, and makes the further rounds.
func (w *following) relay(ctx context.Context, spans []world.Span) (err error) {
	parts := w.brief.Layout.Parts
	for round := 1; err == nil; round++ {
		legs, open := make([][]leg, parts), []int(nil)
		for i, k := range w.open {
			own := spans[i*parts:][:parts]
			starts, settled := relay(parts, func(part int) (start, end world.Handover) { return own[part].Start, own[part].End })
			if settled {
				if w.feeds[k], err = w.maker.JoinSpans(w.source, own); err != nil {
					return err
				}
				continue
			}
			for part, start := range starts {
				legs[part] = append(legs[part], leg{k, start, part == parts-1})
			}
			open = append(open, k)
		}
		if w.open = open; open == nil || round == mostRounds {
			return nil
		}
		spans, err = w.follow(ctx, legs, w.arrivals)
	}
	return err
}

// inTurn has one part follow the whole of each open world.
func (w *following) inTurn(ctx context.Context) error {
	parts := w.brief.Layout.Parts
	legs, moves := make([][]leg, parts), []move(nil)
	for _, k := range w.open {
		legs[k%parts] = append(legs[k%parts], leg{World: k, EndsFeed: true})
		moves = append(moves, move{topic("sorted", k), slices.Repeat([]int{k % parts}, parts)})
	}
	gathered, err := gatherStep.Shuffled(ctx, w.driver.cluster, parts, moves, w.arrivals)
	if err != nil {
		return err
	}
	spans, err := w.follow(ctx, legs, gathered)
	for i := 0; err == nil && i < len(spans); i++ {
		w.feeds[w.open[i]], err = w.maker.JoinSpans(w.source, spans[i:i+1])
	}
	return err
}

func (w *following) follow(ctx context.Context, legs [][]leg, arrivals cluster.Set) ([]world.Span, error) {
	asked, err := post(ctx, w.driver, legs)
	if err != nil {
		return nil, err
	}
	return ask[world.Span](ctx, w.driver, followStep, w.brief, arrivals, asked)
}

// A leg says where a span is to start in one of the brief's worlds.
type leg struct {
	World    int
	Start    world.Handover
	EndsFeed bool
}

func (l leg) follow(t *cluster.Task, p world.Part, arrivals spill.Records) error {
	span, err := p.Follow(l.Start, arrivals, l.EndsFeed)
	return cmp.Or(err, reply(t, int64(l.World), span))
}

var (
	arrivalsStep = onPart("draw arrivals", func(ctx context.Context, t *cluster.Task, b worldBrief, p world.Part) error {
		var (
			current *mailer
			mailers int64
			closing error
		)
		err := p.AddArrivals(ctx, b.Worlds, func(k int) spill.Sink {
			closing, mailers = cmp.Or(closing, current.close()), mailers+1
			current = newMailer(t, topic("arrivals", k), mailers, byNumber(b.Layout.Moments))
			return current
		})
		return cmp.Or(err, closing)
	})
	sortArrivalsStep = onPart("sort arrivals", func(ctx context.Context, t *cluster.Task, b worldBrief, p world.Part) (err error) {
		for k := 0; err == nil && k < len(b.Worlds); k++ {
			if arrivals := keeping(t, topic("sorted", k), sorted(ctx, t, topic("arrivals", k))); world.InSpans(p.Source.Source) {
				err = leg{World: k, EndsFeed: t.Part == b.Layout.Parts-1}.follow(t, p, arrivals)
			} else {
				err = arrivals(func(_, _ []byte) error { return nil })
			}
		}
		return err
	})
	followStep = onPart("follow watermarks", func(_ context.Context, t *cluster.Task, _ worldBrief, p world.Part) error {
		legs, err := posted[[]leg](t)
		for i := 0; err == nil && i < len(legs); i++ {
			err = legs[i].follow(t, p, records(t.In.Messages(topic("sorted", legs[i].World))...))
		}
		return err
	})
)
