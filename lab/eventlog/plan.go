package eventlog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// A reading is how one wanted column is converted. It is settled before the
// scan starts, so that no value depends on which core meets it.
type reading struct {
	Column
	habits
	zone       *time.Location // nil for UTC
	wall       bool           // counts and times in UTC are a wall clock in the zone too
	statedUnit bool
	relative   bool // the times are small numbers, counted from some start
	origin     source.Origin

	// For Text and Exact.
	wordsAreNull bool // any word for null is one, quoted or not
	keepNA       bool // NA is a code among others like it
	isNumber     bool // spell decimal commas and thousands marks away
	pointZero    bool // 13085.0 is the id 13085
	holdsTimes   bool
}

// A plan is what a scan asks of the files, and how it converts the answer.
type plan struct {
	lens     *source.Lens
	readings []reading
	remarks  []source.Cases
	shown    evidence // by all the columns, for one that shows nothing itself
}

func (l *Log) plan(ctx context.Context, want []Column) (*plan, error) {
	want = slices.Clone(want)
	for i, w := range want {
		column, err := l.Find(w.Name)
		if err != nil {
			return nil, err
		}
		if want[i].Name = column.Name; w.Kind < Text || w.Kind > Exact {
			return nil, fmt.Errorf("column %q cannot be read as %v", w.Name, w.Kind)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range want {
		if err := l.settle(ctx, c); err != nil {
			return nil, err
		}
	}
	p := &plan{remarks: slices.Clone(l.set.Remarks)}
	for _, s := range l.surveys {
		if s.holdsValues() {
			p.shown.add(s.evidence)
		}
	}
	views, needed := make([]*source.View, len(want)), make([]bool, len(want))
	for i, c := range want {
		r, err := l.reading(c, p)
		if err != nil {
			return nil, err
		}
		p.readings = append(p.readings, r)
		views[i], needed[i] = l.surveys[c.Name].view, c.Kind != Exact
	}
	p.lens = source.NewLens(views, needed)
	p.lens.Request.Whole = len(p.lens.Request.Names) == len(l.names)
	return p, nil
}

func (l *Log) reading(c Column, p *plan) (reading, error) {
	s := l.surveys[c.Name]
	r := reading{Column: c, habits: l.stated, origin: s.origin, statedUnit: l.stated.unit != cell.AnyUnit}
	zone, wall := l.options.TimeZone, c.Kind == Time && l.options.EventTimeZone != nil && slices.Contains(l.events, c.Name)
	if wall {
		zone = l.options.EventTimeZone
	} else if c.Name == captureTime {
		zone = nil
	}
	if zone != nil && zone.String() != "UTC" {
		r.zone, r.wall = zone, wall
	}
	r.mark, r.order = cmp.Or(r.mark, s.mark(), p.shown.mark()), cmp.Or(r.order, s.order(), p.shown.order())
	switch c.Kind {
	case Text:
		r.wordsAreNull, r.keepNA = s.holdsValues(), 2*s.codes > s.values
		r.isNumber, r.pointZero = s.kind == Number && r.mark != 0, s.pointZero > 0 && s.pointZero == s.values
	case Exact:
		r.wordsAreNull, r.keepNA, r.holdsTimes = s.holdsValues(), 2*s.codes > s.values, s.kind == Time
		// What is written has decimal points, among which 1.234 would change its meaning.
		r.isNumber = s.kind == Number && r.mark == ',' && (s.origin == source.Semicolons || l.stated.mark == ',')
	case Time:
		return r, l.settleUnit(&r, s, p)
	}
	return r, nil
}

// settle reads on through a column whose first values could all be read in
// two ways, until one value shows which is meant.
func (l *Log) settle(ctx context.Context, c Column) error {
	s := l.surveys[c.Name]
	mark := l.stated.mark == 0 && (c.Kind != Text && c.Kind != Exact || s.kind == Number)
	order := l.stated.order == cell.AnyOrder && (c.Kind == Time || c.Kind == Exact && s.kind == Time)
	open := func() bool {
		return mark && s.eitherMark > 0 && s.mark() == 0 || order && s.eitherOrder > 0 && s.order() == cell.AnyOrder
	}
	see := func(_ int, v *source.Vector, i int) {
		if v.Form == source.Bytes && v.Mark(i) != source.Digits {
			s.weigh(cell.Trim(v.Bytes(i)))
		}
	}
	for _, file := range l.set.Files {
		if !open() || s.readThrough {
			break
		}
		if err := l.eachValue(ctx, file, []string{c.Name}, see, open); err != nil {
			return err
		}
	}
	s.readThrough = s.readThrough || open()
	return l.readPastZeros(ctx, c)
}

// readPastZeros reads on through a column of times whose first values are all 0, as
// a table's snapshot leaves them, until some numbers show the unit.
func (l *Log) readPastZeros(ctx context.Context, c Column) error {
	const enough = 100
	s := l.surveys[c.Name]
	if c.Kind != Time || l.stated.unit != cell.AnyUnit || s.numbers == 0 || s.times > 0 || len(s.sizes) > 0 {
		return nil
	}
	var later survey
	see := func(_ int, v *source.Vector, i int) {
		later.values = 0 // so that it never has seen enough
		later.see(v, i)
	}
	open := func() bool { return len(later.sizes) < enough }
	for _, file := range l.set.Files {
		if !open() {
			break
		}
		if err := l.eachValue(ctx, file, []string{c.Name}, see, open); err != nil {
			return err
		}
	}
	if s.sizes = slices.Sorted(slices.Values(later.sizes)); len(s.sizes) == 0 {
		s.sizes = []float64{0} // any unit will do
	}
	return nil
}

func (l *Log) settleUnit(r *reading, s *survey, p *plan) error {
	small := len(s.sizes) == 0 || s.sizes[len(s.sizes)/2] < 1e8
	r.relative = s.numbers > 0 && (small || r.statedUnit && !isRecent(s.sizes[0]) && !isRecent(s.sizes[len(s.sizes)/10]))
	if !r.statedUnit && s.times > s.numbers && s.origin == source.Sheet {
		r.unit = cell.SheetDays // of a cell that has lost its date format
	}
	if r.statedUnit || len(s.sizes) == 0 || s.times > s.numbers {
		return nil
	}
	var sure bool
	if r.unit, sure = s.unit(); !sure {
		return fmt.Errorf("%s: column %q holds numbers such as %v, which could be a spreadsheet's days or seconds; say which with %s, or with s for excel",
			l.name, r.Name, s.sizes[0], source.Way("epoch_unit", "excel"))
	}
	note := fmt.Sprintf("column %q was read as %v since 1970; --epoch-unit or log.epoch_unit overrules that", r.Name, r.unit)
	if r.unit == cell.Compact {
		note = fmt.Sprintf("column %q was read as dates of the form YYYYMMDD; --epoch-unit or log.epoch_unit overrules that", r.Name)
	}
	p.remarks = source.Merge(p.remarks, source.Noted("", "", "%s", note))
	return nil
}
