package outage

import (
	"time"

	"github.com/latelab/latelab/internal/span"
)

// Slices cut a schedule's test period into equal parts, from which blocks of time are made.
type Slices struct {
	Count    int
	OfCutoff []int32
	Step     int64 // the length of one, in microseconds
}

// NewSlices cuts rising cutoffs. Pooled rows get fewer slices, since each costs
// a pass over all rows, and whole days if there are enough of those.
func NewSlices(cutoffs []int64, pooled bool) Slices {
	const mostByCutoff, mostPooled, manyDays = 240, 60, 15
	n := len(cutoffs)
	s := Slices{OfCutoff: make([]int32, n)}
	covered, day := cutoffs[n-1]-cutoffs[0], span.Day.Microseconds()
	if !pooled {
		each := (n + mostByCutoff - 1) / mostByCutoff
		for i := range cutoffs {
			s.OfCutoff[i] = int32(i / each)
		}
		s.Count, s.Step = (n+each-1)/each, max(1, covered/int64(max(1, n-1))*int64(each))
		return s
	}
	s.Step = covered/mostPooled + 1
	if covered >= manyDays*day {
		s.Step = (s.Step + day - 1) / day * day
	}
	for i, cutoff := range cutoffs {
		s.OfCutoff[i] = int32((cutoff - cutoffs[0]) / s.Step)
	}
	s.Count = int(covered/s.Step) + 1
	return s
}

// covered returns the time that the slices span.
func (s Slices) covered() time.Duration { return span.Duration(s.Step * int64(s.Count)) }
