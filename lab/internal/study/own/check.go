package own

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
)

// check refuses code whose answers would make lateness look cheaper or dearer than it is.
func (b *Builder) check(ctx context.Context, t *table) error {
	rows := b.sample(t)
	again, err := b.build(ctx, request{table: t, rows: rows})
	if err != nil {
		return err
	}
	truth := t.pick(rows, len(b.Names))
	if at := b.firstDifference(truth, again); at >= 0 {
		return fmt.Errorf("your feature code gives different answers for the same row: %s. A row's features may depend only on that row and the events: not on chance, the clock or the other rows. If it takes the first or last of events that tie, break the tie",
			b.contrast(t, rows, at, truth, again, "", " when it was asked again"))
	}
	return b.checkKnownAt(ctx, t, rows)
}

// checkKnownAt hides half of the events in two ways: by their known_at, and by leaving them out. Both must give one answer.
func (b *Builder) checkKnownAt(ctx context.Context, t *table, rows []int32) error {
	inHalf := func(i int32) bool { return uint32(i)*0x9e3779b9>>31 == 1 }
	without := request{table: t, rows: rows}
	for _, s := range b.sources {
		without.only = append(without.only, slices.DeleteFunc(rank.Identity(s.events.Len()), inHalf))
	}
	hidden, err := b.ask(ctx, request{table: t, rows: rows, sights: b.hide(t, inHalf)})
	if err != nil {
		return err
	}
	absent, err := b.ask(ctx, without)
	if err != nil {
		return err
	}
	b.learnTexts(hidden, absent)
	unknown, err := b.values(hidden)
	if err != nil {
		return err
	}
	lacking, err := b.values(absent)
	if err != nil {
		return err
	}
	if at := b.firstDifference(unknown, lacking); at >= 0 {
		return fmt.Errorf("your feature code ignores known_at, so it would say that lateness costs nothing: %s. Take an event only where known_at <= cutoff, in every source, and take the scored row's own columns from rows",
			b.contrast(t, rows, at, unknown, lacking, " when some events were not yet known", " when they were not there at all"))
	}
	if b.firstDifference(t.pick(rows, len(b.Names)), unknown) >= 0 {
		return nil
	}
	all := request{table: t, rows: rank.Identity(t.Len()), sights: b.hide(t, func(int32) bool { return true })}
	switch blind, err := b.build(ctx, all); {
	case errors.As(err, new(newText)), err == nil && b.firstDifference(t.truth, blind) >= 0:
		return nil
	case err != nil:
		return err
	}
	return errors.New("your feature code's answer does not depend on known_at, so it would say that lateness costs nothing: it is the same when no event is known. Check that its keys match, and take an event only where known_at <= cutoff")
}

// hide returns sights in which some events are known at none of a table's cutoffs. Where a pipeline may drop events, some are known at none at all.
func (b *Builder) hide(t *table, hidden func(event int32) bool) (sights []Sight) {
	for _, s := range b.sources {
		known := s.trueKnownAt()
		for i := range known {
			switch {
			case !hidden(int32(i)):
			case s.drops && i%3 == 0:
				known[i] = span.Never
			default:
				known[i] = max(known[i], span.Add(t.Cutoffs[len(t.Cutoffs)-1], span.Day.Microseconds()))
			}
		}
		sights = append(sights, Sight{KnownAt: known})
	}
	return sights
}

// sample returns some rows at even steps and, since a feature may be 0 in nearly all, some in which each is unusual.
func (b *Builder) sample(t *table) []int32 {
	const least, most, unusual = 50, 2000, 20
	width := len(b.Names)
	rows := rank.Spread(rank.Identity(t.Len()), min(max(t.Len()/20, least), most))
	for feature := range width {
		var values []float64
		for _, row := range rows[:min(len(rows), least)] {
			values = append(values, t.truth[int(row)*width+feature])
		}
		slices.Sort(values)
		usual := values[len(values)/2]
		others := slices.DeleteFunc(rank.Identity(t.Len()), func(row int32) bool { return features.Same(t.truth[int(row)*width+feature], usual) })
		rows = append(rows, rank.Spread(others, unusual)...)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// pick returns the true features of some rows.
func (t *table) pick(rows []int32, width int) (values []float64) {
	for _, row := range rows {
		values = append(values, t.truth[int(row)*width:][:width]...)
	}
	return values
}

// firstDifference returns the place of the first value in which two answers differ, or −1.
func (b *Builder) firstDifference(x, y []float64) int {
	for at := range x {
		if !b.same(at%len(b.Names), x[at], y[at]) {
			return at
		}
	}
	return -1
}

// contrast words the difference at a place in two answers.
func (b *Builder) contrast(t *table, rows []int32, at int, x, y []float64, whenX, whenY string) string {
	feature := at % len(b.Names)
	spell := func(v float64) string {
		switch {
		case math.IsNaN(v):
			return "null"
		case b.Texts[feature] != nil:
			return strconv.Quote(b.Texts[feature][int(v)])
		}
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return fmt.Sprintf("%s of %s was %s%s, and %s%s", b.Names[feature], t.Describe(rows[at/len(b.Names)]), spell(x[at]), whenX, spell(y[at]), whenY)
}
