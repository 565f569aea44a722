package boost

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/latelab/latelab/internal/random"
)

// seededTable is the twin of table in testdata/cases.py.
func seededTable(stream *random.Stream, rows, width int, missing float64, binary bool) Data {
	d := Data{Width: width}
	for range rows {
		x := make([]float64, width+2)
		for i := range x {
			x[i] = stream.Float64()
		}
		x, noise, gap := x[:width], x[width], x[width+1]
		x[1] = math.Floor(x[1] * 7)
		y := x[0] + x[1]/8 + x[width-1]/2 + 2*noise + number(gap < 0.1)
		if binary {
			y = number(y > 2.4)
		}
		if gap < missing {
			x[0] = math.NaN()
		} else if gap > 1-missing {
			x[width-1] = math.NaN()
		}
		d.X, d.Y = append(d.X, x...), append(d.Y, y)
	}
	return d
}

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func TestScoresEqualScikitLearn(t *testing.T) {
	var cases []struct {
		Rows, Width     int
		Missing         float64
		Binary, HoldOut bool
		Scores          []float64
	}
	data, err := os.ReadFile("testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	for seed, c := range cases {
		stream := random.New(uint64(seed))
		set, held := prepare(t, seededTable(stream, c.Rows, c.Width, c.Missing, c.Binary)), make([]bool, c.Rows)
		for i := 0; c.HoldOut && i < c.Rows; i += 10 {
			held[i] = true
		}
		m, err := set.fit(t.Context(), held, fastest())
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range scoresOf(m, seededTable(stream, len(c.Scores), c.Width, 0.15, c.Binary).X) {
			if !(math.Abs(got-c.Scores[i]) < 1e-9) {
				t.Errorf("case %d, row %d: got %v, want %v", seed, i, got, c.Scores[i])
				break
			}
		}
	}
}

// awkwardTable draws a table with ties, NaN, infinities and constant columns, and rows to score.
func awkwardTable(t *rapid.T) (d Data, others []float64) {
	stream := random.New(rapid.Uint64().Draw(t, "seed"))
	odd := []float64{math.NaN(), math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, math.Copysign(0, -1)}
	levels := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 5, 40, 1e6}), 1, 2*panelWidth+1).Draw(t, "levels")
	oddShare, binary := rapid.SampledFrom([]float64{0, 0.3}).Draw(t, "odd"), rapid.Bool().Draw(t, "binary")
	rows := rapid.IntRange(12, 300).Draw(t, "rows")
	d.Width = len(levels)
	for i := range rows + 70 {
		for _, n := range levels {
			x := math.Round(n * (stream.Float64() - 0.5))
			if stream.Float64() < oddShare || i >= rows && stream.Float64() < 0.1 {
				x = odd[stream.Uint64()%uint64(len(odd))]
			}
			d.X = append(d.X, x)
		}
		y := stream.Float64() + number(d.X[i*d.Width] > 0)
		if binary {
			y = number(i == 0 || i > 1 && y > 0.9)
		}
		d.Y = append(d.Y, y)
	}
	return Data{d.X[:rows*d.Width], d.Width, d.Y[:rows]}, d.X
}

func TestEveryPathGrowsTheSameTreesAndScoresAsAWalkDoes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		d, x := awkwardTable(rt)
		set, held := prepare(t, d), make([]bool, len(d.Y))
		for i := 5; i < len(held); i += 6 {
			held[i] = true
		}
		b := set.bin(held)
		var grown [2][]tree
		for path, k := range []kernels{fastest(), portable()} {
			loss := newObjective(b.labels, b.training, set.binary)
			g := newGrower(b, loss.gradients, k)
			for range treeStep + 1 {
				loss.differentiate(k)
				grown[path] = append(grown[path], g.grow(loss))
			}
			for i, got := range scoresOf(newModel(grown[path], b, 0.5, false, k), x) {
				want := 0.5
				for _, tree := range grown[path] {
					want += walk(tree, b.features, x[i*d.Width:])
				}
				if got != want {
					rt.Fatalf("path %d, row %d: got %v, want %v", path, i, got, want)
				}
			}
		}
		if !slices.EqualFunc(grown[0], grown[1], slices.Equal) {
			rt.Fatalf("the fastest path grew %v, the portable one %v", grown[0], grown[1])
		}
	})
}

// walk is the plain twin of Model.Score, for one tree.
func walk(t tree, features []feature, row []float64) float64 {
	n := t[0]
	for n.children != 0 {
		x, cuts := row[n.feature], features[n.feature].cuts
		left := int(n.last) > len(cuts) || x <= cuts[n.last-1]
		if math.IsNaN(x) {
			left = n.missingLeft
		}
		n = t[n.children+int(number(!left))]
	}
	return n.value
}

func TestTheSeedPicksATenthOfEachClass(t *testing.T) {
	set := prepare(t, seededTable(random.New(1), holdOutAbove+1, 2, 0, true))
	var all, held [2]float64
	for i, out := range set.holdOut(3) {
		all[int(set.data.Y[i])]++
		held[int(set.data.Y[i])] += number(out)
	}
	if held[0] != math.Round(all[0]/10) || held[1] != math.Round(all[1]/10) {
		t.Errorf("held out %v of %v", held, all)
	}
	scores := func(s *Set, seed int) []float64 {
		m, err := s.Train(t.Context(), seed)
		if err != nil {
			t.Fatal(err)
		}
		return scoresOf(m, set.data.X[:200])
	}
	if first := scores(set, 3); !slices.Equal(first, scores(set, 3)) || slices.Equal(first, scores(set, 4)) {
		t.Error("the model must follow from the seed, and change with it")
	}
	small := Data{set.data.X[2:], 2, set.data.Y[1:]}
	if !slices.Equal(scores(prepare(t, small), 3), scores(prepare(t, small), 4)) {
		t.Error("with 10,000 rows none is held out, so the seed must not matter")
	}
}

func TestTrainingStopsAfterTenTreesWithoutGain(t *testing.T) {
	flat := slices.Repeat([]float64{1}, patience)
	for _, c := range []struct {
		losses []float64
		want   bool
	}{
		{flat, false},
		{append([]float64{1}, flat...), true},
		{append([]float64{1 + tolerance/2}, flat...), true},
		{append([]float64{1 + tolerance*2}, flat...), false},
	} {
		if got := stalled(c.losses); got != c.want {
			t.Errorf("%v: got %v", c.losses, got)
		}
	}
}

func TestALeafNeedsEnoughRowsAndHessian(t *testing.T) {
	for _, k := range []kernels{fastest(), portable()} {
		for _, c := range []struct {
			side cell
			want int
		}{
			{cell{g: 1, h: minLeafHess, rows: minLeafRows}, 1},
			{cell{g: 1, h: minLeafHess, rows: minLeafRows - 1}, 0},
			{cell{g: 1, h: minLeafHess * 0.99, rows: minLeafRows}, 0},
		} {
			other := cell{g: -1, h: minLeafHess, rows: 100}
			total := c.side.plus(other)
			for _, bins := range [][]cell{{c.side, {}, {}, {}, {}, other, {}, {}}, {other, {}, {}, c.side}} {
				if got, _ := k.bestCut(bins, &total, 0); got != c.want {
					t.Errorf("%v: cut after %d bins, want %d", bins, got, c.want)
				}
			}
		}
	}
}

func TestARareClassThatOneFeatureGivesAwayEndsAllSplits(t *testing.T) {
	d := Data{Width: 1}
	for i := range 9000 { // the first tree's step is about 45
		d.X, d.Y = append(d.X, number(i < 20)), append(d.Y, number(i < 20))
	}
	m, err := prepare(t, d).Train(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := scoresOf(m, []float64{0, 1}); !(math.Abs(got[0]-0.0020107281471273475) < 1e-12 && got[1] == 1) { // from scikit-learn
		t.Errorf("got %v", got)
	}
}

func TestBadDataIsRefused(t *testing.T) {
	for want, d := range map[string]Data{
		"no feature":               {Y: []float64{1}},
		"no row":                   {Width: 1},
		"not 2 rows of 2":          {[]float64{1, 2, 3}, 2, []float64{0, 1}},
		"row 1 has the label NaN":  {[]float64{1, 2}, 1, []float64{0, math.NaN()}},
		"row 0 has the label +Inf": {[]float64{1, 2}, 1, []float64{math.Inf(1), 0}},
		"both classes":             {[]float64{1, 2}, 1, []float64{1, 1}},
	} {
		if _, err := Prepare(d); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACancelledTrainingIsNotKept(t *testing.T) {
	set := prepare(t, seededTable(random.New(1), 100, 2, 0, true))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := set.Train(ctx, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if m, err := set.Train(t.Context(), 0); m == nil || err != nil {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestTheFirstOfEqualFeaturesSplitsAndNaNJoinsItsLike(t *testing.T) {
	for _, values := range [][]float64{{0, 1, math.NaN()}, {0, 1}} {
		d, rows := Data{Width: 2}, 30*len(values)
		for _, x := range slices.Repeat(values, 30) {
			d.X, d.Y = append(d.X, x, x), append(d.Y, number(x == 1))
		}
		b := prepare(t, d).bin(make([]bool, rows))
		loss := newObjective(b.labels, rows, true)
		loss.differentiate(fastest())
		// With no NaN to learn from and two sides of a size, NaN goes right.
		want := split{feature: 0, last: 1, missingLeft: rows == 90}
		if got := newGrower(b, loss.gradients, fastest()).grow(loss)[0].split; got != want {
			t.Errorf("%d rows: got %+v, want %+v", rows, got, want)
		}
	}
}

func TestInfinitiesCanBeToldApart(t *testing.T) {
	low, high := math.Inf(-1), math.Inf(1)
	if got := slices.Concat(findCuts([]float64{low, high}), findCuts([]float64{0, high})); !slices.Equal(got, []float64{low, almostInf}) {
		t.Errorf("got the cuts %v", got)
	}
}

func TestLossesStayFinite(t *testing.T) {
	o := newObjective([]float64{0, 1, 0, 1}, 2, true)
	o.add([]int32{0, 2}, 1000)
	o.add([]int32{1, 3}, -1000)
	o.differentiate(fastest())
	if want := []gradient{{1, 0}, {-1, 0}}; !slices.Equal(o.gradients, want) || math.Abs(o.heldOut()-math.Log(maxOdds)) > 1e-9 {
		t.Errorf("certain and wrong: gradients %v, loss %v", o.gradients, o.heldOut())
	}
	if got := newObjective([]float64{1, 3, 5}, 2, false).heldOut(); got != 4.5 {
		t.Errorf("half the square of 3 is not %v", got)
	}
}
