package feed

import (
	"cmp"
	"context"

	"github.com/latelab/latelab/lab/eventlog"
)

// A log may be scanned in pieces, by many workers, if no row's fate depends on
// another's: its spec has no offset, clock, id, span or placeholders to skip.

// A Share is what one piece adds to the account of its log.
type Share struct {
	Tally           []byte
	Rows, Events    int64
	LeftOut         [Reasons]Omission
	Undated         Omission
	Times, Arrivals eras
}

// Stored lists the log's own columns that a scan reads.
func (s *Source) Stored() (columns []eventlog.Column) {
	for _, i := range s.storedUnder(s.needed(pass{columns: s.asked})) {
		columns = append(columns, s.want[i])
	}
	return columns
}

// ScanPiece is [Source.Scan] for a log that is a piece of another.
func (s *Source) ScanPiece(ctx context.Context, each func(*Rows) error) (Share, error) {
	v := &sieve{Source: s, pass: pass{columns: s.asked}}
	if err := v.run(ctx, each); err != nil {
		return Share{}, err
	}
	a := v.account
	tally, err := eventlog.Pieces.Tally(s.Log, a.Tally)
	return Share{tally, a.Rows, a.Events, a.LeftOut, a.Undated, v.timeEras, v.arrivalEras}, err
}

// Join returns the account that a scan would give, from the shares of the log's pieces in their order.
func (s *Source) Join(ctx context.Context, shares []Share) (Account, error) {
	err := s.getReady(ctx)
	if err != nil {
		return Account{}, err
	}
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
