package profile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// Profile returns the profile of the events so far. groups and keys name the
// numbers that the batches used.
func (p *Profiler) Profile(groups, keys []string) (*results.Profile, error) {
	switch {
	case p.whole.events == 0:
		return nil, errors.New("there are no events to profile")
	case len(groups) < len(p.groups) || len(keys) < len(p.rates.keys):
		return nil, errors.New("some groups or keys have no name")
	}
	out := newProfile(p.rule)
	out.Exact, out.EstimatedArrivals, out.Partitioned = p.exact, p.EstimatedArrivals, p.partitions.study()
	offsets := p.clocks.Offsets(len(p.rates.keys))
	for key, offset := range offsets {
		if offset != 0 {
			out.Clocks = append(out.Clocks, results.KeyClock{Key: keys[key], Offset: float64(offset) / 1e6, Events: p.rates.keys[key].events})
		}
	}
	slices.SortFunc(out.Clocks, func(a, b results.KeyClock) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Offset), math.Abs(a.Offset)), strings.Compare(a.Key, b.Key))
	})

	var peaks ratePeaks
	for i := range p.peaks {
		peaks.merge(&p.peaks[i])
	}
	facts := logFacts{rule: p.rule, keyed: len(p.rates.keys) > 0, zone: p.Zone, noLags: p.EstimatedArrivals, clocks: out.Clocks}
	whole := p.whole.study("all", &facts, &peaks, keys)
	var parts []groupStudy
	for g, t := range p.groups {
		if peaks = (ratePeaks{}); g < len(p.peaks) {
			peaks = p.peaks[g]
		}
		if t != nil {
			t.flush(&p.scratch)
			parts = append(parts, t.study(groups[g], &facts, &peaks, keys))
		}
	}
	out.Doubts = append(out.Doubts, slices.Concat(facts.clockWarnings(whole.group.Events), p.futureWarning(offsets, keys), p.negativeWarning(&facts))...)
	collect(out, whole, parts)
	return out, nil
}

// A groupStudy is a group's figures with the warnings that they call for.
type groupStudy struct {
	group    results.ProfileGroup
	warnings results.Doubts
}

func (t *lagTally) study(name string, facts *logFacts, peaks *ratePeaks, keys []string) groupStudy {
	g := results.ProfileGroup{Name: name, Events: t.events, Negative: t.early.count, OutOfOrder: t.outOfOrder,
		FirstArrival: results.Instant(t.first), LastArrival: results.Instant(t.last)}
	for _, b := range t.lag.all() {
		g.LongestGap = max(g.LongestGap, float64(b.gap)/1e6)
	}
	disorder := t.disorder.rank()
	g.Disorder = t.disorder.summary(disorder)
	g.DisorderCurve = completenessCurve(disorder)
	if facts.noLags {
		g.Negative = 0
		return groupStudy{group: g}
	}
	warnings := t.hourWarning(facts.zone)
	if t.lag.total.count == 0 {
		return groupStudy{g, warnings}
	}
	lags, grain, blocks := t.lag.rank(), float64(max(t.grain, 1))/1e6, t.lag.all()
	g.Lag, g.Grace = t.lag.advise(lags, facts.rule)
	g.Buffer = peaks.buffer(g.Grace.Seconds, float64(t.last-t.first)/1e6, keys)
	g.Timeline = timelineOf(blocks)
	blocks = withoutStragglers(blocks, t.newest)
	g.Bursts = findBursts(blocks, t.cluster())
	g.Bins, g.LagCurve = logBins(lags, float64(t.lag.total.count), grain), completenessCurve(lags)
	coverNegative(&g)
	return groupStudy{g, slices.Concat(warnings, facts.shapeWarnings(&g, lags, grain, t.rounded), facts.tailWarning(&g), burstWarning(g.Bursts), outageWarning(blocks))}
}

func (s *lagSeries) advise(lags lagShares, rule Rule) (*results.LagSummary, *results.Grace) {
	share := rule.Percentile / 100
	grace := rule.apply(lags, s.evidence(share, lags.quantile(share)))
	return s.summary(lags), &grace
}

func (s *lagSet) summary(lags lagShares) *results.LagSummary {
	return summarizeLags(lags, s.total.sum/float64(s.total.count)/1e6)
}

// collect sets the groups and adds their warnings. Of a cause that many groups
// share, the largest three speak and the rest are counted.
func collect(p *results.Profile, whole groupStudy, parts []groupStudy) {
	p.Caveat = caveatOf(&whole.group, slices.Concat(whole.warnings, slices.DeleteFunc(slices.Clone(p.Doubts), results.WarnWholeHourOffset.Is)))
	if len(parts) == 0 {
		p.Groups, p.Doubts = []results.ProfileGroup{whole.group}, append(p.Doubts, whole.warnings...)
		return
	}
	p.Overall = &whole.group
	slices.SortFunc(parts, func(a, b groupStudy) int {
		return cmp.Or(cmp.Compare(b.group.Events, a.group.Events), strings.Compare(a.group.Name, b.group.Name))
	})
	const spoken = 3
	var codes []string
	warnings, others := map[string]results.Doubts{}, map[string][]string{}
	for _, part := range parts {
		p.Groups = append(p.Groups, part.group)
		for _, w := range part.warnings {
			if p.Caveat != nil && w.Code == p.Caveat.Code {
				continue
			}
			if warnings[w.Code] == nil {
				codes = append(codes, w.Code)
			}
			if len(warnings[w.Code]) < spoken {
				w.Sentence = fmt.Sprintf("in group %q, %s", part.group.Name, w.Sentence)
				warnings[w.Code] = append(warnings[w.Code], w)
			} else {
				others[w.Code] = append(others[w.Code], fmt.Sprintf("%q", part.group.Name))
			}
		}
	}
	for _, code := range codes {
		if rest := others[code]; len(rest) > 0 {
			warnings[code][spoken-1].Sentence += fmt.Sprintf(" The same goes for %s: %s.", text.Plural(len(rest), "more group"), text.List(rest, "and"))
		}
		p.Doubts = append(p.Doubts, warnings[code]...)
	}
	for _, w := range whole.warnings {
		// Groups that differ are the populations, and the user has already told them apart.
		if warnings[w.Code] == nil && w.Code != results.WarnTwoPopulations.Code {
			p.Doubts = append(p.Doubts, w)
		}
	}
	slices.SortFunc(p.Groups, func(a, b results.ProfileGroup) int { return text.CompareNames(a.Name, b.Name) })
}

func newProfile(r Rule) *results.Profile {
	return &results.Profile{Format: results.ProfileFormat, CoversNegative: true, Doubts: results.Doubts{},
		Settings: results.ProfileSettings{Percentile: r.Percentile, Margin: r.Margin, Min: r.Min.Seconds(), Max: r.Max.Seconds()}}
}

// coverNegative turns the shares of lags that g's waits cover into shares of all
// its events: one that arrives before its own time is in time for any wait.
func coverNegative(g *results.ProfileGroup) {
	if g.Negative == 0 {
		return
	}
	shares := []*float64{&g.Grace.Covered, &g.Grace.Unclamped.Covered, &g.Grace.Knee.Covered}
	for i := range g.Grace.Choices {
		shares = append(shares, &g.Grace.Choices[i].Covered)
	}
	for i := range g.LagCurve {
		shares = append(shares, &g.LagCurve[i].Covered)
	}
	for _, share := range shares {
		*share = 1 - ofAllEvents(g, 1-*share)
	}
}

// ofAllEvents turns a share of the lags that are not negative into one of all events.
func ofAllEvents(g *results.ProfileGroup, share float64) float64 {
	return share * float64(g.Events-g.Negative) / float64(max(g.Events, 1))
}

func summarizeLags(lags lagShares, mean float64) *results.LagSummary {
	q := lags.quantile
	return &results.LagSummary{Min: q(0), Mean: mean, P50: q(0.5), P90: q(0.9), P95: q(0.95), P99: q(0.99), P999: q(0.999), Max: q(1)}
}
