package results

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

// A StreamCost is what one stream job cost on one log.
type StreamCost struct {
	// Windows lose the events that miss some or all of them, out of all events. A job
	// with a join or a deduplication loses the rows that its last stage lacks or has
	// wrongly, out of a batch job's rows. A row with no usable time is always lost.
	Lost      int64   `json:"lost"`
	OutOf     int64   `json:"lost_out_of"`
	Unit      string  `json:"lost_unit"` // event or row
	LostShare float64 `json:"lost_share"`

	// MedianWaitS is nil if no result waited for the watermark and got it.
	MedianWaitS *float64 `json:"median_wait_s"`
	// LongestWaitS counts the results that were still held when the log ended. Where
	// results wait for the watermark, it is no less than the watermark delay.
	LongestWaitS float64 `json:"longest_wait_s"`
	// Stalled results were still held when the log ended, more than a window and
	// twice the delay after their end.
	Stalled      int64   `json:"stalled"`
	StalledShare float64 `json:"stalled_share"` // of the results that waited for the watermark
	// Stalls says that the job had stopped sending, and not merely that its results are slow.
	Stalls    bool `json:"stalls"`
	PeakState int  `json:"peak_state"`
}

// CostOf sums up a job's outcome. Of the log's rows, timeless never reached the job
// for lack of a time, and placeholders were taken by it at a time that is not theirs.
func CostOf(job policies.Job, o policies.Outcome, timeless, placeholders int64) StreamCost {
	c := StreamCost{Unit: "event", PeakState: o.MostHeld()}
	if o.Rows() != nil {
		c.Unit = "row"
	}
	lost, outOf := o.Loss()
	if c.Lost, c.OutOf = lost+timeless+placeholders, outOf+timeless; c.OutOf > 0 {
		c.LostShare = float64(c.Lost) / float64(c.OutOf)
	}
	waits, stall := o.Waits()
	if waits.N > 0 {
		c.MedianWaitS = new(waits.Median.Seconds())
	}
	c.LongestWaitS = max(waits.Max, stall.Oldest, job.LeastWait()).Seconds()
	if c.Stalled = stall.Stalled; c.Stalled > 0 {
		// A steady lag makes every result slow, and a sparse log ends in the midst of one of its usual pauses.
		c.StalledShare = float64(stall.Stalled) / float64(stall.Held+waits.N)
		c.Stalls = stall.Oldest/2 > waits.Median && (c.StalledShare > mostStalled || stall.Oldest/2 > waits.Max)
	}
	return c
}

// Words spells the loss: 12 of 3,400 events (0.353%).
func (c StreamCost) Words() string {
	return fmt.Sprintf("%s of %s (%s)", text.Count(c.Lost), text.Plural(c.OutOf, c.Unit), text.Percent(c.LostShare))
}

// A StreamBudget limits a [StreamCost]. A nil limit is none, and a figure on its
// limit is within it. A job that stalls is over any budget.
type StreamBudget struct {
	MaxLost  *float64 `json:"max_lost,omitempty"` // a share, from 0 to 1
	MaxWaitS *float64 `json:"max_wait_s,omitempty"`
	MaxState *int     `json:"max_state,omitempty"`
	// SurviveS is a stop after which the job must still be within MaxLost and MaxState.
	SurviveS *float64 `json:"survive_s,omitempty"`
}

// Settings returns the table through which flags and job files give the budget.
// The limit on loss comes last, so that a job file that is cut off lacks it.
func (b *StreamBudget) Settings() setting.Table {
	return setting.Table{
		optional("max-wait", &b.MaxWaitS, "the budget: the longest `duration` that a result may wait", span.ParseSeconds, spellSeconds),
		optional("max-state", &b.MaxState, "the budget: the largest `number` of windows, rows or ids held at once", parseCount, strconv.Itoa),
		optional("survive", &b.SurviveS, "the budget: the job must stay within it after a stop of this `duration`", span.ParseSeconds, spellSeconds),
		optional("max-lost", &b.MaxLost, "the budget: the largest `share` that may be lost, such as 0.1%", text.ParseLimit, spellShare),
	}
}

func optional[T int | float64](name string, field **T, help string, parse func(string) (T, error), spell func(T) string) setting.Setting {
	return setting.Setting{Name: name, Help: help, Kind: setting.TextKind,
		Get: func() string {
			if *field == nil {
				return ""
			}
			return spell(**field)
		},
		Set: func(value string) error {
			parsed, err := parse(value)
			*field = &parsed
			return err
		}}
}

func spellSeconds(s float64) string { return span.Compact(span.FromSeconds(s)) }

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("it takes a whole number from 0 up, such as 100000, not %q", s)
	}
	return n, nil
}

// spellShare writes a share as a percentage, without the noise of multiplying it.
func spellShare(share float64) string {
	if share == 0 {
		return "0"
	}
	return strconv.FormatFloat(math.Round(share*1e14)/1e12, 'f', -1, 64) + "%"
}

// A Breach is a limit of a [StreamBudget] that a job has passed.
type Breach struct {
	Limit    string  `json:"limit"` // max_lost, max_wait_s, max_state, stalled or survive_s
	Allowed  float64 `json:"allowed"`
	Figure   float64 `json:"figure"`
	Sentence string  `json:"sentence"`
}

// IsZero reports whether the budget has no limit.
func (b StreamBudget) IsZero() bool { return b == StreamBudget{} }

// Breaches returns the limits that a cost passes. It is never nil.
func (b StreamBudget) Breaches(c StreamCost) []Breach {
	breaches := []Breach{}
	if b.MaxLost != nil && c.LostShare > *b.MaxLost {
		limit := text.Percent(*b.MaxLost)
		sentence := fmt.Sprintf("It loses %s, and --max-lost is %s.", c.Words(), limit)
		if text.Percent(c.LostShare) == limit {
			sentence = fmt.Sprintf("It loses %s, which is just over --max-lost.", c.Words())
		}
		breaches = append(breaches, Breach{"max_lost", *b.MaxLost, c.LostShare, sentence})
	}
	if c.Stalls && !b.IsZero() {
		breaches = append(breaches, Breach{"stalled", 0, float64(c.Stalled), fmt.Sprintf("It stalls: %s overdue and unsent when the log ended.", text.Plural(c.Stalled, "result"))})
	}
	if b.MaxWaitS != nil && c.LongestWaitS > *b.MaxWaitS {
		wait := span.SecondsWords(c.LongestWaitS)
		if c.LongestWaitS < 1.1**b.MaxWaitS { // rounding could hide that it is over
			wait = span.Exact(span.FromSeconds(c.LongestWaitS))
		}
		breaches = append(breaches, Breach{"max_wait_s", *b.MaxWaitS, c.LongestWaitS, fmt.Sprintf("A result waits %s, and --max-wait is %s.", wait, span.Exact(span.FromSeconds(*b.MaxWaitS)))})
	}
	if b.MaxState != nil && c.PeakState > *b.MaxState {
		breaches = append(breaches, Breach{"max_state", float64(*b.MaxState), float64(c.PeakState),
			fmt.Sprintf("Its state peaks at %s, and --max-state is %s.", text.Plural(c.PeakState, "entry"), text.Count(*b.MaxState))})
	}
	return breaches
}

// AfterStop returns the limits that a cost passes, which is that of a job that was stopped for SurviveS.
// Results must wait while a job is down, so their waits are not judged.
func (b StreamBudget) AfterStop(c StreamCost) (breaches []Breach) {
	c.Stalls = false
	for _, breach := range (StreamBudget{MaxLost: b.MaxLost, MaxState: b.MaxState}).Breaches(c) {
		breach.Limit = "survive_s"
		breach.Sentence = fmt.Sprintf("After a stop of %s, i%s", span.Exact(span.FromSeconds(*b.SurviveS)), breach.Sentence[1:])
		breaches = append(breaches, breach)
	}
	return breaches
}

// Words spells the budget: 0.1% lost and a wait of 5 min.
func (b StreamBudget) Words() string {
	var limits []string
	if b.MaxLost != nil {
		limits = append(limits, text.Percent(*b.MaxLost)+" lost")
	}
	if b.MaxWaitS != nil {
		limits = append(limits, "a wait of "+span.Exact(span.FromSeconds(*b.MaxWaitS)))
	}
	if b.MaxState != nil {
		limits = append(limits, "a state of "+text.Count(*b.MaxState))
	}
	if b.SurviveS != nil {
		limits = append(limits, "a stop of "+span.Exact(span.FromSeconds(*b.SurviveS)))
	}
	return text.List(limits, "and")
}

// Normal is what a healthy dump of a job's topic looks like. A dump that falls far
// short of it cannot vouch for the job. A zero field asks for nothing.
type Normal struct {
	Partitions int           // that have events
	Span       time.Duration // of its arrivals
	Events     int           // in the quietest such span
	Silence    time.Duration // the longest of any partition
	Wait       time.Duration // the longest of any result
	// Gapless says that it has every offset, as a topic with no transactions does until it is compacted.
	Gapless bool
	// Keyed says that each of its events has the job's key.
	Keyed bool
	// Topics are those that it names, with commas between them.
	Topics string
	// Loss is the share that even an unlucky period stays within, at the job's own watermark.
	Loss *float64
}

// Settings returns the table through which job files give it.
func (n *Normal) Settings() setting.Table {
	return setting.Table{
		setting.Count("partitions", &n.Partitions, "the `number` of partitions that a whole dump has; one with fewer cannot pass"),
		setting.Duration("normal-span", &n.Span, "how long a whole dump is; a much shorter one cannot pass"),
		setting.Count("normal-events", &n.Events, "the `number` of events in a quiet dump; one with far fewer cannot pass"),
		setting.Duration("normal-silence", &n.Silence, "the longest usual silence of a partition; a dump that ends in a much longer one cannot pass"),
		setting.Duration("normal-wait", &n.Wait, "the longest usual wait of a result"),
		setting.Switch("normal-gapless", &n.Gapless, "a whole dump has every offset; one that lacks some cannot pass"),
		setting.Switch("normal-keyed", &n.Keyed, "every event has the job's key; a dump in which some lack it cannot pass"),
		setting.Text("normal-topic", &n.Topics, "the `name` of the job's topic; a dump of another cannot pass"),
		optional("normal-loss", &n.Loss, "the `share` that an unlucky but ordinary dump loses", text.ParseShare, spellShare),
	}
}

// WaitLimit returns the limit on waits that a saved job gets where none was asked for: Wait, with room to spare.
func (n Normal) WaitLimit() time.Duration { return span.RoundUp(max(3*n.Wait, n.Wait+time.Minute)) }
