package recorder_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/recorder"
)

// TestMain hides this computer's own settings, so that only the tests' servers are reached.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "KAFKA_") || strings.HasPrefix(name, "SCHEMA_REGISTRY_") || name == "KCAT_CONFIG" {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// A cluster has the topic events, with two partitions.
type cluster struct {
	*kfake.Cluster
	t     testing.TB
	topic string
}

func start(t testing.TB, options ...kfake.Opt) cluster {
	c, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(2, "events")}, options...)...)
	check(t, err)
	t.Cleanup(c.Close)
	return cluster{c, t, "kafka://" + c.ListenAddrs()[0] + "/events"}
}

func (c cluster) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.ListenAddrs()...), kgo.DefaultProduceTopic("events"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.DisableClientMetrics())...)
	check(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func (c cluster) produce(records ...*kgo.Record) {
	check(c.t, c.producer().ProduceSync(c.t.Context(), records...).FirstErr())
}

var noon = time.Date(2026, 3, 8, 12, 0, 0, 0, time.UTC)

func second(n int) time.Time { return noon.Add(time.Duration(n) * time.Second) }

// numbered returns records that take turns in the partitions, one a second.
func numbered(from, to int) (records []*kgo.Record) {
	for n := from; n < to; n++ {
		records = append(records, &kgo.Record{Partition: int32(n % 2), Timestamp: second(n), Value: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	return records
}

func numbers(from, to int) (want []string) {
	for n := from; n < to; n++ {
		want = append(want, fmt.Sprint(n))
	}
	return want
}

// A recording is the end of one run.
type recording struct {
	recorder.Outcome
	t    testing.TB
	path string
	err  error
}

func run(ctx context.Context, t testing.TB, o recorder.Options) recording {
	r := recording{t: t, path: filepath.Join(t.TempDir(), "out.parquet")}
	f, err := os.Create(r.path)
	check(t, err)
	r.Outcome, r.err = recorder.Run(ctx, f, o)
	check(t, f.Close())
	return r
}

func (r recording) open() *eventlog.Log {
	r.t.Helper()
	if !r.Written {
		r.t.Fatalf("nothing was written: %v", r.err)
	}
	log, err := eventlog.Open(r.t.Context(), []string{r.path}, eventlog.Options{})
	check(r.t, err)
	return log
}

// column reads one column back as text, with ∅ for null.
func (r recording) column(name string) (cells []string) {
	r.t.Helper()
	_, err := r.open().Scan(r.t.Context(), []eventlog.Column{{Name: name}}, func(b *eventlog.Batch) error {
		codes, values := b.Texts(0)
		for _, code := range codes {
			if code < 0 {
				cells = append(cells, "∅")
			} else {
				cells = append(cells, values[code])
			}
		}
		return nil
	})
	check(r.t, err)
	return cells
}

// topic reads back what the file says of its topic.
func (r recording) topic() eventlog.Topic {
	r.t.Helper()
	topics, err := r.open().Topics(r.t.Context())
	if err != nil || len(topics) != 1 {
		r.t.Fatalf("the file tells of %v: %v", topics, err)
	}
	return topics[0]
}

// isIncomplete checks that both the file and the error say so.
func (r recording) isIncomplete(why string) {
	r.t.Helper()
	if said := strings.Join(r.topic().Incomplete, ";"); r.err == nil || !strings.Contains(said, why) {
		r.t.Errorf("the file says %q and the error is %v; want %q", said, r.err, why)
	}
}

func (r recording) codes() (codes []string) {
	for _, d := range r.Doubts {
		codes = append(codes, d.Code)
	}
	return codes
}

// has checks the field n of all records, and the codes of the doubts.
func (r recording) has(want []string, codes ...string) {
	r.t.Helper()
	if got := r.column("value.n"); r.err != nil || !slices.Equal(got, want) || !slices.Equal(r.codes(), codes) || r.topic().Incomplete != nil {
		r.t.Errorf("got %v, %v and %v; want %v and %v", got, r.Doubts, r.err, want, codes)
	}
}

func TestSpans(t *testing.T) {
	c := start(t, kfake.NumBrokers(2))
	c.produce(numbered(0, 300)...)
	c.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		reads := []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.ListOffsets, kmsg.Fetch, kmsg.OffsetForLeaderEpoch, kmsg.DescribeConfigs}
		if key := kmsg.Key(r.Key()); !slices.Contains(reads, key) {
			t.Errorf("the brokers were sent %s", key.Name())
		}
		return nil, nil, false
	})
	for _, test := range []struct {
		recorder.Options
		want []string
	}{
		{recorder.Options{}, numbers(0, 300)},
		{recorder.Options{From: second(10), To: second(21)}, numbers(10, 21)},
		{recorder.Options{From: second(290).Add(time.Microsecond), To: second(999)}, numbers(291, 300)},
		{recorder.Options{FromOffset: "5", ToOffset: "8"}, numbers(10, 16)},
		{recorder.Options{FromOffset: "1=149", ToOffset: "0=2,999"}, []string{"0", "2", "299"}},
	} {
		test.Topic = c.topic
		run(t.Context(), t, test.Options).has(test.want)
	}
	none := run(t.Context(), t, recorder.Options{Topic: c.topic, From: second(999)})
	if got := none.column("offset"); got != nil || none.err != nil || none.topic().Partitions != 2 {
		t.Errorf("a span with no records has %v, and %v", got, none.Doubts)
	}
}

func TestFastClockDoesNotEndASpan(t *testing.T) {
	c, records := start(t), numbered(0, 600)
	records[4].Timestamp = second(5000)
	c.produce(records...)
	got := run(t.Context(), t, recorder.Options{Topic: c.topic, To: second(300)}).column("value.n")
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(numbers(0, 300)))) {
		t.Errorf("got %d records", len(got))
	}
}

func config(t *testing.T, properties string) (path string) {
	path = filepath.Join(t.TempDir(), "client.properties")
	check(t, os.WriteFile(path, []byte(properties), 0o600))
	return path
}

// Tiered storage answers so while a remote read is slow.
func TestEmptyRepliesEndNoPartition(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.produce(numbered(0, 1000)...)
	probes := 0 // the fetches by which the recorder asks whether any record is left
	c.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if probes >= 4 {
			return nil, nil, false
		}
		c.KeepControl()
		request := r.(*kmsg.FetchRequest)
		if request.MaxWaitMillis == 0 {
			probes++
		} else {
			time.Sleep(20 * time.Millisecond)
		}
		answer := request.ResponseKind().(*kmsg.FetchResponse)
		for _, asked := range request.Topics {
			topic := kmsg.FetchResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID}
			for _, p := range asked.Partitions {
				empty := kmsg.NewFetchResponseTopicPartition()
				empty.Partition, empty.HighWatermark, empty.LastStableOffset = p.Partition, 500, 500
				topic.Partitions = append(topic.Partitions, empty)
			}
			answer.Topics = append(answer.Topics, topic)
		}
		return answer, nil, true
	})
	run(t.Context(), t, recorder.Options{Topic: c.topic}).has(numbers(0, 1000))
}

func TestTheFileKnowsOfAPartitionWithNoRecord(t *testing.T) {
	c := start(t)
	c.produce(numbered(0, 1)...)
	r := run(t.Context(), t, recorder.Options{Topic: c.topic})
	if got := r.topic(); got.Name != "events" || got.Partitions != 2 || got.Compacted || got.RecordBytes < 70 || got.RecordBytes > 80 || !slices.Equal(r.column("topic"), []string{"events"}) {
		t.Errorf("got %+v", got)
	}
}

func TestABrokerThatHidesWhetherItCompacts(t *testing.T) {
	c := start(t)
	check(t, c.DeleteTopic("events"))
	check(t, c.CreateTopic("events", 2, map[string]string{"cleanup.policy": "compact"}))
	for n, r := range numbered(0, 10) {
		r.Key, r.Timestamp = fmt.Append(nil, min(n, 2)), time.Time{}
		c.produce(r)
	}
	c.Compact()
	c.ControlKey(int16(kmsg.DescribeConfigs), func(r kmsg.Request) (kmsg.Response, error, bool) {
		answer := r.ResponseKind().(*kmsg.DescribeConfigsResponse)
		answer.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: kerr.TopicAuthorizationFailed.Code, ResourceName: "events"}}
		return answer, nil, true
	})
	run(t.Context(), t, recorder.Options{Topic: c.topic}).isIncomplete("would not say whether the topic is compacted")
}

func TestRecordsThatWereDeleted(t *testing.T) {
	c := start(t)
	c.produce(numbered(0, 10)...)
	check(t, c.DeleteRecords("events", 0, 2))
	want := []string{"1", "3", "4", "5", "6", "7", "8", "9"}
	run(t.Context(), t, recorder.Options{Topic: c.topic}).has(want)
	run(t.Context(), t, recorder.Options{Topic: c.topic, FromOffset: "0"}).isIncomplete("deleted from the topic before they could be copied (2 offsets, first at partition 0, offset 0)")
}

// follow records live, calls during once that has begun, and stops at count records.
func follow(t *testing.T, topic string, count int64, during func(done <-chan int64)) recording {
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	progress, ended := make(chan int64, 10_000), make(chan recording, 1)
	go func() {
		defer close(progress)
		ended <- run(ctx, t, recorder.Options{Topic: topic, Live: true, Progress: func(done, _ int64) { progress <- done }})
	}()
	<-progress
	during(progress)
	until(progress, count)
	stop()
	return <-ended
}

func until(progress <-chan int64, count int64) {
	for done := range progress {
		if done >= count {
			return
		}
	}
}

// long fills a topic with more than one fetch can bring.
func long(c cluster) (count int) {
	records := bulky()
	check(c.t, c.producer(kgo.ProducerBatchCompression(kgo.NoCompression())).ProduceSync(c.t.Context(), records...).FirstErr())
	return len(records)
}

func bulky() []*kgo.Record {
	records := numbered(0, 1000)
	for _, r := range records {
		r.Key = make([]byte, 12_000)
	}
	return records
}

func TestSpanThatIsCutShort(t *testing.T) {
	c := start(t)
	count := long(c)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	for _, test := range []struct {
		ctx  context.Context
		cut  func()
		says string
	}{{ctx, interrupt, "context canceled"}, {t.Context(), c.Close, "nothing came from"}} {
		r := run(test.ctx, t, recorder.Options{Topic: c.topic, Patience: 500 * time.Millisecond, Progress: func(done, _ int64) {
			if done > 0 {
				test.cut()
			}
		}})
		r.isIncomplete("cut short")
		rows := len(r.column("offset"))
		if rows == 0 || rows >= count || int64(rows) != r.Records || !strings.Contains(fmt.Sprint(r.err), test.says) {
			t.Errorf("got %d rows, %v and %v", rows, r.Doubts, r.err)
		}
	}
}

func TestMistakes(t *testing.T) {
	c := start(t)
	for says, o := range map[string]recorder.Options{
		"no such topic":                    {Topic: c.topic + "2"},
		"no partition 2, but only 0 to 1":  {Topic: c.topic, FromOffset: "2=0"},
		"--to-offset takes one offset":     {Topic: c.topic, ToOffset: "-3"},
		"as kafka://HOST:PORT/TOPIC":       {Topic: "events"},
		"cannot hold a user or a password": {Topic: strings.Replace(c.topic, "//", "//me:hunter2@", 1)},
		"a live recording starts now":      {Topic: c.topic, Live: true, From: noon},
		"--to must be after --from":        {Topic: c.topic, From: noon, To: noon},
	} {
		if r := run(t.Context(), t, o); r.Written || !strings.Contains(fmt.Sprint(r.err), says) || strings.Contains(r.err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", says, r.err)
		}
	}
	tryConfig(t, c, "isolation.level=committed", "isolation.level must be")
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if r := run(ctx, t, recorder.Options{Topic: c.topic}); r.Written || !errors.Is(r.err, context.Canceled) {
		t.Errorf("got %v", r.err)
	}
}

func BenchmarkRun(b *testing.B) {
	const count = 200_000
	c, records := start(b), numbered(0, count)
	for n, r := range records {
		r.Key = fmt.Append(nil, "device-", n%200)
		r.Value = fmt.Appendf(nil, `{"device":%q,"seq":%d,"sent":%q,"reading":{"celsius":%d.25}}`, r.Key, n, r.Timestamp.Format(time.RFC3339), n%40)
	}
	c.produce(records...)
	for b.Loop() {
		check(b, run(b.Context(), b, recorder.Options{Topic: c.topic}).err)
	}
	b.ReportMetric(count*float64(b.N)/b.Elapsed().Seconds(), "records/s")
}
