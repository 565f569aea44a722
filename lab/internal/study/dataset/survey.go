package dataset

import (
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/results"
)

// A sampling says how the events of a source are surveyed.
type sampling struct {
	Bulk   feed.Span
	Stride int64 // of the sample of lags
}

func newSampling(a feed.Account, events int64) sampling {
	const lags = 50_000
	return sampling{a.Bulk, events/lags + 1}
}

// A survey is what a run says of the events of some neighbouring shards.
type survey struct {
	Events      int64
	Entities    int
	First, Last int64 // event times
	Early       int   // events that arrived before they happened
	By          int64 // the most that one did
	Lags        Lags
	// Opens is the unit of the first event, if its lag is in the sample, and Closes that of the last.
	Opens, Closes string
}

func newSurvey() survey { return survey{First: span.Never, Last: span.Always} }

// surveyed returns the index whose keys are the entities.
func (s *Source) surveyed() *Index {
	if index := s.Index(s.EntityColumns); index != nil && s.EntityColumns != nil {
		return index
	}
	return s.Indexes[0]
}

// survey looks at a shard that follows so many events.
func (how sampling) survey(e *Events, before int64) survey {
	source, s := e.Index.Source, newSurvey()
	if e.Index != source.surveyed() || e.Len() == 0 {
		return s
	}
	s.Events, s.Entities = int64(e.Len()), len(e.Key.Names)
	units := e.UnitNames()
	for i, t := range e.Time {
		sampled := (before+int64(i))%how.Stride == 0
		if t < source.First || t > source.Last || e.Copy(i) {
			continue
		}
		s.First, s.Last = min(s.First, t), max(s.Last, t)
		if e.Arrival == nil || e.Arrival[i] >= t && !sampled {
			continue
		}
		arrival := e.Arrival[i]
		if how.Bulk.Placeholder(arrival) {
			continue
		}
		if arrival < t {
			s.Early, s.By = s.Early+1, max(s.By, t-arrival)
		}
		if !sampled || units != nil && units.At(i) != "" && i > 0 && units.Of[i] == units.Of[i-1] {
			continue
		}
		s.Lags.add(Lags{[]int64{t}, []int64{arrival}, []uint32{uint32(xxhash.Sum64String(e.Key.At(i)))}}, 0)
		if units != nil && i == 0 {
			s.Opens = units.At(0)
		}
	}
	if units != nil {
		s.Closes = units.At(e.Len() - 1)
	}
	return s
}

func (l *Lags) add(more Lags, from int) {
	l.Time, l.Arrival, l.Key = append(l.Time, more.Time[from:]...), append(l.Arrival, more.Arrival[from:]...), append(l.Key, more.Key[from:]...)
}

// add takes in the survey of the next shard.
func (s *survey) add(later survey) {
	if later.Events == 0 {
		return
	}
	s.Entities, s.First, s.Last = s.Entities+later.Entities, min(s.First, later.First), max(s.Last, later.Last)
	s.Early, s.By = s.Early+later.Early, max(s.By, later.By)
	from := 0
	if later.Opens != "" && later.Opens == s.Closes { // that unit began in an earlier shard
		from = 1
	}
	s.Lags.add(later.Lags, from)
	s.Events, s.Closes = s.Events+later.Events, later.Closes
}

// conclude notes what the survey of all shards has found.
func (l *loader) conclude(g *gatherer, s survey) {
	source, report := g.source, &g.source.Report
	if s.First <= s.Last && source.Outside == nil {
		source.First, source.Last = s.First, s.Last
	}
	report.Log.From, report.Log.To = time.UnixMicro(source.First).UTC(), time.UnixMicro(source.Last).UTC()
	report.Log.Entities, report.Log.Units = s.Entities, int(report.Log.Events)
	byTime := rank.By(s.Lags.Time, nil)
	source.Lags = Lags{rank.Gather(s.Lags.Time, byTime), rank.Gather(s.Lags.Arrival, byTime), rank.Gather(s.Lags.Key, byTime)}
	if s.Early > 0 {
		l.doubt(source, results.WarnNegativeLags.Doubt("%s arrived before happening, by up to %s: a clock or a time zone is wrong. 'latelab profile --key' names the clocks, and %s.fix_clocks takes steady offsets out",
			text.Plural(s.Early, "event"), span.Words(span.Duration(s.By)), source.Key))
	}
	l.describeJob(g)
	l.nameTexts(source)
}
