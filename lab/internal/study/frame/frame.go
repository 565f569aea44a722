// Package frame decides who is scored when: a schedule's rows, with their
// labels and their own columns. It keeps the rows of all shards, and no events.
package frame

import (
	"slices"
	"sync"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// A Frame is the training or the test rows of one schedule, by entity and then
// by time. Entities are in the order of their ids as text, and those that only
// the user's table names come last.
type Frame struct {
	model.Table
	// Columns holds the rows' own columns: those of the user's table, or else of
	// the scored event, or else of the entity's last event before the cutoff.
	Columns dataset.Columns
	// LogRow holds the place in its log of each scored event. It is nil unless they are scored as they arrive.
	LogRow []int64

	Calendar
	Cutoff []int32 // each row's index in the cutoffs

	study *study.Study
	key   string // of its cutoffs in the study file

	mu    sync.Mutex
	keyed map[dataset.Field]*byKey
}

// A Calendar says when a frame's rows are scored, and how they are judged.
type Calendar struct {
	Cutoffs []int64 // the distinct times, rising
	// Pooled says that the rows are judged together, not cutoff by cutoff.
	Pooled  bool
	Periods Periods
}

// A Pair is a schedule's rows.
type Pair struct {
	Name string
	study.Schedule
	TestRows, TrainRows *Frame // TrainRows is nil if there is nothing to learn from
}

// Frames returns the test rows, and then the training rows if there are any.
func (p Pair) Frames() []*Frame {
	if p.TrainRows == nil {
		return []*Frame{p.TestRows}
	}
	return []*Frame{p.TestRows, p.TrainRows}
}

// Periods are the lines of per_cutoff.csv: cutoffs or, if the rows are pooled, days.
type Periods struct {
	Starts   []int64
	OfCutoff []int32
	Rows     []int
}

// Period returns the period of a row.
func (f *Frame) Period(row int32) int32 { return f.Periods.OfCutoff[f.Cutoff[row]] }

// Days returns the starts of the days that hold a cutoff, and the day of each cutoff.
func (f *Frame) Days() (starts []int64, ofCutoff []int32) {
	grid, end := span.Grid{Size: span.Day, Zone: f.study.Zone()}, span.Always
	for _, cutoff := range f.Cutoffs {
		if cutoff >= end {
			var start int64
			start, end = grid.Cell(cutoff)
			starts = append(starts, start)
		}
		ofCutoff = append(ofCutoff, int32(len(starts)-1))
	}
	return starts, ofCutoff
}

// Category returns each row's value in a column. Where it has none, that is the empty text.
func (f *Frame) Category(column string) *dataset.Texts {
	values := f.Columns.Texts(dataset.TextField(column))
	used := &dataset.Texts{Of: slices.Clone(values.Of), Names: values.Names}
	used.Alphabetize()
	return used
}

// findCutoffs fills in the cutoffs.
func (f *Frame) findCutoffs() {
	f.Cutoffs, f.Cutoff = nil, make([]int32, f.Len())
	for _, row := range rank.By(f.Time, nil) {
		if n := len(f.Cutoffs); n == 0 || f.Cutoffs[n-1] != f.Time[row] {
			f.Cutoffs = append(f.Cutoffs, f.Time[row])
		}
		f.Cutoff[row] = int32(len(f.Cutoffs) - 1)
	}
}

func (f *Frame) findPeriods() {
	p := &f.Periods
	if f.Pooled {
		p.Starts, p.OfCutoff = f.Days()
	} else {
		p.Starts, p.OfCutoff = f.Cutoffs, rank.Identity(len(f.Cutoffs))
	}
	p.Rows = make([]int, len(p.Starts))
	for row := range int32(f.Len()) {
		p.Rows[f.Period(row)]++
	}
}

// remove takes rows out of a frame that has no cutoffs yet, and returns how many.
func (f *Frame) remove(drop func(row int) bool) int {
	kept := slices.DeleteFunc(rank.Identity(f.Len()), func(row int32) bool { return drop(int(row)) })
	removed := f.Len() - len(kept)
	if removed > 0 {
		f.Entity, f.Time, f.Label = rank.Gather(f.Entity, kept), rank.Gather(f.Time, kept), rank.Gather(f.Label, kept)
		f.Columns, f.LogRow, f.keyed = f.Columns.Pick(kept), rank.Gather(f.LogRow, kept), nil
	}
	return removed
}
