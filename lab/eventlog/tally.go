package eventlog

import (
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/csvrow"
	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
	"github.com/latelab/latelab/results"
)

// A Tally is the account of a scan.
type Tally struct {
	// Rows counts the rows read, bad ones included.
	Rows int64
	// Bad lists the rows that were skipped under Options.AllowBadRows.
	Bad []BadRow
	// Notes say what was inferred or passed over, and Doubts what may mislead.
	Notes  []string
	Doubts results.Doubts
}

// A BadRow is a row with a value that cannot be read.
type BadRow struct {
	Row    int64  // position in the log, from 0
	Place  string // such as "events.csv line 17"
	Column string // empty if the row could not be cut into values
	Value  string // then this is the whole row
	Reason string
}

// A ValueError ends a scan at a row that cannot be read.
type ValueError struct {
	BadRow
	wayOut string
}

// Error names the place, the value, the cause and the way out.
func (e *ValueError) Error() string { return e.describe() + "; " + e.wayOut }

// describe words the fault, with a long value cut short.
func (r BadRow) describe() string {
	value := r.Value
	if len(value) > 80 {
		value = strings.ToValidUTF8(value[:80], "") + "…"
	}
	if r.Column == "" {
		return fmt.Sprintf("%s: %s: %s", r.Place, r.Reason, text.Plain(value))
	}
	return fmt.Sprintf("%s, column %q: %q %s", r.Place, r.Column, value, r.Reason)
}

// SaveBad lists the bad rows, if there are any, in rejects_unreadable.csv in dir.
func (t Tally) SaveBad(dir string) error {
	if len(t.Bad) == 0 {
		return nil
	}
	return folder.WriteFile(filepath.Join(dir, "rejects_unreadable.csv"), t.writeBad)
}

func (t Tally) writeBad(w io.Writer) error {
	lines := []byte("row,place,column,value,reason\n")
	for _, r := range t.Bad {
		lines = csvrow.Append(lines, []string{strconv.FormatInt(r.Row, 10), text.Cell(r.Place), text.Cell(r.Column), text.Cell(r.Value), r.Reason})
	}
	_, err := w.Write(lines)
	return err
}

// word adds the remarks, and a warning of any bad rows, as sentences.
func (t *Tally) word(remarks []source.Cases) {
	for _, r := range remarks {
		if d := r.Total(); d.Code != "" {
			t.Doubts = append(t.Doubts, d)
		} else {
			t.Notes = append(t.Notes, d.Sentence)
		}
	}
	if len(t.Bad) > 0 {
		t.Doubts = append(t.Doubts, results.WarnBadRows.Doubt("skipped %s of %s; the first is %s", text.Plural(len(t.Bad), "bad row"), text.Count(t.Rows), t.Bad[0].describe()))
	}
}
