package frame

import (
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model"
)

// Some returns a frame of some of f's rows, at the given times. They must be in
// the order of their entities, and then of those times. A row may come several times.
func (f *Frame) Some(rows []int32, times []int64) *Frame {
	some := &Frame{Table: f.Table, Columns: f.Columns.Pick(rows), Calendar: Calendar{Pooled: f.Pooled}, study: f.study, key: f.key}
	some.Entity, some.Time, some.Label = rank.Gather(f.Entity, rows), times, rank.Gather(f.Label, rows)
	some.Inputs, some.Own, some.LogRow = pick(f.Inputs, rows), pick(f.Own, rows), rank.Gather(f.LogRow, rows)
	some.findCutoffs()
	some.findPeriods()
	return some
}

func pick(columns []model.Column, rows []int32) (picked []model.Column) {
	for i := range columns {
		picked = append(picked, columns[i].Pick(rows))
	}
	return picked
}
