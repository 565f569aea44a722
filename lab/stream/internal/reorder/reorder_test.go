package reorder_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/lab/stream/internal/reorder"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/policies"
)

func Example() {
	records, err := synth.Records("fleet", synth.Options{Events: 20_000})
	if err != nil {
		log.Fatal(err)
	}
	fleet, err := eventlog.FromRecords("fleet", records, eventlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "reorder")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	outcome, err := reorder.Run(context.Background(), fleet, fleetOptions(time.Hour, dir))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome.Accepted, "accepted,", outcome.Rejected, "rejected")
	// Output: 20000 accepted, 0 rejected
}

func rowsOf(t *testing.T, dir, name string) [][]string {
	f, err := os.Open(filepath.Join(dir, name))
	must(t, err)
	rows, err := csv.NewReader(f).ReadAll()
	must(t, err)
	must(t, f.Close())
	return rows[1:]
}

// averages replays one-minute means that wait one more minute.
func averages(t *testing.T, l *eventlog.Log, arrival string) (dropped int64, means []string) {
	dir := t.TempDir()
	out, err := stream.Replay(t.Context(), l, stream.Options{Dir: dir, Job: policies.Job{
		Columns: policies.Columns{EventTime: "event_time", ArrivalTime: arrival, Offset: policies.None}, Value: "temperature", Watermark: time.Minute,
	}})
	must(t, err)
	for _, row := range rowsOf(t, dir, "windows.csv") {
		means = append(means, row[6])
	}
	return out.Jobs[0].Lost, means
}

func TestThreeUploadsOfOneFleet(t *testing.T) {
	var hashes []string
	var raw, mended [][]string
	for upload := 1; upload <= 3; upload++ {
		records, err := synth.Records("fleet", synth.Options{Upload: upload})
		must(t, err)
		fleet, err := eventlog.FromRecords("fleet", records, eventlog.Options{})
		must(t, err)
		dropped, means := averages(t, fleet, "arrival_time")
		if raw = append(raw, means); dropped < 2000 {
			t.Errorf("upload %d drops only %d readings", upload, dropped)
		}
		if upload == 1 {
			checkShortHold(t, fleet)
		}

		dir := t.TempDir()
		out, err := reorder.Run(t.Context(), fleet, fleetOptions(45*time.Minute, dir))
		must(t, err)
		if hashes = append(hashes, out.Hash); out.Rejected != 0 || out.Missing != 634 {
			t.Errorf("upload %d: %+v", upload, out)
		}
		ordered, err := eventlog.Open(t.Context(), []string{filepath.Join(dir, "events.csv")}, eventlog.Options{})
		must(t, err)
		_, means = averages(t, ordered, policies.None)
		mended = append(mended, means)
	}
	differ := 0
	for minute := range min(len(raw[0]), len(raw[1]), len(raw[2])) {
		if raw[0][minute] != raw[1][minute] || raw[0][minute] != raw[2][minute] {
			differ++
		}
	}
	t.Logf("%d of %d minutes differ", differ, len(raw[0]))
	if 2*differ <= len(raw[0]) {
		t.Errorf("only %d minutes of %d differ between uploads", differ, len(raw[0]))
	}
	if len(slices.Compact(hashes)) != 1 || len(slices.CompactFunc(mended, slices.Equal)) != 1 {
		t.Errorf("reordered uploads differ in their averages or their hashes: %v", hashes)
	}
}

// checkShortHold checks that only the long outages are refused, and that the
// gaps are exactly the readings that are not in the output.
func checkShortHold(t *testing.T, fleet *eventlog.Log) {
	dir := t.TempDir()
	out, err := reorder.Run(t.Context(), fleet, fleetOptions(15*time.Minute, dir))
	must(t, err)
	links := map[string]bool{}
	for _, row := range rowsOf(t, dir, "rejects.csv") {
		links[row[1]] = true
	}
	if !maps.Equal(links, map[string]bool{"remote": true}) || out.Missing != 634+out.Rejected {
		t.Errorf("refused links %v: %+v", links, out)
	}
	covered := map[[2]string]bool{}
	for _, row := range rowsOf(t, dir, "events.csv") {
		covered[[2]string{row[0], row[2]}] = true
	}
	for _, gap := range rowsOf(t, dir, "gaps.csv") {
		first, _ := strconv.Atoi(gap[1])
		last, _ := strconv.Atoi(gap[2])
		for seq := first; seq <= last; seq++ {
			covered[[2]string{gap[0], strconv.Itoa(seq)}] = true
		}
	}
	if len(covered) != 216_000 || out.Accepted+out.Missing != 216_000 {
		t.Errorf("events and gaps cover %d readings", len(covered))
	}
}
