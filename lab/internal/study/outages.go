package study

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Shuffles reports whether the source's k-th delays are shuffled at any stage.
func (e EventSource) Shuffles(k int) bool {
	return slices.ContainsFunc(e.steps(k), func(d Delay) bool { return d.Use == "shuffle" })
}

// steps returns the stages of the source's k-th delays in order, after those of the model that they start from.
func (e EventSource) steps(k int) []Delay {
	var steps []Delay
	if base := slices.Index(e.Delays[:k].Names(), e.Delays[k].Value.Base()); base >= 0 {
		steps = e.steps(base)
	}
	var add func(d Delay)
	add = func(d Delay) {
		steps = append(steps, d)
		for _, stage := range d.stages() {
			add(stage)
		}
	}
	add(e.Delays[k].Value)
	return steps
}

// DrawsOutages reports whether the source's k-th delays hold up many entities
// together, in a way that differs from seed to seed. A later shuffle spreads the
// lateness, but its amount still differs.
func (e EventSource) DrawsOutages(k int) bool {
	return slices.ContainsFunc(e.steps(k), func(d Delay) bool {
		scripted := d.Outage != nil && d.Outage.Every == 0 && d.Outage.fixedLength() != nil
		return d.holdsMany(strings.Join(e.EntityColumns, ",")) && !scripted
	})
}

// fixedLength returns how long each outage lasts, or nil if that is drawn.
func (o *Outage) fixedLength() *Duration { return cmp.Or(o.Lasts.Constant, o.Lasts.Exactly) }

// OutageOutside returns the start of a single outage of the source's k-th delays
// that lies wholly outside a span of time, if there is one.
func (e EventSource) OutageOutside(k int, from, to int64, zone *time.Location) (at int64, found bool) {
	for _, d := range e.steps(k) {
		if d.Outage == nil || d.Outage.At.IsZero() {
			continue
		}
		at, length := d.Outage.At.In(zone), d.Outage.fixedLength()
		if at > to || length != nil && at+length.Micros() <= from {
			return at, true
		}
	}
	return 0, false
}

// KeepsLogged reports whether the source's k-th delays build on the logged
// arrivals, and leave each lag with its event.
func (e EventSource) KeepsLogged(k int) bool {
	keeps := false
	for _, d := range e.steps(k) {
		keeps = d.Use == "logged" || keeps && d.Use != "shuffle"
	}
	return keeps
}

// LookBack returns for how long an event of the i-th source goes on mattering to
// the features. One that takes only the newest events soon forgets the others,
// at a pace that the study does not state, and counts as 0. bounded is false if
// one never forgets.
func (s *Study) LookBack(source int) (longest Duration, bounded bool) {
	if s.OwnFeatures() {
		return 0, false
	}
	const halfLives = 4 // leave a sixteenth
	for _, named := range s.Features {
		f := named.Value
		switch {
		case f.Expr != "" || s.sourceOf(f.Scope) != source:
		case f.Over > 0:
			longest = max(longest, f.Over+f.Ago)
		case f.HalfLife > 0:
			longest = max(longest, halfLives*f.HalfLife+f.Ago)
		case f.Last > 0 || f.Agg == "last" || f.Agg == "since_last":
			longest = max(longest, f.Ago)
		default:
			return 0, false
		}
	}
	return longest, true
}
