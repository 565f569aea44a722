package lab

import (
	"context"

	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// VerifySample is Verify for a study that counts as large, with a sample of about so many rows and steps.
func VerifySample(ctx context.Context, run *results.Run, o Options, rows, steps float64) (Verification, error) {
	return verify(ctx, run, o, func(*study.Study, float64) verifyLimits { return verifyLimits{sample: workload{rows, 1e6, steps}} })
}
