package random

import "sort"

// A uniform number takes one word of the stream, but an exponential or a normal one now and
// then takes more. So where the n-th of a run begins is known only by counting. That can be
// done in stretches, side by side: a count that starts in the middle of a number is soon in
// step with the true one, and the difference is mended afterwards.

// A Law is a kind of number.
type Law uint8

// The laws.
const (
	Uniform Law = iota
	Exponential
	Normal
)

// Discard draws a number of a law.
func (s *Stream) Discard(law Law) {
	switch law {
	case Exponential:
		s.ExpFloat64()
	case Normal:
		s.NormFloat64()
	default:
		s.Uint64()
	}
}

// A Stretch is the words from From up to To, as if a number began at From.
type Stretch struct {
	From, To uint64
	Numbers  int64  // that begin in it
	Exit     uint64 // where the next begins
}

// Count draws the numbers that begin between two positions.
func (s *Stream) Count(law Law, from, to uint64) Stretch {
	counted := Stretch{From: from, To: to}
	for s.Seek(from); s.position < to; counted.Numbers++ {
		s.Discard(law)
	}
	counted.Exit = s.position
	return counted
}

// A Landmark says at which position a run's number begins, counted from 0.
type Landmark struct {
	Number   int64
	Position uint64
}

// Landmarks are some of one run's, rising from its number 0.
type Landmarks []Landmark

// Survey returns a landmark for each of some stretches that follow each other, from the start of a run.
func Survey(seed uint64, law Law, stretches []Stretch) (landmarks Landmarks) {
	at, origin := Landmark{Position: stretches[0].From}, *New(seed)
	for _, stretch := range stretches {
		landmarks = append(landmarks, at)
		assumed, actual, left := origin, origin, stretch.Numbers
		assumed.Seek(stretch.From)
		actual.Seek(at.Position)
		for assumed.position != actual.position && actual.position < stretch.To {
			if assumed.position < actual.position {
				assumed.Discard(law)
				left--
			} else {
				actual.Discard(law)
				at.Number++
			}
		}
		if at.Position = actual.position; assumed.position == actual.position {
			at = Landmark{at.Number + left, stretch.Exit}
		}
	}
	return append(landmarks, at)
}

// Before returns the last landmark that is not past a number.
func (l Landmarks) Before(number int64) Landmark {
	return l[sort.Search(len(l), func(k int) bool { return l[k].Number > number })-1]
}

// Reach moves on to where a number of a run begins, by way of a landmark before it.
func (s *Stream) Reach(law Law, by Landmark, number int64) {
	s.Seek(by.Position)
	for range number - by.Number {
		s.Discard(law)
	}
}
