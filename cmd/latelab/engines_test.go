package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/internal/testenv/broker"
	"github.com/latelab/latelab/results"
	"github.com/latelab/latelab/results/settings"
)

// An engineCase is a job, and the kind of log that it is run on.
type engineCase struct {
	name string
	// flags have ~ for a space within one. KEY is the awkward key.
	flags      string
	times      timeSpelling
	pace       time.Duration
	keys       int // distinct values of the key
	partitions int
	api        int // the place of the code among those that tune gives
}

func (c engineCase) has(flag string) bool { return strings.Contains(c.flags, flag) }

func (c engineCase) sides() []string {
	if c.has("--join ") {
		return []string{"left", "right"}
	}
	return []string{"left"}
}

// These keep the rows of kind sale, and between them have each operator that is translated.
const (
	aSale     = `headers.kind~!=~"test"&&(payload.note==nil||payload.note>"z")&&payload.amount*2-1~in~1..99&&not(payload.amount%10/2>=4.5)`
	notRefund = `upper(payload.KIND)~in~["SALE","it's"]&&(payload.kind~startsWith~"sa"~or~payload.kind~contains~"\\")&&payload.kind~endsWith~"le"&&abs(payload.note??-1)==1`
	guards    = " --where " + aSale + " --filter " + notRefund + " --sent-time payload.sent --max-ahead 1h"

	london, kolkata, days = "Europe/London", "Asia/Kolkata", 12 * time.Hour

	minutes = "--key KEY --window tumbling:1m"
	byGroup = " --window tumbling:30s --group-by payload.shop.group"
	join    = "--key KEY --join right.jsonl --between=-20s,40s"
	dedup   = "--dedup KEY --dedup payload.amount"
	byClock = " --arrival-time received --max-ahead 1h"
	withIDs = " --where payload.id>=0" // for SQL, which declares only the fields that it reads
)

func dataStreamCases() []engineCase {
	return []engineCase{
		{name: "guards", flags: minutes + guards},
		{name: "after the source", flags: "--key key --window sliding:200s/100s+10s --watermark-at after --parallelism 3", times: instants(), partitions: 3, keys: 6, pace: time.Minute},
		{name: "idle", flags: "--window tumbling:1m+15s --idle 1s --parallelism 1", times: epochs(time.Second), partitions: 2},
		{name: "lateness with no timer", flags: minutes + " --key payload.shop.group --lateness 20s --watermark-interval 0", times: epochs(time.Nanosecond)},
		{name: "sessions", flags: "--key KEY --window session:20s --time-zone " + london, times: localTimes().in(london), keys: 12},
		{name: "days", flags: "--key KEY --window tumbling:1d --event-time payload.at+payload.clock --time-zone " + kolkata, times: datesAndTimes().in(kolkata), pace: days},
		{name: "join", flags: join + " --right-watermark 30s --event-time-zone " + kolkata, times: epochs(time.Microsecond).in(kolkata)},
		{name: "join and windows", flags: join + " --key payload.kind" + byGroup},
		{name: "in SQL", flags: minutes + byClock, api: 1},
	}
}

// sqlCases begins with those that also run on Flink 1.20.
func sqlCases() []engineCase {
	return []engineCase{
		{name: "guards", flags: "--key key --window tumbling:1m --value payload.amount" + guards, times: instants()},
		{name: "summer time", flags: "--key KEY --window sliding:2d/1d --time-zone " + london, times: localTimes().in(london), pace: days},
		{name: "shifts by a wall clock", flags: "--window tumbling:1d+6h --parallelism 2 --event-time-zone " + kolkata, times: epochs(time.Second).in(kolkata), pace: days, partitions: 2},
		{name: "sessions", flags: "--key KEY --key payload.shop.group --window session:20s --watermark-interval 0", times: epochs(time.Nanosecond), keys: 6},
		{name: "left join", flags: join + " --join-kind left --right-where payload.id>=0" + withIDs, keys: 12},
		{name: "join and windows", flags: join + byGroup},
		{name: "dedup", flags: dedup + withIDs, keys: 12},
		{name: "dedup and windows", flags: dedup + byGroup, keys: 12},
	}
}

func sparkCases() []engineCase {
	return []engineCase{
		{name: "guards", flags: "--key key --window sliding:1m/20s+5s --value payload.amount --max-offsets 100" + guards, times: instants()},
		{name: "sessions", flags: "--key KEY --window session:20s --event-time-zone " + kolkata, times: epochs(time.Nanosecond).in(kolkata), keys: 12},
		{name: "updates of days", flags: "--window tumbling:1d --emit updates --event-time payload.at+payload.clock --time-zone " + kolkata, times: datesAndTimes().in(kolkata), pace: days},
		{name: "left join", flags: join + " --join-kind left", times: epochs(time.Second), keys: 12},
		{name: "join and windows", flags: join + byGroup},
		{name: "dedup", flags: dedup + byClock, keys: 40},
		{name: "dedup and windows", flags: "--dedup KEY --dedup payload.at" + byGroup},
	}
}

func streamsCases() []engineCase {
	return []engineCase{
		{name: "guards", flags: minutes + guards, times: instants()},
		{name: "three tasks", flags: minutes + " --key payload.shop.group --tasks 3 --emit final", keys: 6},
		{name: "no key", flags: "--window sliding:1m/20s" + byClock, times: epochs(time.Second)},
		{name: "sessions by its own key", flags: "--key key --window session:20s --emit final", keys: 12, partitions: 3},
		{name: "left join", flags: join + " --join-kind left --tasks 2", keys: 12},
		{name: "join and windows", flags: "--key key --join right.jsonl --between=-20s,40s --emit final" + byGroup},
	}
}

func beamCases() []engineCase {
	return []engineCase{
		{name: "guards", flags: minutes + guards, times: instants()},
		{name: "lateness", flags: "--key key --window sliding:1m/30s+5s --lateness 20s", keys: 12},
		{name: "sessions", flags: "--key KEY --window session:20s", keys: 6},
		{name: "summer time", flags: "--window tumbling:1d --time-zone " + london, times: localTimes().in(london), pace: days},
	}
}

// TestCodeOnRealEngines runs the code that tune prints, unedited, on each engine and a real
// broker. It must send what replay sends, with a watermark that loses events.
func TestCodeOnRealEngines(t *testing.T) {
	b := broker.Start(t)
	t.Run("Flink", func(t *testing.T) {
		h := javaHarness(t, b, "flink", "FlinkHarness")
		t.Run("DataStream", h.runs("flink", dataStreamCases()))
		t.Run("SQL", h.runs("flink-sql", sqlCases()))
		t.Run("journey", h.journey("flink", "--key value.shop.group --watermark-interval 50ms"))
	})
	t.Run("Flink 1.20", func(t *testing.T) {
		h := javaHarness(t, b, "flink-1.20", "FlinkHarness")
		t.Run("DataStream", h.runs("flink", dataStreamCases()[:1]))
		t.Run("SQL", h.runs("flink-sql", sqlCases()[:3]))
	})
	t.Run("Kafka Streams", func(t *testing.T) {
		h := javaHarness(t, b, "kafka", "StreamsHarness")
		h.runs("kafka", streamsCases())(t)
		t.Run("journey", h.journey("kafka", "--key key --emit final"))
		t.Run("cold start", h.coldStart)
	})
	t.Run("Spark", func(t *testing.T) { sparkHarness(t, b).runs("spark", sparkCases())(t) })
	t.Run("Beam", func(t *testing.T) { javaHarness(t, b, "beam", "BeamHarness").runs("beam", beamCases())(t) })
}

func (c engineCase) withDefaults() engineCase {
	c.pace, c.keys, c.partitions = cmp.Or(c.pace, 40*time.Second), cmp.Or(c.keys, 3), cmp.Or(c.partitions, 1)
	if c.times == nil {
		c.times = epochs(time.Millisecond)
	}
	return c
}

// arguments returns what tune and replay are both given.
func (c engineCase) arguments(engine string) []string {
	args := []string{"left.jsonl", "--engine", engine}
	for _, word := range strings.Fields(c.flags) {
		if word == "KEY" {
			word = "payload." + awkwardKey
		}
		args = append(args, strings.ReplaceAll(word, "~", " "))
	}
	if !c.has("--event-time ") {
		args = append(args, "--event-time", "payload.at")
	}
	if engine == "spark" {
		args = append(args, "--trigger", "100ms")
	} else if strings.HasPrefix(engine, "flink") && !c.has("--watermark-interval") {
		args = append(args, "--watermark-interval", "50ms")
	}
	return args
}

// jobName is that of a test's class and group, and begins those of its topics.
func jobName(t *testing.T) string { return fmt.Sprint("Job", crc32.ChecksumIEEE([]byte(t.Name()))) }

func (h *harness) runs(engine string, cases []engineCase) func(*testing.T) {
	return func(t *testing.T) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				c, dir := c.withDefaults(), t.TempDir()
				log := newEngineLog(c, jobName(t))
				for _, side := range c.sides() {
					saveDump(t, c, dir, side, log.records(side))
					h.Create(t, jobName(t)+"-"+side, c.partitions)
				}
				args := c.arguments(engine)
				answer := tuned(t, dir, args)
				want := replayed(t, dir, c, log, append(args, answer.flags(engine, answer.Deploy.WatermarkS)...))
				if slices.Equal(want, replayed(t, dir, c, log, append(args, answer.flags(engine, 12*c.pace.Seconds())...))) {
					t.Errorf("it proves nothing, as a wait of %v s loses nothing", answer.Deploy.WatermarkS)
				}
				t.Logf("with a wait of %v s, it sends %d results", answer.Deploy.WatermarkS, len(want))
				h.start(t, jobName(t), answer.Settings[c.api].Text)
				if diff := gocmp.Diff(want, h.play(t, c, log)); diff != "" {
					t.Errorf("the engine sends other results (-replay +engine):\n%s", diff)
				}
			})
		}
	}
}

// play sends each burst once the job has dealt with the last, and returns what the job sent.
func (h *harness) play(t *testing.T, c engineCase, log engineLog) []string {
	for i, b := range log.bursts {
		h.Produce(t, b.records...)
		if h.do(t, "settle", b.newest.UnixMilli()); i == 0 && c.has("--idle") {
			time.Sleep(2 * time.Second)
		}
	}
	return log.beforeClosing(c, h.sent(t))
}

func (log engineLog) beforeClosing(c engineCase, lines []string) []string {
	limit := int64(log.closingID)
	if c.has("--window") {
		limit = log.horizon.UnixMilli()
	}
	return slices.DeleteFunc(lines, func(line string) bool {
		first, _ := strconv.ParseInt(strings.Fields(line)[0], 10, 64)
		return first >= limit
	})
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

type tuneAnswer struct {
	Deploy   results.Advice
	Settings []settings.Code
}

// tuned asks for a job that may lose much, so that it does lose some.
func tuned(t *testing.T, dir string, args []string) (answer tuneAnswer) {
	if err := json.Unmarshal(latelabOutput(t, dir, append([]string{"tune", "--max-lost", "15%", "--period", "1000d", "--json"}, args...)...), &answer); err != nil || len(answer.Settings) == 0 {
		t.Fatalf("no code: %v", err)
	}
	return answer
}

// flags are those of the advised job, with a wait.
func (a tuneAnswer) flags(engine string, waitS float64) []string {
	flags := []string{"--watermark", fmt.Sprint(waitS, "s")}
	if engine == "kafka" {
		flags[0] = "--lateness"
	}
	for flag, seconds := range map[string]float64{"--idle": a.Deploy.IdleS, "--max-ahead": a.Deploy.MaxAheadS} {
		if seconds > 0 {
			flags = append(flags, flag, fmt.Sprint(seconds, "s"))
		}
	}
	return flags
}

// replayed returns what replay sends, in the harnesses' words.
func replayed(t *testing.T, dir string, c engineCase, log engineLog, args []string) (lines []string) {
	table, columns := "sent.csv", []string{"row"}
	if c.has("--window") {
		table, columns = "windows.csv", []string{"start", "count"}
	} else if c.has("--join") {
		table, columns = "pairs.csv", []string{"left_row", "right_row"}
	}
	latelabOutput(t, dir, append([]string{"replay", "--out", "out"}, args...)...)
	content, _ := os.ReadFile(filepath.Join(dir, "out", table))
	records, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil || len(records) < 2 {
		t.Fatalf("%s has no rows: %v", table, err)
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
	slices.Sort(lines)
	return log.beforeClosing(c, lines)
}
