package judge

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/outage"
	"github.com/latelab/latelab/results"
)

// A figure is something measured of one pipeline for one seed.
type figure int

const (
	// Single numbers.
	missingShare figure = iota
	missingRecent
	waitMedian
	waitP99
	waitMax
	unsent
	stalled
	stalledWait
	state
	corrections
	// A number for each period.
	periodMissing
	periodRecent
	periodDiffer
	periodChange
	// For each feature.
	featureDiffer
	featureNoRow
	featureError
	featureAbsError
	featureRepaired
	// For each variant.
	variantDiffer
	// For each remedy.
	remedyAlerts
	remedyThreshold
	// The three lists of each cost come last.
	firstOfCosts
	figureCount = firstOfCosts + 3*figure(costCount)
)

// A cost is a figure that gets an interval.
type cost int

const (
	differCost cost = iota
	changeCost
	alertsCost
	flipsCost
	// These have a part for each segment.
	segmentDifferCost
	segmentChangeCost
	segmentAlertsCost
	segmentFlipsCost
	// These have one for each variant, and for each remedy.
	variantCost
	gainCost
	costCount
)

func (c cost) points() figure { return firstOfCosts + 3*figure(c) }
func (c cost) draws() figure  { return c.points() + 1 }
func (c cost) cells() figure  { return c.points() + 2 }

// measured is a cost in each of its parts.
type measured struct {
	parts []float64
	// These hold each part's redraws and slices of time, end to end. A count of rows stands in them as a share.
	draws, cells []float64
	groups       []float64 // only of a change in the metric
}

// joined makes one cost of several that have one part each.
func joined(each []measured) (all measured) {
	var draws, cells [][]float64
	for _, m := range each {
		all.parts, draws, cells = append(all.parts, m.parts[0]), append(draws, m.draws), append(cells, m.cells)
	}
	all.draws, all.cells = joinDraws(draws), joinDraws(cells)
	return all
}

// joinDraws lays the parts' redraws end to end, with NaN for a part that has none.
func joinDraws(parts [][]float64) (joined []float64) {
	draws := 0
	for _, part := range parts {
		draws = max(draws, len(part))
	}
	for _, part := range parts {
		joined = append(joined, part...)
		for range draws - len(part) {
			joined = append(joined, math.NaN())
		}
	}
	return joined
}

// figures are one pipeline's for one seed. What was not measured is nil.
type figures [figureCount][]float64

func (f *figures) set(name figure, value float64) { f[name] = []float64{value} }

func (f *figures) setCost(c cost, m measured) {
	f[c.points()], f[c.draws()], f[c.cells()] = m.parts, m.draws, m.cells
}

// at returns element i of a figure, or NaN if it was not measured.
func (f *figures) at(name figure, i int) float64 {
	if f[name] == nil {
		return math.NaN()
	}
	return f[name][i]
}

// part returns the redraws or slices of one of so many variants or segments.
func (f *figures) part(name figure, i, of int) []float64 {
	n := len(f[name]) / max(of, 1)
	return f[name][i*n:][:n:n]
}

// A ledger takes one pipeline's figures from any goroutine, and sums them in
// the order of their seeds. NaN is left out of a mean.
type ledger struct {
	mu                        sync.Mutex
	waiting                   map[int]*figures
	sum, n                    figures
	seeds                     []results.Figures
	longestWait, longestStall float64
	changes                   []results.Change // of the first seed
	firstDiffer               []float64        // by period, of the first seed

	plan      outage.Plan
	histories [costCount][]history // by part; empty unless the intervals allow for seeds

	periods            frame.Periods
	higherIsBetter     bool
	badDiffer, badLoss outage.BadDays
}

func newLedger(plan outage.Plan, periods frame.Periods, higherIsBetter bool) *ledger {
	return &ledger{
		waiting: map[int]*figures{}, longestWait: math.NaN(),
		plan: plan, periods: periods, higherIsBetter: higherIsBetter,
	}
}

func (l *ledger) enter(seed int, f *figures) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.waiting[seed] = f; l.waiting[len(l.seeds)] != nil; {
		next := l.waiting[len(l.seeds)]
		delete(l.waiting, len(l.seeds))
		l.add(next)
	}
}

func (l *ledger) add(f *figures) {
	for name, values := range f {
		if values != nil && l.sum[name] == nil {
			l.sum[name], l.n[name] = make([]float64, len(values)), make([]float64, len(values))
		}
		for i, v := range values {
			if !math.IsNaN(v) {
				l.sum[name][i] += v
				l.n[name][i]++
			}
		}
	}
	if wait := f.at(waitMax, 0); wait > l.longestWait || math.IsNaN(l.longestWait) {
		l.longestWait = wait
	}
	if wait := f.at(stalledWait, 0); wait > l.longestStall {
		l.longestStall = wait
	}
	if len(l.seeds) == 0 {
		l.firstDiffer = f[periodDiffer]
	}
	if l.plan.Over == results.OverSeeds {
		l.remember(f)
	}
	l.noteBadDays(len(l.seeds), f)
	seed := f.headline()
	if f[differCost.points()] == nil { // its arrivals are the first seed's
		seed = l.seeds[0]
		seed.MetricChange = f.at(changeCost.points(), 0)
	}
	l.seeds = append(l.seeds, seed)
}

func (f *figures) headline() results.Figures {
	return results.Figures{MissingShare: f.at(missingShare, 0), MissingRecent: f.at(missingRecent, 0), RowsDiffer: f.at(differCost.points(), 0), MetricChange: f.at(changeCost.points(), 0)}
}

// means returns the means over the seeds that have been entered.
func (l *ledger) means() *figures {
	var means figures
	for name, sums := range l.sum {
		means[name] = slices.Clone(sums)
		for i, n := range l.n[name] {
			means[name][i] /= n
		}
	}
	return &means
}

// seedError returns the standard error of a figure's mean over seeds.
func seedError(seeds []results.SeedFigures, of func(results.SeedFigures) float64) float64 {
	values := make([]float64, len(seeds))
	for i, s := range seeds {
		values[i] = of(s) - of(seeds[0]) // equal seeds then give exactly 0
	}
	return stat.StdErr(stat.StdDev(values, nil), float64(len(seeds)))
}
