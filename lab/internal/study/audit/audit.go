// Package audit holds the features that production logged against those of a
// study's pipelines: it finds the nearest, and what that leaves unexplained.
//
// The steps are in table.go and join.go (which rows can be checked), compare.go (how
// they agree), rules.go, shift.go and scope.go (what is wrong, and where) and price.go.
//
// A pattern is fitted to the rows that lateness cannot explain. It is named only if it gives at
// least 3 of them, 95% of them, and 90% of their different pairs of a right and a logged value.
// The shifts in time that are tried are every half hour up to 14 hours, a few short spans, some
// whole days, one window and one step between cutoffs, either way.
//
// The pattern is then held against the rows that agree, to find where it applies. A condition
// is named if a fault that fell at random would meet it less than once in 10,000 times. The
// columns that are tried are the entity, and up to 40 each of the scored rows' and of the
// served table's, if they have at most 500 values in their first 10,000 rows. A log on standard
// input gives no columns.
package audit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/results"
)

// Options say how to hold a table of served features against a study. The zero value suits most.
type Options struct {
	// Schedule and Delays pick a part of the study. By default they are the schedule
	// that shares most rows with the table, and the logged arrivals.
	Schedule, Delays string
	// ID, or Entity and Time, name the table's columns that join it to the
	// study's rows. By default they are those that are named as the study's own.
	ID, Entity, Time string
	// Skip lists features to leave unchecked. Without it, one that the table lacks keeps the audit from passing.
	Skip []string
	// Tolerance is the relative difference within which two values agree; 0 means 1e-6.
	Tolerance float64
	// MinMatch is the share of rows in which a feature must agree; 0 means 0.99.
	MinMatch float64
}

// An auditor works on the rows that the table and the study share.
type auditor struct {
	Options
	*results.Audit
	study  *study.Study
	runner *runner.Runner // of those rows alone
	sc     *serve.Schedule
	world  world.ID

	logged     []int      // the features that the table has
	production []float64  // laid out like the true rows
	texts      [][]string // of each text feature: the study's, and then those that only the table has
	traits     []trait
	partial    bool // the table lacks some of the study's test rows

	nearest   *pipeline
	simulated []bool    // for each row: whether it is, as a whole, the true one or that of some pipeline
	low, high []float64 // for each value: the range of the true one and those of all pipelines
	seen      []bool    // for each value: whether it is one of those
}

// A trait is a column by which a fault may be placed.
type trait struct {
	name string
	*dataset.Texts
}

// Run audits a table of served features. r holds the columns that [Columns] asked for.
func Run(ctx context.Context, r *runner.Runner, columns []string, log *eventlog.Log, o Options) (*results.Audit, error) {
	a := &auditor{Options: o, Audit: &results.Audit{Name: r.Study.Name, Notes: []string{}, CannotTell: []string{}}}
	if err := a.pickDelays(r.Study); err != nil {
		return nil, err
	}
	served, err := read(ctx, r, log, o)
	if err != nil {
		return nil, err
	}
	m, err := a.join(ctx, r, served)
	if err != nil {
		return nil, err
	}
	a.account(r, served, m)
	if len(m.ours) == 0 {
		return nil, fmt.Errorf("cannot tell, as %s", a.CannotTell[0])
	}
	if err := a.narrow(ctx, r, m); err != nil {
		return nil, err
	}
	a.layOut(served, m, columns)
	for _, step := range []func(context.Context) error{a.compare, a.explain, a.price} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	a.conclude()
	return a.Audit, nil
}

// pickDelays takes the delays that were asked for, or else the logged arrivals if the study has them.
func (a *auditor) pickDelays(s *study.Study) error {
	names := s.Delays.Names()
	k := max(0, slices.IndexFunc(names, func(name string) bool { return !s.SimulatedAt(slices.Index(names, name)) }))
	if asked := a.Options.Delays; asked != "" {
		if k = slices.Index(names, asked); k < 0 {
			return fmt.Errorf("the study has no delay model %q: %s", asked, text.Suggest(asked, names))
		}
	}
	a.world, a.Audit.Delays, a.Simulated = world.ID{Delays: k}, names[k], s.InventedAt(k)
	return nil
}

// narrow makes the runner of the rows that were joined.
func (a *auditor) narrow(ctx context.Context, r *runner.Runner, m match) (err error) {
	s, pair := r.Study, m.sc.Pair
	pair.TestRows = m.sc.Test.Some(m.ours, rank.Gather(m.sc.Test.Time, m.ours))
	if labels := pair.TestRows.Label; s.Labelled() && slices.Min(labels) == slices.Max(labels) {
		s, pair = unlabelled(s, pair)
		a.cannotTell("every row that was checked has the label %v, so none shows what the model is for: log more rows", labels[0])
	}
	if a.runner, err = r.Narrow(ctx, s, pair); err == nil {
		a.study, a.sc, a.Audit.Schedule, a.Rows = a.runner.Study, a.runner.Schedules[0], pair.Name, len(m.ours)
	}
	return err
}

func (a *auditor) cannotTell(format string, args ...any) {
	a.CannotTell = append(a.CannotTell, fmt.Sprintf(format, args...))
}

// conclude gives the verdict. A fault that was found stands, however little was checked.
func (a *auditor) conclude() {
	faults, named := 0, 0
	for _, f := range a.Features {
		if f.Verdict != results.AuditMatches {
			faults++
		}
		if f.Pattern != nil {
			named++
		}
	}
	if faults > named && a.study.SimulatedAt(a.world.Delays) {
		faults = named
		a.cannotTell("the delays of %s are simulated, so the rows that differ may only have met other delays: audit a log with its arrival times", a.Audit.Delays)
	}
	switch {
	case faults > 0:
		a.Verdict = results.AuditDiffers
	case len(a.CannotTell) > 0:
		a.Verdict = results.AuditCannotTell
	default:
		a.Verdict, a.Matches = results.AuditMatches, true
	}
}

func (a *auditor) examples(feature int, rows []int32) (examples []results.AuditedExample) {
	t := a.sc.Test
	for _, row := range rank.Spread(rank.Gather(rows, rank.By(rank.Gather(t.Time, rows), nil)), 5) {
		at := a.at(row, feature)
		example := results.AuditedExample{
			Entity: t.Entities[t.Entity[row]], Cutoff: time.UnixMicro(t.Time[row]).UTC(),
			Production: a.spell(feature, a.production[at]), Nearest: a.spell(feature, a.nearest.values[at]), Truth: a.spell(feature, t.Values[at]),
		}
		if ids := idsOf(a.study, a.sc); ids != nil {
			example.ID = ids.At(int(row))
		}
		examples = append(examples, example)
	}
	return examples
}

func (a *auditor) spell(feature int, value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case a.texts[feature] != nil:
		return a.texts[feature][int(value)]
	}
	return spellNumber(text.Round(value, 7))
}

func spellNumber(x float64) string {
	if size := math.Abs(x); size > 1e15 || size < 1e-6 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
