package reorder

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/lab/stream/internal/out"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A pass takes the log's rows once.
type pass struct {
	*input
	results.Reordering
	maxAhead int64
	buffer   policies.Reorderer
	held     shelf
	watch    *feed.Watch
	keys     []string

	ordered                   *ordered
	rejects, duplicates, gaps *out.File

	retimed, outOfSequence, incomplete trouble
}

// A trouble counts rows of one kind, and names the first.
type trouble struct {
	rows  int64
	first string
}

func (t *trouble) add(rows *feed.Rows, i int) {
	if t.rows++; t.rows == 1 {
		t.first = rows.Place(i)
	}
}

func startPass(in *input, o Options, dir string) (*pass, error) {
	p := &pass{input: in, maxAhead: o.MaxAhead.Microseconds(), held: shelf{width: len(in.Carried)}, watch: feed.NewWatch(in.Source, o.Hold, max(o.Hold, time.Minute))}
	p.buffer = policies.Reorderer{Hold: o.Hold, CompareKeys: p.compareKeys, Release: p.release, Gap: p.gap}
	row := table.Column{Name: "row", Kind: table.Int}
	var errs [4]error
	p.ordered, errs[0] = newOrdered(in, dir, o.Format)
	p.rejects, errs[1] = out.Create(dir, "rejects", o.Format, in.Header(row, table.Column{Name: "reason", Kind: table.Text})...)
	p.duplicates, errs[2] = out.Create(dir, "duplicates", o.Format, in.Header(row)...)
	p.gaps, errs[3] = out.Create(dir, "gaps", o.Format,
		table.Column{Name: "key", Kind: table.Text}, table.Column{Name: "first", Kind: table.Int}, table.Column{Name: "last", Kind: table.Int},
		table.Column{Name: "missing", Kind: table.Int}, table.Column{Name: "after", Kind: table.Time}, table.Column{Name: "before", Kind: table.Time})
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, cmp.Or(err, p.Close())
	}
	return p, nil
}

func (p *pass) compareKeys(a, b int32) int { return text.CompareNames(p.keys[a], p.keys[b]) }

func (p *pass) Take(rows *feed.Rows) error {
	p.keys = p.Texts(p.key)
	p.Events += int64(rows.Len)
	for i, t := range rows.Times {
		e, arrival := policies.Sequenced{Time: t}, t
		if rows.Arrivals != nil {
			arrival = rows.Arrivals[i]
		}
		if p.key != feed.None {
			e.Key = rows.Columns[p.key].Codes[i]
		}
		seq, numbered, err := p.number(rows, i)
		switch e.Seq = seq; {
		case err != nil:
			return err
		case t == eventlog.NoTime:
			p.reject(rows, i, "no_event_time", &p.incomplete)
		case arrival == eventlog.NoTime:
			p.reject(rows, i, "no_arrival_time", &p.incomplete)
		case !numbered:
			p.reject(rows, i, "no_sequence_number", &p.incomplete)
		case p.maxAhead > 0 && t > span.Add(arrival, p.maxAhead):
			p.reject(rows, i, "too_far_ahead", nil)
		default:
			p.watch.See(rows, i, t, arrival, p.offer(rows, i, e) == policies.TooOld)
		}
	}
	return cmp.Or(p.ordered.relay.Err(), p.rejects.Err(), p.duplicates.Err(), p.gaps.Err(), p.CheckMemory("use a shorter --hold"))
}

// number returns the sequence number in row i, if it has one.
func (p *pass) number(rows *feed.Rows, i int) (seq int64, ok bool, err error) {
	var value string
	if c := &rows.Columns[p.seq]; c.Kind == eventlog.Number {
		x := c.Numbers[i]
		if seq = int64(x); float64(seq) == x && math.Abs(x) <= 1<<53 || math.IsNaN(x) {
			return seq, !math.IsNaN(x), nil
		}
		value = strconv.FormatFloat(x, 'g', -1, 64)
	} else {
		value = c.Cell(i).Text
		if seq, err = strconv.ParseInt(value, 10, 64); err == nil || value == "" {
			return seq, err == nil, nil
		}
	}
	return 0, false, fmt.Errorf("%s: column %q holds %q, which is no sequence number: give --seq a column of whole numbers that each key counts up",
		rows.Place(i), p.Column(p.seq).Name, value)
}

// offer shelves a row and pushes its event. That may release earlier ones, but never this one.
func (p *pass) offer(rows *feed.Rows, i int, e policies.Sequenced) policies.Admission {
	var cells []feed.Cell
	e.Ref, cells = p.held.put()
	admission := p.buffer.Push(e)
	switch admission {
	case policies.Held:
		for j, c := range p.Carried {
			cells[j] = rows.Columns[c].Cell(i)
		}
		p.PeakHeld = max(p.PeakHeld, p.held.len())
		return admission
	case policies.TooOld:
		p.reject(rows, i, "too_old", nil)
	case policies.OutOfSequence:
		p.reject(rows, i, "out_of_sequence", &p.outOfSequence)
	case policies.Retimed:
		p.retimed.add(rows, i)
		fallthrough
	case policies.Repeated:
		p.Duplicates++
		p.duplicates.Carry(p.Source, rows, i)
		p.duplicates.Int(rows.Row(i))
		p.duplicates.End()
	}
	p.held.take(e.Ref)
	return admission
}

func (p *pass) reject(rows *feed.Rows, i int, reason string, kind *trouble) {
	if kind != nil {
		kind.add(rows, i)
	}
	p.Rejected++
	p.rejects.Carry(p.Source, rows, i)
	p.rejects.Int(rows.Row(i))
	p.rejects.Text(reason)
	p.rejects.End()
}

func (p *pass) release(e policies.Sequenced) {
	p.Accepted++
	p.ordered.add(p.held.take(e.Ref))
}

func (p *pass) gap(g policies.Gap) {
	missing := int64(min(uint64(g.Last-g.First), math.MaxInt64-1)) + 1
	p.Gaps, p.Missing = p.Gaps+1, span.Add(p.Missing, missing)
	p.gaps.Text(p.keys[g.Key])
	p.gaps.Int(g.First)
	p.gaps.Int(g.Last)
	p.gaps.Int(missing)
	p.gaps.Time(g.After)
	p.gaps.Time(g.Before)
	p.gaps.End()
}

func (p *pass) doubts() (doubts results.Doubts) {
	for _, w := range []struct {
		trouble
		results.Warning
		format string
	}{
		{p.retimed, results.WarnRepeatsDiffer, "%s repeated a key and sequence number with another event time, first in %s. Such rows were removed as retries. If a counter restarted instead, give --key a column that tells its runs apart."},
		{p.outOfSequence, results.WarnOutOfSequence, "%s came within the hold, but after a higher number of the same key had been written, first in %s. Such rows were rejected, to keep each key in sequence. A clock may have stepped back: try a longer --hold."},
		{p.incomplete, results.WarnIncompleteRows, "%s had no event time, arrival time or sequence number, first in %s. Such rows were rejected."},
	} {
		if w.rows > 0 {
			doubts = append(doubts, w.Doubt(w.format, text.Plural(w.rows, "row"), w.first))
		}
	}
	return doubts
}

func (p *pass) Close() error {
	return cmp.Or(p.ordered.close(), p.rejects.Close(), p.duplicates.Close(), p.gaps.Close())
}
