package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/internal/testenv"
)

// csvRecords reads a table as one map for each row.
func csvRecords(t *testing.T, path ...string) (records []map[string]string) {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		records = append(records, map[string]string{})
		for i, name := range rows[0] {
			records[len(records)-1][name] = row[i]
		}
	}
	return records
}

// asRecorded says how an engine ran for the recordings: Flink in lock step on one subtask, and Spark in numbered batches.
func asRecorded(engine string) []string {
	switch flags := []string{"--engine", engine}; engine {
	case "flink", "flink-sql":
		return append(flags, "--watermark-interval", "0", "--parallelism", "1")
	case "spark":
		return append(flags, "--batch", "batch")
	default:
		return flags
	}
}

// recordedFlags spells a recording's settings as flags of replay.
func recordedFlags(t *testing.T, dir string) []string {
	var settings map[string]json.RawMessage
	data, err := os.ReadFile(filepath.Join(dir, "case.json"))
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil {
		t.Fatal(err)
	}
	get := func(name string) string { return strings.Trim(string(settings[name]), `"`) }
	window := map[string]string{
		"tumbling": get("size_ms"), "sliding": get("size_ms") + "ms/" + get("slide_ms"), "session": get("gap_ms"),
	}[get("window")]
	flags := append(asRecorded(get("engine")), "--window", get("window")+":"+window+"ms", "--emit", "updates")
	if mode := get("output_mode"); mode == "append" || mode == "final" {
		flags[len(flags)-1] = "final"
	}
	for name, flag := range map[string]string{"watermark_delay_ms": "--watermark", "allowed_lateness_ms": "--lateness", "grace_ms": "--lateness", "idle_timeout_ms": "--idle"} {
		if get(name) != "" {
			flags = append(flags, flag, get(name)+"ms")
		}
	}
	return flags
}

func TestReplayCommandMatchesTheRecordedEngines(t *testing.T) {
	dirs, _ := filepath.Glob(filepath.Join(testenv.Root(t), "policies", "testdata", "traces", "*-*"))
	if len(dirs) < 37 {
		t.Fatalf("found only %d recordings", len(dirs))
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out")
			var messages bytes.Buffer
			args := append(strings.Fields("replay --event-time event_ms --arrival-time arrival_ms --key key --value value --partition partition"), recordedFlags(t, dir)...)
			if code := run(append(args, filepath.Join(dir, "events.csv"), "--out", out), &messages, &messages); code != 0 {
				t.Fatalf("exit code %d: %s", code, &messages)
			}

			var ids [2][]string
			for i, rows := range [][]map[string]string{csvRecords(t, dir, "dropped.csv"), csvRecords(t, out, "late.csv")} {
				for _, row := range rows {
					ids[i] = append(ids[i], row["id"])
				}
			}
			if diff := cmp.Diff(ids[0], ids[1]); diff != "" {
				t.Errorf("dropped (-engine +ours):\n%s", diff)
			}
			sameEmissions(t, csvRecords(t, dir, "outputs.csv"), csvRecords(t, out, "windows.csv"))
		})
	}
}

// sameEmissions compares the rows of each of the engine's steps, as a set, with as many of ours.
func sameEmissions(t *testing.T, engine, ours []map[string]string) {
	if len(engine) != len(ours) {
		t.Fatalf("%d emissions, want %d", len(ours), len(engine))
	}
	millis := func(stamp string) string {
		at, _ := time.Parse(time.RFC3339, stamp) // a bad one differs from the engine's
		return strconv.FormatInt(at.UnixMilli(), 10)
	}
	var got, want []string
	for i, e := range engine {
		o := ours[i]
		want = append(want, fmt.Sprintln(e["after_id"], e["after_batch"], e["key"], e["window_start_ms"], e["window_end_ms"], e["count"], e["sum"]))
		got = append(got, fmt.Sprintln(e["after_id"], o["batch"], o["key"], millis(o["start"]), millis(o["end"]), o["count"], o["sum"]))
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("emissions (-engine +ours):\n%s", diff)
	}
}
