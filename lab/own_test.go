package lab_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

// A byHand is feature code that counts and sums the events of a key in a window, as a user's loops would.
type byHand struct {
	features []handFeature
	asked    int // rows so far
}

type handFeature struct {
	source, key string
	over        time.Duration
}

func columnOf(record arrow.Record, name string) arrow.Array {
	return record.Column(record.Schema().FieldIndices(name)[0])
}

func timesOf(record arrow.Record, name string) *array.Timestamp {
	return columnOf(record, name).(*array.Timestamp)
}

// answer returns a record of the column row, and of each feature's values.
func answer(rows []int64, names []string, values [][]float64) arrow.Record {
	fields := []arrow.Field{{Name: "row", Type: arrow.PrimitiveTypes.Int64}}
	for _, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	b.Field(0).(*array.Int64Builder).AppendValues(rows, nil)
	for k := range values {
		b.Field(k+1).(*array.Float64Builder).AppendValues(values[k], nil)
	}
	return b.NewRecord()
}

func rowNumbers(rows arrow.Record) []int64 {
	return slices.Clone(columnOf(rows, "row").(*array.Int64).Int64Values())
}

func (h *byHand) build(_ context.Context, rows arrow.Record, sources map[string]arrow.Record) (arrow.Record, error) {
	h.asked += int(rows.NumRows())
	var (
		names  []string
		values [][]float64
	)
	for k, f := range h.features {
		events, cutoffs := sources[f.source], timesOf(rows, "cutoff")
		moments, ours := cutoffs, columnOf(rows, strings.Replace(f.key, "who", "entity", 1))
		if len(sources) > 1 {
			moments = timesOf(rows, f.source+"_cutoff")
		}
		theirs, times, known := columnOf(events, f.key), timesOf(events, "event_time"), timesOf(events, "known_at")
		sums, counts := make([]float64, rows.NumRows()), make([]float64, rows.NumRows())
		for row := range counts {
			counts[row], sums[row] = math.NaN(), math.NaN() // as a store has no row for a key
			for i := range int(events.NumRows()) {
				if known.IsNull(i) || known.Value(i) > cutoffs.Value(row) || ours.IsNull(row) || theirs.IsNull(i) || ours.ValueStr(row) != theirs.ValueStr(i) {
					continue
				}
				if math.IsNaN(counts[row]) {
					counts[row], sums[row] = 0, 0
				}
				if f.over == 0 || int64(moments.Value(row)-times.Value(i)) <= f.over.Microseconds() {
					counts[row], sums[row] = counts[row]+1, sums[row]+float64(columnOf(events, "offset").(*array.Int64).Value(i))
				}
			}
		}
		names, values = append(names, fmt.Sprint("f", k), fmt.Sprint("sum", k)), append(values, counts, sums)
	}
	return answer(rowNumbers(rows), names, values), nil
}

// notWithOwn matches what a random study may have, and own features refuse.
var notWithOwn = regexp.MustCompile(`, changes: \{[^}]*}`)

// TestOwnFeaturesEqualBuiltInOnes holds random studies with feature code to the same with built-in features.
func TestOwnFeaturesEqualBuiltInOnes(t *testing.T) {
	studies, ran := *randomStudies*3/4, 0
	for seed := range uint64(studies) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d, code, yaml := newMaker(seed), &byHand{}, ""
			d.entity, d.arrivals = "who", false
			for k := range 2 {
				f := handFeature{"events", "who", time.Duration(d.IntN(12)) * d.step}
				if d.scoring != "cutoffs" && d.oneIn(3) {
					f.key = "shop"
				}
				keys := only(f.key != "who", ", by: shop") + only(f.over > 0, fmt.Sprintf(", over: %dms", f.over.Milliseconds()))
				if d.sources != nil {
					f.source, keys = d.sources[k], keys+", source: "+d.sources[k]
				}
				code.features, yaml = append(code.features, f), yaml+fmt.Sprintf("  f%d: {agg: count%s}\n  sum%[1]d: {agg: sum, of: offset%[2]s}\n", k, keys)
			}
			drawn := d.study()
			for strings.Contains(drawn, "always there") || d.scoring == "rows" && strings.Contains(drawn, "boosted") { // where the key shop would be an input to only one
				drawn = d.study()
			}
			if strings.Contains(yaml, "by: shop") { // events with equal times and no unit take their draws in the order of their keys
				drawn = strings.ReplaceAll(drawn, ", unit: order", "")
			}
			yaml = regexp.MustCompile(`(?m)^features:\n(  .*\n)+`).ReplaceAllLiteralString(notWithOwn.ReplaceAllString(drawn, ""), "features:\n"+yaml)
			t.Log(yaml)
			s := write(t, t.TempDir(), yaml, d.files()...)
			want, err := s.Run(t.Context(), lab.Options{})
			if err != nil && unusable.MatchString(err.Error()) {
				return
			}
			ran++
			got, ownErr := s.Run(t.Context(), lab.Options{Features: code.build})
			if strings.Contains(yaml, "by: shop") && strings.Contains(fmt.Sprint(ownErr), "depends on the key that it groups them by") {
				return
			}
			sameServedRows(t, must(want, err)(t), must(got, ownErr)(t))
		})
	}
	if 2*ran < studies {
		t.Errorf("only %d of %d random studies could run", ran, studies)
	}
}

func sameServedRows(t *testing.T, want, got *results.Run) {
	t.Helper()
	figures := func(run *results.Run) (all [][]float64) {
		for _, s := range run.Summary {
			all = append(all, []float64{s.RowsDiffer, s.MetricTrue, s.MetricChange, s.FinalRowsDiffer, s.FinalMetricChange, s.WaitP99S})
		}
		for _, f := range run.Features {
			all = append(all, []float64{f.DifferShare, f.MeanError, f.RepairedChange})
		}
		for _, s := range run.PerSource {
			all = append(all, []float64{s.RowsDiffer, s.MetricChange})
		}
		for _, r := range run.Remedies {
			all = append(all, []float64{r.Gain})
		}
		return all
	}
	if diff := cmp.Diff(figures(want), figures(got), cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("own features give other figures:\n%s", diff)
	}
}

// busyLog has 2,000 events of 200 entities, of which only those of c7 are late.
func busyLog() string {
	var log strings.Builder
	log.WriteString("who,shop,t,a,offset,hash\n")
	for i := range 2000 {
		lag := 0
		if i%200 == 7 {
			lag = 1500
		}
		fmt.Fprintf(&log, "c%d,s%d,%d,%d,%d,%d\n", i%200, i%3, 5*i, 5*i+lag, i, 1<<60+i)
	}
	return log.String()
}

const busyStudy = seconds + `, entity: who}
schedules: {s: {test: {at: events, to: 1970-01-01T02:00}, answer: wait}}
policies: [kept]
watermarks: [0, 1s, 2s, 3s, 4s, 5s]
`

func TestOwnFeaturesAreAskedOnlyForRowsThatCouldChange(t *testing.T) {
	code := &byHand{features: []handFeature{{"events", "who", time.Hour}}}
	run := must(write(t, t.TempDir(), busyStudy, "log.csv", busyLog()).Run(t.Context(), lab.Options{Features: code.build}))(t)
	// Once for the truth, once to learn that rows go by their entity, and a few for the checks.
	if rows := run.Summary[0].Rows; code.asked > 5*rows/2 || run.Summary[0].RowsDiffer != 7 {
		t.Errorf("it was asked for %d rows of a study of %d, in which %v differ", code.asked, rows, run.Summary[0].RowsDiffer)
	}
	hurt := must(lab.MostHurt(t.Context(), run, 5, lab.Focus{}, lab.Options{Features: code.build}))(t)
	if len(hurt) != 1 || hurt[0].Entity != "c7" || hurt[0].MissingEvents != 1 {
		t.Errorf("those hurt are %+v", hurt)
	}
	_, err := lab.Verify(t.Context(), run, lab.Options{})
	refused(t, err, "verify does not work with your own features")
	_, err = lab.MostHurt(t.Context(), run, 5, lab.Focus{}, lab.Options{})
	refused(t, err, "name it with --features")
}

func TestOwnFeaturesThatCannotBeTrustedAreRefused(t *testing.T) {
	s, calls := write(t, t.TempDir(), busyStudy, "log.csv", busyLog()), 0.0
	each := func(rows arrow.Record, value float64) [][]float64 {
		return [][]float64{slices.Repeat([]float64{value}, int(rows.NumRows()))}
	}
	n := []string{"n"}
	for want, code := range map[string]func(rows, events arrow.Record) arrow.Record{
		"ignores known_at": func(rows, events arrow.Record) arrow.Record {
			return answer(rowNumbers(rows), n, each(rows, float64(events.NumRows())))
		},
		"does not depend on known_at": func(rows, _ arrow.Record) arrow.Record { return answer(rowNumbers(rows), n, each(rows, 1)) },
		"different answers": func(rows, _ arrow.Record) arrow.Record {
			calls++
			return answer(rowNumbers(rows), n, each(rows, calls))
		},
		"more than once":  func(rows, _ arrow.Record) arrow.Record { return answer([]int64{0, 0}, n, [][]float64{{1, 1}}) },
		"and not row 1":   func(rows, _ arrow.Record) arrow.Record { return answer([]int64{0}, n, [][]float64{{1}}) },
		"not asked for":   func(rows, _ arrow.Record) arrow.Record { return answer([]int64{-1}, n, [][]float64{{1}}) },
		"gave no feature": func(rows, _ arrow.Record) arrow.Record { return answer(rowNumbers(rows), nil, nil) },
		"rename the feature": func(rows, _ arrow.Record) arrow.Record {
			return answer(rowNumbers(rows), []string{"offset"}, each(rows, 1))
		},
	} {
		_, err := s.Run(t.Context(), lab.Options{Features: func(_ context.Context, rows arrow.Record, events map[string]arrow.Record) (arrow.Record, error) {
			if hash := columnOf(events["events"], "hash").ValueStr(0); !strings.HasPrefix(hash, "115292150460684") || len(hash) != 19 {
				t.Errorf("a long id has lost digits: %s", hash)
			}
			return code(rows, events["events"]), nil
		}})
		refused(t, err, want)
	}
	_, err := s.Run(t.Context(), lab.Options{Features: (&byHand{}).build, Shards: 2})
	refused(t, err, "all events at once")
}

func TestATrainingSetIsWhatWasServed(t *testing.T) {
	dir := t.TempDir()
	s := write(t, dir, seconds+`, id: id}
features: {spent: {agg: sum, of: amount, default: 0}}
inputs: [amount]
label: {column: fraud}
schedules: {s: {train: {at: events, to: 1970-01-01T00:00:30}, test: {from: 1970-01-01T00:00:40, at: events}}}
window: 10s
watermarks: [0, 1m]`, "log.csv", "id,t,a,amount,fraud\na,10,11,5,0\nb,20,100,50,1\nc,30,31,7,0\nd,40,100,6,1\nf,300,300,9,0\n")
	for pipeline, want := range map[string]string{"kept@0": "0 5 5 12 68", "dropped@0": "0 5 5 12 12"} {
		for _, o := range []lab.Options{{}, {Shards: 3}} {
			path := filepath.Join(dir, "set.csv")
			must(s.WriteTrainingSet(t.Context(), path, pipeline, o))(t)
			lines := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path))(t))).ReadAll())(t)
			column := func(name string) string {
				var cells []string
				for _, line := range lines[1:] {
					cells = append(cells, line[slices.Index(lines[0], name)])
				}
				return strings.Join(cells, " ")
			}
			if column("spent") != want || column("id") != "a b c d f" || column("label") != "0 1 0 1 0" || column("part") != "train train train test test" {
				t.Errorf("%s serves %v", pipeline, lines)
			}
		}
	}
	_, err := s.WriteTrainingSet(t.Context(), filepath.Join(dir, "set.csv"), "kept", lab.Options{})
	refused(t, err, "kept fits 2 pipelines")
}
