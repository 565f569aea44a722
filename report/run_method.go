package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

func (v *runView) methodSection() []page.Block {
	terms := page.Terms{{Name: "The log", Meaning: v.logWords(v.Log)}}
	if len(v.Sources) > 1 {
		terms = nil
		for _, s := range v.Sources {
			terms = append(terms, page.Term{Name: "Source " + s.Name, Meaning: v.logWords(s.Log) + sourceWords(s)})
		}
	}
	terms = append(terms, page.Term{Name: "The truth",
		Meaning: "At each cutoff, the features built from every event before it, however late that event arrived. A pipeline builds them from the events that it has."})
	for _, s := range v.Method.Schedules {
		terms = append(terms, page.Term{Name: "Schedule " + s.Name, Meaning: v.scheduleWords(s)})
	}
	for _, p := range v.Method.Policies {
		terms = append(terms, page.Term{Name: "Policy " + p.Name, Meaning: v.policyWords(p)})
	}
	if v.labelled() {
		terms = append(terms, page.Term{Name: "The model", Meaning: v.modelWords()})
	}
	terms = append(terms, page.Term{Name: "Intervals", Meaning: v.intervalWords()})
	blocks := []page.Block{terms}
	var notes page.List
	for _, n := range v.Notes {
		notes = append(notes, sentence(n))
	}
	blocks = append(blocks, notes)
	var study bytes.Buffer
	if v.medium == onPage && json.Indent(&study, v.Study, "", "  ") == nil {
		blocks = append(blocks, page.Details{Summary: "The study, as resolved", Blocks: []page.Block{page.Code{Text: study.String()}}})
	}
	if v.Command != "" {
		blocks = append(blocks, page.Code{Title: fmt.Sprintf("Made by latelab %s. To run it again:", v.Version), Text: v.Command})
	}
	return blocks
}

func (v *runView) modelWords() string {
	models := map[string]string{"boosted": "Boosted trees", "formula": "The study's formula", "scorer": "A scorer of the user's",
		"lightgbm": "A saved LightGBM model", "xgboost": "A saved XGBoost model"}
	words := fmt.Sprintf("%s, judged by %s.", cmp.Or(models[v.Method.Model], v.Method.Model), v.Method.MetricName())
	if v.Method.AlertRate > 0 {
		words += fmt.Sprintf(" The %s of all rows with the highest served scores raise an alert.", text.Percent(v.Method.AlertRate))
	}
	if len(v.Method.Inputs) > 0 {
		words += " Its inputs: " + strings.Join(v.Method.Inputs, ", ") + "."
	}
	return words
}

func sourceWords(s results.Source) string {
	words := fmt.Sprintf(" Its windows last %s.", exactSeconds(s.WindowS))
	if s.WatermarkS != nil {
		words += fmt.Sprintf(" Its watermark is %s in every pipeline.", exactSeconds(*s.WatermarkS))
	}
	return words
}

func (v *runView) logWords(l results.Log) string {
	words := fmt.Sprintf("%s: %s, of which %s were used, from %s to %s UTC.", l.Path, text.Plural(l.Rows, "row"), text.Count(l.Events), cutoffTitle(l.From), cutoffTitle(l.To))
	if l.Units > 0 && int64(l.Units) != l.Events {
		words += fmt.Sprintf(" They travel in %s, whose events share one delay.", text.Plural(l.Units, "unit"))
	}
	var left []string
	for _, o := range l.LeftOut {
		left = append(left, fmt.Sprintf("%s (%s)", text.Count(o.Rows), o.Reason))
	}
	if len(left) > 0 {
		words += " Left out: " + strings.Join(left, "; ") + "."
	}
	if l.Sample > 0 {
		words += fmt.Sprintf(" Only a sample of %s of the entities was studied.", text.Percent(l.Sample))
	}
	if l.Snapshot != "" {
		words += " The table was read as of " + l.Snapshot + "."
	}
	if len(l.SHA256) > 16 {
		words += " Its SHA-256 begins " + l.SHA256[:16] + "."
	}
	return words
}

func (v *runView) scheduleWords(s results.Schedule) string {
	words := text.Plural(s.Cutoffs, "test cutoff")
	for _, p := range v.Summary {
		if p.Schedule == s.Name {
			words += " and " + text.Plural(p.Rows, "test row")
			if v.labelled() {
				words += fmt.Sprintf(", with %s %s on true features", v.Method.MetricName(), text.Number(p.MetricTrue, 4))
			}
			break
		}
	}
	words += "."
	if s.Pooled {
		words += " All rows are judged together."
	}
	if s.OnTime {
		words += " Answers go out at the cutoff, from the newest finished row, so waiting makes them stale."
	}
	if s.RefreshS > 0 {
		words += fmt.Sprintf(" Rows are refreshed every %s, and an answer gets the newest that has been sent.", exactSeconds(s.RefreshS))
	}
	if s.Threshold != nil {
		words += fmt.Sprintf(" A row raises an alert if its score is at least %s.", text.Number(*s.Threshold, 6))
	}
	if s.TrainOnServed {
		words += " Each pipeline's model learns from that pipeline's own features."
	}
	return words
}

func (v *runView) policyWords(p results.Policy) string {
	var words string
	switch p.Kind {
	case "kept":
		words = "Waits for the watermark after each cutoff. An event that is later still counts at the next cutoff that it is in time for."
	case "dropped":
		words = fmt.Sprintf("Waits for the watermark after each window of %s. An event that is later is lost for good.", exactSeconds(v.Method.WindowS))
	case "corrected":
		words = "Sends its result at the watermark, and revises it as late events come."
	case "custom":
		words = "A policy of the user's."
	default:
		words = fmt.Sprintf("%s's own rules, on windows of %s: the watermark follows the event times seen, not the clock.", cmp.Or(p.Engine().Title, p.Kind), exactSeconds(v.Method.WindowS))
	}
	if settings := p.Settings(); settings != nil {
		words += " Its settings are " + text.List(settings, "and") + "."
	}
	switch {
	case p.Job.KafkaIO:
		words += " With no backlog it follows the clock after all, as KafkaIO's does."
	case p.Engine().Tasks() && !p.GroupByKey && slices.ContainsFunc(v.Sources, func(s results.Source) bool { return s.Regrouped }):
		words += " A key that is not the topic's own goes through a groupBy."
	}
	if p.Engine().Real && !p.Engine().OneMark() && p.Job.Partition == "" {
		words += " It has one partition."
	}
	return words
}

func (v *runView) intervalWords() string {
	if !v.anyPipeline(func(s results.Summary) bool { return s.Change.Known() || s.Differ.Known() || s.CannotTell != "" }) {
		return "There are none: the study has no draws, or too little to redraw."
	}
	if !v.anyPipeline(func(s results.Summary) bool { return s.DifferDraws != nil }) {
		return "There are too few entities to redraw, so an interval is Student's t over blocks of time. Two pipelines share those, so differences are paired."
	}
	return fmt.Sprintf("The test rows are redrawn by %s, with replacement, %s. One redraw weights every cutoff, seed and pipeline alike, so differences are paired. "+
		"An interval runs from the 2.5th to the 97.5th percentile of the mean over %s.", v.Method.Redraw, text.Plural(v.Method.Draws, "time"), text.Plural(v.Method.Seeds, "seed")) + v.outageWords()
}
