package source

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/avrorow"
)

// avroTable reads an Avro container file, one job to some blocks.
type avroTable struct {
	in     *input
	header avroHeader
	stream *bufio.Reader // of the blocks
	schema *avrorow.Schema
	unpack avroCodec
	names  []string
	rows   int64

	unpacked atomic.Int64 // bytes, so far
}

func openAvro(in *input, _ Settings) (Table, error) {
	t := &avroTable{in: in, stream: bufio.NewReader(in.stretch(0, in.size))}
	var err error
	if t.header, err = readAvroHeader(t.stream, in.size); err != nil {
		return nil, damaged(fmt.Errorf("in its header, %w", err))
	}
	if t.unpack, err = findAvroCodec(t.header.codec); err != nil {
		return nil, err
	}
	if t.schema, err = avrorow.Parse(t.header.schema); err != nil {
		return nil, fmt.Errorf("its Avro schema cannot be read: %w", err)
	}
	for _, c := range t.schema.Columns {
		t.names = append(t.names, cmp.Or(c.Name, "value"))
	}
	t.names, t.rows = distinct(t.names), estimateAvroRows(t.stream, in.size-t.header.size)
	return t, nil
}

func (t *avroTable) Fields() ([]string, error) { return t.names, nil }
func (t *avroTable) Rows() int64               { return t.rows }

func (t *avroTable) Types() []arrow.Field {
	fields := make([]arrow.Field, len(t.names))
	for i, c := range t.schema.Columns {
		fields[i] = arrow.Field{Name: t.names[i], Type: c.Type, Nullable: true}
	}
	return fields
}

func (t *avroTable) Split(r *Request, add func(Job) error) error {
	const jobBytes = 256 << 10
	wanted := positions(t.names, r.Names)
	for next, atEnd := int64(1), false; !atEnd; {
		var blocks []avroBlock
		first := next
		for size := 0; size < jobBytes && !atEnd; {
			block, err := readAvroBlock(t.stream, t.header.sync, t.in.size)
			if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
				return fmt.Errorf("from row %d on, %w", next, damaged(err))
			}
			if block.rows > 0 {
				blocks, size, next = append(blocks, block), size+len(block.data)+len(t.header.sync), next+block.rows
			}
		}
		if err := add(func(c *Chunk, emit func() error) error { return t.read(blocks, first, wanted, c, emit) }); err != nil {
			return err
		}
	}
	return nil
}

// read emits the rows of some blocks, of which the first has this number.
func (t *avroTable) read(blocks []avroBlock, number int64, wanted []int, c *Chunk, emit func() error) error {
	const chunkBytes = 16 << 20
	var row avrorow.Row
	columns, taken := t.begin(c, number, wanted), 0
	for _, block := range blocks {
		data, err := t.open(block)
		if err != nil {
			return fmt.Errorf("from row %d on, %w", number, err)
		}
		for range block.rows {
			rest, err := t.schema.Decode(data, &row)
			if err != nil {
				return fmt.Errorf("at row %d, %w", number, damaged(err))
			}
			for i, at := range wanted {
				if at >= 0 {
					columns[i].addAvro(t.schema.Columns[at].In(&row))
				}
			}
			taken += len(data) - len(rest)
			data, number, c.Len = rest, number+1, c.Len+1
			if c.Len == chunkRows || taken > chunkBytes {
				copy(c.Columns, columns)
				if err := emit(); err != nil {
					return err
				}
				columns, taken = t.begin(c, number, wanted), 0
			}
		}
		if len(data) > 0 {
			return fmt.Errorf("at row %d, %w", number, damaged(errors.New("a block holds more than its count of rows")))
		}
	}
	copy(c.Columns, columns)
	return emit()
}

// open unpacks a block, within the limits on its size and the file's.
func (t *avroTable) open(block avroBlock) ([]byte, error) {
	data, err := t.unpack(block.data, maxAvroBlock)
	if err != nil {
		return nil, damaged(err)
	}
	// A row of nothing but nulls has no bytes, but takes time all the same.
	if t.unpacked.Add(max(int64(len(data)), 16*block.rows)) > max(ratioFloor, maxRatio*t.in.size) {
		return nil, errBomb
	}
	return data, nil
}

var avroForms = map[avrorow.Kind]Form{
	avrorow.Bool: Bool, avrorow.Int: Int, avrorow.Float: Float, avrorow.Float32: Float32,
	avrorow.Instant: Instant, avrorow.Wall: Wall, avrorow.Date: Date,
}

// begin empties the chunk, and returns a buffer of the right form for each column.
func (t *avroTable) begin(c *Chunk, first int64, wanted []int) []Vector {
	columns := c.begin(t.in.name+" row", first, len(wanted))
	for i, at := range wanted {
		if columns[i].Form = Absent; at >= 0 {
			columns[i].Form = cmp.Or(avroForms[t.schema.Columns[at].Kind], Bytes)
		}
	}
	return columns
}

var avroMarks = [...]Mark{
	avrorow.Null: Null, avrorow.Bool: Truth, avrorow.Int: Digits, avrorow.Float: Digits, avrorow.Float32: Digits,
	avrorow.Decimal: Digits, avrorow.Bytes: Binary, avrorow.Nested: Nested,
}

func (v *Vector) addAvro(x avrorow.Value) {
	if v.Form == Bytes {
		start := len(v.Data)
		v.Data = x.Append(v.Data)
		v.addSpan(start, len(v.Data), avroMarks[x.Kind])
		return
	}
	mark := Given
	if x.Kind == avrorow.Null {
		mark = Null
	}
	v.Marks = append(v.Marks, mark)
	switch v.Form {
	case Float, Float32:
		v.Floats = append(v.Floats, x.Float)
	case Instant, Wall:
		v.Ints, v.Nanos = append(v.Ints, x.Int), append(v.Nanos, x.Nanos)
	default:
		v.Ints = append(v.Ints, x.Int)
	}
}
