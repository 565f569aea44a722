package stream

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/lab/stream/internal/out"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// Replay runs a log through a job, or through several side by side.
//
// With a budget it is a check: [results.Replay.WithinBudget] has the answer. A job passes only
// on a log that can vouch for it. On any other, the error is [ErrCannotTell].
//
// One job writes its tables and summary.json into the options' folder. Several write
// those into a folder each, beside a table that compares them.
func Replay(ctx context.Context, log *eventlog.Log, o Options) (*results.Replay, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	o.NoTables = o.NoTables || o.Dir == ""
	in, err := events.Open(ctx, o.reading(log))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	columns := askForColumns(ctx, in, o)
	trials, err := tryFirst(ctx, in, o)
	if err != nil {
		return nil, err
	}
	p, err := events.Feed(ctx, in, func() (*pass, error) { return startPass(ctx, in, o, trials, columns) })
	if err != nil {
		return nil, err
	}
	jobs, err := p.finish()
	if err := cmp.Or(err, p.Close(), in.CheckStop(o.Job)); err != nil {
		return nil, err
	}
	r := &results.Replay{
		Log: in.Name(), Jobs: jobs, Budget: o.Budget, Keys: in.WindowKeys(), Partitions: in.Partitions(), Timed: in.Timed(),
		Untimed: in.Untimed(), Unreadable: in.Unreadable(), Inferred: in.Inferred(), Doubts: in.Doubts(), Notes: append(in.Notes(), p.notes()...),
	}
	if r.Unsure = unsure(in, o, jobs); r.Unsure != "" && !o.Budget.IsZero() && r.WithinBudget() {
		return nil, cannotTell(r.Unsure)
	}
	if length := events.Length(in.Arrivals()); length < o.Normal.Span/10*9 {
		r.ShortSpan = length
	}
	if o.Dir == "" {
		return r, nil
	}
	return r, cmp.Or(writeSummaries(r, o), in.SaveUnreadable(o.Dir))
}

// A trial is what had to be known of a job before its files could be written.
type trial struct {
	parallelism int // the worse one
	rival       *results.Rival
	afterStop   []results.Breach
}

// tryFirst reads the log once beforehand, if any job needs more than its partitions.
func tryFirst(ctx context.Context, in *events.Input, o Options) ([]trial, error) {
	trials := make([]trial, len(o.jobs()))
	if err := in.Prepare(ctx); err != nil {
		return nil, err
	}
	if o.Budget.SurviveS == nil && !slices.ContainsFunc(o.jobs(), func(job policies.Job) bool {
		job.Partitions = len(in.Partitions())
		return in.NeedsSurvey(job) || len(job.Variants()) > 1
	}) {
		return trials, nil
	}
	recording, err := in.Record(ctx)
	if err != nil {
		return nil, err
	}
	defer recording.Close()
	for i, asked := range o.jobs() {
		job, err := in.Fit(ctx, asked)
		if err == nil && len(job.Variants()) > 1 {
			var worse results.Replayed
			worse, err = recording.Worse(ctx, job, o.Budget, events.Trial{})
			trials[i].parallelism, trials[i].rival = worse.Job.Parallelism, worse.Rival
		}
		if err == nil && in.Empty() == "" {
			trials[i].afterStop, err = recording.AfterStop(ctx, job, o.Budget)
		}
		if err != nil {
			return nil, err
		}
	}
	return trials, nil
}

// A pass takes the log's events once, for all the jobs.
type pass struct {
	in        *events.Input
	o         Options
	each      func(do func(i int, r *replayer) error) error
	rescan    func(each func(*feed.Rows) error) error
	replayers []*replayer
}

func startPass(ctx context.Context, in *events.Input, o Options, trials []trial, columns []int) (*pass, error) {
	pool, p := parallel.New(0), &pass{in: in, o: o}
	p.each = func(do func(int, *replayer) error) error {
		return pool.Each(ctx, len(p.replayers), func(i int) error { return do(i, p.replayers[i]) })
	}
	p.rescan = func(each func(*feed.Rows) error) error {
		_, err := in.Source().Scan(ctx, each)
		return err
	}
	for i, name := range folderNames(o.jobs()) {
		r := &replayer{in: in, trial: trials[i], folder: name, held: map[int64][]verdict{}, blame: newColumnBlame(in.Source(), columns)}
		p.replayers = append(p.replayers, r)
		job, err := in.Fit(ctx, o.jobs()[i])
		if job.Parallelism = cmp.Or(r.parallelism, job.Parallelism); err == nil && o.Dir != "" {
			err = os.MkdirAll(filepath.Join(o.Dir, name), 0o777)
		}
		if err == nil {
			err = r.start(job, o)
		}
		if err != nil {
			return nil, cmp.Or(err, p.Close())
		}
	}
	return p, nil
}

func (p *pass) Take(rows *feed.Rows, c *events.Chunk) error {
	return p.each(func(_ int, r *replayer) error { return r.take(rows, c) })
}

// finish ends the runs, and reads the log once more for the rows that had gone by when they were judged.
func (p *pass) finish() ([]results.Replayed, error) {
	jobs := make([]results.Replayed, len(p.replayers))
	err := p.each(func(i int, r *replayer) (err error) {
		jobs[i], err = r.finish()
		return err
	})
	if err == nil && slices.ContainsFunc(p.replayers, func(r *replayer) bool { return len(r.held) > 0 }) {
		err = p.rescan(func(rows *feed.Rows) error {
			return p.each(func(_ int, r *replayer) error { return r.listHeld(rows) })
		})
	}
	for i, r := range p.replayers {
		if j := &jobs[i]; err == nil {
			j.Breaches = append(p.o.Budget.Breaches(j.StreamCost), r.afterStop...)
			j.Luck, j.WorstPeriod, j.Causes = luck(*j, p.o), j.WorstOf(p.o.Normal.Span, p.o.Budget), append(j.Causes, r.blame.cause()...)
			failChangedPeriod(j, p.o)
		}
	}
	return jobs, err
}

func (p *pass) Close() error {
	var errs []error
	for _, r := range p.replayers {
		errs = append(errs, r.close())
	}
	return cmp.Or(errs...)
}

// notes names a partition that had long been silent when the log ended. A job with an idle timeout shows no other sign of it.
func (p *pass) notes() []string {
	longest, last := p.in.Silences()
	job := p.replayers[0].job
	if patience := max(2*job.Idle, job.Reach()+2*job.Delay(), events.Length(p.in.Arrivals())/10); last.Length > patience && last == longest {
		return []string{fmt.Sprintf("For the last %s, %s is silent.", span.Words(last.Length), last.Partition)}
	}
	return nil
}

func writeSummaries(r *results.Replay, o Options) error {
	for _, j := range r.Jobs {
		if err := out.WriteSummary(filepath.Join(o.Dir, j.Folder), r.SummaryOf(j)); err != nil || len(r.Jobs) == 1 {
			return err
		}
	}
	return cmp.Or(writeComparison(r, o), out.WriteSummary(o.Dir, r.Summary()))
}
