// Package expression evaluates the expressions of a study file, in the language
// of expr-lang/expr, with one rule added: a null makes the whole expression
// null, unless the expression asks about it, with ?? or == nil.
package expression

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/latelab/latelab/lab/eventlog"
)

const (
	maxLength = 10_000
	maxNodes  = 2000
)

// An Expression has been parsed, but does not yet know the kinds of its names.
type Expression struct {
	// Names are the columns or features that it uses, in order of appearance.
	Names []string

	source    string
	variables []string        // that it declares with let
	nullable  map[string]bool // the names that it runs without
	large     map[string]bool // the names that it compares with a number too large for a float64
	divided   map[string]bool // the names of which it takes a remainder
}

// Parse reads an expression.
func Parse(source string) (*Expression, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("the expression is longer than the limit of %d characters: split it into named parts", maxLength)
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, explain(source, err)
	}
	e := &Expression{source: source, nullable: map[string]bool{}, large: map[string]bool{}, divided: map[string]bool{}}
	walk(tree.Node, func(node ast.Node) {
		if let, ok := node.(*ast.VariableDeclaratorNode); ok {
			e.variables = append(e.variables, let.Name)
		}
	})
	ast.Walk(&tree.Node, columnNames(e.variables))
	ast.Walk(&tree.Node, ranges())
	found := &nameFinder{Expression: e, notNames: map[ast.Node]bool{}}
	ast.Walk(&tree.Node, found)
	for _, id := range found.identifiers {
		switch {
		case id.Value == "$env":
			return nil, fmt.Errorf(`cannot use %q: $env takes a name in quotes, as in $env["Customer ID"]`, source)
		case found.notNames[id] || slices.Contains(e.variables, id.Value) || strings.HasPrefix(id.Value, rangeVariable):
		case !slices.Contains(e.Names, id.Value):
			e.Names = append(e.Names, id.Value)
		}
	}
	maps.DeleteFunc(e.nullable, func(name string, _ bool) bool { return !slices.Contains(e.Names, name) })
	return e, nil
}

func explain(source string, err error) error {
	if at, ok := errors.AsType[*file.Error](err); ok {
		advice := ""
		if strings.Contains(at.Message, "out of range") && strings.Contains(at.Message, "integer") {
			advice = "; put so long an id in quotes"
		}
		return fmt.Errorf("cannot use %q: %s, at character %d%s", source, at.Message, at.Column+1, advice)
	}
	return fmt.Errorf("cannot use %q: %w", source, err)
}

// OfRow starts the name of a column of the scored row, as in row.amount.
const OfRow = "row."

// columnNames turns $env["a b"] into the plain name a b, and a.b or a["b"] into
// the name a.b, unless b is a method or a is one of the variables.
func columnNames(variables []string) visitor {
	return func(node *ast.Node) {
		member, ok := (*node).(*ast.MemberNode)
		if !ok || member.Method {
			return
		}
		base, isName := member.Node.(*ast.IdentifierNode)
		field, isField := member.Property.(*ast.StringNode)
		switch {
		case !isName || !isField || slices.Contains(variables, base.Value):
		case base.Value == "$env":
			ast.Patch(node, identifier(field.Value))
		default:
			ast.Patch(node, identifier(base.Value+"."+field.Value))
		}
	}
}

type nameFinder struct {
	*Expression
	identifiers []*ast.IdentifierNode
	notNames    map[ast.Node]bool
}

func (f *nameFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		f.identifiers = append(f.identifiers, n)
	case *ast.CallNode:
		f.notNames[n.Callee] = true
	case *ast.BinaryNode:
		if operand := nullTested(n); operand != nil {
			f.allowNull(*operand)
		}
		if n.Operator == "??" {
			f.allowNull(n.Right)
		}
		if name, values := comparedName(n); slices.ContainsFunc(values, isInexact) {
			f.large[name] = true
		}
		if n.Operator == "%" {
			f.divided[plainName(n.Left)] = true
		}
	}
}

func (f *nameFinder) allowNull(node ast.Node) {
	walk(node, func(part ast.Node) {
		if id, ok := part.(*ast.IdentifierNode); ok {
			f.nullable[id.Value] = true
		}
	})
}

// NeedsDigits reports whether the k-th name is compared with a whole number
// that a float64 may not hold. Such a column should be given as text.
func (e *Expression) NeedsDigits(k int) bool { return e.large[e.Names[k]] }

// A Program is an expression ready to run, from any number of goroutines.
type Program struct {
	*Expression
	// Kind is that of its result.
	Kind eventlog.Kind

	zone     *time.Location
	code     *vm.Program
	machines sync.Pool
}

// Compile prepares e for names of the given kinds. Times are seen in zone.
func (e *Expression) Compile(kinds []eventlog.Kind, zone *time.Location) (*Program, error) {
	samples := map[eventlog.Kind]any{eventlog.Text: "", eventlog.Number: 0.0, eventlog.Bool: false, eventlog.Time: time.Time{}}
	env := map[string]any{}
	var digits []string
	for i, name := range e.Names {
		env[name] = samples[kinds[i]]
		if kinds[i] == eventlog.Text && (e.large[name] || e.divided[name]) {
			digits = append(digits, name)
		}
	}
	options := []expr.Option{
		expr.Env(env), expr.MaxNodes(maxNodes), expr.DisableBuiltin("now"), expr.Timezone(zone.String()), presentOption,
		expr.Patch(columnNames(e.variables)), expr.Patch(ranges()), expr.Patch(exactly(digits)), expr.Patch(newNullChecks(e.nullable)),
	}
	code, err := expr.Compile(e.source, slices.Concat(options, exactOptions, arithmetic(env))...)
	if err != nil {
		return nil, explain(e.source, err)
	}
	p := &Program{Expression: e, zone: zone, code: code, Kind: eventlog.Number}
	switch t := code.Node().Type(); {
	case t == reflect.TypeFor[time.Time]():
		p.Kind = eventlog.Time
	case t == reflect.TypeFor[bool]():
		p.Kind = eventlog.Bool
	case t == reflect.TypeFor[string]():
		p.Kind = eventlog.Text
	}
	return p, nil
}

// Condition reports whether the result can be true or false.
func (p *Program) Condition() bool {
	t := p.code.Node().Type()
	return p.Kind == eventlog.Bool || t == nil || t.Kind() == reflect.Interface
}

// arithmetic adds the functions that the language lacks, and % for all numbers.
func arithmetic(env map[string]any) []expr.Option {
	options := []expr.Option{
		expr.Function("remainder", func(args ...any) (any, error) {
			a, _ := asNumber(args[0])
			b, _ := asNumber(args[1])
			return math.Mod(a, b), nil
		}, new(func(float64, float64) float64), new(func(float64, int) float64), new(func(int, float64) float64)),
		expr.Operator("%", "remainder"),
	}
	for name, f := range map[string]func(float64) float64{"log": math.Log, "log1p": math.Log1p, "exp": math.Exp, "sqrt": math.Sqrt} {
		if _, taken := env[name]; !taken {
			options = append(options, expr.Function(name, func(args ...any) (any, error) {
				x, _ := asNumber(args[0])
				return f(x), nil
			}, f, new(func(int) float64)))
		}
	}
	return options
}
