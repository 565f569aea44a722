package dataset

import (
	"context"
	"fmt"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// Options say where a study's files are, and what to work with.
type Options struct {
	Opener

	// Shards, unless it is 0, is how many to cut each index into, whatever the memory.
	Shards int
	// Spill puts the events on disk even if they would fit.
	Spill bool

	// Digits names the columns of numbers that the user's feature code gets as text: see [Data.Rounded].
	Digits []string
	// Remote, if not nil, reads the logs and holds their shards.
	Remote Remote
}

// A loader fills in the data of a study.
type loader struct {
	o         Options
	data      *Data
	resampled map[string]resampled // by the key of the delays
}

// Load reads everything that a resolved study names. The data must be closed.
func Load(ctx context.Context, o Options) (*Data, error) {
	l := &loader{o: o, resampled: map[string]resampled{}, data: &Data{Shelf: temp.NewShelf(o.TempDir), FeatureTexts: make([][]string, len(o.Study.Features))}}
	if err := l.load(ctx); err != nil {
		l.data.Close()
		return nil, err
	}
	return l.data, nil
}

func (l *loader) load(ctx context.Context) error {
	var delayColumns []study.Ordered[string]
	for _, source := range l.o.Study.EventSources() {
		models, columns, err := BuildDelays(l.o.Study, source, func(key string, r *study.Resample) ([]int64, []int64, error) {
			times, lags, err := l.readLags(ctx, key, r)
			l.resampled[key] = resampled{times, lags}
			return times, lags, err
		})
		if err != nil {
			return err
		}
		l.data.Delays, delayColumns = append(l.data.Delays, models), append(delayColumns, columns)
	}
	if err := l.readTables(ctx); err != nil {
		return err
	}
	for place, settings := range l.o.Study.EventSources() {
		source := &Source{EventSource: settings, Place: place, names: map[Field][]string{}}
		l.data.Sources = append(l.data.Sources, source)
		if err := l.readSource(ctx, source, delayColumns[place]); err != nil {
			return err
		}
		if err := source.findGroupBys(ctx); err != nil {
			return err
		}
	}
	return l.data.noteModel(l.o.Opener)
}

func (l *loader) readSource(ctx context.Context, source *Source, delayColumns study.Ordered[string]) error {
	if source.Synthetic() {
		l.notef("The log%s is the synthetic one of 'latelab generate %s': its events and its arrivals are all made up.", l.of(source), source.Builtin)
	}
	log, framed, err := l.openSource(ctx, source)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // only read
	l.takeOwnPartitions(ctx, log, source)
	spec := source.Spec()
	spec.Fail, spec.Memory, spec.TempDir, spec.Progress = l.blame, int64(sortShare*l.o.Memory), l.o.TempDir, l.o.Progress
	f, err := feed.New(log, spec)
	if err != nil {
		return err
	}
	defer f.Close()
	g := newGatherer(source, f)
	if err := l.plan(ctx, g, delayColumns); err != nil {
		return err
	}
	if l.o.Remote == nil {
		return l.readHere(ctx, g)
	}
	source.Remote, source.brief = l.o.Remote, Brief{Study: l.o.Study.Pack(), Resampled: l.resampled}
	return l.o.Remote.Read(ctx, &Intake{Options: l.o, Source: source, Feed: f, Framed: framed, loader: l, gatherer: g})
}

// readHere makes the shards of a source that has been planned, in this process.
func (l *loader) readHere(ctx context.Context, g *gatherer) error {
	if g.changes != nil {
		room := int64(sortShare * l.o.Memory / 2)
		byRow := spill.NewSorter(room, l.o.TempDir)
		defer byRow.Close()
		if err := g.orderVersions(ctx, spill.NewSorter(room, l.o.TempDir), byRow); err != nil {
			return err
		}
	}
	expected := float64(g.feed.Log.RowsHint())
	if g.sample > 0 {
		expected *= 1.1 * g.sample
	}
	s := newSharder(l.o, l.data, g.all(), expected)
	defer s.blocks.Close()
	account, err := g.feed.Scan(ctx, func(rows *feed.Rows) error {
		if err := s.makeRoom(ctx, rows.Len); err != nil {
			return err
		}
		return g.collect(rows)
	})
	if err != nil {
		return err
	}
	if err := l.account(ctx, g, account); err != nil {
		return err
	}
	how, found := newSampling(account, g.source.Report.Log.Events), newSurvey()
	if err := s.settle(ctx, func(e *Events) { found.add(how.survey(e, found.Events)) }); err != nil {
		return err
	}
	l.conclude(g, found)
	return nil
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
	l.data.Notes = append(l.data.Notes, tally.Notes...)
	l.data.Rejects.Bad = append(l.data.Rejects.Bad, tally.Bad...)
	return identify(ctx, log, file)
}

// blame words an error that a key of the study is to blame for.
func (l *loader) blame(key string, err error) error { return l.o.Study.Errorf(key, "%w", err) }

// of names a source after a noun, where there are several.
func (l *loader) of(source *Source) string {
	if l.o.Study.Primary() != nil {
		return ""
	}
	return " of " + source.Name
}

func (l *loader) notef(format string, args ...any) {
	l.data.Notes = append(l.data.Notes, fmt.Sprintf(format, args...))
}
