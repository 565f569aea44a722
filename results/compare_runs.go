package results

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A Comparison holds the differences between pipelines of one run, or of two.
type Comparison struct {
	From, To    *Run // the same, for pipelines of one run
	Differences []Difference
}

// CompareRuns gives what going from one run's pipelines to another's does. from
// and to name them as for [Run.CompareNamed]. If they are empty, each pipeline
// is compared with its namesake. Where each run has just one schedule, delay
// model, policy or watermark, the two stand for each other whatever their names.
//
// A difference is paired if the runs scored the same rows and redrew them alike.
func CompareRuns(a, b *Run, from, to string) (*Comparison, error) {
	first, err := a.patternOrAll(from)
	if err != nil {
		return nil, fmt.Errorf("in the first run: %w", err)
	}
	second, err := b.patternOrAll(to)
	if err != nil {
		return nil, fmt.Errorf("in the second run: %w", err)
	}
	for part := range first {
		if ours, theirs := a.namesOf(part), b.namesOf(part); len(ours) == 1 && len(theirs) == 1 {
			first[part], second[part] = ours[0], theirs[0]
		}
	}
	c := &Comparison{From: a, To: b, Differences: differences(a, b, first, second)}
	if len(c.Differences) == 0 {
		return nil, fmt.Errorf("the runs have no such pipelines that are otherwise alike; name one of each, such as %s and %s", a.Summary[0].path(), b.Summary[0].path())
	}
	return c, nil
}

func (r *Run) patternOrAll(name string) (pattern, error) {
	if name == "" {
		return pattern{}, nil
	}
	return r.pattern(name)
}

// sharesRows reports whether a schedule of r and one of another run scored the
// same rows, and gave them the same weights in each redraw. A run keeps no list
// of its rows, so this goes by what they were made from and by their counts.
func (r *Run) sharesRows(other *Run, from, to Pipeline) bool {
	if r == other {
		return true
	}
	// The weights depend on the blocks of all of a run's schedules together.
	blocks := func(r *Run) []int {
		counts := distinct(r.Method.Schedules, func(s Schedule) int { return s.Blocks })
		slices.Sort(counts)
		return counts
	}
	return r.Method.Redraw == other.Method.Redraw && r.Method.Draws == other.Method.Draws && slices.Equal(blocks(r), blocks(other)) &&
		r.sameInput(other) && slices.Equal(r.rowsByCutoff(from), other.rowsByCutoff(to))
}

// sameInput reports whether two runs read the same tables, the same log, or the same events in another file.
func (r *Run) sameInput(other *Run) bool {
	a, b := r.Log, other.Log
	sameFile := func(a, b File) bool { return a.SHA256 != "" && a.SHA256 == b.SHA256 }
	sameEvents := a.Events == b.Events && a.Entities == b.Entities && a.From.Equal(b.From) && a.To.Equal(b.To)
	sameTables := len(r.Tables) > 0 && slices.EqualFunc(r.Tables, other.Tables, sameFile)
	return a.Sample == b.Sample && (sameFile(a.File, b.File) || sameEvents || sameTables)
}

type cutoffRows struct {
	cutoff int64
	rows   int
}

func (r *Run) rowsByCutoff(p Pipeline) []cutoffRows {
	var counts []cutoffRows
	for i := range r.PerCutoff {
		if c := &r.PerCutoff[i]; c.Pipeline == p {
			counts = append(counts, cutoffRows{c.Cutoff.UnixMicro(), c.Rows})
		}
	}
	return counts
}

// Doubts returns those that bear on any of the differences.
func (c *Comparison) Doubts() Doubts { return c.doubtsOn(c.Differences...) }

func (c *Comparison) doubtsOn(differences ...Difference) Doubts {
	var from, to []Pipeline
	for _, d := range differences {
		from, to = append(from, d.From), append(to, d.To)
	}
	if len(differences) == 0 {
		return nil
	}
	// No settings are printed here.
	stated := func(d Doubt) bool { return d.About != AboutSettings }
	if c.From == c.To {
		return where(c.From.DoubtsOn(slices.Concat(from, to)...), stated)
	}
	var doubts Doubts
	if a, b := c.From.Method.MetricName(), c.To.Method.MetricName(); a != b {
		doubts = append(doubts, WarnDifferentMetrics.Doubt("the runs do not have the same metric, so only the rows that differ are compared"))
	}
	if slices.ContainsFunc(differences, func(d Difference) bool { return !d.Paired }) {
		doubts = append(doubts, WarnNotPaired.Doubt(
			"the runs did not score and redraw the same rows, so their intervals are not paired, and a difference may come from the rows as well as from the pipelines"))
	}
	return append(doubts, ofTwoRuns(where(c.From.DoubtsOn(from...), stated), where(c.To.DoubtsOn(to...), stated))...)
}

// ofTwoRuns lists the doubts that two runs share once, and says whose the others are.
func ofTwoRuns(first, second Doubts) Doubts {
	var doubts Doubts
	for _, d := range first {
		if !slices.Contains(second.Sentences(), d.Sentence) {
			d.Sentence = "in the first run, " + d.Sentence
		}
		doubts = append(doubts, d)
	}
	for _, d := range second {
		if !slices.Contains(first.Sentences(), d.Sentence) {
			d.Sentence = "in the second run, " + d.Sentence
			doubts = append(doubts, d)
		}
	}
	return doubts
}

// MarshalJSON writes the list of differences, each with the doubts that bear on it.
func (c *Comparison) MarshalJSON() ([]byte, error) {
	type doubted struct {
		differenceJSON
		Doubts Doubts `json:"doubts"`
	}
	list := make([]doubted, len(c.Differences))
	for i, d := range c.Differences {
		list[i] = doubted{d.json(), orEmpty(c.doubtsOn(d))}
	}
	return json.Marshal(list)
}

type differenceJSON struct {
	From         pipelineJSON `json:"from"`
	To           pipelineJSON `json:"to"`
	Simulated    bool         `json:"simulated"`
	MetricChange nullable     `json:"metric_change"`
	Low          nullable     `json:"ci_low"`
	High         nullable     `json:"ci_high"`
	DifferShare  nullable     `json:"differ_share"`
	DifferLow    nullable     `json:"differ_share_ci_low"`
	DifferHigh   nullable     `json:"differ_share_ci_high"`
	MetricTrue   nullable     `json:"metric_true"`
	Paired       bool         `json:"paired"`
	CannotTell   *string      `json:"cannot_tell"`
}

func (d Difference) json() differenceJSON {
	return differenceJSON{d.From.json(), d.To.json(), d.Simulated, nullable(d.MetricChange), nullable(d.Change.Low), nullable(d.Change.High),
		nullable(d.DifferShare), nullable(d.Differ.Low), nullable(d.Differ.High), nullable(d.MetricTrue), d.Paired, orNull(d.CannotTell)}
}

// MarshalJSON writes the difference with the names of summary.csv, and null for what does not apply.
func (d Difference) MarshalJSON() ([]byte, error) { return json.Marshal(d.json()) }
