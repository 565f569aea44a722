package judge

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/lab/internal/study"
)

// A truth is what one seed's model makes of a schedule's true rows.
type truth struct {
	scoring               Scoring
	whole, segments, days *judged // nil where the schedule has no such grouping

	rule      rule
	decisions []float64 // nil unless the metric is of alerts
	// trainingRate is the share of the training rows that a new threshold should make alerts of.
	trainingRate float64
}

// A rule turns the scores of all test rows into decisions, for all traffic alike.
type rule struct {
	metric    metrics.Metric
	threshold float64 // NaN if each group has a queue instead
	groups    []group
}

func (r rule) fixed() bool { return !math.IsNaN(r.threshold) }

func (r rule) decide(scores []float64) []float64 {
	if r.fixed() {
		return metrics.Reaching(scores, r.threshold)
	}
	decisions := make([]float64, len(scores))
	for _, g := range r.groups {
		for k, decision := range r.metric.Queue(rank.Gather(scores, g.rows)) {
			decisions[g.rows[k]] = decision
		}
	}
	return decisions
}

func thresholdOf(given *study.Threshold, scores []float64) float64 {
	switch {
	case given == nil:
		return math.NaN()
	case given.Score != nil:
		return *given.Score
	}
	return metrics.Threshold(scores, float64(given.AlertRate))
}

func (j *Judge) newTruth(ctx context.Context, sc *schedule, seed int) (t *truth, err error) {
	t = &truth{}
	if t.scoring, err = j.models.Truth(ctx, sc.served, seed); err != nil {
		return nil, err
	}
	metric, scores := j.models.metric, t.scoring.Scores
	t.rule = rule{metric, thresholdOf(j.study.Metric.Threshold, scores), sc.whole.groups}
	if metric.Alerts {
		t.decisions = t.rule.decide(scores)
	}
	judge := func(g *grouping, byDecisions bool) (*judged, error) {
		if byDecisions {
			return g.judge(ctx, j.pool, metric.OfDecisions(), t.decisions)
		}
		return g.judge(ctx, j.pool, metric, scores)
	}
	var errs [4]error
	// A queue is formed afresh in each redraw. A segment or a day has only its part of the decisions.
	t.whole, errs[0] = judge(sc.whole, t.rule.fixed())
	t.segments, errs[1] = judge(sc.segments, metric.Alerts)
	t.days, errs[2] = judge(sc.days, metric.Alerts)
	if j.study.Tries(study.Rethreshold) {
		t.trainingRate, errs[3] = j.trainingRate(ctx, sc, t)
	}
	return t, cmp.Or(errs[:]...)
}

// blindness says why no feature, however late, could show in the metric. It is empty for a model that can be judged.
func (t *truth) blindness() string {
	scores := t.scoring.Scores
	varies := func(rows []int32) bool {
		return slices.ContainsFunc(rows, func(row int32) bool { return cmp.Compare(scores[row], scores[rows[0]]) != 0 })
	}
	switch {
	case !slices.ContainsFunc(scores, func(score float64) bool { return !math.IsNaN(score) }):
		return "it scores every true row NaN"
	case !varies(rank.Identity(len(scores))):
		return "it scores every true row alike"
	case t.rule.fixed() && !slices.Contains(t.decisions, 1):
		return "no true row reaches its threshold"
	case t.rule.fixed() && !slices.Contains(t.decisions, 0):
		return "every true row reaches its threshold"
	case !t.rule.fixed() && t.rule.metric.Ranks && !slices.ContainsFunc(t.rule.groups, func(g group) bool { return varies(g.rows) }):
		return "it scores all true rows of a cutoff alike"
	}
	return ""
}

// An outcome is what serving some rows otherwise does to their scores, and so to the decisions of any.
type outcome struct{ scores, decisions moved }

// outcome follows some moved scores through a rule.
func (t *truth) outcome(scores moved, by rule) outcome {
	o := outcome{scores: scores}
	if t.decisions != nil {
		o.decisions = movedFrom(t.decisions, by.decide(scores.over(t.scoring.Scores)))
	}
	return o
}

// measure sets what an outcome does to the metric and the alerts: of all rows, by period and by
// segment and, if sliced, in each slice of time. It returns the change of all rows.
func (t *truth) measure(ctx context.Context, f *figures, o outcome, last map[int]judgedGroup, sliced bool) (measured, error) {
	whole, errWhole := t.whole.change(ctx, o, last, sliced)
	segments, errSegments := t.segments.change(ctx, o, nil, sliced)
	days, errDays := t.days.change(ctx, o, nil, false)
	f.setCost(changeCost, whole)
	f.setCost(segmentChangeCost, segments)
	if f[periodChange] = whole.groups; t.days != nil {
		f[periodChange] = days.parts
	}
	if t.decisions != nil {
		t.countAlerts(f, o, sliced)
	}
	return whole, cmp.Or(errWhole, errSegments, errDays)
}

func (t *truth) countAlerts(f *figures, o outcome, sliced bool) {
	alerts, flips := alertsOf(o.decisions.over(t.decisions)), make([]float64, len(o.decisions.rows))
	for k, row := range o.decisions.rows {
		flips[k] = math.Abs(o.decisions.values[k] - t.decisions[row])
	}
	count := func(by *judged, ofAlerts, ofFlips cost) {
		if by != nil {
			f.setCost(ofAlerts, by.grouping.tally(alerts.rows, alerts.values, sliced))
			f.setCost(ofFlips, by.grouping.tally(o.decisions.rows, flips, sliced))
		}
	}
	count(t.whole, alertsCost, flipsCost)
	count(t.segments, segmentAlertsCost, segmentFlipsCost)
}

// alertsOf returns the rows that raise an alert, or part of one.
func alertsOf(decisions []float64) moved {
	return movedFrom(make([]float64, len(decisions)), decisions)
}

// alerts returns the number of true alerts in one part of a grouping, or NaN if the metric has none.
func (t *truth) alerts(g *grouping, part int) (sum float64) {
	if t.decisions == nil {
		return math.NaN()
	}
	for _, row := range g.rows[part] {
		sum += t.decisions[row]
	}
	return sum
}
