package policies

import (
	"math/bits"
	"slices"

	"github.com/latelab/latelab/internal/heap"
	"github.com/latelab/latelab/internal/span"
)

// panes holds a task's tumbling or sliding windows.
type panes struct {
	*task
	layout  layout
	sliding bool

	open    map[int64]*pane // by number
	recent  []*pane         // open panes, by the low bits of their number
	last    [2]*pane        // the tumbling panes that were looked up last, if still open
	timers  heap.Queue[*pane]
	spare   []*pane
	changed []cellRef
	reached map[int32]paneRange // by key, some windows that it has been offered to; see skim

	history paneHistory
}

// A pane is one stretch of time, with a cell for each key that has an event in it.
type pane struct {
	number, start, end int64
	fired              bool
	cells              []cell
	slots              []slot // a hash table, at most half full
}

// A slot leads from a key to its cell, counted from 1; 0 marks an empty slot.
type slot struct{ key, cell int32 }

type cellRef struct {
	pane *pane
	i    int
}

func newPanes(t *task) *panes {
	w := t.job.Window
	return &panes{task: t, layout: newLayout(w, t.job.Zone), sliding: w.Overlap() > 1, open: map[int64]*pane{}, reached: map[int32]paneRange{}, recent: make([]*pane, 8<<bits.Len64(uint64(w.Overlap())))}
}

// find returns the index of a key's cell, which it adds if there is none.
func (p *pane) find(key int32) (i int, added bool) {
	if 2*len(p.cells) >= len(p.slots) {
		p.rehash()
	}
	s := p.slot(key)
	if added = s.cell == 0; added {
		p.cells = append(p.cells, cell{key: key})
		*s = slot{key, int32(len(p.cells))}
	}
	return int(s.cell - 1), added
}

func (p *pane) rehash() {
	p.slots = make([]slot, max(2, 1<<bits.Len(uint(2*len(p.cells)))))
	for i := range p.cells {
		*p.slot(p.cells[i].key) = slot{p.cells[i].key, int32(i + 1)}
	}
}

func (p *pane) slot(key int32) *slot {
	const golden = 2654435769 // spreads neighbouring keys evenly
	for i := int(uint64(uint32(key)*golden) * uint64(len(p.slots)) >> 32); ; i++ {
		if s := &p.slots[i&(len(p.slots)-1)]; s.key == key || s.cell == 0 {
			return s
		}
	}
}

// each visits the windows that hold t, latest first.
func (ps *panes) each(t int64, visit func(number, start, end int64)) {
	for number := ps.layout.starts.Index(t); ; number-- {
		start, end := ps.layout.bounds(number)
		if end <= t {
			return
		}
		visit(number, start, end)
		if !ps.sliding {
			return
		}
	}
}

// holding returns the open tumbling pane that holds t, if it is at hand.
func (ps *panes) holding(t int64) *pane {
	if p := ps.last[0]; p != nil && p.start <= t && t < p.end {
		return p
	}
	if p := ps.last[1]; p != nil && p.start <= t && t < p.end {
		return p
	}
	return nil
}

func (ps *panes) add(key int32, t int64, value float64) (taken, missed int) {
	if p := ps.holding(t); p != nil {
		ps.put(p, key, value)
		return 1, 0
	}
	if ps.skims(t) {
		return ps.skim(key, t, value)
	}
	ps.each(t, func(number, start, end int64) {
		if ps.offerPane(number, start, end, key, value) {
			taken++
		} else {
			missed++
		}
	})
	return taken, missed
}

// offerPane reports whether one window takes an event.
func (ps *panes) offerPane(number, start, end int64, key int32, value float64) bool {
	if !ps.passed(end, ps.closeWait) {
		ps.put(ps.pane(number, start, end), key, value)
		return true
	}
	if ps.miss(number, start, end, key, value); ps.log != nil {
		ps.log.judged(start, end, false)
	}
	return false
}

// pane returns an open pane, which it makes if need be.
func (ps *panes) pane(number, start, end int64) *pane {
	recent := &ps.recent[int(number)&(len(ps.recent)-1)]
	p := *recent
	if p == nil || p.number != number {
		p = ps.open[number]
	}
	if p == nil {
		if n := len(ps.spare); n > 0 {
			p, ps.spare = ps.spare[n-1], ps.spare[:n-1]
		} else {
			p = new(pane)
		}
		p.number, p.start, p.end, p.fired = number, start, end, ps.passed(end, ps.fireWait)
		ps.open[number] = p
		ps.schedule(p)
	}
	*recent = p
	if !ps.sliding {
		ps.last = [2]*pane{p, ps.last[0]}
	}
	return p
}

func (ps *panes) schedule(p *pane) {
	wait := ps.fireWait
	if p.fired {
		wait = ps.closeWait
	}
	ps.timers.Push(span.Add(p.end, wait), p)
	ps.due = ps.timers.Next()
}

func (ps *panes) put(p *pane, key int32, value float64) {
	i, added := p.find(key)
	c := &p.cells[i]
	c.add(value)
	if added {
		ps.held++
	}
	if ps.log != nil {
		ps.log.judged(p.start, p.end, true)
		ps.log.changed(ps.task, c, p.start, p.end, stateOf(c))
	}
	switch {
	case p.fired:
		if added {
			ps.ready(p.end, 1, ByLateEvent)
		}
		ps.send(c, p.start, p.end, ByLateEvent)
	case !ps.eager:
	case !ps.rules.Batched:
		ps.send(c, p.start, p.end, ByUpdate)
	case !c.changed:
		c.changed = true
		ps.changed = append(ps.changed, cellRef{p, i})
	}
}

func (ps *panes) sendChanged() {
	for _, ref := range ps.changed {
		c := &ref.pane.cells[ref.i]
		c.changed = false
		ps.send(c, ref.pane.start, ref.pane.end, ByUpdate)
	}
	ps.changed = ps.changed[:0]
}

func (ps *panes) unsent(visit func(end int64, n int)) {
	for _, p := range ps.open {
		if !p.fired {
			visit(p.end, len(p.cells))
		}
	}
}

func (ps *panes) sweep(cause Cause) {
	for ps.timers.Len() > 0 && ps.timers.Next() <= ps.mark {
		_, p := ps.timers.Pop()
		if !p.fired {
			p.fired = true
			ps.ready(p.end, len(p.cells), cause)
			for i := 0; i < len(p.cells) && !ps.eager; i++ {
				ps.send(&p.cells[i], p.start, p.end, cause)
			}
		}
		if ps.passed(p.end, ps.closeWait) {
			ps.close(p)
		} else {
			ps.schedule(p)
		}
	}
	ps.due = ps.timers.Next()
}

func (ps *panes) close(p *pane) {
	for i := 0; i < len(p.cells) && ps.log != nil; i++ {
		ps.log.changed(ps.task, &p.cells[i], p.start, p.end, WindowClosed)
	}
	if ps.remembers() {
		ps.history.keep(&pane{number: p.number, start: p.start, end: p.end, cells: slices.Clone(p.cells)})
		ps.grew(len(p.cells) + paneOverhead)
	}
	ps.held -= len(p.cells)
	delete(ps.open, p.number)
	if recent := &ps.recent[int(p.number)&(len(ps.recent)-1)]; *recent == p {
		*recent = nil
	}
	for i := range ps.last {
		if ps.last[i] == p {
			ps.last[i] = nil
		}
	}
	// A table that one burst has made large is not worth clearing again and again.
	if len(p.slots) <= 16*len(p.cells) {
		clear(p.slots)
		p.cells = p.cells[:0]
		ps.spare = append(ps.spare, p)
	}
}
