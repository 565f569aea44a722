package steps

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
)

// A log becomes shards in three steps. Each task reads some pieces of it, and keeps their
// events grouped by key. Once a sample of the keys has shown where to cut, the events are
// routed to their shards. There they are put together and arranged.

// Read implements [dataset.Remote].
func (d *Driver) Read(ctx context.Context, in *dataset.Intake) error {
	d.progress = in.Options.Progress
	p, err := d.open(ctx, in)
	if err != nil {
		return err
	}
	omitted, err := p.prepare(ctx)
	if err != nil {
		return err
	}
	d.progress("reading", 0, 0)
	grouped, all, err := keep[collected](ctx, d, collectStep, p.brief, p.sets...)
	if err != nil {
		return err
	}
	s := &spread{layout: p.brief.Layout}
	if err := p.account(ctx, s, all, omitted); err != nil {
		return err
	}
	d.progress("making shards", 0, 0)
	routed, err := routeStep.Shuffled(ctx, d.cluster, s.Parts, in.Source.Brief(), grouped)
	if err != nil {
		return err
	}
	var shards []dataset.Arranged
	if s.shards, shards, err = keep[dataset.Arranged](ctx, d, arrangeStep, in.Source.Brief(), routed); err != nil {
		return err
	}
	d.sources[in.Source] = s
	in.Conclude(shards)
	return d.cluster.Drop(ctx, grouped)
}

// collected is what a worker says of a piece.
type collected struct {
	Share   feed.Share
	Omitted dataset.Omitted
	Keys    [][]string // a sample, by index
	Times   []int64
}

// account cuts the keys and the times by their samples, and reports the rows of all pieces.
func (p *pass) account(ctx context.Context, s *spread, all []collected, omitted []dataset.Omitted) error {
	var (
		shares []feed.Share
		times  []int64
	)
	for _, some := range all {
		shares, omitted, times = append(shares, some.Share), append(omitted, some.Omitted), append(times, some.Times...)
	}
	s.Moments = quantiles(times, s.Parts)
	for k, index := range p.in.Source.All() {
		var keys []string
		for _, some := range all {
			keys = append(keys, some.Keys[k]...)
		}
		p.in.Cut(index, keys, s.Parts)
	}
	account, err := p.in.Feed.Join(shares)
	if err != nil {
		return err
	}
	return p.in.Account(ctx, account, omitted)
}

var collectStep = onPieces("collect events", func(ctx context.Context, t *cluster.Task, b *logBrief, p piece) (int64, error) {
	all, omitted, err := p.Collect(ctx, p.versions)
	if err != nil {
		return 0, err
	}
	share, err := p.feed.Share()
	if err != nil || share.Rows == 0 {
		return 0, err
	}
	found := collected{Share: share, Omitted: omitted, Keys: make([][]string, len(all))}
	for k, e := range all {
		for i, row := range e.Row {
			const golden = 0x9e3779b97f4a7c15 // scrambles the row's number, as keys may come in turns
			if uint64(row)*golden <= math.MaxUint64/b.Stride {
				found.Keys[k], found.Times = append(found.Keys[k], e.Key.At(i)), append(found.Times, e.Time[i])
			}
		}
		if e.Len() > 0 {
			err = cmp.Or(err, write(t.Out, t.Part, topic("grouped", k), p.before, e.Write))
		}
	}
	return share.Rows, cmp.Or(err, reply(t, p.before, found))
})

// openSource returns the source for a task, with the shards that it has been given.
func openSource(t *cluster.Task, b dataset.Brief) (dataset.Local, error) {
	return b.Open(t.Part, func(index int) dataset.Stored {
		if shard := t.In.Messages(topic("shard", index)); shard != nil {
			return shard[0]
		}
		return nil
	})
}

var routeStep = cluster.Step[dataset.Brief]{Name: "route events", Do: func(_ context.Context, t *cluster.Task, b dataset.Brief) error {
	source, err := openSource(t, b)
	if err != nil {
		return err
	}
	for k, index := range source.All() {
		for _, grouped := range t.In.Messages(topic("grouped", k)) {
			err := index.Route(grouped.Reader(), func(part int, share func(io.Writer) error) error {
				return write(t.Out, part, topic("share", k), grouped.Order, share)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}}

var arrangeStep = cluster.Step[dataset.Brief]{Name: "arrange shards", Do: func(ctx context.Context, t *cluster.Task, b dataset.Brief) error {
	source, err := openSource(t, b)
	if err != nil {
		return err
	}
	for k := range source.Shards {
		var shares []dataset.Stored
		for _, share := range t.In.Messages(topic("share", k)) {
			shares = append(shares, share)
		}
		err := write(t.Out, t.Part, topic("shard", k), 0, func(w io.Writer) error {
			made, err := source.Arrange(ctx, k, shares, w)
			return cmp.Or(err, reply(t, int64(k), made))
		})
		if err != nil {
			return err
		}
	}
	return nil
}}

type walkBrief struct {
	Source dataset.Brief
	Name   string
	Index  int
}

// Walk implements [dataset.Remote].
func (d *Driver) Walk(ctx context.Context, name string, index *dataset.Index, asks [][]byte, take func(io.Reader) error) error {
	source, s := index.Source, d.sources[index.Source]
	asked, err := cluster.Post(ctx, d.cluster, s.Parts, func(out *cluster.Outbox) (err error) {
		for part, ask := range asks {
			_, failed := out.Draft(part, "ask", 0).Write(ask)
			err = cmp.Or(err, failed)
		}
		return err
	})
	if err != nil {
		return err
	}
	answers, err := walkStep.Ask(ctx, d.cluster, d.tempDir, walkBrief{source.Brief(), name, slices.Index(source.All(), index)}, s.shards, asked)
	if err != nil {
		return err
	}
	defer answers.Close()
	for _, answer := range answers.Messages("answer") {
		if err := take(answer.Reader()); err != nil {
			return err
		}
	}
	return nil
}

var walkStep = cluster.Step[walkBrief]{Name: "walk shards", Do: func(_ context.Context, t *cluster.Task, b walkBrief) error {
	walks := slices.Concat(dataset.Walks(), frame.Walks())
	k := slices.IndexFunc(walks, func(w dataset.AnyWalk) bool { return w.Called(b.Name) })
	if k < 0 {
		return fmt.Errorf("internal error: the walk %q is not listed", b.Name)
	}
	source, err := openSource(t, b.Source)
	asks := t.In.Messages("ask")
	if err != nil || asks == nil {
		return err
	}
	return write(t.Out, cluster.Driver, "answer", 0, func(w io.Writer) error {
		return walks[k].Answer(source.All()[b.Index].Shards[t.Part], asks[0].Reader(), w)
	})
}}
