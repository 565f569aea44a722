package own

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
)

// An answer holds the features of a request's rows, in the order of those.
type answer struct {
	request
	features []feature
}

// A feature is one column of an answer. One of its slices is nil.
type feature struct {
	name    string
	numbers []float64
	texts   []string // the empty one is a null
	listed  []string // all that it may have, if it is a dictionary
}

func (f feature) null(k int) bool {
	if f.texts != nil {
		return f.texts[k] == ""
	}
	return math.IsNaN(f.numbers[k])
}

func (b *Builder) ask(ctx context.Context, r request) (*answer, error) {
	rows, events := b.lay(r)
	record, err := b.code(ctx, rows, events)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, errors.New("your feature code returned nothing: return the column row, and the features")
	}
	defer record.Release()
	a, err := b.read(r, record)
	if err != nil {
		return nil, fmt.Errorf("your feature code %w", err)
	}
	return a, nil
}

func (b *Builder) read(r request, record arrow.Record) (*answer, error) {
	order, err := r.order(record)
	if err != nil {
		return nil, err
	}
	a := &answer{request: r}
	for k, field := range record.Schema().Fields() {
		if len(record.Schema().FieldIndices(field.Name)) > 1 {
			return nil, fmt.Errorf("gave two columns named %s: give each feature a name of its own", field.Name)
		}
		if slices.Contains(b.rowNames(), field.Name) {
			continue
		}
		f, err := readFeature(field.Name, record.Column(k), order)
		if err != nil {
			return nil, err
		}
		own := slices.IndexFunc(r.columns, func(c column) bool { return c.Name == f.name })
		switch {
		case own < 0:
			a.features = append(a.features, f)
		case !f.repeats(r.columns[own].pick(r.rows)):
			return nil, fmt.Errorf("gave a feature %s, but the scored rows have another column of that name: rename the feature", f.name)
		case !slices.Contains(b.Passed, f.name):
			b.Passed = append(b.Passed, f.name)
		}
	}
	if a.features == nil {
		return nil, errors.New("gave no feature: return the column row, and one more for each feature")
	}
	return a, nil
}

// order returns the place in a record of each row that was asked for.
func (r request) order(record arrow.Record) ([]int32, error) {
	const once = "it must return each row once, as a LEFT JOIN from rows with GROUP BY does"
	at := record.Schema().FieldIndices("row")
	if at == nil {
		return nil, errors.New("gave no column row: return that of the rows, which says whose features are whose")
	}
	number := model.NumberReader(record.Column(at[0]))
	if number == nil {
		return nil, fmt.Errorf("gave a column row of type %s: return the numbers that it was given", record.Column(at[0]).DataType())
	}
	places := slices.Repeat([]int32{-1}, r.Len())
	for k, row := range r.rows {
		places[row] = int32(k)
	}
	order := slices.Repeat([]int32{-1}, len(r.rows))
	for i := range int(record.NumRows()) {
		row := number(i)
		if !(row >= 0 && row < float64(r.Len())) || row != math.Trunc(row) || places[int(row)] < 0 {
			return nil, fmt.Errorf("returned the row %v, which it was not asked for: return the numbers of the column row as they are", row)
		}
		if order[places[int(row)]] >= 0 {
			return nil, fmt.Errorf("returned row %v, %s, more than once: %s", row, r.Describe(int32(row)), once)
		}
		order[places[int(row)]] = int32(i)
	}
	if k := slices.Index(order, -1); k >= 0 {
		return nil, fmt.Errorf("returned %s of the %s that it was asked for, and not row %d, %s: %s",
			text.Count(record.NumRows()), text.Plural(len(r.rows), "row"), r.rows[k], r.Describe(r.rows[k]), once)
	}
	return order, nil
}

func readFeature(name string, values arrow.Array, order []int32) (feature, error) {
	f, place := feature{name: name}, func(i int) int { return i }
	given := values
	if coded, ok := values.(*array.Dictionary); ok {
		values, place = coded.Dictionary(), coded.GetValueIndex
	}
	if words, ok := values.(interface{ Value(int) string }); ok {
		f.texts = make([]string, len(order))
		for k, i := range order {
			if given.IsValid(int(i)) {
				f.texts[k] = strings.Clone(words.Value(place(int(i))))
			}
		}
		for i := 0; given != values && i < values.Len(); i++ {
			f.listed = append(f.listed, strings.Clone(words.Value(i)))
		}
		return f, nil
	}
	number := model.NumberReader(values)
	if number == nil {
		return f, fmt.Errorf("gave the feature %s as %s: give a number, a truth value, a time or a text", name, values.DataType())
	}
	f.numbers = slices.Repeat([]float64{math.NaN()}, len(order))
	for k, i := range order {
		if given.IsValid(int(i)) {
			f.numbers[k] = number(place(int(i)))
		}
	}
	return f, nil
}

// repeats reports whether the feature has just the values of a column of the rows.
func (f feature) repeats(c column) bool {
	for k := range max(len(f.numbers), len(f.texts)) {
		switch {
		case c.Null(k) || f.null(k):
			if c.Null(k) != f.null(k) {
				return false
			}
		case (c.Kind == eventlog.Text) != (f.texts != nil),
			c.Kind == eventlog.Text && f.texts[k] != c.Texts[c.Codes[k]],
			c.Kind == eventlog.Time && math.Abs(f.numbers[k]-float64(c.Times[k])/1e6) > 1e-3,
			c.Numbers != nil && f.numbers[k] != c.Numbers[k]:
			return false
		}
	}
	return true
}
