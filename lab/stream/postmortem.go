package stream

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/latelab/latelab/internal/exact"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/results"
)

// askForColumns asks for all that the tables carry. It returns the columns in which to look
// for where the loss lies, unless that alone would have them read.
func askForColumns(ctx context.Context, in *events.Input, o Options) (searched []int) {
	s := in.Source()
	if !o.NoTables {
		s.CarryAll(ctx)
	}
	if o.Job.Value == "" && (o.NoTables || o.Job.Joins() || o.Job.Deduplicates()) || len(o.jobs()) > 1 {
		return nil
	}
	all, _ := s.Log.AllColumns(ctx) // the pass reports any fault
	for _, c := range all {
		timed := func(i int) bool { return i != feed.None && s.Column(i).Name == c.Name }
		carried := slices.IndexFunc(s.Carried, func(i int) bool { return s.Column(i).Name == c.Name })
		switch {
		case c.Kind == eventlog.Time || timed(s.EventTime) || timed(s.ArrivalTime) || c.Name == o.Job.Value:
		case carried >= 0:
			searched = append(searched, s.Carried[carried])
		default:
			searched = append(searched, s.Named("", c.Name, eventlog.Text))
		}
	}
	return searched
}

// A columnBlame counts the lost events by each value of each column. Its methods do nothing to a nil one.
type columnBlame struct {
	source     *feed.Source
	columns    []*valueCounts
	seen, lost float64
}

type valueCounts struct {
	column int
	counts map[string]*[2]float64 // all and lost; nil once there are too many values
}

// Only one row in so many is counted, once the shares are roughly known. Every lost one is.
const (
	countedInFull = 50_000
	sampleStride  = 13
	mostValues    = 1000
)

func newColumnBlame(source *feed.Source, columns []int) *columnBlame {
	if columns == nil {
		return nil
	}
	b := &columnBlame{source: source}
	for _, column := range columns {
		b.columns = append(b.columns, &valueCounts{column, map[string]*[2]float64{}})
	}
	return b
}

func (b *columnBlame) see(rows *feed.Rows, i int) {
	if b == nil {
		return
	}
	if b.seen++; b.seen <= countedInFull {
		b.add(rows, i, 0, 1)
	} else if uint32(rows.Row(i))*2654435761 < math.MaxUint32/sampleStride { // not every nth, which could keep step with the keys
		b.add(rows, i, 0, sampleStride)
	}
}

func (b *columnBlame) seeLost(rows *feed.Rows, i int) {
	if b != nil {
		b.lost++
		b.add(rows, i, 1, 1)
	}
}

func (b *columnBlame) add(rows *feed.Rows, i, which int, weight float64) {
	for _, c := range b.columns {
		if c.counts == nil {
			continue
		}
		value := rows.Columns[c.column].Cell(i).Text
		if c.counts[value] == nil {
			c.counts[string([]byte(value))] = new([2]float64) // a copy, which does not keep the batch's texts alive
		}
		if c.counts[value][which] += weight; len(c.counts) > mostValues {
			c.counts = nil
		}
	}
}

// cause names the value that holds most of the loss, and far more than its share of the events.
func (b *columnBlame) cause() []results.LossCause {
	const fewest, sigmas = 5, 5 // among thousands of values, one stands out a little by chance
	if b == nil || b.lost < fewest {
		return nil
	}
	var best results.LossCause
	var bestExcess float64
	for _, c := range b.columns {
		name := b.source.Column(c.column).Name
		for value, n := range c.counts {
			if b.source.Column(c.column).Kind == eventlog.Exact && value != "" {
				value = exact.Open(value).Spelling
			}
			ofEvents, ofLost := min(max(n[0], n[1])/b.seen, 1), n[1]/b.lost
			excess := ofLost - ofEvents
			if ofLost < 0.5 || excess < 1.0/3 || excess < sigmas*math.Sqrt(ofEvents*(1-ofEvents)/b.lost) || excess < bestExcess || excess == bestExcess && (name != best.Column || value > *best.Value) {
				continue
			}
			best, bestExcess = results.LossCause{Kind: "column", Column: name, Value: &value}, excess
			best.Sentence = fmt.Sprintf("The loss lies where %s is %q: %s of the lost events, and %s of all.", name, value, text.Percent(ofLost), text.Percent(ofEvents))
		}
	}
	if best.Value == nil {
		return nil
	}
	return []results.LossCause{best}
}
