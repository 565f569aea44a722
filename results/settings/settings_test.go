package settings

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// The code for Flink and Spark is also run on the real engines, by cmd/latelab's TestSettingsOnRealEngines.
func TestSettings(t *testing.T) {
	day, minute := Window{Size: span.Day}, Window{Size: time.Minute}
	in := func(zone string, w Window) Window { w.Zone = zone; return w }
	stream := func(watermark time.Duration) Stream {
		return Stream{EventTime: TimeColumn{Names: []string{"sent"}}, Key: []string{"phone"}, Watermark: watermark}
	}
	odd := Stream{EventTime: TimeColumn{Names: []string{"a.b \"c\"`\n\\u000a"}, Form: EpochMillis}, Where: "x > 1\nor y"}
	for name, c := range map[string]struct {
		job         spec
		says, never []string
	}{
		"flink": {job: spec{Engine: "flink", Input: stream(100 * time.Minute), Window: day, Idle: time.Minute, Interval: 200 * time.Millisecond, Backfill: span.Day}, says: []string{
			"forBoundedOutOfOrderness(Duration.ofMinutes(100))", `getFieldAs("sent")`, ".withIdleness(Duration.ofMinutes(1))", "setAutoWatermarkInterval(200)", "TumblingEventTimeWindows.of(Duration.ofDays(1))",
			"AS `sent` - INTERVAL '0 01:40:00.000' DAY TO SECOND(3) - INTERVAL '0.001' SECOND", "idle-timeout' = '60000 ms'", "back every 24 h"}},
		"lateness":                  {job: spec{Engine: "flink", Input: stream(0), Window: day, Lateness: hour}, says: []string{"(Duration.ZERO)", ".allowedLateness(Duration.ofHours(1))", "no allowed lateness"}, never: []string{"TUMBLE"}},
		"rounded up":                {job: spec{Engine: "flink-sql", Input: stream(249100 * time.Microsecond), Window: day}, says: []string{"- INTERVAL '0.250' SECOND\n"}, never: []string{"DataStream"}},
		"long":                      {job: spec{Engine: "flink", Input: stream(182*span.Day + time.Millisecond)}, says: []string{"ofMillis(15724800001L)", "'182 00:00:00.001' DAY(3) TO SECOND(3)"}, never: []string{"window("}},
		"steady zone":               {job: spec{Engine: "flink", Input: stream(0), Window: in("Asia/Kolkata", day)}, says: []string{"of(Duration.ofDays(1), Duration.ofMinutes(1110))", "zone' = 'UTC'", "row_time AS `sent` - INTERVAL '0 18:30:00.000' DAY TO SECOND(3),"}},
		"offset in a changing zone": {job: spec{Engine: "flink-sql", Input: stream(0), Window: in("Europe/London", Window{Size: span.Day, Offset: hour})}, says: []string{"cannot do"}, never: []string{"TUMBLE"}},
		"changing zone":             {job: spec{Engine: "flink", Input: stream(0), Window: in("Europe/London", day)}, says: []string{"DataStream cannot", "zone' = 'Europe/London'"}, never: []string{".window("}},
		"hours ignore it":           {job: spec{Engine: "flink", Input: stream(0), Window: in("Asia/Kolkata", Window{Size: hour})}, says: []string{"of(Duration.ofHours(1))", "zone' = 'UTC'"}},
		"uneven hops":               {job: spec{Engine: "flink-sql", Input: stream(0), Window: Window{Size: hour, Slide: 7 * time.Minute}}, says: []string{"cannot do"}, never: []string{"HOP"}},
		"odd names":                 {job: spec{Engine: "flink", Input: odd, Window: minute}, says: []string{`getFieldAs("a.b \"c\"` + "`" + `\012\\u000a")`, `where "x > 1\012or y"`, "flatten"}},
		"spark":                     {job: spec{Engine: "spark", Input: stream(250 * time.Millisecond), Window: day, Trigger: time.Second}, says: []string{`withWatermark("sent", "250 milliseconds")`, `window("sent", "1 day"), "phone"`, `processingTime="1 second"`}},
		"spark in a zone":           {job: spec{Engine: "spark", Input: stream(0), Window: in("Europe/London", day)}, says: []string{`"0 seconds"`, "Spark cannot"}, never: []string{"groupBy"}},
		"spark dedup":               {job: spec{Engine: "spark", Input: stream(0), Dedup: []string{"sent", "id"}}, says: []string{`dropDuplicates(["id", "sent"])`}},
		"kafka":                     {job: spec{Engine: "kafka", Input: stream(0), Lateness: 5 * time.Second, Window: Window{Size: hour, Slide: time.Minute}}, says: []string{"ofSizeAndGrace(Duration.ofHours(1), Duration.ofSeconds(5)).advanceBy(Duration.ofMinutes(1))", `row.get("sent")`, "withTimestampExtractor", "untilWindowCloses"}},
		"kafka updates":             {job: spec{Engine: "kafka", Input: stream(0), Window: Window{Gap: hour}, Updates: true}, says: []string{"ofInactivityGapAndGrace(Duration.ofHours(1), Duration.ZERO)"}, never: []string{"suppress"}},
		"kafka in a zone":           {job: spec{Engine: "kafka", Input: stream(0), Window: in("Asia/Tokyo", day)}, says: []string{"no time zone"}, never: []string{"TimeWindows"}},
		"beam":                      {job: spec{Engine: "beam", Input: stream(6 * hour), Window: Window{Size: hour, Offset: time.Minute}, Lateness: 500 * time.Millisecond}, says: []string{"time.minus(Duration.standardHours(6))", `row.get("sent")`, ".withOffset(Duration.standardMinutes(1))", "withAllowedLateness(Duration.millis(500))"}, never: []string{"LimitedDelay"}},
		"beam's KafkaIO":            {job: spec{Engine: "beam", Input: stream(hour), Window: in("Europe/London", Window{Size: 7 * span.Day, Offset: 4 * span.Day}), KafkaIO: true}, says: []string{"LimitedDelay<>(eventTime, Duration.standardHours(1), previous)", `CalendarWindows.days(7).withTimeZone(DateTimeZone.forID("Europe/London")).withStartingDay(1970, 1, 5)`}},
		"beam has no idle":          {job: spec{Engine: "beam", Input: stream(0), Window: day, Idle: time.Minute}, says: []string{"no idle timeout"}, never: []string{"FixedWindows"}},
	} {
		t.Run(name, func(t *testing.T) {
			all := fmt.Sprint(c.job.code())
			mustSay(t, all, c.says...)
			for _, unwanted := range c.never {
				if strings.Contains(all, unwanted) {
					t.Errorf("%q is in\n%s", unwanted, all)
				}
			}
		})
	}
}

func TestChooseWritesTheJobOfEachSource(t *testing.T) {
	run := runOf(losing("flink-sql", hour, 0), losing("flink-sql", hour, 0).on("fresh", "d"))
	run.Method.Schedules[1].RefreshS = 600
	run.Sources = []Source{
		{Name: "flights", EventTime: TimeColumn{Names: []string{"departed"}}, Keys: [][]string{{"plane"}, {"origin", "dest"}}, WindowS: 3600},
		{Name: "weather", EventTime: TimeColumn{Names: []string{"observed"}}, Keys: [][]string{{"origin"}}, WindowS: 600, WatermarkS: new(900.0)},
	}
	d, err := run.Choose(Budget{MaxLoss: new(0.0)}, "")
	if err != nil || len(d.Choices[0].Settings) != 3 {
		t.Fatalf("got %v, %v", d, err)
	}
	mustSay(t, codes(d.Doubts), "hopping_keeps_more")
	for i, want := range [][]string{
		{"flights/s/", "`departed` - INTERVAL '1' HOUR", "TUMBLE(", "window_end, `plane`;", "window_end, `origin`, `dest`;"},
		{"flights/fresh/", "HOP(TABLE events, DESCRIPTOR(`departed`), INTERVAL '10' MINUTE, INTERVAL '1' HOUR)"},
		{"weather//", "`observed` - INTERVAL '15' MINUTE", "TUMBLE("},
	} {
		s := d.Choices[0].Settings[i]
		mustSay(t, s.Source+"/"+s.Schedule+"/"+s.Code, want...)
	}
}

func TestAnOldRunGetsItsOwnColumnsAndZone(t *testing.T) {
	run := runOf(losing("flink-sql", 0, 0))
	run.Study = []byte(`{"time_zone": "Europe/London", "log": {"entity": "Customer ID", "event_time": "at", "epoch_unit": "ms"}}`)
	mustSay(t, fmt.Sprint(run.Choose(Budget{MaxLoss: new(0.0)}, "")), "CAST(`at` AS BIGINT)", "`Customer ID`", "'Europe/London'")
}

const hour = time.Hour

func mustSay(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from\n%s", want, got)
		}
	}
}
