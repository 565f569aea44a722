package workbench

import (
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A remark is something about a whole run that its totals do not show.
type remark struct {
	Code string `json:"code"` // stable, unlike the text
	Text string `json:"text"`
	Step *int   `json:"step"` // where to see it, if anywhere
}

func (s *scenario) remarks(t results.Traced) []remark {
	remarks, job := []remark{}, t.Job
	add := func(code string, step *int, format string, args ...any) {
		remarks = append(remarks, remark{code, fmt.Sprintf(format, args...), step})
	}
	stepAt := func(moment int64) int {
		return slices.IndexFunc(t.Reads, func(r results.EventRead) bool { return r.At >= moment })
	}
	if i := slices.IndexFunc(t.Steps, func(st policies.Step) bool { return st.Fate >= policies.PartlyLost }); i >= 0 {
		add("first_loss", &i, "The first that is lost is event %d: %s.", i+1, s.labels[t.Reads[i].Event])
	}
	if t.Rows() != nil {
		add("rows", nil, "Of a batch job's %s, the last stage lacks or has wrongly %s.", text.Plural(t.OutOf, "row"), text.Count(t.Lost))
	}
	if absent := s.absentPartitions(); absent != nil {
		words := fmt.Sprintf("This slice has no event of %s that the log has: %s.", text.Plural(len(absent), "partition"), clip(text.List(absent, "and")))
		if job.Traits().Waits() && job.Idle == 0 && job.WatermarkAt != policies.AfterSource && !job.KafkaIO {
			words += " The watermark waits for every partition, so it does not move here."
		}
		add("absent", nil, "%s", words)
	}
	if i := stepAt(job.Down.At); job.Down.For > 0 && i >= 0 {
		add("stop", &i, "The job stops at %s, and reads its backlog from %s on, one partition at a time.", s.spell(job.Down.At), s.spell(job.Down.End()))
	} else if job.Down.For > 0 {
		add("stop", nil, "The job stops after this slice, so only the figure for the whole log shows it.")
	}
	if t.Rival != nil {
		add("parallelism", nil, "This is the worse of two parallelisms: %d. At %d the job loses %s.", job.Parallelism, t.Rival.Parallelism, text.Plural(t.Rival.Lost, t.Unit))
	}
	if w := t.Windows; w != nil && len(w.Holdbacks) > 0 && w.Holdbacks[0].Longest > 0 && int(w.Holdbacks[0].Partition) < len(s.excerpt.Partitions) {
		h := w.Holdbacks[0]
		add("held_back", new(max(stepAt(h.Since), 0)), "Partition %s held the watermark back for %s from %s, and results waited for it.",
			clip(s.excerpt.Partitions[h.Partition]), span.Words(h.Longest), s.spell(h.Since))
	}
	waits, stall := t.Waits()
	if stall.Stalled > 0 {
		add("stalled", new(len(t.Reads)), "%s had stalled when the events ended, and the oldest had waited %s. The median delay leaves them out.",
			text.Plural(stall.Stalled, "result"), span.Words(stall.Oldest))
	}
	if waits.Median < 0 {
		add("negative_delay", nil, "The result delay is negative because some events are stamped later than they arrive. "+
			"They push the watermark past a window's end before the clock of arrivals gets there.")
	}
	return remarks
}

// absentPartitions lists those of the log that have no event in the slice.
func (s *scenario) absentPartitions() (absent []string) {
	heard := map[int32]bool{}
	for _, e := range s.excerpt.Events {
		heard[e.Partition] = heard[e.Partition] || e.Side == policies.Left
	}
	for i, name := range s.excerpt.Partitions {
		if !heard[int32(i)] {
			absent = append(absent, name)
		}
	}
	return absent
}
