package events

import (
	"cmp"
	"context"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
)

// A merger puts the right log's events among the left log's, by micro-batch and
// then by arrival. Of two that arrive together, the left one comes first,
// unless both are rows of one log, whose order they then keep.
type merger struct {
	Sink
	ctx context.Context
	in  *Input

	oneLog bool
	right  *player
	next   int // in the player's chunk
	ended  bool

	keys   []int32 // the joint number of each left key
	merged Chunk
	latest int64 // arrival
}

func (m *merger) Take(rows *feed.Rows, left *Chunk) error {
	for _, key := range m.in.left.Texts(m.in.left.key)[len(m.keys):] {
		m.keys = append(m.keys, m.in.joinKeys.Code(key))
	}
	for i, e := range left.Events {
		if e.Time != eventlog.NoTime {
			if err := m.takeRight(rows, e, left.Origins[i].Row); err != nil {
				return err
			}
		}
		e.Key = m.keys[e.Key] // its Group keeps the left log's own number
		if err := m.add(rows, e, left.Origins[i]); err != nil {
			return err
		}
	}
	return m.flush(rows)
}

// takeRight adds the events of the right log that come before one of the left.
func (m *merger) takeRight(rows *feed.Rows, left policies.Event, leftRow int64) error {
	for !m.ended {
		if m.next == len(m.right.Events) {
			more, err := m.right.next()
			if err != nil {
				return err
			}
			m.next, m.ended = 0, !more
			continue
		}
		e, from := m.right.Events[m.next], m.right.Origins[m.next]
		order := cmp.Or(cmp.Compare(e.Batch, left.Batch), cmp.Compare(e.Arrival, left.Arrival))
		if order > 0 || order == 0 && (!m.oneLog || from.Row >= leftRow) {
			break
		}
		if err := m.add(rows, e, from); err != nil {
			return err
		}
		m.next++
	}
	return nil
}

func (m *merger) add(rows *feed.Rows, e policies.Event, from Origin) error {
	if e.Time != eventlog.NoTime { // the two logs' batches may overlap in time, but the clock never goes back
		m.latest = max(m.latest, e.Arrival)
		e.Arrival = m.latest
	}
	if m.merged.add(e, from); len(m.merged.Events) < chunkSize {
		return nil
	}
	return m.flush(rows)
}

func (m *merger) flush(rows *feed.Rows) error {
	defer m.merged.clear()
	if err := m.ctx.Err(); err != nil {
		return err
	}
	return m.Sink.Take(rows, &m.merged)
}

// finish adds the events of the right log that follow the whole left one.
func (m *merger) finish() error {
	if err := m.takeRight(nil, policies.Event{Batch: span.Never}, 0); err != nil {
		return err
	}
	return m.flush(nil)
}
