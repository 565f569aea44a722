package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
)

// jsonTable reads JSON Lines. Nested fields have dotted names, also inside a
// string that holds an object, which is how topic dumps carry their payload.
type jsonTable struct {
	in   *input
	unit string // what places count
	rows int64
}

// isAside recognises a comment, or the fence of text pasted from a chat or a page.
func isAside(line []byte) bool {
	return bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte("```")) || isToolsOwn(line)
}

// isToolsOwn recognises what kcat and the console consumer say of themselves, which 2>&1 puts in a dump.
func isToolsOwn(line []byte) bool {
	for _, start := range [...]string{"% Reached end of topic ", "% Auto-selecting ", "% Waiting for group ", "% Group ", "Processed a total of "} {
		if bytes.HasPrefix(line, []byte(start)) {
			return true
		}
	}
	return false
}

// cutTombstone takes off the null that a dump of values has for a record with none.
func cutTombstone(text []byte) (rest []byte, found bool) {
	rest, found = bytes.CutPrefix(text, []byte("null"))
	if !found {
		rest, found = bytes.CutPrefix(text, []byte("NULL")) // kcat -Z
	}
	if !found || len(rest) > 0 && rest[0] > ' ' && rest[0] != '{' {
		return text, false
	}
	return bytes.TrimLeft(rest, " \t\r\n"), true
}

func aside(place string) Cases {
	return Noted("line", place, "a comment was skipped")
}

// firstRecord passes over the comments and tombstones that head starts with.
func firstRecord(head []byte) []byte {
	for found := true; found; {
		head = bytes.TrimLeft(head, " \t\r\n\x1e")
		if found = isAside(head); found {
			_, head, _ = bytes.Cut(head, []byte("\n"))
		} else {
			head, found = cutTombstone(head)
		}
	}
	return head
}

func looksLikeJSON(head []byte) bool {
	head = firstRecord(head)
	if rest, ok := bytes.CutPrefix(head, []byte("[")); ok {
		head = bytes.TrimSpace(rest)
	}
	rest, ok := bytes.CutPrefix(head, []byte("{"))
	rest = bytes.TrimSpace(rest)
	return ok && len(rest) > 0 && (rest[0] == '"' || rest[0] == '}')
}

func openJSON(in *input, _ Settings) (Table, error) {
	head, err := in.peek()
	if err != nil {
		return nil, err
	}
	t := &jsonTable{in: in, unit: " line", rows: in.estimateRows(head)}
	head = bytes.TrimSpace(head)
	if len(head) == 0 {
		return nil, ErrEmpty
	}
	isAnswer := isKinesisAnswer(head)
	mayBePacked := isAnswer || bytes.Contains(head, []byte(kplStart)) && kinesisKey.Match(head)
	if isAnswer {
		t.unit = " record"
		in.pipe(newKinesisRecords(in.stream))
	} else if !keepsToLines(head) {
		t.unit = " record"
		in.pipe(&reflow{r: in.stream})
	}
	if mayBePacked {
		t.unit = " record"
		in.pipe(newKPLRecords(in.stream))
	}
	return t, nil
}

// keepsToLines tells JSON Lines from an array, from objects that are spread
// over lines, and from objects with nothing between them.
func keepsToLines(head []byte) bool {
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if line = bytes.TrimSpace(line); head[0] == '[' || string(line) == "{" {
		return false
	}
	var first json.RawMessage
	if json.NewDecoder(bytes.NewReader(head)).Decode(&first) != nil {
		return true
	}
	return len(first) <= len(line) && !looksLikeJSON(line[len(first):])
}

func (t *jsonTable) Rows() int64 { return t.rows }

// fieldBytes is how much of a file Fields looks through.
const fieldBytes = 4 << 20

// Fields lists the fields of the first rows, as they first appear.
func (t *jsonTable) Fields() ([]string, error) { return t.fields(fieldBytes) }

// AllFields is Fields, but reads to the end where later rows may add to them.
func (r *Reader) AllFields() ([]string, error) {
	if t, ok := r.table.(*jsonTable); ok {
		return t.fields(1 << 62)
	}
	return r.Fields()
}

func (t *jsonTable) fields(limit int64) ([]string, error) {
	var found fieldSet
	var firstFault string
	enough := errors.New("enough")
	var c Chunk
	err := t.in.splitText(&Request{}, 1, afterLastLine, func(b block, c *Chunk) {
		limit -= int64(len(b.data))
		t.parse(b, &jsonNode{column: -1}, 0, &found, c)
	}, func(job Job) error {
		return job(&c, func() error {
			if len(c.Broken) > 0 && firstFault == "" {
				firstFault = c.Places.At(c.Broken[0].Index) + ": " + c.Broken[0].Reason
			}
			if limit <= 0 || len(found.names) > MaxColumns {
				return enough
			}
			return nil
		})
	})
	switch {
	case err != nil && !errors.Is(err, enough):
		return nil, err
	case len(found.names) == 0 && firstFault != "":
		return nil, fmt.Errorf("it is not JSON Lines, one object to a line (%s)", firstFault)
	case len(found.names) == 0:
		return nil, ErrEmpty
	}
	if names := foldMaps(found.leaves()); len(names) <= MaxColumns {
		return names, nil
	}
	return nil, errTooWide
}

func (t *jsonTable) Split(r *Request, add func(Job) error) error {
	root := newJSONTree(r.Names, r.Needed)
	return t.in.splitText(r, 1, afterLastLine, func(b block, c *Chunk) {
		if !r.Whole {
			t.parse(b, root, len(r.Names), nil, c)
			return
		}
		var spare fieldSet
		t.parse(b, root, len(r.Names), &spare, c)
		for _, name := range spare.names[:min(len(spare.names), 20)] {
			if spare.filled[name] {
				c.remark(spareField(name, t.in.name))
			}
		}
	}, add)
}

// parse reads the wanted fields of each line, and adds any others to spare.
func (t *jsonTable) parse(b block, root *jsonNode, columns int, spare *fieldSet, c *Chunk) {
	s := jsonScanner{columns: c.begin(t.in.name+t.unit, b.line, columns), spare: spare, watchful: spare != nil, data: b.data}
	c.reserve(b.lines)
	for at, number := 0, b.line; at < len(b.data); number++ {
		end := len(b.data)
		if n := bytes.IndexByte(b.data[at:], '\n'); n >= 0 {
			end = at + n
		}
		line := b.data[at:end]
		if len(line) > 0 && line[0] != '{' {
			line = bytes.TrimLeft(line, bom+" \t\r\x1e\x1a")
			for rest, found := cutTombstone(line); found; rest, found = cutTombstone(line) {
				line = rest
				c.remark(Noted("record", fmt.Sprint(c.Places.Prefix, " ", number), "a tombstone, which is only null, was skipped"))
			}
		}
		switch {
		case len(cell.Trim(line)) == 0:
		case line[0] != '{' && isAside(line):
			c.remark(aside(fmt.Sprint(c.Places.Prefix, " ", number)))
		default:
			if fault := s.record(end-len(line), end, root, c.Len); fault != "" {
				c.breakRow(line, fault)
			}
			c.endReserved(number)
		}
		at = end + 1
	}
	c.show(s.data)
}

// A fieldSet is names in the order first seen.
type fieldSet struct {
	names  []string
	filled map[string]bool // whether it ever had a value
}

func (f *fieldSet) add(name []byte, filled bool) {
	was, known := f.filled[string(name)]
	if known && (was || !filled) || len(f.names) > MaxColumns {
		return
	}
	if f.filled == nil {
		f.filled = map[string]bool{}
	}
	if f.filled[string(name)] = filled; !known {
		f.names = append(f.names, string(name))
	}
}

// leaves leaves out the names that are only ever an object that is null.
func (f *fieldSet) leaves() []string {
	parents := map[string]bool{}
	for _, name := range f.names {
		for i := strings.LastIndexByte(name, '.'); i > 0; i = strings.LastIndexByte(name[:i], '.') {
			parents[name[:i]] = true
		}
	}
	return slices.DeleteFunc(f.names, func(name string) bool { return parents[name] && !f.filled[name] })
}

// foldMaps makes one column of an object with so many keys that they must be
// data, such as counts by id.
func foldMaps(names []string) []string {
	const mostKeys = 500
	keys, seen := map[string]int{}, map[string]bool{}
	for _, name := range names {
		for i := strings.LastIndexByte(name, '.'); i > 0 && !seen[name]; i = strings.LastIndexByte(name, '.') {
			seen[name], name = true, name[:i]
			keys[name]++
		}
	}
	clear(seen)
	var folded []string
	for _, name := range names {
		for i := range len(name) {
			if name[i] == '.' && keys[name[:i]] > mostKeys {
				name = name[:i]
				break
			}
		}
		if !seen[name] {
			folded, seen[name] = append(folded, name), true
		}
	}
	return folded
}

// reflow puts each outermost object on a line of its own, and drops the array
// around them if there is one.
type reflow struct {
	r                 io.Reader
	depth             int
	inArray           bool
	inString, escaped bool
	between           bool // a record has ended, and its line has not
}

func (f *reflow) Read(p []byte) (int, error) {
	if len(p) < 2 {
		p[0] = ' '
		return 1, nil
	}
	// The output may be twice as long as the input, so that goes in the second half.
	half := p[len(p)-len(p)/2:]
	n, err := f.r.Read(half)
	out := p[:0]
	for _, c := range half[:n] {
		if c = f.step(c); c != 0 {
			out = append(out, c)
		}
		if f.between {
			out, f.between = append(out, '\n'), false
		}
	}
	if errors.Is(err, io.EOF) && f.inArray {
		err = damaged(errors.New("its array is never closed"))
	}
	return len(out), err
}

// step returns what to write for c, or 0 for nothing.
func (f *reflow) step(c byte) byte {
	switch {
	case c == '\n' || c == '\r':
		return ' '
	case f.escaped:
		f.escaped = false
	case f.inString:
		f.escaped, f.inString = c == '\\', c != '"'
	case c == '"':
		f.inString = true
	case f.depth == 0 && (c == '[' && !f.inArray || c == ']' && f.inArray):
		f.inArray = c == '['
		return 0
	case f.depth == 0 && c == ',':
		return 0
	case c == '{' || c == '[':
		f.depth++
	case (c == '}' || c == ']') && f.depth > 0:
		f.depth--
		f.between = f.depth == 0
	}
	return c
}
