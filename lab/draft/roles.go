package draft

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
)

// roles are the columns that a study names. All but the event time may be nil.
type roles struct {
	entity, event, arrival *column
	unit, measure          *column
	otherTimes             []string
	// These are only suggested, as they are up to the pipeline.
	partition, id *column

	dump    dump
	changes *changes // nil unless the log is Debezium's
}

func guessRoles(ctx context.Context, log *eventlog.Log, o Options) (r roles, err error) {
	columns, err := sampleColumns(ctx, log)
	if err != nil {
		return r, err
	}
	for _, stated := range []struct {
		role **column
		name string
	}{{&r.entity, o.Entity}, {&r.event, o.EventTime}, {&r.arrival, o.ArrivalTime}} {
		if *stated.role, err = lookUp(log, columns, stated.name); err != nil {
			return r, err
		}
	}
	if r.event != nil && r.event == r.arrival {
		return r, fmt.Errorf("column %q cannot be both the event time and the arrival time", r.event.Name)
	}
	r.dump = findDump(ctx, log, columns)
	if o.ArrivalTime != "" && r.arrival == nil { // the order is to be simulated
		r.dump.offset = nil
	}
	if r.changes = findChanges(columns); r.changes != nil {
		columns = r.changes.candidates()
	}
	if err := r.guessTimes(ctx, log, columns, o.ArrivalTime == ""); err != nil {
		return r, err
	}
	rest := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool {
		return c.times != nil || c.Kind == eventlog.Time || c.long || c.filled == 0 || r.dump.owns(c)
	})
	if o.Entity == "" {
		r.entity = best(rest, entityScore)
	}
	rest = slices.DeleteFunc(rest, func(c *column) bool { return c == r.entity })
	if r.partition = r.dump.partition; !r.dump.Found {
		r.partition = best(rest, partitionScore)
	}
	if r.changes == nil {
		r.id = best(rest, idScore)
	}
	if r.measure = best(rest, measureScore); !r.timed() {
		r.unit = best(rest, unitScore)
	}
	return r, nil
}

// timed reports whether the log says in what order its events came.
func (r *roles) timed() bool { return r.arrival != nil || r.dump.offset != nil }

func lookUp(log *eventlog.Log, columns []*column, name string) (*column, error) {
	isNone := name == None && !slices.ContainsFunc(columns, func(c *column) bool { return c.Name == None })
	if name == "" || isNone {
		return nil, nil
	}
	found, err := log.Find(name)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(columns, func(c *column) bool { return c.Name == found.Name }); at >= 0 {
		return columns[at], nil
	}
	return &column{Column: found, words: ownWords(found.Name), rows: columns[0].rows}, nil
}

// best returns the first column with the highest score, if that is above 0.
func best(columns []*column, score func(*column) float64) (winner *column) {
	highest := 0.0
	for _, c := range columns {
		if s := score(c); s > highest {
			winner, highest = c, s
		}
	}
	return winner
}

func entityScore(c *column) float64 {
	named, isID := entityWords.weight(c.words), idWords.weight(c.words)
	last := c.words[max(0, len(c.words)-1):]
	switch {
	case c.Kind == eventlog.Bool, 2*c.filled < c.rows, categoryWords.weight(last) > 0, c.whole < c.numbers && c.Kind == eventlog.Number:
		return 0
	case c.Kind == eventlog.Number && isID+entityWords.weight(last) == 0:
		return 0
	case named < 3 && 10*c.distinct > 9*c.filled: // an event's own id
		return 0
	case named+isID == 0 && c.distinct < 3, named < 2 && c.distinct < 2:
		return 0
	}
	// Among equals, more values make a likelier entity than a few.
	return 0.5 + named + isID/2 + math.Log10(float64(c.distinct))/100
}

func partitionScore(c *column) float64 {
	return partitionWords.weight(c.words) * count(c.distinct > 1 && c.distinct <= 10_000 && c.filled == c.rows)
}

// idScore is above 0 for what looks like an event's own id, if a few rows repeat it.
func idScore(c *column) float64 {
	last := c.words[max(0, len(c.words)-1):]
	return idWords.weight(last) * count(c.distinct < c.filled && 10*c.distinct > 8*c.filled) * (1 + eventWords.weight(c.words))
}

func unitScore(c *column) float64 {
	last := c.words[max(0, len(c.words)-1):]
	if c.distinct == c.filled || 200*c.distinct < c.filled || c.filled < c.rows || unitWords.weight(last)+idWords.weight(last) == 0 {
		return 0
	}
	return unitWords.weight(c.words)
}

func measureScore(c *column) float64 {
	last := c.words[max(0, len(c.words)-1):]
	if c.Kind != eventlog.Number || c.distinct < 2 || 2*c.filled < c.rows || idWords.weight(last)+counterWords.weight(last) > 0 {
		return 0
	}
	score := max(sumWords.weight(c.words), meanWords.weight(c.words))
	if c.whole < c.numbers { // decimals are seldom a code
		score += 0.5
	}
	return score
}
