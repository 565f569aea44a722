package events

import (
	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/policies"
)

// A Route brings events from their topic to a job: through any backlog, and then
// through Kafka Streams' repartition.
type Route struct {
	job    policies.Job
	send   func(*Chunk)
	reader *delays.Reader[routed] // nil if the job keeps up
	tasks  *taskTable             // nil if it does not repartition
	lane   func(*routed) int32    // the queue of the backlog in which an event waits

	out   Chunk
	taken int32 // chunks so far
}

type routed struct {
	event policies.Event
	from  Origin
	chunk int32
}

// A taskTable remembers the task of each key.
type taskTable struct {
	keys  func() []string
	count int
	tasks []int32
}

func (t *taskTable) of(key int32) int32 {
	if int(key) >= len(t.tasks) {
		for _, text := range t.keys()[len(t.tasks):] {
			t.tasks = append(t.tasks, policies.TaskOf(text, t.count))
		}
	}
	return t.tasks[key]
}

// NewRoute starts the route of a fitted job, which hands its events on to send.
// With rekeyed, the topic is taken to be partitioned by the job's own key.
func (in *Input) NewRoute(job policies.Job, rekeyed bool, send func(*Chunk)) *Route {
	r := &Route{job: job, send: send, lane: func(e *routed) int32 { return e.event.Partition }}
	if job.Repartitions {
		r.tasks = &taskTable{keys: in.Keys, count: job.TaskCount()}
	}
	if !job.Backlogged() {
		return r
	}
	job.RecordBytes = in.RecordBytes(job)
	restart := job.Backlog()
	switch {
	case job.Traits().Tasks() && (rekeyed || !job.Repartitions) && job.Joins(): // a task takes the records of its two topics by their times
		restart.Partitions, r.lane = 1, func(*routed) int32 { return 0 }
	case rekeyed:
		restart.Partitions, r.lane = r.tasks.count, func(e *routed) int32 { return r.tasks.of(e.event.Key) }
	case job.Joins(): // each log has readers of its own, and Spark caps each apart
		restart.Partitions, restart.Readers = 2*max(job.Partitions, job.Join.RightPartitions), 2*max(job.Parallelism, 1)
		r.lane = func(e *routed) int32 { return 2*e.event.Partition + int32(e.from.Side) }
		restart.Sources = 2
	}
	r.reader = delays.NewReader(restart, r.read)
	return r
}

// Take takes the next events to reach the topic.
func (r *Route) Take(c *Chunk) {
	if r.reader == nil && r.tasks == nil {
		r.send(c)
		return
	}
	r.taken++
	for i := range c.Events {
		switch e := (routed{c.Events[i], c.Origin(i), r.taken}); {
		case e.event.Time == eventlog.NoTime:
		case r.reader == nil:
			r.read(e, e.event.Arrival)
		default:
			r.reader.Arrive(e, r.lane(&e), e.event.Arrival)
		}
	}
	r.flush()
}

func (r *Route) read(e routed, at int64) {
	if e.event.Arrival = at; e.chunk != r.taken {
		e.from.Index = -1
	}
	if r.tasks != nil {
		e.event.Partition = r.tasks.of(e.event.Key)
	}
	if r.out.add(e.event, e.from); len(r.out.Events) == chunkSize {
		r.flush()
	}
}

func (r *Route) flush() {
	r.send(&r.out)
	r.out.clear()
}

// Finish has the job read all that still waits.
func (r *Route) Finish() {
	if r.reader != nil {
		r.taken++
		r.reader.Finish()
		r.flush()
	}
}
