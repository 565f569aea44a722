package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/results"
)

// A profileAdvice is one recommendation with its reasons.
type profileAdvice struct {
	tone     grid.Tone
	headline string
	lines    []string
}

func (v profileView) advice() []profileAdvice {
	g := v.Whole()
	all := []profileAdvice{v.graceAdvice()}
	if v.Watermark() != nil && (!v.cannotTell() || v.Caveat.Code == "whole_hour_offset") { // a steady offset makes no disorder
		all = append(all, v.watermarkAdvice())
	}
	if v.EstimatedArrivals {
		slices.Reverse(all)
	}
	if v.Caveat != nil {
		v.qualify(&all[0])
	}
	if b := g.Buffer; b != nil && !v.cannotTell() {
		all = append(all, profileAdvice{grid.Strong, "Reorder buffer: " + text.Plural(b.EventsPerKey, "event") + " a key.", []string{
			fmt.Sprintf("The grace × a peak of %s a second (key %q, over %s), plus 50%%.", text.Number(b.PeakRate, 3), b.Key, span.SecondsWords(b.Over))}})
	}
	return all
}

func (v profileView) cannotTell() bool {
	return v.Caveat != nil && v.Caveat.About == results.AboutInput
}

// qualify puts the caveat into the first advice, so that its headline alone is safe to act on.
func (v profileView) qualify(a *profileAdvice) {
	a.tone = grid.Warn
	cause, detail, _ := strings.Cut(v.Caveat.Sentence, ": ")
	if detail = capital(detail); v.cannotTell() {
		a.headline, a.lines = "Cannot tell how long to wait: "+cause+".", []string{detail}
		return
	}
	a.headline, a.lines = strings.TrimSuffix(a.headline, ".")+"; but it may be too short ("+cause+").", append([]string{detail}, a.lines...)
}

// capital starts a sentence, unless its first word is a name such as p99.
func capital(s string) string {
	if word, _, _ := strings.Cut(s, " "); word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != "" {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

func (v profileView) graceAdvice() profileAdvice {
	grace := v.Whole().Grace
	switch {
	case v.EstimatedArrivals:
		return profileAdvice{grid.Warn, "No grace period can be advised: this dump cannot tell true lags.", []string{"Its offsets give the order in which records arrived, but not when."}}
	case grace == nil:
		return profileAdvice{grid.Warn, "No grace period can be advised: every lag is negative.", nil}
	}
	a := v.waitAdvice("Grace period", "lag", grace, "It fits a pipeline that waits by the clock: a scheduled job, a feature cutoff, a reorder hold.")
	if v.Settings.AssumedSeconds {
		a.headline = strings.TrimSuffix(a.headline, ".") + ", if the edges are in seconds (assumed: state their unit with --unit)."
	}
	if v.IfFixed != nil {
		v.blameClocks(&a, grace, v.IfFixed.Grace, false)
	}
	return a
}

func (v profileView) watermarkAdvice() profileAdvice {
	var a profileAdvice
	if whole := v.Whole().Watermark; v.Partitioned == nil {
		a = v.waitAdvice("Watermark", "disorder", whole, "It fits a stream engine that reads one partition, and waits on its newest event time: Flink, Spark, Kafka Streams, Beam.")
	} else {
		a = v.waitAdvice("Watermark", "disorder within a partition", v.Watermark(), "It fits a job that follows each partition's own event times: Flink or Beam with the watermark set at the source, or Kafka Streams.")
		needs := span.SecondsWords(whole.Seconds)
		if v.EstimatedArrivals { // offsets do not show how far one partition trailed another
			needs = "that or more"
		}
		a.lines = append(a.lines, "A job that follows the newest time of all partitions, as Spark does, needs "+needs+".")
	}
	if v.IfFixed != nil {
		v.blameClocks(&a, v.Watermark(), v.IfFixed.Watermark, true)
	}
	if v.Whole().OutOfOrder == 0 {
		a.lines = append(a.lines, "No event was out of order, so this log needs no watermark delay at all.")
	}
	return a
}

func (v profileView) waitAdvice(name, measure string, g *results.Grace, fits string) profileAdvice {
	covers := text.Percent(g.Covered) + " of events"
	if g.Clamp == "max" {
		covers = "only " + covers
	}
	if v.filters() != "" {
		covers += " " + v.filters()
	}
	if v.Settings.FixClocks && len(v.Clocks) > 0 {
		covers += ", if the job corrects clocks"
	}
	a := profileAdvice{tone: graceTone(g), headline: fmt.Sprintf("%s: %s, which covers %s.", name, span.SecondsWords(g.Seconds), covers)}
	a.lines = []string{fits, fmt.Sprintf("The %s at p%g is %s (95%% interval %s to %s); × %g makes %s.",
		measure, v.Settings.Percentile, span.SecondsWords(g.PercentileLag), span.SecondsWords(g.Low), span.SecondsWords(g.High), v.Settings.Margin, span.SecondsWords(g.Unclamped.Seconds))}
	if g.Clamp != "" {
		a.lines = append(a.lines, fmt.Sprintf("--%s decided this: unclamped, it is %s, which covers %s.", g.Clamp, span.SecondsWords(g.Unclamped.Seconds), text.Percent(g.Unclamped.Covered)))
	}
	return a
}

// blameClocks says so if a wait would fall by over a third without the clocks' offsets.
// A clock that is ahead makes disorder, but no lag.
func (v profileView) blameClocks(a *profileAdvice, now, fixed *results.Grace, ahead bool) {
	if fixed == nil || fixed.Seconds == now.Seconds && now.Clamp == "min" || fixed.Unclamped.Seconds > now.Unclamped.Seconds*2/3 {
		return
	}
	var keys []string
	sure := true
	for _, c := range v.Clocks {
		if size := math.Abs(c.Offset); size > 1 && size > (now.Unclamped.Seconds-fixed.Unclamped.Seconds)/10 && (ahead || c.Offset > 0) {
			keys, sure = append(keys, c.Key), sure && c.Offset < 0
		}
	}
	if keys == nil {
		return
	}
	slices.SortFunc(keys, text.CompareNames)
	line := "This rests on wrong clocks (%s), not on late data: with --fix-clocks it is %s."
	if !sure {
		line = "This rests on steady offsets (%s), which may be wrong clocks or real lateness. If they are clocks, --fix-clocks makes it %s."
	}
	a.tone, a.lines = grid.Warn, append(a.lines, fmt.Sprintf(line, text.List(keys, "and"), span.SecondsWords(fixed.Seconds)))
}
