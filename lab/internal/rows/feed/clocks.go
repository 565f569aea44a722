package feed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
)

// A Clock is a key whose event times were moved, by so many microseconds.
type Clock struct {
	Key    string
	Offset int64
}

// findClocks reads the log for each clock's steady offset. A row with no key has no clock.
func (s *Source) findClocks(ctx context.Context) error {
	if s.clock == None {
		return nil
	}
	var finder clocks.Finder
	err := s.knowingBulk(ctx, func() error {
		finder = clocks.Finder{}
		return s.eachClocked(ctx, func(key int32, time, arrival int64) error {
			if !finder.Add(key, time, arrival) {
				return errUnordered
			}
			return nil
		})
	})
	if errors.Is(err, errUnordered) {
		err = s.knowingBulk(ctx, func() (err error) {
			finder, err = s.sortForClocks(ctx)
			return err
		})
	}
	s.clockOffsets = finder.Offsets(len(s.Texts(s.clock)))
	return err
}

// eachClocked visits the events that say something of a clock, in the log's order.
func (s *Source) eachClocked(ctx context.Context, visit func(key int32, time, arrival int64) error) error {
	_, err := s.sift(ctx, pass{stage: "finding clocks", columns: []int{s.clock}, needsBulk: true}, func(rows *Rows) error {
		keys := &rows.Columns[s.clock]
		for i, key := range keys.Codes {
			time, arrival := rows.Times[i], rows.Arrivals[i]
			if keys.Texts[key] == "" || !s.real(time) || !s.real(arrival) {
				continue
			}
			if err := visit(key, time, arrival); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func (s *Source) sortForClocks(ctx context.Context) (finder clocks.Finder, err error) {
	sorter := s.newSorter()
	defer sorter.Close()
	var record []byte
	err = s.eachClocked(ctx, func(key int32, time, arrival int64) error {
		record = spill.AppendInt(spill.AppendInt(spill.AppendInt(record[:0], arrival), time), int64(key))
		return sorter.Add(record[:8], record[8:])
	})
	if err != nil {
		return finder, err
	}
	reader, err := sorter.Read()
	if err != nil {
		return finder, err
	}
	for reader.Next() && ctx.Err() == nil {
		finder.Add(int32(spill.Int(reader.Value()[8:])), spill.Int(reader.Value()), spill.Int(reader.Key()))
	}
	return finder, cmp.Or(reader.Err(), ctx.Err())
}

// SetClocks has later passes fix clocks that the caller has found, by a column that [Columns.Key] gave.
func (s *Source) SetClocks(key int, fixed []Clock) {
	coder := s.nodes[key].numbered
	s.clock, s.clockOffsets = key, make([]int64, len(coder.Values()))
	for _, c := range fixed {
		s.clockOffsets[coder.keys.Code(c.Key)] = c.Offset
	}
	s.forgetSorted()
}

// real reports whether t is a moment at which something happened.
func (s *Source) real(t int64) bool {
	return t != eventlog.NoTime && t != span.Never && !s.Placeholder(t)
}

// addTransit moves each event time by as much as the sender's clock was behind the arrival when it sent the event.
func (v *sieve) addTransit() error {
	r := v.rows
	if v.sent == None || r.Len == 0 {
		return nil
	}
	if err := r.load(v.sent); err != nil {
		return err
	}
	v.times = append(v.times[:0], r.Times...)
	r.Times = v.times
	for i, sent := range r.Columns[v.sent].Times {
		if arrival := r.Columns[v.ArrivalTime].Times[i]; sent != eventlog.NoTime && arrival != eventlog.NoTime && r.Times[i] != eventlog.NoTime {
			r.Times[i] = span.Add(r.Times[i], span.Add(arrival, -sent))
		}
	}
	return nil
}

func (v *sieve) fixClocks() error {
	r := v.rows
	if v.clockOffsets == nil || r.Len == 0 {
		return nil
	}
	if err := r.load(v.clock); err != nil {
		return err
	}
	v.times = append(v.times[:0], r.Times...)
	r.Times = v.times
	for i, key := range r.Columns[v.clock].Codes {
		if int(key) < len(v.clockOffsets) && v.real(r.Times[i]) {
			r.Times[i] = span.Add(r.Times[i], v.clockOffsets[key])
		}
	}
	return nil
}

func (s *Source) fixedClocks() (fixed []Clock) {
	for key, offset := range s.clockOffsets {
		if offset != 0 {
			fixed = append(fixed, Clock{s.Texts(s.clock)[key], offset})
		}
	}
	slices.SortFunc(fixed, func(a, b Clock) int { return strings.Compare(a.Key, b.Key) })
	return fixed
}

// ClockNote says which clocks were fixed. of may say in which log, as in " of orders".
func ClockNote(clocks []Clock, of string) string {
	if len(clocks) == 0 {
		return "No key's clock" + of + " is off by a steady amount, so no event time was moved."
	}
	var moved []string
	for _, c := range clocks {
		moved = append(moved, c.Key+" by "+span.Words(span.Duration(c.Offset)))
	}
	return "Steady clock offsets" + of + " were taken out, moving the event times of " + text.List(text.Few(moved, 5), "and") + "."
}
