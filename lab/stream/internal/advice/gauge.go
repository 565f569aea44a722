package advice

import (
	"cmp"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
)

// lateEvents keeps the events that some watermark loses, each with the least delay that
// saves it. On the tape, that delay takes the place of the event's time, and its slice that of its partition.
type lateEvents struct {
	tape    *events.Tape
	pending events.Chunk
	err     error
}

type lateEvent struct {
	key, slice int32
	least      int64
}

func (l *lateEvents) add(e lateEvent) {
	const full = 4096
	l.pending.Events = append(l.pending.Events, policies.Event{Key: e.key, Partition: e.slice, Time: e.least})
	if len(l.pending.Events) == full {
		l.flush()
	}
}

func (l *lateEvents) flush() {
	if l.err == nil {
		l.err = l.tape.Take(nil, &l.pending)
	}
	l.pending.Events = l.pending.Events[:0]
}

func (l *lateEvents) close() { _ = l.tape.Close() } // it only drops a temporary file

// eachLate visits the late events in order of arrival.
func (t *tuner) eachLate(l *lateEvents, visit func(lateEvent)) error {
	return cmp.Or(l.err, l.tape.Play(t.ctx, func(c *events.Chunk) error {
		for i := range c.Events {
			e := &c.Events[i]
			visit(lateEvent{e.Key, e.Partition, e.Time})
		}
		return nil
	}))
}

// A tally counts events by their slice, and by the first round watermark that saves them.
type tally struct {
	*tuner
	late   *lateEvents // may be nil
	events []int64
	saved  []rungCounts
}

func (t *tuner) newTally(late *lateEvents) *tally {
	y := &tally{tuner: t, late: late, events: make([]int64, t.timeline.slices), saved: make([]rungCounts, t.timeline.slices)}
	empty := t.newRungCounts()
	for i := range y.saved {
		y.saved[i] = rungCounts{empty.rungs, slices.Clone(empty.counts)}
	}
	return y
}

func (y *tally) addLate(e lateEvent) {
	if y.saved[e.slice].add(e.least); y.late != nil {
		y.late.add(e)
	}
}

func (y *tally) points() []point {
	if y.late != nil {
		y.late.flush()
	}
	points, timeless := make([]point, len(y.rungs)), y.Timeless()
	for rung := range points {
		points[rung] = point{delay: y.rungs[rung], count: count{timeless, timeless}, slices: make([]count, len(y.saved))}
	}
	for slice := range y.saved {
		for rung, lost := range y.saved[slice].lost() {
			points[rung].slices[slice] = count{lost, y.events[slice]}
			points[rung].add(points[rung].slices[slice])
		}
	}
	for rung := range points {
		points[rung].besides = count{timeless, points[rung].outOf}.share()
	}
	return points
}

// play brings the log's events to a job as its engine would read them.
func (t *tuner) play(job policies.Job, take func(*events.Chunk)) error {
	route := t.NewRoute(job, false, take)
	err := t.Tape.PlayAhead(t.ctx, func(c *events.Chunk) error {
		route.Take(c)
		return nil
	})
	route.Finish()
	return err
}

// gauge tallies a job with fixed windows in one pass.
func (t *tuner) gauge(job policies.Job, y *tally) error {
	g, err := policies.NewGauge(job)
	if err != nil {
		return err
	}
	var least []int64
	isPlaceholder := t.Placeholders()
	return t.play(job, func(c *events.Chunk) {
		least = slices.Grow(least[:0], len(c.Events))[:len(c.Events)]
		g.Measure(c.Events, least)
		t.timeline.split(c.Events, func(slice, from, to int) {
			y.events[slice] += int64(to - from)
			for i := from; i < to; i++ {
				switch e := &c.Events[i]; {
				case e.Filtered:
					y.events[slice]--
				case isPlaceholder != nil && (isPlaceholder(e.Time) || isPlaceholder(e.Arrival)):
					y.addLate(lateEvent{e.Key, int32(slice), policies.Never})
				case least[i] > 0:
					y.addLate(lateEvent{e.Key, int32(slice), least[i]})
				}
			}
		})
	})
}

// margins tallies any other job from one replay, at a watermark so long that few events are late.
// It returns what that replay lost.
func (t *tuner) margins(job policies.Job, y *tally) (point, error) {
	generous, err := t.generous(job)
	if err != nil {
		return point{}, err
	}
	var run *events.Run
	tried, err := t.Try(t.ctx, job.WithDelay(generous), events.Trial{
		Ready: func(r *events.Run) { run = r },
		Hooks: policies.Hooks{Margin: func(m policies.Margin) {
			slice := t.timeline.sliceOf(cmp.Or(m.At, run.Now))
			if !m.Extra {
				y.events[slice]++
			}
			if m.Least > 0 {
				y.addLate(lateEvent{m.Key, int32(slice), m.Least})
			}
		}},
	})
	// The rows that were still held at the end have shown no margin.
	var seen int64
	for _, n := range y.events {
		seen += n
	}
	y.events[len(y.events)-1] += max(tried.OutOf-t.Timeless()-seen, 0)
	return point{delay: generous, count: count{tried.Lost, tried.OutOf}}, err
}

// generous returns a few times the watermark behind which only a tenth of the budget's events come.
func (t *tuner) generous(job policies.Job) (time.Duration, error) {
	// Windows of a millisecond refuse every event that is behind the watermark.
	probe := job
	probe.Join, probe.Dedup, probe.GroupBy, probe.MaxSession, probe.Emit = policies.Join{}, policies.Dedup{}, "", 0, ""
	probe.Window, probe.Lateness, probe.Partitions = policies.Window{Size: time.Millisecond}, 0, max(job.Partitions, job.Join.RightPartitions)
	y := t.newTally(nil)
	if err := t.gauge(probe, y); err != nil {
		return 0, err
	}
	l := losses{points: y.points()}
	unsaved := l.leastLoss().lost
	rung := slices.IndexFunc(l.points, func(p point) bool { return t.allows(count{10 * (p.lost - unsaved), p.outOf}) })
	return span.RoundUp(3*t.rungs[rung] + job.Reach()), nil
}

// rungCounts counts late events by the first round watermark that saves them.
type rungCounts struct {
	rungs  []int64 // in microseconds
	counts []int64 // with one more, for the events that none saves
}

func (t *tuner) newRungCounts() rungCounts {
	r := rungCounts{counts: make([]int64, len(t.rungs)+1)}
	for _, rung := range t.rungs {
		r.rungs = append(r.rungs, rung.Microseconds())
	}
	return r
}

func (r rungCounts) add(least int64) {
	i, _ := slices.BinarySearch(r.rungs, least)
	r.counts[i]++
}

// lost returns how many of the events each rung loses.
func (r rungCounts) lost() []int64 {
	lost, beyond := make([]int64, len(r.rungs)), int64(0)
	for i := len(lost) - 1; i >= 0; i-- {
		beyond += r.counts[i+1]
		lost[i] = beyond
	}
	return lost
}

// lossAt returns what any watermark loses.
func (t *tuner) lossAt(l *losses, delay time.Duration) (count, error) {
	c := count{t.Timeless(), l.points[0].outOf}
	err := t.eachLate(l.late, func(e lateEvent) {
		if e.least > delay.Microseconds() {
			c.lost++
		}
	})
	return c, err
}
