package recorder

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/heap"
	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/table"
)

const (
	keyColumn, valueColumn = "key", "value"
	// decodedKeyColumn is written in place of the key, unless rawKeys is set.
	decodedKeyColumn = "decoded key"
	// maxColumns is far above any schema's. Only keys that are data reach it.
	maxColumns = 2000
)

// A spool keeps rows in a temporary file until the last has come, for only then
// are the columns and their types known.
type spool struct {
	shelf   *temp.Shelf
	live    bool
	rawKeys bool
	count   int64
	lanes   map[int32]*lane
	byName  map[string]*column
	all     []*column

	cells     []byte // of the row at hand: each a column's id, a length and a packed value
	isTooWide bool   // that row had a cell for which there is no column
}

type column struct {
	id    int
	name  string
	guess exact.Guess
	// decimal is the type that a schema declares. No value so far has had another shape.
	decimal  *arrow.Decimal128Type
	hasCells bool
}

// A lane is the rows of one partition, in order: blocks in the file, and then rows.
type lane struct {
	partition int32
	blocks    []temp.Item
	rows      []byte

	reading []byte // what is left of the block at hand
	head    row
}

type row struct {
	timestamp, timestampType, offset, received int64
	cells                                      []byte
}

func newSpool(dir string, live bool) (*spool, error) {
	s := &spool{shelf: temp.NewShelf(dir), live: live, lanes: map[int32]*lane{}, byName: map[string]*column{}}
	s.column([]byte(keyColumn))
	s.column([]byte(decodedKeyColumn))
	return s, temp.Check(dir) // now, and not after an hour of recording
}

func (s *spool) close() { s.shelf.Close() }

func (s *spool) begin() { s.cells, s.isTooWide = s.cells[:0], false }

// column returns nil if the column is new, and one too many.
func (s *spool) column(name []byte) *column {
	c := s.byName[string(name)]
	if c == nil && (len(s.all) < maxColumns || string(name) == valueColumn) {
		c = &column{id: len(s.all), name: string(name)}
		s.byName[c.name], s.all = c, append(s.all, c)
	}
	return c
}

// declare makes a column even if it gets no value. Of the declared types, only a
// decimal's cannot be told from the values.
func (s *spool) declare(name []byte, t arrow.DataType) {
	if c := s.column(name); c != nil && !c.hasCells {
		c.decimal, _ = t.(*arrow.Decimal128Type)
	}
}

func (s *spool) add(name, packed []byte) {
	c := s.column(name)
	if c == nil {
		s.isTooWide = true
		return
	}
	if !c.guess.IsText() {
		v := exact.Open(string(packed))
		if c.guess.See(v); c.decimal != nil && !fitsDecimal(v, c.decimal) {
			c.decimal = nil
		}
	}
	c.hasCells = true
	s.cells = binary.AppendVarint(binary.AppendVarint(s.cells, int64(c.id)), int64(len(packed)))
	s.cells = append(s.cells, packed...)
}

func fitsDecimal(v exact.Value, t *arrow.Decimal128Type) bool {
	n, ok := exact.ParseNumeral(v.Spelling)
	wholeDigits := len(strings.TrimLeft(n.Whole, "0"))
	return ok && v.Type == exact.Number && n.Exponent == "" && len(n.Fraction) <= int(t.Scale) && wholeDigits <= int(t.Precision-t.Scale)
}

func (c *column) field() (arrow.Field, error) {
	if c.decimal != nil && !c.guess.IsText() {
		return arrow.Field{Type: c.decimal}, nil
	}
	return arrow.Field{Type: c.guess.Type()}, nil
}

// timestampOf returns Unix microseconds, or NoTime for Kafka's -1.
func timestampOf(r *kgo.Record) int64 {
	if r.Attrs.TimestampType() < 0 || r.Timestamp.UnixMilli() == -1 {
		return eventlog.NoTime
	}
	return r.Timestamp.UnixMicro()
}

func (s *spool) end(r *kgo.Record, received time.Time) error {
	const blockSize = 64 << 10
	l := s.lanes[r.Partition]
	if l == nil {
		l = &lane{partition: r.Partition}
		s.lanes[r.Partition] = l
	}
	for _, n := range [...]int64{timestampOf(r), int64(r.Attrs.TimestampType()), r.Offset, received.UnixMicro(), int64(len(s.cells))} {
		l.rows = binary.AppendVarint(l.rows, n)
	}
	l.rows = append(l.rows, s.cells...)
	if s.count++; len(l.rows) < blockSize {
		return nil
	}
	block, err := s.shelf.PutBytes(s2.Encode(nil, l.rows))
	if err != nil {
		return err
	}
	l.blocks, l.rows = append(l.blocks, block), l.rows[:0]
	return nil
}

func takeVarint(data *[]byte) int64 {
	n, size := binary.Varint(*data)
	*data = (*data)[size:]
	return n
}

func takeBytes(data *[]byte) []byte {
	size := takeVarint(data)
	taken := (*data)[:size]
	*data = (*data)[size:]
	return taken
}

// next moves a lane's head on, and reports whether there was another row.
func (l *lane) next() (bool, error) {
	switch {
	case len(l.reading) > 0:
	case len(l.blocks) > 0:
		packed, err := l.blocks[0].Bytes()
		if err != nil {
			return false, err
		}
		if l.reading, err = s2.Decode(nil, packed); err != nil {
			return false, err
		}
		l.blocks = l.blocks[1:]
	case len(l.rows) > 0:
		l.reading, l.rows = l.rows, nil
	default:
		return false, nil
	}
	data := &l.reading
	l.head = row{takeVarint(data), takeVarint(data), takeVarint(data), takeVarint(data), takeBytes(data)}
	return true, nil
}

// before orders the lanes whose heads were received at once, or at no known time. So the same span gives the same file.
func (l *lane) before(other *lane) bool {
	return cmp.Or(cmp.Compare(l.head.timestamp, other.head.timestamp), cmp.Compare(l.partition, other.partition)) < 0
}

func (s *spool) writeParquet(w io.Writer, topic eventlog.Topic) error {
	key := *s.byName[decodedKeyColumn]
	if key.name = keyColumn; s.rawKeys {
		key = *s.byName[keyColumn]
	}
	carried := append([]*column{&key}, s.all[2:]...)
	slices.SortFunc(carried[1:], func(a, b *column) int { return strings.Compare(a.name, b.name) }) // the key stays first
	columns := []table.Column{{Name: "timestamp", Kind: table.Time}, {Name: "timestamp_type"}, {Name: "topic"}, {Name: "partition", Kind: table.Int}, {Name: "offset", Kind: table.Int}}
	for _, c := range carried {
		columns = append(columns, table.Column{Name: c.name, Kind: table.Exact, Stored: c.field})
	}
	if s.live {
		columns = append(columns, table.Column{Name: "received", Kind: table.Time})
	}
	out, err := table.NewWriter(w, "parquet", columns)
	if err != nil {
		return err
	}
	facts, err := json.Marshal(topic)
	if err != nil {
		return err
	}
	out.SetMetadata(eventlog.TopicKey, string(facts))
	lanes := heap.Queue[*lane]{Tie: (*lane).before}
	for _, l := range s.lanes {
		if _, err := l.next(); err != nil { // each has a row
			return err
		}
		lanes.Push(l.head.received, l)
	}
	cells := make([]string, len(s.all))
	for lanes.Len() > 0 {
		l := lanes.Top()
		if err := s.writeRow(out, topic.Name, l, carried, cells); err != nil {
			return err
		}
		if more, err := l.next(); err != nil {
			return err
		} else if more {
			lanes.Replace(l.head.received, l)
		} else {
			lanes.Pop()
		}
	}
	return out.Close()
}

// writeRow writes a lane's head. Of two cells in one column, the last counts.
func (s *spool) writeRow(out *table.Writer, topic string, l *lane, carried []*column, cells []string) error {
	r := l.head
	clear(cells)
	for len(r.cells) > 0 {
		id := takeVarint(&r.cells)
		cells[id] = string(takeBytes(&r.cells))
	}
	if out.Time(r.timestamp); r.timestamp == eventlog.NoTime {
		out.Null()
	} else {
		out.Text([...]string{"CreateTime", "LogAppendTime"}[r.timestampType])
	}
	out.Text(topic)
	out.Int(int64(l.partition))
	out.Int(r.offset)
	for _, c := range carried {
		if cells[c.id] == "" {
			out.Null()
		} else {
			out.Exact(cells[c.id])
		}
	}
	if s.live {
		out.Time(r.received)
	}
	return out.EndRow()
}
