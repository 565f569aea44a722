package lab_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/results"
)

const dumpRecords = 3000

// dump is ten minutes of a topic with twelve partitions, keyed by device. The last device is often silent.
func dump() string {
	r, offsets := rand.New(rand.NewPCG(1, 2)), make([]int, 12)
	var b strings.Builder
	for i := range dumpRecords {
		device, at := r.IntN(len(offsets)), 1_772_000_000_000+200*int64(i)
		if i/300%2 == 1 {
			device %= len(offsets) - 1
		}
		fmt.Fprintf(&b, `{"topic":"t","partition":%d,"offset":%d,"tstype":"logappend","ts":%d,"key":"d%[1]d","payload":{"site":"s%[4]d","at":%d}}`+"\n",
			device, offsets[device], at, r.IntN(5), at-int64(r.ExpFloat64()*6000))
		offsets[device]++
	}
	return b.String()
}

func dumpStudy(t *testing.T, dir, entity, policy string) *lab.Study {
	return write(t, dir, `
log: {path: dump.jsonl, entity: `+entity+`, event_time: payload.at, arrival_time: ts}
features: {events: {agg: count}}
schedules: {s: {test: {from: 2026-02-25T06:23:20Z, to: 2026-02-25T06:23:20Z}, answer: wait}}
policies: [{kind: `+policy+`}]
window: 10s
watermarks: [2s]`, "dump.jsonl", dump())
}

func TestAStudyLosesWhatAReplayLoses(t *testing.T) {
	const down = "down: 2026-02-25T06:16:00Z/90s"
	losses := map[int64]string{}
	for _, c := range []struct{ key, policy string }{
		{"key", "flink"}, {"key", "flink, partition: ''"}, {"key", "flink, partition: '', interval: 0"},
		{"key", "flink, idle: 3s"}, {"key", "flink, idle: 3s, parallelism: 5"}, {"key", "flink-sql, watermark_at: after"},
		{"key", "flink, watermark_at: after, parallelism: 2"}, {"key", "flink, watermark_at: after, parallelism: 3, " + down},
		{"key", "flink, watermark_at: after, cold_start: true, record_bytes: 20000, read_rate: 100"}, {"key", "flink, idle: 4s, " + down},
		{"key", "kafka"}, {"payload.site", "kafka"}, {"payload.site", "kafka, tasks: 2"}, {"payload.site", "kafka, " + down}, {"payload.site", "kafka, cold_start: true"},
		{"key", "spark, trigger: 1s"}, {"key", "spark, trigger: 1s, max_offsets: 20, " + down}, {"key", "beam, idle: 5s, " + down},
	} {
		dir := t.TempDir()
		s := dumpStudy(t, dir, c.key, c.policy)
		run := must(s.Run(t.Context(), lab.Options{}))(t)

		flags := map[string]string{"key": c.key, "window": "tumbling:10s", "watermark": "2s"}
		for _, entry := range strings.Split("engine: "+c.policy, ", ") {
			name, value, _ := strings.Cut(entry, ": ")
			flags[strings.NewReplacer("_", "-", "interval", "watermark-interval").Replace(name)] = strings.Trim(value, "'")
		}
		if flags["engine"] == "kafka" {
			flags["lateness"], flags["watermark"] = "2s", "0"
		}
		log := must(eventlog.Open(t.Context(), []string{filepath.Join(dir, "dump.jsonl")}, eventlog.Options{}))(t)
		want := must(stream.Replay(t.Context(), log, must(stream.Configure("", flags))(t).Options))(t).Jobs[0].Lost
		if got := int64(math.Round(run.Summary[0].MissingShare * dumpRecords)); got != want {
			t.Errorf("%v: the study loses %d events, and replay %d", c, got, want)
		}
		losses[want] = c.policy

		if strings.Contains(c.policy, down) || strings.Contains(c.policy, "cold_start") {
			_, err := lab.Verify(t.Context(), run, lab.Options{})
			refused(t, err, "no plain twin")
		} else {
			verify(t, run, lab.Options{})
		}
		if c.key != "key" {
			sameInShards(t, s, lab.Options{}, 3)
			sameOnCluster(t, s, lab.Options{}, newMockCluster(1))
		}
	}
	if len(losses) < 14 {
		t.Errorf("too many of the jobs lose alike to tell them apart: %v", losses)
	}
}

func TestAPolicyIsRefusedInAStudysOwnWords(t *testing.T) {
	for policy, words := range map[string]string{
		"flink, down: 2020-01-01/5m":                   "line 5: policies.1: down stops the job at 2020-01-01T00:00:00Z, which is outside the log",
		"spark, interval: 1s":                          "Spark has no timer for its watermark: leave out interval, or use kind flink",
		"flink, down: 2026-02-25/1m, cold_start: true": "a job with cold_start has read the whole log",
		"flink, down: noon":                            `down: "noon" is not a stop`,
		"dropped, parallelism: 2":                      "policies.1.parallelism: it means nothing for dropped",
	} {
		_, err := dumpStudy(t, t.TempDir(), "key", policy).Run(t.Context(), lab.Options{})
		refused(t, err, words)
	}
}

// Release 0.2 ran Flink with no timer and one subtask, and Kafka Streams with no groupBy.
func TestAnOldRunKeepsTheEnginesThatItRanWith(t *testing.T) {
	t.Chdir("testdata/engines-0.2")
	run := must(results.Read("run"))(t)
	verify(t, run, lab.Options{})
	var settings []string
	for _, p := range run.Method.Policies {
		settings = append(settings, fmt.Sprint(p.Settings(), p.GroupByKey))
	}
	const want = "[interval: 0] false; [partition: p idle: 1s interval: 0 parallelism: 1] false; [interval: 200ms] false; [partition: p] true; [trigger: 10s] false"
	if got := strings.Join(settings, "; "); got != want {
		t.Errorf("the policies have %s", got)
	}
}
