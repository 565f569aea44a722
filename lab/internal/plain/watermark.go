package plain

import (
	"cmp"
	"slices"
	"sort"

	"github.com/latelab/latelab/internal/span"
)

// An arrival is an event as an engine gets it.
type arrival struct {
	number, partition int32
	time, at          int64
}

// A timeline records the rises of an engine's watermark, here the end of the
// newest window that it has sent.
type timeline struct{ at, mark []int64 }

func (l *timeline) now() int64 { return l.mark[len(l.mark)-1] }

func (l *timeline) raise(moment, mark int64) {
	if mark > l.now() {
		l.at, l.mark = append(l.at, moment), append(l.mark, mark)
	}
}

func (l *timeline) markAt(moment int64) int64 {
	return l.mark[sort.Search(len(l.at), func(i int) bool { return l.at[i] > moment })-1]
}

func (l *timeline) reaches(cutoff int64) int64 {
	if i, _ := slices.BinarySearch(l.mark, cutoff); i < len(l.mark) {
		return l.at[i]
	}
	return span.Never
}

// arrivals returns the events that arrive, in that order, and the number of partitions.
func (r *rule) arrivals(by *index) (all []arrival, partitions int) {
	w := r.whole
	of, partitions := r.partitions(by)
	times, moments := w.time, w.arrival
	if r.drawn.At != nil {
		times, moments = r.drawn.Stamp, r.drawn.At
	}
	for i, at := range moments {
		a := arrival{number: int32(i), partition: of[i], time: times[i], at: at}
		if at != span.Never {
			all = append(all, a)
		}
	}
	slices.SortFunc(all, func(a, b arrival) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(w.turn[a.number], w.turn[b.number]))
	})
	return all, partitions
}

const millisecond = 1000

// inMilliseconds cuts a time to what engines count in.
func inMilliseconds(t int64) int64 { return t - (t%millisecond+millisecond)%millisecond }

// A run is an engine at work on one source.
type run struct {
	*rule
	line *timeline
	// meet is told the watermark that judges each event.
	meet func(a arrival, mark int64)

	// For each partition: its newest event time, its last arrival, and whether it is idle.
	newest, heard []int64
	idle          []bool
	subtasks      []subtask // nil unless they can differ from one
	lead          int64     // Flink SQL lacks DataStream's "− 1 ms"
}

// markOf returns the watermark that an event time calls for.
func (r *run) markOf(time int64) int64 {
	return span.Add(time, r.lead-r.watermark)
}

func (r *run) hear(a arrival) {
	k := int(a.partition) % len(r.newest)
	r.newest[k], r.heard[k], r.idle[k] = max(r.newest[k], inMilliseconds(a.time)), a.at, false
}

// least returns the active partition that is least by a measure, or −1.
func (r *run) least(measure []int64) int {
	least := -1
	for k := range measure {
		if !r.idle[k] && (least < 0 || measure[k] < measure[least]) {
			least = k
		}
	}
	return least
}

// publish takes the watermark of the slowest active partition or, if all are idle, of the fastest.
func (r *run) publish(moment int64) {
	if r.subtasks != nil {
		r.publishSubtasks(moment)
	} else if k := r.least(r.newest); k >= 0 {
		r.line.raise(moment, r.markOf(r.newest[k]))
	} else {
		r.line.raise(moment, r.markOf(slices.Max(r.newest)))
	}
}

// timeout returns the active partition that has been silent longest, and the last moment at which it is not idle.
func (r *run) timeout() (partition int, moment int64) {
	if partition = r.least(r.heard); partition < 0 || r.policy.Idle == 0 {
		return -1, span.Never
	}
	return partition, span.Add(r.heard[partition], r.policy.Idle.Microseconds())
}

// byEvent runs Flink, Beam or Kafka Streams with a watermark after every event.
func (r *run) byEvent(all []arrival) {
	tasks := r.policy.Traits().Tasks()
	for _, a := range all {
		for k, moment := r.timeout(); moment < a.at; k, moment = r.timeout() {
			r.idle[k] = true
			r.publish(moment)
		}
		if tasks { // each partition's task has its own stream time
			r.meet(a, r.markOf(r.newest[a.partition]))
		} else {
			r.meet(a, r.line.now())
		}
		r.hear(a)
		r.publish(a.at)
	}
}

// byTimer runs Flink with its timer, which ticks every interval + 1 ms from the
// first arrival. A tick can change something only if it is the first after an
// arrival or after a timeout, so the others are passed over.
func (r *run) byTimer(all []arrival) {
	period := r.policy.Timer().Microseconds() + millisecond
	ticks := grid{size: period, offset: all[0].at % period}
	tick := func(moment int64) (next int64) {
		k, timeout := r.timeout()
		for ; timeout < moment; k, timeout = r.timeout() {
			r.idle[k] = true
		}
		r.publish(moment)
		return ticks.next(timeout)
	}
	due := span.Never
	for _, a := range all {
		for due <= a.at {
			due = tick(due)
		}
		r.meet(a, r.line.now())
		r.hear(a)
		due = ticks.next(a.at)
	}
	tick(due)
}

// byClock runs Beam with KafkaIO's watermark, which is read before and after each event.
func (r *run) byClock(all []arrival) {
	read := func(moment int64) {
		now, least := inMilliseconds(moment), span.Never
		for _, newest := range r.newest {
			if newest > now || newest > 0 && newest < now-r.watermark {
				newest = now
			}
			least = min(least, r.markOf(newest))
		}
		r.line.raise(moment, least)
	}
	for _, a := range all {
		read(a.at)
		r.meet(a, r.line.now())
		r.hear(a)
		read(a.at)
	}
}

// byBatch runs Spark, whose watermark starts at 0. A batch takes what arrived
// before its tick, and sends results by the newest event of the batches before it.
func (r *run) byBatch(all []arrival) {
	triggers := grid{size: r.policy.Trigger.Microseconds()}
	var judging, earlier, newest int64
	for tick := span.Always; len(all) > 0 || earlier > judging; judging, earlier = earlier, newest {
		if earlier > judging { // the watermark has moved, so a batch runs even with no data
			tick = triggers.next(tick)
		} else {
			tick = triggers.next(all[0].at)
		}
		for ; len(all) > 0 && all[0].at < tick; all = all[1:] {
			r.meet(all[0], judging)
			newest = max(newest, r.markOf(inMilliseconds(all[0].time)))
		}
		if earlier > 0 { // the watermark that it starts from sends nothing
			r.line.raise(tick, earlier)
		}
	}
}

// followEngine makes the rule that of its engine, for the source's first key.
func (r *rule) followEngine() { r.followEngineBy(r.indexes[0]) }

// followEngineBy does so for any key. A Flink job that does not say
// how many subtasks it has is the worse of one, and one for each partition.
func (r *rule) followEngineBy(x *index) {
	all, partitions := r.arrivals(x)
	line, taken, dropped := r.play(all, partitions, max(r.policy.Parallelism, 1))
	if r.policy.Parallelism == 0 && r.policy.Traits().Subtasks {
		if otherLine, otherTaken, more := r.play(all, partitions, partitions); more > dropped {
			line, taken = otherLine, otherTaken
		}
	}
	r.sent, r.newest = line.reaches, line.markAt
	r.taken = func(number int32, _, _ int64) int64 { return taken[number] }
}

// play runs the engine, and counts the events that it drops. An event is taken in by
// the first cutoff whose result had not yet been sent when the engine accepted it.
func (r *rule) play(all []arrival, partitions, subtasks int) (line *timeline, taken []int64, drops int) {
	p, taken := r.policy, slices.Repeat([]int64{span.Never}, len(r.whole.time))
	if len(all) == 0 {
		return r.newRun(1, 1, 0).line, taken, 0
	}
	var dropped []arrival
	engine := r.newRun(partitions, subtasks, all[0].at)
	line = engine.line
	engine.meet = func(a arrival, mark int64) {
		if span.Add(r.windows.next(a.time), p.Lateness.Microseconds()) > mark {
			taken[a.number] = span.Add(line.now(), 1)
		} else if drops++; p.Backfill > 0 {
			dropped = append(dropped, a)
		}
	}
	switch {
	case p.Traits().Batched:
		engine.byBatch(all)
	case p.Timer() > 0:
		engine.byTimer(all)
	case p.KafkaIO:
		engine.byClock(all)
	default:
		engine.byEvent(all)
	}
	for _, a := range dropped {
		taken[a.number] = span.Add(line.markAt(r.backfills.next(a.at-1)), 1)
	}
	return line, taken, drops
}
