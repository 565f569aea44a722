package plain

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/results"
)

// stored holds one pipeline's lines of a run's files.
type stored struct {
	summary  results.Summary
	seeds    []results.SeedFigures
	cutoffs  []results.CutoffFigures
	features []results.FeatureFigures
	segments []results.SegmentFigures
	sources  []results.SourceFigures
	remedies []results.Remedy
	format   int
}

func byPipeline(run *results.Run) map[results.Pipeline]*stored {
	all := map[results.Pipeline]*stored{}
	for _, line := range run.Summary {
		all[line.Pipeline] = &stored{summary: line, format: run.Format}
	}
	of := func(p results.Pipeline) *stored { return cmp.Or(all[p], &stored{}) }
	for _, line := range run.PerSeed {
		of(line.Pipeline).seeds = append(of(line.Pipeline).seeds, line)
	}
	for _, line := range run.PerCutoff {
		of(line.Pipeline).cutoffs = append(of(line.Pipeline).cutoffs, line)
	}
	for _, line := range run.Features {
		of(line.Pipeline).features = append(of(line.Pipeline).features, line)
	}
	for _, line := range run.Segments {
		of(line.Pipeline).segments = append(of(line.Pipeline).segments, line)
	}
	for _, line := range run.PerSource {
		of(line.Pipeline).sources = append(of(line.Pipeline).sources, line)
	}
	for _, line := range run.Remedies {
		of(line.Pipeline).remedies = append(of(line.Pipeline).remedies, line)
	}
	return all
}

func (s *stored) lines() int { return 1 + len(s.cutoffs) + len(s.features) + len(s.segments) }

// A cell is one figure of a run.
type cell struct {
	key
	value float64
}

func (k key) cell(column string, value float64) cell { return cell{key{k.file, k.line, column}, value} }

func headline(at key, f results.Figures) []cell {
	return []cell{
		at.cell("missing_share", f.MissingShare), at.cell("missing_recent", f.MissingRecent), at.cell("rows_differ", f.RowsDiffer),
		at.cell("metric_true", f.MetricTrue), at.cell("metric_change", f.MetricChange),
	}
}

func decisions(at key, d results.Decisions) []cell {
	return []cell{at.cell("alerts_true", d.AlertsTrue), at.cell("alerts", d.Alerts), at.cell("flips", d.Flips)}
}

func redraws(of key, s results.Spread) (cells []cell) {
	for draw := range min(checkedDraws, len(s.DifferDraws)) {
		at := of.redraw(draw)
		if cells = append(cells, at.cell("differ_share", s.DifferDraws[draw])); draw < len(s.ChangeDraws) {
			cells = append(cells, at.cell("metric_change", s.ChangeDraws[draw]))
		}
	}
	return cells
}

func (s *stored) seedCells() (cells []cell) {
	for _, line := range s.seeds {
		cells = append(cells, headline(key{file: seedFile, line: "seed " + strconv.Itoa(line.Seed)}, line.Figures)...)
	}
	return cells
}

// cells lists the pipeline's means over seeds.
func (s *stored) cells(sc *schedule) []cell {
	at, sum := key{file: summaryFile}, s.summary
	cells := append(headline(at, sum.Figures), at.cell("rows", float64(sum.Rows)),
		at.cell("wait_median_s", sum.WaitMedianS), at.cell("wait_p99_s", sum.WaitP99S), at.cell("unsent", sum.Unsent),
		at.cell("final_rows_differ", sum.FinalRowsDiffer), at.cell("final_metric_change", sum.FinalMetricChange), at.cell("corrections", sum.Corrections))
	cells = slices.Concat(cells, redraws(at, sum.Spread), decisions(at, sum.Decisions))
	for draw, metric := range sum.TrueDraws[:min(checkedDraws, len(sum.TrueDraws))] {
		cells = append(cells, at.redraw(draw).cell("metric_true", metric))
	}
	for _, m := range s.remedies {
		at := remedyLine(m.Kind, m.Target)
		cells = append(cells, at.cell("metric_before", m.Before), at.cell("metric_after", m.After), at.cell("gain", m.Gain), at.cell("alerts_after", m.AlertsAfter))
	}
	for _, source := range s.sources {
		at := key{file: sourcesFile, line: source.Source}
		cells = append(cells, at.cell("rows_differ", source.RowsDiffer), at.cell("metric_change", source.MetricChange))
	}
	for _, c := range s.cutoffs {
		at := key{file: cutoffFile, line: sc.period(c.Cutoff.UnixMicro())}
		cells = append(append(cells, headline(at, c.Figures)...), at.cell("rows", float64(c.Rows)))
	}
	for _, f := range s.features {
		at := key{file: featuresFile, line: f.Feature}
		cells = append(cells, at.cell("differ_share", f.DifferShare), at.cell("no_row_share", f.NoRowShare),
			at.cell("mean_error", f.MeanError), at.cell("mean_abs_error", f.MeanAbsError), at.cell("repaired_change", f.RepairedChange))
	}
	for _, g := range s.segments {
		at := key{file: segmentsFile, line: g.Segment}
		cells = append(cells, at.cell("rows", float64(g.Rows)), at.cell("rows_differ", g.RowsDiffer), at.cell("metric_true", g.MetricTrue), at.cell("metric_change", g.MetricChange))
		cells = append(append(cells, redraws(at, g.Spread)...), decisions(at, g.Decisions)...)
	}
	return slices.DeleteFunc(cells, func(c cell) bool { return s.format == 1 && notInFormat1(c, sc) })
}

// notInFormat1 reports whether such a run lacks a figure, or has it of an alert queue that a segment or a day had to itself.
func notInFormat1(c cell, sc *schedule) bool {
	ofPart := c.file == segmentsFile || c.file == cutoffFile && sc.pooled || c.file == redrawsFile && strings.Contains(c.line, "segment")
	if strings.HasPrefix(c.column, "metric") {
		return ofPart && sc.Study.Labelled() && sc.hasAlerts()
	}
	return math.IsNaN(c.value) && (strings.HasPrefix(c.column, "alerts") || c.column == "flips")
}
