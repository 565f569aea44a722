package policies

import (
	"cmp"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// Traits are all that sets one engine apart from the others.
//
// The engines differ less than their manuals suggest. Each keeps a mark, the
// newest event time less a delay; an event meets the mark from before it; a
// window fires when the mark reaches its end, and closes when the mark reaches
// its end plus the lateness.
type Traits struct {
	Name, Title string
	// Real is false of the plain engine, which has only the simplest rules.
	Real bool
	// Grace: the mark is the newest event time itself, and the lateness is the only wait.
	Grace bool
	// Batched: the mark moves only between micro-batches, one batch behind the data.
	Batched bool
	// Timed: the mark is published by a timer.
	Timed bool
	// Subtasks: several readers share the partitions, and each sends a mark of its own.
	Subtasks bool
	// SkipsNullKeys: an event with a null key is in no window.
	SkipsNullKeys bool
	// Endless: the end of the log closes nothing.
	Endless bool
	// FilterMovesMark: the rows that the job's filter removes have moved the mark already.
	FilterMovesMark bool

	// markName and latenessName are the engine's own words.
	markName, latenessName string

	tick       int64 // the mark moves in steps of this many microseconds
	coarseTime bool  // event times are cut to ticks too
	initial    int64 // the mark before any event
	shown      int64 // the engine calls mark + shown its watermark
	ahead      int64 // the mark is this much beyond the newest time less the delay
	past       int64 // 1 if the mark must pass a limit, 0 if it need only reach it

	combine combination
	// punctual: there is no allowed lateness.
	punctual bool
	// kafkaIO: the mark can follow the rule of Beam's KafkaIO.
	kafkaIO bool
	// eager: updates are sent as events come, not when the mark passes.
	eager bool
	// holdsBack: a result can be held until its lateness is over.
	holdsBack bool
	// forgets: a restored job has no mark.
	forgets bool

	session sessionRules
	rows    rowRules
}

// Tasks reports whether each partition is a task, with a mark and windows of its own.
func (r Traits) Tasks() bool { return r.combine == separate }

// OneMark reports whether the newest event of any partition moves the mark, so that partitions make no difference.
func (r Traits) OneMark() bool { return r.combine == newest }

// Waits reports whether the mark waits for the slowest partition.
func (r Traits) Waits() bool { return r.combine == slowest }

// rowRules says whose rules a join or a deduplication follows.
type rowRules uint8

const (
	noRows rowRules = iota // neither is modelled
	dataStreamRows
	sqlRows
	sparkRows
	streamsRows
)

// A combination says what becomes of the marks of several partitions.
type combination uint8

const (
	slowest  combination = iota // the least among partitions that are not idle
	newest                      // partitions make no difference
	separate                    // each partition has a task with its own mark and windows
)

type sessionRules struct {
	apart       int64 // 1 if spans that only touch stay apart
	judgedAlone bool  // an event is judged before it merges
	remembered  bool  // an event that would join a closed session is dropped
	capped      bool  // sessions can have a greatest length
	// inclusive: a session is reported as [first, last], and an event is
	// dropped only once the mark is past the limit at which sessions close.
	inclusive bool
	withdraw  withdrawal
}

// A withdrawal says which earlier results a merge takes back.
type withdrawal uint8

const (
	withdrawNone  withdrawal = iota
	withdrawMoved            // those whose bounds have changed
	withdrawAll              // all, unless the merged session is a single instant
)

const millisecond = 1000

var engines = []Traits{{
	Name: "plain", Title: "the plain engine", markName: "watermark", latenessName: "lateness", FilterMovesMark: true,
	tick: 1, initial: span.Always, past: 1, holdsBack: true,
	session: sessionRules{remembered: true, capped: true, withdraw: withdrawMoved},
}, {
	Name: "flink", Title: "Flink", markName: "watermark", latenessName: "lateness", Real: true, Timed: true, Subtasks: true, FilterMovesMark: true,
	tick: millisecond, coarseTime: true, initial: span.Always, shown: -millisecond, forgets: true,
	rows: dataStreamRows,
}, {
	Name: "flink-sql", Title: "Flink SQL", markName: "watermark", Real: true, Timed: true, Subtasks: true, FilterMovesMark: true,
	tick: millisecond, coarseTime: true, initial: span.Always, shown: -millisecond, ahead: millisecond, punctual: true, forgets: true,
	rows: sqlRows,
}, {
	Name: "spark", Title: "Spark", markName: "watermark", Real: true, Batched: true, Endless: true,
	tick: millisecond, initial: 0, combine: newest, punctual: true, eager: true, holdsBack: true,
	session: sessionRules{judgedAlone: true}, rows: sparkRows,
}, {
	Name: "kafka", Title: "Kafka Streams", markName: "stream time", latenessName: "grace", Real: true, Grace: true, SkipsNullKeys: true, Endless: true,
	tick: millisecond, coarseTime: true, initial: span.Always, combine: separate, eager: true, holdsBack: true,
	session: sessionRules{inclusive: true, withdraw: withdrawAll}, rows: streamsRows,
}, {
	Name: "beam", Title: "Beam", markName: "watermark", latenessName: "lateness", Real: true, FilterMovesMark: true,
	tick: millisecond, coarseTime: true, initial: span.Always, kafkaIO: true,
	session: sessionRules{apart: 1, judgedAlone: true},
}}

// TraitsOf returns an engine's traits. Their Name is empty if there is no such engine.
func TraitsOf(engine string) Traits {
	if i := slices.IndexFunc(engines, func(r Traits) bool { return r.Name == engine }); i >= 0 {
		return engines[i]
	}
	return Traits{}
}

// Traits returns those of the job's engine.
func (j Job) Traits() Traits { return TraitsOf(cmp.Or(j.Engine, engines[0].Name)) }

// eventTime returns an event's time as the engine takes it.
func (r *Traits) eventTime(t int64) int64 {
	const farthest = 9.2e18 // about 290,000 years: any window's bounds still fit
	t = min(max(t, -farthest), farthest)
	if r.coarseTime {
		return toMillisecond(t)
	}
	return t
}

// tracked returns how many marks the engine keeps for an input with so many partitions.
func (r *Traits) tracked(partitions int) int {
	if r.combine == newest {
		return 1
	}
	return max(partitions, 1)
}

// Engines returns the names that [Job.Engine] may hold.
func Engines() []string {
	var names []string
	for _, r := range engines {
		names = append(names, r.Name)
	}
	return names
}
