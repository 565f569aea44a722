package own_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/latelab/latelab/lab/internal/study/dataset/datasettest"
	"github.com/latelab/latelab/lab/internal/study/own"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// The rows are ann's and bo's at 180 s and 300 s. Her first event comes at 200 s, 80 s after its window.
const (
	log  = "who,t,a\nbo,10,11\nann,70,200\nbo,130,131\nann,140,141\ncy,400,400\n"
	keys = "window: 1m\nwatermarks: [0, 2m]\nschedules: {s: {test: {from: 1970-01-01T00:03, to: 1970-01-01T00:05, every: 2m}}}"
)

func column[A arrow.Array](r arrow.Record, name string) A {
	return r.Column(r.Schema().FieldIndices(name)[0]).(A)
}

// counting counts each entity's events whose time in a column is not after the cutoff. It leaves out so many rows.
func counting(by string, leftOut int) own.Func {
	return func(_ context.Context, rows arrow.Record, sources map[string]arrow.Record) (arrow.Record, error) {
		events := sources["events"]
		keys, times := column[*array.LargeString](events, "who"), column[*array.Timestamp](events, by)
		entities, cutoffs := column[*array.LargeString](rows, "entity"), column[*array.Timestamp](rows, "cutoff")
		whole := arrow.PrimitiveTypes.Int64
		b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "row", Type: whole}, {Name: "n", Type: whole}}, nil))
		for row := leftOut; row < entities.Len(); row++ {
			var n int64
			for i := range keys.Len() {
				if keys.Value(i) == entities.Value(row) && times.IsValid(i) && times.Value(i) <= cutoffs.Value(row) {
					n++
				}
			}
			b.Field(0).(*array.Int64Builder).Append(column[*array.Int64](rows, "row").Value(row))
			b.Field(1).(*array.Int64Builder).Append(n)
		}
		return b.NewRecord(), nil
	}
}

func served(t *testing.T, code own.Func) (string, error) {
	r, err := runner.Load(t.Context(), runner.Options{Options: datasettest.Options(t, keys, log, 0), Features: code})
	if err != nil {
		return "", err
	}
	defer r.Close()
	var seen []string
	err = r.Visit(t.Context(), []world.ID{{}}, serve.Order{}, func(at runner.Place, p *serve.Pipeline) error {
		seen = append(seen, fmt.Sprint(r.Study.Policies[at.Policy].Name, at.Schedule.Test.With(p.Test)))
		return nil
	})
	return strings.Join(seen, " "), err
}

func TestCodeSeesWhatEachPipelineKnows(t *testing.T) {
	const want = "kept[1 2 2 2] kept[2 2 2 2] dropped[1 1 2 2] dropped[2 2 2 2]"
	if got, err := served(t, counting("known_at", 0)); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCodeThatWouldMisleadIsRefused(t *testing.T) {
	for want, code := range map[string]own.Func{"ignores known_at": counting("event_time", 0), "returned 3 of the 4 rows": counting("known_at", 1)} {
		if _, err := served(t, code); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
