package study

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/latelab/latelab/results"
)

// Schema returns the JSON Schema of the study file, for editors.
func Schema() []byte {
	var defs object
	root := describe(reflect.TypeFor[Study](), &defs)
	schema := object{}.with("$schema", quote("https://json-schema.org/draft/2020-12/schema")).with("title", quote("latelab study"))
	schema = schema.with("oneOf", []byte(`[{"required":["log"]},{"required":["sources"]}]`))
	var out bytes.Buffer
	_ = json.Indent(&out, append(schema, root...).with("$defs", defs.json()).json(), "", "  ") // it is made of valid parts
	return append(out.Bytes(), '\n')
}

const lengthPattern = `([0-9.]+ ?(us|µs|ms|s|min|m|h|d|w) ?)+`

func typed(names ...string) object { return object{}.with("type", array(names, quote)) }

func anyOf(choices ...object) object {
	if len(choices) == 1 {
		return choices[0]
	}
	return object{}.with("anyOf", array(choices, object.json))
}

// describe returns the schema of t, and adds the mappings that it uses to defs.
func describe(t reflect.Type, defs *object) object {
	switch {
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem(), defs)
	case t == reflect.TypeFor[Duration]():
		return anyOf(object{}.with("const", []byte("0")), typed("string").with("pattern", quote(`^-?(0|`+lengthPattern+`)$`)))
	case t == reflect.TypeFor[Window]():
		return typed("string").with("pattern", quote(`^`+lengthPattern+`([+-] ?(0|`+lengthPattern+`))?$`))
	case t == reflect.TypeFor[Key]():
		part := anyOf(typed("string", "number"), describe(reflect.TypeFor[Ordered[string]](), defs))
		return anyOf(typed("array").with("items", part.json()), part)
	case t == reflect.TypeFor[OwnDelays]():
		return anyOf(describe(reflect.TypeFor[Ordered[Delay]](), defs), describe(reflect.TypeFor[Delay](), defs))
	case isText(t), t.Kind() == reflect.String:
		return typed("string", "number")
	case isOrdered(t):
		return typed("object").with("additionalProperties", describe(t.Elem().Field(1).Type, defs).json())
	case t.Kind() == reflect.Slice:
		item := describe(t.Elem(), defs)
		if t.Elem() == reflect.TypeFor[Delay]() { // a single one would refer to itself for ever
			return typed("array").with("items", item.json())
		}
		return anyOf(typed("array").with("items", item.json()), item)
	case t.Kind() == reflect.Struct:
		if !slices.ContainsFunc(*defs, func(def results.Field) bool { return def.Key == t.Name() }) {
			at := len(*defs)
			*defs = defs.with(t.Name(), nil)
			described := describeMapping(t, defs).json()
			(*defs)[at].Value = described
		}
		return object{}.with("$ref", quote("#/$defs/"+t.Name()))
	case t.Kind() == reflect.Bool:
		return typed("boolean")
	case t.Kind() == reflect.Int:
		return typed("integer")
	}
	return typed("number")
}

func describeMapping(t reflect.Type, defs *object) object {
	var (
		properties object
		required   []string
		shorthands []object
	)
	for _, f := range fieldsOf(t) {
		value := describe(f.typ, defs)
		if len(f.enum) > 0 {
			value = object{}.with("enum", array(f.enum, quote))
			if f.typ.Kind() == reflect.Slice {
				value = anyOf(typed("array").with("items", value.json()), value)
			}
		}
		properties = properties.with(f.key, slices.Clone(value).with("description", quote(f.doc)).json())
		if f.required {
			required = append(required, f.key)
		}
		if f.short || f.list {
			shorthands = append(shorthands, value)
		}
	}
	mapping := typed("object").with("properties", properties.json()).with("required", array(required, quote)).with("additionalProperties", []byte("false"))
	return anyOf(append([]object{mapping}, shorthands...)...)
}
