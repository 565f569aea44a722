package program

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/model"
)

// A Scorer gets one stream of rows, and gives one of scores, with a batch for each batch.
type Scorer struct {
	process
	rows   *ipc.Writer
	scores *ipc.Reader
}

// NewScorer returns a scorer that a shell command starts.
func NewScorer(command string, timeout time.Duration) *Scorer {
	return &Scorer{process: process{command: command, timeout: timeout, what: "scorer", request: "batch", flag: "--scorer-timeout"}}
}

// Score sends a batch of rows and returns their scores. Calls come one at a time.
func (s *Scorer) Score(ctx context.Context, rows arrow.Record) (scores []float64, err error) {
	send := func() error {
		if s.rows == nil {
			s.rows = ipc.NewWriter(s.stdin, ipc.WithSchema(rows.Schema()))
			s.end = s.rows.Close
		}
		return s.rows.Write(rows)
	}
	err = s.ask(ctx, send, func() (err error) {
		scores, err = s.receive(int(rows.NumRows()))
		return err
	})
	return scores, err
}

func (s *Scorer) receive(rows int) (scores []float64, err error) {
	if s.scores == nil {
		if err := s.expectMessage(); err != nil {
			return nil, err
		}
		if s.scores, err = ipc.NewReader(s.stdout); err != nil {
			return nil, fmt.Errorf("did not write an Arrow IPC stream: %w", err)
		}
	}
	if err := s.expectMessage(); err != nil {
		return nil, err
	}
	if !s.scores.Next() {
		return nil, fmt.Errorf("broke off its Arrow stream: %w", cmp.Or(s.scores.Err(), io.EOF))
	}
	record, column := s.scores.Record(), 0
	switch named := record.Schema().FieldIndices("score"); {
	case len(named) > 0:
		column = named[0]
	case record.NumCols() != 1:
		return nil, fmt.Errorf("answered with %s: give one, or name one of them score", text.Plural(record.NumCols(), "column"))
	}
	if got := record.NumRows(); int(got) != rows {
		return nil, fmt.Errorf("answered %s with %s: it must give one batch for each batch, with a score for each row", text.Plural(rows, "row"), text.Plural(got, "score"))
	}
	return numbers(record.Column(column))
}

func numbers(column arrow.Array) ([]float64, error) {
	if !slices.Contains([]arrow.Type{arrow.FLOAT64, arrow.FLOAT32, arrow.INT64, arrow.INT32}, column.DataType().ID()) {
		return nil, fmt.Errorf("answered with scores of type %s: give float64", column.DataType())
	}
	value, scores := model.NumberReader(column), make([]float64, column.Len())
	for i := range scores {
		scores[i] = value(i)
	}
	return scores, nil
}
