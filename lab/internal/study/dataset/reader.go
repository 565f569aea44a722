package dataset

import (
	"math"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// A fieldReader takes one field from the rows of a feed.
type fieldReader struct {
	wish
	of, where int // columns of the rows, or feed.None
	coder     feed.Coder
	scratch   []float64
}

// newFieldReader asks the feed for a field's columns.
func newFieldReader(columns *feed.Columns, w wish) *fieldReader {
	r := &fieldReader{wish: w, where: columns.Condition(w.WhereRole, w.Field.Where), of: feed.None}
	switch f := w.Field; {
	case f.Name == "":
	case f.Use == AsText && w.OfRole == partitionRole:
		r.of = columns.Joined(w.OfRole, columns.Split(f.Name))
	case f.Use == AsPresence, f.Kind() == eventlog.Text:
		r.of = columns.Joined(w.OfRole, f.columns())
	default:
		r.of = columns.Named(w.OfRole, f.Name, f.Kind())
	}
	return r
}

// read appends the field's values in some rows to its column.
func (r *fieldReader) read(rows *feed.Rows, picks []int32, into column) {
	switch into := into.(type) {
	case *array[int64]:
		*into = appendRows(*into, rows.Columns[r.of].Times, picks)
	case *Texts:
		r.readTexts(rows, picks, into)
	case *packed:
		r.readNumbers(rows, picks, into)
	}
}

func (r *fieldReader) skips(rows *feed.Rows, i int) bool {
	if r.where != feed.None && !rows.Columns[r.where].Holds(i) {
		return true
	}
	if !r.Numeric {
		return false
	}
	of := &rows.Columns[r.of]
	return of.Codes[i] >= 0 && of.Texts[of.Codes[i]] == "NaN"
}

func (r *fieldReader) readTexts(rows *feed.Rows, picks []int32, into *Texts) {
	if r.of == feed.None {
		into.Of, into.Names = append(into.Of, make([]int32, len(picks))...), []string{""}
		return
	}
	r.coder.Begin(&rows.Columns[r.of])
	for _, i := range picks {
		if r.skips(rows, int(i)) {
			into.Of = append(into.Of, r.coder.Empty())
		} else {
			into.Of = append(into.Of, r.coder.CodeOrEmpty(int(i)))
		}
	}
	into.Names = r.coder.Values()
}

func (r *fieldReader) readNumbers(rows *feed.Rows, picks []int32, into *packed) {
	r.scratch = slices.Grow(r.scratch[:0], len(picks))[:len(picks)]
	for k, row := range picks {
		switch i := int(row); {
		case r.skips(rows, i), r.Field.Use == AsPresence && r.of != feed.None && rows.Columns[r.of].Codes[i] < 0:
			r.scratch[k] = math.NaN()
		case r.Field.Use == AsPresence:
			r.scratch[k] = 1
		default:
			r.scratch[k] = rows.Columns[r.of].Numbers[i]
		}
	}
	into.append(r.scratch)
}
