package expression

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/expr-lang/expr/vm"

	"github.com/latelab/latelab/lab/eventlog"
)

// A Vector is a column of one batch of rows. Its kind says which slices it uses.
type Vector struct {
	Kind    eventlog.Kind
	Numbers []float64 // NaN for null; a Bool is 0 or 1
	Times   []int64   // eventlog.NoTime for null
	Codes   []int32   // indexes into Texts; −1 for null
	Texts   []string
}

// Null reports whether row i has no value.
func (v *Vector) Null(i int) bool {
	switch v.Kind {
	case eventlog.Text:
		return v.Codes[i] < 0
	case eventlog.Time:
		return v.Times[i] == eventlog.NoTime
	}
	return math.IsNaN(v.Numbers[i])
}

// repeats reports whether row i holds the same as the row before it.
func (v *Vector) repeats(i int) bool {
	switch v.Kind {
	case eventlog.Text:
		return v.Codes[i] == v.Codes[i-1]
	case eventlog.Time:
		return v.Times[i] == v.Times[i-1]
	}
	return math.Float64bits(v.Numbers[i]) == math.Float64bits(v.Numbers[i-1])
}

func (v *Vector) value(i int, zone *time.Location) any {
	switch {
	case v.Null(i):
		return nil
	case v.Kind == eventlog.Text:
		return v.Texts[v.Codes[i]]
	case v.Kind == eventlog.Time:
		return time.UnixMicro(v.Times[i]).In(zone)
	case v.Kind == eventlog.Bool:
		return v.Numbers[i] != 0
	}
	return v.Numbers[i]
}

func (v *Vector) add(result any) bool {
	switch v.Kind {
	case eventlog.Text:
		s, ok := result.(string)
		if ok && (len(v.Texts) == 0 || v.Texts[len(v.Texts)-1] != s) {
			v.Texts = append(v.Texts, s)
		}
		code := int32(len(v.Texts) - 1)
		if !ok {
			code = -1
		}
		v.Codes = append(v.Codes, code)
	case eventlog.Time:
		micros := eventlog.NoTime
		if t, ok := result.(time.Time); ok {
			micros = t.UnixMicro()
		}
		v.Times = append(v.Times, micros)
	default:
		x, ok := asNumber(result)
		v.Numbers = append(v.Numbers, x)
		return ok
	}
	return true
}

// asNumber converts a result. Null is NaN, and a duration is in seconds.
func asNumber(result any) (float64, bool) {
	switch x := result.(type) {
	case nil:
		return math.NaN(), true
	case float64:
		return x, true
	case bool:
		if x {
			return 1, true
		}
		return 0, true
	case time.Duration:
		return x.Seconds(), true
	}
	if v := reflect.ValueOf(result); v.CanInt() {
		return float64(v.Int()), true
	}
	return math.NaN(), false
}

type machine struct {
	vm  vm.VM
	env map[string]any
}

func (p *Program) machine() *machine {
	if m, ok := p.machines.Get().(*machine); ok {
		return m
	}
	return &machine{env: map[string]any{}}
}

// run evaluates the program on the values that arg gives for its names.
func (p *Program) run(m *machine, arg func(k int) any) (any, error) {
	for k, name := range p.Names {
		value := arg(k)
		if value == nil && !p.nullable[name] {
			return nil, nil
		}
		m.env[name] = value
	}
	result, err := m.vm.Run(p.code, m.env)
	if errors.Is(err, errNull) {
		return nil, nil
	}
	return result, err
}

// A RowError says in which row of a batch an expression failed.
type RowError struct {
	Row int
	error
}

// Eval evaluates the first n rows of args, one for each name, into out. Rows
// that skip marks, if it is not nil, are null. The error is a [RowError].
func (p *Program) Eval(args []*Vector, n int, skip []bool, out *Vector) error {
	m := p.machine()
	defer p.machines.Put(m)
	*out = Vector{Kind: p.Kind, Numbers: out.Numbers[:0], Times: out.Times[:0], Codes: out.Codes[:0]}
	var result any
	for i := range n {
		if skip != nil && skip[i] {
			out.add(nil)
			continue
		}
		if !repeats(args, i) || skip != nil && skip[i-1] {
			var err error
			if result, err = p.run(m, func(k int) any { return args[k].value(i, p.zone) }); err != nil {
				return RowError{i, explain(p.source, err)}
			}
		}
		if !out.add(result) {
			return RowError{i, fmt.Errorf("cannot use %q: it gives %v, which is not a number; if it should give text, wrap it in string()", p.source, result)}
		}
	}
	return nil
}

// Numbers evaluates a row of args for each place in out. A row that fails, or
// gives no number, is NaN.
func (p *Program) Numbers(args []*Vector, out []float64) {
	m := p.machine()
	defer p.machines.Put(m)
	for i := range out {
		if repeats(args, i) {
			out[i] = out[i-1]
			continue
		}
		result, _ := p.run(m, func(k int) any { return args[k].value(i, p.zone) }) // a failure gives nil
		out[i], _ = asNumber(result)
	}
}

// repeats reports whether row i of args holds the same as the row before it.
func repeats(args []*Vector, i int) bool {
	for _, arg := range args {
		if i == 0 || !arg.repeats(i) {
			return false
		}
	}
	return i > 0
}
