package lake

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
)

// A schemaType is a type in a Delta or an Iceberg schema, which differ only in
// their words for the parts of a list and a map.
type schemaType struct {
	Type   string
	Fields []schemaField

	ElementType, KeyType, ValueType *schemaType // Delta's
	Element, Key, Value             *schemaType // Iceberg's
	ElementID                       int         `json:"element-id"`
	KeyID                           int         `json:"key-id"`
	ValueID                         int         `json:"value-id"`
}

type schemaField struct {
	Name     string
	Type     schemaType
	ID       int             // Iceberg's
	Default  json.RawMessage `json:"initial-default"`
	Metadata struct {
		ID           int    `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	}
}

// UnmarshalJSON also takes a type that is only a name.
func (t *schemaType) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &t.Type)
	}
	if nesting(data) > maxSchemaNesting { // each level reads all those below it again
		return errors.New("it is nested too deep")
	}
	type plain schemaType
	return json.Unmarshal(data, (*plain)(t))
}

// maxSchemaNesting is in JSON objects, of which each level of a schema has two.
const maxSchemaNesting = 200

func nesting(data []byte) (deepest int) {
	depth := 0
	for _, c := range data {
		switch c {
		case '{':
			depth++
			deepest = max(deepest, depth)
		case '}':
			depth--
		}
	}
	return deepest
}

// setColumns flattens a schema. Given a field, locate says how files know it:
// by an id, unless that is 0, or by some names.
func (s *Snapshot) setColumns(root schemaType, locate func(*schemaField) (id int, names []string)) error {
	var add func(t *schemaType, c Column)
	add = func(t *schemaType, c Column) {
		switch {
		case t == nil || t.Type == "void" || t.Type == "unknown":
		case t.Type == "struct":
			for i := range t.Fields {
				f := &t.Fields[i]
				id, names := locate(f)
				add(&f.Type, c.child(f.Name, id, names, f.Default))
			}
		case t.Type == "array" || t.Type == "list":
			c.ID, c.Default = t.ElementID, ""
			add(cmp.Or(t.Element, t.ElementType), c)
		case t.Type == "map":
			add(cmp.Or(t.Key, t.KeyType), c.child("key", t.KeyID, []string{"key"}, nil))
			add(cmp.Or(t.Value, t.ValueType), c.child("value", t.ValueID, []string{"value"}, nil))
		case t.Type == "variant" || t.Type == "udt":
			s.Unread = append(s.Unread, c.Name)
		default:
			c.Type = t.Type
			s.Columns = append(s.Columns, c)
		}
	}
	if root.Type == "struct" {
		add(&root, Column{})
	}
	if len(s.Columns) == 0 {
		return errors.New("its schema has no column")
	}
	return nil
}

// child returns a field of c, which is the whole row if it has no name.
func (c Column) child(name string, id int, stored []string, initial json.RawMessage) Column {
	const mostNames = 64 // each level multiplies them
	child := Column{Name: name, ID: id, Stored: stored}
	if json.Unmarshal(initial, &child.Default) != nil { // it is not a string
		child.Default = string(initial)
	}
	if c.Name == "" {
		return child
	}
	child.Name, child.Stored = c.Name+"."+name, nil
	for _, above := range c.Stored {
		for _, own := range stored[:min(len(stored), mostNames-len(child.Stored))] {
			child.Stored = append(child.Stored, above+"."+own)
		}
	}
	return child
}
