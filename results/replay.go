package results

import (
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

// A Replay is what one or more jobs did with a log.
type Replay struct {
	Log    string
	Jobs   []Replayed
	Budget StreamBudget

	// Keys spells the keys of the windows, and Partitions the numbers in the outcomes.
	Keys, Partitions []string
	// Timed is false if the log's order stood in for arrival times.
	Timed bool

	Untimed    int64 // rows with no event time or no arrival time
	Unreadable int64 // rows that are listed in rejects_unreadable.csv

	// Checked says that the job came from a job file, so that its user may take the replay for a check.
	Checked bool
	// Unsure says why the log cannot show what the jobs would really lose, or is empty.
	Unsure string
	// ShortSpan is the span of the log's arrivals, if that is well short of a normal dump's.
	ShortSpan time.Duration
	// Inferred says which columns were taken from the log itself.
	Inferred string
	Doubts   Doubts
	Notes    []string
}

// A Replayed is the result of one job.
type Replayed struct {
	Job policies.Job // as it ran, with what the log decided
	policies.Outcome
	StreamCost
	Breaches []Breach
	Folder   string // of its files, if there are several jobs

	// Rival is the job at the other parallelism, where none was given and that changes the loss.
	Rival *Rival
	// Value is nil unless the job has one.
	Value  *ValueLoss
	Causes []LossCause
	// Luck says whether a loss that is over the budget is more than an ordinary dump has: "unlucky", "changed", or empty.
	Luck string
	// WorstPeriod is set if one of the periods of a long dump is over the limit on loss.
	WorstPeriod *LostPeriod
}

// A LostPeriod is a part of a dump that is about as long as a normal one.
type LostPeriod struct {
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	LostShare float64   `json:"lost_share"`
}

// WorstOf cuts a long log into periods, and returns the one that loses most if that is over the budget.
// It goes by the job's samples of its progress.
func (j Replayed) WorstOf(period time.Duration, b StreamBudget) (worst *LostPeriod) {
	if b.MaxLost == nil || period < time.Microsecond || j.Windows == nil || len(j.Windows.Progress) == 0 {
		return nil
	}
	samples, length := j.Windows.Progress, period.Microseconds()
	start, end := policies.Sample{At: samples[0].At}, samples[len(samples)-1].At
	number := func(s policies.Sample) int64 { return (s.At - samples[0].At) / length }
	for i, s := range samples {
		if last := i == len(samples)-1; !last && (number(s) == number(start) || end-s.At < length/2) {
			continue
		}
		before, after := policies.Summary{Fates: start.Fates}, policies.Summary{Fates: s.Fates}
		share := float64(after.Lost()-before.Lost()) / float64(max(after.Events()-before.Events(), 1))
		if whole := start.At == samples[0].At && s.At == end; !whole && share > *b.MaxLost && (worst == nil || share > worst.LostShare) {
			worst = &LostPeriod{Start: time.UnixMicro(start.At).UTC(), End: time.UnixMicro(s.At).UTC(), LostShare: share}
		}
		start = s
	}
	return worst
}

// Words says what the period loses.
func (p LostPeriod) Words() string {
	return fmt.Sprintf("about %s in the %s from %s", text.Percent(text.Round(p.LostShare, 2)), span.Words(p.End.Sub(p.Start)), p.Start.Format(time.RFC3339))
}

// A Rival is the same job at another parallelism.
type Rival struct {
	Parallelism int   `json:"parallelism"`
	Lost        int64 `json:"lost"`
}

// A ValueLoss adds up the values that a job lost, and those of all its events.
type ValueLoss struct{ Lost, Total float64 }

// Share is the part of the total that is lost.
func (v ValueLoss) Share() float64 {
	if v.Total == 0 {
		return 0
	}
	return v.Lost / v.Total
}

// WithinBudget reports whether every job is.
func (r *Replay) WithinBudget() bool {
	return !slices.ContainsFunc(r.Jobs, func(j Replayed) bool { return len(j.Breaches) > 0 })
}

// A StageLoss is what one stage of a job lost.
type StageLoss struct {
	Stage string `json:"stage"` // join, dedup or window
	Lost  int64  `json:"lost"`
}

// Stages says which stage lost what.
func (j Replayed) Stages() (stages []StageLoss) {
	if j.Join != nil {
		stages = append(stages, StageLoss{"join", j.Join.Lost()})
	}
	if j.Dedup != nil {
		stages = append(stages, StageLoss{"dedup", j.Dedup.Lost()})
	}
	if j.Windows != nil {
		stages = append(stages, StageLoss{"window", j.Windows.Lost()})
	}
	return stages
}

// A Reordering is the account of a log that was put back in order. Each event is accepted, rejected or a duplicate.
type Reordering struct {
	Log        string  `json:"log"`
	HoldS      float64 `json:"hold_s"`
	Events     int64   `json:"events"`
	Accepted   int64   `json:"accepted"`
	Rejected   int64   `json:"rejected"`
	Duplicates int64   `json:"duplicates"`
	Gaps       int64   `json:"gaps"`
	Missing    int64   `json:"missing"` // sequence numbers in those gaps
	// Hash is the SHA-256 of the accepted events, in hexadecimal.
	Hash       string `json:"hash"`
	PeakHeld   int    `json:"peak_held"`
	Unreadable int64  `json:"unreadable_rows"` // left out, and listed in rejects_unreadable.csv
	// Unselected counts the rows that were left out. They are not among the Events.
	Unselected int64    `json:"unselected_rows"`
	Doubts     Doubts   `json:"doubts"`
	Notes      []string `json:"-"`
}
