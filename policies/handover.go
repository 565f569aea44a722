package policies

import (
	"cmp"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// A Handover is all that a [Tracker] carries from one event to the next, as plain values. With it,
// the spans of a feed can be followed in different processes. It is not for a job that is [Job.Backlogged].
type Handover struct {
	Clocks   handedClocks
	Slots    []handedSlot
	Subtasks []handedSubtask
}

type handedClocks struct {
	Started            bool
	Now, Mark, Told    int64
	TickAt             int64
	BatchAt, BatchMark int64
	Phase              time.Duration
}

type handedSlot struct {
	Mark  int64
	Heard int64 // Always if it is idle, or never can be
	After int   // so many others were heard at the same moment, but before it
}

type handedSubtask struct {
	Mark    int64
	Counted bool
}

// Handover returns where the tracker stands.
func (t *Tracker) Handover() Handover {
	h := Handover{Clocks: handedClocks{
		Started: t.started, Now: t.now, Mark: t.mark, Told: t.last,
		TickAt: t.tickAt, BatchAt: t.batchAt, BatchMark: t.batchMark, Phase: t.ticks.Offset,
	}}
	for _, mark := range t.parts.marks {
		h.Slots = append(h.Slots, handedSlot{Mark: mark, Heard: span.Always})
	}
	ring, before := int32(len(h.Slots)), handedSlot{Heard: span.Always}
	for i := t.parts.after[ring]; t.started && t.idle > 0 && i != ring; i = t.parts.after[i] {
		slot := &h.Slots[i]
		if slot.Heard = t.parts.heard[i]; slot.Heard == before.Heard {
			slot.After = before.After + 1
		}
		before = *slot
	}
	for _, s := range t.valve {
		h.Subtasks = append(h.Subtasks, handedSubtask{s.mark, s.counted})
	}
	return h
}

// TakeOver makes a new tracker go on from where another of the same job stood.
func (t *Tracker) TakeOver(h Handover) {
	c := h.Clocks
	if !c.Started {
		return
	}
	t.started, t.now, t.mark, t.last = true, c.Now, c.Mark, c.Told
	t.tickAt, t.batchAt, t.batchMark, t.ticks.Offset = c.TickAt, c.BatchAt, c.BatchMark, c.Phase
	var active []int32
	for i, slot := range h.Slots {
		if t.parts.raise(int32(i), slot.Mark); slot.Heard != span.Always {
			active = append(active, int32(i))
		}
	}
	for i := 0; t.idle > 0 && i < len(h.Slots); i++ {
		t.parts.retire()
	}
	slices.SortStableFunc(active, func(a, b int32) int {
		return cmp.Or(cmp.Compare(h.Slots[a].Heard, h.Slots[b].Heard), cmp.Compare(h.Slots[a].After, h.Slots[b].After))
	})
	for _, i := range active {
		t.parts.hear(i, h.Slots[i].Heard)
	}
	for i, s := range h.Subtasks {
		t.valve[i].mark, t.valve[i].counted = s.Mark, s.Counted
	}
}

// Equal reports whether two trackers stand alike.
func (h Handover) Equal(other Handover) bool {
	return h.Clocks == other.Clocks && slices.Equal(h.Slots, other.Slots) && slices.Equal(h.Subtasks, other.Subtasks)
}

// Past guesses where some events would leave a tracker that stands at h, given that they took one from start to end.
// A mark is a running maximum, and what the events did not touch stays as it is in h.
func (h Handover) Past(start, end Handover) Handover {
	switch {
	case end.Equal(start):
		return h
	case !h.Clocks.Started:
		return end
	}
	rising := func(own, start, end int64) int64 {
		if start == end {
			return own
		}
		return max(own, end)
	}
	past := Handover{end.Clocks, slices.Clone(end.Slots), slices.Clone(end.Subtasks)}
	c := &past.Clocks
	c.Mark, c.Told = rising(h.Clocks.Mark, start.Clocks.Mark, c.Mark), rising(h.Clocks.Told, start.Clocks.Told, c.Told)
	c.BatchMark = rising(h.Clocks.BatchMark, start.Clocks.BatchMark, c.BatchMark)
	c.Phase = h.Clocks.Phase // which the feed's first event set
	for i, slot := range end.Slots {
		if was := start.Slots[i]; slot == was || !start.Clocks.Started && slot.Mark == was.Mark {
			past.Slots[i] = h.Slots[i]
		} else {
			past.Slots[i].Mark = rising(h.Slots[i].Mark, was.Mark, slot.Mark)
		}
	}
	for i, s := range end.Subtasks {
		past.Subtasks[i].Mark = rising(h.Subtasks[i].Mark, start.Subtasks[i].Mark, s.Mark)
		if s.Counted == start.Subtasks[i].Counted {
			past.Subtasks[i].Counted = h.Subtasks[i].Counted
		}
	}
	return past
}
