package lab_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

func doubted(doubts results.Doubts, code string) bool {
	return slices.ContainsFunc(doubts, func(d results.Doubt) bool { return d.Code == code })
}

func TestAPlaceholderDoesNotLengthenTheLog(t *testing.T) {
	log := "who,t,a\n"
	for day := range 365 {
		log += fmt.Sprintf("c%d,%d,%d\n", day%30, 1735689600+day*86400, 1735689660+day*86400)
	}
	for _, more := range []string{"", "c1,1735689600,253402214400\n"} {
		run := verified(t, write(t, t.TempDir(), seconds+`, entity: who}
features: {n: {agg: count}}
schedules: {s: {test: {from: 2025-12-25, to: 2025-12-30, every: 1d}}}
policies: [dropped]
watermarks: [30d]`, "log.csv", log+more), lab.Options{})
		if run.Summary[0].EdgeCutoffs != 6 || !doubted(run.Doubts, "log_ends_too_soon") || doubted(run.Doubts, "placeholder_times") != (more != "") {
			t.Errorf("with %q, %d cutoffs are too late, and the doubts are %v", more, run.Summary[0].EdgeCutoffs, run.Doubts)
		}
	}
}

func TestEqualTimesGoByArrival(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), seconds+`}
features: {v: {agg: last, of: value}}
schedules: {s: {test: {from: 1970-01-01T00:03, to: 1970-01-01T00:10, every: 7m}}}
policies: [kept]
watermarks: [0]`, "log.csv", "t,a,value\n0,300,30\n0,60,10\n0,120,20\n"), lab.Options{})
	if early, late := values(t, run, "1970-01-01T00:03"), values(t, run, "1970-01-01T00:10"); early != "[30 20]" || late != "[30 30]" {
		t.Errorf("true and served values are %s and then %s", early, late)
	}
}

func TestASavedIndexIsNoInput(t *testing.T) {
	log, rows := shopping()
	lines := strings.Split(strings.TrimSpace(rows), "\n")
	for _, name := range []string{"__index_level_0__", "Unnamed: 0", ""} {
		indexed := name + ",size," + lines[0] + "\n"
		for i, line := range lines[1:] {
			indexed += fmt.Sprintf("%d,%d,%s\n", i, i%3, line)
		}
		run := must(write(t, t.TempDir(), shoppingStudy+"model: {kind: formula, score: orders}\nrows: {path: rows.csv, entity: who, time: at, label: bought}",
			"log.csv", log, "rows.csv", indexed).Run(context.Background(), lab.Options{Draws: -1}))(t)
		if inputs := fmt.Sprint(run.Method.Inputs); inputs != "[orders quiet size]" {
			t.Errorf("with an index named %q, the inputs are %s", name, inputs)
		}
	}
}

// refused fails unless there is an error that says some words, or none if they are empty.
func refused(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("want the refusal %q, and got %v", words, err)
	}
}

func TestLabelsNotYetKnownAreRefused(t *testing.T) {
	log, _ := shopping()
	for lastTraining, want := range map[string]string{"1970-01-30": "end training by 1970-01-11", "1970-01-11": ""} {
		_, err := write(t, t.TempDir(), shoppingStudy+`label: {within: 1d, matures: 20d, as_of: 1970-06-01}
schedules: {s: {train: {from: 1970-01-05, to: `+lastTraining+`, every: 1d}, test: {from: 1970-01-31, to: 1970-02-10, every: 5d}}}`,
			"log.csv", log).Run(t.Context(), lab.Options{Seeds: 1})
		refused(t, err, want)
	}
}

func TestYourOwnRowsAreAnsweredOnTime(t *testing.T) {
	log, rows := shopping()
	differ := func(schedule string) float64 {
		return must(write(t, t.TempDir(), shoppingStudy+"model: {kind: formula, score: orders / quiet}\nrows: {path: rows.csv, entity: who, time: at, label: bought}\n"+schedule,
			"log.csv", log, "rows.csv", rows).Run(t.Context(), lab.Options{}))(t).Summary[1].RowsDiffer
	}
	const answer = "schedules: {s: {test: {from: 1970-01-01}, answer: "
	if unsaid, hurried, patient := differ(""), differ(answer+"on_time}}"), differ(answer+"wait}}"); unsaid != hurried || unsaid == patient {
		t.Errorf("%v rows differ by default, %v on time and %v with a wait", unsaid, hurried, patient)
	}
}

func TestAStalledJobDoesNotQualify(t *testing.T) {
	log := "who,p,t,a\n"
	for second := 0; second < 3600; second += 5 {
		if log += fmt.Sprintf("c%d,0,%d,%d\n", second%40, second, second); second <= 300 {
			log += fmt.Sprintf("d,1,%d,%d\n", second, second)
		}
	}
	run := verified(t, write(t, t.TempDir(), seconds+`, entity: who}
features: {n: {agg: count, over: 1m}}
schedules: {s: {test: {from: 1970-01-01T00:01, to: 1970-01-01T00:59, every: 1m}}}
policies: [{kind: flink, partition: p}, {name: idle, kind: flink, partition: p, idle: 20s}]
window: 1m
watermarks: [0]`, "log.csv", log), lab.Options{})
	// Cutoffs 6 to 59 are held, and all but the last for more than a window.
	if stuck, idle := run.Summary[0], run.Summary[1]; stuck.Stalled != 53.0/59 || stuck.StalledWaitS != 3595-360 || idle.Stalled != 0 {
		t.Errorf("%v of the results stalled, for %v s; with an idle timeout, %v", stuck.Stalled, stuck.StalledWaitS, idle.Stalled)
	}
	if choice := fmt.Sprintf("%+v", must(run.Choose(results.Budget{MaxDiffer: new(0.01)}, ""))(t)); !strings.Contains(choice, "Use idle") {
		t.Errorf("the choice is %s", choice)
	}
}

func TestTextIsNotSummed(t *testing.T) {
	_, err := write(t, t.TempDir(), seconds+`}
features: {v: {agg: sum, of: state}}
schedules: {s: {test: {from: 1970-01-02, to: 1970-01-02}}}
watermarks: [0]`, "log.csv", "t,a,state\n0,1,open\n5,6,shut\n").Run(context.Background(), lab.Options{})
	if err == nil || !strings.Contains(err.Error(), `"state" is text`) || strings.Contains(err.Error(), "allow") {
		t.Errorf("got %v", err)
	}
}

func TestKeysThatDoNotMatchAreRefused(t *testing.T) {
	const log = "t,a,port\n0,1,007\n5,6,12\n90,91,007\n"
	for _, c := range []struct{ keys, by, rows, want string }{
		{"", ", by: port", "60,7\n", "no test row has an earlier event"},
		{", entity: port", "", "60,7\n60,12\n", `such as "007" for "7"`},
		{", entity: port", "", "60,8\n60,12\n", ""}, // one that is new
	} {
		_, err := write(t, t.TempDir(), seconds+c.keys+`}
rows: {path: rows.csv, epoch_unit: s, time: t`+c.keys+`}
features: {n: {agg: count`+c.by+`}}
watermarks: [0]`, "log.csv", log, "rows.csv", "t,port\n"+c.rows).Run(t.Context(), lab.Options{})
		refused(t, err, c.want)
	}
}

func TestAWhereThatMatchesNothingIsRefused(t *testing.T) {
	for page, want := range map[string]string{"Cart": "check its spelling", "cart": "", "home": ""} {
		_, err := write(t, t.TempDir(), seconds+`}
rows: {path: rows.csv, epoch_unit: s, time: t}
features: {n: {agg: count, where: page == "`+page+`"}}
watermarks: [0]`, "log.csv", "t,a,page\n0,1,cart\n70,71,cart\n99,99,home\n", "rows.csv", "t\n60\n80\n").Run(t.Context(), lab.Options{})
		refused(t, err, want)
	}
}

func TestALogThatHasLostItsTimesIsRefused(t *testing.T) {
	for where, want := range map[string]string{"": "2 of 5 events have no t", ", where: t != nil": ""} {
		_, err := write(t, t.TempDir(), seconds+where+`}
features: {n: {agg: count}}
schedules: {s: {test: {from: 1970-01-01T00:01, to: 1970-01-01T00:01}}}
watermarks: [0]`, "log.csv", "t,a\n0,1\n10,11\n,20\n,30\n99,99\n").Run(t.Context(), lab.Options{})
		refused(t, err, want)
	}
}

func TestNoWatermarkIsChosenWhileEventsAreStillOnTheirWay(t *testing.T) {
	log := "who,t,a\n"
	for hour := range 240 {
		if arrival := hour + hour%5*12; arrival < 240 {
			log += fmt.Sprintf("c%d,%d,%d\n", hour%40, 3600*hour, 3600*arrival)
		}
	}
	for to, want := range map[string]bool{"1970-01-10": false, "1970-01-07": true} {
		run := must(write(t, t.TempDir(), seconds+`, entity: who}
features: {n: {agg: count, over: 1d}}
schedules: {s: {test: {from: 1970-01-06, to: `+to+`, every: 1d}}}
redraw: entity
watermarks: [0]`, "log.csv", log).Run(t.Context(), lab.Options{}))(t)
		if choice := must(run.Choose(results.Budget{MaxDiffer: new(1.0)}, ""))(t); choice.Qualifies() != want {
			t.Errorf("with cutoffs to %s: %s", to, choice.Headline)
		}
	}
}

func TestAFeatureThatTheModelIgnoresIsDoubted(t *testing.T) {
	model := must(filepath.Abs("internal/model/testdata/small/1.txt"))(t)
	for features, want := range map[string]string{
		"n: {agg: count}": "takes none of the features",
		"code: {agg: count}, smooth_1d: {agg: count}": `takes the row's own "smooth"`,
		"code: {agg: count}, n: {agg: count}":         "does not take n",
		"code: {agg: count}":                          "",
		"n: {agg: count}, code: {expr: n * 2}":        "",
	} {
		rows := "t,y,whole_number,sparse,always_there,smooth\n60,0,1,1,1,1\n80,1,-5,1,1,2\n"
		if !strings.Contains(features, "code") {
			rows = "t,y,smooth,whole_number,sparse,always_there,code\n60,0,1,1,1,1,1\n80,1,1,1,1,1,1\n"
		}
		run, err := write(t, t.TempDir(), seconds+`}
rows: {path: rows.csv, epoch_unit: s, time: t, label: y}
features: {`+features+`}
model: {kind: lightgbm, path: '`+model+`'}
watermarks: [0]`, "log.csv", "t,a\n0,1\n70,71\n99,99\n", "rows.csv", rows).Run(context.Background(), lab.Options{})
		said := ""
		if err != nil {
			said = err.Error()
		} else if doubted(run.Doubts, "feature_unused") {
			said = strings.Join(run.Doubts.Sentences(), " ")
		}
		if !strings.Contains(said, want) || want == "" && said != "" {
			t.Errorf("for %s it says %q", features, said)
		}
	}
}

func TestAnOutageAtAFixedTime(t *testing.T) {
	for at, want := range map[string]string{"2015-09-30": "check its date", "2025-09-30": "", "2035-09-30": "check its date"} {
		run, err := write(t, t.TempDir(), `
log: {builtin: shop, entity: customer, event_time: event_time}
features: {n: {agg: count, over: 30d}}
schedules: {s: {test: {from: 2025-10-01, to: 2025-10-01}}}
delays: {once: {outage: {at: `+at+`, lasts: 3d}}}
seeds: 1
draws: 20
watermarks: [0]`).Run(context.Background(), lab.Options{})
		refused(t, err, want)
		// Nothing in it is drawn, so more seeds could add nothing.
		if err == nil && doubted(run.Doubts, "too_few_outages") {
			t.Errorf("at %s the doubts are %v", at, run.Doubts)
		}
	}
}

func TestArrivalsThatHideLatenessAreRefused(t *testing.T) {
	_, err := write(t, t.TempDir(), `log: {path: log.csv, epoch_unit: s, event_time: t, arrival_time: t}
features: {n: {agg: count}}
schedules: {s: {test: {from: 1970-01-01T00:01, to: 1970-01-01T00:01}}}
watermarks: [0]`, "log.csv", "t\n0\n99\n").Run(t.Context(), lab.Options{})
	refused(t, err, "no event can be late")
}
