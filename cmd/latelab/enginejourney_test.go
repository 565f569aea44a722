package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// journey fills a topic, records it, tunes a job on the copy, and plays the same events to the printed code.
func (h *harness) journey(engine, flags string) func(*testing.T) {
	return func(t *testing.T) {
		c, dir, topic := engineCase{flags: "--window tumbling:1m", partitions: 3, keys: 6}.withDefaults(), t.TempDir(), jobName(t)+"-left"
		log := newEngineLog(c, jobName(t))
		h.Create(t, topic, c.partitions, "message.timestamp.type", "LogAppendTime")
		for _, b := range log.bursts {
			h.Produce(t, b.records...)
			time.Sleep(200 * time.Millisecond) // longer than Flink's timer
		}
		latelabOutput(t, dir, "record", "kafka://"+h.Addr+"/"+topic, "--out", "topic.parquet")
		answer := tuned(t, dir, strings.Fields("topic.parquet --event-time value.at --engine "+engine+" "+c.flags+" "+flags))

		h.Empty(t, topic, c.partitions)
		log = newEngineLog(c, jobName(t))
		h.Produce(t, log.bursts[0].records...) // a job commits nothing for an empty partition
		log.bursts = log.bursts[1:]
		h.start(t, jobName(t), answer.Settings[0].Text)
		h.do(t, "settle", 0)
		const tombstones = 1
		lost := int64(log.closingID - tombstones)
		for _, line := range h.play(t, c, log) {
			count, _ := strconv.ParseInt(strings.Fields(line)[1], 10, 64)
			lost -= count
		}
		if promised := answer.Deploy.Lost; lost != promised || promised < 2 {
			t.Errorf("the job lost %d events, and tune promised %d", lost, promised)
		}
	}
}

// coldStart starts a groupBy on a topic that holds several fetches in each partition.
func (h *harness) coldStart(t *testing.T) {
	const events, partitions = 24_000, 3
	dir, topic, random := t.TempDir(), jobName(t)+"-left", rand.New(rand.NewPCG(3, 4))
	h.Create(t, topic, partitions)
	records := make([]*kgo.Record, events)
	for i := range records {
		arrival := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * 25 * time.Millisecond)
		at := arrival.Add(-time.Duration(random.ExpFloat64() * float64(time.Second)))
		records[i] = &kgo.Record{Topic: topic, Partition: int32(i % partitions), Key: fmt.Append(nil, "shop", i%partitions), Timestamp: arrival,
			Value: fmt.Appendf(nil, `{"at":%d,"product":"p%d","note":"%0350d"}`, at.UnixMilli(), random.IntN(50), 0)}
	}
	h.Produce(t, records...)
	latelabOutput(t, dir, "record", "kafka://"+h.Addr+"/"+topic, "--out", "topic.parquet")
	args := strings.Fields("topic.parquet --event-time value.at --arrival-time timestamp --key value.product --engine kafka --window tumbling:1m")
	answer := tuned(t, dir, args)
	var model struct{ Lost float64 }
	if err := json.Unmarshal(latelabOutput(t, dir, append(append([]string{"replay", "--cold-start", "--json"}, args...), answer.flags("kafka", answer.Deploy.WatermarkS)...)...), &model); err != nil {
		t.Fatal(err)
	}

	h.start(t, jobName(t), answer.Settings[0].Text)
	h.do(t, "settle", 0)
	lost := float64(events - len(h.sent(t))) // with the cache off, each event that counts sends an update
	t.Logf("the job lost %.0f of %d events, and replay says %.0f", lost, events, model.Lost)
	if lost < events/4 || math.Abs(model.Lost-lost) > 0.15*lost {
		t.Error("that is too few to show anything, or not within 15%")
	}
}
