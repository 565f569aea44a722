// Package serve builds the rows of a study: the true ones, and those that each pipeline changes.
//
// A pipeline differs from the truth by the few events that it lacks. So only the
// rows that a missing event touches are rebuilt. Where a watermark lacks the same
// events of a key as the one before it, even that work is shared.
//
// A [Shard] does this for one range of one source's keys, and gives plain values.
// A [Schedule] puts those of all shards together into whole rows. No figure
// depends on the number of shards, or of cores.
package serve

import (
	"context"
	"slices"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/policies"
)

// A Job is what every shard of a study is asked to do.
type Job struct {
	Study  *study.Study
	Pairs  []frame.Pair
	Custom map[string]policies.Policy // those of a Go program, by kind
	Pool   *parallel.Pool
}

// A Shard holds the true features that one shard's events give the rows.
type Shard struct {
	job     *Job
	Events  *world.Shard
	lookups []*lookup
	first   bool // of its index
}

// A lookup is one of the study's, on one shard.
type lookup struct {
	study.Lookup
	place    int // among the study's
	features []features.Feature
	// reach is how far back any of its features looks; 0 for all history.
	reach   int64
	windows []ages // the distinct ones of its features
	// inclusive says that a feature counts events at the cutoff itself.
	inclusive bool
	// speaksForSource says that it is the first of its source, which counts the missing units of each cutoff.
	speaksForSource bool

	test, train []*table // by schedule
}

// ages are those at which a window holds an event: from from on, and before to.
type ages struct{ from, to int64 }

func agesOf(f study.Feature) ages {
	held := ages{f.Ago.Micros() + 1, span.Never}
	if f.Inclusive {
		held.from--
	}
	if f.Over > 0 {
		held.to = (f.Ago + f.Over).Micros() + 1
	}
	return held
}

func (j *Job) newLookup(place int, events *dataset.Events) *lookup {
	all := j.Study.Lookups()
	l := &lookup{Lookup: all[place], place: place}
	l.speaksForSource = place == slices.IndexFunc(all, func(other study.Lookup) bool { return other.Source == l.Source })
	if l.Own { // a count shows which rows lack events
		l.features = []features.Feature{{Aggregate: "count"}}
	}
	endless := false
	for _, k := range l.Features {
		f := j.Study.Features[k].Value
		value, taken := f.Reads()
		feature := model.Aggregate(f, events.Values(value))
		feature.Among = events.Values(taken)
		l.features = append(l.features, feature)
		l.reach, l.inclusive, endless = max(l.reach, (f.Over+f.Ago).Micros()), l.inclusive || f.Inclusive, endless || f.Over == 0
		if !slices.Contains(l.windows, agesOf(f)) {
			l.windows = append(l.windows, agesOf(f))
		}
	}
	if endless {
		l.reach = 0
	}
	return l
}

// Serves reports whether any feature takes the events of an index.
func (j *Job) Serves(index *dataset.Index) bool { return len(j.lookupsOf(index)) > 0 }

func (j *Job) lookupsOf(index *dataset.Index) (places []int) {
	for place, l := range j.Study.Lookups() {
		if l.Source == index.Source.Place && slices.Equal(l.Theirs, index.Key) {
			places = append(places, place)
		}
	}
	return places
}

// An Ask holds the rows whose keys a shard has. It is all that the shard needs of the frames.
type Ask struct {
	First   bool        // the shard is the first of its index
	Lookups [][]pairAsk // those of the index, each by schedule
}

type pairAsk struct{ Test, Train *frameAsk }

type frameAsk struct {
	Calendar frame.Calendar
	Requests frame.Requests
}

// Ask returns what the job asks of a shard.
func (j *Job) Ask(shard *dataset.Shard) Ask {
	ask := Ask{First: shard.From == ""}
	for _, place := range j.lookupsOf(shard.Index) {
		of := func(f *frame.Frame) *frameAsk {
			if f == nil {
				return nil
			}
			return &frameAsk{f.Calendar, f.Requests(j.Study.Lookups()[place], shard)}
		}
		var pairs []pairAsk
		for _, pair := range j.Pairs {
			pairs = append(pairs, pairAsk{of(pair.TestRows), of(pair.TrainRows)})
		}
		ask.Lookups = append(ask.Lookups, pairs)
	}
	return ask
}

// NewShard builds the true features of the rows that a shard is asked about. The job's pairs need have no rows.
func (j *Job) NewShard(ctx context.Context, ask Ask, events *world.Shard) (*Shard, error) {
	s := &Shard{job: j, Events: events, first: ask.First}
	for k, place := range j.lookupsOf(events.Index) {
		l := j.newLookup(place, events.Events)
		for _, pair := range ask.Lookups[k] {
			test, err := s.newTable(ctx, l, pair.Test)
			if err != nil {
				return nil, err
			}
			train, err := s.newTable(ctx, l, pair.Train)
			if err != nil {
				return nil, err
			}
			l.test, l.train = append(l.test, test), append(l.train, train)
		}
		s.lookups = append(s.lookups, l)
	}
	return s, nil
}

// SpeaksForSource reports whether the shard is of the index in which its source's units are counted.
func (s *Shard) SpeaksForSource() bool { return s.lookups[0].speaksForSource }

// A Truth is what one shard knows of the true rows of a schedule, by one lookup.
type Truth struct {
	Schedule, Lookup int
	Test, Train      Rows
	// Units counts every unit, as a pipeline that had no event would lack them.
	Units Missing
	// OnCutoff counts the test rows that have an event at exactly their cutoff, which no feature counts.
	OnCutoff int
}

// Truths returns the shard's part of the truth.
func (s *Shard) Truths() (truths []Truth) {
	for _, l := range s.lookups {
		for k, test := range l.test {
			truth := Truth{Schedule: k, Lookup: l.place, Test: test.trueRows(), Train: l.train[k].trueRows(), Units: test.countAll()}
			if !l.inclusive && !s.job.Pairs[k].AtEvents() {
				truth.OnCutoff = test.countOnCutoff()
			}
			truths = append(truths, truth)
		}
	}
	return truths
}
