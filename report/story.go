package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/results"
)

// storyLength is the count of one key's events past which those that every
// pipeline had are left out, but for the newest. It is also the most of the
// others that are shown.
const storyLength = 30

// Story prints one entity's events, which pipelines had each, and its row under each pipeline.
func (t Terminal) Story(story *results.Story) error {
	return t.print(func(s *grid.Screen) {
		entity := "Entity " + story.Entity
		if story.Entity == "" {
			entity = "The series"
		}
		s.Heading(fmt.Sprintf("%s at %s", entity, storyTime(story.Cutoff)))
		about := fmt.Sprintf("schedule %s, %s, seed %d", story.Schedule, delaysTitle(story.Delays, story.Simulated), story.Seed)
		if !math.IsNaN(story.Label) {
			about += ", label " + text.Number(story.Label, 6)
		}
		s.Line(grid.Faint, about)

		s.Heading("Its events")
		shown, had, missed := shorten(story.Events)
		s.Table(storyEvents(story.Pipelines, shown))
		if had > 0 {
			s.Line(grid.Faint, fmt.Sprintf("Every pipeline also had %s; --json lists them all.", text.Plural(had, "other event")))
		}
		if missed > 0 {
			s.Line(grid.Faint, fmt.Sprintf("Some pipelines also lacked %s; --json lists them all.", text.Plural(missed, "older event")))
		}
		if slices.ContainsFunc(shown, func(e results.StoryEvent) bool { return e.Void }) {
			s.Line(grid.Faint, "A void version is one that the truth does not count: it is replaced, it deletes its event, or it was made after the cutoff.")
		}
		s.Heading("Its row")
		s.Table(storyRows(story))
		if slices.ContainsFunc(story.Pipelines, func(p results.StoryRow) bool { return p.HasRow && p.Differs }) {
			s.Line(grid.Faint, "* differs from the truth")
		}
	})
}

// shorten returns the events to show. It counts those left out that every pipeline had, and the others.
func shorten(events []results.StoryEvent) (shown []results.StoryEvent, had, missed int) {
	type trail struct{ source, key string }
	all, newer, newerMissed := map[trail]int{}, map[trail]int{}, map[trail]int{}
	for _, e := range events {
		all[trail{e.Source, e.Key}]++
	}
	for _, e := range slices.Backward(events) {
		of, wrong := trail{e.Source, e.Key}, slices.Contains(e.Had, e.Void)
		switch {
		case wrong && newerMissed[of] >= storyLength:
			missed += e.Count
		case !wrong && all[of] > storyLength && newer[of] >= storyLength/3:
			had += e.Count
		default:
			shown = append(shown, e)
		}
		newer[of]++
		if wrong {
			newerMissed[of]++
		}
	}
	slices.Reverse(shown)
	return shown, had, missed
}

func storyEvents(pipelines []results.StoryRow, events []results.StoryEvent) grid.Table {
	t := grid.Table{Header: []string{"source", "key", "row", "unit", "events", "event time", "stamped", "arrival", "delay", "missing from"}}
	grouped := slices.ContainsFunc(events, func(e results.StoryEvent) bool { return e.Count > 1 })
	for _, e := range events {
		var count, stamp grid.Cell
		if grouped {
			count = grid.Count(e.Count)
		}
		if !e.Stamp.Equal(e.Time) {
			stamp = grid.Text(storyTime(e.Stamp))
		}
		arrival := grid.Text("never")
		if !e.Arrival.IsZero() {
			arrival = grid.Text(storyTime(e.Arrival))
		}
		t.Add(grid.Text(e.Source), grid.Text(e.Key), grid.Value(fmt.Sprint(e.Row), float64(e.Row)), grid.Text(e.Unit), count,
			grid.Text(storyTime(e.Time)), stamp, arrival, grid.Seconds(e.DelayS()), missingFrom(pipelines, e))
	}
	return t
}

// storyTime keeps milliseconds, and drops the finer digits of a drawn delay.
func storyTime(t time.Time) string { return span.Stamp(t.Truncate(time.Millisecond).UnixMicro()) }

// missingFrom names the pipelines that lacked an event, or that counted a void version.
func missingFrom(pipelines []results.StoryRow, e results.StoryEvent) grid.Cell {
	wrong := pipelinesWhere(pipelines, e.Had, e.Void)
	switch {
	case e.Void && wrong == "":
		return grid.Text("void").In(grid.Faint)
	case e.Void:
		return grid.Text("void, but counted by " + wrong).In(grid.Bad)
	case wrong == "":
		return grid.Text("none").In(grid.Faint)
	}
	return grid.Text(wrong).In(grid.Bad)
}

// pipelinesWhere names those with a value in had, joining neighbouring watermarks: "kept 0 to 1 h; dropped 0".
func pipelinesWhere(pipelines []results.StoryRow, had []bool, value bool) string {
	var parts []string
	for i := 0; i < min(len(pipelines), len(had)); i++ {
		if had[i] != value {
			continue
		}
		first := pipelines[i]
		for i+1 < min(len(pipelines), len(had)) && had[i+1] == value && pipelines[i+1].Policy == first.Policy {
			i++
		}
		part := first.Policy + " " + span.Exact(first.Watermark)
		if last := pipelines[i].Watermark; last != first.Watermark {
			part += " to " + span.Exact(last)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func storyRows(story *results.Story) grid.Table {
	t := grid.Table{Header: slices.Concat([]string{"policy", "watermark", "row"}, story.Features, []string{"score", "rank of " + text.Count(story.Rows)})}
	add := func(r results.StoryRow, cells ...grid.Cell) {
		for i := range story.Features {
			cells = append(cells, storyValue(r, story.Truth, i))
		}
		t.Add(append(cells, grid.Value(text.Number(r.Score, 4), r.Score), rankCell(r.Rank))...)
	}
	add(story.Truth, grid.Text("truth").In(grid.Strong), grid.Cell{}, grid.Cell{})
	for _, p := range story.Pipelines {
		state := grid.Text("right").In(grid.Good)
		if !p.HasRow {
			state = grid.Text("no row").In(grid.Bad)
		} else if p.Differs {
			state = grid.Text("differs").In(grid.Bad)
		}
		add(p, grid.Text(p.Policy), settingCell(p.Watermark), state)
	}
	return t
}

func storyValue(r, truth results.StoryRow, i int) grid.Cell {
	if i >= min(len(r.Values), len(truth.Values)) {
		return grid.Cell{}
	}
	x, want := r.Values[i], truth.Values[i]
	cell := grid.Cell{Text: cmp.Or(text.Number(x, 6), "NaN"), Numeric: true}
	same := cmp.Compare(x, want) == 0
	if i < min(len(r.Texts), len(truth.Texts)) && r.Texts[i]+truth.Texts[i] != "" {
		cell.Text, same = cmp.Or(r.Texts[i], "null"), r.Texts[i] == truth.Texts[i]
	}
	if r.HasRow && r.Differs && !same {
		cell.Text, cell.Tone = "*"+cell.Text, grid.Bad
	}
	return cell
}

func rankCell(rank int) grid.Cell {
	if rank == 0 {
		return grid.Cell{}
	}
	return grid.Count(rank)
}

// Hurt prints the entities whose rows were served worst.
func (t Terminal) Hurt(hurt []results.Hurt) error {
	return t.print(func(s *grid.Screen) {
		if len(hurt) == 0 {
			s.Line(grid.Plain, "No entity was hurt: every pipeline served every row as the truth has it.")
			return
		}
		table := grid.Table{Header: []string{"entity", "cutoff", "policy", "watermark", "events missing", "features wrong", "true score", "score", "true rank", "rank"}}
		var settings []string
		for _, h := range hurt {
			settings = append(settings, fmt.Sprintf("schedule %s, %s", h.Schedule, delaysTitle(h.Delays, h.Simulated)))
			wrong := grid.Count(h.FeaturesDiffer)
			if h.NoRow {
				wrong = grid.Value("no row", math.MaxInt).In(grid.Bad)
			}
			table.Add(grid.Text(h.Entity), grid.Text(storyTime(h.Cutoff)), grid.Text(h.Policy), settingCell(h.Watermark), grid.Count(h.MissingEvents), wrong,
				grid.Value(text.Number(h.TrueScore, 4), h.TrueScore), grid.Value(text.Number(h.Score, 4), h.Score), rankCell(h.TrueRank), rankCell(h.Rank))
		}
		heading := "Hurt most: " + settings[0]
		if len(slices.Compact(slices.Clone(settings))) > 1 {
			heading, table.Header = "Hurt most", append(table.Header, "where")
			for i := range table.Rows {
				table.Rows[i] = append(table.Rows[i], grid.Text(settings[i]))
			}
		}
		s.Heading(heading)
		s.Table(table)
	})
}
