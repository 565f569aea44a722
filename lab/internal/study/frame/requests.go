package frame

import (
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// byKey is rows by a key, and then by time. Keys[k] has Rows[Start[k]:Start[k+1]].
type byKey struct {
	Keys  []string // sorted
	Start []int32
	Rows  []int32
}

// Requests are the rows that a lookup asks one shard about, by key and then by time.
// Keys[k] has those from Start[k] to Start[k+1].
type Requests struct {
	Keys  []string
	Start []int32

	Rows   []int32 // each one's place in the frame
	Time   []int64
	Cutoff []int32 // nil until the frame has cutoffs
	LogRow []int64 // as in a [Frame]
	// Own holds the rows' own columns, if a feature of the lookup compares events with them.
	Own []model.Column
}

// KeyOf returns the key by which a lookup finds a row's events.
func (f *Frame) KeyOf(l study.Lookup, row int32) string {
	if len(l.Ours) == 0 {
		return ""
	}
	if f.study.IsEntity(l) {
		return f.Entities[f.Entity[row]]
	}
	return f.Columns.Texts(dataset.KeyField(l.Ours...)).At(int(row))
}

// Requests returns the rows that a lookup asks a shard about.
func (f *Frame) Requests(l study.Lookup, shard *dataset.Shard) Requests {
	all := f.byKey(l)
	from, to := shard.Range(all.Keys)
	some := Requests{Keys: all.Keys[from:to], Rows: all.Rows[all.Start[from]:all.Start[to]]}
	some.Time, some.Cutoff = rank.Gather(f.Time, some.Rows), rank.Gather(f.Cutoff, some.Rows)
	some.LogRow = rank.Gather(f.LogRow, some.Rows)
	if slices.ContainsFunc(l.Features, func(k int) bool { return f.study.Features[k].Value.RowWhere() != nil }) {
		some.Own = pick(f.Own, some.Rows)
	}
	for _, start := range all.Start[from : to+1] {
		some.Start = append(some.Start, start-all.Start[from])
	}
	return some
}

func (f *Frame) byKey(l study.Lookup) *byKey {
	f.mu.Lock()
	defer f.mu.Unlock()
	field := dataset.KeyField(l.Ours...)
	if known := f.keyed[field]; known != nil {
		return known
	}
	var r byKey
	if f.study.IsEntity(l) {
		entities := dataset.Texts{Of: slices.Clone(f.Entity), Names: f.Entities}
		entities.Alphabetize()
		r.Keys = entities.Names
		r.Rows, r.Start = rank.Group(entities.Of, len(r.Keys))
	} else {
		keys := &dataset.Texts{Of: make([]int32, f.Len()), Names: []string{""}}
		if len(l.Ours) > 0 {
			keys = f.Columns.Texts(field)
		}
		byTime := rank.By(f.Time, nil)
		order, start := rank.Group(rank.Gather(keys.Of, byTime), len(keys.Names))
		r = byKey{keys.Names, start, rank.Gather(byTime, order)}
	}
	if f.keyed == nil {
		f.keyed = map[dataset.Field]*byKey{}
	}
	f.keyed[field] = &r
	return &r
}

// Match keeps the rows whose key has events. Its keys are those of the events.
func (r Requests) Match(e *dataset.Events) Requests {
	kept, start := make([]int32, 0, len(r.Rows)), make([]int32, 1, len(e.Key.Names)+1)
	k := 0
	for _, key := range e.Key.Names {
		for k < len(r.Keys) && r.Keys[k] < key {
			k++
		}
		if k < len(r.Keys) && r.Keys[k] == key && !e.Index.Null(key) {
			for i := r.Start[k]; i < r.Start[k+1]; i++ {
				kept = append(kept, i)
			}
		}
		start = append(start, int32(len(kept)))
	}
	if r.Keys, r.Start = e.Key.Names, start; len(kept) < len(r.Rows) {
		r.Rows, r.Time, r.Cutoff = rank.Gather(r.Rows, kept), rank.Gather(r.Time, kept), rank.Gather(r.Cutoff, kept)
		r.LogRow, r.Own = rank.Gather(r.LogRow, kept), pick(r.Own, kept)
	}
	return r
}
