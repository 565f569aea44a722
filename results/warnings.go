package results

import "fmt"

// A Warning is a kind of [Doubt]. The manual's page of warnings says what each means.
type Warning struct {
	Code  string
	About Subject
}

// Doubt raises a warning, with a sentence that is formatted as by [fmt.Sprintf].
func (w Warning) Doubt(format string, args ...any) Doubt {
	return Doubt{Code: w.Code, About: w.About, Sentence: fmt.Sprintf(format, args...)}
}

// Is reports whether a doubt is of this kind.
func (w Warning) Is(d Doubt) bool { return d.Code == w.Code }

// These are all the warnings.
var (
	WarnBadRows           = Warning{"bad_rows", AboutInput}
	WarnBrokerAway        = Warning{"broker_away", AboutInput}
	WarnClockChange       = Warning{"clock_change", AboutInput}
	WarnColumnLeftOut     = Warning{"column_left_out", AboutInput}
	WarnEstimatedArrivals = Warning{"estimated_arrivals", AboutInput}
	WarnHidesLateness     = Warning{"hides_lateness", AboutInput}
	WarnIncompleteCopy    = Warning{"incomplete_copy", AboutInput}
	WarnIncompleteRows    = Warning{"incomplete_rows", AboutInput}
	WarnLagsNearZero      = Warning{"lags_near_zero", AboutInput}
	WarnMissingColumn     = Warning{"missing_column", AboutInput}
	WarnNegativeLags      = Warning{"negative_lags", AboutInput}
	WarnOutOfSequence     = Warning{"out_of_sequence", AboutInput}
	WarnPlaceholderTimes  = Warning{"placeholder_times", AboutInput}
	WarnRepeatsDiffer     = Warning{"repeats_differ", AboutInput}
	WarnRowsLeftOut       = Warning{"rows_left_out", AboutInput}
	WarnShortRow          = Warning{"short_row", AboutInput}
	WarnUntyped           = Warning{"untyped", AboutInput}
	WarnValueNotDecoded   = Warning{"value_not_decoded", AboutInput}
	WarnWholeHourOffset   = Warning{"whole_hour_offset", AboutInput}
	WarnWrongClocks       = Warning{"wrong_clocks", AboutInput}

	WarnFutureEvents       = Warning{"future_events", AboutFigures}
	WarnLogEndsTooSoon     = Warning{"log_ends_too_soon", AboutFigures}
	WarnOutage             = Warning{"outage", AboutFigures}
	WarnShortLog           = Warning{"short_log", AboutFigures}
	WarnTwoPopulations     = Warning{"two_populations", AboutFigures}
	WarnWatermarkNotJudged = Warning{"watermark_not_judged", AboutFigures}
	WarnWideBin            = Warning{"wide_bin", AboutFigures}
	WarnWindowNotFull      = Warning{"window_not_full", AboutFigures}

	WarnDifferentMetrics = Warning{"different_metrics", AboutMetric}
	WarnFeatureUnused    = Warning{"feature_unused", AboutMetric}
	WarnMetricUndefined  = Warning{"metric_undefined", AboutMetric}

	WarnBursts        = Warning{"bursts", AboutIntervals}
	WarnDaysOverlap   = Warning{"days_overlap", AboutIntervals}
	WarnFewEvents     = Warning{"few_events", AboutIntervals}
	WarnNotPaired     = Warning{"not_paired", AboutIntervals}
	WarnRedrawStated  = Warning{"redraw_stated", AboutIntervals}
	WarnTooFewBlocks  = Warning{"too_few_blocks", AboutIntervals}
	WarnTooFewOutages = Warning{"too_few_outages", AboutIntervals}

	WarnStalled = Warning{"stalled", AboutWaits}
	WarnUnsent  = Warning{"unsent", AboutWaits}

	WarnCutoffsBetweenWindows = Warning{"cutoffs_between_windows", AboutSettings}
	WarnHoppingKeepsMore      = Warning{"hopping_keeps_more", AboutSettings}
)
