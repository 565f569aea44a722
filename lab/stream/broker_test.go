package stream_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
)

// recordedSettings spells a job of recorded.csv as latelab's settings, for a log with these rows.
func recordedSettings(t *testing.T, log, engine, job string, rows []string) map[string]string {
	given := map[string]string{"engine": engine, "event-time": "t", "arrival-time": "arrival", "partition": "partition", "key": "product"}
	if log == "backlog" {
		given["cold-start"], given["record-bytes"] = "true", "117"
	}
	for field := range strings.FieldsSeq(job) {
		switch name, value, _ := strings.Cut(field, "="); name {
		case "window":
			given[name] = "tumbling:" + value + "ms"
		case "delay":
			given[map[bool]string{true: "lateness", false: "watermark"}[engine == "kafka"]] = value + "ms"
		case "idle":
			given[name] = value + "ms"
		case "stop-after":
			row, _ := strconv.Atoi(value)
			at, err := strconv.ParseInt(strings.Split(rows[row], ",")[5], 10, 64)
			must(t, err)
			given["down"] = time.UnixMilli(at).UTC().Format(time.RFC3339Nano)
		case "down":
			given[name] += "/" + value + "ms"
		case "threads": // they share the tasks, and the worse outcome is that of one
		default:
			given[name] = value
		}
	}
	return given
}

// Spark's figures do not depend on timing, and nor do those of Kafka Streams by the topic's own key.
func TestJobsLoseWhatTheyDidOnARealBroker(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "engines", "broker", "recorded.csv"))
	must(t, err)
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	must(t, err)
	for _, name := range []string{"live", "backlog"} {
		printed, err := exec.CommandContext(t.Context(), testenv.Python(t), testenv.Shared(t, "engines", "broker", "logs.py"), name, "1").Output()
		must(t, err)
		rows, plays := strings.Fields(string(printed)), map[[2]string][]float64{}
		for _, r := range records {
			if lost, _ := strconv.ParseFloat(r[4], 64); r[0] == name {
				plays[[2]string{r[1], r[3]}] = append(plays[[2]string{r[1], r[3]}], lost)
			}
		}
		log := openLines(t, eventlog.Options{}, rows)
		for _, job := range slices.SortedFunc(maps.Keys(plays), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
			c, err := stream.Configure("", recordedSettings(t, name, job[0], job[1], rows))
			must(t, err)
			out, err := stream.Replay(t.Context(), log, c.Options)
			must(t, err)
			got, least, most := float64(out.Jobs[0].Lost), slices.Min(plays[job]), slices.Max(plays[job])
			if job[0] != "spark" && !strings.Contains(job[1], "key=shop") {
				least, most = 0.85*least, max(1.15*most, float64(len(rows))/100_000) // a tick may fall just before a stray event
			}
			figures := fmt.Sprintf("%s, %s: %v lost and %d held, where the plays lost %v", name, job, got, out.Jobs[0].PeakState, plays[job])
			if t.Log(figures); got < least || got > most {
				t.Error(figures)
			}
		}
	}
}
