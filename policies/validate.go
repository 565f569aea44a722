package policies

import (
	"fmt"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// mostSubtasks is Flink's own limit.
const mostSubtasks = 1 << 15

// Validate refuses a job that its engine cannot run, and says what to use instead.
// Its error names the setting that is to blame.
func (j Job) Validate() error {
	r := j.Traits()
	if r.Name == "" {
		return setting.Errorf("engine", "there is no engine %q: use %s", j.Engine, text.List(Engines(), "or"))
	}
	for _, row := range j.rows(nil) {
		if row.lacks != nil && row.Get() != "" && row.Get() != "0" && row.lacks(r) != "" {
			return setting.Errorf(row.Name, fmt.Sprintf(row.lacks(r), "%s", row.Name), r.Title)
		}
	}
	for _, check := range []func(Traits) *setting.Error{j.checkLengths, j.checkWaits, j.checkWindows, j.checkRows, j.checkReading} {
		if err := check(r); err != nil {
			return err
		}
	}
	return nil
}

func (j Job) checkLengths(r Traits) *setting.Error {
	tick := span.Duration(r.tick)
	for _, s := range []struct {
		name    string
		d, unit time.Duration
	}{
		{"window", j.Window.Size, tick}, {"window", j.Window.Slide, tick}, {"window", j.Window.Gap, tick}, {"window", j.Window.Offset, tick},
		{"watermark", j.Watermark, tick}, {"lateness", j.Lateness, tick}, {"trigger", j.Trigger, tick}, {"watermark-interval", j.Interval, tick},
		{"right-watermark", j.Join.RightWatermark, tick}, {"between", j.Join.Lower.Abs(), tick}, {"between", j.Join.Upper.Abs(), tick},
		{"idle", j.Idle, time.Microsecond}, {"max-ahead", j.MaxAhead, time.Microsecond}, {"down", j.Down.For, time.Microsecond},
		{"max-session", j.MaxSession, time.Microsecond}, {"backfill", j.Backfill, time.Microsecond},
	} {
		switch {
		case s.d == Zero:
		case s.d < 0:
			return setting.Errorf(s.name, "{"+s.name+"} cannot be negative")
		case s.d%s.unit != 0:
			return setting.Errorf(s.name, "%s counts time in steps of %v, so it cannot take %v for {"+s.name+"}: round it", r.Title, s.unit, s.d)
		}
	}
	return nil
}

func (j Job) checkWaits(r Traits) *setting.Error {
	switch {
	case r.Grace && (j.Watermark > 0 || j.Join.RightWatermark > 0):
		return setting.Errorf("watermark", "%s has no watermark delay: use {lateness} %s, its grace period", r.Title, span.Compact(j.RightDelay()))
	case r.punctual && j.Lateness > 0:
		return setting.Errorf("lateness", "%s has no allowed lateness: add it to {watermark} instead", r.Title)
	case j.KafkaIO && j.Idle > 0:
		return setting.Errorf("idle", "KafkaIO has no idle timeout, as a silent partition follows the wall clock: leave out {idle}")
	case j.numbered() && j.Trigger > 0:
		return setting.Errorf("trigger", "micro-batches come from {batch} or from {trigger}: give only one")
	}
	return nil
}

func (j Job) checkWindows(r Traits) *setting.Error {
	if !j.Windowed() && (j.Joins() || j.Deduplicates()) {
		return nil
	}
	switch err := j.Window.validate(); {
	case err != nil:
		return setting.Errorf("window", "%s", err)
	case j.Emit != "" && j.Emit != EmitUpdates && j.Emit != EmitFinal:
		return setting.Errorf("emit", "{emit} is updates or final, not %q", j.Emit)
	case r.Batched && j.Emit == EmitUpdates && (j.Window.Gap > 0 || j.Joins()):
		return setting.Errorf("emit", "%s has no update mode for session windows or joins: use {emit} final", r.Title)
	case !r.holdsBack && j.Emit == EmitFinal && j.Lateness > 0:
		return setting.Errorf("emit", "%s sends a result again for each late event that it allows: for one final result, add {lateness} to {watermark} instead", r.Title)
	case j.MaxSession > 0 && j.Window.Gap == 0:
		return setting.Errorf("max-session", "{max-session} is for session windows: leave it out, or use {window} session:GAP")
	case j.MaxSession > 0 && j.MaxSession < j.Window.Gap:
		return setting.Errorf("max-session", "sessions are cut at %s, which is less than their gap of %s: give a longer {max-session}, or 0 for no limit",
			span.Compact(j.MaxSession), span.Compact(j.Window.Gap))
	}
	return nil
}

// checkRows refuses what a join or a deduplication cannot do.
func (j Job) checkRows(r Traits) *setting.Error {
	switch {
	case !j.Staged() && j.GroupBy != "":
		return setting.Errorf("group-by", "{group-by} is the key of a {window} after {dedup} or {join}: for windows alone, use {key}")
	case !j.Joins() && j.Join != Join{}:
		return setting.Errorf("between", "the right log's settings are for a join: name that log with {join}, and give {between}")
	case !j.Joins() && !j.Deduplicates():
		return nil
	case j.Joins() && j.Deduplicates():
		return setting.Errorf("dedup", "a job has a join or a deduplication: give {join} or {dedup}, not both")
	case j.Joins() && r.rows == noRows:
		return setting.Errorf("join", "a join is not modelled on %s: use {engine} flink, flink-sql, spark or kafka", r.Title)
	case j.Deduplicates() && r.rows != sqlRows && r.rows != sparkRows:
		return setting.Errorf("dedup", "there is no deduplication in %s, where each job writes its own: use {engine} flink-sql or spark", r.Title)
	case j.Join.Lower > j.Join.Upper:
		return setting.Errorf("between", "{between} goes from %s down to %s: the lower bound comes first", span.Compact(j.Join.Lower), span.Compact(j.Join.Upper))
	case j.Join.Kind == LeftJoin && r.rows == dataStreamRows:
		return setting.Errorf("join-kind", "the interval join of Flink's DataStream API is always an inner one: for a left join, use {engine} flink-sql")
	case j.Backfill > 0:
		return setting.Errorf("backfill", "{backfill} is for windows alone, not for a join or a deduplication: leave it out")
	case !j.Windowed() && j.Emit != "":
		return setting.Errorf("emit", "{emit} is for windows: leave it out, or add a {window}")
	case !j.Windowed() && j.Lateness > 0 && !r.Grace:
		return setting.Errorf("lateness", "{lateness} is for windows: leave it out, or add a {window}")
	}
	return nil
}

// checkReading refuses what cannot be so of how the job reads its topic.
func (j Job) checkReading(Traits) *setting.Error {
	switch {
	case min(j.Partitions, j.Join.RightPartitions, j.Parallelism, j.Tasks, j.MaxOffsets, j.RecordBytes, j.ReadRate) < 0:
		return setting.Errorf("partition", "a number of partitions, tasks or records cannot be negative")
	case max(j.Parallelism, j.Tasks) > mostSubtasks:
		return setting.Errorf("parallelism", "{parallelism} and {tasks} are at most %s", text.Count(mostSubtasks))
	case j.WatermarkAt != "" && j.WatermarkAt != AtSource && j.WatermarkAt != AfterSource:
		return setting.Errorf("watermark-at", "{watermark-at} is source or after, not %q", j.WatermarkAt)
	case j.ColdStart && j.Down.For > 0:
		return setting.Errorf("down", "a job with {cold-start} has read the whole log before it could stop: leave out one of it and {down}")
	case j.numbered() && (j.Restarts() || j.MaxOffsets > 0):
		return setting.Errorf("batch", "{batch} holds the micro-batches of the live job, and a backlog makes others: use {trigger} instead")
	}
	return nil
}

// On returns the job as it would be set up on another engine, for comparisons.
// Settings that the engine lacks are left out, except that it waits as long in
// all: the watermark delay joins Kafka's grace, and the lateness joins the
// watermark delay where results cannot wait for it.
func (j Job) On(engine string) Job {
	j.Engine = engine
	r := j.Traits()
	if r.Name == "" {
		return j
	}
	wait := span.Duration(j.Watermark.Microseconds() + j.Lateness.Microseconds())
	switch {
	case r.Grace:
		j.Watermark, j.Lateness, j.Join.RightWatermark = 0, wait, 0
	case r.punctual, !r.holdsBack && j.Emit == EmitFinal:
		j.Watermark, j.Lateness = wait, 0
	}
	for _, row := range j.rows(nil) {
		if row.lacks != nil && row.lacks(r) != "" {
			row.omit()
		}
	}
	if j.KafkaIO {
		j.Idle = 0
	}
	if r.Batched && j.Window.Gap > 0 {
		j.Emit = EmitFinal
	}
	if j.Window.Gap == 0 {
		j.MaxSession = 0
	}
	return j
}

// Changes says how [Job.On] has had to bend a job to make this one, where that changes a figure.
func (j Job) Changes(asked Job) (notes []string) {
	note := func(changed bool, how string) {
		if changed {
			notes = append(notes, j.Traits().Title+how)
		}
	}
	note(j.Watermark < asked.Watermark, " has no watermark delay, so the watermark is added to its grace period.")
	note(j.Lateness < asked.Lateness, " cannot allow lateness here, so the lateness is added to its watermark.")
	note(j.Idle < asked.Idle, " has no idle timeout here, and runs without one.")
	note(j.Emit == EmitFinal && asked.Emit == EmitUpdates, " cannot send updates of sessions, and sends final results.")
	return notes
}
