package table

import (
	"io"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/csvrow"
	"github.com/latelab/latelab/internal/text"
)

// lines buffers a text format.
type lines struct {
	w       io.Writer
	columns []Column
	stamps  []stamper
	buf     []byte
}

func newLines(w io.Writer, columns []Column) lines {
	return lines{w: w, columns: columns, stamps: make([]stamper, len(columns))}
}

func (l *lines) endLine() error {
	if l.buf = append(l.buf, '\n'); len(l.buf) < 128<<10 {
		return nil
	}
	return l.close()
}

func (l *lines) close() error {
	_, err := l.w.Write(l.buf)
	l.buf = l.buf[:0]
	return err
}

func (l *lines) appendWhole(column int, n int64) {
	switch l.columns[column].Kind {
	case Time:
		l.buf = l.stamps[column].append(l.buf, n)
	case Bool:
		l.buf = strconv.AppendBool(l.buf, n != 0)
	default:
		l.buf = appendInt(l.buf, n)
	}
}

// delimited writes CSV or TSV.
type delimited struct {
	lines
	separator byte
}

func newCSV(w io.Writer, columns []Column) (encoder, error) { return newDelimited(w, columns, ',') }
func newTSV(w io.Writer, columns []Column) (encoder, error) { return newDelimited(w, columns, '\t') }

func newDelimited(w io.Writer, columns []Column, separator byte) (encoder, error) {
	d := &delimited{newLines(w, columns), separator}
	for i, c := range columns {
		d.text(i, c.Name)
	}
	return d, d.endRow()
}

func (d *delimited) null(column int) {
	if column > 0 {
		d.buf = append(d.buf, d.separator)
	}
}

func (d *delimited) text(column int, s string) {
	d.null(column)
	if s = text.Cell(s); readersWouldClean(s) {
		d.buf = csvrow.AppendQuoted(d.buf, s)
	} else {
		d.buf = csvrow.AppendCell(d.buf, s, d.separator)
	}
}

// readersWouldClean reports whether a text with no quotes would lose the space
// at its end, or be taken for null.
func readersWouldClean(s string) bool {
	return csvrow.IsNullWord(s) || s != "" && s[len(s)-1] <= ' '
}

func (d *delimited) whole(column int, n int64) {
	d.null(column)
	d.appendWhole(column, n)
}

func (d *delimited) number(column int, x float64) {
	d.null(column)
	d.buf = appendNumber(d.buf, x)
}

func (d *delimited) endRow() error { return d.endLine() }

// jsonLines writes one object to a line.
type jsonLines struct {
	lines
	keys   [][]byte     // each with what stands before it and its colon
	stored []arrow.Type // of the Exact columns, once known
}

func newJSON(w io.Writer, columns []Column) (encoder, error) {
	j := &jsonLines{lines: newLines(w, columns), stored: make([]arrow.Type, len(columns))}
	before := byte('{')
	for _, c := range columns {
		j.keys, before = append(j.keys, append(appendQuoted([]byte{before}, c.Name), ':')), ','
	}
	return j, nil
}

func (j *jsonLines) null(column int) { j.buf = append(append(j.buf, j.keys[column]...), "null"...) }

func (j *jsonLines) text(column int, s string) {
	j.buf = appendQuoted(append(j.buf, j.keys[column]...), s)
}

func (j *jsonLines) whole(column int, n int64) {
	if j.buf = append(j.buf, j.keys[column]...); j.columns[column].Kind == Time {
		j.buf = append(j.stamps[column].append(append(j.buf, '"'), n), '"')
	} else {
		j.appendWhole(column, n)
	}
}

func (j *jsonLines) number(column int, x float64) {
	if math.IsInf(x, 0) { // JSON has no word for it
		j.null(column)
		return
	}
	j.buf = append(j.buf, j.keys[column]...)
	j.buf = appendNumber(j.buf, x)
}

func (j *jsonLines) endRow() error {
	j.buf = append(j.buf, '}')
	return j.endLine()
}

// appendQuoted appends s as a JSON string.
func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	plain := 0
	for plain < len(s) && s[plain]-' ' < 0x60 && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	dst = append(dst, s[:plain]...)
	for _, r := range s[plain:] {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r < ' ':
			const hex = "0123456789abcdef"
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
