package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// replayView shows a replay.
type replayView struct{ *results.Replay }

// Replay prints the answer and its doubts, and then the account of one job, or
// the table that compares several.
func (t Terminal) Replay(replay *results.Replay) error {
	r, j := replayView{replay}, replay.Jobs[0]
	return t.print(func(s *grid.Screen) {
		printCallout(s, r.verdict(), "")
		printDoubts(s, r.Doubts)
		if len(r.Jobs) > 1 {
			s.Heading(r.Log + ": " + strings.Join(sharedWords(j), ", "))
			s.Table(r.comparison())
			s.Gap()
			s.Line(grid.Faint, comparisonLegend(j.Job))
			return
		}
		s.Heading(r.Log + ": " + strings.Join(jobWords(j.Job), ", "))
		for _, account := range r.accounts(j) {
			s.Table(account.Table)
			s.Gap()
		}
		if j.Value != nil && j.Windows.Errors.Wrong > 0 {
			s.Table(r.worst(j, 3))
			s.Gap()
		}
		for _, line := range r.findings(j) {
			s.Line(grid.Plain, line)
		}
	})
}

func printCallout(s *grid.Screen, c page.Callout, indent string) {
	if c.Tone == grid.Plain {
		c.Tone = grid.Strong
	}
	s.Line(c.Tone, c.Headline)
	for _, line := range c.Lines {
		s.Line(grid.Plain, indent+line)
	}
}

// verdict is the answer: whether the budget holds if there is one, and else what is lost.
func (r replayView) verdict() page.Callout {
	if len(r.Jobs) > 1 {
		return r.qualified(r.comparisonVerdict())
	}
	j := r.Jobs[0]
	c := lossVerdict(j)
	switch {
	case len(j.Breaches) > 0:
		c = page.Callout{Tone: grid.Bad, Headline: "The job is over its budget."}
		for _, b := range j.Breaches {
			c.Lines = append(c.Lines, b.Sentence)
		}
	case !r.Budget.IsZero():
		c = page.Callout{Tone: grid.Good, Headline: "The job is within its budget of " + r.Budget.Words() + ".", Lines: []string{c.Headline}}
	case j.Stalls:
		c.Tone, c.Headline = grid.Bad, strings.TrimSuffix(c.Headline, ".")+", but it stalls."
	}
	c.Lines = append(c.Lines, r.reasons(j)...)
	return r.qualified(c)
}

// qualified adds to a headline whatever its reader must know before acting on it.
func (r replayView) qualified(c page.Callout) page.Callout {
	c.Headline = strings.TrimSuffix(c.Headline, ".")
	if r.Jobs[0].Job.FixClocks {
		c.Headline += ", if it corrects clocks as --fix-clocks does"
	}
	if r.ShortSpan > 0 && r.Unsure == "" {
		c.Headline += ", in the " + span.Words(r.ShortSpan) + " that this short dump spans"
	}
	if j := r.Jobs[0]; j.WorstPeriod != nil && len(j.Breaches) == 0 && len(r.Jobs) == 1 {
		c.Tone, c.Headline = grid.Warn, c.Headline+", but only on average: it loses "+j.WorstPeriod.Words()
	}
	if r.Unsure != "" {
		c.Headline += ". But this log cannot show the real loss"
		c.Lines = slices.Insert(c.Lines, 0, sentence(r.Unsure))
	}
	if c.Headline += "."; r.Checked && r.Budget.IsZero() {
		c.Headline = "No budget was checked, as the job file has none. " + c.Headline
	}
	if c.Tone == grid.Good && (r.Unsure != "" || r.Checked && r.Budget.IsZero()) {
		c.Tone = grid.Warn
	}
	return c
}

// reasons says what was lost beside the events, and why.
func (r replayView) reasons(j results.Replayed) (lines []string) {
	if v := j.Value; v != nil && j.Lost > 0 {
		lines = append(lines, fmt.Sprintf("The sum of %s lacks %s of %s (%s).", j.Job.Value, text.Number(v.Lost, 6), text.Number(v.Total, 6), text.Percent(v.Share())))
	}
	if stages := j.Stages(); len(stages) > 1 {
		lines = append(lines, fmt.Sprintf("The %s loses %s, and the windows after it %s more.", map[bool]string{true: "join", false: "deduplication"}[j.Join != nil], text.Plural(stages[0].Lost, "row"), text.Count(stages[1].Lost)))
	}
	if n := r.Untimed + r.Unreadable; n > 0 {
		lines = append(lines, fmt.Sprintf("That counts %s with no usable time.", text.Plural(n, "row")))
	}
	if rival := j.Rival; rival != nil {
		lines = append(lines, fmt.Sprintf("That is at parallelism %d. At %d it loses %s: give your own with --parallelism.", j.Job.Parallelism, rival.Parallelism, text.Count(rival.Lost)))
	}
	if w := j.Windows; w != nil {
		lines = append(lines, r.windowReasons(j, w)...)
	}
	passed := !r.Budget.IsZero() && len(j.Breaches) == 0
	for _, cause := range j.Causes {
		if passed && cause.Kind != "fast_clocks" {
			continue // a loss within the budget needs no explaining
		}
		if cause.Column == j.Job.Key && cause.Kind == "column" && slices.ContainsFunc(j.Causes, func(c results.LossCause) bool { return slices.Contains(c.Keys, *cause.Value) }) {
			continue // that key has been named
		}
		if cause.Kind == "fast_clocks" && j.Job.MaxAhead == 0 {
			cause.Sentence += " --max-ahead sets them aside."
		}
		lines = append(lines, cause.Sentence)
	}
	switch j.Luck {
	case "unlucky":
		lines = append(lines, "A loss of this size cannot tell a change from bad luck.")
	case "changed":
		lines = append(lines, "Something has changed: no ordinary period is like this.")
	}
	return lines
}

func (r replayView) windowReasons(j results.Replayed, w *policies.Summary) (lines []string) {
	if w.NullKeys > 0 {
		lines = append(lines, fmt.Sprintf("Kafka Streams skips %s with a null key, whatever the grace.", text.Plural(w.NullKeys, "event")))
	}
	if w.SentAgain > 0 {
		lines = append(lines, fmt.Sprintf("The restored job has no watermark, so it sends %s again, with only the late events.", text.Plural(w.SentAgain, "closed window")))
	}
	if _, stall := j.Waits(); j.Stalls {
		lines = append(lines, fmt.Sprintf("When the log ended, %s had not been sent, and the oldest had waited %s.", text.Plural(stall.Held, "window"), span.Words(stall.Oldest)))
	}
	waitsMatter := r.Budget.IsZero() || slices.ContainsFunc(j.Breaches, func(b results.Breach) bool { return b.Limit != "max_lost" })
	if (j.Stalls || waitsMatter && !j.Job.Restarts()) && len(w.Holdbacks) > 0 && w.Holdbacks[0].Total > 0 {
		h := w.Holdbacks[0]
		line := fmt.Sprintf("Partition %q held the watermark back for %s from %s.", r.PartitionName(h.Partition), span.Words(h.Longest), span.Stamp(h.Since))
		if j.Job.Idle == 0 {
			line += " With --idle, it moves on without a silent partition."
		}
		lines = append(lines, line)
	}
	return lines
}

func lossVerdict(j results.Replayed) page.Callout {
	switch {
	case j.Rows() != nil && j.Lost == 0:
		return page.Callout{Tone: grid.Good, Headline: fmt.Sprintf("The job loses none of a batch job's %s.", text.Plural(j.OutOf, "row"))}
	case j.Rows() != nil:
		return page.Callout{Tone: grid.Bad, Headline: fmt.Sprintf("The job lacks or has wrongly %s, beside a batch job's %s (%s).", text.Plural(j.Lost, "row"), text.Count(j.OutOf), text.Percent(j.LostShare))}
	case j.Lost == 0:
		return page.Callout{Tone: grid.Good, Headline: fmt.Sprintf("The job loses none of %s.", text.Plural(j.OutOf, "event"))}
	case j.Windows.Errors.Wrong > 0:
		return page.Callout{Tone: grid.Bad, Headline: fmt.Sprintf("Windows miss %s, which leaves %s wrong.", j.Words(), text.Plural(j.Windows.Errors.Wrong, "window"))}
	case mended(j):
		return page.Callout{Tone: grid.Warn, Headline: "Windows miss " + j.Words() + ", until the backfill."}
	}
	return page.Callout{Tone: grid.Bad, Headline: "Windows miss " + j.Words() + "."}
}

// mended reports whether a backfill put back what the job missed.
func mended(j results.Replayed) bool {
	return j.Job.Backfill > 0 && j.Windows.Errors.Wrong == 0 && j.Windows.NullKeys == 0 && j.Lost == j.Windows.Lost()
}

func exactSeconds(s float64) string { return span.Exact(span.FromSeconds(s)) }

func (r replayView) accounts(j results.Replayed) (accounts []page.Table) {
	if j.Rows() != nil {
		accounts = r.rowAccounts(j)
	} else {
		accounts = []page.Table{{Title: "Every event", Table: r.fates(*j.Windows)}}
	}
	if j.Windows != nil {
		accounts = append(accounts, page.Table{Title: "Windows and results", Table: r.results(*j.Windows)})
	}
	return accounts
}

func shareOf(part, whole int64) float64 {
	if whole == 0 {
		return math.NaN()
	}
	return float64(part) / float64(whole)
}

// fates accounts for every row of the log.
func (r replayView) fates(run policies.Summary) grid.Table {
	t, all := grid.Table{Header: []string{"events", "count", "share"}}, run.Events()+r.Untimed+r.Unreadable
	add := func(name string, n int64, always bool, tone grid.Tone) {
		if n > 0 || always {
			addShare(&t, name, n, all, tone)
		}
	}
	for fate, tone := range []grid.Tone{grid.Plain, grid.Plain, grid.Warn, grid.Bad, grid.Warn} {
		add(policies.Fate(fate).String(), run.Fates[fate], fate != int(policies.SetAside), tone)
	}
	add("without a time", r.Untimed, false, grid.Warn)
	add("unreadable", r.Unreadable, false, grid.Warn)
	add("all", all, true, grid.Strong)
	return t
}

func (r replayView) results(run policies.Summary) grid.Table {
	t := grid.Table{Header: []string{"windows", "count", "share"}}
	for _, row := range []struct {
		name           string
		n              int64
		always, shared bool
	}{
		{"in the whole log", run.Windows, true, false},
		{"wrong in the end", run.Errors.Wrong, true, true},
		{"with no result at all", run.Errors.Absent, false, true},
		{"still open at the end", int64(run.LeftOpen), false, true},
		{"stalled", run.Stall.Stalled, false, true},
		{"held at once, at most", int64(run.PeakState), true, false},
		{"results sent", run.Results, true, false},
		{"revisions", run.Revisions, true, false},
		{"sent again after the stop", run.SentAgain, false, false},
		{"withdrawals", run.Withdrawn, false, false},
		{"sent by the backfill", run.Restated, run.Job.Backfill > 0, false},
	} {
		share := grid.Cell{}
		if row.shared {
			share = grid.Percent(shareOf(row.n, run.Windows))
		}
		if row.n > 0 || row.always {
			t.Add(grid.Text(row.name), grid.Count(row.n), share)
		}
	}
	return t
}

// findings says how wrong and how slow a job's results were.
func (r replayView) findings(j results.Replayed) (lines []string) {
	since := "From a window's end until the watermark passed it"
	switch {
	case j.Windows != nil:
		lines = windowFindings(*j.Windows, j.Job.Value)
	case j.Join != nil:
		since = "From the end of a padded row's range until it was sent"
	default:
		since = "From a row's event time until it was sent"
	}
	d, _ := j.Waits()
	if d.N > 0 {
		lines = append(lines, fmt.Sprintf("%s: median %s, p99 %s, max %s.", since, span.Words(d.Median), span.Words(d.P99), span.Words(d.Max)))
	} else if j.Windows != nil && j.Windows.Windows > 0 {
		lines = append(lines, "The watermark passed no window before the log ended.")
	}
	if d.Median < 0 {
		lines = append(lines, negativeWaits)
	}
	return lines
}

const negativeWaits = "A wait below zero means that results were sent early: some event times run ahead of their arrivals, and pushed the watermark past the clock."

func windowFindings(run policies.Summary, value string) (lines []string) {
	switch e := run.Errors; {
	case e.Wrong > 0:
		line := fmt.Sprintf("A wrong window's count is off by %s on average, and by %s at most", text.Number(e.Count.Mean, 3), text.Number(e.Count.Max, 3))
		if value != "" && e.Wrong > e.Absent {
			line += fmt.Sprintf("; its mean of %s by %s, and by %s at most", value, text.Number(e.Mean.Mean, 3), text.Number(e.Mean.Max, 3))
		}
		lines = append(lines, line+".")
	case run.Restated > 0:
		lines = append(lines, "After the backfill, every window equals a batch job's over the whole log.")
	default:
		lines = append(lines, "Every window equals a batch job's over the whole log.")
	}
	if run.Stray > 0 {
		lines = append(lines, fmt.Sprintf("Nothing withdraws %s for sessions that grew later or were cut short.", text.Plural(run.Stray, "result")))
	}
	return lines
}
