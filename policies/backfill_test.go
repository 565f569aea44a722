package policies

import (
	"cmp"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type resultID struct {
	Task, Key  int32
	Start, End int64
}

// batchJob aggregates a whole log at once.
func batchJob(j Job, events []Event) map[resultID]Aggregate {
	events = slices.Clone(events)
	for i := range events {
		if j.Engine != "kafka" {
			events[i].Partition = 0
		}
		if j.Engine != "plain" && j.Engine != "spark" {
			events[i].Time -= (events[i].Time%1000 + 1000) % 1000
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Time, b.Time))
	})
	windows := map[resultID]Aggregate{}
	put := func(start, end int64, events ...Event) {
		id := resultID{events[0].Partition, events[0].Key, start, end}
		a := windows[id]
		for _, e := range events {
			if a.Count == 0 {
				a.Min, a.Max = e.Value, e.Value
			}
			a = Aggregate{a.Count + 1, a.Values + 1, a.Sum + e.Value, min(a.Min, e.Value), max(a.Max, e.Value)}
		}
		windows[id] = a
	}
	size, gap, longest := j.Window.Size.Microseconds(), j.Window.Gap.Microseconds(), cmp.Or(j.MaxSession, time.Hour).Microseconds()
	for from, to := 0, 1; from < len(events); from, to = to, to+1 {
		first := events[from]
		if gap == 0 {
			slide := cmp.Or(j.Window.Slide.Microseconds(), size)
			for start := j.Window.Offset.Microseconds() - 60*slide; start <= first.Time; start += slide {
				if first.Time < start+size {
					put(start, start+size, first)
				}
			}
			continue
		}
		for ; to < len(events); to++ {
			e := events[to]
			apart := e.Time - events[to-1].Time
			if e.Key != first.Key || e.Partition != first.Partition || apart > gap || apart == gap && j.Engine == "beam" || e.Time >= first.Time+longest {
				break
			}
		}
		end := min(events[to-1].Time+gap, first.Time+longest)
		if j.Engine == "kafka" {
			end -= gap
		}
		put(first.Time, end, events[from:to]...)
	}
	return windows
}

func drawHardJob(t *rapid.T) Job {
	j := drawJob(t)
	j.MaxAhead = drawMillis(t, "ahead", 0, 1)
	j.Batch, j.Trigger = "", drawMillis(t, "trigger", 0, 4)
	if rapid.Bool().Draw(t, "capped") {
		j.MaxSession = j.Window.Gap + drawMillis(t, "longest", 0, 8)
	}
	return j.On(j.Engine)
}

// standingResults runs a job, and keeps each window's last result as a consumer would.
func standingResults(t *rapid.T, j Job, events []Event) (map[resultID]Aggregate, Summary) {
	standing, revisions := map[resultID]Aggregate{}, map[resultID]int{}
	at := int64(-1)
	m, err := NewMachine(j, func(r *Result) {
		id := resultID{r.Task, r.Key, r.Start, r.End}
		// Kafka can take an event into a session that it has closed and forgotten.
		if last, ok := revisions[id]; ok && r.Revision <= last && (j.Engine != "kafka" || j.Window.Gap == 0) {
			t.Fatalf("%+v: %+v follows revision %d", j, *r, last)
		}
		if _, ok := standing[id]; r.Count == 0 && !ok {
			t.Fatalf("%+v withdraws nothing", *r)
		}
		if r.At < at || r.Cause == ByBackfill && (r.Revision == 0 || r.At%j.Backfill.Microseconds() != 0) {
			t.Fatalf("%+v is out of turn, after a result at %d", *r, at)
		}
		standing[id], revisions[id], at = r.Aggregate, r.Revision, r.At
		if r.Count == 0 {
			delete(standing, id)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range events {
		m.Push(e)
	}
	return standing, m.Finish()
}

func TestAfterBackfillEveryWindowIsABatchJobs(t *testing.T) {
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			j := drawHardJob(t)
			j.Backfill = drawMillis(t, "backfill", 1, 30)
			events := drawEvents(t, j)
			got, s := standingResults(t, j, events)
			want := batchJob(j, events)
			if diff := gocmp.Diff(want, got); diff != "" {
				t.Fatalf("%+v (-batch +stream):\n%s", j, diff)
			}
			if s.Errors.Wrong != 0 || s.Stray != 0 || s.Windows != int64(len(want)) || s.Events() != int64(len(events)) {
				t.Fatalf("%d windows and %d events are summed up as %+v", len(want), len(events), s)
			}
		})
	}
}

func TestSummaryCountsTheWindowsThatDifferFromABatchJobs(t *testing.T) {
	for range 5 {
		rapid.Check(t, func(t *rapid.T) {
			j := drawHardJob(t)
			if j.Engine == "spark" || j.Engine == "kafka" { // in final mode they never send their last windows
				j.Emit = EmitUpdates
				if j.Validate() != nil {
					j = j.On("flink")
				}
			}
			events := drawEvents(t, j)
			got, s := standingResults(t, j, events)
			want := batchJob(j, events)
			var wrong, stray int64
			for id, a := range want {
				if got[id] != a {
					wrong++
				}
			}
			for id := range got {
				if _, ok := want[id]; !ok {
					stray++
				}
			}
			if s.Errors.Wrong != wrong || s.Stray != stray || s.Windows != int64(len(want)) {
				t.Fatalf("%+v: %d of %d windows are wrong and %d stray; the summary says %d of %d and %d",
					j, wrong, len(want), stray, s.Errors.Wrong, s.Windows, s.Stray)
			}
		})
	}
}

func TestEachBackfillSendsTheTruthSoFar(t *testing.T) {
	for range 5 {
		rapid.Check(t, func(t *rapid.T) {
			j := drawHardJob(t)
			j.Backfill = drawMillis(t, "backfill", 1, 6)
			events := drawEvents(t, j)
			steps, _, _ := Trace(j, events, nil)
			for i, step := range steps[:len(events)] {
				for _, r := range step.Results {
					if r.Cause != ByBackfill || r.Count == 0 {
						continue
					}
					if want := batchJob(j, events[:i+1])[resultID{r.Task, r.Key, r.Start, r.End}]; r.Aggregate != want {
						t.Fatalf("%+v: after event %d it sends %+v, want %+v", j, i, r, want)
					}
				}
			}
		})
	}
}

func TestBackfillRunsAsSoonAsItMay(t *testing.T) {
	const s = time.Second
	// The event at 12 arrives on the stroke of the backfill, and misses one of its two windows.
	steps, _ := trace(t, Job{Engine: "flink", Interval: Zero, Window: Window{Size: 10 * s, Slide: 5 * s}, Backfill: 15 * s}, inOrder(15, 12, 19))
	same(t, sentBy(steps[:3]), "5-15 1@15")

	// The event at 10 is set aside, and restated once the watermark has passed it.
	events := inOrder(5, 0, 10, 20, 40)
	events[0].Key, events[2].Arrival = 1, 5*second
	steps, _ = trace(t, Job{Window: Window{Gap: s}, MaxAhead: s, Backfill: 10 * s}, events)
	same(t, sentBy(steps[:4]), "0-1 1@10, 5-6 1@20, 10-11 1@20")

	// Flink has forgotten the session at 0, which the open one from 3 touches.
	steps, _ = trace(t, Job{Engine: "flink", Interval: Zero, Window: Window{Gap: 3 * s}, Backfill: s}, inOrder(0, 6, 3, 0, 7, 8))
	same(t, sentBy(steps[:6]), "0-3 1@6")
}
