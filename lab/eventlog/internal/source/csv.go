package source

import (
	"bytes"
	"fmt"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
	"github.com/latelab/latelab/results"
)

// csvTable reads delimited text.
type csvTable struct {
	dialect
	header
	in   *input
	top  []byte // all that is before the first row of data
	line int64  // of that row
	rows int64
}

func openCSV(in *input, s Settings) (Table, error) { return openDelimited(in, s, ",;\t|\x01") }
func openTSV(in *input, s Settings) (Table, error) { return openDelimited(in, s, "\t,;|") }

func openDelimited(in *input, s Settings, separators string) (Table, error) {
	head, err := in.peek()
	if err != nil {
		return nil, err
	}
	t := &csvTable{in: in, rows: in.estimateRows(head)}
	candidates, start := []byte(separators), 0
	if line, _, _ := bytes.Cut(head, []byte("\n")); len(bytes.Trim(line, "\"\r")) == 5 && bytes.HasPrefix(bytes.Trim(line, `"`), []byte("sep=")) {
		candidates, start = bytes.Trim(line, "\"\r")[4:], min(len(line)+1, len(head)) // Excel's hint
	}
	if s.Separator != 0 {
		candidates = []byte{s.Separator}
	}
	whole := in.isWhole(head)
	t.dialect = sniff(head[start:], candidates)
	rows, ends := t.firstRows(head, start, whole)
	if len(rows) == 0 && !whole {
		return nil, fmt.Errorf("its first row is longer than %d KiB, which is the limit for a header", headSize>>10)
	}
	if t.header, err = findHeader(rows); err != nil {
		return nil, err
	}
	if t.skip > 0 {
		start = ends[t.skip-1]
	}
	t.top = bytes.Clone(head[:start])
	if err := in.checkText(t.top, 1); err != nil {
		return nil, err
	}
	t.line = 1 + int64(bytes.Count(t.top, []byte("\n")))
	t.rows = max(0, t.rows-t.line+1)
	in.remarks = append(in.remarks, t.remarks(in.name)...)
	_, err = in.stream.Discard(start)
	return t, err
}

// firstRows cuts the start of the file into cells, and says where each row
// ends. Unless head is the whole file, its last row may be only a part.
func (t *csvTable) firstRows(head []byte, at int, whole bool) (rows [][]string, ends []int) {
	var fields []field
	for filled := 0; at < len(head) && filled < sniffRows; {
		if fields, at, _ = t.row(head, at, fields[:0]); at == len(head) && !whole {
			break
		}
		row := make([]string, len(fields))
		for i, f := range fields {
			b := head[f.start:f.end]
			if f.escaped {
				b = t.unescape(bytes.Clone(b))
			}
			row[i] = string(cell.Trim(b))
		}
		if !blank(head, fields) {
			filled++
		}
		rows, ends = append(rows, row), append(ends, at)
	}
	return rows, ends
}

func (t *csvTable) Fields() ([]string, error) { return t.names, nil }
func (t *csvTable) Rows() int64               { return t.rows }

func (t *csvTable) Split(r *Request, add func(Job) error) error {
	at := positions(t.names, r.Names)
	return t.in.splitText(r, t.line, t.cut, func(b block, c *Chunk) { t.parse(b, at, c) }, add)
}

// parse reads the cells at the given positions from every row of a block.
func (t *csvTable) parse(b block, wanted []int, c *Chunk) {
	columns := c.begin(t.in.name+" line", b.line, len(wanted))
	data, line := b.data, b.line
	if b.last {
		data = bytes.TrimRight(data, "\x1a") // DOS ends a file so
	}
	c.reserve(b.lines)
	var fields []field
	ends := make([]int, len(t.names))
	for at, next := 0, 0; at < len(data); at = next {
		number, fault := line, ""
		if line++; t.plainRow(data, at, ends) && t.isData(data[at:ends[0]]) {
			setPlain(columns, c.Len, wanted, at, ends)
			c.endReserved(number)
			next = ends[len(ends)-1] + 1
			continue
		}
		fields, next, fault = t.row(data, at, fields[:0])
		line += int64(bytes.Count(data[at:next-1], []byte("\n")))
		switch {
		case fault != "":
		case blank(data, fields):
			continue
		case t.isHeader(data, fields):
			c.remark(repeatedHeader(fmt.Sprint(c.Places.Prefix, " ", number)))
			continue
		case len(fields) == len(t.names):
		case len(fields) == 1 && isAside(data[at:next]):
			c.remark(aside(fmt.Sprint(c.Places.Prefix, " ", number)))
			continue
		default:
			fault = t.judgeWidth(data[:next], fields, number, c)
		}
		if fault != "" {
			c.breakRow(data[at:next], fault)
			fields = fields[:0]
		}
		for i, p := range wanted {
			if uint(p) < uint(len(fields)) {
				t.setField(&columns[i], c.Len, data, fields[p])
			}
		}
		c.endReserved(number)
	}
	c.show(data)
}

// isData reports whether a row's first cell shows that it is neither blank nor the header again.
func (t *csvTable) isData(first []byte) bool {
	if len(first) == 0 || first[0]-'!' >= 94 {
		return false
	}
	return len(t.written) == 0 || len(first) < len(t.written[0]) || string(first[:len(t.written[0])]) != t.written[0] || len(t.written[0]) == 0
}

// setPlain takes the wanted cells of a row that starts at one place and whose cells end at others.
func setPlain(columns []Vector, row int, wanted []int, at int, ends []int) {
	for i, p := range wanted {
		if p > 0 {
			columns[i].set(row, ends[p-1]+1, ends[p], Bare)
		} else if p == 0 {
			columns[i].set(row, at, ends[0], Bare)
		}
	}
}

func (t *csvTable) setField(v *Vector, row int, data []byte, f field) {
	switch b := data[f.start:f.end]; {
	case f.escaped:
		v.set(row, f.start, f.start+len(t.unescape(b)), Given)
	case f.quoted:
		v.set(row, f.start, f.end, Given)
	default:
		v.set(row, f.start, f.end, Bare)
	}
}

func blank(data []byte, fields []field) bool {
	for _, f := range fields {
		if len(cell.Trim(data[f.start:f.end])) > 0 {
			return false
		}
	}
	return true
}

// isHeader recognises the header again, as in files that were joined.
func (t *csvTable) isHeader(data []byte, fields []field) bool {
	if len(t.written) == 0 || len(fields) < len(t.written) {
		return false
	}
	for i := len(t.written) - 1; i >= 0; i-- {
		b := cell.Trim(data[fields[i].start:fields[i].end])
		if i == 0 {
			b = bytes.Trim(b, bom+`"`)
		}
		if string(b) != t.written[i] {
			return false
		}
	}
	return true
}

// judgeWidth says what is wrong with a row that is not as wide as the header.
// Empty cells at its end may be added or left off, but a short row with no
// line ending is how a file looks when it is cut off.
func (t *csvTable) judgeWidth(data []byte, fields []field, line int64, c *Chunk) (fault string) {
	switch {
	case len(fields) > len(t.names) && !blank(data, fields[len(t.names):]):
		return fmt.Sprintf("it has %d cells where the header has %d", len(fields), len(t.names))
	case len(fields) > len(t.names):
	case data[len(data)-1] != '\n':
		return fmt.Sprintf("it has %d of the header's %d cells and no line ending, so the file may be cut off", len(fields), len(t.names))
	default:
		short := results.WarnShortRow.Doubt("a row has fewer cells than the header, so its last ones were taken as empty")
		c.remark(Doubted(short, "row", fmt.Sprint(c.Places.Prefix, " ", line)))
	}
	return ""
}
