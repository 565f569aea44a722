package lab_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/results"
)

func TestAsOfJoin(t *testing.T) {
	for inclusive, want := range map[bool]string{true: "[1 1][2 2][3 3]", false: "[NaN NaN][1 1][2 2]"} {
		run := verified(t, write(t, t.TempDir(), seconds+fmt.Sprintf(`}
rows: {path: rows.csv, time: t, epoch_unit: s}
features: {rating: {agg: last, of: v, inclusive: %t}}
policies: kept
watermarks: 0`, inclusive), "log.csv", "t,a,v\n0,0,1\n86400,86400,2\n172800,172800,3\n", "rows.csv", "t\n0\n86400\n172800\n"), lab.Options{})
		if got := values(t, run, "1970-01-01") + values(t, run, "1970-01-02") + values(t, run, "1970-01-03"); got != want {
			t.Errorf("with inclusive: %t, true and kept are %s, want %s", inclusive, got, want)
		}
		if said := fmt.Sprint(run.Notes, run.Doubts.Sentences()); strings.Contains(said, "inclusive") == inclusive {
			t.Errorf("with inclusive: %t, the run says %s", inclusive, said)
		}
	}
}

func TestAmendedAndCancelledOrders(t *testing.T) {
	const log = "id,t,a,made,v,op\n1,10,10,10,100,c\n2,20,20,20,500,c\n1,10,172810,100000,40,u\n2,,172820,100000,,d\n3,400000,400000,400000,1,c\n"
	for at, want := range map[string]string{"": "[40 600][40 600][40 40]", ", at: made": "[600 600][40 600][40 40]"} {
		run := verified(t, write(t, t.TempDir(), seconds+`, changes: {id: id, deleted: op == "d"`+at+`}}
features: {spend: {agg: sum, of: v}}
schedules: {s: {test: {from: 1970-01-02, to: 1970-01-04, every: 1d}}}
policies: kept
watermarks: 0`, "log.csv", log), lab.Options{})
		if got := values(t, run, "1970-01-02") + values(t, run, "1970-01-03") + values(t, run, "1970-01-04"); got != want {
			t.Errorf("with %q, true and kept are %s, want %s", at, got, want)
		}
	}
}

func TestATumblingJobsAnswer(t *testing.T) {
	log := "t,a\n"
	for _, minute := range []int{119, 120, 150, 179, 180, 200, 300} {
		log += fmt.Sprintf("%d,%[1]d\n", 60*minute)
	}
	run := verified(t, write(t, t.TempDir(), seconds+`}
rows: {path: rows.csv, time: t}
features: {events: {agg: count, over: 1h}, age: {agg: since_last, age_at: request}, stored_age: {agg: since_last}}
schedules: {s: {test: {}, refresh: 1h}}
policies: dropped
window: 1h
watermarks: 0`, "log.csv", log, "rows.csv", "t\n1970-01-01T03:45:30\n"), lab.Options{})
	story := must(lab.Explain(t.Context(), run, "", lab.Focus{}, lab.Options{}))(t)
	if got := fmt.Sprint(story.Truth.Values, story.Pipelines[0].Values); got != "[3 1530 1530] [3 2790 60]" {
		t.Errorf("true and served are %s", got)
	}
}

func TestAStoryNamesSourcesKeysAndTexts(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), `
sources:
  orders: {path: orders.csv, entity: who, event_time: t, arrival_time: a, epoch_unit: s, changes: id}
  weather: {path: weather.csv, event_time: t, arrival_time: a, epoch_unit: s}
rows: {path: rows.csv, entity: who, time: t, epoch_unit: s}
features:
  wet: {expr: 'sky == "rain" ? size : 0'}
  orders: {source: orders, agg: count}
  sky: {source: weather, by: {town: station}, agg: last, of: sky}
policies: kept
watermarks: 0`, "orders.csv", "id,who,t,a\n1,ann,10,10\n1,ann,10,200\n", "rows.csv", "who,town,t,size\nann,Oslo,100,7\n",
		"weather.csv", "station,t,a,sky\nOslo,20,20,sun\nOslo,30,200,rain\nRome,40,40,fog\n"), lab.Options{})
	story := must(lab.Explain(t.Context(), run, "ann", lab.Focus{}, lab.Options{}))(t)
	tell := func(r results.StoryRow) string { return fmt.Sprint(r.Values, r.Texts[2:]) }
	got := tell(story.Truth) + tell(story.Pipelines[0])
	for _, e := range story.Events {
		got += fmt.Sprintf("; %s, %s, %t %v", e.Source, e.Key, e.Void, e.Had)
	}
	want := "[7 1 NaN] [rain][0 1 NaN] [sun]; orders, who ann, true [true]; orders, who ann, false [false]; weather, station Oslo, false [true]; weather, station Oslo, false [false]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNullsAndLargeIDsInExpressions(t *testing.T) {
	const log = "t,a,id,note,amount\n1,1,9007199254740992,x,10.5\n2,2,9007199254740993,,100\n3,3,7,,100.5\n90,90,8,y,1\n"
	for where, want := range map[string]string{"note == nil": "[2 2]", "id == 9007199254740993": "[1 1]", "amount in 10..100": "[2 2]"} {
		run := verified(t, write(t, t.TempDir(), seconds+`}
features: {n: {agg: count, where: `+where+`}}
schedules: {s: {test: {from: 1970-01-01T00:01, to: 1970-01-01T00:01}}}
policies: kept
watermarks: 0`, "log.csv", log), lab.Options{})
		if got := values(t, run, ""); got != want {
			t.Errorf("%s counts %s, want %s", where, got, want)
		}
	}
}

// Many rows have the same value of these features, which any rounding would rank one way or the other.
func TestVerifyAndTies(t *testing.T) {
	records := must(synth.Records("shop", synth.Options{Events: 20_000}))(t)
	for _, feature := range []string{"variance, of: returned", "stddev, of: returned", "mean, of: returned", "decayed_sum, half_life: 7d"} {
		for _, model := range []string{"boosted", "{kind: formula, score: f}"} {
			verified(t, write(t, t.TempDir(), `
log: {entity: customer, event_time: event_time, arrival_time: arrival_time}
features: {f: {agg: `+feature+`, over: 30d}}
label: {within: 30d}
model: `+model+`
schedules: {s: {train: {from: 2025-04-01, to: 2025-06-01, every: 1mo}, test: {from: 2025-08-01, to: 2025-10-01, every: 1mo}}}
policies: dropped
watermarks: 0
seeds: 1
draws: 0`), lab.Options{Records: records})
		}
	}
}

func TestVerifyInLittleMemory(t *testing.T) {
	records := must(synth.Records("shop", synth.Options{Events: 60_000, Entities: 300}))(t)
	for delays, want := range map[string]string{"logged": "<nil>", "{constant: 1h}": "the times of all events of log at once"} {
		run := must(write(t, t.TempDir(), `
log: {entity: customer, event_time: event_time, arrival_time: arrival_time, unit: order}
features: {spend: {agg: sum, of: amount}}
schedules: {s: {test: {from: 2025-08-01, to: 2025-10-01, every: 1mo}}}
delays: {d: `+delays+`}
watermarks: 0
seeds: 1`).Run(t.Context(), lab.Options{Records: records}))(t)
		v, err := lab.Verify(t.Context(), run, lab.Options{Records: records, Memory: 8 << 20, Jobs: 1, TempDir: t.TempDir()})
		if !strings.Contains(fmt.Sprint(err), want) || v.Mismatch != "" {
			t.Errorf("under %s: %+v, %v", delays, v, err)
		}
	}
}

// Spark's watermark starts at 1970, so it drops the events of every window that ends by then.
func TestSparkAcrossTheEpoch(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), seconds+`}
features: {events: {agg: count}}
schedules: {s: {test: {from: 1969-12-31T23:59:58, to: 1970-01-01T00:00:28, every: 30s}}}
policies: spark
window: 10s+5s
watermarks: 0`, "log.csv", "t,a\n-20,-20\n-4,-4\n3,3\n40,40\n70,70\n"), lab.Options{})
	if got := values(t, run, "1969-12-31T23:59:58") + values(t, run, "1970-01-01T00:00:28"); got != "[2 1][3 2]" {
		t.Errorf("true and served are %s", got)
	}
}
