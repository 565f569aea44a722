package events

import (
	"cmp"

	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results/settings"
)

// Code returns the code that sets a fitted job up on its engine.
func (in *Input) Code(job policies.Job) ([]settings.Code, error) {
	if !in.Timed() && job.Interval == policies.Zero {
		job.Interval = in.Job.Interval // the real job has its timer, even where the log could not show it
	}
	var topics []settings.Topic
	var failure error
	for _, s := range in.sides() {
		eventTime, err := s.Log.TimeColumn(s.columns.EventTime)
		topics, failure = append(topics, settings.Topic{EventTime: eventTime, Keys: [][]string{s.spell(s.columns.Key)}}), cmp.Or(failure, err)
	}
	topics[0].Dedup, topics[0].GroupBy = in.left.spell(job.Dedup.Columns), in.left.spell(job.GroupBy)
	return settings.For(job, topics...), failure
}
