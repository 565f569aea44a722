package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// This file words a job of replay or tune.

// jobTitle heads a page. The name of a join's input holds two paths, so it stays whole.
func jobTitle(j policies.Job, log string) string {
	if j.Joins() {
		return log
	}
	return shortName(log)
}

func stageWords(j policies.Job) string {
	var stages []string
	if j.Deduplicates() {
		stages = append(stages, "deduplication by "+strings.ReplaceAll(j.Dedup.Columns, ",", " and "))
	}
	if j.Joins() {
		stages = append(stages, fmt.Sprintf("%s join from %s to %s", j.Join.Kind, span.Exact(j.Join.Lower), span.Exact(j.Join.Upper)))
	}
	if j.Windowed() {
		stages = append(stages, j.Window.String())
	}
	return strings.Join(stages, " then ")
}

// settingWords spells each setting of a job that does not have its default, and that pick accepts.
func settingWords(j policies.Job, pick func(setting.Setting) bool) (words []string) {
	for _, s := range j.Settings(nil) {
		switch name, value := strings.ReplaceAll(s.Name, "-", " "), s.Get(); {
		case value == "" || !pick(s):
		case s.Kind == setting.SwitchKind:
			words = append(words, name)
		case s.Kind == setting.DurationKind:
			d, _ := span.Parse(value) // it reads what the setting wrote
			words = append(words, name+" "+span.Exact(d))
		default:
			words = append(words, name+" "+value)
		}
	}
	return words
}

// waitWords lists the settings that a comparison may vary.
func waitWords(j policies.Job) []string {
	return append([]string{j.DelayName() + " " + span.Exact(j.Delay())}, settingWords(j.WithDelay(0), func(s setting.Setting) bool { return s.Listed && s.Name != "engine" })...)
}

// jobWords lists the job's stages, and how its engine is set up.
func jobWords(j policies.Job) []string {
	if j.Interval == policies.DefaultInterval {
		j.Interval = 0
	}
	// The columns are in the command, and the stages are worded apart.
	rest := j
	rest.Columns, rest.Value, rest.Window, rest.Dedup, rest.Join = policies.Columns{Where: j.Where, SentTime: j.SentTime}, "", policies.Window{}, policies.Dedup{}, policies.Join{RightWatermark: j.Join.RightWatermark}
	others := settingWords(rest, func(s setting.Setting) bool { return !s.Listed })
	return slices.Concat([]string{j.Engine, stageWords(j)}, waitWords(j), others, partitionWords(j))
}

func partitionWords(j policies.Job) (words []string) {
	if j.Partitions > 1 {
		words = append(words, text.Plural(j.Partitions, "partition"))
	}
	if j.Repartitions && j.TaskCount() > 1 {
		words = append(words, "a groupBy into "+text.Plural(j.TaskCount(), "task"))
	}
	return words
}

func stateUnit(j policies.Job) string {
	switch {
	case j.Staged():
		return "entries"
	case j.Joins():
		return "rows"
	case j.Deduplicates():
		return "ids"
	}
	return "windows"
}

// jobTerms defines the words that a page uses for the job's costs.
func jobTerms(j policies.Job) page.Terms {
	if j.Joins() || j.Deduplicates() {
		wait := "How long a row was held for the watermark. Only padded rows, and those of Flink SQL's deduplication, are held."
		if j.Windowed() {
			wait = "The time from a window's end until the watermark passed it."
		}
		return page.Terms{
			{Name: "lost", Meaning: "The rows that the job's last stage lacks or has wrongly, beside a batch job's over the whole log."},
			{Name: "wait", Meaning: wait}, {Name: "state", Meaning: "The " + stateUnit(j) + " that the engine holds."},
		}
	}
	return page.Terms{
		{Name: "lost", Meaning: "The events that missed some or all of their windows. Those with no usable time count too."},
		{Name: "late but accepted", Meaning: "The event was behind the watermark, but its windows were still open."},
		{Name: "dropped", Meaning: "No window took it. It is listed in the late table."},
		{Name: "wrong window", Meaning: "Its last result differs from a batch job's over the whole log, or it has none."},
		{Name: "wait", Meaning: "The time from a window's end until the watermark passed it. It is below zero if a fast clock pushed the watermark there before the window was over."},
		{Name: "stalled", Meaning: "The result was still held when the log ended, more than a window and twice the delay after its end. It is in no median."},
		{Name: "state", Meaning: "The windows that the engine holds, one for each key."},
	}
}

func clockWordsOf(timed bool, doubts results.Doubts) string {
	if slices.ContainsFunc(doubts, results.WarnEstimatedArrivals.Is) {
		return "arrivals estimated from offsets"
	}
	if timed {
		return "logged arrivals"
	}
	return "logged order, with the newest event time as the clock"
}

// streamMethod says how a page's figures were made, and how to make them again.
func streamMethod(j policies.Job, inferred string, notes []string, command string) []page.Block {
	if inferred != "" {
		notes = append([]string{inferred}, notes...)
	}
	blocks := []page.Block{
		page.Text("Events ran in order of arrival through a model of the engine's rules for watermarks and late data. The model takes no time to process an event, unless it is catching up."),
		jobTerms(j), page.List(notes),
	}
	if command != "" {
		blocks = append(blocks, page.Code{Title: "Run it again", Text: command})
	}
	return blocks
}
