package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

const (
	// maxBadRows bounds the memory that a wrong option can cost.
	maxBadRows = 1_000_000
	// aheadBatches is how far one job may decode ahead of the caller: about a
	// usual Parquet row group, so that the next can be decoded meanwhile.
	aheadBatches = 48
	// maxJobs is about as many as one caller can keep up with; more only hold memory.
	maxJobs = 12
	// batchColumn is the bytes of one column of a full batch, and jobBatches the batches that a job's own buffers come to.
	batchColumn, jobBatches = 256 << 10, 8
)

// Scan calls each for batches of the wanted columns, in the log's order and on
// the caller's goroutine, while other cores decode ahead. A column is read as
// the kind that is asked for, whatever kind it seems to have, and may be asked
// for twice. A log can be scanned any number of times.
func (l *Log) Scan(ctx context.Context, want []Column, each func(*Batch) error) (Tally, error) {
	p, err := l.plan(ctx, want)
	if err != nil {
		return Tally{}, err
	}
	jobs := min(cmp.Or(max(l.options.Jobs, 0), runtime.GOMAXPROCS(0)), maxJobs)
	ahead := max(2, aheadBatches*4/max(4, len(want))) // wider batches, fewer of them
	if l.options.Memory > 0 {
		// Half is for the jobs' own buffers, and half for the batches of their tasks and of two more.
		batches := int(l.options.Memory / 2 / batchColumn / int64(max(len(want), 1)))
		jobs = max(1, min(jobs, batches/jobBatches))
		ahead = min(ahead, batches/(jobs+2))
	}
	s := &scan{log: l, plan: p, ahead: ahead, ordered: make(chan *task, jobs+1), waiting: make(chan *task, jobs+1)}
	var stop context.CancelFunc
	s.ctx, stop = context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(s.split)
	for range jobs {
		running.Go(s.work)
	}
	defer func() {
		stop()
		running.Wait()
	}()
	var tally Tally
	if l.piece != nil {
		tally.Rows = l.piece.before
	}
	err = s.deliver(&tally, each)
	if l.piece != nil {
		tally.Rows, l.piece.remarks = tally.Rows-l.piece.before, p.remarks
	}
	tally.word(p.remarks)
	return tally, err
}

// A scan is three stages: one goroutine cuts the files into tasks, several
// decode them, and the caller's takes their batches in order.
type scan struct {
	*plan
	log              *Log
	ctx              context.Context
	ordered, waiting chan *task // the same tasks, for the caller and for the workers
	ahead            int
	spare            sync.Pool // of batches
}

type task struct {
	job     source.Job
	batches chan *Batch
	err     error // set before batches is closed
	done    func()
}

func (s *scan) split() {
	defer close(s.ordered)
	defer close(s.waiting)
	for _, file := range s.log.set.Files {
		if err := s.splitFile(file); err != nil {
			_ = s.add(func(*source.Chunk, func() error) error { return err }, func() {}) // it fails only once the scan has ended
			return
		}
	}
}

func (s *scan) splitFile(file *source.File) error {
	r, err := file.OpenContext(s.ctx, s.log.settings)
	if errors.Is(err, source.ErrEmpty) {
		return s.add(source.Remarking(emptyFile(file)), func() {})
	} else if err != nil {
		return err
	}
	defer r.Close()
	return r.Split(s.lens.Request, func(job source.Job) error { return s.add(job, r.Hold()) })
}

func emptyFile(file *source.File) source.Cases {
	return source.Noted("file", file.Name, "an empty file was passed over")
}

// add queues a job. Done is called when it has run, or will not.
func (s *scan) add(job source.Job, done func()) error {
	t := &task{job: job, batches: make(chan *Batch, s.ahead), done: done}
	select {
	case s.ordered <- t:
		s.waiting <- t // the workers drain it even after the scan has ended
		return nil
	case <-s.ctx.Done():
		done()
		return s.ctx.Err()
	}
}

func (s *scan) work() {
	var chunk source.Chunk
	viewer := s.lens.Viewer()
	converters := make([]converter, len(s.readings))
	for i := range converters {
		converters[i].reading = &s.readings[i]
	}
	for t := range s.waiting {
		if t.err = s.ctx.Err(); t.err == nil {
			t.err = t.job(&chunk, func() error {
				select {
				case t.batches <- s.convert(&chunk, viewer, converters):
					return nil
				case <-s.ctx.Done():
					return s.ctx.Err()
				}
			})
		}
		t.done()
		close(t.batches)
	}
}

// convert makes a batch of a chunk, less its bad rows.
func (s *scan) convert(chunk *source.Chunk, viewer *source.Viewer, converters []converter) *Batch {
	b, _ := s.spare.Get().(*Batch)
	if b == nil {
		b = &Batch{readings: s.readings, columns: make([]column, len(s.readings))}
	}
	b.n, b.read, b.kept, b.bad, b.stop = chunk.Len, chunk.Len, b.kept[:0], b.bad[:0], nil
	b.remarks = append(b.remarks[:0], chunk.Remarks...)
	b.places = source.Places{Prefix: chunk.Places.Prefix, First: chunk.Places.First, Numbers: append(b.places.Numbers[:0], chunk.Places.Numbers...)}
	if chunk.Len == 0 {
		return b
	}
	vectors := viewer.Show(chunk)
	var faults []rowFault
	for _, broken := range chunk.Broken {
		faults = append(faults, rowFault{fault: fault{broken.Index, broken.Text, errors.New(broken.Reason)}, reading: new(reading)})
	}
	for i := range converters {
		c := &converters[i]
		c.convert(vectors[i], chunk.Len, &b.columns[i])
		faults = b.sortOut(c, faults)
	}
	if len(faults) > 0 {
		b.reject(faults, s.log.options.AllowBadRows)
	}
	return b
}

type rowFault struct {
	fault
	*reading
}

// sortOut turns a converter's doubts into remarks, and appends its other faults.
func (b *Batch) sortOut(c *converter, faults []rowFault) []rowFault {
	var doubts []fault
	var counts []int64
	for _, f := range c.faults {
		if !isDoubt(f.err) {
			faults = append(faults, rowFault{f, c.reading})
		} else if at := slices.IndexFunc(doubts, func(d fault) bool { return errors.Is(d.err, f.err) }); at >= 0 {
			counts[at]++
		} else {
			doubts, counts = append(doubts, f), append(counts, 1)
		}
	}
	for i, d := range doubts {
		remark := c.doubted(d.err, b.places.At(d.index))
		remark.Count = counts[i]
		b.remarks = source.Merge(b.remarks, remark)
	}
	return faults
}

// reject takes the rows with faults out of the batch, or ends the scan at the
// first that may not be skipped.
func (b *Batch) reject(faults []rowFault, allowed bool) {
	slices.SortStableFunc(faults, func(x, y rowFault) int { return cmp.Compare(x.index, y.index) })
	for _, f := range slices.CompactFunc(faults, func(x, y rowFault) bool { return x.index == y.index }) {
		row := BadRow{Row: int64(f.index), Place: b.places.At(f.index), Column: f.Name, Value: f.value, Reason: f.err.Error()}
		if !allowed || ambiguous(f.err) {
			b.stop = &ValueError{row, f.wayOut(f.err)}
			return
		}
		b.bad = append(b.bad, row)
	}
	b.dropBad()
}

func (s *scan) deliver(tally *Tally, each func(*Batch) error) error {
	for t := range s.ordered {
		for b := range t.batches {
			if b.stop != nil {
				b.stop.Row += tally.Rows
				return b.stop
			}
			if err := cmp.Or(s.ctx.Err(), s.count(tally, b)); err != nil {
				return err
			}
			if b.n > 0 {
				if err := each(b); err != nil {
					return err
				}
			}
			s.spare.Put(b)
		}
		if t.err != nil {
			return t.err
		}
	}
	return s.ctx.Err()
}

func (s *scan) count(tally *Tally, b *Batch) error {
	b.first = tally.Rows
	tally.Rows += int64(b.read)
	for _, remark := range b.remarks {
		s.remarks = withRemark(s.remarks, remark)
	}
	for _, row := range b.bad {
		row.Row += b.first
		tally.Bad = append(tally.Bad, row)
	}
	return s.log.checkBad(tally.Bad)
}

// withRemark adds a remark to a list, unless that is long and has none like it.
func withRemark(list []source.Cases, remark source.Cases) []source.Cases {
	if len(list) < 100 || slices.ContainsFunc(list, func(r source.Cases) bool { return r.Sentence == remark.Sentence }) {
		return source.Merge(list, remark)
	}
	return list
}

func (l *Log) checkBad(bad []BadRow) error {
	if len(bad) > maxBadRows {
		return fmt.Errorf("%s has more than %s bad rows, which is the limit; the first is %s", l.name, text.Count(maxBadRows), bad[0].describe())
	}
	return nil
}
