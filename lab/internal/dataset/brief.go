package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/lab/internal/cluster"
	"github.com/latelab/latelab/lab/internal/study"
)

// A Spread is a source's shards on a cluster. Part k of the set has shard k of every index that has so many.
type Spread struct {
	cluster.Cluster
	Set   cluster.Set
	Parts int
	// Moments cut the source's event times into up to so many equally full spans, for sorts by time.
	Moments []int64
	TempDir string // the driver's

	study     study.Packed
	resampled map[string]resampled
}

// resampled are the rising times of another log's events, and their lags.
type resampled struct{ Times, Lags []int64 }

// A Brief tells a worker all that is known of a source, but for its events.
type Brief struct {
	Study           study.Packed
	Resampled       map[string]resampled
	Place, Parts    int
	To, First, Last int64
	Moments         []int64
	Names           map[Field][]string
	Layout          Layout
	Indexes         []indexBrief
}

type indexBrief struct {
	Key      study.Columns
	Wishes   []wish
	Features map[study.Aggregate]Field
	Shards   []shardBrief
}

type shardBrief struct {
	From, To string
	Events   int
}

// Brief describes a source that is spread, as it stands.
func (s *Source) Brief() Brief {
	b := Brief{
		Study: s.Spread.study, Resampled: s.Spread.resampled, Place: s.Place, Parts: s.Spread.Parts,
		To: s.To, First: s.First, Last: s.Last, Moments: s.Spread.Moments, Names: s.names, Layout: s.Layout,
	}
	for _, x := range s.Indexes {
		index := indexBrief{Key: x.Key, Wishes: x.wishes, Features: x.features}
		for _, shard := range x.Shards {
			index.Shards = append(index.Shards, shardBrief{shard.From, shard.To, shard.Events})
		}
		b.Indexes = append(b.Indexes, index)
	}
	return b
}

// A Local is a source as one task sees it. Only the shards of the task's part can be loaded.
type Local struct {
	*Source
	Study  *study.Study
	Models []delays.Model
	Part   int
}

// Open returns the source for a task.
func (b Brief) Open(t *cluster.Task) (Local, error) {
	s, err := b.Study.Unpack()
	if err != nil {
		return Local{}, err
	}
	source := &Source{
		EventSource: s.EventSources()[b.Place], Place: b.Place, To: b.To, First: b.First, Last: b.Last, Layout: b.Layout,
		Spread: &Spread{Parts: b.Parts, Moments: b.Moments}, names: map[Field][]string{},
	}
	maps.Copy(source.names, b.Names)
	for k, brief := range b.Indexes {
		index := &Index{Source: source, Key: brief.Key, wishes: brief.Wishes, features: brief.Features}
		for _, w := range brief.Wishes[1:] {
			index.fields = append(index.fields, w.Field)
		}
		for _, shard := range brief.Shards {
			index.Shards = append(index.Shards, &Shard{Index: index, From: shard.From, To: shard.To, Events: shard.Events})
		}
		for _, letter := range t.In.Letters(Topic("shard", k)) {
			index.Shards[t.Part].stored = letter
		}
		source.Indexes = append(source.Indexes, index)
	}
	models, _, err := BuildDelays(s, source.EventSource, func(key string, _ *study.Resample) ([]int64, []int64, error) {
		return b.Resampled[key].Times, b.Resampled[key].Lags, nil
	})
	return Local{source, s, models, t.Part}, err
}

// Shards yields the task's own, each after the place of its index.
func (l Local) Shards(yield func(int, *Shard) bool) {
	for k, index := range l.Indexes {
		if l.Part < len(index.Shards) && !yield(k, index.Shards[l.Part]) {
			return
		}
	}
}

// Topic names the letters of some kind that are about the things at some places.
func Topic(kind string, places ...int) string { return fmt.Sprint(kind, places) }

// A Walk is work on each shard of an index, wherever they lie. In and Out are plain values.
type Walk[In, Out any] struct {
	Name string
	Do   func(*Events, In) (Out, error)
}

// Over does the work with what ask gives for each shard, and shows take the outcomes in their order.
func (w Walk[In, Out]) Over(ctx context.Context, index *Index, ask func(*Shard) In, take func(Out)) error {
	if index.Source.Spread != nil {
		return w.overCluster(ctx, index, ask, take)
	}
	for _, shard := range index.Shards {
		out, err := w.on(shard, ask(shard))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		take(out)
	}
	return nil
}

func (w Walk[In, Out]) on(shard *Shard, in In) (out Out, err error) {
	events, err := shard.Load()
	if err != nil {
		return out, err
	}
	return w.Do(events, in)
}

func (w Walk[In, Out]) overCluster(ctx context.Context, index *Index, ask func(*Shard) In, take func(Out)) error {
	source, spread := index.Source, index.Source.Spread
	asked, err := cluster.Post(ctx, spread, spread.Parts, func(out *cluster.Outbox) (err error) {
		for part, shard := range index.Shards {
			err = cmp.Or(err, cluster.Send(out, part, "ask", int64(slices.Index(source.Indexes, index)), ask(shard)))
		}
		return err
	})
	if err != nil {
		return err
	}
	replies, err := w.Step().Ask(ctx, spread, spread.TempDir, source.Brief(), spread.Set, asked)
	if err != nil {
		return err
	}
	defer replies.Close()
	return cluster.Each(replies, "answer", func(_ cluster.Letter, out Out) error {
		take(out)
		return nil
	})
}

// Step returns the walk as a worker does it.
func (w Walk[In, Out]) Step() cluster.Step[Brief] {
	return cluster.Step[Brief]{Name: w.Name, Do: func(_ context.Context, t *cluster.Task, b Brief) error {
		source, err := b.Open(t)
		if err != nil {
			return err
		}
		return cluster.Each(t.In, "ask", func(letter cluster.Letter, in In) error {
			out, err := w.on(source.Indexes[letter.Order].Shards[t.Part], in)
			if err != nil {
				return err
			}
			return cluster.Send(t.Out, cluster.Driver, "answer", 0, out)
		})
	}}
}
