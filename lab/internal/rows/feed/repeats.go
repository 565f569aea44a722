package feed

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/results"
)

// A copy of an event is sorted by a hash of its id, which is quick to sort by,
// and then by the id, its arrival and its turn. Its value is its row, and a hash
// of what it says.
const (
	hashBytes    = 8
	arrivalBytes = 16
)

// findRepeats notes every row whose id had arrived before.
func (s *Source) findRepeats(ctx context.Context) error {
	if s.id == None {
		return nil
	}
	copies, repeats := s.newSorter(), s.newSorter()
	defer copies.Close()
	if _, err := s.ListCopies(ctx, copies); err != nil {
		return err
	}
	s.repeats = repeats
	differing, err := NoteRepeats(copies.Records(ctx), repeats)
	s.TakeRepeats(differing)
	return err
}

// IDOfCopy returns the start of a copy's key, which all copies of its event share.
func IDOfCopy(key []byte) []byte { return key[:len(key)-arrivalBytes] }

// ListCopies adds a record for each event that has an id.
func (s *Source) ListCopies(ctx context.Context, copies spill.Sink) (Account, error) {
	compared := s.contents()
	var key, value []byte
	return s.sift(ctx, pass{stage: "finding repeats", columns: append([]int{s.id}, compared...)}, func(rows *Rows) error {
		for i := range rows.Len {
			id := rows.Columns[s.id].Cell(i).Text
			if id == "" {
				continue
			}
			var arrival int64
			if rows.Arrivals != nil {
				arrival = rows.Arrivals[i]
			}
			key = binary.BigEndian.AppendUint64(key[:0], xxhash.Sum64String(id))
			key = spill.AppendInt(spill.AppendInt(append(key, id...), arrival), rows.Turn(i))
			value = value[:0]
			for _, c := range compared {
				value = appendValue(value, &rows.Columns[c], i)
			}
			said := xxhash.Sum64(value)
			value = binary.BigEndian.AppendUint64(spill.AppendInt(value[:0], rows.Row(i)), said)
			if err := copies.Add(key, value); err != nil {
				return err
			}
		}
		return nil
	})
}

// contents returns the log's columns that are in use and tell of an event, not of its delivery.
func (s *Source) contents() []int {
	delivery := s.storedUnder([]int{s.ArrivalTime, s.Partition, s.offset})
	return slices.DeleteFunc(s.storedUnder(s.asked), func(i int) bool {
		return i != s.EventTime && slices.ContainsFunc(delivery, func(d int) bool { return s.want[d].Name == s.want[i].Name })
	})
}

// Differing counts the repeats that say other things than their first copies, and describes the first in the log.
type Differing struct {
	Rows, Row, Earlier int64
	ID                 string
}

func (d *Differing) add(more Differing) {
	rows := d.Rows + more.Rows
	if more.Rows > 0 && (d.Rows == 0 || more.Row < d.Row) {
		*d = more
	}
	d.Rows = rows
}

// NoteRepeats takes the sorted copies of whole events, and adds a note for each but the first, whose key is its row.
func NoteRepeats(copies spill.Records, repeats spill.Sink) (differing Differing, err error) {
	var id, first []byte // the current id, and the value of its first copy
	err = copies(func(key, value []byte) error {
		if !bytes.Equal(IDOfCopy(key), id) {
			id, first = append(id[:0], IDOfCopy(key)...), append(first[:0], value...)
			return nil
		}
		if !bytes.Equal(value[8:], first[8:]) {
			differing.add(Differing{1, spill.Int(value), spill.Int(first), string(id[hashBytes:])})
		}
		return repeats.Add(value[:8], nil)
	})
	return differing, err
}

// TakeRepeats doubts a log whose repeats differ.
func (s *Source) TakeRepeats(found ...Differing) {
	var changed Differing
	for _, some := range found {
		changed.add(some)
	}
	if changed.Rows > 0 {
		s.doubts = append(s.doubts, results.WarnRepeatsDiffer.Doubt(
			"in %s, an id of %s comes again with other values: the first is %q, in rows %d and %d (counted from 0). These are changes, not retries, and only the first version to arrive is kept. If later versions should count, use %s.",
			text.Plural(changed.Rows, "row"), s.setting("id"), changed.ID, changed.Earlier, changed.Row, s.setting("changes")))
	}
}
