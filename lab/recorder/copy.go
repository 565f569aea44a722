package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/results"
)

// A sink takes a record, and when it was received, or the zero time.
type sink func(ctx context.Context, r *kgo.Record, received time.Time) error

// copy hands over each record of the span once, in the order of its partition.
func (t *topic) copy(ctx context.Context, add sink) error {
	starts := map[int32]kgo.Offset{}
	for id, p := range t.partitions {
		if !p.isDone() {
			starts[id] = kgo.NewOffset().At(p.start)
		}
	}
	t.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.name: starts})
	if t.Live {
		return t.follow(ctx, add)
	}
	patience := cmp.Or(t.Patience, 5*time.Minute)
	moved, before := time.Now(), int64(0)
	for done, total := t.report(); done < total; done, total = t.report() {
		if done > before {
			moved, before = time.Now(), done
		} else if time.Since(moved) > patience {
			return fmt.Errorf("nothing came from %s for %s: %w", t.Topic, span.Words(patience), t.explain(context.DeadlineExceeded))
		}
		fetches := t.poll(ctx)
		if fetches.NumRecords() == 0 {
			t.skipHidden(ctx)
		}
		if err := cmp.Or(t.take(ctx, fetches, time.Time{}, add), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (t *topic) follow(ctx context.Context, add sink) error {
	if t.For > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, t.For)
		defer stop()
	}
	var received time.Time
	for t.report(); ctx.Err() == nil; t.report() {
		fetches := t.poll(ctx)
		if now := time.Now().Round(0); now.After(received) { // the clock may be set back
			received = now
		}
		// What has been received is kept, even if its schema has yet to be fetched.
		if err := t.take(context.WithoutCancel(ctx), fetches, received, add); err != nil {
			return err
		}
	}
	t.outage = t.contact.forget()
	last, stop := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer stop()
	described, err := t.describe(last)
	t.grew, t.endedAway = len(described.Partitions) > len(t.partitions), err != nil
	return nil
}

// report tells of the progress, and returns it in offsets.
func (t *topic) report() (done, total int64) {
	if t.Live {
		done = t.records
	} else {
		for _, p := range t.partitions {
			done, total = done+min(p.next, p.end)-p.start, total+p.end-p.start
		}
	}
	if t.Progress != nil {
		t.Progress(done, total)
	}
	return done, total
}

// poll waits for records, but for no more than a second.
func (t *topic) poll(ctx context.Context) kgo.Fetches {
	ctx, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	return t.client.PollFetches(ctx)
}

func (t *topic) take(ctx context.Context, fetches kgo.Fetches, received time.Time, add sink) (err error) {
	fetches.EachPartition(func(f kgo.FetchTopicPartition) {
		err = cmp.Or(err, t.hold(f.FetchPartition))
	})
	for id, p := range t.partitions {
		if len(p.held) == 0 {
			continue
		}
		for _, r := range p.release(t.To) {
			if err := add(ctx, r, received); err != nil {
				return err
			}
			t.records++
		}
		if p.isDone() {
			t.client.PauseFetchPartitions(map[string][]int32{t.name: {id}})
		}
	}
	return err
}

// hold moves a partition on past what was fetched, and holds the records that
// are new and lie before its end.
func (t *topic) hold(f kgo.FetchPartition) error {
	p := t.partitions[f.Partition]
	if p == nil || p.isDone() { // the first stands for a poll that timed out
		return nil
	}
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](f.Err); ok {
		t.rewritten.add(max(1, loss.ConsumedTo-loss.ResetTo), f.Partition, loss.ResetTo)
	} else if f.Err != nil && !isPassing(f.Err) {
		return fmt.Errorf("cannot read partition %d of %s at offset %d: %w", f.Partition, t.Topic, p.next, t.explain(f.Err))
	}
	if len(f.Records) == 0 {
		return nil
	}
	if gone := min(f.LogStartOffset, f.Records[0].Offset, p.end) - p.next; gone > 0 {
		t.deleted.add(gone, f.Partition, p.next)
		p.next += gone
	}
	for _, r := range f.Records {
		if gap := min(r.Offset, p.end) - p.next; gap > 0 {
			t.gaps.add(gap, f.Partition, p.next)
		}
		p.isSeeking = p.isSeeking && r.Timestamp.Before(t.From)
		if r.Offset >= p.next && r.Offset < p.end && !r.Attrs.IsControl() && !p.isSeeking {
			p.held = append(p.held, r)
		}
		p.next = max(p.next, r.Offset+1)
	}
	const backlog = 10_000 // records that were ready, but did not fit into the answer
	if t.Live && f.LastStableOffset-p.next > backlog {
		t.behind.add(int64(len(f.Records)), f.Partition, f.Records[0].Offset)
	}
	return nil
}

// isPassing reports whether an error is one of the connection, which the client will make again.
func isPassing(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || kgo.IsRetryableBrokerErr(err)
}

// skipHidden finishes the partitions in which no record is left to see. Their
// last offsets may belong to an aborted transaction, or have been compacted
// away, and the client passes over those in silence.
func (t *topic) skipHidden(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, 2*time.Second)
	defer stop()
	described, err := t.describe(ctx)
	if err != nil {
		return
	}
	for _, d := range described.Partitions {
		if p := t.partitions[d.Partition]; p != nil && !p.isDone() {
			for next := p.next; next < p.end; {
				after := t.pastHidden(ctx, described.TopicID, d, next, p.end)
				if after <= next {
					break
				}
				if next = after; next >= p.end {
					t.gaps.add(p.end-p.next, d.Partition, p.next)
					p.next = next
				}
			}
		}
	}
}

// pastHidden fetches from an offset, and returns where the next record may be.
// It returns that same offset if a record is there before end, or it cannot tell.
// An empty answer tells nothing: a broker gives one while a read from tiered storage is slow.
func (t *topic) pastHidden(ctx context.Context, id [16]byte, d kmsg.MetadataResponseTopicPartition, offset, end int64) int64 {
	request, topic, wanted := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopic(), kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = d.Partition, offset, 1<<20
	topic.Topic, topic.TopicID, topic.Partitions = t.name, id, append(topic.Partitions, wanted)
	isolation, level := t.isolation()
	request.IsolationLevel, request.Topics = level, append(request.Topics, topic)
	answer, err := request.RequestWith(ctx, t.client.Broker(int(d.Leader)))
	if err != nil || answer.ThrottleMillis > 0 || len(answer.Topics) != 1 || len(answer.Topics[0].Partitions) != 1 {
		return offset
	}
	raw := &answer.Topics[0].Partitions[0]
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: isolation, Topic: t.name, Partition: d.Partition}
	fetched, next := kgo.ProcessFetchPartition(options, raw, kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil || slices.ContainsFunc(fetched.Records, func(r *kgo.Record) bool { return r.Offset < end }) {
		return offset
	}
	return next
}

// facts is what the file must say of the topic, so that a check on it can fail closed.
func (t *topic) facts(cutShort bool) eventlog.Topic {
	// A live recording gets each record before the cleaner does, unless offsets were skipped.
	compacted := strings.Contains(t.cleanup, "compact") && (!t.Live || t.gaps.count > 0)
	incomplete := slices.Concat(
		t.deleted.say("offset", "records had been deleted from the topic before they could be copied"),
		t.rewritten.say("offset", "a broker lost records that had been copied, and any that took their offsets are left out"),
		t.behind.say("record", "the recording fell behind the topic, so received is later than a job that kept up would have seen"),
	)
	if t.cleanup == "" {
		incomplete = append(incomplete, t.gaps.say("offset", "some offsets have no record, and the brokers would not say whether the topic is compacted")...)
	}
	if cutShort {
		incomplete = append(incomplete, "the copy was cut short, so its partitions end at different times")
	}
	if t.endedAway {
		incomplete = append(incomplete, "no broker could be reached when the recording ended, so its last records are missing")
	}
	if t.grew {
		incomplete = append(incomplete, "partitions were added to the topic during the recording, and their records are not in it")
	}
	return eventlog.Topic{Name: t.name, Partitions: len(t.partitions), RecordBytes: t.contact.recordBytes(), Compacted: compacted, Incomplete: incomplete}
}

func (t *topic) doubts() results.Doubts {
	if t.outage == nil || t.endedAway {
		return nil
	}
	return results.Doubts{results.WarnBrokerAway.Doubt("a broker could not be reached for a while, and what came meanwhile was received late, as it would have been by a job")}
}
