package stream

import (
	"fmt"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/results"
)

// unsure says why a log cannot vouch for the jobs that ran on it, or returns "".
func unsure(in *events.Input, o Options, jobs []results.Replayed) string {
	if why := in.Empty(); why != "" {
		return why
	}
	if why := in.Unsure(); why != "" {
		return why
	}
	for _, j := range jobs {
		switch {
		case j.Join != nil && j.Join.Pairs+j.Join.PairsMissed == 0:
			return "no two rows match even in a batch job, so no pair can be lost. Check --join, --key, --right-key and --between"
		case j.OutOf == 0:
			return "--filter removes every event"
		}
	}
	return abnormal(in, o)
}

// abnormal says how a log falls short of a normal dump, or returns "".
func abnormal(in *events.Input, o Options) string {
	// A healthy dump may be a little shorter, and a quiet day has a fraction of the usual events.
	const shortest, quietest, longerSilence = 0.7, 4, 3
	n, arrivals := o.Normal, in.Arrivals()
	length, count := events.Length(arrivals), in.Survey().Events
	_, last := in.Silences()
	tooSilent := func(d time.Duration) bool { return n.Silence > 0 && d > longerSilence*n.Silence+time.Minute }
	switch asked := span.Duration(span.Add(o.To.UnixMicro(), -arrivals.Last)); {
	case n.Topics != "" && in.Topics() != "" && in.Topics() != n.Topics:
		return fmt.Sprintf("%s is a dump of %s, and the job reads %s (normal-topic)", in.Name(), in.Topics(), n.Topics)
	case n.Keyed && o.Budget.MaxLost != nil && in.Keyless() > *o.Budget.MaxLost:
		return fmt.Sprintf("%s of the events in %s lack the job's key, and normally none. Its field may have been renamed (normal-keyed)", text.Percent(in.Keyless()), in.Name())
	case float64(length) < shortest*float64(n.Span):
		return fmt.Sprintf("%s spans %s, and a normal dump %s. The topic may have gone silent, or the dump is cut short (normal-span)", in.Name(), span.Words(length), span.Words(n.Span))
	case in.Heard() < n.Partitions && n.Partitions > 1:
		return fmt.Sprintf("the dump has events in %d of the topic's %d partitions, which are %s (partitions)", in.Heard(), n.Partitions, text.List(in.Partitions(), "and"))
	case n.Gapless && o.Budget.MaxLost != nil && in.Source().OffsetGaps() > *o.Budget.MaxLost: // enough to hide a loss that is over the budget
		return fmt.Sprintf("%s lacks %s of its offsets, and a normal dump none. A part may be missing, or the topic compacted (normal-gapless)", in.Name(), text.Percent(in.Source().OffsetGaps()))
	case tooSilent(last.Length):
		return fmt.Sprintf("%s is silent for the last %s, and normally for at most %s (normal-silence)", last.Partition, span.Words(last.Length), span.Words(n.Silence))
	case !o.To.IsZero() && tooSilent(asked):
		return fmt.Sprintf("nothing arrived in the last %s before --to, and a silence normally lasts at most %s (normal-silence)", span.Words(asked), span.Words(n.Silence))
	case float64(count)*quietest < float64(n.Events)*max(float64(length)/float64(max(n.Span, 1)), 1) && n.Span > 0:
		return fmt.Sprintf("%s has %s in %s, and a normal dump at least %s in %s (normal-events)", in.Name(), text.Plural(count, "event"), span.Words(length), text.Count(n.Events), span.Words(n.Span))
	}
	return ""
}

// luck says whether a loss that is over the budget is more than an ordinary period has.
func luck(j results.Replayed, o Options) string {
	switch {
	case len(j.Breaches) == 0 || o.Normal.Loss == nil:
		return ""
	case len(j.Breaches) == 1 && j.Breaches[0].Limit == "max_lost" && j.LostShare <= *o.Normal.Loss:
		return "unlucky"
	}
	return "changed"
}

// failChangedPeriod keeps good periods from hiding one that no ordinary period is like.
// One that is only unlucky passes, since advice holds on nine periods in ten.
func failChangedPeriod(j *results.Replayed, o Options) {
	if p := j.WorstPeriod; p != nil && o.Normal.Loss != nil && p.LostShare > *o.Normal.Loss {
		sentence := fmt.Sprintf("It loses %s, and --max-lost is %s.", p.Words(), text.Percent(*o.Budget.MaxLost))
		j.Luck, j.Breaches = "changed", append(j.Breaches, results.Breach{Limit: "max_lost", Allowed: *o.Budget.MaxLost, Figure: p.LostShare, Sentence: sentence})
	}
}
