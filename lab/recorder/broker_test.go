package recorder_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/internal/testenv/broker"
	"github.com/latelab/latelab/lab/recorder"
)

// A realTopic has two partitions on Apache Kafka.
type realTopic struct {
	*broker.Broker
	name, url string
}

func TestOnApacheKafka(t *testing.T) {
	t.Parallel()
	b := broker.Start(t)
	on := func(name string, test func(realTopic, *testing.T), configs ...string) {
		b.Create(t, name, 2, configs...)
		t.Run(name, func(t *testing.T) { test(realTopic{b, name, "kafka://" + b.Addr + "/" + name}, t) })
	}
	on("transactions", realTopic.transactions)
	on("compaction", realTopic.compaction, "cleanup.policy", "compact", "segment.ms", "1", "min.cleanable.dirty.ratio", "0")
	on("restart-while-live", realTopic.restartWhileLive)
	on("restart-within-a-span", realTopic.restartWithinASpan)
}

func (r realTopic) own(records []*kgo.Record) []*kgo.Record {
	for _, record := range records {
		record.Topic = r.name
	}
	return records
}

func (r realTopic) transactions(t *testing.T) {
	committed := recorder.Options{Topic: r.url, Config: config(t, "isolation.level=read_committed")}
	begin := func(id string, records []*kgo.Record) *kgo.Client {
		client := r.Client(t, kgo.TransactionalID(id), kgo.TransactionTimeout(10*time.Minute))
		check(t, client.BeginTransaction())
		check(t, client.ProduceSync(t.Context(), r.own(records)...).FirstErr())
		return client
	}
	check(t, begin("a", numbered(0, 4)).EndTransaction(t.Context(), kgo.TryCommit))
	broker.Await(t, "the marks of the commit", func() bool { return run(t.Context(), t, committed).Records == 4 })
	check(t, begin("b", numbered(4, 8)).EndTransaction(t.Context(), kgo.TryAbort))
	run(t.Context(), t, committed).has(numbers(0, 4))

	// The span now ends with an aborted record, whose mark lies past a transaction that is still open.
	aborted := begin("c", numbered(8, 9))
	begin("d", numbered(10, 12))
	check(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
	run(t.Context(), t, committed).has(numbers(0, 4))

	all := append(numbers(0, 9), "10", "11")
	run(t.Context(), t, recorder.Options{Topic: r.url}).has(all)
	run(t.Context(), t, recorder.Options{Topic: r.url, Config: config(t, "isolation.level=READ_UNCOMMITTED")}).has(all)
}

func (r realTopic) compaction(t *testing.T) {
	keyed := func(from, to int) []*kgo.Record {
		records := r.own(numbered(from, to))
		for i, record := range records {
			record.Key = fmt.Append(nil, min(from+i, 2))
		}
		return records
	}
	for _, record := range keyed(0, 10) {
		r.Produce(t, record) // each in a segment of its own
	}
	var copied recording
	broker.Await(t, "the cleaner", func() bool {
		copied = run(t.Context(), t, recorder.Options{Topic: r.url})
		return copied.Records <= 6
	})
	// It keeps each key's last record, and leaves the newest segment alone.
	if got := copied.column("value.n"); copied.err != nil || !copied.topic().Compacted || !slices.Equal(got, []string{"0", "1", "6", "7", "8", "9"}) {
		t.Errorf("got %v, %+v and %v", got, copied.topic(), copied.err)
	}
	if live := follow(t, r.url, 2, func(<-chan int64) { r.Produce(t, keyed(10, 12)...) }); live.err != nil || live.topic().Compacted {
		t.Errorf("live, got %+v, %v", live.topic(), live.err)
	}
}

func (r realTopic) restartWhileLive(t *testing.T) {
	r.Produce(t, r.own(numbered(0, 10))...) // before the recording
	var began, restarted time.Time
	live := follow(t, r.url, 20, func(progress <-chan int64) {
		began = time.Now()
		r.Produce(t, r.own(numbered(10, 20))...)
		until(progress, 10)
		r.Restart()
		restarted = time.Now()
		r.Produce(t, r.own(numbered(20, 30))...)
	})
	got := live.column("value.n")
	if slices.Sort(got); live.err != nil || !slices.Equal(got, numbers(10, 30)) || !slices.Equal(live.codes(), []string{"broker_away"}) {
		t.Fatalf("got %v, %v and %v", got, live.Doubts, live.err)
	}
	for i, cell := range live.column("received") {
		from, to := began, restarted
		if i >= 10 {
			from, to = restarted, time.Now()
		}
		if received, err := time.Parse(time.RFC3339Nano, cell); err != nil || received.Before(from) || received.After(to) {
			t.Errorf("row %d was received at %s, not from %v to %v", i, cell, from, to)
		}
	}
}

func (r realTopic) restartWithinASpan(t *testing.T) {
	records, restarted := r.own(bulky()), false
	r.Produce(t, records...)
	run(t.Context(), t, recorder.Options{Topic: r.url, Progress: func(done, total int64) {
		if done > 0 && done < total/2 && !restarted {
			r.Restart()
			restarted = true
		}
	}}).has(numbers(0, len(records)))
	if !restarted {
		t.Error("the copy was over before the restart")
	}
}
