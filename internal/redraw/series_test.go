package redraw

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/latelab/latelab/internal/span"
)

// plainOverTime is OverTime as it is defined: it leaves out each block in turn, and takes the mean again.
func plainOverTime(s Series, memory float64) (low, high float64) {
	n, count := len(s.Values), 0
	for c := MinBlocks; c <= maxBlocks; c++ {
		if size := float64(n) / float64(c); size >= 2*memory || c == MinBlocks && size >= memory {
			count = c
		}
	}
	if count == 0 {
		return math.NaN(), math.NaN()
	}
	mean := stat.Mean(s.Values, s.Weights)
	var moved, means []float64
	variance := 0.0
	for b := range count {
		weights := slices.Clone(s.Weights)
		for i := range weights {
			if i*count/n == b {
				weights[i] = 0
			}
		}
		moved = append(moved, mean-stat.Mean(s.Values, weights))
		from, to := (b*n+count-1)/count, ((b+1)*n+count-1)/count
		means = append(means, stat.Mean(s.Values[from:to], s.Weights[from:to]))
		variance += moved[b] * moved[b] * float64(count-1) / float64(count)
	}
	variance /= 1 - (memory*memory-1)/(3*memory*float64(n)/float64(count))
	t := distuv.StudentsT{Sigma: 1, Nu: float64(count - 1)}.Quantile(0.975)
	low, high = mean-t*math.Sqrt(variance), mean+t*math.Sqrt(variance)
	unseen := 3 * (slices.Max(moved) + slices.Min(moved))
	if unseen > 0 {
		return max(low, slices.Min(means)), mean + unseen + t*math.Sqrt(variance+unseen*unseen)
	}
	return mean + unseen - t*math.Sqrt(variance+unseen*unseen), min(high, slices.Max(means))
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 || math.IsNaN(a) && math.IsNaN(b) }

func TestOverTimeEqualsPlain(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var s Series
		sign := float64(2*r.IntN(2) - 1)
		for range 1 + r.IntN(150) {
			s.Values, s.Weights = append(s.Values, sign*r.ExpFloat64()), append(s.Weights, 1+r.ExpFloat64())
		}
		memory := 1 + 9*r.Float64()
		e := OverTime(s, memory)
		if low, high := plainOverTime(s, memory); !near(e.Low, low) || !near(e.High, high) || e.Known() == math.IsNaN(low) {
			t.Fatalf("%d periods, memory %v: got %+v, want %v to %v", len(s.Values), memory, e, low, high)
		}
	}
}

func TestWithoutSkewItIsStudents(t *testing.T) {
	// The standard error is √(2.5/5), and the tables give t = 2.776445 for 4 degrees of freedom.
	values := []float64{1, 5, 2, 4, 3}
	for _, e := range []Estimate{OverTime(Series{Values: values}, 1), OverSeeds(values, 1, 0)} {
		if !near(e.Low, 1.036757) || !near(e.High, 4.963243) {
			t.Errorf("got %+v", e)
		}
	}
}

// costs returns the cost on each day, if an outage starts on a day with this
// chance, and each of its days costs its size for three days. It counts the outages too.
func costs(r *rand.Rand, days int, chance float64, length, size func() float64) (s Series, outages int) {
	const before, lookBack = 30, 3
	down := make([]float64, before+days)
	for day := 0; day < len(down); day++ {
		if r.Float64() < chance {
			harm := size()
			for left := length(); left > 0 && day < len(down); left-- {
				down[day] = harm * min(1, left)
				day++
			}
			if day > before-lookBack+1 {
				outages++
			}
		}
	}
	for day := before; day < len(down); day++ {
		s.Values = append(s.Values, down[day]+down[day-1]+down[day-2]+0.02*r.NormFloat64())
	}
	return s, outages
}

func TestIntervalsHoldAndAreNotTooWide(t *testing.T) {
	var r *rand.Rand
	one := func() float64 { return 1 }
	several := func() float64 { return float64(2 + r.IntN(4)) }
	heavy := func() float64 { return math.Exp(r.NormFloat64()) }
	for name, c := range map[string]struct {
		days         int
		chance       float64
		length, size func() float64
		leastGiven   float64
	}{
		"bad days":      {62, 0.18, one, one, 0.95},
		"several days":  {200, 0.06, several, one, 0.95},
		"rare":          {62, 0.04, one, one, 0.1},
		"heavy lengths": {120, 0.1, heavy, one, 0.95},
		"heavy sizes":   {62, 0.2, one, heavy, 0.95},
	} {
		r = rand.New(rand.NewPCG(2, 1))
		const logs = 2000
		var means, widths []float64
		var given []Estimate
		for range logs {
			s, outages := costs(r, c.days, c.chance, c.length, c.size)
			e := OverTime(s, max(3, s.Memory())).RestingOn(outages)
			means = append(means, e.Mean)
			if e.Known() {
				given, widths = append(given, e), append(widths, e.High-max(0, e.Low))
			}
		}
		truth, spread := stat.MeanStdDev(means, nil)
		held := len(slices.DeleteFunc(given, func(e Estimate) bool { return e.Low > truth || e.High < truth }))
		slices.Sort(widths)
		width := widths[len(widths)/2] / (2 * 1.96 * spread)
		if float64(len(given)) < c.leastGiven*logs || 10*held < 9*len(given) || width > 2 {
			t.Errorf("%s: %d of %d intervals hold, %.2f times as wide as need be", name, held, len(given), width)
		}
	}
}

func TestMemoryIsHowLongACostLasts(t *testing.T) {
	one := func() float64 { return 1 }
	s, _ := costs(rand.New(rand.NewPCG(3, 1)), 20_000, 0.02, one, one)
	if got := s.Memory(); math.Abs(got-3) > 0.3 {
		t.Errorf("got %v, want 3", got)
	}
	if got := (Series{Values: slices.Repeat([]float64{0.1}, 70)}).Memory(); got != 1 {
		t.Errorf("a constant has the memory %v", got)
	}
}

func TestEntitiesOwnLuckCountsOnce(t *testing.T) {
	// Each entity has a nature of variance 1, and luck of variance 9 with each seed. No seed has any of its own.
	const entities, seeds = 2000, 400
	r := rand.New(rand.NewPCG(4, 1))
	bySeed, byEntity := make([]float64, seeds), make([]float64, entities)
	for entity := range entities {
		nature := r.NormFloat64()
		for seed := range seeds {
			x := nature + 3*r.NormFloat64()
			bySeed[seed] += x / entities
			byEntity[entity] += x / seeds
		}
	}
	counted := Counted(10.0/entities, stat.Variance(byEntity, nil)/entities, seeds)
	if want := stat.Variance(bySeed, nil) / seeds; math.Abs(counted/want-1) > 0.2 {
		t.Errorf("%v is counted, of %v", counted, want)
	}
	if once, twice := OverSeeds(bySeed, 1, counted), OverSeeds(bySeed, 1, 0); once.High-once.Low > (twice.High-twice.Low)/2 {
		t.Errorf("got %+v, and without leaving it out %+v", once, twice)
	}
}

func TestDrawsOfOneModelAreOneBlock(t *testing.T) {
	models := []float64{1, 5, 2, 4, 3}
	if few, many := OverSeeds(models, 5, 0), OverSeeds(slices.Repeat(models, 10), 5, 0); !near(few.High, many.High) {
		t.Errorf("more draws of the same five models narrowed %+v to %+v", few, many)
	}
}

func TestShare(t *testing.T) {
	events := slices.Repeat([]float64{1000}, 60)
	lost := make([]float64, 60)
	// The exact upper limit of a Poisson count of 0 is 3.689.
	if e := Share(lost, events); e.Outages != 0 || e.Low != 0 || !near(e.High, 3.689/60000) {
		t.Errorf("with nothing lost, got %+v", e)
	}
	lost[7], lost[8], lost[40] = 900, 300, 500
	e := Share(lost, events)
	if why := e.Why(60 * span.Day); e.Known() || !strings.Contains(why, "only 2 outages in 60 days") || !strings.Contains(why, "about 240 days") {
		t.Errorf("with two outages, got %+v: %s", e, why)
	}
	if got := fmt.Sprint(Raised(lost, events)); got != "[{7 9} {40 41}]" {
		t.Errorf("got the runs %s", got)
	}
	lost[20], lost[30], lost[55] = 700, 100, 400
	if e := Share(lost, events); e.Outages != 5 || !(e.Low < e.Mean && e.Mean < e.High) {
		t.Errorf("with five outages, got %+v", e)
	}
	if e := Share(lost[:3], events[:3]); e.Lack != FewBlocks || !strings.Contains(e.Why(3*span.Day), "about 5 days") {
		t.Errorf("with three days, got %+v: %s", e, e.Why(3*span.Day))
	}
}

func TestBadDay(t *testing.T) {
	// numpy.nanpercentile([1, nan, 9, 3], 95)
	if worst, p95 := BadDay([]float64{1, math.NaN(), 9, 3}); worst != 2 || !near(p95, 8.4) {
		t.Errorf("got %d and %v", worst, p95)
	}
}

func TestOnlyAnOutagesOwnCostIsTakenToBeWorse(t *testing.T) {
	noise := []float64{1, 5.5, 2, 4, 3}
	if plain, worse := OverTime(Series{Values: noise}, 1), (Figure{Series: Series{Values: noise}, Worse: 9}).Estimate(); plain != worse {
		t.Errorf("noise went from %+v to %+v", plain, worse)
	}
	struck := Series{Values: []float64{-1, -1, -9, -1, -1}}
	if plain, worse := OverTime(struck, 1), (Figure{Series: struck, Worse: 9}).Estimate(); !(worse.Low < 3*plain.Low) || worse.High != -1 {
		t.Errorf("an outage went from %+v to %+v", plain, worse)
	}
}
