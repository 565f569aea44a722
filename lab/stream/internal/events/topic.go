package events

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
)

// partitionNumbers gives each partition's number, by its code.
func (s *side) partitionNumbers() (numbers []int32) {
	all := s.Partitions()
	for _, name := range s.Texts(s.Partition) {
		numbers = append(numbers, all.Number(name))
	}
	return numbers
}

// Partitions spells those of the left log, by their numbers.
func (in *Input) Partitions() []string { return in.left.WithoutTopic(in.left.Partitions()) }

// Topics names those of the left log, with commas between them. It is empty unless the log is a dump.
func (in *Input) Topics() string { return strings.Join(in.left.Topics(), ",") }

// NeedsSurvey reports whether a job cannot be fitted before a pass has shown where its keys lie.
func (in *Input) NeedsSurvey(job policies.Job) bool {
	return job.Traits().Tasks() && (in.left.Partition != feed.None || in.right != nil) && (in.right != nil || !in.left.foreignKey())
}

func (s *side) foreignKey() bool {
	return s.key == feed.None || feed.ForeignKey(s.DumpKey(), s.Column(s.key).Name)
}

// repartitions reports whether Kafka Streams must send the records through another topic to bring each key together.
func (in *Input) repartitions() bool {
	return in.scattered || slices.ContainsFunc(in.sides(), (*side).foreignKey)
}

// keysScattered reports whether a finished pass has found some key in two partitions.
func (in *Input) keysScattered() bool {
	homes := map[string]string{}
	for _, s := range in.sides() {
		if s.survey.homes.Split || in.right == nil {
			return s.survey.homes.Split
		}
		names, partitions := s.Texts(s.key), s.WithoutTopic(s.Texts(s.Partition))
		for key, partition := range s.survey.homes.All {
			name, home := names[key], partitions[partition]
			if homes[name] = cmp.Or(homes[name], home); homes[name] != home {
				return true
			}
		}
	}
	return !slices.Equal(in.Partitions(), in.right.WithoutTopic(in.right.Partitions()))
}

// Fit returns a job as it runs on this input, whose partitions must be known.
func (in *Input) Fit(ctx context.Context, job policies.Job) (policies.Job, error) {
	batch := job.Batch // which only some of the engines in a comparison have
	job.Columns, job.Dedup, job.Partitions = in.left.columns, in.Job.Dedup, len(in.left.Partitions())
	job.Batch, job.Zone = batch, cmp.Or(job.Zone, in.left.Log.Options().TimeZone)
	if in.right != nil {
		job.Join.Right, job.Join.RightPartitions = in.right.columns, len(in.right.Partitions())
	}
	job = job.WithDefaults()
	if job.Repartitions = job.Traits().Tasks() && in.repartitions(); !in.Timed() && job.Traits().Timed {
		job.Interval = policies.Zero
	}
	if in.left.recordBytes == 0 && in.Timed() {
		in.left.recordBytes = cmp.Or(in.left.RecordBytes(ctx), policies.DefaultRecordBytes)
	}
	return job, in.check(job)
}

// check refuses a setting that this input gives no meaning.
func (in *Input) check(job policies.Job) error {
	needs := func(name, why string) error {
		return setting.Errorf(name, "{"+name+"} "+why+": name the column of arrival times with {arrival-time}")
	}
	switch timed := in.Timed(); {
	case job.MaxAhead > 0 && !timed:
		return needs("max-ahead", "holds an event's time against its arrival")
	case job.Idle > 0 && !timed:
		return needs("idle", "is measured by the clock")
	case job.ColdStart && !timed:
		return needs("cold-start", "needs a clock")
	case job.Down.For > 0 && !timed:
		return needs("down", "needs a clock")
	case job.MaxOffsets > 0 && !timed:
		return needs("max-offsets", "needs a clock")
	case job.KafkaIO && in.left.ArrivalTime == feed.None:
		return needs("kafka-io", "makes the watermark follow the wall clock")
	case job.Idle > 0 && in.left.Partition == feed.None && in.right == nil && job.Parallelism < 2:
		return setting.Errorf("idle", "{idle} lets the watermark move on without a silent partition: name their column with {partition}")
	case job.Tasks > 0 && !job.Repartitions && !regroups(job):
		return setting.Errorf("tasks", "{tasks} is for a groupBy, and this key is the topic's own, so there is one task for each partition: leave it out")
	}
	return nil
}

// regroups reports whether Kafka Streams repartitions between a join and its windows.
func regroups(job policies.Job) bool {
	return job.Staged() && job.GroupBy != "" && job.GroupBy != job.Key
}

// CheckStop refuses a stop that a finished pass has shown to lie outside the log.
func (in *Input) CheckStop(job policies.Job) error {
	return job.CheckStop(in.Arrivals().First, in.Arrivals().Last)
}
