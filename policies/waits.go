package policies

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// A Spread sums up N durations. Its percentiles interpolate linearly. Among more
// than 130,000 different durations, they are right to one part in 2,000.
type Spread struct {
	N                int64
	Median, P99, Max time.Duration
}

// A Stall tells of the results that a job had yet to send when the log ended.
type Stall struct {
	Held   int64         // all of them; a sound job holds its last few
	Oldest time.Duration // how long the oldest of them had waited since its end
	// Stalled counts those whose end lay more than their [Patience] before the last arrival.
	Stalled int64
}

// Patience returns how long a result may have been held when its log ends, and not count as stalled. All are in microseconds.
func Patience(window, delay int64) int64 { return span.Add(window, span.Add(delay, delay)) }

// waits measures how long results wait for the mark.
type waits struct {
	placeholder func(t int64) bool // may be nil
	first, last int64              // of the arrivals that are no placeholders
	// Of so many events, live had come when event time last advanced.
	events, live, advancedAt int64
	delays                   tally
	stall                    Stall
}

func (w *waits) real(t int64) bool { return w.placeholder == nil || !w.placeholder(t) }

func (w *waits) arrived(t *tracker) {
	if t.now != w.last && w.real(t.now) {
		if w.last = t.now; w.events == 0 {
			w.first = t.now
		}
	}
	if w.events++; t.advancedAt != w.advancedAt {
		w.advancedAt, w.live = t.advancedAt, w.events
	}
}

// logEnd returns the last arrival. But a log that was cut by event time, such as one day's
// events, ends in a trickle of late ones, while the real job had the next day's to move it on.
// That log ends where event time last advanced. A frozen clock is no trickle, and so still stalls.
func (w *waits) logEnd(t *tracker) int64 {
	const trickle = 4 // times fewer events a second
	before, after := float64(w.advancedAt-w.first), float64(w.last-w.advancedAt)
	if t.advancedAt == w.advancedAt && after > 0 && trickle*float64(w.events-w.live)*before < float64(w.live)*after && before > 0 {
		return w.advancedAt
	}
	return w.last
}

// sent books n results that were complete at end, and are sent now.
func (w *waits) sent(end, now int64, n int) {
	if w.real(end) && w.real(now) {
		w.delays.add(span.Add(now, -end), n)
	}
}

// held books n results that the end of the log found unsent. They have stalled
// if they had waited for longer than patience.
func (w *waits) held(t *tracker, end, patience int64, n int) {
	w.stall.Held += int64(n)
	if !w.real(end) {
		return
	}
	waited := span.Add(w.logEnd(t), -end)
	if w.stall.Oldest = max(w.stall.Oldest, span.Duration(waited)); waited > patience {
		w.stall.Stalled += int64(n)
	}
}

// A tally counts durations in bounded memory.
type tally struct {
	counts  []repeated
	n, most int64
}

type repeated struct{ micros, times int64 }

func (t *tally) add(micros int64, times int) {
	if t.n == 0 || micros > t.most {
		t.most = micros
	}
	t.n += int64(times)
	if n := len(t.counts); n > 0 && t.counts[n-1].micros == micros {
		t.counts[n-1].times += int64(times)
		return
	}
	const room = 1 << 18
	if len(t.counts) == room {
		t.compact()
		if len(t.counts) > room/2 {
			t.coarsen()
		}
	}
	t.counts = append(t.counts, repeated{micros, int64(times)})
}

// compact sorts the counts, and joins those of equal durations.
func (t *tally) compact() {
	slices.SortFunc(t.counts, func(a, b repeated) int { return cmp.Compare(a.micros, b.micros) })
	joined := t.counts[:0]
	for _, r := range t.counts {
		if n := len(joined); n > 0 && joined[n-1].micros == r.micros {
			joined[n-1].times += r.times
		} else {
			joined = append(joined, r)
		}
	}
	t.counts = joined
}

// coarsen rounds each duration down to its leading bits, of which there are fewer than 220,000 patterns.
func (t *tally) coarsen() {
	const kept = 12
	for i, r := range t.counts {
		cut := max(0, bits.Len64(uint64(max(r.micros, -r.micros)))-kept)
		t.counts[i].micros = r.micros >> cut << cut
	}
	t.compact()
}

func (t *tally) spread() Spread {
	if t.n == 0 {
		return Spread{}
	}
	t.compact()
	return Spread{N: t.n, Median: t.quantile(0.5), P99: t.quantile(0.99), Max: span.Duration(t.most)}
}

func (t *tally) quantile(q float64) time.Duration {
	rank, fraction := math.Modf(q * float64(t.n-1))
	low, high := float64(t.nth(int64(rank))), float64(t.nth(int64(rank)+1))
	return span.Duration(span.Round(low + fraction*(high-low)))
}

// nth returns the nth least duration, or the greatest.
func (t *tally) nth(n int64) int64 {
	for _, r := range t.counts {
		if n -= r.times; n < 0 {
			return r.micros
		}
	}
	return t.most
}
