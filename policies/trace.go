package policies

import (
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// A Step is one event's way through a [Machine], with all that followed before
// the next event came: timeouts, micro-batches and backfills.
type Step struct {
	// Before is the watermark that the event met, and After is where that
	// watermark then stood. math.MinInt64 means none yet, and [Never] the end.
	Before, After int64
	Fate          Fate
	// Reason gives the comparisons that decided the fate, with their numbers.
	Reason  string
	Windows []Placement    // the event's windows, earliest first
	Changes []WindowChange // in order; a window's last one is its state
	Results []Result
	Rows    int // that a join or a deduplication sent
}

// A Placement is a window that an event belongs in.
type Placement struct {
	Start, End int64
	Taken      bool
}

// A WindowChange gives a window's new state and contents.
type WindowChange struct {
	Key, Task  int32
	Start, End int64
	State      WindowState
	Count      int64
}

// A WindowState is a stage in a window's life.
type WindowState string

// The states of a window.
const (
	WindowOpen    WindowState = "open"    // it holds events and has sent nothing
	WindowFired   WindowState = "fired"   // it has sent one result
	WindowRevised WindowState = "revised" // it has sent more
	WindowClosed  WindowState = "closed"  // it takes no more events
	WindowMerged  WindowState = "merged"  // it has become part of a session with other bounds
)

func stateOf(c *cell) WindowState {
	return [...]WindowState{WindowOpen, WindowFired, WindowRevised}[min(c.sent, 2)]
}

// Trace runs a job on events in order of arrival, and explains it. It returns
// a step for each event, and one more with what the end of the log brought.
// spell writes the instants in each reason; nil means RFC 3339.
func Trace(job Job, events []Event, spell func(instant int64) string) ([]Step, Summary, error) {
	log := &tracer{spell: spell}
	if spell == nil {
		log.spell = span.Stamp
	}
	m, err := NewMachine(job, log.sent)
	if err != nil {
		return nil, Summary{}, err
	}
	m.log, m.lane, log.machine = log, nil, m

	steps := make([]Step, len(events)+1)
	for i, e := range events {
		if e.Key < 0 || e.Partition < 0 || job.Partitions > 1 && int(e.Partition) >= max(job.Partitions, job.TaskCount()) {
			return nil, Summary{}, fmt.Errorf("event %d has key %d and partition %d of %d: number both from 0", i, e.Key, e.Partition, job.Partitions)
		}
		step := &steps[i]
		log.step, log.compared = step, nil
		if e.Filtered {
			step.Before, step.Reason = m.shown(m.taskOf(e.Partition).mark), m.filterReason()
			m.overhear(&e)
		} else {
			step.Fate, step.Before = m.Push(e)
			slices.Reverse(step.Windows)
			step.Reason = log.reason(e)
		}
		if i+1 < len(events) {
			m.wake(&events[i+1])
		}
		step.After = m.shown(m.taskOf(e.Partition).mark)
	}
	last := &steps[len(events)]
	log.step, last.Before = last, m.shown(m.mark)
	summary := m.Finish()
	last.After, last.Reason = m.ending()
	return steps, summary, nil
}

// A tracer writes down what a machine does. It decides nothing.
type tracer struct {
	machine  *Machine
	spell    func(int64) string
	step     *Step
	compared func() string // the comparison behind a session's decision
}

func (l *tracer) judged(start, end int64, taken bool) {
	l.step.Windows = append(l.step.Windows, Placement{start, end, taken})
}

func (l *tracer) judgedSession(ss *sessions, judged, merged extent, expired, rejoins bool, closedTo int64) {
	placed := merged
	if expired || rejoins {
		placed = judged
	}
	l.judged(placed.first, ss.reportedEnd(placed), !expired && !rejoins)
	l.compared = func() string {
		switch r := ss.rules.session; {
		case rejoins && !expired:
			return fmt.Sprintf("it would join a session that has closed, which reaches to %s", l.spell(closedTo))
		case r.inclusive:
			return l.limit(fmt.Sprintf("last event %s + gap %s", l.spell(judged.last), span.Exact(ss.job.Window.Gap)), true, expired)
		case r.judgedAlone:
			return l.limit(fmt.Sprintf("event time %s + gap %s", l.spell(judged.last), span.Exact(ss.job.Window.Gap)), false, expired)
		}
		return l.limit("session end "+l.spell(ss.end(judged)), ss.rules.past > 0, expired)
	}
}

func (l *tracer) changed(t *task, c *cell, start, end int64, state WindowState) {
	l.step.Changes = append(l.step.Changes, WindowChange{c.key, t.id, start, end, state, c.Count})
}

func (l *tracer) sent(r *Result) {
	state := WindowFired
	switch {
	case r.Count == 0:
		state = WindowMerged
	case r.Revision > 0:
		state = WindowRevised
	}
	l.step.Results = append(l.step.Results, *r)
	l.step.Changes = append(l.step.Changes, WindowChange{r.Key, r.Task, r.Start, r.End, state, r.Count})
}

// unjudged says why an event was not held against the mark, or returns "".
func (t *tracker) unjudged(e Event, step *Step, spell func(int64) string) string {
	switch {
	case step.Fate == SetAside && t.skips(&e):
		return "its key is null, so " + t.rules.Title + " skips it"
	case step.Fate == SetAside:
		return fmt.Sprintf("event time %s > arrival %s + limit %s", spell(t.rules.eventTime(e.Time)), spell(t.now), span.Exact(span.Duration(t.maxAhead)))
	case step.Before == t.shown(t.rules.initial) && step.Fate == OnTime:
		return "there is no " + t.rules.markName + " yet"
	}
	return ""
}

// reason explains the fate of the event that has just been pushed.
func (l *tracer) reason(e Event) string {
	m, step := l.machine, l.step
	e.Time = m.rules.eventTime(e.Time) // so that each inequality holds as it is written
	behind, ahead := "<", "≥"
	if m.rules.shown < 0 {
		behind, ahead = "≤", ">"
	}
	switch why := m.unjudged(e, step, l.spell); {
	case why != "":
		return why
	case step.Fate == OnTime:
		return fmt.Sprintf("event time %s %s %s", l.spell(e.Time), ahead, l.mark())
	case step.Fate == AcceptedLate:
		return fmt.Sprintf("event time %s %s %s, but %s", l.spell(e.Time), behind, l.mark(), l.window(0))
	case step.Fate == PartlyLost:
		i := slices.IndexFunc(step.Windows, func(p Placement) bool { return p.Taken })
		return l.window(i-1) + ", but " + l.window(i)
	}
	return l.window(len(step.Windows) - 1)
}

// window spells the comparison by which one of the step's windows took or refused its event.
func (l *tracer) window(i int) string {
	if l.compared != nil {
		return l.compared()
	}
	p := l.step.Windows[i]
	return l.limit("window end "+l.spell(p.End), l.machine.rules.past > 0, !p.Taken)
}

// limit holds the watermark against an end plus the lateness, in the engine's own terms.
func (l *tracer) limit(end string, strict, closed bool) string {
	r := &l.machine.rules
	if r.shown < 0 {
		end += " − " + span.Exact(span.Duration(-r.shown))
	}
	if r.latenessName != "" {
		end += " + " + r.latenessName + " " + span.Exact(l.machine.job.Lateness)
	}
	sign := "<"
	switch {
	case strict && closed:
		sign = ">"
	case strict:
		sign = "≤"
	case closed:
		sign = "≥"
	}
	return l.mark() + " " + sign + " " + end
}

func (l *tracer) mark() string { return l.machine.rules.markName + " " + l.spell(l.step.Before) }
