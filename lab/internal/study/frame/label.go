package frame

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// label gives every row its label, and takes out those that cannot have one.
func (b *builder) label(ctx context.Context) error {
	if !b.study.Labelled() {
		return nil
	}
	for _, d := range b.drafts {
		if err := b.removeYoung(d); err != nil {
			return err
		}
	}
	if b.study.LabelKind() == study.FromFuture {
		if err := b.futureLabels(ctx); err != nil {
			return err
		}
	}
	for _, d := range b.drafts {
		if err := b.storedLabels(d); err != nil {
			return err
		}
		if err := b.settleUnmatched(d); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) leftOut(d *draft, rows int, why string) {
	if rows > 0 {
		b.notef("%s: %s left out, %s.", d.key, text.Plural(rows, "row"), why)
	}
}

// removeYoung takes out the rows that are too young to have a label, and refuses those that look past the log.
func (b *builder) removeYoung(d *draft) error {
	s, l := b.study, b.study.Label
	known := l.AsOf.Or(b.data.Sources[s.ScoredSource()].To, s.Zone())
	if l.Matures > 0 {
		young := d.remove(func(row int) bool { return span.Add(d.Time[row], l.Matures.Micros()) > known })
		if d.Len() == 0 {
			return s.Errorf(d.key, "every row is too young to have a label, as labels take %s and were taken at %s: move the cutoffs earlier, or set label.as_of", l.Matures, span.Stamp(known))
		}
		b.leftOut(d, young, "too young to have a label (labels take "+span.Words(l.Matures.D())+", and were taken at "+span.Stamp(known)+")")
	}
	if s.LabelKind() == study.FromFuture {
		known = b.data.Sources[s.LabelLookup().Source].Until
	}
	if last := slices.Max(d.Time); l.Within > 0 && span.Add(last, l.Within.Micros()) > known {
		return s.Errorf(d.key, "the label at %s looks %s ahead, past the log's end at %s, where it would be false for want of data: end the cutoffs by %s, or shorten label.within",
			span.Stamp(last), l.Within, span.Stamp(known), span.Stamp(known-l.Within.Micros()))
	}
	return nil
}

// deadline returns the moment by which a draft's labels must have arrived: when
// they were taken and, to learn from, before the first test.
func (b *builder) deadline(d *draft) int64 {
	deadline := b.study.Label.AsOf.Or(span.Never, b.study.Zone())
	if d.test != nil {
		deadline = min(deadline, slices.Min(d.test.Time))
	}
	return deadline
}

// storedLabels takes the labels that are in a column, and leaves out or zeroes those that came too late.
func (b *builder) storedLabels(d *draft) (err error) {
	own, deadline := b.data.Own, b.deadline(d)
	late := make([]bool, d.Len())
	switch b.study.LabelKind() {
	case study.FromFuture:
		return nil
	case study.FromTable:
		err = b.joinLabels(d, deadline, late)
	default:
		d.Label = slices.Clone(d.Columns.Vector(own.Label, d.Len()).Numbers)
		for row := 0; b.study.Label.ArrivalTime != "" && row < d.Len(); row++ {
			late[row] = cameAfter(d.Columns.Times(own.LabelArrival)[row], deadline)
		}
	}
	if err != nil || !slices.Contains(late, true) {
		return err
	}
	if b.study.Label.Unmatched == "negative" {
		for row := range late {
			if late[row] {
				d.Label[row] = 0
			}
		}
		return nil
	}
	b.leftOut(d, d.remove(func(row int) bool { return late[row] }), "as their labels came after "+span.Stamp(deadline))
	if d.Len() == 0 {
		return b.study.Errorf("label.arrival_time", "no label of %s had come by %s: move its cutoffs earlier", d.key, span.Stamp(deadline))
	}
	return nil
}

func cameAfter(arrival, deadline int64) bool { return arrival != eventlog.NoTime && arrival > deadline }

func (b *builder) settleUnmatched(d *draft) error {
	unmatched := func(row int) bool { return math.IsNaN(d.Label[row]) || math.IsInf(d.Label[row], 0) }
	count, first := 0, 0
	for row := d.Len() - 1; row >= 0; row-- {
		if unmatched(row) {
			count, first = count+1, row
			if b.study.Label.Unmatched == "negative" {
				d.Label[row] = 0
			}
		}
	}
	switch choice := b.study.Label.Unmatched; {
	case count == 0:
	case count == d.Len() && b.study.Label.Time != "" && b.study.Label.Within == 0:
		return b.study.Errorf("label", "no row of %s has a label at exactly its own time: add within, for labels that come that soon after the cutoff", d.key)
	case count == d.Len():
		return b.study.Errorf("label", "no row of %s has a label: check that ids are spelled alike on both sides, and the span of the labels", d.key)
	case choice == "":
		return b.study.Errorf("label", "there is no label for %s of the %s of %s, such as %s: say what that means with label.unmatched: negative or skip",
			text.Count(count), text.Plural(d.Len(), "row"), d.key, d.Describe(int32(first)))
	case choice == "skip":
		b.leftOut(d, d.remove(unmatched), "with no label")
	}
	return nil
}

// futureLabels aggregates each key's events in [T, T + within), which is the
// feature over that long a window at the cutoff T + within.
func (b *builder) futureLabels(ctx context.Context) error {
	l, lookup := b.study.Label, b.study.LabelLookup()
	ask := labelAsk{Aggregate: l.Aggregate, Within: l.Within.D(), Percentile: *cmp.Or(l.Percentile, new(0.0))}
	none := math.NaN() // for a key with no event at all
	if ask.counts() {
		none = 0
	}
	for _, d := range b.drafts {
		d.Label = slices.Repeat([]float64{none}, d.Len())
	}
	return labelWalk.Over(ctx, b.data.Index(lookup), func(shard *dataset.Shard) labelAsk {
		ask.Requests = nil
		for _, d := range b.drafts {
			ask.Requests = append(ask.Requests, d.Requests(lookup, shard))
		}
		return ask
	}, func(found []labels) {
		for k, d := range b.drafts {
			for i, row := range found[k].Rows {
				if d.Label[row] = found[k].Values[i]; l.Agg == "" {
					d.Label[row] = min(d.Label[row], 1)
				}
			}
		}
	})
}

// joinLabels looks each row up in the table of labels. It marks as late the rows whose only labels came after the deadline.
func (b *builder) joinLabels(d *draft, deadline int64, late []bool) error {
	l, t := b.study.Label, b.data.Labels
	byTime := rank.Identity(len(t.Key.Of))
	if t.Time != nil {
		byTime = rank.By(t.Time, nil)
	}
	order, start := rank.Group(rank.Gather(t.Key.Of, byTime), len(t.Key.Names))
	order = rank.Gather(byTime, order)
	times, values := rank.Gather(t.Time, order), slices.Repeat([]float64{1}, len(order))
	if l.Column != "" {
		values = t.Vector(b.data.Own.Label, len(order)).Numbers
	}
	d.Label = slices.Repeat([]float64{math.NaN()}, d.Len())
	for row := range d.Label {
		id := d.Entities[d.Entity[row]]
		if l.ID != "" {
			id = d.Columns.Texts(b.data.Own.ID).At(row)
		}
		code, found := slices.BinarySearch(t.Key.Names, id)
		if !found {
			continue
		}
		from, to := int(start[code]), int(start[code+1])
		if times != nil { // with no within, only the cutoff itself matches
			from, to = from+span.Search(times[from:to], d.Time[row]), from+span.Search(times[from:to], d.Time[row]+max(1, l.Within.Micros()))
		}
		for _, match := range order[from:to] {
			switch held, value := d.Label[row], values[match]; {
			case l.ArrivalTime != "" && cameAfter(t.Times(b.data.Own.LabelArrival)[match], deadline):
				late[row] = true
			case math.IsNaN(held) || l.Within > 0 && value > held:
				d.Label[row] = value
			case l.Within == 0 && value != held && !math.IsNaN(value):
				return b.study.Errorf("label", "%s gives %q two labels, %v and %v: keep one, or name the table's time column so that each has its own moment", t.Name, id, held, value)
			}
		}
		late[row] = late[row] && math.IsNaN(d.Label[row])
	}
	return nil
}
