package source

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/span"
)

// AppendText appends value i of a vector with no dictionary, as text. A time
// with no zone is written without one.
func (v *Vector) AppendText(dst []byte, i int) []byte {
	switch v.Form {
	case Bytes:
		return append(dst, v.Bytes(i)...)
	case Float:
		return exact.SpellFloat(dst, v.Floats[i], 64)
	case Float32:
		return exact.SpellFloat(dst, v.Floats[i], 32)
	case Int:
		return strconv.AppendInt(dst, v.Ints[i], 10)
	case Uint:
		return strconv.AppendUint(dst, uint64(v.Ints[i]), 10)
	case Bool:
		return strconv.AppendBool(dst, v.Ints[i] != 0)
	case Instant:
		return span.AppendStamp(dst, v.Ints[i])
	case Wall:
		dst = span.AppendStamp(dst, v.Ints[i])
		return dst[:len(dst)-1]
	case Date:
		return time.UnixMicro(v.Ints[i]).UTC().AppendFormat(dst, time.DateOnly)
	}
	return dst
}

// AppendExact is AppendText, but keeps a time's nanoseconds.
func (v *Vector) AppendExact(dst []byte, i int) []byte {
	if len(v.Nanos) == 0 || v.Nanos[i] == 0 {
		return v.AppendText(dst, i)
	}
	dst = time.UnixMicro(v.Ints[i]).Add(time.Duration(v.Nanos[i])).UTC().AppendFormat(dst, time.RFC3339Nano)
	if v.Form == Wall {
		return dst[:len(dst)-1]
	}
	return dst
}

// appendJSON writes as a string whatever JSON has no type for: a time, bytes
// in base64, a number that is not finite.
func (v *Vector) appendJSON(dst []byte, i int) []byte {
	if v.Dict != nil {
		return v.Dict.appendJSON(dst, int(v.Codes[i]))
	}
	mark := v.Mark(i)
	if mark == Binary {
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes(i)), '"')
	}
	isText := v.Form == Bytes && (mark == Given || mark == Bare)
	notFinite := (v.Form == Float || v.Form == Float32) && math.IsNaN(v.Floats[i]-v.Floats[i])
	if isText || notFinite || v.Form >= Instant {
		quoted, _ := json.Marshal(string(v.AppendExact(nil, i))) // any string can be written
		return append(dst, quoted...)
	}
	return v.AppendText(dst, i)
}

// A meaning is what the whole numbers of a typed column stand for.
type meaning struct {
	form    Form
	tick    time.Duration // of a time
	clock   bool          // a time of day
	decimal bool
	scale   int
}

// vector gives ints their meaning, changing them in place or writing to text.
func (m meaning) vector(ints []int64, text *Vector) Vector {
	text.reset(Bytes)
	switch step := m.tick.Microseconds(); {
	case m.tick == time.Nanosecond:
		text.Nanos = Resize(text.Nanos, len(ints))
		for i, n := range ints {
			ints[i] = span.FloorDiv(n, 1000)
			text.Nanos[i] = int16(n - 1000*ints[i])
		}
	case step > 1:
		limit := math.MaxInt64 / step
		for i, n := range ints {
			ints[i] = max(-limit, min(n, limit)) * step
		}
	}
	if !m.clock && !m.decimal {
		return Vector{Form: m.form, Ints: ints, Nanos: text.Nanos}
	}
	nanos := text.Nanos
	text.Nanos = nanos[:0]
	var buf []byte
	for i, n := range ints {
		if m.clock {
			t := time.UnixMicro(n).UTC()
			if len(nanos) > 0 {
				t = t.Add(time.Duration(nanos[i]))
			}
			buf = t.AppendFormat(buf[:0], "15:04:05.999999999")
			text.addBytes(buf, Given)
		} else {
			buf = appendDecimal(buf[:0], strconv.FormatInt(n, 10), m.scale)
			text.addBytes(buf, Digits)
		}
	}
	return *text
}

// appendDecimal appends a whole number divided by 10^scale, with no zeros
// after its last decimal.
func appendDecimal(dst []byte, whole string, scale int) []byte {
	whole, negative := strings.CutPrefix(whole, "-")
	if negative {
		dst = append(dst, '-')
	}
	if scale < 0 || scale > 100 {
		return strconv.AppendInt(append(append(dst, whole...), 'e'), int64(-scale), 10)
	}
	if len(whole) <= scale {
		whole = strings.Repeat("0", scale+1-len(whole)) + whole
	}
	point := len(whole) - scale
	dst = append(dst, whole[:point]...)
	if part := strings.TrimRight(whole[point:], "0"); part != "" {
		dst = append(append(dst, '.'), part...)
	}
	return dst
}

func appendUUID(dst, b []byte) []byte {
	for i := range b {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, b[i:i+1])
	}
	return dst
}
