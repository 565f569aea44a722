package report

import (
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

// rowAccounts returns what a join or a deduplication read, and what it sent.
func (r replayView) rowAccounts(j results.Replayed) []page.Table {
	run := j.Rows()
	read, all := grid.Table{Header: []string{"events", "count", "share"}}, run.Events+r.Untimed+r.Unreadable
	addShare(&read, "taken", run.Events-run.Dropped, all, grid.Plain)
	addShare(&read, "dropped", run.Dropped, all, grid.Bad)
	if r.Untimed > 0 {
		addShare(&read, "without a time", r.Untimed, all, grid.Warn)
	}
	if r.Unreadable > 0 {
		addShare(&read, "unreadable", r.Unreadable, all, grid.Warn)
	}
	addShare(&read, "all", all, all, grid.Strong)

	sent := grid.Table{Header: []string{"rows", "count", "share"}}
	add := func(name string, n int64, tone grid.Tone) { addShare(&sent, name, n, run.BatchRows, tone) }
	add("sent by a batch job", run.BatchRows, grid.Plain)
	add("sent by this job", run.Rows, grid.Plain)
	if join := j.Join; join != nil {
		add("pairs missed", join.PairsMissed, grid.Bad)
		if j.Job.Join.Kind == policies.LeftJoin {
			add("padded", join.Padded, grid.Plain)
			add("padded although a partner exists", join.WronglyPadded, grid.Bad)
			add("left rows that vanish", join.Vanished, grid.Bad)
		}
	} else {
		add("repeats let through", j.Dedup.RepeatsSent, grid.Bad)
		add("first copies lost", j.Dedup.FirstsLost, grid.Bad)
		add("ids never sent", j.Dedup.Absent, grid.Bad)
	}
	if run.Stall.Stalled > 0 {
		add("stalled", run.Stall.Stalled, grid.Warn)
	}
	sent.Add(grid.Text("held at once, at most"), grid.Count(run.PeakState))
	return []page.Table{{Title: "Every event", Table: read}, {Title: "The output, beside a batch job's", Table: sent}}
}

// addShare adds a row with a count and its share of all. A count of 0 has no tone.
func addShare(t *grid.Table, name string, n, all int64, tone grid.Tone) {
	if n == 0 {
		tone = grid.Plain
	}
	t.Add(grid.Text(name).In(tone), grid.Count(n).In(tone), grid.Percent(shareOf(n, all)).In(tone))
}
