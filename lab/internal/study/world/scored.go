package world

import (
	"cmp"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study"
)

// Scored says how the scored events come in a world, where each is scored as it
// arrives. Any shard of any source may need that of any of them.
type Scored []scoredEvent

type scoredEvent struct {
	LogRow    int64
	Lag, Skew int64 // how far its arrival, and the time that it claims, are after its time
}

// Times returns when the event in a row of the log is scored, and the time that it
// claims, given when it happened. One that never arrives is scored when it happens.
func (s Scored) Times(logRow int64, time int64) (at, stamp int64) {
	k, _ := slices.BinarySearchFunc(s, logRow, func(e scoredEvent, row int64) int { return cmp.Compare(e.LogRow, row) })
	return span.Add(time, s[k].Lag), span.Add(time, s[k].Skew)
}

func scoresArrivals(s *study.Study) bool {
	return slices.ContainsFunc(s.Schedules, func(sc study.Named[study.Schedule]) bool { return sc.Value.AtArrivals() })
}

// arrivalsSpan returns the first and the last time of an event that may be scored as it arrives.
func arrivalsSpan(s *study.Study) (first, last int64) {
	first, last = span.Never, span.Always
	for _, entry := range s.Schedules {
		sc := entry.Value
		for _, cutoffs := range []*study.Cutoffs{sc.Train, &sc.Test} {
			if sc.AtArrivals() && cutoffs != nil {
				from, to := s.Span(sc, *cutoffs)
				first, last = min(first, from), max(last, to)
			}
		}
	}
	return first, last
}

// add takes the scored events of a shard.
func (s *Scored) add(shard *Shard, w *World) error {
	arrivals, err := shard.Draw(w)
	if err != nil {
		return err
	}
	first, last := arrivalsSpan(shard.maker.study)
	for i, t := range shard.Time {
		if t < first || t > last || !shard.Stands(i) {
			continue
		}
		e := scoredEvent{LogRow: shard.Row[i]}
		if arrivals.At[i] != span.Never {
			e.Lag = span.Add(arrivals.At[i], -t)
		}
		if arrivals.Stamp != nil {
			e.Skew = span.Add(arrivals.Stamp[i], -t)
		}
		*s = append(*s, e)
	}
	return nil
}

func (s Scored) sort() {
	slices.SortFunc(s, func(a, b scoredEvent) int { return cmp.Compare(a.LogRow, b.LogRow) })
}
