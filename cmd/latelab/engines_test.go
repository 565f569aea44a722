package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/results/settings"
)

// An engineCase is a job, and the kind of log that it is run on.
type engineCase struct {
	engine, flags string
	times         timeSpelling
	key           []string // nil for the awkward one; empty for none
	pace          time.Duration
	keys          int  // distinct values of the key
	partitions    int  // that all speak in every burst
	silence       bool // a second partition speaks only at the start
	oneByOne      bool // each burst is one event
}

func (c engineCase) joins() bool { return strings.Contains(c.flags, "--join") }

func engineCases() map[string]engineCase {
	const london, kolkata, days = "Europe/London", "Asia/Kolkata", 12 * time.Hour
	const join = "--join right.csv --between=-20s,40s --right-watermark 30s"
	odd, both := "sent `at`.\"utc\"", []string{awkwardKey, "group"}
	ms, dedup := epochs("row_time", time.Millisecond), "--dedup group"
	return map[string]engineCase{
		"flink tumbling":         {engine: "flink", flags: "--window tumbling:1m", times: instants(odd), partitions: 3},
		"flink without timer":    {engine: "flink", flags: "--window tumbling:1m --watermark-interval 0", times: ms, key: []string{}, oneByOne: true},
		"flink idle":             {engine: "flink", flags: "--window tumbling:1m+15s --idle 1200ms", times: epochs("t", time.Second), silence: true},
		"flink hopping":          {engine: "flink", flags: "--window sliding:200s/100s+10s --watermark-interval 50ms", times: epochs("t", time.Microsecond), key: both, pace: time.Minute},
		"flink lateness":         {engine: "flink", flags: "--window tumbling:1m --lateness 20s", times: epochs("t", time.Nanosecond)},
		"flink sessions":         {engine: "flink", flags: "--window session:20s --time-zone " + london, times: localTimes("select", london), keys: 12},
		"flink days":             {engine: "flink", flags: "--window tumbling:1d --time-zone " + kolkata, times: datesAndTimes(kolkata), pace: days},
		"flink join":             {engine: "flink", flags: join, times: instants(odd), key: both},
		"flink-sql summer time":  {engine: "flink-sql", flags: "--window tumbling:1d --time-zone " + london, times: localTimes(odd, london), pace: days},
		"flink-sql two days":     {engine: "flink-sql", flags: "--window sliding:2d/1d --time-zone " + london, times: instants("sent `at`"), pace: days},
		"flink-sql shifts":       {engine: "flink-sql", flags: "--window tumbling:1d+6h", times: instants(odd), pace: days},
		"flink-sql join":         {engine: "flink-sql", flags: join, times: instants(odd)},
		"flink-sql left join":    {engine: "flink-sql", flags: join + " --join-kind left", times: ms, keys: 12},
		"flink-sql dedup":        {engine: "flink-sql", flags: dedup, times: instants("sent"), keys: 40},
		"spark tumbling":         {engine: "spark", flags: "--window tumbling:1m", times: instants(odd), key: both},
		"spark hopping":          {engine: "spark", flags: "--window sliding:1m/20s+5s", times: epochs("t", time.Second), key: []string{}},
		"spark sessions":         {engine: "spark", flags: "--window session:20s", times: epochs("t", time.Nanosecond), keys: 12},
		"spark days":             {engine: "spark", flags: "--window tumbling:1d --time-zone " + kolkata, times: datesAndTimes(kolkata), pace: days},
		"spark updates":          {engine: "spark", flags: "--window tumbling:30s --emit updates --time-zone " + london, times: localTimes("select", london)},
		"spark join":             {engine: "spark", flags: join, times: instants(odd), key: both},
		"spark left join":        {engine: "spark", flags: join + " --join-kind left", times: epochs("t", time.Microsecond), keys: 12},
		"spark dedup":            {engine: "spark", flags: dedup, times: ms, keys: 40},
		"spark dedup with times": {engine: "spark", flags: dedup + " --dedup sent.at", times: instants("sent.at")},
	}
}

// arguments returns what tune and replay are both given.
func (c engineCase) arguments() []string {
	args := append(strings.Fields(c.flags), "left.csv", "--engine", c.engine, "--event-time", c.times.flag(), "--arrival-time", "got")
	keyFlag := "--key"
	if strings.Contains(c.flags, "--dedup") {
		keyFlag = "--dedup"
	}
	if c.key == nil {
		c.key = []string{awkwardKey}
	}
	for _, column := range c.key {
		args = append(args, keyFlag, column)
	}
	if c.partitions > 0 || c.silence {
		args = append(args, "--partition", "part")
	}
	if c.engine == "spark" {
		return append(args, "--trigger", "1s")
	}
	if !strings.Contains(c.flags, "--watermark-interval") {
		args = append(args, "--watermark-interval", "200ms")
	}
	return args
}

// An engineRun is one API's code for a case. It is saved as case.json for a harness.
type engineRun struct {
	engineLog
	API, Code string
	Class     string // into which DataStream code is compiled
	Joins     bool

	name, dir string
	want      []string
}

// TestSettingsOnRealEngines runs the code that tune prints, unedited, on Flink and
// Spark. They must send what replay sends, with a watermark that loses events.
func TestSettingsOnRealEngines(t *testing.T) {
	t.Run("Flink", func(t *testing.T) {
		jars, classes := testenv.Flink(t), t.TempDir()
		runs := engineRuns(t, "flink")
		compileFlinkJobs(t, jars, classes, runs)
		checkEngineRuns(t, runs, "java", "-Xmx1500m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.io.tmpdir="+t.TempDir(),
			"-cp", classes+string(filepath.ListSeparator)+jars, "FlinkHarness")
	})
	t.Run("Spark", func(t *testing.T) {
		python := testenv.PySpark(t)
		checkEngineRuns(t, engineRuns(t, "spark"), python, filepath.Join(testenv.Root(t), "cmd/latelab/testdata/engines/spark_harness.py"))
	})
}

func engineRuns(t *testing.T, engine string) (runs []engineRun) {
	cases := engineCases()
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		c := cases[name]
		if !strings.HasPrefix(c.engine, engine) {
			continue
		}
		c.pace, c.keys = cmp.Or(c.pace, 40*time.Second), cmp.Or(c.keys, 3)
		log, dir := newEngineLog(c), t.TempDir()
		log.save(t, dir)
		settings, watermark := tuned(t, dir, c)
		want := replayed(t, dir, c, watermark)
		for _, s := range settings {
			if s.API == "Flink SQL" && strings.Contains(c.flags, "--lateness") {
				continue // SQL has none, as its text says
			}
			run := engineRun{log, s.API, s.Code, fmt.Sprint("Job", len(runs)), c.joins(), name + ", in " + s.API, t.TempDir(), want}
			content, err := json.Marshal(run)
			if err != nil {
				t.Fatal(err)
			}
			writeFile(t, filepath.Join(run.dir, "case.json"), string(content))
			runs = append(runs, run)
		}
	}
	return runs
}

func latelabOutput(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("latelab", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", args, err, out, &stderr)
	}
	return out
}

// tuned returns the settings that tune prints, and their watermark.
func tuned(t *testing.T, dir string, c engineCase) (codes []settings.Code, watermark string) {
	budget := "20%"
	if strings.Contains(c.flags, "--window") {
		budget = "4%" // or no delay at all would do
	}
	var answer struct {
		Deploy struct {
			WatermarkS float64 `json:"watermark_s"`
		}
		Settings []settings.Code `json:"settings"`
	}
	if err := json.Unmarshal(latelabOutput(t, dir, append([]string{"tune", "--max-lost", budget, "--json"}, c.arguments()...)...), &answer); err != nil || answer.Settings == nil {
		t.Fatalf("%s: no settings: %v", c.flags, err)
	}
	return answer.Settings, fmt.Sprint(answer.Deploy.WatermarkS, "s")
}

// replayed returns what replay sends, in the harnesses' words.
func replayed(t *testing.T, dir string, c engineCase, watermark string) []string {
	table, columns := "windows.csv", []string{"start", "count"}
	if c.joins() {
		table, columns = "pairs.csv", []string{"left_row", "right_row"}
	} else if strings.Contains(c.flags, "--dedup") {
		table, columns = "sent.csv", []string{"row"}
	}
	sent := func(watermark string) (lines []string) {
		latelabOutput(t, dir, append([]string{"replay", "--watermark", watermark, "--out", "out"}, c.arguments()...)...)
		content, _ := os.ReadFile(filepath.Join(dir, "out", table))
		records, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
		if err != nil || len(records) < 2 {
			t.Fatalf("%s: %s has no rows: %v", c.flags, table, err)
		}
		for _, record := range records[1:] {
			var cells []string
			for _, name := range columns {
				cell := record[slices.Index(records[0], name)]
				if start, err := time.Parse(time.RFC3339, cell); err == nil {
					cell = strconv.FormatInt(start.UnixMilli(), 10)
				}
				cells = append(cells, cell)
			}
			lines = append(lines, strings.Join(cells, " "))
		}
		return slices.Sorted(slices.Values(lines))
	}
	lines := sent(watermark)
	if slices.Equal(lines, sent((20 * c.pace).String())) {
		t.Errorf("%s on %s proves nothing, as a watermark of %s loses nothing", c.flags, c.engine, watermark)
	}
	return lines
}

func compileFlinkJobs(t *testing.T, jars, classes string, runs []engineRun) {
	sources, _ := filepath.Glob("testdata/engines/*.java")
	job := template.Must(template.ParseFiles("testdata/engines/Job.java.tmpl"))
	for _, run := range runs {
		if run.API == "Flink DataStream" {
			var java strings.Builder
			if err := job.Execute(&java, run); err != nil {
				t.Fatal(err)
			}
			sources = append(sources, filepath.Join(run.dir, run.Class+".java"))
			writeFile(t, sources[len(sources)-1], java.String())
		}
	}
	if said, err := exec.Command("javac", append([]string{"-proc:none", "-encoding", "UTF-8", "-d", classes, "-cp", jars}, sources...)...).CombinedOutput(); err != nil {
		t.Fatalf("javac: %v\n%s", err, said)
	}
	services := filepath.Join(classes, "META-INF", "services")
	if err := os.MkdirAll(services, 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(services, "org.apache.flink.table.factories.Factory"), "FeedTable\n")
}

// checkEngineRuns starts a harness once, for all the runs.
func checkEngineRuns(t *testing.T, runs []engineRun, harness string, args ...string) {
	for _, run := range runs {
		args = append(args, run.dir)
	}
	cmd := exec.CommandContext(t.Context(), harness, args...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v", harness, err)
	}
	for _, run := range runs {
		t.Run(run.name, func(t *testing.T) {
			sent, err := os.ReadFile(filepath.Join(run.dir, "sent.txt"))
			if err != nil {
				t.Fatalf("%v. The code was:\n%s", err, run.Code)
			}
			got := strings.Split(strings.TrimSuffix(string(sent), "\n"), "\n")
			if diff := gocmp.Diff(run.want, slices.Sorted(slices.Values(got))); diff != "" {
				t.Errorf("the engine sends other results (-replay +engine):\n%s\nThe code was:\n%s", diff, run.Code)
			}
		})
	}
	if t.Failed() {
		t.Logf("%s said:\n%s", harness, said)
	}
}
