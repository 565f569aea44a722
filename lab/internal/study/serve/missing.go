package serve

import (
	"cmp"
	"iter"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

// Missing counts the units that rows lack: of all history, and of the recent span before the cutoff.
type Missing struct{ Ever, Recent Count }

// A Count is a number of units for each period.
type Count struct {
	ByPeriod []float64
	// Shared holds what is lacking of units that have several keys. Such a unit
	// counts once at a cutoff, so it can be counted only when all shards are in.
	Shared []Stretch
}

// A Stretch is the cutoffs from From to To, at which the unit with that place is lacking.
type Stretch struct {
	Unit     int64
	From, To int32
}

// addTotal adds the counts of one lookup's shards to sum.
func addTotal(sum []float64, counts []Count) {
	steps := make([]int32, len(sum)+1)
	var shared []Stretch
	for _, c := range counts {
		for period, n := range c.ByPeriod {
			sum[period] += n
		}
		shared = append(shared, c.Shared...)
	}
	eachOnce(shared, func(from, to int32) { steps[from], steps[to] = steps[from]+1, steps[to]-1 })
	running := int32(0)
	for period := range sum {
		running += steps[period]
		sum[period] += float64(running)
	}
}

// cover counts a unit in those of the slots from … to in which it is not yet
// counted. steps holds each slot's count less the one before.
func cover(steps []int32, covered *int32, from, to int32) {
	from, *covered = max(from, *covered), max(to, *covered)
	if from < to {
		steps[from]++
		steps[to]--
	}
}

// A counter turns gaps into the number of units that each slot lacks.
type counter struct {
	*table
	steps   []int32
	covered []int32 // the slot up to which each unit has been counted; nil if each event is a unit
	shared  []Stretch
}

func (t *table) newCounter() *counter {
	c := &counter{table: t, steps: make([]int32, len(t.slotTimes())+1)}
	if t.events.Source.Unit != "" {
		c.covered = make([]int32, t.events.Units.Count)
	}
	return c
}

// add counts an event's unit in the slots from … to. A key's events must come in their order.
func (c *counter) add(event, from, to int32) {
	if c.covered == nil {
		cover(c.steps, new(int32), from, to)
		return
	}
	units := c.events.Units
	unit := units.Of[event]
	if c.frame.Pooled || !units.Spans(unit) {
		cover(c.steps, &c.covered[unit], from, to)
		return
	}
	stretch := Stretch{units.Places[unit], from, to}
	if n := len(c.shared); n == 0 || c.shared[n-1] != stretch {
		c.shared = append(c.shared, stretch)
	}
}

func (c *counter) count() Count {
	counts, running := make([]float64, len(c.frame.Periods.Starts)), 0
	for slot, step := range c.steps[:len(c.steps)-1] {
		running += int(step)
		cutoff := int32(slot)
		if c.frame.Pooled {
			cutoff = c.cutoff[slot]
		}
		counts[c.frame.Periods.OfCutoff[cutoff]] += float64(running)
	}
	return Count{counts, c.shared}
}

// countMissing counts the units in gaps, which come key by key.
func (t *table) countMissing(batches iter.Seq[[]gap]) Missing {
	if !t.frame.Pooled && !t.speaksForSource {
		return Missing{}
	}
	ever, recent, cutoffs := t.newCounter(), t.newCounter(), t.slotTimes()
	for gaps := range batches {
		for k, g := range gaps {
			if k > 0 && t.repeats(gaps[k-1], g) {
				continue
			}
			ever.add(g.event, g.from, g.to)
			if t.recent > 0 && cutoffs[g.from]-t.events.Time[g.event] <= t.recent {
				recent.add(g.event, g.from, t.within(g, t.recent))
			}
		}
	}
	return Missing{ever.count(), recent.count()}
}

// repeats reports whether a gap adds nothing to the one before it, as for most events of one unit.
func (t *table) repeats(before, g gap) bool {
	e := t.events
	return before.from == g.from && before.to == g.to && e.Source.Unit != "" &&
		e.Units.Of[before.event] == e.Units.Of[g.event] && e.Time[before.event] == e.Time[g.event]
}

// countAll counts every unit, as a pipeline that has no event would lack them.
func (t *table) countAll() Missing {
	w := &worker{}
	return t.countMissing(func(yield func([]gap) bool) {
		for key := range t.keys() {
			if from, to := t.slotsOf(key); from == to {
				continue
			}
			for from, to := t.events.Of(key); len(w.first) < to-from; {
				w.first = append(w.first, policies.Never)
			}
			w.out.gaps = w.out.gaps[:0]
			if !yield(pass{table: t}.findGaps(w, key)) {
				return
			}
		}
	})
}

func (o *outcome) gaps(yield func([]gap) bool) {
	for _, b := range o.batches {
		if !yield(b.gaps) {
			return
		}
	}
}

// countLacking returns, for each changed row, the missing events that its features would have seen.
func (t *table) countLacking(o *outcome) []int32 {
	lacking := make([]int32, 0, o.Len())
	for _, b := range o.batches {
		for k, row := range b.Index {
			next, _ := slices.BinarySearch(t.start, row+1)
			key := next - 1
			lost := t.truth.Found[row] && !b.Found[k]
			n := int32(0)
			for _, g := range b.takeGaps(t.events.Start[key], t.events.Start[key+1]) {
				if t.reach > 0 && !lost {
					g.to = t.within(g, t.reach)
				}
				if g.from <= t.slotOf(row) && t.slotOf(row) < g.to {
					n++
				}
			}
			lacking = append(lacking, n)
		}
	}
	return lacking
}

// countCorrections counts the revisions that the rows get: one for each distinct
// arrival time among the events that reach a row after it was first sent, and
// that some feature's window holds. described is as in a [pass].
func (t *table) countCorrections(a *Arrived, p plan, described []int64) (count int) {
	var (
		first, last, cutoffs []int64
		revisions            []Stretch
	)
	if described == nil {
		described = t.frame.Cutoffs
	}
	for key := range t.keys() {
		cutoffs = cutoffs[:0]
		for _, cutoff := range t.cutoff[t.start[key]:t.start[key+1]] {
			cutoffs = append(cutoffs, described[cutoff])
		}
		if len(cutoffs) == 0 {
			continue
		}
		from, to := t.events.Of(key)
		first, last = slices.Grow(first[:0], to-from)[:to-from], slices.Grow(last[:0], to-from)[:to-from]
		p.answer.had(from, first)
		p.final.had(from, last)
		revisions = revisions[:0]
		for i := range first {
			if last[i] >= first[i] || t.events.Copy(from+i) {
				continue
			}
			for _, held := range t.windows {
				stamp := a.stream.Time[from+i]
				start, end := max(last[i], span.Add(stamp, held.from)), min(first[i], span.Add(stamp, held.to))
				if start < end {
					revisions = append(revisions, Stretch{a.At[from+i], int32(span.Search(cutoffs, start)), int32(span.Search(cutoffs, end))})
				}
			}
		}
		eachOnce(revisions, func(from, to int32) { count += int(to - from) }) // a row is revised once for each arrival time
	}
	return count
}

// eachOnce sorts stretches, and visits the parts of them that no other of the same unit has covered.
func eachOnce(stretches []Stretch, visit func(from, to int32)) {
	slices.SortFunc(stretches, func(a, b Stretch) int { return cmp.Or(cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.From, b.From)) })
	covered := int32(0)
	for k, s := range stretches {
		if k > 0 && s.Unit != stretches[k-1].Unit {
			covered = 0
		}
		if from := max(s.From, covered); from < s.To {
			visit(from, s.To)
			covered = s.To
		}
	}
}
