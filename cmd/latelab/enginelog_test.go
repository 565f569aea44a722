package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/internal/span"
)

// The key's name would end a string or a name in each language, and holds a Java escape.
const awkwardKey = "user's `key`/\"x\" \\u000a 键"

// A timeSpelling is a way in which a value writes a time: it gives the fields for a name.
type timeSpelling func(name string, t time.Time) map[string]any

func spelledAs(cell func(time.Time) any) timeSpelling {
	return func(name string, t time.Time) map[string]any { return map[string]any{name: cell(t)} }
}

func instants() timeSpelling {
	return spelledAs(func(t time.Time) any { return t.In(time.FixedZone("", 19800)).Format(time.RFC3339Nano) })
}

func epochs(unit time.Duration) timeSpelling {
	return spelledAs(func(t time.Time) any {
		if unit == time.Second {
			return json.Number(fmt.Sprintf("%d.%03d", t.Unix(), t.UnixMilli()%1000))
		}
		return t.UnixNano() / int64(unit)
	})
}

func localTimes() timeSpelling {
	return spelledAs(func(t time.Time) any { return t.Format("2006-01-02T15:04:05.000") })
}

func datesAndTimes() timeSpelling {
	return func(name string, t time.Time) map[string]any {
		return map[string]any{name: t.Format(time.DateOnly), "clock": t.Format("15:04:05.000")}
	}
}

// in spells the wall clock of a zone as if it were UTC.
func (s timeSpelling) in(zone string) timeSpelling {
	location, _ := span.Zone(zone) // a wrong name panics below
	return func(name string, t time.Time) map[string]any {
		_, east := t.In(location).Zone()
		return s(name, t.Add(time.Duration(east)*time.Second))
	}
}

// A burst is the records of one topic that arrive at one moment. They are in the order of
// their event times, so a watermark that moves while a job reads them makes no difference.
type burst struct {
	records []*kgo.Record
	newest  time.Time
}

// An engineLog is a seeded log or, for a join, two.
type engineLog struct {
	bursts []burst
	// The last bursts close all before them. They have the times from horizon on, and the ids from closingID.
	horizon   time.Time
	closingID int
}

// newEngineLog makes a burst for each side at each of the case's paces, whose event times lag
// by about twice that. They cross the night on which Europe's clocks go forward. Each burst
// has records that a job must skip, and rows that show whether it heeds the case's flags.
func newEngineLog(c engineCase, name string) (log engineLog) {
	const steps, closing = 6, 2
	random, ids := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	start := time.Date(2026, 3, 29, 1, 0, 0, 0, time.UTC).Add(-3 * c.pace)
	log.horizon = start.Add(30 * c.pace)
	for step := range steps + closing {
		if step == steps {
			log.closingID = ids["left"]
		}
		for s, side := range c.sides() {
			now := start.Add(time.Duration(step+40*max(step+1-steps, 0)) * c.pace)
			b, arrival := burst{newest: now}, now.Add(time.Duration(1+s)*c.pace/4+50*time.Millisecond)
			add := func(at time.Time, kind string, key any) {
				value := map[string]any{"id": ids[side], awkwardKey: key, "shop": map[string]any{"group": fmt.Sprint("g,", random.IntN(2))}, "kind": kind, "amount": 3 + random.IntN(5), "note": nil}
				skew := time.Duration(0)
				if c.has("--sent-time") && random.IntN(3) > 0 {
					skew = time.Duration(random.IntN(7)-3) * time.Hour
					maps.Copy(value, c.times("sent", arrival.Add(skew)))
				}
				if maps.Copy(value, c.times("at", at.Add(skew))); at.IsZero() {
					value["at"] = nil
				}
				r := &kgo.Record{Topic: name + "-" + side, Timestamp: arrival, Headers: []kgo.RecordHeader{{Key: "kind", Value: []byte(kind)}}}
				if text, ok := key.(string); ok {
					r.Key, r.Partition = []byte(text), int32(text[len(text)-1])%int32(c.partitions)
				}
				if c.has("--idle") && step > 0 {
					r.Partition = 0
				}
				if kind != "tombstone" {
					r.Value, _ = json.Marshal(value) // it holds only texts and numbers
				}
				b.records = append(b.records, r)
				ids[side]++
			}
			if step == 1 {
				add(now, "tombstone", "k0")
				add(time.Time{}, "sale", "k0")
			}
			if c.has("--max-ahead") && step == 2 {
				add(time.Now().AddDate(1, 0, 0), "sale", "k0")
			}
			if c.has("--where "+aSale) && step > 0 {
				add(now.Add(9*c.pace), "test", "k0")
			}
			times := make([]time.Time, 14)
			for i := range times {
				if times[i] = now; step > 0 && step < steps && i >= c.partitions {
					times[i] = now.Add(-time.Duration((0.3 + 2*random.ExpFloat64()) * float64(c.pace))).Truncate(c.pace / 4).Add(time.Duration(random.IntN(3)-1) * time.Millisecond)
				}
			}
			slices.SortFunc(times, time.Time.Compare)
			for i, at := range times {
				switch {
				case step == 0 || step >= steps || i >= len(times)-c.partitions: // each partition ends at one time, and at last each task does
					add(at, "sale", fmt.Sprint("k", (len(times)-1-i)%c.keys))
				case i == 9 && c.partitions == 1:
					add(at, "sale", nil)
				default:
					add(at, "sale", fmt.Sprint("k", random.IntN(c.keys)))
				}
			}
			if c.has("--filter") && side == "left" {
				b.newest = now.Add(c.pace / 2)
				add(b.newest, "refund", "k0")
			}
			log.bursts = append(log.bursts, b)
		}
	}
	return log
}

func (log engineLog) records(side string) (all []*kgo.Record) {
	for _, b := range log.bursts {
		if strings.HasSuffix(b.records[0].Topic, side) {
			all = append(all, b.records...)
		}
	}
	return all
}

// saveDump writes a topic's records as kcat -J prints them.
func saveDump(t *testing.T, c engineCase, dir, side string, records []*kgo.Record) {
	var dump strings.Builder
	offsets, text := map[int32]int{}, func(b []byte) *string {
		if b == nil {
			return nil
		}
		return new(string(b))
	}
	for _, r := range records {
		line := map[string]any{"topic": r.Topic, "partition": r.Partition, "offset": offsets[r.Partition], "tstype": "logappend",
			"ts": r.Timestamp.UnixMilli(), "headers": []string{"kind", string(r.Headers[0].Value)}, "key": text(r.Key), "payload": text(r.Value)}
		if c.has(byClock) {
			line["received"] = line["ts"]
		}
		if err := json.NewEncoder(&dump).Encode(line); err != nil {
			t.Fatal(err)
		}
		offsets[r.Partition]++
	}
	writeFile(t, filepath.Join(dir, side+".jsonl"), dump.String())
}
