package table

import (
	"errors"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

const recordRows = 64 << 10

type arrowFile struct {
	write   func(arrow.Record) error
	end     func() error
	builder *array.RecordBuilder
	rows    int
}

func newArrow(w io.Writer, columns []Column) (encoder, error) {
	builder := newBuilder(columns)
	writer, err := ipc.NewFileWriter(&counted{w: w}, ipc.WithSchema(builder.Schema()))
	return &arrowFile{write: writer.Write, end: writer.Close, builder: builder}, err
}

// NewRecords starts a table whose Arrow records are appended to a list in memory.
func NewRecords(records *[]arrow.Record, columns []Column) *Writer {
	keep := func(record arrow.Record) error {
		record.Retain()
		*records = append(*records, record)
		return nil
	}
	return &Writer{columns: columns, encoder: &arrowFile{write: keep, end: func() error { return nil }, builder: newBuilder(columns)}}
}

func newBuilder(columns []Column) *array.RecordBuilder {
	types := map[Kind]arrow.DataType{
		Text:   arrow.BinaryTypes.String,
		Int:    arrow.PrimitiveTypes.Int64,
		Number: arrow.PrimitiveTypes.Float64,
		Time:   arrow.FixedWidthTypes.Timestamp_us,
		Bool:   arrow.FixedWidthTypes.Boolean,
	}
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Name, Type: types[c.Kind], Nullable: true}
	}
	return array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
}

// counted lets the file writer ask where it is, which is all that it seeks for.
type counted struct {
	w io.Writer
	n int64
}

func (c *counted) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}

func (c *counted) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return c.n, nil
}

func (a *arrowFile) null(column int) { a.builder.Field(column).AppendNull() }

func (a *arrowFile) text(column int, s string) {
	a.builder.Field(column).(*array.StringBuilder).Append(validText(s))
}

func (a *arrowFile) whole(column int, n int64) {
	switch b := a.builder.Field(column).(type) {
	case *array.Int64Builder:
		b.Append(n)
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(n))
	case *array.BooleanBuilder:
		b.Append(n != 0)
	}
}

func (a *arrowFile) number(column int, x float64) {
	a.builder.Field(column).(*array.Float64Builder).Append(x)
}

func (a *arrowFile) endRow() error {
	if a.rows++; a.rows < recordRows {
		return nil
	}
	return a.flush()
}

func (a *arrowFile) flush() error {
	record := a.builder.NewRecord()
	defer record.Release()
	a.rows = 0
	return a.write(record)
}

func (a *arrowFile) close() error {
	if a.rows > 0 {
		if err := a.flush(); err != nil {
			return err
		}
	}
	return a.end()
}
