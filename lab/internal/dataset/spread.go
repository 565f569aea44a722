package dataset

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/cluster"
	"github.com/latelab/latelab/lab/internal/feed"
	"github.com/latelab/latelab/lab/internal/pieces"
)

// On a cluster, a log becomes shards in three steps. Each task reads some pieces of it,
// and keeps their events grouped by key. Once a sample of the keys has shown where to
// cut, the events are routed to their shards. There they are put together and arranged.

var (
	routeStep   = cluster.Step[Brief]{Name: "route events", Do: route}
	arrangeStep = cluster.Step[Brief]{Name: "arrange shards", Do: arrangeShards}
	surveyWalk  = Walk[survey, survey]{Name: "survey events", Do: func(e *Events, s survey) (survey, error) {
		s.see(e)
		return s, nil
	}}
)

// Duties lists the steps that workers do for this package.
func Duties() []cluster.Duty {
	return []cluster.Duty{readStep, routeStep, arrangeStep, surveyWalk.Step(), takesWalk.Step(), keysWalk.Step()}
}

// partBytes is the memory that the work on one part should take.
const partBytes = 512 << 20

// openSource opens a source's log. If a table of the cluster's stands for it, it is framed, and only the first rows are at hand.
func (l *loader) openSource(ctx context.Context, source *Source) (log *eventlog.Log, framed bool, err error) {
	if l.Cluster != nil {
		head, err := l.Cluster.Frame(ctx, source.Key)
		if err != nil {
			return nil, false, err
		}
		if head != nil {
			source.Path, source.Builtin = nil, ""
			log, err = eventlog.FromRecords("the DataFrame of "+source.Name, head, source.Options())
			return log, true, err
		}
	}
	log, err = l.Open(ctx, source.Key, source.Source)
	return log, false, err
}

// spread has the cluster read a source that has been planned, and make its shards.
func (r *reading) spread(ctx context.Context, framed bool) error {
	source, log := r.source, r.feed.Log
	plan, err := eventlog.Pieces.Plan(ctx, log, r.feed.Stored(), !framed)
	if errors.Is(err, pieces.ErrFormat) {
		return r.Study.Errorf(source.Key+".path", "%w. Save it as Parquet, or load it with Spark and pass the DataFrame from Python", err)
	} else if err != nil {
		return err
	}
	r.Progress("counting rows", 0, 0)
	rows, found, err := r.Cluster.Open(ctx, source.Key, plan)
	if err != nil {
		return err
	}
	stretches, total, err := placeStretches(plan, found)
	if err = cmp.Or(err, r.checkRows(total)); err != nil {
		return err
	}
	source.Spread = &Spread{Cluster: r.Cluster, Parts: r.parts(total), TempDir: r.TempDir, study: r.Study.Pack(), resampled: r.resampled}
	const samplePerPart = 256
	brief := readBrief{source.Brief(), plan, stretches, total/int64(samplePerPart*source.Spread.Parts) + 1}
	r.Progress("reading", 0, 0)
	grouped, replies, err := readStep.Keep(ctx, r.Cluster, r.TempDir, brief, rows)
	if err != nil {
		return err
	}
	defer replies.Close()
	account, err := r.takeReadings(ctx, replies)
	if err != nil {
		return err
	}
	if source.Report.Log.File, err = r.identify(ctx, log, source.Source, account.Tally); err != nil {
		return err
	}
	if framed { // its first rows do not identify it
		source.Report.Log.Bytes, source.Report.Log.SHA256 = 0, ""
	}
	if err := r.account(account); err != nil {
		return err
	}
	r.Progress("making shards", 0, 0)
	if err := r.settleOnCluster(ctx, grouped, newSurvey(account, account.Events)); err != nil {
		return err
	}
	return r.Cluster.Drop(ctx, grouped)
}

// parts returns how many to cut a source of so many rows into: a whole number for each core.
func (r *reading) parts(rows int64) int {
	if r.Shards > 0 {
		return r.Shards
	}
	bytes, cores := 0.0, r.Cluster.Cores()
	for _, index := range r.source.Indexes {
		bytes = max(bytes, float64(rows)*r.bytesPerEvent(index, 1))
	}
	return cores * max(1, int(math.Ceil(bytes/partBytes/float64(cores))))
}

// takeReadings returns the account of all pieces, and cuts the keys and the times by their samples.
func (r *reading) takeReadings(ctx context.Context, replies *cluster.Inbox) (feed.Account, error) {
	source, spread := r.source, r.source.Spread
	var (
		shares []feed.Share
		times  []int64
		keys   = make([][]block, len(source.Indexes))
	)
	err := cluster.Each(replies, "read", func(_ cluster.Letter, read pieceRead) error {
		shares, times = append(shares, read.Share), append(times, read.Times...)
		for k, sample := range read.Keys {
			for _, key := range sample {
				keys[k] = append(keys[k], block{first: key, last: key, bytes: 1})
			}
		}
		return nil
	})
	for k := 0; err == nil && k < len(keys); k++ {
		source.Indexes[k].Shards, err = r.cut(source.Indexes[k], keys[k], spread.Parts)
	}
	if err != nil {
		return feed.Account{}, err
	}
	slices.Sort(times)
	for part := 1; part < spread.Parts && times != nil; part++ {
		spread.Moments = append(spread.Moments, times[part*len(times)/spread.Parts])
	}
	return r.feed.Join(ctx, shares)
}

// An arranged is what a worker says of a shard that it has made.
type arranged struct {
	Events   int
	LastUnit string
	Names    map[Field][]string
}

// settleOnCluster makes the shards of every index.
func (r *reading) settleOnCluster(ctx context.Context, grouped cluster.Set, whole survey) error {
	source, spread := r.source, r.source.Spread
	routed, err := routeStep.Shuffled(ctx, spread, spread.Parts, source.Brief(), grouped)
	if err != nil {
		return err
	}
	var replies *cluster.Inbox
	if spread.Set, replies, err = arrangeStep.Keep(ctx, spread, r.TempDir, source.Brief(), routed); err != nil {
		return err
	}
	defer replies.Close()
	starts, next := map[*Shard]survey{}, whole
	err = cluster.Each(replies, "arranged", func(letter cluster.Letter, made arranged) error {
		shard := source.Indexes[letter.Order].Shards[letter.From]
		shard.Events = made.Events
		for f, names := range made.Names {
			source.names[f] = union(source.names[f], names)
		}
		if starts[shard] = next; shard.Index == source.surveyed() && made.Events > 0 {
			next.Seen, next.Unit = next.Seen+made.Events, made.LastUnit
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := surveyWalk.Over(ctx, source.surveyed(), func(shard *Shard) survey { return starts[shard] }, whole.add); err != nil {
		return err
	}
	r.conclude(whole)
	return nil
}

// route sends each shard its share of every piece's events.
func route(_ context.Context, t *cluster.Task, b Brief) error {
	source, err := b.Open(t)
	if err != nil {
		return err
	}
	for k, index := range source.Indexes {
		e := index.newEvents()
		for _, letter := range t.In.Letters(Topic("grouped", k)) {
			if err := e.read(letter.Reader()); err != nil {
				return err
			}
			for part, shard := range index.Shards {
				if from, to := e.within(shard); from < to {
					err = cmp.Or(err, e.send(t.Out.Draft(part, Topic("block", k), letter.Order), from, to))
				}
			}
		}
	}
	return err
}

func (e *Events) send(d *cluster.Draft, from, to int) error {
	return errors.Join(e.write(d, from, to), d.Close())
}

func arrangeShards(ctx context.Context, t *cluster.Task, b Brief) error {
	source, err := b.Open(t)
	if err != nil {
		return err
	}
	for k, shard := range source.Shards {
		var blocks []block
		for _, letter := range t.In.Letters(Topic("block", k)) {
			blocks = append(blocks, block{first: shard.From, last: shard.From, item: letter})
		}
		e, err := assemble(shard, blocks)
		if err != nil {
			return err
		}
		if err := e.arrange(ctx, parallel.New(1)); err != nil {
			return err
		}
		e.shareNames()
		err = cluster.Send(t.Out, cluster.Driver, "arranged", int64(k), arranged{e.Len(), e.lastUnit(), source.names})
		if err = cmp.Or(err, e.send(t.Out.Draft(t.Part, Topic("shard", k), 0), 0, e.Len())); err != nil {
			return err
		}
	}
	return nil
}
