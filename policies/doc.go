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
// Instants are microseconds since the Unix epoch.
package policies
