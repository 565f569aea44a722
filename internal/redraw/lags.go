package redraw

import (
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// A Lag is when one event happened and when it arrived, which may be [span.Never].
type Lag struct {
	Time, Arrival int64
	Key           uint32 // stands for its entity
}

func (l Lag) micros() int64 {
	if l.Arrival == span.Never {
		return span.Never
	}
	return l.Arrival - l.Time
}

// Lags finds the outages in a sample of a log's events. An outage is a stretch
// of time in which many entities' events are slow together. Neither one late
// device nor an hour that is slow every day is an outage.
type Lags struct {
	events []Lag // with keys numbered from 0
	keys   int
	hourOf []uint8 // each event's hour of the day, or 0 in a log too short to show a daily cycle
	// An event is slow if its lag is above a level. Outages are sought at each of these, rising.
	levels []int64
	found  map[int64]finding // by level
}

const (
	// With fewer keys, each is shared by so many rows that its lateness is too.
	fewKeys = 20
	// A log must be this long for a daily cycle to be told from outages.
	cycleNeeds = 7 * span.Day
)

// NewLags takes events in order of time. The result is not safe for concurrent use.
func NewLags(sample []Lag) *Lags {
	l := &Lags{events: slices.Clone(sample), hourOf: make([]uint8, len(sample)), found: map[int64]finding{}}
	if len(sample) == 0 {
		return l
	}
	l.numberKeys()
	if l.Covered() >= cycleNeeds {
		for i, e := range sample {
			hour := span.FloorDiv(e.Time, time.Hour.Microseconds())
			l.hourOf[i] = uint8(hour - 24*span.FloorDiv(hour, 24))
		}
	}
	lags := sortedLags(sample)
	// A slow event takes at least twice as long as the lower quartile.
	least := max(0, span.Add(lags[len(lags)/4], lags[len(lags)/4]))
	for _, share := range []float64{0, 0.5, 0.9, 0.99, 0.999} {
		l.levels = append(l.levels, max(least, lags[int(share*float64(len(lags)))]-1))
	}
	l.levels = slices.Compact(l.levels)
	return l
}

func (l *Lags) numberKeys() {
	numbers := map[uint32]uint32{}
	for i, e := range l.events {
		number, known := numbers[e.Key]
		if !known {
			number = uint32(len(numbers))
			numbers[e.Key] = number
		}
		l.events[i].Key = number
	}
	l.keys = len(numbers)
	if l.keys < fewKeys {
		l.keys = len(l.events)
		for i := range l.events {
			l.events[i].Key = uint32(i)
		}
	}
}

func sortedLags(events []Lag) []int64 {
	lags := make([]int64, len(events))
	for i, e := range events {
		lags[i] = e.micros()
	}
	slices.Sort(lags)
	return lags
}

// Covered returns the time from the first event to the last.
func (l *Lags) Covered() time.Duration {
	if len(l.events) == 0 {
		return 0
	}
	return span.Duration(l.events[len(l.events)-1].Time - l.events[0].Time)
}

// Overlaps reports whether any of an outage lies between the first event and the last.
func (l *Lags) Overlaps(o Outage) bool {
	return len(l.events) > 0 && o.To >= l.events[0].Time && o.From <= l.events[len(l.events)-1].Time
}

// Shared reports whether entities are late together at all.
func (l *Lags) Shared() bool {
	return slices.ContainsFunc(l.levels, func(level int64) bool { return l.at(level).shared })
}

// Outages returns the log's severe outages, at the level of slowness that shows
// the most of them or, of such levels, shows them most clearly.
func (l *Lags) Outages() []Outage {
	var best []Outage
	clearest := 0.0
	for _, level := range l.levels {
		outages := slices.DeleteFunc(slices.Clone(l.at(level).outages), func(o Outage) bool { return !o.severe })
		evidence := 0.0
		for _, o := range outages {
			evidence += o.evidence
		}
		if len(outages) > len(best) || len(outages) == len(best) && evidence > clearest {
			best, clearest = outages, evidence
		}
	}
	return best
}

// A Job is how a pipeline takes a log's events. Lengths are in microseconds.
type Job struct {
	// A lag does harm by as much as it is longer than Wait, up to AllHarm.
	Wait, AllHarm int64
	// Due gives the moment by which an event must arrive for the pipeline not to
	// miss it, or [span.Never] if it does not need the event.
	Due func(eventTime int64) int64
}

// An Exposure is what the outages of a log mean to one pipeline.
type Exposure struct {
	// Exposed is false if no outage like the log's could hurt the pipeline.
	Exposed bool
	// Outages counts those that made it miss events.
	Outages int
	// Countless says that its lateness is shared, but rises and falls all the
	// time, as when some of many gateways are always down.
	Countless bool
	// Unequal is how many times as long as the median outage's the longest one's lags are, from 1 to 4. It is 4 if they are too few to tell.
	Unequal float64
}

// Worse returns by how much a model's metric may be hurt more than the log's outages suggest. A share of rows
// grows no faster than an outage lasts, but a metric can, so that a few short outages say little of a long one.
// That is most so for a job that keeps late events, which a longer outage hurts both for longer and more.
//
// The powers and the count were chosen on simulated outages of lognormal length.
func (x Exposure) Worse(keeps bool) float64 {
	const ample = 10 // outages
	if x.Countless || x.Outages == 0 {
		return 1
	}
	worse := max(1, ample/float64(x.Outages))
	if keeps {
		worse *= math.Cbrt(x.Unequal)
	}
	return worse
}

// Exposure holds the outages against a job.
func (l *Lags) Exposure(j Job) Exposure {
	if !l.Shared() {
		return Exposure{}
	}
	var x Exposure
	var shared, restless, dominated, severe bool
	for _, level := range l.levels {
		f := l.at(max(level, j.Wait))
		hits := 0
		for _, o := range f.outages {
			severe = severe || o.severe
			if o.hits(j.Due) {
				hits++
			}
		}
		shared = shared || f.shared
		x.Outages = max(x.Outages, hits)
		restless = restless || f.restless
		dominated = dominated || f.dominant
	}
	// A ripple among the very slowest events may be lost in all else that the job misses.
	shared = severe || shared && l.harmVaries(j)
	var longest int64
	longest, x.Unequal = longestToExpect(l.Outages())
	x.Exposed = shared || j.Wait < longest
	x.Countless = shared && (restless || !severe) && !dominated
	return x
}

// longestToExpect returns the longest lag that outages like these may well
// bring: as far beyond the longest as that is beyond the median, up to four times.
// If they are too few to show how they vary, it is twice the longest. unequal is an [Exposure]'s.
func longestToExpect(outages []Outage) (lag int64, unequal float64) {
	if len(outages) == 0 {
		return 0, 1
	}
	lags := make([]float64, len(outages))
	for i, o := range outages {
		lags[i] = float64(o.lag())
	}
	slices.Sort(lags)
	longest := lags[len(lags)-1]
	if len(lags) < MinOutages {
		return span.Round(2 * longest), 4
	}
	unequal = math.Min(4, longest/lags[len(lags)/2])
	return span.Round(longest * unequal), unequal
}
