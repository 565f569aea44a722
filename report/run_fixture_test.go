package report

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/latelab/latelab/results"
)

// A madeUp run has every table filled in with invented figures. Every name that
// a user could choose ends in its suffix.
type madeUp struct {
	suffix     string
	watermarks []time.Duration
	policies   []string // kinds
	sources    []string
	unlabelled bool
	budget     results.Budget
}

func (m madeUp) run() *results.Run {
	start := time.Date(2025, 7, 1, 0, 0, 0, 0, time.UTC)
	r := &results.Run{Version: "0", Name: "shop" + m.suffix, Command: "latelab run study.yaml" + m.suffix, Study: []byte(`{"name":"shop"}`), Budget: m.budget,
		Log:    results.Log{File: results.File{Path: "shop.csv" + m.suffix}, Rows: 9000, Events: 8990, Entities: 700, Units: 3000, From: start, To: start.AddDate(0, 6, 0)},
		Doubts: results.Doubts{{Sentence: "the log has 3 arrivals before their events" + m.suffix}}, Sources: []results.Source{{WindowS: 86400}},
		Method: results.Method{Seeds: 3, Draws: 40, Redraw: "entity", Model: "boosted", Metric: "average_precision", HigherIsBetter: true, WindowS: 86400, RecentS: 86400,
			Segment: "region" + m.suffix, Schedules: []results.Schedule{{Name: "monthly" + m.suffix, Cutoffs: 4, Blocks: 700}}}}
	if m.unlabelled {
		r.Method.Model, r.Method.Metric = "", ""
	}
	for _, kind := range m.policies {
		r.Method.Policies = append(r.Method.Policies, results.Policy{Name: kind + m.suffix, Kind: kind})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for d, delays := range []string{"logged", "heavy" + m.suffix} {
		for i := range 50 {
			from := math.Pow(10, float64(i)/10)
			r.Delays = append(r.Delays, results.DelayBin{Delays: delays, FromS: from, ToS: math.Pow(10, float64(i+1)/10), Share: math.Exp(-math.Pow(float64(i-18-8*d)/7, 2)) / 12.5})
		}
		for p, policy := range r.Method.Policies {
			for w, watermark := range m.watermarks {
				share := 0.002 * math.Pow(12, float64(p%2)) * float64(1+4*d+p) / float64(1+w*w)
				m.add(r, results.Pipeline{Schedule: r.Method.Schedules[0].Name, Delays: delays, Policy: policy.Name, Watermark: watermark}, policy.Kind, share, random)
			}
		}
	}
	return r
}

func (m madeUp) add(r *results.Run, p results.Pipeline, kind string, share float64, random *rand.Rand) {
	const rows = 2000
	nan, loss := math.NaN(), -0.02
	if m.unlabelled {
		loss = nan
	}
	figures := func(share float64) results.Figures {
		return results.Figures{MissingShare: share / 20, MissingRecent: share / 2, RowsDiffer: share * rows, MetricTrue: -27 * loss, MetricChange: share * loss}
	}
	spread := func(share float64) results.Spread {
		s := results.Spread{Change: results.Interval{Low: 1.4*share*loss - 1e-4, High: 0.6*share*loss + 1e-4}, Differ: results.Interval{Low: 0.9 * share * rows, High: 1.1 * share * rows}}
		for range r.Method.Draws {
			s.ChangeDraws, s.DifferDraws = append(s.ChangeDraws, share*loss*(0.6+0.8*random.Float64())), append(s.DifferDraws, share*(0.9+0.2*random.Float64()))
		}
		return s
	}
	wait := p.Watermark.Seconds()
	s := results.Summary{Pipeline: p, Figures: figures(share), Spread: spread(share), Simulated: p.Delays != "logged", Rows: rows, SeedError: -share * loss / 9,
		WaitMedianS: wait, WaitP99S: wait, WaitMaxS: wait, State: nan, FinalRowsDiffer: nan, FinalMetricChange: nan, FinalChange: results.NoInterval(), Corrections: nan}
	s.Alerts, s.Flips = nan, nan
	s.BadDiffer = results.BadDay{Worst: share * 5 / 3, Cutoff: r.Log.From.AddDate(0, 3, 0), P95: share}
	switch kind {
	case "flink":
		s.WaitMedianS, s.WaitP99S, s.WaitMaxS, s.State = wait+600, wait+7000, wait+9000, 412
	case "corrected":
		s.FinalRowsDiffer, s.FinalMetricChange, s.FinalChange, s.Corrections = share*rows/4, share*loss/4, spread(share/4).Change, share*rows
	}
	r.Summary = append(r.Summary, s)
	for i, name := range []string{"north", "south", "islands"} {
		part := share * float64(1+i*i) / 3
		r.PerSeed = append(r.PerSeed, results.SeedFigures{Pipeline: p, Figures: figures(share * (0.8 + 0.2*float64(i))), Seed: i})
		r.PerCutoff = append(r.PerCutoff, results.CutoffFigures{Pipeline: p, Figures: figures(part), Cutoff: r.Log.From.AddDate(0, 1+i, 0), Rows: rows})
		r.Segments = append(r.Segments, results.SegmentFigures{Pipeline: p, Spread: spread(part), Segment: name + m.suffix, Rows: rows, RowsDiffer: part * rows, MetricTrue: s.MetricTrue, MetricChange: part * loss})
		r.Features = append(r.Features, results.FeatureFigures{Pipeline: p, Feature: []string{"orders", "spend", "recency"}[i] + m.suffix,
			DifferShare: share / float64(1+i), NoRowShare: share / 30, MeanError: -share * 40, MeanAbsError: share * 44, RepairedChange: share * loss / float64(2+i)})
	}
	for i, name := range m.sources {
		left := share / float64(2+i)
		r.PerSource = append(r.PerSource, results.SourceFigures{Pipeline: p, Source: name + m.suffix, RowsDiffer: left * rows, MetricChange: left * loss, Change: spread(left).Change})
	}
	r.Changes = append(r.Changes, results.Change{Pipeline: p, Measure: "median", Feature: "orders" + m.suffix, Changed: 7, Unchanged: 2, All: 3})
}

func thirtyWatermarks() []time.Duration {
	var watermarks []time.Duration
	for i := range 30 {
		watermarks = append(watermarks, time.Duration(i*i)*time.Minute)
	}
	return watermarks
}
