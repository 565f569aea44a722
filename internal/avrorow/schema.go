// Package avrorow decodes Avro values as flat rows. The fields of nested
// records get dotted names, and an array or a map is one cell of JSON.
package avrorow

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/twmb/avro"
)

// Limits on what a schema may unfold to.
const (
	maxColumns = 16_384
	maxNesting = 100
)

// A Schema decodes the values of one writer. It is safe for concurrent use.
type Schema struct {
	// Columns has the fields of a record, or of all the records of a union.
	// Any other schema has one column, with no name.
	Columns []Column

	avro   *avro.Schema
	fields []string // the outermost; nil unless the schema is a record
}

// A Column is a field that is not a record.
type Column struct {
	Name string
	// Kind is that of every value that is not null, or Mixed.
	Kind Kind
	// Type is the exact type, or nil if the values must show it.
	Type arrow.DataType

	top  int      // the position of the outermost field, if the schema is a record
	path []string // the names below that
}

// Parse reads a schema, after those that define the types that it names.
func Parse(text string, references ...string) (*Schema, error) {
	var cache avro.SchemaCache
	var parsed *avro.Schema
	options := append(logicalTypes(), avro.WithLaxNames(nil))
	for _, text := range append(slices.Clone(references), text) {
		var err error
		if parsed, err = cache.Parse(text, options...); err != nil {
			if parsed, _ = cache.Parse(withoutDefaults(text), options...); parsed == nil {
				return nil, err
			}
		}
	}
	root := parsed.Root().ExpandReferences()
	s := &Schema{avro: parsed}
	f := flattener{at: map[string]int{}}
	if !isRecord(root) {
		err := f.add(root, 0, nil)
		s.Columns = f.columns
		return s, err
	}
	for i := range root.Fields {
		s.fields = append(s.fields, root.Fields[i].Name)
		if err := f.add(&root.Fields[i].Type, i, []string{root.Fields[i].Name}); err != nil {
			return nil, err
		}
	}
	for _, c := range f.columns {
		c.path = c.path[1:]
		s.Columns = append(s.Columns, c)
	}
	return s, nil
}

// withoutDefaults drops the defaults of a schema's fields. Old writers allowed
// ones of the wrong type, and a value is never decoded with them.
func withoutDefaults(text string) string {
	var drop func(node any)
	drop = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			delete(node, "default")
			for _, child := range node {
				drop(child)
			}
		case []any:
			for _, child := range node {
				drop(child)
			}
		}
	}
	var root any
	if json.Unmarshal([]byte(text), &root) != nil {
		return text
	}
	drop(root)
	plain, _ := json.Marshal(root) // it came from JSON
	return string(plain)
}

func isRecord(node *avro.SchemaNode) bool { return node.Type == "record" || node.Type == "error" }

type flattener struct {
	columns []Column
	at      map[string]int // by path
}

func (f *flattener) add(node *avro.SchemaNode, top int, path []string) error {
	if len(path) > maxNesting {
		return fmt.Errorf("it is nested more than %d deep, which is the limit", maxNesting)
	}
	for i := range node.Branches {
		if branch := &node.Branches[i]; branch.Type != "null" || len(node.Branches) == 1 {
			if err := f.add(branch, top, path); err != nil {
				return err
			}
		}
	}
	if isRecord(node) {
		for i := range node.Fields {
			if err := f.add(&node.Fields[i].Type, top, append(slices.Clip(path), node.Fields[i].Name)); err != nil {
				return err
			}
		}
	}
	if node.Branches != nil || isRecord(node) {
		return nil
	}
	kind, exact := typeOf(node)
	key := strings.Join(path, "\x00")
	if at, ok := f.at[key]; ok { // another branch of a union has the same field
		if c := &f.columns[at]; c.Kind != kind || !arrow.TypeEqual(c.Type, exact) {
			c.Kind, c.Type = Mixed, nil
		}
		return nil
	}
	if len(f.columns) == maxColumns {
		return fmt.Errorf("it has more than %d columns, which is the limit", maxColumns)
	}
	f.at[key] = len(f.columns)
	f.columns = append(f.columns, Column{Name: strings.Join(path, "."), Kind: kind, Type: exact, top: top, path: path})
	return nil
}

func typeOf(node *avro.SchemaNode) (Kind, arrow.DataType) {
	if node.OkLogicalType() {
		if t, ok := timeTypes[node.LogicalType]; ok {
			return t.kind, t.exact
		}
		switch node.LogicalType {
		case "decimal":
			if node.Precision > 38 {
				return Decimal, nil
			}
			return Decimal, &arrow.Decimal128Type{Precision: int32(node.Precision), Scale: int32(node.Scale)}
		case "big-decimal":
			return Decimal, nil
		}
		return Text, arrow.BinaryTypes.String // a time of day, a duration or a UUID
	}
	switch node.Type {
	case "null":
		return Null, arrow.Null
	case "boolean":
		return Bool, arrow.FixedWidthTypes.Boolean
	case "int":
		return Int, arrow.PrimitiveTypes.Int32
	case "long":
		return Int, arrow.PrimitiveTypes.Int64
	case "float":
		return Float32, arrow.PrimitiveTypes.Float32
	case "double":
		return Float, arrow.PrimitiveTypes.Float64
	case "string", "enum":
		return Text, arrow.BinaryTypes.String
	case "bytes", "fixed":
		return Bytes, arrow.BinaryTypes.Binary
	case "array", "map":
		return Nested, nil
	}
	return Mixed, nil // a named type that holds itself
}

// A Row is one decoded value. It can be used again for the next.
type Row struct {
	fields avro.ArrayRecord
}

// Decode reads the value at the start of data, and returns what follows it.
// The row's texts lie in data.
func (s *Schema) Decode(data []byte, row *Row) (rest []byte, err error) {
	clear(row.fields)
	if s.fields != nil {
		return s.avro.Decode(data, &row.fields, avro.AliasInput())
	}
	row.fields = append(row.fields[:0], nil)
	return s.avro.Decode(data, &row.fields[0], avro.AliasInput())
}

// In returns the column's value in a row of its schema.
func (c *Column) In(row *Row) Value {
	v := row.fields[c.top]
	for _, name := range c.path {
		record, _ := v.(map[string]any)
		v = record[name]
	}
	if _, isMap := v.(map[string]any); isMap && c.Kind != Nested && c.Kind != Mixed {
		return Value{} // the union holds a record, whose fields have columns of their own
	}
	return valueOf(v)
}

// Whole returns a row as one value, which for a record is JSON.
func (s *Schema) Whole(row *Row) Value {
	if s.fields == nil {
		return valueOf(row.fields[0])
	}
	record := make(map[string]any, len(s.fields))
	for i, name := range s.fields {
		record[name] = row.fields[i]
	}
	return valueOf(record)
}
