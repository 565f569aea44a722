package own

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/text"
)

// A text stands in a row as its place among all that the feature may have, so those must be known before a model is trained.

// learnKinds takes the features' names from the true answers, and the texts of those that are text.
func (b *Builder) learnKinds(answers []*answer) {
	for _, f := range answers[0].features {
		b.Names = append(b.Names, f.name)
	}
	b.Texts = make([][]string, len(b.Names))
	for _, a := range answers {
		for _, f := range a.features {
			if k := slices.Index(b.Names, f.name); k >= 0 && f.texts != nil {
				b.Texts[k] = union(b.Texts[k], f.texts, f.listed)
			}
		}
	}
	// A feature that takes its texts from a column, as the last country does, may take any other of them when events are late.
	for k, seen := range b.Texts {
		for _, s := range b.sources {
			for _, c := range s.columns {
				has := func(text string) bool { _, found := slices.BinarySearch(c.Texts, text); return found }
				if slices.ContainsFunc(seen, has) {
					b.Texts[k] = union(b.Texts[k], c.Texts)
				}
			}
		}
	}
}

// learnTexts adds the texts of more answers, and numbers the true rows anew.
func (b *Builder) learnTexts(answers ...*answer) {
	for _, a := range answers {
		for _, f := range a.features {
			k := slices.Index(b.Names, f.name)
			if k < 0 || b.Texts[k] == nil {
				continue
			}
			more := union(b.Texts[k], f.texts, f.listed)
			for _, t := range b.frames {
				for at := k; len(more) > len(b.Texts[k]) && at < len(t.truth); at += len(b.Names) {
					if code := t.truth[at]; !math.IsNaN(code) {
						place, _ := slices.BinarySearch(more, b.Texts[k][int(code)])
						t.truth[at] = float64(place)
					}
				}
			}
			b.Texts[k] = more
		}
	}
}

// union returns the sorted texts of some lists, but for the empty one. It is never nil.
func union(lists ...[]string) []string {
	seen := map[string]bool{}
	for _, list := range lists {
		for _, text := range list {
			seen[text] = true
		}
	}
	delete(seen, "")
	return append([]string{}, slices.Sorted(maps.Keys(seen))...)
}

// newText is the error of a text that no earlier answer had.
type newText struct{ feature, text string }

func (e newText) Error() string {
	return fmt.Sprintf("your feature code gave %s the text %q, which it has in no true row and which is in no column of the events: return it as a categorical that lists all its values", e.feature, e.text)
}

// values lays an answer's features out row by row.
func (b *Builder) values(a *answer) ([]float64, error) {
	width := len(b.Names)
	values := slices.Repeat([]float64{math.NaN()}, width*len(a.rows))
	for k, name := range b.Names {
		at := slices.IndexFunc(a.features, func(f feature) bool { return f.name == name })
		if at < 0 || len(a.features) != width {
			var names []string
			for _, f := range a.features {
				names = append(names, f.name)
			}
			return nil, fmt.Errorf("your feature code gave the features %s at first, and now %s: it must give the same ones for any rows and events", text.List(b.Names, "and"), text.List(names, "and"))
		}
		for row, f := 0, a.features[at]; row < len(a.rows); row++ {
			switch {
			case f.null(row):
			case (f.texts != nil) != (b.Texts[k] != nil):
				return nil, fmt.Errorf("your feature code gave %s as text in one answer, and as numbers in another: give it one type", name)
			case f.texts == nil:
				values[row*width+k] = f.numbers[row]
			default:
				place, found := slices.BinarySearch(b.Texts[k], f.texts[row])
				if !found {
					return nil, newText{name, f.texts[row]}
				}
				values[row*width+k] = float64(place)
			}
		}
	}
	return values, nil
}
