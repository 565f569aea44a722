package feed

import (
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/results"
)

// An Account says what became of a log's rows in one pass.
type Account struct {
	eventlog.Tally
	// Events counts the rows that were handed over.
	Events  int64
	LeftOut [Reasons]Omission
	// Undated counts the rows with no arrival time, whatever was done with them.
	Undated Omission
	// Times and Arrivals span the events, but for placeholders and lost events.
	Times, Arrivals Span
	// Bulk is the span outside which a time is a placeholder.
	Bulk Span
	// Clocks lists those that were fixed, in order of their keys.
	Clocks []Clock
	// Doubts are the reader's, and then the feed's own.
	Doubts results.Doubts
}

// A Reason is why a row is left out.
type Reason int

// The reasons, in the order of checking.
const (
	Unreadable Reason = iota
	Filtered
	NoEntity
	NoTime
	NoArrival
	OutsideSpan
	Repeated
	Placeholder
	Tombstone
	Reasons // their number
)

// An Omission counts rows of one kind, and says where the first is.
type Omission struct {
	Rows  int64
	First string
}

// Add counts row i.
func (o *Omission) Add(rows *Rows, i int) {
	if o.Rows++; o.Rows == 1 {
		o.First = rows.Where(i)
	}
}

// Reason words why rows were left out.
func (s *Source) Reason(r Reason) string {
	return [Reasons]string{
		Unreadable:  "a value that cannot be read",
		Filtered:    "not picked by " + s.setting("where"),
		NoEntity:    "no entity",
		NoTime:      "no event time",
		NoArrival:   "no arrival time",
		OutsideSpan: fmt.Sprintf("outside %s and %s", s.setting("from"), s.setting("to")),
		Repeated:    "a repeat of an id or an offset that came earlier",
		Placeholder: "a placeholder for a time",
		Tombstone:   "a tombstone",
	}[r]
}

// Omitted lists the rows that were left out, by reason. A study may have left out more, as not in its sample.
func (s *Source) Omitted(a Account, unsampled int64) (all []results.LeftOut) {
	for reason, o := range a.LeftOut {
		if Reason(reason) == Repeated && unsampled > 0 {
			all = append(all, results.LeftOut{Reason: "not in the sample", Rows: unsampled})
		}
		if o.Rows > 0 {
			all = append(all, results.LeftOut{Reason: s.Reason(Reason(reason)), Rows: o.Rows})
		}
	}
	return all
}

// LeftOut returns a sentence that counts the rows left out, or "" if none was.
func (s *Source) LeftOut(a Account) string { return LeftOutWords(s.Omitted(a, 0), a.Rows, "") }

// LeftOutWords is [Source.LeftOut] for any list. of is as for [ClockNote].
func LeftOutWords(omitted []results.LeftOut, rows int64, of string) string {
	var parts []string
	var all int64
	for _, o := range omitted {
		parts, all = append(parts, fmt.Sprintf("%s (%s)", text.Count(o.Rows), o.Reason)), all+o.Rows
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("%s of %s%s left out: %s", text.Count(all), text.Plural(rows, "row"), of, text.List(parts, "and"))
}

// settle completes the account of a finished pass.
func (v *sieve) settle() error {
	a := &v.account
	if v.bulk == nil {
		v.bulk = new(bulkOf(v.timeEras, v.arrivalEras))
	}
	a.Bulk = *v.bulk
	if len(a.Bad) > 0 {
		a.LeftOut[Unreadable] = Omission{int64(len(a.Bad)), a.Bad[0].Place}
	}
	a.Times, a.Arrivals = v.timeEras.within(*v.bulk), v.arrivalEras.within(*v.bulk)
	a.Clocks = v.fixedClocks()
	a.Doubts = slices.Concat(a.Tally.Doubts, v.doubts, v.eraDoubts())
	return v.checkEras()
}
