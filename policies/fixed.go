package policies

import (
	"errors"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
)

// Kept waits for the watermark W, and keeps whatever comes later for later
// cutoffs. The result for T has the events with time < T and arrival ≤ T + W.
type Kept struct{}

// Plan implements [Policy].
func (Kept) Plan(s *Stream, watermark time.Duration) (Plan, error) {
	wait := watermark.Microseconds()
	plan := FixedWait(wait)
	plan.First = func(from int, cutoffs []int64) {
		times, arrivals := s.Time[from:][:len(cutoffs)], s.Arrival[from:][:len(cutoffs)]
		for i := range cutoffs {
			cutoffs[i] = firstCutoff(times[i], arrivals[i], wait)
		}
	}
	plan.State = func() int { return fixedState(s, wait) }
	return plan, nil
}

// Dropped waits for the watermark W, and drops for good an event that comes
// more than W after the end of its own window.
type Dropped struct {
	// Backfill is the interval of a batch job that puts dropped events back.
	// It runs at the start of each such interval, counted like windows. 0 means none.
	Backfill time.Duration
}

// Plan implements [Policy].
func (d Dropped) Plan(s *Stream, watermark time.Duration) (Plan, error) {
	return Corrected{Backfill: d.Backfill}.Plan(s, watermark)
}

// Corrected sends the result for T at T + W, and revises it until T + W +
// Lateness. It drops an event that comes more than W + Lateness after the end
// of its own window.
type Corrected struct {
	Lateness time.Duration
	Backfill time.Duration // as for [Dropped]
}

// Plan implements [Policy].
func (c Corrected) Plan(s *Stream, watermark time.Duration) (Plan, error) {
	if s.Window < time.Microsecond {
		return Plan{}, errors.New("a policy that drops events needs a window of some length")
	}
	wait := watermark.Microseconds()
	open := span.Add(wait, c.Lateness.Microseconds())
	plan := FixedWait(wait)
	plan.First = func(from int, cutoffs []int64) { c.count(s, open, wait, from, cutoffs) }
	if c.Lateness > 0 {
		plan.Final = func(from int, cutoffs []int64) { c.count(s, open, open, from, cutoffs) }
	}
	plan.State = func() int { return fixedState(s, open) }
	return plan, nil
}

// count fills cutoffs for results that are read wait after their cutoff, from
// windows that take events until open after their end.
func (c Corrected) count(s *Stream, open, wait int64, from int, cutoffs []int64) {
	windows, jobs := s.windows(), span.Grid{Size: c.Backfill, Zone: s.Zone}
	times, arrivals := s.Time[from:][:len(cutoffs)], s.Arrival[from:][:len(cutoffs)]
	var start, end, closes int64
	for i, t := range times {
		arrival := arrivals[i]
		if i > 0 && t == times[i-1] && arrival == arrivals[i-1] { // as for the events of one unit
			cutoffs[i] = cutoffs[i-1]
			continue
		}
		prompt := arrival <= t+open && t <= t+open // so in time for any window that holds t
		if !prompt && (t < start || t >= end) {
			start, end = windows.Cell(t)
			closes = span.Add(end, open)
		}
		switch {
		case prompt || arrival <= closes:
			cutoffs[i] = firstCutoff(t, arrival, wait)
		case c.Backfill > 0 && arrival != Never:
			_, job := jobs.Cell(arrival - 1)
			cutoffs[i] = firstCutoff(t, job, wait)
		default:
			cutoffs[i] = Never
		}
	}
}

// firstCutoff returns the least T with t < T and arrival ≤ T + wait.
func firstCutoff(t, arrival, wait int64) int64 {
	if arrival == Never || t == Never {
		return Never
	}
	return max(t+1, max(arrival, span.Always+wait)-wait)
}

// FixedWait returns the Sent and Newest of a plan that waits so many microseconds by the clock. They are the defaults.
func FixedWait(wait int64) Plan {
	return Plan{
		Sent:   func(cutoff int64) int64 { return span.Add(cutoff, wait) },
		Newest: func(moment int64) int64 { return span.Add(moment, -wait) },
	}
}

// fixedState returns the most windows held at once, if each is open for so long after its end.
func fixedState(s *Stream, open int64) int {
	if s.Window < time.Microsecond {
		return 0
	}
	return timeline.HeldByClock(s.windows(), open, s.events()).Peak()
}
