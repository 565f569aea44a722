package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// arrowTable reads Arrow records, from a file or from memory.
type arrowTable struct {
	before  int64 // rows, if these are only a piece of a file
	name    string
	schema  *arrow.Schema
	names   []string
	paths   [][]int // from a record down through structs to each column
	types   []arrow.Field
	odd     oddNumbers
	rows    int64
	records func(each func(arrow.Record) error) error
}

// Memory returns records as a file. They all have the same schema.
func Memory(name string, records []arrow.Record) (*File, error) {
	if len(records) == 0 {
		return nil, fmt.Errorf("cannot read %s: %w", name, ErrEmpty)
	}
	t := &arrowTable{name: name, records: func(each func(arrow.Record) error) error {
		for _, record := range records {
			if err := each(record); err != nil {
				return err
			}
		}
		return nil
	}}
	for i, record := range records {
		if t.rows += record.NumRows(); !record.Schema().Equal(records[0].Schema()) {
			return nil, fmt.Errorf("cannot read %s: record %d has other columns than the first", name, i+1)
		}
	}
	return &File{Name: name, table: t}, t.setSchema(records[0].Schema())
}

func (t *arrowTable) setSchema(schema *arrow.Schema) error {
	t.schema = schema
	t.walk(schema.Fields(), "", nil)
	if t.names = distinct(t.names); len(t.names) > MaxColumns {
		return errTooWide
	}
	return nil
}

func (t *arrowTable) walk(fields []arrow.Field, prefix string, path []int) {
	for i, f := range fields {
		path := append(slices.Clip(path), i)
		if inner, ok := f.Type.(*arrow.StructType); ok && len(path) < MaxNesting {
			t.walk(inner.Fields(), prefix+f.Name+".", path)
		} else {
			t.names, t.paths = append(t.names, prefix+f.Name), append(t.paths, path)
			if number, ok := t.odd[pathKey(path)]; ok {
				f = number.field()
			}
			t.types = append(t.types, statedType(f))
		}
	}
}

// statedType gives a type that is read as text as a string.
func statedType(f arrow.Field) arrow.Field {
	if d, ok := f.Type.(*arrow.DictionaryType); ok {
		f.Type = d.ValueType
	}
	if _, nested := f.Type.(arrow.NestedType); nested {
		f.Type = arrow.BinaryTypes.String
	}
	return arrow.Field{Type: f.Type}
}

func (t *arrowTable) Types() []arrow.Field      { return t.types }
func (t *arrowTable) Fields() ([]string, error) { return t.names, nil }
func (t *arrowTable) Rows() int64               { return t.rows }

// serialised writes the records as an Arrow stream.
func (t *arrowTable) serialised() io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		w.CloseWithError(guard(func() error {
			stream := ipc.NewWriter(w, ipc.WithSchema(t.schema))
			return errors.Join(t.records(stream.Write), stream.Close())
		}))
	}()
	return r
}

func (t *arrowTable) Split(r *Request, add func(Job) error) error {
	wanted := positions(t.names, r.Names)
	next := t.before + 1
	return t.records(func(record arrow.Record) error {
		first := next
		next += record.NumRows()
		record.Retain()
		return add(func(c *Chunk, emit func() error) error {
			defer record.Release()
			return t.read(record, first, wanted, c, emit)
		})
	})
}

func (t *arrowTable) read(record arrow.Record, first int64, wanted []int, c *Chunk, emit func() error) error {
	readers := make([]arrowColumn, len(wanted))
	for from := 0; from < int(record.NumRows()); from += c.Len {
		c.begin(t.name+" row", first+int64(from), len(wanted))
		c.Len = min(chunkRows, int(record.NumRows())-from)
		for i, at := range wanted {
			if at < 0 {
				continue
			}
			c.Columns[i] = readers[i].read(record.Column(t.paths[at][0]), t.paths[at][1:], from, from+c.Len)
			if number, ok := t.odd[pathKey(t.paths[at])]; ok {
				c.Columns[i] = number.spell(c.Columns[i], &c.own[i])
			}
		}
		if err := emit(); err != nil {
			return err
		}
	}
	return nil
}

// An arrowColumn turns stretches of one array into vectors.
type arrowColumn struct {
	ints   []int64
	floats []float64
	codes  []int32
	marks  []Mark
	text   Vector
	dict   *Vector
}

// read gives rows of the array that path leads to, down through structs.
func (a *arrowColumn) read(column arrow.Array, path []int, from, to int) Vector {
	holders := []arrow.Array{column}
	for _, i := range path {
		column = column.(*array.Struct).Field(i)
		holders = append(holders, column)
	}
	v := a.values(column, from, to)
	for _, holder := range holders {
		if holder.NullN() == 0 || v.Form == Absent {
			continue
		}
		if len(v.Marks) == 0 && v.Dict == nil {
			a.marks = Resize(a.marks, to-from)
			v.Marks = a.marks
			clear(v.Marks)
		}
		for i := range to - from {
			switch {
			case holder.IsValid(from + i):
			case v.Dict != nil:
				v.Codes[i] = -1
			default:
				v.Marks[i] = Null
			}
		}
	}
	return v
}

func (a *arrowColumn) values(column arrow.Array, from, to int) Vector {
	switch c := column.(type) {
	case *array.Null:
		return Vector{}
	case *array.Float64:
		return Vector{Form: Float, Floats: c.Float64Values()[from:to]}
	case *array.Float32:
		a.floats = widen(a.floats, c.Float32Values()[from:to])
		return Vector{Form: Float32, Floats: a.floats}
	case *array.Boolean:
		a.ints = Resize(a.ints, to-from)
		for i := range a.ints {
			if a.ints[i] = 0; c.Value(from + i) {
				a.ints[i] = 1
			}
		}
		return Vector{Form: Bool, Ints: a.ints}
	case *array.Dictionary:
		return a.dictionary(c, from, to)
	}
	if m, ok := a.wholeNumbers(column, from, to); ok {
		return m.vector(a.ints, &a.text)
	}
	a.text.reset(Bytes)
	for i := from; i < to; i++ {
		if column.IsNull(i) {
			a.text.addSpan(0, 0, Null)
			continue
		}
		value, mark := arrowText(column, i)
		a.text.Data = append(a.text.Data, value...)
		a.text.addSpan(len(a.text.Data)-len(value), len(a.text.Data), mark)
	}
	return a.text
}

func (a *arrowColumn) dictionary(c *array.Dictionary, from, to int) Vector {
	if a.dict == nil {
		dict := new(arrowColumn).read(c.Dictionary(), nil, 0, c.Dictionary().Len())
		dict.Floats = slices.Clone(dict.Floats) // a dictionary may outlive its record
		a.dict = &dict
	}
	if a.dict.Form == Absent {
		return Vector{}
	}
	a.codes = Resize(a.codes, to-from)
	for i := range a.codes {
		if a.codes[i] = -1; c.IsValid(from + i) {
			if a.codes[i] = int32(c.GetValueIndex(from + i)); uint(a.codes[i]) >= uint(a.dict.Len()) {
				panic("a value is not in its dictionary") // as the array's own accessors would
			}
		}
	}
	return Vector{Form: a.dict.Form, Dict: a.dict, Codes: a.codes}
}

// wholeNumbers copies an array of integers, times or dates into a.ints.
func (a *arrowColumn) wholeNumbers(column arrow.Array, from, to int) (m meaning, ok bool) {
	m.form = Int
	switch t := column.DataType().(type) {
	case *arrow.TimestampType:
		if m.form, m.tick = Instant, t.Unit.Multiplier(); t.TimeZone == "" {
			m.form = Wall
		}
	case *arrow.Date32Type:
		m.form, m.tick = Date, 24*time.Hour
	case *arrow.Date64Type:
		m.form, m.tick = Date, time.Millisecond
	case *arrow.Uint64Type:
		m.form = Uint
	}
	switch data := column.Data(); column.DataType().ID() {
	case arrow.INT8:
		a.ints = widen(a.ints, arrow.GetValues[int8](data, 1)[from:to])
	case arrow.INT16:
		a.ints = widen(a.ints, arrow.GetValues[int16](data, 1)[from:to])
	case arrow.INT32, arrow.DATE32:
		a.ints = widen(a.ints, arrow.GetValues[int32](data, 1)[from:to])
	case arrow.UINT8:
		a.ints = widen(a.ints, arrow.GetValues[uint8](data, 1)[from:to])
	case arrow.UINT16:
		a.ints = widen(a.ints, arrow.GetValues[uint16](data, 1)[from:to])
	case arrow.UINT32:
		a.ints = widen(a.ints, arrow.GetValues[uint32](data, 1)[from:to])
	case arrow.INT64, arrow.UINT64, arrow.TIMESTAMP, arrow.DATE64:
		a.ints = append(a.ints[:0], arrow.GetValues[int64](data, 1)[from:to]...)
	default:
		return m, false
	}
	return m, true
}

func arrowText(column arrow.Array, i int) (string, Mark) {
	switch c := column.(type) {
	case interface{ Value(int) string }:
		return c.Value(i), Given
	case interface{ Value(int) []byte }:
		return string(c.Value(i)), Binary
	case *array.Float16:
		return c.ValueStr(i), Digits
	case *array.Decimal128:
		return string(appendDecimal(nil, c.Value(i).BigInt().String(), int(c.DataType().(*arrow.Decimal128Type).Scale))), Digits
	case *array.Decimal256:
		return string(appendDecimal(nil, c.Value(i).BigInt().String(), int(c.DataType().(*arrow.Decimal256Type).Scale))), Digits
	}
	text := strings.TrimSpace(column.ValueStr(i))
	if _, nested := column.DataType().(arrow.NestedType); nested && json.Valid([]byte(text)) {
		return text, Nested
	}
	return text, Given
}
