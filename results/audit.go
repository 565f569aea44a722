package results

import (
	"cmp"
	"time"
)

// The verdicts of an audit, and of a feature in it.
const (
	AuditMatches     = "matches"
	AuditDiffers     = "differs"     // of an audit: some feature does not match
	AuditCannotTell  = "cannot tell" // of an audit: no fault was found, but too little was checked
	AuditLateness    = "lateness"    // of a feature: some other wait could give production's values
	AuditUnexplained = "unexplained" // of a feature
)

// An Audit holds the features that production served against a study's pipelines.
type Audit struct {
	Name      string `json:"name"` // of the study
	Served    File   `json:"served"`
	Schedule  string `json:"schedule"`
	Delays    string `json:"delays"`
	Simulated bool   `json:"simulated"`
	Rows      int    `json:"rows"`      // those that both the table and the study have
	TestRows  int    `json:"test_rows"` // those of the study

	Verdict string `json:"verdict"`
	// Matches says that enough was checked, and that every feature is as the nearest pipeline serves it.
	Matches bool `json:"matches"`
	// CannotTell gives each way in which too little was checked.
	CannotTell []string `json:"cannot_tell"`
	Skipped    []string `json:"skipped,omitempty"` // the features that the user left unchecked
	// Nearest is the pipeline that best explains production's values, and Tied are those that do as well.
	Nearest   AuditedPipeline   `json:"nearest"`
	Tied      []AuditedPipeline `json:"tied,omitempty"`
	Features  []AuditedFeature  `json:"features"` // those that the table has
	Pipelines []AuditedPipeline `json:"pipelines"`

	// Cost is that of the rows as production served them, and NearestCost that of
	// the nearest pipeline on the same rows.
	Cost        AuditedCost `json:"cost"`
	NearestCost AuditedCost `json:"nearest_cost"`
	Method      Method      `json:"method"`

	Notes  []string `json:"notes"`
	Doubts Doubts   `json:"doubts"`
}

// An AuditedPipeline says how often a pipeline serves what production did.
type AuditedPipeline struct {
	Policy     string  `json:"policy"`
	WatermarkS float64 `json:"watermark_s"`
	// MatchShare is the mean of Shares, which has one for each of the audit's features.
	MatchShare float64   `json:"match_share"`
	Shares     []float64 `json:"shares"`
}

// An AuditedFeature says in what share of the rows production's value is that of a simulation.
type AuditedFeature struct {
	Feature    string  `json:"feature"`
	MatchShare float64 `json:"match_share"` // of the nearest pipeline
	TruthShare float64 `json:"truth_share"`
	AnyShare   float64 `json:"any_share"` // of the truth or of any pipeline
	Verdict    string  `json:"verdict"`

	RowsDiffer      int `json:"rows_differ"`      // from the nearest pipeline
	RowsUnexplained int `json:"rows_unexplained"` // those of them that lateness cannot explain
	ScoresMoved     int `json:"scores_moved"`     // by those

	// The rest is empty if the feature matches. Since, Until and Where are what
	// all its wrong rows have in common, beyond chance.
	Since *time.Time    `json:"since"`
	Until *time.Time    `json:"until"`
	Where *AuditedWhere `json:"where"`
	// MetricChange is what this feature's logged values alone do to the nearest pipeline's metric.
	MetricChange *float64 `json:"metric_change"`
	// MoreFlips is what they add to its decisions that are not the true ones, if the metric has alerts.
	MoreFlips *float64         `json:"more_flips"`
	Pattern   *AuditedPattern  `json:"pattern,omitempty"`
	Examples  []AuditedExample `json:"examples,omitempty"`
	Days      []AuditedDay     `json:"days,omitempty"`
}

// Faulty reports whether the feature fails the audit.
func (f AuditedFeature) Faulty() bool { return f.Verdict != AuditMatches }

// Period words Since and Until, as the end of a sentence.
func (f AuditedFeature) Period() string {
	spell := func(t *time.Time) string {
		if t.Hour()+t.Minute()+t.Second() == 0 {
			return t.Format(time.DateOnly)
		}
		return t.Format(time.DateTime + " MST")
	}
	switch {
	case f.Since != nil && f.Until != nil:
		return ", from " + spell(f.Since) + " until " + spell(f.Until)
	case f.Since != nil:
		return ", since " + spell(f.Since)
	case f.Until != nil:
		return ", until " + spell(f.Until)
	}
	return ""
}

// An AuditedWhere is one value of one column.
type AuditedWhere struct {
	Column string `json:"column"`
	Value  string `json:"value"`
}

func (w AuditedWhere) String() string { return w.Column + " is " + cmp.Or(w.Value, "empty") }

// An AuditedDay counts a day's rows, and those in which a feature is not the nearest pipeline's.
type AuditedDay struct {
	Day        time.Time `json:"day"`
	Rows       int       `json:"rows"`
	RowsDiffer int       `json:"rows_differ"`
}

// An AuditedPattern is a plain rule that gives production's values.
type AuditedPattern struct {
	// Kind is missing, constant, filled, replaced, rounded, truncated, factor, offset, swapped, shift or inclusive.
	Kind string `json:"kind"`
	// Value is the constant, the count of decimals, the factor, the offset, or the shift in seconds.
	Value    float64 `json:"value"`
	Sentence string  `json:"sentence"`
	Advice   string  `json:"advice,omitempty"`
}

// An AuditedExample is one row's values of a feature, as text. A missing one is empty.
type AuditedExample struct {
	ID         string    `json:"id,omitempty"`
	Entity     string    `json:"entity"`
	Cutoff     time.Time `json:"cutoff"`
	Production string    `json:"production"`
	Nearest    string    `json:"nearest"`
	Truth      string    `json:"truth"`
}

// An AuditedCost says how far some rows are from the truth. What is not known is nil.
type AuditedCost struct {
	RowsDiffer   float64  `json:"rows_differ"`
	DifferLow    *float64 `json:"differ_low"`
	DifferHigh   *float64 `json:"differ_high"`
	MetricTrue   *float64 `json:"metric_true"`
	MetricChange *float64 `json:"metric_change"`
	ChangeLow    *float64 `json:"ci_low"`
	ChangeHigh   *float64 `json:"ci_high"`
	Flips        *float64 `json:"flips"` // the rows whose decision is not the true one
}
