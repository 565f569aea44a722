package model

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
)

// ScoreFunc is the user's model: it gives one score for each row of a record.
type ScoreFunc func(ctx context.Context, rows arrow.Record) ([]float64, error)

type scorer struct {
	mu       sync.Mutex
	score    ScoreFunc
	features []string
	checked  bool
}

// NewScorer returns a model that hands rows to score, one record at a time.
func NewScorer(score ScoreFunc, features []string) Model {
	return &scorer{score: score, features: features}
}

func (m *scorer) Score(ctx context.Context, rows Rows, scores []float64) error {
	return inChunks(ctx, nil, 1<<16, rows, scores, func(rows Rows, scores []float64) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if err := m.ask(ctx, rows, scores); err != nil || m.checked {
			return err
		}
		return m.checkEachAlone(ctx, rows, scores)
	})
}

func (m *scorer) ask(ctx context.Context, rows Rows, scores []float64) error {
	record := m.record(rows)
	defer record.Release()
	got, err := m.score(ctx, record)
	if err == nil && len(got) != len(scores) {
		err = fmt.Errorf("the scorer gave %s for %s: it must give one for each", text.Plural(len(got), "score"), text.Plural(len(scores), "row"))
	}
	copy(scores, got)
	return err
}

// checkEachAlone asks again for a few rows, from the lowest score to the highest, in a random
// order. A model that answers in an order of its own, or scales by its batch, then gives other scores.
func (m *scorer) checkEachAlone(ctx context.Context, rows Rows, scores []float64) error {
	const (
		asked = 64
		noise = 0.01 // of the scores' range: half precision rounds otherwise in a batch of another size
	)
	var ranked []int
	for row, score := range scores {
		if !math.IsNaN(score - score) {
			ranked = append(ranked, row)
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
	if len(ranked) == 0 || scores[ranked[0]] == scores[ranked[len(ranked)-1]] {
		return nil
	}
	m.checked = true
	n, again := min(asked, len(ranked)), Rows{Table: rows.Table}
	picked := rand.New(rand.NewPCG(1, 1)).Perm(n)
	for k, step := range picked {
		picked[k] = ranked[step*(len(ranked)-1)/(n-1)]
		one := rows.slice(picked[k], picked[k]+1)
		again.Index, again.Values = append(again.Index, one.Index...), append(again.Values, one.Values...)
	}
	second := make([]float64, n)
	if err := m.ask(ctx, again, second); err != nil {
		return err
	}
	for k, row := range picked {
		if !(math.Abs(second[k]-scores[row]) <= noise*(scores[ranked[len(ranked)-1]]-scores[ranked[0]])) {
			return fmt.Errorf("the model scored %s as %.4g, and among other rows as %.4g: it must answer in the order of the rows, and score each by that row alone",
				rows.Table.Describe(rows.Index[row]), scores[row], second[k])
		}
	}
	return nil
}

// record lays rows out as entity, cutoff, the features and the inputs.
func (m *scorer) record(rows Rows) arrow.Record {
	t := rows.Table
	columns := make([]Column, 2, 2+len(m.features)+len(t.Inputs))
	columns[0].Name, columns[0].Kind, columns[0].Codes, columns[0].Texts = "entity", eventlog.Text, rank.Gather(t.Entity, rows.Index), t.Entities
	columns[1].Name, columns[1].Kind, columns[1].Times = "cutoff", eventlog.Time, rank.Gather(t.Time, rows.Index)
	for k, name := range m.features {
		column := rows.Feature(k)
		column.Name = name
		columns = append(columns, column)
	}
	for _, in := range t.Inputs {
		columns = append(columns, in.Pick(rows.Index))
	}
	fields, arrays := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
	for k, c := range columns {
		if c.Kind == eventlog.Number { // a missing one is NaN, as models expect
			numbers := array.NewFloat64Builder(memory.DefaultAllocator)
			numbers.AppendValues(c.Numbers, nil)
			arrays[k] = numbers.NewArray()
		} else {
			arrays[k] = c.Array()
		}
		fields[k] = arrow.Field{Name: c.Name, Type: arrays[k].DataType(), Nullable: true}
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, int64(len(rows.Index)))
}
