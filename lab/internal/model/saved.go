package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/small"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model/saved"
	"github.com/latelab/latelab/lab/internal/rows/expression"
	"github.com/latelab/latelab/results"
)

const savedKey = "model.path"

func (d *Definition) readSaved() error {
	s, path := d.study, d.study.Model.Path
	content, err := readModelFile(path)
	if err != nil {
		return s.Errorf(savedKey, "%w", err)
	}
	read := saved.LightGBM
	if s.Model.Kind == "xgboost" {
		read = saved.XGBoost
	}
	if d.saved, err = read(content); err != nil {
		return s.Errorf(savedKey, "cannot use %s: %w", path, err)
	}
	sum := sha256.Sum256(content)
	d.File = &results.File{Path: path, Bytes: int64(len(content)), SHA256: hex.EncodeToString(sum[:])}
	known := slices.Concat(s.Features.Names(), d.columns)
	for _, input := range d.saved.Inputs {
		name := input.Name
		underscored := slices.IndexFunc(known, func(k string) bool { return strings.ReplaceAll(k, " ", "_") == name })
		if underscored >= 0 && !slices.Contains(known, name) { // as LightGBM writes a name with spaces
			name = known[underscored]
		}
		if err := d.find(savedKey, name, s.Features.Names(), &d.Asked, "a feature or a column of the row, but the model takes it"); err != nil {
			return err
		}
		d.inputs = append(d.inputs, name)
	}
	return cmp.Or(d.takeCategories(), d.takeMissing(), d.checkUnused())
}

// takeCategories gives the inputs the categories that the study lists for them.
func (d *Definition) takeCategories() error {
	const key = "model.categories"
	for _, stated := range d.study.Model.Categories {
		k := slices.Index(d.inputs, stated.Name)
		if k < 0 || !d.saved.Inputs[k].Unlisted {
			return d.study.Errorf(key, "%q is not a categorical input whose categories the model's file leaves out: take it out", stated.Name)
		}
		if d.saved.Inputs[k].Unlisted = false; !slices.Equal(stated.Value, []string{"codes"}) {
			d.saved.Inputs[k].Categories = stated.Value
		}
	}
	for k, input := range d.saved.Inputs {
		if input.Unlisted {
			return d.study.Errorf(savedKey, "the model takes %q as a category, and its file lists no categories, as XGBoost before 3.1 saves none. "+
				"List them in the order of pandas' cat.categories, as in %s: {%[3]s: [3, 10, 20]}, or write {%[3]s: codes} if it was trained on these very numbers, and not on a pandas category",
				d.inputs[k], key, d.inputs[k])
		}
	}
	return nil
}

func (d *Definition) takeMissing() error {
	if stated := d.study.Model.Missing; stated != "" {
		value, err := strconv.ParseFloat(strings.Replace(strings.ToLower(stated), ".nan", "nan", 1), 64)
		if err != nil {
			return d.study.Errorf("model.missing", "%q is not a number, nor nan", stated)
		}
		d.saved.Missing = &value
	}
	return nil
}

// unused lists the features that a saved model takes neither itself nor through an expr feature.
func (d *Definition) unused() []string {
	return slices.DeleteFunc(d.study.Features.Names(), func(name string) bool {
		return slices.Contains(d.inputs, name) ||
			slices.ContainsFunc(d.exprs, func(e *expression.Expression) bool { return e != nil && slices.Contains(e.Names, name) })
	})
}

// checkUnused refuses a model that would hide lateness by taking the row's copy of a feature in its place.
func (d *Definition) checkUnused() error {
	if !slices.ContainsFunc(d.study.Features.Names(), func(name string) bool { return slices.Contains(d.inputs, name) }) {
		return d.study.Errorf(savedKey, "the model takes none of the features, so lateness could not change its scores: name them as it does (%s)", text.List(d.inputs, "and"))
	}
	for _, feature := range d.unused() {
		for _, column := range d.Asked.Names() {
			a, b := strings.ToLower(column), strings.ToLower(feature)
			if (strings.HasPrefix(a+"_", b+"_") || strings.HasPrefix(b+"_", a+"_")) && !slices.Contains(d.study.Inputs, column) {
				return d.study.Errorf("features."+feature, "the model takes the row's own %q, which is never late, and not this feature: name the feature %[1]s, or list %[1]s under inputs if that is meant", column)
			}
		}
	}
	return nil
}

// Doubts names the features that a saved model does not take.
func (d *Definition) Doubts() results.Doubts {
	unused := d.unused()
	if d.saved == nil || len(unused) == 0 {
		return nil
	}
	sentence := "the model does not take " + text.List(unused, "or") + ", so lateness there cannot change the metric"
	if len(d.Asked) > 0 {
		sentence += ". It takes " + text.List(d.Asked.Names(), "and") + " from the row, never late: a feature must have the name that the model knows"
	}
	return results.Doubts{results.WarnFeatureUnused.Doubt("%s", sentence)}
}

func readModelFile(path string) ([]byte, error) {
	content, err := small.ReadFile(path, saved.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s: check the path", path)
	} else if errors.Is(err, small.ErrTooLarge) {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for a saved model: score it in a program of your own, given with --scorer", path, saved.MaxBytes>>20)
	}
	return content, err
}

type savedModel struct {
	*saved.Model
	places []int
	codes  []*categoryCodes // by input; nil for one without categories
	pool   *parallel.Pool
}

// categoryCodes finds a model's code for a value, whether it is read as text or as a number.
type categoryCodes struct {
	ofText   map[string]int
	ofNumber map[float64]int
	numeric  bool // every category is a number as JSON writes one
}

func newCategoryCodes(categories []string) *categoryCodes {
	c := &categoryCodes{map[string]int{}, map[float64]int{}, true}
	for code, category := range categories {
		c.ofText[category], c.numeric = code, c.numeric && json.Valid([]byte(category))
		if x, err := strconv.ParseFloat(category, 64); err == nil {
			c.ofNumber[x] = code
		} else if truth, err := strconv.ParseBool(category); err == nil && truth {
			c.ofNumber[1] = code
		} else if err == nil {
			c.ofNumber[0] = code
		}
	}
	return c
}

// of returns NaN for a null, and for a value that the model was not trained on.
func (c *categoryCodes) of(column *Column, row int) float64 {
	code, known := c.ofNumber[column.number(row)]
	if column.Kind == eventlog.Text && !column.Null(row) {
		value := column.Texts[column.Codes[row]]
		if code, known = c.ofText[value]; !known && c.numeric {
			x, err := strconv.ParseFloat(value, 64) // the text 10 is the category 10.0
			code, known = c.ofNumber[x]
			known = known && err == nil
		}
	}
	if !known {
		return math.NaN()
	}
	return float64(code)
}

func (d *Definition) bindSaved(t *Table, pool *parallel.Pool) (Model, error) {
	m := &savedModel{Model: d.saved, codes: make([]*categoryCodes, len(d.inputs)), pool: pool}
	for k, name := range d.inputs {
		place, err := d.place(name, d.study.Features.Names(), t.Inputs)
		if err != nil {
			return nil, d.study.Errorf(savedKey, "%w", err)
		}
		m.places = append(m.places, place)
		switch categories, kind := d.saved.Inputs[k].Categories, d.kindAt(place, t, t.Inputs); {
		case kind == eventlog.Time:
			return nil, d.study.Errorf(savedKey, "%q is a time, and the model does not say how it was made a number: give it the number that it was trained on, as an expr feature", name)
		case categories != nil:
			m.codes[k] = newCategoryCodes(categories)
		case kind == eventlog.Text:
			return nil, d.study.Errorf(savedKey, "%q is text, and the model does not list its categories: give it the codes that it was trained on, or train it on pandas' categories", name)
		}
	}
	return m, nil
}

// standIns are the usual values of XGBoost's missing that are seldom real ones.
var standIns = []float64{-999, -9999, -99999, -999999}

func (m *savedModel) Score(ctx context.Context, rows Rows, scores []float64) error {
	return inChunks(ctx, m.pool, 2048, rows, scores, func(rows Rows, scores []float64) error {
		width := len(m.places)
		x := make([]float64, len(scores)*width)
		for k, place := range m.places {
			column := rows.column(place, rows.Table.Inputs)
			for row := range scores {
				value := column.number(row)
				if m.codes[k] != nil {
					value = m.codes[k].of(&column, row)
				}
				switch {
				case m.Missing != nil && float32(value) == float32(*m.Missing):
					value = math.NaN()
				case m.Missing == nil && value < m.Inputs[k].Lowest && slices.Contains(standIns, value):
					return fmt.Errorf("%q holds %v, which often stands for a missing value, and XGBoost does not save which value does: "+
						"give the model the key missing: %[2]v if it was trained with that, and otherwise missing: nan", m.Inputs[k].Name, value)
				}
				x[row*width+k] = value
			}
		}
		m.Model.Score(x, scores)
		return nil
	})
}
