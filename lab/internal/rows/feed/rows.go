package feed

import (
	"fmt"
	"math"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/expression"
)

// Rows are some rows of a log, column by column. They and their slices are
// valid only during the call that gets them, and must not be changed.
type Rows struct {
	Len int
	// Times are the event times, with clocks fixed. Arrivals is nil if the log
	// has none. A pass of [Columns] alone sets neither.
	Times, Arrivals []int64
	// Columns has values for those that were asked for.
	Columns []Column

	batch     *eventlog.Batch // nil if the rows have been sorted
	picked    []int32         // which of the batch's rows these are; nil for all
	positions []int64         // in the log, of rows that have been sorted
	turns     []int64         // nil unless they come from offsets
}

// A Column holds times, numbers, or the codes of texts, as its kind says.
type Column struct{ expression.Vector }

// Holds reports whether a condition is true of row i. A null is false.
func (c *Column) Holds(i int) bool { return c.Numbers[i] > 0 }

// inBatch returns which of the batch's rows row i is.
func (r *Rows) inBatch(i int) int {
	if r.picked == nil {
		return i
	}
	return int(r.picked[i])
}

// Row returns a row's position in the log, from 0.
func (r *Rows) Row(i int) int64 {
	if r.batch == nil {
		return r.positions[i]
	}
	return r.batch.Row(r.inBatch(i))
}

// Turn orders rows that arrive at the same moment. It is the row's position in
// the log or, where offsets are named, its rank by partition and offset.
func (r *Rows) Turn(i int) int64 {
	if r.turns == nil {
		return r.Row(i)
	}
	return r.turns[i]
}

// Where says where a row is, as in "events.csv line 17".
func (r *Rows) Where(i int) string {
	if r.batch == nil {
		return rowPlace(r.Row(i))
	}
	return r.batch.Place(r.inBatch(i))
}

// Place is Where, with the number that the row has in output tables.
func (r *Rows) Place(i int) string {
	if r.batch == nil {
		return r.Where(i)
	}
	return fmt.Sprintf("row %d (%s)", r.Row(i), r.Where(i))
}

func rowPlace(row int64) string { return fmt.Sprintf("row %d (counted from 0)", row) }

// A Cell is one value of any kind, which outlives its rows.
type Cell struct {
	Bits uint64 // a time, a number's bits, or 1 for a text that is not null
	Text string
}

// Cell returns the value in row i.
func (c *Column) Cell(i int) Cell {
	switch {
	case c.Kind == eventlog.Time:
		return Cell{Bits: uint64(c.Times[i])}
	case !isText(c.Kind):
		return Cell{Bits: math.Float64bits(c.Numbers[i])}
	case c.Codes[i] < 0:
		return Cell{}
	}
	return Cell{Bits: 1, Text: c.Texts[c.Codes[i]]}
}

// isText reports whether a column of this kind has codes and texts.
func isText(kind eventlog.Kind) bool { return kind == eventlog.Text || kind == eventlog.Exact }
