package workbench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

// An example is a built-in scenario.
type example struct {
	id, title, about, hint string
	job                    policies.Job
	events                 []event
}

type event struct {
	time, arrival    int64
	partition, label string
}

// examples returns the scenarios that need no log. Each loses events or time at
// its first settings, and its hint says how to win that back.
func examples() []example {
	job := policies.Job{Window: policies.Window{Size: 30 * time.Second}, Watermark: 5 * time.Second}
	restarted := job
	restarted.Engine, restarted.Parallelism, restarted.WatermarkAt = "flink", 1, policies.AfterSource
	restarted.Down, restarted.ReadRate = policies.Stop{At: at(25), For: 80 * time.Second}, 1
	return []example{
		invent("factory", "Factory line", job,
			"A sensor reports every 5 seconds. One packet sits in a buffer, and arrives after its window has closed.",
			"Raise the lateness to 10s to revise the window, or the watermark to 15s to wait for the packet.",
			readings("sensor", 2, 5, 120, func(t float64) float64 {
				if t == 27 {
					return 45
				}
				return t
			})),
		invent("gateway", "Gateway flush", job,
			"One sensor is wired. Another sits behind a gateway that forwards all it has every 40 seconds.",
			"Raise the watermark until nothing is dropped, and watch the result delay rise with it.",
			readings("wired", 1, 6, 125, prompt), readings("gateway", 4, 8, 118, func(t float64) float64 { return math.Ceil(t/40)*40 + 2 + math.Mod(t, 40)/20 })),
		invent("outage", "Outage backlog", job,
			"A truck loses its signal for 80 seconds, then sends its backlog. The depot keeps the watermark moving meanwhile.",
			"Raise the lateness to 1m: results still come early, and are revised when the backlog lands.",
			readings("depot", 1, 8, 150, prompt), readings("truck", 5, 8, 150, func(t float64) float64 {
				if t > 35 && t < 115 {
					return 113 + t/25
				}
				return t
			})),
		invent("clock", "Fast clock", job,
			"One reading is stamped 70 seconds ahead. It drags the watermark along, and punctual events after it look late.",
			"Set max ahead to 10s: that one reading is set aside, and nothing is dropped.",
			readings("sensor", 2, 5, 120, prompt), []event{{time: at(104), arrival: at(35), label: "fast clock"}}),
		invent("partition", "Silent partition", job,
			"Partition B falls silent. The watermark follows the slowest partition, so no window closes until B speaks again.",
			"Set idle to 20s: windows close on time, but B 4, an old reading that comes at 10:01:59, is then dropped.",
			inPartition("A", readings("busy", 2, 6, 150, prompt)),
			inPartition("B", slices.Concat(readings("quiet", 4, 9, 23, prompt), readings("quiet", 41, 1, 42, func(float64) float64 { return 118 }), readings("quiet", 124, 9, 150, prompt)))),
		invent("restart", "Restart", restarted,
			"A Flink job is down for 80 seconds. It then reads all that waits in partition A before any of B, so B's punctual events look late.",
			"Move the watermark to the source: it then waits for each partition, and nothing is dropped.",
			inPartition("A", readings("a", 2, 8, 160, prompt)), inPartition("B", readings("b", 6, 8, 160, prompt))),
	}
}

// at returns the instant some seconds into a scenario.
func at(seconds float64) int64 {
	return time.Date(2025, time.March, 3, 10, 0, 0, 0, time.UTC).UnixMicro() + int64(math.Round(seconds*10))*1e5
}

func prompt(t float64) float64 { return t }

// readings returns a source's events at each step from first until end. sent
// gives the moment at which one leaves; the network adds a second or two.
func readings(source string, first, step, end float64, sent func(t float64) float64) []event {
	var events []event
	for t := first; t < end; t += step {
		network := 1.5
		if sent(t) == t {
			network = 1 + math.Mod(t*7, 11)/10
		}
		events = append(events, event{time: at(t), arrival: at(sent(t) + network), label: fmt.Sprintf("%s %d", source, len(events)+1)})
	}
	return events
}

func inPartition(name string, events []event) []event {
	for i := range events {
		events[i].partition, events[i].label = name, fmt.Sprintf("%s %d", name, i+1)
	}
	return events
}

func invent(id, title string, job policies.Job, about, hint string, sources ...[]event) example {
	events := slices.Concat(sources...)
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.arrival, b.arrival) })
	return example{id, title, about, hint, job, events}
}

// open runs the example as any other log is run.
func (e example) open(ctx context.Context, open Opener) (*scenario, error) {
	csv := "happened,arrived,source\n"
	var labels []string
	for _, event := range e.events {
		csv += span.Stamp(event.time) + "," + span.Stamp(event.arrival) + "," + event.partition + "\n"
		labels = append(labels, event.label)
	}
	if e.job.EventTime, e.job.ArrivalTime = "happened", "arrived"; e.events[0].partition != "" {
		e.job.Partition = "source"
	}
	log, err := open(ctx, csv, e.job)
	if err != nil {
		return nil, fmt.Errorf("the scenario %s: %w", e.id, err)
	}
	s := newScenario(log)
	s.ID, s.Title, s.About, s.Hint, s.Simulated = e.id, e.title, e.about, e.hint, true
	s.labels, s.Columns, s.Warnings = labels, map[string]string{}, []string{}
	return s, nil
}
