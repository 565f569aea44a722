package profile

import (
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

func doubt(about results.Subject, code, format string, args ...any) results.Doubts {
	return results.Doubts{about.Doubt(code, format, args...)}
}
