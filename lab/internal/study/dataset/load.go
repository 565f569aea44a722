package dataset

import (
	"context"
	"fmt"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// The shares of a study's memory that its events may take, with the work on them.
const (
	residentShare = 0.6 // if they stay in memory
	ShardShare    = 0.3 // if not, one shard; the rest is for the rows
)

// Options say where a study's files are, and what to work with.
type Options struct {
	Opener

	Memory  float64 // bytes
	TempDir string
	// Shards, unless it is 0, is how many to cut each index into, whatever the memory.
	Shards int
	// Spill puts the events on disk even if they would fit.
	Spill bool

	// Digits names the columns of numbers that the user's feature code gets as text: see [Data.Rounded].
	Digits []string
	// Remote, if not nil, reads the logs and holds their shards.
	Remote Remote
}

type loader struct {
	Options
	*Data

	blocks    *temp.Shelf          // of the source in hand
	resampled map[string]resampled // by the key of the delays
	largest   float64              // the bytes that it takes to work on the largest shard on disk
}

// Load reads everything that a resolved study names. The data must be closed.
func Load(ctx context.Context, o Options) (*Data, error) {
	l := &loader{Options: o, resampled: map[string]resampled{}, Data: &Data{Shelf: temp.NewShelf(o.TempDir), FeatureTexts: make([][]string, len(o.Study.Features))}}
	if err := l.load(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l.Data, nil
}

func (l *loader) load(ctx context.Context) error {
	var delayColumns []study.Ordered[string]
	for _, source := range l.Study.EventSources() {
		models, columns, err := BuildDelays(l.Study, source, func(key string, r *study.Resample) ([]int64, []int64, error) {
			times, lags, err := l.readLags(ctx, key, r)
			l.resampled[key] = resampled{times, lags}
			return times, lags, err
		})
		if err != nil {
			return err
		}
		l.Delays, delayColumns = append(l.Delays, models), append(delayColumns, columns)
	}
	if err := l.readTables(ctx); err != nil {
		return err
	}
	for place, settings := range l.Study.EventSources() {
		source := &Source{EventSource: settings, Place: place, names: map[Field][]string{}}
		l.Sources = append(l.Sources, source)
		if err := l.readSource(ctx, source, delayColumns[place]); err != nil {
			return err
		}
		if err := source.findGroupBys(ctx); err != nil {
			return err
		}
	}
	l.Working += l.largest
	return l.noteModel(l.Opener)
}

// noteModel records the saved model's file, if there is one.
func (d *Data) noteModel(o Opener) error {
	model := d.Definition.File
	if model == nil {
		return nil
	}
	d.Tables = append(d.Tables, *model)
	if then := o.readEarlier(-1, study.Source{Path: []string{model.Path}}); then.SHA256 != "" {
		return checkSame(*model, then)
	}
	return nil
}

// BuildDelays returns a source's delay models, and the columns that they go by.
func BuildDelays(s *study.Study, source study.EventSource, lags func(string, *study.Resample) ([]int64, []int64, error)) ([]delays.Model, study.Ordered[string], error) {
	builder := study.DelayBuilder{Study: s, Source: &source, Lags: lags}
	models := make([]delays.Model, len(source.Delays))
	for k, d := range source.Delays {
		var err error
		if models[k], err = builder.Build(source.DelayKey(k), d.Value); err != nil {
			return nil, nil, err
		}
	}
	return models, builder.Columns, nil
}

// identify describes a file that has been read, and passes on what its reader noticed.
func (l *loader) identify(ctx context.Context, log *eventlog.Log, file study.Source, tally eventlog.Tally) (results.File, error) {
	l.Notes = append(l.Notes, tally.Notes...)
	l.Rejects.Bad = append(l.Rejects.Bad, tally.Bad...)
	return identify(ctx, log, file)
}

// blame words an error that a key of the study is to blame for.
func (l *loader) blame(key string, err error) error { return l.Study.Errorf(key, "%w", err) }

// of names a source after a noun, where there are several.
func (l *loader) of(source *Source) string {
	if l.Study.Primary() != nil {
		return ""
	}
	return " of " + source.Name
}

func (l *loader) notef(format string, args ...any) {
	l.Notes = append(l.Notes, fmt.Sprintf(format, args...))
}
