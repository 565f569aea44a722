package results

import "github.com/latelab/latelab/policies"

// An Excerpt is the first arrivals of a job's log, to be looked at one at a time.
type Excerpt struct {
	Log string
	// Job is as it was asked for, and Columns are those that it was found to have.
	Job     policies.Job
	Columns policies.Columns
	Timed   bool // false if the log's order stands in for arrival times

	Events []ExcerptEvent // in order of arrival
	Of     int64          // events in all
	// Keys spell those of the first stage, and WindowKeys those of the windows.
	Keys, WindowKeys []string
	// Partitions are all that the left log has, with those that have no event here.
	Partitions []string
	Doubts     Doubts
}

// An ExcerptEvent is an event with its place in its log.
type ExcerptEvent struct {
	policies.Event
	Side  policies.Side
	Label string // such as "events.csv line 17"
	// Placeholder says that its time lies decades from the others.
	Placeholder bool
}

// Traced is what a job made of an [Excerpt].
type Traced struct {
	Replayed
	// Reads are in the order in which the job read them. Each has a step, and one more ends the log.
	Reads []EventRead
	Steps []policies.Step
}

// An EventRead says when a job read one of an excerpt's events.
type EventRead struct {
	Event int
	At    int64
}
