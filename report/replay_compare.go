package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// sharedWords lists what the jobs of a comparison have in common.
func sharedWords(j results.Replayed) []string {
	return append([]string{text.Plural(j.Events(), "event"), stageWords(j.Job)}, partitionWords(policies.Job{Partitions: j.Job.Partitions})...)
}

func jobName(j results.Replayed) string {
	return j.Job.Engine + " with " + text.List(waitWords(j.Job), "and")
}

func waitsOf(j results.Replayed) policies.Spread {
	waits, _ := j.Waits()
	return waits
}

func (r replayView) comparisonVerdict() page.Callout {
	if !r.Budget.IsZero() {
		return r.budgetVerdict()
	}
	// Of those that lose equally, the one that waits least is best.
	byLoss := func(a, b results.Replayed) int {
		return cmp.Or(cmp.Compare(a.Lost, b.Lost), cmp.Compare(a.LongestWaitS, b.LongestWaitS))
	}
	jobs := r.Jobs
	best, worst := slices.MinFunc(jobs, byLoss), slices.MaxFunc(jobs, byLoss)
	verb, ending := "lose", "."
	if worst.Lost > 0 && !slices.ContainsFunc(jobs, func(j results.Replayed) bool { return !mended(j) }) {
		verb, ending = "miss", " at first, and the backfill puts them all back."
	}
	var c page.Callout
	if stalled := len(slices.DeleteFunc(slices.Clone(jobs), func(j results.Replayed) bool { return !j.Stalls })); stalled > 0 {
		c.Tone, ending = grid.Bad, fmt.Sprintf(", but %d of them stall.", stalled)
	}
	c.Headline = fmt.Sprintf("The %d jobs each %s %s%s", len(jobs), verb, text.Plural(best.Lost, best.Unit), ending)
	if best.Lost != worst.Lost {
		c.Headline = fmt.Sprintf("The %d jobs %s from %s to %s of the %ss%s", len(jobs), verb, text.Percent(best.LostShare), text.Percent(worst.LostShare), best.Unit, ending)
		c.Lines = []string{"Fewest: " + lossAndWait(best), "Most: " + lossAndWait(worst)}
	}
	if slices.ContainsFunc(jobs, func(j results.Replayed) bool { return waitsOf(j).Median < 0 }) {
		c.Lines = append(c.Lines, negativeWaits)
	}
	return c
}

func (r replayView) budgetVerdict() page.Callout {
	const named = 3
	var over, within []string
	for _, j := range r.Jobs {
		line := "Over it: " + jobName(j) + "."
		for _, b := range j.Breaches {
			line += " " + b.Sentence
		}
		if len(j.Breaches) > 0 {
			over = append(over, line)
		} else {
			within = append(within, jobName(j))
		}
	}
	if len(over) == 0 {
		return page.Callout{Tone: grid.Good, Headline: fmt.Sprintf("All %d jobs are within the budget of %s.", len(r.Jobs), r.Budget.Words())}
	}
	c := page.Callout{Tone: grid.Bad, Headline: fmt.Sprintf("Over the budget: %d of the %d jobs.", len(over), len(r.Jobs))}
	if within != nil && r.Unsure == "" {
		c.Lines = []string{"Within it: " + strings.Join(text.Few(within, named), "; ") + "."}
	}
	if more := len(over) - named; more > 0 {
		over = append(over[:named], "Over it: "+text.Count(more)+" more, as the table shows.")
	}
	c.Lines = append(c.Lines, over...)
	return c
}

func lossAndWait(j results.Replayed) string {
	line := jobName(j) + " misses " + text.Plural(j.Lost, j.Unit)
	switch waits := waitsOf(j); {
	case j.Stalls:
		line += fmt.Sprintf(", but it stalls: %s still waited when the log ended", text.Plural(j.Stalled, "result"))
	case waits.N > 0:
		line += ", and its median wait is " + span.Words(waits.Median)
	case j.Windows != nil && len(j.Windows.Progress) > 0:
		samples := j.Windows.Progress
		line += fmt.Sprintf(", but only because its watermark passed no window in the log's %s. The log is too short to judge it",
			span.Words(span.Duration(span.Add(samples[len(samples)-1].At, -samples[0].At))))
	}
	return line + "."
}

func comparisonLegend(job policies.Job) string {
	var parts []string
	for _, term := range jobTerms(job) {
		if slices.Contains([]string{"lost", "wait", "state"}, term.Name) {
			meaning, _, _ := strings.Cut(term.Meaning, ". ")
			parts = append(parts, strings.ToUpper(term.Name[:1])+term.Name[1:]+": "+strings.ToLower(meaning[:1])+strings.TrimSuffix(meaning[1:], ".")+".")
		}
	}
	return strings.Join(parts, " ")
}

// varies reports whether two jobs of one engine differ in a setting.
func (r replayView) varies(setting func(policies.Job) time.Duration) bool {
	return slices.ContainsFunc(r.Jobs, func(a results.Replayed) bool {
		return slices.ContainsFunc(r.Jobs, func(b results.Replayed) bool { return a.Job.Engine == b.Job.Engine && setting(a.Job) != setting(b.Job) })
	})
}

// latenessOf leaves out Kafka's grace, which is that engine's one way to wait.
func latenessOf(j policies.Job) time.Duration { return j.WithDelay(0).Lateness }
func idleOf(j policies.Job) time.Duration     { return j.Idle }
func triggerOf(j policies.Job) time.Duration  { return j.Trigger }

func (r replayView) comparison() grid.Table {
	t := grid.Table{Header: []string{"engine", "watermark", "lateness", "idle", "trigger", "parallelism", "lost", "share",
		"wrong windows", "revisions", "median wait", "p99", "stalled", "state", "budget"}}
	for _, j := range r.Jobs {
		var watermark, lateness, idle, trigger, parallelism, wrong, revisions, median, p99, stalled, budget grid.Cell
		job, grace := j.Job, j.Job.Traits().Grace
		if !grace {
			watermark = settingCell(job.Watermark)
		}
		if grace || job.Lateness > 0 {
			lateness = settingCell(job.Lateness)
		}
		if job.Idle > 0 && r.varies(idleOf) {
			idle = settingCell(job.Idle)
		}
		if job.Trigger > 0 && r.varies(triggerOf) {
			trigger = settingCell(job.Trigger)
		}
		if j.Rival != nil {
			parallelism = grid.Count(job.Parallelism)
		}
		if j.Windows != nil {
			wrong, revisions = grid.Count(j.Windows.Errors.Wrong), grid.Count(j.Windows.Revisions)
		}
		if waits := waitsOf(j); waits.N > 0 {
			median, p99 = grid.Duration(waits.Median), grid.Duration(waits.P99)
		}
		if j.Stalls {
			stalled = grid.Count(j.Stalled).In(grid.Bad)
		}
		if budget = budgetCell(len(j.Breaches) == 0); r.Budget.IsZero() {
			budget = grid.Cell{}
		} else if r.Unsure != "" && len(j.Breaches) == 0 {
			budget = grid.Text("cannot tell").In(grid.Warn)
		}
		t.Add(grid.Text(job.Engine), watermark, lateness, idle, trigger, parallelism, grid.Count(j.Lost), grid.Percent(j.LostShare),
			wrong, revisions, median, p99, stalled, grid.Count(j.PeakState), budget)
	}
	return t
}

// settingCell never rounds, since a reader may copy it.
func settingCell(d time.Duration) grid.Cell { return grid.Value(span.Exact(d), d.Seconds()) }

func budgetCell(within bool) grid.Cell {
	if within {
		return grid.Text("within").In(grid.Good)
	}
	return grid.Text("over").In(grid.Bad)
}

func (r replayView) compare(p *page.Page) {
	p.Tags = sharedWords(r.Jobs[0])
	p.Add("", slices.Concat([]page.Block{r.verdict()}, doubtBlocks(r.Doubts), []page.Block{page.Figure(r.comparisonChart())})...)
	p.Add("Every job", page.Table{Note: comparisonLegend(r.Jobs[0].Job), Table: r.comparison()})
}

// comparisonChart plots what each job loses against the wait that was measured.
// Joins and deduplication hold few rows or none, so they go by their watermark.
func (r replayView) comparisonChart() chart.Chart {
	jobs := r.Jobs
	c := chart.Chart{
		Name: "comparison", Title: "Events lost, by how long results waited", Note: "Each point is a job. From " + clockWordsOf(r.Timed, r.Doubts) + ".",
		Y: chart.Axis{Label: jobs[0].Unit + "s lost", Unit: chart.Percent},
	}
	label, wait := "median wait after a window's end", func(j results.Replayed) time.Duration { return waitsOf(j).Median }
	shown := slices.Clone(jobs)
	if jobs[0].Job.Windowed() {
		shown = slices.DeleteFunc(shown, func(j results.Replayed) bool { return waitsOf(j).N == 0 || j.Stalls })
	} else {
		c.Title, label, wait = "Rows lost, by watermark", "watermark", func(j results.Replayed) time.Duration { return j.Job.Delay() }
	}
	if left := len(jobs) - len(shown); left > 0 {
		c.Note += fmt.Sprintf(" Left out: %s that stalled, or whose watermark passed no window.", text.Plural(left, "job"))
	}
	if mended(jobs[0]) {
		c.Title, c.Y.Label = "Events missed until the backfill, by how long results waited", "events missed"
	}
	slices.SortStableFunc(shown, func(a, b results.Replayed) int { return cmp.Compare(wait(a), wait(b)) })

	var engines []string
	for _, j := range jobs {
		if !slices.Contains(engines, j.Job.Engine) {
			engines = append(engines, j.Job.Engine)
		}
	}
	kind := chart.Line
	if r.varies(idleOf) || r.varies(triggerOf) || r.varies(latenessOf) {
		kind = chart.Points // a line would join jobs that differ in more than their wait
	}
	styles, series := chart.Styles(engines), make([]chart.Series, len(engines))
	var waits []float64
	for _, j := range shown {
		s := &series[slices.Index(engines, j.Job.Engine)]
		s.Name, s.Kind, s.Style = j.Job.Engine, kind, styles[j.Job.Engine]
		s.X, s.Y = append(s.X, wait(j).Seconds()), append(s.Y, j.LostShare)
		waits = append(waits, wait(j).Seconds())
	}
	c.X, c.Panels = waitAxis(label, waits), []chart.Panel{{Series: joinEqual(series), Rules: budgetRule(r.Budget)}}
	return c
}

// joinEqual makes one series of those with the same points, which would hide each other.
func joinEqual(all []chart.Series) (joined []chart.Series) {
	for _, s := range all {
		i := slices.IndexFunc(joined, func(other chart.Series) bool { return slices.Equal(s.X, other.X) && slices.Equal(s.Y, other.Y) })
		switch {
		case len(s.X) == 0:
		case i < 0:
			joined = append(joined, s)
		default:
			joined[i].Name += " = " + s.Name
		}
	}
	return joined
}

func budgetRule(b results.StreamBudget) []chart.Rule {
	if b.MaxLost == nil || *b.MaxLost == 0 {
		return nil
	}
	return []chart.Rule{{At: *b.MaxLost, Label: "budget of " + text.Percent(*b.MaxLost)}}
}

// waitAxis is logarithmic if the waits, in seconds, are far apart and none is negative.
func waitAxis(label string, waits []float64) chart.Axis {
	axis := chart.Axis{Label: label, Unit: chart.Seconds}
	positive := slices.DeleteFunc(slices.Clone(waits), func(w float64) bool { return w <= 0 })
	if len(positive) > 0 && slices.Min(waits) >= 0 && slices.Max(positive) > 20*slices.Min(positive) {
		axis.Log, axis.Zero = true, true
	}
	return axis
}
