package feed

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rank"
	"github.com/latelab/latelab/lab/internal/spill"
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

// A topic is a log's records by partition and offset. A record's key is those two,
// with the partition after its length. Its value is its time and its row.
type topic struct {
	*spill.Sorter
	stamps eras
}

// errEnough ends a pass that needs only the start of a log.
var errEnough = errors.New("enough rows have been read")

// readTopic sorts the rows of the log that have an offset.
func (s *Source) readTopic(ctx context.Context, partition, offset, stamp int) (*topic, error) {
	t, columns := &topic{Sorter: s.newSorter()}, []int{partition, offset, stamp}
	var key, value []byte
	_, err := s.read(ctx, s.withRejected(columns), func(r *reader) error {
		if err := r.load(columns...); err != nil {
			return err
		}
		t.stamps.add(&r.Rows, r.Columns[stamp].Times)
		for i := range r.Len {
			if r.Columns[offset].Null(i) {
				continue
			}
			name, time, whole := "", r.Columns[stamp].Times[i], false
			if partition != None {
				name = r.Columns[partition].Cell(i).Text
			}
			key = append(binary.AppendUvarint(key[:0], uint64(len(name))), name...)
			if key, whole = appendOffset(key, &r.Columns[offset], i); !whole {
				return s.blame(s.setting("offset"), fmt.Errorf("at %s, column %q holds no whole number, as an offset is", r.Where(i), s.want[offset].Name))
			}
			value = spill.AppendInt(spill.AppendInt(value[:0], time), r.Row(i))
			if err := t.Add(key, value); err != nil {
				return err
			}
		}
		s.report("following offsets", t.Len(), s.Log.RowsHint())
		return nil
	})
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// A record is a row of a topic. Its stamp is NoTime if it has none, or only a placeholder.
type record struct{ stamp, row int64 }

// repeatedOffset is the turn of a record that the log holds twice, as overlapping dumps do.
const repeatedOffset = -1

// walk visits the records in order. Of those with one offset, all but the first go to repeat.
func (t *topic) walk(ctx context.Context, visit func(r record, opensPartition bool) error, repeat func(r, first record) error) error {
	reader, err := t.Read()
	if err != nil {
		return err
	}
	bulk := bulkOf(t.stamps, nil)
	var last []byte
	var first record
	for n := 0; reader.Next(); n++ {
		if n%chunkRows == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		key, value := reader.Key(), reader.Value()
		r := record{spill.Int(value), spill.Int(value[8:])}
		if !bulk.holds(r.stamp) {
			r.stamp = eventlog.NoTime
		}
		if size, head := binary.Uvarint(key); bytes.Equal(key, last) {
			err = repeat(r, first)
		} else {
			first, err = r, visit(r, !bytes.HasPrefix(last, key[:head+int(size)]))
		}
		if err != nil {
			return err
		}
		last = append(last[:0], key...)
	}
	return reader.Err()
}

// followOffsets works out each row's arrival and turn, if offsets are named.
func (s *Source) followOffsets(ctx context.Context) error {
	if s.offset == None {
		return nil
	}
	stamp, partition := s.ArrivalTime, s.spec.Partition
	if stamp == None {
		stamp = s.EventTime
	}
	if s.want[s.offset].Name == s.dump.Offset && s.dump.Partition != "" && !s.namesPartition(partition) {
		partition = OwnPartition(s.dump) // whatever the job takes for its partitions
	}
	t, err := s.readTopic(ctx, s.joined(s.setting("partition"), s.Split(partition), false), s.offset, stamp)
	if err != nil {
		return err
	}
	defer t.Close()
	s.arrivals = s.newSorter()
	var key, value []byte
	arrive := func(row, arrival, turn int64) error {
		key, value = spill.AppendInt(key[:0], row), spill.AppendInt(spill.AppendInt(value[:0], arrival), turn)
		return s.arrivals.Add(key, value)
	}
	clock := brokerClock{arrive: func(row, arrival int64) error { return arrive(row, arrival, s.arrivals.Len()) }}
	err = t.walk(ctx, clock.add, func(r, first record) error {
		if r.stamp == first.stamp || s.want[stamp].Name == s.dump.Received {
			return arrive(r.row, r.stamp, repeatedOffset)
		}
		return s.blame(s.setting("offset"), fmt.Errorf("%s and %s have one offset and different times, so the log holds several topics or partitions: name all the columns that tell them apart with %s",
			rowPlace(first.row), rowPlace(r.row), s.setting("partition")))
	})
	if err = First(err, clock.flush()); err != nil {
		return err
	}
	by := s.stamper()
	if s.estimated = s.ArrivalTime == None || s.ArrivalTime == s.EventTime || by == eventlog.Producer || by != eventlog.Broker && clock.strays > 0; s.estimated {
		s.doubts = append(s.doubts, results.AboutInput.Doubt("estimated_arrivals", "%q is not the broker's time, so arrivals are estimated from offsets, and waits are rough.", s.want[stamp].Name))
	}
	return nil
}
