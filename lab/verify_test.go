package lab_test

import (
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

// A sample of a random study must agree, with few rows or with few steps, and must not hide a stored figure that is wrong.
func TestVerifyOfASample(t *testing.T) {
	smaller := 0
	eachStudy(t, *randomStudies/2, false, func(t *testing.T, d *maker, _ *lab.Study, _ string, run *results.Run) {
		o, rows, steps := lab.Options{Shards: 3 * d.IntN(2)}, float64(1+d.IntN(100)), []float64{1, 3000, 1e9}[d.IntN(3)]
		v := must(lab.VerifySample(t.Context(), run, o, rows, steps))(t)
		if v.Mismatch != "" || v.Figures == 0 || v.Sampled == 0 {
			t.Fatalf("%+v", v)
		}
		if v.Sampled < v.TestRows {
			smaller++
		}
		run.PerCutoff[len(run.PerCutoff)-1].RowsDiffer++
		if v := must(lab.VerifySample(t.Context(), run, o, rows, steps))(t); !strings.Contains(v.Mismatch, "rows_differ in per_cutoff.csv") {
			t.Errorf("of an altered run: %+v", v)
		}
	})
	if smaller < *randomStudies/8 && !testing.Short() {
		t.Errorf("only %d samples left out any row", smaller)
	}
}
