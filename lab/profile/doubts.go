package profile

import (
	"slices"

	"github.com/latelab/latelab/results"
)

// caveatOf returns the gravest of a log's doubts that bear on whether its advice is safe.
func caveatOf(g *results.ProfileGroup, doubts results.Doubts) *results.Doubt {
	var codes []results.Warning
	if 2*g.Negative > g.Events || g.Lag != nil && g.Lag.P50 > 1800 { // or else only some keys are in another zone
		codes = append(codes, results.WarnWholeHourOffset)
	}
	if mostlyNegative(g.Negative, g.Events) {
		codes = append(codes, results.WarnNegativeLags)
	}
	for _, code := range append(codes, results.WarnLagsNearZero, results.WarnWideBin, results.WarnShortLog, results.WarnFewEvents) {
		if i := slices.IndexFunc(doubts, code.Is); i >= 0 {
			return &doubts[i]
		}
	}
	return nil
}

func doubt(w results.Warning, format string, args ...any) results.Doubts {
	return results.Doubts{w.Doubt(format, args...)}
}
