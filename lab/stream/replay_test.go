package stream_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/policies"
)

func ExampleReplay() {
	records, err := synth.Records("fleet", synth.Options{Events: 20_000})
	if err != nil {
		log.Fatal(err)
	}
	fleet, err := eventlog.FromRecords("fleet", records, eventlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	replay, err := stream.Replay(context.Background(), fleet, stream.Options{Job: policies.Job{
		Engine: "flink", Window: policies.Window{Size: time.Minute}, Watermark: time.Hour,
		Columns: policies.Columns{EventTime: "event_time", ArrivalTime: "arrival_time", Key: "device"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(replay.Jobs[0].OutOf, "events,", replay.Jobs[0].Lost, "dropped")
	// Output: 20000 events, 0 dropped
}

func openLines(t *testing.T, o eventlog.Options, lines []string) *eventlog.Log {
	path := filepath.Join(t.TempDir(), "log.csv")
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o666))
	l, err := eventlog.Open(t.Context(), []string{path}, o)
	must(t, err)
	return l
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// readings returns the rows of a log in order of arrival, over several batches.
func readings() []string {
	r := rand.New(rand.NewPCG(1, 2))
	rows := make([]string, 30_000)
	for i := range rows {
		rows[i] = fmt.Sprintf("%d,%d,d%d,%d,%d", 1_700_000_000+i-r.IntN(200), 1_700_000_000+i, r.IntN(9), r.IntN(99), i)
	}
	return rows
}

const header = "event_time,arrival_time,device,temperature,note"

var minutes = policies.Job{Window: policies.Window{Size: time.Minute}, Lateness: time.Minute}

func TestOrderOfTheFileMakesNoDifference(t *testing.T) {
	rows := readings()
	last := len(rows) - 1
	var windows []string
	for _, rows := range [][]string{rows, slices.Concat(rows[:9], rows[10:], rows[9:10]), slices.Concat(rows[last:], rows[:last])} {
		dir := t.TempDir()
		out, err := stream.Replay(t.Context(), openLines(t, eventlog.Options{}, append([]string{header}, rows...)), onFleet(minutes, dir))
		must(t, err)
		if dropped := out.Jobs[0].Windows.Fates[policies.Discarded]; dropped == 0 || int64(strings.Count(read(t, dir, "late.csv"), "\n")) != dropped+1 {
			t.Errorf("late.csv does not list the %d dropped events", dropped)
		}
		windows = append(windows, read(t, dir, "windows.csv"))
	}
	if len(slices.Compact(windows)) != 1 {
		t.Error("sorting changed the windows")
	}
}

func TestTextLateInACarriedColumnCostsNoRow(t *testing.T) {
	rows := append(readings(), "1700000000,1700040000,d1,5,reboot", "1700000000,1700040000,d1,warm,1")
	if _, err := stream.Replay(t.Context(), openLines(t, eventlog.Options{}, append([]string{header}, rows...)), onFleet(minutes, t.TempDir())); err == nil || !strings.Contains(err.Error(), "warm") {
		t.Errorf("got %v, want an error about the value", err)
	}
	dir := t.TempDir()
	out, err := stream.Replay(t.Context(), openLines(t, eventlog.Options{AllowBadRows: true}, append([]string{header}, rows...)), onFleet(minutes, dir))
	must(t, err)
	if out.Unreadable != 1 || !strings.Contains(read(t, dir, "late.csv"), ",reboot,30000,") || !strings.Contains(read(t, dir, "rejects_unreadable.csv"), "warm") {
		t.Errorf("%d rows were unreadable, or the files lack their rows", out.Unreadable)
	}
}

func TestCancellingStopsAReplay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o := onFleet(minutes, "")
	o.Progress = func(string, int64, int64) { cancel() }
	if _, err := stream.Replay(ctx, openLines(t, eventlog.Options{}, append([]string{header}, readings()...)), o); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSlidingWindowsHoldFiveTimesTheState(t *testing.T) {
	records, err := synth.Records("fleet", synth.Options{Events: 30_000})
	must(t, err)
	fleet, err := eventlog.FromRecords("fleet", records, eventlog.Options{})
	must(t, err)
	state := func(w policies.Window) float64 {
		out, err := stream.Replay(t.Context(), fleet, onFleet(policies.Job{Window: w}, ""))
		must(t, err)
		return float64(out.Jobs[0].PeakState)
	}
	if ratio := state(policies.Window{Size: 5 * time.Minute, Slide: time.Minute}) / state(policies.Window{Size: time.Minute}); ratio < 4.5 || ratio > 5.5 {
		t.Errorf("sliding windows hold %.2f times the state", ratio)
	}
}

func TestSettingsBendOnlyAmongSeveralEngines(t *testing.T) {
	given := map[string]string{"engine": "flink,spark,kafka", "watermark": "1m,1m", "lateness": "1s", "trigger": "1s", "idle": "1h"}
	c, err := stream.Configure("", given)
	must(t, err)
	var got []string
	for _, j := range c.Compare {
		got = append(got, fmt.Sprint(j.Engine, " ", j.Watermark, j.Lateness, j.Idle, j.Trigger))
	}
	if want := []string{"flink 1m0s 1s 1h0m0s 0s", "spark 1m1s 0s 0s 1s", "kafka 0s 1m1s 0s 0s"}; !slices.Equal(got, want) || len(c.Notes) != 4 {
		t.Errorf("got %q with notes %q, want %q", got, c.Notes, want)
	}
	if _, err := stream.Configure("", map[string]string{"engine": "spark,kafka", "idle": "1h"}); err == nil {
		t.Error("an idle timeout that neither engine has was accepted")
	}
}
