package serve

import (
	"context"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study/own"
)

// A gap is a run of slots whose cutoffs are after an event, but whose rows lack it.
type gap struct{ event, from, to int32 }

// A batch holds the gaps of some keys, by event, and those of their rows that differ from the truth.
type batch struct {
	Rows
	gaps []gap
}

// An outcome is what one pipeline makes of one table. Its rows are numbered as in the table.
type outcome struct {
	Rows
	batches []batch
	// timely says that every row describes its own cutoff, so that the gaps alone decide it.
	timely bool
}

// A pass is one pipeline at work on one table.
type pass struct {
	*table
	*view
	arrived   *Arrived
	described []int64 // by cutoff; nil if each row describes its own
	// nested says that the pipeline lacks no event that the earlier one had.
	nested bool
	// scored is by row. It is nil unless rows are scored as their events arrive.
	scored []moments
}

// rebuild finds the rows that differ from the truth. earlier, if not nil, is the
// same table as the same policy served it at a shorter watermark.
func (p pass) rebuild(ctx context.Context, earlier *outcome) (*outcome, error) {
	out := &outcome{batches: make([]batch, len(p.batches)-1), timely: p.described == nil && p.scored == nil && p.arrived.Stamp == nil}
	err := p.eachBatch(ctx, p.arrived.job.Pool, func(w *worker, b int) {
		var before *batch
		if earlier != nil && earlier.timely && out.timely {
			before = new(earlier.batches[b])
		}
		w.out = batch{w.out.slice(0, 0, 0), w.out.gaps[:0]}
		for key := p.batches[b]; key < p.batches[b+1]; key++ {
			switch from, to := p.slotsOf(key); {
			case from == to:
			case p.scored != nil:
				p.serveOnArrival(w, key)
			default:
				p.serveKey(w, key, before)
			}
		}
		out.batches[b].gaps = slices.Clone(w.out.gaps)
		out.batches[b].append(w.out.Rows)
	})
	parts := make([]Rows, len(out.batches))
	for b := range parts {
		parts[b] = out.batches[b].Rows
	}
	out.Rows = join(parts)
	if p.Own {
		out.sight = &own.Sight{KnownAt: make([]int64, p.events.Len()), Stamps: p.arrived.Stamp, Moments: p.described}
		p.first(0, out.sight.KnownAt)
	}
	at := 0
	for b, part := range parts {
		out.batches[b].Rows, at = out.slice(at, at+part.Len(), p.width()), at+part.Len()
	}
	return out, err
}

// serveKey adds a key's gaps and changed rows to the worker's output.
func (p pass) serveKey(w *worker, key int32, before *batch) {
	from, to := p.events.Of(key)
	w.first = slices.Grow(w.first[:0], to-from)[:to-from]
	var old, gaps []gap
	if before != nil {
		old = before.takeGaps(int32(from), int32(to))
	}
	narrowed := before != nil && p.nested
	if narrowed {
		gaps = p.narrowGaps(w, old)
	} else {
		p.first(from, w.first)
		gaps = p.findGaps(w, key)
	}
	misstamped, beyondGaps := p.misstamped(key), p.beyondGaps()
	w.built.Index = w.built.Index[:0]
	switch {
	case misstamped || beyondGaps || p.described != nil:
		for row := p.start[key]; row < p.start[key+1]; row++ {
			w.built.Index = append(w.built.Index, row)
		}
	case len(gaps) == 0:
	case slices.Equal(old, gaps):
		w.out.append(before.takeRows(p.start[key], p.start[key+1], p.width()))
	default:
		p.touch(w, key, gaps)
	}
	if w.built.Len() == 0 {
		return
	}
	if beyondGaps {
		p.had(from, w.first)
	} else if narrowed {
		p.first(from, w.first)
	}
	p.build(w, p.history(key, w.first, misstamped))
}

// misstamped reports whether any of a key's events claims another time than its own.
func (p pass) misstamped(key int32) bool {
	from, to := p.events.Of(key)
	return p.arrived.Stamp != nil && !slices.Equal(p.arrived.Stamp[from:to], p.events.Time[from:to])
}

// beyondGaps reports whether a row may differ with no gap: by an event that comes
// at the cutoff itself, or that should have been replaced.
func (p pass) beyondGaps() bool { return p.inclusive || p.events.Index.Source.Changes != nil }

// narrowGaps is findGaps for a pipeline that can lack only what the old gaps name.
func (p pass) narrowGaps(w *worker, old []gap) []gap {
	at, cutoffs := len(w.out.gaps), p.slotTimes()
	for len(old) > 0 {
		run := 1
		for run < len(old) && old[run].event == old[0].event+int32(run) {
			run++
		}
		p.first(int(old[0].event), w.first[:run])
		for i, g := range old[:run] {
			g.to = g.from + int32(span.Search(cutoffs[g.from:g.to], w.first[i]))
			if g.from < g.to {
				w.out.gaps = append(w.out.gaps, g)
			}
		}
		old = old[run:]
	}
	return w.out.gaps[at:]
}

// findGaps adds a key's gaps to the worker's output, and returns them. The worker has the first cutoff of each event.
func (p pass) findGaps(w *worker, key int32) []gap {
	from, to := p.events.Of(key)
	base, end := p.slotsOf(key)
	cutoffs := p.slotTimes()[base:end]
	moments := cutoffs
	if p.described != nil && p.frame.Pooled {
		w.moments = w.moments[:0]
		for _, cutoff := range p.cutoff[base:end] {
			w.moments = append(w.moments, p.described[cutoff])
		}
		moments = w.moments
	} else if p.described != nil {
		moments = p.described
	}
	gaps, at, next := w.out.gaps, len(w.out.gaps), 0
	for i, t := range p.events.Time[from:to] {
		if cutoffs[next] <= t {
			next += span.Search(cutoffs[next:], t+1)
			if next == len(cutoffs) {
				break
			}
		}
		if first := w.first[i]; first > moments[next] && !p.events.Copy(from+i) {
			gaps = append(gaps, gap{int32(from + i), base + int32(next), base + int32(next+span.Search(moments[next:], first))})
		}
	}
	w.out.gaps = gaps
	return gaps[at:]
}

// takeGaps drops the gaps of events before from, and returns those before to.
func (b *batch) takeGaps(from, to int32) []gap {
	for len(b.gaps) > 0 && b.gaps[0].event < from {
		b.gaps = b.gaps[1:]
	}
	n := 0
	for n < len(b.gaps) && b.gaps[n].event < to {
		n++
	}
	return b.gaps[:n]
}

func (b *batch) takeRows(from, to int32, width int) Rows {
	first, _ := slices.BinarySearch(b.Index, from)
	last, _ := slices.BinarySearch(b.Index, to)
	return b.slice(first, last, width)
}

// within returns the end of the part of a gap whose cutoffs are at most reach after its event.
func (t *table) within(g gap, reach int64) int32 {
	return g.from + int32(span.Search(t.slotTimes()[g.from:g.to], span.Add(t.events.Time[g.event], reach+1)))
}

// touch lists the key's rows in which a missing event would have been seen.
func (p pass) touch(w *worker, key int32, gaps []gap) {
	oldest, _ := p.events.Of(key)
	row, end := p.start[key], p.start[key+1]
	for _, g := range gaps {
		// Without its oldest event a key may have no row, however long ago that was.
		if p.reach > 0 && int(g.event) != oldest {
			g.to = p.within(g, p.reach)
		}
		for ; row < end && p.slotOf(row) < g.to; row++ {
			if p.slotOf(row) >= g.from {
				w.built.Index = append(w.built.Index, row)
			}
		}
	}
}

// history returns a key's events as the pipeline sees them, in the order of the times that they claim.
func (p pass) history(key int32, first []int64, misstamped bool) features.History {
	from, to := p.events.Of(key)
	h := features.History{Times: p.events.Time[from:to], From: from, First: first}
	if p.events.Changed(key) {
		h.Until = p.events.Replace(key, first)
	}
	if !misstamped {
		return h
	}
	h.Times, h.Index = p.arrived.sortedStamps[from:to], p.arrived.byStamp[from:to]
	order := slices.Clone(h.Index)
	for k := range order {
		order[k] -= int32(from)
	}
	h.First, h.Until = rank.Gather(h.First, order), rank.Gather(h.Until, order)
	return h
}

// build rebuilds the worker's listed rows, and adds those that differ to its output.
func (p pass) build(w *worker, history features.History) {
	built := &w.built
	w.requests, w.moments = w.requests[:0], w.moments[:0]
	for _, row := range built.Index {
		w.requests = append(w.requests, p.time[row])
	}
	moments := w.requests
	if p.described != nil {
		for _, row := range built.Index {
			w.moments = append(w.moments, p.described[p.cutoff[row]])
		}
		moments, history.Requests = w.moments, w.requests
	}
	p.buildAt(w, history, moments)
}

// buildAt is build, given the moment that each of the rows describes.
func (p pass) buildAt(w *worker, history features.History, moments []int64) {
	built, n, width := &w.built, w.built.Len(), p.width()
	built.Values, built.Found = slices.Grow(built.Values[:0], n*width)[:n*width], slices.Grow(built.Found[:0], n)[:n]
	w.builder.Rebuild(history, moments, built.Index, built.Values, built.Found)
	for k, row := range built.Index {
		if built.Found[k] != p.truth.Found[row] || !SameValues(built.Values[k*width:][:width], p.truth.Row(int(row))) {
			w.out.append(built.slice(k, k+1, width))
		}
	}
}
