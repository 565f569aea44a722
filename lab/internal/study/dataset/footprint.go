package dataset

import (
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study"
)

// The shares of a study's memory that its events may take.
const (
	residentShare = 0.6 // with the work on them, if they stay in memory
	ShardShare    = 0.3 // if not, one shard; the rest is for the rows
	keyShare      = 0.8 // a shard that cannot be cut, as it has one key
	// These are taken only while a log is read, and so before most of that work.
	readerShare = 0.25
	sortShare   = 0.2
)

// A Footprint estimates the bytes that some events take, with the work on them.
type Footprint struct{ Shared, PerCore float64 }

// On returns the bytes on so many cores.
func (f Footprint) On(cores int) float64 { return f.Shared + float64(cores)*f.PerCore }

func (f Footprint) plus(g Footprint) Footprint {
	return Footprint{f.Shared + g.Shared, f.PerCore + g.PerCore}
}

// Working returns the footprint of the events that are in memory at one time.
func (d *Data) Working() Footprint { return d.resident.plus(d.largest) }

// perEvent returns the footprint of one event, at its peak.
func (x *Index) perEvent() Footprint {
	const base, sorting, slack = 20, 12, 1.2
	source, shared, perCore := x.Source, base+sorting, 0
	for _, f := range x.fields {
		shared += f.bytes()
	}
	if source.HasArrivals() {
		shared += 8
	}
	if source.Changes != nil {
		shared += 29
	}
	if source.Simulated() {
		shared, perCore = shared+17, 24
	} else if source.Unit != "" {
		shared += 13
	}
	if source.HasEngine() {
		perCore += 8
	}
	return Footprint{slack * float64(shared), slack * float64(perCore)}
}

// scratch returns the bytes that a core keeps for each event of the longest key whose features it has built.
func (x *Index) scratch(s *study.Study) (bytes float64) {
	const sweep, window, versions, newest = 44, 16, 32, 12
	for _, l := range s.Lookups() {
		if l.Source != x.Source.Place || x.Source.Index(l.Theirs) != x {
			continue
		}
		sliding := 0.0
		for _, k := range l.Features {
			f := s.Features[k].Value
			if bytes += features.TraitsOf(f.Agg).Bytes; f.Last > 0 {
				bytes += newest
			}
			if f.Over > 0 {
				sliding = window
			}
		}
		if bytes += sweep + sliding; x.Source.Changes != nil {
			bytes += versions
		}
	}
	frames := len(s.Schedules) // each has scratch space of its own
	for _, sc := range s.Schedules {
		if sc.Value.Train != nil {
			frames++
		}
	}
	return bytes * float64(frames)
}

// weigh returns the footprint of some events, but for the scratch space of their longest key.
func (e *Events) weigh() Footprint {
	const perName = 80
	names := len(e.Key.Names)
	for _, t := range e.texts {
		names += len(t.Names)
	}
	each, n := e.Index.perEvent(), float64(e.Len())
	return Footprint{n*each.Shared + float64(names*perName), n * each.PerCore}
}

// A longKey has many events, which no shard can split.
type longKey struct {
	name   string
	events int
}

// A census finds the longest key of a log in bounded memory. Keys are hashed into buckets, each of
// which holds a majority vote. So a count falls short by at most the other events of its bucket.
type census struct {
	buckets map[uint64]longKey
	events  int
	bytes   float64 // that all of them take on one core
}

// count takes the events of a stretch of the log.
func (c *census) count(e *Events) {
	const buckets, few = 1 << 14, 16
	c.events, c.bytes = c.events+e.Len(), c.bytes+e.weigh().On(1)
	counts := make([]int32, len(e.Key.Names))
	for _, key := range e.Key.Of {
		counts[key]++
	}
	for key, events := range counts {
		if events < few {
			continue
		}
		name, n := e.Key.Names[key], int(events)
		at := xxhash.Sum64String(name) % buckets
		switch held := c.buckets[at]; {
		case held.name == name:
			c.buckets[at] = longKey{held.name, held.events + n}
		case held.events >= n:
			c.buckets[at] = longKey{held.name, held.events - n}
		default:
			c.buckets[at] = longKey{strings.Clone(name), n - held.events}
		}
	}
}

func (c *census) longest() (longest longKey) {
	for _, key := range c.buckets {
		if key.events > longest.events || key.events == longest.events && key.name < longest.name {
			longest = key
		}
	}
	return longest
}

// tooLong refuses a key whose events take so many bytes, where there are others.
func (x *Index) tooLong(key longKey, bytes, there float64) error {
	who, wayOut := fmt.Sprintf("%q alone has", key.name), "leave it out with "+x.Source.Key+".where"
	if len(x.Key) == 0 {
		who, wayOut = "the log is one series of", "name its entity, or take a shorter log"
	}
	const slack = 1.1 // so that the size holds once it is rounded, and with longer stretches
	return fmt.Errorf("%s %s, which cannot be split. They need about %s of memory, and there is %s: raise --memory, or %s",
		who, text.Plural(key.events, "event"), memory.SpellLimit(slack*bytes/keyShare), memory.SpellLimit(there), wayOut)
}
