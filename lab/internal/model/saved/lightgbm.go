package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/lab/internal/model/boost"
)

// A section is the key=value lines of a LightGBM model's head, or of one tree.
type section map[string]string

// LightGBM reads the text that Booster.save_model writes.
func LightGBM(file []byte) (*Model, error) {
	content := strings.ReplaceAll(string(bytes.TrimPrefix(file, []byte("\ufeff"))), "\r\n", "\n")
	if !strings.HasPrefix(strings.TrimSpace(content), "tree\n") {
		return nil, errors.New("it is not LightGBM's text format: save the model with booster.save_model(\"model.txt\"), not as a pickle or a JSON dump")
	}
	body, tail, whole := strings.Cut(content, "\nend of trees")
	if !whole {
		return nil, errors.New("it is cut short, before the end of its trees: save or copy it again")
	}
	sections := lightSections(body)
	head, trees := sections[0], sections[1:]
	score, err := lightScore(head, len(trees))
	if err != nil {
		return nil, err
	}
	if err := checkWhole(head, trees, tail); err != nil {
		return nil, err
	}
	m := &Model{score: score, Missing: new(math.NaN())}
	if m.Inputs, err = lightInputs(head, tail); err != nil {
		return nil, err
	}
	g := newGrower(m.Inputs)
	for i, lines := range trees {
		if lines["is_linear"] == "1" {
			return nil, unsupported("linear_tree")
		}
		t, err := parseLightTree(lines)
		if err != nil {
			return nil, fmt.Errorf("tree %d cannot be read: %w", i, err)
		}
		if err := g.grow(min(0, len(t.leaves)-2), t.node); err != nil {
			return nil, err
		}
	}
	m.forest = boost.NewForest(g.trees, len(m.Inputs))
	return m, nil
}

// checkWhole refuses a file that lacks a tree, or the end in which pandas' categories are listed.
func checkWhole(head section, trees []section, tail string) error {
	stated := len(trees)
	if sizes, ok := head["tree_sizes"]; ok {
		stated = len(strings.Fields(sizes))
	}
	if err := checkCount(len(trees), stated); err != nil {
		return err
	}
	hasCategories := false
	for i, tree := range trees {
		if tree["Tree"] != strconv.Itoa(i) {
			return fmt.Errorf("it lacks tree %d: save or copy it again", i)
		}
		hasCategories = hasCategories || tree["cat_threshold"] != ""
	}
	// Python ends a file with its categories, and LightGBM's other interfaces end it with the parameters.
	ended := strings.Contains(tail, "\npandas_categorical:") || strings.HasSuffix(strings.TrimSpace(tail), "end of parameters")
	if !ended && (hasCategories || strings.TrimSpace(tail) != "") {
		return errors.New("it is cut short, before the list of its categories: save or copy it again")
	}
	return nil
}

func lightSections(body string) []section {
	sections := []section{{}}
	for line := range strings.Lines(body) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if key == "Tree" {
			sections = append(sections, section{})
		}
		sections[len(sections)-1][key] = value
	}
	return sections
}

// lightScore returns the function that makes a score of the trees' sum.
func lightScore(head section, trees int) (func(float64) float64, error) {
	objective, settings, _ := strings.Cut(head["objective"], " ")
	var link func(float64) float64
	switch objective {
	case "binary":
		steepness, err := strconv.ParseFloat(strings.TrimPrefix(settings, "sigmoid:"), 64)
		if err != nil {
			return nil, fmt.Errorf("its objective %q has no sigmoid that can be read", head["objective"])
		}
		link = func(x float64) float64 { return sigmoid(steepness * x) }
	case "cross_entropy":
		link = sigmoid
	case "regression", "regression_l1", "huber", "fair", "quantile", "mape":
		link = identity
		if settings == "sqrt" {
			link = func(x float64) float64 { return x * math.Abs(x) }
		}
	case "poisson", "gamma", "tweedie":
		link = math.Exp
	case "", "custom":
		return nil, unsupported("a custom objective")
	default:
		return nil, unsupported("the objective " + strconv.Quote(objective))
	}
	if _, averaged := head["average_output"]; averaged {
		return func(sum float64) float64 { return link(sum / float64(trees)) }, nil
	}
	return link, nil
}

// lightInputs names the inputs. A model that was trained on pandas' categories
// lists them at its end, in the order of the columns but without their names.
func lightInputs(head section, tail string) ([]Input, error) {
	names := strings.Fields(head["feature_names"])
	if len(names) == 0 || names[0] == "Column_0" {
		return nil, errNoNames
	}
	inputs := make([]Input, len(names))
	for i, name := range names {
		inputs[i].Name = name
	}
	var lists [][]category
	if _, listed, ok := strings.Cut(tail, "\npandas_categorical:"); ok {
		if err := json.Unmarshal([]byte(listed), &lists); err != nil {
			return nil, fmt.Errorf("its pandas_categorical cannot be read: %w", err)
		}
	}
	if len(lists) == 0 {
		return inputs, nil
	}
	places := categoricalPlaces(head, tail, len(names))
	if len(places) != len(lists) {
		return nil, unsupported("a model whose pandas categories are not just its categorical features, as with an ordered category,")
	}
	for k, place := range places {
		inputs[place].Categories = categoryTexts(lists[k])
	}
	return inputs, nil
}

// categoricalPlaces lists the inputs that the parameters call categorical, or
// whose values the head lists one by one in place of a range.
func categoricalPlaces(head section, tail string, width int) (places []int) {
	_, stated, _ := strings.Cut(tail, "[categorical_feature: ")
	stated, _, _ = strings.Cut(stated, "]")
	infos := strings.Fields(head["feature_infos"])
	for i := range width {
		listed := i < len(infos) && infos[i] != "none" && infos[i][0] != '['
		if listed || slices.Contains(strings.Split(stated, ","), strconv.Itoa(i)) {
			places = append(places, i)
		}
	}
	return places
}

// A category is a JSON text, number or truth value, as text.
type category string

func (c *category) UnmarshalJSON(b []byte) error {
	if b[0] != '"' {
		*c = category(b)
		return nil
	}
	return json.Unmarshal(b, (*string)(c))
}

func categoryTexts(categories []category) []string {
	texts := make([]string, len(categories))
	for i, c := range categories {
		texts[i] = string(c)
	}
	return texts
}

// A lightTree numbers its splits from 0, and its leaves from −1 down.
type lightTree struct {
	features, thresholds, decisions, left, right []float64
	leaves                                       []float64
	// The k-th set of categories is the bits of bitsets[bounds[k]:bounds[k+1]].
	bounds, bitsets []float64
}

func parseLightTree(lines section) (*lightTree, error) {
	t := &lightTree{}
	for _, column := range []struct {
		key    string
		values *[]float64
	}{
		{"split_feature", &t.features}, {"threshold", &t.thresholds}, {"decision_type", &t.decisions}, {"left_child", &t.left},
		{"right_child", &t.right}, {"leaf_value", &t.leaves}, {"cat_boundaries", &t.bounds}, {"cat_threshold", &t.bitsets},
	} {
		for word := range strings.FieldsSeq(lines[column.key]) {
			x, err := strconv.ParseFloat(word, 64)
			if err != nil || math.IsNaN(x) {
				return nil, fmt.Errorf("its %s holds %.40q, which is not a number", column.key, word)
			}
			*column.values = append(*column.values, x)
		}
	}
	for _, splits := range [][]float64{t.features, t.thresholds, t.decisions, t.left, t.right} {
		if len(splits) != len(t.leaves)-1 {
			return nil, errors.New("its lists of splits and leaves differ in length")
		}
	}
	return t, nil
}

// The parts of a decision_type.
const (
	isCategorical = 1
	defaultIsLeft = 2
	missingKind   = 3 << 2
	zeroIsMissing = 1 << 2
	nanIsMissing  = 2 << 2
)

// nearZero is the size up to which LightGBM takes a value for zero.
const nearZero = float64(float32(1e-35))

func (t *lightTree) node(i int) (*boost.Branch, []int, error) {
	switch {
	case i < -len(t.leaves) || i >= len(t.features):
		return nil, nil, errNoSuchNode
	case i < 0:
		return &boost.Branch{Value: t.leaves[^i]}, nil, nil
	}
	n, children := &boost.Branch{Feature: int(t.features[i])}, []int{int(t.left[i]), int(t.right[i])}
	threshold, decision := t.thresholds[i], int(t.decisions[i])
	if decision&isCategorical != 0 {
		return n, children, t.splitCategories(n, int(threshold))
	}
	missing := decision & missingKind
	n.Cuts = []float64{threshold}
	if missing == zeroIsMissing {
		n.Cuts = append(n.Cuts, justBelow(-nearZero), nearZero)
	}
	n.GoesLeft = func(x float64) bool {
		if math.IsNaN(x) && missing != nanIsMissing {
			x = 0
		}
		if math.IsNaN(x) || missing == zeroIsMissing && math.Abs(x) <= nearZero {
			return decision&defaultIsLeft != 0
		}
		return x <= threshold
	}
	return n, children, nil
}

// splitCategories sends left the values whose whole part is in a set.
func (t *lightTree) splitCategories(n *boost.Branch, set int) error {
	if set < 0 || set >= len(t.bounds)-1 || t.bounds[set] < 0 || t.bounds[set] > t.bounds[set+1] || t.bounds[set+1] > float64(len(t.bitsets)) {
		return errors.New("it names a set of categories that it does not have")
	}
	members := map[float64]bool{}
	n.Cuts = []float64{-1}
	for w, word := range t.bitsets[int(t.bounds[set]):int(t.bounds[set+1])] {
		for bit := range 32 {
			if code := float64(32*w + bit); uint32(word)>>bit&1 != 0 {
				members[code] = true
				n.Cuts = append(n.Cuts, justBelow(code), justBelow(code+1))
			}
		}
	}
	n.GoesLeft = func(x float64) bool { return members[math.Trunc(x)] }
	return nil
}
