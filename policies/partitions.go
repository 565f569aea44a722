package policies

import (
	"time"

	"github.com/latelab/latelab/internal/span"
)

// partitions keeps a mark for each partition, and finds the slowest of those
// that are not idle in logarithmic time.
type partitions struct {
	marks []int64
	front int64 // the greatest mark

	// tree is a tournament whose second half is the partitions. Each node holds
	// the slowest active partition beneath it, or -1.
	tree []int32

	// The active partitions form a ring in the order last heard, which closes
	// through one extra index.
	heard         []int64
	before, after []int32
}

func newPartitions(n int, initial int64) partitions {
	p := partitions{
		marks: make([]int64, n), front: initial, tree: make([]int32, 2*n),
		heard: make([]int64, n), before: make([]int32, n+1), after: make([]int32, n+1),
	}
	for i := range n + 1 {
		p.after[i], p.before[(i+1)%(n+1)] = int32((i+1)%(n+1)), int32(i)
	}
	for i := range n {
		p.marks[i], p.tree[n+i] = initial, int32(i)
	}
	for node := n - 1; node > 0; node-- {
		p.tree[node] = p.slower(p.tree[2*node], p.tree[2*node+1])
	}
	return p
}

func (p *partitions) slower(a, b int32) int32 {
	if a < 0 || b >= 0 && p.marks[b] < p.marks[a] {
		return b
	}
	return a
}

// place sets partition i's leaf, to i or to -1, and replays its matches.
func (p *partitions) place(i, leaf int32) {
	node := len(p.marks) + int(i)
	p.tree[node] = leaf
	for node /= 2; node > 0; node /= 2 {
		p.tree[node] = p.slower(p.tree[2*node], p.tree[2*node+1])
	}
}

// raise moves the mark of an active partition forward.
func (p *partitions) raise(i int32, mark int64) {
	p.marks[i], p.front = mark, max(p.front, mark)
	p.place(i, i)
}

// combined returns the least mark of an active partition, or the greatest of
// all if every one is idle.
func (p *partitions) combined() int64 {
	if i := p.tree[1]; i >= 0 {
		return p.marks[i]
	}
	return p.front
}

func (p *partitions) active(i int32) bool { return p.tree[len(p.marks)+int(i)] >= 0 }

// hear notes that partition i spoke, which makes it active.
func (p *partitions) hear(i int32, now int64) {
	if !p.active(i) {
		p.place(i, i)
	} else {
		p.unlink(i)
	}
	ring := int32(len(p.marks))
	last := p.before[ring]
	p.after[last], p.before[i], p.after[i], p.before[ring] = i, last, ring, i
	p.heard[i] = now
}

func (p *partitions) unlink(i int32) {
	p.after[p.before[i]], p.before[p.after[i]] = p.after[i], p.before[i]
}

// quietSince returns when the longest-silent active partition last spoke, or Never.
func (p *partitions) quietSince() int64 {
	if i := p.after[len(p.marks)]; int(i) < len(p.marks) {
		return p.heard[i]
	}
	return span.Never
}

// retire marks the longest-silent active partition idle.
func (p *partitions) retire() {
	i := p.after[len(p.marks)]
	p.unlink(i)
	p.place(i, -1)
}

// A Holdback tells how one partition kept the watermark far behind the others.
type Holdback struct {
	Partition int32
	Total     time.Duration // on the clock of arrivals
	Longest   time.Duration // the longest stretch
	Since     int64         // when that stretch began
}

// A holdWatch times the stretches in which the slowest partition is more than
// slack behind the fastest, or has not spoken for that long.
type holdWatch struct {
	slack  int64
	first  int64 // the first mark of any partition, which stands in for a missing one
	holder int32 // -1 if none
	since  int64
	far    bool // the holder has been more than slack behind
	found  map[int32]Holdback
}

func (w *holdWatch) observe(p *partitions, now int64) {
	if w.first == span.Always {
		w.first = p.front
	}
	i := p.tree[1]
	if i >= 0 && p.marks[i] == p.front {
		i = -1
	}
	far := false
	if i >= 0 {
		mark := p.marks[i]
		if mark == span.Always {
			mark = w.first
		}
		far = span.Add(mark, w.slack) < p.front
	}
	if i != w.holder || w.far && !far {
		w.release(now)
		w.holder = i
	}
	w.far = far
}

// release ends the current stretch.
func (w *holdWatch) release(now int64) {
	if w.far {
		h, length := w.found[w.holder], span.Duration(now-w.since)
		h.Partition, h.Total = w.holder, h.Total+length
		if length >= h.Longest {
			h.Longest, h.Since = length, w.since
		}
		w.found[w.holder] = h
	}
	w.since, w.far = now, false
}
