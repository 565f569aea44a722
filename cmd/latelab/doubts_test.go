package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestManualListsEveryDoubt holds the codes in docs/warnings.md to those in the source, both ways.
func TestManualListsEveryDoubt(t *testing.T) {
	page, err := os.ReadFile("../../docs/warnings.md")
	if err != nil {
		t.Fatal(err)
	}
	_, tables, _ := strings.Cut(string(page), "\n## ")
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_0-9]+)` \\|").FindAllStringSubmatch(tables, -1) {
		listed = append(listed, row[1])
	}
	raised := doubtCodes(t)
	for _, code := range slices.Sorted(maps.Keys(raised)) {
		if !slices.Contains(listed, code) {
			t.Errorf("docs/warnings.md lacks %s, of %s", code, raised[code])
		}
	}
	for i, code := range listed {
		if raised[code] == "" || slices.Index(listed, code) != i {
			t.Errorf("docs/warnings.md lists %s twice, or nothing raises it", code)
		}
	}
}

// doubtCodes returns each code, with a place in the source that has it.
func doubtCodes(t *testing.T) map[string]string {
	codes, files, isCode := map[string]string{}, token.NewFileSet(), regexp.MustCompile(`^[a-z][a-z_0-9]+$`)
	err := fs.WalkDir(os.DirFS("../.."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := parser.ParseFile(files, "../../"+path, nil, parser.SkipObjectResolution|parser.ParseComments)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(source) {
			for _, value := range codesIn(node) {
				literal, ok := value.(*ast.BasicLit)
				if !ok {
					continue
				}
				if code, _ := strconv.Unquote(literal.Value); isCode.MatchString(code) {
					codes[code] = files.Position(literal.Pos()).String()
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return codes
}

// codesIn knows where a code is written: first or second among the arguments of
// Doubt, in a field named Code, as a constant of type Lack or under a comment that
// starts "The codes of", or in a row of a table in a function named doubts.
func codesIn(node ast.Node) (values []ast.Expr) {
	switch n := node.(type) {
	case *ast.CallExpr:
		if named(n.Fun, "doubt") && len(n.Args) > 1 {
			return n.Args[:2]
		}
	case *ast.KeyValueExpr:
		if named(n.Key, "code") {
			return []ast.Expr{n.Value}
		}
	case *ast.AssignStmt:
		if named(n.Lhs[0], "code") {
			return n.Rhs[:1]
		}
	case *ast.GenDecl:
		for _, spec := range n.Specs {
			if constant, ok := spec.(*ast.ValueSpec); ok && strings.HasPrefix(n.Doc.Text(), "The codes of") {
				values = append(values, constant.Values...)
			}
		}
	case *ast.ValueSpec:
		if named(n.Type, "lack") {
			return n.Values
		}
	case *ast.FuncDecl:
		for inner := range ast.Preorder(n) {
			if row, ok := inner.(*ast.CompositeLit); ok && row.Type == nil && named(n.Name, "doubts") {
				values = append(values, row.Elts...)
			}
		}
	}
	return values
}

func named(e ast.Expr, names ...string) bool {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		e = selector.Sel
	}
	name, ok := e.(*ast.Ident)
	return ok && slices.Contains(names, strings.ToLower(name.Name))
}
