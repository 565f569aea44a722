package eventlog_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

type sheet struct {
	name string
	rows [][]any
}

func TestWorkbooks(t *testing.T) {
	at := time.Date(2026, 3, 28, 18, 8, 23, 0, time.UTC)
	header := []any{"id", "at", "n"}
	march := sheet{"March", [][]any{{"Payments"}, {}, header, {7, at, 1.5}, {}, {"b", 46109.75, "2,5"}}}
	april := sheet{"April", [][]any{{"N", "ID", "AT"}, {3, "c", "2026-04-01"}}}
	const marchRows = "7|2026-03-28T18:08:23Z|1.5 b|2026-03-28T18:00:00Z|2.5"
	dates := sheet{"More", [][]any{header, {"c", at, 1}}}
	for _, c := range []struct {
		name       string
		sheets     []sheet
		change     func(*excelize.File) error
		rows, says string
		options
	}{
		{name: "two sheets", sheets: []sheet{march, april}, rows: marchRows + " c|2026-04-01T00:00:00Z|3", says: "the sheets March and April have the same columns"},
		{name: "one named", sheets: []sheet{march, april}, rows: "c|2026-04-01T00:00:00Z|3", options: options{Sheet: "april"}},
		{name: "misnamed", sheets: []sheet{march, april}, says: `did you mean "April"?`, options: options{Sheet: "Apirl"}},
		{name: "a cover", sheets: []sheet{{"Notes", [][]any{{"Read me"}}}, dates}, rows: "c|2026-03-28T18:08:23Z|1", says: `sheet "Notes" has other columns`},
		{name: "rivals", sheets: []sheet{dates, {"Other", [][]any{{"x", "y"}, {1, 2}}}}, says: "name one with --sheet NAME"},
		{name: "hidden", sheets: []sheet{april, dates}, change: func(f *excelize.File) error { return f.SetSheetVisible("April", false) }, says: `its hidden sheet "April" has the columns of "More"`},
		{name: "a short sheet with one more column", sheets: []sheet{{"Long", append([][]any{header}, slices.Repeat(dates.rows[1:], 9)...)}, {"Short", [][]any{append(header, "x"), {"d", at, 1, 2}}}}, says: "name one with --sheet NAME"},
		{name: "unsaved formula", sheets: []sheet{dates}, change: func(f *excelize.File) error {
			return errors.Join(f.SetCellFormula("More", "C2", "1+1"), f.UpdateLinkedValue())
		}, says: "a formula has no saved result"},
		{name: "1904", sheets: []sheet{dates}, rows: "c|2030-03-29T18:08:23Z|1",
			change: func(f *excelize.File) error {
				return f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})
			}},
		{name: "padded id", sheets: []sheet{{"S", [][]any{header, {7, at, 1}}}}, rows: "007|2026-03-28T18:08:23Z|1", change: func(f *excelize.File) error {
			style, _ := f.NewStyle(&excelize.Style{CustomNumFmt: new("000")})
			return f.SetCellStyle("S", "A2", "A2", style)
		}},
		{name: "bad cell", sheets: []sheet{{"S", [][]any{header, {}, {"a", at, "#DIV/0!"}}}}, says: `sheet "S" row 3, column "n": "#DIV/0!" is not a number`},
	} {
		book := excelize.NewFile()
		for _, s := range c.sheets {
			_, err := book.NewSheet(s.name)
			check(t, err)
			for i, row := range s.rows {
				check(t, book.SetSheetRow(s.name, fmt.Sprint("A", i+1), &row))
			}
		}
		if c.change != nil {
			check(t, c.change(book))
		}
		path := filepath.Join(t.TempDir(), "log.xlsx")
		check(t, book.SaveAs(path))
		rows, tally, err := read(t, path, "id at:time n:number", c.options)
		if got, says := strings.Join(rows, " "), said(tally, err); got != c.rows || !strings.Contains(says, c.says) {
			t.Errorf("%s: got %q and %q", c.name, got, says)
		}
	}
}
