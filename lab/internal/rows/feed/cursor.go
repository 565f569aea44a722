package feed

import (
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/rows/spill"
)

// A RowCursor steps through what an earlier pass noted of some rows, beside a later
// pass. A note's key is its row, as [spill.AppendInt] writes it.
type RowCursor struct {
	*spill.Reader
	row int64 // of the current note
}

// NewRowCursor returns nil if there are no notes.
func NewRowCursor(notes *spill.Sorter) (*RowCursor, error) {
	if notes == nil {
		return nil, nil
	}
	reader, err := notes.Read()
	return &RowCursor{Reader: reader, row: -1}, err
}

// Reach moves on to the note of a row, and reports whether it has one.
func (c *RowCursor) Reach(row int64) bool {
	for c.row < row {
		if c.Next() {
			c.row = spill.Int(c.Key())
		} else {
			c.row = span.Never
		}
	}
	return c.row == row
}

// Err returns the failure that ended the notes early, if one did. It is nil for a nil cursor.
func (c *RowCursor) Err() error {
	if c == nil {
		return nil
	}
	return c.Reader.Err()
}
