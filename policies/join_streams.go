package policies

import (
	"github.com/latelab/latelab/internal/heap"
	"github.com/latelab/latelab/internal/span"
)

// This is Kafka Streams' windowed join. It drops no row for being late. Each side
// keeps its rows for the join's range plus the grace, counted back from the newest
// time on that side, and a row meets only the partners that are still kept.

// A joinTask is the state of one task.
type joinTask struct {
	stores [2]rowStore
	// unmatched holds the left rows that wait to be padded, by their times.
	unmatched sortedList[*streamsRow]
	// watched is the time of the row whose turn must come before any is padded.
	// After a sweep it is the newest, so the rows between are padded late.
	watched int64
}

type rowStore struct {
	newest int64
	byKey  map[int32]*sortedList[*streamsRow]
	byTime heap.Queue[*streamsRow]
}

type streamsRow struct {
	storedRow
	key                     int32
	stored, waiting, padded bool
}

func (j *Joiner) grace() int64 { return j.summary.Job.Lateness.Microseconds() }

// oldestKept returns the earliest time of a row that a store still shows.
func (j *Joiner) oldestKept(s *rowStore) int64 {
	return span.Add(s.newest, j.sides[Left].nearest-j.sides[Left].reach-j.grace()+millisecond)
}

func (j *Joiner) pushStreams(side Side, row int64, e Event) (fate Fate, streamTime int64) {
	j.arrive(&e)
	j.waits.arrived(&j.tracker)
	j.summary.Events++
	t, task := j.rules.eventTime(e.Time), &j.tasks[e.Partition]
	r := &streamsRow{storedRow: storedRow{passed: passedOf(&e, t), row: row, nullKey: e.NullKey}, key: e.Key}
	if side == Right {
		j.audit.right(e.Key, r.storedRow)
	}
	streamTime = j.markOf(e.Partition)
	if j.tooFarAhead(t) {
		j.summary.Dropped++
		r.least = Never
		j.refuse(side, e.Key, r.storedRow)
		return SetAside, streamTime
	}
	if j.hear(t, e.Partition); t < streamTime {
		fate = AcceptedLate
	} else if !e.NullKey {
		j.padClosed(task, side, t)
	}
	j.matchStreams(task, side, r)
	switch {
	case side == Right || !j.pads(r.storedRow):
	case e.NullKey || j.rangeEnd(r.storedRow) < streamTime: // the grace is no help here
		r.padded = true
		j.send(j.padding(e.Key, r.storedRow, ByLateEvent))
	default:
		r.waiting, task.watched = true, min(task.watched, t)
		task.unmatched.add(t, r)
	}
	if !e.NullKey {
		j.keep(task, side, r)
	} else if side == Left {
		j.settle(r)
	}
	return fate, streamTime
}

func (j *Joiner) matchStreams(task *joinTask, side Side, r *streamsRow) {
	other := &task.stores[1-side]
	partners := other.byKey[r.key]
	if partners == nil || r.nullKey {
		return
	}
	for partner := range partners.between(span.Add(r.time, j.sides[side].nearest), span.Add(r.time, j.sides[side].reach)) {
		least := j.grace() + j.oldestKept(other) - (*partner).time
		j.pair(side, r.key, &r.storedRow, &(*partner).storedRow, max(least, 0))
	}
}

// padClosed sends the left rows that have found no partner within their range and the grace.
func (j *Joiner) padClosed(task *joinTask, side Side, streamTime int64) {
	if span.Add(task.watched, j.sides[side].reach+j.grace()) >= streamTime {
		return
	}
	task.watched = span.Never
	for r := range task.unmatched.backward() {
		if !r.matched {
			task.watched = r.time
			break
		}
	}
	task.unmatched.removeUntil(streamTime-j.sides[Left].reach-j.grace()-1, func(r *streamsRow) {
		if r.waiting, r.padded = false, !r.matched; r.padded {
			j.release(func(cause Cause) Pair { return j.padding(r.key, r.storedRow, cause) }, j.rangeEnd(r.storedRow), j.patience)
		}
		j.settle(r)
	})
}

// keep stores a row, and lets go of those that its side no longer shows.
func (j *Joiner) keep(task *joinTask, side Side, r *streamsRow) {
	s := &task.stores[side]
	if s.byKey == nil {
		s.byKey, s.newest = map[int32]*sortedList[*streamsRow]{}, r.time
	}
	if s.byKey[r.key] == nil {
		s.byKey[r.key] = new(sortedList[*streamsRow])
	}
	s.byKey[r.key].add(r.time, r)
	s.byTime.Push(r.time, r)
	r.stored, s.newest = true, max(s.newest, r.time)
	j.hold(1)
	j.expire(s, side, j.oldestKept(s))
}

func (j *Joiner) expire(s *rowStore, side Side, before int64) {
	for s.byTime.Len() > 0 && s.byTime.Next() < before {
		_, r := s.byTime.Pop()
		s.byKey[r.key].remove(r.time)
		if _, more := s.byKey[r.key].earliest(); !more {
			delete(s.byKey, r.key)
		}
		j.hold(-1)
		if r.stored = false; side == Left {
			j.settle(r)
		}
	}
}

// settle books a left row, once nothing more can become of it.
func (j *Joiner) settle(r *streamsRow) {
	switch {
	case r.stored || r.waiting:
	case r.padded: // which is wrong if it has a partner, even one that it met later
		r.matched = false
		j.audit.left(r.key, r.storedRow, padded)
	case j.pads(r.storedRow):
		j.audit.left(r.key, r.storedRow, awaitsPadding)
	default:
		j.audit.left(r.key, r.storedRow, vanished)
	}
}

func (j *Joiner) finishStreams() {
	for i := range j.tasks {
		task := &j.tasks[i]
		task.unmatched.removeUntil(span.Never, func(r *streamsRow) {
			if r.waiting = false; !r.matched {
				j.waits.held(&j.tracker, j.rangeEnd(r.storedRow), j.patience, 1)
			}
			j.settle(r)
		})
		j.expire(&task.stores[Left], Left, span.Never)
	}
}
