package settings

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

type (
	Job    = policies.Job
	Window = policies.Window
)

const hour = time.Hour

func zone(name string) *time.Location {
	location, _ := span.Zone(name)
	return location
}

func plainTopic() Topic {
	return Topic{EventTime: TimeColumn{Names: []string{"sent"}}, Keys: [][]string{{"phone"}}}
}

func dump(change func(*Topic)) *Topic {
	t := Topic{Names: []string{"sales"}, Layout: Layout{Value: "payload", Key: "key", Headers: "headers", Timestamp: "ts", Received: "received"},
		EventTime: TimeColumn{Names: []string{"payload.sold"}, Form: EpochMillis}, Keys: [][]string{{"payload.product"}}}
	change(&t)
	return &t
}

// cmd/latelab's TestCodeOnRealEngines runs the code. This test has what no run shows.
func TestCode(t *testing.T) {
	day, minute, london := Window{Size: span.Day}, Window{Size: time.Minute}, zone("Europe/London")
	for name, c := range map[string]struct {
		job         Job
		topic       *Topic
		says, never []string
	}{
		"flink": {job: Job{Engine: "flink", Watermark: 100 * time.Minute, Window: day, Idle: time.Minute, Backfill: span.Day}, says: []string{"group and topic. Values are JSON, with ISO 8601 times",
			"forBoundedOutOfOrderness(Duration.ofMinutes(100))", "row_time - INTERVAL '0 01:40:00.001' DAY TO SECOND(3)", "idle-timeout' = '60000 ms'", "back every 24 h"}},
		"no SQL with lateness":       {job: Job{Engine: "flink", Window: day, Lateness: hour}, says: []string{".allowedLateness(Duration.ofHours(1))"}, never: []string{"SQL"}},
		"rounded up":                 {job: Job{Engine: "flink-sql", Watermark: 249100 * time.Microsecond, Window: day}, says: []string{"- INTERVAL '0.250' SECOND\n"}, never: []string{"DataStream"}},
		"long":                       {job: Job{Engine: "flink", Watermark: 182*span.Day + time.Millisecond}, says: []string{"ofMillis(15724800001L)", "'182 00:00:00.002' DAY(3) TO SECOND(3)"}, never: []string{"window("}},
		"steady zone":                {job: Job{Engine: "flink", Window: day, Zone: zone("Asia/Kolkata")}, says: []string{"of(Duration.ofDays(1), Duration.ofMinutes(1110))", "zone' = 'UTC'", " - 66600000, 0)"}},
		"hours ignore a zone":        {job: Job{Engine: "flink", Window: Window{Size: hour}, Zone: zone("Asia/Kolkata")}, says: []string{"of(Duration.ofHours(1))", "zone' = 'UTC'"}},
		"changing zone":              {job: Job{Engine: "flink", Window: day, Zone: london}, says: []string{"DataStream cannot", "zone' = 'Europe/London'"}, never: []string{".window("}},
		"offset in a changing zone":  {job: Job{Engine: "flink-sql", Window: Window{Size: span.Day, Offset: hour}, Zone: london}, says: []string{"cannot do"}, never: []string{"TUMBLE"}},
		"uneven hops":                {job: Job{Engine: "flink-sql", Window: Window{Size: hour, Slide: 7 * time.Minute}}, says: []string{"cannot do"}, never: []string{"HOP"}},
		"SQL after the source":       {job: Job{Engine: "flink-sql", Window: day, WatermarkAt: policies.AfterSource}, says: []string{"cannot do"}, never: []string{"TUMBLE"}},
		"spark in a zone":            {job: Job{Engine: "spark", Window: day, Zone: london}, says: []string{"cannot do"}, never: []string{"groupBy"}},
		"spark's cap":                {job: Job{Engine: "spark", Window: day, MaxOffsets: 5000}, says: []string{`"maxOffsetsPerTrigger", 5000`}},
		"kafka in a zone":            {job: Job{Engine: "kafka", Window: day, Zone: zone("Asia/Tokyo")}, says: []string{"no time zone"}, never: []string{"TimeWindows"}},
		"kafka's cache":              {job: Job{Engine: "kafka", Window: day}, says: []string{"withCachingDisabled", ".groupBy("}},
		"a key that partitions show": {job: Job{Engine: "kafka", Window: day, Partitions: 4}, says: []string{`topic's key to be "phone"`, "groupByKey"}},
		"the record's own key":       {job: Job{Engine: "kafka", Window: day}, topic: dump(func(t *Topic) { t.Keys = [][]string{{"key"}} }), says: []string{"groupByKey", `stream("sales"`}, never: []string{"takes the"}},
		"beam's KafkaIO": {job: Job{Engine: "beam", Watermark: hour, Window: Window{Size: 7 * span.Day, Offset: 4 * span.Day}, Zone: london, KafkaIO: true},
			says: []string{"LimitedDelay<>(eventTime, Duration.standardHours(1), previous)", "withStartingDay(1970, 1, 5)"}},
		"beam has no idle": {job: Job{Engine: "beam", Window: day, Idle: time.Minute}, says: []string{"no idle timeout"}, never: []string{"FixedWindows"}},
		"fixed clocks":     {job: Job{Engine: "beam", Window: day, FixClocks: true}, says: []string{"does not do that"}},
		"a live recording's arrival is the clock": {job: Job{Engine: "flink", Window: minute, MaxAhead: hour}, topic: dump(func(t *Topic) { t.Arrival.Names = []string{"received"} }),
			says: []string{"arrival = System.currentTimeMillis()", "time > arrival + 3600000", "CURRENT_ROW_TIMESTAMP()"}},
		"a line break in a name": {job: Job{Engine: "kafka", Window: minute}, topic: dump(func(t *Topic) { t.Names = []string{"a\n\\u000a", "b"} }), says: []string{`List.of("a\012\\u000a", "b")`}},
	} {
		t.Run(name, func(t *testing.T) {
			topic := plainTopic()
			if c.topic != nil {
				topic = *c.topic
			}
			all := fmt.Sprint(For(c.job, topic))
			for _, want := range c.says {
				if !strings.Contains(all, want) {
					t.Errorf("%q is missing from\n%s", want, all)
				}
			}
			for _, unwanted := range c.never {
				if strings.Contains(all, unwanted) {
					t.Errorf("%q is in\n%s", unwanted, all)
				}
			}
		})
	}
}

func TestEachRealEngineHasShortCode(t *testing.T) {
	const mostWords = 140
	for _, engine := range policies.Engines() {
		all := For(Job{Engine: engine}.WithDefaults().WithDelay(time.Minute), *dump(func(*Topic) {}))
		if (all != nil) != policies.TraitsOf(engine).Real {
			t.Fatalf("%s has %d pieces of code", engine, len(all))
		}
		for _, code := range all {
			if n := len(strings.Fields(code.API + " " + code.Text + " " + code.LaterEvents)); n > mostWords {
				t.Errorf("%s takes %d words", code.API, n)
			}
		}
	}
}

func TestConditions(t *testing.T) {
	sql := new(sqlReader).language()
	sql.text, sql.quote = field.name, flinkString
	topic := Topic{Numbers: map[string]bool{"Amount": true, "fee": true, "day": false}}
	for source, want := range map[string]string{
		`amount > fee`:               "Amount IS NOT NULL AND fee IS NOT NULL AND CAST(Amount AS DOUBLE) > CAST(fee AS DOUBLE)",
		`a == "it's" or $env["b c"]`: "a IS NOT NULL AND b c IS NOT NULL AND (a = 'it''s' OR CAST(b c AS BOOLEAN))",
		`a == nil || a != "x"`:       "(a IS NULL OR a IS NOT NULL) AND (a IS NULL OR a <> 'x')",
		`!(a > 1) || a == nil`:       "a IS NOT NULL AND (NOT (CAST(a AS DOUBLE) > 1) OR a IS NULL)",
		`(a ?? "y") == "x"`:          "CASE WHEN a IS NOT NULL THEN a ELSE 'y' END = 'x'",
		`a not in ["x"]`:             "a IS NOT NULL AND NOT (a = 'x')",
		`id == 9007199254740993`:     "id IS NOT NULL AND id = '9007199254740993'",
		`day.Hour() < 6`:             "", `row < 5`: "", `day < other`: "", `a / b > 1`: "", `a matches "x"`: "", `id > 9007199254740993`: "", `1 +`: "",
	} {
		if want == "" {
			want = "TRANSLATE_THIS(" + flinkString(source) + ")"
		}
		if got := sql.condition(source, topic); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}
