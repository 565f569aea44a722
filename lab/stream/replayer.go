package stream

import (
	"cmp"
	"math"
	"path/filepath"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream/internal/advice"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A replayer is one job's run, with the files and the accounts that it fills.
type replayer struct {
	in  *events.Input
	job policies.Job
	trial
	folder string
	run    *events.Run
	tables *tables      // nil if none are wanted
	blame  *columnBlame // nil if the columns are not searched

	rows      *feed.Rows // in hand
	lostByKey []int64
	value     results.ValueLoss
	// held has the verdicts on rows that were no longer in hand, because they had waited in a backlog or in an earlier stage.
	held map[int64][]verdict
}

// A verdict is what became of an event that was not on time.
type verdict struct {
	fate            policies.Fate
	reason          string
	time, watermark int64
}

func (r *replayer) start(job policies.Job, o Options) (err error) {
	r.job = job
	hooks := policies.Hooks{CompareWindows: true, Refused: func(row int64, fate policies.Fate, watermark int64) {
		r.hold(row, verdict{fate, "window_closed", eventlog.NoTime, watermark})
	}}
	if !o.NoTables {
		r.tables = &tables{in: r.in, job: job}
		if err := r.tables.create(filepath.Join(o.Dir, r.folder), o.format(), &hooks); err != nil {
			return err
		}
	}
	if r.run, err = r.in.Start(job, hooks); err == nil {
		r.run.Late = r.late
	}
	return err
}

func (r *replayer) take(rows *feed.Rows, c *events.Chunk) error {
	r.rows = rows
	if r.job.Value != "" || r.blame != nil || r.in.Untimed() > 0 {
		r.count(c)
	}
	return cmp.Or(r.run.Take(c), r.tables.err())
}

// count adds up a chunk's values, and lists the events that lack a time.
func (r *replayer) count(c *events.Chunk) {
	for i := range c.Events {
		e, from := &c.Events[i], &c.Origins[i]
		if e.Filtered || from.Side != policies.Left {
			continue
		}
		if !math.IsNaN(e.Value) {
			r.value.Total += e.Value
		}
		r.blame.see(r.rows, int(from.Index))
		if e.Time != eventlog.NoTime {
			continue
		}
		v := verdict{policies.Discarded, "no_arrival_time", eventlog.NoTime, eventlog.NoTime}
		if r.rows.Times[from.Index] == eventlog.NoTime {
			v.reason = "no_event_time"
		}
		r.lose(e)
		r.list(r.rows, int(from.Index), v)
	}
}

func (r *replayer) lose(e *policies.Event) {
	if !math.IsNaN(e.Value) {
		r.value.Lost += e.Value
	}
}

func (r *replayer) late(e *policies.Event, from events.Origin, fate policies.Fate, watermark int64) {
	if fate >= policies.PartlyLost && from.Side == policies.Left {
		for int(e.Key) >= len(r.lostByKey) {
			r.lostByKey = append(r.lostByKey, 0)
		}
		r.lostByKey[e.Key]++
		r.lose(e)
	}
	if fate < policies.Discarded && !r.tables.listsAccepted() && (fate < policies.PartlyLost || r.blame == nil) {
		return
	}
	switch v := (verdict{fate, r.reason(e, fate), e.Time, watermark}); {
	case from.Side == policies.Right:
		r.tables.listRight(e, from.Row, v)
	case from.Index < 0:
		r.hold(from.Row, v)
	default:
		r.list(r.rows, int(from.Index), v)
	}
}

func (r *replayer) reason(e *policies.Event, fate policies.Fate) string {
	switch {
	case fate == policies.SetAside && e.NullKey && r.job.Traits().SkipsNullKeys && !r.job.Joins():
		return "null_key"
	case fate == policies.SetAside:
		return "too_far_ahead"
	case fate == policies.Discarded && (r.job.Joins() || r.job.Deduplicates()):
		return "too_late"
	case fate == policies.Discarded:
		return "window_closed"
	case fate == policies.PartlyLost:
		return "some_windows_closed"
	}
	return "behind_watermark"
}

func (r *replayer) hold(row int64, v verdict) {
	if r.tables != nil || r.blame != nil {
		r.held[row] = append(r.held[row], v)
	}
}

func (r *replayer) list(rows *feed.Rows, i int, v verdict) {
	if v.fate >= policies.PartlyLost {
		r.blame.seeLost(rows, i)
	}
	r.tables.list(rows, i, v)
}

func (r *replayer) listHeld(rows *feed.Rows) error {
	for i := range rows.Len {
		for _, v := range r.held[rows.Row(i)] {
			if v.time == eventlog.NoTime {
				v.time = rows.Times[i]
			}
			r.list(rows, i, v)
		}
	}
	return r.tables.err()
}

func (r *replayer) finish() (results.Replayed, error) {
	r.rows = nil
	j, err := r.run.Finish()
	j.Folder, j.Rival = r.folder, r.rival
	if r.job.Staged() {
		r.value = results.ValueLoss{Lost: j.Windows.LostSum, Total: j.Windows.TrueSum}
	}
	if r.job.Value != "" && r.job.Windowed() {
		j.Value = &results.ValueLoss{Lost: significant(r.value.Lost), Total: significant(r.value.Total)}
	}
	j.Causes = advice.Explain(r.in, j, r.lostByKey)
	return j, err
}

func (r *replayer) close() error {
	r.run.Close()
	return r.tables.close()
}
