package study

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/text"
)

// maxValues bounds what aliases can make of a small file.
const (
	maxValues = 100_000
	maxDepth  = 50
)

// A decoder fills a study from YAML, and notes the line of every key.
type decoder struct {
	study         *Study
	values, depth int
}

func (d *decoder) resolve(key string, n *yaml.Node) (*yaml.Node, error) {
	if d.values++; d.values > maxValues || d.depth > maxDepth {
		return nil, fmt.Errorf("%s line %d: with its aliases written out, the study is past the limit of %s or %d levels", d.study.file, n.Line, text.Plural(maxValues, "value"), maxDepth)
	}
	if n.Kind == yaml.AliasNode {
		return d.resolve(key, n.Alias)
	}
	return n, nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (d *decoder) decode(key string, n *yaml.Node, v reflect.Value, f field) error {
	d.depth++
	defer func() { d.depth-- }()
	n, err := d.resolve(key, n)
	switch {
	case err != nil:
		return err
	case isNull(n):
		return d.study.Errorf(key, "it has no value: give one, or take the key out")
	case v.Type() == reflect.TypeFor[setting.Values]():
		return d.setting(key, n, v, f)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(key, n, v.Elem(), f)
	case v.Type() == reflect.TypeFor[Key]():
		return d.key(key, n, v)
	case v.Type() == reflect.TypeFor[OwnDelays]():
		return d.ownDelays(key, n, v)
	case isOrdered(v.Type()):
		return d.ordered(key, n, v)
	case v.Kind() == reflect.Slice:
		return d.list(key, n, v, f)
	case v.Kind() == reflect.Struct && !isText(v.Type()):
		return d.mapping(key, n, v)
	case n.Kind != yaml.ScalarNode:
		return d.study.Errorf(key, "it takes a single value, not a list or a mapping; put an expression that starts with [ or { in quotes")
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		return d.study.Errorf(key, "YAML takes %s for a tag: put the expression in quotes, or write not for !", n.Tag)
	}
	if err := scalar(n.Value, v, f); err != nil {
		return d.study.Errorf(key, "%w", err)
	}
	return nil
}

// entries calls each for every key of a mapping, those merged in with << included.
func (d *decoder) entries(key string, n *yaml.Node, seen map[string]bool, each func(name string, value *yaml.Node) error) error {
	d.depth++
	defer func() { d.depth-- }()
	n, err := d.resolve(key, n)
	if err != nil {
		return err
	}
	if n.Kind != yaml.MappingNode {
		return d.study.Errorf(key, "it takes keys with values, as in {key: value}")
	}
	var merged []*yaml.Node
	own := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		name, value := pair[0].Value, pair[1]
		switch {
		case pair[0].ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, value)
		case own[name] > 0:
			d.study.lines[child(key, name)] = pair[0].Line
			return d.study.Errorf(child(key, name), "it is on line %d as well: keep one", own[name])
		case !seen[name]:
			own[name], seen[name], d.study.lines[child(key, name)] = pair[0].Line, true, pair[0].Line
			if err := each(name, value); err != nil {
				return err
			}
		}
	}
	for _, m := range merged {
		if err := d.entries(key, m, seen, each); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(key string, n *yaml.Node, v reflect.Value) error {
	fields := fieldsOf(v.Type())
	keys := make([]string, len(fields))
	for i, f := range fields {
		if keys[i] = f.key; f.short && n.Kind == yaml.ScalarNode || f.list && n.Kind == yaml.SequenceNode {
			return d.decode(key, n, v.FieldByIndex(f.index), f)
		}
	}
	given := map[string]bool{}
	err := d.entries(key, n, map[string]bool{}, func(name string, value *yaml.Node) error {
		i := slices.Index(keys, name)
		if i < 0 {
			return d.study.errorAt(child(key, name), key, fmt.Errorf("unknown key %q: %s", name, suggest(name, keys, keyHints[v.Type()])))
		}
		if isNull(value) && !fields[i].required {
			return nil
		}
		given[name] = true
		return d.decode(child(key, name), value, v.FieldByIndex(fields[i].index), fields[i])
	})
	for _, f := range fields {
		if err == nil && f.required && !given[f.key] {
			err = d.study.Errorf(key, "the key %s is missing. %s", f.key, f.doc)
		}
	}
	return err
}

func (d *decoder) ordered(key string, n *yaml.Node, v reflect.Value) error {
	return d.entries(key, n, map[string]bool{}, func(name string, value *yaml.Node) error {
		if name == "" {
			return d.study.Errorf(key, "an entry has no name: give it one")
		}
		entry := reflect.New(v.Type().Elem()).Elem()
		entry.Field(0).SetString(name)
		err := d.decode(child(key, name), value, entry.Field(1), field{})
		v.Set(reflect.Append(v, entry))
		return err
	})
}

// key reads a column, a mapping of our columns to theirs, or a list of either.
func (d *decoder) key(key string, n *yaml.Node, v reflect.Value) error {
	if len(n.Content) == 0 && n.Kind != yaml.ScalarNode {
		return d.study.Errorf(key, "it is empty: name a column, or take the key out")
	}
	switch n.Kind {
	case yaml.MappingNode:
		return d.ordered(key, n, v)
	case yaml.SequenceNode:
		for _, part := range n.Content {
			if err := d.decode(key, part, v, field{}); err != nil {
				return err
			}
		}
		return nil
	}
	var column string
	err := d.decode(key, n, reflect.ValueOf(&column).Elem(), field{})
	v.Set(reflect.Append(v, reflect.ValueOf(Named[string]{column, column})))
	return err
}

// setting reads one of a job's settings, and adds it to those in v. An empty text is a value there.
func (d *decoder) setting(key string, n *yaml.Node, v reflect.Value, f field) (err error) {
	value := reflect.New(f.typ).Elem()
	if n.Kind != yaml.ScalarNode || n.Value != "" || f.typ.Kind() != reflect.String {
		err = d.decode(key, n, value, f)
	}
	if v.IsNil() {
		v.Set(reflect.ValueOf(setting.Values{}))
	}
	v.SetMapIndex(reflect.ValueOf(f.setting), reflect.ValueOf(fmt.Sprint(value)))
	return err
}

// ownDelays reads delay models by name or, failing that, a single one.
func (d *decoder) ownDelays(key string, n *yaml.Node, v reflect.Value) error {
	if n.Kind == yaml.MappingNode {
		err := d.ordered(key, n, v)
		namesStage := func(f field) bool { return f.key == n.Content[0].Value }
		if err == nil || !slices.ContainsFunc(fieldsOf(reflect.TypeFor[Delay]()), namesStage) {
			return err
		}
	}
	single := OwnDelays{{}}
	v.Set(reflect.ValueOf(single))
	return d.decode(key, n, reflect.ValueOf(&single[0].Value).Elem(), field{})
}

// list reads a list, or a single value as a list of one.
func (d *decoder) list(key string, n *yaml.Node, v reflect.Value, f field) error {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	if len(items) == 0 {
		return d.study.Errorf(key, "the list is empty: add an entry, or take the key out")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, node := range items {
		d.study.lines[item(key, i)] = node.Line
		if err := d.decode(item(key, i), node, v.Index(i), f); err != nil {
			return err
		}
	}
	return nil
}

func scalar(s string, v reflect.Value, f field) error {
	if err := parse(s, v); err != nil {
		return err
	}
	if len(f.enum) > 0 && !slices.Contains(f.enum, s) {
		return fmt.Errorf("%q is not one of its values: %s", s, suggest(s, f.enum, valueHints))
	}
	negative := v.CanInt() && v.Int() < 0 || v.CanFloat() && v.Float() < 0
	switch {
	case f.positive && (negative || v.IsZero()):
		return fmt.Errorf("%s is too small: it must be above zero", s)
	case negative && !f.signed:
		return fmt.Errorf("%s is negative: give 0 or more", s)
	}
	return nil
}

func parse(s string, v reflect.Value) error {
	if u, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		return u.UnmarshalText([]byte(s))
	}
	switch v.Kind() {
	case reflect.Bool:
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(s))
		if i < 0 {
			return fmt.Errorf("%q is neither true nor false", s)
		}
		v.SetBool(i%2 == 1)
	case reflect.Int, reflect.Float64:
		x, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
		switch {
		case err != nil || math.IsNaN(x) || math.IsInf(x, 0):
			return fmt.Errorf("%q is not a number: write digits, with a point for decimals", s)
		case v.CanFloat():
			v.SetFloat(x)
		case x != math.Trunc(x) || math.Abs(x) > math.MaxInt32:
			return fmt.Errorf("%q is not a whole number of up to nine digits", s)
		default:
			v.SetInt(int64(x))
		}
	default:
		if strings.TrimSpace(s) == "" && s != "\t" && s != " " {
			return errors.New("it is empty: give a value, or take the key out")
		}
		v.SetString(s)
	}
	return nil
}
