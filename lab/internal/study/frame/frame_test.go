package frame

import (
	"fmt"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab/internal/study/dataset/datasettest"
)

const log = "who,t,a\nbo,10,11\nann,70,200\nbo,130,131\nann,140,141\ncy,400,400\n"

func TestRowsAndLabels(t *testing.T) {
	for test, want := range map[string]string{
		"{from: 1970-01-01T00:01, to: 1970-01-01T00:03, every: 1m}":  "ann 120 1, ann 180 0, bo 60 0, bo 120 1, bo 180 0",
		"{at: events, from: 1970-01-01T00:01, to: 1970-01-01T00:03}": "ann 70 1, ann 140 1, bo 130 1",
	} {
		for _, shards := range []int{0, 3} {
			s, data := datasettest.Load(t, "features: {n: {agg: count}}\nlabel: {within: 1m}\nmodel: {kind: formula, score: n}\nwatermarks: 0\nschedules: {s: {test: "+test+"}}", log, shards)
			pairs, _, err := Build(t.Context(), s, data, func([]Size) error { return nil })
			if err != nil {
				t.Fatal(err)
			}
			var rows []string
			for f, row := pairs[0].TestRows, 0; row < f.Len(); row++ {
				rows = append(rows, fmt.Sprint(f.Entities[f.Entity[row]], " ", f.Time[row]/1e6, f.Label[row]))
			}
			if got := strings.Join(rows, ", "); got != want {
				t.Errorf("%s in %d shards gives %s", test, shards, got)
			}
		}
	}
}
