package eventlog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// ErrChanged is the error for a log whose files are no longer as [Open] found
// them. Every scan of a [Log], and its digest, sees the same bytes or fails
// with it, before any row of other bytes is handed over.
var ErrChanged = store.ErrChanged

// A Kind is what a column's values are read as.
type Kind int

// The kinds. Any column can be read as Text.
const (
	Text Kind = iota
	Number
	Time
	Bool
)

// String names the kind in lower case.
func (k Kind) String() string {
	if k < Text || k > Exact {
		return fmt.Sprint("kind ", int(k))
	}
	return [...]string{"text", "number", "time", "bool", "exact"}[k]
}

// A Column is a name and a kind. A nested field has a dotted name.
type Column struct {
	Name string
	Kind Kind
}

// A Log is an open event log. It is safe for concurrent use.
type Log struct {
	name     string
	set      *source.Set
	options  Options
	settings source.Settings
	stated   habits
	rows     int64

	mu       sync.Mutex
	names    []string
	surveys  map[string]*survey
	inside   inside
	events   []string // the columns of event times
	searched bool     // names has those of every row of every file

	piece *piece // nil unless this is only a piece of a log
	// empties holds, for each file that is read in pieces, the remarks on the empty files before it.
	empties map[int][]source.Cases
}

// Open opens the log that paths make up, in their order. Each is a file, a
// glob, a folder tree, a Delta or Iceberg table, a Spark sink, or "-" for
// standard input. A path that starts with s3:// is read with the AWS variables
// and profiles of the process.
func Open(ctx context.Context, paths []string, o Options) (*Log, error) {
	if len(paths) == 0 {
		return nil, errors.New("no log was named")
	}
	if err := o.Validate(); err != nil {
		return nil, err
	}
	snapshots := strings.Fields(strings.ReplaceAll(o.Snapshot, ",", " "))
	set, err := source.Find(ctx, paths, cmp.Or[io.Reader](o.Stdin, os.Stdin), o.TempDir, snapshots...)
	if err != nil {
		return nil, err
	}
	name := paths[0]
	if name == "-" {
		name = set.Files[0].Name
	}
	if len(paths) > 1 {
		name = fmt.Sprintf("%s and %s more", name, text.Count(len(paths)-1))
	}
	return open(ctx, name, set, o)
}

// FromRecords makes a log of Arrow records that share one schema. They must
// not be released while the log is in use.
func FromRecords(name string, records []arrow.Record, o Options) (*Log, error) {
	file, err := source.Memory(name, records)
	if err != nil {
		return nil, err
	}
	return open(context.Background(), name, &source.Set{Files: []*source.File{file}}, o)
}

func open(ctx context.Context, name string, set *source.Set, o Options) (*Log, error) {
	l := &Log{name: name, set: set, options: o, surveys: map[string]*survey{}}
	var err error
	if l.settings, l.stated, err = o.parse(); err == nil {
		err = l.lookAround(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, set.Close())
	}
	return l, nil
}

// Close removes the log's temporary copy of standard input, if it has one.
func (l *Log) Close() error { return l.set.Close() }

// Name is what messages call the log.
func (l *Log) Name() string { return l.name }

// RowsHint returns the number of rows: exact for records and for up to 16
// Parquet or Arrow files, and otherwise an estimate from the size.
func (l *Log) RowsHint() int64 { return l.rows }

// Snapshot names the version of the table that the log is: a Delta table's
// version, an Iceberg table's snapshot id or the last batch of a Spark sink.
// Several tables' are joined by commas, and a log of plain files has none.
// [Options.Snapshot] takes it, to read the same rows again.
func (l *Log) Snapshot() string { return strings.Join(l.set.Snapshots, ",") }

// Digest returns the size of the log's files and their SHA-256, in hex. For
// several files it is the SHA-256 of their own, each followed by a newline.
// A file in S3 is not fetched for this: its ETag stands for its bytes.
func (l *Log) Digest(ctx context.Context) (size int64, sum string, err error) {
	all := sha256.New()
	for _, file := range l.set.Files {
		var n int64
		if n, sum, err = file.Digest(ctx); err != nil {
			return 0, "", err
		}
		size += n
		fmt.Fprintln(all, sum)
	}
	if len(l.set.Files) > 1 {
		sum = hex.EncodeToString(all.Sum(nil))
	}
	return size, sum, nil
}
