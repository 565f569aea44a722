package profile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/profile"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/policies"
)

// BenchmarkParquet profiles a log that is long enough for percentiles to come from histograms.
func BenchmarkParquet(b *testing.B) {
	const events = 12_000_000
	path := filepath.Join(b.TempDir(), "cards.parquet")
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	if err := synth.Write(b.Context(), f, "parquet", "cards", synth.Options{Events: events}); err != nil || f.Close() != nil {
		b.Fatal("writing the log: ", err)
	}
	log, err := eventlog.Open(b.Context(), []string{path}, eventlog.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, _, err := profile.Run(b.Context(), log, profile.Options{Columns: policies.Columns{EventTime: "event_time", ArrivalTime: "arrival_time"}, By: "terminal"}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*events), "ns/event")
}
