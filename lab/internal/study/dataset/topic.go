package dataset

import (
	"cmp"
	"context"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/policies"
)

// partitionRole is the study key to blame for partitions, which may list several columns with commas between them.
const partitionRole = "policies"

// Layout is how a source lies on its topic, as far as its engines depend on that.
type Layout struct {
	// RecordBytes is the size of a dump's own records, or 0.
	RecordBytes int
	// DumpKey is the column of a dump's own key, if it has one.
	DumpKey string
	// Recorded holds the partitions that a recording knows of, by the columns that tell them apart.
	Recorded map[string][]string
	// GroupBys lists the keys for which Kafka Streams repartitions.
	GroupBys []GroupBy
}

// A GroupBy is a repartition by a key, of a topic with some column of partitions.
type GroupBy struct {
	Key       study.Columns
	Partition string
	Stated    int // the tasks that the policy asks for, or 0
	// Places numbers the tasks that get any event. The others hold no result back.
	Places []int32
	Used   int
}

// TaskOf returns the place of a key's task.
func (g *GroupBy) TaskOf(key string) int32 { return g.Places[policies.TaskOf(key, len(g.Places))] }

// Partitions lists those that some columns tell apart.
func (s *Source) Partitions(column string) feed.Partitions {
	return feed.InOrder(s.Names(TextField(column)), s.Layout.Recorded[column])
}

// Fit returns a policy's job as it runs on the source for the features that go by a key, with its groupBy if it has one.
func (s *Source) Fit(p study.Policy, key study.Columns) (policies.Job, *GroupBy) {
	job, column := p.Job, s.PartitionOf(p)
	job.Partitions, job.RecordBytes = max(len(s.Names(TextField(column))), 1), cmp.Or(job.RecordBytes, s.Layout.RecordBytes)
	if len(s.Layout.Recorded[column]) > 0 { // only then is it worth a sort, as every pipeline asks
		job.Partitions = len(s.Partitions(column))
	}
	for i, g := range s.Layout.GroupBys {
		if s.MayRegroup(p) && g.Partition == column && slices.Equal(g.Key, key) && g.Stated == p.Tasks {
			job.Repartitions, job.Tasks = true, g.Used
			return job, &s.Layout.GroupBys[i]
		}
	}
	return job, nil
}

// takeOwnPartitions gives the engines of a source that names no partitions those of its dump.
// The study then states them, and so one that has been run is left as it is.
func (l *loader) takeOwnPartitions(ctx context.Context, log *eventlog.Log, source *Source) {
	wanted := slices.ContainsFunc(source.Policies, func(p study.Policy) bool { return p.Engine() && p.Partition == "" })
	if l.o.Earlier != nil || source.Partition != "" || !wanted {
		return
	}
	if source.Partition = feed.OwnPartition(log.Dump(ctx)); source.Partition != "" {
		l.notef("Engines take the partitions of the log%s from %s.", l.of(source), source.Partition)
	}
}

// planEngines asks for what the engines need of every event: its partition and, for a groupBy, its keys.
func (g *gatherer) planEngines(ctx context.Context) {
	source := g.source
	for _, c := range g.all() {
		for _, p := range source.Policies {
			c.want(partitionRole, TextField(source.PartitionOf(p)))
			for k := 0; source.MayRegroup(p) && k < len(source.Indexes); k++ {
				c.want("policies", KeyField(source.Indexes[k].Key...))
			}
		}
	}
	source.Layout.DumpKey = g.feed.DumpKey()
	if slices.ContainsFunc(source.Policies, study.Policy.Restarts) {
		source.Layout.RecordBytes = g.feed.RecordBytes(ctx)
	}
}

// A spreadOfKeys says whether any key lies in several partitions, and which tasks a groupBy would give the keys.
type spreadOfKeys struct {
	Split bool
	Used  []bool
}

var keysWalk = Walk[GroupBy, spreadOfKeys]{Name: "place keys", Do: func(e *Events, g GroupBy) (found spreadOfKeys, err error) {
	keys := e.Texts(KeyField(g.Key...))
	found.Used = make([]bool, len(g.Places))
	var homes feed.Homes
	seen := make([]bool, len(keys.Names))
	partitions := make([]int32, len(keys.Of))
	if g.Partition != "" {
		partitions = e.Texts(TextField(g.Partition)).Of
	}
	for i, key := range keys.Of {
		if !seen[key] {
			seen[key], found.Used[policies.TaskOf(keys.Names[key], len(g.Places))] = true, true
		}
		if keys.Names[key] != "" {
			homes.See(key, partitions[i])
		}
	}
	found.Split = homes.Split
	return found, nil
}}

// findGroupBys notes the keys for which Kafka Streams repartitions: those that are not
// the dump's own or are found in several partitions, and all if the policy has tasks.
func (s *Source) findGroupBys(ctx context.Context) error {
	for _, p := range s.Policies {
		for _, index := range s.Indexes {
			job, known := s.Fit(p, index.Key)
			if known != nil || !s.MayRegroup(p) {
				continue
			}
			g := GroupBy{Key: index.Key, Partition: s.PartitionOf(p), Stated: p.Tasks, Places: make([]int32, cmp.Or(p.Tasks, job.Partitions))}
			split, err := s.placeKeys(ctx, index, &g)
			if err != nil {
				return err
			}
			if split || p.Tasks > 0 || feed.ForeignKey(s.Layout.DumpKey, g.Key...) {
				s.Layout.GroupBys, s.Report.Regrouped = append(s.Layout.GroupBys, g), true
			}
		}
	}
	return nil
}

// placeKeys fills in a groupBy's places, and reports whether any key of the sample is in several partitions.
func (s *Source) placeKeys(ctx context.Context, index *Index, g *GroupBy) (split bool, err error) {
	if len(g.Key) == 0 {
		g.Used = 1
		return false, nil
	}
	used := make([]bool, len(g.Places))
	for _, x := range []*Index{index, s.Outside} {
		if x == nil || err != nil {
			break
		}
		err = keysWalk.Over(ctx, x, func(*Shard) GroupBy { return *g }, func(found spreadOfKeys) {
			split = split || found.Split && x == index
			for task, is := range found.Used {
				used[task] = used[task] || is
			}
		})
	}
	for task, is := range used {
		if is {
			g.Places[task], g.Used = int32(g.Used), g.Used+1
		}
	}
	return split, err
}
