package feed

import (
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/csvrow"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
)

// Split returns the columns that a flag's list names. Commas part them, but the
// longest stretch that is itself a column's name stays whole.
func (c *Columns) Split(list string) []string {
	if list == "" {
		return nil
	}
	columns := c.Log.Columns()
	known := func(name string) bool {
		return c.isDerived(name) || slices.ContainsFunc(columns, func(c eventlog.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	var names []string
	for parts := strings.Split(list, ","); len(parts) > 0; {
		n := len(parts)
		for n > 1 && !known(strings.Join(parts[:n], ",")) {
			n--
		}
		name := strings.Join(parts[:n], ",")
		if !known(name) {
			name = strings.TrimSpace(name)
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
		parts = parts[n:]
	}
	return names
}

// Joined asks for several columns as one text, spelled as a row of CSV. It is
// null where any of them is. One column is spelled as it stands.
func (c *Columns) Joined(role string, names []string) int { return c.ask(c.joined(role, names, true)) }

// Key asks for the columns that a flag lists, as one text. Its codes keep one
// numbering throughout the log, from 0. A row in which all of those columns are
// null has the empty text.
func (c *Columns) Key(role, list string) int { return c.ask(c.key(role, list)) }

// JoinKey is like [Columns.Key], but a row in which any of the columns is null has the empty text, as it equals no other.
func (c *Columns) JoinKey(role, list string) int {
	return c.ask(c.numbered(c.joined(role, c.Split(list), true)))
}

func (c *Columns) key(role, list string) int { return c.numbered(c.joined(role, c.Split(list), false)) }

func (c *Columns) numbered(texts int) int {
	if texts == None {
		return None
	}
	for i, n := range c.nodes {
		if n.numbered != nil && n.args[0] == texts {
			return i
		}
	}
	coder := new(Coder)
	compute := func(rows *Rows, out *Column) error {
		coder.Begin(&rows.Columns[texts])
		out.Codes = coder.appendAll(out.Codes[:0])
		out.Texts = coder.Values()
		return nil
	}
	return c.add(c.want[texts], node{args: []int{texts}, compute: compute, numbered: coder})
}

// Texts returns the texts that have been numbered so far in a column that [Columns.Key] gave.
func (c *Columns) Texts(i int) []string {
	if i == None {
		return []string{""}
	}
	return c.nodes[i].numbered.Values()
}

func (c *Columns) joined(role string, names []string, needAll bool) int {
	parts := make([]int, len(names))
	for k, name := range names {
		parts[k] = c.named(role, name, eventlog.Text)
	}
	switch {
	case len(parts) == 0 || slices.Contains(parts, None):
		return None
	case len(parts) == 1:
		return parts[0]
	}
	compute := func(rows *Rows, out *Column) error {
		join(rows, parts, needAll, out)
		return nil
	}
	return c.add(eventlog.Column{Name: strings.Join(names, ","), Kind: eventlog.Text}, node{args: parts, compute: compute})
}

func join(rows *Rows, parts []int, needAll bool, out *Column) {
	var texts textBuilder
	var recent [256]int // by a hash of its codes, a row that has been joined
	out.Codes = out.Codes[:0]
	for i := range rows.Len {
		var hash uint8
		for _, part := range parts {
			hash = hash*31 + uint8(rows.Columns[part].Codes[i])
		}
		like := recent[hash]
		if like < i && !slices.ContainsFunc(parts, func(part int) bool { return rows.Columns[part].Codes[i] != rows.Columns[part].Codes[like] }) {
			out.Codes = append(out.Codes, out.Codes[like])
			continue
		}
		recent[hash] = i
		present := 0
		for k, part := range parts {
			if k > 0 {
				texts.data = append(texts.data, ',')
			}
			if column := &rows.Columns[part]; column.Codes[i] >= 0 {
				texts.data = appendQuoted(texts.data, column.Texts[column.Codes[i]])
				present++
			}
		}
		code := texts.end()
		if present == 0 || needAll && present < len(parts) {
			code = Null
		}
		out.Codes = append(out.Codes, code)
	}
	out.Texts = texts.strings()
}

// appendQuoted keeps the parts of a key apart, whatever they hold.
func appendQuoted(dst []byte, s string) []byte {
	if !strings.ContainsAny(s, `,"`) {
		return append(dst, s...)
	}
	return csvrow.AppendQuoted(dst, s)
}

// spelled returns a column that spells another's values as text.
func (c *Columns) spelled(from int) int {
	compute := func(rows *Rows, out *Column) error {
		var texts textBuilder
		in := &rows.Columns[from]
		out.Codes = out.Codes[:0]
		for i := range rows.Len {
			switch {
			case in.Null(i):
				out.Codes = append(out.Codes, Null)
				continue
			case in.Kind == eventlog.Time:
				texts.data = span.AppendStamp(texts.data, in.Times[i])
			case in.Kind == eventlog.Bool:
				texts.data = strconv.AppendBool(texts.data, in.Numbers[i] != 0)
			default:
				texts.data = strconv.AppendFloat(texts.data, in.Numbers[i], 'f', -1, 64)
			}
			out.Codes = append(out.Codes, texts.end())
		}
		out.Texts = texts.strings()
		return nil
	}
	return c.add(eventlog.Column{Name: c.want[from].Name, Kind: eventlog.Text}, node{args: []int{from}, compute: compute})
}

// A textBuilder makes the texts of one batch in one allocation.
type textBuilder struct {
	data []byte
	ends []int
}

// end closes the text that has been appended to data, and returns its code.
func (b *textBuilder) end() int32 {
	b.ends = append(b.ends, len(b.data))
	return int32(len(b.ends) - 1)
}

// strings returns the texts, and empties the builder.
func (b *textBuilder) strings() []string {
	all, texts, start := string(b.data), make([]string, len(b.ends)), 0
	for i, end := range b.ends {
		texts[i], start = all[start:end], end
	}
	b.data, b.ends = b.data[:0], b.ends[:0]
	return texts
}
