package recorder

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// A topic is a connection to the brokers, and a copy that is under way.
type topic struct {
	Options
	name       string
	client     *kgo.Client
	contact    *contact
	partitions map[int32]*partition
	committed  bool   // aborted and open transactions are hidden
	cleanup    string // the topic's cleanup.policy, if the brokers would tell

	records                          int64
	deleted, rewritten, behind, gaps tally
	grew                             bool  // partitions were added to it meanwhile
	outage                           error // why a broker could not be reached meanwhile
	endedAway                        bool  // and none answered at the end
}

// isolation returns the isolation level, and its number in a request.
func (t *topic) isolation() (kgo.IsolationLevel, int8) {
	if t.committed {
		return kgo.ReadCommitted(), 1
	}
	return kgo.ReadUncommitted(), 0
}

// contact is told of each attempt to reach a broker, and of what it sent. The client
// keeps trying without a word, so only this knows what went wrong.
type contact struct {
	mu   sync.Mutex
	last error

	bytes, records int // of the batches that were fetched
}

func (c *contact) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	const batchHeader = 61
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes, c.records = c.bytes+batchHeader+batch.CompressedBytes, c.records+batch.NumRecords
}

func (c *contact) recordBytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes / max(c.records, 1)
}

func (c *contact) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && !errors.Is(err, context.Canceled) {
		c.last = err
	}
}

// forget returns the last failure and starts anew.
func (c *contact) forget() (last error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, c.last = c.last, nil
	return last
}

// connect finds the topic's partitions, and the span to copy from each.
func connect(ctx context.Context, s settings, o Options) (*topic, error) {
	brokers, name, _ := parseTopic(o.Topic) // it has been validated
	options, err := s.security()
	if err != nil {
		return nil, err
	}
	t := &topic{Options: o, name: name, contact: new(contact), partitions: map[int32]*partition{}}
	if t.committed, err = s.readsCommitted(); err != nil {
		return nil, err
	}
	isolation, _ := t.isolation()
	// Later versions add nothing that is needed, and librdkafka's mock cluster garbles its answers to them.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.ApiVersions), 2)
	versions.SetMaxKeyVersion(int16(kmsg.ListOffsets), 3)
	t.client, err = kgo.NewClient(append(options,
		kgo.SeedBrokers(brokers...), kgo.ClientID("latelab"), kgo.WithHooks(t.contact), kgo.DisableClientMetrics(),
		kgo.FetchIsolationLevel(isolation),
		kgo.KeepControlRecords(), // a span may end with the mark of a transaction
		kgo.FetchMaxWait(500*time.Millisecond), kgo.FetchMaxBytes(8<<20), kgo.MetadataMinAge(250*time.Millisecond),
		kgo.RetryTimeout(3*time.Second), kgo.MaxVersions(versions),
	)...)
	if err != nil {
		return nil, fmt.Errorf("cannot use the brokers' addresses: %w", err)
	}
	limited, stop := context.WithTimeout(ctx, 30*time.Second)
	defer stop()
	if err := t.plan(limited); err != nil {
		t.client.Close()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot read %s: %w", o.Topic, t.explain(err)))
	}
	_ = t.contact.forget() // a seed broker that is down has done no harm
	return t, nil
}

// explain adds the way out to an error of the client.
func (t *topic) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = cmp.Or(t.contact.forget(), errors.New("no broker answered in time"))
	}
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return errors.New("the brokers have no such topic")
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fmt.Errorf("%w; check the user, the password and sasl.mechanism", err)
	case untrusted:
		return fmt.Errorf("%w; name the authority's certificate in ssl.ca.location, or a truststore", err)
	case hungUp || errors.Is(err, io.EOF):
		return fmt.Errorf("the broker hung up (%w); check security.protocol and any password, in the file that --config names", err)
	}
	return err
}

func (t *topic) describe(ctx context.Context) (kmsg.MetadataResponseTopic, error) {
	request, wanted := kmsg.NewPtrMetadataRequest(), kmsg.NewMetadataRequestTopic()
	wanted.Topic = &t.name
	request.Topics = append(request.Topics, wanted)
	answer, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	if len(answer.Topics) != 1 {
		return kmsg.MetadataResponseTopic{}, kerr.UnknownTopicOrPartition
	}
	return answer.Topics[0], kerr.ErrorForCode(answer.Topics[0].ErrorCode)
}

// cleanupPolicy is empty if the brokers do not tell, as when the right to read is all that was granted.
func (t *topic) cleanupPolicy(ctx context.Context) string {
	const key = "cleanup.policy"
	request, wanted := kmsg.NewPtrDescribeConfigsRequest(), kmsg.NewDescribeConfigsRequestResource()
	wanted.ResourceType, wanted.ResourceName, wanted.ConfigNames = kmsg.ConfigResourceTypeTopic, t.name, []string{key}
	request.Resources = append(request.Resources, wanted)
	answer, err := request.RequestWith(ctx, t.client)
	if err != nil || len(answer.Resources) != 1 {
		return ""
	}
	for _, c := range answer.Resources[0].Configs {
		if c.Name == key && c.Value != nil {
			return *c.Value
		}
	}
	return ""
}

// What ListOffsets takes in place of a time.
const latest, earliest = -1, -2

// listOffsets finds each partition's first offset at or after a time.
func (t *topic) listOffsets(ctx context.Context, millis int64) (offsets, error) {
	for {
		request, wanted := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopic()
		for id := range t.partitions {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = id, millis
			wanted.Partitions = append(wanted.Partitions, p)
		}
		wanted.Topic = t.name
		_, request.IsolationLevel = t.isolation()
		request.Topics = append(request.Topics, wanted)
		answer, err := request.RequestWith(ctx, t.client)
		found := offsets{}
		if err == nil {
			for _, topic := range answer.Topics {
				for _, p := range topic.Partitions {
					found[p.Partition], err = p.Offset, cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
				}
			}
		}
		for id := range t.partitions {
			if offset, ok := found[id]; err == nil && (!ok || offset < 0 && millis < 0) {
				err = fmt.Errorf("the brokers did not give the offsets of partition %d", id)
			}
		}
		if !kerr.IsRetriable(err) { // as when a leader is being elected
			return found, err
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (t *topic) plan(ctx context.Context) error {
	described, err := t.describe(ctx)
	if err != nil {
		return err
	}
	for _, p := range described.Partitions {
		t.partitions[p.Partition] = new(partition)
	}
	t.cleanup = t.cleanupPolicy(ctx)
	from, _ := parseOffsets("", t.FromOffset) // they have been validated
	to, _ := parseOffsets("", t.ToOffset)
	for _, id := range slices.Concat(slices.Sorted(maps.Keys(from)), slices.Sorted(maps.Keys(to))) {
		if id != everyPartition && t.partitions[id] == nil {
			return fmt.Errorf("it has no partition %d, but only 0 to %d", id, len(t.partitions)-1)
		}
	}
	firsts, err := t.listOffsets(ctx, earliest)
	if err != nil {
		return err
	}
	ends, err := t.listOffsets(ctx, latest)
	if err != nil {
		return err
	}
	starts, stamped := firsts, firsts
	if t.Live {
		starts = ends
	} else if t.From.UnixMilli() > 0 {
		if starts, err = t.listOffsets(ctx, t.From.Add(time.Millisecond-1).UnixMilli()); err != nil {
			return err
		}
		// A broker that finds no record since 1970 cannot look times up at all.
		if stamped, err = t.listOffsets(ctx, 1); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.partitions)) {
		p := t.partitions[id]
		if p.end = min(ends[id], to.of(id, noEnd)); t.Live {
			p.end = noEnd
		}
		if p.start = starts[id]; p.start < 0 && stamped[id] < 0 {
			p.start, p.isSeeking = firsts[id], true
		} else if p.start < 0 { // no record is that late
			p.start = p.end
		}
		asked := from.of(id, firsts[id])
		if asked < firsts[id] {
			t.deleted.add(firsts[id]-asked, id, asked)
		}
		p.start = min(max(p.start, asked), p.end)
		p.next = p.start
	}
	return nil
}
