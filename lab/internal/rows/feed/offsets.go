package feed

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/results"
)

// Estimated reports whether arrivals come from offsets and from times that the
// producers stamped. Each is then the greatest time so far in its partition, which
// gives the true order there, but no true lag. It is right once a pass has begun.
func (s *Source) Estimated() bool { return s.estimated }

// offsetColumn finds a column of offsets. Those too long for a float come as text.
func (s *Source) offsetColumn(name string) int {
	if name != "" && s.KindOf(name) == eventlog.Text {
		return s.named(s.setting("offset"), name, eventlog.Text)
	}
	return s.named(s.setting("offset"), name, eventlog.Number)
}

// appendOffset appends bytes that sort as the offset in row i does, unless that is no whole number.
func appendOffset(dst []byte, c *Column, i int) (_ []byte, ok bool) {
	if c.Kind != eventlog.Text {
		x := c.Numbers[i]
		return binary.BigEndian.AppendUint64(dst, rank.Key(x)), x == math.Trunc(x)
	}
	cell := c.Texts[c.Codes[i]]
	digits := strings.TrimLeft(cell, "0")
	return append(append(dst, byte(len(digits))), digits...), len(digits) <= math.MaxUint8 && text.IsDigits(cell)
}

// errEnough ends a pass that needs only the start of a log.
var errEnough = errors.New("enough rows have been read")

// offsetColumns returns the columns of a record's partition and of its time.
func (s *Source) offsetColumns() (partition, stamp int) {
	if stamp = s.ArrivalTime; stamp == None {
		stamp = s.EventTime
	}
	switch {
	case s.want[s.offset].Name == s.dump.Offset && s.dump.Partition != "" && !s.namesPartition(s.spec.Partition): // whatever the job takes for its partitions
		return s.joined(s.setting("partition"), s.Split(OwnPartition(s.dump)), false), stamp
	case s.Partition == None:
		return None, stamp
	}
	return s.nodes[s.Partition].args[0], stamp
}

// Stamps sum up the times of some records.
type Stamps = eras

// ListOffsets adds a record for each row that has an offset, and counts all rows. A record's key
// is its partition, after the length of that, and its offset. Its value is its time and its row.
func (s *Source) ListOffsets(ctx context.Context, topic spill.Sink) (stamps Stamps, rows int64, err error) {
	partition, stamp := s.offsetColumns()
	columns := []int{partition, s.offset, stamp}
	var key, value []byte
	bounds := offsetBounds{}
	tally, err := s.read(ctx, s.withRejected(columns), func(r *reader) error {
		if err := r.load(columns...); err != nil {
			return err
		}
		stamps.add(&r.Rows, r.Columns[stamp].Times)
		for i := range r.Len {
			if r.Columns[s.offset].Null(i) {
				continue
			}
			name, time, whole := "", r.Columns[stamp].Times[i], false
			if partition != None {
				name = r.Columns[partition].Cell(i).Text
			}
			key = append(binary.AppendUvarint(key[:0], uint64(len(name))), name...)
			if key, whole = appendOffset(key, &r.Columns[s.offset], i); !whole {
				return s.blame(s.setting("offset"), fmt.Errorf("at %s, column %q holds no whole number, as an offset is", r.Where(i), s.want[s.offset].Name))
			}
			if offsets := &r.Columns[s.offset]; offsets.Kind != eventlog.Text {
				bounds.add(name, offsets.Numbers[i])
			}
			value = spill.AppendInt(spill.AppendInt(value[:0], time), r.Row(i))
			if err := topic.Add(key, value); err != nil {
				return err
			}
		}
		rows += int64(r.Len)
		s.report("following offsets", rows, s.Log.RowsHint())
		return nil
	})
	s.offsets = 0
	for _, b := range bounds {
		s.offsets += b[1] - b[0] + 1
	}
	return stamps, tally.Rows, err
}

// startOffsets follows the offsets, if any are named and that cannot be put off.
func (s *Source) startOffsets(ctx context.Context) error {
	if s.rising = s.mayRise(); s.rising || s.offset == None {
		return nil
	}
	return s.followOffsets(ctx)
}

// followOffsets works out each row's arrival and turn.
func (s *Source) followOffsets(ctx context.Context) error {
	s.rising = false
	topic := s.newSorter()
	defer topic.Close()
	stamps, _, err := s.ListOffsets(ctx, topic)
	if err != nil {
		return err
	}
	s.arrivals = s.newSorter()
	followed, err := s.FirstLeg(stamps).Follow(topic.Records(ctx), s.arrivals)
	if err != nil {
		return err
	}
	return s.TakeOffsets(followed)
}

// offsetBounds holds each partition's least and greatest offset.
type offsetBounds map[string]*[2]float64

func (bounds offsetBounds) add(partition string, offset float64) {
	if b := bounds[partition]; b != nil {
		b[0], b[1] = min(b[0], offset), max(b[1], offset)
	} else {
		bounds[strings.Clone(partition)] = &[2]float64{offset, offset}
	}
}

// OffsetGaps returns the share of offsets that the log lacks between each partition's first
// and last. It is NaN unless the log has offsets that are numbers.
func (s *Source) OffsetGaps() float64 {
	return (s.offsets - min(float64(s.records), s.offsets)) / s.offsets
}

// FirstLeg returns the leg that starts a topic, given the stamps of all its records.
func (s *Source) FirstLeg(stamps ...Stamps) Leg {
	var all eras
	for _, some := range stamps {
		all = pooled(all, some)
	}
	_, stamp := s.offsetColumns()
	return Leg{Bulk: bulkOf(all, nil), Received: s.want[stamp].Name == s.dump.Received}
}

// stampedBySenders reports whether the records' times are known not to be the broker's.
func (s *Source) stampedBySenders() bool {
	return s.ArrivalTime == None || s.ArrivalTime == s.EventTime || s.stamper() == eventlog.Producer
}

// TakeOffsets takes what all the legs of the topic have found, in their order.
func (s *Source) TakeOffsets(legs ...Followed) error {
	var strays int64
	s.records = 0
	for _, leg := range legs {
		s.records += leg.Records
		if strays += leg.Strays; leg.Clash != nil {
			return s.blame(s.setting("offset"), fmt.Errorf("%s and %s have one offset and different times, so the log holds several topics or partitions: name all the columns that tell them apart with %s",
				rowPlace(leg.Clash[0]), rowPlace(leg.Clash[1]), s.setting("partition")))
		}
	}
	if s.estimated = s.stampedBySenders() || s.stamper() != eventlog.Broker && strays > 0; s.estimated {
		_, stamp := s.offsetColumns()
		s.doubts = append(s.doubts, results.WarnEstimatedArrivals.Doubt("%q is not the broker's time, so arrivals are estimated from offsets, and waits are rough.", s.want[stamp].Name))
	}
	return nil
}
