package policies

import (
	"iter"
	"slices"
	"sort"

	"github.com/latelab/latelab/internal/span"
)

// A sortedList holds items in order of time, ties in the order added. It keeps them
// in short blocks, so that one added or removed far from the end moves few others.
type sortedList[T any] struct {
	blocks [][]timed[T] // none is empty, unless it is the only one
}

type timed[T any] struct {
	at   int64
	item T
}

// locate returns the place just after the last item at or before t. The index
// in the block is 0 only if there is no such item. There must be a block.
func (l *sortedList[T]) locate(t int64) (block, i int) {
	block = len(l.blocks) - 1
	if last := l.blocks[block]; len(last) == 0 || last[len(last)-1].at <= t { // the usual case
		return block, len(last)
	}
	block = sort.Search(block, func(b int) bool { return l.blocks[b+1][0].at > t })
	items := l.blocks[block]
	return block, sort.Search(len(items), func(i int) bool { return items[i].at > t })
}

func (l *sortedList[T]) add(at int64, item T) {
	const most = 128
	if l.blocks == nil {
		l.blocks = [][]timed[T]{nil}
	}
	block, i := l.locate(at)
	items := slices.Insert(l.blocks[block], i, timed[T]{at, item})
	l.blocks[block] = items
	if len(items) == most {
		l.blocks[block] = slices.Clone(items[:most/2])
		l.blocks = slices.Insert(l.blocks, block+1, slices.Delete(items, 0, most/2))
	}
}

// remove takes out the last item at a time, which must have one.
func (l *sortedList[T]) remove(at int64) {
	block, i := l.locate(at)
	l.cut(block, i-1, i)
}

func (l *sortedList[T]) cut(block, from, to int) {
	l.blocks[block] = slices.Delete(l.blocks[block], from, to)
	switch {
	case len(l.blocks[block]) > 0 || len(l.blocks) == 1:
	case block == 0:
		l.blocks[0], l.blocks = nil, l.blocks[1:]
	default:
		l.blocks = slices.Delete(l.blocks, block, block+1)
	}
}

// removeUntil takes out the items at or before t, and visits each.
func (l *sortedList[T]) removeUntil(t int64, visit func(T)) {
	for at, ok := l.earliest(); ok && at <= t; at, ok = l.earliest() {
		n := 0
		for items := l.blocks[0]; n < len(items) && items[n].at <= t; n++ {
			visit(items[n].item)
		}
		l.cut(0, 0, n)
	}
}

// earliest returns the time of the first item, if there is one.
func (l *sortedList[T]) earliest() (at int64, ok bool) {
	if l.blocks == nil || len(l.blocks[0]) == 0 {
		return 0, false
	}
	return l.blocks[0][0].at, true
}

// around returns the last item at or before t and the first after it, or zero values.
func (l *sortedList[T]) around(t int64) (before, after T) {
	if l.blocks == nil {
		return before, after
	}
	block, i := l.locate(t)
	items := l.blocks[block]
	if i > 0 {
		before = items[i-1].item
	}
	if i < len(items) {
		after = items[i].item
	} else if block+1 < len(l.blocks) {
		after = l.blocks[block+1][0].item
	}
	return before, after
}

// between yields the items from first to last, both included. The list must not change meanwhile.
func (l *sortedList[T]) between(first, last int64) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		block, i := 0, 0
		if at, ok := l.earliest(); ok && at < first {
			block, i = l.locate(first - 1)
		}
		for ; block < len(l.blocks); block, i = block+1, 0 {
			for items := l.blocks[block]; i < len(items); i++ {
				if items[i].at > last || !yield(&items[i].item) {
					return
				}
			}
		}
	}
}

func (l *sortedList[T]) all() iter.Seq[*T] { return l.between(span.Always, span.Never) }

// backward visits the items from the last to the first.
func (l *sortedList[T]) backward() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, block := range slices.Backward(l.blocks) {
			for _, entry := range slices.Backward(block) {
				if !yield(entry.item) {
					return
				}
			}
		}
	}
}
