package lab

import (
	"time"

	"github.com/latelab/latelab/lab/internal/model/program"
)

// ProgramScorer returns a [Scorer] that starts a shell command once, when it is
// first needed, and trades Arrow IPC streams with it, as docs/your-model.md
// describes. The command must answer each batch within timeout.
//
// Call finish when done, before any result is used: it ends the command, and
// returns an error if that fails after its last answer. Later calls do nothing.
func ProgramScorer(command string, timeout time.Duration) (score Scorer, finish func() error) {
	p := program.NewScorer(command, timeout)
	return p.Score, p.Close
}
