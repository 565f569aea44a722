package eventlog_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/profile"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
)

// A kafkaRecord has the columns of Spark's Kafka source.
type kafkaRecord struct {
	Key           []byte `parquet:"key"`
	Value         []byte `parquet:"value,optional"` // nil for a tombstone
	Partition     int32  `parquet:"partition"`
	Offset        int64  `parquet:"offset"`
	Timestamp     int64  `parquet:"timestamp,timestamp(millisecond)"`
	TimestampType int32  `parquet:"timestampType"`

	device string
	sent   time.Time
	amount float64
}

// seededTopic has lags with a long tail, tombstones, and notes full of separators.
func seededTopic() []kafkaRecord {
	r := rand.New(rand.NewPCG(17, 1))
	records, now := make([]kafkaRecord, 1500), int64(1_774_721_303_000)
	var offsets [3]int64
	for i := range records {
		now += 1 + r.Int64N(900)
		device := r.IntN(7)
		k := kafkaRecord{Partition: int32(device % 3), Offset: offsets[device%3], Timestamp: now, TimestampType: 1, device: fmt.Sprintf("00%d", device), amount: float64(r.IntN(1e4)) / 100}
		k.Key, k.sent = []byte(k.device), time.UnixMilli(now-int64(r.ExpFloat64()*r.ExpFloat64()*8000)).UTC()
		if offsets[k.Partition]++; r.IntN(50) > 0 {
			note := []string{"", "plain", "a, \"b\"\t| {c}\\", "東京"}[r.IntN(4)]
			k.Value = fmt.Appendf(nil, `{"device":%q,"note":%q,"sent":%q,"amount":%v}`, k.device, note, k.sent.Format(time.RFC3339Nano), k.amount)
		}
		records[i] = k
	}
	return records
}

func (k kafkaRecord) value(tombstone string) string {
	if k.Value == nil {
		return tombstone
	}
	return string(k.Value)
}

func (k kafkaRecord) quotedValue() string {
	if k.Value == nil {
		return "null"
	}
	return fmt.Sprintf("%q", k.Value)
}

func (k kafkaRecord) kinesis() string {
	return fmt.Sprintf(`{"SequenceNumber":"49%054d","ApproximateArrivalTimestamp":%d.%03d,"Data":%q,"PartitionKey":%q}`,
		k.Timestamp, k.Timestamp/1000, k.Timestamp%1000, base64.StdEncoding.EncodeToString(k.Value), k.Key)
}

// A savedTopic is one way to save a topic, and the names that its columns get.
type savedTopic struct {
	name, arrival, payload string
	sent                   string // if it is not in the payload
	head                   string
	line                   func(k kafkaRecord) string
}

var savedTopics = []savedTopic{
	{name: "plain CSV", arrival: "received", head: "device,sent,received,amount\n", line: func(k kafkaRecord) string {
		if k.Value == nil {
			return ""
		}
		return fmt.Sprintf("%s,%d,%d,%v", k.device, k.sent.UnixMilli(), k.Timestamp, k.amount)
	}},
	{name: "split times", arrival: "received", sent: "Date+Time", head: "device;Date;Time;received;amount\n", line: func(k kafkaRecord) string {
		if k.Value == nil {
			return ""
		}
		return fmt.Sprintf("%s;%s;%d;%.2f", k.device, k.sent.Format("02.01.2006;15:04:05.000"), k.Timestamp, k.amount)
	}},
	{name: "console consumer", arrival: "timestamp", payload: "value.", line: func(k kafkaRecord) string {
		return fmt.Sprintf("LogAppendTime:%d\tPartition:%d\tOffset:%d\tNO_HEADERS\t%s\t%s", k.Timestamp, k.Partition, k.Offset, k.Key, k.value("null"))
	}},
	{name: "kcat -J", arrival: "ts", payload: "payload.", line: func(k kafkaRecord) string {
		return fmt.Sprintf(`{"partition":%d,"offset":%d,"tstype":"logappend","ts":%d,"headers":["a","b"],"key":%q,"payload":%s}`, k.Partition, k.Offset, k.Timestamp, k.Key, k.quotedValue())
	}},
	{name: "kcat -f", arrival: "column_1", payload: "column_4.", line: func(k kafkaRecord) string {
		return fmt.Sprintf("%d,%d,%d,%s", k.Timestamp, k.Partition, k.Offset, k.value(""))
	}},
	{name: "JSON in CSV", arrival: "timestamp", payload: "value.", head: "timestamp,value\n", line: func(k kafkaRecord) string {
		return fmt.Sprintf(`%d,"%s"`, k.Timestamp, strings.ReplaceAll(k.value(""), `"`, `""`))
	}},
	{name: "Debezium", arrival: "payload.ts_ms", payload: "payload.after.", line: func(k kafkaRecord) string {
		if k.Value == nil {
			return "null"
		}
		return fmt.Sprintf(`{"payload":{"before":null,"after":%s,"op":"c","ts_ms":%d}}`, k.Value, k.Timestamp)
	}},
	{name: "Kinesis records", arrival: "ApproximateArrivalTimestamp", payload: "Data.", line: kafkaRecord.kinesis},
	{name: "GetRecords", arrival: "ApproximateArrivalTimestamp", payload: "Data.", line: func(k kafkaRecord) string {
		return "{\n  \"Records\": [\n    " + k.kinesis() + "\n  ],\n  \"MillisBehindLatest\": 0\n}"
	}},
	{name: "Spark", arrival: "timestamp", payload: "value."},
}

func TestOneTopicSavedEachWayGivesTheSameFigures(t *testing.T) {
	records := seededTopic()
	var want []string
	for _, way := range savedTopics {
		content := bytes.NewBufferString(way.head)
		if way.line == nil {
			check(t, parquet.Write(content, records))
		} else {
			for _, k := range records {
				fmt.Fprintln(content, way.line(k))
			}
		}
		got := figuresOf(t, save(t, t.TempDir(), "topic", content.String()), way)
		if want == nil {
			want = got
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %.2000s", way.name, diff)
		}
	}
}

// figuresOf returns a profile's groups, and the windows of a replay.
func figuresOf(t *testing.T, path string, way savedTopic) []string {
	log, err := eventlog.Open(t.Context(), []string{path}, options{})
	check(t, err)
	sent, device := way.sent, way.payload+"device"
	if sent == "" {
		sent = way.payload + "sent"
	}
	p, _, err := profile.Run(t.Context(), log, profile.Options{Columns: policies.Columns{EventTime: sent, ArrivalTime: way.arrival}, By: device})
	check(t, err)
	groups, err := json.MarshalIndent(p.Groups, "", "")
	check(t, err)

	dir := t.TempDir()
	job := policies.Job{Window: policies.Window{Size: 10 * time.Second}, Watermark: 2 * time.Second}
	job.EventTime, job.ArrivalTime, job.Key, job.Value = sent, way.arrival, device, way.payload+"amount"
	job.Offset, job.Partition = policies.None, policies.None // which not every way keeps
	out, err := stream.Replay(t.Context(), log, stream.Options{Job: job, Dir: dir})
	check(t, err)
	windows, err := os.ReadFile(filepath.Join(dir, "windows.csv"))
	if check(t, err); len(p.Groups) != 7 || out.Jobs[0].Lost == 0 {
		t.Fatalf("%s: %d groups, and %d events dropped", way.name, len(p.Groups), out.Jobs[0].Lost)
	}
	return strings.Split(string(groups)+string(windows), "\n")
}
