package eventlog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// AllColumns is [Log.Columns] with the fields that lie inside cells, such as
// value.device in a column value of JSON. It reads the first rows again.
func (l *Log) AllColumns(ctx context.Context) ([]Column, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.lookInside(ctx); err != nil {
		return nil, err
	}
	return l.columns(slices.Concat(l.names, l.inside.names)), nil
}

// inside is what is known of the fields inside cells. They cost nothing until one is asked for.
type inside struct {
	files    []*source.File // those whose first rows are looked at
	looked   bool
	names    []string
	named    bool // one of them has been asked for, so Columns lists them
	searched map[string]bool
}

// lookInside learns the fields in the cells of the first rows.
func (l *Log) lookInside(ctx context.Context) error {
	if l.inside.looked {
		return nil
	}
	if name := "timestampType"; l.surveys[name] != nil && l.surveys["offset"] != nil { // Spark's Kafka source
		view := &source.View{Name: "timestamp_type", Way: source.TimestampType, From: []*source.View{l.surveys[name].view}}
		if err := l.addViews(ctx, []*source.View{view}, l.inside.files, surveyRows); err != nil {
			return err
		}
	}
	err := l.learnInside(ctx, l.holders(), l.inside.files, max(1, surveyRows/len(l.inside.files)))
	if l.inside.looked = err == nil; err != nil {
		return err
	}
	return l.addViews(ctx, l.splitInstants(), l.inside.files, surveyRows)
}

// splitInstants returns a view of each object that holds an instant as seconds and
// nanoseconds, by the names of protobuf, Firestore or Java. Protobuf leaves out
// nanoseconds of 0, so a field that the first rows lack is asked for all the same.
func (l *Log) splitInstants() (views []*source.View) {
	for _, name := range slices.Concat(l.names, l.inside.names) {
		for _, pair := range [][2]string{{"seconds", "nanoseconds"}, {"seconds", "nanos"}, {"_seconds", "_nanoseconds"}, {"epochSecond", "nano"}} {
			object, found := strings.CutSuffix(name, "."+pair[0])
			if !found {
				continue
			}
			seconds := l.surveys[name]
			nanos := *seconds.view
			if nanos.Name = object + "." + pair[1]; nanos.Field != "" {
				nanos.Field = strings.TrimSuffix(nanos.Field, pair[0]) + pair[1]
			}
			isDuration := len(seconds.sizes) == 0 || seconds.sizes[len(seconds.sizes)/2] < 1e8
			if !isDuration && (l.surveys[nanos.Name] != nil || pair[1] == "nanos") {
				views = append(views, &source.View{Name: object, Way: source.SecondsAndNanos, From: []*source.View{seconds.view, &nanos}})
			}
		}
	}
	return views
}

// searchInside learns all the fields of the cells that could hold a name.
func (l *Log) searchInside(ctx context.Context, name string) error {
	holders := slices.DeleteFunc(l.holders(), func(h *source.Holder) bool {
		return l.inside.searched[h.Prefix] || !strings.HasPrefix(strings.ToLower(name), strings.ToLower(h.Prefix))
	})
	for _, h := range holders {
		l.inside.searched[h.Prefix] = true
	}
	return l.learnInside(ctx, holders, l.set.Files, everyRow)
}

func (l *Log) holders() []*source.Holder {
	return source.Holders(slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return l.surveys[name].kind != Text }))
}

// learnInside looks at up to rows rows of each file.
func (l *Log) learnInside(ctx context.Context, holders []*source.Holder, files []*source.File, rows int) error {
	var found []*source.View
	for holders := range slices.Chunk(holders, surveyWidth) {
		var views []*source.View
		for _, h := range holders {
			views = append(views, h.From[0], h.From[len(h.From)-1])
		}
		for _, file := range files {
			left := rows
			err := l.eachChunk(ctx, file, views, func(c *source.Chunk, vectors []*source.Vector) error {
				for i, h := range holders {
					h.Learn(vectors[2*i], vectors[2*i+1], min(left, c.Len))
				}
				if left -= c.Len; left <= 0 {
					return errEnough
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		for _, h := range holders {
			found = append(found, h.Views()...)
		}
	}
	return l.addViews(ctx, found, files, rows)
}

func (l *Log) addViews(ctx context.Context, views []*source.View, files []*source.File, rows int) error {
	known := len(l.inside.names)
	for _, v := range views {
		if l.surveys[v.Name] == nil {
			l.inside.names, l.surveys[v.Name] = append(l.inside.names, v.Name), &survey{view: v, inside: true}
		}
	}
	if len(l.names)+len(l.inside.names) > source.MaxColumns {
		return fmt.Errorf("cannot read %s: with the fields inside its cells it has more than %d columns, which is the limit", l.name, source.MaxColumns)
	}
	return l.survey(ctx, files, l.inside.names[known:], rows)
}

// join makes a column of a name such as Date+Time, if both sides name columns.
// It returns the column's name, or "".
func (l *Log) join(ctx context.Context, name string) (string, error) {
	for at := range len(name) {
		if name[at] != '+' {
			continue
		}
		date, clock := l.known(name[:at]), l.known(name[at+1:])
		if date == "" || clock == "" {
			continue
		}
		joined, clocks := date+"+"+clock, l.surveys[clock]
		if l.surveys[joined] != nil {
			return joined, nil
		}
		view := &source.View{Name: joined, Way: source.DateAndClock, From: []*source.View{l.surveys[date].view, clocks.view}, ClockDigits: clocks.clockDigits()}
		s := &survey{view: view}
		l.surveys[joined] = s
		l.inside.named = l.inside.named || l.surveys[date].inside || clocks.inside
		err := l.survey(ctx, l.inside.files, []string{joined}, max(1, surveyRows/len(l.inside.files)))
		s.kind = Time
		return joined, err
	}
	return "", nil
}

// clockDigits says whether a column's numbers are times of day as HHMM or as
// HHMMSS. It gives 0 if they are neither, so that none is taken for one.
func (s *survey) clockDigits() int {
	const lastMinute, lastSecond = 2400, 240000
	switch n := len(s.sizes); {
	case n == 0 || s.sizes[n-1] > lastSecond:
		return 0
	case s.sizes[n-1] > lastMinute:
		return 6
	case s.sizes[n-1] < 100: // hours, or minutes past midnight
		return 0
	}
	return 4
}
