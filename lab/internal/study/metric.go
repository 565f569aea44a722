package study

import (
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/lab/internal/model/metrics"
	"github.com/latelab/latelab/results"
)

// A Metric judges scores.
type Metric struct {
	Kind      string     `key:"kind,short,required" doc:"average_precision, roc_auc, log_loss, recall, precision, mae or rmse."`
	Threshold *Threshold `key:"threshold" doc:"For recall and precision: a row is an alert if its score is at least this, whatever is served."`
	AlertRate Share      `key:"alert_rate,positive" doc:"In place of threshold: the share of rows that raise an alert, from the highest served score down."`
	Weight    string     `key:"weight" doc:"The column by which each row counts, such as its amount."`
}

// A Threshold is the score from which a row is an alert.
type Threshold struct {
	Score     *float64 `key:"score,short,signed" doc:"The score itself."`
	AlertRate Share    `key:"alert_rate,positive" doc:"In place of score: the one that this share of the true test rows reach."`
}

// The remedies that a study can ask for.
const (
	Retrain     = string(results.Retrain)
	Rethreshold = string(results.Rethreshold)
)

// Tries reports whether the study asks for a remedy.
func (s *Study) Tries(remedy string) bool { return slices.Contains(s.Remedies, remedy) }

// ServesTraining reports whether each pipeline serves a schedule's training rows too.
func (s *Study) ServesTraining(sc Schedule) bool {
	return sc.TrainOn == "served" || sc.Train != nil && s.Remedies != nil
}

// SegmentName joins the values that a segment has in several columns. One that holds the separator is quoted.
func SegmentName(values []string) string {
	const separator = ", "
	values = slices.Clone(values)
	for i, value := range values {
		if len(values) > 1 && (strings.Contains(value, separator) || strings.HasPrefix(value, `"`)) {
			values[i] = strconv.Quote(value)
		}
	}
	return strings.Join(values, separator)
}

func (s *Study) resolveMetric() error {
	if !s.Labelled() {
		return nil
	}
	if s.Metric == nil {
		s.Metric = &Metric{Kind: "average_precision"}
		if s.Label.Agg != "" {
			s.Metric.Kind = "mae"
		}
	}
	m := s.Metric
	metric, err := metrics.Lookup(m.Kind, float64(m.AlertRate))
	switch t := m.Threshold; {
	case err != nil:
		return s.Errorf("metric", "%w", err)
	case !metric.Alerts && (t != nil || m.AlertRate != 0):
		return s.Errorf("metric", "%s judges scores, and not alerts: the keys threshold and alert_rate go with recall or precision", m.Kind)
	case metric.Alerts && (t == nil) == (m.AlertRate == 0):
		return s.Errorf("metric", "%s needs either a threshold or an alert_rate, as in {kind: %[1]s, threshold: 0.5} or {kind: %[1]s, alert_rate: 1%%}", m.Kind)
	case t != nil && (t.Score == nil) == (t.AlertRate == 0):
		return s.Errorf("metric.threshold", "give either a score, as in threshold: 0.5, or the share of true rows that reach it, as in threshold: {alert_rate: 1%%}")
	}
	return nil
}

func (s *Study) checkRemedies() error {
	switch {
	case s.Remedies == nil:
		return nil
	case !s.Labelled():
		return s.Errorf("remedies", "with no label there is no metric to gain: add a label, or take this out")
	case s.Tries(Retrain) && !s.Trains() && s.Model.Kind != "scorer":
		return s.Errorf("remedies", "a model of the kind %s cannot be retrained here: use a boosted one, or pass your estimator from Python", s.Model.Kind)
	case s.Tries(Rethreshold) && s.Metric.Threshold == nil:
		return s.Errorf("remedies", "rethreshold needs a threshold to move, as in metric: {kind: recall, threshold: {alert_rate: 1%%}}")
	}
	for _, sc := range s.Schedules {
		if sc.Value.Train == nil {
			return s.Errorf("schedules."+sc.Name, "remedies learn only from the training period: add train, before test")
		}
	}
	return nil
}
