package feed

import (
	"regexp"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/expression"
)

var oneName = regexp.MustCompile(`^\s*([\pL_][\pL\pN_.]*|\$env\["[^"]*"\])\s*$`)

// fallbacks returns the names in an expression that only takes the first of them
// with a value, as in after ?? before. It returns nil for any other.
func fallbacks(source string) (names []string) {
	for part := range strings.SplitSeq(source, "??") {
		parsed, err := expression.Parse(part)
		if err != nil || !oneName.MatchString(part) || len(parsed.Names) != 1 || parsed.Names[0] == "row" {
			return nil
		}
		names = append(names, parsed.Names[0])
	}
	return names
}

// firstOf returns a column that takes the first of some of the log's with a value. Each
// is read as the kind that is needed, so that a time may be a number in the log.
func (c *Columns) firstOf(role, name string, names []string, kind eventlog.Kind) int {
	args := make([]int, len(names))
	for k, name := range names {
		column, err := c.find(name)
		if err != nil {
			return c.fail(role, err)
		}
		args[k] = c.stored(eventlog.Column{Name: column.Name, Kind: kind})
	}
	compute := func(rows *Rows, out *Column) error {
		out.Times, out.Numbers, out.Codes, out.Texts = out.Times[:0], out.Numbers[:0], out.Codes[:0], nil
		for i := range rows.Len {
			from := &rows.Columns[args[0]]
			for k := 1; k < len(args) && from.Null(i); k++ {
				from = &rows.Columns[args[k]]
			}
			switch {
			case kind == eventlog.Time:
				out.Times = append(out.Times, from.Times[i])
			case kind != eventlog.Text:
				out.Numbers = append(out.Numbers, from.Numbers[i])
			case from.Null(i):
				out.Codes = append(out.Codes, Null)
			default:
				out.Codes, out.Texts = append(out.Codes, int32(len(out.Texts))), append(out.Texts, from.Texts[from.Codes[i]])
			}
		}
		return nil
	}
	return c.add(eventlog.Column{Name: name, Kind: kind}, node{args: args, compute: compute})
}
