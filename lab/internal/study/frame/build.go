package frame

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// A Size is how large a frame is, or is about to be.
type Size struct {
	Cutoffs  int
	Pooled   bool
	OnTime   bool // a pipeline may then change every row
	Entities []string
	Rows     []int32 // of each entity
}

// A builder makes the frames of one study.
type builder struct {
	study  *study.Study
	data   *dataset.Data
	drafts []*draft
	notes  []string
	fits   func([]Size) error
}

// A draft is a frame in the making.
type draft struct {
	*Frame
	schedule study.Schedule
	cutoffs  study.Cutoffs
	name     string // of the schedule
	test     *draft // of the same schedule; nil if this is it
}

// Build makes the rows of every schedule, and notes those that it leaves out. fits refuses frames for which there
// is no room, before they are made if their size can be told.
func Build(ctx context.Context, s *study.Study, d *dataset.Data, fits func([]Size) error) (pairs []Pair, notes []string, err error) {
	b := &builder{study: s, data: d, fits: fits}

	for _, entry := range s.Schedules {
		sc := entry.Value
		test := b.newDraft(entry.Name, ".test", sc, sc.Test)
		pair := Pair{Name: entry.Name, Schedule: sc, TestRows: test.Frame}
		if sc.Train != nil && (s.Labelled() || s.ServesTraining(sc)) {
			train := b.newDraft(entry.Name, ".train", sc, *sc.Train)
			train.test, pair.TrainRows = test, train.Frame
		}
		pairs = append(pairs, pair)
	}
	for _, step := range []func(context.Context) error{b.makeRows, b.checkRows, b.borrowColumns, b.label, b.finish} {
		if err := step(ctx); err != nil {
			return nil, nil, err
		}
	}
	return pairs, b.notes, nil
}

func (b *builder) newDraft(name, part string, sc study.Schedule, c study.Cutoffs) *draft {
	f := &Frame{study: b.study, key: "schedules." + name + part, Calendar: Calendar{Pooled: sc.Pool != nil && *sc.Pool}}
	b.drafts = append(b.drafts, &draft{Frame: f, schedule: sc, cutoffs: c, name: name})
	return b.drafts[len(b.drafts)-1]
}

// onTime reports whether the draft's rows are served, and as of some moment before their cutoffs.
func (d *draft) onTime() bool {
	sc := d.schedule
	return (d.test == nil || d.study.ServesTraining(sc)) && (sc.OnTime() || sc.Refresh > 0)
}

func (b *builder) checkRows(context.Context) error {
	for _, d := range b.drafts {
		rows, log := b.data.Rows, b.data.Sources[b.study.ScoredSource()].Report.Log
		switch {
		case d.Len() > 0:
		case rows == nil:
			return b.study.Errorf(d.key, "it has no rows, as the log's events run from %s to %s: move from and to into that span",
				span.Stamp(log.From.UnixMicro()), span.Stamp(log.To.UnixMicro()))
		case len(rows.Time) == 0:
			return b.study.Errorf("rows", "%s has no rows: check that it is the whole table", rows.Name)
		default:
			return b.study.Errorf(d.key, "it picks no row of %s, whose times run from %s to %s: move from and to, or leave out every",
				rows.Name, span.Stamp(slices.Min(rows.Time)), span.Stamp(slices.Max(rows.Time)))
		}
	}
	return nil
}

// borrowColumns takes the columns that rows still lack from their entity's last event before the cutoff.
func (b *builder) borrowColumns(ctx context.Context) error {
	lacking := func(d *draft) []dataset.Field { return slices.DeleteFunc(slices.Clone(b.data.Own.All), d.Columns.Has) }
	drafts := slices.DeleteFunc(slices.Clone(b.drafts), func(d *draft) bool { return len(lacking(d)) == 0 })
	if len(drafts) == 0 {
		return nil
	}
	stacks, at := make([]*dataset.Stack, len(drafts)), make([][]int32, len(drafts)) // each row's place in its stack, or −1
	for k, d := range drafts {
		stacks[k], at[k] = b.data.Scored.NewStack(lacking(d)), slices.Repeat([]int32{-1}, d.Len())
	}
	err := lendWalk.Over(ctx, b.data.Scored, func(shard *dataset.Shard) (asks []loanAsk) {
		for _, d := range drafts {
			asks = append(asks, loanAsk{d.Requests(study.Lookup{Ours: b.study.RowEntity()}, shard), lacking(d)})
		}
		return asks
	}, func(loans []loan) {
		for k, l := range loans {
			for i, row := range l.Rows {
				at[k][row] = int32(stacks[k].Len() + i)
			}
			stacks[k].Add(l.Values)
		}
	})
	for k, d := range drafts {
		d.Columns = d.Columns.With(stacks[k].Columns(b.data.Scored.Source).Pick(at[k]))
	}
	return err
}

func (b *builder) finish(context.Context) error {
	var sizes []Size
	for _, d := range b.drafts {
		d.findCutoffs()
		// A table whose rows hardly share their times is like scoring each event.
		const rowsPerCutoff = 30
		if d.schedule.Pool == nil {
			d.Pooled = d.schedule.AtEvents() || b.data.Rows != nil && !d.cutoffs.Stepped() && d.Len() < rowsPerCutoff*len(d.Cutoffs)
		}
		if d.test != nil {
			d.Pooled = true
			if err := b.checkTraining(d); err != nil {
				return err
			}
		}
		d.findPeriods()
		d.Furnish(b.data)
		size := Size{Cutoffs: len(d.Cutoffs), Pooled: d.Pooled, OnTime: d.onTime(), Entities: d.Entities, Rows: make([]int32, len(d.Entities))}
		for _, entity := range d.Entity {
			size.Rows[entity]++
		}
		sizes = append(sizes, size)
	}
	return b.fits(sizes)
}

// Furnish gives the rows all that the data says a model needs of them, besides their features.
func (f *Frame) Furnish(d *dataset.Data) {
	f.Inputs, f.Own, f.Texts = f.ForModel(d.Own.Inputs), f.ForModel(d.Own.Read), d.FeatureTexts
}

// ForModel returns some of the rows' own columns.
func (f *Frame) ForModel(fields []dataset.Field) (columns []model.Column) {
	for _, field := range fields {
		columns = append(columns, model.Column{Name: field.Name, Vector: f.Columns.Vector(field, f.Len())})
	}
	return columns
}

// checkTraining makes sure that a model could have been trained before it is tested.
func (b *builder) checkTraining(train *draft) error {
	label := cmp.Or(b.study.Label, &study.Label{})
	last, first := train.Cutoffs[len(train.Cutoffs)-1], train.test.Cutoffs[0]
	if reach := span.Add(last, label.Within.Micros()); reach > first || last >= first {
		return b.study.Errorf(train.key, "its labels reach %s, into the test period that starts at %s, so the model would learn the answers: end training before %s, or start testing later",
			span.Stamp(reach), span.Stamp(first), span.Stamp(first-label.Within.Micros()))
	}
	return nil
}

func (b *builder) notef(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}
