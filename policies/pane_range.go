package policies

import "github.com/latelab/latelab/internal/span"

// A paneRange is the sliding windows with the numbers from first to last.
type paneRange struct{ first, last int64 }

// skims reports whether nobody reads what the cells hold, as in a job that is only being tuned.
// An event then changes nothing in a window that has its key and has yet to fire.
func (ps *panes) skims(t int64) bool {
	const far = 1 << 61 // so that no sum overflows
	return ps.sliding && !ps.eager && !ps.layout.calendar && ps.emit == nil && ps.log == nil && !ps.remembers() && -far < t && t < far && ps.mark < far
}

// skim is add for such a job. It passes over those windows, so its cost does not grow with the overlap.
func (ps *panes) skim(key int32, t int64, value float64) (taken, missed int) {
	firstAfter := func(t int64) int64 { return ps.layout.starts.Index(t-ps.layout.size) + 1 }
	all := paneRange{firstAfter(t), ps.layout.starts.Index(t)}
	known, seen := ps.reached[key]
	skip := paneRange{max(known.first, firstAfter(max(t, span.Add(ps.mark, -ps.fireWait)))), min(known.last, all.last)}
	for number := all.last; number >= all.first; number-- {
		if seen && number == skip.last && skip.first <= skip.last {
			taken, number = taken+int(skip.last-skip.first+1), skip.first
		} else if start, end := ps.layout.bounds(number); ps.offerPane(number, start, end, key, value) {
			taken++
		} else {
			missed++
		}
	}
	if seen && all.first <= known.last+1 && known.first <= all.last+1 {
		ps.reached[key] = paneRange{min(known.first, all.first), max(known.last, all.last)}
	} else if !seen || all.last > known.last {
		ps.reached[key] = all
	}
	return taken, missed
}
