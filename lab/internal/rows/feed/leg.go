package feed

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
)

// A record is a row of a topic. Its stamp is NoTime if it has none, or only a placeholder.
type record struct{ stamp, row int64 }

// repeatedOffset is the turn of a record that the log holds twice, as overlapping dumps do.
const repeatedOffset = -1

// A Leg is all that it takes to follow some of a topic's sorted records, apart from the others.
type Leg struct {
	Bulk     Span // of the stamps
	Received bool // they say when a recording got each record, so a repeat may have another

	Start BrokerTime
	Turn  int64   // of its first record
	Ahead []int64 // the stamps that follow it in its last partition
}

// A BrokerTime is where a [brokerClock] stands after a record of a partition.
type BrokerTime struct {
	Partition string // as its keys start; empty before the first record
	Now, Step int64
}

// Equal reports whether two clocks stand alike.
func (t BrokerTime) Equal(other BrokerTime) bool { return t == other }

// Past guesses where some records would leave a clock that stands at t, given that they took one from start to end.
func (t BrokerTime) Past(start, end BrokerTime) BrokerTime {
	if start == end {
		return t
	}
	if end.Partition == t.Partition {
		if end.Now = max(end.Now, t.Now); end.Step == start.Step {
			end.Step = t.Step
		}
	}
	return end
}

// Followed is what a leg has found.
type Followed struct {
	End             BrokerTime
	Records, Strays int64
	Clash           []int64 // the first two rows with one offset and different times

	Partition string  // of its first record
	Head      []int64 // the first stamps of that
	Tail      int64   // how many records it has of its last partition
}

// Continues reports whether a leg may depend on where the one before it started.
func (f Followed) Continues(before Followed) bool {
	return before.Tail == before.Records && (f.Records == 0 || before.Records == 0 || f.Partition == before.End.Partition)
}

// Follow notes the arrival and the turn of each record, by its row. byRow may be nil.
func (l Leg) Follow(records spill.Records, byRow spill.Sink) (Followed, error) {
	const ahead = -1 // the row of a record beyond the leg
	var (
		f                Followed
		first            record // with the offset in hand
		last, key, value []byte
	)
	f.End = l.Start
	note := func(row, arrival, turn int64) error {
		if byRow == nil {
			return nil
		}
		key, value = spill.AppendInt(key[:0], row), spill.AppendInt(spill.AppendInt(value[:0], arrival), turn)
		return byRow.Add(key, value)
	}
	clock := &brokerClock{started: l.Start.Partition != "", now: l.Start.Now, step: l.Start.Step}
	clock.arrive = func(row, arrival int64) error {
		if row == ahead {
			return nil
		}
		f.Records, f.Strays, f.End.Now, f.End.Step = f.Records+1, clock.strays, clock.now, clock.step
		return note(row, arrival, l.Turn+f.Records-1)
	}
	err := records(func(key, value []byte) error {
		r := record{spill.Int(value), spill.Int(value[8:])}
		if !l.Bulk.holds(r.stamp) {
			r.stamp = eventlog.NoTime
		}
		if bytes.Equal(key, last) {
			if r.stamp != first.stamp && !l.Received && f.Clash == nil {
				f.Clash = []int64{first.row, r.row}
			}
			return note(r.row, r.stamp, repeatedOffset)
		}
		first, last = r, append(last[:0], key...)
		size, head := binary.Uvarint(key)
		return clock.add(r, f.enter(key[:head+int(size)], r.stamp))
	})
	for _, stamp := range l.Ahead {
		err = cmp.Or(err, clock.add(record{stamp, ahead}, false))
	}
	err = cmp.Or(err, clock.flush())
	return f, err
}

// enter takes the next record, and reports whether it opens its partition.
func (f *Followed) enter(partition []byte, stamp int64) (opens bool) {
	if opens = string(partition) != f.End.Partition; opens {
		f.End.Partition, f.Tail = string(partition), 0
	}
	f.Partition, f.Tail = cmp.Or(f.Partition, f.End.Partition), f.Tail+1
	if len(f.Head) < mostWaiting && f.Partition == f.End.Partition {
		f.Head = append(f.Head, stamp)
	}
	return opens
}

// Split returns the legs of a whole topic, but for their starts, given what the first leg found when it was run on each one's records.
func (l Leg) Split(found []Followed) (legs []Leg) {
	var before int64 // the records of the partition in hand, up to the end of a leg
	partition, turn := "", l.Turn
	for k, own := range found {
		l.Ahead, l.Turn, turn = nil, turn, turn+own.Records
		if own.Records > 0 && own.End.Partition != partition {
			before, partition = 0, own.End.Partition
		}
		before += own.Tail
		needed := max(lookAhead, mostWaiting-int(before)) // a clock is set by the first that wait
		for _, later := range found[k+1:] {
			if own.Records == 0 || len(l.Ahead) == needed || later.Records > 0 && later.Partition != partition {
				break
			}
			l.Ahead = append(l.Ahead, later.Head[:min(len(later.Head), needed-len(l.Ahead))]...)
		}
		legs = append(legs, l)
	}
	return legs
}
