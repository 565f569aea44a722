package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/latelab/latelab/lab/internal/cluster"
	"github.com/latelab/latelab/lab/internal/dataset"
	"github.com/latelab/latelab/lab/internal/frame"
	"github.com/latelab/latelab/lab/internal/serve"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/world"
)

// Duties lists all the steps that workers do.
func Duties() []cluster.Duty {
	return slices.Concat(dataset.Duties(), frame.Duties(), world.Duties(), []cluster.Duty{serveStep})
}

// CheckSpread refuses a resolved study that cannot run on a cluster.
func CheckSpread(s *study.Study) error {
	const alone = ", or run without Spark, which takes a log of any size"
	if s.OwnFeatures() {
		return s.Errorf("", "your own features do not work on Spark, as they must be given all events at once: run without it")
	}
	for _, p := range s.Policies {
		if !p.Builtin() {
			return s.Errorf("policies", "%s is Go code, which Spark's executors do not have", p.Name)
		}
	}
	for _, source := range s.EventSources() {
		for _, setting := range []struct {
			key, instead string
			set          bool
		}{
			{"changes", "keep only each event's last version", source.Changes != nil},
			{"offset", "give each row an arrival time", source.Offset != ""},
			{"id", "drop the repeats first", source.ID != ""},
			{"fix_clocks", "correct the clocks first", source.FixClocks != ""},
			{"sample", "filter the log first", source.Sample > 0 && source.Sample < 1},
		} {
			if setting.set {
				return s.Errorf(source.Key+"."+setting.key, "this does not work on Spark: %s"+alone, setting.instead)
			}
		}
		if source.Synthetic() || slices.Contains(source.Path, "-") {
			return s.Errorf(source.Key, "Spark can read neither standard input nor a log that is built in: save it to a file"+alone)
		}
		for k, d := range source.Delays {
			switch {
			case d.Value.Use == "custom":
				return s.Errorf(source.DelayKey(k), "this model is Go code, which Spark's executors do not have")
			case source.Shuffles(k):
				return s.Errorf(source.DelayKey(k), "shuffle deals out all delays at once, so it does not work on Spark: use resample"+alone)
			}
		}
	}
	return nil
}

var serveStep = cluster.Step[serveBrief]{Name: "serve shards", Do: serveShards}

type serveBrief struct {
	Source world.Brief
	Worlds []world.World
	Order  serve.Order
	Truths bool // are wanted too
}

// fetch has the cluster serve each source, and keeps the letters that hold the results.
func (s *Supply) fetch(ctx context.Context) error {
	s.stored = make([][]feeder, len(s.worlds))
	for _, source := range s.runner.Data.Sources {
		if !slices.ContainsFunc(source.Indexes, s.runner.job.Serves) {
			continue
		}
		replies, err := s.serveSource(ctx, source)
		if err != nil {
			return err
		}
		s.replies = append(s.replies, replies)
		err = cluster.Each(replies, "truths", func(_ cluster.Letter, truths []serve.Truth) error {
			s.runner.addTruths(truths)
			return nil
		})
		for k := range s.worlds {
			err = cmp.Or(err, s.addFeeders(replies, k))
		}
		if err != nil {
			return err
		}
	}
	s.runner.endTruth()
	return nil
}

func (s *Supply) serveSource(ctx context.Context, source *dataset.Source) (*cluster.Inbox, error) {
	worlds, err := s.runner.Maker.MakeSpread(ctx, source, s.worlds)
	if err != nil {
		return nil, err
	}
	s.runner.Progress("serving shards", 0, 0)
	spread := source.Spread
	asked, err := cluster.Post(ctx, spread, spread.Parts, func(out *cluster.Outbox) (err error) {
		for k, index := range source.Indexes {
			for part := 0; s.runner.job.Serves(index) && part < len(index.Shards); part++ {
				err = cmp.Or(err, cluster.Send(out, part, "ask", int64(k), s.runner.job.Ask(index.Shards[part])))
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	brief, sets := s.runner.Maker.Brief(source)
	return serveStep.Ask(ctx, spread, spread.TempDir, serveBrief{brief, worlds, s.order, !s.runner.hasTruth}, append(sets, asked)...)
}

// addFeeders adds one for each shard of a source, in the supply's k-th world.
func (s *Supply) addFeeders(replies *cluster.Inbox, k int) error {
	return cluster.Each(replies, dataset.Topic("histogram", k), func(shard cluster.Letter, counted world.Histogram) error {
		f := &storedFeeder{counted: counted, results: make([][]storedResult, len(s.runner.Study.Policies))}
		for policy := range s.runner.Study.Policies {
			for _, letter := range replies.Letters(dataset.Topic("results", k, int(shard.Order), shard.From, policy)) {
				f.results[policy] = append(f.results[policy], func() (*serve.Result, error) { return cluster.Open[*serve.Result](letter) })
			}
		}
		s.stored[k] = append(s.stored[k], f)
		return nil
	})
}

func serveShards(ctx context.Context, t *cluster.Task, b serveBrief) error {
	maker, source, err := b.Source.Open(t)
	if err != nil {
		return err
	}
	job := &serve.Job{Study: source.Study, Pool: maker.Pool}

	for _, entry := range source.Study.Schedules {
		job.Pairs = append(job.Pairs, frame.Pair{Name: entry.Name, Schedule: entry.Value})
	}
	return cluster.Each(t.In, "ask", func(index cluster.Letter, ask serve.Ask) error {
		events, err := maker.Load(source.Indexes[index.Order].Shards[t.Part])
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
}

func (b serveBrief) serveWorld(ctx context.Context, t *cluster.Task, job *serve.Job, shard *serve.Shard, index, k int) error {
	live, err := newLiveFeeder(job, shard, &b.Worlds[k], b.Order)
	if err != nil {
		return err
	}
	if err := cluster.Send(t.Out, cluster.Driver, dataset.Topic("histogram", k), int64(index), live.histogram()); err != nil {
		return err
	}
	return live.eachResult(ctx, func(policy, watermark int, result *serve.Result) error {
		return cluster.Send(t.Out, cluster.Driver, dataset.Topic("results", k, index, t.Part, policy), int64(watermark), result)
	})
}
