package policies

import "github.com/latelab/latelab/internal/span"

// A JoinSummary tells how a [Joiner] fared on a whole log. Lacking counts the
// pairs missed and the rows with no partner that were never padded, and Wrong
// the rows wrongly padded.
type JoinSummary struct {
	RowSummary

	Pairs, Padded int64 // the rows sent, of each kind

	PairsMissed int64 // pairs of the batch job that were not sent
	// WronglyPadded counts the left rows that were padded although they have a
	// partner, and those that Spark still holds and will pad.
	WronglyPadded int64
	// Vanished counts the left rows that are in the batch job's output, and in no row of the job's.
	Vanished int64
}

// An outcome is what became of a left row.
type outcome byte

const (
	paired outcome = iota
	padded
	awaitsPadding
	vanished
	outcomes // their number, which also marks a right row
)

// A joinAudit holds a join against a batch job. Every pair that a job sends is one
// of the batch job's, and is sent once, so it is enough to count each left row's partners.
type joinAudit struct {
	JoinSummary
	join   Join
	sorter Sorter
	data   [1]byte
}

// left notes a left row that the job is done with, and what became of it if it found no partner.
func (a *joinAudit) left(key int32, r storedRow, unmatched outcome) {
	o := unmatched
	if r.matched {
		o = paired
	}
	if r.nullKey {
		a.book(o, 1, 0)
		return
	}
	a.data[0] = byte(o)
	a.sorter.Add(int64(key), r.time, a.data[:])
}

// right notes a right row, under the time of the earliest left row that it would match.
func (a *joinAudit) right(key int32, r storedRow) {
	if !r.nullKey {
		a.data[0] = byte(outcomes)
		a.sorter.Add(int64(key), span.Add(r.time, -a.join.Upper.Microseconds()), a.data[:])
	}
}

// book counts n left rows that had one outcome, and have as many partners each.
func (a *joinAudit) book(o outcome, n, partners int64) {
	a.BatchRows += n * partners
	a.PairsMissed += n * partners
	if o == padded {
		a.Padded += n
	}
	alone := partners == 0 && a.join.outer()
	if alone {
		a.BatchRows += n
	}
	switch {
	case o == vanished && alone:
		a.Vanished += n
		a.Lacking += n
	case o == vanished && partners > 0:
		a.Vanished += n
	case (o == padded || o == awaitsPadding) && partners > 0:
		a.WronglyPadded += n
	}
}

func (a *joinAudit) finish(run RowSummary) (JoinSummary, error) {
	var (
		key, at int64
		lefts   [outcomes]int64 // the left rows of that key and time
		rights  []int64         // the times noted for the right rows that may still match
	)
	width := a.join.Upper.Microseconds() - a.join.Lower.Microseconds()
	bookLefts := func() {
		for len(rights) > 0 && span.Add(rights[0], width) < at {
			rights = rights[1:]
		}
		for o, n := range lefts {
			a.book(outcome(o), n, int64(len(rights)))
		}
		clear(lefts[:])
	}
	err := a.sorter.Each(func(group, t int64, data []byte) {
		if group != key || t != at {
			bookLefts()
		}
		if group != key {
			rights = rights[:0]
		}
		key, at = group, t
		if o := outcome(data[0]); o == outcomes {
			rights = append(rights, t)
		} else {
			lefts[o]++
		}
	})
	bookLefts()
	s := a.JoinSummary
	s.PairsMissed -= s.Pairs
	run.BatchRows, run.Lacking, run.Wrong = s.BatchRows, s.Lacking+s.PairsMissed, s.WronglyPadded
	s.RowSummary = run
	return s, err
}
