package results

import (
	"time"

	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results/settings"
)

// A Tuning is the watermark to deploy for a stream job, by one log and a budget.
// For Kafka Streams, every watermark in it is the grace period.
type Tuning struct {
	Log    string       `json:"log"`
	Engine string       `json:"engine"`
	Events int64        `json:"events"`
	Budget StreamBudget `json:"budget"`
	// PeriodS is the length of time that the budget is for.
	PeriodS float64 `json:"period_s"`

	// Job is the whole job of Deploy or Nearest.
	Job policies.Job `json:"-"`
	// Normal is what this log says that later dumps should look like.
	Normal Normal `json:"-"`
	// Timed is false if the log's order stood in for arrival times.
	Timed bool `json:"-"`

	// WatermarkS is the shortest within the budget on this log, or nil if none will do.
	// Lost and LostShare are its own, or else those of Nearest.
	WatermarkS *float64 `json:"watermark_s"`
	Lost       int64    `json:"lost"`
	LostShare  float64  `json:"lost_share"`
	// Replays is how many replays the answer took. It is 0 if every watermark was judged at
	// once, as fixed windows allow. Otherwise WatermarkS is within 1%, and the curve is an estimate.
	Replays int `json:"replays"`

	// Deploy is the advice, which Settings set up.
	Deploy *Advice `json:"deploy"`
	// OutgrownWaitS is the limit that a job file was given for its own watermark, if the advice waits longer.
	OutgrownWaitS *float64 `json:"outgrown_max_wait_s,omitempty"`
	// Nearest and its Breaches stand in for Deploy if no watermark will do.
	Nearest  *TunedJob `json:"nearest"`
	Breaches []Breach  `json:"breaches"`

	// Current is the job at the watermark that it was given with, if it was.
	Current *TunedJob `json:"current"`
	// WithIdle is the job with an idle timeout, where a partition's silence called for a trial of one.
	// WithLateness is the job with a short watermark and allowed lateness, where it can have that.
	WithIdle     *TunedJob `json:"with_idle"`
	WithLateness *TunedJob `json:"with_lateness"`
	// Confluent is what the default watermark of Confluent Cloud would lose, for Flink's fixed windows.
	Confluent *LossPoint `json:"confluent_default"`

	Curve []LossPoint `json:"curve"` // by rising watermark
	// Stops has what the advice loses in a period with a stop, at the lengths that were tried.
	Stops    []StopPoint `json:"stops"`
	Periods  []Period    `json:"periods"`
	Backtest Backtest    `json:"backtest"`
	Causes   []LossCause `json:"causes"`

	// Inferred says which columns were taken from the log itself.
	Inferred string          `json:"inferred"`
	Doubts   Doubts          `json:"doubts"`
	Notes    []string        `json:"notes"`
	Settings []settings.Code `json:"settings"`
}

// A TunedJob is one setting of a job, and what a replay of it cost.
type TunedJob struct {
	WatermarkS float64 `json:"watermark_s"`
	LatenessS  float64 `json:"lateness_s"`
	IdleS      float64 `json:"idle_s"`
	MaxAheadS  float64 `json:"max_ahead_s"`
	StreamCost
	Revisions    int64 `json:"revisions"`
	WithinBudget bool  `json:"within_budget"`
	// WorstPeriod is set for today's job, if one of the log's periods is over the limit on loss.
	WorstPeriod *LostPeriod `json:"worst_period,omitempty"`
}

// Advice is the job to deploy.
type Advice struct {
	TunedJob
	// Holds is the share of other periods that it is expected to keep within the limit on loss.
	Holds float64 `json:"holds"`
	// HoldsAtS is a longer watermark that would hold nine times in ten, if the budget's other limits rule that out.
	HoldsAtS *float64 `json:"holds_at_s"`
	// NeedsS is how much more log it takes to tell whether it holds, or nil if there is enough.
	NeedsS *float64 `json:"needs_more_s"`

	// SurvivesStopS is the longest stop after which it is within the budget, or nil if no stop is too long.
	SurvivesStopS *float64 `json:"survives_stop_s"`
	// ColdStart is nil for a log with no arrival times.
	ColdStart *ColdStart `json:"cold_start"`
	// Cure is a change that was replayed, and that keeps a catch-up within the budget. It is empty if none is needed or known.
	Cure string `json:"cure"`
}

// A ColdStart is what a job costs when it starts on a topic that holds the whole log, or its first million events.
type ColdStart struct {
	Lost         int64   `json:"lost"`
	OutOf        int64   `json:"lost_out_of"`
	LostShare    float64 `json:"lost_share"`
	PeakState    int     `json:"peak_state"`
	WithinBudget bool    `json:"within_budget"`
}

// A LossPoint is what one watermark loses, and how long its results wait.
type LossPoint struct {
	WatermarkS  float64  `json:"watermark_s"`
	Lost        int64    `json:"lost"`
	LostShare   float64  `json:"lost_share"`
	MedianWaitS *float64 `json:"median_wait_s"`
}

// A StopPoint is what a period loses that has one stop in it.
type StopPoint struct {
	StopS     float64 `json:"stop_s"`
	LostShare float64 `json:"lost_share"`
}

// A Period is a stretch of a log's arrivals that holds some events.
type Period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	OutOf int64     `json:"lost_out_of"`

	// WatermarkS is the advice of the periods before this one.
	// It is nil for the first period, and where none would do; the period is then
	// not judged, and Lost, LostShare and Held mean nothing.
	WatermarkS *float64 `json:"watermark_s"`
	Lost       int64    `json:"lost"`
	LostShare  float64  `json:"lost_share"`
	Held       bool     `json:"held"`

	// DeployedLostShare is what it loses at the watermark that is advised for the whole log.
	DeployedLostShare float64 `json:"deployed_lost_share"`
}

// A Backtest sums up the periods that were judged.
type Backtest struct {
	PeriodS float64 `json:"period_s"`
	Judged  int     `json:"judged"`
	Held    int     `json:"held"`
	Worst   *Period `json:"worst"`

	// LostShare is over all the judged periods. Low and High are its 95% interval,
	// or nil if there is none, for the reason in IntervalNote.
	LostShare    float64  `json:"lost_share"`
	Low          *float64 `json:"lost_share_low"`
	High         *float64 `json:"lost_share_high"`
	IntervalNote string   `json:"interval_note"`

	// TooShort says why the log cannot tell whether the answer will hold, or is empty.
	TooShort string `json:"too_short"`
}

// A LossCause is a small part of a log that holds most of its loss, and so sets the watermark for all of it.
type LossCause struct {
	Kind string   `json:"kind"` // keys, fast_clocks, slow_clocks, outage or column
	Keys []string `json:"keys,omitempty"`
	// Column and Value say where the loss lies.
	Column string  `json:"column,omitempty"`
	Value  *string `json:"value,omitempty"`
	// From and To are the arrivals of an outage's backlog.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// WithoutS is the advice for the rest of the log, or nil if that is unknown.
	WithoutS *float64 `json:"watermark_without_s"`
	Sentence string   `json:"sentence"`
}
