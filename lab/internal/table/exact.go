package table

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/exact"
)

// An exactEncoder can write values that are only carried.
type exactEncoder interface {
	exact(column int, packed string) error
}

// Exact writes a value as package exact packs it: in its own type where the
// format has that, and otherwise as text that loses nothing.
func (w *Writer) Exact(packed string) {
	if !w.next(Exact) {
		return
	}
	if w.spellsNumbers {
		if n, ok := exact.AsInt(packed); ok {
			w.encoder.whole(w.at-1, n)
			return
		}
		if x, ok := exact.AsFloat(packed); ok {
			w.encoder.number(w.at-1, x)
			return
		}
	}
	if err := w.carrier.exact(w.at-1, packed); err != nil && w.err == nil {
		w.err = err
	}
}

// asText spells a value for a format that lacks its type.
func asText(v exact.Value) string {
	if v.Type == exact.Bytes {
		return base64.StdEncoding.EncodeToString([]byte(v.Spelling))
	}
	return v.Spelling
}

func (d *delimited) exact(column int, packed string) error {
	if v := exact.Open(packed); v.Type == exact.Number || v.Type == exact.Float {
		d.null(column)
		d.buf = append(d.buf, v.Spelling...)
	} else {
		d.text(column, asText(v))
	}
	return nil
}

func (j *jsonLines) exact(column int, packed string) error {
	v := exact.Open(packed)
	bare := v.Type == exact.Truth || v.Type == exact.Nested
	switch v.Type {
	case exact.Number, exact.Float:
		_, bare = exact.ParseNumeral(v.Spelling)
		bare = bare || strings.HasSuffix(v.Spelling, "Infinity") // as it was in the JSON that it came from
	case exact.Untyped:
		stored, err := j.storedAs(column)
		if err != nil {
			return err
		}
		if stored == arrow.BOOL {
			v.Spelling = strconv.FormatBool(strings.EqualFold(v.Spelling, "true"))
		}
		bare = stored != arrow.STRING
	}
	if bare {
		j.buf = append(append(j.buf, j.keys[column]...), v.Spelling...)
	} else {
		j.text(column, asText(v))
	}
	return nil
}

// storedAs finds a column's type when it is first needed: that reads the log
// once more, and most logs can do without.
func (j *jsonLines) storedAs(column int) (arrow.Type, error) {
	if j.stored[column] == arrow.NULL {
		field, err := j.columns[column].Stored()
		if err != nil {
			return 0, err
		}
		j.stored[column] = field.Type.ID()
	}
	return j.stored[column], nil
}
