// Package plain recomputes a run the plain way: for every row of every pipeline
// it filters the key's events by the policy's definition, aggregates them from
// nothing, scores all rows and sorts them.
//
// It shares with a run the reader, the delay models, the redraws, expressions
// and the models. It makes its own rows and labels, and shares no policy,
// watermark, aggregate, count or metric. Of the redraws it works out the first two,
// and checks that each interval fits all that were stored.
//
// It holds in memory the events of the keys that it checks. With simulated delays, an
// engine or changes, it holds the times of all events too, and stops if they do not fit.
package plain

import (
	"cmp"
	"context"
	"slices"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
)

// Input is what the plain way starts from.
type Input struct {
	Study *study.Study // resolved
	// Open opens the table that the study names at a key, such as log or rows.
	Open   func(ctx context.Context, key string, file study.Source) (*eventlog.Log, error)
	Scorer model.ScoreFunc
	// Redraws returns how often each redraw picks each of so many blocks.
	Redraws func(blocks int) (weight func(block, draw int) int)
	// Sample, unless it is nil, is all that is looked at.
	Sample *Sample

	Pool     *parallel.Pool
	Memory   float64 // in bytes
	TempDir  string
	Progress func(stage string, done, total int64)
}

// A Sample is some rows, with the keys of all the events that they need.
type Sample struct {
	HasRow func(entity string, time int64) bool
	Keys   map[string]bool
}

func (s *Sample) hasRow(entity string, time int64) bool { return s == nil || s.HasRow(entity, time) }

func (s *Sample) hasKey(key string) bool { return s == nil || s.Keys[key] }

// data is a study's logs and tables.
type data struct {
	Input
	room    *room
	closers []func()

	sources []*source
	scored  *source
	lookups []*lookup
	// lookupOf holds each feature's place in lookups, or −1 for an expression.
	lookupOf []int
	texts    []*column // by feature; nil unless it is text
	// compared holds, by feature, the columns of an event that its where holds against the row.
	compared []map[string]*column

	definition *model.Definition
	scorer     model.Model
	listed     *listing // nil unless the study brings its own rows
	rowColumns
	labels labelling
}

// A lookup finds a row's events in one source.
type lookup struct {
	study.Lookup
	*index
	ours *rowColumn // nil if the row's entity is the key, or there is none
	// These are for each of Features. taken is null for the events that it skips, whatever their values.
	values, taken []*column
}

func (d *data) open(ctx context.Context, key string, file study.Source) (*eventlog.Log, error) {
	log, err := d.Open(ctx, key, file)
	if err == nil {
		d.closers = append(d.closers, func() { _ = log.Close() }) // it was only read
	}
	return log, err
}

func (d *data) blame(key string, err error) error { return d.Study.Errorf(key, "%w", err) }

func (d *data) close() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
}

// load asks for every column that the study needs, and then reads them.
func (d *data) load(ctx context.Context) error {
	d.room = &room{total: d.Memory, workers: d.Pool.Size()}
	for _, e := range d.Study.EventSources() {
		s, err := d.openSource(ctx, e)
		if err != nil {
			return err
		}
		d.sources = append(d.sources, s)
	}
	d.scorer = model.NewScorer(d.Scorer, d.Study.Features.Names())
	d.scored = d.sources[d.Study.ScoredSource()]
	for _, step := range []func(context.Context) error{d.planRows, d.planFeatures, d.planLabels, d.readSources, d.readTables} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *data) planFeatures(ctx context.Context) error {
	features := d.Study.Features
	d.lookupOf, d.texts = slices.Repeat([]int{-1}, len(features)), make([]*column, len(features))
	d.compared = make([]map[string]*column, len(features))
	for _, spec := range d.Study.Lookups() {
		l := d.newLookup(spec)
		for _, k := range spec.Features {
			key, f := "features."+features[k].Name, features[k].Value
			if where := f.RowWhere(); where != nil {
				d.compared[k], f.Where = l.wantCompared(key, where), ""
			}
			l.taken = append(l.taken, l.want(key, asNumber, f.Where))
			values, err := l.wantAggregate(ctx, key, f.Aggregate)
			if err != nil {
				return err
			}
			if l.values, d.lookupOf[k] = append(l.values, values), len(d.lookups); values.form == asText {
				d.texts[k] = values
			}
		}
		d.lookups = append(d.lookups, l)
	}
	return nil
}

func (d *data) newLookup(spec study.Lookup) *lookup {
	l := &lookup{Lookup: spec, index: d.sources[spec.Source].by(spec.Theirs)}
	if len(spec.Ours) > 0 && !d.Study.IsEntity(spec) {
		l.ours = d.wantOfRow("by", asText, spec.Ours...)
	}
	return l
}

// wantAggregate asks for the values that an aggregate takes, which are null for the events that it skips.
func (s *source) wantAggregate(ctx context.Context, key string, a study.Aggregate) (*column, error) {
	form := asNumber
	if a.Counts() || a.Agg == "distinct" {
		form = asHash
	}
	var err error
	if a.Picks() {
		var words bool
		if words, err = s.HoldsWords(ctx, a.Of); words {
			form = asText
		}
	}
	return s.want(key, form, a.Where, a.Of), err
}

func (d *data) readSources(ctx context.Context) error {
	if d.listed == nil || d.borrows || len(d.scored.indexes) == 0 {
		d.scored.by(d.scored.EntityColumns)
	}
	for _, s := range d.sources {
		s.keys = len(s.indexes)
		s.byUnit()
		if err := cmp.Or(s.planWhole(ctx, d), s.Err()); err != nil {
			return err
		}
		if s.whole != nil {
			if err := s.whole.read(ctx, d); err != nil {
				return err
			}
		}
		if err := s.read(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

func (d *data) readTables(ctx context.Context) error {
	for _, table := range []*listing{d.listed, d.labels.table} {
		if table == nil {
			continue
		}
		if err := table.read(ctx, d.room); err != nil {
			return err
		}
	}
	return nil
}
