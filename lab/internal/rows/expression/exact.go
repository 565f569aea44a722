package expression

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// A float64 holds every whole number below this, but not every one from here on.
const firstInexact = 1 << 53

// rangeVariable starts the names of the variables that ranges declares.
const rangeVariable = "$range"

// ranges turns x in a..b into two comparisons. The language would list the
// whole numbers from a to b for every row, and find 10.5 among none of them.
func ranges() visitor {
	count := 0
	return func(node *ast.Node) {
		in, ok := (*node).(*ast.BinaryNode)
		if !ok || in.Operator != "in" {
			return
		}
		bounds, ok := in.Right.(*ast.BinaryNode)
		if !ok || bounds.Operator != ".." {
			return
		}
		between := func(name string) ast.Node {
			return &ast.BinaryNode{
				Operator: "&&",
				Left:     &ast.BinaryNode{Operator: ">=", Left: identifier(name), Right: bounds.Left},
				Right:    &ast.BinaryNode{Operator: "<=", Left: identifier(name), Right: bounds.Right},
			}
		}
		if name, ok := in.Left.(*ast.IdentifierNode); ok {
			ast.Patch(node, between(name.Value))
			return
		}
		count++
		name := rangeVariable + strconv.Itoa(count)
		ast.Patch(node, &ast.VariableDeclaratorNode{Name: name, Value: in.Left, Expr: between(name)})
	}
}

// wholeNumbers returns the values of a node that is a whole number, or a list of them.
func wholeNumbers(node ast.Node) (values []int) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return []int{n.Value}
	case *ast.UnaryNode:
		if inner, ok := n.Node.(*ast.IntegerNode); ok && n.Operator == "-" {
			return []int{-inner.Value}
		}
	case *ast.ArrayNode:
		for _, item := range n.Nodes {
			value := wholeNumbers(item)
			if len(value) != 1 {
				return nil
			}
			values = append(values, value[0])
		}
	}
	return values
}

// plainName returns the name that a node is, also with a ?? after it.
func plainName(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value
	case *ast.BinaryNode:
		if n.Operator == "??" {
			return plainName(n.Left)
		}
	}
	return ""
}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">="}

// comparedName returns the name that a node compares with whole numbers, and those.
func comparedName(n *ast.BinaryNode) (name string, values []int) {
	if n.Operator != "in" && !slices.Contains(comparisons, n.Operator) {
		return "", nil
	}
	if values = wholeNumbers(n.Right); values != nil {
		return plainName(n.Left), values
	}
	if values = wholeNumbers(n.Left); values != nil && n.Operator != "in" {
		return plainName(n.Right), values
	}
	return "", nil
}

func isInexact(n int) bool { return int64(n) >= firstInexact || int64(n) <= -firstInexact }

// exactly lets the named columns, which hold numbers as text, be used as
// numbers. Comparisons with whole numbers, and remainders, take all their digits.
func exactly(names []string) visitor {
	return func(node *ast.Node) {
		n, ok := (*node).(*ast.BinaryNode)
		if !ok {
			return
		}
		name, _ := comparedName(n)
		switch compared := slices.Contains(names, name); {
		case compared && n.Operator == "in":
			ast.Patch(node, call(amongFunction, n.Left, n.Right))
		case compared:
			n.Left, n.Right = call(compareFunction, n.Left, n.Right), &ast.IntegerNode{}
		case n.Operator == "%" && slices.Contains(names, plainName(n.Left)) && len(wholeNumbers(n.Right)) == 1:
			ast.Patch(node, call(moduloFunction, n.Left, n.Right))
		case slices.Contains([]string{"+", "-", "*", "/", "%", "**", "^"}, n.Operator):
			for _, operand := range []*ast.Node{&n.Left, &n.Right} {
				if slices.Contains(names, plainName(*operand)) {
					ast.Patch(operand, &ast.BuiltinNode{Name: "float", Arguments: []ast.Node{*operand}})
				}
			}
		}
	}
}

var exactOptions = []expr.Option{
	expr.Function(compareFunction, func(args ...any) (any, error) { return compare(args[0], args[1]) }, new(func(any, any) int)),
	expr.Function(amongFunction, func(args ...any) (any, error) {
		list, _ := args[1].([]any)
		for _, item := range list {
			if order, err := compare(args[0], item); err != nil || order == 0 {
				return true, err
			}
		}
		return false, nil
	}, new(func(any, any) bool)),
	expr.Function(moduloFunction, func(args ...any) (any, error) {
		x, err := rational(args[0])
		divisor, _ := args[1].(int)
		if err != nil || divisor == 0 {
			return nil, cmp.Or(err, errNull)
		}
		rest := new(big.Int).Rem(x.Num(), new(big.Int).Mul(x.Denom(), big.NewInt(int64(divisor))))
		remainder, _ := new(big.Rat).SetFrac(rest, x.Denom()).Float64()
		return remainder, nil
	}, new(func(any, any) float64)),
}

// compare orders two numbers, of which either may be written as text.
func compare(a, b any) (int, error) {
	if x, ok := asInt64(a); ok {
		if y, ok := asInt64(b); ok {
			return cmp.Compare(x, y), nil
		}
	}
	x, err := rational(a)
	if err != nil {
		return 0, err
	}
	y, err := rational(b)
	if err != nil {
		return 0, err
	}
	return x.Cmp(y), nil
}

func asInt64(value any) (int64, bool) {
	switch v := value.(type) {
	case int:
		return int64(v), true
	case string:
		n, err := strconv.ParseInt(v, 10, 64)
		return n, err == nil
	}
	return 0, false
}

func rational(value any) (*big.Rat, error) {
	const longest = 400 // keeps the arithmetic cheap
	digits := strings.TrimSpace(fmt.Sprint(value))
	if rounded, err := strconv.ParseFloat(digits, 64); err == nil && len(digits) <= longest {
		if rounded == 0 {
			return new(big.Rat), nil
		}
		if x, ok := new(big.Rat).SetString(digits); ok {
			return x, nil
		}
	}
	return nil, fmt.Errorf("%.40q is not a number; to compare it as text, put the number in quotes", digits)
}
