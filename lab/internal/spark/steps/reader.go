package steps

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/latelab/latelab/internal/pieces"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// pieceBytes is how much of a stretch is gathered before it is read.
const pieceBytes = 64 << 20

// A piece is some rows of a log, ready for one pass.
type piece struct {
	dataset.Piece
	feed     *feed.Source
	before   int64         // rows, in the log
	versions *spill.Sorter // the notes of a log with changes
}

// onPieces makes a step of work on each piece of a log, which returns how many rows it has read.
func onPieces(name string, do func(context.Context, *cluster.Task, *logBrief, piece) (rows int64, err error)) cluster.Step[logBrief] {
	return cluster.Step[logBrief]{Name: name, Do: func(ctx context.Context, t *cluster.Task, b logBrief) error {
		source, err := openSource(t, b.Source)
		if err != nil {
			return err
		}
		options := source.Options()
		options.Jobs = 1
		open, err := eventlog.Pieces.Opener(b.Plan, options)
		if err != nil {
			return err
		}
		notes := map[string]*spill.Sorter{}
		for _, topic := range []string{arrivalNotes, repeatNotes, versionNotes} {
			if notes[topic], err = sorter(t, topic); err != nil {
				return err
			}
			defer notes[topic].Close()
		}
		b.Feed.Spec.Fail = func(key string, err error) error { return source.Study.Errorf(key, "%w", err) }
		r := &reader{logBrief: &b, key: source.Key, read: func(rows pieces.Piece) (int64, error) {
			log, err := open(ctx, rows)
			if err != nil {
				return 0, err
			}
			defer log.Close() //nolint:errcheck // only read
			f, err := b.Feed.Open(log, notes[arrivalNotes], notes[repeatNotes])
			if err != nil {
				return 0, err
			}
			return do(ctx, t, &b, piece{source.Piece(f), f, rows.Before, notes[versionNotes]})
		}}
		return r.readAll(t)
	}}
}

// A reader makes a task's rows into pieces.
type reader struct {
	*logBrief
	key  string // of the log, in the study
	read func(pieces.Piece) (rows int64, err error)

	stretch *stretch
	held    []arrow.Record
	bytes   int
}

func (r *reader) readAll(t *cluster.Task) error {
	if r.Stretches == nil {
		return r.readGroups(t)
	}
	if err := r.readRows(t.Rows); err != nil {
		return err
	}
	for _, held := range t.In.Messages("rows") {
		rows, err := ipc.NewReader(held.Reader())
		if err == nil {
			err = r.readRows(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readGroups(t *cluster.Task) error {
	if t.In.Messages("posted") == nil { // the log has no rows
		return nil
	}
	own, err := posted[[]pieces.Piece](t)
	for k := 0; err == nil && k < len(own); k++ {
		var rows int64
		if rows, err = r.read(own[k]); err == nil && rows != own[k].Rows {
			err = changed(r.key)
		}
	}
	return err
}

// eachStretch shows each some rows of one stretch at a time, with about how many bytes they have.
func (b *logBrief) eachStretch(all *ipc.Reader, each func(s *stretch, rows arrow.Record, bytes int) error) error {
	if all == nil {
		return nil
	}
	for all.Next() {
		record, bytes := all.Record(), 0
		for _, column := range record.Columns() {
			bytes += int(column.Data().SizeInBytes())
		}
		ids := record.Column(0).(*array.Int64).Int64Values()
		for from, to := 0, 0; from < len(ids); from = to {
			for to < len(ids) && ids[to] == ids[from] {
				to++
			}
			s := b.Stretches[ids[from]]
			if s == nil {
				return changed(b.Feed.Spec.Section)
			}
			if err := each(s, record.NewSlice(int64(from), int64(to)), bytes*(to-from)/len(ids)); err != nil {
				return err
			}
		}
	}
	return all.Err()
}

func (r *reader) readRows(all *ipc.Reader) error {
	err := r.eachStretch(all, func(s *stretch, rows arrow.Record, bytes int) (err error) {
		if s != r.stretch {
			err = r.endStretch()
		} else if r.bytes >= pieceBytes {
			err = r.readHeld()
		}
		r.stretch, r.bytes = s, r.bytes+bytes
		r.held = append(r.held, array.NewRecord(arrow.NewSchema(rows.Schema().Fields()[1:], nil), rows.Columns()[1:], rows.NumRows()))
		return err
	})
	if err != nil {
		return err
	}
	return r.endStretch()
}

// endStretch makes sure that a stretch had the rows that were counted, or later rows would have wrong numbers.
func (r *reader) endStretch() error {
	if r.held == nil {
		return nil
	}
	switch err := r.readHeld(); {
	case err != nil, r.stretch.Next.Before == r.stretch.End:
		return err
	case r.ofText():
		return fmt.Errorf("%s does not have one row on each line, so Spark cannot cut it into pieces: a value may hold a line break, or a line a comment. Save it as Parquet",
			text.Plain(r.Plan.Files[r.stretch.Next.File]))
	}
	return changed(r.key)
}

func changed(key string) error {
	return fmt.Errorf("%s gave Spark other rows than when they were counted: pass a copy that does not change", key)
}

func (r *reader) ofText() bool { return r.Plan.Format == "csv" || r.Plan.Format == "jsonl" }

// readHeld reads the rows in hand as one piece.
func (r *reader) readHeld() error {
	next := r.stretch.Next
	for _, rows := range r.held {
		r.stretch.Next.InFile += rows.NumRows()
	}
	if next.Records = r.held; r.ofText() {
		next.Records, next.Text = nil, joinLines(r.held)
	}
	r.held, r.bytes = nil, 0
	rows, err := r.read(next)
	r.stretch.Next.Before += rows
	return err
}

func joinLines(records []arrow.Record) (text []byte) {
	for _, rows := range records {
		lines := rows.Column(0).(interface{ Value(int) []byte })
		for i := range int(rows.NumRows()) {
			text = append(append(text, lines.Value(i)...), '\n')
		}
	}
	return text
}

// holdStep sends each stretch as it is to the part that will also get the notes on its rows.
var holdStep = cluster.Step[logBrief]{Name: "hold rows", Do: func(_ context.Context, t *cluster.Task, b logBrief) error {
	var (
		current *stretch
		stream  *ipc.Writer
	)
	end := func() error { return nil }
	err := b.eachStretch(t.Rows, func(s *stretch, rows arrow.Record, _ int) error {
		if s != current {
			if err := end(); err != nil {
				return err
			}
			draft := t.Out.Draft(partOf(b.Firsts, s.Next.Before), "rows", s.Number)
			current, stream = s, ipc.NewWriter(draft, ipc.WithSchema(rows.Schema()))
			end = func() error { return cmp.Or(stream.Close(), draft.Close()) }
		}
		return stream.Write(rows)
	})
	return cmp.Or(err, end())
}}
