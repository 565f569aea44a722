package policies

import "fmt"

// TraceStages is [Trace] for any job. sides gives each event's log, and groupTask is as in [Hooks].
// After a join or a deduplication, an event is lost if that stage drops it, or if the windows refuse a row of it.
func TraceStages(job Job, events []Event, sides []Side, groupTask func(int32) int32, spell func(int64) string) ([]Step, Outcome, error) {
	if !job.Joins() && !job.Deduplicates() {
		steps, summary, err := Trace(job, events, spell)
		return steps, Outcome{Windows: &summary}, err
	}
	steps, log, stage := make([]Step, len(events)+1), &tracer{spell: spell}, "deduplication"
	if job.Joins() {
		stage = "join"
	}
	refusals := map[int64]Step{} // a row may reach the windows long after its event came
	r, err := job.Start(Hooks{
		GroupTask: groupTask, Result: log.sent, Pair: func(Pair) { log.step.Rows++ }, Sent: func(Sent) { log.step.Rows++ },
		Refused: func(row int64, fate Fate, watermark int64) {
			refusals[row] = Step{Fate: fate, Reason: fmt.Sprintf("the %s sent a row of it on, which the windows refused at %s %s", stage, job.Traits().markName, spell(watermark))}
		},
	})
	if err != nil {
		return nil, Outcome{}, err
	}
	if r.machine != nil {
		r.machine.log, r.machine.lane, log.machine = log, nil, r.machine
	}
	first := r.firstTracker()
	for i := range events {
		e, step := events[i], &steps[i]
		log.step = step
		if step.Fate, step.Before = r.Push(sides[i], int64(i), &e); e.Filtered {
			step.Before = first.shown(first.markOf(e.Partition))
		}
		step.After, step.Windows = first.shown(first.markOf(e.Partition)), nil
		step.Reason = first.rowReason(e, step, stage, spell)
	}
	last := &steps[len(events)]
	log.step, last.Before = last, first.shown(first.mark)
	outcome, err := r.Finish()
	last.After, last.Reason = first.ending()
	last.Windows = nil
	for row, refusal := range refusals {
		steps[row].Fate, steps[row].Reason = refusal.Fate, refusal.Reason
	}
	return steps, outcome, err
}

func (r *Runner) firstTracker() *tracker {
	if r.joiner != nil {
		return &r.joiner.tracker
	}
	return &r.dedup.tracker
}

// rowReason explains an event's fate in a join or a deduplication.
func (t *tracker) rowReason(e Event, step *Step, stage string, spell func(int64) string) string {
	at, sign := t.rules.eventTime(e.Time), "="
	switch why := t.unjudged(e, step, spell); {
	case e.Filtered:
		return t.filterReason()
	case why != "":
		return why
	case at < step.Before:
		sign = "<"
	case at > step.Before:
		sign = ">"
	}
	compared := fmt.Sprintf("event time %s %s %s %s", spell(at), sign, t.rules.markName, spell(step.Before))
	switch step.Fate {
	case AcceptedLate:
		return compared + ", but the " + stage + " still takes it"
	case Discarded:
		return compared + ", so the " + stage + " drops it"
	}
	return compared
}

func (t *tracker) filterReason() string {
	if t.rules.FilterMovesMark {
		return "the job's filter removes it, but it still moves the " + t.rules.markName
	}
	return "the job's filter removes it, before it can move the " + t.rules.markName
}

// ending returns where the end of the log leaves the watermark, and why.
func (t *tracker) ending() (watermark int64, reason string) {
	if t.rules.Endless {
		return t.shown(t.mark), "The log has ended, but " + t.rules.Title + " keeps its last windows open until newer events come."
	}
	return Never, "The log has ended, which closes every window."
}
