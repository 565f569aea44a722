package dataset

import (
	"slices"
	"strings"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/expression"
	"github.com/latelab/latelab/lab/internal/study"
)

// A Field is a column of a log or a table, in the form in which a study uses it.
type Field struct {
	Name  string
	Where string // the field is null in the rows of which this is not true
	Use   Use
}

// A Use is a form in which a column is held.
type Use uint8

// The forms of a column.
const (
	AsNumber   Use = iota
	AsBool         // 0 or 1
	AsPresence     // 1 for any value
	AsTime
	AsText // numbered alike in every shard
	AsID   // text with too many values for that: each shard numbers its own
)

// keySeparator joins the names of several columns in the name of one field.
const keySeparator = "\x00"

// KeyField returns the field of some columns as one key.
func KeyField(columns ...string) Field {
	return Field{Name: strings.Join(columns, keySeparator), Use: AsID}
}

// TextField returns the field of a column of categories.
func TextField(name string) Field { return Field{Name: name, Use: AsText} }

func fieldOfKind(name string, kind eventlog.Kind) Field {
	uses := map[eventlog.Kind]Use{eventlog.Number: AsNumber, eventlog.Bool: AsBool, eventlog.Time: AsTime, eventlog.Text: AsText}
	return Field{Name: name, Use: uses[kind]}
}

// Kind returns what the field's values are.
func (f Field) Kind() eventlog.Kind {
	switch f.Use {
	case AsBool:
		return eventlog.Bool
	case AsTime:
		return eventlog.Time
	case AsText, AsID:
		return eventlog.Text
	}
	return eventlog.Number
}

func (f Field) columns() study.Columns { return strings.Split(f.Name, keySeparator) }

func (f Field) newColumn() column {
	switch f.Kind() {
	case eventlog.Time:
		return &array[int64]{}
	case eventlog.Text:
		return &Texts{}
	}
	return newPacked()
}

// bytes estimates the size of one value.
func (f Field) bytes() int {
	return [...]int{AsNumber: 8, AsBool: 1, AsPresence: 1, AsTime: 8, AsText: 4, AsID: 4}[f.Use]
}

// Columns holds some fields of some events or rows.
type Columns struct {
	fields  []Field
	columns []column
}

func newColumns(fields []Field) Columns {
	c := Columns{fields: fields}
	for _, f := range fields {
		c.columns = append(c.columns, f.newColumn())
	}
	return c
}

// Has reports whether a field is among the columns.
func (c Columns) Has(f Field) bool { return slices.Contains(c.fields, f) }

func (c Columns) column(f Field) column { return c.columns[slices.Index(c.fields, f)] }

// Texts returns a field of text.
func (c Columns) Texts(f Field) *Texts { return c.column(f).(*Texts) }

// Times returns a field of times, with [eventlog.NoTime] for null.
func (c Columns) Times(f Field) []int64 { return *c.column(f).(*array[int64]) }

// Series returns a field of numbers or text as an aggregate reads it, with NaN for null.
func (c Columns) Series(f Field) features.Column { return c.column(f).(features.Column) }

// Vector returns a field of so many rows as an expression or a model reads it.
func (c Columns) Vector(f Field, rows int) expression.Vector {
	v := expression.Vector{Kind: f.Kind()}
	switch column := c.column(f).(type) {
	case *array[int64]:
		v.Times = *column
	case *packed:
		v.Numbers = column.Slice(0, rows, make([]float64, rows))
	case *Texts:
		v.Codes, v.Texts = column.Of, column.Names
		if column.Null() == 0 {
			v.Codes, v.Texts = slices.Clone(v.Codes), v.Texts[1:]
			for i := range v.Codes {
				v.Codes[i]--
			}
		}
	}
	return v
}

// texts yields the fields of text.
func (c Columns) texts(yield func(Field, *Texts) bool) {
	for i, f := range c.fields {
		if t, ok := c.columns[i].(*Texts); ok && !yield(f, t) {
			return
		}
	}
}

// Only returns those of the fields that the columns have.
func (c Columns) Only(fields []Field) (some Columns) {
	for _, f := range fields {
		if c.Has(f) && !some.Has(f) {
			some.fields, some.columns = append(some.fields, f), append(some.columns, c.column(f))
		}
	}
	return some
}

// With returns the columns of both.
func (c Columns) With(more Columns) Columns {
	return Columns{slices.Concat(c.fields, more.fields), slices.Concat(c.columns, more.columns)}
}

// Pick returns some rows. The row −1 is null in every column.
func (c Columns) Pick(rows []int32) Columns {
	picked := Columns{fields: c.fields}
	for _, column := range c.columns {
		picked.columns = append(picked.columns, column.pick(rows))
	}
	return picked
}
