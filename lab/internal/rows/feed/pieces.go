package feed

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/spill"
)

// A log may be scanned in pieces, by many workers. The passes on which a scan rests are
// then made by the caller, and each piece is given the notes that they made of its rows.

// A Brief tells a worker how to make a piece of a log into events.
type Brief struct {
	Spec    Spec
	Dump    eventlog.Dump
	Message []string // as in a [Source]
	// Offsets and IDs say which passes must come first.
	Offsets, IDs bool
}

// Brief readies a source whose log is scanned in pieces, and not by itself.
func (s *Source) Brief(ctx context.Context) (Brief, error) {
	if s.clock != None || s.bounded() || s.spec.SkipPlaceholders {
		return Brief{}, errors.New("internal error: these settings need the whole log at once")
	}
	if err := cmp.Or(s.inspectDump(ctx), s.expectTombstones(ctx)); err != nil {
		return Brief{}, err
	}
	b := Brief{Spec: s.spec, Dump: s.dump, Offsets: s.offset != None, IDs: s.id != None}
	for _, c := range s.message {
		b.Message = append(b.Message, s.want[c].Name)
	}
	return b, nil
}

// Open returns the source of a piece, which need not be closed. The notes may be of other pieces too.
func (b Brief) Open(piece *eventlog.Log, arrivals, repeats *spill.Sorter) (*Source, error) {
	s, err := New(piece, b.Spec)
	if err != nil {
		return nil, err
	}
	s.ready, s.piece, s.dump = true, &sieve{}, b.Dump
	if s.useMessage(b.Message); b.Offsets {
		s.arrivals = arrivals
	}
	if b.IDs {
		s.repeats = repeats
	}
	return s, nil
}

// A Share is what one piece adds to the account of its log.
type Share struct {
	Tally           []byte
	Rows, Events    int64
	LeftOut         [Reasons]Omission
	Undated         Omission
	Times, Arrivals eras
}

// Stored lists the log's own columns that any pass reads.
func (s *Source) Stored() (columns []eventlog.Column) {
	needed := slices.Concat(s.asked, s.message, []int{s.id, s.sent, s.offset})
	if s.offset != None {
		partition, _ := s.offsetColumns()
		needed = append(needed, partition)
	}
	for _, i := range s.storedUnder(s.needed(pass{columns: needed})) {
		columns = append(columns, s.want[i])
	}
	return columns
}

// Share returns that of a piece's last scan.
func (s *Source) Share() (Share, error) {
	a := s.piece.account
	tally, err := eventlog.Pieces.Tally(s.Log, a.Tally)
	return Share{tally, a.Rows, a.Events, a.LeftOut, a.Undated, s.piece.timeEras, s.piece.arrivalEras}, err
}

// Join returns the account that a scan would give, from the shares of the log's pieces in their order.
func (s *Source) Join(shares []Share) (_ Account, err error) {
	v := &sieve{Source: s}
	var tallies [][]byte
	for _, share := range shares {
		tallies, v.account.Events = append(tallies, share.Tally), v.account.Events+share.Events
		for reason, omission := range share.LeftOut {
			v.account.LeftOut[reason].join(omission)
		}
		v.account.Undated.join(share.Undated)
		v.timeEras, v.arrivalEras = pooled(v.timeEras, share.Times), pooled(v.arrivalEras, share.Arrivals)
	}
	v.account.Tally, err = eventlog.Pieces.Join(s.Log, tallies)
	err = cmp.Or(err, v.settle())
	return v.account, err
}

func (o *Omission) join(later Omission) {
	o.Rows, o.First = o.Rows+later.Rows, cmp.Or(o.First, later.First)
}
