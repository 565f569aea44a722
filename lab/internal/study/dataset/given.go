package dataset

import (
	"math"
	"slices"

	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// The user's own feature code is given every column of the rows and of the events.

// givenField returns the form in which it gets one. Keys and ids are text in every table, so that they join.
func (l *loader) givenField(columns *feed.Columns, name string) Field {
	texts := slices.Concat(l.o.Digits, l.o.Study.RowEntity())
	if l.o.Study.Rows != nil {
		texts = append(texts, l.o.Study.Rows.ID)
	}
	for _, log := range l.o.Study.Logs() {
		texts = append(append(texts, log.Value.EntityColumns...), log.Value.ID)
	}
	if slices.Contains(texts, name) {
		return KeyField(name)
	}
	return fieldOfKind(name, columns.KindOf(name))
}

func (l *loader) planGiven(columns *feed.Columns) {
	s := l.o.Study
	time := s.EventSources()[s.ScoredSource()].EventTime
	if s.Rows != nil {
		time = s.Rows.Time
	}
	for _, name := range l.data.Definition.Columns() {
		f := l.givenField(columns, name)
		if name == time {
			f = Field{Name: name, Use: AsTime}
		}
		if !slices.Contains(l.data.Own.Given, f) && !study.IsFrameIndex(name) {
			l.data.Own.Given = append(l.data.Own.Given, l.data.Own.add("rows", f))
		}
	}
}

func (l *loader) planGivenEvents(g *gatherer, c *collector) {
	var names []string
	for _, column := range g.feed.Log.Columns() {
		if !slices.Contains(g.source.Derive.Names(), column.Name) {
			names = append(names, column.Name)
		}
	}
	for _, name := range append(names, g.source.Derive.Names()...) {
		if name != g.source.EventTime && !study.IsFrameIndex(name) {
			f := l.givenField(g.feed.Columns, name)
			g.source.Given = append(g.source.Given, f)
			c.want(g.source.Key, f)
		}
	}
}

// Rounded names the given columns that hold whole numbers too long for a float64, such as hashed ids.
// The data must be in memory.
func (d *Data) Rounded() (names []string) {
	check := func(c Columns, fields []Field, rows int) {
		for _, f := range fields {
			long := func(v float64) bool { return math.Abs(v) >= 1<<53 && math.Abs(v) <= 1<<64 }
			if f.Use == AsNumber && c.Has(f) && slices.ContainsFunc(c.Vector(f, rows).Numbers, long) {
				names = append(names, f.Name)
			}
		}
	}
	for _, source := range d.Sources {
		for _, index := range source.Indexes {
			check(index.Shards[0].resident.Columns, source.Given, index.Shards[0].Events)
		}
	}
	if d.Rows != nil {
		check(d.Rows.Columns, d.Own.Given, len(d.Rows.Time))
	}
	return names
}

// Redefine reads the study's model, now that the user's code has named the features. texts is as [Data.FeatureTexts].
func (d *Data) Redefine(o Opener, texts [][]string) (err error) {
	if d.Definition, err = model.Define(o.Study, d.columns); err != nil {
		return err
	}
	d.FeatureTexts = texts
	for _, name := range d.Definition.Asked.Names() {
		named := func(f Field) bool { return f.Name == name }
		at := slices.IndexFunc(d.Own.Given, named)
		switch {
		case slices.ContainsFunc(d.Own.Inputs, named):
		case at < 0:
			return o.Study.Errorf("model", "%q is a saved data frame's index, so it cannot go to the model", name)
		default:
			d.Own.Inputs = append(d.Own.Inputs, d.Own.Given[at])
		}
	}
	return d.noteModel(o)
}
