package plain

import (
	"context"

	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

func remedyLine(kind results.RemedyKind, target string) key {
	return key{file: remediesFile, line: string(kind) + " " + target}
}

// measureRemedy sets the figures of a remedy that leaves these scores, and this threshold.
func (p *pipeline) measureRemedy(at key, scores []float64, threshold float64) {
	whole, after := key{file: summaryFile}, p.decide(scores, threshold)
	_, before := p.metric(whole, p.truth, p.asServed)
	_, mended := p.metric(whole, p.truth, after)
	gain := mended[0] - before[0]
	if kind := p.Study.Metric.Kind; kind == "mae" || kind == "rmse" || kind == "log_loss" {
		gain = -gain
	}
	set := func(column string, value float64) { p.figures[key{at.file, at.line, column}] = value }
	set("metric_before", before[0])
	set("metric_after", mended[0])
	set("gain", gain)
	if after.decisions != nil {
		set("alerts_after", sumOver(p.lines[whole], after.decisions))
	}
}

// measureLearning tries the remedies that learn from the training rows as they were served.
func (p *pipeline) measureLearning(ctx context.Context, views []*view, served *table) error {
	if p.Study.Remedies == nil {
		return nil
	}
	logged, err := p.build(ctx, p.train, views)
	if err != nil {
		return err
	}
	if p.Study.Tries(study.Retrain) {
		var retrained model.Model
		if user, ok := p.model.(model.Refitter); ok {
			retrained = user.Refitted(model.All(p.train.table, logged.values))
		} else if retrained, err = p.fit(ctx, logged, p.seed); err != nil {
			return err
		}
		scores, err := p.score(ctx, retrained, served)
		if err != nil {
			return err
		}
		p.measureRemedy(remedyLine(results.Retrain, ""), scores, p.held)
	}
	if !p.Study.Tries(study.Rethreshold) {
		return nil
	}
	rate, scores := float64(p.Study.Metric.Threshold.AlertRate), make([]float64, len(p.train.rows))
	if rate == 0 {
		if err := p.trial.model.Score(ctx, model.All(p.train.table, p.train.truth.values), scores); err != nil {
			return err
		}
		for _, score := range scores {
			if score >= p.held {
				rate++
			}
		}
		rate /= float64(len(scores))
	}
	if err := p.model.Score(ctx, model.All(p.train.table, logged.values), scores); err != nil {
		return err
	}
	p.measureRemedy(remedyLine(results.Rethreshold, ""), p.asServed.scores, reachedBy(scores, rate))
	return nil
}
