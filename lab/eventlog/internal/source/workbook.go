package source

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/cell"
)

// workbookTable reads those sheets of a workbook that hold the log.
type workbookTable struct {
	book   *book
	name   string
	sheets []*sheet
}

type sheet struct {
	name, part string
	hidden     bool
	header
	firstRow int64 // the number of the first row below the header
	rows     int64 // estimated
}

func openWorkbook(in *input, s Settings) (Table, error) {
	b, sheets, err := openBook(in)
	if err != nil {
		return nil, err
	}
	if s.Sheet != "" {
		at := Position(sheetNames(sheets), s.Sheet)
		if at < 0 {
			return nil, fmt.Errorf("it has no sheet %q; %s", s.Sheet, text.Suggest(s.Sheet, sheetNames(sheets)))
		}
		sheets, sheets[at].hidden = sheets[at:at+1], false
	}
	var filled []*sheet
	for _, sh := range sheets {
		if err := b.readHeader(sh); err == nil {
			filled = append(filled, sh)
		} else if !errors.Is(err, ErrEmpty) {
			return nil, fmt.Errorf("in sheet %q, %w", sh.name, err)
		}
	}
	t := &workbookTable{book: b, name: in.name}
	if t.sheets, err = chooseSheets(filled); err != nil {
		return nil, err
	}
	in.remarks = append(in.remarks, t.remarks(filled)...)
	return t, nil
}

func sheetNames(sheets []*sheet) []string {
	names := make([]string, len(sheets))
	for i, s := range sheets {
		names[i] = s.name
	}
	return names
}

// chooseSheets takes the longest visible sheet and those with the same
// columns. Others may be a cover or notes, if they are much shorter.
func chooseSheets(sheets []*sheet) ([]*sheet, error) {
	if len(sheets) == 0 {
		return nil, ErrEmpty
	}
	visible := slices.DeleteFunc(slices.Clone(sheets), func(s *sheet) bool { return s.hidden })
	if len(visible) == 0 {
		visible = sheets
	}
	size := func(s *sheet) int64 { return s.rows * int64(len(s.names)) }
	longest := slices.MaxFunc(visible, func(a, b *sheet) int { return int(size(a) - size(b)) })
	var chosen []*sheet
	for _, s := range sheets {
		switch alike := isAlike(s.names, longest.names); {
		case s.hidden && !longest.hidden && alike:
			return nil, fmt.Errorf("its hidden sheet %q has the columns of %q; show it to read both, or name one with %s", s.name, longest.name, Way("sheet", "NAME"))
		case s.hidden && !longest.hidden:
		case len(s.names) == len(longest.names) && !slices.Contains(positions(s.names, longest.names), -1):
			chosen = append(chosen, s)
		case alike || 4*size(s) > size(longest):
			return nil, fmt.Errorf("its sheets %q and %q have different columns; name one with %s", longest.name, s.name, Way("sheet", "NAME"))
		}
	}
	return chosen, nil
}

func (t *workbookTable) remarks(filled []*sheet) (remarks []Cases) {
	if len(t.sheets) > 1 {
		remarks = append(remarks, Noted("", t.name, "the sheets %s have the same columns, and were read one after the other", text.List(sheetNames(t.sheets), "and")))
	}
	for _, s := range filled {
		if slices.Contains(t.sheets, s) {
			remarks = append(remarks, s.remarks(t.place(s))...)
		} else {
			remarks = append(remarks, Noted("", t.name, "sheet %q has other columns, and was passed over", s.name))
		}
	}
	return remarks
}

func (t *workbookTable) place(s *sheet) string { return fmt.Sprintf("%s sheet %q", t.name, s.name) }

func (b *book) readHeader(s *sheet) error {
	r, err := b.openSheet(s)
	if err != nil {
		return err
	}
	var rows [][]string
	var numbers []int64
	for len(rows) < sniffRows {
		if err = r.next(); err != nil {
			break
		}
		row := make([]string, r.columns[len(r.columns)-1]+1)
		for i, column := range r.columns {
			row[column] = string(cell.Trim(r.cells.Bytes(i)))
		}
		rows, numbers = append(rows, row), append(numbers, r.number)
	}
	if s.rows = int64(len(rows)); err == nil {
		s.rows = s.rows * r.size / r.decoder.InputOffset()
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	if s.header, err = findHeader(rows); err != nil {
		return err
	}
	if s.rows -= int64(s.skip); s.skip > 0 {
		s.firstRow = numbers[s.skip-1] + 1
	}
	return nil
}

func (t *workbookTable) Fields() ([]string, error) { return t.sheets[0].names, nil }

func (t *workbookTable) Rows() (rows int64) {
	for _, s := range t.sheets {
		rows += s.rows
	}
	return rows
}

func (t *workbookTable) Split(r *Request, add func(Job) error) error {
	for _, s := range t.sheets {
		err := add(func(c *Chunk, emit func() error) error {
			if err := t.read(s, positions(s.names, r.Names), c, emit); err != nil {
				return fmt.Errorf("in sheet %q, %w", s.name, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *workbookTable) read(s *sheet, wanted []int, c *Chunk, emit func() error) error {
	const rowsPerChunk = 2048
	r, err := t.book.openSheet(s)
	for err == nil {
		columns := c.begin(t.place(s)+" row", 0, len(wanted))
		for c.Len < rowsPerChunk {
			if err = r.next(); err != nil {
				break
			}
			if r.number >= s.firstRow {
				r.addRow(s, wanted, columns, c)
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		copy(c.Columns, columns)
		if err := emit(); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (r *sheetReader) addRow(s *sheet, wanted []int, columns []Vector, c *Chunk) {
	place := func() string { return fmt.Sprint(c.Places.Prefix, " ", r.number) }
	if r.isHeader(s.written) {
		c.remark(repeatedHeader(place()))
		return
	}
	unsaved := false
	for i, column := range wanted {
		at, ok := slices.BinarySearch(r.columns, column)
		if !ok {
			continue
		}
		if columns[i].addBytes(r.cells.Bytes(at), r.cells.Marks[at]); slices.Contains(r.unsaved, column) {
			unsaved = true
		}
	}
	if unsaved {
		c.breakRow(r.cells.Data, "a formula has no saved result, which a spreadsheet gives it when it saves the workbook")
	}
	c.endRow(r.number)
}

func (r *sheetReader) isHeader(names []string) bool {
	for i, column := range r.columns {
		if column >= len(names) || strings.TrimSpace(string(r.cells.Bytes(i))) != names[column] {
			return false
		}
	}
	return r.columns[len(r.columns)-1] == len(names)-1
}
