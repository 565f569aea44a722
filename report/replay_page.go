package report

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// WriteReplay saves a replay's page as report.html in dir, and its charts in plots/.
// command, which may be empty, is the command line that runs it again.
func WriteReplay(dir string, replay *results.Replay, command string) error {
	r, j := replayView{replay}, replay.Jobs[0]
	p := page.Page{Kind: "Replay", Title: jobTitle(j.Job, r.Log)}
	if len(r.Jobs) == 1 {
		r.describe(&p, j)
	} else {
		r.compare(&p)
	}
	p.Tags = append(p.Tags, clockWordsOf(r.Timed, r.Doubts))
	p.Add("Method", streamMethod(j.Job, r.Inferred, r.Notes, command)...)
	return p.Write(dir)
}

func (r replayView) describe(p *page.Page, j results.Replayed) {
	p.Tags = jobWords(j.Job)
	verdict := r.verdict()
	verdict.Lines = append(verdict.Lines, r.findings(j)...)
	p.Add("", slices.Concat([]page.Block{verdict}, doubtBlocks(r.Doubts), []page.Block{replayFacts(j)})...)
	run := j.Windows
	if run != nil && run.Events() > 0 {
		lateness, watermark, state := r.overTime(*run)
		if run.Lost() > 0 {
			p.Add("What is lost", page.Figure(lateness))
		}
		p.Add("What it costs", page.Figure(watermark), page.Figure(state))
	}
	var accounts []page.Block
	for _, account := range r.accounts(j) {
		accounts = append(accounts, account)
	}
	p.Add("Accounts", accounts...)
	if run != nil && run.Errors.Wrong > 0 {
		p.Add("The windows that miss most", page.Table{Note: "Each window's last result, beside a batch job's. They go by the sum that they lack, or else by the count. Times are UTC.", Table: r.worst(j, len(run.Errors.Worst))})
	}
}

func replayFacts(j results.Replayed) page.Facts {
	facts := page.Facts{{Label: j.Unit + "s lost", Value: text.Count(j.Lost), Note: "of " + text.Count(j.OutOf)}}
	if v := j.Value; v != nil {
		facts = append(facts, page.Fact{Label: j.Job.Value + " lost", Value: text.Number(v.Lost, 4), Note: text.Percent(v.Share()) + " of the sum"})
	}
	if run := j.Windows; run != nil {
		facts = append(facts,
			page.Fact{Label: "wrong windows", Value: text.Count(run.Errors.Wrong), Note: "of " + text.Count(run.Windows)},
			page.Fact{Label: "revisions", Value: text.Count(run.Revisions), Note: "of " + text.Plural(run.Results, "result")})
	}
	if d, _ := j.Waits(); d.N > 0 {
		facts = append(facts, page.Fact{Label: "median wait", Value: span.Words(d.Median), Note: "p99 " + span.Words(d.P99)})
	}
	return append(facts, page.Fact{Label: "peak state", Value: text.Count(j.PeakState), Note: stateUnit(j.Job)})
}

func (r replayView) overTime(run policies.Summary) (lateness, watermark, state chart.Chart) {
	style := chart.Styles([]string{run.Job.Engine})[run.Job.Engine]
	over := func(name, title, note string, y chart.Axis, value func(policies.Sample) float64) chart.Chart {
		s := chart.Series{Kind: chart.Steps, Style: style}
		for _, sample := range run.Progress {
			s.X, s.Y = append(s.X, float64(sample.At)/1e6), append(s.Y, value(sample))
		}
		x := chart.Axis{Label: "arrival (UTC)", Unit: chart.Time}
		if !r.Timed {
			x.Label = "newest event time (UTC)"
		}
		return chart.Chart{Name: name, Title: title, Note: note + " From " + clockWordsOf(r.Timed, r.Doubts) + ".", X: x, Y: y, Panels: []chart.Panel{{Series: []chart.Series{s}}}}
	}
	lateness = over("lost", "Events that missed a window", "A running total: a jump is a burst, such as a backlog after an outage.",
		chart.Axis{Label: "events so far"}, func(s policies.Sample) float64 { return float64(policies.Summary{Fates: s.Fates}.Lost()) })
	watermark = over("watermark", "How far the watermark trails the clock", "Results wait about this long, though the samples can miss a peak. A ramp is a quiet spell or a silent partition; below zero, a clock is fast.",
		chart.Axis{Label: "behind by", Unit: chart.Seconds}, func(s policies.Sample) float64 {
			if s.Watermark == span.Always {
				return math.NaN()
			}
			return (float64(s.At) - float64(s.Watermark)) / 1e6
		})
	state = over("state", "Windows held in state", "One for each key and open window: the most in each stretch of the log.",
		chart.Axis{Label: "windows"}, func(s policies.Sample) float64 { return float64(s.State) })
	return lateness, watermark, state
}

// worst lists the windows that miss most, with their true values.
func (r replayView) worst(j results.Replayed, most int) grid.Table {
	t, worst := grid.Table{Header: []string{"key", "start", "end", "count", "true count", "sum", "true sum"}}, j.Windows.Errors.Worst
	for _, w := range worst[:min(most, len(worst))] {
		var sum, trueSum grid.Cell
		if j.Value != nil {
			sum, trueSum = grid.Value(text.Number(w.Sent.Sum, 6), w.Sent.Sum), grid.Value(text.Number(w.True.Sum, 6), w.True.Sum)
		}
		t.Add(grid.Text(r.Keys[w.Key]), grid.Text(span.Stamp(w.Start)), grid.Text(span.Stamp(w.End)), grid.Count(w.Sent.Count), grid.Count(w.True.Count), sum, trueSum)
	}
	return t
}
