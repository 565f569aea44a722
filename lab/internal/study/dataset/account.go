package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/results"
	"github.com/latelab/latelab/results/settings"
)

// doubt passes on doubts about a source, which it names if there are several.
func (l *loader) doubt(source *Source, doubts ...results.Doubt) {
	for _, doubt := range doubts {
		if l.o.Study.Primary() == nil {
			doubt.Sentence = source.Name + ": " + doubt.Sentence
		}
		l.data.Doubts = append(l.data.Doubts, doubt)
	}
}

// account identifies the log, reports every row that was left out, and stops if none is left.
func (l *loader) account(ctx context.Context, g *gatherer, a feed.Account) (err error) {
	source, log := g.source, &g.source.Report.Log
	if log.File, err = l.identify(ctx, g.feed.Log, source.Source, a.Tally); err != nil {
		return err
	}
	for reason, rows := range g.omitted.Versions {
		a.LeftOut[reason].Rows += rows
		a.Events -= rows
	}
	l.doubt(source, a.Doubts...)
	l.noteClocks(source, a.Clocks)
	source.Blind = cmp.Or(g.feed.Blind(), g.feed.Incomplete())
	source.Layout.Recorded = map[string][]string{}
	for _, p := range source.Policies {
		source.Layout.Recorded[source.PartitionOf(p)] = g.feed.Recorded(source.PartitionOf(p))
	}
	meanings := map[string]string{"never": "never arriving", "on_time": "arriving as they happen"}
	switch choice := source.MissingArrival; {
	case a.Undated.Rows == 0 || choice == "skip" || source.ArrivalTime == "":
	case choice == "":
		return l.o.Study.Errorf(source.Key+".arrival_time", "there is no arrival time in %s, the first at %s: say what that means with %s.missing_arrival: never, on_time or skip",
			text.Plural(a.Undated.Rows, "row"), a.Undated.First, source.Key)
	default:
		l.notef("The events%s with no arrival time (%s) are taken as %s.", l.of(source), text.Count(a.Undated.Rows), meanings[choice])
	}
	log.Rows, log.Events, log.Sample = a.Rows, a.Events-g.omitted.Unsampled, g.sample
	log.LeftOut = g.feed.Omitted(a, g.omitted.Unsampled)
	switch name := g.feed.Log.Name(); {
	case log.Events == 0 && log.LeftOut == nil:
		return fmt.Errorf("%s has no rows: check that it is the whole log", name)
	case log.Events == 0:
		return fmt.Errorf("no row of %s is left to study; %s", name, feed.LeftOutWords(log.LeftOut, log.Rows, ""))
	case log.LeftOut != nil:
		l.notef("%s.", feed.LeftOutWords(log.LeftOut, log.Rows, l.of(source)))
	}
	if source.Changes == nil { // else a deletion may well lack one
		source.Untimed = a.LeftOut[feed.NoTime].Rows
	}
	l.setSpan(source, a)
	return nil
}

func (l *loader) noteClocks(source *Source, clocks []feed.Clock) {
	for _, clock := range clocks {
		source.Report.Log.FixedClocks = append(source.Report.Log.FixedClocks, clock.Key)
	}
	if source.FixClocks != "" {
		l.notef("%s", feed.ClockNote(clocks, l.of(source)))
	}
}

// setSpan sets the span in which the log can be trusted: that of its arrivals, or else of its event times.
func (l *loader) setSpan(source *Source, a feed.Account) {
	zone, known := l.o.Study.Zone(), a.Arrivals
	if !source.HasArrivals() || known.First > known.Last {
		known = a.Times
	}
	source.From, source.To = source.Complete.From.Or(known.First, zone), source.Complete.To.Or(known.Last, zone)
	source.Until = source.Complete.To.Or(min(source.To, a.Times.Last), zone)
	source.First, source.Last = a.Times.First, a.Times.Last
}

// describeJob notes what it takes to print the settings of the source's job.
func (l *loader) describeJob(g *gatherer) {
	source, report := g.source, &g.source.Report
	if l.o.Study.Primary() == nil {
		report.Name = source.Name
	}
	report.Where, report.EventTime = source.Where, settings.TimeColumn{Names: []string{source.EventTime}}
	if column, err := g.feed.Log.TimeColumn(source.EventTime); err == nil { // else it is derived
		report.EventTime = column
	}
	report.Layout = g.feed.Log.Layout(context.Background()) // it looks at the first rows at most
	report.WindowS, report.WindowOffsetS = source.Window.D().Seconds(), source.Window.Offset.D().Seconds()
	if source.Watermark != nil {
		report.WatermarkS = new(source.Watermark.D().Seconds())
	}
	for _, lookup := range l.o.Study.Lookups() {
		key := append([]string{}, lookup.Theirs...)
		if lookup.Source == source.Place && !slices.ContainsFunc(report.Keys, func(known []string) bool { return slices.Equal(known, key) }) {
			report.Keys = append(report.Keys, key)
		}
	}
}
