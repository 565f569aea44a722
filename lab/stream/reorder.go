package stream

import (
	"context"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream/internal/reorder"
	"github.com/latelab/latelab/results"
)

// ReorderOptions name a log's columns, say how long to hold its events, and name the folder to write.
type ReorderOptions = reorder.Options

// Reorder puts a log back in order of event time, as a buffer in front of a stream job
// would. It writes the tables events, rejects, duplicates and gaps, and summary.json.
func Reorder(ctx context.Context, log *eventlog.Log, o ReorderOptions) (*results.Reordering, error) {
	return reorder.Run(ctx, log, o)
}
