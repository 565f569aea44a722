package plain

import (
	"errors"
	"fmt"
	"math"

	"github.com/latelab/latelab/internal/text"
)

var errTooManyEvents = errors.New("the plain way takes at most 2 billion events of a source: run the study with --sample, and verify that run")

// A room keeps count of the memory that is held for good. Half of all there
// is goes to that. The rest is for sorting, the keys in hand and garbage.
type room struct {
	total, held float64
	workers     int
}

func (r *room) forSorting() int64 { return int64(r.total / 6) }

// check refuses something that would not fit.
func (r *room) check(what string, bytes float64) error {
	if r.held+bytes <= r.total/2 {
		return nil
	}
	return r.refuse(what)
}

// take is check for something that is then held.
func (r *room) take(what string, bytes float64) error {
	err := r.check(what, bytes)
	r.held += bytes
	return err
}

func (r *room) refuse(what string) error {
	return fmt.Errorf("the plain way holds %s at once, for which %s MiB of memory is too little: raise --memory, or run the study on a shorter log or with --sample and verify that run",
		what, text.Count(int64(math.Ceil(r.total/(1<<20)))))
}
