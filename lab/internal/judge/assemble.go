package judge

import (
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/version"
	"github.com/latelab/latelab/lab/internal/outage"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// Run turns the ledgers into a run, which says nothing yet of its inputs. Call it once.
func (j *Judge) Run() *results.Run {
	s := j.Study
	run := &results.Run{Format: results.Format, Version: version.String(), Name: s.Name, Study: s.JSON(), Method: j.method(), Doubts: j.doubts()}
	if b := s.Budget; b != nil {
		run.Budget = results.Budget{
			MaxLoss: b.MaxLoss, MaxWorstLoss: b.MaxWorstLoss, MaxP95Loss: b.MaxP95Loss,
			MaxDiffer: (*float64)(b.MaxDiffer), MaxWorstDiffer: (*float64)(b.MaxWorstDiffer), MaxP95Differ: (*float64)(b.MaxP95Differ),
		}
		if b.MaxWait != nil {
			run.Budget.MaxWaitS = new(b.MaxWait.D().Seconds())
		}
	}
	var truths []trueFigures
	for _, sc := range j.schedules {
		truths = append(truths, sc.trueFigures())
	}
	settled := make([][]outage.Settled, len(s.Delays))
	for at := range j.places {
		book := j.account(at)
		j.addSummary(run, at, book, truths[at.schedule])
		j.addDetails(run, at, book, truths[at.schedule])
		if series, needed := book.method.Series(j.pipeline(at), book.differ, book.change); needed {
			run.Series = append(run.Series, series)
		}
		settled[at.delays] = append(settled[at.delays], outage.Settled{Pipeline: j.pipeline(at), Method: book.method})
		for _, change := range book.changes {
			change.Pipeline = j.pipeline(at)
			run.Changes = append(run.Changes, change)
		}
	}
	j.explain(run, settled)
	return run
}

func (j *Judge) method() results.Method {
	s := j.Study
	m := results.Method{
		Seeds: *s.Seeds, Draws: *s.Draws, Redraw: s.Redraw, Metric: j.Metric.Name, HigherIsBetter: j.Metric.HigherIsBetter,
		WindowS: s.Window.D().Seconds(), WindowOffsetS: s.Window.Offset.D().Seconds(), TimeZone: s.TimeZone,
		RecentS: s.RecentSpan().D().Seconds(), Segment: study.SegmentName(s.Segment),
	}
	if s.Labelled() {
		m.Model, m.Inputs = s.Model.Kind, s.Features.Names()
		for _, input := range j.schedules[0].Test.Inputs {
			m.Inputs = append(m.Inputs, input.Name)
		}
	}
	for _, sc := range j.schedules {
		m.Schedules = append(m.Schedules, results.Schedule{
			Name: sc.Name, Cutoffs: len(sc.Test.Cutoffs), Blocks: sc.blocks.count, Pooled: sc.Test.Pooled, TrainOnServed: sc.TrainOn == "served",
			OnTime: sc.OnTime(), WaitAssumed: sc.WaitAssumed(), RefreshS: sc.Refresh.D().Seconds(),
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
	whole             float64
	periods, segments []float64
}

func (sc *schedule) trueFigures() trueFigures {
	mean := func(of func(*truth) float64) (sum float64) {
		for _, t := range sc.truths {
			sum += of(t)
		}
		return sum / float64(len(sc.truths))
	}
	f := trueFigures{whole: mean(func(t *truth) float64 { return t.whole.metric[0] })}
	for p := range sc.Test.Periods.Starts {
		f.periods = append(f.periods, mean(func(t *truth) float64 {
			if t.days != nil {
				return t.days.metric[p]
			}
			return t.whole.metrics[p].True().Point
		}))
	}
	for part := 0; sc.segments != nil && part < len(sc.segments.names); part++ {
		f.segments = append(f.segments, mean(func(t *truth) float64 { return t.segments.metric[part] }))
	}
	return f
}

func (j *Judge) addSummary(run *results.Run, at place, book account, truth trueFigures) {
	sc, f, pipeline, first := book.sc, book.means, j.pipeline(at), len(run.PerSeed)
	for seed := range max(*j.Study.Seeds, len(book.seeds)) {
		figures := book.seeds[seed%len(book.seeds)]
		figures.MetricTrue = math.NaN()
		if j.Study.Labelled() {
			figures.MetricTrue = sc.truth(seed).whole.metric[0]
		}
		run.PerSeed = append(run.PerSeed, results.SeedFigures{Pipeline: pipeline, Figures: figures, Seed: seed})
	}
	figures, rows := f.headline(), sc.Test.Len()
	figures.MetricTrue = truth.whole
	summary := results.Summary{
		Pipeline: pipeline, Figures: figures, Spread: book.spread(book.differ, book.change, rows),
		Simulated: j.Study.InventedAt(at.delays), Rows: rows, BadDiffer: book.badDiffer.Result(), BadLoss: book.badLoss.Result(),
		SeedError:       seedError(run.PerSeed[first:], func(s results.SeedFigures) float64 { return s.MetricChange }),
		DifferSeedError: seedError(run.PerSeed[first:], func(s results.SeedFigures) float64 { return s.RowsDiffer }),
		WaitMedianS:     f.at(waitMedian, 0), WaitP99S: f.at(waitP99, 0), WaitMaxS: book.longestWait,
		Unsent: f.at(unsent, 0), Stalled: f.at(stalled, 0), StalledWaitS: book.longestStall,
		State: f.at(state, 0), Corrections: f.at(corrections, 0),
	}
	summary.FinalRowsDiffer, summary.FinalMetricChange, summary.FinalChange = book.variant(finalVariant)
	summary.OnTimeRowsDiffer, summary.OnTimeMetricChange, summary.OnTimeChange = book.variant(onTimeVariant)
	run.Summary = append(run.Summary, summary)
	for k := firstSource; k < len(f[variantDiffer]); k++ {
		source := results.SourceFigures{Pipeline: pipeline, Source: j.Study.Sources[k-firstSource].Name}
		source.RowsDiffer, source.MetricChange, source.Change = book.variant(k)
		run.PerSource = append(run.PerSource, source)
	}
}

func (j *Judge) addDetails(run *results.Run, at place, book account, truth trueFigures) {
	sc, f, pipeline := book.sc, book.means, j.pipeline(at)
	for p, start := range sc.Test.Periods.Starts {
		run.PerCutoff = append(run.PerCutoff, results.CutoffFigures{
			Pipeline: pipeline, Cutoff: time.UnixMicro(start).UTC(), Rows: sc.Test.Periods.Rows[p], FirstSeedRowsDiffer: book.firstDiffer[p],
			Figures: results.Figures{
				MissingShare: f.at(periodMissing, p), MissingRecent: f.at(periodRecent, p), RowsDiffer: f.at(periodDiffer, p),
				MetricTrue: truth.periods[p], MetricChange: f.at(periodChange, p),
			},
		})
	}
	for i, feature := range j.Study.Features {
		run.Features = append(run.Features, results.FeatureFigures{
			Pipeline: pipeline, Feature: feature.Name, DifferShare: f.at(featureDiffer, i), NoRowShare: f.at(featureNoRow, i),
			MeanError: f.at(featureError, i), MeanAbsError: f.at(featureAbsError, i), RepairedChange: f.at(featureRepaired, i),
		})
	}
	for part, metric := range truth.segments {
		g := sc.segments
		run.Segments = append(run.Segments, results.SegmentFigures{
			Pipeline: pipeline, Segment: g.names[part], Rows: len(g.rows[part]),
			Spread:     book.spread(book.differIn(segmentDifferCost, g, part), book.changeIn(segmentChangeCost, part), len(g.rows[part])),
			RowsDiffer: f.at(segmentDiffer, part), MetricTrue: metric, MetricChange: f.at(segmentChange, part),
		})
	}
}

// DescribePolicy returns a policy of a source as a run stores it.
func DescribePolicy(source study.EventSource, p study.Policy) results.Policy {
	policy := results.Policy{
		Name: p.Name, Kind: p.Kind, Partition: source.PartitionOf(p), KafkaIO: p.KafkaIO, IntervalS: p.Interval.D().Seconds(),
		LatenessS: p.Lateness.D().Seconds(), BackfillS: p.Backfill.D().Seconds(), IdleS: p.Idle.D().Seconds(), TriggerS: p.Trigger.D().Seconds(),
	}
	if !p.Builtin() {
		policy.Kind = "custom"
	}
	return policy
}
