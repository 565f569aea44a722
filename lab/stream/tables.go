package stream

import (
	"cmp"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/lab/stream/internal/out"
	"github.com/latelab/latelab/policies"
)

// listedAccepted is the most rows in late_accepted. In Kafka Streams any event
// that is out of order belongs there, which may be most of a log.
const listedAccepted = 10_000

// tables are the files that have a row for each result, or each late event, of one job.
// Those that the job does not have are nil. A nil *tables writes nothing.
type tables struct {
	in  *events.Input
	job policies.Job

	rows, windows, wrong      *out.File // rows is pairs or sent
	results                   *out.Relay[parcel]
	late, lateRight, accepted *out.File

	batched, perTask, valued bool // which columns they have
	acceptedLate, listed     int  // events that belong in accepted, and those that are in it
}

// create starts the files in dir, and sets the hooks that fill them.
func (t *tables) create(dir, format string, hooks *policies.Hooks) (err error) {
	job, source := t.job, t.in.Source()
	t.batched, t.valued = job.Traits().Batched, job.Value != "" && job.Windowed()
	t.perTask = job.Traits().Tasks() && source.Partition != feed.None
	why := []table.Column{{Name: "row", Kind: table.Int}, {Name: "reason", Kind: table.Text}, {Name: "watermark", Kind: table.Time}}
	start := func(name string, columns []table.Column) (file *out.File) {
		if err == nil {
			file, err = out.Create(dir, name, format, columns...)
		}
		return file
	}
	switch {
	case job.Joins():
		t.rows, hooks.Pair = start("pairs", t.rowColumns("left_row", "right_row")), t.writePair
		t.lateRight = start("late_right", append([]table.Column{{Name: "key", Kind: table.Text}, {Name: "event_time", Kind: table.Time}}, why...))
	case job.Deduplicates():
		t.rows, hooks.Sent = start("sent", t.rowColumns("row")), t.writeSent
	}
	if t.valued {
		t.wrong, hooks.Wrong = start("wrong", wrongColumns()), t.writeWrong
		why = append(why, table.Column{Name: "window_start", Kind: table.Time}, table.Column{Name: "window_end", Kind: table.Time})
	}
	t.late, t.accepted = start("late", source.Header(why...)), start("late_accepted", source.Header(why...))
	if job.Windowed() {
		t.windows, hooks.Result = start("windows", t.windowColumns()), t.emit
	}
	if err == nil && job.Windowed() {
		t.results = out.NewRelay(t.writeResults)
	}
	return err
}

func (t *tables) rowColumns(rows ...string) (columns []table.Column) {
	for _, name := range rows {
		columns = append(columns, table.Column{Name: name, Kind: table.Int})
	}
	columns = append(columns, table.Column{Name: "key", Kind: table.Text}, table.Column{Name: "emitted_at", Kind: table.Time}, table.Column{Name: "cause", Kind: table.Text})
	if t.batched {
		columns = append(columns, table.Column{Name: "batch", Kind: table.Int})
	}
	return columns
}

func (t *tables) writePair(p policies.Pair) {
	t.rows.Int(p.Left)
	if p.Right == policies.NoRow {
		t.rows.Null()
	} else {
		t.rows.Int(p.Right)
	}
	t.endRow(p.Key, p.At, p.Cause, p.Batch)
}

func (t *tables) writeSent(s policies.Sent) {
	t.rows.Int(s.Row)
	t.endRow(s.Key, s.At, s.Cause, s.Batch)
}

func (t *tables) endRow(key int32, at int64, cause policies.Cause, batch int64) {
	t.rows.Text(t.in.Keys()[key])
	t.rows.Time(at)
	t.rows.Text(string(cause))
	if t.batched {
		t.rows.Int(batch)
	}
	t.rows.End()
}

// listsAccepted counts an event that was late and still taken, and reports whether its table has room for it.
func (t *tables) listsAccepted() bool {
	if t == nil {
		return false
	}
	t.acceptedLate++
	return t.acceptedLate <= listedAccepted
}

// list notes an event of the left log that was not on time.
func (t *tables) list(rows *feed.Rows, i int, v verdict) {
	if t == nil || v.fate < policies.Discarded && t.listed == listedAccepted {
		return
	}
	file := t.late
	if v.fate < policies.Discarded {
		file, t.listed = t.accepted, t.listed+1
	}
	file.Carry(t.in.Source(), rows, i)
	writeVerdict(file, rows.Row(i), v)
	if start, end := eventlog.NoTime, eventlog.NoTime; t.valued {
		if v.time != eventlog.NoTime {
			start, end = t.job.WindowOf(v.time)
		}
		file.Time(start)
		file.Time(end)
	}
	file.End()
}

// listRight notes a row of the right log, if the job refused it.
func (t *tables) listRight(e *policies.Event, row int64, v verdict) {
	if t != nil && v.fate >= policies.Discarded {
		t.lateRight.Text(t.in.Keys()[e.Key])
		t.lateRight.Time(e.Time)
		writeVerdict(t.lateRight, row, v)
		t.lateRight.End()
	}
}

func writeVerdict(f *out.File, row int64, v verdict) {
	f.Int(row)
	f.Text(v.reason)
	f.Time(v.watermark)
}

// err returns the first failure to write so far.
func (t *tables) err() error {
	if t == nil {
		return nil
	}
	err := cmp.Or(t.late.Err(), t.accepted.Err(), t.lateRight.Err(), t.rows.Err())
	if t.results != nil { // another goroutine has the windows
		return cmp.Or(err, t.results.Err())
	}
	return err
}

func (t *tables) close() (err error) {
	if t == nil {
		return nil
	}
	if t.results != nil {
		t.label(t.results.Parcel)
		err = t.results.Close()
	}
	return cmp.Or(err, t.rows.Close(), t.windows.Close(), t.wrong.Close(), t.late.Close(), t.lateRight.Close(), t.accepted.Close())
}
