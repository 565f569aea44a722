package delays

import (
	"math"
	"time"
)

// fetchBytes is Kafka's max.partition.fetch.bytes.
const fetchBytes = 1 << 20

// A Restart is the delay of a job that is behind its topic. It reads nothing from
// Stop until Start, and then reads its backlog a megabyte of one partition at a time,
// the partitions in turn. So an orderly topic reaches it far out of order.
type Restart struct {
	// Stop and Start are microseconds since the Unix epoch. A Start of math.MaxInt64 is when the last record has arrived.
	Stop, Start int64
	Partitions  int
	// Readers share the partitions out in turn, and read side by side. 0 means one.
	Readers     int
	RecordBytes int
	Rate        int // records a second, over all readers

	// With a Trigger, the job reads in micro-batches at its multiples, as Spark does. Each
	// takes all that waits, or MaxOffsets records, shared in proportion to what each partition has.
	Trigger    time.Duration
	MaxOffsets int
	// Sources share the partitions out in turn, and each has MaxOffsets to itself. 0 means one.
	Sources int
}

// A Reader puts records of any type through a [Restart].
type Reader[T any] struct {
	Restart
	read    func(record T, at int64)
	queues  []queue[T]
	waiting int

	now     float64 // in microseconds after Start
	turn    int     // of the readers
	fetches []fetch // one for each reader
	last    int64   // arrival
	batchAt int64   // the next micro-batch
}

// A fetch is the partition that a reader is on, and how many records it has left of it.
type fetch struct{ partition, left int }

// NewReader starts a job, which calls read for each record, in order, with the moment at which it gets it.
func NewReader[T any](r Restart, read func(record T, at int64)) *Reader[T] {
	r.Partitions = max(r.Partitions, 1)
	r.Readers = min(max(r.Readers, 1), r.Partitions)
	reader := &Reader[T]{Restart: r, read: read, queues: make([]queue[T], r.Partitions), fetches: make([]fetch, r.Readers), batchAt: math.MinInt64}
	for i := range reader.fetches {
		reader.fetches[i].partition = i - r.Readers
	}
	return reader
}

// Arrive takes the next record to reach the topic.
func (r *Reader[T]) Arrive(record T, partition int32, at int64) {
	r.last = at
	down := r.Stop <= at && at < r.Start
	if !down {
		r.readUntil(at)
	}
	if !down && r.waiting == 0 && r.MaxOffsets == 0 {
		r.read(record, at)
		return
	}
	if r.waiting == 0 && r.Trigger > 0 {
		r.batchAt = r.triggerAfter(at)
	}
	r.queues[partition].push(record)
	r.waiting++
}

// Finish reads all that is left.
func (r *Reader[T]) Finish() {
	if r.Start == math.MaxInt64 {
		r.Start = r.last + 1
	}
	r.readUntil(math.MaxInt64)
}

func (r *Reader[T]) triggerAfter(t int64) int64 {
	period := r.Trigger.Microseconds()
	return t - (t%period+period)%period + period
}

func (r *Reader[T]) readUntil(limit int64) {
	for r.waiting > 0 && r.Trigger > 0 && r.batchAt <= limit {
		if r.Stop < r.batchAt && r.batchAt <= r.Start { // it would run while the job is down
			r.batchAt = r.triggerAfter(r.Start)
			continue
		}
		r.readBatch()
	}
	for r.waiting > 0 && r.Trigger == 0 && r.Start+int64(r.now) <= limit {
		r.readOne()
	}
}

func (r *Reader[T]) readBatch() {
	totals := make([]int, max(r.Sources, 1))
	for partition, queue := range r.queues {
		totals[partition%len(totals)] += queue.length
	}
	for partition, queue := range r.queues {
		share, total := queue.length, totals[partition%len(totals)]
		if r.MaxOffsets > 0 && total > r.MaxOffsets && share > 0 {
			share = max(int(float64(r.MaxOffsets)*(float64(share)/float64(total))), 1)
		}
		for range share {
			r.take(partition, r.batchAt-1)
		}
	}
	r.batchAt += r.Trigger.Microseconds()
}

// readOne has the next reader take a record, if any of its partitions has one.
func (r *Reader[T]) readOne() {
	own := r.turn
	f := &r.fetches[own]
	r.turn = (r.turn + 1) % r.Readers
	for tries := 0; f.left == 0; tries += r.Readers {
		if tries >= r.Partitions {
			return
		}
		if f.partition += r.Readers; f.partition >= r.Partitions {
			f.partition = own
		}
		f.left = min(r.queues[f.partition].length, max(fetchBytes/r.RecordBytes, 1))
	}
	f.left--
	r.take(f.partition, r.Start+int64(r.now))
	r.now += 1e6 / float64(r.Rate)
}

func (r *Reader[T]) take(partition int, at int64) {
	r.waiting--
	r.read(r.queues[partition].pop(), at)
}

// A queue holds its records in blocks, so that a long backlog is not copied as it grows.
type queue[T any] struct {
	blocks [][]T
	length int
}

func (q *queue[T]) push(record T) {
	const fewest, most = 16, 4096
	if n := len(q.blocks); n == 0 || len(q.blocks[n-1]) == cap(q.blocks[n-1]) {
		q.blocks = append(q.blocks, make([]T, 0, min(max(q.length, fewest), most)))
	}
	last := &q.blocks[len(q.blocks)-1]
	*last, q.length = append(*last, record), q.length+1
}

func (q *queue[T]) pop() T {
	record := q.blocks[0][0]
	if q.blocks[0], q.length = q.blocks[0][1:], q.length-1; cap(q.blocks[0]) == 0 {
		q.blocks[0], q.blocks = nil, q.blocks[1:]
	}
	return record
}
