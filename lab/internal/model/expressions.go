package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/expression"
	"github.com/latelab/latelab/lab/internal/study"
)

// A program is an expression that makes a number of a row.
type program struct {
	*expression.Program
	places []int // of its names, among the features followed by the columns
}

func (d *Definition) compile(key string, e *expression.Expression, features []string, t *Table, columns []Column) (program, error) {
	p, kinds := program{places: make([]int, len(e.Names))}, make([]eventlog.Kind, len(e.Names))
	var err error
	for k, name := range e.Names {
		if p.places[k], err = d.place(name, features, columns); err != nil {
			return p, d.study.Errorf(key, "%w", err)
		}
		kinds[k] = d.kindAt(p.places[k], t, columns)
	}
	if p.Program, err = e.Compile(kinds, d.study.Zone()); err != nil {
		return p, d.study.Errorf(key, "%w", err)
	}
	if p.Kind == eventlog.Text || p.Kind == eventlog.Time {
		return p, d.study.Errorf(key, "it gives %v, where a number is needed", p.Kind)
	}
	return p, nil
}

func (d *Definition) kindAt(place int, t *Table, columns []Column) eventlog.Kind {
	if place < len(d.study.Features) {
		return t.featureKind(place)
	}
	return columns[place-len(d.study.Features)].Kind
}

func (p program) args(rows Rows, columns []Column) []*expression.Vector {
	args := make([]*expression.Vector, len(p.places))
	for k, place := range p.places {
		args[k] = new(rows.column(place, columns).Vector)
	}
	return args
}

type formula struct {
	program
	pool *parallel.Pool
}

func (d *Definition) parseFormula() (err error) {
	const key = "model.score"
	if d.formula, err = expression.Parse(d.study.Model.Score); err != nil {
		return d.study.Errorf(key, "%w", err)
	}
	for _, name := range d.formula.Names {
		if err := d.find(key, name, d.study.Features.Names(), &d.Asked, "a feature or an input"); err != nil {
			return err
		}
	}
	return nil
}

func (m *formula) Score(ctx context.Context, rows Rows, scores []float64) error {
	return inChunks(ctx, m.pool, 4096, rows, scores, func(rows Rows, scores []float64) error {
		err := m.Eval(m.args(rows, rows.Table.Inputs), len(scores), nil, &expression.Vector{Numbers: scores})
		if at, ok := errors.AsType[expression.RowError](err); ok {
			return fmt.Errorf("model.score, for %s: %w", rows.Table.Describe(rows.Index[at.Row]), err)
		}
		return err
	})
}

// visible lists the features that the k-th may use: every aggregate, and the expressions above it.
func (d *Definition) visible(k int) (names []string) {
	for i, f := range d.study.Features {
		if i < k || f.Value.Expr == "" {
			names = append(names, f.Name)
		}
	}
	return names
}

func exprKey(f study.Named[study.Feature]) string { return "features." + f.Name + ".expr" }

func (d *Definition) parseFeatures() (err error) {
	d.exprs = make([]*expression.Expression, len(d.study.Features))
	for k, f := range d.study.Features {
		if err := d.noteCompared(f); err != nil {
			return err
		}
		if f.Value.Expr == "" {
			continue
		}
		if d.exprs[k], err = expression.Parse(f.Value.Expr); err != nil {
			return d.study.Errorf(exprKey(f), "%w", err)
		}
		for _, name := range d.exprs[k].Names {
			if err := d.find(exprKey(f), name, d.visible(k), &d.Own, "an earlier feature, an aggregate or a column of the row"); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteCompared notes the columns of the row that a feature's where names.
func (d *Definition) noteCompared(f study.Named[study.Feature]) error {
	where := f.Value.RowWhere()
	for k := 0; where != nil && k < len(where.Names); k++ {
		if name, ofRow := strings.CutPrefix(where.Names[k], expression.OfRow); ofRow {
			if err := d.find("features."+f.Name+".where", name, nil, &d.Own, "a column that the scored row has when it is served"); err != nil {
				return err
			}
		}
	}
	return nil
}

// Derived works out the features that are expressions. It is safe for concurrent use.
type Derived struct{ features []derivedFeature }

type derivedFeature struct {
	program
	study.Feature
	place int
	// needsRow says that the feature is missing where the row has no event. That
	// is so where a study has one source and key, and it uses no column of the row.
	needsRow bool
}

// Derived prepares the expr features for rows like those of t.
func (d *Definition) Derived(t *Table) (*Derived, error) {
	x, width := &Derived{}, len(d.exprs)
	oneLookup, readsRow := len(d.study.Lookups()) == 1, make([]bool, width)
	for k, f := range d.study.Features {
		if d.exprs[k] == nil {
			continue
		}
		p, err := d.compile(exprKey(f), d.exprs[k], d.visible(k), t, t.Own)
		if err != nil {
			return nil, err
		}
		readsRow[k] = slices.ContainsFunc(p.places, func(place int) bool { return place >= width || readsRow[place] })
		x.features = append(x.features, derivedFeature{p, f.Value, k, oneLookup && !readsRow[k]})
	}
	return x, nil
}

// Apply fills in the expr features of rows, whose aggregates are set. found says
// of each whether it has any event. What cannot be worked out, such as a division
// by zero, is NaN.
func (x *Derived) Apply(rows Rows, found []bool) {
	const chunk = 4096
	if len(x.features) == 0 {
		return
	}
	width, results := rows.width(), make([]float64, min(chunk, len(found)))
	for from := 0; from < len(found); from += chunk {
		part := rows.slice(from, min(from+chunk, len(found)))
		for _, f := range x.features {
			f.Numbers(f.args(part, rows.Table.Own), results[:len(part.Index)])
			finisher := Aggregate(f.Feature, nil)
			for i, v := range results[:len(part.Index)] {
				if math.IsInf(v, 0) || f.needsRow && !found[from+i] {
					v = math.NaN()
				}
				part.Values[i*width+f.place] = finisher.Finish(v)
			}
		}
	}
}
