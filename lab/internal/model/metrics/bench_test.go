package metrics

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
)

// A sample is rows whose scores say something of their labels, about as much as a real model's do.
type sample struct {
	labels, scores []float64
	blocks         []int32
	random         *rand.Rand
}

func newSample(rows, blocks int, positive float64) sample {
	s := sample{random: rand.New(rand.NewPCG(1, 2))}
	for i := range rows {
		label := 0.0
		if s.random.Float64() < positive {
			label = 1
		}
		s.labels, s.blocks = append(s.labels, label), append(s.blocks, int32(i%blocks))
		s.scores = append(s.scores, 0.4+0.1*(1.2*label+s.random.NormFloat64()))
	}
	return s
}

func (s sample) change(n int) (rows []int32, scores []float64) {
	for _, row := range slices.Sorted(slices.Values(s.random.Perm(len(s.labels))[:n])) {
		rows, scores = append(rows, int32(row)), append(scores, s.scores[row]+0.02*s.random.NormFloat64())
	}
	return rows, scores
}

func BenchmarkWith(b *testing.B) {
	for _, shape := range []struct {
		name                  string
		rows, blocks, changed int
		positive              float64
	}{
		{"retail-few", 5370, 5722, 20, 0.2},
		{"retail-many", 5370, 5722, 1000, 0.2},
		{"pooled", 1_000_000, 20_000, 50_000, 0.01},
		{"wide", 3_000_000, 3_000_000, 50_000, 0.01},
	} {
		s, r := newSample(shape.rows, shape.blocks, shape.positive), NewRedraws(shape.blocks, 1000, nil)
		rows, scores := s.change(shape.changed)
		for _, name := range Names() {
			for path, k := range []kernels{fastest(), portable()} {
				b.Run(fmt.Sprint(shape.name, "/", name, "/", []string{"fastest", "portable"}[path]), func(b *testing.B) {
					r.kernels = k
					g := NewGroup(lookup(b, name, 0.05), r, Rows{Labels: s.labels, Blocks: s.blocks}, s.scores)
					for b.Loop() {
						g.With(rows, scores)
					}
				})
			}
		}
	}
}

func BenchmarkNewRedraws(b *testing.B) {
	for _, blocks := range []int{5722, rotateAbove, 5_000_000} {
		b.Run(fmt.Sprint(blocks), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				NewRedraws(blocks, 1000, nil)
			}
		})
	}
}

// BenchmarkDistanceFromLimit sets the bootstrap of average precision, on a retail cutoff's shape,
// against the fewest cycles that its instructions could take.
//
// A step is one positive row in 8 draws. For each, the kernel stores 4.5 vector registers and issues
// about 16 vector instructions, one of them a division. The limit assumes a core like Zen 3: one store
// and four such instructions a cycle, and a division every three. So the stores set it.
// "cached" gives every row the same weights, which takes memory out of the picture.
func BenchmarkDistanceFromLimit(b *testing.B) {
	const rows, draws, fewestCycles = 5370, 1024, 4.5
	for name, blocks := range map[string]int{"retail": rows, "cached": 1} {
		b.Run(name, func(b *testing.B) {
			s := newSample(rows, blocks, 0.2)
			g := NewGroup(lookup(b, "average_precision", 0), NewRedraws(blocks, draws, nil), Rows{Labels: s.labels, Blocks: s.blocks}, s.scores)
			changed, scores := s.change(20)
			quickest := time.Hour // the other calls shared their core with something
			for b.Loop() {
				start := time.Now()
				g.With(changed, scores)
				quickest = min(quickest, time.Since(start))
			}
			cycles := quickest.Seconds() * clockRate() / (floats.Sum(s.labels) * draws / 8)
			b.ReportMetric(cycles, "cycles/step")
			b.ReportMetric(cycles/fewestCycles, "x-limit")
		})
	}
}

// clockRate measures cycles a second, by a chain of multiplications that take three cycles each.
func clockRate() float64 {
	const chain = 1 << 20
	fastest, x := time.Hour, rand.Uint64()|1
	for range 20 {
		start := time.Now()
		for range chain {
			x *= x
		}
		fastest = min(fastest, time.Since(start))
	}
	runtime.KeepAlive(x)
	return 3 * chain / fastest.Seconds()
}
