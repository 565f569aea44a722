package judge

import (
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// doubts returns those about the metric and the blocks that were redrawn.
func (j *Judge) doubts() (doubts results.Doubts) {
	for _, sc := range j.schedules {
		for _, doubt := range slices.Concat(j.doubtDays(sc), j.doubtMetric(sc)) {
			doubt.Schedule, doubt.Sentence = sc.served.Name, sc.served.Name+": "+doubt.Sentence
			doubts = append(doubts, doubt)
		}
	}
	return doubts
}

func (j *Judge) doubtMetric(sc *schedule) results.Doubts {
	if sc.truths == nil || sc.test.Pooled {
		return nil
	}
	skipped := len(sc.test.Cutoffs) - int(sc.truth(0).whole.defined[0].Point)
	if skipped == 0 {
		return nil
	}
	return results.Doubts{results.WarnMetricUndefined.Doubt("%s is undefined at %s of the %s, which have labels of one class or no alert; they are left out of its mean. pool: true judges all rows together",
		j.models.metric.Name, text.Count(skipped), text.Plural(len(sc.test.Cutoffs), "cutoff"))}
}

func (j *Judge) doubtDays(sc *schedule) results.Doubts {
	if reach := j.study.Reach(); sc.blocks.redraws == nil || j.study.Redraw != "day" || reach > 0 && reach.D() <= span.Day {
		return nil
	}
	return results.Doubts{results.WarnDaysOverlap.Doubt("features look back more than a day, so one day's late events reach the rows of the next, and intervals from redrawing days are too narrow")}
}
