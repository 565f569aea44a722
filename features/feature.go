// Package features turns an entity's events and a cutoff into a row of numbers.
//
// A [Builder] makes all of one entity's rows in a single sweep, in which each
// event enters and leaves each aggregate once, however many cutoffs there are.
// Instants are microseconds since the Unix epoch.
package features

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/text"
)

// A Feature is one number of a row: an aggregate of the events before the cutoff.
type Feature struct {
	// Aggregate is one of [Aggregates].
	Aggregate string
	// Values is the column aggregated, with a value for every event of the log.
	// Events whose value is NaN are skipped. Nil skips none, and serves count,
	// since_first and since_last, which use no value.
	Values Column
	// Over narrows the events to those with cutoff − Over ≤ time. 0 takes all.
	Over time.Duration
	// Ago moves the whole window back, so that it ends this long before the cutoff.
	Ago time.Duration
	// Inclusive takes in the events at the very end of the window, as an as-of join does.
	Inclusive bool
	// Last narrows the window's events to this many: the newest that have a value. 0 takes all.
	Last int
	// AtRequest measures since_first and since_last up to the moment in
	// [History.Requests], not up to the cutoff.
	AtRequest bool
	// KeepNulls makes first and last take an event whose value is NaN, as an as-of join does.
	// They then skip only the events that are NaN in Among, if that is not nil.
	KeepNulls bool
	Among     Column
	// NewFilter, if not nil, gives each [Builder] a filter of its own. The feature is
	// then worked out afresh for each row, at a cost that follows the events in its window.
	NewFilter func() Filter

	In         time.Duration // the unit of since_first and since_last; 0 means a second
	Percentile float64       // of percentile, from 0 to 100
	HalfLife   time.Duration // of decayed_sum

	Round   *int     // a count of decimals; halves go to the even digit
	Default *float64 // stands in for NaN
}

// A Filter picks the events that count for one row of a table. It is given their
// indexes in the log, and sets keep for each.
type Filter func(row int32, events []int32, keep []bool)

// A Column holds a number for each event of a log.
type Column interface {
	// Slice returns the numbers of the events from … to. It may put them in
	// scratch, which has that length, or return memory of its own.
	Slice(from, to int, scratch []float64) []float64
}

// Float64s is a [Column] in a slice.
type Float64s []float64

// Slice implements [Column].
func (c Float64s) Slice(from, to int, _ []float64) []float64 { return c[from:to] }

// An accumulator follows one aggregate along one entity's cutoffs.
type accumulator interface {
	// reset empties it, for the events with these times and values.
	reset(times []int64, values []float64)
	// step moves to the next cutoff, and measures ages up to moment. enter and
	// leave are indexes of events, in any order. Only what is inside leaves.
	step(moment int64, enter, leave []int32) reading
}

// A reading is an aggregate's value at one cutoff.
type reading struct {
	value float64
	noise float64 // how far rounding alone might move the value
	// worn says that events which have left were so large that their rounding
	// errors may show. The accumulator must be filled afresh.
	worn bool
}

// noiseShare is the part of the values summed that counts as rounding noise.
const noiseShare = 1e-9

// Traits tell the aggregates apart.
type Traits struct {
	Valued bool    // it needs [Feature.Values]
	Picks  bool    // it gives one of its events' values, which may then be a text's code
	Totals bool    // it is 0 where there is no event
	Bytes  float64 // that it keeps for each event in its window
	noisy  bool    // it rounds, so that equal results can differ in their last digits
}

type aggregate struct {
	name string
	Traits
	start func(f Feature) accumulator
}

var aggregates = []aggregate{
	{"count", Traits{Totals: true}, func(Feature) accumulator { return &count{} }},
	{"sum", Traits{Valued: true, Totals: true, noisy: true}, func(Feature) accumulator { return &sum{} }},
	{"mean", Traits{Valued: true, noisy: true}, func(Feature) accumulator { return &sum{mean: true} }},
	{"min", Traits{Valued: true, Bytes: 24}, func(Feature) accumulator { return &extreme{sign: 1} }},
	{"max", Traits{Valued: true, Bytes: 24}, func(Feature) accumulator { return &extreme{sign: -1} }},
	{"variance", Traits{Valued: true, noisy: true}, func(Feature) accumulator { return &variance{} }},
	{"stddev", Traits{Valued: true, noisy: true}, func(Feature) accumulator { return &variance{root: true} }},
	{"first", Traits{Valued: true, Picks: true}, func(Feature) accumulator { return &end{} }},
	{"last", Traits{Valued: true, Picks: true}, func(Feature) accumulator { return &end{newest: true} }},
	{"distinct", Traits{Valued: true, Totals: true, Bytes: 8}, func(Feature) accumulator { return &distinct{} }},
	{"percentile", Traits{Valued: true, noisy: true, Bytes: 12}, func(f Feature) accumulator { return &percentile{share: f.Percentile / 100} }},
	{"since_first", Traits{}, func(f Feature) accumulator { return &end{unit: ageUnit(f)} }},
	{"since_last", Traits{}, func(f Feature) accumulator { return &end{newest: true, unit: ageUnit(f)} }},
	{"decayed_sum", Traits{Valued: true, Totals: true, noisy: true}, func(f Feature) accumulator { return &decayed{halfLife: float64(f.HalfLife.Microseconds())} }},
	{"mode", Traits{Valued: true, Picks: true, Bytes: 64}, func(Feature) accumulator { return &mode{} }},
}

// TraitsOf returns those of an aggregate. Any other name has those of count.
func TraitsOf(name string) Traits {
	return aggregates[max(slices.IndexFunc(aggregates, func(a aggregate) bool { return a.name == name }), 0)].Traits
}

// Aggregates returns the names that [Feature.Aggregate] may take.
//
// With nothing to aggregate, count, sum, distinct and decayed_sum give 0 and
// the others NaN. variance and stddev divide by n − 1. percentile interpolates
// linearly. decayed_sum halves each value for every HalfLife before the cutoff.
// mode is the most frequent value, and the least of those that tie.
//
// first, last, mode and distinct serve for texts too, given as codes that sort as they do.
func Aggregates() []string {
	names := make([]string, len(aggregates))
	for i, a := range aggregates {
		names[i] = a.name
	}
	return names
}

// aggregate returns f's aggregate.
func (f Feature) aggregate() (aggregate, error) {
	i := slices.Index(Aggregates(), f.Aggregate)
	switch {
	case i < 0:
		return aggregate{}, fmt.Errorf("%q is not an aggregate: %s", f.Aggregate, text.Suggest(f.Aggregate, Aggregates()))
	case aggregates[i].Valued && f.Values == nil:
		return aggregate{}, fmt.Errorf("%s needs values to aggregate", f.Aggregate)
	case !(f.Percentile >= 0 && f.Percentile <= 100):
		return aggregate{}, fmt.Errorf("percentile %v is not from 0 to 100", f.Percentile)
	case f.Aggregate == "decayed_sum" && f.HalfLife < time.Microsecond:
		return aggregate{}, errors.New("decayed_sum needs a half-life")
	case f.Over < 0 || f.In < 0 || f.Ago < 0 || f.Last < 0:
		return aggregate{}, errors.New("a feature's durations and its count of events may not be negative")
	case f.KeepNulls && f.Aggregate != "first" && f.Aggregate != "last":
		return aggregate{}, fmt.Errorf("%s cannot keep nulls: only first and last can", f.Aggregate)
	case f.AtRequest && !strings.HasPrefix(f.Aggregate, "since_"):
		return aggregate{}, fmt.Errorf("%s is no age, so it cannot be measured at the request", f.Aggregate)
	}
	return aggregates[i], nil
}

// Finish rounds a value, or gives the default for NaN. A [Builder] does so with each of its own.
func (f *Feature) Finish(v float64) float64 {
	if f.Default != nil && math.IsNaN(v) {
		return *f.Default
	}
	if f.Round != nil {
		if scale := math.Pow10(*f.Round); math.Abs(v*scale) < 1<<52 {
			return math.RoundToEven(v*scale) / scale
		}
	}
	return v
}
