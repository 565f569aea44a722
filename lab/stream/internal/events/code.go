package events

import (
	"context"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results/settings"
)

// Code returns the code that sets a fitted job up on its engine.
func (in *Input) Code(ctx context.Context, job policies.Job) ([]settings.Code, error) {
	if !in.Timed() && job.Interval == policies.Zero {
		job.Interval = in.Job.Interval // the real job has its timer, even where the log could not show it
	}
	var topics []settings.Topic
	for _, s := range in.sides() {
		topic, err := s.topic(ctx)
		if err != nil {
			return nil, err
		}
		topics = append(topics, topic)
	}
	topics[0].Dedup, topics[0].GroupBy = in.left.spell(job.Dedup.Columns), in.left.spell(job.GroupBy)
	return settings.For(job, topics...), nil
}

// topic says where the records of a log's topic hold what the job reads.
func (s *side) topic(ctx context.Context) (t settings.Topic, err error) {
	t = settings.Topic{Names: s.Topics(), Layout: s.Log.Layout(ctx), Keys: [][]string{s.spell(s.columns.Key)}, Numbers: map[string]bool{}}
	for _, c := range s.Log.Columns() {
		t.Numbers[c.Name] = c.Kind == eventlog.Number
	}
	for column, name := range map[*settings.TimeColumn]string{&t.EventTime: s.columns.EventTime, &t.Arrival: s.columns.ArrivalTime, &t.Sent: s.columns.SentTime} {
		if name == "" || name == policies.None {
			continue
		}
		if *column, err = s.Log.TimeColumn(name); err != nil {
			return t, err
		}
	}
	return t, nil
}
