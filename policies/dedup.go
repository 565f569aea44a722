package policies

import (
	"encoding/binary"

	"github.com/latelab/latelab/internal/heap"
	"github.com/latelab/latelab/internal/span"
)

// A Dedup sends one row for each id, which is an event's key. The row that a
// batch job keeps is the first copy: in Flink SQL the one with the earliest event
// time, and in Spark the first to arrive.
type Dedup struct {
	Columns string // that make the id; empty if the job has no deduplication
	// ByTime says that the event time is among them, which package stream works out.
	// In Spark it is dropDuplicates
	// then, and otherwise dropDuplicatesWithinWatermark.
	ByTime bool
}

// Sent is one row of a deduplication's output.
type Sent struct {
	Row   int64 // by the number that was pushed with it
	Key   int32
	At    int64 // when it was sent, on the clock of arrivals
	Batch int64 // the micro-batch that sent it, in Spark
	// Cause is [ByUpdate] in Spark. Flink SQL waits for the watermark or the end of the log.
	Cause Cause

	passed
}

// A DedupSummary tells how a [Deduplicator] fared on a whole log.
type DedupSummary struct {
	RowSummary

	RepeatsSent int64 // rows sent that are not the first copy of their id; the same as Wrong
	FirstsLost  int64 // first copies that were not sent; the same as Lacking
	Absent      int64 // the ids among those of which no copy was sent at all
}

// A Deduplicator runs one [Dedup].
type Deduplicator struct {
	rowJob[Sent]
	dedup Dedup
	delay int64

	// seen holds the ids in state, with the times of the copies that were sent. Flink SQL never forgets one.
	seen map[rowID]int64
	// waiting holds the earliest copy of each id that Flink SQL has yet to send.
	waiting map[rowID]copyOf
	timers  heap.Queue[rowID] // by the watermark at which an id is sent, or in Spark forgotten
	data    []byte
}

type rowID struct{ key, time int64 }

type copyOf struct {
	passed
	turn, row      int64
	least, arrival int64 // see notesMargins
}

// NewDeduplicator starts a deduplication. It calls emit, which may be nil, for each row
// that is sent on. The sorter keeps what a batch job needs; nil keeps that in memory.
func NewDeduplicator(job Job, sorter Sorter, emit func(Sent)) (*Deduplicator, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	d := &Deduplicator{dedup: job.Dedup, delay: job.Watermark.Microseconds(), seen: map[rowID]int64{}, waiting: map[rowID]copyOf{}}
	d.start(job, d, sorter, job.input())
	if emit != nil {
		d.emit = func(s Sent, at, batch int64) {
			s.At, s.Batch = at, batch
			emit(s)
		}
	}
	return d, nil
}

// Push takes the next row to arrive, with a number of the caller's choice. It returns
// the row's fate and the watermark that it met. The fate says only whether the
// row was late: a repeat that is removed in the usual way is [OnTime].
func (d *Deduplicator) Push(row int64, e Event) (fate Fate, watermark int64) {
	t, fate := d.judge(&e, true)
	watermark = d.watermark()
	id, c := rowID{key: int64(e.Key)}, copyOf{passed: passedOf(&e, t), turn: d.summary.Events, row: row}
	if d.dedup.ByTime {
		id.time = t
	}
	if d.notesMargins() {
		c.least, c.arrival = d.needsFor(t, fate), d.now
	} else if d.margin != nil {
		d.measure(id, t, fate)
	}
	switch _, seen := d.seen[id]; {
	case fate >= Discarded || seen:
		d.note(id, c, false)
	case d.rules.rows == sparkRows:
		d.sendFirst(id, c)
	default:
		d.keepEarliest(id, c)
	}
	if fate != SetAside {
		d.hear(t, e.Partition)
	}
	return fate, watermark
}

// notesMargins reports whether margins wait in the notes until the log ends. Where all copies
// have one time, only the first decides what is lost, and the notes show which that is.
func (d *Deduplicator) notesMargins() bool { return d.margin != nil && d.dedup.ByTime }

// measure reports the delay that a first copy needs to be sent, or a repeat to be known for one.
func (d *Deduplicator) measure(id rowID, t int64, fate Fate) {
	m := Margin{Key: int32(id.key), Least: d.needsFor(t, fate)}
	first, seen := d.seen[id]
	rival, waits := d.waiting[id]
	switch {
	case !seen && !waits:
		d.margin(m)
	case waits && t < rival.time: // without it, the rival is sent in its place
		m.Extra = true
		d.margin(m)
		d.margin(m)
	case seen && d.rules.rows == sparkRows:
		if forgotten := d.needsBefore(first) / 2; forgotten > m.Least { // the delay holds the mark back, and keeps the id as long again
			d.margin(Margin{Key: m.Key, Least: forgotten, Extra: true})
		}
	}
}

// sendFirst is how Spark takes a row whose id it does not hold.
func (d *Deduplicator) sendFirst(id rowID, c copyOf) {
	expires := c.time
	if !d.dedup.ByTime {
		expires = span.Add(expires, d.delay)
	}
	d.seen[id] = c.time
	d.hold(1)
	d.timers.Push(expires, id)
	d.send(Sent{Row: c.row, Key: int32(id.key), Cause: ByUpdate, passed: c.passed})
	d.note(id, c, true)
}

// keepEarliest is how Flink SQL takes a row whose id it has not sent.
func (d *Deduplicator) keepEarliest(id rowID, c copyOf) {
	switch rival, waits := d.waiting[id]; {
	case !waits:
		d.hold(1)
	case rival.time <= c.time:
		d.note(id, c, false)
		return
	default:
		d.note(id, rival, false)
	}
	d.waiting[id] = c
	d.timers.Push(c.time, id)
}

func (d *Deduplicator) follow(_ int32, mark int64) {
	if !d.mustSweep(mark) {
		return
	}
	for d.timers.Len() > 0 && d.timers.Next() <= d.watermark() {
		_, id := d.timers.Pop()
		if d.rules.rows == sparkRows {
			delete(d.seen, id)
			d.hold(-1)
		} else if c, waits := d.waiting[id]; waits {
			delete(d.waiting, id)
			d.seen[id] = c.time
			d.release(func(cause Cause) Sent { return Sent{Row: c.row, Key: int32(id.key), Cause: cause, passed: c.passed} }, c.time, d.patience())
			d.note(id, c, true)
		}
	}
}

// patience is how long a row may wait before it has stalled. A deduplication has no
// window to allow for the usual lag of its rows, so it gets a minute.
func (d *Deduplicator) patience() int64 { return Patience(60_000*millisecond, d.delay) }

// note keeps what became of a copy, behind bytes that sort first for the first copy of an id.
func (d *Deduplicator) note(id rowID, c copyOf, sent bool) {
	const signBit = 1 << 63
	d.data = d.data[:0]
	if d.rules.rows == sqlRows {
		d.data = binary.BigEndian.AppendUint64(d.data, uint64(c.time)^signBit)
	}
	d.data = binary.BigEndian.AppendUint64(d.data, uint64(c.turn))
	if d.notesMargins() {
		d.data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(d.data, uint64(c.least)), uint64(c.arrival))
	}
	if d.data = append(d.data, 0); sent {
		d.data[len(d.data)-1] = 1
	}
	d.sorter.Add(id.key, id.time, d.data)
}

// Finish ends the log and sums up the run. Its only errors are the sorter's. Call it once.
func (d *Deduplicator) Finish() (DedupSummary, error) {
	d.end()
	s := DedupSummary{RowSummary: d.summed()}
	var (
		current rowID
		first   []byte // the note of its first copy
		sent    int64  // its copies that were sent
	)
	book := func() {
		if len(first) == 0 {
			return
		}
		firstSent := int64(first[len(first)-1])
		if d.notesMargins() {
			least, arrival := first[len(first)-1-2*8:], first[len(first)-1-8:] // before the byte that says if it was sent
			d.margin(Margin{Key: int32(current.key), Least: int64(binary.BigEndian.Uint64(least)), At: int64(binary.BigEndian.Uint64(arrival))})
		}
		s.BatchRows++
		s.FirstsLost += 1 - firstSent
		s.RepeatsSent += sent - firstSent
		if sent == 0 {
			s.Absent++
		}
		first, sent = first[:0], 0
	}
	err := d.sorter.Each(func(key, t int64, data []byte) {
		if id := (rowID{key, t}); id != current {
			book()
			current = id
		}
		if len(first) == 0 || string(data) < string(first) {
			first = append(first[:0], data...)
		}
		sent += int64(data[len(data)-1])
	})
	book()
	s.Lacking, s.Wrong = s.FirstsLost, s.RepeatsSent
	return s, err
}
