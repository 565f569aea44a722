package source

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/lab/eventlog/internal/cell"
)

// A sheetReader reads a sheet row by row, and spells each cell as text: a
// number with a decimal point, a date in ISO 8601.
type sheetReader struct {
	tags
	book *book
	size int64
	buf  []byte

	number  int64 // of the row
	cells   Vector
	columns []int // of the cells, ascending
	unsaved []int // columns whose formula has no result
}

func (b *book) openSheet(s *sheet) (*sheetReader, error) {
	decoder, err := b.open(s.part)
	if err != nil {
		return nil, err
	}
	return &sheetReader{tags: tags{decoder: decoder}, book: b, size: int64(b.parts[s.part].UncompressedSize64)}, nil
}

// next reads the next row that is not empty, or returns io.EOF.
func (r *sheetReader) next() error {
	r.cells.reset(Bytes)
	r.columns, r.unsaved = r.columns[:0], r.unsaved[:0]
	for len(r.columns) == 0 {
		tag, err := r.nextStart()
		if err != nil {
			return err
		}
		if tag.Name.Local != "row" {
			continue
		}
		r.number++
		if n, err := strconv.ParseInt(attribute(tag, "r"), 10, 64); err == nil {
			r.number = n
		}
		if err := r.readRow(); err != nil {
			return err
		}
	}
	return nil
}

func attribute(tag xml.StartElement, name string) string {
	for _, a := range tag.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (r *sheetReader) readRow() error {
	column := -1
	for depth := r.depth; r.depth >= depth; {
		token, err := r.token()
		if err != nil {
			return damaged(err)
		}
		tag, ok := token.(xml.StartElement)
		if !ok || tag.Name.Local != "c" {
			continue
		}
		if column = max(column+1, columnOf(attribute(tag, "r"))); column >= MaxColumns {
			return errTooWide
		}
		if err := r.readText(); err != nil {
			return err
		}
		kind := attribute(tag, "t")
		if r.formula && len(r.text) == 0 && kind != "str" {
			r.text, kind, r.unsaved = append(r.text, "#FORMULA"...), "e", append(r.unsaved, column)
		}
		value, mark, err := r.spell(kind, attribute(tag, "s"))
		if err != nil {
			return damaged(fmt.Errorf("row %d: %w", r.number, err))
		}
		if len(cell.Trim(value)) > 0 {
			r.cells.addBytes(value, mark)
			r.columns = append(r.columns, column)
		}
	}
	return nil
}

// columnOf reads the letters of a reference such as AB12, counting from 0.
func columnOf(reference string) int {
	n := 0
	for _, c := range []byte(reference) {
		if c < 'A' || c > 'Z' || n > MaxColumns {
			break
		}
		n = n*26 + int(c-'A') + 1
	}
	return n - 1
}

func (r *sheetReader) spell(kind, styleIndex string) ([]byte, Mark, error) {
	switch {
	case len(r.text) == 0:
		return nil, Null, nil
	case kind == "s":
		i, err := strconv.Atoi(string(r.text))
		if err != nil || uint(i) >= uint(r.book.strings.Len()) {
			return nil, Null, errors.New("a cell's text is missing")
		}
		return r.book.strings.Bytes(i), Bare, nil
	case kind == "b":
		return strconv.AppendBool(r.buf[:0], string(r.text) == "1" || string(r.text) == "true"), Given, nil
	case kind != "" && kind != "n":
		return r.text, Bare, nil
	}
	x, err := strconv.ParseFloat(string(r.text), 64)
	if err != nil {
		return r.text, Bare, nil //nolint:nilerr // it is text, for its reader to judge
	}
	var s style
	if i, err := strconv.Atoi(styleIndex); err == nil && uint(i) < uint(len(r.book.styles)) {
		s = r.book.styles[i]
	}
	return r.spellNumber(x, s), markOf(s), nil
}

func markOf(s style) Mark {
	if s.date || s.clock {
		return Given
	}
	return Digits
}

func (r *sheetReader) spellNumber(x float64, s style) []byte {
	if s.date || s.clock {
		days, layout := x, "2006-01-02T15:04:05.999"
		if r.book.from1904 {
			days += 1462
		}
		if !s.date && x < 1 {
			layout = "15:04:05.999"
		}
		if t, err := cell.SheetDays.FromFloat(days); err == nil {
			r.buf = time.UnixMicro(t).UTC().AppendFormat(r.buf[:0], layout)
			return r.buf
		}
	}
	if _, err := strconv.ParseUint(string(r.text), 10, 64); err == nil { // every digit is kept
		r.buf = append(r.buf[:0], "000000000000000000000000000000"[:max(0, s.zeros-len(r.text))]...)
		r.buf = append(r.buf, r.text...)
		return r.buf
	}
	r.buf = exact.SpellFloat(r.buf[:0], x, 64)
	return r.buf
}
