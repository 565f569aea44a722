package audit

import (
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/results"
)

// A pipeline is one of the study's, with what it serves.
type pipeline struct {
	results.AuditedPipeline
	policy, watermark int
	values            []float64 // laid out like the true rows
	train             serve.Rows
}

func (a *auditor) at(row int32, feature int) int { return int(row)*a.sc.Test.Width + feature }

// same reports whether two values agree, within what logging them may have lost.
func (a *auditor) same(x, y float64) bool {
	const noise = 1e-9
	return features.Same(x, y) || math.Abs(x-y) <= max(noise, a.Tolerance*min(math.Abs(x), math.Abs(y)))
}

// agree is same for the values of a feature. The codes of texts agree only if they are equal.
func (a *auditor) agree(feature int, x, y float64) bool {
	return features.Same(x, y) || a.texts[feature] == nil && a.same(x, y)
}

// shares returns the share of rows in which each logged feature has these values, and their mean.
func (a *auditor) shares(values []float64) (shares []float64, mean float64) {
	for _, feature := range a.logged {
		matches := 0
		for at := feature; at < len(values); at += a.sc.Test.Width {
			if a.agree(feature, a.production[at], values[at]) {
				matches++
			}
		}
		shares, mean = append(shares, float64(matches)/float64(a.Rows)), mean+float64(matches)
	}
	return shares, mean / float64(a.Rows*len(a.logged))
}

func (a *auditor) eachPipeline(ctx context.Context, look func(*pipeline)) error {
	return a.runner.Visit(ctx, []world.ID{a.world}, serve.Order{}, func(at runner.Place, served *serve.Pipeline) error {
		p := &pipeline{policy: at.Policy, watermark: at.Watermark, values: a.sc.Test.With(served.Test), train: served.Train}
		p.Policy, p.WatermarkS = a.study.Policies[at.Policy].Name, a.study.Watermarks[at.Watermark].D().Seconds()
		p.Shares, p.MatchShare = a.shares(p.values)
		look(p)
		return nil
	})
}

// compare holds production against the truth and every pipeline.
func (a *auditor) compare(ctx context.Context) error {
	a.simulated, a.seen = make([]bool, a.Rows), make([]bool, len(a.production))
	a.low, a.high = slices.Repeat([]float64{math.Inf(1)}, len(a.seen)), slices.Repeat([]float64{math.Inf(-1)}, len(a.seen))
	err := a.eachPipeline(ctx, func(p *pipeline) {
		if a.nearest == nil || p.MatchShare > a.nearest.MatchShare {
			a.nearest = p
		}
		a.Pipelines = append(a.Pipelines, p.AuditedPipeline)
		a.remember(p.values)
	})
	if err == nil {
		a.remember(a.sc.Test.Values)
	}
	return err
}

// remember notes what lateness can make of the rows.
func (a *auditor) remember(values []float64) {
	for row := range int32(a.Rows) {
		whole := true
		for _, feature := range a.logged {
			at := a.at(row, feature)
			agrees := a.agree(feature, a.production[at], values[at])
			whole, a.seen[at] = whole && agrees, a.seen[at] || agrees
			if !math.IsNaN(values[at]) {
				a.low[at], a.high[at] = min(a.low[at], values[at]), max(a.high[at], values[at])
			}
		}
		a.simulated[row] = a.simulated[row] || whole
	}
}

// A difference is the rows in which production's value of a feature is not a pipeline's.
type difference struct {
	feature int
	from    *pipeline
	// Lateness explains a value that lies between the pipeline's and the true one, as when
	// production had one late event more, and a whole row that is another pipeline's. One value that
	// another pipeline has too is no excuse: a long wait makes a short window 0, as many a fault does.
	late, unexplained []int32
}

func (a *auditor) differ(p *pipeline, feature int) difference {
	d := difference{feature: feature, from: p}
	for row := range int32(a.Rows) {
		at := a.at(row, feature)
		switch logged, served, truth := a.production[at], p.values[at], a.sc.Test.Values[at]; {
		case a.agree(feature, logged, served):
		case a.simulated[row], a.agree(feature, logged, truth), a.texts[feature] == nil && (logged-served)*(logged-truth) < 0:
			d.late = append(d.late, row)
		default:
			d.unexplained = append(d.unexplained, row)
		}
	}
	return d
}

// suspects returns the rows to look for a pattern in.
func (d difference) suspects() []int32 {
	if d.unexplained != nil {
		return d.unexplained
	}
	return d.late
}

// withinWaits reports whether some other wait could give all of a difference's values.
func (a *auditor) withinWaits(d difference) bool {
	return !slices.ContainsFunc(d.unexplained, func(row int32) bool {
		at := a.at(row, d.feature)
		return !a.seen[at] && (a.texts[d.feature] != nil || !(a.low[at] < a.production[at] && a.production[at] < a.high[at]))
	})
}
