package draft

import (
	"context"

	"github.com/latelab/latelab/lab/eventlog"
)

// EventTime returns the column that [Write] would take for the event's own time.
func EventTime(ctx context.Context, log *eventlog.Log) (string, error) {
	r, err := guessRoles(ctx, log, Options{})
	if err != nil {
		return "", err
	}
	return r.event.Name, nil
}
