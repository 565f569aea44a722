package feed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/expression"
)

// None stands for a column that was not named.
const None = -1

// Columns works out which of a log's columns some names and expressions need.
// Each method that asks for a column returns its index in [Rows.Columns], or
// None for an empty name. A role is the flag or study key that an error blames.
// The first error sticks, and a pass returns it.
type Columns struct {
	Log *eventlog.Log

	blame func(role string, err error) error
	err   error

	want  []eventlog.Column // each column's name and kind
	nodes []node            // and how it is made
	asked []int             // the columns that a pass hands over

	derivedNames []string
	derived      map[string]int
	fallbacks    map[string][]string // of the derived columns that only pick among the log's
	conditions   map[string]int
}

// A node says how a column is made. One with no compute is read from the log.
type node struct {
	args     []int
	compute  func(rows *Rows, out *Column) error
	numbered *Coder // if its texts keep one numbering throughout the log
}

// NewColumns starts with no column. If blame is nil, an error starts with its role.
func NewColumns(log *eventlog.Log, blame func(role string, err error) error) *Columns {
	if blame == nil {
		blame = func(role string, err error) error { return fmt.Errorf("%s: %w", role, err) }
	}
	return &Columns{Log: log, blame: blame, derived: map[string]int{}, fallbacks: map[string][]string{}, conditions: map[string]int{}}
}

// Err returns the first error in asking for a column.
func (c *Columns) Err() error { return c.err }

func (c *Columns) fail(role string, err error) int {
	if c.err == nil {
		c.err = c.blame(role, err)
	}
	return None
}

// Column returns a column's name and kind.
func (c *Columns) Column(i int) eventlog.Column { return c.want[i] }

func (c *Columns) add(column eventlog.Column, n node) int {
	c.want, c.nodes = append(c.want, column), append(c.nodes, n)
	return len(c.nodes) - 1
}

func (c *Columns) ask(i int) int {
	if i != None && !slices.Contains(c.asked, i) {
		c.asked = append(c.asked, i)
	}
	return i
}

// stored returns a column that is read from the log.
func (c *Columns) stored(column eventlog.Column) int {
	for i, w := range c.want {
		if w == column && c.nodes[i].compute == nil {
			return i
		}
	}
	return c.add(column, node{})
}

// find looks a name up among the log's columns, and offers derived ones too if it is not there.
func (c *Columns) find(name string) (eventlog.Column, error) {
	column, err := c.Log.Find(name)
	if err == nil || len(c.derived) == 0 {
		return column, err
	}
	var known []string
	for _, column := range c.Log.Columns() {
		known = append(known, column.Name)
	}
	known = append(known, c.derivedNames...)
	return column, fmt.Errorf("%s has no column %q, and none is derived before this: %s", c.Log.Name(), name, text.Suggest(name, known))
}

// Derive names an expression, for later names and expressions to use.
func (c *Columns) Derive(role, name, source string) {
	if i := c.expression(role, source, false); i != None {
		c.want[i].Name = name
		if names := fallbacks(source); !slices.ContainsFunc(names, c.isDerived) {
			c.fallbacks[name] = names
		}
		c.derived[name], c.derivedNames = i, append(c.derivedNames, name)
	}
}

func (c *Columns) isDerived(name string) bool {
	_, derived := c.derived[name]
	return derived
}

// Named asks for a column of the log, or a derived one, as the given kind.
func (c *Columns) Named(role, name string, kind eventlog.Kind) int {
	return c.ask(c.named(role, name, kind))
}

func (c *Columns) named(role, name string, kind eventlog.Kind) int {
	if name == "" {
		return None
	}
	i, derived := c.derived[name]
	if !derived {
		column, err := c.find(name)
		if err != nil {
			return c.fail(role, err)
		}
		return c.stored(eventlog.Column{Name: column.Name, Kind: kind})
	}
	switch is := c.want[i].Kind; {
	case c.fallbacks[name] != nil:
		return c.firstOf(role, name, c.fallbacks[name], kind)
	case is == kind, is == eventlog.Bool && kind == eventlog.Number:
		return i
	case kind == eventlog.Text:
		return c.spelled(i)
	default:
		return c.fail(role, fmt.Errorf("%q is derived as %v, but %v is needed here: convert it with float() or date()", name, is, kind))
	}
}

// KindOf returns the kind that a column seems to have.
func (c *Columns) KindOf(name string) eventlog.Kind {
	if i, derived := c.derived[name]; derived {
		return c.want[i].Kind
	}
	column, _ := c.Log.Find(name) // Named reports a missing one
	return column.Kind
}

// Expression asks for the values of an expression.
func (c *Columns) Expression(role, source string) int {
	return c.ask(c.expression(role, source, false))
}

// Condition asks for an expression that is true or false.
func (c *Columns) Condition(role, source string) int { return c.ask(c.condition(role, source)) }

func (c *Columns) condition(role, source string) int {
	if _, known := c.conditions[source]; !known {
		c.conditions[source] = c.expression(role, source, true)
	}
	return c.conditions[source]
}

// expression compiles source. A column of the log is taken as the kind that it
// seems to have, unless only another kind makes sense of the expression.
func (c *Columns) expression(role, source string, condition bool) int {
	if source == "" {
		return None
	}
	parsed, err := expression.Parse(source)
	if err != nil {
		return c.fail(role, err)
	}
	n := len(parsed.Names)
	args, found, kinds := make([]int, n), make([]eventlog.Column, n), make([]eventlog.Kind, n)
	var free []int // the names that are columns of the log
	for k, name := range parsed.Names {
		switch i, derived := c.derived[name]; {
		case derived:
			args[k], kinds[k] = i, c.want[i].Kind
		case name == "row":
			args[k], kinds[k] = c.add(eventlog.Column{Name: name, Kind: eventlog.Number}, node{compute: rowNumbers}), eventlog.Number
		default:
			if found[k], err = c.find(name); err != nil {
				return c.fail(role, err)
			}
			if kinds[k], free = found[k].Kind, append(free, k); parsed.NeedsDigits(k) {
				kinds[k] = eventlog.Text
			}
		}
	}
	program, kinds, err := compile(parsed, kinds, free, condition, cmp.Or(c.Log.Options().TimeZone, time.UTC))
	if err != nil {
		return c.fail(role, err)
	}
	for _, k := range free {
		args[k] = c.stored(eventlog.Column{Name: found[k].Name, Kind: kinds[k]})
	}
	compute := func(rows *Rows, out *Column) error { return c.evaluate(role, program, args, rows, out) }
	return c.add(eventlog.Column{Name: source, Kind: program.Kind}, node{args: args, compute: compute})
}

func compile(e *expression.Expression, seeming []eventlog.Kind, free []int, condition bool, zone *time.Location) (*expression.Program, []eventlog.Kind, error) {
	tries := [][]eventlog.Kind{seeming}
	for _, kind := range []eventlog.Kind{eventlog.Text, eventlog.Number, eventlog.Bool, eventlog.Time} {
		all := slices.Clone(seeming)
		for _, k := range free {
			one := slices.Clone(seeming)
			one[k], all[k] = kind, kind
			tries = append(tries, one)
		}
		tries = append(tries, all)
	}
	var first error
	for _, kinds := range tries {
		program, err := e.Compile(kinds, zone)
		if err == nil && condition && !program.Condition() {
			err = errors.New("it must be true or false, as in amount > 0")
		}
		if err == nil {
			return program, kinds, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, nil, first
}

func (c *Columns) evaluate(role string, program *expression.Program, args []int, rows *Rows, out *Column) error {
	vectors := make([]*expression.Vector, len(args))
	for k, arg := range args {
		vectors[k] = &rows.Columns[arg].Vector
	}
	err := program.Eval(vectors, rows.Len, nil, &out.Vector)
	if at, ok := errors.AsType[expression.RowError](err); ok {
		return c.blame(role, fmt.Errorf("at %s: %w", rows.Where(at.Row), err))
	}
	for i, code := range out.Codes { // empty text is null, as it is in a log
		if code >= 0 && out.Texts[code] == "" {
			out.Codes[i] = Null
		}
	}
	return err
}

func rowNumbers(rows *Rows, out *Column) error {
	out.Numbers = out.Numbers[:0]
	for i := range rows.Len {
		out.Numbers = append(out.Numbers, float64(rows.Row(i)))
	}
	return nil
}
