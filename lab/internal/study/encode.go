package study

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"

	"github.com/latelab/latelab/results"
)

// An object is JSON whose keys keep their order.
type object results.Fields

func (o object) with(key string, value json.RawMessage) object {
	return append(o, results.Field{Key: key, Value: value})
}

// withSetting adds one of a job's settings, if it is stated.
func (o object) withSetting(f field, stated reflect.Value) object {
	switch {
	case !stated.IsValid():
		return o
	case f.typ.Kind() == reflect.Bool, f.typ.Kind() == reflect.Int:
		return o.with(f.key, []byte(stated.String()))
	}
	return o.with(f.key, quote(stated.String()))
}

func (o object) json() json.RawMessage {
	data, _ := results.Fields(o).MarshalJSON() // it only joins what is JSON already
	return data
}

func array[T any](items []T, encode func(T) json.RawMessage) json.RawMessage {
	encoded := make([][]byte, len(items))
	for i, item := range items {
		encoded[i] = encode(item)
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(encoded, []byte(",")))
}

func quote(s string) json.RawMessage {
	quoted, _ := json.Marshal(s) // a string always encodes
	return quoted
}

// JSON returns the study with its defaults. [Parse] reads it back.
func (s *Study) JSON() json.RawMessage { return encode(reflect.ValueOf(*s)) }

// A Packed study is a resolved one as plain values, for another process.
type Packed struct {
	JSON  []byte
	File  string
	Lines map[string]int
}

// Pack returns a resolved study that has no Go code in it as plain values.
func (s *Study) Pack() Packed {
	return Packed{JSON: s.JSON(), File: s.file, Lines: s.lines}
}

// Unpack returns the study, whose errors name the lines of its own file.
func (p Packed) Unpack() (*Study, error) {
	s, err := Parse(p.File, p.JSON)
	if err != nil {
		return nil, err
	}
	s.lines = p.Lines
	return s, s.Resolve(nil)
}

func encode(v reflect.Value) json.RawMessage {
	var o object
	switch v = reflect.Indirect(v); {
	case isText(v.Type()), v.Kind() == reflect.String:
		return quote(fmt.Sprint(v))
	case isOrdered(v.Type()):
		for _, entry := range v.Seq2() {
			o = o.with(entry.Field(0).String(), encode(entry.Field(1)))
		}
	case v.Type() == reflect.TypeFor[Columns]() && v.Len() == 1:
		return encode(v.Index(0))
	case v.Kind() == reflect.Slice:
		var items []reflect.Value
		for _, item := range v.Seq2() {
			items = append(items, item)
		}
		return array(items, encode)
	case v.Kind() == reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			if value := v.FieldByIndex(f.index); f.setting != "" {
				o = o.withSetting(f, value.MapIndex(reflect.ValueOf(f.setting)))
			} else if f.required || !value.IsZero() {
				o = o.with(f.key, encode(value))
			}
		}
	case v.CanFloat():
		return strconv.AppendFloat(nil, v.Float(), 'g', -1, 64)
	default:
		return fmt.Append(nil, v)
	}
	return o.json()
}
