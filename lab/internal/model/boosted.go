package model

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/internal/model/boost"
)

// A Trainer fits boosted trees to one table, once for each seed.
type Trainer struct {
	set    func() (*boost.Set, error)
	pool   *parallel.Pool
	models sync.Map // seed → func() (Model, error)
}

// NewTrainer returns a trainer for the rows of t, served these features.
func NewTrainer(t *Table, values []float64, pool *parallel.Pool) *Trainer {
	return &Trainer{pool: pool, set: sync.OnceValues(func() (*boost.Set, error) {
		x := All(t, values).matrix()
		return boost.Prepare(boost.Data{X: x, Width: len(x) / t.Len(), Y: t.Label})
	})}
}

// Train returns the model of a seed.
func (tr *Trainer) Train(ctx context.Context, seed int) (Model, error) {
	train, _ := tr.models.LoadOrStore(seed, sync.OnceValues(func() (Model, error) {
		set, err := tr.set()
		if err != nil {
			return nil, err
		}
		trees, err := set.Train(ctx, seed)
		return boosted{trees, tr.pool}, err
	}))
	return train.(func() (Model, error))()
}

// Trainers lets schedules and studies with the same training rows share their
// models. The zero value is ready, for one goroutine.
type Trainers struct {
	known map[[sha256.Size]byte]*Trainer
}

// For is [NewTrainer], or the trainer that was made for the same rows before.
func (ts *Trainers) For(t *Table, values []float64, pool *parallel.Pool) *Trainer {
	h := sha256.New()
	h.Write(arrow.Float64Traits.CastToBytes([]float64{float64(t.Len())}))
	h.Write(arrow.Float64Traits.CastToBytes(t.Label))
	h.Write(arrow.Float64Traits.CastToBytes(All(t, values).matrix()))
	key := [sha256.Size]byte(h.Sum(nil))
	if ts.known == nil {
		ts.known = map[[sha256.Size]byte]*Trainer{}
	}
	if ts.known[key] == nil {
		ts.known[key] = NewTrainer(t, values, pool)
	}
	return ts.known[key]
}

type boosted struct {
	trees *boost.Model
	pool  *parallel.Pool
}

func (m boosted) Score(ctx context.Context, rows Rows, scores []float64) error {
	return inChunks(ctx, m.pool, 8192, rows, scores, func(rows Rows, scores []float64) error {
		m.trees.Score(rows.matrix(), scores)
		return nil
	})
}

// matrix returns each row's features followed by its inputs. A text stands as
// its place in alphabetical order, and a time as Unix seconds.
func (r Rows) matrix() []float64 {
	inputs := r.Table.Inputs
	if len(inputs) == 0 {
		return r.Values
	}
	width := r.width()
	x := make([]float64, 0, len(r.Index)*(width+len(inputs)))
	for k, row := range r.Index {
		x = append(x, r.Values[k*width:][:width]...)
		for i := range inputs {
			x = append(x, inputs[i].number(int(row)))
		}
	}
	return x
}
