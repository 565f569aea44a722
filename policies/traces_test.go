package policies_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/policies"
)

// A recording is one run of a real engine, from testdata/traces.
type recording struct {
	dir    string
	job    policies.Job
	events []policies.Event
	keys   []string
}

func readRecording(t *testing.T, dir string) recording {
	var c struct {
		Engine     string
		Size       time.Duration `json:"size_ms"`
		Slide      time.Duration `json:"slide_ms"`
		Gap        time.Duration `json:"gap_ms"`
		Delay      time.Duration `json:"watermark_delay_ms"`
		Lateness   time.Duration `json:"allowed_lateness_ms"`
		Grace      time.Duration `json:"grace_ms"`
		Idle       time.Duration `json:"idle_timeout_ms"`
		Mode       string        `json:"output_mode"`
		Partitions int
	}
	data, err := os.ReadFile(filepath.Join(dir, "case.json"))
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		t.Fatal(err)
	}
	const ms = time.Millisecond
	r := recording{dir: dir, job: policies.Job{
		Engine: c.Engine, Window: policies.Window{Size: c.Size * ms, Slide: c.Slide * ms, Gap: c.Gap * ms},
		Watermark: c.Delay * ms, Lateness: (c.Lateness + c.Grace) * ms, Idle: c.Idle * ms,
		Partitions: c.Partitions, Emit: policies.EmitUpdates, Interval: policies.Zero, Columns: policies.Columns{Batch: "batch"},
	}.On(c.Engine)}
	if c.Mode == "append" || c.Mode == "final" {
		r.job.Emit = policies.EmitFinal
	}
	for _, row := range r.rows(t, "events.csv") {
		if !slices.Contains(r.keys, row[3]) {
			r.keys = append(r.keys, row[3])
		}
		r.events = append(r.events, policies.Event{
			Arrival: number(t, row[1]) * 1000, Time: number(t, row[2]) * 1000, Key: int32(slices.Index(r.keys, row[3])),
			Partition: int32(number(t, row[4])), Batch: number(t, row[5]), Value: float64(number(t, row[6])),
		})
	}
	return r
}

func (r recording) rows(t *testing.T, name string) [][]string {
	f, err := os.Open(filepath.Join(r.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[1:]
}

func number(t *testing.T, s string) int64 {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func eachRecording(t *testing.T, pattern string, check func(*testing.T, recording, []policies.Step)) {
	dirs, _ := filepath.Glob("testdata/traces/" + pattern)
	if len(dirs) == 0 {
		t.Fatal("no recordings match", pattern)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			r := readRecording(t, dir)
			steps, _, err := policies.Trace(r.job, r.events, nil)
			if err != nil {
				t.Fatal(err)
			}
			check(t, r, steps)
		})
	}
}

func TestRecordedEnginesEmitAndDropTheSame(t *testing.T) {
	eachRecording(t, "*-*", func(t *testing.T, r recording, steps []policies.Step) {
		var got, want, gotDropped, wantDropped []string
		for i, step := range steps {
			after := strconv.Itoa(i + 1)
			if step.Fate == policies.Discarded {
				gotDropped = append(gotDropped, after)
			}
			if i == len(r.events) {
				after = "end"
			}
			for _, res := range step.Results {
				if r.job.Batch != "" {
					after = fmt.Sprint(res.Batch)
				}
				got = append(got, fmt.Sprintf("[%s %s %d %d %d %v]", after, r.keys[res.Key], res.Start/1000, res.End/1000, res.Count, res.Sum))
			}
		}
		for _, row := range r.rows(t, "outputs.csv") {
			want = append(want, fmt.Sprint(row[:6]))
		}
		for _, row := range r.rows(t, "dropped.csv") {
			wantDropped = append(wantDropped, row[0])
		}
		// Keys come in any order within a step, but Kafka's tombstones must come first.
		if r.job.Engine != "kafka" || r.job.Window.Gap == 0 || r.job.Emit == policies.EmitFinal {
			slices.Sort(got)
			slices.Sort(want)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("emissions (-engine +ours):\n%s", diff)
		}
		if diff := cmp.Diff(wantDropped, gotDropped); diff != "" {
			t.Errorf("dropped (-engine +ours):\n%s", diff)
		}
	})
}

func TestWatermarksAreFlinksOwn(t *testing.T) {
	eachRecording(t, "flink-*", func(t *testing.T, r recording, steps []policies.Step) {
		want, got := map[int64]int64{}, map[int64]int64{}
		for _, row := range r.rows(t, "watermarks.csv") {
			want[number(t, row[0])] = number(t, row[1]) * 1000
		}
		for i, step := range steps[:len(r.events)] {
			if step.After != step.Before {
				got[int64(i+1)] = step.After
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

// Spark reports the watermark that each batch evicts by, which the next batch drops by.
func TestWatermarksAreSparksOwn(t *testing.T) {
	eachRecording(t, "spark-*", func(t *testing.T, r recording, steps []policies.Step) {
		batches := r.rows(t, "batches.csv")
		for i, e := range r.events {
			if want := number(t, batches[max(e.Batch-1, 0)][2]) * 1000; steps[i].Before != want {
				t.Fatalf("event %d met watermark %d, want %d", i+1, steps[i].Before, want)
			}
		}
	})
}
