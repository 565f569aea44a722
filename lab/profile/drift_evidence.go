package profile

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// lackOfEvidence says why a log that shows no drift may yet hide one. A check
// passes only if there is no such reason.
func lackOfEvidence(saved, p *results.Profile, d *results.Drift) (reasons []string) {
	add := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	was, is := saved.Whole(), p.Whole()
	if p.Caveat != nil && p.Caveat.About == results.AboutInput {
		return []string{p.Caveat.Sentence}
	}
	if was.Grace != nil && p.EstimatedArrivals {
		add("the log has no true arrival times to hold to the saved grace period.")
	}
	// A day's log can be held to a month's profile, but two minutes cannot to an hour's.
	const longEnough = 12 * 3600
	if length := seconds(is.FirstArrival, is.LastArrival); length < min(seconds(was.FirstArrival, was.LastArrival)/2, longEnough) {
		add("the log spans %s, and the saved one %s. If that is as it should be, save the profile of a shorter log.", span.SecondsWords(length), span.SecondsWords(seconds(was.FirstArrival, was.LastArrival)))
	}
	if need := min(lagsNeeded(saved.Settings.Percentile), float64(was.Events)/2); float64(is.Events) < need {
		add("the log has %s, and it takes %s to see a drift.", text.Plural(is.Events, "event"), text.Count(int64(math.Ceil(need))))
	}
	if silent := silentGroups(saved, p, d.Period); silent != nil {
		add("%s %s fell silent before the log's end, or has no events, so what is late there cannot be seen.", cmp.Or(p.Settings.By, "group"), text.List(silent, "and"))
	}
	// An event whose clock is ahead is in time however late it is.
	if now, then := float64(is.Negative)/float64(is.Events), float64(was.Negative)/float64(max(was.Events, 1)); now > then+0.25 {
		add("%s of the lags are negative, against %s in the saved profile, and a clock that is ahead hides lateness.", text.Percent(now), text.Percent(then))
	}
	untimed := untimedShare(p) - untimedShare(saved)
	for _, g := range slices.Concat(d.Groups, d.Watermarks) {
		last := g.Periods[len(g.Periods)-1]
		switch {
		case g.Limit >= 1:
			return append(reasons, fmt.Sprintf("the saved wait of %s covers only %s of its own events, so no log could break it. Save a new profile.", span.SecondsWords(g.Grace), text.Percent(1-g.PredictedLateShare)))
		case untimed > g.Limit-g.PredictedLateShare:
			return append(reasons, fmt.Sprintf("%s of the rows lack a time or cannot be read, and may be late.", text.Percent(untimedShare(p))))
		case last.Over && g.LateShare > g.Limit && surprise(int64(g.LateShare*float64(g.Events)), g.Events, g.Limit) > 2:
			return append(reasons, fmt.Sprintf("the log ends while events are late: %s of those of %q, in the period from %s.", text.Percent(float64(last.Late)/float64(last.Events)), g.Name, last.Start))
		}
	}
	return reasons
}

func seconds(from, to results.Instant) float64 { return float64(to-from) / 1e6 }

func untimedShare(p *results.Profile) float64 {
	return float64(p.Untimed) / float64(max(p.Untimed+p.Whole().Events, 1))
}

// silentGroups names those of the saved groups that have stopped: their last silence is
// far longer than any other of theirs, and would have held many events.
func silentGroups(saved, p *results.Profile, period float64) (silent []string) {
	if saved.Overall == nil || p.Overall == nil {
		return nil
	}
	const many = 20
	for _, was := range saved.Groups {
		is := results.ProfileGroup{LastArrival: p.Overall.FirstArrival}
		if i := slices.IndexFunc(p.Groups, func(g results.ProfileGroup) bool { return g.Name == was.Name }); i >= 0 {
			is = p.Groups[i]
		}
		silence := seconds(is.LastArrival, p.Overall.LastArrival)
		usual := max(is.LongestGap, seconds(was.LastArrival, saved.Overall.LastArrival))
		missed := silence * float64(was.Events) / max(seconds(saved.Overall.FirstArrival, saved.Overall.LastArrival), 1e-6)
		if missed >= many && (is.Events == 0 || silence > max(3*usual, period)) {
			silent = append(silent, fmt.Sprintf("%q", was.Name))
		}
	}
	return silent
}
