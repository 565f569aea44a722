package eventlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// Columns lists the columns, each with the kind that its first values seem to
// have. Digits that a float would change are Text. A time given as a number is
// a Number, or Text if it is past 2^53.
//
// The fields inside cells are listed too, once [Log.Find] has been asked for one of them.
func (l *Log) Columns() []Column {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inside.named {
		return l.columns(slices.Concat(l.names, l.inside.names))
	}
	return l.columns(l.names)
}

func (l *Log) columns(names []string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{name, l.surveys[name].kind}
	}
	return columns
}

// Find looks a column up by its name, or else by that name in any letter case.
// The name may also be that of a field inside a cell, as in value.device, or
// join a date and a time of day, as in Date+Time. For a name that the first
// rows lack, it looks through the rest of the log.
func (l *Log) Find(name string) (Column, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found, err := l.find(context.Background(), name)
	if err != nil {
		return Column{}, err
	}
	if found == "" {
		return Column{}, fmt.Errorf("%s has no column %q; %s", l.name, name, text.Suggest(name, slices.Concat(l.names, l.inside.names)))
	}
	s := l.surveys[found]
	l.inside.named = l.inside.named || s.inside
	return Column{found, s.kind}, nil
}

// find looks for a name in ever more costly places.
func (l *Log) find(ctx context.Context, name string) (string, error) {
	for _, look := range []func() error{
		func() error { return nil },
		func() error { return l.lookInside(ctx) },
		func() error { return l.searchInside(ctx, name) },
		func() error { return l.searchOn(ctx) },
	} {
		if err := look(); err != nil {
			return "", err
		}
		if found := l.known(name); found != "" {
			return found, nil
		}
		if found, err := l.join(ctx, name); found != "" || err != nil {
			return found, err
		}
	}
	return "", nil
}

// known returns a column's name as the log spells it, or "" if it has not been met.
func (l *Log) known(name string) string {
	if l.surveys[name] != nil {
		return name
	}
	for _, names := range [...][]string{l.names, l.inside.names} {
		if at := source.Position(names, name); at >= 0 {
			return names[at]
		}
	}
	return ""
}

// How much of a log Open looks at.
const (
	surveyFiles = 16
	surveyRows  = 2000
	surveyWidth = 1024 // columns at a time, so as not to hold a page of each
	everyRow    = math.MaxInt
)

// lookAround learns the columns, their habits and the number of rows from the
// first rows of files spread evenly over the log.
func (l *Log) lookAround(ctx context.Context) error {
	files := l.set.Files
	var seen []*source.File
	var bytesSeen, bytesAll int64
	var empty error
	for i, file := range files {
		bytesAll += file.Size
		if due := i*(surveyFiles-1) >= len(seen)*(len(files)-1); !due {
			continue
		}
		rows, err := l.learnNames(ctx, file, (*source.Reader).Fields)
		if errors.Is(err, source.ErrEmpty) {
			empty = err
			continue
		} else if err != nil {
			return err
		}
		seen, bytesSeen, l.rows = append(seen, file), bytesSeen+file.Size, l.rows+rows
	}
	if len(seen) == 0 && len(files) > 1 {
		return fmt.Errorf("cannot read %s: none of its %s has a row", l.name, text.Plural(len(files), "file"))
	} else if len(seen) == 0 {
		return empty
	}
	if err := l.set.CheckOthers(ctx, l.settings, l.names); err != nil {
		return err
	}
	if len(files) > surveyFiles {
		l.rows = int64(float64(l.rows) * float64(bytesAll) / float64(bytesSeen))
	}
	l.inside = inside{files: seen, searched: map[string]bool{}}
	return l.survey(ctx, seen, l.names, surveyRows/len(seen))
}

// learnNames adds a file's columns to the log's, and returns its rows.
func (l *Log) learnNames(ctx context.Context, file *source.File, list func(*source.Reader) ([]string, error)) (int64, error) {
	r, err := file.OpenContext(ctx, l.settings)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	fields, err := list(r)
	known := len(l.names)
	for _, name := range fields {
		if l.surveys[name] == nil && source.Position(l.names[:known], name) < 0 {
			l.names, l.surveys[name] = append(l.names, name), &survey{view: &source.View{Name: name}, origin: r.Origin()}
			if name == captureTime {
				l.surveys[name].monthFirst++
			}
		}
	}
	if len(l.names) > source.MaxColumns {
		return 0, fmt.Errorf("cannot read %s: it has more than %d columns, which is the limit", l.name, source.MaxColumns)
	}
	return r.Rows(), err
}

// searchOn adds the columns that only later rows or other files have.
func (l *Log) searchOn(ctx context.Context) error {
	if l.searched {
		return nil
	}
	l.searched = true
	for _, file := range l.set.Files {
		known := len(l.names)
		if _, err := l.learnNames(ctx, file, (*source.Reader).AllFields); err != nil && !errors.Is(err, source.ErrEmpty) {
			return err
		}
		if len(l.names) > known {
			if err := l.survey(ctx, []*source.File{file}, slices.Clone(l.names[known:]), everyRow); err != nil {
				return err
			}
		}
	}
	return nil
}
