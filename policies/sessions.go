package policies

import (
	"github.com/latelab/latelab/internal/heap"
	"github.com/latelab/latelab/internal/span"
)

// sessions holds a task's session windows.
type sessions struct {
	*task
	gap, longest int64
	keys         map[int32]*sessionKey
	timers       heap.Queue[*session]
	waiting      []*sessionKey // keys with events for the backfill
	recalled     recalled      // from a spill
}

// A sessionKey is the state of one key.
type sessionKey struct {
	key  int32
	open sortedList[*session] // by start
	// closedTo is the last instant that would join a closed session.
	closedTo int64
	sessionHistory
}

// An extent is the times of a session's first and last events.
type extent struct{ first, last int64 }

type session struct {
	extent
	cell
	owner *sessionKey // nil once it has closed or merged into another
	fired bool
	timer int64 // when its entry in the queue is due; any other entry is stale
}

func newSessions(t *task) *sessions {
	ss := &sessions{task: t, gap: t.job.Window.Gap.Microseconds(), longest: span.Never, keys: map[int32]*sessionKey{}}
	if t.job.MaxSession > 0 {
		ss.longest = t.job.MaxSession.Microseconds()
	}
	return ss
}

// end returns the end of a session's span, which the mark is held against.
func (ss *sessions) end(x extent) int64 {
	return min(span.Add(x.last, ss.gap), span.Add(x.first, ss.longest))
}

// reach returns the last instant that would join a session.
func (ss *sessions) reach(x extent) int64 {
	return min(span.Add(x.last, ss.gap-ss.rules.session.apart), span.Add(span.Add(x.first, ss.longest), -1))
}

// reportedEnd returns the end that the engine gives a session's results.
func (ss *sessions) reportedEnd(x extent) int64 {
	if ss.rules.session.inclusive {
		return x.last
	}
	return ss.end(x)
}

func (ss *sessions) state(key int32) *sessionKey {
	k := ss.keys[key]
	if k == nil {
		k = &sessionKey{key: key, closedTo: span.Always}
		ss.keys[key] = k
	}
	return k
}

// neighbours returns the open sessions that an event at t would join, earliest
// first and then nil, and the extent of them all together.
func (ss *sessions) neighbours(k *sessionKey, t int64) (joined [2]*session, x extent) {
	before, after := k.open.around(t)
	x, n := extent{t, t}, 0
	if before != nil && t <= ss.reach(before.extent) {
		x = extent{before.first, max(t, before.last)}
		joined[0], n = before, 1
	}
	if after != nil && after.first <= ss.reach(x) && after.last < span.Add(x.first, ss.longest) {
		x.last = after.last
		joined[n] = after
	}
	return joined, x
}

func (ss *sessions) add(key int32, t int64, value float64) (taken, missed int) {
	r, k := &ss.rules.session, ss.state(key)
	joined, merged := ss.neighbours(k, t)
	judged, wait := merged, ss.closeWait
	if r.judgedAlone {
		judged = extent{t, t}
	}
	if r.inclusive {
		wait++
	}
	expired := ss.passed(ss.end(judged), wait)
	if ss.margin != nil {
		ss.margin(Margin{Key: key, Least: ss.needs(ss.mark, span.Add(ss.end(judged), wait), ss.job.Delay())})
	}
	rejoins := r.remembered && t <= k.closedTo
	ss.remember(k, t, value, expired || rejoins)
	if ss.log != nil {
		ss.log.judgedSession(ss, judged, merged, expired, rejoins, k.closedTo)
	}
	if expired || rejoins {
		return 0, 1
	}

	s := ss.merge(k, joined, merged)
	s.add(value)
	if ss.log != nil {
		ss.log.changed(ss.task, &s.cell, s.first, ss.reportedEnd(s.extent), stateOf(&s.cell))
	}
	// A session that is to close at once still takes the usual way out.
	s.fired = ss.fireWait < ss.closeWait && ss.passed(ss.end(merged), ss.fireWait)
	switch {
	case ss.eager:
		ss.sendSession(s, ByUpdate)
	case s.fired:
		if s.sent == 0 {
			ss.ready(ss.end(merged), 1, ByLateEvent)
		}
		ss.sendSession(s, ByLateEvent)
	}
	ss.schedule(s)
	return 1, 0
}

// merge makes one session, of extent x, out of those that an event joins.
func (ss *sessions) merge(k *sessionKey, joined [2]*session, x extent) *session {
	s, second := joined[0], joined[1]
	if s == nil {
		s = &session{extent: x, cell: cell{key: k.key}, owner: k, timer: span.Never}
		k.open.add(x.first, s)
		ss.held++
		return s
	}
	s.sent = ss.supersede(*s, x)
	if second != nil {
		s.sent = max(s.sent, ss.supersede(*second, x))
		s.merge(second.Aggregate)
		ss.drop(second)
	}
	if s.first != x.first {
		k.open.remove(s.first)
		k.open.add(x.first, s)
	}
	s.extent = x
	return s
}

// drop takes a session out of the state.
func (ss *sessions) drop(s *session) {
	s.owner.open.remove(s.first)
	s.owner = nil
	ss.held--
}

// supersede deals with the last result of a session that becomes part of x. It
// returns the revision that x inherits, which is 0 unless its bounds are the same.
func (ss *sessions) supersede(old session, x extent) int32 {
	same := old.first == x.first && ss.reportedEnd(old.extent) == ss.reportedEnd(x)
	how := ss.rules.session.withdraw
	if old.sent > 0 && (how == withdrawMoved && !same || how == withdrawAll && x.first != x.last) {
		old.Aggregate = Aggregate{}
		ss.sendSession(&old, ByMerge)
	}
	if same {
		return old.sent
	}
	// Where sessions are cut, a backfill can bring withdrawn bounds back.
	if old.sent > 0 && (old.Count > 0 || ss.job.MaxSession > 0) {
		ss.leave(&old)
	}
	if ss.log != nil {
		ss.log.changed(ss.task, &old.cell, old.first, ss.reportedEnd(old.extent), WindowMerged)
	}
	return 0
}

func (ss *sessions) sendSession(s *session, cause Cause) {
	ss.send(&s.cell, s.first, ss.reportedEnd(s.extent), cause)
}

// next returns the mark at which a session next fires or closes.
func (ss *sessions) next(s *session) int64 {
	if s.fired {
		return span.Add(ss.end(s.extent), ss.closeWait)
	}
	return span.Add(ss.end(s.extent), ss.fireWait)
}

// schedule makes sure that a session is looked at in time. A timer that is too
// early is left alone, as a busy session would move it with every event.
func (ss *sessions) schedule(s *session) {
	if due := ss.next(s); due < s.timer || s.timer == span.Never {
		s.timer = due
		ss.timers.Push(due, s)
		ss.due = ss.timers.Next()
	}
}

func (ss *sessions) sweep(cause Cause) {
	for ss.timers.Len() > 0 && ss.timers.Next() <= ss.mark {
		due, s := ss.timers.Pop()
		if s.owner == nil || due != s.timer {
			continue
		}
		s.timer = span.Never
		if due == ss.next(s) {
			ss.expire(s, cause)
		}
		if s.owner != nil {
			ss.schedule(s)
		}
	}
	ss.due = ss.timers.Next()
}

// expire fires a session whose time has come, and closes it if it may.
func (ss *sessions) expire(s *session, cause Cause) {
	if !s.fired {
		s.fired = true
		ss.ready(ss.end(s.extent), 1, cause)
		if !ss.eager {
			ss.sendSession(s, cause)
		}
	}
	if !ss.passed(ss.end(s.extent), ss.closeWait) {
		return
	}
	if ss.log != nil {
		ss.log.changed(ss.task, &s.cell, s.first, ss.reportedEnd(s.extent), WindowClosed)
	}
	ss.leave(s)
	s.owner.closedTo = max(s.owner.closedTo, ss.reach(s.extent))
	ss.drop(s)
}

func (ss *sessions) unsent(visit func(end int64, n int)) {
	for _, k := range ss.keys {
		for s := range k.open.all() {
			if !(*s).fired {
				visit(ss.end((*s).extent), 1)
			}
		}
	}
}

// sendChanged has nothing to do: no engine with micro-batches updates sessions.
func (ss *sessions) sendChanged() {}
