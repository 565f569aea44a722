package out

import "github.com/latelab/latelab/internal/parallel"

// A Relay passes work to another goroutine in parcels, which it reuses, so that
// output is written while the next rows are judged.
type Relay[P any] struct {
	// Parcel is the one to fill.
	Parcel *P

	full, empty chan *P
	failed      chan struct{}
	done        chan struct{}
	err         error
}

// NewRelay starts a goroutine that calls handle for each parcel in turn. handle
// leaves its parcel empty.
func NewRelay[P any](handle func(*P) error) *Relay[P] {
	const parcels = 4
	r := &Relay[P]{Parcel: new(P), full: make(chan *P, parcels), empty: make(chan *P, parcels), failed: make(chan struct{}), done: make(chan struct{})}
	for range parcels - 1 {
		r.empty <- new(P)
	}
	go func() {
		defer close(r.done)
		for p := range r.full {
			if r.err != nil {
				*p = *new(P)
			} else if r.err = parallel.Safely(handle, p); r.err != nil {
				close(r.failed)
			}
			r.empty <- p
		}
	}()
	return r
}

// Send passes the parcel on, and takes an empty one.
func (r *Relay[P]) Send() {
	r.full <- r.Parcel
	r.Parcel = <-r.empty
}

// Err returns the handler's failure, if it has met one.
func (r *Relay[P]) Err() error {
	select {
	case <-r.failed:
		return r.err
	default:
		return nil
	}
}

// Close sends the last parcel, and waits until all have been handled.
func (r *Relay[P]) Close() error {
	r.full <- r.Parcel
	close(r.full)
	<-r.done
	return r.err
}
