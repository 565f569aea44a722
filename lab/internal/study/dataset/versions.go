package dataset

import (
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
)

// In a log with changes, each row is a version of an event. A version that moves
// its event to another key must also end the older ones, so every key that an
// event ever has gets all of its versions: as copies, where they are not its own.

// The roles that a version may have.
const (
	deletes = 1 << iota
	copied
	last // no later version follows
)

func (x *Index) madeAt() Field { return Field{Name: x.Source.Changes.At, Use: AsTime} }

// Copy reports whether event i only ends an older version, and is counted under another key.
func (e *Events) Copy(i int) bool { return e.role != nil && e.role[i]&copied != 0 }

// Stands reports whether event i is what happened in the end: neither replaced nor deleted.
func (e *Events) Stands(i int) bool { return e.role == nil || e.role[i] == last }

// Changed reports whether any of a key's events is replaced or deleted.
func (e *Events) Changed(key int32) bool {
	from, to := e.Of(key)
	return e.role != nil && slices.ContainsFunc(e.role[from:to], func(role uint8) bool { return role != last })
}

// Replace takes the first cutoff at which a pipeline has each of a key's
// versions, and leaves there the first that counts it. It returns the first that no longer does.
func (e *Events) Replace(key int32, first []int64) (until []int64) {
	from, to := e.Of(key)
	until, next := make([]int64, to-from), span.Never
	for _, k := range slices.Backward(rank.By(e.serial[from:to], nil)) {
		role := e.role[from+int(k)]
		if role&last != 0 {
			next = span.Never
		}
		until[k], next = next, min(next, first[k])
		if role&(deletes|copied) != 0 || first[k] >= until[k] {
			first[k] = span.Never
		}
	}
	return until
}

// Hindsight returns a key's events as they stand in the end.
func (e *Events) Hindsight(key int32) features.History {
	from, to := e.Of(key)
	h := features.History{Times: e.Time[from:to], From: from}
	if e.Changed(key) {
		h.First = slices.Repeat([]int64{span.Always}, to-from)
		e.Replace(key, h.First)
	}
	return h
}

// Truth returns a key's events as a pipeline would have them if nothing were
// late: as they stand in the end or, where the log says when each change was
// made, as they stood at each cutoff.
func (e *Events) Truth(key int32) features.History {
	if e.role == nil || e.Index.Source.Changes.At == "" {
		return e.Hindsight(key)
	}
	from, to := e.Of(key)
	h := features.History{Times: e.Time[from:to], From: from, First: slices.Clone(e.Times(e.Index.madeAt())[from:to])}
	for k, made := range h.First {
		if h.First[k] = span.Add(made, 1); made == eventlog.NoTime {
			h.First[k] = span.Always
		}
	}
	h.Until = e.Replace(key, h.First)
	return h
}
