// Package saved reads tree models that LightGBM and XGBoost have saved, and
// scores rows as those libraries do.
package saved

import (
	"errors"
	"fmt"
	"math"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/model/boost"
)

// Limits on a model's size. A leaf takes up to 300 bytes, and more in a very large tree.
const (
	MaxBytes      = 512 << 20
	maxLeaves     = 2_000_000
	maxTreeLeaves = 32_768
)

// A Model is a sum of trees, and a function that makes a score of the sum.
type Model struct {
	Inputs []Input
	// Missing is the value that the model takes for a missing one, besides NaN.
	// It is nil if the model may have one, and its file does not say.
	Missing *float64

	forest *boost.Forest
	score  func(sum float64) float64
}

// An Input is a column that a model takes.
type Input struct {
	Name string
	// Categories, if the model recorded them, are the values that the codes 0, 1, … stand for.
	Categories []string
	// Unlisted says that the model splits on the codes of categories, and that
	// the file cannot tell whether the input's values are those codes.
	Unlisted bool
	// Lowest is the lowest value at which the model splits the input.
	Lowest float64
}

// Score writes a score for each row of x, which is row-major, to out. A missing
// value is NaN, and a category is its code. It is safe for concurrent use.
func (m *Model) Score(x, out []float64) {
	m.forest.Sum(x, out)
	for i, sum := range out {
		out[i] = m.score(sum)
	}
}

func identity(x float64) float64 { return x }

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// unsupported refuses a kind of model by name.
func unsupported(what string) error {
	return fmt.Errorf("%s is not supported: score such a model in a program of your own, given with --scorer", what)
}

var errNoNames = errors.New("its inputs have no names, by which they could be matched: train it on a DataFrame, or give it the names of its features")

// A grower links nodes that a file gives by number, and checks that they make trees.
type grower struct {
	inputs []Input
	trees  []*boost.Branch
	leaves int
}

func newGrower(inputs []Input) *grower {
	for i := range inputs {
		inputs[i].Lowest = math.Inf(1)
	}
	return &grower{inputs: inputs}
}

// A nodeReader returns a node without its children, and their numbers unless it is a leaf.
type nodeReader func(number int) (node *boost.Branch, children []int, err error)

// grow adds the tree that has this root.
func (g *grower) grow(root int, read nodeReader) error {
	seen := map[int]bool{}
	var link func(number int) (*boost.Branch, error)
	link = func(number int) (*boost.Branch, error) {
		node, children, err := read(number)
		switch {
		case err != nil:
			return nil, err
		case seen[number]:
			return nil, errors.New("a node has two parents")
		case len(seen) >= 2*maxTreeLeaves:
			return nil, fmt.Errorf("it has more than the limit of %s leaves", text.Count(maxTreeLeaves))
		}
		seen[number] = true
		if children == nil {
			g.leaves++
			return node, nil
		}
		if node.Feature < 0 || node.Feature >= len(g.inputs) {
			return nil, fmt.Errorf("a split is on input %d, of %d", node.Feature+1, len(g.inputs))
		}
		for _, cut := range node.Cuts {
			g.inputs[node.Feature].Lowest = min(g.inputs[node.Feature].Lowest, cut)
		}
		if node.Left, err = link(children[0]); err != nil {
			return nil, err
		}
		node.Right, err = link(children[1])
		return node, err
	}
	tree, err := link(root)
	if err != nil {
		return fmt.Errorf("tree %d cannot be read: %w", len(g.trees), err)
	}
	if g.leaves > maxLeaves {
		return unsupported(fmt.Sprintf("a model of more than %s leaves", text.Count(maxLeaves)))
	}
	g.trees = append(g.trees, tree)
	return nil
}

// checkCount holds the trees that a file has to the number that it states.
func checkCount(has, states int) error {
	if has != states {
		return fmt.Errorf("it has %s, and says that it has %s: save or copy it again", text.Plural(has, "tree"), text.Count(states))
	}
	if has == 0 {
		return errors.New("it has no trees: save the model after training it")
	}
	return nil
}

var errNoSuchNode = errors.New("it names a node that it does not have")

func justBelow(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }
