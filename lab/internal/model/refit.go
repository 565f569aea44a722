package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/latelab/latelab/internal/text"
)

// labelColumn ends every record of a [Refitter]. It is null but in rows that are to be learned from.
const labelColumn = "_label"

// A Refitter is the user's scorer in a study that retrains it. To retrain, it is sent the training
// rows with their labels, and then the rows to score, in one record. So it need keep no model but its own.
type Refitter struct {
	Model
	user *scorer
}

// NewRefitter takes a model that [NewScorer] returned.
func NewRefitter(m Model) Refitter {
	user := m.(*scorer)
	unlabelled := func(ctx context.Context, rows arrow.Record) ([]float64, error) {
		return user.askLabelled(ctx, rows, nil)
	}
	return Refitter{NewScorer(unlabelled, user.features), user}
}

// askLabelled sends rows of which the first have these labels.
func (m *scorer) askLabelled(ctx context.Context, rows arrow.Record, labels []float64) ([]float64, error) {
	builder := array.NewFloat64Builder(memory.DefaultAllocator)
	defer builder.Release()
	builder.AppendValues(labels, nil)
	builder.AppendNulls(int(rows.NumRows()) - len(labels))
	column := builder.NewArray()
	defer column.Release()
	fields := append(rows.Schema().Fields(), arrow.Field{Name: labelColumn, Type: column.DataType(), Nullable: true})
	record := array.NewRecord(arrow.NewSchema(fields, nil), append(slices.Clone(rows.Columns()), column), rows.NumRows())
	defer record.Release()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.score(ctx, record)
}

// Refitted returns the model that the scorer learns from all rows of a table. It is learned anew for each call.
func (r Refitter) Refitted(train Rows) Model { return refitted{r.user, train} }

type refitted struct {
	user  *scorer
	train Rows
}

func (m refitted) Score(ctx context.Context, rows Rows, scores []float64) error {
	first, second := m.user.record(m.train), m.user.record(rows)
	defer first.Release()
	defer second.Release()
	var columns []arrow.Array
	for c := range first.Columns() {
		both, err := array.Concatenate([]arrow.Array{first.Column(c), second.Column(c)}, memory.DefaultAllocator)
		if err != nil {
			return err
		}
		defer both.Release()
		columns = append(columns, both)
	}
	labels := m.train.Table.Label
	record := array.NewRecord(first.Schema(), columns, int64(len(labels)+len(scores)))
	defer record.Release()
	got, err := m.user.askLabelled(ctx, record, labels)
	switch {
	case err != nil:
		return err
	case len(got) != len(labels)+len(scores):
		return fmt.Errorf("the scorer gave %s for %s: it must give one for each", text.Plural(len(got), "score"), text.Plural(record.NumRows(), "row"))
	case slices.ContainsFunc(got[:len(labels)], func(score float64) bool { return !math.IsNaN(score) }):
		return errors.New("the scorer does not retrain: given rows with a " + labelColumn + ", it must learn from them, answer them with null, and score the rest of the batch by what it learned. Or take retrain out of remedies")
	}
	copy(scores, got[len(labels):])
	return nil
}
