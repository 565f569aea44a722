package frame

import (
	"cmp"
	"slices"
	"time"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// These are all that frames ask of events. Each is answered shard by shard.
var (
	entityWalk = dataset.Walk[[]interval, shardEntities]{Name: "list entities", Do: listEntities}
	eventWalk  = dataset.Walk[eventAsk, shardEvents]{Name: "list scored events", Do: listEvents}
	knownWalk  = dataset.Walk[[]string, []bool]{Name: "find entities", Do: findKeys}
	lendWalk   = dataset.Walk[[]loanAsk, []loan]{Name: "lend columns", Do: lend}
	twinWalk   = dataset.Walk[[]string, map[string]string]{Name: "find respelled entities", Do: findTwins}
	labelWalk  = dataset.Walk[labelAsk, []labels]{Name: "find labels", Do: findLabels}
)

// Walks lists them.
func Walks() []dataset.AnyWalk {
	return []dataset.AnyWalk{entityWalk, eventWalk, knownWalk, lendWalk, labelWalk, twinWalk}
}

// An interval holds both of its ends.
type interval struct{ First, Last int64 }

// events returns the range of a key's events in the interval.
func (in interval) events(e *dataset.Events, key int32) (from, to int) {
	from, to = e.Of(key)
	times := e.Time[from:to]
	return from + span.Search(times, in.First), from + span.Search(times, span.Add(in.Last, 1))
}

type shardEntities struct {
	Names  []string
	Firsts []int64   // the time of each one's first event
	Events [][]int32 // how many each has, by span
}

func listEntities(e *dataset.Events, spans []interval) (shardEntities, error) {
	found := shardEntities{Names: e.Key.Names, Events: make([][]int32, len(spans))}
	for key := range int32(len(e.Key.Names)) {
		from, to := e.Of(key)
		for from < to && !e.Stands(from) {
			from++
		}
		first := span.Never
		if from < to {
			first = e.Time[from]
		}
		found.Firsts = append(found.Firsts, first)
		for k, in := range spans {
			start, end := in.events(e, key)
			found.Events[k] = append(found.Events[k], int32(end-start))
		}
	}
	return found, nil
}

type eventAsk struct {
	Spans  []interval
	Fields []dataset.Field
}

type shardEvents struct {
	Keys  int32
	Spans []spanEvents
}

type spanEvents struct {
	Key    []int32
	Time   []int64
	LogRow []int64
	Values *dataset.Stack
}

func listEvents(e *dataset.Events, ask eventAsk) (shardEvents, error) {
	found := shardEvents{Keys: int32(len(e.Key.Names))}
	for _, in := range ask.Spans {
		var some spanEvents
		var events []int32
		for key := range found.Keys {
			for i, to := in.events(e, key); i < to; i++ {
				if e.Stands(i) {
					events, some.Key, some.Time = append(events, int32(i)), append(some.Key, key), append(some.Time, e.Time[i])
				}
			}
		}
		some.Values, some.LogRow = e.Stack(ask.Fields, events), rank.Gather(e.Row, events)
		found.Spans = append(found.Spans, some)
	}
	return found, nil
}

// findKeys says of each key whether any event has it.
func findKeys(e *dataset.Events, keys []string) ([]bool, error) {
	found := make([]bool, len(keys))
	for k, key := range keys {
		_, found[k] = slices.BinarySearch(e.Key.Names, key)
	}
	return found, nil
}

type loanAsk struct {
	Requests Requests
	Fields   []dataset.Field
}

// A loan is the fields of the last event before each of some rows.
type loan struct {
	Rows   []int32
	Values *dataset.Stack
}

func lend(e *dataset.Events, asks []loanAsk) (loans []loan, _ error) {
	for _, ask := range asks {
		asked := ask.Requests.Match(e)
		var rows, events []int32
		for key := range int32(len(e.Key.Names)) {
			next, to := e.Of(key)
			last := -1
			for k := asked.Start[key]; k < asked.Start[key+1]; k++ {
				for ; next < to && e.Time[next] < asked.Time[k]; next++ {
					if e.Stands(next) {
						last = next
					}
				}
				if last >= 0 {
					rows, events = append(rows, asked.Rows[k]), append(events, int32(last))
				}
			}
		}
		loans = append(loans, loan{rows, e.Stack(ask.Fields, events)})
	}
	return loans, nil
}

type labelAsk struct {
	Aggregate  study.Aggregate
	Within     time.Duration
	Percentile float64
	Requests   []Requests
}

// counts reports whether the label is 0 where there is no event.
func (ask labelAsk) counts() bool { return features.TraitsOf(ask.Aggregate.Agg).Totals }

type labels struct {
	Rows   []int32
	Values []float64
}

func findLabels(e *dataset.Events, ask labelAsk) (found []labels, _ error) {
	feature := features.Feature{Aggregate: cmp.Or(ask.Aggregate.Agg, "count"), Over: ask.Within, Percentile: ask.Percentile, Values: e.Values(ask.Aggregate)}
	if ask.counts() {
		feature.Default = new(0.0)
	}
	for _, requests := range ask.Requests {
		asked := requests.Match(e)
		table, err := features.NewTable([]features.Feature{feature}, len(asked.Rows))
		if err != nil {
			return nil, err
		}
		ends := slices.Clone(asked.Time)
		for k := range ends {
			ends[k] += ask.Within.Microseconds()
		}
		builder := table.NewBuilder()
		for key := range int32(len(e.Key.Names)) {
			if from, to := asked.Start[key], asked.Start[key+1]; from < to {
				builder.Fill(e.Hindsight(key), ends[from:to], int(from))
			}
		}
		found = append(found, labels{asked.Rows, table.Values})
	}
	return found, nil
}
