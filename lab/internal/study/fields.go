package study

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A field is one key of a mapping, as its struct's tags describe it.
type field struct {
	key, doc string
	index    []int
	typ      reflect.Type
	enum     []string
	setting  string // its name among a policy's [Policy.Stated], if it is one of those

	required    bool
	short, list bool // a plain value, or a list, in place of the mapping goes here
	positive    bool // 0 is refused
	signed      bool // a negative value is allowed
}

func fieldsOf(t reflect.Type) (fields []field) {
	for _, f := range reflect.VisibleFields(t) {
		if tag, ok := f.Tag.Lookup("key"); ok {
			words := strings.Split(tag, ",")
			has := func(word string) bool { return slices.Contains(words[1:], word) }
			fields = append(fields, field{
				key: words[0], doc: f.Tag.Get("doc"), index: f.Index, typ: f.Type, enum: strings.Fields(f.Tag.Get("enum")),
				required: has("required"), short: has("short"), list: has("list"), positive: has("positive"), signed: has("signed"),
			})
		}
	}
	if t == reflect.TypeFor[Policy]() {
		fields = append(fields, settingFields()...)
	}
	return fields
}

func isOrdered(t reflect.Type) bool { return t.Implements(reflect.TypeFor[interface{ ordered() }]()) }

// isText reports whether t reads itself from text.
func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func child(key, name string) string { return strings.TrimPrefix(key+"."+name, ".") }

func item(key string, i int) string { return key + "." + strconv.Itoa(i+1) }
