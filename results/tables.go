package results

import (
	"slices"
	"strconv"
)

// tables lists the CSV files of a run folder and their columns. A column is
// never renamed, moved or removed; a new one goes at the end.
func (r *Run) tables() []table {
	return []table{
		rowsOf[Summary]{name: "summary.csv", rows: &r.Summary, columns: r.summaryColumns},
		rowsOf[SeedFigures]{name: "per_seed.csv", rows: &r.PerSeed, columns: func(s *SeedFigures) []column {
			return r.keyed(&s.Pipeline, count("seed", &s.Seed), number("missing_share", &s.MissingShare), number("rows_differ", &s.RowsDiffer),
				number("metric_true", &s.MetricTrue), number("metric_change", &s.MetricChange), number("missing_recent", &s.MissingRecent))
		}},
		rowsOf[CutoffFigures]{name: "per_cutoff.csv", rows: &r.PerCutoff, columns: func(c *CutoffFigures) []column {
			columns := r.keyed(&c.Pipeline, instant("cutoff", &c.Cutoff), number("missing_share", &c.MissingShare), count("rows", &c.Rows),
				number("rows_differ", &c.RowsDiffer), number("metric_true", &c.MetricTrue), number("metric_change", &c.MetricChange),
				number("missing_recent", &c.MissingRecent))
			return append(columns, number("first_seed_rows_differ", &c.FirstSeedRowsDiffer))
		}},
		rowsOf[FeatureFigures]{name: "features.csv", rows: &r.Features, columns: func(f *FeatureFigures) []column {
			return r.keyed(&f.Pipeline, words("feature", &f.Feature), number("differ_share", &f.DifferShare), number("no_row_share", &f.NoRowShare),
				number("mean_error", &f.MeanError), number("mean_abs_error", &f.MeanAbsError), number("repaired_change", &f.RepairedChange))
		}},
		rowsOf[SegmentFigures]{name: "segments.csv", rows: &r.Segments, columns: func(s *SegmentFigures) []column {
			columns := r.keyed(&s.Pipeline, words("segment", &s.Segment), count("rows", &s.Rows), number("rows_differ", &s.RowsDiffer),
				number("metric_true", &s.MetricTrue), number("metric_change", &s.MetricChange), number("ci_low", &s.Change.Low), number("ci_high", &s.Change.High),
				number("differ_ci_low", &s.Differ.Low), number("differ_ci_high", &s.Differ.High))
			return slices.Concat(columns, s.methodColumns(), s.Decisions.columns())
		}},
		rowsOf[Change]{name: "changes.csv", rows: &r.Changes, columns: func(c *Change) []column {
			return r.keyed(&c.Pipeline, words("measure", &c.Measure), words("feature", &c.Feature),
				number("changed", &c.Changed), number("unchanged", &c.Unchanged), number("all", &c.All))
		}},
		rowsOf[DelayBin]{name: "delays.csv", rows: &r.Delays, columns: func(b *DelayBin) []column {
			return []column{words("delays", &b.Delays), number("from_s", &b.FromS), number("to_s", &b.ToS), number("share", &b.Share), r.simulatedColumn(&b.Delays)}
		}},
		rowsOf[SourceFigures]{name: "sources.csv", rows: &r.PerSource, optional: true, columns: func(s *SourceFigures) []column {
			return r.keyed(&s.Pipeline, words("source", &s.Source), number("rows_differ", &s.RowsDiffer),
				number("metric_change", &s.MetricChange), number("ci_low", &s.Change.Low), number("ci_high", &s.Change.High))
		}},
		rowsOf[Remedy]{name: "remedies.csv", rows: &r.Remedies, optional: true, columns: func(m *Remedy) []column { return r.keyed(&m.Pipeline, m.columns()...) }},
		rowsOf[Series]{name: "series.csv", rows: &r.Series, optional: true, columns: (*Series).columns},
		rowsOf[Summary]{name: "redraws.csv", rows: &r.Summary, extends: true, columns: func(s *Summary) []column {
			return slices.Concat(agreeing(s.Pipeline.columns()...), s.Spread.columns(), []column{numbers("metric_true", &s.TrueDraws)})
		}},
		rowsOf[SegmentFigures]{name: "segment_redraws.csv", rows: &r.Segments, extends: true, columns: func(s *SegmentFigures) []column {
			return append(agreeing(append(s.Pipeline.columns(), words("segment", &s.Segment))...), s.Spread.columns()...)
		}},
	}
}

func (r *Run) summaryColumns(s *Summary) []column {
	columns := []column{
		words("schedule", &s.Schedule), words("delays", &s.Delays), flag("simulated", &s.Simulated), words("policy", &s.Policy), seconds("watermark_s", &s.Watermark),
		number("missing_share", &s.MissingShare), count("rows", &s.Rows), number("rows_differ", &s.RowsDiffer),
		{name: "metric", format: words("", &r.Method.Metric).format},
		number("metric_true", &s.MetricTrue), number("metric_change", &s.MetricChange), number("ci_low", &s.Change.Low), number("ci_high", &s.Change.High),
		number("seed_error", &s.SeedError), number("differ_ci_low", &s.Differ.Low), number("differ_ci_high", &s.Differ.High), number("missing_recent", &s.MissingRecent),
		number("wait_median_s", &s.WaitMedianS), number("wait_p99_s", &s.WaitP99S), number("wait_max_s", &s.WaitMaxS), number("unsent_share", &s.Unsent), number("state", &s.State),
		number("final_rows_differ", &s.FinalRowsDiffer), number("final_metric_change", &s.FinalMetricChange),
		number("final_ci_low", &s.FinalChange.Low), number("final_ci_high", &s.FinalChange.High), number("corrections", &s.Corrections),
		count("edge_cutoffs", &s.EdgeCutoffs),
		number("stalled_share", &s.Stalled), number("stalled_wait_s", &s.StalledWaitS),
		blank("on_time_rows_differ"), blank("on_time_metric_change"), blank("on_time_ci_low"), blank("on_time_ci_high"),
	}
	return slices.Concat(columns, s.outageColumns(), s.Decisions.columns())
}

func (p *Pipeline) columns() []column {
	return []column{words("schedule", &p.Schedule), words("delays", &p.Delays), words("policy", &p.Policy), seconds("watermark_s", &p.Watermark)}
}

func (s *Spread) columns() []column {
	return []column{numbers("metric_change", &s.ChangeDraws), numbers("differ_share", &s.DifferDraws)}
}

func (d *Decisions) columns() []column {
	return []column{number("alerts_true", &d.AlertsTrue), number("alerts", &d.Alerts), number("flips", &d.Flips),
		number("alerts_ci_low", &d.AlertsInterval.Low), number("alerts_ci_high", &d.AlertsInterval.High),
		number("flips_ci_low", &d.FlipsInterval.Low), number("flips_ci_high", &d.FlipsInterval.High)}
}

// keyed puts figures between the pipeline that they describe and whether its
// delays are simulated.
func (r *Run) keyed(p *Pipeline, figures ...column) []column {
	return slices.Concat(p.columns(), figures, []column{r.simulatedColumn(&p.Delays)})
}

// simulatedColumn repeats the summary's word in another file, for whoever opens only that one.
func (r *Run) simulatedColumn(delays *string) column {
	simulated := map[string]bool{}
	for _, s := range r.Summary {
		simulated[s.Delays] = s.Simulated
	}
	return column{name: "simulated", format: func() string { return strconv.FormatBool(simulated[*delays]) }}
}
