package dataset

import (
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// Own lists the columns of a scored row that a study uses.
type Own struct {
	Inputs []Field // go to the model
	Read   []Field // are read by expr features
	// These have no name if the study has none. The first two may be of the table of labels.
	Label, LabelArrival, ID Field
	// Weight says how much a row counts in the metric. It has no name if all count alike.
	Weight Field
	// Given go to the user's feature code, if there is any.
	Given []Field
	// All has these, the keys that features go by, and the categories.
	All []Field

	// Numbered says that the log holds the column of [Opener.Also] as numbers.
	Numbered bool

	roles map[Field]string // the study key that asks for each
}

func (o *Own) add(role string, f Field) Field {
	if _, known := o.roles[f]; !known && f.Name != "" {
		o.All, o.roles[f] = append(o.All, f), role
	}
	return f
}

// planOwn lists a row's own columns, which are among those of the rows table or else of the scored source.
func (l *loader) planOwn(columns *feed.Columns, derived []string) (err error) {
	s, own := l.o.Study, &l.data.Own
	var names []string
	for _, column := range columns.Log.Columns() {
		names = append(names, column.Name)
	}
	if l.data.Definition, err = model.Define(s, slices.Concat(names, derived)); err != nil {
		return err
	}
	own.roles = map[Field]string{}
	field := func(name string) Field { return fieldOfKind(name, columns.KindOf(name)) }
	l.planLabel()
	if s.Rows != nil {
		for _, name := range l.otherColumns(columns.Log) {
			own.Inputs = append(own.Inputs, own.add("rows", field(name)))
		}
	}
	for _, asked := range l.data.Definition.Asked {
		if f := own.add(asked.Value, field(asked.Name)); !slices.Contains(own.Inputs, f) {
			own.Inputs = append(own.Inputs, f)
		}
	}
	for _, read := range l.data.Definition.Own {
		own.Read = append(own.Read, own.add(read.Value, field(read.Name)))
	}
	if l.data.columns = slices.Concat(names, derived); s.OwnFeatures() {
		l.planGiven(columns)
	}
	for _, category := range s.Categories() {
		own.add(category.Value, TextField(category.Name))
	}
	for _, name := range l.o.Also {
		own.Numbered = own.add("", KeyField(name)).Name != "" && columns.KindOf(name) == eventlog.Number
	}
	for _, lookup := range l.o.Study.AllLookups() {
		if !s.IsEntity(lookup) {
			own.add(s.LookupKey(lookup), KeyField(lookup.Ours...))
		}
	}
	return nil
}

func (l *loader) planLabel() {
	s, own := l.o.Study, &l.data.Own
	if s.Rows != nil {
		own.ID = own.add("rows.id", KeyField(s.Rows.ID))
	} else if s.Labelled() && s.Label.ID != "" {
		scored := s.EventSources()[s.ScoredSource()]
		own.ID = own.add(scored.Key+".id", KeyField(scored.EventID()))
	}
	if !s.Labelled() {
		return
	}
	own.Weight = own.add("metric.weight", Field{Name: s.Metric.Weight})
	own.Label, own.LabelArrival = Field{Name: s.Label.Column}, Field{Name: s.Label.ArrivalTime, Use: AsTime}
	switch s.LabelKind() {
	case study.FromRows:
		own.Label = own.add("rows.label", Field{Name: s.Rows.Label})
	case study.FromEvent:
		own.add("label.column", own.Label)
	default:
		return
	}
	own.add("label.arrival_time", own.LabelArrival)
}

// otherColumns lists the columns of the rows table that go to the model without being asked for.
func (l *loader) otherColumns(table *eventlog.Log) (names []string) {
	s := l.o.Study
	var taken []string
	for _, name := range slices.Concat(s.Rows.EntityColumns, s.KeyColumns(), []string{s.Rows.Time, s.Rows.ID, s.Rows.Label}) {
		if column, err := table.Find(name); name != "" && err == nil {
			taken = append(taken, column.Name)
		}
	}
	if s.Labelled() && s.LabelKind() == study.FromRows {
		taken = append(taken, s.Label.ArrivalTime)
	}
	for _, column := range table.Columns() {
		switch {
		case slices.Contains(taken, column.Name):
		case study.IsFrameIndex(column.Name):
			l.notef("The column %q of %s is a saved data frame's index, so it does not go to the model.", column.Name, table.Name())
		default:
			names = append(names, column.Name)
		}
	}
	return names
}
