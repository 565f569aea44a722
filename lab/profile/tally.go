package profile

import (
	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/internal/span"
)

// A lagTally follows one group's events in order of arrival.
type lagTally struct {
	events, outOfOrder int64
	first, last        int64 // arrivals
	newest             int64 // event time
	// grain divides the first lags: a week, if the log has only weeks.
	grain    int64
	lag      lagSeries
	disorder lagSet
	early    Histogram // the sizes of negative lags
	rounded  bool      // some lags were negative only because arrivals are cut off, and count as 0
	// Among the first events, repeats counts those in a row with the same two
	// times, and clustered adds up the squares of the sizes of such runs.
	repeats, clustered, lastLag int64
}

// lagScratch is room that tallies use in turn.
type lagScratch struct {
	lags, disorders [runLength]int64
	signs           lagSigns
	tick            clocks.Tick // of all arrivals so far
}

func newLagTally(maxBlocks int, exact bool) *lagTally {
	return &lagTally{newest: span.Always, lag: newLagSeries(maxBlocks, exact), disorder: newLagSet(exact)}
}

func (t *lagTally) add(times, arrivals []int64, room *lagScratch) {
	if t.events == 0 {
		t.first, t.last = arrivals[0], arrivals[0]
	}
	lags, disorders := room.lags[:len(times)], room.disorders[:len(times)]
	newest, outOfOrder, anyNegative := subtractTimes(lags, disorders, times, arrivals, t.newest)
	if tick := room.tick.Micros(); anyNegative && tick > 1 {
		for i, lag := range lags {
			if lag < 0 && lag > -tick { // it arrived within the tick in which it happened
				lags[i], t.rounded = 0, true
			}
		}
	}
	if t.events < openingEvents {
		t.inspect(lags[:min(int64(len(lags)), openingEvents-t.events)], arrivals)
	}
	t.events, t.newest, t.outOfOrder = t.events+int64(len(times)), newest, t.outOfOrder+outOfOrder
	t.disorder.add(disorders)
	if anyNegative {
		room.signs.early = &t.early
		t.lag.add(lags, arrivals, t.last, &room.signs)
	} else {
		t.lag.add(lags, arrivals, t.last, nil)
	}
	t.last = arrivals[len(arrivals)-1]
}

// subtractTimes fills lags and disorders, given the newest event time before these.
func subtractTimes(lags, disorders, times, arrivals []int64, newest int64) (_, outOfOrder int64, anyNegative bool) {
	lags, disorders, arrivals = lags[:len(times)], disorders[:len(times)], arrivals[:len(times)]
	signs := int64(0)
	for i, time := range times {
		newest = max(newest, time)
		lag, disorder := arrivals[i]-time, newest-time
		lags[i], disorders[i] = lag, disorder
		outOfOrder -= -disorder >> 63
		signs |= lag
	}
	return newest, outOfOrder, signs < 0
}

// lagSigns parts negative lags from the others. It is nil where there are none.
type lagSigns struct {
	early       *Histogram // takes the sizes of negative lags
	plus, minus [runLength]int64
}

// split returns the lags that are not negative. It does not branch on a sign,
// since under wrong clocks signs are too mixed to predict.
func (s *lagSigns) split(lags []int64) []int64 {
	if s == nil {
		return lags
	}
	negative := 0
	for i, lag := range lags {
		s.plus[i-negative], s.minus[negative] = lag, -lag
		negative -= int(lag >> 63)
	}
	s.early.addAll(s.minus[:negative])
	return s.plus[:len(lags)-negative]
}

// openingEvents is how many events show the grain of a log's clocks, and how its events cluster.
const openingEvents = 1 << 16

func (t *lagTally) inspect(lags, arrivals []int64) {
	previous := t.last
	for i, lag := range lags {
		if lag != t.lastLag || arrivals[i] != previous {
			t.repeats = 0
		}
		t.clustered += 2*t.repeats + 1
		t.repeats, t.lastLag, previous = t.repeats+1, lag, arrivals[i]
		for lag = max(lag, -lag); lag != 0; {
			t.grain, lag = lag, t.grain%lag
		}
	}
}

// cluster returns how many events the average one travels with, itself
// included: the lines of an order share one delay.
func (t *lagTally) cluster() float64 {
	return float64(t.clustered) / float64(min(t.events, openingEvents))
}
