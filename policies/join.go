package policies

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/heap"
	"github.com/latelab/latelab/internal/span"
)

// A Join pairs the rows of two logs that have the same key, where the right
// row's event time less the left's is from Lower to Upper, both included.
type Join struct {
	Kind         JoinKind // empty if the job has no join
	Lower, Upper time.Duration
	// Right names the right log's columns, where they are not those of the left.
	Right Columns
	// RightWatermark is the right log's own delay. 0 means the left log's, and [Zero] none.
	RightWatermark  time.Duration
	RightPartitions int // as [Job.Partitions]
}

// A JoinKind says what a join does with a left row that has no partner.
type JoinKind string

// The kinds of join.
const (
	InnerJoin JoinKind = "inner" // it is left out
	LeftJoin  JoinKind = "left"  // it is sent alone, or padded
)

func (j Join) outer() bool { return j.Kind == LeftJoin }

// A Side is one of a join's two logs.
type Side uint8

// The sides of a join.
const (
	Left Side = iota
	Right
)

// NoRow is the right row of a padded [Pair].
const NoRow int64 = -1

// A Pair is one row of a join's output.
type Pair struct {
	Left, Right int64 // the rows, by the numbers that were pushed with them
	Key         int32
	At          int64 // when it was sent, on the clock of arrivals
	Batch       int64 // the micro-batch that sent it, in Spark
	// Cause is [ByUpdate] for a match. A row is padded by the watermark, by the end
	// of the log, or at once for being a late event.
	Cause Cause

	passed
}

// A Joiner runs one [Join]. Both sides are judged by one watermark: the least of
// any partition of either log.
type Joiner struct {
	rowJob[Pair]
	join     Join
	sides    [2]joinSide
	timers   heap.Queue[*shelf]
	patience int64 // how long a padded row may wait before it has stalled
	audit    joinAudit
	tasks    []joinTask // in Kafka Streams, which needs no timers and no shelves but theirs
}

type joinSide struct {
	// A row's partners lie from nearest to reach after it.
	nearest, reach int64
	life           int64 // a row is expired once the watermark is this far beyond it
	// expired is the latest time that the last sweep took for expired, whatever its
	// key. Flink SQL does not look for partners that could lie no later.
	expired int64

	firstPartition, partitions int32
	shelves                    map[int32]*shelf
}

// A shelf holds the stored rows of one side and key.
type shelf struct {
	side  Side
	key   int32
	rows  sortedList[storedRow]
	timer int64 // the watermark at which it is next swept; any other entry in the queue is stale
}

type storedRow struct {
	passed
	row              int64
	least            int64 // the delay that it needs, where that is measured
	matched, nullKey bool
}

// NewJoiner starts a join. It calls emit, which may be nil, for each row of the
// output. The sorter keeps what a batch job needs; nil keeps that in memory.
func NewJoiner(job Job, sorter Sorter, emit func(Pair)) (*Joiner, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	join := job.Join
	lower, upper := join.Lower.Microseconds(), join.Upper.Microseconds()
	j := &Joiner{join: join, patience: Patience(upper-lower, max(job.Delay(), job.RightDelay()).Microseconds())}
	if job.Traits().rows == streamsRows {
		j.start(job, j, sorter, job.input())
		j.tasks = slices.Repeat([]joinTask{{watched: span.Never}}, job.TaskCount())
	} else {
		j.start(job, j, sorter, job.input(), input{join.RightPartitions, job.RightDelay()})
	}
	j.audit = joinAudit{join: join, sorter: j.sorter}
	if emit != nil {
		j.emit = func(p Pair, at, batch int64) {
			p.At, p.Batch = at, batch
			emit(p)
		}
	}
	left, right := int32(j.rules.tracked(job.Partitions)), int32(j.rules.tracked(join.RightPartitions))
	j.sides[Left] = joinSide{nearest: lower, reach: upper, partitions: left}
	j.sides[Right] = joinSide{nearest: -upper, reach: -lower, firstPartition: left, partitions: right}
	for i := range j.sides {
		s := &j.sides[i]
		s.shelves, s.life = map[int32]*shelf{}, s.reach+1
		if j.rules.rows == dataStreamRows {
			s.life = max(s.reach, 0)
		}
	}
	return j, nil
}

// Push takes the next row to arrive in either log, with a number of the caller's
// choice. The two logs number their keys alike. It returns the row's fate and the
// watermark that it met. Flink SQL drops no row, though a late one can miss its partners.
func (j *Joiner) Push(side Side, row int64, e Event) (fate Fate, watermark int64) {
	if j.tasks != nil {
		return j.pushStreams(side, row, e)
	}
	sql := j.rules.rows == sqlRows
	t, fate := j.judge(&e, !sql)
	watermark = j.watermark()
	r := storedRow{passed: passedOf(&e, t), row: row, nullKey: e.NullKey}
	if j.margin != nil && (!sql || fate == SetAside) {
		r.least = j.needsFor(t, fate)
	}
	if side == Right {
		j.audit.right(e.Key, r)
	}
	switch {
	case fate >= Discarded:
		j.refuse(side, e.Key, r)
	case sql:
		j.offerSQL(side, e.Key, r)
	default:
		j.match(side, e.Key, &r)
		j.store(side, e.Key, r)
	}
	if fate != SetAside {
		j.hear(t, j.partitionOf(side, &e))
	}
	return fate, watermark
}

// partitionOf numbers the partitions of both logs in one run.
func (j *Joiner) partitionOf(side Side, e *Event) int32 {
	return j.sides[side].firstPartition + min(e.Partition, j.sides[side].partitions-1)
}

func (j *Joiner) refuse(side Side, key int32, r storedRow) {
	if side == Left {
		j.audit.left(key, r, vanished)
	}
	if j.margin != nil {
		j.margin(Margin{Key: key, Least: r.least})
	}
}

// pair sends a row with one of its stored partners. The two meet only with a delay of at least least.
func (j *Joiner) pair(side Side, key int32, r, partner *storedRow, least int64) {
	left, right := r, partner
	if side == Right {
		left, right = partner, r
	}
	if j.margin != nil {
		m := Margin{Key: key, Least: max(least, r.least, partner.least)}
		if j.margin(m); side == Right && j.pads(*left) { // without this pair, the left row is wrongly padded too
			m.Extra = true
			j.margin(m)
		}
	}
	r.matched, partner.matched = true, true
	p := Pair{Left: left.row, Right: right.row, Key: key, Cause: ByUpdate, passed: left.passed}
	if j.rules.rows == dataStreamRows || j.rules.rows == streamsRows {
		p.time = max(left.time, right.time)
	}
	j.audit.Pairs++
	j.send(p)
}

// padding returns the row that stands for a left one with no partner.
func (j *Joiner) padding(key int32, r storedRow, cause Cause) Pair {
	if j.margin != nil {
		j.margin(Margin{Key: key, Least: r.least})
	}
	return Pair{Left: r.row, Right: NoRow, Key: key, Cause: cause, passed: r.passed}
}

// offerSQL is how Flink SQL takes a row. It matches expired rows too, if they have
// not been swept yet, and its watermark is never before 1970.
func (j *Joiner) offerSQL(side Side, key int32, r storedRow) {
	other, watermark := &j.sides[1-side], max(j.watermark(), 0)
	lastPartner := span.Add(r.time, j.sides[side].reach)
	if lastPartner > other.expired {
		j.match(side, key, &r)
		other.expired = j.expiredBy(other, watermark)
		if s := other.shelves[key]; s != nil {
			j.sweep(s, other.expired)
		}
	}
	switch {
	case lastPartner > watermark:
		j.store(side, key, r)
	case side == Left && j.pads(r):
		j.send(j.padding(key, r, ByLateEvent))
		j.audit.left(key, r, padded)
	case side == Left:
		j.audit.left(key, r, vanished)
	}
}

func (j *Joiner) pads(r storedRow) bool { return j.join.outer() && !r.matched }

// expiredBy returns the latest time of a row that has expired at a watermark.
func (j *Joiner) expiredBy(s *joinSide, watermark int64) int64 {
	if t := span.Add(watermark, -s.life); t != span.Never && t != span.Always {
		return j.rules.eventTime(t)
	}
	return watermark
}

// match pairs a row with its stored partners.
func (j *Joiner) match(side Side, key int32, r *storedRow) {
	s := j.sides[1-side].shelves[key]
	if s == nil || r.nullKey {
		return
	}
	first, last := span.Add(r.time, j.sides[side].nearest), span.Add(r.time, j.sides[side].reach)
	for partner := range s.rows.between(first, last) {
		if partner.nullKey {
			continue
		}
		var least int64
		if j.margin != nil && j.rules.rows == sqlRows { // elsewhere a row is late before its partner has expired
			least = j.needsBefore(span.Add(partner.time, j.sides[1-side].life))
		}
		j.pair(side, key, r, partner, least)
	}
}

func (j *Joiner) store(side Side, key int32, r storedRow) {
	own := &j.sides[side]
	s := own.shelves[key]
	if s == nil {
		s = &shelf{side: side, key: key, timer: span.Never}
		own.shelves[key] = s
	}
	s.rows.add(r.time, r)
	j.hold(1)
	// Flink SQL keeps a timer that is set, even if this row expires sooner.
	if due := span.Add(r.time, own.life); s.timer == span.Never || due < s.timer && j.rules.rows != sqlRows {
		j.setTimer(s, due)
	}
}

func (j *Joiner) setTimer(s *shelf, due int64) {
	s.timer = due
	j.timers.Push(due, s)
}

func (j *Joiner) follow(_ int32, mark int64) {
	if j.tasks != nil || !j.mustSweep(mark) {
		return
	}
	watermark := j.watermark()
	for j.timers.Len() > 0 && j.timers.Next() <= watermark {
		due, s := j.timers.Pop()
		if due != s.timer {
			continue
		}
		own := &j.sides[s.side]
		own.expired = j.expiredBy(own, watermark)
		j.sweep(s, own.expired)
		if earliest, ok := s.rows.earliest(); ok {
			j.setTimer(s, span.Add(earliest, own.life))
		} else {
			s.timer = span.Never
			delete(own.shelves, s.key)
		}
	}
}

// sweep removes the rows up to a time, and pads those that call for it.
func (j *Joiner) sweep(s *shelf, expired int64) {
	s.rows.removeUntil(expired, func(r storedRow) {
		j.hold(-1)
		switch {
		case s.side == Right:
		case j.pads(r):
			j.release(func(cause Cause) Pair { return j.padding(s.key, r, cause) }, j.rangeEnd(r), j.patience)
			j.audit.left(s.key, r, padded)
		default:
			j.audit.left(s.key, r, vanished)
		}
	})
}

func (j *Joiner) rangeEnd(left storedRow) int64 { return span.Add(left.time, j.sides[Left].reach) }

// Finish ends the log and sums up the run. Flink pads the rows that are left, and
// Spark goes on holding them. Its only errors are the sorter's. Call it once.
func (j *Joiner) Finish() (JoinSummary, error) {
	j.end()
	j.finishStreams()
	for key, s := range j.sides[Left].shelves {
		s.rows.removeUntil(span.Never, func(r storedRow) {
			outcome := vanished
			if j.pads(r) {
				outcome = awaitsPadding
				j.waits.held(&j.tracker, j.rangeEnd(r), j.patience, 1)
			}
			j.audit.left(key, r, outcome)
		})
	}
	return j.audit.finish(j.summed())
}
