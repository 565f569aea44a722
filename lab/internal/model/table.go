package model

import (
	"fmt"
	"math"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/expression"
)

// A Column is a named column, with a value for each row.
type Column struct {
	Name string
	expression.Vector
}

// Pick returns the column's values at the rows of index.
func (c *Column) Pick(index []int32) Column {
	picked := Column{Name: c.Name, Vector: expression.Vector{Kind: c.Kind, Texts: c.Texts}}
	switch c.Kind {
	case eventlog.Text:
		picked.Codes = rank.Gather(c.Codes, index)
	case eventlog.Time:
		picked.Times = rank.Gather(c.Times, index)
	default:
		picked.Numbers = rank.Gather(c.Numbers, index)
	}
	return picked
}

// number returns a value as trees see it: a text as its code, and a time as Unix seconds.
func (c *Column) number(row int) float64 {
	switch {
	case c.Null(row):
		return math.NaN()
	case c.Kind == eventlog.Text:
		return float64(c.Codes[row])
	case c.Kind == eventlog.Time:
		return float64(c.Times[row]) / 1e6
	}
	return c.Numbers[row]
}

// A Table holds what is known of some rows besides their features' values. The
// codes of a text sort as the texts do, and are the same in all tables of a study.
type Table struct {
	Entities []string
	Entity   []int32 // indexes into Entities
	Time     []int64
	Label    []float64 // nil with no label
	Inputs   []Column  // go to the model
	Own      []Column  // are read by expr features
	// Texts holds the texts of each feature whose values are codes, and nil for the others.
	Texts [][]string
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.Time) }

// Describe names a row in a message.
func (t *Table) Describe(row int32) string {
	if id := t.Entities[t.Entity[row]]; id != "" {
		return fmt.Sprintf("%q at %s", id, span.Stamp(t.Time[row]))
	}
	return "the row at " + span.Stamp(t.Time[row])
}

func (t *Table) featureKind(k int) eventlog.Kind {
	if k < len(t.Texts) && t.Texts[k] != nil {
		return eventlog.Text
	}
	return eventlog.Number
}

// Rows are some rows of a table, with the features that they are served.
type Rows struct {
	Table  *Table
	Index  []int32
	Values []float64 // row by row
}

// All returns every row of t, with these features.
func All(t *Table, values []float64) Rows {
	index := make([]int32, t.Len())
	for i := range index {
		index[i] = int32(i)
	}
	return Rows{t, index, values}
}

func (r Rows) width() int { return len(r.Values) / max(1, len(r.Index)) }

func (r Rows) slice(from, to int) Rows {
	return Rows{r.Table, r.Index[from:to], r.Values[from*r.width() : to*r.width()]}
}

// Feature returns the k-th feature of the rows, as numbers or as text, without a name.
func (r Rows) Feature(k int) Column {
	c, width := Column{Vector: expression.Vector{Kind: r.Table.featureKind(k)}}, r.width()
	if c.Kind == eventlog.Number {
		c.Numbers = make([]float64, len(r.Index))
		for i := range c.Numbers {
			c.Numbers[i] = r.Values[i*width+k]
		}
		return c
	}
	c.Codes, c.Texts = make([]int32, len(r.Index)), r.Table.Texts[k]
	for i := range c.Codes {
		c.Codes[i] = -1
		if code := r.Values[i*width+k]; !math.IsNaN(code) {
			c.Codes[i] = int32(code)
		}
	}
	return c
}

// column returns a feature or, past the features, one of the columns.
func (r Rows) column(place int, columns []Column) Column {
	if place < r.width() {
		return r.Feature(place)
	}
	return columns[place-r.width()].Pick(r.Index)
}
