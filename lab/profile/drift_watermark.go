package profile

import (
	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/results"
)

// A watermarkCheck holds events, in order of arrival, against saved watermarks.
type watermarkCheck struct {
	// whole is the watermark that was advised for the whole log. It goes by the
	// disorder within partitions if both the saved profile and the events have those.
	whole, partitioned *driftTally
	groups             []driftTally // none for a log that is not split

	newest, newestInPartition, newestInGroup newestTimes
}

// newWatermarkCheck returns nil if saved has no watermark. against holds the saved
// figures for each of the groups.
func newWatermarkCheck(saved *results.Profile, groups []string, against []*results.ProfileGroup) *watermarkCheck {
	whole := saved.Whole()
	if whole.Watermark == nil {
		return nil
	}
	tally := func(name string, g *results.Grace, events int64) driftTally {
		t := newDriftTally(name, g.Seconds, 1-g.Covered, events)
		t.lumpy = true
		return t
	}
	c := &watermarkCheck{whole: new(tally("all", whole.Watermark, whole.Events))}
	if p := saved.Partitioned; p != nil && p.Watermark != nil {
		c.partitioned = new(tally("all", p.Watermark, whole.Events))
	}
	for i, name := range groups {
		g := against[i]
		if g == nil || g.Watermark == nil {
			g = whole
		}
		c.groups = append(c.groups, tally(name, g.Watermark, g.Events))
	}
	return c
}

func (c *watermarkCheck) add(b *Batch, periods *driftPeriods) error {
	for i, time := range b.Times {
		time, arrival := clocks.Bound(time), clocks.Bound(b.Arrivals[i])
		var err error
		if c.partitioned != nil && b.Partitions != nil {
			err = c.partitioned.add(periods, arrival, c.newestInPartition.disorder(b.Partitions[i], time))
		} else {
			err = c.whole.add(periods, arrival, c.newest.disorder(0, time))
		}
		if err == nil && c.groups != nil && b.Groups != nil {
			err = c.groups[b.Groups[i]].add(periods, arrival, c.newestInGroup.disorder(b.Groups[i], time))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// judge returns the whole log first, and then its groups.
func (c *watermarkCheck) judge() []results.DriftGroup {
	whole := []driftTally{*c.whole}
	if c.partitioned != nil {
		whole = append(whole, *c.partitioned) // only one of the two has events
	}
	return append(judgeAll(whole, len(c.groups)+1), judgeAll(c.groups, len(c.groups)+1)...)
}
