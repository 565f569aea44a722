package results

// Drift is how a log kept to the grace periods and the watermark of an earlier profile.
type Drift struct {
	// Holds reports that no group drifted, and that the log is fit to show it.
	Holds bool `json:"holds"`
	// CannotTell says why a log in which no group drifted is not fit to show that.
	CannotTell []string `json:"cannot_tell,omitempty"`
	// Drifted reports whether any group drifted.
	Drifted bool    `json:"drifted"`
	Period  float64 `json:"period_s"`
	// Groups holds lags against the saved grace periods.
	Groups []DriftGroup `json:"groups"`
	// Watermarks holds the whole log's disorder against the saved watermark, which stands in Grace.
	Watermarks []DriftGroup `json:"watermarks,omitempty"`
}

// A DriftGroup compares the share of a group's events that came too late for
// its saved grace with the share predicted. A negative lag is in time.
type DriftGroup struct {
	Name               string  `json:"name"`
	Grace              float64 `json:"grace_s"`
	Events             int64   `json:"events"`
	PredictedLateShare float64 `json:"predicted_late_share"`
	LateShare          float64 `json:"late_share"`
	// Limit is the late share that a period may reach: twice the prediction,
	// but at least 0.1 and at most 5 percentage points above it.
	Limit float64 `json:"limit"`
	// Drifted reports a sustained gap: three periods in a row were over, or most of them were.
	Drifted bool `json:"drifted"`
	// Periods leaves out those with no events.
	Periods []DriftPeriod `json:"periods"`
}

// A DriftPeriod is the events that arrived in one period.
type DriftPeriod struct {
	Start  Instant `json:"start"`
	Events int64   `json:"events"`
	Late   int64   `json:"late"`
	// Over reports a late share above the limit, and further above the prediction than chance would take it.
	Over bool `json:"over"`
}
