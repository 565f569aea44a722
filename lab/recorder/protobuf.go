package recorder

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/latelab/latelab/internal/exact"
)

var (
	errUnfitProto    = errors.New("it is cut off, or does not fit its Protobuf schema")
	errUnknownFields = errors.New("some of its fields are not in its Protobuf schema, or are of a type whose import was not found")
)

// decodeProto gives a message's fields as plain Go values. With errUnknownFields, it gives the others.
func decodeProto(kind protoreflect.MessageDescriptor, payload []byte) (map[string]any, error) {
	m := dynamicpb.NewMessage(kind)
	if (proto.UnmarshalOptions{AllowPartial: true, RecursionLimit: deepest}).Unmarshal(payload, m) != nil {
		return nil, errUnfitProto
	}
	var p plainer
	return p.fields(m), p.err
}

// A plainer turns Protobuf's values into Go's.
type plainer struct{ err error }

// fields leaves out one that is not set, unless the job would read its default.
func (p *plainer) fields(m protoreflect.Message) map[string]any {
	if len(m.GetUnknown()) > 0 {
		p.err = errUnknownFields
	}
	fields, all := map[string]any{}, m.Descriptor().Fields()
	for i := range all.Len() {
		f := all.Get(i)
		if f.HasPresence() && !m.Has(f) {
			continue
		}
		switch v := m.Get(f); {
		case f.IsList():
			list := make([]any, v.List().Len())
			for i := range list {
				list[i] = p.value(f, v.List().Get(i))
			}
			fields[string(f.Name())] = list
		case f.IsMap():
			entries := protoMap{}
			for key, value := range v.Map().Range {
				entries[key.String()] = p.value(f.MapValue(), value)
			}
			fields[string(f.Name())] = entries
		default:
			fields[string(f.Name())] = p.value(f, v)
		}
	}
	return fields
}

// A protoMap stays in one column, as its keys are data.
type protoMap map[string]any

func (p *plainer) value(f protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch f.Kind() {
	case protoreflect.EnumKind:
		if named := f.Enum().Values().ByNumber(v.Enum()); named != nil {
			return string(named.Name())
		}
		return fmt.Sprint(v.Enum())
	case protoreflect.FloatKind:
		return protoFloat{v.Float(), 32}
	case protoreflect.DoubleKind:
		return protoFloat{v.Float(), 64}
	case protoreflect.MessageKind, protoreflect.GroupKind:
		fields, name := p.fields(v.Message()), string(f.Message().FullName())
		seconds, hasSeconds := fields["seconds"].(int64)
		nanos, _ := fields["nanos"].(int32)
		if at := time.Unix(seconds, int64(nanos)).UTC(); name == "google.protobuf.Timestamp" && hasSeconds && at.Year() >= 1 && at.Year() <= 9999 {
			return at
		}
		if wrapped, ok := fields["value"]; ok && strings.HasPrefix(name, "google.protobuf.") && len(fields) == 1 {
			return wrapped
		}
		return fields
	}
	return v.Interface()
}

type protoFloat struct {
	x    float64
	bits int
}

// MarshalJSON quotes what JSON has no number for.
func (f protoFloat) MarshalJSON() ([]byte, error) {
	if math.IsNaN(f.x) || math.IsInf(f.x, 0) {
		return json.Marshal(fmt.Sprint(f.x))
	}
	return exact.SpellFloat(nil, f.x, f.bits), nil
}

// addProto adds a value that a plainer made. A message's fields get dotted names.
func (d *decoder) addProto(value any) {
	switch v := value.(type) {
	case map[string]any:
		above := len(d.name)
		for _, name := range slices.Sorted(maps.Keys(v)) {
			d.name = append(append(d.name[:above], '.'), name...)
			d.addProto(v[name])
		}
	case []any, protoMap:
		nested, _ := json.Marshal(v) // it takes all that a plainer makes
		d.addCell(exact.Nested, nested)
	case time.Time:
		d.packed = v.AppendFormat(exact.BeginTime(d.packed[:0], v.UnixMicro()), time.RFC3339Nano)
		d.rows.add(d.name, d.packed)
	case protoFloat:
		d.addCell(exact.Float, exact.SpellFloat(nil, v.x, v.bits))
	case string:
		d.addCell(exact.Text, []byte(v))
	case []byte:
		d.addCell(exact.Bytes, v)
	case bool:
		d.addCell(exact.Truth, fmt.Append(nil, v))
	default:
		d.addCell(exact.Number, fmt.Append(nil, v))
	}
}
