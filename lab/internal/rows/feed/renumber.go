package feed

import (
	"cmp"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// debuts holds when each key of a numbered column first arrived.
//
// Keys are numbered as they are met, and jobs break ties by those numbers. So a
// log that has been sorted is numbered again, as if it had been read in that
// order, and the order of its rows then leaves no trace.
type debuts []debut

type debut struct{ arrival, turn int64 }

func (a debut) compare(b debut) int {
	return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.turn, b.turn))
}

func (d *debuts) grow(keys int) {
	for len(*d) < keys {
		*d = append(*d, debut{span.Never, span.Never})
	}
}

func (d *debuts) add(rows *Rows, c *Column) {
	d.grow(len(c.Texts))
	for i, code := range c.Codes {
		first := &(*d)[code]
		if rows.Arrivals[i] > first.arrival {
			continue
		}
		if this := (debut{rows.Arrivals[i], rows.Turn(i)}); this.compare(*first) < 0 {
			*first = this
		}
	}
}

// renumber numbers a column's keys by their debuts, and returns each old number's new one.
func (s *Source) renumber(column int, d debuts) []int32 {
	coder := s.nodes[column].numbered
	texts := coder.Values()
	d.grow(len(texts))
	order, numbers := make([]int, len(texts)), make([]int32, len(texts))
	for old := range order {
		order[old] = old
	}
	slices.SortStableFunc(order, func(a, b int) int { return d[a].compare(d[b]) })
	*coder = Coder{}
	for _, old := range order {
		numbers[old] = coder.keys.Code(texts[old])
	}
	if column == s.clock {
		offsets := make([]int64, len(texts))
		for old, offset := range s.clockOffsets {
			offsets[numbers[old]] = offset
		}
		s.clockOffsets = offsets
	}
	return numbers
}
