package results

import (
	"time"

	"github.com/latelab/latelab/internal/span"
)

// ProfileFormat is the version of a [Profile] written as JSON.
const ProfileFormat = 1

// A Profile says how late a log's events are, how long to wait for them, and
// what may make that advice wrong. Times are in seconds, and shares from 0 to 1.
type Profile struct {
	// Groups is in order of name, whole numbers by size. A log that is not split has one, named "all".
	Groups []ProfileGroup `json:"groups"`
	// Overall is the whole log, if it is split into groups.
	Overall *ProfileGroup `json:"overall,omitempty"`
	// Partitioned is set if events have partitions.
	Partitioned *Partitioned `json:"partitioned,omitempty"`
	Doubts      Doubts       `json:"doubts"`
	// Caveat is the one of the doubts that keeps the advice from being safe to act on, if any does. About
	// the input, it means that no grace can be told; about anything else, that it may be too short.
	Caveat *Doubt `json:"caveat,omitempty"`
	// NoWatermark says why a log has no watermark, if it has none.
	NoWatermark string `json:"no_watermark,omitempty"`
	// Untimed counts the rows that are left out for want of a usable time.
	Untimed int64 `json:"untimed_rows"`
	// Clocks lists the keys whose clocks are off, worst first.
	Clocks []KeyClock `json:"clocks,omitempty"`
	// IfFixed is what would be advised without those offsets, where that has been worked out.
	IfFixed *ProfileAdvice `json:"if_clocks_fixed,omitempty"`
	// Drift is set if the log was held against an earlier profile.
	Drift    *Drift          `json:"drift,omitempty"`
	Settings ProfileSettings `json:"settings"`
	// Exact reports whether percentiles come from the lags themselves, and not from a histogram.
	Exact bool `json:"exact"`
	// EstimatedArrivals reports that arrivals gave only the order of events, so that no group has a lag or a grace.
	EstimatedArrivals bool `json:"estimated_arrivals,omitempty"`
	// CoversNegative reports that a grace's covered shares are of all events, with
	// negative lags in time. In older saved profiles they are shares of the other lags.
	CoversNegative bool `json:"covers_negative"`
	Format         int  `json:"format"`
}

// Whole returns the figures of the whole log.
func (p *Profile) Whole() *ProfileGroup {
	if p.Overall != nil {
		return p.Overall
	}
	return &p.Groups[0]
}

// Watermark returns the one that is advised, or nil.
func (p *Profile) Watermark() *Watermark {
	if p.Partitioned != nil {
		return p.Partitioned.Watermark
	}
	return p.Whole().Watermark
}

// A Watermark is what tune advises for a Flink job with any window. Times are in seconds.
type Watermark struct {
	Seconds float64 `json:"seconds"`
	// IdleS and MaxAheadS are the idle timeout and the guard that go with it, or 0.
	IdleS     float64 `json:"idle_s,omitempty"`
	MaxAheadS float64 `json:"max_ahead_s,omitempty"`
	// LostShare is what that job loses, and Covered the share of events whose disorder is within Seconds.
	LostShare float64 `json:"lost_share"`
	Covered   float64 `json:"covered"`
	// NeedsS is how much more log it takes to tell whether it holds, or nil if there is enough.
	NeedsS *float64 `json:"needs_more_s,omitempty"`
}

// ProfileAdvice is the two waits that a profile advises. Either may be nil.
type ProfileAdvice struct {
	Grace     *Grace     `json:"grace"`
	Watermark *Watermark `json:"watermark"`
}

// ProfileSettings records how a profile was made. The names are for whoever
// reads the log to fill in.
type ProfileSettings struct {
	Source        string  `json:"source,omitempty"`
	EventTime     string  `json:"event_time,omitempty"`
	ArrivalTime   string  `json:"arrival_time,omitempty"`
	By            string  `json:"by,omitempty"`
	Key           string  `json:"key,omitempty"`
	FixClocks     bool    `json:"fix_clocks"`
	Percentile    float64 `json:"percentile"`
	Margin        float64 `json:"margin"`
	Min           float64 `json:"min_s"`
	Max           float64 `json:"max_s"`
	Partition     string  `json:"partition,omitempty"`
	Offset        string  `json:"offset,omitempty"`
	SentTime      string  `json:"sent_time,omitempty"`
	Where         string  `json:"where,omitempty"`
	From          Instant `json:"from,omitzero"`
	To            Instant `json:"to,omitzero"`
	EventTimeZone string  `json:"event_time_zone,omitempty"`
	// AssumedSeconds reports that a histogram's edges had no unit, and were taken as seconds.
	AssumedSeconds bool `json:"assumed_seconds,omitempty"`
}

// A ProfileGroup is the figures of one group of events, taken as a log of its own.
type ProfileGroup struct {
	Name   string `json:"name"`
	Events int64  `json:"events"`
	// Negative counts events that arrived before they happened, by more than arrivals are rounded.
	// Lag leaves them out, and Grace covers them.
	Negative int64 `json:"negative"`
	// OutOfOrder counts events that arrived after one with a later event time.
	OutOfOrder int64 `json:"out_of_order"`
	// Lag is arrival − event time. It is nil, as Grace is, if every lag is negative
	// or arrivals are estimated.
	Lag *LagSummary `json:"lag_s"`
	// Disorder is the newest event time seen − the event's own. It is nil for a histogram.
	Disorder *LagSummary `json:"disorder_s"`
	// Grace is the rule applied to lag: the wait of a pipeline that goes by the clock.
	Grace *Grace `json:"grace"`
	// Watermark is set only for the whole of a log that has no partitions.
	Watermark *Watermark `json:"watermark"`
	// Buffer is set if events have keys.
	Buffer *BufferSize `json:"reorder_buffer,omitempty"`
	// Bursts is in order of time.
	Bursts       []Burst `json:"bursts,omitempty"`
	FirstArrival Instant `json:"first_arrival,omitzero"`
	LastArrival  Instant `json:"last_arrival,omitzero"`

	// The rest is not saved.
	LongestGap    float64     `json:"-"` // between two arrivals
	Bins          LagBins     `json:"-"` // of lags, evenly spaced on a log scale
	LagCurve      []Wait      `json:"-"`
	DisorderCurve []Wait      `json:"-"`
	Timeline      []LagPeriod `json:"-"`
}

// A LagSummary sums up lags or disorder, in seconds. Percentiles interpolate linearly.
type LagSummary struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// A BufferSize sizes a reorder buffer: grace × the peak rate of a key, plus 50%.
type BufferSize struct {
	EventsPerKey int64 `json:"events_per_key"`
	// PeakRate is the most events a second that any key sent in a stretch of Over seconds.
	PeakRate float64 `json:"peak_rate_per_s"`
	Over     float64 `json:"peak_over_s"`
	Key      string  `json:"busiest_key"`
}

// LagBins is a histogram of lags: Counts[i] of them lie from Edges[i] to Edges[i+1] seconds.
type LagBins struct{ Edges, Counts []float64 }

// A LagPeriod is the lags, in seconds, of a run of consecutive arrivals.
// Median and P95 are estimates, good enough to draw.
type LagPeriod struct {
	From, To         Instant
	Median, P95, Max float64
}

// A Burst is a stretch of arrivals with far more long lags than the rest of the log.
type Burst struct {
	From Instant `json:"from"`
	To   Instant `json:"to"`
	// Events counts those whose lag was Above seconds or more.
	Events int64   `json:"events"`
	Above  float64 `json:"above_s"`
	// MaxLag is the longest lag, which belongs to an event that happened at Since.
	MaxLag float64 `json:"max_lag_s"`
	Since  Instant `json:"since"`
}

// A KeyClock is a key whose clock is off by a steady amount.
type KeyClock struct {
	Key string `json:"key"`
	// Offset is the seconds to add to its event times: above 0 if the clock is behind.
	Offset float64 `json:"offset_s"`
	Events int64   `json:"events"`
}

// An Instant is microseconds since the Unix epoch. As text it is RFC 3339, in UTC.
type Instant int64

// String returns t in RFC 3339.
func (t Instant) String() string { return span.Stamp(int64(t)) }

// MarshalText returns t in RFC 3339.
func (t Instant) MarshalText() ([]byte, error) { return span.AppendStamp(nil, int64(t)), nil }

// UnmarshalText reads RFC 3339.
func (t *Instant) UnmarshalText(text []byte) error {
	read, err := time.Parse(time.RFC3339Nano, string(text))
	*t = Instant(read.UnixMicro())
	return err
}

// A Grace is a recommended wait with the figures that defend it. Times are in
// seconds, and shares from 0 to 1.
type Grace struct {
	Seconds       float64 `json:"seconds"`
	PercentileLag float64 `json:"percentile_lag_s"`
	// Covered is the share of lags no longer than Seconds. In a [Profile], negative ones are among them.
	Covered float64 `json:"covered"`
	// Low and High bound PercentileLag with 95% confidence.
	Low  float64 `json:"percentile_low_s"`
	High float64 `json:"percentile_high_s"`
	// Clamp is "min" or "max" if that limit decided Seconds, and Unclamped is
	// what Seconds would have been without it.
	Clamp     string `json:"clamp,omitempty"`
	Unclamped Wait   `json:"unclamped"`
	// Choices are the rule's margin on the 95th, 99th and 99.9th percentiles, without clamps.
	Choices []GraceChoice `json:"choices"`
	// Knee is the wait past which completeness gets dear.
	Knee Wait `json:"knee"`
}

// A Wait is a length of time in seconds with the share of events that it covers.
type Wait struct {
	Seconds float64 `json:"seconds"`
	Covered float64 `json:"covered"`
}

// A GraceChoice is the wait that another percentile would give.
type GraceChoice struct {
	Percentile    float64 `json:"percentile"`
	PercentileLag float64 `json:"percentile_lag_s"`
	Wait
}

// Partitioned holds each event against the newest of its own partition.
type Partitioned struct {
	Partitions int         `json:"partitions"`
	OutOfOrder int64       `json:"out_of_order"`
	Disorder   *LagSummary `json:"disorder_s"`
	Watermark  *Watermark  `json:"watermark"`
	// Curve is for plots.
	Curve []Wait `json:"-"`
}
