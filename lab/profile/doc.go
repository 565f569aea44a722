// Package profile measures how late a log's events are, and advises how long to
// wait for them. [Run] profiles a log, whatever the order of its rows. A [Profiler]
// takes events in order of arrival, a [Histogram] takes lags one at a time, and
// [Bins] takes the edges and counts that a monitoring system keeps.
//
// # When the advice is not safe
//
// A profile cannot tell if lags start at a whole hour, as when event times are a local wall
// clock; if nine in ten are negative, or all are near zero; if more rows lack an arrival than
// lie beyond the percentile; or if a recording is compacted or incomplete. Its advice may be
// too short if fewer than ten lags lie beyond the percentile, the log is too short for its
// longest lags, or a histogram's bin is too wide.
//
// The interval of a percentile widens when long lags come together. That from a histogram takes
// lags to be independent.
//
// # Drift
//
// A period's limit is at least 0.1 and at most 5 percentage points above the predicted share of
// late events. For the watermark to drift, the log as a whole must also be worse than
// predicted. A log with no drift still does not pass if:
//
//   - It spans less than half as long as the saved one, and under 12 hours.
//   - It has too few events for the percentile, and fewer than half as many as the saved one.
//   - A saved group or partition has no events, or has fallen silent by the log's end.
//   - So many more rows lack a time that they could put it over the limit, or a quarter more of
//     its lags are negative.
//   - It is over the limit as a whole, and its last period is too.
//   - It has no true arrivals to hold to a saved grace, or the saved wait covers so little that
//     no log could break it.
//
// # Histograms
//
// A file may have 16 MiB, in one of these forms:
//
//   - Prometheus's text format or OpenMetrics. Series with other labels are added up, and a
//     count that dips up to 5% under the one before is raised to it.
//   - The JSON answer to an instant query, such as sum by (le)
//     (increase(lag_seconds_bucket[7d])).
//   - A table with the header lower,upper,count or le,count; or edge,count, whose last edge has
//     no count.
//   - JSON with edges and counts, with le and counts, or with buckets from each edge to its
//     cumulative count.
//
// An edge has its own unit, or the stated one, or the one that ends its column's or metric's
// name. Otherwise it is taken as seconds.
package profile
