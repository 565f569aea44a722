package reorder_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream/internal/reorder"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/policies"
)

// BenchmarkFleet times reordering JSON Lines, beside decoding each line and nothing else.
func BenchmarkFleet(b *testing.B) {
	const events = 1_000_000
	path := filepath.Join(b.TempDir(), "fleet.jsonl")
	must(b, folder.WriteFile(path, func(w io.Writer) error {
		return synth.Write(b.Context(), w, "jsonl", "fleet", synth.Options{Events: events})
	}))
	run := func(name string, work func(b *testing.B, dir string)) {
		b.Run(name, func(b *testing.B) {
			for dir := b.TempDir(); b.Loop(); {
				work(b, dir)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/events, "ns/event")
		})
	}

	run("decode", func(b *testing.B, _ string) {
		f, err := os.Open(path)
		must(b, err)
		var reading struct {
			Device, Link string
			Seq          int64
			EventTime    time.Time `json:"event_time"`
			ArrivalTime  time.Time `json:"arrival_time"`
			Temperature  float64
		}
		for lines := bufio.NewScanner(f); lines.Scan(); {
			if err := json.Unmarshal(lines.Bytes(), &reading); err != nil {
				b.Fatal(err)
			}
		}
		must(b, f.Close())
	})
	run("reorder", func(b *testing.B, dir string) {
		log, err := eventlog.Open(b.Context(), []string{path}, eventlog.Options{})
		must(b, err)
		_, err = reorder.Run(b.Context(), log, fleetOptions(15*time.Minute, dir))
		must(b, err)
	})
}

func fleetOptions(hold time.Duration, dir string) reorder.Options {
	return reorder.Options{Columns: policies.Columns{EventTime: "event_time", ArrivalTime: "arrival_time", Key: "device"}, Seq: "seq", Hold: hold, Dir: dir}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
