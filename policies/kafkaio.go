package policies

import "github.com/latelab/latelab/internal/span"

// This is the rule of KafkaIO's CustomTimestampPolicyWithLimitedDelay, for a
// reader that has no backlog. A partition's mark is the wall clock less the
// delay, except while the clock is between its newest event time and one delay
// after that: then it is that time less the delay. A partition with no event
// after 1970 never takes the clock's lead.

// kafkaIOMark returns the least mark of any partition, now.
func (t *tracker) kafkaIOMark() int64 {
	delay := t.delays[0]
	byClock := span.Add(toMillisecond(t.now), -delay)
	least := byClock
	for _, mark := range t.parts.marks {
		newest := span.Add(mark, delay)
		if newest <= 0 || newest >= byClock {
			least = min(least, mark)
		}
	}
	return least
}

// kafkaIONeeds returns the least delay at which the mark would not now have reached a
// limit. The tracker itself has no delay. A mark never goes back, so an earlier
// silence may call for more.
func (t *tracker) kafkaIONeeds(limit int64) int64 {
	least, now := span.Never, toMillisecond(t.now)
	for _, newest := range t.parts.marks {
		if newest <= 0 {
			return 0
		}
		byClock := min(now-newest-millisecond, span.Add(now, -limit))
		least = min(least, max(span.Add(min(newest, now), -limit), byClock))
	}
	return max(span.Add(least, millisecond), 0)
}

// kafkaIOReaches returns when the mark will get to due if no event comes, or Never.
func (t *tracker) kafkaIOReaches(due int64) int64 {
	delay := t.delays[0]
	at := span.Add(due, delay)
	for _, mark := range t.parts.marks {
		newest := span.Add(mark, delay)
		switch {
		case mark >= due:
		case newest <= 0:
			return span.Never
		default:
			at = max(at, span.Add(newest, delay+millisecond))
		}
	}
	return at
}
