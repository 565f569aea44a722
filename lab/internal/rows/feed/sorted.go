package feed

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
)

// chunkRows is how many sorted rows are handed over at a time, unless their
// texts pass chunkBytes first.
const (
	chunkRows  = 8192
	chunkBytes = 4 << 20
)

// sorted is a log's events in order of arrival. An event's key is its arrival,
// and then its turn if that comes from offsets. Its value is its row, its event
// time and its columns.
type sorted struct {
	*spill.Sorter
	columns []int
	account Account
	numbers map[int][]int32 // for each numbered column, what the codes in the records stand for now
}

func (s *Source) forgetSorted() {
	if s.sorted != nil {
		s.sorted.Close()
		s.sorted = nil
	}
}

// repeatsTimes reports whether a column holds the same as [Rows.Times] or
// [Rows.Arrivals], and so need not be sorted.
func (s *Source) repeatsTimes(c int) bool {
	filled := s.spec.MissingArrival == "never" || s.spec.MissingArrival == "on_time"
	return c == s.EventTime && !s.movesTimes() || c == s.ArrivalTime && s.offset == None && !filled
}

func (s *Source) movesTimes() bool { return s.clock != None || s.sent != None }

// sort sorts the columns that are asked for, unless that has been done.
func (s *Source) sort(ctx context.Context) error {
	if s.sorted != nil && slices.Equal(s.sorted.columns, s.asked) {
		return nil
	}
	s.forgetSorted()
	firsts := map[int]*debuts{}
	for _, c := range s.asked {
		if s.nodes[c].numbered != nil {
			firsts[c] = new(debuts)
		}
	}
	sorter, columns := s.newSorter(), slices.DeleteFunc(slices.Clone(s.asked), s.repeatsTimes)
	var key, value []byte
	account, err := s.sift(ctx, pass{stage: "sorting by arrival", columns: s.asked, needsBulk: true}, func(rows *Rows) error {
		for c, d := range firsts {
			d.add(rows, &rows.Columns[c])
		}
		for i, arrival := range rows.Arrivals {
			if key = spill.AppendInt(key[:0], arrival); rows.turns != nil {
				key = spill.AppendInt(key, rows.turns[i])
			}
			value = spill.AppendInt(spill.AppendInt(value[:0], rows.Row(i)), rows.Times[i])
			for _, c := range columns {
				if s.nodes[c].numbered != nil {
					value = binary.LittleEndian.AppendUint32(value, uint32(rows.Columns[c].Codes[i]))
				} else {
					value = appendValue(value, &rows.Columns[c], i)
				}
			}
			if err := sorter.Add(key, value); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		sorter.Close()
		return err
	}
	s.sorted = &sorted{sorter, slices.Clone(s.asked), account, map[int][]int32{}}
	for c, d := range firsts {
		s.sorted.numbers[c] = s.renumber(c, *d)
	}
	return nil
}

// appendValue appends row i of a column: eight bytes, or a text after its length.
func appendValue(dst []byte, c *Column, i int) []byte {
	cell := c.Cell(i)
	if !isText(c.Kind) {
		return binary.LittleEndian.AppendUint64(dst, cell.Bits)
	}
	return append(binary.AppendUvarint(dst, uint64(len(cell.Text))), cell.Text...)
}

func (s *Source) feedSorted(ctx context.Context, job Job) (Account, error) {
	account := s.sorted.account
	reader, err := s.sorted.Read()
	if err != nil {
		return account, err
	}
	c := &chunk{Source: s, rows: Rows{Columns: s.emptyColumns()}, texts: make([]textBuilder, len(s.nodes))}
	c.columns = slices.DeleteFunc(slices.Clone(s.asked), s.repeatsTimes)
	for done := int64(0); c.fill(reader); done += int64(c.rows.Len) {
		s.report("reading", done, account.Events)
		if err := cmp.Or(ctx.Err(), reader.Err(), job.Take(&c.rows)); err != nil {
			return account, err
		}
	}
	return account, reader.Err()
}

// A chunk turns sorted records back into rows.
type chunk struct {
	*Source
	rows    Rows
	columns []int // those in a record
	texts   []textBuilder
}

// fill takes the next records, and reports whether there were any.
func (c *chunk) fill(reader *spill.Reader) bool {
	r := &c.rows
	r.Times, r.Arrivals, r.positions, r.turns = r.Times[:0], r.Arrivals[:0], r.positions[:0], r.turns[:0]
	for _, i := range c.columns {
		column := &r.Columns[i]
		column.Times, column.Numbers, column.Codes = column.Times[:0], column.Numbers[:0], column.Codes[:0]
	}
	for size := 0; len(r.Times) < chunkRows && size < chunkBytes && reader.Next(); {
		c.add(reader.Key(), reader.Value())
		size += len(reader.Value())
	}
	r.Len = len(r.Times)
	for _, i := range c.asked {
		switch column := &r.Columns[i]; {
		case c.repeatsTimes(i) && i == c.EventTime && !c.movesTimes():
			column.Times = r.Times
		case c.repeatsTimes(i):
			column.Times = r.Arrivals
		case c.nodes[i].numbered != nil:
			column.Texts = c.Texts(i)
			numbers := c.sorted.numbers[i]
			for k, code := range column.Codes {
				column.Codes[k] = numbers[code]
			}
		case isText(column.Kind):
			column.Texts = c.texts[i].strings()
		}
	}
	return r.Len > 0
}

func (c *chunk) add(key, value []byte) {
	r := &c.rows
	if r.Arrivals = append(r.Arrivals, spill.Int(key)); len(key) > 8 {
		r.turns = append(r.turns, spill.Int(key[8:]))
	}
	r.positions, r.Times = append(r.positions, spill.Int(value)), append(r.Times, spill.Int(value[8:]))
	value = value[16:]
	for _, i := range c.columns {
		switch column := &r.Columns[i]; {
		case c.nodes[i].numbered != nil:
			column.Codes, value = append(column.Codes, int32(binary.LittleEndian.Uint32(value))), value[4:]
		case column.Kind == eventlog.Time:
			column.Times, value = append(column.Times, int64(binary.LittleEndian.Uint64(value))), value[8:]
		case !isText(column.Kind):
			column.Numbers, value = append(column.Numbers, math.Float64frombits(binary.LittleEndian.Uint64(value))), value[8:]
		default:
			size, head := binary.Uvarint(value)
			code, end := int32(Null), head+int(size)
			if texts := &c.texts[i]; size > 0 {
				texts.data = append(texts.data, value[head:end]...)
				code = texts.end()
			}
			column.Codes, value = append(column.Codes, code), value[end:]
		}
	}
}
