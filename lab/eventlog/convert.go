package eventlog

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog/internal/cell"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
	"github.com/latelab/latelab/results"
)

// A converter turns one column's vectors into the kind that is wanted. Each
// core has its own.
type converter struct {
	*reading
	clock  cell.Clock
	iso    cell.ISOReader
	faults []fault // in the last vector
	buf    []byte
	texts  interner

	// The last dictionary, converted.
	dict       *source.Vector
	dictValues column
	dictFaults map[int32]fault
}

// A fault is a value that cannot be read, or that is read with a doubt.
type fault struct {
	index int
	value string
	err   error
}

// Faults besides those of package cell. The doubts leave the value in place.
var (
	errNotBool    = errors.New("is neither true nor false")
	errIsTime     = errors.New("is a time, not a number")
	errOtherUnit  = errors.New("lands in 1970, and would be a recent time in another unit")
	errBase64     = errors.New("is not a number, but may be the bytes of a decimal")
	errDoubtClock = errors.New("falls in an hour that a clock change repeats or skips")
	errDoubtNull  = errors.New("stands for null")
)

func isDoubt(err error) bool {
	return errors.Is(err, errDoubtClock) || errors.Is(err, errDoubtNull)
}

func (c *converter) fault(v *source.Vector, i int, err error) {
	f := fault{index: i, err: err}
	if !isDoubt(err) {
		f.value = string(cell.Trim(v.AppendText(nil, i)))
	}
	c.faults = append(c.faults, f)
}

// convert fills out with the n values of v, and c.faults with what is wrong.
func (c *converter) convert(v *source.Vector, n int, out *column) {
	c.faults = c.faults[:0]
	if v.Dict == nil {
		c.plain(v, n, out)
		return
	}
	if v.Dict != c.dict {
		c.dict, c.dictFaults = v.Dict, map[int32]fault{}
		c.plain(v.Dict, v.Dict.Len(), &c.dictValues)
		for _, f := range c.faults {
			c.dictFaults[int32(f.index)] = f
		}
		c.faults = c.faults[:0]
	}
	switch c.Kind {
	case Text, Exact:
		out.values = c.dictValues.values
		if len(out.values) == len(c.dictValues.codes) { // each kept its position
			out.codes = append(out.codes[:0], v.Codes...)
		} else {
			out.codes = gather(out.codes, c.dictValues.codes, v.Codes, -1)
		}
	case Time:
		out.times = gather(out.times, c.dictValues.times, v.Codes, NoTime)
	default:
		out.numbers = gather(out.numbers, c.dictValues.numbers, v.Codes, math.NaN())
	}
	if len(c.dictFaults) > 0 {
		for i, code := range v.Codes {
			if f, ok := c.dictFaults[code]; ok {
				f.index = i
				c.faults = append(c.faults, f)
			}
		}
	}
}

func gather[T any](dst, values []T, codes []int32, null T) []T {
	dst = source.Resize(dst, len(codes))
	for i, code := range codes {
		if uint(code) < uint(len(values)) {
			dst[i] = values[code]
		} else {
			dst[i] = null
		}
	}
	return dst
}

// plain converts a vector that has no dictionary.
func (c *converter) plain(v *source.Vector, n int, out *column) {
	switch c.Kind {
	case Text:
		out.codes = source.Resize(out.codes, n)
		c.texts.reset(n)
		for i := range out.codes {
			if out.codes[i] = -1; v.Form != source.Absent && v.Mark(i) != source.Null {
				if b := c.text(v, i); len(b) > 0 {
					out.codes[i] = c.texts.code(b)
				}
			}
		}
		out.values = c.texts.strings()
	case Exact:
		out.codes = source.Resize(out.codes, n)
		c.texts.reset(0)
		for i := range out.codes {
			if out.codes[i] = -1; v.Form != source.Absent && v.Mark(i) != source.Null {
				out.codes[i] = c.texts.end(c.appendExact(c.texts.data, v, i))
			}
		}
		out.values = c.texts.strings()
	case Time:
		if v.Form == source.Instant && !c.wall || v.Form >= source.Instant && c.zone == nil {
			out.times = withNulls(append(out.times[:0], v.Ints...), v.Marks, NoTime)
		} else if v.Form == source.Bytes {
			out.times = c.spelledTimes(source.Resize(out.times, n), v)
		} else {
			out.times = eachCell(c, source.Resize(out.times, n), v, NoTime, c.time)
		}
	default:
		if v.Form == source.Float && c.Kind == Number {
			out.numbers = withNulls(append(out.numbers[:0], v.Floats...), v.Marks, math.NaN())
		} else {
			out.numbers = eachCell(c, source.Resize(out.numbers, n), v, math.NaN(), c.number)
		}
	}
}

func withNulls[T any](values []T, marks []source.Mark, null T) []T {
	for i, mark := range marks {
		if mark == source.Null {
			values[i] = null
		}
	}
	return values
}

func eachCell[T any](c *converter, out []T, v *source.Vector, null T, read func(*source.Vector, int) (T, error)) []T {
	for i := range out {
		if v.Form == source.Absent || v.Mark(i) == source.Null {
			out[i] = null
			continue
		}
		var err error
		if out[i], err = read(v, i); err != nil {
			c.fault(v, i, err)
		}
	}
	return out
}

// text spells value i, or gives nothing for null. The result is good until
// the next call.
func (c *converter) text(v *source.Vector, i int) []byte {
	switch {
	case v.Form == source.Bytes:
		return c.tidy(v, i)
	case v.Form == source.Wall:
		t, _ := c.instant(v.Ints[i]) // a doubt is for those who read it as a time
		c.buf = span.AppendStamp(c.buf[:0], t)
	case v.Form < source.Int && math.IsNaN(v.Floats[i]):
		return nil
	default:
		c.buf = v.AppendText(c.buf[:0], i)
	}
	return c.buf
}

// tidy takes off a text what its format or its writer's locale put on it.
func (c *converter) tidy(v *source.Vector, i int) []byte {
	b, mark := v.Bytes(i), v.Mark(i)
	if mark == source.Bare || c.isNumber {
		b = cell.Trim(b)
	}
	switch {
	case len(b) == 0:
		return nil
	case mark == source.Digits:
	case b[0]-'0' > 9 && (mark == source.Bare || c.wordsAreNull && c.origin >= source.Delimited) && c.isNullWord(b):
		if c.Kind != Exact || !c.wordsAreNull {
			c.fault(v, i, errDoubtNull)
		}
		return nil
	case len(b) > 3 && b[0] == '=' && b[1] == '"' && b[len(b)-1] == '"': // ="007" keeps Excel from dropping zeros
		return b[2 : len(b)-1]
	case c.isNumber && (c.mark == ',' || bytes.IndexByte(b, ',') >= 0) && (c.Kind != Exact || onlyMarks(b)):
		var ok bool
		if c.buf, ok = cell.PlainNumber(c.buf[:0], b, c.mark); ok {
			b = c.buf
		}
	}
	if c.pointZero {
		return bytes.TrimSuffix(b, []byte(".0"))
	}
	return b
}

func (c *converter) isNullWord(b []byte) bool {
	if c.wordsAreNull {
		return cell.Null(b)
	}
	return cell.NullInText(b) && (!c.keepNA || string(b) != "NA")
}

func (c *converter) number(v *source.Vector, i int) (x float64, err error) {
	switch v.Form {
	case source.Bytes:
		x, err = c.parseNumber(cell.Trim(v.Bytes(i)), v.Mark(i))
	case source.Float:
		x = v.Floats[i]
	case source.Float32: // 1.1 was meant, not 1.100000023841858
		c.buf = strconv.AppendFloat(c.buf[:0], v.Floats[i], 'e', -1, 32)
		x, err = strconv.ParseFloat(string(c.buf), 64)
	case source.Int, source.Bool:
		x = float64(v.Ints[i])
	case source.Uint:
		x = float64(uint64(v.Ints[i]))
	default:
		err = errIsTime
	}
	if c.Kind == Bool && (err != nil || x != 0 && x != 1 && !math.IsNaN(x)) {
		err = errNotBool
	}
	return x, err
}

// decimal returns the mark with which to read b. With nothing to go by, a
// point is a decimal point, except between semicolons.
func (c *converter) decimal(b []byte, mark source.Mark) byte {
	if mark == source.Digits || c.mark == 0 && c.origin != source.Semicolons && bytes.IndexByte(b, ',') < 0 {
		return '.'
	}
	return c.mark
}

func (c *converter) parseNumber(b []byte, mark source.Mark) (float64, error) {
	x, err := cell.Number(b, c.decimal(b, mark))
	if err == nil {
		return x, nil
	}
	if cell.Null(b) {
		return math.NaN(), nil
	}
	switch truth, ok := cell.Bool(b); {
	case !ok && c.origin == source.Typed && isBase64(b, changedRow.MatchString(c.Name)):
		return math.NaN(), errBase64
	case !ok:
		return math.NaN(), err
	case truth:
		return 1, nil
	}
	return 0, nil
}

// changedRow matches the columns of Debezium's messages.
var changedRow = regexp.MustCompile(`(^|\.)(after|before)\.`)

// isBase64 asks for padding, unless base64 is likely: any word of four letters has none.
func isBase64(b []byte, likely bool) bool {
	_, err := base64.StdEncoding.AppendDecode(nil, b)
	return err == nil && (likely || bytes.HasSuffix(b, []byte("=")))
}

// doubted words a doubt about the value at a place.
func (r *reading) doubted(doubt error, place string) source.Cases {
	if errors.Is(doubt, errDoubtNull) {
		return source.Noted("value", place, "in column %q, a word such as NA or NULL was read as no value", r.Name)
	}
	zone := "their zone"
	if r.zone != nil {
		zone = r.zone.String()
	}
	return source.Doubted(results.WarnClockChange.Doubt(
		"column %q has times that a clock change in %s repeats or skips; they were read with the offset from before the change, and may be an hour off", r.Name, zone), "value", place)
}

// ambiguous reports whether a fault needs an answer from the user, so that
// skipping its row would be no way out.
func ambiguous(err error) bool {
	return errors.Is(err, cell.ErrDateOrder) || errors.Is(err, cell.ErrDecimalMark) || errors.Is(err, errBase64)
}

// wayOut says what to do about a value that cannot be read.
func (r *reading) wayOut(err error) string {
	switch {
	case errors.Is(err, cell.ErrDateOrder):
		return "say which with " + source.Way("date_order", "dmy") + ", or with mdy or ymd"
	case errors.Is(err, cell.ErrDecimalMark):
		return "name the decimal mark with " + source.Way("decimal", "comma") + ", or with point"
	case errors.Is(err, errBase64):
		return "set decimal.handling.mode to string in Debezium, or decimal.format to NUMERIC in Kafka Connect's JSON converter"
	case errors.Is(err, cell.ErrEpochRange), errors.Is(err, errOtherUnit):
		other := "ms"
		if r.unit == cell.Millis {
			other = "s"
		}
		return fmt.Sprintf("it was read as %v; state another unit, as in %s, or %s", r.unit, source.Way("epoch_unit", other), skipRows)
	case errors.Is(err, cell.ErrEpochRounded):
		return "export the log again, with the column formatted as a whole number"
	case errors.Is(err, errNotBool):
		return `if the column holds words, compare it with one, as in op == "delete"; otherwise mend it, or ` + skipRows
	}
	return "mend it, or " + skipRows
}

const skipRows = "skip such rows with --allow-bad-rows (in a study, log.allow_bad_rows: true)"
