package boost

import (
	"math"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/internal/model/metrics"
)

// A retailRow is a row of the retail study, with what scikit-learn did for four seeds:
// whether it held a training row out, and how it scored a test row.
type retailRow struct {
	Recency     float64 `parquet:"recency,optional"`
	Frequency   float64 `parquet:"frequency,optional"`
	Money       float64 `parquet:"money,optional"`
	ReturnShare float64 `parquet:"return_share,optional"`
	Tenure      float64 `parquet:"tenure,optional"`
	Products    float64 `parquet:"products,optional"`
	Label       bool    `parquet:"label,optional"`
	Cutoff      int64   `parquet:"cutoff,optional"`
	Held0       bool    `parquet:"held_out_0,optional"`
	Held1       bool    `parquet:"held_out_1,optional"`
	Held8       bool    `parquet:"held_out_8,optional"`
	Held11      bool    `parquet:"held_out_11,optional"`
	Score0      float64 `parquet:"score_0,optional"`
	Score1      float64 `parquet:"score_1,optional"`
	Score8      float64 `parquet:"score_8,optional"`
	Score11     float64 `parquet:"score_11,optional"`
}

func readRetail(t testing.TB, name string) []retailRow {
	rows, err := parquet.ReadFile[retailRow](testenv.Shared(t, "retail", "expected", name))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func tableOf(rows []retailRow) Data {
	d := Data{Width: 6, Y: make([]float64, len(rows))}
	for i, r := range rows {
		d.X = append(d.X, r.Recency, r.Frequency, r.Money, r.ReturnShare, r.Tenure, r.Products)
		if r.Label {
			d.Y[i] = 1
		}
	}
	return d
}

func prepare(t testing.TB, d Data) *Set {
	s, err := Prepare(d)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func scoresOf(m *Model, x []float64) []float64 {
	out := make([]float64, len(x)/m.width)
	m.Score(x, out)
	return out
}

func TestRetailScoresEqualScikitLearn(t *testing.T) {
	train, test := readRetail(t, "train_rows.parquet"), readRetail(t, "test_rows.parquet")
	set, matched := prepare(t, tableOf(train)), 0
	for seed := range 4 {
		held := make([]bool, len(train))
		for i, r := range train {
			held[i] = []bool{r.Held0, r.Held1, r.Held8, r.Held11}[seed]
		}
		m, err := set.fit(t.Context(), held, fastest())
		if err != nil {
			t.Fatal(err)
		}
		worst := 0.0
		for i, got := range scoresOf(m, tableOf(test).X) {
			r := test[i]
			worst = max(worst, math.Abs(got-[]float64{r.Score0, r.Score1, r.Score8, r.Score11}[seed]))
		}
		if t.Logf("model %d is off by at most %g", seed, worst); worst < 1e-6 {
			matched++
		}
	}
	if matched < 3 { // an exact tie in gain can part two correct trainers
		t.Errorf("%d of 4 models match", matched)
	}
}

func TestRetailAveragePrecision(t *testing.T) {
	set, cutoffs := prepare(t, tableOf(readRetail(t, "train_rows.parquet"))), map[int64][]retailRow{}
	for _, r := range readRetail(t, "test_rows.parquet") {
		cutoffs[r.Cutoff] = append(cutoffs[r.Cutoff], r)
	}
	ap, err := metrics.Lookup("average_precision", 0)
	if err != nil {
		t.Fatal(err)
	}
	mean := 0.0
	for seed := range 20 {
		m, err := set.Train(t.Context(), seed)
		if err != nil {
			t.Fatal(err)
		}
		for _, rows := range cutoffs {
			d := tableOf(rows)
			mean += metrics.NewGroup(ap, nil, metrics.Rows{Labels: d.Y}, scoresOf(m, d.X)).True().Point / 20 / float64(len(cutoffs))
		}
	}
	if t.Logf("mean AP %.5f", mean); math.Abs(mean-0.545) > 0.002 {
		t.Error("want 0.545 ± 0.002")
	}
}

func BenchmarkRetailTrain(b *testing.B) {
	d := tableOf(readRetail(b, "train_rows.parquet"))
	for b.Loop() {
		set := prepare(b, d)
		if err := parallel.New(1).Each(b.Context(), 20, func(seed int) error {
			_, err := set.Train(b.Context(), seed)
			return err
		}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRetailScore(b *testing.B) {
	m, err := prepare(b, tableOf(readRetail(b, "train_rows.parquet"))).Train(b.Context(), 0)
	if err != nil {
		b.Fatal(err)
	}
	d := tableOf(readRetail(b, "test_rows.parquet"))
	for b.Loop() {
		m.Score(d.X, d.Y)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(d.Y)), "ns/row")
}
