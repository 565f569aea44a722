// Package events holds what replay and tune share. It turns a log, or the two
// logs of a join, into events in order of arrival, keeps those on a tape, and
// brings them to any job as its engine would read them.
package events

import "github.com/latelab/latelab/policies"

// chunkSize is the most events that a merge or a tape hands on at once. They fit in a core's own cache.
const chunkSize = 4096

// A Chunk is some events in order of arrival. An event whose Time is
// eventlog.NoTime lacked one of its times, and is in no job.
type Chunk struct {
	Events []policies.Event
	// Origins says where each event came from. It is empty for windows alone that
	// are fed from a tape, since they have no use for it.
	Origins []Origin
}

// An Origin is an event's place in its log.
type Origin struct {
	Row   int64 // from 0
	Index int32 // in the feed's current rows, for an event of the left log; −1 if those have gone by
	Side  policies.Side
}

func (c *Chunk) add(e policies.Event, from Origin) {
	c.Events, c.Origins = append(c.Events, e), append(c.Origins, from)
}

func (c *Chunk) clear() { c.Events, c.Origins = c.Events[:0], c.Origins[:0] }

// Origin returns that of event i, or the zero one if the chunk has none.
func (c *Chunk) Origin(i int) Origin {
	if len(c.Origins) == 0 {
		return Origin{}
	}
	return c.Origins[i]
}

func (c *Chunk) part(from, to int) *Chunk {
	part := &Chunk{Events: c.Events[from:to]}
	if len(c.Origins) > 0 {
		part.Origins = c.Origins[from:to]
	}
	return part
}
