package lab

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/spark/steps"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/inspect"
	"github.com/latelab/latelab/lab/internal/study/own"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/results"
)

// Run runs the study. The same study, log and version give the same figures.
func (s *Study) Run(ctx context.Context, o Options) (*results.Run, error) {
	resolved, err := s.resolve(o)
	if err != nil {
		return nil, err
	}
	var run *results.Run
	err = o.withRunner(ctx, o.opener(resolved, nil), func(r *runner.Runner) (err error) {
		run, err = measure(ctx, r, o)
		return err
	})
	return run, err
}

// withRunner loads a study, on Spark if that is asked for, for as long as use takes.
func (o Options) withRunner(ctx context.Context, opener dataset.Opener, use func(*runner.Runner) error) error {
	if o.Spark != "" {
		session, err := o.sparkSession(opener.Study)
		if err != nil {
			return err
		}
		defer session.Close()
		o.cluster = steps.NewDriver(session, o.TempDir)
	}
	r, err := load(ctx, opener, o)
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

func measure(ctx context.Context, r *runner.Runner, o Options) (*results.Run, error) {
	if err := inspect.CheckPlan(ctx, r); err != nil {
		return nil, err
	}
	run, err := r.Run(ctx)
	if err == nil {
		err = inspect.CheckTruth(ctx, r)
	}
	if err == nil && o.Dir != "" {
		err = r.Data.Rejects.SaveBad(o.Dir)
	}
	if err == nil && o.Dir != "" && o.ExportRows {
		err = inspect.Export(ctx, r, filepath.Join(o.Dir, "rows"))
	}
	if err != nil {
		return nil, err
	}
	inspect.Review(r, run)
	return run, nil
}

// load reads the study's data, and makes it ready to run.
func (s *Study) load(ctx context.Context, o Options) (*runner.Runner, error) {
	resolved, err := s.resolve(o)
	if err != nil {
		return nil, err
	}
	return load(ctx, o.opener(resolved, nil), o)
}

// reload is load for the study of a finished run, whose files must not have changed.
func reload(ctx context.Context, run *results.Run, o Options) (*runner.Runner, error) {
	resolved, err := studyOf(run, o)
	if err != nil {
		return nil, err
	}
	return load(ctx, o.opener(resolved, run), o)
}

func load(ctx context.Context, opener dataset.Opener, o Options) (*runner.Runner, error) {
	if o.TempDir != "" {
		if err := temp.Check(o.TempDir); err != nil {
			return nil, err
		}
	}
	r, err := runner.Load(ctx, runner.Options{
		Options:  dataset.Options{Opener: opener, Shards: o.Shards, Remote: o.cluster},
		Cluster:  o.cluster,
		Policies: o.Policies, Scorer: model.ScoreFunc(o.Scorer), Features: own.Func(o.Features),
	})
	if err != nil || o.Scorer == nil && !o.ExportRows {
		return r, err
	}
	if err := inspect.CheckNames(r, o.ExportRows); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// opener returns what opens a resolved study's files. earlier is its run, if it has been run before.
func (o Options) opener(s *study.Study, earlier *results.Run) dataset.Opener {
	opener := dataset.Opener{Study: s, Records: o.Records, Stdin: o.Stdin, Earlier: earlier, Memory: o.memory(), TempDir: o.TempDir, Pool: parallel.New(o.Jobs), Progress: o.Progress}
	if opener.Progress == nil {
		opener.Progress = func(string, int64, int64) {}
	}
	return opener
}

// memory returns the bytes that a study's data may take.
func (o Options) memory() float64 {
	if o.Memory > 0 {
		return memory.ForData(float64(o.Memory))
	}
	return memory.ForData(memory.Free())
}

// studyOf returns the resolved study of a finished run.
func studyOf(run *results.Run, o Options) (*study.Study, error) {
	parsed, err := study.Parse("the study in run.json", run.Study)
	if err != nil {
		return nil, err
	}
	o.Seeds, o.Draws, o.Sample = 0, 0, 0
	if o.Features != nil && !parsed.OwnFeatures() {
		return nil, errors.New("this run's features did not come from code of yours: leave out --features")
	}
	if o.Scorer != nil && run.Method.Model != "scorer" {
		return nil, errors.New("this run was not scored by a program of yours: leave out --scorer")
	}
	if o.Scorer == nil && run.Method.Model == "scorer" {
		return nil, errors.New("this run was scored by a program of yours: name it with --scorer 'COMMAND'")
	}
	if log := parsed.Primary(); o.Log == nil && log != nil && slices.Contains(log.Path, "-") {
		return nil, errors.New("the run read its log from standard input: name a copy with --log, or pipe it in again with --log -")
	}
	return (&Study{parsed}).resolve(o)
}
