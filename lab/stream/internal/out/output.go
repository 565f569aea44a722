// Package out writes the tables and the summary of an output folder.
package out

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/table"
)

// A File is a table being written into an output folder.
type File struct {
	*table.Writer
	file *eagerFile
	err  error
}

// Create starts the table name.format in dir.
func Create(dir, name, format string, columns ...table.Column) (*File, error) {
	file, err := os.Create(filepath.Join(dir, name+"."+format))
	if err != nil {
		return nil, err
	}
	f := &eagerFile{file: file}
	w, err := table.NewWriter(f, format, columns)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &File{Writer: w, file: f}, nil
}

// End ends a row. Err and Close return the first failure.
func (f *File) End() {
	if err := f.EndRow(); err != nil && f.err == nil {
		f.err = err
	}
}

// Err returns the first failure so far. A nil File has none.
func (f *File) Err() error {
	if f == nil {
		return nil
	}
	return f.err
}

// Close ends the table. It does nothing to a nil File.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	return cmp.Or(f.err, f.Writer.Close(), f.file.Close())
}

// An eagerFile starts its bytes on their way to the disk while more are being
// made, so that committing the folder has little left to wait for.
type eagerFile struct {
	file    *os.File
	pending int
	syncing errgroup.Group
	busy    atomic.Bool
}

func (f *eagerFile) Write(p []byte) (int, error) {
	if f.pending += len(p); f.pending >= 16<<20 && f.busy.CompareAndSwap(false, true) {
		f.pending = 0
		f.syncing.Go(func() error {
			defer f.busy.Store(false)
			return f.file.Sync()
		})
	}
	return f.file.Write(p)
}

func (f *eagerFile) Close() error { return cmp.Or(f.syncing.Wait(), f.file.Close()) }

// Cell writes a value of the log.
func (f *File) Cell(kind eventlog.Kind, c feed.Cell) {
	switch x := math.Float64frombits(c.Bits); {
	case kind == eventlog.Time:
		f.Time(int64(c.Bits))
	case kind == eventlog.Number:
		f.Number(x)
	case kind == eventlog.Exact && c.Bits != 0:
		f.Exact(c.Text)
	case kind == eventlog.Text && c.Bits != 0:
		f.Text(c.Text)
	case kind == eventlog.Bool && !math.IsNaN(x):
		f.Bool(x != 0)
	default:
		f.Null()
	}
}

const summaryName = "summary.json"

// WriteSummary writes summary.json into dir.
func WriteSummary(dir string, summary json.Marshaler) error {
	data, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, summaryName), append(data, '\n'), 0o666)
}

// WrittenBy reports whether dir is the output of a command.
func WrittenBy(command, dir string) bool {
	var label struct {
		Command string `json:"latelab"`
	}
	data, err := os.ReadFile(filepath.Join(dir, summaryName))
	return err == nil && json.Unmarshal(data, &label) == nil && label.Command == command
}

// Carry writes the log's own columns of row i.
func (f *File) Carry(s *feed.Source, rows *feed.Rows, i int) {
	for _, c := range s.Carried {
		f.Cell(rows.Columns[c].Kind, rows.Columns[c].Cell(i))
	}
}
