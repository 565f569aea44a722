package recorder

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/parquet-go/jsonlite"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/internal/avrorow"
	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/results"
)

// A decoder turns records into rows. What it cannot decode it keeps as it came.
type decoder struct {
	registry *registry
	proto    *protoFile // nil if none was given
	rows     *spool

	createTime  bool
	decodedKeys int64
	undecoded   map[string]*tally // by the reason

	name, packed []byte // of the cell at hand
	avro         avrorow.Row
}

func (d *decoder) add(ctx context.Context, r *kgo.Record, received time.Time) error {
	d.createTime = d.createTime || r.Attrs.TimestampType() == 0
	d.rows.begin()
	for _, h := range r.Headers {
		d.name = append(append(d.name[:0], "headers."...), bytes.ToValidUTF8([]byte(h.Key), []byte("?"))...)
		d.addRaw(h.Value)
	}
	if err := d.addKey(ctx, r.Key); err != nil {
		return err
	}
	why, err := d.addValue(ctx, r.Value)
	if err != nil {
		return err
	}
	if why != nil {
		d.count(why.Error(), r)
	}
	if d.rows.isTooWide {
		d.count("the records have too many different fields and headers to give each a column", r)
		d.name = append(d.name[:0], valueColumn...)
		d.addRaw(r.Value)
	}
	return d.rows.end(r, received)
}

func (d *decoder) count(why string, r *kgo.Record) {
	if d.undecoded == nil {
		d.undecoded = map[string]*tally{}
	}
	if d.undecoded[why] == nil {
		d.undecoded[why] = new(tally)
	}
	d.undecoded[why].add(1, r.Partition, r.Offset)
}

func (d *decoder) doubts() (doubts results.Doubts) {
	for _, why := range slices.Sorted(maps.Keys(d.undecoded)) {
		doubts = append(doubts, results.WarnValueNotDecoded.Doubt("%s", d.undecoded[why].say("record", "a value is kept as it came, in the column value: "+why)[0]))
	}
	if d.rows.rawKeys && d.decodedKeys > strayKeys {
		doubts = append(doubts, results.WarnValueNotDecoded.Doubt("the keys are kept as they came, since one of them fits no schema of the registry"))
	}
	return doubts
}

// strayKeys is how many numbers may fit a schema by chance, before one does not.
const strayKeys = 3

func (d *decoder) addCell(t exact.Type, spelling []byte) {
	d.packed = append(exact.Begin(d.packed[:0], t), spelling...)
	d.rows.add(d.name, d.packed)
}

func isText(b []byte) bool {
	return utf8.Valid(b) && !bytes.ContainsFunc(b, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// addRaw adds bytes as text, if that is what they are.
func (d *decoder) addRaw(b []byte) {
	switch {
	case b == nil:
	case isText(b):
		d.addCell(exact.Text, b)
	default:
		d.addCell(exact.Bytes, b)
	}
}

// cutSchemaID takes off what Confluent's serializers put first: a zero, and an id.
func cutSchemaID(b []byte) (id uint32, payload []byte) {
	if len(b) < 5 || b[0] != 0 || binary.BigEndian.Uint32(b[1:]) == 0 {
		return 0, b
	}
	return binary.BigEndian.Uint32(b[1:]), b[5:]
}

// A decoded key or value is Protobuf's fields, or else is in d.avro.
type decoded struct {
	avro   *avrorow.Schema
	fields map[string]any
	why    error // some or all of it could not be decoded
}

func (v decoded) isEmpty() bool { return v.avro == nil && v.fields == nil }

// decode reads what follows a schema's id. The file, which may be nil, stands in for a schema that is not found.
func (d *decoder) decode(ctx context.Context, id uint32, payload []byte, file *protoFile) (v decoded, err error) {
	found, err := d.registry.find(ctx, id)
	if found.why != nil && file != nil {
		found = registered{proto: file}
	}
	switch {
	case found.avro != nil:
		if rest, err := found.avro.Decode(payload, &d.avro); err != nil || len(rest) > 0 {
			return decoded{why: errors.New("it is cut off, or does not fit its Avro schema")}, nil
		}
		return decoded{avro: found.avro}, nil
	case found.proto != nil:
		kind, payload, why := cutMessage(found.proto, payload)
		if given, ok := found.proto.(*protoFile); ok && given.isNamed {
			kind = given.message
		}
		if v.why = why; why == nil {
			v.fields, v.why = decodeProto(kind, payload)
		}
		return v, nil
	}
	return decoded{why: found.why}, err
}

// addKey keeps a key in one column, so that it can be grouped by. A record becomes a
// JSON object there. A number from LongSerializer starts as a schema's id does, and
// may even fit one. So keys are decoded only if all that start with a zero can be.
func (d *decoder) addKey(ctx context.Context, key []byte) (err error) {
	d.name = append(d.name[:0], keyColumn...)
	if d.addRaw(key); d.rows.rawKeys {
		return nil
	}
	d.name = append(d.name[:0], decodedKeyColumn...)
	id, payload := cutSchemaID(key)
	if len(key) == 0 || key[0] != 0 || isJSONObject(payload) {
		d.addRaw(payload)
		return nil
	}
	var v decoded
	if id != 0 {
		v, err = d.decode(ctx, id, payload, nil)
	}
	switch {
	case v.isEmpty() || v.why != nil:
		d.rows.rawKeys = err == nil
	case v.avro != nil:
		d.addAvro(v.avro.Whole(&d.avro))
		d.decodedKeys++
	default:
		d.addProto(protoMap(v.fields))
		d.decodedKeys++
	}
	return err
}

// addValue says why a value that seems to have fields could not be decoded.
func (d *decoder) addValue(ctx context.Context, value []byte) (why, err error) {
	d.name = append(d.name[:0], valueColumn...)
	id, payload := cutSchemaID(value)
	if isJSONObject(payload) {
		if object, err := jsonlite.Parse(string(payload)); err == nil {
			d.addFields(object, 1)
			return nil, nil
		}
	}
	var v decoded
	switch {
	case value == nil:
	case id != 0:
		v, err = d.decode(ctx, id, payload, d.proto)
	case d.proto != nil:
		if err = d.proto.unclear; err == nil {
			v.fields, v.why = decodeProto(d.proto.message, value)
		}
	case startsObject(value):
		v.why = errors.New("it is cut off, or is not valid JSON")
	case !isText(value):
		v.why = errors.New("it is not text, and names no schema; if it is Protobuf, give --proto")
	}
	if v.isEmpty() || v.why != nil {
		d.addRaw(value)
	}
	if v.avro == nil {
		d.addProto(v.fields)
		return v.why, err
	}
	for i := range v.avro.Columns {
		c := &v.avro.Columns[i]
		if d.name = d.name[:len(valueColumn)]; c.Name != "" {
			d.name = append(append(d.name, '.'), c.Name...)
		}
		d.rows.declare(d.name, c.Type)
		d.addAvro(c.In(&d.avro))
	}
	return nil, nil
}

// deepest is how far fields may nest.
const deepest = 50

func startsObject(b []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(b), []byte("{")) }

func isJSONObject(b []byte) bool { return startsObject(b) && utf8.Valid(b) && json.Valid(b) }

// addFields gives the fields of nested objects dotted names.
func (d *decoder) addFields(object *jsonlite.Value, depth int) {
	above := len(d.name)
	for key, v := range object.Object {
		d.name = append(append(d.name[:above], '.'), key...)
		switch kind := v.Kind(); {
		case kind == jsonlite.Null:
		case kind == jsonlite.String:
			d.addCell(exact.Text, []byte(v.String()))
		case kind == jsonlite.Number:
			d.addCell(exact.Number, []byte(v.JSON()))
		case kind == jsonlite.True || kind == jsonlite.False:
			d.addCell(exact.Truth, []byte(v.JSON()))
		case kind == jsonlite.Object && depth < deepest:
			d.addFields(v, depth+1)
		default:
			d.addCell(exact.Nested, []byte(v.JSON()))
		}
	}
}

var avroTypes = [...]exact.Type{
	avrorow.Bool: exact.Truth, avrorow.Int: exact.Number, avrorow.Decimal: exact.Number, avrorow.Float: exact.Float,
	avrorow.Float32: exact.Float, avrorow.Text: exact.Text, avrorow.Bytes: exact.Bytes, avrorow.Nested: exact.Nested,
}

func (d *decoder) addAvro(v avrorow.Value) {
	switch v.Kind {
	case avrorow.Null:
		return
	case avrorow.Instant, avrorow.Wall, avrorow.Date:
		d.packed = exact.BeginTime(d.packed[:0], v.Int)
	default:
		d.packed = exact.Begin(d.packed[:0], avroTypes[v.Kind])
	}
	d.packed = v.Append(d.packed)
	d.rows.add(d.name, d.packed)
}
