package serve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/expression"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// maxComparisons is how many pairs of a row and an event one key may give a where: some minutes of work.
const maxComparisons = 1_000_000_000

// withFilters returns the lookup's features, with a filter for each whose where
// names the scored row. own holds the columns of the table's rows.
func (t *table) withFilters(s *study.Study, own []model.Column) ([]features.Feature, error) {
	all := slices.Clone(t.features)
	for k, place := range t.Features {
		f := s.Features[place]
		where := f.Value.RowWhere()
		if where == nil {
			continue
		}
		c, err := newComparison(where, t.events.Events, own, s.Zone())
		if err = cmp.Or(err, t.checkComparisons(f.Value)); err != nil {
			return nil, s.Errorf("features."+f.Name+".where", "%w", err)
		}
		all[k].NewFilter = c.newFilter
	}
	return all, nil
}

func (t *table) checkComparisons(f study.Feature) error {
	for key := range t.keys() {
		from, to := t.events.Of(key)
		times, pairs := t.events.Time[from:to], int64(0)
		for _, cutoff := range t.time[t.start[key]:t.start[key+1]] {
			end := span.Add(cutoff, -f.Ago.Micros())
			if pairs += int64(span.Search(times, end)); f.Over > 0 {
				pairs -= int64(span.Search(times, span.Add(end, -f.Over.Micros())))
			}
		}
		if pairs > maxComparisons {
			return fmt.Errorf("it compares each row with every event in its window, which for the key %q is %s times, past the limit of %s: give the feature a shorter over",
				t.events.Key.Names[key], text.Count(pairs), text.Count(maxComparisons))
		}
	}
	return nil
}

// A comparison is a where over the columns of an event and of a row.
type comparison struct {
	program *expression.Program
	columns []model.Column // for each of its names
	ofRow   []bool
}

func newComparison(where *expression.Expression, events *dataset.Events, own []model.Column, zone *time.Location) (c comparison, err error) {
	var kinds []eventlog.Kind
	for k, name := range where.Names {
		name, ofRow := strings.CutPrefix(name, expression.OfRow)
		if ofRow {
			c.columns = append(c.columns, own[slices.IndexFunc(own, func(c model.Column) bool { return c.Name == name })])
		} else {
			c.columns = append(c.columns, events.Column(name))
		}
		c.ofRow, kinds = append(c.ofRow, ofRow), append(kinds, c.columns[k].Kind)
	}
	if c.program, err = where.Compile(kinds, zone); err == nil && !c.program.Condition() {
		err = errors.New("it must be true or false, as in amount > row.amount")
	}
	return c, err
}

func (c comparison) newFilter() features.Filter {
	var (
		rows  []int32
		holds []float64
		args  = make([]*expression.Vector, len(c.columns))
	)
	return func(row int32, events []int32, keep []bool) {
		if len(events) == 0 {
			return
		}
		rows, holds = rows[:0], slices.Grow(holds[:0], len(events))[:len(events)]
		for range events {
			rows = append(rows, row)
		}
		for k := range c.columns {
			index := events
			if c.ofRow[k] {
				index = rows
			}
			args[k] = new(c.columns[k].Pick(index).Vector)
		}
		c.program.Numbers(args, holds)
		for k, value := range holds {
			keep[k] = value == 1
		}
	}
}
