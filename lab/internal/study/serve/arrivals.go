package serve

import (
	"cmp"
	"slices"
	"sort"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study"
)

// Where an event is scored as it arrives, its row describes the moment at which it
// happened, but has what had come by a later one. A key's rows then lack events in no order.

// moments are those of one row that is scored as its event arrives.
type moments struct {
	stamp     int64 // the time that the event claims
	described int64 // the row has only events before this
	asOf      int64 // and only those that the result for this cutoff has at hand
}

func (a *Arrived) momentsOnArrival(sc study.Schedule, p plan, logRow int64, time int64) moments {
	at, stamp := a.world.Scored.Times(logRow, time)
	asOf := p.newest(at)
	if !sc.OnTime() {
		asOf = max(asOf, stamp)
	}
	ahead := max(0, span.Add(stamp, -at)) // a clock that is fast is no reason to lack an event that has come
	return moments{stamp, min(stamp, span.Add(asOf, ahead)), asOf}
}

func (a *Arrived) onArrival(sc study.Schedule, p plan, t *table) pass {
	scored := make([]moments, len(t.time))
	for row, time := range t.time {
		scored[row] = a.momentsOnArrival(sc, p, t.logRow[row], time)
	}
	return pass{table: t, view: p.answer, arrived: a, scored: scored}
}

// serveOnArrival is serveKey for rows that are scored as their events arrive.
func (p pass) serveOnArrival(w *worker, key int32) {
	from, to := p.events.Of(key)
	w.first = slices.Grow(w.first[:0], to-from)[:to-from]
	p.had(from, w.first)
	w.built.Index = w.built.Index[:0]
	p.touch(w, key, p.findGapsOnArrival(w, key))
	misstamped := p.misstamped(key)
	var rows []int32
	for row := p.start[key]; row < p.start[key+1]; row++ {
		_, touched := slices.BinarySearch(w.built.Index, row)
		if m := p.scored[row]; touched || misstamped || p.beyondGaps() || m.described != p.time[row] || m.stamp != p.time[row] {
			rows = append(rows, row)
		}
	}
	history := p.history(key, w.first, misstamped)
	for _, chain := range chains(rows, p.scored) {
		var described []int64
		history.AsOf, history.Requests = nil, nil
		for _, row := range chain {
			m := p.scored[row]
			described, history.AsOf, history.Requests = append(described, m.described), append(history.AsOf, m.asOf), append(history.Requests, m.stamp)
		}
		w.built.Index = chain
		p.buildAt(w, history, described)
	}
}

// chains parts rows into the fewest lists along which neither moment falls, so that one sweep builds each.
func chains(rows []int32, scored []moments) (all [][]int32) {
	slices.SortFunc(rows, func(a, b int32) int {
		return cmp.Or(cmp.Compare(scored[a].described, scored[b].described), cmp.Compare(scored[a].asOf, scored[b].asOf))
	})
	for _, row := range rows {
		k := sort.Search(len(all), func(k int) bool { return scored[all[k][len(all[k])-1]].asOf <= scored[row].asOf })
		if k == len(all) {
			all = append(all, nil)
		}
		all[k] = append(all[k], row)
	}
	return all
}

// findGapsOnArrival is findGaps, but an event may have several. They come in the order of their starts.
func (p pass) findGapsOnArrival(w *worker, key int32) []gap {
	from, to := p.events.Of(key)
	base, end := p.slotsOf(key)
	rows, at := p.scored[base:end], len(w.out.gaps)
	// No row before the first whose most has an event has it, and every row does from the first whose least has it.
	most, least := slices.Clone(rows), slices.Clone(rows)
	for k := 1; k < len(rows); k++ {
		most[k].described, most[k].asOf = max(most[k].described, most[k-1].described), max(most[k].asOf, most[k-1].asOf)
		j := len(rows) - 1 - k
		least[j].described, least[j].asOf = min(least[j].described, least[j+1].described), min(least[j].asOf, least[j+1].asOf)
	}
	for i := from; i < to; i++ {
		if p.events.Copy(i) {
			continue
		}
		has := func(m moments) bool { return w.first[i-from] <= m.asOf && p.arrived.stream.Time[i] < m.described }
		start := span.Search(p.time[base:end], p.events.Time[i]+1)
		for k := max(start, sort.Search(len(rows), func(k int) bool { return has(most[k]) })); ; k++ {
			if k < len(rows) && !has(rows[k]) {
				continue
			}
			if start < k {
				w.out.gaps = append(w.out.gaps, gap{int32(i), base + int32(start), base + int32(k)})
			}
			if start = k + 1; k == len(rows) || has(least[k]) {
				break
			}
		}
	}
	gaps := w.out.gaps[at:]
	slices.SortStableFunc(gaps, func(a, b gap) int { return cmp.Compare(a.from, b.from) })
	return gaps
}
