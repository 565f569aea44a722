package avrorow

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/twmb/avro"
)

// A Kind is what a value is.
type Kind uint8

// The kinds.
const (
	Null    Kind = iota
	Bool         // in Int, as 0 or 1
	Int          // in Int
	Instant      // Unix microseconds in Int, and any rest in Nanos
	Wall         // likewise, but a reading of a clock in no stated zone
	Date         // a Wall at midnight
	Float        // in Float
	Float32      // in Float
	Text         // this and the kinds below are in Text
	Bytes
	Decimal // with every digit
	Nested  // as JSON
	Mixed   // of a column only
)

// A Value is one cell.
type Value struct {
	Kind  Kind
	Nanos int16
	Int   int64
	Float float64
	Text  string
}

// A timeType is a logical type that counts ticks since 1970.
type timeType struct {
	kind  Kind
	base  string
	tick  time.Duration
	exact arrow.DataType
}

var timeTypes = map[string]timeType{
	"date":                   {Date, "int", 24 * time.Hour, arrow.FixedWidthTypes.Date32},
	"timestamp-millis":       {Instant, "long", time.Millisecond, arrow.FixedWidthTypes.Timestamp_ms},
	"timestamp-micros":       {Instant, "long", time.Microsecond, arrow.FixedWidthTypes.Timestamp_us},
	"timestamp-nanos":        {Instant, "long", time.Nanosecond, arrow.FixedWidthTypes.Timestamp_ns},
	"local-timestamp-millis": {Wall, "long", time.Millisecond, &arrow.TimestampType{Unit: arrow.Millisecond}},
	"local-timestamp-micros": {Wall, "long", time.Microsecond, &arrow.TimestampType{Unit: arrow.Microsecond}},
	"local-timestamp-nanos":  {Wall, "long", time.Nanosecond, &arrow.TimestampType{Unit: arrow.Nanosecond}},
}

func (t timeType) value(ticks int64) Value {
	if t.tick == time.Nanosecond {
		moment := time.Unix(0, ticks)
		return Value{Kind: t.kind, Int: moment.UnixMicro(), Nanos: int16(moment.Nanosecond() % 1000)}
	}
	step := t.tick.Microseconds()
	limit := math.MaxInt64 / step
	return Value{Kind: t.kind, Int: max(-limit, min(ticks, limit)) * step}
}

// maxDecimal bounds a decimal's bytes and its scale, as spelling one takes
// more than linear time.
const maxDecimal = 1000

// logicalTypes has the library decode times and decimals as Values. Its own Go
// types would forget whether a time has a zone, and a decimal's scale.
func logicalTypes() []avro.SchemaOpt {
	var options []avro.SchemaOpt
	for name, t := range timeTypes {
		decode := func(ticks any, _ *avro.SchemaNode) (any, error) { return t.value(valueOf(ticks).Int), nil }
		options = append(options, avro.CustomType{LogicalType: name, AvroType: t.base, Decode: decode})
	}
	decimal := func(stored any, node *avro.SchemaNode) (any, error) {
		digits, ok := stored.([]byte)
		if !ok {
			return nil, avro.ErrSkipCustomType
		}
		if len(digits) > maxDecimal || node.Scale > maxDecimal {
			return nil, fmt.Errorf("a decimal has more than %d bytes or places, which is the limit", maxDecimal)
		}
		return Value{Kind: Decimal, Text: avro.RatFromBytes(digits, node.Scale).FloatString(node.Scale)}, nil
	}
	return append(options, avro.CustomType{LogicalType: "decimal", Decode: decimal})
}

// valueOf converts what the library has decoded.
func valueOf(decoded any) Value {
	switch v := decoded.(type) {
	case nil:
		return Value{}
	case Value:
		return v
	case bool:
		if v {
			return Value{Kind: Bool, Int: 1}
		}
		return Value{Kind: Bool}
	case int32:
		return Value{Kind: Int, Int: int64(v)}
	case int64:
		return Value{Kind: Int, Int: v}
	case float32:
		return Value{Kind: Float32, Float: float64(v)}
	case float64:
		return Value{Kind: Float, Float: v}
	case string:
		return Value{Kind: Text, Text: v}
	case []byte:
		return Value{Kind: Bytes, Text: string(v)}
	case [16]byte:
		return Value{Kind: Text, Text: fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])}
	case time.Duration:
		return Value{Kind: Text, Text: time.Time{}.Add(v).Format("15:04:05.999999")}
	case *big.Rat:
		places, _ := v.FloatPrec() // exact, as it came from a decimal
		return Value{Kind: Decimal, Text: v.FloatString(places)}
	case []any, map[string]any:
		return Value{Kind: Nested, Text: string(appendJSON(nil, v))}
	}
	return Value{Kind: Text, Text: fmt.Sprint(decoded)}
}

// Append appends the value as text that loses nothing. Bytes stay as they are.
func (v Value) Append(dst []byte) []byte {
	moment := time.UnixMicro(v.Int).Add(time.Duration(v.Nanos)).UTC()
	switch v.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case Int:
		return strconv.AppendInt(dst, v.Int, 10)
	case Instant:
		return moment.AppendFormat(dst, time.RFC3339Nano)
	case Wall:
		return moment.AppendFormat(dst, "2006-01-02T15:04:05.999999999")
	case Date:
		return moment.AppendFormat(dst, time.DateOnly)
	case Float:
		return strconv.AppendFloat(dst, v.Float, 'g', -1, 64)
	case Float32:
		return strconv.AppendFloat(dst, v.Float, 'g', -1, 32)
	}
	return append(dst, v.Text...)
}

// appendJSON writes as a string whatever JSON has no type for, bytes in base64.
func appendJSON(dst []byte, decoded any) []byte {
	switch v := decoded.(type) {
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, item)
		}
		return append(dst, ']')
	case map[string]any:
		dst = append(dst, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(append(appendQuoted(dst, key), ':'), v[key])
		}
		return append(dst, '}')
	}
	switch v := valueOf(decoded); v.Kind {
	case Null:
		return append(dst, "null"...)
	case Bytes:
		return appendQuoted(dst, base64.StdEncoding.EncodeToString([]byte(v.Text)))
	case Text, Instant, Wall, Date:
		return appendQuoted(dst, string(v.Append(nil)))
	default:
		if math.IsNaN(v.Float) || math.IsInf(v.Float, 0) {
			return appendQuoted(dst, string(v.Append(nil)))
		}
		return v.Append(dst)
	}
}

func appendQuoted(dst []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // any string can be written
	return append(dst, quoted...)
}
