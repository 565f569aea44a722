package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// callout returns a recommendation with its reasons.
func callout(tone grid.Tone, headline string, lines ...string) page.Callout {
	return page.Callout{Tone: tone, Headline: headline, Lines: lines}
}

func (v profileView) advice() []page.Callout {
	g := v.Whole()
	all := []page.Callout{v.graceAdvice()}
	if !v.binned() && (!v.cannotTell() || v.Watermark() != nil) {
		all = append(all, v.watermarkAdvice())
	}
	if v.EstimatedArrivals {
		slices.Reverse(all)
	}
	if v.Caveat != nil {
		v.qualify(&all[0])
	}
	if b := g.Buffer; b != nil && !v.cannotTell() {
		all = append(all, callout(grid.Plain, "Reorder buffer: "+text.Plural(b.EventsPerKey, "event")+" a key.",
			fmt.Sprintf("The grace × a peak of %s a second (key %q, over %s), plus 50%%.", text.Number(b.PeakRate, 3), b.Key, span.SecondsWords(b.Over))))
	}
	return all
}

func (v profileView) cannotTell() bool {
	return v.Caveat != nil && v.Caveat.About == results.AboutInput
}

// qualify puts the caveat into the first advice, so that its headline alone is safe to act on.
func (v profileView) qualify(a *page.Callout) {
	a.Tone = grid.Warn
	cause, detail, _ := strings.Cut(v.Caveat.Sentence, ": ")
	if detail = capital(detail); v.cannotTell() {
		a.Headline, a.Lines = "Cannot tell how long to wait: "+cause+".", []string{detail}
		return
	}
	a.Headline, a.Lines = strings.TrimSuffix(a.Headline, ".")+"; but it may be too short ("+cause+").", append([]string{detail}, a.Lines...)
}

// capital starts a sentence, unless its first word is a name such as p99.
func capital(s string) string {
	if word, _, _ := strings.Cut(s, " "); word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != "" {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

func (v profileView) graceAdvice() page.Callout {
	grace := v.Whole().Grace
	switch {
	case v.EstimatedArrivals:
		return callout(grid.Warn, "No grace period can be advised: this dump cannot tell true lags.", "Its offsets give the order in which records arrived, but not when.")
	case grace == nil:
		return callout(grid.Warn, "No grace period can be advised: every lag is negative.")
	}
	covers := text.Percent(grace.Covered)
	if grace.Clamp == "max" {
		covers = "only " + covers
	}
	a := callout(graceTone(grace), fmt.Sprintf("Grace period: %s, which covers %s of events%s.", span.SecondsWords(grace.Seconds), covers, v.terms()),
		"It fits a pipeline that waits by the clock: a scheduled job, a feature cutoff, a reorder hold.",
		fmt.Sprintf("The lag at p%g is %s (95%% interval %s to %s); × %g makes %s.", v.Settings.Percentile,
			span.SecondsWords(grace.PercentileLag), span.SecondsWords(grace.Low), span.SecondsWords(grace.High), v.Settings.Margin, span.SecondsWords(grace.Unclamped.Seconds)),
	)
	if grace.Clamp != "" {
		a.Lines = append(a.Lines, fmt.Sprintf("--%s decided this: unclamped, it is %s, which covers %s.", grace.Clamp, span.SecondsWords(grace.Unclamped.Seconds), text.Percent(grace.Unclamped.Covered)))
	}
	if v.IfFixed != nil && v.IfFixed.Grace != nil {
		v.blameClocks(&a, grace.Seconds, v.IfFixed.Grace.Seconds, false)
	}
	return a
}

// terms says which events and which jobs an advice is for, if not all.
func (v profileView) terms() (terms string) {
	if v.filters() != "" {
		terms = " " + v.filters()
	}
	if v.Settings.FixClocks && len(v.Clocks) > 0 || v.Settings.SentTime != "" {
		terms += ", if the job corrects clocks"
	}
	if v.Settings.AssumedSeconds {
		terms += ", if the edges are in seconds (assumed: state their unit with --unit)"
	}
	return terms
}

func (v profileView) watermarkAdvice() page.Callout {
	w := v.Watermark()
	if w == nil {
		a := callout(grid.Warn, "Cannot tell the watermark: "+v.NoWatermark+".")
		if v.IfFixed != nil && v.IfFixed.Watermark != nil {
			a.Lines = []string{fmt.Sprintf("With --fix-clocks it is %s.", span.SecondsWords(v.IfFixed.Watermark.Seconds))}
		}
		return a
	}
	job := span.SecondsWords(w.Seconds)
	if w.IdleS > 0 {
		job += ", with an idle timeout of " + span.SecondsWords(w.IdleS)
	}
	if w.MaxAheadS > 0 {
		job += fmt.Sprintf(", with events over %s ahead set aside", span.SecondsWords(w.MaxAheadS))
	}
	a := callout(grid.Plain, fmt.Sprintf("Watermark: %s, which on Flink loses %s of events%s.", job, text.Percent(w.LostShare), v.terms()),
		"It is latelab tune's advice for any window. Run that for your own engine and window, and for the code.")
	if w.NeedsS != nil {
		a.Tone, a.Headline = grid.Warn, fmt.Sprintf("%s It takes %s more of the log to tell whether that holds.", a.Headline, span.SecondsWords(*w.NeedsS))
	}
	if v.IfFixed != nil && v.IfFixed.Watermark != nil {
		v.blameClocks(&a, w.Seconds, v.IfFixed.Watermark.Seconds, true)
	}
	return a
}

// blameClocks says so if a wait would fall by over a third without the clocks' offsets.
// A clock that is ahead makes disorder, but no lag.
func (v profileView) blameClocks(a *page.Callout, now, fixed float64, ahead bool) {
	var keys []string
	sure := true
	for _, c := range v.Clocks {
		if size := math.Abs(c.Offset); size > 1 && size > (now-fixed)/10 && (ahead || c.Offset > 0) {
			keys, sure = append(keys, c.Key), sure && c.Offset < 0
		}
	}
	if keys == nil || fixed >= now*2/3 {
		return
	}
	slices.SortFunc(keys, text.CompareNames)
	line := "This rests on wrong clocks (%s), not on late data: with --fix-clocks it is %s."
	if !sure {
		line = "This rests on steady offsets (%s), which may be wrong clocks or real lateness. If they are clocks, --fix-clocks makes it %s."
	}
	a.Tone, a.Lines = grid.Warn, append(a.Lines, fmt.Sprintf(line, text.List(keys, "and"), span.SecondsWords(fixed)))
}
