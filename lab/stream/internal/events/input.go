package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
)

// Reading says what to read for a job, and what there is to work with.
type Reading struct {
	Job         policies.Job
	Left, Right *eventlog.Log // Right is for a join
	From, To    time.Time
	Jobs        int // that will run side by side
	TempDir     string
	Progress    func(stage string, done, total int64)
}

// An Input is the log of a job, or both logs of a join. Its Job has the columns that were found.
type Input struct {
	Reading
	left, right *side // right is nil unless the job is a join
	rightTape   *Tape
	// joinKeys numbers the keys of both logs, the right one's first.
	joinKeys eventlog.Keys
	// scattered says that a recording found some key in two partitions.
	scattered bool
}

// A side is one log, with the indexes of the columns that have a part to play.
type side struct {
	*feed.Source
	columns                          policies.Columns
	inferred                         string
	key, group, value, batch, filter int
	recordBytes                      int
	prepared                         bool // all its partitions are known

	// What the last pass found.
	account feed.Account
	untimed int64
	survey  *Survey
}

// Open finds the columns of a job's logs. It reads the right log of a join onto a
// tape. The input must be closed.
func Open(ctx context.Context, r Reading) (_ *Input, err error) {
	in := &Input{Reading: r}
	if err = in.openLeft(ctx); err == nil && r.Job.Joins() {
		err = in.recordRight(ctx)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func (in *Input) openLeft(ctx context.Context) (err error) {
	job := &in.Job
	if in.left, err = in.openSide(ctx, in.Left, job.Columns, nil); err != nil {
		return err
	}
	s := in.left
	if s.key = s.Key("--key", job.Key); job.Staged() {
		s.group = s.Key("--group-by", cmp.Or(job.GroupBy, job.Key))
	}
	if job.Joins() {
		s.key = s.JoinKey("--key", job.Key)
	} else if job.Deduplicates() {
		s.key = s.Key("--dedup", in.dedupKey())
	}
	s.value, s.filter = s.Named("--value", job.Value, eventlog.Number), s.Condition("--filter", job.Filter)
	return s.Err()
}

func (in *Input) openSide(ctx context.Context, log *eventlog.Log, c policies.Columns, blame func(string, error) error) (*side, error) {
	spec := feed.Spec{Selection: eventlog.Selection{From: in.From, To: in.To}, KeepUntimed: true, Fail: blame, TempDir: in.TempDir, Progress: in.Progress}
	if in.Job.FixClocks {
		spec.Clock = c.Key
	}
	spec, err := feed.Infer(ctx, log, &c, spec)
	if err != nil {
		return nil, err
	}
	s := &side{columns: c, inferred: spec.Inferred, group: feed.None, value: feed.None, filter: feed.None}
	if s.Source, err = feed.New(log, spec); err == nil {
		s.batch = s.Named("--batch", c.Batch, eventlog.Number)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// dedupKey returns the columns of a deduplication other than the event time.
func (in *Input) dedupKey() string {
	s, dedup := in.left, &in.Job.Dedup
	all := s.spell(dedup.Columns)
	others := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == s.Column(s.EventTime).Name })
	dedup.Columns, dedup.ByTime = strings.Join(all, ","), len(others) < len(all)
	return strings.Join(others, ",")
}

// spell returns the columns of a list as the log spells them.
func (s *side) spell(list string) []string {
	names := s.Split(list)
	for i, name := range names {
		if column, err := s.Log.Find(name); err == nil { // asking for a missing one reports it
			names[i] = column.Name
		}
	}
	return names
}

func (in *Input) recordRight(ctx context.Context) (err error) {
	if in.Right == nil {
		return setting.Errorf("join", "a join needs its right log: name it with {join}")
	}
	blame := func(flag string, err error) error {
		return fmt.Errorf("--right-%s, which is %s unless it is given: %w", strings.TrimPrefix(flag, "--"), flag, err)
	}
	c, left := in.Job.Join.Right, in.Job.Columns
	c.EventTime, c.ArrivalTime, c.Offset = cmp.Or(c.EventTime, left.EventTime), cmp.Or(c.ArrivalTime, left.ArrivalTime), cmp.Or(c.Offset, left.Offset)
	c.Partition, c.SentTime = cmp.Or(c.Partition, left.Partition), cmp.Or(c.SentTime, left.SentTime)
	c.Key, c.Batch = strings.TrimPrefix(cmp.Or(c.Key, left.Key), policies.None), strings.TrimPrefix(cmp.Or(c.Batch, left.Batch), policies.None)
	if in.right, err = in.openSide(ctx, in.Right, c, blame); err != nil {
		return fmt.Errorf("the right log: %w", err)
	}
	s := in.right
	switch s.key = s.JoinKey("--key", c.Key); {
	case s.Err() != nil:
		return s.Err()
	case len(in.left.Split(left.Key)) != len(s.Split(c.Key)):
		return fmt.Errorf("--key names %d columns and --right-key %d, but a join matches them in pairs", len(in.left.Split(left.Key)), len(s.Split(c.Key)))
	case s.Timed() != in.left.Timed():
		return errors.New("the two logs of a join are merged by arrival: give both of them arrival times, or neither")
	case (c.Batch == "") != (left.Batch == ""):
		return errors.New("the two logs of a join share their micro-batches: name the column in both, with --batch and --right-batch")
	}
	if in.rightTape, err = feedSide(ctx, in, s, func() (*Tape, error) { return &Tape{dir: in.TempDir, origins: true}, nil }); err != nil {
		return err
	}
	in.rightTape.partitions[policies.Right] = s.partitionNumbers()
	for _, key := range s.Texts(s.key) {
		in.joinKeys.Code(key)
	}
	return nil
}

// Prepare reads a log that has partitions once. An engine knows them from the start, and waits for those that have yet to speak.
func (in *Input) Prepare(ctx context.Context) error {
	if in.left.Partition == feed.None || in.left.prepared {
		return nil
	}
	in.left.prepared = true
	return in.left.Prepare(ctx)
}

// Close drops the input's temporary files.
func (in *Input) Close() {
	for _, s := range in.sides() {
		s.Close()
	}
	_ = in.rightTape.Close() // it was only read
}

func (in *Input) sides() []*side {
	return slices.DeleteFunc([]*side{in.left, in.right}, func(s *side) bool { return s == nil })
}

// Source returns the job's log, or the left one of a join.
func (in *Input) Source() *feed.Source { return in.left.Source }

// Survey returns what the last pass saw of that log.
func (in *Input) Survey() *Survey { return in.left.survey }

// NewTape returns an empty tape, which keeps no origins.
func (in *Input) NewTape() *Tape { return &Tape{dir: in.TempDir} }

// Name returns the name of the log, or those of both.
func (in *Input) Name() string {
	if in.right != nil {
		return in.left.Log.Name() + " joined to " + in.right.Log.Name()
	}
	return in.left.Log.Name()
}

// Timed is false if the log's order stands in for arrival times.
func (in *Input) Timed() bool { return in.left.Timed() }

// Keys spells the keys of the first stage that have been numbered so far.
func (in *Input) Keys() []string {
	if in.right != nil {
		return in.joinKeys.Values()
	}
	return in.left.Texts(in.left.key)
}

// WindowKeys is Keys for the windows.
func (in *Input) WindowKeys() []string {
	if in.Job.Staged() {
		return in.left.Texts(in.left.group)
	}
	return in.Keys()
}

// Placeholder reports whether a time lies decades from the bulk of the logs.
func (in *Input) Placeholder(t int64) bool {
	return in.left.Placeholder(t) || in.right != nil && in.right.Placeholder(t)
}

// Placeholders returns Placeholder, or nil if it is true of no time, which spares a job a call for each event.
func (in *Input) Placeholders() func(int64) bool {
	if in.Placeholder(span.Always+1) || in.Placeholder(span.Never-1) {
		return in.Placeholder
	}
	return nil
}

// CheckMemory stops a job that is about to run out of memory.
func (in *Input) CheckMemory() error {
	return in.left.CheckMemory("a job keeps its keys, its state and any backlog in memory, so use fewer keys, longer slides, a shorter watermark, fewer jobs or a part of the log")
}

// historyBytes is how much of its history each job holds before it spills.
func (in *Input) historyBytes() int64 {
	const most = 64 << 20
	return min(most, int64(memory.Limit())/8/int64(max(in.Jobs, 1)))
}

// Times spans the event times of a finished pass, without placeholders.
func (in *Input) Times() feed.Span {
	whole := feed.Span{First: span.Never, Last: span.Always}
	for _, s := range in.sides() {
		whole.First, whole.Last = min(whole.First, s.account.Times.First), max(whole.Last, s.account.Times.Last)
	}
	return whole
}

// Arrivals is Times for the arrivals, or for what stands in for them.
func (in *Input) Arrivals() feed.Span {
	whole := feed.Span{First: span.Never, Last: span.Always}
	for _, s := range in.sides() {
		whole.First, whole.Last = min(whole.First, s.arrivals().First), max(whole.Last, s.arrivals().Last)
	}
	return whole
}

func (s *side) arrivals() feed.Span {
	if a := s.account.Arrivals; s.Timed() && a.First <= a.Last {
		return a
	}
	return s.account.Times
}

// Length returns how long a span is, but no more than a century, so that sums of a few cannot overflow.
func Length(s feed.Span) time.Duration {
	if s.First > s.Last {
		return 0
	}
	return min(span.Duration(span.Add(s.Last, -s.First)), 100*365*span.Day)
}

// Untimed counts the rows that lacked an event time or an arrival time.
func (in *Input) Untimed() (n int64) {
	for _, s := range in.sides() {
		n += s.untimed
	}
	return n
}

// Unreadable counts the rows that were skipped for a bad value.
func (in *Input) Unreadable() (n int64) {
	for _, s := range in.sides() {
		n += int64(len(s.account.Bad))
	}
	return n
}

// Timeless counts the rows that reached no job, and so are lost at any watermark.
func (in *Input) Timeless() int64 { return in.Untimed() + in.Unreadable() }

// SaveUnreadable lists those rows in dir, and the right log's in a folder named right.
func (in *Input) SaveUnreadable(dir string) error {
	if err := in.left.account.SaveBad(dir); err != nil || in.right == nil || len(in.right.account.Bad) == 0 {
		return err
	}
	dir = filepath.Join(dir, "right")
	return cmp.Or(os.MkdirAll(dir, 0o777), in.right.account.SaveBad(dir))
}
