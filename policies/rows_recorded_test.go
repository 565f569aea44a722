package policies_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/policies"
)

// A rowCase is the settings of one run of a real engine, from testdata/operators.
type rowCase struct {
	Engine, Operator string
	Kind             policies.JoinKind
	Delay            time.Duration `json:"watermark_delay_ms"`
	LeftDelay        time.Duration `json:"left_delay_ms"`
	RightDelay       time.Duration `json:"right_delay_ms"`
	Lower            time.Duration `json:"lower_ms"`
	Upper            time.Duration `json:"upper_ms"`
	Grace            time.Duration `json:"grace_ms"`
}

// A rowRun plays a case, and writes down its output as the recordings do.
type rowRun struct {
	after  string
	out    []string
	push   func(side string, row int64, e policies.Event) (policies.Fate, int64)
	finish func() error
}

func (c rowCase) start() (*rowRun, error) {
	const ms = time.Millisecond
	job := policies.Job{Engine: c.Engine, Watermark: (c.Delay + c.LeftDelay) * ms, Lateness: c.Grace * ms, Interval: policies.Zero, Columns: policies.Columns{Batch: "batch"}}
	if strings.HasPrefix(c.Operator, "sql") {
		job.Engine = "flink-sql"
	}
	job = job.On(job.Engine)
	r := &rowRun{}
	sent := func(rows string, batch int64) {
		if job.Batch != "" {
			r.after = fmt.Sprint(batch)
		}
		r.out = append(r.out, rows+","+r.after)
	}
	if !strings.HasSuffix(c.Operator, "join") {
		job.Dedup = policies.Dedup{Columns: "id", ByTime: c.Operator == "dedup"}
		d, err := policies.NewDeduplicator(job, nil, func(s policies.Sent) { sent(fmt.Sprint(s.Row), s.Batch) })
		r.push = func(_ string, row int64, e policies.Event) (policies.Fate, int64) { return d.Push(row, e) }
		r.finish = func() error { _, err := d.Finish(); return err }
		return r, err
	}
	job.Join = policies.Join{Kind: cmp.Or(c.Kind, policies.InnerJoin), Lower: c.Lower * ms, Upper: c.Upper * ms, RightWatermark: cmp.Or(c.RightDelay*ms, policies.Zero)}
	j, err := policies.NewJoiner(job, nil, func(p policies.Pair) {
		sent(strings.TrimSuffix(fmt.Sprintf("%d,%d", p.Left, p.Right), "-1"), p.Batch)
	})
	sides := map[string]policies.Side{"left": policies.Left, "right": policies.Right}
	r.push = func(side string, row int64, e policies.Event) (policies.Fate, int64) {
		return j.Push(sides[side], row, e)
	}
	r.finish = func() error { _, err := j.Finish(); return err }
	return r, err
}

func TestRecordedJoinsAndDeduplicationsSendTheSame(t *testing.T) {
	cases, _ := filepath.Glob("testdata/operators/*/case.json")
	if len(cases) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			var c rowCase
			data, err := os.ReadFile(path)
			if err := cmp.Or(err, json.Unmarshal(data, &c)); err != nil {
				t.Fatal(err)
			}
			playRecording(t, c, recording{dir: filepath.Dir(path)})
		})
	}
}

func playRecording(t *testing.T, c rowCase, files recording) {
	r, err := c.start()
	if err != nil {
		t.Fatal(err)
	}
	var keys, late []string
	for _, row := range files.rows(t, "events.csv") {
		key, batch := row[len(row)-2], number(t, row[len(row)-1])
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		r.after = row[0]
		e := policies.Event{Arrival: number(t, row[1]) * 1000, Time: number(t, row[2]) * 1000, Key: int32(slices.Index(keys, key)), Batch: batch}
		fate, watermark := r.push(row[3], number(t, row[0]), e)
		if fate == policies.Discarded {
			late = append(late, row[0])
		}
		if c.Engine == "spark" {
			if want := files.rows(t, "batches.csv")[max(batch-1, 0)][1]; want != strconv.FormatInt(watermark/1000, 10) {
				t.Fatalf("row %s met watermark %d µs, want %s ms", row[0], watermark, want)
			}
		}
	}
	r.after = "end"
	if err := r.finish(); err != nil {
		t.Fatal(err)
	}
	matches := func(file string, got []string) {
		var want []string
		for _, row := range files.rows(t, file) {
			want = append(want, strings.Join(row, ","))
		}
		slices.Sort(want)
		slices.Sort(got)
		if diff := gocmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-engine +ours):\n%s", file, diff)
		}
	}
	matches("outputs.csv", r.out)
	if c.Engine == "flink" && c.Operator == "join" {
		matches("late.csv", late)
	}
}
