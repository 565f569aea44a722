package judge

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/serve"
)

// Models are what scores a study's rows. Their methods need the true rows to be complete.
type Models struct {
	job       *serve.Job
	schedules []*serve.Schedule
	metric    metrics.Metric // the zero one with no label

	given    model.Model // nil if models are trained here, or there is no label
	trainers func() []*model.Trainer
}

// NewModels checks the labels. given is nil unless the study brings its model.
func NewModels(job *serve.Job, schedules []*serve.Schedule, given model.Model, trainers *model.Trainers) (m *Models, err error) {
	s := job.Study
	m = &Models{job: job, schedules: schedules, given: given}
	m.trainers = sync.OnceValue(func() (each []*model.Trainer) {
		for _, sc := range schedules {
			each = append(each, trainers.For(&sc.Train.Table, sc.Train.Values, job.Pool))
		}
		return each
	})
	if !s.Labelled() {
		return m, nil
	}
	if s.Tries(study.Retrain) && given != nil {
		m.given = model.NewRefitter(given)
	}
	if m.metric, err = metrics.Lookup(s.Metric.Kind, float64(s.Metric.AlertRate)); err != nil {
		return nil, err
	}
	for _, sc := range schedules {
		if err := m.checkLabels("schedules."+sc.Name+".test", sc.Test); err != nil {
			return nil, err
		}
		if err := m.checkLabels("schedules."+sc.Name+".train", sc.Train); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// checkLabels refuses labels from which nothing can be learned or judged.
func (m *Models) checkLabels(key string, t *serve.Table) error {
	if t == nil {
		return nil
	}
	if row := slices.IndexFunc(t.Label, func(y float64) bool { return y != 0 && y != 1 }); row >= 0 && m.metric.Binary {
		return m.job.Study.Errorf("metric", "%s needs labels of 0 and 1, but %s has %v: use mae or rmse, or a label that is true or false", m.metric.Name, t.Describe(int32(row)), t.Label[row])
	}
	if slices.Min(t.Label) == slices.Max(t.Label) {
		return m.job.Study.Errorf(key, "the label has one class: it is %v in every row, so no model can be judged by it; change the label's where or within, or these cutoffs", t.Label[0])
	}
	return nil
}

// count returns the number of different models that the seeds give. Seeds
// beyond the study's, which are drawn for their outages, meet those models in turn.
func (m *Models) count() int {
	if m.job.Study.Trains() {
		return *m.job.Study.Seeds
	}
	return 1
}

// A Scoring is a model, with its scores on a schedule's true test rows.
type Scoring struct {
	model  model.Model
	Scores []float64
}

// Truth trains a seed's model, if that is done here, and scores the true rows.
func (m *Models) Truth(ctx context.Context, sc *serve.Schedule, seed int) (s Scoring, err error) {
	if s.model = m.given; m.job.Study.Trains() {
		if s.model, err = m.trainers()[sc.Place].Train(ctx, seed%m.count()); err != nil {
			return s, m.job.Study.Errorf("schedules."+sc.Name+".train", "%w", err)
		}
	}
	s.Scores, err = m.score(ctx, s.model, sc.Test.All())
	return s, err
}

// score runs a model, and refuses scores that the metric cannot use.
func (m *Models) score(ctx context.Context, by model.Model, rows model.Rows) ([]float64, error) {
	scores := make([]float64, len(rows.Index))
	if err := by.Score(ctx, rows, scores); err != nil || m.metric.Ranks {
		return scores, err
	}
	for k, score := range scores {
		switch {
		case math.IsNaN(score) || math.IsInf(score, 0):
			return nil, m.job.Study.Errorf("metric", "%s needs a number for every row, but the score of %s is %v. A feature is NaN where there is no event to build it from: give it a default, as in default: 0",
				m.metric.Name, rows.Table.Describe(rows.Index[k]), score)
		case m.metric.Binary && (score < 0 || score > 1):
			return nil, m.job.Study.Errorf("metric", "%s needs probabilities, but the score of %s is %v: use a metric that ranks, such as roc_auc",
				m.metric.Name, rows.Table.Describe(rows.Index[k]), score)
		}
	}
	return scores, nil
}

// moved lists rising rows, and the scores or decisions that a pipeline gives them in place of the true ones.
type moved struct {
	rows   []int32
	values []float64
}

// movedFrom returns the rows in which some values are not the true ones.
func movedFrom(truth, values []float64) (m moved) {
	for row, value := range values {
		if value != truth[row] {
			m.rows, m.values = append(m.rows, int32(row)), append(m.values, value)
		}
	}
	return m
}

// over returns a copy of scores, with m's in their places.
func (m moved) over(scores []float64) []float64 {
	scores = slices.Clone(scores)
	for k, row := range m.rows {
		scores[row] = m.values[k]
	}
	return scores
}

// A Scorer scores one schedule's pipelines, one after another.
type Scorer struct {
	models      *Models
	place       int // of the schedule
	test, train *serve.Table
	learns      bool           // the model learns from what was served
	learned     serve.Rows     // the training rows that the pipeline changed
	trainer     *model.Trainer // nil unless there are any
}

// NewScorer returns a scorer whose first pipeline learns from the truth.
func (m *Models) NewScorer(sc *serve.Schedule) *Scorer {
	return &Scorer{models: m, place: sc.Place, test: sc.Test, train: sc.Train, learns: sc.TrainOn == "served"}
}

// Learn moves on to a pipeline that changes these training rows.
func (s *Scorer) Learn(changed serve.Rows) {
	switch {
	case changed.Len() == 0 || !s.learns && !s.models.job.Study.Tries(study.Retrain):
		s.trainer = nil
	case !changed.Equal(s.learned):
		s.trainer = model.NewTrainer(&s.train.Table, s.train.With(changed), s.models.job.Pool)
	}
	s.learned = changed
}

// ownModel reports whether the pipeline has another model than the truth's.
func (s *Scorer) ownModel() bool { return s.learns && s.trainer != nil }

// retrained returns the scores of a pipeline's test rows under a model that has learned from its training rows.
func (s *Scorer) retrained(ctx context.Context, seed int, p *serve.Pipeline) ([]float64, error) {
	served := model.All(&s.test.Table, s.test.With(p.Test))
	if given, ok := s.models.given.(model.Refitter); ok {
		return s.models.score(ctx, given.Refitted(model.All(&s.train.Table, s.train.With(p.Train))), served)
	}
	trained, err := cmp.Or(s.trainer, s.models.trainers()[s.place]).Train(ctx, seed%s.models.count())
	if err != nil {
		return nil, err
	}
	return s.models.score(ctx, trained, served)
}

// Scores returns the score of every test row, when these are changed.
func (s *Scorer) Scores(ctx context.Context, seed int, truth Scoring, changed serve.Rows) ([]float64, error) {
	own, err := s.scoring(ctx, seed, truth)
	if err != nil {
		return nil, err
	}
	m, err := s.move(ctx, own, truth.Scores, changed, &scored{})
	return m.over(truth.Scores), err
}

// scoring returns the model that the pipeline uses for a seed.
func (s *Scorer) scoring(ctx context.Context, seed int, truth Scoring) (own Scoring, err error) {
	if !s.ownModel() {
		return truth, nil
	}
	if own.model, err = s.trainer.Train(ctx, seed%s.models.count()); err == nil {
		own.Scores, err = s.models.score(ctx, own.model, s.test.All())
	}
	return own, err
}

// scored are some changed rows, with the scores that a model gave them.
type scored struct {
	rows   serve.Rows
	model  model.Model
	scores []float64
}

// move scores the changed rows, and returns the scores that are not the true ones.
func (s *Scorer) move(ctx context.Context, own Scoring, truth []float64, changed serve.Rows, last *scored) (moved, error) {
	if err := s.rescore(ctx, own.model, changed, last); err != nil {
		return moved{}, err
	}
	all := moved{changed.Index, last.scores}
	if s.ownModel() { // another model moves the unchanged rows too
		all = moved{rank.Identity(s.test.Len()), all.over(own.Scores)}
	}
	var m moved
	for k, row := range all.rows {
		if all.values[k] != truth[row] {
			m.rows, m.values = append(m.rows, row), append(m.values, all.values[k])
		}
	}
	return m, nil
}

// rescore replaces last with the changed rows. It takes over the score of each row that is as it was there.
func (s *Scorer) rescore(ctx context.Context, by model.Model, changed serve.Rows, last *scored) error {
	if last.model != by {
		last.rows = serve.Rows{}
	}
	var (
		scores = make([]float64, changed.Len())
		fresh  = model.Rows{Table: &s.test.Table, Values: changed.Values}
		places []int32 // of the fresh rows among the changed
		old    int
	)
	for k, row := range changed.Index {
		for old < last.rows.Len() && last.rows.Index[old] < row {
			old++
		}
		if old < last.rows.Len() && last.rows.Index[old] == row && serve.SameValues(last.rows.Row(old), changed.Row(k)) {
			scores[k] = last.scores[old]
		} else {
			fresh.Index, places = append(fresh.Index, row), append(places, int32(k))
		}
	}
	if len(places) < changed.Len() {
		fresh.Values = make([]float64, 0, len(places)*s.test.Width)
		for _, k := range places {
			fresh.Values = append(fresh.Values, changed.Row(int(k))...)
		}
	}
	given, err := s.models.score(ctx, by, fresh)
	if err != nil {
		return err
	}
	for i, k := range places {
		scores[k] = given[i]
	}
	*last = scored{changed, by, scores}
	return nil
}
