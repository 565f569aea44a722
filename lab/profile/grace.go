package profile

import (
	"fmt"
	"math"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/results"
)

// A Rule says how to turn lags into a grace period: the lag at
// Percentile, times Margin, clamped to Min and Max.
type Rule struct {
	Percentile float64       // from 1 to 100
	Margin     float64       // 1.15 adds 15%
	Min, Max   time.Duration // a Max of 0 is no limit
}

// DefaultRule returns the 99th percentile × 1.15, and at least 5 s.
func DefaultRule() Rule {
	return Rule{Percentile: 99, Margin: 1.15, Min: 5 * time.Second}
}

// Validate reports the first thing wrong with r.
func (r Rule) Validate() error {
	switch {
	case r.Percentile > 0 && r.Percentile < 1:
		return fmt.Errorf("the percentile is %v, but it counts from 1 to 100: did you mean %.6g?", r.Percentile, r.Percentile*100)
	case !(r.Percentile >= 1 && r.Percentile <= 100):
		return fmt.Errorf("the percentile is %v, but must be from 1 to 100, such as 99", r.Percentile)
	case !(r.Margin >= 1 && r.Margin <= 1000):
		return fmt.Errorf("the margin is %v, but must be a factor from 1 to 1000: 1.15 adds 15%%", r.Margin)
	case r.Min < 0 || r.Max < 0:
		return fmt.Errorf("the min and the max are %s and %s, but may not be negative", span.Compact(r.Min), span.Compact(r.Max))
	case r.Max > 0 && r.Min > r.Max:
		return fmt.Errorf("the min, %s, is above the max, %s: lower the one or raise the other", span.Compact(r.Min), span.Compact(r.Max))
	}
	return nil
}

// lagEvidence says how much a set of lags is worth: as much as size
// independent ones, judged to z standard errors.
type lagEvidence struct{ size, z float64 }

func independentLags(size float64) lagEvidence { return lagEvidence{size, 1.959964} }

// bounds returns Wilson's interval for a share, corrected for continuity: a
// tail may hold only a few bursts.
func (e lagEvidence) bounds(share float64) (low, high float64) {
	k := e.z * e.z / e.size
	bound := func(side float64) float64 {
		s := min(max(share+side*0.5/e.size, 0), 1)
		return min(max((s+k/2+side*math.Sqrt(k*s*(1-s)+k*k/4))/(1+k), 0), 1)
	}
	return bound(-1), bound(+1)
}

func waitOf(lags lagShares, seconds float64) results.Wait {
	return results.Wait{Seconds: seconds, Covered: lags.covered(seconds)}
}

func (r Rule) apply(lags lagShares, evidence lagEvidence) results.Grace {
	g := results.Grace{PercentileLag: lags.quantile(r.Percentile / 100), Knee: kneeOf(lags)}
	g.Unclamped = waitOf(lags, r.withMargin(g.PercentileLag))
	switch g.Seconds = g.Unclamped.Seconds; {
	case g.Seconds < r.Min.Seconds():
		g.Seconds, g.Clamp = r.Min.Seconds(), "min"
	case r.Max > 0 && g.Seconds > r.Max.Seconds():
		g.Seconds, g.Clamp = r.Max.Seconds(), "max"
	}
	g.Covered = lags.covered(g.Seconds)
	low, high := evidence.bounds(r.Percentile / 100)
	g.Low, g.High = lags.quantile(low), lags.quantile(high)
	for _, p := range []float64{95, 99, 99.9} {
		lag := lags.quantile(p / 100)
		g.Choices = append(g.Choices, results.GraceChoice{Percentile: p, PercentileLag: lag, Wait: waitOf(lags, r.withMargin(lag))})
	}
	return g
}

// withMargin rounds to the microsecond, so that 42 d × 1.15 reads as 48.3 d.
func (r Rule) withMargin(lag float64) float64 { return math.Round(lag*r.Margin*1e6) / 1e6 }

// kneeOf returns the point of the completeness curve that lies furthest above
// the straight line from the shortest lag to the 99.9th percentile. Past it, a
// second of waiting buys less than it does on average.
func kneeOf(lags lagShares) results.Wait {
	from, to := lags.quantile(0), lags.quantile(0.999)
	knee, best := waitOf(lags, to), 0.0
	if to == from {
		return knee
	}
	start := lags.covered(from)
	rise := knee.Covered - start
	for permille := 10; permille < 999; permille += knotStep(permille) {
		w := waitOf(lags, lags.quantile(float64(permille)/1000))
		if above := w.Covered - start - rise*(w.Seconds-from)/(to-from); above > best {
			knee, best = w, above
		}
	}
	return knee
}

// knotStep spaces the points of a completeness curve: closer in the tail.
func knotStep(permille int) int {
	if permille < 900 {
		return 10
	}
	return 1
}

// completenessCurve returns waits that rise from the shortest lag to the longest.
func completenessCurve(lags lagShares) []results.Wait {
	var curve []results.Wait
	add := func(share float64) {
		if lag := lags.quantile(share); len(curve) == 0 || lag > curve[len(curve)-1].Seconds {
			curve = append(curve, waitOf(lags, lag))
		}
	}
	for permille := 0; permille <= 999; permille += knotStep(permille) {
		add(float64(permille) / 1000)
	}
	for _, share := range []float64{0.9993, 0.9995, 0.9997, 0.9999, 1} {
		add(share)
	}
	return curve
}
