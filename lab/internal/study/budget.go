package study

import "github.com/latelab/latelab/results"

// A Budget is the most that a team will pay.
type Budget struct {
	MaxLoss        *float64  `key:"max_loss" doc:"In the metric."`
	MaxDiffer      *Share    `key:"max_differ" doc:"As a share of rows."`
	MaxWorstLoss   *float64  `key:"max_worst_loss" doc:"In the metric, at the worst cutoff, or day if rows are pooled."`
	MaxP95Loss     *float64  `key:"max_p95_loss" doc:"In the metric, at the 95th percentile of the cutoffs."`
	MaxWorstDiffer *Share    `key:"max_worst_differ" doc:"As a share of rows, at the worst cutoff."`
	MaxP95Differ   *Share    `key:"max_p95_differ" doc:"As a share of rows, at the 95th percentile of the cutoffs."`
	MaxWait        *Duration `key:"max_wait" doc:"For a result."`
	MaxFlips       *Share    `key:"max_flips" doc:"As a share of rows: those whose decision differs from the true one."`
	MaxAlerts      *Share    `key:"max_alerts" doc:"As a share of rows: those that raise an alert."`
}

// Limits returns the budget as a run stores it. b may be nil.
func (b *Budget) Limits() (limits results.Budget) {
	if b == nil {
		return limits
	}
	limits = results.Budget{
		MaxLoss: b.MaxLoss, MaxWorstLoss: b.MaxWorstLoss, MaxP95Loss: b.MaxP95Loss,
		MaxDiffer: (*float64)(b.MaxDiffer), MaxWorstDiffer: (*float64)(b.MaxWorstDiffer), MaxP95Differ: (*float64)(b.MaxP95Differ),
		MaxFlips: (*float64)(b.MaxFlips), MaxAlerts: (*float64)(b.MaxAlerts),
	}
	if b.MaxWait != nil {
		limits.MaxWaitS = new(b.MaxWait.D().Seconds())
	}
	return limits
}

func (s *Study) checkBudget() error {
	alerts := s.Metric != nil && (s.Metric.Threshold != nil || s.Metric.AlertRate != 0)
	if limit, why := s.Budget.Limits().Unmeasured(s.Labelled(), alerts); why != "" {
		return s.Errorf("budget."+string(limit), "%s", why)
	}
	return nil
}
