package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

// Columns lists the columns of a scored row that an audit needs beyond the
// study's own: its id, and those by which a fault may be placed.
func Columns(ctx context.Context, opener dataset.Opener) ([]string, error) {
	s := opener.Study
	scored := s.EventSources()[s.ScoredSource()]
	key, file, roles := scored.Key, scored.Source, []string{scored.EventTime, scored.ArrivalTime}
	if s.Rows != nil {
		key, file, roles = "rows", s.Rows.Source, []string{s.Rows.Time, s.Rows.Label}
	}
	if s.Labelled() {
		roles = append(roles, s.Label.Column)
	}
	var columns []string
	if id := idColumn(s); id != "" {
		columns = []string{id}
	}
	if slices.Contains(file.Path, "-") { // standard input can be read only once
		return columns, nil
	}
	log, err := opener.Open(ctx, key, file)
	if err != nil {
		return nil, err
	}
	defer log.Close() //nolint:errcheck // only read
	return append(columns, categories(ctx, log, slices.Concat(roles, columns, s.RowEntity()))...), ctx.Err()
}

// idColumn names the column that identifies a scored row, if there is one.
func idColumn(s *study.Study) string {
	if s.Rows != nil {
		return s.Rows.ID
	}
	if !slices.ContainsFunc(s.Schedules, func(sc study.Named[study.Schedule]) bool { return sc.Value.AtEvents() }) {
		return ""
	}
	return s.EventSources()[s.ScoredSource()].EventID()
}

// idsOf returns the ids of a schedule's test rows, or nil if they have none.
func idsOf(s *study.Study, sc *serve.Schedule) *dataset.Texts {
	if idColumn(s) == "" || s.Rows == nil && !sc.AtEvents() {
		return nil
	}
	return sc.Test.Columns.Texts(dataset.KeyField(idColumn(s)))
}

// categories lists the columns that have few values in a log's first rows, except for some.
func categories(ctx context.Context, log *eventlog.Log, except []string) (names []string) {
	const enough, mostValues, mostColumns = 10_000, 500, 40
	var columns []eventlog.Column
	for _, c := range log.Columns() {
		if c.Kind != eventlog.Time && !slices.Contains(except, c.Name) && !study.IsFrameIndex(c.Name) {
			columns = append(columns, eventlog.Column{Name: c.Name, Kind: eventlog.Text})
		}
	}
	if columns == nil {
		return nil
	}
	values, rows := make([]eventlog.Keys, len(columns)), 0
	// What is wrong with the log is told when it is read for the study.
	_, _ = log.Scan(ctx, columns, func(b *eventlog.Batch) error {
		taken := 0
		for k := range columns {
			codes, texts := b.Texts(k)
			taken = min(len(codes), enough-rows)
			for _, code := range codes[:taken] {
				if code >= 0 {
					values[k].Code(texts[code])
				}
			}
		}
		if rows += taken; rows == enough {
			return errors.New("enough")
		}
		return nil
	})
	for k, c := range columns {
		if n := len(values[k].Values()); n <= mostValues && 2*n < rows && len(names) < mostColumns {
			names = append(names, c.Name)
		}
	}
	return names
}
