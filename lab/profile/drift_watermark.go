package profile

import (
	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/results"
)

// A watermarkCheck holds the disorder of events, in order of arrival, against a saved watermark.
type watermarkCheck struct {
	driftTally
	inPartitions bool  // as the saved profile's was measured
	maxAhead     int64 // the saved guard, or 0
	newest       newestTimes
}

// newWatermarkCheck returns nil if saved has no watermark.
func newWatermarkCheck(saved *results.Profile) *watermarkCheck {
	w := saved.Watermark()
	if w == nil {
		return nil
	}
	c := &watermarkCheck{driftTally: newDriftTally("all", w.Seconds, 1-w.Covered, saved.Whole().Events), inPartitions: saved.Partitioned != nil, maxAhead: span.Round(w.MaxAheadS * 1e6)}
	c.lumpy = true
	return c
}

func (c *watermarkCheck) add(b *Batch, periods *driftPeriods) error {
	for i, time := range b.Times {
		time, arrival, partition := clocks.Bound(time), clocks.Bound(b.Arrivals[i]), int32(0)
		if c.inPartitions && b.Partitions != nil {
			partition = b.Partitions[i]
		}
		needed := span.Never // for one that the guard sets aside
		if c.maxAhead == 0 || time-arrival <= c.maxAhead {
			needed = c.newest.disorder(partition, time)
		}
		if err := c.driftTally.add(periods, arrival, needed); err != nil {
			return err
		}
	}
	return nil
}
