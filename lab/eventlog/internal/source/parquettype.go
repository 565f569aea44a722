package source

import (
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go"
	pf "github.com/parquet-go/parquet-go/format"

	"github.com/latelab/latelab/internal/exact"
)

// A valueType is how a Parquet column is stored and what that stands for.
type valueType struct {
	kind            parquet.Kind
	length          int
	bits, precision int // of an integer; of a decimal
	meaning
	uuid, half bool
	binary     bool // bytes that are not said to be text
}

func typeOf(t parquet.Type, element *pf.SchemaElement) valueType {
	v := valueType{kind: t.Kind(), length: t.Length(), meaning: meaning{form: Int}}
	_, v.half = element.LogicalType.Value.(*pf.Float16Type)
	logical := t.LogicalType()
	if _, isNull := element.LogicalType.Value.(*pf.NullType); isNull || logical == nil {
		v.kind, v.binary = parquet.Kind(element.Type.V), !v.half
		return v
	}
	switch l := logical.Value.(type) {
	case *pf.TimestampType:
		if v.form, v.tick = Wall, l.Unit.Value.Duration(); l.IsAdjustedToUTC {
			v.form = Instant
		}
	case *pf.DateType:
		v.form, v.tick = Date, 24*time.Hour
	case *pf.TimeType:
		v.clock, v.tick = true, l.Unit.Value.Duration()
	case *pf.DecimalType:
		v.decimal, v.scale, v.precision = true, int(l.Scale), int(l.Precision)
	case *pf.IntType:
		if v.bits = int(l.BitWidth); !l.IsSigned {
			v.form = Uint
		}
	case *pf.UUIDType:
		v.uuid = true
	case *pf.StringType, *pf.EnumType, *pf.JsonType:
	default:
		v.binary = true
	}
	return v
}

// field gives the type as Arrow has it. INT96 gets none, as its unit depends on its values.
func (t valueType) field() arrow.Field {
	units := map[time.Duration]arrow.TimeUnit{time.Millisecond: arrow.Millisecond, time.Microsecond: arrow.Microsecond, time.Nanosecond: arrow.Nanosecond}
	var as arrow.DataType
	switch {
	case t.uuid:
		return exact.UUID()
	case t.decimal:
		as = &arrow.Decimal256Type{Precision: int32(t.precision), Scale: int32(t.scale)}
	case t.clock:
		as = &arrow.Time64Type{Unit: units[t.tick]}
	case t.form == Date:
		as = arrow.FixedWidthTypes.Date32
	case t.form == Wall:
		as = &arrow.TimestampType{Unit: units[t.tick]}
	case t.form == Instant:
		as = &arrow.TimestampType{Unit: units[t.tick], TimeZone: "UTC"}
	case t.kind == parquet.Int32, t.kind == parquet.Int64:
		as = integerType(t)
	case t.kind == parquet.Boolean:
		as = arrow.FixedWidthTypes.Boolean
	case t.kind == parquet.Float, t.half:
		as = arrow.PrimitiveTypes.Float32
	case t.kind == parquet.Double:
		as = arrow.PrimitiveTypes.Float64
	case t.kind == parquet.Int96:
	case !t.binary:
		as = arrow.BinaryTypes.String
	case t.kind == parquet.FixedLenByteArray:
		as = &arrow.FixedSizeBinaryType{ByteWidth: t.length}
	default:
		as = arrow.BinaryTypes.Binary
	}
	return arrow.Field{Type: as}
}

func integerType(t valueType) arrow.DataType {
	all := arrow.PrimitiveTypes
	signed, unsigned := all.Int64, all.Uint64
	switch {
	case t.bits == 8:
		signed, unsigned = all.Int8, all.Uint8
	case t.bits == 16:
		signed, unsigned = all.Int16, all.Uint16
	case t.kind == parquet.Int32:
		signed, unsigned = all.Int32, all.Uint32
	}
	if t.form == Uint {
		return unsigned
	}
	return signed
}

// Types gives a column inside lists as lists of its values.
func (t *parquetTable) Types() []arrow.Field {
	fields := make([]arrow.Field, len(t.leaves))
	for i, l := range t.leaves {
		if fields[i] = l.values.field(); fields[i].Type == nil {
			continue
		}
		for range l.lists {
			fields[i] = arrow.Field{Type: arrow.ListOfField(fields[i])}
		}
	}
	return fields
}
