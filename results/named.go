package results

import (
	"fmt"

	"github.com/latelab/latelab/internal/text"
)

// Named returns the one of some pipelines that a name stands for. Its parts are as for [Run.CompareNamed].
func Named(pipelines []Pipeline, name string) (Pipeline, error) {
	r := &Run{}
	for _, p := range pipelines {
		r.Summary = append(r.Summary, Summary{Pipeline: p})
	}
	wanted, err := r.pattern(name)
	if err != nil {
		return Pipeline{}, err
	}
	switch fit := where(pipelines, func(p Pipeline) bool { return wanted.over(p.parts()) == p.parts() }); len(fit) {
	case 0:
		return Pipeline{}, fmt.Errorf("there is no pipeline %s: name one such as %s", name, pipelines[0].path())
	case 1:
		return fit[0], nil
	default:
		return Pipeline{}, fmt.Errorf("%s fits %s: name one, such as %s or %s", name, text.Plural(len(fit), "pipeline"), fit[0].path(), fit[len(fit)-1].path())
	}
}
