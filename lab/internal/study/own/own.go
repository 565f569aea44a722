// Package own has the user's own code build a study's rows. latelab says when
// each event becomes known, and the code answers with each row's features.
//
// Nothing is known of what the code does, so it is tried before it is trusted: see check.go.
package own

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
)

// A Func is the user's code. It gets rows and each source's events, and returns the column row and the features.
type Func func(ctx context.Context, rows arrow.Record, events map[string]arrow.Record) (arrow.Record, error)

// A Sight is one source as a pipeline sees it. The zero one is the truth.
type Sight struct {
	KnownAt []int64 // by event: the first cutoff that counts it
	Stamps  []int64 // by event: the time that it claims; nil if that is its own
	Moments []int64 // by cutoff: the moment that the row served then describes; nil if that is the cutoff
}

// Rows are some rising rows of a frame, with their features one row after another.
type Rows struct {
	Index  []int32
	Values []float64
}

// A Builder asks the user's code for rows, one request at a time.
type Builder struct {
	// Names are those of the features. Texts holds the texts that each one's values stand for, or nil for numbers.
	Names []string
	Texts [][]string
	// Passed names the columns of the rows that the code only handed back.
	Passed []string

	code    Func
	study   *study.Study
	given   []dataset.Field
	sources []*source
	scales  []float64 // the mean size of each feature

	mu     sync.Mutex
	frames map[*frame.Frame]*table
}

// A table is a frame with its true features.
type table struct {
	*frame.Frame
	columns []column
	truth   []float64
	// byEntity says whether a row takes only the events of its own entity, in the sources that share that.
	byEntity *bool
	// takesOthers says that some row was seen to take those of another.
	takesOthers bool
}

// New asks for the true rows of some frames, of which the first is tested, and checks the code. The data must be in memory.
func New(ctx context.Context, code Func, s *study.Study, d *dataset.Data, frames []*frame.Frame, progress func(stage string, done, total int64)) (*Builder, error) {
	b := &Builder{code: code, study: s, given: d.Own.Given, frames: map[*frame.Frame]*table{}}
	for _, lookup := range s.Lookups() {
		source, err := newSource(s, d, lookup)
		if err != nil {
			return nil, err
		}
		b.sources = append(b.sources, source)
	}
	var answers []*answer
	for k, f := range frames {
		progress("building true rows", int64(k), int64(len(frames)))
		t, err := b.newTable(f)
		if err != nil {
			return nil, err
		}
		a, err := b.ask(ctx, request{table: t, rows: rank.Identity(f.Len())})
		if err != nil {
			return nil, err
		}
		answers, b.frames[f] = append(answers, a), t
	}
	b.learnKinds(answers)
	for k, f := range frames {
		var err error
		if b.frames[f].truth, err = b.values(answers[k]); err != nil {
			return nil, err
		}
	}
	progress("checking your features", 0, 0)
	b.learnScales(b.frames[frames[0]])
	if err := b.check(ctx, b.frames[frames[0]]); err != nil {
		return nil, err
	}
	return b, b.checkKey(ctx, b.frames[frames[0]])
}

// Truth returns the true features of all of a frame's rows.
func (b *Builder) Truth(ctx context.Context, f *frame.Frame) ([]float64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.frames[f]; t != nil {
		return t.truth, nil
	}
	t, err := b.newTable(f)
	if err != nil {
		return nil, err
	}
	if t.truth, err = b.build(ctx, request{table: t, rows: rank.Identity(f.Len())}); err == nil {
		b.frames[f] = t
	}
	return t.truth, err
}

// Serve returns the rows that differ from a frame's truth, when the sources are
// seen so. With bySource, it also returns those that would if each in turn were never late.
func (b *Builder) Serve(ctx context.Context, f *frame.Frame, sights []Sight, bySource bool) (served Rows, withTrue []Rows, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.frames[f]
	reached, err := b.reached(ctx, t, sights)
	if err != nil {
		return served, nil, err
	}
	reachedBut := func(but int) (rows []int32) {
		for row := range int32(t.Len()) {
			for k := range reached {
				if k != but && reached[k][row] {
					rows = append(rows, row)
					break
				}
			}
		}
		return rows
	}
	rows := reachedBut(-1)
	values, err := b.build(ctx, request{table: t, rows: rows, sights: sights})
	if err != nil {
		return served, nil, err
	}
	served = b.changed(t, rows, values)
	for k := 0; bySource && k < len(sights); k++ {
		r := request{table: t, rows: slices.DeleteFunc(reachedBut(k), func(row int32) bool { return !reached[k][row] }), sights: slices.Clone(sights)}
		r.sights[k] = Sight{}
		values, err := b.build(ctx, r)
		if err != nil {
			return served, nil, err
		}
		withTrue = append(withTrue, b.merge(b.changed(t, r.rows, values), served, reached[k]))
	}
	return served, withTrue, nil
}

// merge returns the rows that were built anew, and those served before that are not marked.
func (b *Builder) merge(anew, served Rows, marked []bool) (all Rows) {
	width, k := len(b.Names), 0
	for i := 0; i < len(served.Index) || k < len(anew.Index); {
		switch {
		case k < len(anew.Index) && (i == len(served.Index) || anew.Index[k] < served.Index[i]):
			all.Index, all.Values = append(all.Index, anew.Index[k]), append(all.Values, anew.Values[k*width:][:width]...)
			k++
		case marked[served.Index[i]]:
			i++
		default:
			all.Index, all.Values = append(all.Index, served.Index[i]), append(all.Values, served.Values[i*width:][:width]...)
			i++
		}
	}
	return all
}

// changed keeps the rows that differ from the truth. A value that differs by rounding alone is made the true one.
func (b *Builder) changed(t *table, rows []int32, values []float64) (out Rows) {
	width := len(b.Names)
	for k, row := range rows {
		got, differs := values[k*width:][:width], false
		for feature, truth := range t.truth[int(row)*width:][:width] {
			if b.same(feature, got[feature], truth) {
				got[feature] = truth
			} else {
				differs = true
			}
		}
		if differs {
			out.Index, out.Values = append(out.Index, row), append(out.Values, got...)
		}
	}
	return out
}

// same reports whether two values agree, but for the order in which an engine adds things up.
func (b *Builder) same(feature int, x, y float64) bool {
	const noise, exact = 1e-11, 1 << 53
	if whole := x == math.Trunc(x) && y == math.Trunc(y); whole && math.Abs(y) < exact || math.IsInf(y, 0) {
		return x == y
	}
	return features.Same(x, y) || math.Abs(x-y) <= noise*max(math.Abs(y), b.scales[feature])
}

func (b *Builder) learnScales(t *table) {
	b.scales = make([]float64, len(b.Names))
	for at, v := range t.truth {
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			b.scales[at%len(b.Names)] += math.Abs(v) / float64(t.Len())
		}
	}
}

// build returns the features of a request's rows.
func (b *Builder) build(ctx context.Context, r request) ([]float64, error) {
	if len(r.rows) == 0 {
		return nil, nil
	}
	a, err := b.ask(ctx, r)
	if err != nil {
		return nil, err
	}
	return b.values(a)
}
