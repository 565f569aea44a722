package eventlog

import (
	"context"
	"slices"
	"strings"

	"github.com/latelab/latelab/results/settings"
)

// Layout says which of a dump's columns hold which part of a record. It knows only
// the fields that have been asked for. Any other log is taken to hold the values alone.
func (l *Log) Layout(ctx context.Context) settings.Layout {
	d := l.Dump(ctx)
	layout := settings.Layout{Timestamp: d.Time, Topic: d.Topic, Partition: d.Partition, Offset: d.Offset, Received: d.Received, Key: l.called("key", "partitionkey").Name}
	for _, c := range l.Columns() {
		switch part := strings.TrimSuffix(inMessage.FindString(c.Name), "."); strings.ToLower(part[strings.LastIndexByte(part, '.')+1:]) {
		case "", "after", "before", "source": // Debezium's are inside the value
		case "key":
			layout.Key = part
		case "headers", "attributes", "properties":
			layout.Headers = part
		default: // of kcat's unnamed columns, the value is the last
			layout.Value = max(layout.Value, part)
		}
	}
	switch {
	case d.Found:
		return layout
	case layout.Key != "" && slices.Contains([]string{"value", "payload"}, layout.Value): // as kcat -K prints
		return settings.Layout{Key: layout.Key, Value: layout.Value, Headers: layout.Headers}
	}
	return settings.Layout{}
}
