package spill

import "context"

// A Sink takes records that are on their way to be sorted, here or in other processes.
type Sink interface{ Add(key, value []byte) error }

// Records shows each some records in turn, which are valid during the call.
type Records func(each func(key, value []byte) error) error

// Records ends the adding, and gives all the records in order.
func (s *Sorter) Records(ctx context.Context) Records {
	return func(each func(key, value []byte) error) error {
		r, err := s.Read()
		if err != nil {
			return err
		}
		for n := 0; r.Next(); n++ {
			if err := each(r.Key(), r.Value()); err != nil {
				return err
			}
			if n%(1<<16) == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
		}
		return r.Err()
	}
}
