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

// A Feature is one number of a row: an aggregate of the events before the
// cutoff, or a function of the features before it.
type Feature struct {
	// Aggregate is one of [Aggregates]. It is ignored if Derive is set.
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

	// Derive computes the feature from the ones before it. It may be called
	// from several goroutines at once.
	Derive func(earlier []float64) float64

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

type aggregate struct {
	name   string
	valued bool // needs Values
	noisy  bool // rounds, so that equal results can differ in their last digits
	start  func(f Feature) accumulator
}

var aggregates = []aggregate{
	{"count", false, false, func(Feature) accumulator { return &count{} }},
	{"sum", true, true, func(Feature) accumulator { return &sum{} }},
	{"mean", true, true, func(Feature) accumulator { return &sum{mean: true} }},
	{"min", true, false, func(Feature) accumulator { return &extreme{sign: 1} }},
	{"max", true, false, func(Feature) accumulator { return &extreme{sign: -1} }},
	{"variance", true, true, func(Feature) accumulator { return &variance{} }},
	{"stddev", true, true, func(Feature) accumulator { return &variance{root: true} }},
	{"first", true, false, func(Feature) accumulator { return &end{} }},
	{"last", true, false, func(Feature) accumulator { return &end{newest: true} }},
	{"distinct", true, false, func(Feature) accumulator { return &distinct{} }},
	{"percentile", true, true, func(f Feature) accumulator { return &percentile{share: f.Percentile / 100} }},
	{"since_first", false, false, func(f Feature) accumulator { return &end{unit: ageUnit(f)} }},
	{"since_last", false, false, func(f Feature) accumulator { return &end{newest: true, unit: ageUnit(f)} }},
	{"decayed_sum", true, true, func(f Feature) accumulator { return &decayed{halfLife: float64(f.HalfLife.Microseconds())} }},
	{"mode", true, false, func(Feature) accumulator { return &mode{} }},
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

// aggregate returns f's aggregate, or the zero one if f is derived.
func (f Feature) aggregate() (aggregate, error) {
	if f.Derive != nil {
		return aggregate{}, nil
	}
	i := slices.Index(Aggregates(), f.Aggregate)
	switch {
	case i < 0:
		return aggregate{}, fmt.Errorf("%q is not an aggregate: %s", f.Aggregate, text.Suggest(f.Aggregate, Aggregates()))
	case aggregates[i].valued && f.Values == nil:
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
