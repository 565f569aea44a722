// Package model finishes rows and scores them: it works out the features that
// are expressions, and scores by a formula, by boosted trees, by a saved model
// or by the user's own scorer.
package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/model/saved"
	"github.com/latelab/latelab/lab/internal/rows/expression"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// A Model scores rows, each by itself. It is safe for concurrent use.
type Model interface {
	Score(ctx context.Context, rows Rows, scores []float64) error
}

// inChunks calls score on parts of rows small enough for the processor's cache.
func inChunks(ctx context.Context, pool *parallel.Pool, size int, rows Rows, scores []float64, score func(Rows, []float64) error) error {
	return pool.Each(ctx, (len(scores)+size-1)/size, func(c int) error {
		from, to := c*size, min((c+1)*size, len(scores))
		return score(rows.slice(from, to), scores[from:to])
	})
}

// Aggregate returns what package features needs of an aggregate feature.
func Aggregate(f study.Feature, values features.Column) features.Feature {
	return features.Feature{
		Aggregate: f.Agg, Values: values, Over: f.Over.D(), Ago: f.Ago.D(), Inclusive: f.Inclusive, Last: f.Last, AtRequest: f.AtRequest(), KeepNulls: f.KeepsNulls(),
		In: f.In.D(), HalfLife: f.HalfLife.D(), Percentile: *cmp.Or(f.Percentile, new(0.0)), Round: f.Round, Default: f.Default,
	}
}

// CheckText checks that the study's k-th feature can be text.
func CheckText(s *study.Study, k int) error {
	if f := s.Features[k]; f.Value.Round != nil || f.Value.Default != nil {
		return s.Errorf("features."+f.Name, "%q is text, so round and default mean nothing: take them out, and write %s ?? \"none\" where an expression needs a default", f.Value.Of, f.Name)
	}
	return nil
}

// A Definition holds a study's expressions and its model, before any row is read.
type Definition struct {
	// Own lists the columns of a row that features read, and Asked those that
	// the study's inputs, formula or saved model name. Each has the key that names it.
	Own, Asked study.Ordered[string]
	// File is the saved model, if there is one.
	File *results.File

	study   *study.Study
	columns []string                 // those of a row that may be used
	exprs   []*expression.Expression // by feature; nil for an aggregate
	formula *expression.Expression
	saved   *saved.Model
	inputs  []string // the feature or column for each input of the saved model
}

// Define reads a study's expressions and saved model. columns names those of the
// rows table or, if there is none, of the scored source.
func Define(s *study.Study, columns []string) (*Definition, error) {
	d := &Definition{study: s, columns: usable(s, columns)}
	for _, name := range s.Inputs {
		note(&d.Asked, name, "inputs")
	}
	if err := d.parseFeatures(); err != nil {
		return nil, err
	}
	switch {
	case s.Features == nil: // the user's code has yet to name them
	case s.Model.Saved():
		return d, d.readSaved()
	case s.Model != nil && s.Model.Kind == "formula":
		return d, d.parseFormula()
	}
	return d, nil
}

// Columns lists those of a row that a feature or a model may use.
func (d *Definition) Columns() []string { return d.columns }

// usable leaves out the columns that a served row could not have: its label
// and, at cutoffs, all but its entity.
func usable(s *study.Study, columns []string) []string {
	atCutoffs := slices.ContainsFunc(s.Schedules, func(sc study.Named[study.Schedule]) bool { return !sc.Value.AtEvents() })
	var hidden []string
	switch {
	case s.Rows == nil && atCutoffs:
		return s.RowEntity()
	case s.Labelled() && s.LabelKind() == study.FromRows:
		hidden = []string{s.Rows.Label, s.Label.ArrivalTime}
	case s.Labelled() && s.LabelKind() == study.FromEvent:
		hidden = []string{s.Label.Column, s.Label.ArrivalTime}
	}
	return slices.DeleteFunc(slices.Concat(columns, s.Inputs), func(name string) bool {
		return slices.Contains(hidden, name) && !slices.Contains(s.Inputs, name)
	})
}

func note(columns *study.Ordered[string], name, key string) {
	if !slices.Contains(columns.Names(), name) {
		*columns = append(*columns, study.Named[string]{Name: name, Value: key})
	}
}

// find notes a name that is not among the features in columns, or says that it is unknown.
func (d *Definition) find(key, name string, features []string, columns *study.Ordered[string], what string) error {
	switch {
	case slices.Contains(features, name):
	case slices.Contains(d.columns, name):
		note(columns, name, key)
	default:
		return d.study.Errorf(key, "%q is not %s: %s", name, what, text.Suggest(name, slices.Concat(features, d.columns)))
	}
	return nil
}

// Model returns the study's formula or saved model, for rows like those of t.
// It returns nil for a model of another kind.
func (d *Definition) Model(t *Table, pool *parallel.Pool) (Model, error) {
	switch {
	case d.saved != nil:
		return d.bindSaved(t, pool)
	case d.formula != nil:
		program, err := d.compile("model.score", d.formula, d.study.Features.Names(), t, t.Inputs)
		return &formula{program, pool}, err
	}
	return nil, nil
}

// place returns where a name stands among the study's features followed by the
// columns. Of the features it may be only one of those listed.
func (d *Definition) place(name string, features []string, columns []Column) (int, error) {
	if slices.Contains(features, name) {
		return slices.Index(d.study.Features.Names(), name), nil
	}
	at := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
	if at < 0 {
		return 0, fmt.Errorf("the rows have no column %q", name)
	}
	return len(d.study.Features) + at, nil
}
