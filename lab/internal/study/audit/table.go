package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/runner"
)

// A table is what production logged.
type table struct {
	name string
	rows int
	// These are nil if it lacks the column.
	ids, entities *textColumn
	times         []int64

	logged   []int         // the features that it has
	values   [][]float64   // for each of those; a text is its code
	texts    [][]string    // of each text feature: the study's, and then those that only the table has
	traits   []*textColumn // its other columns of few values
	tally    eventlog.Tally
	unlogged []string // the features that it lacks, and that were not skipped
}

// A textColumn is a column of the table, read as text.
type textColumn struct {
	name  string
	place int // among the columns of a scan, or feed.None
	coder feed.Coder
	dataset.Texts
}

func (c *textColumn) add(rows *feed.Rows) {
	if c.place == feed.None {
		c.Of, c.Names = append(c.Of, make([]int32, rows.Len)...), []string{""}
		return
	}
	c.coder.Begin(&rows.Columns[c.place])
	for i := range rows.Len {
		c.Of = append(c.Of, c.coder.CodeOrEmpty(i))
	}
	c.Names = c.coder.Values()
}

func has(log *eventlog.Log, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, err := log.Find(name)
		return name == "" || err != nil
	})
}

// findKeys asks for the columns that join the table: those of the options, or those named as the
// study's own, or as an export names them. It returns their names, and the place of the time.
func (t *table) findKeys(s *study.Study, columns *feed.Columns, o Options) (names []string, time int, err error) {
	log, ownTime := columns.Log, s.EventSources()[s.ScoredSource()].EventTime
	if s.Rows != nil {
		ownTime = s.Rows.Time
	}
	id, entity, when := cmp.Or(o.ID, idColumn(s)), []string(s.RowEntity()), cmp.Or(o.Time, "cutoff")
	switch {
	case o.ID != "" && idColumn(s) == "":
		return nil, 0, fmt.Errorf("the study's rows have no id to join %s by: give it rows.id, or log.id if it scores each event", o.ID)
	case o.ID != "" || o.Entity == "" && o.Time == "" && has(log, id):
		t.ids = &textColumn{place: columns.Named("--served-id", id, eventlog.Text)}
	}
	switch {
	case o.Entity != "":
		entity = columns.Split(o.Entity)
	case !has(log, entity...):
		entity = []string{"entity"}
	}
	if o.Time == "" && has(log, ownTime) {
		when = ownTime
	}
	if time = feed.None; o.Time != "" || has(log, when) {
		time = columns.Named("--served-time", when, eventlog.Time)
	}
	if time != feed.None && o.ID == "" && (o.Entity != "" || has(log, entity...)) {
		t.entities = &textColumn{place: columns.Joined("--served-entity", entity)}
	}
	if t.ids == nil && t.entities == nil {
		return nil, 0, fmt.Errorf("%s has no columns to join it to the study's rows by: give it their id, or the entity (%s) and the time (%s); or name its own with --served-id, or --served-entity and --served-time",
			log.Name(), strings.Join(s.RowEntity(), ", "), ownTime)
	}
	return append([]string{id, when}, entity...), time, nil
}

// outcomes are columns that follow from the features, and so cannot place a fault in them.
var outcomes = []string{"score", "label", "differs", "has_row"}

func read(ctx context.Context, r *runner.Runner, log *eventlog.Log, o Options) (*table, error) {
	s, columns, t := r.Study, feed.NewColumns(log, nil), &table{name: filepath.Base(log.Name()), texts: slices.Clone(r.Data.FeatureTexts)}
	keys, time, err := t.findKeys(s, columns, o)
	if err != nil {
		return nil, err
	}
	for _, name := range o.Skip {
		if !slices.Contains(s.Features.Names(), name) {
			return nil, fmt.Errorf("the study has no feature %q to skip: %s", name, text.Suggest(name, s.Features.Names()))
		}
	}
	var features []*textColumn // only one of text is read as such
	for k, f := range s.Features {
		switch {
		case slices.Contains(o.Skip, f.Name):
		case !has(log, f.Name):
			t.unlogged = append(t.unlogged, f.Name)
		case t.texts[k] != nil:
			t.logged, features = append(t.logged, k), append(features, &textColumn{place: columns.Named("--served", f.Name, eventlog.Text)})
		default:
			t.logged, features = append(t.logged, k), append(features, &textColumn{place: columns.Named("--served", f.Name, eventlog.Number)})
		}
	}
	if t.logged == nil {
		return nil, fmt.Errorf("%s has no column named like a feature of the study: name them %s", log.Name(), text.List(s.Features.Names(), "or"))
	}
	if s.Labelled() {
		keys = append(keys, s.Label.Column)
	}
	for _, name := range categories(ctx, log, slices.Concat(keys, outcomes, s.Features.Names())) {
		t.traits = append(t.traits, &textColumn{name: name, place: columns.Named("--served", name, eventlog.Text)})
	}
	t.values = make([][]float64, len(features))
	t.tally, err = columns.Scan(ctx, func(rows *feed.Rows) error {
		t.add(rows, time, features)
		return nil
	})
	if err == nil && t.rows == 0 {
		err = fmt.Errorf("%s has no rows: check that it is the whole table", t.name)
	}
	for k, feature := range t.logged {
		if t.texts[feature] != nil {
			t.values[k] = rank.Gather(t.adoptTexts(feature, features[k].Names), features[k].Of)
		}
	}
	return t, err
}

func (t *table) add(rows *feed.Rows, time int, features []*textColumn) {
	t.rows += rows.Len
	for _, c := range append([]*textColumn{t.ids, t.entities}, t.traits...) {
		if c != nil {
			c.add(rows)
		}
	}
	if time != feed.None {
		t.times = append(t.times, rows.Columns[time].Times[:rows.Len]...)
	}
	for k, c := range features {
		if t.texts[t.logged[k]] != nil {
			c.add(rows)
		} else {
			t.values[k] = append(t.values[k], rows.Columns[c.place].Numbers[:rows.Len]...)
		}
	}
}

// adoptTexts returns the study's code for each of a feature's logged texts, and gives new codes to those that it lacks.
func (t *table) adoptTexts(feature int, logged []string) (codes []float64) {
	known := t.texts[feature]
	t.texts[feature] = slices.Clip(known)
	for _, name := range logged {
		switch code, found := slices.BinarySearch(known, name); {
		case name == "":
			codes = append(codes, math.NaN())
		case found:
			codes = append(codes, float64(code))
		default:
			codes, t.texts[feature] = append(codes, float64(len(t.texts[feature]))), append(t.texts[feature], name)
		}
	}
	return codes
}
