package policies

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// A batchTwin finds the wrong windows of a staged job. It runs the first stage once
// more with no watermark, as a batch job would. Then it makes windows of those rows,
// and of the ones that the job's own windows took, with no watermark either.
// So it holds every row and every window until the log ends.
type batchTwin struct {
	first       *Runner
	sent, truth unhurried
}

// unhurried windows close only when the log ends.
type unhurried struct {
	machine *Machine
	results map[windowID]Aggregate
	sum     float64
}

type windowID struct {
	start, end int64
	key        int32
}

const forever = 100 * 365 * span.Day

func (u *unhurried) start(j Job) (err error) {
	u.results = map[windowID]Aggregate{}
	u.machine, err = NewMachine(Job{Window: j.Window, Zone: j.Zone, Watermark: forever}, func(r *Result) {
		u.results[windowID{r.Start, r.End, r.Key}] = r.Aggregate
	})
	if err == nil {
		u.machine.Forget()
	}
	return err
}

func (u *unhurried) add(p passed) {
	u.machine.Push(Event{Time: p.time, Key: p.group, Value: p.value})
	if !math.IsNaN(p.value) {
		u.sum += p.value
	}
}

func newBatchTwin(j Job) (*batchTwin, error) {
	b := &batchTwin{}
	if err := cmp.Or(b.sent.start(j), b.truth.start(j)); err != nil {
		return nil, err
	}
	first := Job{Engine: j.Engine, Join: Join{Kind: j.Join.Kind, Lower: j.Join.Lower, Upper: j.Join.Upper}, Dedup: j.Dedup}
	var err error
	b.first, err = first.WithDelay(forever).Start(Hooks{Pair: func(p Pair) { b.truth.add(p.passed) }, Sent: func(s Sent) { b.truth.add(s.passed) }})
	return b, err
}

// Push takes an event of the job's own.
func (b *batchTwin) Push(side Side, row int64, e *Event) {
	alone := *e
	alone.Partition = 0
	b.first.Push(side, row, &alone)
}

// reached takes a row that has reached the job's windows.
func (b *batchTwin) reached(p passed, fate Fate) {
	if fate < PartlyLost {
		b.sent.add(p)
	}
}

// compare books the windows that differ. Neither side has the rows that are yet to be padded when the log ends.
func (b *batchTwin) compare(s *Summary, onWrong func(WrongWindow)) error {
	if _, err := b.first.Finish(); err != nil {
		return err
	}
	b.sent.machine.Finish()
	b.truth.machine.Finish()
	account := book{Summary: *s, onWrong: onWrong}
	for _, id := range slices.SortedFunc(maps.Keys(b.truth.results), func(x, y windowID) int {
		return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(x.key, y.key))
	}) {
		sent, truth := b.sent.results[id], b.truth.results[id]
		if sent.Count != truth.Count {
			account.wrong(WrongWindow{Key: id.key, Start: id.start, End: id.end, Sent: sent, True: truth})
		}
		delete(b.sent.results, id)
	}
	s.Errors, s.Windows, s.Stray = account.Errors, int64(len(b.truth.results)), int64(len(b.sent.results))
	s.TrueSum, s.LostSum = b.truth.sum, b.truth.sum-b.sent.sum
	return nil
}
