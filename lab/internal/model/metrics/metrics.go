// Package metrics judges scores against labels, once as they are and once for each bootstrap redraw.
//
// The redraws are lanes that move together through one ranking of the rows: a row costs one
// small addition a lane, and only a positive row costs more.
package metrics

import (
	"fmt"
	"math"
	"strings"
)

// A Metric is a way to judge scores.
type Metric struct {
	Name           string
	HigherIsBetter bool
	Binary         bool // it needs labels of 0 and 1
	Ranks          bool // only the order counts, and NaN ranks last; otherwise the caller refuses NaN scores
	Alerts         bool // it judges which rows raise an alert

	alertRate float64
	decided   bool // it is given decisions in place of scores
	// A metric that ranks has weighed, and may have point and lanes, which are faster where all rows count alike.
	// Any other is finish(the mean loss).
	weighed func(w walk) []float64
	point   func(r *ranking, w weights, alertRate float64) float64
	lanes   func(r *ranking, t *tally, alertRate float64)
	loss    func(label, score float64) float64
	finish  func(mean float64) float64
	// A metric of alerts is ratio of the weights of the positive rows that raise one, of all that do, and of all positive rows.
	ratio func(caught, raised, positives float64) float64
}

func table() []Metric {
	same := func(mean float64) float64 { return mean }
	return []Metric{
		{Name: "average_precision", HigherIsBetter: true, Binary: true, Ranks: true, weighed: walk.averagePrecision, point: averagePrecision, lanes: averagePrecisionLanes},
		{Name: "roc_auc", HigherIsBetter: true, Binary: true, Ranks: true, weighed: walk.rocAUC, point: rocAUC, lanes: rocAUCLanes},
		{Name: "log_loss", Binary: true, loss: logLoss, finish: same},
		{Name: "recall", HigherIsBetter: true, Binary: true, Ranks: true, Alerts: true, weighed: walk.queue, point: recall, lanes: recallLanes,
			ratio: func(caught, _, positives float64) float64 { return caught / positives }},
		{Name: "precision", HigherIsBetter: true, Binary: true, Ranks: true, Alerts: true, weighed: walk.queue,
			ratio: func(caught, raised, _ float64) float64 { return caught / raised }},
		{Name: "mae", loss: func(y, s float64) float64 { return math.Abs(y - s) }, finish: same},
		{Name: "rmse", loss: func(y, s float64) float64 { return float64((y - s) * (y - s)) }, finish: math.Sqrt},
	}
}

// OfDecisions returns a metric of alerts as one that is given each row's decision in
// place of its score: 1 for an alert, 0 for none, or the part of one that a tied row gets.
func (m Metric) OfDecisions() Metric {
	m.decided = true
	return m
}

// Decided reports whether the metric is given decisions.
func (m Metric) Decided() bool { return m.decided }

// Names lists the metrics.
func Names() []string {
	var names []string
	for _, m := range table() {
		names = append(names, m.Name)
	}
	return names
}

// Lookup finds a metric. Only one of alerts reads alertRate: the share of rows, highest scores first, that raise an alert.
func Lookup(name string, alertRate float64) (Metric, error) {
	for _, m := range table() {
		if m.Name == name {
			m.alertRate = alertRate
			return m, nil
		}
	}
	return Metric{}, fmt.Errorf("there is no metric %q; use one of %s", name, strings.Join(Names(), ", "))
}

// logLoss keeps a probability one rounding step away from 0 and 1, as scikit-learn does.
func logLoss(label, score float64) float64 {
	const step = 0x1p-52
	if label == 0 {
		score = 1 - score
	}
	return -math.Log(min(max(score, step), 1-step))
}
