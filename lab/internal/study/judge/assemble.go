package judge

import (
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/version"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/outage"
	"github.com/latelab/latelab/results"
)

// Run turns the ledgers into a run, which says nothing yet of its inputs. Call it once.
func (j *Judge) Run() *results.Run {
	s := j.study
	run := &results.Run{Format: results.Format, Version: version.String(), Name: s.Name, Study: s.JSON(), Method: j.method(), Budget: s.Budget.Limits(), Doubts: j.doubts()}
	var truths []trueFigures
	for k, sc := range j.schedules {
		if truths = append(truths, sc.trueFigures()); isNumber(truths[k].threshold) {
			run.Method.Schedules[k].Threshold = new(truths[k].threshold)
		}
	}
	settled := make([][]outage.Settled, len(s.Delays))
	for at := range j.places {
		a := j.account(at)
		j.addSummary(run, at, a, truths[at.schedule])
		j.addDetails(run, at, a, truths[at.schedule])
		j.addRemedies(run, at, a, truths[at.schedule])
		if series, needed := a.method.Series(j.pipeline(at), a.figure(differCost, 0), a.figure(changeCost, 0)); needed {
			run.Series = append(run.Series, series)
		}
		settled[at.delays] = append(settled[at.delays], outage.Settled{Pipeline: j.pipeline(at), Method: a.method})
		for _, change := range a.book.changes {
			change.Pipeline = j.pipeline(at)
			run.Changes = append(run.Changes, change)
		}
	}
	j.explain(run, settled)
	return run
}

func (j *Judge) method() results.Method {
	s := j.study
	m := results.Method{
		Seeds: *s.Seeds, Draws: *s.Draws, Redraw: s.Redrawn(), Metric: j.models.metric.Name, HigherIsBetter: j.models.metric.HigherIsBetter,
		WindowS: s.Window.D().Seconds(), WindowOffsetS: s.Window.Offset.D().Seconds(), TimeZone: s.TimeZone,
		RecentS: s.RecentSpan().D().Seconds(), Segment: study.SegmentName(s.Segment),
	}
	m.Deployed, _ = s.DeployedPipeline() // which has been checked
	if s.Labelled() {
		m.Model, m.Inputs, m.Weight, m.AlertRate = s.Model.Kind, s.Features.Names(), s.Metric.Weight, float64(s.Metric.AlertRate)
		for _, input := range j.schedules[0].test.Inputs {
			m.Inputs = append(m.Inputs, input.Name)
		}
	}
	for _, sc := range j.schedules {
		m.Schedules = append(m.Schedules, results.Schedule{
			Name: sc.served.Name, Cutoffs: len(sc.test.Cutoffs), Blocks: sc.blocks.count, Pooled: sc.test.Pooled, TrainOnServed: sc.served.TrainOn == "served",
			OnTime: sc.served.OnTime(), RefreshS: sc.served.Refresh.D().Seconds(), RanksNothing: sc.blindness(),
		})
	}
	sources := s.EventSources()
	tried := sources[max(0, slices.IndexFunc(sources, func(e study.EventSource) bool { return e.OwnPolicy() == nil }))]
	for _, p := range s.Policies {
		m.Policies = append(m.Policies, DescribePolicy(tried, p))
	}
	return m
}

// trueFigures are the seed means of the metric on a schedule's true rows: NaN with no label.
type trueFigures struct {
	whole, alerts, threshold         float64
	periods, segments, segmentAlerts []float64
	draws                            []float64 // of the whole
}

func (sc *schedule) trueFigures() trueFigures {
	mean := func(of func(*truth) float64) float64 {
		var sum, n float64
		for _, t := range sc.truths {
			if x := of(t); !math.IsNaN(x) {
				sum, n = sum+x, n+1
			}
		}
		return sum / n
	}
	f := trueFigures{whole: mean(func(t *truth) float64 { return t.whole.metric[0] })}
	f.alerts, f.threshold = mean(func(t *truth) float64 { return t.alerts(sc.whole, 0) }), mean(func(t *truth) float64 { return t.rule.threshold })
	for d := 0; sc.truths != nil && d < len(sc.truths[0].whole.draws); d++ {
		f.draws = append(f.draws, mean(func(t *truth) float64 { return t.whole.draws[d] }))
	}
	for p := range sc.test.Periods.Starts {
		f.periods = append(f.periods, mean(func(t *truth) float64 {
			if t.days != nil {
				return t.days.metric[p]
			}
			return t.whole.metrics[p].True().Point
		}))
	}
	for part := 0; sc.segments != nil && part < len(sc.segments.names); part++ {
		f.segments = append(f.segments, mean(func(t *truth) float64 { return t.segments.metric[part] }))
		f.segmentAlerts = append(f.segmentAlerts, mean(func(t *truth) float64 { return t.alerts(sc.segments, part) }))
	}
	return f
}

func (j *Judge) addSummary(run *results.Run, at place, a *account, truth trueFigures) {
	sc, f, pipeline, first := a.sc, a.means, j.pipeline(at), len(run.PerSeed)
	for seed := range max(*j.study.Seeds, len(a.book.seeds)) {
		figures := a.book.seeds[seed%len(a.book.seeds)]
		figures.MetricTrue = math.NaN()
		if j.study.Labelled() {
			figures.MetricTrue = sc.truth(seed).whole.metric[0]
		}
		run.PerSeed = append(run.PerSeed, results.SeedFigures{Pipeline: pipeline, Figures: figures, Seed: seed})
	}
	figures, rows := f.headline(), sc.test.Len()
	figures.MetricTrue = truth.whole
	summary := results.Summary{
		Pipeline: pipeline, Figures: figures, Spread: a.spread(differCost, changeCost, 0, rows), TrueDraws: truth.draws,
		Decisions: a.decisions(alertsCost, flipsCost, 0, rows, truth.alerts),
		Simulated: j.study.InventedAt(at.delays), Rows: rows, BadDiffer: a.book.badDiffer.Result(), BadLoss: a.book.badLoss.Result(),
		SeedError:       seedError(run.PerSeed[first:], func(s results.SeedFigures) float64 { return s.MetricChange }),
		DifferSeedError: seedError(run.PerSeed[first:], func(s results.SeedFigures) float64 { return s.RowsDiffer }),
		WaitMedianS:     f.at(waitMedian, 0), WaitP99S: f.at(waitP99, 0), WaitMaxS: a.book.longestWait,
		Unsent: f.at(unsent, 0), Stalled: f.at(stalled, 0), StalledWaitS: a.book.longestStall,
		State: f.at(state, 0), Corrections: f.at(corrections, 0),
	}
	if run.Method.AlertRate > 0 && summary.AlertsInterval.Known() { // a queue takes the same share of any rows
		summary.AlertsInterval = results.Interval{Low: summary.Alerts, High: summary.Alerts}
	}
	summary.FinalRowsDiffer, summary.FinalMetricChange, summary.FinalChange = a.variant(finalVariant)
	run.Summary = append(run.Summary, summary)
	for k := firstSource; k < len(f[variantDiffer]); k++ {
		source := results.SourceFigures{Pipeline: pipeline, Source: j.study.Sources[k-firstSource].Name}
		source.RowsDiffer, source.MetricChange, source.Change = a.variant(k)
		run.PerSource = append(run.PerSource, source)
	}
}

func (j *Judge) addDetails(run *results.Run, at place, a *account, truth trueFigures) {
	sc, f, pipeline := a.sc, a.means, j.pipeline(at)
	for p, start := range sc.test.Periods.Starts {
		run.PerCutoff = append(run.PerCutoff, results.CutoffFigures{
			Pipeline: pipeline, Cutoff: time.UnixMicro(start).UTC(), Rows: sc.test.Periods.Rows[p], FirstSeedRowsDiffer: a.book.firstDiffer[p],
			Figures: results.Figures{
				MissingShare: f.at(periodMissing, p), MissingRecent: f.at(periodRecent, p), RowsDiffer: f.at(periodDiffer, p),
				MetricTrue: truth.periods[p], MetricChange: f.at(periodChange, p),
			},
		})
	}
	for i, feature := range j.study.Features {
		run.Features = append(run.Features, results.FeatureFigures{
			Pipeline: pipeline, Feature: feature.Name, DifferShare: f.at(featureDiffer, i), NoRowShare: f.at(featureNoRow, i),
			MeanError: f.at(featureError, i), MeanAbsError: f.at(featureAbsError, i), RepairedChange: f.at(featureRepaired, i),
		})
	}
	for part, metric := range truth.segments {
		g := sc.segments
		run.Segments = append(run.Segments, results.SegmentFigures{
			Pipeline: pipeline, Segment: g.names[part], Rows: len(g.rows[part]),
			Spread:     a.spread(segmentDifferCost, segmentChangeCost, part, len(g.rows[part])),
			Decisions:  a.decisions(segmentAlertsCost, segmentFlipsCost, part, len(g.rows[part]), truth.segmentAlerts[part]),
			RowsDiffer: f.at(segmentDifferCost.points(), part), MetricTrue: metric, MetricChange: f.at(segmentChangeCost.points(), part),
		})
	}
}

// DescribePolicy returns a policy of a source as a run stores it.
func DescribePolicy(source study.EventSource, p study.Policy) results.Policy {
	policy := results.Policy{Name: p.Name, Kind: p.Kind, GroupByKey: p.GroupByKey, Job: p.Job}
	policy.Job.Partition = source.PartitionOf(p)
	if !p.Builtin() {
		policy.Kind = "custom"
	}
	return policy
}

func (j *Judge) addRemedies(run *results.Run, at place, a *account, truth trueFigures) {
	f := a.means
	for k, r := range j.remedies {
		remedy := results.Remedy{
			Pipeline: j.pipeline(at), Kind: r.kind, Target: r.target, Before: truth.whole + f.at(changeCost.points(), 0),
			AlertsBefore: f.at(alertsCost.points(), 0), AlertsAfter: f.at(remedyAlerts, k), Threshold: f.at(remedyThreshold, k),
		}
		remedy.Gain, remedy.Interval = a.estimate(gainCost, k)
		remedy.After = remedy.Before - run.Method.Loss(remedy.Gain)
		run.Remedies = append(run.Remedies, remedy)
	}
}
