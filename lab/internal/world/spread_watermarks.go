package world

import (
	"cmp"
	"context"

	"github.com/latelab/latelab/lab/internal/cluster"
	"github.com/latelab/latelab/lab/internal/dataset"
	"github.com/latelab/latelab/lab/internal/spill"
)

// On a cluster, all parts draw their arrivals, and each sorts those of one span of time. A
// watermark depends on all that came before, so one task then plays a world's spans in turn.

var (
	arrivalsStep = onWorker("draw arrivals", mailArrivals)
	sortStep     = onWorker("sort arrivals", sortArrivals)
	followStep   = onWorker("follow watermarks", followArrivals)
)

// MakeSpread makes some worlds, as far as the shards of one source that is spread need them.
func (m *Maker) MakeSpread(ctx context.Context, source *dataset.Source, ids []ID) ([]World, error) {
	var worlds []World
	for _, id := range ids {
		worlds = append(worlds, *m.newWorld(id))
	}
	if err := m.timeScoredOnCluster(ctx, worlds); err != nil {
		return nil, err
	}
	if !m.sources[source.Place].HasEngine() {
		return worlds, nil
	}
	m.Progress("making worlds", 0, 0)
	spread := source.Spread
	brief, sets := m.Brief(source, ids...)
	drawn, err := arrivalsStep.Shuffled(ctx, spread, spread.Parts, brief, sets...)
	if err != nil {
		return nil, err
	}
	sorted, err := sortStep.Shuffled(ctx, spread, spread.Parts, brief, drawn)
	if err != nil {
		return nil, err
	}
	replies, err := followStep.Ask(ctx, spread, m.TempDir, brief, sorted)
	if err != nil {
		return nil, err
	}
	defer replies.Close()
	return worlds, cluster.Each(replies, "feed", func(letter cluster.Letter, feed Feed) error {
		worlds[letter.Order].Feeds[source.Place] = feed
		return nil
	})
}

func mailArrivals(ctx context.Context, t *cluster.Task, m *Maker, source dataset.Local, worlds []ID) error {
	followers, err := m.newFollowers(&Feed{}, source.Source)
	shards := source.Whole()
	if err != nil || t.Part >= len(shards) {
		return err
	}
	return m.each(ctx, shards[t.Part:][:1], func(s *Shard) error {
		for k, id := range worlds {
			byArrival := newMailer(t, dataset.Topic("arrivals", k), 0, byMoment(source))
			if err := cmp.Or(addArrivals(byArrival, m.newWorld(id), s, followers), byArrival.close()); err != nil {
				return err
			}
		}
		return nil
	})
}

func sortArrivals(ctx context.Context, t *cluster.Task, m *Maker, source dataset.Local, worlds []ID) error {
	for k := range worlds {
		topic := dataset.Topic("arrivals", k)
		onward := newMailer(t, topic, 0, func([]byte) int { return k % source.Spread.Parts })
		err := m.sorting(t, topic, func(sorter *spill.Sorter) error { return eachSorted(ctx, sorter, onward.Add) })
		if err = cmp.Or(err, onward.close()); err != nil {
			return err
		}
	}
	return nil
}

func followArrivals(_ context.Context, t *cluster.Task, m *Maker, source dataset.Local, worlds []ID) error {
	for k := t.Part; k < len(worlds); k += source.Spread.Parts {
		var feed Feed
		followers, err := m.newFollowers(&feed, source.Source)
		if err != nil {
			return err
		}
		if err := eachRecord(t, dataset.Topic("arrivals", k), followers.Add); err != nil {
			return err
		}
		if err := followers.finish(); err != nil {
			return err
		}
		if err := cluster.Send(t.Out, cluster.Driver, "feed", int64(k), feed); err != nil {
			return err
		}
	}
	return nil
}
