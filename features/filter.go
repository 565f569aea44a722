package features

import "math"

// filtered is scratch space for the events of one row that pass a [Filter].
type filtered struct {
	events, all []int32
	keep        []bool
	times       []int64
	values      []float64
}

// followFiltered is follow for a feature whose events depend on the row, so that no step can build on the last.
func (b *Builder) followFiltered(acc accumulator, filter Filter, values []float64, moments []int64, rows []int32) {
	h, x := &b.sweep.history, &b.filtered
	for j, known := range b.known {
		if b.readings[j] = (reading{value: math.NaN()}); !known {
			continue
		}
		inside := b.sweep.inside(j)
		x.events, x.keep = x.events[:0], zeroed(x.keep, len(inside))
		for _, i := range inside {
			x.events = append(x.events, h.index(i))
		}
		filter(rows[j], x.events, x.keep)
		x.all, x.times, x.values = x.all[:0], x.times[:0], x.values[:0]
		for k, i := range inside {
			if !x.keep[k] {
				continue
			}
			value := 1.0
			if values != nil {
				value = values[i]
			}
			x.all, x.times, x.values = append(x.all, int32(len(x.all))), append(x.times, h.Times[i]), append(x.values, value)
		}
		acc.reset(x.times, x.values)
		b.readings[j] = acc.step(moments[j], x.all, nil)
	}
}

// index returns where the history's i-th event has its values.
func (h *History) index(i int32) int32 {
	if h.Index != nil {
		return h.Index[i]
	}
	return int32(h.From) + i
}
