package report

import (
	"fmt"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/results"
)

// Reordering prints what became of each event, the gaps and the hash.
func (t Terminal) Reordering(r *results.Reordering) error {
	return t.print(func(s *grid.Screen) {
		s.Line(grid.Strong, fmt.Sprintf("Put %s of %s in order.", text.Count(r.Accepted), text.Plural(r.Events+r.Unreadable, "event")))
		printDoubts(s, r.Doubts)
		s.Gap()
		table, all := grid.Table{Header: []string{"events", "count", "share"}}, r.Events+r.Unreadable
		add := func(name string, n int64) { table.Add(grid.Text(name), grid.Count(n), grid.Percent(shareOf(n, all))) }
		add("accepted", r.Accepted)
		add("rejected", r.Rejected)
		add("duplicates", r.Duplicates)
		if r.Unreadable > 0 {
			add("unreadable", r.Unreadable)
		}
		add("all", all)
		s.Table(table)
		s.Gap()
		s.Line(grid.Plain, fmt.Sprintf("Missing: %s in %s.", text.Plural(r.Missing, "sequence number"), text.Plural(r.Gaps, "gap")))
		s.Line(grid.Plain, fmt.Sprintf("Held at once, at most: %s.", text.Plural(r.PeakHeld, "event")))
		s.Line(grid.Plain, "SHA-256: "+r.Hash)
	})
}
