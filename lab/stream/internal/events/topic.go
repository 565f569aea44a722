package events

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
)

// partitions lists a log's partitions in their own order, with those that a recording knows to be empty.
func (s *side) partitions() []string {
	names := slices.Clone(s.Texts(s.Partition))
	for _, topic := range s.topics {
		for p := 0; p < topic.Partitions && s.OwnPartitions(); p++ {
			names = append(names, topic.Name+","+strconv.Itoa(p))
		}
	}
	slices.SortFunc(names, text.CompareNames)
	return slices.Compact(names)
}

// partitionNumbers gives each partition's place in that order, by its code.
func (s *side) partitionNumbers() (numbers []int32) {
	names := s.partitions()
	for _, name := range s.Texts(s.Partition) {
		i, _ := slices.BinarySearchFunc(names, name, text.CompareNames)
		numbers = append(numbers, int32(i))
	}
	return numbers
}

// Partitions spells those of the left log, by their numbers.
func (in *Input) Partitions() []string { return in.left.WithoutTopic(in.left.partitions()) }

// Topics names those of the left log, with commas between them. It is empty unless the log is a dump.
func (in *Input) Topics() string {
	if !in.left.OwnPartitions() {
		return ""
	}
	var topics []string
	for _, name := range in.left.partitions() {
		topics = append(topics, name[:max(strings.LastIndexByte(name, ','), 0)])
	}
	return strings.Join(slices.Compact(topics), ",")
}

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
		if s.survey.split {
			return true
		}
		for key := 0; in.right != nil && key < len(s.survey.homes); key++ {
			name, partitions := s.Texts(s.key)[key], s.PartitionNames()
			if s.survey.homes[key] == 0 {
				continue
			}
			home := partitions[s.survey.homes[key]-1]
			if homes[name] = cmp.Or(homes[name], home); homes[name] != home {
				return true
			}
		}
	}
	return in.right != nil && !slices.Equal(in.Partitions(), in.right.WithoutTopic(in.right.partitions()))
}

// Fit returns a job as it runs on this input, whose partitions must be known.
func (in *Input) Fit(ctx context.Context, job policies.Job) (policies.Job, error) {
	batch := job.Batch // which only some of the engines in a comparison have
	job.Columns, job.Dedup, job.Partitions = in.left.columns, in.Job.Dedup, len(in.left.partitions())
	job.Batch, job.Zone = batch, cmp.Or(job.Zone, in.left.Log.Options().TimeZone)
	if in.right != nil {
		job.Join.Right, job.Join.RightPartitions = in.right.columns, len(in.right.partitions())
	}
	job = job.WithDefaults()
	if job.Repartitions = job.Traits().Tasks() && in.repartitions(); !in.Timed() && job.Traits().Timed {
		job.Interval = policies.Zero
	}
	if in.left.recordBytes == 0 && in.Timed() {
		in.left.recordBytes = in.left.measureRecords(ctx)
	}
	return job, in.check(job)
}

func (s *side) measureRecords(ctx context.Context) int {
	const usual = 500
	return cmp.Or(s.RecordBytes(ctx), usual)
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
