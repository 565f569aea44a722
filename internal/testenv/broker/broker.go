// Package broker runs Apache Kafka for a test, on loopback.
package broker

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/latelab/latelab/internal/testenv"
)

// patience allows for a busy computer.
const patience = 5 * time.Minute

const properties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[2]s
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
log.dirs=%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.session.timeout.ms=60000
auto.create.topics.enable=false
log.retention.ms=-1
log.message.timestamp.after.max.ms=9223372036854775807
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=2000000
`

// A Broker is a cluster of one, which lasts as long as its test.
type Broker struct {
	Addr string

	t          testing.TB
	properties string
	process    *exec.Cmd
	exited     chan error
	client     *kgo.Client
}

// Start returns once the broker answers.
func Start(t testing.TB) *Broker {
	t.Helper()
	jars, dir, addrs := testenv.Jars(t, "kafka"), t.TempDir(), freeAddrs(t, 2)
	b := &Broker{Addr: addrs[0], t: t, properties: filepath.Join(dir, "server.properties")}
	check(t, os.WriteFile(b.properties, fmt.Appendf(nil, properties, addrs[0], addrs[1], filepath.ToSlash(filepath.Join(dir, "data"))), 0o600))
	if said, err := testenv.Java(t, jars, "kafka.tools.StorageTool", "format", "-t", "bGF0ZWxhYi10ZXN0cy0wMQ", "-c", b.properties).CombinedOutput(); err != nil {
		t.Fatalf("formatting the broker's folder: %v\n%s", err, said)
	}
	b.client = b.Client(t)
	b.start()
	return b
}

func freeAddrs(t testing.TB, n int) (addrs []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer func() { check(t, listener.Close()) }()
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs
}

func (b *Broker) start() {
	var said bytes.Buffer
	process, exited := testenv.Java(b.t, testenv.Jars(b.t, "kafka"), "kafka.Kafka", b.properties), make(chan error, 1)
	process.Stdout, process.Stderr = &said, &said
	check(b.t, process.Start())
	go func() {
		exited <- process.Wait()
		close(exited)
	}()
	b.process, b.exited = process, exited
	b.t.Cleanup(func() { <-exited }) // the end of the test's context kills it
	Await(b.t, "the broker to start", func() bool {
		select {
		case err := <-exited:
			b.t.Fatalf("the broker stopped: %v\n%s", err, &said)
		default:
		}
		return b.client.Ping(b.t.Context()) == nil
	})
}

// Restart shuts the broker down, and starts it again with its records and its address.
func (b *Broker) Restart() {
	check(b.t, b.process.Process.Signal(syscall.SIGTERM))
	<-b.exited
	b.start()
}

// Client returns a client that writes each record to the partition that it names.
func (b *Broker) Client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond),
		kgo.UnknownTopicRetries(-1), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16<<10), kgo.DisableClientMetrics())...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// Create makes a topic, with configs as pairs of a name and a value.
func (b *Broker) Create(t testing.TB, topic string, partitions int, configs ...string) {
	t.Helper()
	want := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: int32(partitions), ReplicationFactor: 1}
	for i := 0; i < len(configs); i += 2 {
		want.Configs = append(want.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: configs[i], Value: &configs[i+1]})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, want)
	reply, err := request.RequestWith(t.Context(), b.client)
	check(t, err)
	check(t, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
}

// Empty deletes the records that a topic holds.
func (b *Broker) Empty(t testing.TB, topic string, partitions int) {
	t.Helper()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic}}
	for p := range int32(partitions) {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: p, Offset: -1})
	}
	reply, err := request.RequestWith(t.Context(), b.client)
	check(t, err)
	for _, p := range reply.Topics[0].Partitions {
		check(t, kerr.ErrorForCode(p.ErrorCode))
	}
}

// Produce returns once the broker has the records.
func (b *Broker) Produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check(t, b.client.ProduceSync(ctx, records...).FirstErr())
}

// Await asks again and again until something is done.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
