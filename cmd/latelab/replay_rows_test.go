package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/internal/testenv"
)

// recordedOperatorFlags spells the settings of a recorded join or deduplication.
// Both logs of a join are in one file, so their rows have one numbering.
func recordedOperatorFlags(t *testing.T, dir string) []string {
	var c struct {
		Engine, Operator, Kind string
		Left                   int `json:"left_delay_ms"`
		Right                  int `json:"right_delay_ms"`
		Delay                  int `json:"watermark_delay_ms"`
		Lower                  int `json:"lower_ms"`
		Upper                  int `json:"upper_ms"`
		Grace                  int `json:"grace_ms"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "case.json"))
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		t.Fatal(err)
	}
	ms := func(n int) string { return strconv.Itoa(n) + "ms" }
	if strings.HasPrefix(c.Operator, "sql-") {
		c.Engine = "flink-sql"
	}
	flags := append(asRecorded(c.Engine), "--watermark", ms(c.Left+c.Delay), "--lateness", ms(c.Grace))
	switch c.Operator {
	case "dedup":
		return append(flags, "--dedup", "uid,event_ms")
	case "sql-dedup", "dedup-within-watermark":
		return append(flags, "--dedup", "uid")
	}
	return append(flags, "--key", "key", "--where", `side == "left"`, "--join", filepath.Join(dir, "events.csv"), "--right-where", `side == "right"`,
		"--join-kind", c.Kind, "--between="+ms(c.Lower)+","+ms(c.Upper), "--right-watermark", ms(c.Right))
}

func TestReplayCommandMatchesTheRecordedOperators(t *testing.T) {
	dirs, _ := filepath.Glob(filepath.Join(testenv.Root(t), "policies", "testdata", "operators", "*-*"))
	if len(dirs) < 8 {
		t.Fatalf("found only %d recordings", len(dirs))
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out")
			var messages bytes.Buffer
			flags := recordedOperatorFlags(t, dir)
			args := append(strings.Fields("replay --event-time event_ms --arrival-time arrival_ms --epoch-unit ms"), flags...)
			if code := run(append(args, filepath.Join(dir, "events.csv"), "--out", out), &messages, &messages); code != 0 {
				t.Fatalf("exit code %d: %s", code, &messages)
			}
			table := "sent.csv"
			if slices.Contains(flags, "--join") {
				table = "pairs.csv"
			}
			events, engine, ours := csvRecords(t, dir, "events.csv"), csvRecords(t, dir, "outputs.csv"), csvRecords(t, out, table)
			ours = slices.DeleteFunc(ours, func(row map[string]string) bool { return row["key"] == "flush" })
			if len(ours) != len(engine) {
				t.Fatalf("%d rows, want %d", len(ours), len(engine))
			}
			id := func(row string) string {
				if i, err := strconv.Atoi(row); err == nil {
					return events[i]["id"]
				}
				return ""
			}
			// The rows of each of the engine's steps are compared, as a set, with as many of ours.
			var got, want []string
			for i, e := range engine {
				o := ours[i]
				want = append(want, strings.Join([]string{e["after_id"], e["after_batch"], e["id"] + e["left_id"], e["right_id"]}, ","))
				got = append(got, strings.Join([]string{e["after_id"], o["batch"], id(o["row"] + o["left_row"]), id(o["right_row"])}, ","))
			}
			slices.Sort(got)
			slices.Sort(want)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("rows (-engine +ours):\n%s", diff)
			}
		})
	}
}
