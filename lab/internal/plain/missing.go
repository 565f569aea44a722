package plain

import (
	"context"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// A share is a count of units, and of those among them that lack an event.
type share struct{ lacking, all float64 }

func (s share) plus(t share) share { return share{s.lacking + t.lacking, s.all + t.all} }

// A census counts the units among some events.
type census struct {
	// These are by event, in the order of their true times. units is nil if each travels alone.
	times, stamps, taken []int64
	units                []int32
	// For each unit: the last count that met it, and the last that found it lacking.
	met, lacked []int
	counts      int
}

func (v *view) newCensus(events []event) *census {
	v.see(events)
	c := &census{}
	for i := range events {
		c.times, c.stamps, c.taken = append(c.times, events[i].time), append(c.stamps, events[i].stamp), append(c.taken, events[i].taken)
	}
	if v.unit == nil {
		return c
	}
	named := map[float64]int32{} // in which a null, being NaN, is never found
	for i := range events {
		id := events[i].values[v.unit.place]
		unit, known := named[id]
		if !known {
			unit, named[id] = int32(i), int32(i)
		}
		c.units = append(c.units, unit)
	}
	c.met, c.lacked = make([]int, len(events)), make([]int, len(events))
	return c
}

// count takes the units with an event in the span before a time, or in all history if the span is 0.
func (c *census) count(time int64, m moments, recent int64) share {
	from, to := 0, span.Search(c.times, time)
	if recent > 0 {
		from = span.Search(c.times, time-recent)
	}
	cutoff, limit, lacking, all := m.cutoff, m.limit, 0, 0
	if c.units == nil {
		for i := from; i < to; i++ {
			if c.stamps[i] >= cutoff || c.taken[i] > limit {
				lacking++
			}
		}
		return share{float64(lacking), float64(to - from)}
	}
	c.counts++
	for i := from; i < to; i++ {
		unit := c.units[i]
		if c.met[unit] != c.counts {
			c.met[unit], all = c.counts, all+1
		}
		if (c.stamps[i] >= cutoff || c.taken[i] > limit) && c.lacked[unit] != c.counts {
			c.lacked[unit], lacking = c.counts, lacking+1
		}
	}
	return share{float64(lacking), float64(all)}
}

// missingByRow counts the units of each row's key in each lookup, and adds them up by the rows' times.
func (p *pipeline) missingByRow(ctx context.Context, views []*view, recent int64) (map[int64]share, error) {
	shares := map[int64]share{}
	for k, l := range p.lookups {
		v := views[l.Source].forKey(l.index)
		err := l.eachKey(ctx, func(key string, events []event) {
			c := v.newCensus(events)
			for _, row := range p.test.byKey[k][key] {
				r := &p.test.rows[row]
				shares[r.time] = shares[r.time].plus(c.count(r.time, v.momentsOf(r), recent))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return shares, nil
}

// missingByCutoff counts, at each cutoff, all units of each source that a feature takes.
func (p *pipeline) missingByCutoff(ctx context.Context, views []*view, recent int64) (map[int64]share, error) {
	counts := make([]share, len(p.test.cutoffs))
	for _, source := range p.served() {
		first := slices.IndexFunc(p.lookups, func(l *lookup) bool { return l.Source == source })
		v := views[source].forKey(p.lookups[first].index)
		err := v.byUnit().eachKey(ctx, func(_ string, events []event) {
			c := v.newCensus(events)
			for i, time := range p.test.cutoffs {
				counts[i] = counts[i].plus(c.count(time, v.momentsOf(&row{time: time}), recent))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	shares := map[int64]share{}
	for i, time := range p.test.cutoffs {
		shares[time] = counts[i]
	}
	return shares, nil
}

// served lists the sources that features take events from.
func (d *data) served() (sources []int) {
	for _, l := range d.lookups {
		if !slices.Contains(sources, l.Source) {
			sources = append(sources, l.Source)
		}
	}
	return sources
}

func (p *pipeline) measureMissing(ctx context.Context, views []*view, column string, recent int64) error {
	count := p.missingByCutoff
	if p.pooled {
		count = p.missingByRow
	}
	shares, err := count(ctx, views, recent)
	sums, summary := map[key]share{}, key{summaryFile, "", column}
	for _, time := range p.test.cutoffs {
		s, line := shares[time], key{cutoffFile, p.period(time), column}
		sums[line] = sums[line].plus(s)
		if !p.pooled && s.all > 0 { // the summary has the mean over cutoffs
			s = share{s.lacking / s.all, 1}
		}
		sums[summary] = sums[summary].plus(s)
	}
	for at, s := range sums {
		p.figures[at] = s.lacking / s.all
	}
	return err
}

// corrections counts, for each row and lookup, the distinct arrival times of the
// events that reach it after it was first sent, and that some feature's window holds.
func (p *pipeline) corrections(ctx context.Context) (count float64, err error) {
	firsts, finals := p.views(firstSent), p.views(final)
	for k, l := range p.lookups {
		first, last := firsts[l.Source].forKey(l.index), finals[l.Source].forKey(l.index)
		err := l.eachKey(ctx, func(key string, events []event) {
			first.see(events)
			sortByStamp(events)
			for _, row := range p.test.byKey[k][key] {
				cutoff, moments := first.cutoffFor(p.test.rows[row].time), map[int64]bool{}
				for _, feature := range l.Features {
					for _, e := range window(&p.Study.Features[feature].Value, events, cutoff) {
						if cutoff+first.wait < e.taken && e.taken <= cutoff+last.wait {
							_, at := first.times(e.number, e.time, e.arrival)
							moments[at] = true
						}
					}
				}
				count += float64(len(moments))
			}
		})
		if err != nil {
			return 0, err
		}
	}
	return count, nil
}
