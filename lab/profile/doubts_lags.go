package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// logFacts is what a group's warnings need to know of the whole profile.
type logFacts struct {
	rule   Rule
	keyed  bool
	zone   *time.Location     // stated for the event times
	noLags bool               // the arrivals are estimates
	clocks []results.KeyClock // worst first
}

// futureWarning names events far ahead of their arrival that no wrong clock explains.
func (p *Profiler) futureWarning(offsets []int64, keys []string) results.Doubts {
	usualLead := 0.0 // where negative lags are common, an event must stand out from them
	if p.whole.early.count > max(3, p.whole.events/20) {
		usualLead = rankLags(&p.whole.early, nil).quantile(0.9) * 1e6
	}
	var lone []int32
	var count int64
	for key, f := range p.future {
		usual := usualLead
		if key >= 0 && (offsets[key] != 0 || f.count <= max(1, p.rates.keys[key].events/20)) {
			usual = -float64(offsets[key])
		}
		if float64(f.lead()) > 3*usual {
			lone, count = append(lone, key), count+f.count
		}
	}
	if len(lone) == 0 {
		return nil
	}
	key := slices.MaxFunc(lone, func(a, b int32) int {
		return cmp.Or(cmp.Compare(p.future[a].lead(), p.future[b].lead()), cmp.Compare(b, a))
	})
	f := p.future[key]
	var where []string
	if f.place != "" {
		where = append(where, f.place)
	}
	if key >= 0 {
		where = append(where, fmt.Sprintf("key %q", keys[key]))
	}
	where = append(where, fmt.Sprintf("stamped %s but arrived %s", results.Instant(f.time), results.Instant(f.arrival)))
	return doubt(results.WarnFutureEvents, "events from the future: %s came over 5 s before its own time, the worst by %s (%s). One is enough to drag a watermark forward and make what follows late, and the disorder here shows it. Set such events aside before the watermark, as --max-ahead does in replay and tune.",
		futureCount(count), span.SecondsWords(float64(f.lead())/1e6), strings.Join(where, ", "))
}

func mostlyNegative(negative, events int64) bool { return 10*negative > 9*events }

func futureCount(n int64) string {
	if n == 1 {
		return "1 event"
	}
	return "each of " + text.Plural(n, "event")
}

func (p *Profiler) negativeWarning(f *logFacts) results.Doubts {
	early := &p.whole.early
	if early.count == 0 || f.noLags {
		return nil
	}
	hint := ""
	switch ahead := len(slices.DeleteFunc(slices.Clone(f.clocks), func(c results.KeyClock) bool { return c.Offset > 0 })); {
	case ahead > 0:
		hint = fmt.Sprintf(" %s %s steadily ahead, which --fix-clocks takes out.", text.Plural(ahead, "key"), isOrAre(ahead))
	case mostlyNegative(early.count, p.whole.events):
		hint = " Check that the two columns are not swapped."
	case !f.keyed && early.count > 3:
		hint = " Name the device or producer with --key to find the clocks that are ahead."
	}
	return doubt(results.WarnNegativeLags, "negative lags: %s of %s (%s) arrived before their own event time, by %s at the median. They count as in time, and are left out of the percentiles.%s",
		text.Count(early.count), text.Plural(p.whole.events, "event"), text.Percent(float64(early.count)/float64(p.whole.events)), span.SecondsWords(rankLags(early, nil).quantile(0.5)), hint)
}

// shapeWarnings are those that need only the lags' distribution.
func (f *logFacts) shapeWarnings(g *results.ProfileGroup, lags lagShares, grain float64, rounded bool) results.Doubts {
	warnings := f.fewWarning(g.Events - g.Negative)
	if g.Lag.P50 <= 0.001 && g.Lag.P99 <= 0.005 && g.Negative <= g.Events/2 && !rounded {
		warnings = append(warnings, doubt(results.WarnLagsNearZero, "lags near zero: 99%% of lags are %s or less. The arrival column is probably the producer's own clock (as Kafka's CreateTime is), or too coarse to show a lag. Use a time stamped by the receiver, such as LogAppendTime.", span.SecondsWords(g.Lag.P99))...)
	}
	return append(warnings, f.populationWarning(g, lags, grain)...)
}

// lagsNeeded is how many lags it takes for a percentile to be more than luck.
func lagsNeeded(percentile float64) float64 {
	const leastBeyond = 10
	return math.Ceil(leastBeyond/(1-percentile/100) - 1e-6)
}

func (f *logFacts) fewWarning(lags int64) results.Doubts {
	need := lagsNeeded(f.rule.Percentile)
	if math.IsInf(need, 0) || float64(lags) >= need {
		return nil
	}
	return doubt(results.WarnFewEvents, "too few events: p%g needs %s lags, so that ten lie beyond it, and has %s. The true one may be above even its interval: use a longer log or a lower --percentile.",
		f.rule.Percentile, text.Count(int64(need)), text.Count(lags))
}

func (f *logFacts) populationWarning(g *results.ProfileGroup, lags lagShares, grain float64) results.Doubts {
	count := float64(g.Events - g.Negative)
	cut, ok := valleyOf(lags, count, grain)
	if !ok {
		return nil
	}
	fast := lags.covered(cut)
	slow := func(share float64) float64 { return lags.quantile(fast + (1-fast)*share) }
	if f.clocksExplain(slow(0.5)) || slow(0.5) < min(1, f.rule.Min.Seconds()) { // both fit in any wait worth setting
		return nil
	}
	inBursts := 0.0
	for _, b := range g.Bursts {
		inBursts += float64(b.Events)
	}
	hint := "One wait fits neither: split them with --by, on a column such as the link or the source."
	switch {
	case inBursts > (1-fast)*count/2:
		hint = "Most of the slow ones came in bursts, so a short wait and a backfill may serve better than one long wait."
	case !f.keyed && slow(0.9) < 1.2*slow(0.1):
		hint = "The slow ones are so steady that they may be wrong clocks and not late data: name the device or producer with --key."
	}
	return doubt(results.WarnTwoPopulations, "two populations: %s of lags are about %s and %s about %s, with few in between. %s",
		text.Percent(fast), span.SecondsWords(lags.quantile(fast/2)), text.Percent(1-fast), span.SecondsWords(slow(0.5)), hint)
}

// valleyOf counts lags by doublings, and looks for one that has a peak four
// times as high, and 1% of the lags, on each side. It returns a lag in the one
// that parts the lags most widely.
func valleyOf(lags lagShares, count, grain float64) (cut float64, ok bool) {
	var edges, shares []float64
	// Starting at 1.5 grains keeps the steps of a coarse clock from leaving doublings empty.
	for edge, below := 1.5*grain, 0.0; below < 1 && len(edges) < 80; edge *= 2 {
		covered := lags.covered(edge)
		edges, shares, below = append(edges, edge), append(shares, covered-below), covered
	}
	best, below := 0.0, 0.0
	for i := 1; i+1 < len(shares); i++ {
		below += shares[i-1]
		side, peak := min(below, 1-below-shares[i]), min(slices.Max(shares[:i]), slices.Max(shares[i+1:]))
		depth := (peak - shares[i]) * count / math.Sqrt((peak+shares[i])*count+1) // in standard errors
		if side < 0.01 || peak < 4*shares[i] || depth < 4 {
			continue
		}
		fast := below + shares[i]/2
		if width := lags.quantile((1+fast)/2) / max(lags.quantile(fast/2), grain); width > best {
			cut, best = edges[i]*0.75, width
		}
	}
	return cut, best > 0
}

// tailWarning fires when the lags reach so far into the log's own span that
// longer ones would have arrived after its end.
func (f *logFacts) tailWarning(g *results.ProfileGroup) results.Doubts {
	length := float64(g.LastArrival-g.FirstArrival) / 1e6
	// A steady lag is no tail, and it is not cut off.
	reach, longest := g.Grace.PercentileLag-g.Lag.Min, g.Lag.Max-g.Lag.Min
	// Nor is one that ends in a wall.
	if g.Lag.Max <= 1.02*g.Lag.P99 || reach < length/12 || longest < length/3 || f.clocksExplain(g.Grace.PercentileLag) {
		return nil
	}
	return doubt(results.WarnShortLog, "log too short for its tail: arrivals span %s, while p%g is %s and the longest lag %s. Slower events were still on their way when the log ended, so the true p%g may be several times higher. Use a log at least 20 times as long as it.",
		span.SecondsWords(length), f.rule.Percentile, span.SecondsWords(g.Grace.PercentileLag), span.SecondsWords(g.Lag.Max), f.rule.Percentile)
}
