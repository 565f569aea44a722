package draft

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// facts are what the whole log shows of the chosen columns. Instants and spans
// are in microseconds.
type facts struct {
	events, entities int64
	noArrival        int64
	from, to         int64   // the span in which the log seems whole
	tick, phase      int64   // every time is phase plus a multiple of tick
	perEntity        float64 // events of the entity that a typical event belongs to
	lags             []int64 // of a sample, sorted; nil with no arrival column
	clocks           int     // entities whose clock is off by a steady amount
	worstClock       int64
	estimated        bool // the arrivals come from offsets, so the lags are only disorder
}

// keptEvents bounds the sample that quantiles are taken from.
const keptEvents = 1 << 21

// gatherer counts every event, and keeps an even sample of them.
type gatherer struct {
	facts
	hasEntity, hasArrival bool
	counts                []int64
	halvings              int // one event in 2^halvings is kept
	rows                  []int64
	entity                []int32
	time, arrival         []int64
}

// spec names the chosen columns as the study will.
func (r *roles) spec() (spec feed.Spec, changeID string) {
	name := func(c, fallback *column) string {
		switch {
		case c == nil:
			return ""
		case r.changes == nil:
			return c.Name
		}
		return r.changes.derive(&spec.Derive, c, fallback)
	}
	var made *column
	if r.changes != nil {
		changeID, made = name(r.changes.id, nil), r.changes.made
	}
	if entity := name(r.entity, nil); entity != "" {
		spec.Entity = []string{entity}
	}
	spec.EventTime = name(r.event, made)
	spec.ArrivalTime = name(r.arrival, made)
	spec.Offset = name(r.dump.offset, nil)
	if r.dump.Found {
		spec.Partition = name(r.partition, nil)
	}
	return spec, changeID
}

func gatherFacts(ctx context.Context, log *eventlog.Log, r *roles) (facts, eventlog.Tally, error) {
	spec, _ := r.spec()
	spec.Section, spec.MissingArrival, spec.SkipPlaceholders = "log", "never", true
	source, err := feed.New(log, spec)
	if err != nil {
		return facts{}, eventlog.Tally{}, err
	}
	defer source.Close()
	if r.measure != nil { // only to see that it can be read
		source.Named("features", r.measure.Name, eventlog.Number)
	}
	g := &gatherer{hasEntity: r.entity != nil, hasArrival: r.timed(), facts: facts{from: span.Never, to: span.Always}}
	var entities feed.Coder
	account, err := source.Scan(ctx, func(rows *feed.Rows) error {
		if g.hasEntity {
			entities.Begin(&rows.Columns[source.Entity])
		}
		for i, t := range rows.Times {
			entity, arrival := int32(0), t
			if g.hasEntity {
				entity = entities.Code(i)
			}
			if g.hasArrival {
				arrival = rows.Arrivals[i]
			}
			g.add(entity, t, arrival)
		}
		return nil
	})
	if bad, ok := errors.AsType[*eventlog.ValueError](err); ok && r.measure != nil && bad.Column == r.measure.Name {
		r.measure = nil
		return gatherFacts(ctx, log, r)
	}
	tally := account.Tally
	tally.Doubts = account.Doubts
	if err == nil && len(g.time) == 0 {
		err = fmt.Errorf("no row of %s has a value in each of the columns that were picked; name others with --entity, --event-time and --arrival-time", log.Name())
	}
	if err != nil {
		return facts{}, tally, err
	}
	g.estimated = source.Estimated()
	return g.conclude(), tally, nil
}

func (g *gatherer) add(entity int32, t, arrival int64) {
	for len(g.counts) <= int(entity) {
		g.counts = append(g.counts, 0)
	}
	g.counts[entity]++
	if g.events++; arrival == span.Never {
		g.noArrival++
		return
	}
	g.from, g.to = min(g.from, arrival), max(g.to, arrival)
	if !g.keeps(g.events) {
		return
	}
	g.rows, g.entity, g.time, g.arrival = append(g.rows, g.events), append(g.entity, entity), append(g.time, t), append(g.arrival, arrival)
	if len(g.rows) == keptEvents {
		g.halve()
	}
}

// keeps picks rows by a hash, since every nth would follow any cycle in the log.
func (g *gatherer) keeps(row int64) bool {
	return g.halvings == 0 || uint64(row)*0x9e3779b97f4a7c15>>(64-g.halvings) == 0
}

func (g *gatherer) halve() {
	g.halvings++
	n := 0
	for i, row := range g.rows {
		if g.keeps(row) {
			g.rows[n], g.entity[n], g.time[n], g.arrival[n] = row, g.entity[i], g.time[i], g.arrival[i]
			n++
		}
	}
	g.rows, g.entity, g.time, g.arrival = g.rows[:n], g.entity[:n], g.time[:n], g.arrival[:n]
}

func (g *gatherer) conclude() facts {
	for _, n := range g.counts {
		g.entities += min(n, 1)
	}
	slices.Sort(g.counts)
	for i, seen := 0, int64(0); 2*seen < g.events; i++ {
		seen, g.perEntity = seen+g.counts[i], float64(g.counts[i])
	}
	if g.hasArrival && g.hasEntity {
		g.findClocks()
	}
	for i, t := range g.time {
		g.tick = gcd(gcd(g.tick, t-g.time[0]), g.arrival[i]-g.time[0])
		if g.hasArrival {
			g.lags = append(g.lags, g.arrival[i]-t)
		}
	}
	g.tick, g.phase = max(1, g.tick), g.time[0]
	slices.Sort(g.lags)
	// A few stray times, such as those of a clock that was reset, are no part of the span.
	slices.Sort(g.time)
	early, late := quantile(g.time, 0.01), quantile(g.time, 0.99)
	from, to := max(g.from, early-(late-early)/20), min(g.to, late+(late-early)/20, g.time[len(g.time)-1])
	if from >= to { // the log arrived all at once, or long after
		from, to = g.time[0], g.time[len(g.time)-1]
	}
	g.from, g.to = from, to
	return g.facts
}

// findClocks counts the entities that log.fix_clocks would move by over a second.
func (g *gatherer) findClocks() {
	for _, offset := range clocks.Offsets(g.entity, len(g.counts), g.time, g.arrival) {
		if size := max(offset, -offset); size > clocks.Tolerance {
			g.clocks, g.worstClock = g.clocks+1, max(g.worstClock, size)
		}
	}
}

func quantile(sorted []int64, q float64) int64 { return sorted[int(q*float64(len(sorted)-1)+0.5)] }

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
