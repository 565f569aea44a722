package eventlog_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/latelab/latelab/lab/eventlog"
)

func opened(t *testing.T, path string, o eventlog.Options) *eventlog.Log {
	log, err := eventlog.Open(t.Context(), []string{path}, o)
	check(t, err)
	t.Cleanup(func() { check(t, log.Close()) })
	return log
}

// captured writes what Event Hubs Capture leaves of two partitions.
func captured(t *testing.T) string {
	schema, err := avro.Parse(`{"type":"record","name":"EventData","namespace":"Microsoft.ServiceBus.Messaging","fields":[
		{"name":"SequenceNumber","type":"long"},{"name":"Offset","type":"string"},{"name":"EnqueuedTimeUtc","type":"string"},{"name":"Body","type":["null","bytes"]}]}`)
	check(t, err)
	dir := t.TempDir()
	for partition := range 2 {
		var file bytes.Buffer
		w, err := ocf.NewWriter(&file, schema)
		check(t, err)
		check(t, w.Encode(map[string]any{"SequenceNumber": int64(7), "Offset": "4096", "EnqueuedTimeUtc": "3/4/2026 1:30:05 PM", "Body": []byte(`{"n":1}`)}))
		check(t, w.Close())
		save(t, dir, fmt.Sprintf("ns/hub/%d/2026/03/04/13/30/00.avro", partition), file.String())
	}
	return dir
}

func TestEachDumpNamesItsOwnColumns(t *testing.T) {
	type dump = eventlog.Dump
	dir, samples := t.TempDir(), filepath.Join("testdata", "dumps")
	for path, want := range map[string]dump{
		filepath.Join(samples, "console.txt"):   {Found: true, Partition: "partition", Offset: "offset", Time: "timestamp", StampedBy: eventlog.Producer},
		filepath.Join(samples, "kcat.jsonl"):    {Found: true, Topic: "topic", Partition: "partition", Offset: "offset", Time: "ts", StampedBy: eventlog.Producer},
		filepath.Join(samples, "kcat_tabs.txt"): {Found: true, Partition: "column_2", Offset: "column_3", Time: "column_1"},
		filepath.Join(samples, "spark.parquet"): {Found: true, Topic: "topic", Partition: "partition", Offset: "offset", Time: "timestamp", StampedBy: eventlog.Producer},
		filepath.Join(samples, "kinesis.json"):  {Found: true, Time: "ApproximateArrivalTimestamp", StampedBy: eventlog.Broker},
		captured(t):                             {Found: true, Topic: "EventHub", Partition: "PartitionId", Offset: "SequenceNumber", Time: "EnqueuedTimeUtc", StampedBy: eventlog.Broker},
		save(t, dir, "pubsub.json", `[{"message":{"data":"e30=","messageId":"1","publishTime":"2026-03-02T00:00:01Z"}}]`): {Found: true, Time: "message.publishTime", StampedBy: eventlog.Broker},
		save(t, dir, "live.csv", "timestamp,timestamp_type,partition,offset,received\n2026-03-02,LogAppendTime,0,5,2026-03-02\n"): {
			Found: true, Partition: "partition", Offset: "offset", Time: "timestamp", StampedBy: eventlog.Broker, Received: "received",
		},
		save(t, dir, "gauges.csv", "timestamp,topic,offset\n2026-03-02,a,120\n2026-03-03,b,7\n2026-03-04,a,300\n"): {},
	} {
		if diff := cmp.Diff(want, opened(t, path, eventlog.Options{}).Dump(t.Context())); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestCaptureIsMonthFirstAndUTC(t *testing.T) {
	rows, _, err := read(t, captured(t), "PartitionId EnqueuedTimeUtc:time Body.n", eventlog.Options{TimeZone: time.FixedZone("east", 3600)})
	if got := strings.Join(rows, " "); got != "0|2026-03-04T13:30:05Z|1 1|2026-03-04T13:30:05Z|1" {
		t.Error(got, err)
	}
}

func TestEventTimeZone(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	check(t, err)
	const shifted, kept = "2026-01-21T00:00:00Z", "2026-01-20T19:00:00Z"
	for value, want := range map[string]string{
		`1768935600000`:               shifted + "|" + kept,
		`"2026-01-20T19:00:00Z"`:      shifted + "|" + kept,
		`"2026-01-20 19:00:00"`:       shifted + "|2026-01-20T18:00:00Z",
		`"2026-01-20T20:00:00+01:00"`: kept + "|" + kept,
		`0`:                           "1970-01-01T00:00:00Z|1970-01-01T00:00:00Z",
	} {
		path := save(t, t.TempDir(), "log.jsonl", fmt.Sprintf(`{"t":%s,"a":%[1]s}`, value))
		log := opened(t, path, eventlog.Options{EventTimeZone: newYork, TimeZone: time.FixedZone("east", 3600)})
		log.SetEventTime("T")
		if rows, _, err := scan(t, log, "t:time a:time"); err != nil || rows[0] != want {
			t.Errorf("%s is %v, not %s: %v", value, rows, want, err)
		}
	}
}
