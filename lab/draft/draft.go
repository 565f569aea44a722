// Package draft writes a first study file for a log. It guesses the entity and
// the two times, and fits features, cutoffs and watermarks to the log's span
// and lags. The file runs as it is, and marks each guess.
package draft

import (
	"context"
	"io"

	"github.com/latelab/latelab/lab/eventlog"
)

// None as Options.Entity or Options.ArrivalTime says that the log has no such
// column, unless it has one of that very name.
const None = "none"

// Options say what need not be guessed.
type Options struct {
	// Paths are written as log.path. With none, the study is run with --log.
	Paths []string
	// Reading is how the log was opened, for the study to do the same.
	Reading eventlog.Options
	// Entity, EventTime and ArrivalTime name columns. Empty means guess.
	Entity, EventTime, ArrivalTime string
}

// EventTime returns the column that [Write] would take for the event's own time, and
// the log's other times but for the arrival, which is guessed if it is not named.
func EventTime(ctx context.Context, log *eventlog.Log, arrival string) (column string, others []string, err error) {
	r, err := guessRoles(ctx, log, Options{ArrivalTime: arrival})
	if err != nil {
		return "", nil, err
	}
	return r.event.Name, r.otherTimes, nil
}

// Write reads the log and writes a study file to w. The tally is that of
// reading the columns that the study names.
func Write(ctx context.Context, w io.Writer, log *eventlog.Log, o Options) (eventlog.Tally, error) {
	r, err := guessRoles(ctx, log, o)
	if err != nil {
		return eventlog.Tally{}, err
	}
	f, tally, err := gatherFacts(ctx, log, &r)
	if err != nil {
		return tally, err
	}
	_, err = io.WriteString(w, studyFile{o, r, f, fit(f)}.text())
	return tally, err
}
