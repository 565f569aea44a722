package profile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

const (
	// maxExactEvents is the most events whose percentiles a [Profiler] gives exactly.
	maxExactEvents = 10_000_000

	maxGroups = 10_000
	runLength = 2048 // events handled at a time: their columns stay in the processor's cache
)

// ErrArrivalOrder says that a [Profiler] was given an event that arrived
// before the one given last.
var ErrArrivalOrder = errors.New("the events are not in order of arrival")

// A Batch is a run of events, as columns of one length. Times are in
// microseconds since the Unix epoch.
type Batch struct {
	Times, Arrivals []int64
	// Groups numbers each event's group from 0. It is nil if the log is not split.
	Groups []int32
	// Keys numbers each event's key from 0, with -1 for none. It may be nil.
	Keys []int32
	// Place, if not nil, says where event i is, for warnings: "events.csv line 17".
	Place func(i int) string
	// Partitions numbers each event's partition from 0. It may be nil.
	Partitions []int32
}

// validate returns how many group numbers the batch needs.
func (b *Batch) validate() (groups int, err error) {
	n, last := len(b.Times), uint32(0)
	for _, g := range b.Groups {
		if uint32(g) > last { // a negative number turns into a huge one
			last = uint32(g)
		}
	}
	switch {
	case len(b.Arrivals) != n || b.Groups != nil && len(b.Groups) != n || b.Keys != nil && len(b.Keys) != n || b.Partitions != nil && len(b.Partitions) != n:
		return 0, errors.New("the columns of a batch differ in length")
	case int32(last) < 0:
		return 0, errors.New("a group's number is negative")
	case len(b.Partitions) > 0 && slices.Min(b.Partitions) < 0:
		return 0, errors.New("a partition's number is negative")
	case last >= maxGroups:
		return 0, fmt.Errorf("the log splits into over %s groups: split it by a column with fewer values, and give ids as --key", text.Count(maxGroups))
	case len(b.Groups) == 0:
		return 0, nil
	}
	return int(last) + 1, nil
}

// A Profiler makes a [Profile] in one pass over events in order of arrival.
// Past [maxExactEvents], its memory follows the groups and the keys, not
// the events, and its percentiles are within 0.5%.
type Profiler struct {
	// EstimatedArrivals says that arrivals give only the order of events, as those
	// taken from a topic's offsets do. The profile then has no lags and no grace.
	EstimatedArrivals bool
	// Zone is the one that was stated for the event times, if any. If it is UTC, a steady lag of whole hours is real.
	Zone *time.Location

	rule       Rule
	exact      bool
	whole      *lagTally
	groups     []*queuedTally // nil for a number that no event had
	peaks      []ratePeaks    // by group
	rates      keyRates
	partitions partitionTally
	clocks     clocks.Finder
	future     map[int32]*futureEvents // by key; -1 for none
	scratch    lagScratch

	times, arrivals [runLength]int64
}

// NewProfiler returns a profiler that advises by rule. If exact is false, it
// saves the memory that exact percentiles take, up to 40 bytes an event.
func NewProfiler(rule Rule, exact bool) (*Profiler, error) {
	if err := rule.Validate(); err != nil {
		return nil, err
	}
	p := &Profiler{rule: rule, exact: exact, whole: newLagTally(512, exact), future: map[int32]*futureEvents{}}
	p.partitions.disorder = newLagSet(exact)
	return p, nil
}

// Add takes the next events. It keeps none of b's slices. After an error, the
// profiler holds only some of them.
func (p *Profiler) Add(b Batch) error {
	groups, err := b.validate()
	if err != nil {
		return err
	}
	p.groups = append(p.groups, make([]*queuedTally, max(groups-len(p.groups), 0))...)
	if p.exact && p.whole.events+int64(len(b.Times)) > maxExactEvents {
		p.exact, p.whole.lag.kept, p.whole.disorder.kept, p.partitions.disorder.kept = false, nil, nil, nil
		for _, t := range p.groups {
			if t != nil {
				t.lag.kept, t.disorder.kept = nil, nil
			}
		}
	}
	for from := 0; from < len(b.Times); from += runLength {
		if err := p.addRun(&b, from, min(from+runLength, len(b.Times))); err != nil {
			return err
		}
	}
	return nil
}

func (p *Profiler) addRun(b *Batch, from, to int) error {
	times, arrivals := p.times[:to-from], p.arrivals[:to-from]
	last, lead := span.Always, int64(0)
	if p.whole.events > 0 {
		last = p.whole.last
	}
	given := b.Arrivals[from:to]
	for i, time := range b.Times[from:to] {
		time, arrival := clocks.Bound(time), clocks.Bound(given[i])
		if arrival < last {
			return ErrArrivalOrder
		}
		p.scratch.tick.See(arrival)
		times[i], arrivals[i], last, lead = time, arrival, arrival, max(lead, time-arrival)
	}
	least := max(futureLead, p.scratch.tick.Micros())
	p.whole.add(times, arrivals, &p.scratch)
	if b.Groups != nil {
		p.addGroups(b.Groups[from:to], times, arrivals)
	}
	if b.Partitions != nil {
		p.partitions.add(b.Partitions[from:to], times, &p.scratch)
	}
	if b.Keys != nil {
		p.addKeys(b, from, times, arrivals)
	}
	if lead > least {
		p.addFuture(b, from, times, arrivals, least)
	}
	return nil
}

// A queuedTally gathers a group's events, so that its tally gets them in runs
// however many groups take turns.
type queuedTally struct {
	*lagTally
	queued          int
	times, arrivals [runLength / 4]int64
}

func (q *queuedTally) flush(room *lagScratch) {
	if q.queued > 0 {
		q.add(q.times[:q.queued], q.arrivals[:q.queued], room)
		q.queued = 0
	}
}

func (p *Profiler) addGroups(groups []int32, times, arrivals []int64) {
	for i, g := range groups {
		q := p.groups[g]
		if q == nil {
			q = &queuedTally{lagTally: newLagTally(blocksOfGroup(g), p.exact)}
			p.groups[g] = q
		}
		q.times[q.queued], q.arrivals[q.queued] = times[i], arrivals[i]
		if q.queued++; q.queued == len(q.times) {
			q.flush(&p.scratch)
		}
	}
}

// blocksOfGroup keeps thousands of groups small, at the price of vaguer times for their bursts.
func blocksOfGroup(g int32) int {
	if g < 100 {
		return 512
	}
	return 32
}

func (p *Profiler) addKeys(b *Batch, from int, times, arrivals []int64) {
	keys := b.Keys[from : from+len(times)]
	if missing := int(slices.Max(keys)) + 1 - len(p.rates.keys); missing > 0 {
		p.rates.keys = append(p.rates.keys, make([]keyRate, missing)...)
	}
	p.peaks = append(p.peaks, make([]ratePeaks, max(len(p.groups), 1)-len(p.peaks))...)
	for i, key := range keys {
		if key < 0 {
			continue
		}
		group := int32(0)
		if b.Groups != nil {
			group = b.Groups[from+i]
		}
		p.clocks.Add(key, times[i], arrivals[i])
		p.rates.add(key, arrivals[i], &p.peaks[group])
	}
}

func (p *Profiler) addFuture(b *Batch, from int, times, arrivals []int64, least int64) {
	for i, time := range times {
		if time-arrivals[i] <= least {
			continue
		}
		key := int32(-1)
		if b.Keys != nil {
			key = max(b.Keys[from+i], -1)
		}
		f := p.future[key]
		if f == nil {
			f = &futureEvents{}
			p.future[key] = f
		}
		if f.count++; time-arrivals[i] > f.lead() {
			f.time, f.arrival, f.place = time, arrivals[i], ""
			if b.Place != nil {
				f.place = b.Place(from + i)
			}
		}
	}
}
