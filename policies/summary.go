package policies

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// A Summary tells how a [Machine] fared on a whole log.
type Summary struct {
	Job Job // with its defaults filled in

	// Fates counts the events, by [Fate].
	Fates [SetAside + 1]int64
	// NullKeys counts the events that were set aside for their null key. A batch job skips them too.
	NullKeys int64

	Results   int64 // emissions of every kind
	Revisions int64 // those with a revision above 0
	Withdrawn int64 // those with a count of 0
	Restated  int64 // those sent by the backfill
	SentAgain int64 // those of closed windows that a restored job opened anew

	Windows  int64 // that a batch job finds in the whole log
	LeftOpen int   // that the engine still held when the log ended
	Stray    int64 // results left standing for sessions that a batch job does not find
	Errors   WindowErrors
	// In a staged job, TrueSum adds up the values of a batch job's rows, and LostSum is what the windows lack of that.
	TrueSum, LostSum float64

	// Delay is the time from a window's end until the watermark passed it: until
	// it fired, or closed where updates do not wait. It leaves out the windows
	// that were still waiting when the log ended.
	Delay Spread
	Stall Stall // those windows

	PeakState int        // the most windows held at once, one for each key
	Holdbacks []Holdback // longest total first
	Progress  []Sample   // at most a few hundred, evenly spaced by events
}

// Events returns the number of events, whatever their fate.
func (s Summary) Events() (n int64) {
	for _, count := range s.Fates {
		n += count
	}
	return n
}

// Lost returns the number of events that missed some or all of their windows.
func (s Summary) Lost() int64 { return s.Fates[PartlyLost] + s.Fates[Discarded] + s.Fates[SetAside] }

// WindowErrors measures the windows whose final value differs from a batch
// job's. One that is left open is judged by what it holds.
type WindowErrors struct {
	Wrong  int64 // windows
	Absent int64 // those of them that have no result at all
	// The absolute errors among the wrong windows. Those of the mean leave out
	// the windows that have none.
	Count, Sum, Mean ErrorSize
	Worst            []WrongWindow // the ten that miss most: by their sums, and else by their counts
}

// An ErrorSize sums up absolute errors.
type ErrorSize struct {
	Mean, Max float64
	n         float64
}

func (e *ErrorSize) add(difference float64) {
	if d := math.Abs(difference); !math.IsNaN(d) && !math.IsInf(d, 0) {
		e.n++
		e.Mean += (d - e.Mean) / e.n
		e.Max = max(e.Max, d)
	}
}

// A WrongWindow is a window's final value beside a batch job's.
type WrongWindow struct {
	Key        int32
	Start, End int64
	Sent, True Aggregate
}

func (w WrongWindow) missesLess(other WrongWindow) bool {
	return cmp.Or(cmp.Compare(math.Abs(w.True.Sum-w.Sent.Sum), math.Abs(other.True.Sum-other.Sent.Sum)),
		cmp.Compare(w.True.Count-w.Sent.Count, other.True.Count-other.Sent.Count)) < 0
}

// A Sample is the state of a machine at one moment.
type Sample struct {
	At        int64 // on the clock of arrivals
	Watermark int64 // the least of any task; math.MinInt64 if there is none yet
	State     int   // the most windows held since the sample before
	Fates     [SetAside + 1]int64
}

// A book keeps a machine's accounts.
type book struct {
	Summary
	machine *Machine
	waits   waits
	holds   holdWatch

	onWrong   func(WrongWindow) // may be nil
	forgetful bool              // no history is kept for a comparison with a batch job

	stride, untilSample int
}

func newBook(m *Machine) *book {
	return &book{
		Summary: Summary{Job: m.job}, machine: m, stride: 1, untilSample: 1,
		holds: holdWatch{slack: m.job.noticeable().Microseconds(), first: span.Always, holder: -1, found: map[int32]Holdback{}},
	}
}

func (b *book) count(fate Fate) {
	b.Fates[fate]++
	b.waits.arrived(&b.machine.tracker)
	if b.untilSample--; b.untilSample == 0 {
		b.sample()
	}
}

// sample notes the machine's state. When there are too many notes, it merges
// them in pairs and halves its pace.
func (b *book) sample() {
	const most = 512
	m := b.machine
	if !m.started {
		return
	}
	if len(b.Progress) == most {
		for i := range most / 2 {
			state := max(b.Progress[2*i].State, b.Progress[2*i+1].State)
			b.Progress[i] = b.Progress[2*i+1]
			b.Progress[i].State = state
		}
		b.Progress, b.stride = b.Progress[:most/2], 2*b.stride
	}
	s := Sample{At: m.now, Watermark: m.shown(m.mark), State: m.peak, Fates: b.Fates}
	b.PeakState, m.peak = max(b.PeakState, m.peak), m.held
	if m.mark == m.rules.initial {
		s.Watermark = span.Always
	}
	b.Progress, b.untilSample = append(b.Progress, s), b.stride
}

func (b *book) countResult(c *cell, cause Cause) {
	b.Results++
	if c.sent > 0 {
		b.Revisions++
	}
	if c.Count == 0 {
		b.Withdrawn++
	}
	if cause == ByBackfill {
		b.Restated++
	}
}

func (b *book) wrong(w WrongWindow) {
	const listed = 10
	if b.onWrong != nil {
		b.onWrong(w)
	}
	e := &b.Errors
	e.Wrong++
	if w.Sent.Count == 0 {
		e.Absent++
	}
	e.Count.add(float64(w.True.Count - w.Sent.Count))
	e.Sum.add(w.True.Sum - w.Sent.Sum)
	e.Mean.add(w.True.Mean() - w.Sent.Mean())

	i := len(e.Worst)
	for i > 0 && e.Worst[i-1].missesLess(w) {
		i--
	}
	if i < listed {
		e.Worst = slices.Insert(e.Worst[:min(len(e.Worst), listed-1)], i, w)
	}
}

func (b *book) summary() Summary {
	b.Delay, b.Stall = b.waits.delays.spread(), b.waits.stall
	b.Holdbacks = slices.SortedFunc(maps.Values(b.holds.found), func(x, y Holdback) int {
		return cmp.Or(cmp.Compare(y.Total, x.Total), cmp.Compare(x.Partition, y.Partition))
	})
	return b.Summary
}
