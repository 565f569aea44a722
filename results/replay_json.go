package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

// Fields are the keys of a JSON object, in order.
type Fields []Field

// A Field is one key, with its value in JSON.
type Field struct {
	Key   string
	Value json.RawMessage
}

func field[T any](key string, value T) Field {
	data, err := json.Marshal(value)
	if err != nil { // only a number that is not finite has no JSON
		data = []byte("null")
	}
	return Field{key, data}
}

// fieldsOf returns the keys of a struct, by its tags.
func fieldsOf[T any](value T) (f Fields) {
	d := json.NewDecoder(bytes.NewReader(field("", value).Value))
	for _, err := d.Token(); err == nil && d.More(); {
		var key json.Token
		var raw json.RawMessage
		if key, err = d.Token(); err == nil {
			err = d.Decode(&raw)
			f = append(f, Field{fmt.Sprint(key), raw})
		}
	}
	return f
}

// MarshalJSON writes the first figure of each key.
func (f Fields) MarshalJSON() ([]byte, error) {
	var pairs [][]byte
	for i, entry := range f {
		if slices.IndexFunc(f, func(other Field) bool { return other.Key == entry.Key }) == i {
			pairs = append(pairs, fmt.Appendf(nil, "%s:%s", field("", entry.Key).Value, entry.Value))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(pairs, []byte(","))), nil
}

// heading opens each summary.json, and tells an output folder from any other.
func heading(command string, doubts Doubts) Fields {
	return Fields{field("latelab", command), field("format", 1), field("warnings", doubts.Sentences()), field("doubts", append(Doubts{}, doubts...))}
}

// Summary returns the keys of summary.json.
func (r *Reordering) Summary() Fields { return append(heading("reorder", r.Doubts), fieldsOf(r)...) }

// Summary returns the keys of summary.json.
func (t *Tuning) Summary() Fields { return append(heading("tune", t.Doubts), fieldsOf(t)...) }

// Summary returns the keys of summary.json: those of the one job, or the comparison of several.
func (r *Replay) Summary() Fields {
	if len(r.Jobs) == 1 {
		return r.SummaryOf(r.Jobs[0])
	}
	var runs []Fields
	for _, j := range r.Jobs {
		runs = append(runs, r.Fields(j))
	}
	return append(r.heading(), field("within_budget", r.WithinBudget()), field("runs", runs))
}

// SummaryOf returns the keys of one job's own summary.json.
func (r *Replay) SummaryOf(j Replayed) Fields { return append(r.heading(), r.Fields(j)...) }

func (r *Replay) heading() Fields {
	f := append(heading("replay", r.Doubts), field("log", r.Log), field("unreadable_rows", r.Unreadable), field("notes", append([]string{}, r.Notes...)), field("budget", r.Budget))
	if r.Unsure != "" {
		f = append(f, field("unsure", r.Unsure))
	}
	return f
}

// settingField spells a setting's value as JSON, under a name. A duration is in seconds.
func settingField(name string, s setting.Setting) Field {
	switch key, value := settingKey(name, s), s.Get(); s.Kind {
	case setting.DurationKind:
		seconds, _ := span.ParseSeconds(value) // it reads what the setting wrote
		return field(key, seconds)
	case setting.CountKind, setting.SwitchKind:
		return Field{key, []byte(value)}
	default:
		return field(key, value)
	}
}

func settingKey(name string, s setting.Setting) string {
	if s.Kind == setting.DurationKind {
		return name + "_s"
	}
	return name
}

// settingFields returns the settings of a job that do not have their defaults.
func settingFields(job policies.Job) (f Fields) {
	for _, s := range job.Settings(nil) {
		if value := s.Get(); value != "" && value != setting.None {
			f = append(f, settingField(strings.ReplaceAll(s.Name, "-", "_"), s))
		}
	}
	return f
}

// Fields returns one job's settings and figures. These keys are beside those of docs/replay.md:
//
//   - results counts the rows of windows.csv. Of those, revisions have a revision, withdrawn
//     have a count of 0, restated are the backfill's, and sent_again a restored job's.
//   - windows_left_open are those that Spark or Kafka Streams still held, which are judged by
//     what they hold. stray_results are sessions that the batch job does not find.
//   - count_error, sum_error and mean_error have the mean and the greatest absolute error
//     among the wrong windows.
//   - A join has pairs and padded rows, and loses pairs_missed, wrongly_padded and
//     left_rows_vanished.
//   - A deduplication has repeats_sent, first_copies_lost, and the ids that were never_sent.
//   - other_parallelism is the better of the two that were tried.
func (r *Replay) Fields(j Replayed) (f Fields) {
	job := j.Job
	if j.Folder != "" {
		f = append(f, field("folder", j.Folder))
	}
	f = append(f, field("engine", job.Engine), field("watermark_s", job.Watermark.Seconds()), field("lateness_s", job.Lateness.Seconds()),
		field("watermark_interval_s", job.Timer().Seconds()), field("partitions", job.Partitions), field("events", j.Events()+r.Untimed))
	if s := j.Windows; s != nil && j.Rows() == nil {
		f = append(f, field("on_time", s.Fates[policies.OnTime]), field("late_accepted", s.Fates[policies.AcceptedLate]),
			field("partly_lost", s.Fates[policies.PartlyLost]), field("dropped", s.Fates[policies.Discarded]))
	} else {
		f = append(f, rowFields(j)...)
	}
	f = append(f, field("untimed", r.Untimed))
	if j.Windows != nil {
		f = append(f, r.windowFields(j)...)
	}
	if job.Traits().Tasks() {
		f = append(f, field("repartitions", job.Repartitions), field("tasks", job.TaskCount()))
	}
	if j.Value != nil {
		f = append(f, field("value_lost", j.Value.Lost), field("value_lost_share", j.Value.Share()))
	}
	waits, stall := j.Waits()
	delay := field[*struct{}]("result_delay_s", nil)
	if waits.N > 0 {
		delay = field(delay.Key, Fields{field("median", waits.Median.Seconds()), field("p99", waits.P99.Seconds()), field("max", waits.Max.Seconds())})
	}
	if stall.Stalled == 0 {
		stall.Oldest = 0
	}
	return slices.Concat(f, fieldsOf(j.StreamCost), Fields{
		delay, field("held_at_end", stall.Held), field("oldest_stalled_s", stall.Oldest.Seconds()), field("stages", j.Stages()),
		field("other_parallelism", j.Rival), field("causes", append([]LossCause{}, j.Causes...)),
		field("within_budget", len(j.Breaches) == 0), field("breaches", append([]Breach{}, j.Breaches...)), field("luck", j.Luck), field("worst_period", j.WorstPeriod),
	}, settingFields(job))
}

func rowFields(j Replayed) Fields {
	rows := j.Rows()
	f := Fields{field("dropped", rows.Dropped), field("rows_sent", rows.Rows), field("batch_rows", rows.BatchRows), field("rows_lacking", rows.Lacking), field("rows_wrong", rows.Wrong)}
	if s := j.Dedup; s != nil {
		return append(f, field("dedup", strings.Split(j.Job.Dedup.Columns, ",")), field("repeats_sent", s.RepeatsSent), field("first_copies_lost", s.FirstsLost), field("never_sent", s.Absent))
	}
	s, join := j.Join, j.Job.Join
	return append(f, field("lower_s", join.Lower.Seconds()), field("upper_s", join.Upper.Seconds()), field("right_watermark_s", j.Job.RightDelay().Seconds()),
		field("pairs", s.Pairs), field("padded", s.Padded), field("pairs_missed", s.PairsMissed), field("wrongly_padded", s.WronglyPadded), field("left_rows_vanished", s.Vanished))
}

func (r *Replay) windowFields(j Replayed) Fields {
	s, e := j.Windows, j.Windows.Errors
	size := func(key string, size policies.ErrorSize, known bool) Field {
		if !known {
			return field(key, math.NaN())
		}
		return field(key, Fields{field("mean", size.Mean), field("max", size.Max)})
	}
	holdbacks := []Fields{}
	for _, h := range s.Holdbacks {
		holdbacks = append(holdbacks, Fields{field("partition", r.PartitionName(h.Partition)), field("total_s", h.Total.Seconds()),
			field("longest_s", h.Longest.Seconds()), field("longest_from", span.Stamp(h.Since))})
	}
	return Fields{
		field("time_zone", cmp.Or(j.Job.Zone.String(), "UTC")), field("emit", j.Job.Emits()), field("set_aside", s.Fates[policies.SetAside]), field("null_keys", s.NullKeys),
		field("results", s.Results), field("revisions", s.Revisions), field("withdrawn", s.Withdrawn), field("restated", s.Restated), field("sent_again", s.SentAgain),
		field("windows", s.Windows), field("windows_wrong", e.Wrong), field("windows_absent", e.Absent), field("windows_left_open", s.LeftOpen), field("stray_results", s.Stray),
		size("count_error", e.Count, true), size("sum_error", e.Sum, j.Value != nil), size("mean_error", e.Mean, j.Value != nil), field("held_back_by", holdbacks),
	}
}

// PartitionName spells a partition. One beyond the log's is a subtask that was given none.
func (r *Replay) PartitionName(partition int32) string {
	if int(partition) < len(r.Partitions) {
		return r.Partitions[partition]
	}
	return fmt.Sprintf("(none, in subtask %d)", partition)
}
