// Package policies decides what a pipeline does with each event that reaches it.
//
// A [Job] describes a stream job, and [Job.Start] runs it through all its stages.
// Engines differ only by their [Traits].
//
// A [Machine] runs events through a windowed [Job] by the rules of one stream
// engine, and [Trace] explains every step of such a run. A [Joiner] and a
// [Deduplicator] run an interval join and a deduplication. All three follow the
// watermark as a [Tracker] does alone, and a [Gauge] uses that to find the loss
// at every delay in one pass.
//
// A [Policy] answers the same question for a study, as the first cutoff that counts
// each event. A [Reorderer] holds events back and releases them in order of event time.
//
// Instants are microseconds since the Unix epoch, though the real engines count in
// milliseconds. docs/engines.md has their rules for fixed windows, and the rest follow.
// W is the watermark from before an event, t is the event's time, and L is the lateness.
//
// # Clocks
//
// Every partition that occurs in a log holds W back from the start. If all are idle, W
// is the greatest of theirs, and it never goes back. Flink's timer slips by about 1 ms a
// tick, so it ticks every interval + 1 ms from the first arrival, and once after the last.
// A log with no arrival times has no timer. Flink SQL that cannot push its watermark into
// its source also publishes between ticks, and none before 1970; that is not modelled.
//
// Spark's W starts at 0. A batch runs at each multiple of the trigger, on the events that
// came before, or with none if W has moved. Numbered batches may not go back, and an empty
// one runs where a number is skipped. Kafka Streams' groupBy sends a key to [TaskOf].
//
// # Sessions
//
// An event spans [t, t + gap), and spans that overlap or touch merge. Spark and Beam judge
// an event before it merges, and the others after. A closed session is forgotten, so
// results can overlap, and a merge leaves earlier results standing. The exceptions are:
//
//   - The plain engine drops an event that would join a closed session, withdraws a result
//     whose bounds have changed, and ends a session at [Job.MaxSession].
//   - Beam keeps apart spans that only touch, and Spark has no update mode for sessions.
//   - Kafka Streams reports a session as [first, last]. It forgets one once W ≥ last + gap + L,
//     and drops an event when W is past that. A merge sends tombstones for earlier results,
//     unless the session is one instant.
//
// # Joins
//
// A row's last possible partner is at t + reach, where reach is [Join.Upper] on the left
// and −[Join.Lower] on the right. Kafka Streams' rules are in join_streams.go. Of two
// events that arrive together the left one comes first, unless both are in one file.
//
//   - DataStream drops a row if t < W, even if a partner is stored, and removes a stored
//     one when W rises to t + max(reach, 0).
//   - Flink SQL drops none, but stores a row only if t + reach > W, and else pads it at once.
//     It removes and pads one at the first sweep after W > t + reach. It sweeps one side and
//     key by a timer, and whenever the other side has matched against them. Until then an
//     expired row can still find a partner, so a longer delay does not always lose less.
//   - Spark drops a row if t ≤ the previous batch's W, and never pads that one. It removes
//     and pads a stored row when this batch's W > t + reach.
//
// # Deduplication
//
//   - Flink SQL's ROW_NUMBER() … ORDER BY t drops a row if t < W, even if its id is new. It
//     sends the earliest copy once W rises to its t, and never forgets an id.
//   - Spark drops a row if t ≤ the previous batch's W, and sends the first copy to arrive.
//     dropDuplicates forgets an id when W ≥ t, so later repeats are late.
//     dropDuplicatesWithinWatermark does when W ≥ t + delay, and sends a later repeat again.
//
// # Stalled results
//
// A result has stalled if it is unsent when the log ends, and its window ended more than one
// window plus twice the delay before the last arrival. A session's gap or a join's range
// counts as the window, and a deduplication gets a minute. Kafka Streams' grace counts as the
// delay. With [EmitUpdates], Spark and Kafka Streams hold no result back, so none stalls.
package policies
