package profile

import (
	"slices"

	"github.com/latelab/latelab/results"
)

// The codes of a profile's doubts.
const (
	wrongClocks    = "wrong_clocks"
	wholeHours     = "whole_hour_offset"
	fromTheFuture  = "future_events"
	negativeLags   = "negative_lags"
	twoPopulations = "two_populations"
	lagsNearZero   = "lags_near_zero"
	shortLog       = "short_log"
	fewEvents      = "few_events"
	wideBin        = "wide_bin"
)

func hasCode(code string) func(results.Doubt) bool {
	return func(d results.Doubt) bool { return d.Code == code }
}

// caveatOf returns the gravest of a log's doubts that bear on whether its advice is safe.
func caveatOf(g *results.ProfileGroup, doubts results.Doubts) *results.Doubt {
	var codes []string
	if 2*g.Negative > g.Events || g.Lag != nil && g.Lag.P50 > 1800 { // or else only some keys are in another zone
		codes = append(codes, wholeHours)
	}
	if mostlyNegative(g.Negative, g.Events) {
		codes = append(codes, negativeLags)
	}
	for _, code := range append(codes, lagsNearZero, wideBin, shortLog, fewEvents) {
		if i := slices.IndexFunc(doubts, hasCode(code)); i >= 0 {
			return &doubts[i]
		}
	}
	return nil
}

func doubt(about results.Subject, code, format string, args ...any) results.Doubts {
	return results.Doubts{about.Doubt(code, format, args...)}
}
