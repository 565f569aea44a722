package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// A rowKey is what joins a row: its id, or else its entity and time.
type rowKey struct {
	name string
	time int64
}

// A group is the rows of the study and of the table that have one key.
type group struct{ ours, their []int32 }

// A match joins the table to one schedule, by one kind of key.
type match struct {
	sc     *serve.Schedule
	ids    *dataset.Texts // of the schedule's rows; nil to join by entity and time
	groups []group        // that have rows on both sides
	strays []int32        // the table's rows that are in none

	ours, their []int32 // pairs, by rising rows of the schedule
	repeats     int     // the table's rows that only say again what another does
	disputed    []int32 // one of the table's rows for each key whose repeats disagree
}

func (m *match) ourKey(row int) rowKey {
	if m.ids != nil {
		return rowKey{name: m.ids.At(row)}
	}
	return rowKey{m.sc.Test.Entities[m.sc.Test.Entity[row]], m.sc.Test.Time[row]}
}

func (m *match) theirKey(t *table, row int) rowKey {
	if m.ids != nil {
		return rowKey{name: t.ids.At(row)}
	}
	return rowKey{t.entities.At(row), t.times[row]}
}

func (m *match) describe(k rowKey) string {
	switch {
	case m.ids != nil:
		return fmt.Sprintf("%q", k.name)
	case k.time == eventlog.NoTime:
		return fmt.Sprintf("%q with no time", k.name)
	}
	return fmt.Sprintf("%q at %s", k.name, span.Stamp(k.time))
}

func newMatch(t *table, sc *serve.Schedule, ids *dataset.Texts) match {
	m, places := match{sc: sc, ids: ids}, map[rowKey]int{}
	for row := range sc.Test.Len() {
		key := m.ourKey(row)
		at, known := places[key]
		if !known {
			at, places[key], m.groups = len(m.groups), len(m.groups), append(m.groups, group{})
		}
		m.groups[at].ours = append(m.groups[at].ours, int32(row))
	}
	if ids != nil {
		delete(places, rowKey{})
	}
	for row := range t.rows {
		if at, found := places[m.theirKey(t, row)]; found {
			m.groups[at].their = append(m.groups[at].their, int32(row))
		} else {
			m.strays = append(m.strays, int32(row))
		}
	}
	m.groups = slices.DeleteFunc(m.groups, func(g group) bool { return g.their == nil })
	return m
}

// join finds the schedule and the key by which most of the table's rows find a partner. Ids win a tie.
func (a *auditor) join(ctx context.Context, r *runner.Runner, t *table) (best match, err error) {
	try := func(sc *serve.Schedule, ids *dataset.Texts) {
		if best.sc != nil && len(best.strays) == 0 {
			return
		}
		if m := newMatch(t, sc, ids); best.sc == nil || len(m.strays) < len(best.strays) {
			best = m
		}
	}
	asked, names := a.Options.Schedule, r.Study.Schedules.Names()
	if asked != "" && !slices.Contains(names, asked) {
		return best, fmt.Errorf("the study has no schedule %q: %s", asked, text.Suggest(asked, names))
	}
	for _, sc := range r.Schedules {
		if ids := idsOf(r.Study, sc); (asked == "" || asked == sc.Name) && ids != nil && t.ids != nil {
			try(sc, ids)
		}
		if (asked == "" || asked == sc.Name) && t.entities != nil {
			try(sc, nil)
		}
	}
	switch {
	case best.sc == nil:
		return best, fmt.Errorf("the rows of %s have no id: give %s the entity and the time", asked, t.name)
	case len(best.groups) == 0:
		return best, fmt.Errorf("no row of %s is a test row of the study. Its first is %s, and the study's is %s: check their spelling, and the time zone",
			t.name, best.describe(best.theirKey(t, 0)), best.describe(best.ourKey(0)))
	case slices.ContainsFunc(best.groups, func(g group) bool { return len(g.ours) > 1 }):
		supply, err := r.Serve(ctx, []world.ID{a.world}, serve.Order{}) // for the true rows, which tell partners apart
		if err != nil {
			return best, err
		}
		supply.Close()
	}
	a.pair(t, &best)
	return best, nil
}

// pair gives each of the schedule's rows its partner. It leaves out a key whose repeats disagree.
func (a *auditor) pair(t *table, m *match) {
	for _, g := range m.groups {
		their := g.their
		if len(their) > len(g.ours) {
			if their = a.withoutRepeats(t, g); their == nil {
				m.disputed = append(m.disputed, g.their[0])
				continue
			}
			m.repeats += len(g.their) - len(their)
		}
		for _, row := range their {
			k := a.likest(t, row, m.sc.Test, g.ours)
			m.ours, m.their = append(m.ours, g.ours[k]), append(m.their, row)
			g.ours[k], g.ours = g.ours[0], g.ours[1:]
		}
	}
	order := rank.Order(len(m.ours), func(i int) uint64 { return uint64(m.ours[i]) })
	m.ours, m.their = rank.Gather(m.ours, order), rank.Gather(m.their, order)
}

// withoutRepeats returns as many of a group's logged rows as it has rows of the study, or nil if more than that differ.
func (a *auditor) withoutRepeats(t *table, g group) []int32 {
	var distinct, repeats []int32
	for _, row := range g.their {
		alike := func(other int32) bool {
			return !slices.ContainsFunc(t.values, func(values []float64) bool { return !a.same(values[row], values[other]) })
		}
		if slices.ContainsFunc(distinct, alike) {
			repeats = append(repeats, row)
		} else if distinct = append(distinct, row); len(distinct) > len(g.ours) {
			return nil
		}
	}
	return append(distinct, repeats...)[:len(g.ours)]
}

// likest returns which of the study's rows, all of one key, has most true values in common with a logged row.
func (a *auditor) likest(t *table, row int32, test *serve.Table, ours []int32) (best int) {
	const mostTried = 100
	most := -1
	for k := 0; len(ours) > 1 && k < min(len(ours), mostTried) && most < len(t.logged); k++ {
		common := 0
		for i, feature := range t.logged {
			if a.same(t.values[i][row], test.Row(ours[k])[feature]) {
				common++
			}
		}
		if common > most {
			best, most = k, common
		}
	}
	return best
}

// enoughRows would show a fault of one row in a hundred, 19 times in 20.
const enoughRows = 300

// account says what is not checked, and whether that is too much to vouch for production.
func (a *auditor) account(r *runner.Runner, t *table, m match) {
	a.Notes, a.Doubts = append(a.Notes, t.tally.Notes...), t.tally.Doubts
	a.TestRows, a.Skipped = m.sc.Test.Len(), slices.Clone(a.Skip)
	a.partial = float64(len(m.ours)) < a.MinMatch*float64(a.TestRows)
	if m.disputed != nil {
		a.cannotTell("%s has repeated rows that disagree, for %s such as %s: keep the one that the model was given",
			t.name, text.Plural(len(m.disputed), "key"), m.describe(m.theirKey(t, int(m.disputed[0]))))
	}
	if t.unlogged != nil {
		a.cannotTell("%s has no column for %s: log it, or leave it unchecked with --skip %s", t.name, text.List(t.unlogged, "or"), text.ShellWord(t.unlogged[0]))
	}
	if unread := len(t.tally.Bad); float64(unread) > (1-a.MinMatch)*float64(t.rows) {
		a.cannotTell("%s of %s could not be read", text.Plural(unread, "row"), t.name)
	}
	a.accountStrays(r.Study, t, m)
	if len(m.ours) < enoughRows && 2*len(m.ours) < a.TestRows {
		a.cannotTell("only %s of the study's %s could be checked: log at least %d, or half of them", text.Count(len(m.ours)), text.Plural(a.TestRows, "test row"), enoughRows)
	}
	if m.repeats > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("%s has %s, each counted once.", t.name, text.Plural(m.repeats, "repeated row")))
	}
}

// accountStrays tells of the rows that found no partner. A log may well run on beyond the test period.
// But if many in it are strays, or most of the table and of the study are, the keys are probably wrong.
func (a *auditor) accountStrays(s *study.Study, t *table, m match) {
	if m.strays == nil {
		return
	}
	cutoffs, log := m.sc.Test.Cutoffs, s.Primary()
	inside := slices.DeleteFunc(slices.Clone(m.strays), func(row int32) bool {
		if log != nil && t.entities != nil && !dataset.InSample(t.entities.At(int(row)), float64(log.Sample)) {
			return true
		}
		return t.times != nil && t.times[row] != eventlog.NoTime && (t.times[row] < cutoffs[0] || t.times[row] > cutoffs[len(cutoffs)-1])
	})
	joined, example := t.rows-len(m.strays), slices.Concat(inside, m.strays)[0]
	said := fmt.Sprintf("%s of the %s of %s join to no test row of %s, such as %s",
		text.Count(len(m.strays)), text.Plural(t.rows, "row"), t.name, m.sc.Name, m.describe(m.theirKey(t, int(example))))
	switch {
	case a.partial && float64(len(inside)) > (1-a.MinMatch)*float64(joined+len(inside)),
		t.times != nil && len(inside) > joined,
		len(m.strays) > joined && 2*joined < a.TestRows:
		a.cannotTell("%s: check their keys and the time zone, or take out those that the study should not have", said)
	default:
		a.Notes = append(a.Notes, said+". They are not checked.")
	}
}

// layOut puts production's values, and the columns that may place a fault, in the order of the rows.
func (a *auditor) layOut(t *table, m match, columns []string) {
	test := a.sc.Test
	a.logged, a.texts, a.production = t.logged, t.texts, make([]float64, a.Rows*test.Width)
	for k, feature := range t.logged {
		for row, i := range m.their {
			a.production[row*test.Width+feature] = t.values[k][i]
		}
	}
	for _, name := range columns {
		if name != idColumn(a.study) {
			a.traits = append(a.traits, trait{name, test.Columns.Texts(dataset.KeyField(name))})
		}
	}
	for _, c := range t.traits {
		if !slices.Contains(columns, c.name) {
			a.traits = append(a.traits, trait{c.name, &dataset.Texts{Of: rank.Gather(c.Of, m.their), Names: c.Names}})
		}
	}
}
