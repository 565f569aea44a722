package feed

import (
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
)

const (
	lookAhead   = 1024 // records that may show a time to be ahead
	mostWaiting = 8 * lookAhead
	leastLead   = 5_000_000 // µs by which clocks are often out
	longStep    = 8         // a jump is this many of the clock's usual steps
)

// A brokerClock estimates when records reached their partitions, from the times
// stamped on them. No record arrives before the one ahead of it, so the clock is
// the greatest time so far, less those that a fast clock stamped.
type brokerClock struct {
	arrive func(row, arrival int64) error

	waiting []record // of the current partition
	now     int64
	step    int64 // a running mean of how far the clock moves at a time
	started bool

	strays int64 // records whose time is before the clock, or too far ahead
}

// add takes the next record, by partition and offset.
func (c *brokerClock) add(r record, opensPartition bool) error {
	if opensPartition {
		if err := c.flush(); err != nil {
			return err
		}
	}
	if c.waiting = append(c.waiting, r); len(c.waiting) < mostWaiting {
		return nil
	}
	return c.release(len(c.waiting) - lookAhead)
}

// flush ends a partition.
func (c *brokerClock) flush() error {
	err := c.release(len(c.waiting))
	c.started = false
	return err
}

// release gives the first n waiting records their arrivals.
func (c *brokerClock) release(n int) error {
	if !c.started {
		c.start()
	}
	for i, r := range c.waiting[:n] {
		switch {
		case r.stamp == eventlog.NoTime:
		case r.stamp < c.now:
			c.strays++
		case c.now == eventlog.NoTime:
			c.now = r.stamp
		case c.isFast(r.stamp, c.now, c.waiting[i+1:]):
			c.strays++
		case r.stamp > c.now:
			c.step += (r.stamp - c.now - c.step) / 16
			c.now = r.stamp
		}
		if err := c.arrive(r.row, c.now); err != nil {
			return err
		}
	}
	c.waiting = slices.Delete(c.waiting, 0, n)
	return nil
}

// start sets the clock to a partition's first time that is not far ahead of
// the times that follow it.
func (c *brokerClock) start() {
	const opening = 16
	var stamps []int64 // distinct, so that times kept to the day show steps of a day
	for _, r := range c.waiting {
		if r.stamp != eventlog.NoTime && len(stamps) < opening && !slices.Contains(stamps, r.stamp) {
			stamps = append(stamps, r.stamp)
		}
	}
	c.started, c.now, c.step = true, eventlog.NoTime, 0
	if len(stamps) == 0 {
		return
	}
	rising := slices.Sorted(slices.Values(stamps))
	lower, middle := rising[len(rising)/4], rising[len(rising)/2]
	c.step = (middle - lower) / 2
	for i, r := range c.waiting {
		if r.stamp != eventlog.NoTime && !c.isFast(r.stamp, middle, c.waiting[i+1:]) {
			c.now = r.stamp
			return
		}
	}
}

// isFast reports whether a time jumps far ahead of the clock, while the records
// that follow carry on from where the clock was. After a true pause they carry on
// from the new time. Records that are behind the clock are late, and show neither.
func (c *brokerClock) isFast(stamp, now int64, following []record) bool {
	const leastWitnesses = 3
	jump := stamp - now
	if jump <= leastLead || jump/longStep <= c.step {
		return false
	}
	near, far := 0, 0 // from the clock
	for _, r := range following[:min(len(following), lookAhead)] {
		switch {
		case r.stamp < now:
		case r.stamp-now < jump/2:
			near++
		default:
			far++
		}
		if near >= leastWitnesses && near > far {
			return true
		}
	}
	return false
}
