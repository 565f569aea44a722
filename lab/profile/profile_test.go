package profile_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/profile"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

func Example() {
	ctx := context.Background()
	events, err := eventlog.Open(ctx, []string{"-"}, eventlog.Options{Stdin: strings.NewReader(`sent,received
2026-01-01T00:00:10Z,2026-01-01T00:00:11Z
2026-01-01T00:00:12Z,2026-01-01T00:00:22Z
2026-01-01T00:00:20Z,2026-01-01T00:00:21Z
`)})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = events.Close() }()
	p, _, err := profile.Run(ctx, events, profile.Options{Columns: policies.Columns{EventTime: "sent", ArrivalTime: "received"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d out of order, by up to %v s\n", p.Whole().OutOfOrder, p.Whole().Disorder.Max)
	// Output: 1 out of order, by up to 8 s
}

func run(t *testing.T, path string, o profile.Options) *results.Profile {
	t.Helper()
	events, err := eventlog.Open(t.Context(), []string{path}, eventlog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = events.Close() }()
	p, _, err := profile.Run(t.Context(), events, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func writeCSV(t *testing.T, header []string, rows [][]string) string {
	t.Helper()
	var b strings.Builder
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := csv.NewWriter(&b).WriteAll(append([][]string{header}, rows...)); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(b.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheOrderOfRowsDoesNotMatter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var rows [][]string
	for i := range 6000 {
		arrival, device := 1_700_000_000_000+int64(i)*100, r.IntN(5)
		time := arrival - int64(300*r.ExpFloat64()) - int64(device/4)*60_000
		rows = append(rows, []string{fmt.Sprint(time), fmt.Sprint(arrival), fmt.Sprint("d", device), []string{"wifi", ""}[device%2]})
	}
	header, o := []string{"t", "a", "device", "link"}, profile.Options{Columns: policies.Columns{EventTime: "t", ArrivalTime: "a", Key: "device"}, By: "link", FixClocks: true}
	want := run(t, writeCSV(t, header, rows), o)
	if len(want.Clocks) != 1 || math.Abs(want.Clocks[0].Offset-60) > 0.1 || want.Whole().Lag.Max > 5 || want.Groups[0].Name != "(none)" {
		t.Errorf("the clocks are %+v, and the groups %+v", want.Clocks, want.Groups)
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(a[2], b[2]) })
	got := run(t, writeCSV(t, header, rows), o)
	got.Settings.Source = want.Settings.Source
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("a log written device by device differs:\n%s", diff)
	}
}

func TestKnownValuesOfRealLogs(t *testing.T) {
	const day = 86400
	type figures struct {
		Events, Negative, OutOfOrder int64
		Lags                         map[string]float64
		Causes                       []string
	}
	for name, c := range map[string]struct {
		o    profile.Options
		want figures
	}{
		"umts-phones.csv": {profile.Options{Columns: policies.Columns{EventTime: "S.Client.Detection.Time", ArrivalTime: "S.Message.received.time.ms", Key: "S.Device.ID"}},
			figures{9600, 0, 1544, map[string]float64{"mean": 0.1238479, "p50": 0.107, "p95": 0.264, "max": 4.673}, []string{"bursts"}}},
		"seismic": {profile.Options{Columns: policies.Columns{EventTime: "device_t", ArrivalTime: "cloud_t", Key: "device_id"}},
			figures{7331, 5044, 4331, nil, []string{"wrong_clocks", "negative_lags"}}},
		"lorawan.ndjson.gz": {profile.Options{Columns: policies.Columns{EventTime: "reported_at", ArrivalTime: "_timestamp", Key: "dev_eui"}},
			figures{8110, 0, 0, map[string]float64{"p50": 0.471, "max": 12.691}, []string{"outage"}}},
		"dengue.csv": {profile.Options{Columns: policies.Columns{EventTime: "onset_week", ArrivalTime: "report_week"}},
			figures{52987, 0, 21448, map[string]float64{"p50": 7 * day, "p99": 42 * day, "max": 182 * day}, nil}},
	} {
		p := run(t, testenv.Shared(t, "arrivals", name), c.o)
		g := p.Whole()
		got := figures{Events: g.Events, Negative: g.Negative, OutOfOrder: g.OutOfOrder}
		if c.want.Lags != nil {
			got.Lags = map[string]float64{}
		}
		for name := range c.want.Lags {
			got.Lags[name] = math.Round(1e7*map[string]float64{"mean": g.Lag.Mean, "p50": g.Lag.P50, "p95": g.Lag.P95, "p99": g.Lag.P99, "max": g.Lag.Max}[name]) / 1e7
		}
		for _, w := range p.Doubts {
			got.Causes = append(got.Causes, w.Code)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if name == "dengue.csv" && g.Grace.Seconds != 4173120 { // 42 d × 1.15
			t.Errorf("the grace is %+v", g.Grace)
		}
		if name == "seismic" && (p.Clocks[0].Key != "015" || int(p.Clocks[0].Offset) != 1948 || p.Clocks[1].Key != "012" || int(p.Clocks[1].Offset) != 1816 || math.Abs(p.Clocks[2].Offset) > 0.5) {
			t.Errorf("the clocks are %+v", p.Clocks)
		}
	}
}

func TestAdviceFromHalfOfARealLogHoldsForTheRest(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "arrivals", "umts-phones.csv"))
	if err != nil {
		t.Fatal(err)
	}
	r := csv.NewReader(strings.NewReader(string(data)))
	r.Comma = ';'
	rows, err := r.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	o := profile.Options{Columns: policies.Columns{EventTime: "S.Client.Detection.Time", ArrivalTime: "S.Message.received.time.ms"}, Rule: profile.Rule{Percentile: 99, Margin: 1.15}}
	o.Against = run(t, writeCSV(t, rows[0], rows[1:4801]), o)
	drift := run(t, writeCSV(t, rows[0], rows[4801:]), o).Drift
	g := drift.Groups[0]
	t.Logf("grace %v s; %.0f late predicted, %.0f really, of 4,800", g.Grace, g.PredictedLateShare*4800, g.LateShare*4800)
	if math.Round(g.PredictedLateShare*4800) != 42 || math.Round(g.LateShare*4800) != 5 || !drift.Holds {
		t.Errorf("got %+v", g)
	}
}

func TestTheWatermarkIsTunes(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	var rows [][]string
	for i := range int64(3000) {
		arrival := 1_700_000_000_000 + i*1000 + r.Int64N(1000)
		rows = append(rows, []string{fmt.Sprint(arrival - int64(2000*r.ExpFloat64())), fmt.Sprint(arrival)})
	}
	rows[100][0] = "1701209600000" // 14 days ahead
	path := writeCSV(t, []string{"t", "a"}, rows)
	w := run(t, path, profile.Options{Columns: policies.Columns{EventTime: "t", ArrivalTime: "a"}}).Watermark()
	if w.Seconds > 20 || w.MaxAheadS == 0 || w.Covered < 0.99 {
		t.Errorf("got %+v", w)
	}
	events, err := eventlog.Open(t.Context(), []string{path}, eventlog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = events.Close() }()
	for _, size := range []time.Duration{time.Millisecond, time.Second, time.Minute} {
		replayed, err := stream.Replay(t.Context(), events, stream.Options{Job: policies.Job{
			Engine: "flink", Columns: policies.Columns{EventTime: "t", ArrivalTime: "a"}, Window: policies.Window{Size: size},
			Watermark: span.FromSeconds(w.Seconds), MaxAhead: span.FromSeconds(w.MaxAheadS),
		}})
		if err != nil {
			t.Fatal(err)
		}
		if lost := replayed.Jobs[0].LostShare; lost > w.LostShare || lost > 0.01 {
			t.Errorf("windows of %v lose %v, where %v was promised", size, lost, w.LostShare)
		}
	}
}

func TestProfilesOfEachReleaseStillHold(t *testing.T) {
	for name, watermark := range map[string]float64{"release-0.1.json": 5, "release-0.2.json": 5, "release-0.3.json": 3} {
		saved, err := profile.Load(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		p := run(t, filepath.Join("testdata", "log.csv"), profile.Options{Columns: policies.Columns{EventTime: saved.Settings.EventTime, ArrivalTime: saved.Settings.ArrivalTime}, By: saved.Settings.By, Against: saved})
		if d := p.Drift; !d.Holds || len(d.Groups) != 2 || d.Groups[0].Grace != 16.1 || d.Watermarks[0].Grace != watermark || len(saved.Doubts) == 0 {
			t.Errorf("%s has the doubts %v, and gives %+v", name, saved.Doubts, d)
		}
	}
}
