package world

import (
	"cmp"
	"context"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/cluster"
	"github.com/latelab/latelab/lab/internal/dataset"
	"github.com/latelab/latelab/lab/internal/study"
)

// Scored says how the scored events come in a world, where each is scored as it
// arrives. Any shard of any source may need that of any of them.
type Scored []scoredEvent

type scoredEvent struct {
	LogRow    uint32
	Lag, Skew int64 // how far its arrival, and the time that it claims, are after its time
}

// Times returns when the event in a row of the log is scored, and the time that it
// claims, given when it happened. One that never arrives is scored when it happens.
func (s Scored) Times(logRow uint32, time int64) (at, stamp int64) {
	k, _ := slices.BinarySearchFunc(s, logRow, func(e scoredEvent, row uint32) int { return cmp.Compare(e.LogRow, row) })
	return span.Add(time, s[k].Lag), span.Add(time, s[k].Skew)
}

func scoresArrivals(s *study.Study) bool {
	return slices.ContainsFunc(s.Schedules, func(sc study.Named[study.Schedule]) bool { return sc.Value.AtArrivals() })
}

// arrivalsSpan returns the first and the last time of an event that may be scored as it arrives.
func arrivalsSpan(s *study.Study) (first, last int64) {
	first, last = span.Never, span.Always
	for _, entry := range s.Schedules {
		sc := entry.Value
		for _, cutoffs := range []*study.Cutoffs{sc.Train, &sc.Test} {
			if sc.AtArrivals() && cutoffs != nil {
				from, to := s.Span(sc, *cutoffs)
				first, last = min(first, from), max(last, to)
			}
		}
	}
	return first, last
}

// add takes the scored events of a shard.
func (s *Scored) add(shard *Shard, w *World) error {
	arrivals, err := shard.Draw(w)
	if err != nil {
		return err
	}
	first, last := arrivalsSpan(shard.study)
	for i, t := range shard.Time {
		if t < first || t > last || !shard.Stands(i) {
			continue
		}
		e := scoredEvent{LogRow: shard.Row[i]}
		if arrivals.At[i] != span.Never {
			e.Lag = span.Add(arrivals.At[i], -t)
		}
		if arrivals.Stamp != nil {
			e.Skew = span.Add(arrivals.Stamp[i], -t)
		}
		*s = append(*s, e)
	}
	return nil
}

func (s Scored) sort() {
	slices.SortFunc(s, func(a, b scoredEvent) int { return cmp.Compare(a.LogRow, b.LogRow) })
}

var scoredStep = onWorker("time scored events", func(ctx context.Context, t *cluster.Task, m *Maker, source dataset.Local, worlds []ID) error {
	shards := source.Index(source.EntityColumns).Shards
	if t.Part >= len(shards) {
		return nil
	}
	return m.each(ctx, shards[t.Part:][:1], func(s *Shard) (err error) {
		for k, id := range worlds {
			var scored Scored
			if err := scored.add(s, m.newWorld(id)); err != nil {
				return err
			}
			err = cmp.Or(err, cluster.Send(t.Out, cluster.Driver, "scored", int64(k), scored))
		}
		return err
	})
})

func (m *Maker) timeScoredOnCluster(ctx context.Context, worlds []World) error {
	if !scoresArrivals(m.study) {
		return nil
	}
	source := m.data.Scored.Source
	brief, sets := m.Brief(source)
	for _, w := range worlds {
		brief.Worlds = append(brief.Worlds, w.ID)
	}
	replies, err := scoredStep.Ask(ctx, source.Spread, m.TempDir, brief, sets...)
	if err != nil {
		return err
	}
	defer replies.Close()
	err = cluster.Each(replies, "scored", func(letter cluster.Letter, some Scored) error {
		worlds[letter.Order].Scored = append(worlds[letter.Order].Scored, some...)
		return nil
	})
	for _, w := range worlds {
		w.Scored.sort()
	}
	return err
}
