package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// tuningView shows a tuning.
type tuningView struct{ *results.Tuning }

// Tuning prints the advice, its cost and its cause, and the code for the engine. With verbose it prints all that the page has.
func (t Terminal) Tuning(tuning *results.Tuning, verbose bool) error {
	u := tuningView{tuning}
	return t.print(func(s *grid.Screen) {
		printCallout(s, u.verdict(), "")
		printDoubts(s, u.Doubts)
		if !verbose {
			for _, code := range u.Settings[:min(len(u.Settings), 1)] {
				s.Gap()
				printIndented(s, code.Text)
			}
			return
		}
		s.Heading(u.Log + ": " + strings.Join(jobWords(u.Job), ", "))
		s.Table(u.choices())
		for _, part := range []struct {
			title string
			lines []string
		}{{"Will it hold?", u.holding()}, {"Beside the advice", u.alternatives()}} {
			if len(part.lines) > 0 {
				s.Heading(part.title)
			}
			for _, line := range part.lines {
				s.Line(grid.Plain, line)
			}
		}
		if len(u.Settings) > 0 {
			s.Heading("Settings")
			printSettings(s, u.Settings[:min(len(u.Settings), 1)]) // the page has any other API
		}
	})
}

// knob names what was tuned.
func (u tuningView) knob() string { return u.Job.DelayName() }

// shown returns the job that is advised, or else the nearest miss.
func (u tuningView) shown() results.TunedJob {
	if u.Deploy != nil {
		return u.Deploy.TunedJob
	}
	return *u.Nearest
}

func (u tuningView) verdict() (c page.Callout) {
	if u.Deploy == nil {
		c = u.refusal()
	} else {
		c = u.advice()
	}
	if now := u.Current; now != nil {
		line := fmt.Sprintf("Today's %s of %s loses %s", u.knob(), exactSeconds(now.WatermarkS), now.Words())
		if !now.WithinBudget {
			line += ", and is over the budget"
		} else if now.WorstPeriod != nil {
			line += ", but is over the budget at times: it loses " + now.WorstPeriod.Words()
		}
		c.Lines = append(c.Lines, line+".")
	}
	for _, cause := range u.Causes {
		line := cause.Sentence
		if cause.Kind == "outage" && cause.WithoutS != nil && u.Deploy != nil {
			line += fmt.Sprintf(" The advice stays %s.", exactSeconds(u.Deploy.WatermarkS))
		}
		c.Lines = append(c.Lines, line)
	}
	if u.Deploy != nil && u.Deploy.ColdStart != nil {
		c.Lines = append(c.Lines, u.restartLine())
	}
	return c
}

func (u tuningView) refusal() page.Callout {
	line := fmt.Sprintf("The shortest that loses little enough is %s.", exactSeconds(u.Nearest.WatermarkS))
	if u.Breaches[0].Limit == "max_lost" {
		line = fmt.Sprintf("The one that loses least is %s.", exactSeconds(u.Nearest.WatermarkS))
	}
	for _, b := range u.Breaches {
		line += " " + b.Sentence
	}
	return page.Callout{Tone: grid.Bad, Headline: fmt.Sprintf("No %s keeps this job within the budget of %s.", u.knob(), u.Budget.Words()), Lines: []string{line}}
}

// advice leads with the whole setting, and with how far it can be trusted.
func (u tuningView) advice() page.Callout {
	const promised = 0.9
	a, tone := u.Deploy, grid.Warn
	parts := []string{fmt.Sprintf("a %s of %s", u.knob(), exactSeconds(a.WatermarkS))}
	if a.IdleS > 0 {
		parts = append(parts, "an idle timeout of "+exactSeconds(a.IdleS))
	}
	if a.MaxAheadS > 0 {
		parts = append(parts, "a guard against times over "+exactSeconds(a.MaxAheadS)+" ahead")
	}
	headline := "Use " + text.List(parts, "and")
	if u.Job.FixClocks {
		headline = "Only in a job that corrects clocks as --fix-clocks does, use " + text.List(parts, "and")
	}
	if u.OutgrownWaitS != nil {
		headline += fmt.Sprintf(", if results may wait %s in place of the job file's %s", span.SecondsWords(a.LongestWaitS), exactSeconds(*u.OutgrownWaitS))
	}
	switch periods := u.periodWords(); {
	case a.NeedsS != nil:
		headline += fmt.Sprintf(" for now: it takes %s more of log to tell whether that holds.", exactSeconds(*a.NeedsS))
	case a.HoldsAtS != nil && a.Holds < promised:
		headline += fmt.Sprintf(": the budget allows no longer, and it holds on only %.0f %s in 10. Nine in 10 would take %s.", math.Floor(10*a.Holds), periods, exactSeconds(*a.HoldsAtS))
	case a.Holds < promised:
		headline += fmt.Sprintf(": it holds on only %.0f %s in 10, and no %s does better.", math.Floor(10*a.Holds), periods, u.knob())
	default:
		headline, tone = headline+fmt.Sprintf(": it keeps the loss within %s on 9 %s in 10.", text.Percent(*u.Budget.MaxLost), periods), grid.Good
	}
	cost := "Here it loses " + a.Words()
	if a.MedianWaitS != nil {
		cost += fmt.Sprintf(", and results wait %s (at most %s)", span.SecondsWords(*a.MedianWaitS), span.SecondsWords(a.LongestWaitS))
	}
	if over := slices.DeleteFunc(slices.Clone(u.Periods), func(p results.Period) bool { return p.DeployedLostShare <= *u.Budget.MaxLost }); len(over) > 0 {
		worst := slices.MaxFunc(over, func(a, b results.Period) int { return cmp.Compare(a.DeployedLostShare, b.DeployedLostShare) })
		headline += fmt.Sprintf(" It would have failed on %d of these %d, losing %s at worst.", len(over), len(u.Periods), text.Percent(worst.DeployedLostShare))
	}
	shortest := fmt.Sprintf("The shortest within the budget of %s on this log is %s", u.Budget.Words(), millisecondWords(*u.WatermarkS))
	if u.Replays > 0 {
		shortest += ", to within 1%"
	}
	return page.Callout{Tone: tone, Headline: headline, Lines: []string{cost + ".", shortest + "."}}
}

// periodWords names the periods that the budget is for, in the plural.
func (u tuningView) periodWords() string {
	switch period := span.FromSeconds(u.PeriodS); {
	case (period-span.Day).Abs() < time.Hour && len(u.Periods) <= 1:
		return "such days"
	case (period - span.Day).Abs() < time.Hour:
		return "days"
	case len(u.Periods) > 1:
		return "periods of " + span.Words(period)
	}
	return "such logs"
}

func (u tuningView) restartLine() string {
	a := u.Deploy
	cold := a.ColdStart
	state := fmt.Sprintf("holds %s %s in place of %s", text.Count(cold.PeakState), stateUnit(u.Job), text.Count(a.PeakState))
	if a.SurvivesStopS == nil && cold.PeakState <= a.PeakState {
		return "It survives any stop, and a cold start."
	} else if a.SurvivesStopS == nil {
		return fmt.Sprintf("It survives any stop, and a cold start, which %s.", state)
	}
	line := fmt.Sprintf("It survives a stop of at most %s, and a cold start loses %s and %s.", exactSeconds(*a.SurvivesStopS), text.Percent(cold.LostShare), state)
	if a.Cure != "" {
		line += " To survive both, " + a.Cure + "."
	}
	if u.Budget.SurviveS == nil {
		line += fmt.Sprintf(" --survive finds the %s for a longer stop.", u.knob())
	}
	return line
}

// millisecondWords spells a duration exactly, and as a flag takes it.
func millisecondWords(seconds float64) string { return span.Compact(span.FromSeconds(seconds)) }

// choices compares the advised job with its variants.
func (u tuningView) choices() grid.Table {
	t := grid.Table{Header: []string{"job", u.knob(), "lateness", "idle", "lost", "share", "median wait", "longest wait", "stalled", "revisions", "state", "budget"}}
	add := func(name string, j *results.TunedJob) {
		if j == nil {
			return
		}
		var lateness, idle, stalled, revisions grid.Cell
		if j.LatenessS > 0 {
			lateness = settingCell(span.FromSeconds(j.LatenessS))
		}
		if j.IdleS > 0 {
			idle = settingCell(span.FromSeconds(j.IdleS))
		}
		if j.Stalls {
			stalled = grid.Count(j.Stalled).In(grid.Warn)
		}
		if u.WithLateness != nil {
			revisions = grid.Count(j.Revisions)
		}
		t.Add(grid.Text(name), settingCell(span.FromSeconds(j.WatermarkS)), lateness, idle, grid.Count(j.Lost), grid.Percent(j.LostShare),
			waitCell(j.MedianWaitS), grid.Seconds(j.LongestWaitS), stalled, revisions, grid.Count(j.PeakState), budgetCell(j.WithinBudget && j.WorstPeriod == nil))
	}
	if u.Deploy != nil {
		add("advised", &u.Deploy.TunedJob)
	}
	add("nearest", u.Nearest)
	add("today", u.Current)
	if u.WithIdle != nil && u.shown().IdleS == 0 {
		add("with an idle timeout", u.WithIdle)
	}
	add("with lateness", u.WithLateness)
	return t
}

func waitCell(seconds *float64) grid.Cell {
	if seconds == nil {
		return grid.Cell{}
	}
	return grid.Seconds(*seconds)
}

// holding says how the advice was found, and sums up the backtest.
func (u tuningView) holding() (lines []string) {
	if u.Deploy != nil {
		lines = append(lines, fmt.Sprintf("Periods of %s were redrawn from blocks of this log, and %s kept %s of them within the limit on loss. No redraw is worse than the log's own worst burst.",
			span.SecondsWords(u.PeriodS), exactSeconds(u.Deploy.WatermarkS), text.Percent(u.Deploy.Holds)))
	}
	if test := u.Backtest; test.TooShort == "" && test.Judged > 0 {
		lines = append(lines, fmt.Sprintf("In a backtest, the advice of the earlier periods alone held in %d of %s.", test.Held, text.Plural(test.Judged, "period")), u.intervalLine())
	}
	if u.Replays > 0 {
		lines = append(lines, fmt.Sprintf("The answer took %s. The other points of the curve are estimates, from one replay at a long %s.", text.Plural(u.Replays, "replay"), u.knob()))
	}
	return lines
}

func (u tuningView) intervalLine() string {
	test := u.Backtest
	line := "Over all those periods, that earlier advice lost " + text.Percent(test.LostShare)
	if test.Low == nil || test.High == nil {
		return line + ". In the long run, " + test.IntervalNote + "."
	}
	line += fmt.Sprintf(" (95%% interval: %s to %s", text.Percent(*test.Low), text.Percent(*test.High))
	if test.IntervalNote != "" {
		line += "; " + test.IntervalNote
	}
	return line + ")."
}

// alternatives says what the jobs that were replayed beside the advice would buy.
func (u tuningView) alternatives() (lines []string) {
	job := u.shown()
	if idle := u.WithIdle; idle != nil && idle.WithinBudget && job.IdleS == 0 {
		lines = append(lines, fmt.Sprintf("An idle timeout keeps results coming while a partition is silent. With --idle %s the job needs a watermark of %s, and the longest wait is %s in place of %s.",
			millisecondWords(idle.IdleS), exactSeconds(idle.WatermarkS), span.SecondsWords(idle.LongestWaitS), span.SecondsWords(job.LongestWaitS)))
	}
	if late := u.WithLateness; late != nil && late.WithinBudget && late.MedianWaitS != nil {
		lines = append(lines, fmt.Sprintf("Allowed lateness sends results sooner, and corrects them later. With --watermark %s --lateness %s, the median wait is %s and the loss %s, for %s.",
			millisecondWords(late.WatermarkS), millisecondWords(late.LatenessS), span.SecondsWords(*late.MedianWaitS), text.Percent(late.LostShare), text.Plural(late.Revisions, "revision")))
	}
	if c := u.Confluent; c != nil {
		lines = append(lines, fmt.Sprintf("Confluent Cloud's default watermark of %s would lose %s (%s), on these event times.", exactSeconds(c.WatermarkS), text.Plural(c.Lost, job.Unit), text.Percent(c.LostShare)))
	}
	isEarly := func(j *results.TunedJob) bool { return j != nil && j.MedianWaitS != nil && *j.MedianWaitS < 0 }
	if isEarly(&job) || isEarly(u.WithIdle) || isEarly(u.WithLateness) {
		lines = append(lines, negativeWaits)
	}
	return lines
}
