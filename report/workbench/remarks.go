package workbench

import (
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

// A remark is something about a whole run that its totals do not show.
type remark struct {
	Code string `json:"code"` // stable, unlike the text
	Text string `json:"text"`
	Step *int   `json:"step"` // where to see it, if anywhere
}

func (s *scenario) remarks(job policies.Job, steps []policies.Step, run policies.Summary) []remark {
	remarks := []remark{}
	add := func(code string, step *int, format string, args ...any) {
		remarks = append(remarks, remark{code, fmt.Sprintf(format, args...), step})
	}
	if i := slices.IndexFunc(steps, func(st policies.Step) bool { return st.Fate >= policies.PartlyLost }); i >= 0 {
		which := "The first of the " + text.Plural(run.Lost(), "lost event")
		if run.Lost() == 1 {
			which = "The one lost event"
		}
		add("first_loss", &i, "%s is event %d: %s.", which, i+1, s.Events[i].Label)
	}
	if len(run.Holdbacks) > 0 && run.Holdbacks[0].Longest > 0 {
		h := run.Holdbacks[0]
		i := slices.IndexFunc(s.events, func(e policies.Event) bool { return e.Arrival >= h.Since })
		add("held_back", new(max(i, 0)), "Partition %s held the watermark back for %s from %s, and results waited for it.",
			clip(s.partitions[h.Partition]), span.Words(h.Longest), s.spell(h.Since))
	}
	if stall := run.Stall; stall.Stalled > 0 {
		add("stalled", new(len(s.events)), "%s had stalled when the events ended, and the oldest had waited %s. The median delay leaves them out.",
			text.Plural(stall.Stalled, "result"), span.Words(stall.Oldest))
	}
	if run.Delay.Median < 0 {
		add("negative_delay", nil, "The result delay is negative because some events are stamped later than they arrive. "+
			"They push the watermark past a window's end before the clock of arrivals gets there.")
	}
	return remarks
}
