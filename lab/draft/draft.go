// Package draft writes a first study file for a log. It guesses the entity and
// the two times, and fits features, cutoffs and watermarks to the log's span
// and lags. The file runs as it is, and marks each guess.
//
// The entity has a name such as customer or device, and values that repeat. The event time is
// the earliest time that can be the event's own, so a tap's timestamp and not its sentAt. In a
// dump it comes from the message or its headers, and is the broker's timestamp only if those
// have none. A dump also gets its offsets, and a Flink job with the default timer of 200 ms.
//
// A Debezium log is known by op, after and ts_ms, and gets log.changes. The id is the message's
// key, or else the row's id. The event time is a time in the row that updates do not move, or
// else source.ts_ms. The version is source.lsn, or else the order of arrival.
//
// Answers are drafted as on time, since most cannot wait. What is up to the pipeline is only
// suggested, in comments: fix_clocks, event_time_zone, id and a policy's partition. A log with
// no arrivals gets simulated delays that follow its span alone, and so say nothing of its
// pipeline.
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
