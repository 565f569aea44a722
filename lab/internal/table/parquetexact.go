package table

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/span"
)

// A storage is how Parquet holds a carried column.
type storage struct {
	node  parquet.Node
	parse func(spelling string) (parquet.Value, error) // of a value that is no list
	word  arrow.Type                                   // of the whole column, for the short cuts
	bytes bool                                         // parse takes bytes, not text
	lists int                                          // how many lie around each value
}

var errMisfit = errors.New("it does not fit the column's type")

func storageOf(f arrow.Field) storage {
	switch t := f.Type.(type) {
	case *arrow.ListType:
		s := storageOf(t.ElemField())
		s.node, s.lists = parquet.List(parquet.Optional(s.node)), s.lists+1
		return s
	case *arrow.BooleanType:
		return storage{node: parquet.Leaf(parquet.BooleanType), parse: func(s string) (parquet.Value, error) {
			return parquet.BooleanValue(strings.EqualFold(s, "true")), nil
		}}
	case *arrow.Float32Type, *arrow.Float16Type:
		return storage{node: parquet.Leaf(parquet.FloatType), parse: func(s string) (parquet.Value, error) {
			x, err := strconv.ParseFloat(s, 32)
			return parquet.FloatValue(float32(x)), err
		}}
	case *arrow.Float64Type:
		return storage{node: parquet.Leaf(parquet.DoubleType), parse: func(s string) (parquet.Value, error) {
			x, err := strconv.ParseFloat(s, 64)
			return parquet.DoubleValue(x), err
		}}
	case arrow.DecimalType:
		if t.GetScale() >= 0 && t.GetScale() <= t.GetPrecision() {
			return decimalStorage(int(t.GetPrecision()), int(t.GetScale()))
		}
	case *arrow.Date32Type, *arrow.Date64Type:
		return storage{node: parquet.Date(), parse: func(s string) (parquet.Value, error) {
			seconds, err := ticks(s, time.Second)
			return parquet.Int32Value(int32(span.FloorDiv(seconds, 86_400))), err
		}}
	case *arrow.TimestampType:
		unit := unitOf(t.Unit)
		return storage{node: parquet.TimestampAdjusted(unit, t.TimeZone != ""), parse: func(s string) (parquet.Value, error) {
			n, err := ticks(s, unit.Duration())
			return parquet.Int64Value(n), err
		}}
	case *arrow.Time32Type:
		return clockStorage(parquet.Millisecond)
	case *arrow.Time64Type:
		return clockStorage(unitOf(t.Unit))
	case *arrow.FixedSizeBinaryType:
		return fixedStorage(t.ByteWidth, exact.IsUUID(f))
	case *arrow.BinaryType, *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return storage{node: parquet.Leaf(parquet.ByteArrayType), bytes: true, parse: func(s string) (parquet.Value, error) { return byteArray(s), nil }}
	case arrow.FixedWidthDataType:
		if arrow.IsInteger(t.ID()) {
			return integerStorage(t.BitWidth(), arrow.IsUnsignedInteger(t.ID()))
		}
	}
	return storage{node: textNode(), parse: func(s string) (parquet.Value, error) { return byteArray(validText(s)), nil }}
}

func integerStorage(bits int, unsigned bool) storage {
	node, parse := parquet.Int(bits), func(s string) (int64, error) { return strconv.ParseInt(s, 10, bits) }
	if unsigned {
		node, parse = parquet.Uint(bits), func(s string) (int64, error) {
			n, err := strconv.ParseUint(s, 10, bits)
			return int64(n), err
		}
	}
	return storage{node: node, parse: func(s string) (parquet.Value, error) {
		n, err := parse(s)
		if bits < 64 {
			return parquet.Int32Value(int32(n)), err
		}
		return parquet.Int64Value(n), err
	}}
}

// decimalStorage holds each value times 10^scale, in big-endian two's complement.
func decimalStorage(precision, scale int) storage {
	size := int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
	return storage{node: parquet.Decimal(scale, precision, parquet.FixedLenByteArrayType(size)), parse: func(s string) (parquet.Value, error) {
		whole, fraction, _ := strings.Cut(s, ".")
		if len(fraction) > scale {
			return parquet.Value{}, errMisfit
		}
		n, ok := new(big.Int).SetString(whole+fraction+strings.Repeat("0", scale-len(fraction)), 10)
		if !ok || n.BitLen() >= 8*size {
			return parquet.Value{}, errMisfit
		}
		return parquet.FixedLenByteArrayValue(n.Mod(n, modulus).FillBytes(make([]byte, size))), nil
	}}
}

func fixedStorage(size int, uuid bool) storage {
	node := parquet.Leaf(parquet.FixedLenByteArrayType(size))
	if uuid {
		node = parquet.UUID()
	}
	return storage{node: node, bytes: !uuid, parse: func(s string) (v parquet.Value, err error) {
		b := []byte(s)
		if uuid {
			b, err = hex.DecodeString(strings.ReplaceAll(s, "-", ""))
		}
		if err != nil || len(b) != size {
			return v, errMisfit
		}
		return parquet.FixedLenByteArrayValue(b), nil
	}}
}

func clockStorage(unit parquet.TimeUnit) storage {
	return storage{node: parquet.TimeAdjusted(unit, false), parse: func(s string) (parquet.Value, error) {
		n, err := ticks("1970-01-01T"+s, unit.Duration())
		if unit.Duration() == time.Millisecond {
			return parquet.Int32Value(int32(n)), err
		}
		return parquet.Int64Value(n), err
	}}
}

func unitOf(unit arrow.TimeUnit) parquet.TimeUnit {
	switch unit {
	case arrow.Nanosecond:
		return parquet.Nanosecond
	case arrow.Microsecond:
		return parquet.Microsecond
	}
	return parquet.Millisecond
}

// ticks counts a spelled time from the epoch.
func ticks(spelling string, tick time.Duration) (int64, error) {
	t, shape := exact.ParseTime(spelling)
	if shape == exact.OtherShape {
		return 0, errMisfit
	}
	return t.Unix()*int64(time.Second/tick) + int64(t.Nanosecond())/int64(tick), nil
}

func (p *parquetFile) exact(column int, packed string) error {
	p.text(column, packed)
	return nil
}

// encodeExact is encode for a carried column.
func (s *stage) encodeExact(column *parquet.ColumnWriter, index int, to *storage) (err error) {
	values, texts := make([]parquet.Value, 0, 256), s.texts
	for i, present := range s.present {
		if present {
			if values, err = to.add(values, texts[0], index); err != nil {
				return fmt.Errorf("cannot write %.80q: %w", asText(exact.Open(texts[0])), err)
			}
			texts = texts[1:]
		} else {
			values = append(values, parquet.NullValue().Level(0, 0, index))
		}
		if len(values) >= 256 || i == len(s.present)-1 {
			if _, err := column.WriteRowValues(values); err != nil {
				return err
			}
			values = values[:0]
		}
	}
	s.present, s.texts = s.present[:0], s.texts[:0]
	return nil
}

func (s *storage) add(values []parquet.Value, packed string, column int) ([]parquet.Value, error) {
	if n, ok := exact.AsInt(packed); ok && s.word == arrow.INT64 {
		return append(values, parquet.Int64Value(n).Level(0, 1, column)), nil
	}
	if x, ok := exact.AsFloat(packed); ok && s.word == arrow.FLOAT64 {
		return append(values, parquet.DoubleValue(x).Level(0, 1, column)), nil
	}
	v := exact.Open(packed)
	if s.lists > 0 {
		return s.addItem(values, []byte(v.Spelling), 0, 0, column)
	}
	if !s.bytes {
		v.Spelling = asText(v)
	}
	value, err := s.parse(v.Spelling)
	return append(values, value.Level(0, 1, column)), err
}

// addItem adds JSON that lies inside depth lists. Each list takes two levels of
// definition: one for not being null, and one for not being empty.
func (s *storage) addItem(values []parquet.Value, item []byte, depth, repeat, column int) (_ []parquet.Value, err error) {
	if string(item) == "null" {
		return append(values, parquet.NullValue().Level(repeat, 2*depth, column)), nil
	}
	if depth == s.lists {
		value, err := s.parseJSON(item)
		return append(values, value.Level(repeat, 2*depth+1, column)), err
	}
	var items []json.RawMessage
	if err := json.Unmarshal(item, &items); err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return append(values, parquet.NullValue().Level(repeat, 2*depth+1, column)), nil
	}
	for _, inner := range items {
		if values, err = s.addItem(values, inner, depth+1, repeat, column); err != nil {
			return nil, err
		}
		repeat = depth + 1
	}
	return values, nil
}

func (s *storage) parseJSON(item []byte) (parquet.Value, error) {
	spelling := string(item)
	if item[0] == '"' {
		if err := json.Unmarshal(item, &spelling); err != nil {
			return parquet.Value{}, err
		}
	}
	if s.bytes {
		b, err := base64.StdEncoding.DecodeString(spelling)
		if err != nil {
			return parquet.Value{}, err
		}
		spelling = string(b)
	}
	return s.parse(spelling)
}
