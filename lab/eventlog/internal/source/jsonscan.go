package source

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A jsonNode is a place in a record at or under which something is wanted.
type jsonNode struct {
	key      string
	column   int  // -1 if only what is under it is wanted
	needed   bool // something under it is, so a payload here must be whole
	children []*jsonNode
	byKey    map[string]*jsonNode // children again, where they are many
}

// newJSONTree builds the tree of wanted fields. Each dot of a name may be a
// step down or part of a key, so a.b.c is reached by a, a.b and a.b.c.
func newJSONTree(names []string, needed []bool) *jsonNode {
	root := &jsonNode{column: -1}
	nodes := map[string][]*jsonNode{} // by path; they share what lies under them
	for _, name := range names {
		starts := []int{0}
		for end := 0; end <= len(name); end++ {
			if end < len(name) && (name[end] != '.' || len(starts) > MaxNesting) {
				continue
			}
			if path := name[:end]; nodes[path] == nil {
				for _, start := range starts {
					node := &jsonNode{key: name[start:end], column: -1}
					nodes[path] = append(nodes[path], node)
					if start == 0 {
						root.adopt(node)
						continue
					}
					for _, parent := range nodes[name[:start-1]] {
						parent.adopt(node)
					}
				}
			}
			starts = append(starts, end+1)
		}
	}
	for column, name := range names {
		for _, node := range nodes[name] {
			node.column = column
		}
		if column >= len(needed) || !needed[column] {
			continue
		}
		root.needed = true
		for end := strings.LastIndexByte(name, '.'); end >= 0; end = strings.LastIndexByte(name[:end], '.') {
			for _, node := range nodes[name[:end]] {
				node.needed = true
			}
		}
	}
	return root
}

func (n *jsonNode) adopt(child *jsonNode) {
	if n.byKey == nil {
		n.byKey = map[string]*jsonNode{}
	}
	n.children, n.byKey[child.key] = append(n.children, child), child
}

func (n *jsonNode) child(key []byte) *jsonNode {
	if len(n.children) > 12 {
		return n.byKey[string(key)]
	}
	for _, c := range n.children {
		if c.key == string(key) {
			return c
		}
	}
	return nil
}

// jsonScanner checks the syntax of records and notes where wanted values lie.
// Its methods take a position in the line and return the one after what they
// read, or -1 for a fault.
type jsonScanner struct {
	data     []byte // the block, and after it any text that had to be unescaped
	columns  []Vector
	row      int
	spare    *fieldSet
	path     []byte // kept only for spare
	fault    string
	watchful bool // spare is set, though it is nil for a while inside a list
	shapes
}

func (s *jsonScanner) record(start, end int, root *jsonNode, row int) (fault string) {
	s.row, s.fault, s.path = row, "", s.path[:0]
	if s.tracing, s.trace = s.worthTrying(), s.trace[:0]; s.tracing && s.byShape(start, end) {
		return ""
	}
	line := s.data[:end]
	if line[start] != '{' {
		return "it is not a JSON object"
	}
	at := s.object(line, start, root, 0)
	if at >= 0 {
		if at = skipSpace(line, at); at < end && line[at] == ',' {
			at = skipSpace(line, at+1)
		}
	}
	switch {
	case at == end:
		if s.tracing {
			s.learn(start, end)
		}
		return ""
	case at >= 0:
		return "it goes on after its JSON object ends"
	case s.fault != "":
		return s.fault
	}
	return notJSON
}

const notJSON = "it is not valid JSON, or is cut off"

func skipSpace(line []byte, at int) int {
	for at < len(line) && line[at] <= ' ' && (line[at] == ' ' || line[at] == '\t' || line[at] == '\r' || line[at] == '\n') {
		at++
	}
	return at
}

func (s *jsonScanner) tooDeep(depth int) bool {
	if depth >= MaxNesting {
		s.fault = fmt.Sprintf("it is nested more than %d deep, which is the limit", MaxNesting)
	}
	return depth >= MaxNesting
}

// object reads the object at line[at]. Node is nil if nothing in it is wanted.
func (s *jsonScanner) object(line []byte, at int, node *jsonNode, depth int) int {
	if at = skipSpace(line, at+1); at == len(line) || s.tooDeep(depth) {
		return -1
	}
	if line[at] == '}' {
		return at + 1
	}
	parent := len(s.path)
	for at < len(line) && line[at] == '"' {
		end, escaped := stringEnd(line, at+1)
		if end < 0 {
			return -1
		}
		key := line[at+1 : end]
		if escaped {
			key = appendUnescaped(nil, key)
		}
		var child *jsonNode
		if node != nil {
			child = node.child(key)
		}
		if s.spare != nil {
			s.path = append(s.path[:parent], key...)
		}
		if at = skipSpace(line, end+1); at == len(line) || line[at] != ':' {
			return -1
		}
		if at = s.value(line, skipSpace(line, at+1), child, depth+1); at < 0 {
			return -1
		}
		if at = skipSpace(line, at); at == len(line) || line[at] != ',' && line[at] != '}' {
			return -1
		}
		if line[at] == '}' {
			return at + 1
		}
		at = skipSpace(line, at+1)
	}
	return -1
}

func (s *jsonScanner) array(line []byte, at, depth int) int {
	if at = skipSpace(line, at+1); at == len(line) || s.tooDeep(depth) {
		return -1
	}
	if line[at] == ']' {
		return at + 1
	}
	for {
		if at = s.value(line, at, nil, depth+1); at < 0 {
			return -1
		}
		if at = skipSpace(line, at); at == len(line) || line[at] != ',' && line[at] != ']' {
			return -1
		}
		if line[at] == ']' {
			return at + 1
		}
		at = skipSpace(line, at+1)
	}
}

func (s *jsonScanner) value(line []byte, at int, node *jsonNode, depth int) int {
	if at == len(line) {
		return -1
	}
	end, mark, spare := 0, Nested, s.spare
	switch line[at] {
	case '"':
		return s.text(line, at, node, depth)
	case '{':
		if node == nil || node.column < 0 {
			if s.spare != nil {
				s.path = append(s.path, '.')
			}
			return s.object(line, at, node, depth)
		}
		s.spare = nil // it is one value, whatever is in it
		end, s.spare = s.object(line, at, node, depth), spare
	case '[':
		s.spare = nil // likewise
		end, s.spare = s.array(line, at, depth), spare
	default:
		if end, mark = scalarEnd(line, at); s.tracing {
			s.traceValue(node, at, end, scalarSlot)
		}
	}
	if mark == Nested && (s.watchful || node != nil && node.column >= 0) {
		s.tracing = false // a shape has no slot for a value with values inside it
	}
	if end >= 0 && (node != nil || s.spare != nil) {
		s.keep(node, at, end, mark)
	}
	return end
}

func (s *jsonScanner) text(line []byte, at int, node *jsonNode, depth int) int {
	end, escaped := stringEnd(line, at+1)
	if end < 0 {
		return -1
	}
	if node == nil && s.spare == nil {
		if s.tracing {
			s.traceValue(nil, at+1, end, stringSlot)
		}
		return end + 1
	}
	from, to := at+1, end
	if escaped {
		from = len(s.data)
		s.data = appendUnescaped(s.data, line[at+1:end])
		to = len(s.data)
	}
	inner, traced, opened := s.data[:to], len(s.trace), false
	switch start := skipSpace(inner, from); {
	case !startsObject(inner[start:]):
		if node != nil && node.needed {
			if s.fault = unopened(node.key, inner[start:]); s.fault != "" {
				return -1
			}
		}
	case node != nil && node.needed:
		if !s.payload(inner, start, node, depth) {
			s.fault = inColumn(node.key, cmp.Or(s.fault, notJSON))
			return -1
		}
		opened = node.column < 0
	case escaped && start == from && (node == nil || node.column < 0) && isObject(inner, from, depth):
		opened = s.payload(inner, from, node, depth)
	}
	if !opened {
		s.keep(node, from, to, Given)
	}
	if s.tracing && opened {
		s.traceEscaped(traced, from, to, at+1, end-at-1)
	} else if s.tracing {
		s.traceValue(node, at+1, end, stringSlot)
	}
	return end + 1
}

// payload reads the object that a string holds, and reports whether that is whole.
func (s *jsonScanner) payload(inner []byte, at int, node *jsonNode, depth int) bool {
	if s.spare != nil {
		s.path = append(s.path, '.')
	}
	end := s.object(inner, at, node, depth)
	return end >= 0 && skipSpace(inner, end) == len(inner)
}

func isObject(line []byte, at, depth int) bool {
	end := new(jsonScanner).object(line, at, nil, depth)
	return end >= 0 && skipSpace(line, end) == len(line)
}

// keep notes a value. Of a key that is given twice, the last value counts.
func (s *jsonScanner) keep(node *jsonNode, start, end int, mark Mark) {
	if node == nil || node.column < 0 {
		if s.spare != nil {
			s.spare.add(s.path, mark != Null)
		}
		return
	}
	s.columns[node.column].set(s.row, start, end, mark)
}

func (s *jsonScanner) clearRow() {
	for c := range s.columns {
		s.columns[c].set(s.row, 0, 0, Null)
	}
}

// stringEnd finds the closing quote of a string whose text starts at line[at].
func stringEnd(line []byte, at int) (end int, escaped bool) {
	for at = quoteOrSlash(line, at); at < len(line); at = quoteOrSlash(line, at+2) {
		if line[at] == '"' {
			return at, escaped
		}
		escaped = true
	}
	return -1, false
}

// scalarEnd reads a number or a word, Python's NaN and Infinity among them.
func scalarEnd(line []byte, at int) (end int, mark Mark) {
	end = at
	if line[end] == '-' {
		end++
	}
	if end < len(line) && line[end]-'0' <= 9 {
		for end < len(line) && (line[end]-'0' <= 9 || line[end] == '.' || line[end]|0x20 == 'e' || line[end] == '-' || line[end] == '+') {
			end++
		}
		return end, Digits
	}
	for end < len(line) && line[end]|0x20-'a' < 26 {
		end++
	}
	switch string(line[at:end]) {
	case "null", "NaN":
		return end, Null
	case "true", "false":
		return end, Truth
	case "Infinity", "-Infinity":
		return end, Digits
	}
	return -1, Null
}

// appendUnescaped appends the text of a JSON string. An escape that JSON does
// not have stays as it is written.
func appendUnescaped(dst, b []byte) []byte {
	for {
		n := quoteOrSlash(b, 0) // the text has no bare quote
		plain, rest := b[:n], b[min(n+1, len(b)):]
		if dst = append(dst, plain...); len(rest) == 0 {
			return dst
		}
		if c := escapes[rest[0]]; c != 0 {
			dst, b = append(dst, c), rest[1:]
			continue
		}
		r, ok := hexRune(b[len(plain):])
		if !ok {
			dst, b = append(dst, '\\'), rest
			continue
		}
		b = rest[5:]
		if low, ok := hexRune(b); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r, b = utf16.DecodeRune(r, low), b[6:]
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// escapes gives what each letter after a backslash stands for.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// hexRune reads \uXXXX.
func hexRune(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(n), err == nil
}
