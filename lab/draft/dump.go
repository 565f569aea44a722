package draft

import (
	"context"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
)

// A dump is what a broker adds to the messages of a topic. Any of its columns may be nil.
type dump struct {
	eventlog.Dump
	partition, offset *column
	// stamp is the broker's timestamp, and received the moment of a live recording.
	stamp, received *column
}

func findDump(ctx context.Context, log *eventlog.Log, columns []*column) dump {
	d := dump{Dump: log.Dump(ctx)}
	if !d.Found {
		return dump{}
	}
	d.partition, d.offset, d.stamp = byName(columns, d.Partition), byName(columns, d.Offset), byName(columns, d.Time)
	if received := byName(columns, d.Received); received != nil && 10*received.filled >= 9*received.rows {
		d.received = received
	}
	return d
}

// owns reports whether a column tells of a message's delivery, and so is no entity or measure.
func (d dump) owns(c *column) bool {
	return d.Owns(c.Name) || d.Found && strings.HasPrefix(c.Name, "headers")
}

// split returns the times that may be the event's, and those that may be its
// arrival. The broker's timestamp is the event time only if the message has none.
func (d dump) split(times []*column) (events, arrivals []*column) {
	if d.stamp == nil || !slices.Contains(times, d.stamp) {
		return times, times
	}
	for _, c := range times {
		own := !d.Owns(c.Name) && otherTimeWords.weight(c.words) == 0
		if own && (c.leaning() >= 0 || eventlog.InMessage(c.Name) && !d.owns(c)) {
			events = append(events, c)
		}
	}
	switch {
	case events == nil:
		return []*column{d.stamp}, slices.DeleteFunc(slices.Clone(times), func(c *column) bool { return eventlog.InMessage(c.Name) })
	case slices.Contains(times, d.received):
		return events, []*column{d.received}
	}
	// A column beside the broker's that is plainly an arrival is nearer the truth.
	stated := first(times, func(c *column) bool { return c.leaning() <= -3 && !eventlog.InMessage(c.Name) })
	if stated != nil {
		return events, []*column{stated}
	}
	return events, []*column{d.stamp}
}

func first(columns []*column, is func(*column) bool) *column {
	if at := slices.IndexFunc(columns, is); at >= 0 {
		return columns[at]
	}
	return nil
}

func byName(columns []*column, name string) *column {
	return first(columns, func(c *column) bool { return c.Name == name && name != "" })
}
