package timeline

import (
	"maps"
	"slices"
	"sort"

	"github.com/latelab/latelab/internal/span"
)

// Held says how the number of windows in a job's state changes, stage by stage.
// That number falls only between stages, so it peaks at the end of one. The
// parts of a feed add up, as long as no key is in two of them.
type Held []Change

// A Change is the windows that a stage opens, less those that close as it begins.
type Change struct {
	Stage int64
	By    int32
}

// Add returns the sum of two parts.
func (h Held) Add(other Held) Held {
	sum := make(Held, 0, max(len(h), len(other)))
	for len(h) > 0 && len(other) > 0 {
		next := Change{Stage: min(h[0].Stage, other[0].Stage)}
		if h[0].Stage == next.Stage {
			next.By, h = next.By+h[0].By, h[1:]
		}
		if other[0].Stage == next.Stage {
			next.By, other = next.By+other[0].By, other[1:]
		}
		sum = append(sum, next)
	}
	return append(append(sum, h...), other...)
}

// Peak returns the most windows held at one time.
func (h Held) Peak() (most int) {
	held := 0
	for _, change := range h {
		held += int(change.By)
		most = max(most, held)
	}
	return most
}

// Held counts the windows, one for each key and task, from their first event that is taken until they close.
func (t *Timeline) Held(r Rules, e Events) Held {
	opens, stage := make([]int64, len(e.Time)), 0
	for i, arrival := range e.Arrival[:len(opens)] {
		if opens[i] = span.Never; arrival == span.Never {
			continue
		}
		if stage = t.stageOf(e, i, stage); !t.drops(r, e, i, stage) {
			opens[i] = int64(stage)
		}
	}
	if t.Tasks == nil {
		e.Task = nil
	}
	changes := newTally(0, int64(len(t.Stages)), len(opens))
	eachWindow(e, r.Windows, opens, func(task int32, window, opened int64) {
		changes.add(opened, 1)
		changes.add(int64(t.closing(task, span.Add(r.Windows.Start(window+1), r.Lateness))), -1)
	})
	return changes.held()
}

// closing returns the first stage in which a task has closed so much.
func (t *Timeline) closing(task int32, closed int64) int {
	if t.Tasks == nil {
		return t.reaching(closed)
	}
	closings := t.Tasks[task]
	k := sort.Search(len(closings), func(k int) bool { return closings[k].Closed >= closed })
	if k == len(closings) {
		return len(t.Stages)
	}
	return closings[k].Stage
}

// HeldByClock is [Timeline.Held] for a job that closes each window so long after
// its end, by the clock. Its stage k ends when window k closes.
func HeldByClock(windows span.Grid, open int64, e Events) Held {
	if len(e.Time) == 0 {
		return nil
	}
	e.Task = nil
	changes := newTally(windows.Index(slices.Min(e.Time)), windows.Index(slices.Max(e.Time))+1, len(e.Time))
	eachWindow(e, windows, e.Arrival, func(_ int32, window, arrival int64) {
		if stage := windows.Index(span.Add(span.Add(arrival, -open), -1)); stage <= window {
			changes.add(stage, 1)
			changes.add(window+1, -1)
		}
	})
	return changes.held()
}

// eachWindow calls visit once for each key, task and window, with the least
// of its events' values, unless that is Never.
func eachWindow(e Events, windows span.Grid, values []int64, visit func(task int32, window, least int64)) {
	sorted := e.Task == nil
	for i := 1; i < len(e.Time) && sorted; i++ {
		sorted = e.Key[i] > e.Key[i-1] || e.Key[i] == e.Key[i-1] && e.Time[i] >= e.Time[i-1]
	}
	if !sorted {
		eachUnsortedWindow(e, windows, values, visit)
		return
	}
	for i := 0; i < len(e.Time); {
		key, window, least := e.Key[i], windows.Index(e.Time[i]), values[i]
		end := windows.Start(window + 1)
		for i++; i < len(e.Time) && e.Key[i] == key && e.Time[i] < end; i++ {
			least = min(least, values[i])
		}
		if least != span.Never {
			visit(0, window, least)
		}
	}
}

func eachUnsortedWindow(e Events, windows span.Grid, values []int64, visit func(task int32, window, least int64)) {
	type place struct {
		key, task int32
		window    int64
	}
	least := map[place]int64{}
	flush := func() {
		for at, value := range least {
			visit(at.task, at.window, value)
		}
		if len(least) > 0 {
			least = map[place]int64{}
		}
	}
	byKey := slices.IsSorted(e.Key) // then only one key's windows need be held
	for i, t := range e.Time {
		if byKey && i > 0 && e.Key[i] != e.Key[i-1] {
			flush()
		}
		at := place{key: e.Key[i], window: windows.Index(t)}
		if e.Task != nil {
			at.task = e.Task[i]
		}
		if known, ok := least[at]; values[i] != span.Never && (!ok || values[i] < known) {
			least[at] = values[i]
		}
	}
	flush()
}

// A tally sums changes by stage: in a slice for the usual stages, if they are few
// enough for the events, and in a map for the others.
type tally struct {
	from   int64
	dense  []int32
	sparse map[int64]int32
}

func newTally(from, to int64, events int) *tally {
	t := &tally{from: from, sparse: map[int64]int32{}}
	if uint64(to-from) < uint64(4*events) {
		t.dense = make([]int32, to-from+1)
	}
	return t
}

func (t *tally) add(stage int64, by int32) {
	if at := uint64(stage - t.from); at < uint64(len(t.dense)) {
		t.dense[at] += by
	} else {
		t.sparse[stage] += by
	}
}

func (t *tally) held() Held {
	var dense, sparse Held
	for at, by := range t.dense {
		if by != 0 {
			dense = append(dense, Change{t.from + int64(at), by})
		}
	}
	for _, stage := range slices.Sorted(maps.Keys(t.sparse)) {
		sparse = append(sparse, Change{stage, t.sparse[stage]})
	}
	return dense.Add(sparse)
}
