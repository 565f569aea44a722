package results

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/csvrow"
	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

const byteOrderMark = "\ufeff"

// A table is one CSV file of a run folder.
type table interface {
	file() string
	// needed reports whether the file must be written, and so whether a run that lacks it is damaged.
	needed() bool
	write(dir string) (rows int, err error)
	// read takes the columns from mayLack on to be empty if they are not there.
	read(dir string, rows int, mayLack string) error
}

// rowsOf is a table with a line for each of rows.
type rowsOf[T any] struct {
	name     string
	rows     *[]T
	columns  func(*T) []column
	extends  bool // adds fields to the rows that an earlier table gave
	optional bool // has no file unless it has rows
}

// A column writes and reads one field of the row that it was made for.
type column struct {
	name   string
	format func() string
	parse  func(cell string) error // nil if the column only repeats what stands elsewhere
}

func (t rowsOf[T]) file() string { return t.name }

func (t rowsOf[T]) needed() bool { return !t.optional || len(*t.rows) > 0 }

func (t rowsOf[T]) write(dir string) (int, error) {
	f, err := os.Create(filepath.Join(dir, t.name))
	if err != nil {
		return 0, err
	}
	var row T
	columns := t.columns(&row)
	record := make([]string, len(columns))
	for i, c := range columns {
		record[i] = c.name
	}
	w := bufio.NewWriter(f)
	put := func() { _, _ = w.Write(csvrow.Append(w.AvailableBuffer(), record)) } // Flush returns any error
	put()
	for _, row = range *t.rows {
		for j, c := range columns {
			record[j] = c.format()
		}
		put()
	}
	return len(*t.rows), cmp.Or(w.Flush(), f.Close())
}

func (t rowsOf[T]) read(dir string, want int, mayLack string) error {
	r, err := openCSV(dir, t.name)
	if err != nil {
		return err
	}
	var row, zero T
	columns := slices.DeleteFunc(t.columns(&row), func(c column) bool { return c.parse == nil })
	places, err := findColumns(r, columns, mayLack)
	if err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	var rows []T
	for {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		if row = zero; t.extends && len(rows) < len(*t.rows) {
			row = (*t.rows)[len(rows)]
		}
		for i, c := range columns {
			if places[i] < 0 {
				_ = c.parse("") // such a column takes an empty cell
			} else if err := c.parse(record[places[i]]); err != nil {
				line, _ := r.FieldPos(places[i])
				return fmt.Errorf("%s line %d, column %s: %.40q %w", t.name, line, c.name, record[places[i]], err)
			}
		}
		rows = append(rows, row)
	}
	if t.extends {
		want = len(*t.rows)
	}
	if len(rows) != want {
		return fmt.Errorf("%s has %s, but was written with %s", t.name, text.Plural(len(rows), "row"), text.Count(want))
	}
	*t.rows = rows
	return nil
}

func openCSV(dir, name string) (*csv.Reader, error) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing", name)
	case err != nil:
		return nil, err
	case !bytes.HasSuffix(data, []byte("\n")):
		return nil, fmt.Errorf("%s ends in the middle of a line", name)
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.Contains(data, []byte("\r\n")) {
		// The reader takes the \r off every \r\n, even inside a quoted name.
		parts := bytes.Split(data, []byte(`"`))
		for quoted := 1; quoted < len(parts); quoted += 2 {
			parts[quoted] = bytes.ReplaceAll(parts[quoted], []byte("\r\n"), []byte("\r\r\n"))
		}
		data = bytes.Join(parts, []byte(`"`))
	}
	return csv.NewReader(bytes.NewReader(data)), nil
}

// findColumns reads the header. Columns that it does not know are from a later
// release, and are passed over.
func findColumns(r *csv.Reader, columns []column, mayLack string) ([]int, error) {
	header, err := r.Read()
	if err != nil {
		return nil, fmt.Errorf("reading its header: %w", err)
	}
	places, needed := make([]int, len(columns)), true
	for i, c := range columns {
		needed = needed && c.name != mayLack
		if places[i] = slices.Index(header, c.name); places[i] < 0 && needed {
			return nil, fmt.Errorf("it has no column %s", c.name)
		}
	}
	return places, nil
}

// agreeing returns columns that, when read, must hold what the row already does.
func agreeing(columns ...column) []column {
	for i, c := range columns {
		columns[i].parse = func(cell string) error {
			before := c.format()
			if err := c.parse(cell); err != nil || c.format() == before {
				return err
			}
			return fmt.Errorf("should be %q, as in the file of the figures", before)
		}
	}
	return columns
}

// blank keeps the place of a column that only format 1 filled.
func blank(name string) column { return column{name: name, format: func() string { return "" }} }

func words(name string, s *string) column {
	return column{name: name, format: func() string { return text.Cell(*s) }, parse: func(cell string) error {
		*s = text.Uncell(cell)
		return nil
	}}
}

func number(name string, x *float64) column {
	return column{name: name, format: func() string { return formatNumber(*x) }, parse: func(cell string) (err error) {
		*x, err = parseNumber(cell)
		return err
	}}
}

// numbers is a list in one cell, in brackets so that a spreadsheet takes it for text.
func numbers(name string, list *[]float64) column {
	format := func() string {
		if len(*list) == 0 {
			return ""
		}
		items := make([]string, len(*list))
		for i, x := range *list {
			if items[i] = formatNumber(x); items[i] == "" {
				items[i] = "nan"
			}
		}
		return "[" + strings.Join(items, " ") + "]"
	}
	return column{name: name, format: format, parse: func(cell string) error {
		*list = nil
		for item := range strings.FieldsSeq(strings.Trim(cell, "[]")) {
			x, err := parseNumber(item)
			if err != nil {
				return errors.New("is not a list of numbers")
			}
			*list = append(*list, x)
		}
		return nil
	}}
}

func count(name string, n *int) column {
	return column{name: name, format: func() string { return strconv.Itoa(*n) }, parse: func(cell string) error {
		x, err := parseNumber(cell)
		if err != nil || x != math.Trunc(x) || x < 0 || x > 1<<53 {
			return errors.New("is not a count")
		}
		*n = int(x)
		return nil
	}}
}

func seconds(name string, d *time.Duration) column {
	return column{name: name, format: func() string { return formatNumber(inSeconds(*d)) }, parse: func(cell string) error {
		x, err := parseNumber(cell)
		if err != nil || math.IsNaN(x) || x < 0 {
			return errors.New("is not a count of seconds")
		}
		*d = span.FromSeconds(x)
		return nil
	}}
}

func flag(name string, b *bool) column {
	return column{name: name, format: func() string { return strconv.FormatBool(*b) }, parse: func(cell string) (err error) {
		if *b, err = strconv.ParseBool(cell); err != nil {
			return errors.New("is neither true nor false")
		}
		return nil
	}}
}

func instant(name string, t *time.Time) column {
	return column{name: name, format: func() string { return t.UTC().Format(time.RFC3339Nano) }, parse: func(cell string) (err error) {
		if *t, err = time.Parse(time.RFC3339, cell); err != nil {
			return errors.New("is not an RFC 3339 time")
		}
		return nil
	}}
}

// inSeconds divides once, where time.Duration's own method adds two rounded
// parts and so can miss the shortest decimal.
func inSeconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// formatNumber gives the fewest digits that read back as x.
func formatNumber(x float64) string {
	switch {
	case math.IsNaN(x):
		return ""
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case x == 0:
		return "0"
	}
	return string(exact.SpellFloat(nil, x, 64))
}

func parseNumber(cell string) (float64, error) {
	if cell == "" {
		return math.NaN(), nil
	}
	x, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return 0, errors.New("is not a number")
	}
	return x, nil
}
