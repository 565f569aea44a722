package stream_test

import (
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/policies"
)

// BenchmarkFleet times replays of a Parquet log, beside reading their columns and nothing else.
func BenchmarkFleet(b *testing.B) {
	const events = 2_000_000
	path := filepath.Join(b.TempDir(), "fleet.parquet")
	must(b, folder.WriteFile(path, func(w io.Writer) error {
		return synth.Write(b.Context(), w, "parquet", "fleet", synth.Options{Events: events})
	}))
	log, err := eventlog.Open(b.Context(), []string{path}, eventlog.Options{})
	must(b, err)
	run := func(name string, work func(dir string) error) {
		b.Run(name, func(b *testing.B) {
			for dir := b.TempDir(); b.Loop(); {
				must(b, work(dir))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/events, "ns/event")
		})
	}

	run("scan", func(string) error {
		_, err := log.Scan(b.Context(), []eventlog.Column{
			{Name: "event_time", Kind: eventlog.Time}, {Name: "arrival_time", Kind: eventlog.Time},
			{Name: "device", Kind: eventlog.Text}, {Name: "temperature", Kind: eventlog.Number},
		}, func(*eventlog.Batch) error { return nil })
		return err
	})
	for _, spec := range []string{"tumbling:1m", "tumbling:1h", "sliding:5m/1m", "session:15s"} {
		window, err := policies.ParseWindow(spec)
		must(b, err)
		run(spec, func(dir string) error {
			_, err := stream.Replay(b.Context(), log, onFleet(policies.Job{Window: window, Watermark: time.Minute}, dir))
			return err
		})
	}
}

func onFleet(job policies.Job, dir string) stream.Options {
	job.EventTime, job.ArrivalTime, job.Key, job.Value = "event_time", "arrival_time", "device", "temperature"
	return stream.Options{Job: job, Dir: dir}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
