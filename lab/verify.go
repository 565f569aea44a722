package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/plain"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/results"
)

// A Verification is what [Verify] found.
type Verification struct {
	Seeds   int // how many were recomputed
	Figures int // how many were compared
	// Sampled is the number of test rows that the plain way took, of TestRows. It is 0 if it took all.
	Sampled, TestRows int
	// Mismatch names the first figure that differs, with both values. It is empty if none does.
	Mismatch string
}

// Verify recomputes a run's counts and metrics the plain way, which shares no
// policy, aggregate or metric with [Study.Run]. It stops at the first figure
// that differs. o.Seeds, if not 0, limits it to the first seeds. A run that was
// given records, delay models or a scorer needs them in o again.
//
// Of a large study it checks a sample: both ways must agree on the rows of some
// keys, but for the missing shares of cutoffs, which count all keys. The fast way
// must also give the run's figures once more. [limitsFor] says what is large.
func Verify(ctx context.Context, run *results.Run, o Options) (Verification, error) {
	return verify(ctx, run, o, limitsFor)
}

func verify(ctx context.Context, run *results.Run, o Options, limits func(*study.Study, float64) verifyLimits) (v Verification, err error) {
	if stored, err := study.Parse("run.json", run.Study); err == nil && stored.OwnFeatures() {
		return v, errors.New("verify does not work with your own features, since it has no plain twin of your code: check the rows against production's with audit")
	}
	s, err := studyOf(run, o)
	if err != nil {
		return v, err
	}
	if k := slices.IndexFunc(s.Policies, func(p study.Policy) bool { return !p.Builtin() }); k >= 0 {
		return v, fmt.Errorf("the policy %s is Go code, which has no plain twin to be held to", s.Policies[k].Name)
	}
	if v.Seeds = *s.Seeds; o.Seeds > 0 {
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
	t, err := trialOf(ctx, opener, o, limits(s, in.Memory))
	switch {
	case err != nil:
	case t == nil:
		v.Figures, err = plain.Verify(ctx, in, run, v.Seeds)
	default:
		v.Sampled, v.TestRows, in.Study, in.Sample = t.rows, t.allRows, t.study, &t.sample
		if err = plain.Same(s, run, t.full); err == nil {
			v.Figures, err = plain.Verify(ctx, in, t.sampled, v.Seeds)
		}
	}
	if errors.As(err, new(*plain.Mismatch)) {
		v.Mismatch, err = err.Error(), nil
	}
	return v, err
}

// trialOf returns nil if the study is verified whole, as one must be whose log can be read only once.
func trialOf(ctx context.Context, opener dataset.Opener, o Options, limits verifyLimits) (*trial, error) {
	if opener.Study.Piped() {
		return nil, nil
	}
	r, err := load(ctx, opener, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return runSample(ctx, r, limits)
}
