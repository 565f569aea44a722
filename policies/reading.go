package policies

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
)

// DefaultRecordBytes is the size of a record whose log does not show it.
const DefaultRecordBytes = 500

// Backlogged reports whether records may wait on the job's topic before it reads them.
func (j Job) Backlogged() bool { return j.Restarts() || j.MaxOffsets > 0 }

// Backlog returns how a job that is [Job.Backlogged] reads one topic.
func (j Job) Backlog() delays.Restart {
	const usualRate = 100_000
	restart := delays.Restart{
		Stop: j.Down.At, Start: j.Down.End(), Partitions: j.Partitions, Readers: j.Parallelism, Trigger: j.Trigger, MaxOffsets: j.MaxOffsets,
		RecordBytes: cmp.Or(j.RecordBytes, DefaultRecordBytes), Rate: cmp.Or(j.ReadRate, usualRate),
	}
	if j.ColdStart {
		restart.Stop, restart.Start = math.MinInt64, math.MaxInt64
	}
	return restart
}

// CheckStop refuses a stop that lies outside the first and the last arrival of a log.
func (j Job) CheckStop(first, last int64) error {
	if j.Down.For > 0 && (j.Down.At < first || j.Down.At > last) {
		return setting.Errorf("down", "{down} stops the job at %s, which is outside the log: its events arrive from %s to %s", span.Stamp(j.Down.At), span.Stamp(first), span.Stamp(last))
	}
	return nil
}

// Variants returns the parallelisms at which to try a job: its own or, where it has none and that could matter, the least and the most.
func (j Job) Variants() []Job {
	matters := j.Idle > 0 || j.WatermarkAt == AfterSource
	if j.Parallelism > 0 || j.Partitions < 2 || !j.Traits().Subtasks || !matters {
		return []Job{j}
	}
	least, most := j, j
	least.Parallelism, most.Parallelism = 1, j.Partitions
	if j.Joins() {
		most.Parallelism = max(min(j.Partitions, j.Join.RightPartitions), 1) // more would leave subtasks with nothing to read
	}
	return slices.Compact([]Job{least, most})
}

// StudySettings returns those of the job's settings that a study's policy has.
func (j *Job) StudySettings(parseTime func(string) (time.Time, error)) setting.Table {
	return slices.DeleteFunc(j.Settings(parseTime), func(s setting.Setting) bool { return s.StudyKey == "" })
}
