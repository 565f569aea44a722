package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// A language is how Java or an SQL spells a condition on a record.
type language struct {
	text  func(field) string // a field's text, which the formats of null and present test
	quote func(string) string
	// formats spell the operators of latelab's expressions, and a few more.
	// One that begins with "text" is for texts.
	formats map[string]string
}

// A kind is what an expression gives.
type kind uint8

const (
	unknown kind = iota
	number
	words
	truth
)

// condition translates one of latelab's expressions. A null makes it false, unless it
// asks about that null. One that cannot be translated becomes a call of a function that
// does not exist, so that no other job runs in its place.
func (l language) condition(source string, topic Topic) string {
	t := translation{language: l, topic: topic}
	tree, err := parser.Parse(source)
	if err == nil {
		value, defined := t.truth(tree.Node)
		var needs []string
		for _, f := range t.used {
			if !slices.Contains(t.asked, f) {
				needs = append(needs, l.spell("present", l.text(f)))
			}
		}
		if !t.failed {
			return l.all(slices.Concat(needs, defined(), []string{value}))
		}
	}
	return "TRANSLATE_THIS(" + l.quote(source) + ")"
}

func (l language) spell(operator string, operands ...string) string {
	return fmt.Sprintf(l.formats[operator], each(operands, func(s string) any { return s })...)
}

func (l language) all(conditions []string) string {
	return strings.Join(conditions, l.spell("&&", "", ""))
}

type translation struct {
	language
	topic  Topic
	used   []field // as values
	asked  []field // whether they are null
	failed bool
}

// A need lists what must hold for a part of an expression not to meet a null in
// a field that another part asks about. It can tell once all has been translated.
type need func() []string

func (t *translation) fail() string {
	t.failed = true
	return ""
}

// truth translates a condition. Its parts are evaluated from the left, and only as far as needed.
func (t *translation) truth(node ast.Node) (string, need) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			value, defined := t.truth(n.Node)
			return t.spell("!", value), defined
		}
	case *ast.BinaryNode:
		if operator := map[string]string{"and": "&&", "&&": "&&", "or": "||", "||": "||"}[n.Operator]; operator != "" {
			left, leftNeeds := t.truth(n.Left)
			right, rightNeeds := t.truth(n.Right)
			return t.spell(operator, left, right), func() []string {
				needs, settled := leftNeeds(), left
				if operator == "&&" {
					settled = t.spell("!", left)
				}
				if later := rightNeeds(); later != nil {
					needs = append(needs, t.spell("||", settled, t.all(later)))
				}
				return needs
			}
		}
	}
	before := t.used
	t.used = nil
	value, used := t.test(node), t.used
	t.used = before
	for _, f := range used {
		t.used = appendNew(t.used, f)
	}
	return value, func() (needs []string) {
		for _, f := range used {
			if slices.Contains(t.asked, f) {
				needs = append(needs, t.spell("present", t.text(f)))
			}
		}
		return needs
	}
}

// test translates a condition that is not made of others.
func (t *translation) test(node ast.Node) string {
	n, binary := node.(*ast.BinaryNode)
	if !binary {
		return t.value(node, truth)
	}
	switch n.Operator {
	case "??":
		return t.value(node, truth)
	case "in":
		return t.among(n.Left, n.Right)
	case "contains", "startsWith", "endsWith":
		return t.spell(n.Operator, t.value(n.Left, words), t.value(n.Right, words))
	case "==", "!=", "<", "<=", ">", ">=":
		return t.compare(n.Left, n.Operator, n.Right)
	}
	return t.fail()
}

func (t *translation) among(item, set ast.Node) string {
	switch set := set.(type) {
	case *ast.BinaryNode:
		if set.Operator == ".." {
			return t.spell("&&", t.compare(item, ">=", set.Left), t.compare(item, "<=", set.Right))
		}
	case *ast.ArrayNode:
		if len(set.Nodes) > 0 {
			matches := t.compare(item, "==", set.Nodes[0])
			for _, other := range set.Nodes[1:] {
				matches = t.spell("||", matches, t.compare(item, "==", other))
			}
			return matches
		}
	}
	return t.fail()
}

func (t *translation) compare(left ast.Node, operator string, right ast.Node) string {
	if _, null := left.(*ast.NilNode); null {
		left, right = right, left
	}
	equality := map[string]string{"==": "null", "!=": "present"}[operator]
	if _, null := right.(*ast.NilNode); null && equality != "" {
		return t.spell(equality, t.ask(left))
	}
	// A float cannot tell long ids apart.
	if id, whole := right.(*ast.IntegerNode); whole && int64(id.Value) >= 1<<53 {
		if right = (&ast.StringNode{Value: strconv.Itoa(id.Value)}); equality == "" {
			return t.fail()
		}
	}
	k := cmp.Or(kindOf(left), kindOf(right))
	if k == unknown && t.topic.Numbers[t.column(left)] {
		k = number
	} else if k == unknown && equality != "" {
		k = words
	}
	if k == words {
		operator = "text" + operator
	}
	return t.spell(operator, t.value(left, k), t.value(right, k))
}

// kindOf returns the kind that a node has by its own form.
func kindOf(node ast.Node) kind {
	switch n := node.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.UnaryNode:
		return number
	case *ast.StringNode:
		return words
	case *ast.BoolNode:
		return truth
	case *ast.BinaryNode:
		return cmp.Or(kindOf(n.Left), kindOf(n.Right))
	case *ast.BuiltinNode:
		return map[string]kind{"abs": number, "lower": words, "upper": words}[n.Name]
	}
	return unknown
}

// value translates a node that is to be of some kind.
func (t *translation) value(node ast.Node, k kind) string {
	if own := kindOf(node); k == unknown || own != unknown && own != k {
		return t.fail()
	}
	switch n := node.(type) {
	case *ast.IntegerNode:
		return spellNumber(float64(n.Value))
	case *ast.FloatNode:
		return spellNumber(n.Value)
	case *ast.BoolNode:
		return strconv.FormatBool(n.Value)
	case *ast.StringNode:
		return t.quote(n.Value)
	case *ast.UnaryNode:
		if n.Operator == "-" {
			return "(-" + t.value(n.Node, number) + ")"
		}
	case *ast.BuiltinNode:
		if kindOf(n) != unknown && len(n.Arguments) == 1 {
			return t.spell(n.Name, t.value(n.Arguments[0], k))
		}
	case *ast.BinaryNode:
		return t.combine(n, k)
	case *ast.IdentifierNode, *ast.MemberNode:
		f := t.field(node)
		t.used = appendNew(t.used, f)
		return t.as(k, t.text(f))
	}
	return t.fail()
}

// spellNumber writes all that is too large for Java's int with an exponent.
func spellNumber(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

func (t *translation) combine(n *ast.BinaryNode, k kind) string {
	switch n.Operator {
	case "??":
		first := t.ask(n.Left)
		if t.column(n.Right) != "" { // it could be null too
			return t.fail()
		}
		return t.spell("if", t.spell("present", first), t.as(k, first), t.value(n.Right, k))
	case "/", "%": // engines differ in what they make of a division by zero
		if divisor, _ := strconv.ParseFloat(n.Right.String(), 64); divisor == 0 {
			return t.fail()
		}
		fallthrough
	case "+", "-", "*":
		if k == number {
			return t.spell(n.Operator, t.value(n.Left, k), t.value(n.Right, k))
		}
	}
	return t.fail()
}

func (t *translation) as(k kind, text string) string {
	if k == words {
		return text
	}
	return t.spell(map[kind]string{number: "number", truth: "truth"}[k], text)
}

// ask returns the text of a column that may be null.
func (t *translation) ask(node ast.Node) string {
	t.asked = appendNew(t.asked, t.field(node))
	return t.text(t.field(node))
}

func (t *translation) field(node ast.Node) field {
	name := t.column(node)
	if name == "" || name == "row" { // a row's place in the log is in no record
		t.fail()
	}
	return t.topic.field(name)
}

// column returns the name that a node is, as in a, a.b or $env["a b"], or else "".
func (t *translation) column(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return t.topic.spell(n.Value)
	case *ast.MemberNode:
		if inner, named := n.Property.(*ast.StringNode); named && !n.Method && t.column(n.Node) != "" {
			return t.topic.spell(strings.TrimPrefix(t.column(n.Node)+"."+inner.Value, "$env."))
		}
	}
	return ""
}

// commonFormats are those in which Java and SQL agree.
func commonFormats() map[string]string {
	formats := map[string]string{}
	for _, operator := range []string{"<", "<=", ">", ">="} {
		formats[operator] = "%s " + operator + " %s"
	}
	for _, operator := range []string{"+", "-", "*"} {
		formats[operator] = "(%s " + operator + " %s)"
	}
	return formats
}
