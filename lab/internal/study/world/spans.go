package world

import (
	"context"
	"slices"

	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/policies"
)

// A feed's watermarks can be followed in spans of arrivals, each from where the span before left them.

// AddArrivals adds a record for each of the part's events that arrives, in each of some
// worlds. Its key starts with the arrival. The sink of one world is done with before the next is asked for.
func (p Part) AddArrivals(ctx context.Context, worlds []ID, to func(world int) spill.Sink) error {
	all, err := p.Maker.newFollowers(&Feed{}, p.Source.Source)
	if err != nil {
		return err
	}
	return p.Maker.each(ctx, p.own(p.Source.Indexes[0], p.Source.Outside), func(s *Shard) error {
		for k, id := range worlds {
			if err := addArrivals(to(k), p.Maker.NewWorld(id), s, all); err != nil {
				return err
			}
		}
		return nil
	})
}

// A Handover is where each engine stands at each watermark. If it is empty, no event has come.
type Handover []policies.Handover

// Equal reports whether all stand alike.
func (h Handover) Equal(other Handover) bool {
	return slices.EqualFunc(h, other, policies.Handover.Equal)
}

// Past is [policies.Handover.Past] for each.
func (h Handover) Past(start, end Handover) (past Handover) {
	for k := range h {
		past = append(past, h[k].Past(start[k], end[k]))
	}
	return past
}

// InSpans reports whether a source's watermarks can be followed in spans. A job that
// falls behind carries its whole backlog from one moment to the next, so it cannot.
func InSpans(source *dataset.Source) bool {
	return !slices.ContainsFunc(source.Policies, func(p study.Policy) bool { return p.Engine() && p.Backlogged() })
}

// A Span is what following some arrivals has shown.
type Span struct {
	Start, End Handover
	Recorded   []policies.Span // by follower
}

// Follow plays a span's sorted arrivals to every engine at every watermark.
func (p Part) Follow(start Handover, arrivals spill.Records, endsFeed bool) (s Span, err error) {
	all, err := p.Maker.newFollowers(&Feed{}, p.Source.Source)
	if err != nil {
		return s, err
	}
	var trackers []*policies.Tracker
	for _, f := range all {
		trackers = slices.AppendSeq(trackers, f.Trackers)
	}
	for k, t := range trackers {
		if start != nil {
			t.TakeOver(start[k])
		}
		s.Start = append(s.Start, t.Handover())
	}
	err = arrivals(all.Add)
	for _, t := range trackers {
		s.End = append(s.End, t.Handover())
	}
	for _, f := range all {
		s.Recorded = append(s.Recorded, f.EndSpan(endsFeed))
	}
	return s, err
}

// JoinSpans returns a source's feed from its spans, each of which started where the one before ended.
func (m *Maker) JoinSpans(source *dataset.Source, spans []Span) (feed Feed, err error) {
	all, err := m.newFollowers(&feed, source)
	for k, f := range all {
		var own []policies.Span
		for _, s := range spans {
			own = append(own, s.Recorded[k])
		}
		if *f.into, err = f.Join(own...); err != nil {
			return feed, f.blame(err)
		}
	}
	return feed, err
}
