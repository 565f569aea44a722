package serve

import (
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/own"
)

// A Schedule holds the true rows of one of the study's, from all shards.
type Schedule struct {
	frame.Pair
	Place       int // among the study's
	Test, Train *Table
	Policies    []int // those of the study's that it runs
	// Units counts the units before the test cutoffs, by period.
	Units Units
	// OnCutoff counts the test rows that have an event at exactly their cutoff, which no
	// feature counts, in the lookup that has the most.
	OnCutoff int

	servesTraining bool
	// These are by lookup, until all shards are in.
	units    [][]Missing
	onCutoff []int
}

// Units are a number of them for each period: of all history, and of the recent span before the cutoff.
type Units struct{ Ever, Recent []float64 }

// A Table is a frame with its true features.
type Table struct {
	*frame.Frame
	Width  int
	Values []float64 // row by row
	// HasRow says of each row whether any lookup found an event for it.
	HasRow []bool

	lookups  []study.Lookup
	lookupOf []int    // by feature; −1 for an expression
	found    [][]bool // by lookup
	derived  *model.Derived
	own      *own.Builder // nil unless the user's code builds the rows
}

// NewSchedules returns the job's schedules, with rows that have no events yet.
func (j *Job) NewSchedules(definition *model.Definition) ([]*Schedule, error) {
	var schedules []*Schedule
	for place, pair := range j.Pairs {
		derived, err := definition.Derived(&pair.TestRows.Table)
		if err != nil {
			return nil, err
		}
		sc := &Schedule{Pair: pair, Place: place, servesTraining: j.Study.ServesTraining(pair.Schedule), Test: j.newTable(pair.TestRows, derived), Train: j.newTable(pair.TrainRows, derived)}
		sc.units, sc.onCutoff = make([][]Missing, len(sc.Test.lookups)), make([]int, len(sc.Test.lookups))
		for policy := range j.Study.Policies {
			if len(j.Served(Order{Schedules: []int{place}}, policy)) > 0 {
				sc.Policies = append(sc.Policies, policy)
			}
		}
		schedules = append(schedules, sc)
	}
	return schedules, nil
}

func (j *Job) newTable(f *frame.Frame, derived *model.Derived) *Table {
	if f == nil {
		return nil
	}
	var blank []float64
	for _, feature := range j.Study.Features {
		finisher := model.Aggregate(feature.Value, nil)
		blank = append(blank, finisher.Finish(math.NaN()))
	}
	t := &Table{Frame: f, Width: len(blank), Values: slices.Repeat(blank, f.Len()), HasRow: make([]bool, f.Len()), lookups: j.Study.Lookups(), derived: derived}
	t.lookupOf = slices.Repeat([]int{-1}, t.Width)
	for place, lookup := range t.lookups {
		for _, feature := range lookup.Features {
			t.lookupOf[feature] = place
		}
		t.found = append(t.found, make([]bool, f.Len()))
	}
	return t
}

// AddTruth takes what a shard knows of the schedule.
func (sc *Schedule) AddTruth(truth Truth) {
	sc.Test.fill(truth.Lookup, truth.Test)
	sc.Train.fill(truth.Lookup, truth.Train)
	sc.units[truth.Lookup] = append(sc.units[truth.Lookup], truth.Units)
	sc.onCutoff[truth.Lookup] += truth.OnCutoff
}

func (t *Table) fill(lookup int, rows Rows) {
	for k, row := range rows.Index {
		t.place(t.Row(row), lookup, rows.Row(k))
		t.found[lookup][row], t.HasRow[row] = rows.Found[k], t.HasRow[row] || rows.Found[k]
	}
}

// place puts a lookup's features into a whole row.
func (t *Table) place(row []float64, lookup int, values []float64) {
	for i, feature := range t.lookups[lookup].Features {
		row[feature] = values[i]
	}
}

// UseOwn takes the true rows from the user's code, which then builds those of each pipeline too.
func (sc *Schedule) UseOwn(ctx context.Context, builder *own.Builder) (err error) {
	for _, t := range []*Table{sc.Test, sc.Train} {
		if t != nil && err == nil {
			t.own, t.HasRow = builder, slices.Repeat([]bool{true}, t.Len())
			t.Values, err = builder.Truth(ctx, t.Frame)
		}
	}
	return err
}

// EndTruth finishes the true rows, once every shard's truth has been added.
func (sc *Schedule) EndTruth() {
	for _, t := range []*Table{sc.Test, sc.Train} {
		if t != nil {
			t.derived.Apply(t.All(), t.HasRow)
		}
	}
	sc.Units, sc.OnCutoff, sc.units = sc.total(sc.units), slices.Max(sc.onCutoff), nil
}

// total adds up what the shards of each lookup have counted.
func (sc *Schedule) total(byLookup [][]Missing) Units {
	periods := len(sc.Test.Periods.Starts)
	units := Units{make([]float64, periods), make([]float64, periods)}
	for _, shards := range byLookup {
		var ever, recent []Count
		for _, missing := range shards {
			ever, recent = append(ever, missing.Ever), append(recent, missing.Recent)
		}
		addTotal(units.Ever, ever)
		addTotal(units.Recent, recent)
	}
	return units
}

// Row returns a row's true features.
func (t *Table) Row(row int32) []float64 { return t.Values[int(row)*t.Width:][:t.Width:t.Width] }

// All returns every row, with its true features.
func (t *Table) All() model.Rows { return model.All(&t.Table, t.Values) }

// Finds reports whether a lookup found an event for any row.
func (t *Table) Finds(lookup int) bool { return slices.Contains(t.found[lookup], true) }

// With returns the features of every row, with those of some changed ones in their places.
func (t *Table) With(changed Rows) []float64 {
	values := slices.Clone(t.Values)
	for k, row := range changed.Index {
		copy(values[int(row)*t.Width:], changed.Row(k))
	}
	return values
}

// Lost reports whether the k-th changed row has no event left, though the true one has some.
func (t *Table) Lost(changed Rows, k int) bool {
	return t.HasRow[changed.Index[k]] && !changed.Found[k]
}

// LostFor is Lost for the events that one feature is built from.
func (t *Table) LostFor(changed Rows, k, feature int) bool {
	lookup := t.lookupOf[feature]
	if lookup < 0 || changed.foundBy == nil {
		return t.Lost(changed, k)
	}
	return t.found[lookup][changed.Index[k]] && !changed.foundBy[lookup][k]
}

// Differs reports whether a feature of the k-th changed row is not the true one, or has lost its events.
func (t *Table) Differs(changed Rows, k, feature int) bool {
	return t.LostFor(changed, k, feature) || !features.Same(changed.Values[k*t.Width+feature], t.Row(changed.Index[k])[feature])
}

// combine makes whole, rising rows of those that each lookup changed.
func (t *Table) combine(byLookup []Rows) Rows {
	if len(byLookup) == 1 && len(t.lookups[0].Features) == t.Width && slices.IsSorted(byLookup[0].Index) {
		return byLookup[0]
	}
	// at holds each changed row's place among them, plus one.
	at, changed := make([]int32, t.Len()), 0
	for _, rows := range byLookup {
		for _, row := range rows.Index {
			changed += int(1 - at[row])
			at[row] = 1
		}
	}
	whole := Rows{Index: make([]int32, 0, changed), Values: make([]float64, 0, changed*t.Width), Found: make([]bool, changed)}
	for row := range int32(t.Len()) {
		if at[row] != 0 {
			whole.Index, whole.Values = append(whole.Index, row), append(whole.Values, t.Row(row)...)
			at[row] = int32(whole.Len())
		}
	}
	for lookup, rows := range byLookup {
		found := rank.Gather(t.found[lookup], whole.Index)
		if rows.Lacking != nil && whole.Lacking == nil {
			whole.Lacking = make([]int32, changed)
		}
		for k, row := range rows.Index {
			place := int(at[row] - 1)
			t.place(whole.Row(place), lookup, rows.Row(k))
			if found[place] = rows.Found[k]; rows.Lacking != nil {
				whole.Lacking[place] += rows.Lacking[k]
			}
		}
		whole.foundBy = append(whole.foundBy, found)
		for k := range found {
			whole.Found[k] = whole.Found[k] || found[k]
		}
	}
	t.derived.Apply(model.Rows{Table: &t.Table, Index: whole.Index, Values: whole.Values}, whole.Found)
	return whole
}
