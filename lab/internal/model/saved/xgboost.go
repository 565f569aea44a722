package saved

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/lab/internal/model/boost"
)

type xgLearner struct {
	Attributes map[string]string `json:"attributes"`
	Names      []string          `json:"feature_names"`
	Types      []string          `json:"feature_types"`
	Booster    xgBooster         `json:"gradient_booster"`
	Settings   struct {
		BaseScore string `json:"base_score"`
		Targets   string `json:"num_target"`
	} `json:"learner_model_param"`
	Objective struct {
		Name string `json:"name"`
	} `json:"objective"`
}

type xgBooster struct {
	Name  string `json:"name"`
	Model struct {
		Trees    []xgTree  `json:"trees"`
		Weights  []float32 `json:"weight_drop"` // of the trees, if they were trained with dart
		Settings struct {
			Parallel string `json:"num_parallel_tree"`
			Trees    string `json:"num_trees"`
		} `json:"gbtree_model_param"`
		Categories struct {
			Lists []xgCategories `json:"enc"`
		} `json:"cats"`
	} `json:"model"`
	// In earlier versions, a dart booster wraps another and holds the weights itself.
	Inner   *xgBooster `json:"gbtree"`
	Weights []float32  `json:"weight_drop"`
}

// xgCategories are numbers, or else the bytes of texts that start at the offsets.
type xgCategories struct {
	Offsets []int      `json:"offsets"`
	Values  []category `json:"values"`
}

type xgTree struct {
	Left        []int      `json:"left_children"`
	Right       []int      `json:"right_children"`
	Features    []int      `json:"split_indices"`
	Conditions  []float32  `json:"split_conditions"` // a split's threshold, or a leaf's value
	DefaultLeft []category `json:"default_left"`     // 0 and 1, or in early versions false and true

	// Node SetNodes[k] sends right the SetSizes[k] categories from Sets[SetStarts[k]] on.
	Sets      []int `json:"categories"`
	SetNodes  []int `json:"categories_nodes"`
	SetStarts []int `json:"categories_segments"`
	SetSizes  []int `json:"categories_sizes"`
}

// An xgObjective makes a score of a sum, and a sum of the base score.
type xgObjective struct{ score, sum func(float64) float64 }

func xgObjectiveOf(name string) (xgObjective, error) {
	switch name {
	case "binary:logistic", "reg:logistic":
		return xgObjective{sigmoid, func(p float64) float64 { return math.Log(p / (1 - p)) }}, nil
	case "count:poisson", "reg:gamma", "reg:tweedie":
		return xgObjective{math.Exp, math.Log}, nil
	case "binary:logitraw", "reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror":
		return xgObjective{identity, identity}, nil
	}
	return xgObjective{}, unsupported("the objective " + strconv.Quote(name))
}

// XGBoost reads the JSON that save_model writes.
func XGBoost(file []byte) (*Model, error) {
	l, err := parseLearner(file)
	if err != nil {
		return nil, err
	}
	objective, err := xgObjectiveOf(l.Objective.Name)
	booster := cmp.Or(l.Booster.Inner, &l.Booster)
	switch {
	case err != nil:
		return nil, err
	case booster.Name != "gbtree":
		return nil, unsupported("the booster " + strconv.Quote(booster.Name))
	case cmp.Or(l.Settings.Targets, "1") != "1":
		return nil, unsupported("a model with several outputs")
	case len(l.Names) == 0:
		return nil, errNoNames
	}
	base, err := strconv.ParseFloat(strings.Trim(l.Settings.BaseScore, "[]"), 32)
	if err != nil {
		return nil, fmt.Errorf("its base_score, %.40q, is not a number", l.Settings.BaseScore)
	}
	if err := booster.checkWhole(l.Booster.Weights); err != nil {
		return nil, err
	}
	start := objective.sum(base)
	m := &Model{Missing: l.missing(), score: func(sum float64) float64 { return objective.score(start + sum) }}
	if m.Inputs, err = l.inputs(booster.Model.Categories.Lists); err != nil {
		return nil, err
	}
	weights := slices.Concat(booster.Model.Weights, l.Booster.Weights)
	g := newGrower(m.Inputs)
	for i, t := range l.treesInUse(booster) {
		weight := 1.0
		if i < len(weights) {
			weight = float64(weights[i])
		}
		if err := g.grow(0, t.reader(weight)); err != nil {
			return nil, err
		}
	}
	m.forest = boost.NewForest(g.trees, len(m.Inputs))
	return m, nil
}

// bareWords matches texts, so as to pass over them, and the words for numbers that XGBoost writes but JSON lacks.
var bareWords = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)

func parseLearner(file []byte) (*xgLearner, error) {
	file = bytes.TrimSpace(bytes.TrimPrefix(file, []byte("\ufeff")))
	if bytes.HasPrefix(file, []byte("{L")) {
		return nil, errors.New("it is in XGBoost's binary format, UBJSON: save the model under a name that ends in .json")
	}
	if !json.Valid(file) {
		numbers := map[string]string{"NaN": "null", "Infinity": "3.4028234e38"}
		file = bareWords.ReplaceAllFunc(file, func(word []byte) []byte { return []byte(cmp.Or(numbers[string(word)], string(word))) })
	}
	var model struct {
		Learner *xgLearner `json:"learner"`
	}
	const advice = `save the model with save_model("model.json"), not as a pickle or a dump`
	if err := json.Unmarshal(file, &model); err != nil {
		return nil, fmt.Errorf("it is not XGBoost's JSON format, or it is cut short: %s (%w)", advice, err)
	}
	if model.Learner == nil {
		return nil, errors.New("it is not XGBoost's JSON format: " + advice)
	}
	return model.Learner, nil
}

// treesInUse returns all the trees, as a Booster predicts. A scikit-learn
// estimator that stopped early predicts with those up to its best round.
func (l *xgLearner) treesInUse(booster *xgBooster) []xgTree {
	trees := booster.Model.Trees
	best, err := strconv.Atoi(l.Attributes["best_iteration"])
	if _, estimator := l.Attributes["scikit_learn"]; err != nil || !estimator || best < 0 || best >= len(trees) {
		return trees
	}
	perRound, _ := strconv.Atoi(booster.Model.Settings.Parallel) // early versions leave it out
	return trees[:min(len(trees), (best+1)*min(max(perRound, 1), len(trees)))]
}

func (b *xgBooster) checkWhole(outerWeights []float32) error {
	trees := len(b.Model.Trees)
	if weights := len(b.Model.Weights) + len(outerWeights); weights > 0 && weights != trees {
		return checkCount(trees, weights)
	}
	stated, err := strconv.Atoi(b.Model.Settings.Trees)
	if err != nil {
		stated = trees
	}
	return checkCount(trees, stated)
}

// missing returns the estimator's missing value, which only versions before 2.0 save.
func (l *xgLearner) missing() *float64 {
	found := xgMissing.FindStringSubmatch(l.Attributes["scikit_learn"])
	if found == nil {
		return nil
	}
	value, err := strconv.ParseFloat(found[1], 64)
	if err != nil {
		return nil
	}
	return &value
}

var xgMissing = regexp.MustCompile(`"missing": *([^,}]+)`)

func (l *xgLearner) inputs(lists []xgCategories) ([]Input, error) {
	inputs := make([]Input, len(l.Names))
	for i, name := range l.Names {
		inputs[i].Name = name
		if i >= len(lists) || len(lists[i].Values) == 0 {
			inputs[i].Unlisted = i < len(l.Types) && l.Types[i] == "c"
			continue
		}
		var ok bool
		if inputs[i].Categories, ok = lists[i].texts(); !ok {
			return nil, fmt.Errorf("the categories of %q cannot be read", name)
		}
	}
	return inputs, nil
}

func (c xgCategories) texts() (texts []string, ok bool) {
	if len(c.Offsets) == 0 {
		return categoryTexts(c.Values), true
	}
	letters := make([]byte, len(c.Values))
	for i, value := range c.Values {
		letter, err := strconv.Atoi(string(value))
		if err != nil {
			return nil, false
		}
		letters[i] = byte(letter)
	}
	for i, end := range c.Offsets[1:] {
		start := c.Offsets[i]
		if start < 0 || start > end || end > len(letters) {
			return nil, false
		}
		texts = append(texts, string(letters[start:end]))
	}
	return texts, true
}

func (t xgTree) reader(weight float64) nodeReader {
	nodes := min(len(t.Left), len(t.Right), len(t.Features), len(t.Conditions), len(t.DefaultLeft))
	sets := map[int]int{}
	for k, node := range t.SetNodes {
		sets[node] = k
	}
	return func(i int) (*boost.Branch, []int, error) {
		switch {
		case i < 0 || i >= nodes:
			return nil, nil, errNoSuchNode
		case t.Left[i] == -1:
			return &boost.Branch{Value: weight * float64(t.Conditions[i])}, nil, nil
		}
		threshold, missingLeft := t.Conditions[i], t.DefaultLeft[i] == "1" || t.DefaultLeft[i] == "true"
		n := &boost.Branch{Feature: t.Features[i], Cuts: []float64{roundsBelow(threshold)}}
		goesLeft := func(x float32) bool { return x < threshold }
		if set, ok := sets[i]; ok {
			members, err := t.categories(n, set)
			if err != nil {
				return nil, nil, err
			}
			goesLeft = func(x float32) bool { return !members[math.Floor(float64(x))] }
		}
		n.GoesLeft = func(x float64) bool {
			if math.IsNaN(x) {
				return missingLeft
			}
			return goesLeft(float32(x))
		}
		return n, []int{t.Left[i], t.Right[i]}, nil
	}
}

// categories returns the members of a set, and gives n the cuts between them.
func (t xgTree) categories(n *boost.Branch, set int) (map[float64]bool, error) {
	if set >= min(len(t.SetStarts), len(t.SetSizes)) || t.SetStarts[set] < 0 || t.SetSizes[set] < 0 || t.SetSizes[set] > len(t.Sets)-t.SetStarts[set] {
		return nil, errors.New("it names a set of categories that it does not have")
	}
	members := map[float64]bool{}
	n.Cuts = nil
	for _, code := range t.Sets[t.SetStarts[set]:][:t.SetSizes[set]] {
		members[float64(code)] = true
		n.Cuts = append(n.Cuts, roundsBelow(float32(code)), roundsBelow(float32(code+1)))
	}
	return members, nil
}

// roundsBelow returns the greatest float64 that is below limit as a float32, which is how XGBoost sees values.
func roundsBelow(limit float32) float64 {
	halfway := (float64(math.Nextafter32(limit, float32(math.Inf(-1)))) + float64(limit)) / 2
	if float32(halfway) < limit {
		return halfway
	}
	return justBelow(halfway)
}
