package expression

import (
	"errors"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// errNull ends an expression that has used a null.
var errNull = errors.New("null")

// The names of the functions that patches call. No column can be written so.
const (
	presentFunction = "$present"
	compareFunction = "$compare"
	amongFunction   = "$among"
	moduloFunction  = "$modulo"
)

var presentOption = expr.Function(presentFunction, func(args ...any) (any, error) {
	if args[0] == nil {
		return nil, errNull
	}
	return true, nil
})

// nullTested returns the operand whose being null a node asks about, as in
// x ?? 0, x == nil and nil != x. It returns nil for any other node.
func nullTested(n *ast.BinaryNode) *ast.Node {
	_, leftIsNil := n.Left.(*ast.NilNode)
	_, rightIsNil := n.Right.(*ast.NilNode)
	equality := n.Operator == "==" || n.Operator == "!="
	switch {
	case n.Operator == "??", equality && rightIsNil:
		return &n.Left
	case equality && leftIsNil:
		return &n.Right
	}
	return nil
}

// nullChecks makes each use of a nullable name end the expression if the name
// is null, except where the expression asks about just that. Nodes are visited
// from the leaves up, so every use gets a check, and a test takes its own away.
type nullChecks struct {
	nullable map[string]bool
	checked  map[ast.Node]string // a check → its name
	fallback map[ast.Node]bool   // the checks to the right of a ??
}

func newNullChecks(nullable map[string]bool) *nullChecks {
	return &nullChecks{nullable, map[ast.Node]string{}, map[ast.Node]bool{}}
}

func (c *nullChecks) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if c.nullable[n.Value] {
			ast.Patch(node, &ast.SequenceNode{Nodes: []ast.Node{call(presentFunction, identifier(n.Value)), n}})
			c.checked[*node] = n.Value
		}
	case *ast.CallNode:
		if name, ok := c.checked[n.Callee]; ok {
			n.Callee = identifier(name)
		}
	case *ast.BinaryNode:
		if operand := nullTested(n); operand != nil {
			c.allowNull(operand)
		}
		if n.Operator == "??" {
			walk(n.Right, func(part ast.Node) { c.fallback[part] = true })
		}
	}
}

// allowNull makes a node give nil where it would have ended the expression.
func (c *nullChecks) allowNull(node *ast.Node) {
	if name, ok := c.checked[*node]; ok {
		ast.Patch(node, identifier(name))
		return
	}
	if n, ok := (*node).(*ast.BinaryNode); ok && n.Operator == "??" {
		c.allowNull(&n.Right)
		return
	}
	var names []string
	walk(*node, func(part ast.Node) {
		if name, ok := c.checked[part]; ok && !slices.Contains(names, name) && (!c.fallback[part] || c.fallback[*node]) {
			names = append(names, name)
		}
	})
	for _, name := range names {
		isNull := &ast.BinaryNode{Operator: "==", Left: identifier(name), Right: &ast.NilNode{}}
		ast.Patch(node, &ast.ConditionalNode{Cond: isNull, Exp1: &ast.NilNode{}, Exp2: *node})
	}
}

func identifier(name string) ast.Node { return &ast.IdentifierNode{Value: name} }

func call(function string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: identifier(function), Arguments: args}
}

type visitor func(node *ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func walk(root ast.Node, each func(ast.Node)) {
	ast.Walk(&root, visitor(func(node *ast.Node) { each(*node) }))
}
