package workbench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab/stream/excerpt" //nolint:depguard // the page is tested on the real replayer
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

const epoch = 1_728_000_000 // a midnight

func openCSV(ctx context.Context, csv string, job policies.Job) (Replayer, error) {
	return excerpt.OfCSV(ctx, csv, job)
}

// logOf opens a log whose times are in the columns t and a.
func logOf(t *testing.T, csv string, job policies.Job) *Log {
	t.Helper()
	job.EventTime, job.ArrivalTime = "t", "a"
	log, err := openCSV(t.Context(), csv, job)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(log.Close)
	return &Log{Replayer: log, Paths: []string{"log.csv"}}
}

// rows writes a log of event times and arrivals in seconds, each with a number in the column p.
func rows(events ...[3]float64) string {
	csv := "t,a,p\n"
	for _, e := range events {
		csv += fmt.Sprintf("%.6f,%.6f,%v\n", epoch+e[0], epoch+e[1], e[2])
	}
	return csv
}

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	err := Serve(ctx, 0, nil, openCSV, func(address string) {
		fmt.Println(strings.HasPrefix(address, "http://127.0.0.1:"))
		stop() // a program would wait for Ctrl-C
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: true
}

// start serves a workbench on loopback until the test ends, and returns its address.
func start(t *testing.T, log *Log) string {
	t.Helper()
	address, done := make(chan string, 1), make(chan error, 1)
	go func() { done <- Serve(t.Context(), 0, log, openCSV, func(a string) { address <- a }) }()
	select {
	case a := <-address:
		t.Cleanup(func() {
			if err := <-done; err != nil {
				t.Error(err)
			}
		})
		return a
	case err := <-done:
		t.Fatal(err)
		return ""
	}
}

func send(t *testing.T, method, address, body string, header map[string]string) (*http.Response, []byte) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range header {
		r.Header.Set(name, value)
	}
	r.Host = header["Host"]
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return response, data
}

func TestGuards(t *testing.T) {
	address := start(t, nil)
	type header = map[string]string
	for name, c := range map[string]struct {
		method, path, body string
		header             header
		want               int
	}{
		"the page":           {"GET", "", "", nil, 200},
		"its head":           {"HEAD", "", "", nil, 200},
		"through a tunnel":   {"GET", "", "", header{"Host": "localhost:9000"}, 200},
		"from a link":        {"GET", "", "", header{"Sec-Fetch-Site": "cross-site"}, 200},
		"a foreign host":     {"GET", "api/scenarios", "", header{"Host": "example.test"}, 403},
		"a look-alike host":  {"GET", "", "", header{"Host": "localhost.example.test"}, 403},
		"a foreign origin":   {"GET", "api/scenarios", "", header{"Origin": "http://example.test"}, 403},
		"another site":       {"GET", "api/scenarios", "", header{"Sec-Fetch-Site": "cross-site"}, 403},
		"another local port": {"GET", "api/scenarios", "", header{"Sec-Fetch-Site": "same-site"}, 403},
		"a post":             {"POST", "api/trace", "", nil, 405},
		"a body":             {"GET", "api/scenarios", "x", nil, 413},
		"a long address":     {"GET", "api/trace?scenario=factory&size=" + strings.Repeat("1", maxRequestBytes), "", nil, 414},
		"long headers":       {"GET", "", "", header{"X-Long": strings.Repeat("x", 40<<10)}, 431},
		"a file on disk":     {"GET", "workbench.go", "", nil, 404},
		"a path upwards":     {"GET", "../workbench/workbench.go", "", nil, 404},
		"the assets' folder": {"GET", "assets/", "", nil, 404},
		"no such scenario":   {"GET", "api/trace?scenario=log", "", nil, 404},
	} {
		response, _ := send(t, c.method, address+c.path, c.body, c.header)
		if response.StatusCode != c.want || c.want == 200 && !strings.HasPrefix(response.Header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: status %d, want %d; headers %v", name, response.StatusCode, c.want, response.Header)
		}
	}
}

func ask(t *testing.T, address, query string) (answer reply) {
	t.Helper()
	if _, data := send(t, "GET", address+"api/trace?"+query, "", nil); json.Unmarshal(data, &answer) != nil {
		t.Fatalf("%s: %s", query, data)
	}
	return answer
}

func TestScenariosDoWhatTheirHintsSay(t *testing.T) {
	address := start(t, nil)
	for query, want := range map[string]string{
		"factory":                     "1 dropped",
		"factory&lateness=10s":        "1 late but accepted",
		"factory&watermark=15s":       "",
		"gateway":                     "6 late but accepted, 7 dropped",
		"gateway&watermark=40s":       "",
		"outage":                      "3 late but accepted, 7 dropped",
		"outage&lateness=1m":          "10 late but accepted",
		"clock":                       "2 late but accepted, 11 dropped",
		"clock&max-ahead=10s":         "1 set aside",
		"partition":                   "",
		"partition&idle=20s":          "1 dropped",
		"partition&engine=spark":      "1 dropped",
		"restart":                     "8 dropped",
		"restart&watermark-at=source": "",
	} {
		var got []string
		for _, c := range ask(t, address, "scenario="+query).Trace.Fates[1:] {
			if c.Events > 0 {
				got = append(got, fmt.Sprint(c.Events, " ", c.Fate))
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
}

func TestAWindowsLifeAndWhatOtherSettingsWouldLose(t *testing.T) {
	address := start(t, nil)
	trace := ask(t, address, "scenario=factory&lateness=20s&watermark=0").Trace
	var states []policies.WindowState
	for _, m := range trace.Windows[0].History {
		states = append(states, m.State)
	}
	if got := fmt.Sprint(slices.Compact(states)); got != "[open fired revised closed]" {
		t.Errorf("the first window was %s", got)
	}
	var offered menu
	if _, data := send(t, "GET", address+"api/scenarios", "", nil); json.Unmarshal(data, &offered) != nil {
		t.Fatal(string(data))
	}
	for i, stop := range offered.Scenarios[0].Stops { // the packet meets a watermark 12 s past its window's end
		if lost := trace.Sweeps["lateness"][i]; (lost == 1) != (stop.Seconds < 12) {
			t.Errorf("a lateness of %s loses %d", stop.Text, lost)
		}
	}
}

func TestEveryEngineRunsEveryWindow(t *testing.T) {
	address := start(t, nil)
	for _, e := range examples() {
		for _, engine := range policies.Engines() {
			for _, kind := range []string{"tumbling", "sliding", "session"} {
				got := ask(t, address, "lateness=3s&idle=20s&scenario="+e.id+"&engine="+engine+"&kind="+kind)
				if tr := got.Trace; tr == nil || tr.Losses[engine] != tr.Fates[policies.Discarded].Events+tr.Fates[policies.PartlyLost].Events+tr.Fates[policies.SetAside].Events {
					t.Errorf("%s, %s, %s: the steps and the total differ, or %q", e.id, engine, kind, got.Problem)
				}
			}
		}
	}
}

func TestAProblemNamesItsField(t *testing.T) {
	address := start(t, nil)
	for query, want := range map[string][2]string{
		"watermark=soon": {"watermark", "soon"}, "lateness=-1s": {"lateness", "negative"}, "engine=storm": {"engine", "storm"}, "size=0": {"size", "above 0"},
		"kind=sliding&slide=1s": {"slide", "too many to draw"}, "kind=sliding&slide=1m": {"slide", "size comes first"}, "offset=soon": {"offset", "its offset"},
		"down=2020-01-01T00:00:00Z/1m": {"down", "outside the log"}, "kind=session&max-session=1s": {"max-session", "give a longer “Max session”"},
	} {
		if got := ask(t, address, "scenario=factory&"+query); got.Trace != nil || got.Field != want[0] || !strings.Contains(got.Problem, want[1]) {
			t.Errorf("%s: %q at %q, want %q", query, got.Problem, got.Field, want)
		}
	}
}

func TestOnlyControlsThatApplyAreShownAndRead(t *testing.T) {
	address := start(t, nil)
	for query, want := range map[string]string{
		"factory&idle=soon&trigger=soon&slide=soon": "watermark lateness max-ahead emit backfill cold-start down",
		"factory&kind=session&offset=soon":          "watermark lateness max-ahead emit max-session backfill cold-start down",
		"partition&engine=flink&tasks=soon":         "watermark lateness idle max-ahead emit watermark-interval parallelism watermark-at backfill cold-start down",
		"partition&engine=kafka&cold-start=true":    "watermark lateness max-ahead emit tasks backfill cold-start down record-bytes read-rate",
		"partition&engine=spark":                    "watermark lateness max-ahead emit trigger max-offsets backfill cold-start down",
	} {
		got := ask(t, address, "scenario="+query)
		shown := slices.DeleteFunc(adjustable(new(policies.Job)).Names(), func(name string) bool { return slices.Contains(got.Hidden, name) })
		if strings.Join(shown, " ") != want || got.Problem != "" {
			t.Errorf("%s shows %v, with the problem %q", query, shown, got.Problem)
		}
	}
}

func TestSessionsMayBeDaysApart(t *testing.T) {
	const week = 7 * 86400
	got := ask(t, start(t, logOf(t, rows([3]float64{0, week}, [3]float64{week, 9 * week}), policies.Job{})), "scenario=log&kind=session")
	if got.Trace == nil || !strings.HasSuffix(got.Trace.Command, "--max-session 0") {
		t.Errorf("got %+v", got)
	}
}

func TestSparkTakesTheLogsBatches(t *testing.T) {
	csv := rows([3]float64{100, 1}, [3]float64{101, 2}, [3]float64{102, 3}, [3]float64{1, 4})
	for batch, want := range map[string]int64{"": 1, "p": 0} { // in one batch, no event meets a watermark
		log := logOf(t, csv, policies.Job{Engine: "spark", Columns: policies.Columns{Batch: batch}})
		if got := ask(t, start(t, log), "scenario=log").Trace.Losses; got["spark"] != want || got["flink"] != 1 {
			t.Errorf("batch %q: %v", batch, got)
		}
	}
}

func TestRemarksSayWhatTheTotalsDoNot(t *testing.T) {
	address := start(t, logOf(t, rows([3]float64{100, 0}, [3]float64{101, 1}, [3]float64{102, 2}, [3]float64{103, 3}), policies.Job{}))
	for query, want := range map[string]string{
		"factory&watermark=15s": "",
		"partition":             "held_back",
		"partition&idle=20s":    "first_loss held_back",
		"log&size=1s":           "negative_delay",
		"restart&parallelism=":  "first_loss stop parallelism",
	} {
		var codes []string
		for _, r := range ask(t, address, "scenario="+query).Trace.Remarks {
			codes = append(codes, r.Code)
		}
		if got := strings.Join(codes, " "); got != want {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
}

func TestStallsAreRemarkedOn(t *testing.T) {
	log := logOf(t, rows([3]float64{10, 10, 1}, [3]float64{10, 10}, [3]float64{90, 90}), policies.Job{Columns: policies.Columns{Partition: "p"}})
	if remarks := fmt.Sprint(ask(t, start(t, log), "scenario=log&engine=flink&size=1s").Trace.Remarks); !strings.Contains(remarks, "1 result had stalled when the events ended, and the oldest had waited 79 s") {
		t.Error(remarks)
	}
}

func TestInequalitiesAreExact(t *testing.T) {
	address := start(t, logOf(t, rows([3]float64{1, 2}, [3]float64{0.9995, 3}), policies.Job{}))
	for query, want := range map[string]string{
		"engine=flink&size=1s&lateness=1815s": "event time 00:00:00.999 ≤ watermark 00:00:00.999, but watermark 00:00:00.999 < window end 00:00:01 − 1 ms + lateness 30 min 15 s",
		"watermark=5s":                        "event time 00:00:00.9995 ≥ watermark 2024-10-03 23:59:56",
		"engine=spark":                        "there is no watermark yet",
	} {
		if got := ask(t, address, "scenario=log&"+query).Trace.Steps[1].Reason; got != want {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
}

func TestLabelsKeepWhatTellsThemApart(t *testing.T) {
	log := &results.Excerpt{Log: "data/quakes", Events: []results.ExcerptEvent{
		{Label: "data/quakes/mx/device=012/2018/02/35.jsonl line 3"}, {Label: "data/quakes/mx/device=015/2018/02/35.jsonl line 3"},
	}}
	if got := fmt.Sprint(shortLabels(log)); got != "[device=012/…/35.jsonl line 3 device=015/…/35.jsonl line 3]" {
		t.Error(got)
	}
}

func TestOddLogsAreShown(t *testing.T) {
	for _, csv := range []string{rows([3]float64{}), rows(make([][3]float64, MaxEvents)...), "t,a\n0001-01-02,2025-01-01\n9999-12-31,2025-01-02\n2025-01-01,2025-01-03\n"} {
		if got := ask(t, start(t, logOf(t, csv, policies.Job{})), "scenario=log"); got.Trace == nil || len(got.Trace.Steps) != strings.Count(csv, "\n") {
			t.Errorf("%.40q: %q", csv, got.Problem)
		}
	}
}
