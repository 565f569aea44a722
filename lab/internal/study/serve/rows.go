package serve

import (
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/lab/internal/study/own"
)

// Rows are some rows of a frame, with their features.
type Rows struct {
	Index  []int32
	Values []float64 // row by row
	Found  []bool    // whether there was any event to build them from
	// Lacking counts the events that each lacks. It is nil unless it was asked for.
	Lacking []int32

	sight   *own.Sight // of the source, if the user's code builds the rows
	foundBy [][]bool   // Found, for each of several lookups
}

// Len returns the number of rows.
func (r Rows) Len() int { return len(r.Index) }

// Row returns the features of the k-th row.
func (r Rows) Row(k int) []float64 {
	width := len(r.Values) / len(r.Index)
	return r.Values[k*width:][:width:width]
}

// Equal reports whether both hold the same rows, with the same features.
func (r Rows) Equal(other Rows) bool {
	return slices.Equal(r.Index, other.Index) && SameValues(r.Values, other.Values)
}

// SameValues reports whether two lists of features agree.
func SameValues(a, b []float64) bool { return slices.EqualFunc(a, b, features.Same) }

func (r Rows) slice(from, to, width int) Rows {
	return Rows{Index: r.Index[from:to], Values: r.Values[from*width : to*width], Found: r.Found[from:to]}
}

// append adds a copy of more rows.
func (r *Rows) append(more Rows) {
	r.Index, r.Values = append(r.Index, more.Index...), append(r.Values, more.Values...)
	r.Found, r.Lacking = append(r.Found, more.Found...), append(r.Lacking, more.Lacking...)
}

// join returns the rows of all the parts. It copies none if only one part has any.
func join(parts []Rows) Rows {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part Rows) bool { return part.Len() == 0 })
	if len(parts) == 1 {
		return parts[0]
	}
	rows, values := 0, 0
	for _, part := range parts {
		rows, values = rows+part.Len(), values+len(part.Values)
	}
	all := Rows{Index: make([]int32, 0, rows), Values: make([]float64, 0, values), Found: make([]bool, 0, rows)}
	for _, part := range parts {
		all.append(part)
	}
	return all
}
