package steps

import (
	"cmp"
	"context"

	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

type serveBrief struct {
	Source worldBrief
	Worlds []world.World
	Order  serve.Order
	Truths bool // are wanted too
}

// Serve implements [runner.Cluster].
func (d *Driver) Serve(ctx context.Context, r runner.Request) (release func(), err error) {
	worlds, err := d.makeWorlds(ctx, r)
	if err != nil {
		return nil, err
	}
	brief, sets, err := d.brief(ctx, r.Maker, r.Source, r.Worlds)
	if err != nil {
		return nil, err
	}
	d.progress("serving shards", 0, 0)
	asked, err := cluster.Post(ctx, d.cluster, brief.Layout.Parts, func(out *cluster.Outbox) (err error) {
		for index, asks := range r.Asks {
			for part, ask := range asks {
				err = cmp.Or(err, cluster.Send(out, part, "ask", int64(index), ask))
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	replies, err := serveStep.Ask(ctx, d.cluster, d.tempDir, serveBrief{brief, worlds, r.Order, r.Truths != nil}, append(sets, asked)...)
	if err != nil {
		return nil, err
	}
	if err := handOver(replies, r); err != nil {
		replies.Close()
		return nil, err
	}
	return replies.Close, nil
}

// makeWorlds makes those of a request, as far as the shards of its source need them.
func (d *Driver) makeWorlds(ctx context.Context, r runner.Request) (worlds []world.World, err error) {
	for _, id := range r.Worlds {
		worlds = append(worlds, *r.Maker.NewWorld(id))
	}
	if source := r.Maker.ScoredSource(); source != nil {
		brief, sets, err := d.brief(ctx, r.Maker, source, r.Worlds)
		if err != nil {
			return nil, err
		}
		scored, err := ask[world.Scored](ctx, d, scoredStep, brief, sets...)
		if err != nil {
			return nil, err
		}
		for k := range worlds {
			worlds[k].Scored = world.JoinScored(scored[k*brief.Layout.Parts:][:brief.Layout.Parts])
		}
	}
	if !r.Source.HasEngine() {
		return worlds, nil
	}
	feeds, err := d.followWatermarks(ctx, r.Maker, r.Source, r.Worlds)
	for k, feed := range feeds {
		worlds[k].Feeds[r.Source.Place] = feed
	}
	return worlds, err
}

var scoredStep = onPart("time scored events", func(ctx context.Context, t *cluster.Task, b worldBrief, p world.Part) error {
	all, err := p.TimeScored(ctx, b.Worlds)
	for k, scored := range all {
		err = cmp.Or(err, reply(t, int64(k), scored))
	}
	return err
})

// handOver shows a request what the shards have sent. Their results stay in the inbox until they are needed.
func handOver(replies *cluster.Inbox, r runner.Request) error {
	err := cluster.Each(replies, "truths", func(_ cluster.Message, truths []serve.Truth) error {
		r.Truths(truths)
		return nil
	})
	for k := 0; err == nil && k < len(r.Worlds); k++ {
		err = cluster.Each(replies, topic("histogram", k), func(shard cluster.Message, counted world.Histogram) error {
			results := make([][]runner.StoredResult, len(r.Source.Policies))
			for policy := range results {
				for _, result := range replies.Messages(topic("results", k, int(shard.Order), shard.From, policy)) {
					results[policy] = append(results[policy], func() (*serve.Result, error) { return cluster.Open[*serve.Result](result) })
				}
			}
			r.Take(k, counted, results)
			return nil
		})
	}
	return err
}

var serveStep = cluster.Step[serveBrief]{Name: "serve shards", Do: func(ctx context.Context, t *cluster.Task, b serveBrief) error {
	return b.Source.work(t, func(p world.Part) error {
		job := &serve.Job{Study: p.Source.Study, Pool: p.Maker.Pool}
		for _, entry := range job.Study.Schedules {
			job.Pairs = append(job.Pairs, frame.Pair{Name: entry.Name, Schedule: entry.Value})
		}
		return cluster.Each(t.In, "ask", func(index cluster.Message, ask serve.Ask) error {
			events, err := p.Maker.Load(p.Source.Indexes[index.Order].Shards[t.Part])
			if err != nil {
				return err
			}
			shard, err := job.NewShard(ctx, ask, events)
			if err == nil && b.Truths {
				err = cluster.Send(t.Out, cluster.Driver, "truths", index.Order, shard.Truths())
			}
			for k := 0; err == nil && k < len(b.Worlds); k++ {
				err = b.serveWorld(ctx, t, job, shard, int(index.Order), k)
			}
			return err
		})
	})
}}

func (b serveBrief) serveWorld(ctx context.Context, t *cluster.Task, job *serve.Job, shard *serve.Shard, index, k int) error {
	counted, err := runner.ServeShard(ctx, job, shard, &b.Worlds[k], b.Order, func(policy, watermark int, result *serve.Result) error {
		return cluster.Send(t.Out, cluster.Driver, topic("results", k, index, t.Part, policy), int64(watermark), result)
	})
	return cmp.Or(err, cluster.Send(t.Out, cluster.Driver, topic("histogram", k), int64(index), counted))
}
