package policies

import (
	"cmp"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// A stage is the windows that follow a join or a deduplication. They have no watermark
// of their own, and take the one that the stage before passes on. Kafka Streams passes
// none on, so there they keep a stream time from the rows that reach them.
type stage struct {
	operator // the stage before
	before   *tracker
	windows  *Machine
	held     int64 // how far the stage before holds its watermark back
	hooks    Hooks
	batch    *batchTwin // may be nil
	task     int32      // in Kafka Streams, that of the event in hand
}

// startWindows makes the windows of a staged job.
func (r *Runner) startWindows(h Hooks) (_ *stage, err error) {
	j := r.job
	windows := Job{Engine: j.Engine, Window: j.Window, Zone: j.Zone, Watermark: j.Watermark, Lateness: j.Lateness, Emit: j.Emit}
	if j.Traits().Tasks() {
		windows.Partitions = j.TaskCount()
		if h.GroupTask != nil {
			windows.Partitions = cmp.Or(j.Tasks, windows.Partitions)
		}
	}
	if h.CompareWindows {
		if r.batch, err = newBatchTwin(j); err != nil {
			return nil, err
		}
	}
	if r.machine, err = NewMachine(windows, h.Result); err != nil {
		return nil, err
	}
	r.machine.Placeholders(h.Placeholder)
	r.machine.Forget()
	r.machine.book.onWrong = h.Wrong
	return &stage{windows: r.machine, batch: r.batch, held: j.HeldBack().Microseconds(), hooks: h}, nil
}

// HeldBack returns how far a join holds back the watermark that it passes on. Flink SQL
// and Spark stamp a row with its left event's time, and so wait for the longest that
// either side is kept. The others stamp it with the later of the two, which is never late.
func (j Job) HeldBack() time.Duration {
	switch kept := max(j.Join.Upper, -j.Join.Lower); {
	case j.Joins() && j.Traits().rows == sqlRows:
		return max(kept, 0)
	case j.Joins() && j.Traits().rows == sparkRows:
		return max(kept+time.Millisecond, 0)
	}
	return 0
}

// attach puts the stage between a tracker and its operator.
func (s *stage) attach(before *tracker) {
	s.before, s.operator, before.operator = before, before.operator, s
}

func (s *stage) pairs(also func(Pair)) func(Pair) {
	return func(p Pair) {
		if s.take(p.Left, p.passed); also != nil {
			also(p)
		}
	}
}

func (s *stage) sents(also func(Sent)) func(Sent) {
	return func(sent Sent) {
		if s.take(sent.Row, sent.passed); also != nil {
			also(sent)
		}
	}
}

// take hands a row of the stage before to the windows.
func (s *stage) take(row int64, p passed) {
	m := s.catchUp()
	var fate Fate
	watermark := m.shown(m.tasks[0].mark)
	if m.rules.Tasks() {
		e := Event{Time: p.time, Arrival: m.now, Value: p.value, Key: p.group, NullKey: p.nullGroup, Partition: s.task}
		if s.hooks.GroupTask != nil {
			e.Partition = s.hooks.GroupTask(p.group)
		}
		fate, watermark = m.Push(e)
	} else {
		fate = m.tasks[0].offer(p.group, p.time, p.value)
		m.peak = max(m.peak, m.held)
		m.book.count(fate)
	}
	if s.batch != nil {
		s.batch.reached(p, fate)
	}
	if fate >= PartlyLost && s.hooks.Refused != nil {
		s.hooks.Refused(row, fate, watermark)
	}
}

// catchUp sets the windows' clock by that of the stage before.
func (s *stage) catchUp() *Machine {
	m := s.windows
	m.started, m.now, m.batch = true, s.before.now, s.before.batch
	m.book.waits.arrived(&m.tracker)
	return m
}

// follow lets the stage before send what the mark releases, and only then passes the mark on.
func (s *stage) follow(task int32, mark int64) {
	s.task = task
	s.operator.follow(task, mark)
	if m := s.catchUp(); mark != span.Never && mark != m.rules.initial && !m.rules.Tasks() {
		m.mark = max(m.mark, span.Add(mark, -s.held))
		m.tasks[0].advance(m.mark, ByWatermark)
	}
}

func (s *stage) endBatch() {
	s.operator.endBatch()
	s.catchUp().endBatch()
}
