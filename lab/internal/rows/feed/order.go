package feed

import (
	"context"
	"errors"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
)

// A Job takes the rows of one pass over a log.
type Job interface {
	// Take is given the next rows, which are valid only during the call.
	Take(*Rows) error
	// Close ends the job's output, whether or not the pass was finished.
	Close() error
}

// OrderError marks an error that a job met because of the order of its rows, and
// might not meet once they have been sorted.
func OrderError(err error) error { return orderError{err} }

type orderError struct{ error }

var errUnordered = OrderError(errors.New("the log is not in order of arrival"))

// Run feeds the events, in order of arrival, to a job that start makes, and
// returns that job, still open. It streams the log while that is in order. If it
// is not, or if it turns out to hold placeholders, Run closes the job and starts
// another. What it has had to sort is kept for the next Run. Sorting numbers the
// keys again, so a job must take their numbers from no earlier pass than a Run.
func Run[J Job](ctx context.Context, s *Source, start func() (J, error)) (job J, account Account, err error) {
	if err := s.getReady(ctx); err != nil {
		return job, account, err
	}
	for {
		if s.unordered {
			if err := s.knowingBulk(ctx, func() error { return s.sort(ctx) }); err != nil {
				return job, account, err
			}
		}
		if job, err = start(); err != nil {
			return job, account, err
		}
		if s.unordered {
			account, err = s.feedSorted(ctx, job)
		} else {
			account, err = s.stream(ctx, job)
		}
		if err == nil {
			return job, account, nil
		}
		_ = job.Close() // its output is thrown away
		if s.Timed() && !s.unordered && errors.As(err, new(orderError)) {
			s.unordered = true
		} else if again, err := s.mend(ctx, err); !again {
			return job, account, err
		}
	}
}

func (s *Source) stream(ctx context.Context, job Job) (Account, error) {
	latest, turn := span.Always, span.Always
	return s.sift(ctx, pass{stage: "reading", columns: s.asked, needsBulk: true}, func(rows *Rows) error {
		for i, t := range rows.Arrivals {
			if t == eventlog.NoTime {
				continue
			}
			if t < latest || rows.turns != nil && t == latest && rows.turns[i] < turn {
				return errUnordered
			}
			if latest = t; rows.turns != nil {
				turn = rows.turns[i]
			}
		}
		return job.Take(rows)
	})
}
