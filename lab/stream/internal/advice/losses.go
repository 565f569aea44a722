package advice

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A count is some lost events or rows, out of all.
type count struct{ lost, outOf int64 }

func (c count) share() float64 {
	if c.outOf == 0 {
		return 0
	}
	return float64(c.lost) / float64(c.outOf)
}

func (c *count) add(other count) { c.lost, c.outOf = c.lost+other.lost, c.outOf+other.outOf }

func sum(counts []count) (total count) {
	for _, c := range counts {
		total.add(c)
	}
	return total
}

func (t *tuner) allows(c count) bool { return c.share() <= *t.budget.MaxLost }

// A point is what one watermark loses, in the whole log and in each slice of the timeline.
type point struct {
	delay time.Duration
	count
	slices []count
	// besides is the share of every period that is lost beside what the slices show:
	// the rows with no time, and what the stop in the budget costs.
	besides float64
}

// losses are what a job loses at round watermarks, from 0 up.
type losses struct {
	points []point
	waits  []*float64 // the median at each point, in seconds; nil if they are not measured
	late   *lateEvents
	// exact is false if they are estimates, from one replay's margins.
	exact bool
}

func (l *losses) close() {
	if l != nil {
		l.late.close()
	}
}

// measure finds the losses of a job at one parallelism.
func (t *tuner) measure(job policies.Job) (*losses, error) {
	l := &losses{late: &lateEvents{tape: t.NewTape()}, exact: job.Gauged() && !job.KafkaIO}
	tally := t.newTally(l.late)
	var replayed point
	var err error
	if job.Gauged() {
		err = t.together(
			func() error { return t.gauge(job, tally) },
			func() (err error) { l.waits, err = t.measureWaits(job); return err },
		)
	} else {
		replayed, err = t.margins(job, tally)
	}
	if l.points = tally.points(); err != nil {
		l.close()
		return nil, err
	}
	// Where the time is part of the id, a row is lost just if its first copy is behind the watermark.
	// The replay shows whether there was more to it, such as a repeat of a copy that was set aside.
	if job.Dedup.ByTime && !job.Staged() && !job.Restarts() {
		c, err := t.lossAt(l, replayed.delay)
		if err != nil {
			l.close()
			return nil, err
		}
		l.exact = c == replayed.count
	}
	return l, nil
}

// atMost returns the last point whose watermark is no longer than d.
func (l *losses) atMost(d time.Duration) point {
	return l.points[sort.Search(len(l.points), func(i int) bool { return l.points[i].delay > d })-1]
}

// leastLoss returns the first of the points that lose least.
func (l *losses) leastLoss() point {
	return slices.MinFunc(l.points, func(a, b point) int { return cmp.Compare(a.lost, b.lost) })
}

// curve lists the round watermarks and the answer, and ends where nothing more is gained.
func curve(found answer) (curve []results.LossPoint) {
	l, deployed := found.losses, found.deployed
	end := len(l.points)
	for end > 1 && l.points[end-1].lost == l.points[end-2].lost && l.points[end-2].delay >= deployed.Job.Delay() {
		end--
	}
	add := func(p point, wait *float64) {
		at, known := slices.BinarySearchFunc(curve, p.delay.Seconds(), func(q results.LossPoint, s float64) int { return cmp.Compare(q.WatermarkS, s) })
		if !known {
			curve = slices.Insert(curve, at, results.LossPoint{WatermarkS: p.delay.Seconds(), Lost: p.lost, LostShare: p.share(), MedianWaitS: wait})
		}
	}
	add(point{delay: deployed.Job.Delay(), count: count{deployed.Lost, deployed.OutOf}}, deployed.MedianWaitS)
	for i, p := range l.points[:end] {
		var wait *float64
		if l.waits != nil {
			wait = l.waits[i]
		}
		add(p, wait)
	}
	add(found.shortest, nil)
	return curve
}
