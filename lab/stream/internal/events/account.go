package events

import (
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/results"
)

// This file says what a finished pass did, and what it cannot show.

// Inferred says which columns were taken from the logs themselves.
func (in *Input) Inferred() string {
	if in.right == nil || in.right.inferred == "" {
		return in.left.inferred
	}
	right := strings.ReplaceAll(in.right.inferred, " --", " --right-")
	if in.left.inferred == "" {
		return right
	}
	return in.left.inferred + strings.TrimPrefix(right, "Inferred:")
}

// Doubts returns the warnings of reading the logs.
func (in *Input) Doubts() results.Doubts {
	doubts := results.Doubts{}
	for _, s := range in.sides() {
		for _, d := range s.account.Doubts {
			if d.Sentence = in.sign(s, d.Sentence); !results.WarnHidesLateness.Is(d) && !results.WarnIncompleteCopy.Is(d) { // which Unsure has
				doubts = append(doubts, d)
			}
		}
	}
	return doubts
}

// Notes returns what was left out, and what was assumed.
func (in *Input) Notes() []string {
	notes := []string{}
	for _, s := range in.sides() {
		own := slices.Clone(s.account.Notes)
		if leftOut := s.LeftOut(s.account); leftOut != "" {
			own = append(own, leftOut+".")
		}
		if in.Job.FixClocks {
			own = append(own, feed.ClockNote(s.account.Clocks, ""))
		}
		for _, note := range own {
			notes = append(notes, in.sign(s, note))
		}
	}
	return notes
}

// sign says which log of a join a sentence is about.
func (in *Input) sign(s *side, sentence string) string {
	if s == in.right {
		return "the right log: " + sentence
	}
	return sentence
}

// Empty says why the job had no event, or returns "".
func (in *Input) Empty() string {
	for _, s := range in.sides() {
		switch {
		case s.survey.Events > 0:
		case s.account.Rows == 0:
			return s.Log.Name() + " has no rows"
		case s.untimed > 0:
			return "no row of " + s.Log.Name() + " has its times"
		default:
			return s.Log.Name() + " holds no event: " + s.LeftOut(s.account)
		}
	}
	return ""
}

// Unsure says why the logs cannot show what a job really loses, or returns "".
func (in *Input) Unsure() string {
	for _, s := range in.sides() {
		if why := s.unsure(); why != "" {
			return in.sign(s, why)
		}
	}
	if in.right == nil {
		return ""
	}
	if !in.Timed() {
		return "with no arrival times, it is unknown which of the two logs runs behind the other. Name them with --arrival-time"
	}
	left, right := in.left.arrivals(), in.right.arrivals()
	if apart := span.Duration(max(left.First, right.First) - min(left.Last, right.Last)); apart > in.Job.Reach() {
		return fmt.Sprintf("%s and %s are dumps of different times, %s apart. Name the right log's dump of the same time with --join", in.left.Log.Name(), in.right.Log.Name(), span.Words(apart))
	}
	return ""
}

func (s *side) unsure() string {
	if why := s.Incomplete(); why != "" {
		return why
	}
	if watch := s.survey.watch; watch != nil {
		return watch.Blind()
	}
	return s.Blind()
}
