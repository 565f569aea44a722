// Package runner takes a study through its steps: it loads the data, makes the
// rows and the worlds, has each shard served, and hands the results to the judge.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/judge"
	"github.com/latelab/latelab/lab/internal/study/outage"
	"github.com/latelab/latelab/lab/internal/study/own"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// Options hold what a program brings to a study, and what there is to work with.
type Options struct {
	dataset.Options
	Policies map[string]policies.Policy
	Scorer   model.ScoreFunc
	Features own.Func
	// Cluster, if not nil, must also be the dataset's Remote.
	Cluster Cluster
}

// A Runner is a study whose data and rows are ready. It must be closed.
type Runner struct {
	Study     *study.Study
	Pool      *parallel.Pool
	Data      *dataset.Data
	Schedules []*serve.Schedule
	Models    *judge.Models
	Maker     *world.Maker
	// Doubts are those about the data and the rows.
	Doubts   results.Doubts
	Progress func(stage string, done, total int64)

	job      *serve.Job
	own      *own.Builder // nil unless the user's code builds the rows
	options  Options
	trainers *model.Trainers
	resident []*serve.Shard // nil until first served, and if shards are on disk
	hasTruth bool
	amend    func(*serve.Pipeline) // if not nil, changes each pipeline before it is shown
}

// Load reads a resolved study's data, and makes its rows.
func Load(ctx context.Context, o Options) (*Runner, error) {
	s := o.Study
	if err := checkCustom(s, o.Shards > 1); err != nil {
		return nil, err
	}
	data, err := dataset.Load(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	if o.Features != nil && data.Resident() && o.Digits == nil {
		if o.Digits = data.Rounded(); o.Digits != nil {
			data.Close()
			return Load(ctx, o)
		}
	}
	r := &Runner{Data: data, Progress: o.Progress, options: o, trainers: &model.Trainers{}}
	if err = r.prepare(ctx, s); err == nil {
		return r, nil
	}
	r.Close()
	if errors.Is(err, errCrowded) {
		o.Spill = true
		return Load(ctx, o)
	}
	return nil, err
}

// Close gives up the runner's temporary files.
func (r *Runner) Close() { r.Data.Close() }

// Follow returns a runner of another study on the same data, which also shares the
// models that have been trained. It may differ only in its schedules and pipelines,
// and its delays may need no column or file. Only r need be closed.
func (r *Runner) Follow(ctx context.Context, s *study.Study) (*Runner, error) {
	next := &Runner{Data: new(*r.Data), Progress: r.Progress, options: r.options, trainers: r.trainers}
	next.Data.Delays = nil
	for _, source := range s.EventSources() {
		models, _, err := dataset.BuildDelays(s, source, nil)
		if err != nil {
			return nil, err
		}
		next.Data.Delays = append(next.Data.Delays, models)
	}
	return next, next.prepare(ctx, s)
}

func (r *Runner) prepare(ctx context.Context, s *study.Study) (err error) {
	o := r.options
	if err := checkCustom(s, !r.Data.Resident()); err != nil {
		return err
	}

	r.Study, r.Pool = s, o.Pool
	pairs, notes, err := frame.Build(ctx, s, r.Data, r.fits)
	if err != nil {
		return err
	}
	if o.Features != nil {
		if err := r.learnFeatures(ctx, pairs); err != nil {
			return err
		}
	}
	r.Doubts, r.Data.Notes = slices.Concat(r.Data.Doubts, r.Data.Definition.Doubts()), slices.Concat(r.Data.Notes, notes)
	return r.useRows(ctx, pairs)
}

// learnFeatures has the user's code build the true rows, and reads the model now that the features have names.
func (r *Runner) learnFeatures(ctx context.Context, pairs []frame.Pair) (err error) {
	var frames []*frame.Frame
	for _, pair := range pairs {
		frames = append(frames, pair.Frames()...)
	}
	if r.own, err = own.New(ctx, r.options.Features, r.Study, r.Data, frames, r.Progress); err != nil {
		return err
	}
	if err := r.Study.NameOwnFeatures(r.own.Names); err != nil {
		return err
	}
	if err := r.Data.Redefine(r.options.Opener, r.own.Texts); err != nil {
		return err
	}
	for _, f := range frames {
		f.Furnish(r.Data)
	}
	if r.own.Passed != nil {
		r.Data.Notes = append(r.Data.Notes, fmt.Sprintf("Your feature code hands back %s from the rows, which makes no feature. The study's inputs give such columns to the model.", text.List(r.own.Passed, "and")))
	}
	return nil
}

// useRows readies all that depends on the rows.
func (r *Runner) useRows(ctx context.Context, pairs []frame.Pair) (err error) {
	s, o := r.Study, r.options
	r.job = &serve.Job{Study: s, Pairs: pairs, Custom: o.Policies, Pool: r.Pool}
	if r.Schedules, err = r.job.NewSchedules(r.Data.Definition); err != nil {
		return err
	}
	for k := 0; r.own != nil && k < len(r.Schedules); k++ {
		if err := r.Schedules[k].UseOwn(ctx, r.own); err != nil {
			return err
		}
	}
	given, err := r.Data.Definition.Model(&r.job.Pairs[0].TestRows.Table, r.Pool)
	if err != nil {
		return err
	}
	if o.Scorer != nil {
		given = model.NewScorer(o.Scorer, s.Features.Names())
	}
	if r.Models, err = judge.NewModels(r.job, r.Schedules, given, r.trainers); err != nil {
		return err
	}
	r.Maker, err = world.NewMaker(ctx, s, r.Data, r.cutoffs(), world.Options{Pool: r.Pool, Memory: o.Memory, TempDir: o.TempDir, Progress: o.Progress, Remote: o.Cluster})
	return err
}

// cutoffs returns those of all rows, if an engine's watermark will be read at them.
func (r *Runner) cutoffs() (cutoffs []int64) {
	if !r.Study.HasEngine() {
		return nil
	}
	for _, pair := range r.job.Pairs {
		if cutoffs = append(cutoffs, pair.TestRows.Cutoffs...); r.Study.ServesTraining(pair.Schedule) {
			cutoffs = append(cutoffs, pair.TrainRows.Cutoffs...)
		}
	}
	slices.Sort(cutoffs)
	return slices.Compact(cutoffs)
}

// Run measures every pipeline. The run's doubts are those of the data, the rows and the judge.
func (r *Runner) Run(ctx context.Context) (*results.Run, error) {
	supply, err := r.Serve(ctx, r.Models.Worlds(), serve.Order{})
	if err != nil {
		return nil, err
	}
	defer supply.Close()
	j, err := r.newJudge(ctx)
	if err != nil {
		return nil, err
	}
	histograms := make([]world.Histogram, len(r.Study.Delays))
	if err := r.judge(ctx, j, supply, histograms); err != nil {
		return nil, err
	}
	for more := j.MoreWorlds(); more != nil; more = j.MoreWorlds() {
		if err := r.judgeMore(ctx, j, more, histograms); err != nil {
			return nil, err
		}
	}
	run := j.Run()
	for _, source := range r.Data.Sources {
		report := source.Report
		if p := source.OwnPolicy(); p != nil {
			report.Policy = new(judge.DescribePolicy(source.EventSource, *p))
		}
		run.Sources = append(run.Sources, report)
	}
	run.Log, run.Tables, run.Notes = run.Sources[0].Log, r.Data.Tables, slices.Clone(r.Data.Notes)
	for k, d := range r.Study.Delays {
		run.Delays = append(run.Delays, histograms[k].Bins(d.Name)...)
	}
	run.Doubts = slices.Concat(r.Doubts, run.Doubts)
	return run, nil
}

// newJudge looks for outages, and judges the true rows, which must be complete.
func (r *Runner) newJudge(ctx context.Context) (*judge.Judge, error) {
	planner, err := outage.NewPlanner(r.Study, func(source, delays int) ([]redraw.Lag, error) { return r.Maker.Lags(ctx, source, delays) })
	if err != nil {
		return nil, err
	}
	return judge.New(ctx, r.Models, planner, r.Progress)
}

func (r *Runner) judgeMore(ctx context.Context, j *judge.Judge, worlds []world.ID, histograms []world.Histogram) error {
	supply, err := r.Serve(ctx, worlds, serve.Order{})
	if err != nil {
		return err
	}
	defer supply.Close()
	return r.judge(ctx, j, supply, histograms)
}

// judge hands every pipeline of a supply to the judge, and counts the delays of its worlds.
func (r *Runner) judge(ctx context.Context, j *judge.Judge, supply *Supply, histograms []world.Histogram) error {
	var (
		mu   sync.Mutex
		done atomic.Int64
	)
	total := int64(len(supply.worlds) * len(r.Study.Policies) * len(r.Study.Watermarks))
	return r.Pool.Each(ctx, len(supply.worlds), func(k int) error {
		id := supply.worlds[k]
		served, err := supply.Open(ctx, k)
		if err != nil {
			return err
		}
		return r.Pool.Each(ctx, len(r.Study.Policies)+1, func(policy int) error {
			if policy == len(r.Study.Policies) {
				counted := served.Histogram()
				mu.Lock()
				defer mu.Unlock()
				histograms[id.Delays].Add(counted)
				return nil
			}
			lines := make([]*judge.Line, len(r.Schedules))
			return served.Each(ctx, policy, func(sc *serve.Schedule, watermark int, p *serve.Pipeline) error {
				if watermark == 0 {
					lines[sc.Place] = j.NewLine(sc.Place, id, policy)
				}
				r.Progress("replaying pipelines", min(done.Add(1)/int64(len(lines)), total), total)
				return lines[sc.Place].Add(ctx, p)
			})
		})
	})
}
