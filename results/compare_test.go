package results

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestCompareIsPaired(t *testing.T) {
	// Two wide intervals that overlap, from draws that move together.
	a, b := pipeline("kept", 0, -0.01, 0.1, 0.25, 0.1), pipeline("dropped", 0, -0.03, 0.11, 0.5, 0.1)
	d, err := runOf(a, b).Compare(a.Pipeline, b.Pipeline)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprintf("%.4f", []float64{d.MetricChange, d.Change.Low, d.Change.High, d.DifferShare, d.Differ.Low, d.Differ.High}),
		"[-0.0200 -0.0300 -0.0100 0.2500 0.2500 0.2500]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	other := b.on("noon", "logged").with(func(s *Summary) { s.Simulated = false })
	if d, _ := runOf(a, other).Compare(a.Pipeline, other.Pipeline); !d.Change.Known() || !d.Differ.Known() || !d.Simulated {
		t.Errorf("want a simulated difference with intervals, but got %v", d)
	}
	_, err = runOf(a).Compare(a.Pipeline, b.Pipeline)
	mustSay(t, fmt.Sprint(err), "no pipeline s/d/dropped@0")
}

func TestAnIntervalThatTouchesZeroHoldsIt(t *testing.T) {
	for _, i := range []Interval{{0, 0}, {0, 1}, {-1, 0}} {
		if !i.Known() || i.ExcludesZero() {
			t.Errorf("%v: known %v, excludes zero %v", i, i.Known(), i.ExcludesZero())
		}
	}
}

func TestPairedPercentilesAreNumPys(t *testing.T) {
	// numpy.nanpercentile([3, 1, nan, 10, 2], [2.5, 97.5])
	got := paired(make([]float64, 5), []float64{3, 1, math.NaN(), 10, 2})
	if math.Abs(got.Low-1.075) > 1e-12 || math.Abs(got.High-9.475) > 1e-12 {
		t.Errorf("got %v, want 1.075 to 9.475", got)
	}
}

func pairs(differences []Difference) string {
	var parts []string
	for _, d := range differences {
		parts = append(parts, d.From.path()+">"+d.To.path())
	}
	return strings.ReplaceAll(strings.Join(parts, " "), "s/", "")
}

func smallGrid() *Run {
	var all []Summary
	for _, delays := range []string{"d", "3g/lte"} {
		for _, policy := range []string{"kept", "dropped"} {
			all = append(all, losing(policy, 0, 0).on("s", delays), losing(policy, hour, 0).on("s", delays))
		}
	}
	return runOf(all...)
}

func TestCompareNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"d/kept", "dropped", "d/kept@0>d/dropped@0 d/kept@1h>d/dropped@1h"},
		{"dropped@0", "60m", "d/dropped@0>d/dropped@1h 3g/lte/dropped@0>3g/lte/dropped@1h"},
		{"s/d/kept@1h", "s/3g/lte/dropped@0", "d/kept@1h>3g/lte/dropped@0"},
		{"kept@0", "d/dropped", "d/kept@0>d/dropped@0"},
		{"kept", "kept", "no two pipelines"},
		{"kept", "droped", `"droped"; did you mean "dropped"?`},
		{"kept@2h", "dropped", "no watermark 2h; it has 0 and 1h"},
		{"kept/d", "dropped", "in that order"},
		{"", "dropped", "is not a pipeline"},
	} {
		differences, err := smallGrid().CompareNamed(c[0], c[1])
		if err != nil {
			mustSay(t, err.Error(), c[2])
		} else if got := pairs(differences); got != c[2] {
			t.Errorf("%s against %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestSteps(t *testing.T) {
	r := smallGrid()
	r.Summary = r.Summary[:5]
	policies, watermarks := r.StepDifferences()
	if got, want := pairs(policies)+" | "+pairs(watermarks), "d/kept@0>d/dropped@0 d/kept@1h>d/dropped@1h | d/kept@0>d/kept@1h d/dropped@0>d/dropped@1h"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
