package policies

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A row is one setting of a job, and what an engine needs to have it.
type row struct {
	setting.Setting
	// lacks says why an engine does not have the setting, or returns "". %s is the engine.
	lacks func(Traits) string
	// omit gives the setting its default.
	omit func()
}

func always(s setting.Setting) row { return row{Setting: s} }

// only declares a setting that just some engines have.
func only[T comparable](s setting.Setting, field *T, has func(Traits) bool, lack string) row {
	return row{s, func(r Traits) string {
		if has(r) {
			return ""
		}
		return lack
	}, func() { *field = *new(T) }}
}

// rows is the one table of a job's settings.
func (j *Job) rows(parseTime func(string) (time.Time, error)) []row {
	batched, subtasks := func(r Traits) bool { return r.Batched }, func(r Traits) bool { return r.Subtasks }
	const noBatches = "%s has no micro-batches: leave out {%s}, or use {engine} spark"
	rows := []row{
		always(setting.Text("engine", &j.Engine, "the `engine`: "+text.List(Engines(), "or")+" (default: plain)", Engines()...).InLists()),
		always(j.windowSetting()),
		always(setting.Duration("watermark", &j.Watermark, "how far the watermark trails the newest event time (default: 0)").InLists()),
		always(setting.Duration("lateness", &j.Lateness, "how long a window takes events after the watermark, or Kafka's grace (default: 0)").InLists().InStudy("lateness")),
		always(setting.Columns("key", &j.Key, "the `columns` to group or join by (default: one series)")),
		always(setting.Text("value", &j.Value, "the `column` to sum and average (default: only count)")),
		always(setting.Text("event-time", &j.EventTime, "the `column` that says when each event happened; Date+Time joins two (default: the log's one plausible time)")),
		always(setting.Text("arrival-time", &j.ArrivalTime, "the `column` that says when it arrived (default: a dump's own timestamp)").OrNone()),
		always(setting.Text("offset", &j.Offset, "the `column` of a topic's offsets, or '' for none (default: a dump's own)").OrNone()),
		always(setting.Columns("partition", &j.Partition, "the `columns` of a topic's partitions, or '' for one partition (default: a dump's own)").OrNone().InStudy("partition")),
		always(setting.Text("sent-time", &j.SentTime, "the `column` of when the sender sent the event; the job adds arrival − sent to its time")),
		always(setting.Switch("fix-clocks", &j.FixClocks, "take each key's steady clock offset out of its event times first")),
		always(setting.Text("where", &j.Where, "use only the rows of which this `expression` is true, such as 'amount > 0'")),
		always(setting.Text("filter", &j.Filter, "the job's own filter, an `expression` that comes after its watermark")),
		only(setting.Duration("idle", &j.Idle, "stop waiting for a partition that has been silent for longer than this").InLists().InStudy("idle"),
			&j.Idle, Traits.Waits, "%s has no idle timeout, as no partition holds another back: leave out {%s}, or use {engine} flink"),
		always(setting.Duration("max-ahead", &j.MaxAhead, "set aside events that are further than this ahead of their arrival")),
		always(setting.Text("emit", &j.Emit, "`mode`: updates, or final for one result a window (default: final on Spark, else updates)", string(EmitUpdates), string(EmitFinal))),
		only(setting.Defaulted("watermark-interval", &j.Interval, "how often Flink publishes its watermark; 0 is after every event (default: 200ms)").InStudy("interval"),
			&j.Interval, func(r Traits) bool { return r.Timed }, "%s has no timer for its watermark: leave out {%s}, or use {engine} flink"),
		only(setting.Count("parallelism", &j.Parallelism, "the `number` of Flink's source subtasks (default: the worse of 1 and one for each partition)").InStudy("parallelism"),
			&j.Parallelism, subtasks, "%s has no subtasks with watermarks of their own: leave out {%s}, or use {engine} flink"),
		only(setting.Text("watermark-at", &j.WatermarkAt, "the `place` of Flink's watermark: source, for each partition (the default), or after, for each subtask", string(AtSource), string(AfterSource)).InStudy("watermark_at"),
			&j.WatermarkAt, subtasks, "%s has one place for its watermark: leave out {%s}, or use {engine} flink"),
		only(setting.Count("tasks", &j.Tasks, "the `number` of partitions that Kafka Streams' groupBy makes (default: the topic's)").InStudy("tasks"),
			&j.Tasks, Traits.Tasks, "%s does not repartition through a topic: leave out {%s}, or use {engine} kafka"),
		only(setting.Duration("trigger", &j.Trigger, "the period of Spark's micro-batches (default: 1s)").InLists().InStudy("trigger"), &j.Trigger, batched, noBatches),
		only(setting.Text("batch", &j.Batch, "the `column` of Spark's batch numbers; a skipped number is an empty batch"), &j.Batch, batched, noBatches),
		only(setting.Count("max-offsets", &j.MaxOffsets, "Spark's maxOffsetsPerTrigger: the largest `number` of records in a micro-batch").InStudy("max_offsets"), &j.MaxOffsets, batched, noBatches),
		only(setting.Switch("kafka-io", &j.KafkaIO, "give Beam the watermark of KafkaIO's withCreateTime, which follows the wall clock").InStudy("kafka_io"),
			&j.KafkaIO, func(r Traits) bool { return r.kafkaIO }, "%s does not read through KafkaIO: leave out {%s}, or use {engine} beam"),
		only(setting.Defaulted("max-session", &j.MaxSession, "the greatest length of a session in the plain engine; 0 for none (default: 12h)"),
			&j.MaxSession, func(r Traits) bool { return r.session.capped }, "%s puts no limit on a session's length: leave out {%s}, or use {engine} plain"),
		always(setting.Duration("backfill", &j.Backfill, "the period of a batch job that restates windows from the late table").InStudy("backfill")),
		always(setting.Switch("cold-start", &j.ColdStart, "start the job on a topic that already holds the whole log").InStudy("cold_start")),
		always(j.downSetting(parseTime).OfOneDump().InStudy("down")),
		always(setting.Count("record-bytes", &j.RecordBytes, "the `size` of a record in a backlog (default: the dump's own, or else 500)").InStudy("record_bytes")),
		always(setting.Count("read-rate", &j.ReadRate, "the `number` of records that the job reads in a second when it is behind (default: 100000)").InStudy("read_rate")),
		always(setting.Columns("dedup", &j.Dedup.Columns, "send one row for each value of these `columns`")),
		always(setting.Columns("group-by", &j.GroupBy, "the key `columns` of windows after --dedup or --join (default: --key)")),
	}
	for _, s := range j.Join.settings() {
		rows = append(rows, always(s))
	}
	return rows
}

// Settings returns the table through which front ends read and write the job.
// parseTime reads the start of a stop, and nil takes only RFC 3339.
func (j *Job) Settings(parseTime func(string) (time.Time, error)) (table setting.Table) {
	for _, r := range j.rows(parseTime) {
		table = append(table, r.Setting)
	}
	return table
}

// Has reports whether an engine has the setting of a name.
func (r Traits) Has(name string) bool {
	for _, row := range new(Job).rows(nil) {
		if row.Name == name {
			return row.lacks == nil || row.lacks(r) == ""
		}
	}
	return false
}

func (j *Job) windowSetting() setting.Setting {
	return setting.Setting{
		Name: "window", Help: "a `spec` such as tumbling:1m, sliding:5m/1m, session:30m or tumbling:7d+4d (default: tumbling:1m)", Kind: setting.TextKind,
		Get: func() string {
			if !j.Windowed() {
				return ""
			}
			return j.Window.String()
		},
		Set: func(spec string) (err error) {
			j.Window, err = ParseWindow(spec)
			return err
		},
	}
}

func (j *Job) downSetting(parseTime func(string) (time.Time, error)) setting.Setting {
	if parseTime == nil {
		parseTime = func(s string) (time.Time, error) { return time.Parse(time.RFC3339, s) }
	}
	return setting.Setting{
		Name: "down", Help: "`TIME/DURATION`: stop the job then, and start it again from its saved state after that long", Kind: setting.TextKind,
		Get: func() string {
			if j.Down.For == 0 {
				return ""
			}
			return span.Stamp(j.Down.At) + "/" + span.Compact(j.Down.For)
		},
		Set: func(value string) error {
			slash := strings.LastIndexByte(value, '/')
			at, timeErr := parseTime(value[:max(slash, 0)])
			length, lengthErr := span.Parse(value[slash+1:])
			if timeErr != nil || lengthErr != nil || length <= 0 {
				return fmt.Errorf("%q is not a stop: write its start and its length, such as 2026-03-08T14:00:00Z/5m", value)
			}
			j.Down = Stop{at.UnixMicro(), length}
			return nil
		},
	}
}

func (j *Join) settings() setting.Table {
	right := func(name string, field *string) setting.Setting {
		return setting.Columns("right-"+name, field, "the right log's `column`, if it is not that of --"+name).OrNone()
	}
	return setting.Table{
		{Name: "between", Help: "`LOWER,UPPER`: how much later a partner's event time may be, as in --between=-1m,5m", Kind: setting.TextKind, Get: j.between, Set: j.setBetween},
		setting.Text("join-kind", &j.Kind, "the `kind` of join: inner (the default), or left to send events with no partner too", string(InnerJoin), string(LeftJoin)),
		setting.Defaulted("right-watermark", &j.RightWatermark, "the right log's own watermark delay (default: as the left log's)"),
		right("event-time", &j.Right.EventTime), right("arrival-time", &j.Right.ArrivalTime), right("offset", &j.Right.Offset),
		right("partition", &j.Right.Partition), right("sent-time", &j.Right.SentTime), right("key", &j.Right.Key), right("batch", &j.Right.Batch),
		setting.Text("right-where", &j.Right.Where, "use only the right log's rows of which this `expression` is true"),
	}
}

func (j *Join) between() string {
	if j.Kind == "" {
		return ""
	}
	return span.Compact(j.Lower) + "," + span.Compact(j.Upper)
}

func (j *Join) setBetween(value string) error {
	lower, upper, both := strings.Cut(value, ",")
	if !both {
		return errors.New("a join needs its two bounds, as in -1m,5m: how much later than a left event its partner may be")
	}
	var lowerErr, upperErr error
	j.Lower, lowerErr = span.Parse(lower)
	j.Upper, upperErr = span.Parse(strings.TrimPrefix(strings.TrimSpace(upper), "+"))
	j.Kind = cmp.Or(j.Kind, InnerJoin)
	return cmp.Or(lowerErr, upperErr)
}

// String spells the settings that the job has, as flags.
func (j Job) String() string {
	var flags []string
	for _, s := range j.Settings(nil) {
		if value := s.Get(); value != "" {
			flags = append(flags, "--"+s.Name+"="+value)
		}
	}
	return strings.Join(flags, " ")
}
