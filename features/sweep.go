package features

import (
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// A window holds the events with cutoff − start ≤ time < cutoff − end, in
// microseconds. A start of 0 takes all history.
type window struct {
	start, end int64
	inclusive  bool // end has been moved by a microsecond, to take in the events on it
}

func (f Feature) window() window {
	w := window{end: f.Ago.Microseconds(), inclusive: f.Inclusive}
	if f.Over > 0 {
		w.start = w.end + f.Over.Microseconds()
	}
	if f.Inclusive {
		w.end--
	}
	return w
}

// history returns the window of all that is known at the cutoff.
func (w window) history() window { return Feature{Inclusive: w.inclusive}.window() }

// A sweep lists the events that enter and leave a window at each step, which is
// the index of a cutoff.
type sweep struct {
	history History
	cutoffs []int64
	window  window

	// Event i is counted from step admitted[i], and until retired[i] if there is
	// one. Events that come after the last window are left out.
	admitted, retired []int32
	admittedEnd       int64 // the window's end that they are for
	earliest          int32 // the least of admitted
	stale             bool  // they are another history's

	enter, leave moves
	changes      []int32
	scratch      []int32
}

// moves lists events by step.
type moves struct {
	events, steps []int32 // as added
	from          []int32 // the events of step j are events[from[j]:from[j+1]]
	spare         []int32
}

// reset makes room for so many events.
func (m *moves) reset(events int) {
	m.events, m.steps = slices.Grow(m.events[:0], events), slices.Grow(m.steps[:0], events)
}

// sort groups the events by step, of which there are so many. They are mostly in order already.
func (m *moves) sort(steps int) {
	m.from = zeroed(m.from, steps+2)
	if slices.IsSorted(m.steps) {
		at := 0
		for step := range steps {
			for at < len(m.steps) && int(m.steps[at]) == step {
				at++
			}
			m.from[step+1] = int32(at)
		}
		return
	}
	// A counting sort, which moves each start in from one place down.
	for _, step := range m.steps {
		m.from[step+2]++
	}
	for j := 1; j < len(m.from); j++ {
		m.from[j] += m.from[j-1]
	}
	m.spare = slices.Grow(m.spare[:0], len(m.events))[:len(m.events)]
	for k, event := range m.events {
		at := &m.from[m.steps[k]+1]
		m.spare[*at] = event
		*at++
	}
	m.events, m.spare = m.spare, m.events
}

func (m *moves) at(step int) []int32 { return m.events[m.from[step]:m.from[step+1]] }

func (s *sweep) begin(h History, cutoffs []int64) { s.history, s.cutoffs, s.stale = h, cutoffs, true }

// admit finds the steps that count each event, in windows with this end.
func (s *sweep) admit(end int64) {
	if !s.stale && s.admittedEnd == end {
		return
	}
	h, cutoffs := &s.history, s.cutoffs
	admitted, earliest, next := slices.Grow(s.admitted[:0], len(h.Times)), len(cutoffs), 0
	s.retired, s.admittedEnd, s.stale = s.retired[:0], end, false
	asOf := h.AsOf
	if asOf == nil {
		asOf = cutoffs
	}
	passed := span.Always // an event before this is in the window of the cutoff next
	for i, t := range h.Times {
		if t >= passed {
			for moved := span.Add(t, end); next < len(cutoffs) && cutoffs[next] <= moved; {
				next++
			}
			if next == len(cutoffs) {
				break
			}
			passed = span.Add(cutoffs[next], -end)
		}
		j := next
		if h.First != nil && h.First[i] > asOf[j] {
			j += span.Search(asOf[j:], h.First[i])
		}
		admitted, earliest = append(admitted, int32(j)), min(earliest, j)
		if h.Until != nil {
			s.retired = append(s.retired, int32(j+span.Search(asOf[j:], h.Until[i])))
		}
	}
	s.admitted, s.earliest = admitted, int32(earliest)
}

// find says of each step whether it counts any event in a window of all history.
func (s *sweep) find(w window, found []bool) {
	s.admit(w.end)
	if len(s.retired) == 0 {
		for j := range found {
			found[j] = int32(j) >= s.earliest
		}
		return
	}
	s.changes = zeroed(s.changes, len(found)+1)
	for i, step := range s.admitted {
		s.changes[step]++
		s.changes[s.retired[i]]--
	}
	held := int32(0)
	for j := range found {
		held += s.changes[j]
		found[j] = held > 0
	}
}

// slide sorts the events by the steps at which they enter and leave a window.
func (s *sweep) slide(w window) {
	s.admit(w.end)
	s.window = w
	steps := int32(len(s.cutoffs))
	s.enter.reset(len(s.admitted))
	s.leave.reset(0)
	entering, entered, expires := s.enter.events, s.enter.steps, int32(0)
	if w.start == 0 {
		expires = steps
	}
	for i, enters := range s.admitted {
		for expires < steps && span.Add(s.cutoffs[expires], -w.start) <= s.history.Times[i] {
			expires++
		}
		leaves := expires
		if len(s.retired) > 0 {
			leaves = min(leaves, s.retired[i])
		}
		if enters >= leaves {
			continue
		}
		entering, entered = append(entering, int32(i)), append(entered, enters)
		if leaves < steps {
			s.leave.events, s.leave.steps = append(s.leave.events, int32(i)), append(s.leave.steps, leaves)
		}
	}
	s.enter.events, s.enter.steps = entering, entered
	s.enter.sort(int(steps))
	s.leave.sort(int(steps))
}

// inside lists the events that are in the window at a step.
func (s *sweep) inside(step int) []int32 {
	times, cutoff, from := s.history.Times, s.cutoffs[step], 0
	if s.window.start > 0 {
		from = span.Search(times, span.Add(cutoff, -s.window.start))
	}
	s.scratch = s.scratch[:0]
	for i := from; i < len(s.admitted) && span.Add(times[i], s.window.end) < cutoff; i++ {
		if int(s.admitted[i]) <= step && (len(s.retired) == 0 || step < int(s.retired[i])) {
			s.scratch = append(s.scratch, int32(i))
		}
	}
	return s.scratch
}

func zeroed[T int32 | uint64 | bool](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
