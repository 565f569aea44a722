package policies

import (
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
)

// InStudy returns the job that a study runs, with tumbling windows of a size and
// with the study's watermark as its [Job.Delay].
func (j Job) InStudy(window, watermark time.Duration) (Job, error) {
	if r := j.Traits(); r.Grace && j.Lateness > 0 {
		return j, setting.Errorf("lateness", "%s has only a grace period, which is the study's watermark: leave out {lateness}", r.Title)
	} else if r.Grace {
		j.Emit = EmitFinal
	}
	j.Window.Size = window
	j = j.WithDelay(watermark)
	return j, j.Validate()
}

// Lead returns how far the engine's mark is beyond the newest event time less the delay.
func (r Traits) Lead() time.Duration { return span.Duration(r.ahead) }
