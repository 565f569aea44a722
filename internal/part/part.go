// Package part lets a delay model work on one part of a log, and give its
// events the very delays that they get in the whole.
package part

import (
	"time"

	"github.com/latelab/latelab/internal/random"
)

// A Stream is the random stream of a whole log, as one part of the log uses it.
type Stream struct {
	*random.Stream
	Whole
	// Places holds the number that each of the part's units has in the whole, rising.
	Places []int64
	// Pool takes the lags of the part's units, and returns a copy of those of all units.
	Pool func(lags []int64) ([]int64, error)
	// Locate is for a [Run] that is not uniform, and begins at a position. It returns where the
	// number of each of the part's units begins, and where the run ends. If it is nil, a model
	// must draw for every unit of the whole, and keep the draws of its own.
	Locate func(law random.Law, start uint64) (positions []uint64, end uint64)
}

// Whole is what models need to know of the whole log.
type Whole struct {
	Units    int64
	From, To int64 // the first and the last event time
	// Blocks holds, for each length of block that is resampled, the first unit of every block that has one.
	Blocks map[time.Duration][]int64
}

// A Run is one number of one law for each unit of the whole. It gives those of the part's units in turn.
type Run struct {
	stream     *Stream
	start, end uint64
	positions  []uint64
	next       int
}

// Run begins one where the stream stands.
func (s *Stream) Run() *Run { return &Run{stream: s, start: s.Position(), end: s.Position()} }

// End leaves the stream after the number of the whole's last unit, if any was drawn.
func (r *Run) End() { r.stream.Seek(r.end) }

// at returns the stream at the next unit's number.
func (r *Run) at(law random.Law) *random.Stream {
	s := r.stream
	if law == random.Uniform {
		r.end = r.start + uint64(s.Units)
		s.Seek(r.start + uint64(s.Places[r.next]))
	} else {
		if r.next == 0 {
			r.positions, r.end = s.Locate(law, r.start)
		}
		s.Seek(r.positions[r.next])
	}
	r.next++
	return s.Stream
}

// Float64 returns the next unit's number, in a uniform run.
func (r *Run) Float64() float64 { return r.at(random.Uniform).Float64() }

// ExpFloat64 returns the next unit's number, in an exponential run.
func (r *Run) ExpFloat64() float64 { return r.at(random.Exponential).ExpFloat64() }

// NormFloat64 returns the next unit's number, in a normal run.
func (r *Run) NormFloat64() float64 { return r.at(random.Normal).NormFloat64() }
