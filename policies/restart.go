package policies

import (
	"cmp"
	"maps"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// A restart reaches a job mostly as a change in when its events arrive, which package
// delays works out. This file has the rest: the job's clocks stand still while it is
// down, and Flink does not save its watermark.

// resume runs the job's clocks up to its stop, and starts them again at now.
func (t *tracker) resume(now int64) {
	t.runUntil(t.stopAt)
	t.stopAt, t.now = span.Never, max(t.now, now)
	if t.rules.forgets {
		t.mark, t.parts = t.rules.initial, newPartitions(len(t.delays), t.rules.initial)
		t.valve.forget()
	}
	t.startClocks(now)
	t.startRace()
	if t.batchAt != span.Never {
		t.planBatch()
	}
}

// A race is the one between a restarted job's reading and the first tick of its timer.
// If the whole of a small backlog is read first, none of it meets a watermark. The job is
// taken to lose the race. A tick does harm from the end of the first partition's backlog
// to the end of the last one's, and it is taken to come half way between the two.
type race struct {
	heard map[int32]bool
	// Of the records that were read, so many came before the newest partition's first.
	records, before int
}

func (t *tracker) startRace() {
	if t.period > 0 {
		t.race = &race{heard: map[int32]bool{}}
	}
}

// runRace brings the first tick forward once that point is reached, if the partitions to come are like those that were read.
func (t *tracker) runRace(e *Event) {
	r := t.race
	if !r.heard[e.Partition] {
		r.heard[e.Partition], r.before = true, r.records
	}
	if read := len(r.heard) - 1; read > 0 && 2*r.records*read >= (len(t.slots)+1)*r.before {
		t.startTicks(e.Arrival)
		t.tickAt = e.Arrival
	}
	r.records++
}

// A reopenedWindow had closed before a stop. The restored job did not know that, and made it anew.
type reopenedWindow struct {
	start, end int64
	key        int32
}

// reopen notes the windows that refused an event only by the mark from before the
// stop. The event still counts as lost, since it spoils a result and mends none.
func (m *Machine) reopen(e *Event, eventTime int64) {
	add := func(_, start, end int64) {
		if closes := span.Add(end, m.closeWait); closes > m.mark && closes <= m.tasks[0].mark {
			w := reopenedWindow{start, end, e.Key}
			c := m.reopened[w]
			c.add(e.Value)
			m.reopened[w] = c
		}
	}
	if ps, fixed := m.tasks[0].windows.(*panes); fixed {
		ps.each(eventTime, add)
	} else {
		add(0, eventTime, span.Add(eventTime, m.job.Window.Gap.Microseconds()))
	}
}

// sendReopened sends the reopened windows that a mark has passed.
func (m *Machine) sendReopened(mark int64) {
	for _, w := range slices.SortedFunc(maps.Keys(m.reopened), func(a, b reopenedWindow) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.key, b.key))
	}) {
		if span.Add(w.end, m.fireWait) <= mark {
			m.tasks[0].send(&cell{Aggregate: m.reopened[w], key: w.key, sent: 1}, w.start, w.end, ByRestart)
			m.book.SentAgain++
			delete(m.reopened, w)
		}
	}
}
