package report

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// WriteTuning saves a tuning's page as report.html in dir, and its charts in plots/.
// command, which may be empty, is the command line that runs it again.
func WriteTuning(dir string, tuning *results.Tuning, command string) error {
	u := tuningView{tuning}
	p := page.Page{Kind: "Tuning", Title: jobTitle(u.Job, u.Log), Tags: append(jobWords(u.Job), clockWordsOf(u.Timed, u.Doubts))}
	p.Add("", slices.Concat([]page.Block{u.verdict()}, doubtBlocks(u.Doubts), []page.Block{u.facts(), page.Figure(u.curveChart())})...)

	holding := []page.Block{page.List(u.holding())}
	if len(u.Periods) > 1 {
		holding = append(holding, page.Figure(u.periodsChart()), page.Details{Summary: "Every period", Blocks: []page.Block{u.periodsTable()}})
	}
	p.Add("Will it hold?", holding...)
	if len(u.Stops) > 0 {
		p.Add("After a stop", page.Figure(u.stopsChart()))
	}
	p.Add("What it costs", page.Table{Table: u.choices()}, page.List(u.alternatives()), page.Details{Summary: "Every " + u.knob(), Blocks: []page.Block{u.curveTable()}})
	p.Add("Settings", settingBlocks(u.Settings)...)
	p.Add("Method", streamMethod(u.Job, u.Inferred, u.Notes, command)...)
	return p.Write(dir)
}

// facts are all about the one job that is shown.
func (u tuningView) facts() page.Facts {
	job, label := u.shown(), "advised "
	if u.Deploy == nil {
		label = "nearest "
	}
	facts := page.Facts{{Label: label + u.knob(), Value: exactSeconds(job.WatermarkS)}, {Label: "lost", Value: text.Percent(job.LostShare), Note: text.Plural(job.Lost, job.Unit)}}
	if job.MedianWaitS != nil {
		facts = append(facts, page.Fact{Label: "median wait", Value: span.SecondsWords(*job.MedianWaitS), Note: "longest " + span.SecondsWords(job.LongestWaitS)})
	}
	if len(u.Periods) > 1 {
		held := slices.DeleteFunc(slices.Clone(u.Periods), func(p results.Period) bool { return p.DeployedLostShare > *u.Budget.MaxLost })
		facts = append(facts, page.Fact{Label: "periods within the limit", Value: text.Count(len(held)), Note: "of " + text.Count(len(u.Periods))})
	}
	return append(facts, page.Fact{Label: "peak state", Value: text.Count(job.PeakState), Note: stateUnit(u.Job)})
}

// stopsChart plots what a period loses against the length of a stop in it.
func (u tuningView) stopsChart() chart.Chart {
	line := chart.Series{Kind: chart.Line, Style: chart.Styles([]string{u.Engine})[u.Engine]}
	for _, stop := range u.Stops {
		line.X, line.Y = append(line.X, stop.StopS), append(line.Y, stop.LostShare)
	}
	return chart.Chart{
		Name: "stops", Title: "Loss against the length of a stop", Note: "Each point is a replay with one stop, where the log is busiest. The job then reads its backlog a megabyte of one partition at a time.",
		X: waitAxis("length of the stop", line.X), Y: chart.Axis{Label: u.shown().Unit + "s lost in a period", Unit: chart.Percent},
		Panels: []chart.Panel{{Series: []chart.Series{line}, Rules: budgetRule(u.Budget)}},
	}
}

// curveChart plots loss against the measured wait, or against the watermark where too few results waited.
func (u tuningView) curveChart() chart.Chart {
	job, style := u.shown(), chart.Styles([]string{u.Engine})[u.Engine]
	c := chart.Chart{
		Name: "curve", Title: "Loss against wait", Note: "Each point is a round " + u.knob() + ". From " + clockWordsOf(u.Timed, u.Doubts) + ".",
		Y: chart.Axis{Label: job.Unit + "s lost", Unit: chart.Percent, Log: true, Zero: true},
	}
	label, along := "median wait after a window's end", func(p results.LossPoint) float64 { return *cmp.Or(p.MedianWaitS, new(math.NaN())) }
	if u.Replays > 0 || !u.Job.Gauged() || job.MedianWaitS == nil || job.Stalls {
		c.Title, label, along = "Loss against "+u.knob(), u.knob(), func(p results.LossPoint) float64 { return p.WatermarkS }
	}
	curve := chart.Series{Kind: chart.Line, Style: style}
	chosen := chart.Series{Kind: chart.Ring, Style: style, Name: u.knob() + " " + exactSeconds(job.WatermarkS)}
	for _, p := range u.Curve {
		if math.IsNaN(along(p)) {
			continue
		}
		curve.X, curve.Y = append(curve.X, along(p)), append(curve.Y, p.LostShare)
		if p.WatermarkS == job.WatermarkS {
			chosen.X, chosen.Y = []float64{along(p)}, []float64{p.LostShare}
		}
	}
	c.X, c.Panels = waitAxis(label, curve.X), []chart.Panel{{Series: []chart.Series{curve, chosen}, Rules: budgetRule(u.Budget)}}
	return c
}

func (u tuningView) periodsChart() chart.Chart {
	job := u.shown()
	rolling := chart.Series{Name: "chosen on earlier periods", Kind: chart.Line, Style: 1}
	advised := chart.Series{Name: "at " + exactSeconds(job.WatermarkS), Kind: chart.Line, Style: 0}
	for _, p := range u.Periods {
		at := float64(p.Start.UnixMicro()) / 1e6
		advised.X, advised.Y = append(advised.X, at), append(advised.Y, p.DeployedLostShare)
		if p.WatermarkS != nil {
			rolling.X, rolling.Y = append(rolling.X, at), append(rolling.Y, p.LostShare)
		}
	}
	return chart.Chart{
		Name: "periods", Title: "Loss in each period of " + span.SecondsWords(u.Backtest.PeriodS),
		Note: "A " + u.knob() + " that is chosen on the whole log has seen every period. One chosen on earlier periods has not, as in production.",
		X:    chart.Axis{Label: "start of the period (UTC)", Unit: chart.Time}, Y: chart.Axis{Label: job.Unit + "s lost", Unit: chart.Percent},
		Panels: []chart.Panel{{Series: []chart.Series{rolling, advised}, Rules: budgetRule(u.Budget)}},
	}
}

func (u tuningView) periodsTable() page.Table {
	job := u.shown()
	t := grid.Table{Header: []string{"start", job.Unit + "s", "chosen before", "lost", "share", "budget", "share at " + exactSeconds(job.WatermarkS)}}
	for _, p := range u.Periods {
		var chosen, lost, share, held grid.Cell
		if p.WatermarkS != nil {
			chosen, lost, share, held = settingCell(span.FromSeconds(*p.WatermarkS)), grid.Count(p.Lost), grid.Percent(p.LostShare), budgetCell(p.Held)
		}
		t.Add(grid.Text(p.Start.Format(time.RFC3339)), grid.Count(p.OutOf), chosen, lost, share, held, grid.Percent(p.DeployedLostShare))
	}
	return page.Table{Table: t}
}

func (u tuningView) curveTable() page.Table {
	t := grid.Table{Header: []string{u.knob(), "lost", "share", "median wait"}}
	for _, p := range u.Curve {
		t.Add(settingCell(span.FromSeconds(p.WatermarkS)), grid.Count(p.Lost), grid.Percent(p.LostShare), waitCell(p.MedianWaitS))
	}
	return page.Table{Table: t}
}
