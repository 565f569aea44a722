package model_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
)

var kinds = map[string]string{".txt": "lightgbm", ".json": "xgboost"}

// readRows returns the inputs and the scores that testdata/random_models.py wrote.
func readRows(t *testing.T, dir string) (inputs *model.Table, scores []model.Column) {
	content, err := os.ReadFile(filepath.Join(dir, "rows.csv"))
	if err != nil {
		t.Fatal(err)
	}
	lines, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	inputs = &model.Table{Time: make([]int64, len(lines)-1)}
	for k, name := range lines[0] {
		c := model.Column{Name: name}
		c.Kind = eventlog.Number
		for i, line := range lines[1:] {
			number, err := strconv.ParseFloat(line[k], 64)
			code := int32(i)
			if line[k] == "" {
				number, code = math.NaN(), -1
			} else if err != nil {
				c.Kind = eventlog.Text
			}
			c.Numbers, c.Codes, c.Texts = append(c.Numbers, number), append(c.Codes, code), append(c.Texts, line[k])
		}
		if kinds[filepath.Ext(name)] != "" {
			scores = append(scores, c)
		} else {
			inputs.Inputs = append(inputs.Inputs, c)
		}
	}
	return inputs, scores
}

// score takes the first column for the study's one feature. keys are more keys of the model.
func score(t *testing.T, kind, path, keys string, rows *model.Table) ([]float64, error) {
	s, err := study.Parse("s.yaml", fmt.Appendf(nil, `
log: {path: log.csv, event_time: t, arrival_time: a}
rows: {path: rows.csv, time: t, label: y}
features: {smooth: {agg: count}}
watermarks: 0
model: {kind: %s, path: %q, %s}`, kind, path, keys))
	if err != nil || s.Resolve(nil) != nil {
		t.Fatal(err)
	}
	var columns []string
	for _, c := range rows.Inputs {
		columns = append(columns, c.Name)
	}
	d, err := model.Define(s, columns)
	if err != nil {
		return nil, err
	}
	m, err := d.Model(rows, nil)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, rows.Len())
	return scores, m.Score(t.Context(), model.All(rows, rows.Inputs[0].Numbers), scores)
}

func checkScores(t *testing.T, dir string, models int) {
	rows, all := readRows(t, dir)
	if len(all) != models {
		t.Fatalf("there are scores of %d models, want %d", len(all), models)
	}
	for _, want := range all {
		kind := kinds[filepath.Ext(want.Name)]
		tolerance := map[string]float64{"lightgbm": 1e-12, "xgboost": 3e-6}[kind] // XGBoost adds up in single precision
		keys, _ := os.ReadFile(filepath.Join(dir, want.Name+".keys"))             // most have none
		got, err := score(t, kind, filepath.Join(dir, want.Name), string(keys), rows)
		if err != nil {
			t.Errorf("%s: %v", want.Name, err)
		}
		for row, value := range got {
			if wanted := want.Numbers[row]; !(math.Abs(value-wanted) <= tolerance*max(1, math.Abs(wanted))) {
				t.Errorf("%s scores row %d as %v, and the library as %v", want.Name, row, value, wanted)
				break
			}
		}
	}
}

func TestRandomModelsScoreAsInTheirLibraries(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/random_models.py", dir, "44", "1200").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	checkScores(t, dir, 88)
}

// The folder was made by: random_models.py testdata/small 2 160
func TestSmallModels(t *testing.T) { checkScores(t, "testdata/small", 4) }

func TestRefusals(t *testing.T) {
	rows, _ := readRows(t, "testdata/small")
	for _, c := range []struct{ file, old, new, want string }{
		{"0.txt", "objective=binary", "objective=multiclass", `the objective "multiclass" is not supported`},
		{"0.txt", "objective=binary", "objective=lambdarank", `"lambdarank" is not supported`},
		{"0.txt", "objective=binary", "x=", "a custom objective is not supported"},
		{"0.txt", "is_linear=0", "is_linear=1", "linear_tree is not supported"},
		{"0.txt", "end of trees", "", "cut short"},
		{"0.txt", "tree\n", "\x80\x04", "not LightGBM's text format"},
		{"0.txt", "feature_names=smooth", "feature_names=Column_0", "its inputs have no names"},
		{"0.txt", "feature_names=smooth", "feature_names=smoth", `"smoth" is not a feature or a column of the row, but the model takes it: did you mean "smooth"?`},
		{"0.txt", "left_child=", "left_child=0 ", "differ in length"},
		{"0.txt", "pandas_categorical:", "pandas_categorical:null\n", "pandas_categorical cannot be read"},
		{"0.txt", "pandas_categorical:", "pandas_cat", "cut short, before the list of its categories"},
		{"0.txt", "tree_sizes=", "tree_sizes=900 ", "it has 1 tree, and says that it has 2"},
		{"0.txt", "Tree=0", "Tree=1", "it lacks tree 0"},
		{"0.json", `"num_trees":"6"`, `"num_trees":"7"`, "it has 6 trees, and says that it has 7"},
		{"0.json", `"cats"`, `"none"`, `takes "town" as a category, and its file lists no categories`},
		{"1.json", "", "", "{code: codes}"},
		{"0.json", "binary:logistic", "multi:softprob", `the objective "multi:softprob" is not supported`},
		{"0.json", `"name":"gbtree"`, `"name":"gblinear"`, `the booster "gblinear" is not supported`},
		{"0.json", `"num_target":"1"`, `"num_target":"2"`, "several outputs is not supported"},
		{"0.json", `"left_children":[1`, `"left_children":[0`, "a node has two parents"},
		{"0.json", `"left_children":[1`, `"left_children":[9999`, "a node that it does not have"},
		{"0.json", `{"learner"`, "{L\x00\x00", "UBJSON"},
		{"0.json", `"learner"`, `"trees"`, "not XGBoost's JSON format"},
	} {
		content, err := os.ReadFile(filepath.Join("testdata/small", c.file))
		path := filepath.Join(t.TempDir(), c.file)
		if err != nil || os.WriteFile(path, []byte(strings.Replace(string(content), c.old, c.new, 1)), 0o600) != nil {
			t.Fatal(err)
		}
		if _, err := score(t, kinds[filepath.Ext(c.file)], path, "", rows); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestXGBoostsMissingValue(t *testing.T) {
	const path = "testdata/small/0.json"
	rows, _ := readRows(t, "testdata/small")
	want, _ := score(t, "xgboost", path, "", rows)
	for row, value := range rows.Inputs[0].Numbers {
		if math.IsNaN(value) {
			rows.Inputs[0].Numbers[row] = -999
		}
	}
	if _, err := score(t, "xgboost", path, "", rows); err == nil || !strings.Contains(err.Error(), "missing: -999") {
		t.Errorf("with no key: %v", err)
	}
	for keys, same := range map[string]bool{"missing: -999": true, "missing: .nan": false} {
		if got, err := score(t, "xgboost", path, keys, rows); err != nil || slices.Equal(got, want) != same {
			t.Errorf("with %s: %v, %v", keys, got, err)
		}
	}
}

// Wherever a file is cut, it is refused or scores the same. Only the cut that leaves
// just what LightGBM's own command would have written is past telling, and a text still shows it.
func TestAFileThatIsCutShort(t *testing.T) {
	rows, _ := readRows(t, "testdata/small")
	for _, name := range []string{"0.txt", "1.txt", "0.json"} {
		kind, path := kinds[filepath.Ext(name)], filepath.Join(t.TempDir(), name)
		content, _ := os.ReadFile("testdata/small/" + name)
		want, _ := score(t, kind, "testdata/small/"+name, "", rows)
		for size := 0; size < len(content); size += 1 + len(content)/150 {
			if err := os.WriteFile(path, content[:size], 0o600); err != nil {
				t.Fatal(err)
			}
			if got, err := score(t, kind, path, "", rows); want == nil || err == nil && !slices.Equal(got, want) {
				t.Fatalf("the first %d bytes of %s give other scores", size, name)
			}
		}
	}
}

func TestAScorerMustKeepTheOrderOfItsRows(t *testing.T) {
	rows, _ := readRows(t, "testdata/small")
	rows.Entities, rows.Entity = []string{""}, make([]int32, rows.Len())
	for name, spoil := range map[string]func([]float64){
		"kept": func([]float64) {}, "sorted": slices.Sort[[]float64], "reversed": slices.Reverse[[]float64],
		"ranked": func(x []float64) {
			sorted := slices.Sorted(slices.Values(x))
			for i := range x {
				x[i] = float64(slices.Index(sorted, x[i]))
			}
		},
	} {
		m := model.NewScorer(func(_ context.Context, r arrow.Record) ([]float64, error) {
			scores := slices.Clone(r.Column(2).(*array.Float64).Float64Values())
			spoil(scores)
			return scores, nil
		}, []string{"x"})
		err := m.Score(t.Context(), model.All(rows, rows.Inputs[0].Numbers), make([]float64, rows.Len()))
		if (err == nil) != (name == "kept") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSavedOnWindows(t *testing.T) {
	rows, all := readRows(t, "testdata/small")
	content, err := os.ReadFile("testdata/small/0.txt")
	path := filepath.Join(t.TempDir(), "model.txt")
	if err != nil || os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(content), "\n", "\r\n")), 0o600) != nil {
		t.Fatal(err)
	}
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }
	if got, err := score(t, "lightgbm", path, "", rows); err != nil || !slices.EqualFunc(got, all[0].Numbers, near) {
		t.Errorf("got %v, %v", got, err)
	}
}
