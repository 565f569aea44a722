package source

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
)

// Kafka's names for the types of timestamp, and its words for none and for no headers.
const (
	createTime    = "CreateTime"
	logAppendTime = "LogAppendTime"
	noTimestamp   = "NO_TIMESTAMP"
	noHeaders     = "NO_HEADERS"
)

// dumpTable reads what Kafka's console consumer and kcat -f print: a record to
// a line, in cells that are neither quoted nor escaped, though JSON among them
// is full of quotes and separators.
type dumpTable struct {
	dumpLayout
	in   *input
	rows int64
}

// A dumpLayout is how the lines of a dump are cut, and what their cells are.
type dumpLayout struct {
	separator []byte
	labels    []string // of the first cells, which the console consumer writes as Offset:7
	width     int      // cells in a line
	elastic   int      // the cell that may hold the separator
	console   bool
	columns   []dumpColumn
	heading   []byte // a first line of names
	notes     []string
}

type dumpColumn struct {
	name string
	cell int
}

// timestampLabel stands in dumpLayout.labels for any of the three ways to start a timestamp.
const timestampLabel = "timestamp"

func (l dumpLayout) open(in *input, _ Settings) (Table, error) {
	head, err := in.peek()
	for _, note := range l.notes {
		in.remarks = append(in.remarks, Noted("", in.name, "%s", note))
	}
	return &dumpTable{dumpLayout: l, in: in, rows: in.estimateRows(head)}, err
}

func (t *dumpTable) Rows() int64 { return t.rows }

func (t *dumpTable) Fields() ([]string, error) {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return names, nil
}

func (t *dumpTable) Split(r *Request, add func(Job) error) error {
	names, _ := t.Fields() // it cannot fail
	wanted := positions(names, r.Names)
	return t.in.splitText(r, 1, t.cut, func(b block, c *Chunk) { t.parse(b, wanted, c) }, add)
}

// runsOn reports whether the line that starts with c goes on with the value of
// the line before, as pretty JSON does. Only labels make that sure.
func (l *dumpLayout) runsOn(c byte) bool {
	return len(l.labels) > 0 && (c == ' ' || c == '\t' || c == '}' || c == ']')
}

// cut returns the length of the whole records in data.
func (l *dumpLayout) cut(data []byte) int {
	whole := afterLastLine(data[:max(0, len(data)-1)])
	for whole > 0 && l.runsOn(data[whole]) {
		whole = afterLastLine(data[:whole-1])
	}
	return whole
}

// record finds where the record at data[at] ends, and how many lines it has.
func (l *dumpLayout) record(data []byte, at int) (end int, lines int64) {
	for end = at; ; end++ {
		lines++
		n := bytes.IndexByte(data[end:], '\n')
		if n < 0 {
			return len(data), lines
		}
		if end += n; end+1 == len(data) || !l.runsOn(data[end+1]) {
			return end, lines
		}
	}
}

func (t *dumpTable) parse(b block, wanted []int, c *Chunk) {
	columns := c.begin(t.in.name+" line", b.line, len(wanted))
	var cells []field
	for at, next := 0, b.line; at < len(b.data); {
		start, number := at, next
		end, lines := t.record(b.data, at)
		at, next = end+1, next+lines
		line := bytes.TrimSuffix(b.data[start:end], []byte("\r"))
		if len(bytes.Trim(line, " \r\n")) == 0 || t.heading != nil && bytes.Equal(line, t.heading) {
			continue
		}
		var fault string
		cells, fault = t.cells(b.data[:start+len(line)], start, cells[:0])
		switch {
		case isToolsOwn(line), fault != "" && isAside(line):
			c.remark(aside(fmt.Sprint(c.Places.Prefix, " ", number)))
			continue
		case fault != "":
			c.breakRow(line, fault)
		default:
			for i, p := range wanted {
				if p >= 0 {
					t.add(&columns[i], t.columns[p], b.data, cells)
				}
			}
		}
		c.endRow(number)
	}
	c.show(b.data)
	for i, p := range wanted {
		if p >= 0 && t.isTimestamp(t.columns[p]) {
			c.Columns[i] = inMilliseconds(&c.own[i], b.data)
		}
	}
}

func (t *dumpTable) isTimestamp(c dumpColumn) bool { return t.console && c.name == "timestamp" }

// cells cuts the record that is data[at:].
func (l *dumpLayout) cells(data []byte, at int, cells []field) (_ []field, fault string) {
	for _, label := range l.labels {
		found, n := consoleLabel(data[at:])
		if found != label || at+n < len(data) && !bytes.HasPrefix(data[at+n:], l.separator) {
			return cells, fmt.Sprintf("it lacks the %s that the console consumer printed on the first line", label)
		}
		if cells = append(cells, field{start: at, end: at + n}); at+n == len(data) {
			return l.fit(data, cells)
		}
		at += n + len(l.separator)
	}
	return l.fit(data, l.split(data, at, cells))
}

// split appends the cells of data[at:]. A JSON object is one cell, and the last
// one unless the layout has more.
func (l *dumpLayout) split(data []byte, at int, cells []field) []field {
	for {
		from := at
		if at < len(data) && data[at] == '{' && startsObject(data[at:]) {
			if from = len(data); len(cells) != l.width-1 {
				from = objectEnd(data, at)
			}
		}
		n := bytes.Index(data[from:], l.separator)
		if n < 0 {
			return append(cells, field{start: at, end: len(data)})
		}
		cells = append(cells, field{start: at, end: from + n})
		at = from + n + len(l.separator)
	}
}

// objectEnd returns where the JSON object at data[at] ends, or the end of data if it is cut off.
func objectEnd(data []byte, at int) int {
	if end := new(jsonScanner).object(data, at, nil, 0); end >= 0 {
		return end
	}
	return len(data)
}

// fit joins the cells that a separator inside a key, a header or a value has parted.
func (l *dumpLayout) fit(data []byte, cells []field) (_ []field, fault string) {
	extra := len(cells) - l.width
	if extra == 0 {
		return cells, ""
	}
	if extra < 0 || l.elastic < 0 {
		return cells, fmt.Sprintf("it has %d cells where the first lines have %d, so it may be cut off", len(cells), l.width)
	}
	at, last := l.elastic, cells[len(cells)-1]
	if value := data[last.start:last.end]; !startsObject(value) && !cell.Null(value) {
		at = l.width - 1
	}
	cells[at].end = cells[at+extra].end
	return append(cells[:at+1], cells[at+1+extra:]...), ""
}

func (t *dumpTable) add(v *Vector, column dumpColumn, data []byte, cells []field) {
	f := cells[column.cell]
	b := data[f.start:f.end]
	colon := bytes.IndexByte(b[:min(len(b), len(logAppendTime)+1)], ':')
	labelled := column.cell < len(t.labels)
	switch {
	case !t.console:
		v.addSpan(f.start, f.end, Bare)
	case string(b) == "null", string(b) == noHeaders, labelled && (colon < 0 || b[colon+1] == 'N'):
		v.addSpan(0, 0, Null)
	case column.name == "timestamp_type":
		v.addSpan(f.start, f.start+colon, Given)
	case labelled:
		v.addSpan(f.start+colon+1, f.end, Digits)
	default:
		v.addSpan(f.start, f.end, Given)
	}
}

// inMilliseconds reads Kafka's timestamps, of which -1 means none.
func inMilliseconds(v *Vector, data []byte) Vector {
	v.Ints = Resize(v.Ints, len(v.Starts))
	for i := range v.Ints {
		n, err := strconv.ParseInt(string(data[v.Starts[i]:v.Ends[i]]), 10, 54) // so that microseconds fit
		if v.Ints[i] = 1000 * n; err != nil || n == -1 {
			v.Marks[i] = Null
		}
	}
	return Vector{Form: Instant, Ints: v.Ints, Marks: v.Marks}
}

// consoleLabel recognises the labelled cell that b starts with, and returns its length.
func consoleLabel(b []byte) (label string, length int) {
	if bytes.HasPrefix(b, []byte(noTimestamp)) {
		return timestampLabel, len(noTimestamp)
	}
	word, rest, _ := bytes.Cut(b[:min(len(b), 40)], []byte(":"))
	switch string(word) {
	case createTime, logAppendTime:
		label = timestampLabel
	case "Partition":
		label = "partition"
	case "Offset":
		label = "offset"
	case "Delivery":
		label = "delivery"
	case "Epoch":
		label = "epoch"
	default:
		return "", 0
	}
	if bytes.HasPrefix(rest, []byte("NOT_PRESENT")) {
		return label, len(word) + len(":NOT_PRESENT")
	}
	sign := len(rest) - len(bytes.TrimPrefix(rest, []byte("-")))
	n := sign
	for n < len(rest) && rest[n]-'0' <= 9 {
		n++
	}
	if n == sign {
		return "", 0
	}
	return label, len(word) + 1 + n
}
