package results

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/redraw"
)

// What an interval can allow for besides the blocks that [Method] says were redrawn.
const (
	OverTime  = "time"  // which outages a log happened to have
	OverSeeds = "seeds" // which outages the simulated delays happened to have
)

// An Outage is a stretch of event time in which many entities' events were slow
// together. Under simulated delays, it is one of the first seed's.
type Outage struct {
	Delays string    `json:"delays"`
	Source string    `json:"source,omitempty"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
}

// A BadDay says how high one of a pipeline's costs gets at single cutoffs or,
// in a pooled schedule, on single days. It takes every seed's by themselves,
// since a mean over seeds would smooth an outage away.
type BadDay struct {
	Worst  float64
	Cutoff time.Time // of the worst; zero if the cost is nowhere defined
	Seed   int       // of the worst
	P95    float64
}

// A Series holds a pipeline's figures in each slice of the test period, or under
// each seed. A run has one for every pipeline whose lateness comes in outages,
// so that a difference of two can allow for them as well.
type Series struct {
	Pipeline
	Over string // OverTime or OverSeeds

	MetricChange, DifferShare []float64
	// Over time: the weight of each slice in the two figures, and for how many
	// slices the cost of one outage lasts.
	ChangeWeights, DifferWeights []float64
	Memory                       float64
	// ChangeWorse multiplies the allowance for an outage that the log has not had, in the metric.
	ChangeWorse float64
	// Over seeds: how many different models they met in turn, and the part of each
	// figure's variance over them that redrawing entities shows too.
	Models                       int
	ChangeCounted, DifferCounted float64
}

func (s *Series) columns() []column {
	return append(s.Pipeline.columns(), words("over", &s.Over),
		numbers("metric_change", &s.MetricChange), numbers("differ_share", &s.DifferShare),
		numbers("change_weights", &s.ChangeWeights), numbers("differ_weights", &s.DifferWeights), number("memory", &s.Memory),
		count("models", &s.Models), number("change_counted", &s.ChangeCounted), number("differ_counted", &s.DifferCounted), number("change_worse", &s.ChangeWorse))
}

// whole reports whether the series' lists are as long as each other.
func (s Series) whole() bool {
	fits := func(list []float64) bool { return list == nil || len(list) == len(s.DifferShare) }
	return fits(s.MetricChange) && fits(s.ChangeWeights) && fits(s.DifferWeights)
}

func (s Series) change() redraw.Figure {
	f := s.figure(redraw.Series{Values: s.MetricChange, Weights: s.ChangeWeights}, s.ChangeCounted)
	f.Worse = s.ChangeWorse
	return f
}

func (s Series) differ() redraw.Figure {
	return s.figure(redraw.Series{Values: s.DifferShare, Weights: s.DifferWeights}, s.DifferCounted)
}

func (s Series) figure(series redraw.Series, counted float64) redraw.Figure {
	return redraw.Figure{Series: series, BySeed: s.Over == OverSeeds, Memory: s.Memory, Models: s.Models, Counted: counted}
}

// seriesOf returns a pipeline's series, or the zero one if it has none.
func (r *Run) seriesOf(p Pipeline) Series {
	if i := slices.IndexFunc(r.Series, func(s Series) bool { return s.Pipeline == p }); i >= 0 {
		return r.Series[i]
	}
	return Series{}
}

// outageColumns are the summary's columns on outages and the bad day.
func (s *Summary) outageColumns() []column {
	return slices.Concat(s.methodColumns(), []column{number("differ_seed_error", &s.DifferSeedError)},
		s.BadDiffer.columns("differ_share"), s.BadLoss.columns("loss"))
}

func (s *Spread) methodColumns() []column {
	return []column{words("interval_over", &s.Over), words("cannot_tell", &s.CannotTell)}
}

func (b *BadDay) columns(cost string) []column {
	worst := "worst_" + cost
	return []column{
		number(worst, &b.Worst), instantOrNone(worst+"_cutoff", &b.Cutoff), count(worst+"_seed", &b.Seed),
		number("p95_"+cost, &b.P95),
	}
}

// instantOrNone is an instant whose cell is empty for the zero time.
func instantOrNone(name string, t *time.Time) column {
	c := instant(name, t)
	format := func() string {
		if t.IsZero() {
			return ""
		}
		return c.format()
	}
	return column{name: name, format: format, parse: func(cell string) error {
		if cell == "" {
			return nil
		}
		return c.parse(cell)
	}}
}
