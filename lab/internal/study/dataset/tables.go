package dataset

import (
	"context"
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// A Table is the user's table of rows or of labels, in the file's order.
type Table struct {
	Columns
	Name string
	Key  Texts   // each row's entity or id
	Time []int64 // nil if it has none
}

// A tablePlan names a table's columns, with the study keys that gave them.
type tablePlan struct {
	section, keyName string
	key              study.Columns
	time             string
	fields           func(*feed.Columns) (fields []Field, roles []string, err error)
}

func (l *loader) readTables(ctx context.Context) (err error) {
	s := l.o.Study
	if r := s.Rows; r != nil {
		if l.data.Rows, err = l.readTable(ctx, r.Source, tablePlan{"rows", "entity", r.EntityColumns, r.Time, l.rowFields}); err != nil {
			return err
		}
		for _, in := range l.data.Own.Inputs {
			if slices.Contains(s.Features.Names(), in.Name) {
				return s.Errorf("features."+in.Name, "%s has a column of this name too, which goes to the model: rename the feature", l.data.Rows.Name)
			}
		}
	}
	if !s.Labelled() || s.LabelKind() != study.FromTable {
		return nil
	}
	plan := tablePlan{"label", "entity", s.Label.EntityColumns, s.Label.Time, func(*feed.Columns) ([]Field, []string, error) {
		return []Field{{Name: s.Label.Column}, {Name: s.Label.ArrivalTime, Use: AsTime}}, []string{"label.column", "label.arrival_time"}, nil
	}}
	if s.Label.ID != "" {
		plan.keyName, plan.key = "id", study.Columns{s.Label.ID}
	}
	l.data.Labels, err = l.readTable(ctx, s.Label.Source, plan)
	return err
}

// rowFields lists the own columns that are read from the rows table. A key or a
// category that it lacks is left to the scored source, if rows share its entities.
func (l *loader) rowFields(columns *feed.Columns) (fields []Field, roles []string, err error) {
	err = l.planOwn(columns, nil)
	for _, f := range l.data.Own.All {
		lacking := slices.ContainsFunc(f.columns(), func(name string) bool {
			_, err := columns.Log.Find(name)
			return err != nil
		})
		if !lacking || f == l.data.Own.ID || f.Kind() != eventlog.Text || !l.o.Study.SharesEntity(l.o.Study.ScoredSource()) {
			fields, roles = append(fields, f), append(roles, l.data.Own.roles[f])
		}
	}
	return fields, roles, err
}

// withFile opens one of the study's other files for read, and records it in the run.
func (l *loader) withFile(ctx context.Context, key string, file study.Source, read func(*feed.Columns) (eventlog.Tally, error)) error {
	log, err := l.o.Open(ctx, key, file)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // only read
	tally, err := read(feed.NewColumns(log, l.blame))
	if err != nil {
		return err
	}
	identity, err := l.identify(ctx, log, file, tally)
	l.data.Tables, l.data.Doubts = append(l.data.Tables, identity), append(l.data.Doubts, tally.Doubts...)
	return err
}

func (l *loader) readTable(ctx context.Context, file study.Source, p tablePlan) (*Table, error) {
	t := &Table{}
	return t, l.withFile(ctx, p.section, file, func(columns *feed.Columns) (eventlog.Tally, error) {
		t.Name = columns.Log.Name()
		key := newFieldReader(columns, wish{Field: KeyField(p.key...), OfRole: p.section + "." + p.keyName})
		when := columns.Named(p.section+".time", p.time, eventlog.Time)
		fields, roles, err := p.fields(columns)
		if err != nil {
			return eventlog.Tally{}, err
		}
		var readers []*fieldReader
		for k, f := range fields {
			if f.Name != "" {
				t.Columns, readers = t.With(newColumns([]Field{f})), append(readers, newFieldReader(columns, wish{Field: f, OfRole: roles[k]}))
			}
		}
		incomplete := 0
		tally, err := columns.Scan(ctx, func(rows *feed.Rows) error {
			picks := slices.DeleteFunc(rank.Identity(rows.Len), func(i int32) bool {
				return key.of != feed.None && rows.Columns[key.of].Null(int(i)) || when != feed.None && rows.Columns[when].Null(int(i))
			})
			incomplete += rows.Len - len(picks)
			if key.read(rows, picks, &t.Key); when != feed.None {
				t.Time = appendRows(t.Time, rows.Columns[when].Times, picks)
			}
			for k, r := range readers {
				r.read(rows, picks, t.columns[k])
			}
			return nil
		})
		if incomplete > 0 {
			l.notef("%s of %s left out: no %s or no time.", text.Plural(incomplete, "row"), t.Name, p.keyName)
		}
		t.Key.Alphabetize()
		for _, texts := range t.texts {
			texts.Alphabetize()
		}
		return tally, err
	})
}

// readLags returns another log's rising event times, and their lags.
func (l *loader) readLags(ctx context.Context, key string, r *study.Resample) (times, lags []int64, err error) {
	err = l.withFile(ctx, key, r.Source, func(columns *feed.Columns) (eventlog.Tally, error) {
		log, err := feed.New(columns.Log, feed.Spec{EventTime: r.EventTime, ArrivalTime: r.ArrivalTime, SkipPlaceholders: true, Section: key, Fail: l.blame})
		if err != nil {
			return eventlog.Tally{}, err
		}
		defer log.Close()
		account, err := log.Scan(ctx, func(rows *feed.Rows) error {
			for i, t := range rows.Times {
				if rows.Arrivals[i] >= t {
					times, lags = append(times, t), append(lags, rows.Arrivals[i]-t)
				}
			}
			return nil
		})
		switch unusable := account.Rows - int64(len(account.Bad)+len(lags)); {
		case err != nil:
		case len(lags) == 0:
			err = l.o.Study.Errorf(key, "no row of %s has an arrival at or after its event time: check the two columns", columns.Log.Name())
		case unusable > int64(len(lags)) && l.o.Earlier == nil:
			err = l.o.Study.Errorf(key, "%s of the %s of %s lack a time or arrive before they happen, so the rest cannot stand for its lags: check the two columns and their zones",
				text.Count(unusable), text.Plural(account.Rows, "row"), columns.Log.Name())
		case unusable > 0:
			l.notef("%s of %s not resampled: a time is missing or a placeholder, or the lag is negative.", text.Plural(unusable, "row"), columns.Log.Name())
		}
		return account.Tally, err
	})
	order := rank.By(times, nil)
	return rank.Gather(times, order), rank.Gather(lags, order), err
}
