package study

import (
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/lab/internal/metrics"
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
	Retrain     = "retrain"
	Rethreshold = "rethreshold"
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
	if (s.Metric.Kind == "recall") != (s.Metric.AlertRate != 0) {
		return s.Errorf("metric", "kind: recall and the key alert_rate go together, as in {kind: recall, alert_rate: 1%%}")
	}
	if _, err := metrics.Lookup(s.Metric.Kind, float64(s.Metric.AlertRate)); err != nil {
		return s.Errorf("metric", "%w", err)
	}
	return nil
}

func (s *Study) checkRemedies() error {
	if s.Remedies != nil && !s.Labelled() {
		return s.Errorf("remedies", "with no label there is no metric to gain: add a label, or take this out")
	}
	return nil
}
