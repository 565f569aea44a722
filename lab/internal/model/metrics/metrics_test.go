package metrics

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func lookup(t rapid.TB, name string, rate float64) Metric {
	m, err := Lookup(name, rate)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func near(a, b, tolerance float64) bool {
	return math.Abs(a-b) <= tolerance*max(1, math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
}

func sameBits(a, b Values) bool {
	same := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	return same(a.Point, b.Point) && slices.EqualFunc(a.Draws, b.Draws, same)
}

func upTo(n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// drawTolerance allows for the one float32 division.
func drawTolerance(name string) float64 {
	if name == "average_precision" {
		return 4e-7
	}
	return 1e-11
}

func TestMetricsEqualScikitLearn(t *testing.T) {
	var cases []struct {
		Labels, Scores, Amounts   []float64
		Weights                   []int
		Rate                      float64
		Plain, Weighted, ByAmount map[string]float64
	}
	data, err := os.ReadFile("testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	for i, c := range cases {
		r := NewRedraws(len(c.Labels), 1, nil)
		for b, w := range c.Weights {
			r.sheets[0][r.seats[b]] = uint8(w)
		}
		for _, name := range Names() {
			got := NewGroup(lookup(t, name, c.Rate), r, Rows{Labels: c.Labels, Blocks: upTo(len(c.Labels))}, c.Scores).True()
			if m := lookup(t, name, c.Rate); m.Alerts {
				decided := NewGroup(m.OfDecisions(), nil, Rows{Labels: c.Labels, Weights: c.Amounts}, Reaching(c.Scores, 0.5)).True()
				if !near(decided.Point, c.ByAmount[name], 1e-14) {
					t.Errorf("case %d, %s at a threshold: got %v, want %v", i, name, decided.Point, c.ByAmount[name])
				}
			} else if weighed := NewGroup(m, nil, Rows{Labels: c.Labels, Weights: c.Amounts}, c.Scores).True(); !near(weighed.Point, c.ByAmount[name], 1e-13) {
				t.Errorf("case %d, %s by amount: got %v, want %v", i, name, weighed.Point, c.ByAmount[name])
			}
			if !near(got.Point, c.Plain[name], 1e-14) || !near(got.Draws[0], c.Weighted[name], drawTolerance(name)) {
				t.Errorf("case %d, %s: got %v, want %v and %v", i, name, got, c.Plain[name], c.Weighted[name])
			}
		}
	}
}

// byDefinition works a metric out from every pair of rows.
func byDefinition(m Metric, rows Rows, scores []float64, copies func(row int) float64) float64 {
	labels, weight := rows.Labels, func(row int) float64 { return copies(row) * rows.weight(row) }
	if m.Alerts {
		return queueByDefinition(m, rows, scores, copies)
	}
	var all, positive, sum float64
	for i, y := range labels {
		all += weight(i)
		positive += weight(i) * y
	}
	for i, y := range labels {
		if !m.Ranks {
			sum += weight(i) * m.loss(y, scores[i])
		}
		if !m.Ranks || y*weight(i) == 0 {
			continue
		}
		var above, tied [2]float64 // by class
		for j, other := range labels {
			switch cmp.Compare(scores[j], scores[i]) { // NaN is lowest
			case 1:
				above[int(other)] += weight(j)
			case 0:
				tied[int(other)] += weight(j)
			}
		}
		sum += weight(i) * map[string]float64{
			"average_precision": (above[1] + tied[1]) / (above[0] + above[1] + tied[0] + tied[1]),
			"roc_auc":           1 - (above[0]+tied[0]/2)/(all-positive),
		}[m.Name]
	}
	if !m.Ranks {
		return m.finish(sum / all)
	}
	return sum / positive
}

func queueByDefinition(m Metric, rows Rows, scores []float64, copies func(row int) float64) float64 {
	var caught, raised, positive float64
	for i, y := range rows.Labels {
		var all, above, tied float64
		for j := range scores {
			all += copies(j)
			switch cmp.Compare(scores[j], scores[i]) {
			case 1:
				above += copies(j)
			case 0:
				tied += copies(j)
			}
		}
		if weight := copies(i) * rows.weight(i); weight > 0 {
			alert := min(max((m.alertRate*all-above)/tied, 0), 1)
			caught, raised, positive = caught+weight*alert*y, raised+weight*alert, positive+weight*y
		}
	}
	return map[string]float64{"recall": caught / positive, "precision": caught / raised}[m.Name]
}

func TestWithEqualsTheDefinitionOnEveryPath(t *testing.T) {
	for _, name := range Names() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			m := lookup(t, name, rapid.SampledFrom([]float64{0.01, 0.25, 0.7, 1}).Draw(t, "rate"))
			n, blockCount := rapid.IntRange(0, 120).Draw(t, "rows"), rapid.IntRange(1, 40).Draw(t, "blocks")
			levels := rapid.SampledFrom([]int{1, 4, 1000}).Draw(t, "levels")
			score := rapid.Map(rapid.IntRange(-1, levels), func(k int) float64 {
				if k < 0 && m.Ranks {
					return math.NaN()
				}
				return float64(k) / float64(levels)
			})
			classes := rapid.SampledFrom([][]float64{{0, 1}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, {1, 1, 1, 0}}).Draw(t, "classes")
			labels := rapid.SliceOfN(rapid.SampledFrom(classes), n, n).Draw(t, "labels")
			blocks := rapid.SliceOfN(rapid.Int32Range(0, int32(blockCount-1)), n, n).Draw(t, "block")
			truth := rapid.SliceOfN(score, n, n).Draw(t, "truth")
			var rows []int32
			var scores []float64
			served, every := slices.Clone(truth), rapid.IntRange(1, 30).Draw(t, "every")
			for i := every - 1; i < n; i += every {
				served[i] = score.Draw(t, "score")
				rows, scores = append(rows, int32(i)), append(scores, served[i])
			}

			known := Rows{Labels: labels, Blocks: blocks}
			if rapid.Bool().Draw(t, "weighted") {
				known.Weights = rapid.SliceOfN(rapid.SampledFrom([]float64{0.25, 1, 7.5}), n, n).Draw(t, "weights")
			}

			r := NewRedraws(blockCount, rapid.SampledFrom([]int{1, 33, sheetLanes + 1}).Draw(t, "draws"), nil)
			got := NewGroup(m, r, known, truth).With(rows, scores)
			if want := byDefinition(m, known, served, func(int) float64 { return 1 }); !near(got.Point, want, 1e-11) {
				t.Fatalf("point %v, want %v", got.Point, want)
			}
			for _, d := range []int{0, r.draws / 3, r.draws - 1} {
				want := byDefinition(m, known, served, func(i int) float64 { return float64(r.Weight(int(blocks[i]), d)) })
				if !near(got.Draws[d], want, drawTolerance(name)) {
					t.Fatalf("draw %d is %v, want %v", d, got.Draws[d], want)
				}
			}
			r.kernels = portable()
			if twin := NewGroup(m, r, known, truth).With(rows, scores); !sameBits(got, twin) {
				t.Fatalf("the portable path gives %v, the fastest %v", twin, got)
			}
			r.laneRows = 0
			slow := NewGroup(m, r, known, truth).With(rows, scores)
			if !slices.EqualFunc(got.Draws, slow.Draws, func(a, b float64) bool { return near(a, b, drawTolerance(name)) }) {
				t.Fatalf("draw by draw gives %v, lanes give %v", slow, got)
			}
			if bare := NewGroup(m, nil, known, truth).With(rows, scores); !sameBits(bare, Values{Point: got.Point}) {
				t.Fatalf("without redraws: %v, want only the point %v", bare, got.Point)
			}
		}))
	}
}

func TestOnlyAChangeThatADrawSeesMovesIt(t *testing.T) {
	s := newSample(600, 600, 0.2)
	r := NewRedraws(600, 200, nil)
	for _, name := range []string{"average_precision", "roc_auc", "recall"} {
		g := NewGroup(lookup(t, name, 0.3), r, Rows{Labels: s.labels, Blocks: s.blocks}, s.scores)
		halved := slices.Clone(s.scores)
		for i := range halved {
			halved[i] /= 2
		}
		if got := g.With(upTo(600), halved); !sameBits(got, g.True()) {
			t.Errorf("%s moved though the ranking did not", name)
		}
		row := slices.Index(s.scores, slices.Min(s.scores))
		got, truth := g.With([]int32{int32(row)}, []float64{99}), g.True()
		for d := range got.Draws {
			if r.Weight(int(s.blocks[row]), d) == 0 && got.Draws[d] != truth.Draws[d] {
				t.Errorf("%s: draw %d moved with a row that it does not hold", name, d)
			}
		}
		if sameBits(got, truth) {
			t.Errorf("%s did not move when the last row came first", name)
		}
	}
}

func TestLanesHoldTheHeaviestWeights(t *testing.T) {
	s := newSample(30_000, 1, 0.01) // 15 × 30,000 is past 16 bits
	r := NewRedraws(1, laneStep, nil)
	for d := range r.sheets[0] {
		r.sheets[0][d] = maxWeight
	}
	for _, r.kernels = range []kernels{fastest(), portable()} {
		for _, name := range Names() {
			got := NewGroup(lookup(t, name, 0.05), r, Rows{Labels: s.labels, Blocks: s.blocks}, s.scores).True()
			if !near(got.Draws[laneStep-1], got.Point, drawTolerance(name)) {
				t.Errorf("%s: equal weights give %v, none %v", name, got.Draws[laneStep-1], got.Point)
			}
		}
	}
}

func TestReplacingAHugeErrorLeavesNoTrace(t *testing.T) {
	g := NewGroup(lookup(t, "rmse", 0), nil, Rows{Labels: []float64{1, 2}}, []float64{1e12, 5})
	if got := g.With([]int32{0}, []float64{4}).Point; got != 3 {
		t.Errorf("got %v, want 3", got)
	}
}

func TestLookupNamesTheWayOut(t *testing.T) {
	if _, err := Lookup("auc", 0); err == nil || !strings.Contains(err.Error(), "roc_auc") {
		t.Errorf("an unknown name: %v", err)
	}
	for _, name := range Names() {
		m, labels := lookup(t, name, 0.5), []float64{0, 1}
		good, bad := NewGroup(m, nil, Rows{Labels: labels}, labels).True(), NewGroup(m, nil, Rows{Labels: labels}, []float64{1, 0}).True()
		if (good.Point > bad.Point) != m.HigherIsBetter {
			t.Errorf("%s: right scores give %v and wrong ones %v", name, good.Point, bad.Point)
		}
	}
}

func TestRoundingNeverTakesAnErrorBelowZero(t *testing.T) {
	scores, blocks := []float64{0.1, 0.7, 0.3, 0.9, 50, 0}, []int32{3, 2, 1, 0, 4, 0}
	got := NewGroup(lookup(t, "rmse", 0), NewRedraws(5, 300, nil), Rows{Labels: make([]float64, 6), Blocks: blocks}, scores).With(upTo(4), make([]float64, 4))
	if i := slices.IndexFunc(got.Draws, math.IsNaN); i >= 0 {
		t.Errorf("draw %d is NaN", i)
	}
}

func TestWithIsSafeForConcurrentUse(t *testing.T) {
	s := newSample(500, 100, 0.2)
	g := NewGroup(lookup(t, "average_precision", 0), NewRedraws(100, 50, nil), Rows{Labels: s.labels, Blocks: s.blocks}, s.scores)
	var all sync.WaitGroup
	for n := range 4 {
		rows, scores := s.change(20 + n)
		want := g.With(rows, scores)
		all.Go(func() {
			for range 50 {
				if !sameBits(g.With(rows, scores), want) {
					t.Error("one call changed another's result")
					return
				}
			}
		})
	}
	all.Wait()
}

func TestThresholdAndQueue(t *testing.T) {
	nan := math.NaN()
	scores := []float64{3, nan, 9, 5, 5, 1, 5, 0, 0, nan}
	for share, want := range map[float64]float64{0: math.Inf(1), 0.05: 9, 0.1: 9, 0.11: 5, 0.4: 5, 0.5: 3, 1: 0} {
		if got := Threshold(scores, share); got != want {
			t.Errorf("%v of the rows reach %v, want %v", share, got, want)
		}
	}
	if got := lookup(t, "recall", 0.25).Queue(scores); !slices.Equal(got, []float64{0, 0, 1, 0.5, 0.5, 0, 0.5, 0, 0, 0}) {
		t.Errorf("a queue of 2.5 takes %v", got)
	}
}

func TestRaisingNoAlertLosesAllPrecision(t *testing.T) {
	rows := Rows{Labels: []float64{1, 0, 1}, Blocks: make([]int32, 3)}
	got := NewGroup(lookup(t, "precision", 0).OfDecisions(), NewRedraws(1, 2, nil), rows, []float64{1, 0, 0}).With([]int32{0}, []float64{0})
	if !sameBits(got, Values{0, []float64{0, 0}}) {
		t.Errorf("got %v", got)
	}
}
