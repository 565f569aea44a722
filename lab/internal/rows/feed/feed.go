// Package feed hands a log's rows to every command and study. It is the one
// place that knows which columns play which part, which rows are used, in what
// order they arrived, whose clocks are off, which rows are repeats, and which
// times are placeholders. Its memory follows the keys, and not the rows.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/results"
)

// A Spec names the columns that make a log's rows into events. Only EventTime is required.
type Spec struct {
	EventTime, ArrivalTime string
	// Offset orders each Partition, and so gives arrivals: see [Source.Estimated].
	Offset, Partition string
	// SentTime is when the sender, by its own clock, sent an event. The time from then
	// until its arrival is added to its event time.
	SentTime string
	// Inferred says which columns [Infer] has filled in, if any.
	Inferred string
	// Entity names columns without which a row is no event.
	Entity []string
	// Clock names the columns that tell whose clock stamped an event. Each
	// clock's steady offset is taken out of its event times.
	Clock string
	// ID identifies an event. Of repeats, the first to arrive is kept.
	ID        string
	Derive    []Derived
	Selection eventlog.Selection

	// MissingArrival says what a row with no arrival time means: "never",
	// "on_time", or else that it is left out.
	MissingArrival string
	// KeepUntimed hands over rows that lack a time, with [eventlog.NoTime].
	KeepUntimed bool
	// SkipPlaceholders leaves out rows with a time of which [Source.Placeholder] is true.
	SkipPlaceholders bool
	// FileOrder says that the log's own order is taken as that of arrival.
	FileOrder bool

	// Section is where a study gives these settings, such as "log". If it is
	// empty, messages name flags.
	Section string
	// Fail, if not nil, words an error that a setting is to blame for.
	Fail func(setting string, err error) error

	// Memory is the bytes that sorting may hold at once; 0 picks an amount.
	Memory  int64
	TempDir string
	// Progress, which may be nil, is told how many rows of a pass are done.
	Progress func(stage string, done, total int64)
}

// A Derived column is an expression with a name.
type Derived struct{ Name, Source string }

// A Source is a log as a feed of events. Ask for all columns before the first pass.
type Source struct {
	*Columns
	// These index [Rows.Columns], or are None. The two times are as the log has
	// them. Partition is numbered, as by [Columns.Key].
	EventTime, ArrivalTime, Partition, Entity int
	// Carried indexes the log's own columns, once [Source.CarryAll] has asked for them.
	Carried []int
	header  []table.Column

	spec                           Spec
	where, offset, clock, id, sent int
	// message holds the columns of a dump's value, once a row without a time has called for them.
	message  []int
	from, to int64
	memory   float64 // all that the process may use, in bytes

	// What earlier passes found.
	ready, prepared bool
	bulk            *Span
	arrivals        *spill.Sorter // by row, from offsets
	estimated       bool
	rising          bool    // arrivals come from a riser
	records         int64   // with an offset of their own
	offsets         float64 // between each partition's first and last
	dump            eventlog.Dump
	topics          []eventlog.Topic // what a recording knows of them
	clockOffsets    []int64
	repeats         *spill.Sorter // their rows
	doubts          results.Doubts
	unordered       bool
	sorted          *sorted
	piece           *sieve // of the last pass; nil unless the log is a piece of another
}

// New finds the columns that spec names. The source must be closed.
func New(log *eventlog.Log, spec Spec) (*Source, error) {
	for _, name := range []*string{&spec.ArrivalTime, &spec.Offset, &spec.Partition, &spec.SentTime} {
		*name = strings.TrimPrefix(*name, setting.None)
	}
	s := &Source{Columns: NewColumns(log, spec.Fail), spec: spec, from: span.Always, to: span.Never, memory: memory.Limit()}
	if spec.EventTime == "" {
		return nil, fmt.Errorf("name the column of event times with %s", s.setting("event_time"))
	}
	for _, d := range spec.Derive {
		s.Derive(s.setting("derive")+"."+d.Name, d.Name, d.Source)
	}
	s.Entity = s.Joined(s.setting("entity"), spec.Entity)
	log.SetEventTime(append([]string{spec.EventTime}, s.fallbacks[spec.EventTime]...)...)
	if log.Options().EventTimeZone != nil && s.isDerived(spec.EventTime) && s.fallbacks[spec.EventTime] == nil {
		return nil, fmt.Errorf("%s is for a column of the log, but %q is worked out: give its zone in its expression", s.setting("event_time_zone"), spec.EventTime)
	}
	s.EventTime = s.Named(s.setting("event_time"), spec.EventTime, eventlog.Time)
	s.ArrivalTime = s.Named(s.setting("arrival_time"), spec.ArrivalTime, eventlog.Time)
	s.sent = s.named(s.setting("sent_time"), spec.SentTime, eventlog.Time)
	s.Partition = s.Key(s.setting("partition"), spec.Partition)
	s.offset = s.offsetColumn(spec.Offset)
	s.where = s.condition(s.setting("where"), spec.Selection.Where)
	s.id = s.named(s.setting("id"), spec.ID, eventlog.Text)
	clock := s.setting("fix_clocks")
	if spec.Section == "" {
		clock = "--key" // which names the clocks, where --fix-clocks is a switch
	}
	s.clock = s.key(clock, spec.Clock)
	if from := spec.Selection.From; !from.IsZero() {
		s.from = from.UnixMicro()
	}
	if to := spec.Selection.To; !to.IsZero() {
		s.to = to.UnixMicro()
	}
	switch {
	case s.err != nil:
	case s.from >= s.to:
		s.fail(s.setting("to"), fmt.Errorf("%s is not after %s, so no row would be used", span.Stamp(s.to), span.Stamp(s.from)))
	case s.sent != None && s.ArrivalTime == None:
		s.fail(s.setting("sent_time"), errors.New("it is held against each event's arrival: name that column with "+s.setting("arrival_time")))
	case s.clock != None && !s.Timed():
		s.fail(s.setting("fix_clocks"), errors.New("a clock is held against its events' arrivals: name that column with "+s.setting("arrival_time")))
	}
	return s, s.err
}

// setting returns the flag or the study key for a setting such as "event_time".
func (s *Source) setting(name string) string {
	if s.spec.Section == "" {
		return "--" + strings.ReplaceAll(name, "_", "-")
	}
	return s.spec.Section + "." + name
}

// Close frees what the source has sorted. It does nothing to a nil Source.
func (s *Source) Close() {
	if s != nil {
		s.arrivals.Close()
		s.repeats.Close()
		s.forgetSorted()
	}
}

// Timed reports whether rows have arrivals, from a column or from offsets.
func (s *Source) Timed() bool { return s.ArrivalTime != None || s.offset != None }

// newSorter returns a sorter with a share of the memory. At most three hold any
// at once: two that earlier passes filled or are filling, and one for the rows.
func (s *Source) newSorter() *spill.Sorter {
	const usual = 384 << 20
	return spill.NewSorter(cmp.Or(s.spec.Memory, int64(min(usual, s.memory/4)))/3, s.spec.TempDir)
}

func (s *Source) report(stage string, done, total int64) {
	if s.spec.Progress != nil {
		s.spec.Progress(stage, done, max(done, total))
	}
}

// Scan calls each for the events, in the log's own order.
func (s *Source) Scan(ctx context.Context, each func(*Rows) error) (Account, error) {
	if err := cmp.Or(s.getReady(ctx), s.expectTombstones(ctx)); err != nil {
		return Account{}, err
	}
	if s.rising && s.records == 0 { // each cannot start again
		if err := s.followOffsets(ctx); err != nil {
			return Account{}, err
		}
	}
	if s.spec.SkipPlaceholders {
		if err := s.findBulk(ctx); err != nil {
			return Account{}, err
		}
	}
	return s.sift(ctx, pass{stage: "reading", columns: s.asked}, each)
}

// Prepare reads the log once, if no pass has yet, so that all the partitions are
// numbered and [Source.Placeholder] is right.
func (s *Source) Prepare(ctx context.Context) error {
	if err := s.getReady(ctx); err != nil || s.prepared {
		return err
	}
	return s.knowingBulk(ctx, func() error {
		_, err := s.sift(ctx, pass{stage: "looking through", columns: []int{s.Partition}, needsBulk: true}, nil)
		return err
	})
}

// getReady makes the passes on which every other rests.
func (s *Source) getReady(ctx context.Context) error {
	if s.ready || s.err != nil {
		return s.err
	}
	steps := []func(context.Context) error{s.inspectDump, s.startOffsets}
	if !s.Timed() && s.bounded() { // a placeholder must not move the time that stands in for arrivals
		steps = append(steps, s.findBulk)
	}
	for _, step := range append(steps, s.findClocks, s.findRepeats) {
		if s.err = step(ctx); s.err != nil {
			return s.err
		}
	}
	s.ready = true
	return nil
}

func (s *Source) bounded() bool { return s.from != span.Always || s.to != span.Never }
