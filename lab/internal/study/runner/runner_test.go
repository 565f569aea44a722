package runner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab/internal/study/dataset/datasettest"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

const log = "who,t,a\nbo,10,11\nann,70,200\nbo,130,131\nann,140,141\ncy,400,400\n"

func TestVisitShowsWhatEachPipelineChanges(t *testing.T) {
	const keys = "features: {n: {agg: count}}\nwindow: 1m\nwatermarks: [0, 1m, 2m]\nschedules: {s: {test: {from: 1970-01-01T00:03, to: 1970-01-01T00:05, every: 2m}}}"
	for _, shards := range []int{0, 3} {
		r, err := Load(t.Context(), Options{Options: datasettest.Options(t, keys, log, shards)})
		if err != nil {
			t.Fatal(err)
		}
		var seen []string
		err = r.Visit(t.Context(), []world.ID{{}}, serve.Order{}, func(at Place, p *serve.Pipeline) error {
			seen = append(seen, fmt.Sprint(r.Study.Policies[at.Policy].Name, at.Schedule.Test.With(p.Test)))
			return nil
		})
		r.Close()
		// The rows are ann's and bo's at 180 s and 300 s. Her first event comes at 200 s, 80 s after its window.
		const want = "kept[1 2 2 2] kept[2 2 2 2] kept[2 2 2 2] dropped[1 1 2 2] dropped[1 1 2 2] dropped[2 2 2 2]"
		if got := strings.Join(seen, " "); err != nil || got != want {
			t.Errorf("%d shards give %s, %v", shards, got, err)
		}
	}
}
