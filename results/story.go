package results

import "time"

// A Story follows one entity through every pipeline of one schedule and delay
// model, at one cutoff and seed.
type Story struct {
	Entity    string
	Schedule  string
	Delays    string
	Simulated bool
	Seed      int
	Cutoff    time.Time
	Label     float64  // NaN with no label
	Rows      int      // how many rows a rank is out of
	Features  []string // the names of each Values
	Truth     StoryRow
	Pipelines []StoryRow
	// Events are those before the cutoff, and any that a wrong clock moves
	// there, oldest first. Events of one unit with equal times share an entry.
	Events []StoryEvent
}

// A StoryRow is an entity's row, in the truth or as one pipeline served it.
type StoryRow struct {
	Policy    string // empty for the truth
	Watermark time.Duration
	HasRow    bool
	Differs   bool
	Values    []float64
	// Texts, unless it is nil, holds the value of each feature that is text, and
	// is empty for the others. Its place in Values is then NaN.
	Texts []string
	Score float64 // NaN with no model
	Rank  int     // 1 is the highest score; 0 with no model
}

// A StoryEvent is one event of an entity, or several that travelled together.
type StoryEvent struct {
	// Source is empty in a study with one log, and Key in one with one source and
	// key. Key is written like "origin EWR".
	Source, Key string
	// Void says that the truth does not count this version of an event: it is
	// replaced, it deletes, or it was made after the cutoff.
	Void bool

	Row     int64  // the position in the log of the first of them
	Unit    string // empty if each row is its own unit
	Count   int
	Time    time.Time
	Stamp   time.Time // Time, unless a clock is wrong
	Arrival time.Time // zero if it never arrived
	Had     []bool    // whether each of Story.Pipelines had it
}

// Hurt says how badly one entity's row was served, in the pipeline that served it worst.
type Hurt struct {
	Pipeline
	Entity         string
	Cutoff         time.Time
	Simulated      bool
	MissingEvents  int
	FeaturesDiffer int
	NoRow          bool
	// With no model, scores are NaN and ranks 0.
	TrueScore, Score float64
	TrueRank, Rank   int
	// Flips says that only one of the two scores raises an alert.
	Flips bool
}
