package timeline

import "github.com/latelab/latelab/internal/span"

// Append adds the timeline of the feed's next span, which a recorder of its own has made.
// arrival and turn are those of that span's first event; the arrival is Never if it has none.
func (t *Timeline) Append(next Timeline, arrival, turn int64) {
	last := len(t.Stages) - 1
	for k := last; t.Stages[k].Arrival == span.Never; k-- {
		t.Stages[k].Arrival, t.Stages[k].Turn = arrival, turn
	}
	// The next span's first stage stands for the last of this one.
	for _, stage := range next.Stages[1:] {
		if stage.At == span.Always {
			stage.At, stage.Closed = t.Stages[last].At, t.Stages[last].Closed
		}
		t.Stages = append(t.Stages, stage)
	}
	for task, closings := range next.Tasks {
		for _, c := range closings[1:] {
			t.Tasks[task] = append(t.Tasks[task], Closing{last + c.Stage, c.Closed})
		}
	}
}
