// Package pieces holds the plain values with which a log is read by many workers.
// The reading itself is in package eventlog.
package pieces

import (
	"errors"

	"github.com/apache/arrow/go/v17/arrow"
)

// ErrFormat is the error for a log that cannot be read in pieces.
var ErrFormat = errors.New("a cluster is given only plain files of Parquet, CSV or JSON Lines")

// A Plan says what to read of a log.
type Plan struct {
	// Format is parquet, csv or jsonl. It is empty, and there are no files, if the log is a table of the cluster's own.
	Format  string
	Files   []string
	Rows    int64    // as the files of Parquet state them
	Columns []string // a nested field has a dotted name
	// Learned is how the log's values are spelled, as its first rows show.
	Learned []byte
	// Groups holds the rows of each row group of each file, if workers can open the files themselves.
	Groups [][]int64
}

// A Piece is some rows that follow each other in one of a plan's files.
type Piece struct {
	File int
	// Before counts the rows before it in the log, and InFile the rows or lines before it in the file.
	Before, InFile int64

	// One of these is set.
	Rows    int64 // of whole row groups, to read from the file
	Records []arrow.Record
	Text    []byte // whole lines
}
