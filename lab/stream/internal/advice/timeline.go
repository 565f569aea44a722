package advice

import (
	"fmt"
	"math"
	"sort"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
)

// A timeline cuts a log's arrivals into the periods that a budget is for, from the first
// arrival on. A last one of under half their length joins the one before. Periods are cut
// into blocks, which are redrawn, and those into slices, which are short enough to show an outage.
type timeline struct {
	feed.Span
	period              time.Duration
	periods, slices     int
	perPeriod, perBlock int   // blocks and slices
	slice               int64 // its length
}

// cutTimeline makes periods of the given length. By default that is a day, or the whole log if it is under three days.
func cutTimeline(arrivals feed.Span, period time.Duration) (timeline, error) {
	const mostPeriods, enoughBlocks, enoughSlices, hours = 20_000, 2000, 200, 24
	whole := max(events.Length(arrivals), time.Millisecond)
	switch n := float64(whole) / float64(max(period, 1)); {
	case period == 0 && whole < 3*span.Day-time.Hour: // a dump of three days ends a little before they do
		period = whole
	case period == 0:
		period = roundUp(max(whole/mostPeriods, 1), span.Day)
	case n > mostPeriods:
		return timeline{}, fmt.Errorf("--period %s cuts the log's %s into %s periods, and the limit is %s: use a longer one",
			span.Compact(period), span.Words(whole), text.Number(n, 3), text.Count(mostPeriods))
	}
	l := timeline{Span: arrivals, period: period, periods: int(max(1, math.Round(float64(whole)/float64(period))))}
	l.perPeriod = max(min(hours, enoughBlocks/l.periods), 1)
	l.perBlock = (enoughSlices + l.perPeriod*l.periods - 1) / (l.perPeriod * l.periods)
	parts := int64(l.perPeriod * l.perBlock)
	l.slice = (period.Microseconds() + parts - 1) / parts
	l.slices = int((whole.Microseconds()-1)/l.slice) + 1
	return l, nil
}

// sliceOf puts a placeholder in the first slice or the last.
func (l timeline) sliceOf(arrival int64) int {
	return min(int((min(max(arrival, l.First), l.Last)-l.First)/l.slice), l.slices-1)
}

// split visits each slice's part of some events, which are in order of arrival.
func (l timeline) split(events []policies.Event, visit func(slice, from, to int)) {
	for from := 0; from < len(events); {
		slice := l.sliceOf(events[from].Arrival)
		to := from + sort.Search(len(events)-from, func(i int) bool { return l.sliceOf(events[from+i].Arrival) > slice })
		visit(slice, from, to)
		from = to
	}
}

// slicesOf returns the slices of a period, from one up to but without another.
func (l timeline) slicesOf(period int) (from, to int) {
	each := l.perPeriod * l.perBlock
	if period == l.periods-1 {
		return period * each, l.slices
	}
	return period * each, (period + 1) * each
}

// blocksBefore lists the blocks that start before a slice, each by its first slice.
func (l timeline) blocksBefore(slice int) (blocks []int) {
	for first := 0; first < slice; first += l.perBlock {
		blocks = append(blocks, first)
	}
	return blocks
}

func (l timeline) allBlocks() []int { return l.blocksBefore(l.slices) }

// start returns when a slice begins, or the last arrival if it is beyond them all.
func (l timeline) start(slice int) time.Time {
	if slice >= l.slices {
		return time.UnixMicro(l.Last).UTC()
	}
	return time.UnixMicro(l.First + int64(slice)*l.slice).UTC()
}
