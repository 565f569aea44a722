package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func require(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// startBroker also returns the address of an empty topic, and a function that sends it the seeded events.
func startBroker(t *testing.T) (cluster *kfake.Cluster, topic string, send func()) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "events"))
	require(t, err)
	t.Cleanup(cluster.Close)
	return cluster, "kafka://" + cluster.ListenAddrs()[0] + "/events", func() {
		content, err := os.ReadFile(lakeData + "topic.csv")
		require(t, err)
		rows, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
		require(t, err)
		var records []*kgo.Record
		for _, row := range rows[1:] {
			value, err := json.Marshal(map[string]string{"device": row[1], "sent": row[3], "arrived": row[4]})
			require(t, err)
			records = append(records, &kgo.Record{Topic: "events", Key: []byte(row[1]), Value: value})
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
		require(t, err)
		defer client.Close()
		require(t, client.ProduceSync(t.Context(), records...).FirstErr())
	}
}

// TestOneTopicSavedInEachWay holds the figures of a replay to those of the topic's CSV file.
func TestOneTopicSavedInEachWay(t *testing.T) {
	t.Parallel()
	dir := unpackTables(t)
	_, topic, send := startBroker(t)
	send()
	execute(t, dir, "latelab record "+topic+" --out recorded.parquet")

	figures := func(log, prefix string) map[string]json.RawMessage {
		flags := strings.ReplaceAll(" --event-time $sent --arrival-time $arrived --key $device", "$", prefix)
		var all map[string]json.RawMessage
		require(t, json.Unmarshal([]byte(execute(t, dir, "latelab replay '"+log+"'"+flags+" --engine flink --window tumbling:1m --watermark 5s --partition= --offset= --json")), &all))
		for _, about := range []string{"log", "notes", "warnings", "doubts", "inferred", "event_time", "arrival_time", "key"} {
			delete(all, about)
		}
		return all
	}
	plain, err := filepath.Abs(lakeData + "topic.csv")
	require(t, err)
	want := figures(plain, "")
	if string(want["events"]) != "120" || string(want["dropped"]) == "0" {
		t.Fatalf("the topic has %s events, of which %s are dropped", want["events"], want["dropped"])
	}
	for log, prefix := range map[string]string{
		"recorded.parquet": "value.", "avro/snappy.avro": "", "delta": "", "delta_vectors": "",
		"iceberg": "", "iceberg_positions": "", "spark": "", "spark_json": "",
	} {
		if diff := cmp.Diff(want, figures(log, prefix)); diff != "" {
			t.Errorf("%s:\n%s", log, diff)
		}
	}
}

func TestACheckGoesByWhatARecordingKnowsOfItsTopic(t *testing.T) {
	t.Parallel()
	cluster, events, _ := startBroker(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require(t, err)
	defer client.Close()
	for _, c := range []struct {
		topic, policy string
		partitions    int32
		passes        bool
	}{{"whole", "delete", 1, true}, {"silent", "delete", 2, false}, {"compacted", "compact", 1, false}} {
		require(t, cluster.CreateTopic(c.topic, c.partitions, map[string]string{"cleanup.policy": c.policy}))
		var records []*kgo.Record
		for n := range int64(1200) {
			at := time.Unix(1_770_000_000+n, 0)
			records = append(records, &kgo.Record{Topic: c.topic, Key: fmt.Append(nil, n), Timestamp: at, Value: fmt.Appendf(nil, `{"at":%d}`, at.UnixMilli()-100)})
		}
		require(t, client.ProduceSync(t.Context(), records...).FirstErr())
		dir := t.TempDir()
		execute(t, dir, "latelab record "+strings.TrimSuffix(events, "events")+c.topic+" --out dump.parquet")
		check := exec.Command("latelab", "replay", "dump.parquet", "--engine", "flink", "--window", "tumbling:1m", "--watermark", "5s", "--max-lost", "1%")
		check.Dir = dir
		if said, err := check.CombinedOutput(); (err == nil) != c.passes || check.ProcessState.ExitCode() == 2 {
			t.Errorf("%s: %v\n%s", c.topic, err, said)
		}
		if said := execute(t, dir, "latelab profile dump.parquet"); strings.HasPrefix(said, "Cannot tell") != (c.policy == "compact") {
			t.Errorf("%s: profile says\n%s", c.topic, said)
		}
	}
}

func TestRecordLeavesAWholeFileOnCtrlC(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a test cannot send Ctrl-C on Windows")
	}
	t.Parallel()
	dir := t.TempDir()
	cluster, topic, send := startBroker(t)
	// A consumer asks for what follows a record only once it has taken that record.
	asked, tookAll := map[int32]int64{}, make(chan struct{})
	finish := sync.OnceFunc(func() { close(tookAll) })
	cluster.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		for _, topic := range r.(*kmsg.FetchRequest).Topics {
			for _, p := range topic.Partitions {
				asked[p.Partition] = p.FetchOffset
			}
		}
		if asked[0]+asked[1]+asked[2] == 120 {
			finish()
		}
		return nil, nil, false
	})
	recorder := exec.CommandContext(t.Context(), "latelab", "record", topic, "--live", "--out", filepath.Join(dir, "live.parquet"))
	stderr, err := recorder.StderrPipe()
	require(t, err)
	require(t, recorder.Start())
	lines := bufio.NewScanner(stderr)
	if lines.Scan(); !strings.HasPrefix(lines.Text(), "Following") {
		t.Fatalf("it said %s", lines.Text())
	}
	send()
	<-tookAll
	require(t, recorder.Process.Signal(os.Interrupt))
	said, err := io.ReadAll(stderr)
	if err := errors.Join(err, recorder.Wait()); err != nil || !strings.Contains(string(said), "Wrote 120 records") {
		t.Fatalf("%v: %s", err, said)
	}
	runSession(t, dir, "$ latelab replay live.parquet --event-time value.sent --arrival-time received --window tumbling:1m --watermark 1d --json\n"+`"events": 120`)
}
