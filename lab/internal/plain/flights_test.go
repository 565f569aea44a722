package plain

import (
	"context"
	"go/build"
	"math"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study"
)

func TestImportsNothingThatItChecks(t *testing.T) {
	checked := []string{"dataset", "frame", "world", "serve", "judge", "inspect", "runner", "features", "policies", "metrics"}
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, imported := range pkg.Imports {
		if slices.Contains(checked, path.Base(imported)) {
			t.Errorf("the plain way imports %s", imported)
		}
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// flights returns the first seed of the study of flights, with its rows' ids as their segments.
func flights(t *testing.T, kind, file string) *trial {
	s := must(study.Read(testenv.Shared(t, "flights", "study.yaml")))(t)
	s.Model, s.Draws = &study.Model{Kind: kind, Path: testenv.Shared(t, "flights", file)}, new(0)
	s.Segment = study.Columns{s.Rows.ID}
	must(0, s.Resolve(nil))(t)
	d := &data{Input: Input{
		Study: s, Memory: 1 << 30, Redraws: func(int) func(int, int) int { return nil },
		Open: func(ctx context.Context, _ string, file study.Source) (*eventlog.Log, error) {
			return eventlog.Open(ctx, file.Path, file.Options())
		},
	}}
	t.Cleanup(d.close)
	return must(must(d.prepare(t.Context()))(t)[0].newTrial(t.Context(), 0, 0))(t)
}

// expected returns the rows of a file of expected values by a column of text, with their numbers by name.
func expected(t *testing.T, file string, by string) (keys []string, rows []map[string]float64) {
	log := must(eventlog.Open(t.Context(), []string{testenv.Shared(t, "flights", "expected", file)}, eventlog.Options{}))(t)
	defer log.Close() //nolint:errcheck // only read
	numbers := slices.DeleteFunc(log.Columns(), func(c eventlog.Column) bool { return c.Kind != eventlog.Number })
	must(log.Scan(t.Context(), append(slices.Clone(numbers), eventlog.Column{Name: by, Kind: eventlog.Text}), func(b *eventlog.Batch) error {
		codes, texts := b.Texts(len(numbers))
		for i := range b.Len() {
			row := map[string]float64{}
			for c, column := range numbers {
				row[column.Name] = b.Numbers(c)[i]
			}
			keys, rows = append(keys, texts[codes[i]]), append(rows, row)
		}
		return nil
	}))(t)
	return keys, rows
}

func TestTrueRowsOfFlights(t *testing.T) {
	ids, want := expected(t, "true_rows.parquet", "flight")
	for kind, file := range map[string]string{"lightgbm": "lightgbm.txt", "xgboost": "xgboost.json"} {
		tr := flights(t, kind, file)
		names := tr.Study.Features.Names()
		for i, id := range ids {
			row := tr.lines[key{file: segmentsFile, line: id}][0]
			got := map[string]float64{kind: tr.truth.scores[row]}
			for k, name := range names {
				got[name] = tr.test.truth.values[row*len(names)+k]
			}
			for name, value := range got {
				if wanted, ok := want[i][name]; !ok || !same(value, wanted) && !(math.Abs(value-wanted) <= 1e-6) {
					t.Fatalf("%s of flight %s is %v, want %v", name, id, value, want[i])
				}
			}
		}
	}
}

func TestPipelinesOfFlights(t *testing.T) {
	policies, want := expected(t, "summary.csv", "policy")
	tr := flights(t, "lightgbm", "lightgbm.txt")
	tr.segment = nil
	tr.findLines()
	must(0, parallel.New(0).Each(t.Context(), len(want), func(i int) error {
		watermark := study.Duration(time.Duration(want[i]["watermark_s"]) * time.Second)
		got, err := tr.measure(t.Context(), study.Policy{Kind: policies[i]}, watermark)
		for _, column := range []string{"rows", "rows_differ", "metric_true", "metric_change"} {
			if value := got.get(key{summaryFile, "", column}); !(math.Abs(value-want[i][column]) <= 1e-5) {
				t.Errorf("%s of %s at %s is %v, want %v", column, policies[i], watermark, value, want[i][column])
			}
		}
		return err
	}))(t)
}
