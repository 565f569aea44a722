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

// A survey gathers what a run says of a source's events, shard by shard.
type survey struct {
	Bulk   feed.Span
	Stride int    // of the sample of lags
	Seen   int    // the events of earlier shards
	Unit   string // of the last of them

	Entities    int
	First, Last int64 // event times
	Early       int   // events that arrived before they happened
	By          int64 // the most that one did
	Lags        Lags
}

func newSurvey(a feed.Account, events int64) survey {
	const lags = 50_000
	return survey{Bulk: a.Bulk, Stride: int(events)/lags + 1, First: span.Never, Last: span.Always}
}

// surveyed returns the index whose keys are the entities.
func (s *Source) surveyed() *Index {
	if index := s.Index(s.EntityColumns); index != nil && s.EntityColumns != nil {
		return index
	}
	return s.Indexes[0]
}

func (s *survey) see(e *Events) {
	source := e.Index.Source
	if e.Index != source.surveyed() {
		return
	}
	s.Entities += len(e.Key.Names)
	units := e.UnitNames()
	for i, t := range e.Time {
		sampled := (s.Seen+i)%s.Stride == 0
		if t < source.First || t > source.Last || e.Copy(i) {
			continue
		}
		s.First, s.Last = min(s.First, t), max(s.Last, t)
		if e.Arrival == nil || e.Arrival[i] >= t && !sampled {
			continue
		}
		arrival := e.Arrival[i]
		if s.Bulk.Placeholder(arrival) {
			continue
		}
		if arrival < t {
			s.Early, s.By = s.Early+1, max(s.By, t-arrival)
		}
		if sampled && (units == nil || units.At(i) == "" || units.At(i) != s.unitBefore(units, i)) {
			s.Lags.add(Lags{[]int64{t}, []int64{arrival}, []uint32{uint32(xxhash.Sum64String(e.Key.At(i)))}})
		}
	}
	if s.Seen += e.Len(); e.Len() > 0 {
		s.Unit = e.lastUnit()
	}
}

func (l *Lags) add(more Lags) {
	l.Time, l.Arrival, l.Key = append(l.Time, more.Time...), append(l.Arrival, more.Arrival...), append(l.Key, more.Key...)
}

func (s *survey) unitBefore(units *Texts, i int) string {
	if i == 0 {
		return s.Unit
	}
	return units.At(i - 1)
}

func (e *Events) lastUnit() string {
	if units := e.UnitNames(); units != nil && e.Len() > 0 {
		return units.At(e.Len() - 1)
	}
	return ""
}

// add takes in the survey of a later shard.
func (s *survey) add(later survey) {
	s.Entities, s.First, s.Last = s.Entities+later.Entities, min(s.First, later.First), max(s.Last, later.Last)
	s.Early, s.By = s.Early+later.Early, max(s.By, later.By)
	s.Lags.add(later.Lags)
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
