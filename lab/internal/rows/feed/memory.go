package feed

import (
	"fmt"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/text"
)

// CheckMemory stops a job that is about to run out of memory, before the system
// kills it. wayOut says how to need less.
func (s *Source) CheckMemory(wayOut string) error {
	// The heap may double before the collector next looks at it.
	if 2.5*memory.InUse() <= s.memory {
		return nil
	}
	return fmt.Errorf("%s needs more memory than the %s MiB that there is: %s", s.Log.Name(), text.Count(int64(s.memory/(1<<20))), wayOut)
}
