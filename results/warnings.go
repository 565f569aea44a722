package results

import "fmt"

// A Warning is a kind of [Doubt].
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

// These are all the warnings. The manual's list is made from these lines and their comments.
var (
	WarnBadRows           = Warning{"bad_rows", AboutInput}           // Rows were skipped, under `--allow-bad-rows`.
	WarnBrokerAway        = Warning{"broker_away", AboutInput}        // A lost broker made some records late.
	WarnClockChange       = Warning{"clock_change", AboutInput}       // A local time is in an hour that is repeated or skipped.
	WarnColumnLeftOut     = Warning{"column_left_out", AboutInput}    // A column appears too late in the log to be carried.
	WarnEstimatedArrivals = Warning{"estimated_arrivals", AboutInput} // Arrivals come from offsets, so waits are rough.
	WarnHidesLateness     = Warning{"hides_lateness", AboutInput}     // The times that were named cannot show lateness.
	WarnIncompleteCopy    = Warning{"incomplete_copy", AboutInput}    // The recording is compacted or incomplete.
	WarnIncompleteRows    = Warning{"incomplete_rows", AboutInput}    // Rows lack a time or a sequence number.
	WarnLagsNearZero      = Warning{"lags_near_zero", AboutInput}     // Both times may come from one clock.
	WarnMissingColumn     = Warning{"missing_column", AboutInput}     // One of the files lacks a column.
	WarnNegativeLags      = Warning{"negative_lags", AboutInput}      // Events arrived before they happened.
	WarnOutOfSequence     = Warning{"out_of_sequence", AboutInput}    // Rows came after a higher sequence number.
	WarnPlaceholderTimes  = Warning{"placeholder_times", AboutInput}  // Some times lie decades from the rest.
	WarnRepeatsDiffer     = Warning{"repeats_differ", AboutInput}     // A duplicate has a new time, so a counter may have restarted.
	WarnRowsLeftOut       = Warning{"rows_left_out", AboutInput}      // Rows that lack a time were left out.
	WarnShortRow          = Warning{"short_row", AboutInput}          // A row has fewer cells than the header.
	WarnUntyped           = Warning{"untyped", AboutInput}            // The run is from release 0.1, which had no codes.
	WarnValueNotDecoded   = Warning{"value_not_decoded", AboutInput}  // A value or key is kept as it came.
	WarnWholeHourOffset   = Warning{"whole_hour_offset", AboutInput}  // Lags start at a whole hour, as from a wrong zone.
	WarnWrongClocks       = Warning{"wrong_clocks", AboutInput}       // Some keys are off by a steady amount.

	WarnFutureEvents       = Warning{"future_events", AboutFigures}        // An event's time is far ahead, and makes others late.
	WarnLogEndsTooSoon     = Warning{"log_ends_too_soon", AboutFigures}    // The log ends too soon after a cutoff.
	WarnOutage             = Warning{"outage", AboutFigures}               // Nothing arrived for a while.
	WarnShortLog           = Warning{"short_log", AboutFigures}            // The log is too short for its longest lags.
	WarnTwoPopulations     = Warning{"two_populations", AboutFigures}      // Lags fall into a fast and a slow group.
	WarnWaitAssumed        = Warning{"wait_assumed", AboutFigures}         // A run of release 0.1 or 0.2 let answers wait, though its study does not say that they can.
	WarnWatermarkNotJudged = Warning{"watermark_not_judged", AboutFigures} // The log ends too soon to judge a watermark.
	WarnWideBin            = Warning{"wide_bin", AboutFigures}             // A histogram's bin is too wide to place the percentile.
	WarnWindowNotFull      = Warning{"window_not_full", AboutFigures}      // A feature looks back to before the log's start.

	WarnDifferentMetrics = Warning{"different_metrics", AboutMetric} // Two runs have different metrics.
	WarnFeatureUnused    = Warning{"feature_unused", AboutMetric}    // A saved model does not take a feature.
	WarnMetricUndefined  = Warning{"metric_undefined", AboutMetric}  // The metric has no value at some cutoffs.

	WarnBursts        = Warning{"bursts", AboutIntervals}          // Long lags bunch together in time.
	WarnDaysOverlap   = Warning{"days_overlap", AboutIntervals}    // Days were redrawn, but one day's late events reach the next.
	WarnFewEvents     = Warning{"few_events", AboutIntervals}      // Too few lags lie beyond the percentile.
	WarnNotPaired     = Warning{"not_paired", AboutIntervals}      // Two runs did not score the same rows.
	WarnRedrawStated  = Warning{"redraw_stated", AboutIntervals}   // The study's `redraw` ignores its outages.
	WarnTooFewBlocks  = Warning{"too_few_blocks", AboutIntervals}  // The test period is too short for an interval.
	WarnTooFewOutages = Warning{"too_few_outages", AboutIntervals} // Too few outages struck for an interval.

	WarnStalled = Warning{"stalled", AboutWaits} // Some results were held until they were overdue.
	WarnUnsent  = Warning{"unsent", AboutWaits}  // Some results were still held when the log ended.

	WarnCutoffsBetweenWindows = Warning{"cutoffs_between_windows", AboutSettings} // Rows are scored when a windowed job sends none.
	WarnHoppingKeepsMore      = Warning{"hopping_keeps_more", AboutSettings}      // A hopping job may keep events that the study dropped.
)
