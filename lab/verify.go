package lab

import (
	"context"
	"errors"

	"github.com/latelab/latelab/lab/internal/metrics"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/plain"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

// A Verification is what [Verify] found.
type Verification struct {
	Seeds   int // how many were recomputed
	Figures int // how many were compared
	// Mismatch names the first figure that differs, with both values. It is empty if none does.
	Mismatch string
}

// Verify recomputes a run's counts and metrics the plain way, which shares no
// policy, aggregate or metric with [Study.Run]. It stops at the first figure
// that differs. o.Seeds, if not 0, limits it to the first seeds. A run that was
// given records, delay models or a scorer needs them in o again.
//
// It takes the events of one key at a time, from disk if they do not fit in
// o.Memory, so o.Shards changes nothing.
func Verify(ctx context.Context, run *results.Run, o Options) (Verification, error) {
	if stored, err := study.Parse("run.json", run.Study); err == nil && stored.OwnFeatures() {
		return Verification{}, errors.New("verify does not work with your own features, since it has no plain twin of your code: check the rows against production's with audit")
	}
	s, err := studyOf(run, o)
	if err != nil {
		return Verification{}, err
	}
	v := Verification{Seeds: *s.Seeds}
	if o.Seeds > 0 {
		v.Seeds = min(v.Seeds, o.Seeds)
	}
	opener := o.opener(s, run)
	in := plain.Input{
		Study: s, Open: opener.Open, Scorer: model.ScoreFunc(o.Scorer),
		Pool: opener.Pool, Memory: o.memory(), TempDir: o.TempDir, Progress: opener.Progress,
	}
	in.Redraws = func(blocks int) func(block, draw int) int {
		return metrics.NewRedraws(blocks, *s.Draws, in.Pool).Weight
	}
	v.Figures, err = plain.Verify(ctx, in, run, v.Seeds)
	if errors.As(err, new(*plain.Mismatch)) {
		v.Mismatch, err = err.Error(), nil
	}
	return v, err
}
