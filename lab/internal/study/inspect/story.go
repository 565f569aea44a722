package inspect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/results"
)

// Story follows one entity through every pipeline of one schedule and delay model.
func Story(ctx context.Context, r *runner.Runner, run *results.Run, id string, f Focus) (*results.Story, error) {
	in, err := resolve(r, run, f)
	if err != nil {
		return nil, err
	}
	sc, rows, err := findRows(r, id, in)
	if err != nil {
		return nil, err
	}
	// Which of the rows to tell of is known only at the end.
	truths, served := make([]results.StoryRow, len(rows)), make([][]results.StoryRow, len(rows))
	t, delays := sc.Test, in.delays[0]
	err = visit(ctx, r, tour{schedule: sc, delays: in.delays[:1], seed: f.Seed}, func(v view) error {
		if served[0] == nil {
			ranks := places(t, v.trueScores)
			for k, row := range rows {
				truths[k] = results.StoryRow{HasRow: t.HasRow[row], Score: at(v.trueScores, row), Rank: placeOf(ranks, row)}
				truths[k].Values, truths[k].Texts = spellTexts(t, t.Row(row))
			}
		}
		ranks := places(t, v.scores)
		for k, row := range rows {
			told := results.StoryRow{Policy: v.pipeline.Policy, Watermark: v.pipeline.Watermark, Score: at(v.scores, row), Rank: placeOf(ranks, row)}
			told.Values, told.HasRow, told.Differs = asServed(t, v.changed, row)
			told.Values, told.Texts = spellTexts(t, told.Values)
			served[k] = append(served[k], told)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	k := mostChanged(truths, served, run.Method, sc.Name)
	row := rows[k]
	story := &results.Story{
		Entity: id, Schedule: sc.Name, Delays: r.Study.Delays[delays].Name, Simulated: r.Study.InventedAt(delays), Seed: f.Seed,
		Cutoff: time.UnixMicro(t.Time[row]).UTC(), Label: at(t.Label, row), Rows: t.Len(),
		Features: r.Study.Features.Names(), Truth: truths[k], Pipelines: served[k],
	}
	if !t.Pooled {
		story.Rows = t.Periods.Rows[t.Period(row)]
	}
	return story, addEvents(ctx, r, story, sc, row, world.ID{Delays: delays, Seed: f.Seed})
}

// spellTexts returns a copy of a row's values, in which texts take the place of their codes.
func spellTexts(t *serve.Table, row []float64) (values []float64, texts []string) {
	values = slices.Clone(row)
	for k, names := range t.Texts {
		if names != nil && texts == nil {
			texts = make([]string, len(row))
		}
		if names != nil && !math.IsNaN(row[k]) {
			values[k], texts[k] = math.NaN(), names[int(row[k])]
		}
	}
	return values, texts
}

// mostChanged returns the row whose decision and rank change most. Of several, or with no model, it is the latest of those that differ in the most pipelines.
func mostChanged(truths []results.StoryRow, served [][]results.StoryRow, m results.Method, schedule string) (best int) {
	var most results.Hurt
	mostDiffer := 0
	for k, pipelines := range served {
		var worst results.Hurt
		differ := 0
		for _, row := range pipelines {
			if row.Differs && m.Deployed.Takes(row.Policy, row.Watermark) {
				h := results.Hurt{Flips: m.Flips(schedule, truths[k].Score, row.Score), TrueRank: truths[k].Rank, Rank: row.Rank}
				worst, differ = slices.MinFunc([]results.Hurt{worst, h}, worse), differ+1
			}
		}
		if cmp.Or(worse(most, worst), differ-mostDiffer) >= 0 {
			best, most, mostDiffer = k, worst, differ
		}
	}
	return best
}

// findRows returns the entity's rows that fit the focus, in the first schedule that has any.
func findRows(r *runner.Runner, id string, in focus) (*serve.Schedule, []int32, error) {
	entities := in.schedules[0].Test.Entities
	entity := int32(slices.Index(entities, id))
	if entity < 0 && len(r.Study.RowEntity()) == 0 {
		return nil, nil, fmt.Errorf("the log is one series, with no entity %q: ask for the entity \"\"", id)
	} else if entity < 0 {
		return nil, nil, fmt.Errorf("the run has no entity %q: %s", id, text.Suggest(id, entities[:min(len(entities), 100_000)]))
	}
	var own []int64
	for _, sc := range in.schedules {
		var rows []int32
		first, _ := slices.BinarySearch(sc.Test.Entity, entity)
		for row := first; row < sc.Test.Len() && sc.Test.Entity[row] == entity; row++ {
			own = append(own, sc.Test.Time[row])
			if in.takes(sc.Test.Time[row]) {
				rows = append(rows, int32(row))
			}
		}
		if rows != nil {
			return sc, rows, nil
		}
	}
	if own == nil {
		return nil, nil, fmt.Errorf("%q has no test row: it has no event before a cutoff, or is not among the rows scored", id)
	}
	return nil, nil, fmt.Errorf("%q has no row at that cutoff: its rows run from %s to %s", id, span.Stamp(slices.Min(own)), span.Stamp(slices.Max(own)))
}

// addEvents lists the events behind a row, of every source and key.
func addEvents(ctx context.Context, r *runner.Runner, story *results.Story, sc *serve.Schedule, row int32, id world.ID) error {
	w, err := r.Maker.Make(ctx, id)
	if err != nil {
		return err
	}
	for _, lookup := range r.Study.Lookups() {
		name, shards := sc.Test.KeyOf(lookup, row), r.Data.Index(lookup).Shards
		shard, err := r.Maker.Load(shards[slices.IndexFunc(shards, func(s *dataset.Shard) bool { return s.Holds(name) })])
		if err != nil {
			return err
		}
		key := shard.Find(name)
		if key < 0 {
			continue
		}
		trail := trail{key: key, cutoff: sc.Test.Time[row], lookup: lookup}
		if trail.Arrived, err = r.Arrive(shard, w); err != nil {
			return err
		}
		if err := trail.follow(r.Study, sc, row); err != nil {
			return err
		}
		story.Events = append(story.Events, trail.events(r.Study, name)...)
	}
	if len(r.Study.Lookups()) > 1 {
		slices.SortStableFunc(story.Events, func(a, b results.StoryEvent) int { return cmp.Compare(a.Time.UnixMicro(), b.Time.UnixMicro()) })
	}
	return nil
}

// A trail is the events of one key that are behind a row.
type trail struct {
	*serve.Arrived
	lookup study.Lookup
	key    int32
	cutoff int64

	inclusive bool
	had       [][]bool // by pipeline, then by event
}

func (t *trail) follow(s *study.Study, sc *serve.Schedule, row int32) error {
	t.inclusive = slices.ContainsFunc(t.lookup.Features, func(k int) bool { return s.Features[k].Value.Inclusive })
	for _, policy := range sc.Policies {
		for watermark := range s.Watermarks {
			counted, err := t.Counted(sc.Schedule, policy, watermark, t.key, sc.Test.Frame, row, t.inclusive)
			if err != nil {
				return err
			}
			t.had = append(t.had, counted)
		}
	}
	return nil
}

// events gives those of one unit that travelled alike a single entry.
func (t *trail) events(s *study.Study, key string) (out []results.StoryEvent) {
	type journey struct {
		unit                 string
		time, stamp, arrival int64
		had                  string
	}
	entries, stamps := map[journey]int{}, t.Claimed()
	from, to := t.Of(t.key)
	truth, source := t.Truth(t.key), ""
	if s.Primary() == nil {
		source = t.Source.Name
	}
	key = strings.TrimSpace(strings.Join(t.lookup.Theirs, ",") + " " + key)
	if len(s.Lookups()) == 1 {
		key = ""
	}
	for i := from; i < to; i++ {
		if earliest := min(t.Time[i], stamps[i]); earliest > t.cutoff || earliest == t.cutoff && !t.inclusive || t.Copy(i) {
			continue
		}
		event := results.StoryEvent{Row: t.Row[i], Unit: t.UnitName(i), Count: 1, Time: time.UnixMicro(t.Time[i]).UTC(), Stamp: time.UnixMicro(stamps[i]).UTC()}
		event.Source, event.Key = source, key
		event.Void = truth.First != nil && truth.First[i-from] > t.cutoff || truth.Until != nil && truth.Until[i-from] <= t.cutoff
		if t.At[i] != span.Never {
			event.Arrival = time.UnixMicro(t.At[i]).UTC()
		}
		for _, counted := range t.had {
			event.Had = append(event.Had, counted[i-from])
		}
		j := journey{event.Unit, t.Time[i], stamps[i], t.At[i], fmt.Sprint(event.Void, event.Had)}
		if at, ok := entries[j]; ok && j.unit != "" {
			out[at].Count++
		} else {
			entries[j], out = len(out), append(out, event)
		}
	}
	return out
}
