package lab

import (
	"context"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/lab/internal/model/program"
)

// Features is feature code of your own, as docs/own-features.md describes. It gets
// some rows, and the events of each source by its name, which is "events" for a study's
// only log. It returns the column row and the features, in any order, and latelab releases
// that record. An event may count for a row only if its known_at is not after the
// row's cutoff. Calls come one at a time.
type Features func(ctx context.Context, rows arrow.Record, events map[string]arrow.Record) (arrow.Record, error)

// ProgramFeatures is [ProgramScorer] for [Features].
func ProgramFeatures(command string, timeout time.Duration) (build Features, finish func() error) {
	p := program.NewFeatures(command, timeout)
	return p.Build, p.Close
}
