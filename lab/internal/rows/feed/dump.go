package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/results"
)

// Dump returns the log's own columns as a dump. It is right once a pass has begun.
func (s *Source) Dump() eventlog.Dump { return s.dump }

// stamper returns who stamped the arrival times.
func (s *Source) stamper() eventlog.Stamper {
	if s.ArrivalTime == None || s.want[s.ArrivalTime].Name != s.dump.Time {
		return eventlog.UnknownStamper
	}
	return s.dump.StampedBy
}

// Blind says why the log's arrival times cannot show that an event was late, or returns "".
func (s *Source) Blind() string {
	switch {
	case s.offset != None || s.ArrivalTime == None:
		return ""
	case s.ArrivalTime == s.EventTime:
		return fmt.Sprintf("%q is given as both times, so no event can be late. Name the true arrival times, or the topic's offsets with %s", s.want[s.ArrivalTime].Name, s.setting("offset"))
	case s.stamper() == eventlog.Producer:
		return fmt.Sprintf("%q is Kafka's CreateTime, which the producer stamps, so it hides late records. Dump the topic with its offsets", s.want[s.ArrivalTime].Name)
	}
	return ""
}

// inspectDump holds the settings against what a dump's own columns say.
func (s *Source) inspectDump(ctx context.Context) (err error) {
	s.dump = s.Log.Dump(ctx)
	if s.topics, err = s.Log.Topics(ctx); err != nil {
		return err
	}
	if why := s.Incomplete(); why != "" {
		s.doubts = append(s.doubts, results.WarnIncompleteCopy.Doubt("%s.", why))
	}
	if s.ArrivalTime != None && s.want[s.ArrivalTime].Name == s.dump.Offset {
		return s.blame(s.setting("arrival_time"), fmt.Errorf("the column %q holds offsets, which are not times: name it with %s", s.dump.Offset, s.setting("offset")))
	}
	if why := s.Blind(); why != "" {
		s.estimated, s.doubts = true, append(s.doubts, results.WarnHidesLateness.Doubt("%s.", why))
	}
	return ctx.Err()
}

// errMessage ends a pass that has met a record with no time, and cannot tell whether it is a tombstone.
var errMessage = errors.New("the records' values are needed")

// valueColumns returns the column of a dump that holds its records' values whole, and those of their fields.
func (s *Source) valueColumns(ctx context.Context) (whole string, fields []string, err error) {
	all, err := s.Log.AllColumns(ctx)
	cell := ""
	for _, name := range []string{"payload", "value", "data", "message.data", "kinesis.data", "body"} {
		if slices.ContainsFunc(all, func(c eventlog.Column) bool { return strings.HasPrefix(strings.ToLower(c.Name)+".", name+".") }) {
			cell = cmp.Or(cell, name)
		}
	}
	if own, _, inside := strings.Cut(s.want[s.EventTime].Name, "."); cell == "" && inside {
		cell = strings.ToLower(own)
	}
	for _, c := range all {
		if name := strings.ToLower(c.Name); name == cell {
			whole = c.Name
		} else if strings.HasPrefix(name, cell+".") {
			fields = append(fields, c.Name)
		}
	}
	return whole, fields, err
}

func (s *Source) askForMessage(ctx context.Context) error {
	whole, fields, err := s.valueColumns(ctx)
	s.useMessage(append(fields, whole))
	return err
}

func (s *Source) useMessage(columns []string) {
	s.message = []int{}
	for _, name := range columns {
		if name != "" {
			s.message = append(s.message, s.stored(eventlog.Column{Name: name, Kind: eventlog.Text}))
		}
	}
}

// expectTombstones is for a pass that cannot be made again, and so must not end with errMessage.
func (s *Source) expectTombstones(ctx context.Context) error {
	if !s.spec.KeepUntimed || !s.dump.Found || s.message != nil {
		return nil
	}
	return s.askForMessage(ctx)
}

// skipTombstones leaves out the records that have no value, and so no time.
func (v *sieve) skipTombstones() error {
	r := v.rows
	if v.message == nil {
		return errMessage
	}
	if err := r.load(v.message...); err != nil || len(v.message) == 0 {
		return err
	}
	v.keepIf(Tombstone, func(i int) bool {
		return r.Times[i] != eventlog.NoTime || slices.ContainsFunc(v.message, func(c int) bool {
			text := r.Columns[c].Cell(i).Text
			return text != "" && text != "null"
		})
	})
	return nil
}

// RecordBytes returns about how large a dump's records are on their topic, or 0 if it does not hold them whole.
func (s *Source) RecordBytes(ctx context.Context) int {
	const framing = 10                                                                // a record's own lengths and steps, and its share of a batch's header
	if topics, _ := s.Log.Topics(ctx); len(topics) > 0 && topics[0].RecordBytes > 0 { // a recording knows
		return topics[0].RecordBytes
	}
	whole, _, err := s.valueColumns(ctx)
	if !s.dump.Found || whole == "" || err != nil {
		return 0
	}
	want := []eventlog.Column{{Name: whole, Kind: eventlog.Text}}
	if key := s.DumpKey(); key != "" {
		want = append(want, eventlog.Column{Name: key, Kind: eventlog.Text})
	}
	var bytes, records int
	_, _ = s.Log.Scan(ctx, want, func(b *eventlog.Batch) error { // the pass that matters reports any fault
		for k := range want {
			codes, texts := b.Texts(k)
			for _, code := range codes {
				if code >= 0 {
					bytes, records = bytes+len(texts[code]), records+1-k
				}
			}
		}
		return errEnough
	})
	if records == 0 {
		return 0
	}
	return bytes/records + framing
}

// DumpKey returns the column that holds a dump's own keys, or "".
func (s *Source) DumpKey() string {
	for _, c := range s.Log.Columns() {
		if s.dump.Found && strings.EqualFold(c.Name, "key") {
			return c.Name
		}
	}
	return ""
}

// ForeignKey reports whether the columns of a key are plainly not those by which a topic is
// partitioned, so that Kafka Streams repartitions wherever the keys lie. own is a [Source.DumpKey].
func ForeignKey(own string, key ...string) bool {
	return len(key) == 0 || own != "" && (len(key) > 1 || !strings.EqualFold(key[0], own))
}
