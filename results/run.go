package results

import (
	"encoding/json"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/results/settings"
)

// Format is the version of the run folder that this release writes. It rises when
// a key or a column changes its meaning, or is one that a reader cannot do without.
const Format = 2

// A Run is everything that a study found. A figure that does not apply is NaN.
// Tables are in the study's order: by schedule, delay model, policy, then
// rising watermark.
type Run struct {
	Format  int             `json:"format"`
	Version string          `json:"version"` // of latelab
	Name    string          `json:"name"`
	Command string          `json:"command"` // the command line that made it, without --jobs and --quiet
	Study   json.RawMessage `json:"study"`   // as resolved; itself a valid study file
	Log     Log             `json:"log"`     // of the first source
	Sources []Source        `json:"sources,omitempty"`
	Tables  []File          `json:"tables,omitempty"` // other files that the study read
	Method  Method          `json:"method"`
	Budget  Budget          `json:"budget"`

	Notes    []string  `json:"notes"`
	Doubts   Doubts    `json:"doubts"`
	Findings []Finding `json:"findings,omitempty"` // beside a published study's figures

	Outages []Outage `json:"outages,omitempty"`

	Summary   []Summary        `json:"-"`
	PerSeed   []SeedFigures    `json:"-"`
	PerCutoff []CutoffFigures  `json:"-"`
	Features  []FeatureFigures `json:"-"`
	Segments  []SegmentFigures `json:"-"`
	Changes   []Change         `json:"-"`
	Delays    []DelayBin       `json:"-"`
	PerSource []SourceFigures  `json:"-"` // empty unless there are several sources
	// Remedies are those that were measured. [Run.AllRemedies] adds those that follow from other pipelines.
	Remedies []Remedy `json:"-"`
	Series   []Series `json:"-"` // empty unless lateness comes in outages
	// IfOnTime is what release 0.2 stored of pipelines whose answers waited unasked: their cost if answers cannot wait.
	IfOnTime []Summary `json:"-"`
}

// A File identifies an input.
type File struct {
	Path   string `json:"path"`
	Bytes  int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Snapshot names the version that was read of a table that has versions.
	Snapshot string `json:"snapshot,omitempty"`
}

// A Log describes the events that a run read.
type Log struct {
	File
	Rows     int64     `json:"rows"`   // in the file
	Events   int64     `json:"events"` // rows that the study used
	Entities int       `json:"entities"`
	Units    int       `json:"units"`
	From     time.Time `json:"from"` // the first and last event times
	To       time.Time `json:"to"`
	LeftOut  []LeftOut `json:"left_out"`
	Sample   float64   `json:"sample,omitempty"` // the share of entities kept; 0 if not sampled
	// FixedClocks names the clocks whose steady offsets were taken out of the event times.
	FixedClocks []string `json:"fixed_clocks,omitempty"`
}

// A Source is one of the logs of a study, with the job that reads it.
type Source struct {
	Name      string              `json:"name"` // empty in a study with one log
	Log       Log                 `json:"log"`
	Layout    settings.Layout     `json:"layout,omitzero"` // of a dump
	EventTime settings.TimeColumn `json:"event_time"`
	Keys      [][]string          `json:"keys"`            // each key that features go by, as the log's columns
	Where     string              `json:"where,omitempty"` // the rows that were used

	WindowS       float64 `json:"window_s"`
	WindowOffsetS float64 `json:"window_offset_s,omitempty"`
	// WatermarkS is the source's watermark in every pipeline. It is nil if the
	// source takes the pipeline's.
	WatermarkS *float64 `json:"watermark_s,omitempty"`
	// Policy is likewise the source's in every pipeline, or nil.
	Policy *Policy `json:"policy,omitempty"`
	// Regrouped says that Kafka Streams repartitions the source, for a key that is not its topic's.
	Regrouped bool `json:"regrouped,omitempty"`
}

// LeftOut counts the rows that a run did not use for one reason.
type LeftOut struct {
	Reason string `json:"reason"`
	Rows   int64  `json:"rows"`
}

// Method holds the settings of a study that its figures must be read with.
type Method struct {
	Seeds  int    `json:"seeds"`
	Draws  int    `json:"draws"`
	Redraw string `json:"redraw"` // what is redrawn: entity, day or a column
	Model  string `json:"model"`  // boosted, formula, scorer, lightgbm or xgboost; empty with no label
	Metric string `json:"metric"` // empty with no label
	// Weight is the column by which rows count in the metric, and AlertRate the share of them that its alert queue takes.
	Weight    string  `json:"weight,omitempty"`
	AlertRate float64 `json:"alert_rate,omitempty"`
	// HigherIsBetter says that a negative metric change is a loss.
	HigherIsBetter bool `json:"higher_is_better"`
	// Inputs names what the model was given: features, and columns of the scored rows.
	Inputs        []string `json:"inputs,omitempty"`
	WindowS       float64  `json:"window_s"`
	WindowOffsetS float64  `json:"window_offset_s,omitempty"`
	TimeZone      string   `json:"time_zone,omitempty"` // where windows of whole days begin; empty means UTC
	// RecentS is the span before each cutoff that MissingRecent covers: the
	// study's "recent", or else its longest "over". It is 0 if there is neither.
	RecentS float64 `json:"recent_s"`
	Segment string  `json:"segment,omitempty"` // the columns that Segments go by
	// Intervals says in sentences whether the intervals allow for outages, and why.
	Intervals []string   `json:"intervals,omitempty"`
	Schedules []Schedule `json:"schedules"`
	Policies  []Policy   `json:"policies"`
	Deployed  *Deployed  `json:"deployed,omitempty"`
}

// Deployed names the policy and the watermark that run today.
type Deployed struct {
	Policy     string  `json:"policy"`
	WatermarkS float64 `json:"watermark_s"`
}

// Takes reports whether a pipeline has that policy and watermark. A nil one takes all.
func (d *Deployed) Takes(policy string, watermark time.Duration) bool {
	return d == nil || d.Policy == policy && span.FromSeconds(d.WatermarkS) == watermark
}

// A Schedule is a set of cutoffs, and how they are served.
type Schedule struct {
	Name    string `json:"name"`
	Cutoffs int    `json:"cutoffs"`
	// Blocks is the number of entities, days or values redrawn. With too few,
	// the schedule's intervals are NaN.
	Blocks        int     `json:"blocks"`
	OnTime        bool    `json:"on_time"` // answers at the cutoff, so waiting is priced
	Pooled        bool    `json:"pooled"`  // all test rows are judged together, and PerCutoff goes by day
	TrainOnServed bool    `json:"train_on_served"`
	RefreshS      float64 `json:"refresh_s,omitempty"` // rows exist only at multiples of this
	// Threshold is the score from which a row is an alert, as a mean over seeds. It is nil if there is none.
	Threshold *float64 `json:"threshold,omitempty"`
	// RanksNothing says why no lateness could show in the model's metric, if that is so.
	RanksNothing string `json:"ranks_nothing,omitempty"`
}

// A Pipeline is one policy and watermark, under one delay model, on one schedule.
type Pipeline struct {
	Schedule  string
	Delays    string
	Policy    string
	Watermark time.Duration
}

// Figures say how far a pipeline's first answers are from the truth. RowsDiffer is
// summed over test cutoffs, and the others are means over them. Where rows are pooled,
// the metric is taken once, and each row counts the units of its own entity. Each
// version of an event that changes counts as an event.
type Figures struct {
	MissingShare  float64 // of the units with an event before the cutoff
	MissingRecent float64 // of the units with an event in the Method.RecentS before it
	RowsDiffer    float64
	MetricTrue    float64
	MetricChange  float64
}

// An Interval holds a figure 95 times in 100. Its ends are the 2.5th and 97.5th
// percentiles over redraws, moved further out where lateness comes in outages.
type Interval struct{ Low, High float64 }

// A Spread is the uncertainty of a seed mean, from redrawing the test rows.
// One redraw weights every pipeline of a run alike, so differences of
// their draws are paired.
type Spread struct {
	Change      Interval  // of MetricChange
	Differ      Interval  // of RowsDiffer, as a count of rows
	ChangeDraws []float64 // MetricChange in each redraw; nil with no interval
	DifferDraws []float64 // the share of rows that differ in each redraw; nil with no interval

	// Over is OverTime or OverSeeds if the intervals also allow for outages, which
	// the draws do not, and else empty.
	Over string
	// CannotTell is too_few_outages or too_few_blocks if there are no intervals
	// for that reason, and else empty. The run's doubts say what it would take.
	CannotTell string
}

// Decisions count the rows that raise an alert, and those whose decision is not the true
// one. Rows that are tied at the end of an alert queue count by their share of an alert.
type Decisions struct {
	AlertsTrue, Alerts, Flips     float64
	AlertsInterval, FlipsInterval Interval
}

// A Summary holds one pipeline's means over seeds.
type Summary struct {
	Pipeline
	Figures
	Spread
	Decisions
	TrueDraws       []float64 // MetricTrue in each redraw
	Simulated       bool      // false if the arrivals are the logged ones, untouched
	Rows            int
	SeedError       float64 // the standard error of MetricChange over seeds
	DifferSeedError float64 // the same of RowsDiffer

	// The share of rows that differ, and the loss in the metric, on the bad day.
	BadDiffer, BadLoss BadDay

	// How long after their cutoffs results were sent, in seconds: the seed means
	// of the median and the 99th percentile, and the longest in any seed.
	WaitMedianS, WaitP99S, WaitMaxS float64
	Unsent                          float64 // the share of cutoffs whose result was still held when the log ended
	State                           float64 // the most windows held at one time, in the first seed

	// Stalled is the share of cutoffs whose result was still held when the log
	// ended, more than one window plus twice the watermark after the cutoff.
	// StalledWaitS is how long the oldest had waited by then, in any seed, and 0
	// if there is none.
	Stalled, StalledWaitS float64

	// After the last correction; NaN for a pipeline that makes none.
	FinalRowsDiffer   float64
	FinalMetricChange float64
	FinalChange       Interval
	Corrections       float64 // revisions sent, over all test rows

	// EdgeCutoffs counts the test cutoffs for which cutoff + watermark is past
	// the end of the log. Above 0, the log is too short to judge this pipeline.
	EdgeCutoffs int
}

// SeedFigures are one pipeline's figures for one seed.
type SeedFigures struct {
	Pipeline
	Figures
	Seed int
}

// CutoffFigures are one pipeline's seed means at one test cutoff or, in a
// pooled schedule, on the day that starts at Cutoff.
type CutoffFigures struct {
	Pipeline
	Figures
	Cutoff time.Time
	Rows   int
	// FirstSeedRowsDiffer is RowsDiffer under the first seed's delays alone.
	FirstSeedRowsDiffer float64
}

// FeatureFigures say how one feature goes wrong in one pipeline, as seed means.
type FeatureFigures struct {
	Pipeline
	Feature     string
	DifferShare float64 // of the test rows, those with no row included
	NoRowShare  float64
	// Served minus true, over the test rows in which both are numbers.
	MeanError, MeanAbsError float64
	// RepairedChange is MetricChange with this feature alone put right. It is
	// NaN unless the study asks for repairs.
	RepairedChange float64
}

// SourceFigures are one pipeline's seed means with one source put right: its
// features are the true ones, and those of the other sources are as served.
type SourceFigures struct {
	Pipeline
	Source       string
	RowsDiffer   float64
	MetricChange float64
	Change       Interval
}

// SegmentFigures are one pipeline's seed means on the test rows of one segment.
type SegmentFigures struct {
	Pipeline
	Spread
	Decisions
	Segment      string
	Rows         int
	RowsDiffer   float64
	MetricTrue   float64
	MetricChange float64
}

// A Change compares the rows that a pipeline changed with the others, in the
// first seed. Measure is one of:
//
//	rank_correlation  Spearman's, of served with true scores, mean over cutoffs (in All)
//	label_mean        the mean label
//	differ_share      the share of the rows in which Feature differs
//	median            the median of Feature's true value
type Change struct {
	Pipeline
	Measure string
	Feature string // empty for the first two measures

	Changed, Unchanged, All float64
}

// A DelayBin is one bar of a delay model's histogram, over all seeds: the share
// of units with FromS ≤ delay < ToS. Inner bins are log-spaced, ten to a decade,
// and empty ones are left out. Negative delays are in [−Inf, 0), those of exactly
// zero in [0, 1e-6), and lost units in [+Inf, +Inf].
type DelayBin struct {
	Delays     string
	FromS, ToS float64
	Share      float64
}
