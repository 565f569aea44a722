package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/policies"
)

// Infer gives a spec a job's columns, and in both fills in those that are left empty, from what the log shows:
// a dump's own partitions, offsets and timestamp, and its one plausible event time.
// [setting.None] keeps a column out. Where there are several choices, the error is an [*eventlog.Unclear].
func Infer(ctx context.Context, log *eventlog.Log, c *policies.Columns, spec Spec) (Spec, error) {
	d, given := log.Dump(ctx), *c
	spec.EventTime, spec.ArrivalTime, spec.Offset, spec.Partition, spec.SentTime, spec.Selection.Where = c.EventTime, c.ArrivalTime, c.Offset, c.Partition, c.SentTime, c.Where
	if d.Partition != "" && (spec.Partition == "" || strings.EqualFold(spec.Partition, d.Partition)) {
		spec.Partition = OwnPartition(d)
	}
	spec.Offset = cmp.Or(spec.Offset, d.Offset)
	spec.ArrivalTime = cmp.Or(spec.ArrivalTime, d.Received, d.Time)
	if spec.EventTime == "" || spec.ArrivalTime == "" && spec.Offset == "" {
		if err := inferTimes(ctx, log, d, &spec); err != nil {
			return spec, err
		}
	}
	c.EventTime, c.ArrivalTime, c.Offset, c.Partition = spec.EventTime, spec.ArrivalTime, spec.Offset, spec.Partition
	named := func(column string) bool { return column != "" && column != setting.None }
	spec.FileOrder = !named(spec.ArrivalTime) && !named(spec.Offset)
	var parts []string
	for _, part := range [][3]string{
		{"event-time", given.EventTime, spec.EventTime}, {"arrival-time", given.ArrivalTime, spec.ArrivalTime},
		{"offset", given.Offset, spec.Offset}, {"partition", given.Partition, spec.Partition},
	} {
		if part[1] == "" && part[2] != "" {
			parts = append(parts, "--"+part[0]+" "+text.ShellWord(part[2]))
		}
	}
	if parts != nil {
		spec.Inferred = "Inferred: " + strings.Join(parts, " ")
	}
	return spec, nil
}

// inferTimes takes a log's one time for the event's. Of a table's two, the later is the arrival.
func inferTimes(ctx context.Context, log *eventlog.Log, d eventlog.Dump, spec *Spec) error {
	times := slices.DeleteFunc(log.LikelyTimes(ctx), func(name string) bool {
		return d.Owns(name) || slices.ContainsFunc([]string{spec.EventTime, spec.ArrivalTime, spec.SentTime}, func(taken string) bool {
			return slices.ContainsFunc(append(strings.Split(taken, "+"), taken), func(part string) bool { return strings.EqualFold(part, name) })
		})
	})
	needsArrival := spec.ArrivalTime == "" && spec.Offset == ""
	switch {
	case spec.EventTime == "" && needsArrival && len(times) == 2:
		spec.EventTime, spec.ArrivalTime = times[0], times[1]
	case spec.EventTime == "" && len(times) == 0 && d.Time != "" && d.StampedBy == eventlog.Producer:
		spec.EventTime = d.Time
	case spec.EventTime == "" && len(times) == 0:
		return &eventlog.Unclear{Problem: fmt.Sprintf("no column of %s seems to hold the time of its events: name one with --event-time", log.Name())}
	case spec.EventTime == "" && len(times) > 1:
		return &eventlog.Unclear{Flag: "event-time", Choices: times, Problem: fmt.Sprintf("%s has several times, %s: name the event's own with --event-time", log.Name(), text.List(times, "and"))}
	case spec.EventTime == "":
		spec.EventTime, times = times[0], nil
	}
	if spec.ArrivalTime != "" || spec.Offset != "" {
		return nil
	}
	slices.Reverse(times)
	return &eventlog.Unclear{Flag: "arrival-time", Choices: times, Problem: "which events are late depends on the order in which they arrived: name that column with --arrival-time, or say --order file if the log is in that order"}
}
