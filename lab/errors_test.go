package lab_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
)

const healthy = `log: {path: log.csv, entity: who, event_time: t, arrival_time: a, derive: {twice: amount * 2}}
features:
  spent: {agg: sum, of: twice}
label: {where: amount > 1, within: 1d}
model: {kind: formula, score: spent}
schedules:
  daily:
    test: {from: 2025-01-03, to: 2025-01-04, every: 1d}
watermarks: [0]
`

const healthyLog = `who,t,a,amount
x,2025-01-01,2025-01-01,1
y,2025-01-01,2025-01-05,2
x,2025-01-02,2025-01-02,2
x,2025-01-03,2025-01-03,2
y,2025-01-05,2025-01-05,1
`

func TestMessagesNameTheCauseAndTheWayOut(t *testing.T) {
	verified(t, write(t, t.TempDir(), healthy, "log.csv", healthyLog), lab.Options{})
	for _, c := range [][3]string{
		{"log.csv", "logs.csv", "line 1: log.path: "},
		{"entity: who", "entity: whom", `line 1: log.entity: .*did you mean "who"`},
		{"of: twice", "of: twize", `line 3: features.spent.of: .*did you mean "twice"`},
		{"amount * 2", "amount *", `log.derive.twice: cannot use "amount \*": unexpected token`},
		{"amount > 1", "amount + 1", "label.where: it must be true or false"},
		{"of: twice", "of: who", `features.spent.of: "who" is text`},
		{"score: spent", "score: spend", `model.score: "spend" is not a feature or an input: did you mean "spent"`},
		{"  spent:", "  half: {expr: spend / 2}\n  spent:", `features.half.expr: "spend" is not an earlier feature`},
		{"from: 2025-01-03, to: 2025-01-04", "from: 2024-01-03, to: 2025-01-01", "line 8: schedules.daily.test: it has no rows, as the log's events run from 2025-01-01T00:00:00Z to 2025-01-05T00:00:00Z: move"},
		{"amount > 1", "amount > 9", "the label has one class: it is 0 in every row.*change"},
		{"within: 1d", "within: 25h", "looks 25h ahead, past the log's end at 2025-01-05T00:00:00Z.*end the cutoffs by 2025-01-03T23:00:00Z"},
		{"y,2025-01-05,2025-01-05", "y,2025-01-04,2025-07-01", "looks 24h ahead, past the log's end at 2025-01-04T00:00:00Z"},
		{"    test:", "    train: {from: 2025-01-02T00:01, to: 2025-01-02T00:01}\n    test:", "daily.train: its labels reach 2025-01-03T00:01:00Z, into the test period.*end training"},
		{"watermarks", "metric: mae\nwatermarks", `mae needs a number for every row, but the score of "y" at 2025-01-03T00:00:00Z is NaN.*give it a default`},
		{"watermarks", "metric: log_loss\nwatermarks", "log_loss needs probabilities"},
		{"{where: amount > 1,", "{agg: sum, of: amount,", "mae needs a number"},
		{"{where: amount > 1, within: 1d}", "{agg: sum, of: amount, within: 1d}\nmetric: roc_auc", "roc_auc needs labels of 0 and 1"},
		{"{kind: formula, score: spent}", "scorer", "a study file never runs: name it with --scorer"},
		{"derive:", "where: amount > 9, derive:", `no row of .* is left to study; 5 of 5 rows left out: 5 \(not picked by log.where\)`},
		{"x,2025-01-02,2025-01-02", "x,2025-01-02,", "no arrival time in 1 row, the first at .*line 4: .*log.missing_arrival"},
		{"x,2025-01-02,", "x,tuesday,", `line 4.*"t".*"tuesday".*allow_bad_rows`},
		{"every: 1d}\nwatermarks: [0]", "every: 20ms}\nwatermarks: [0, 1s, 2s]", "4,320,001 cutoffs × 6 pipelines is past the limit"},
		{"every: 1d}", "every: 50ms}\nseeds: 1000\ndraws: 100000", "steps, past the limit"},
	} {
		study := write(t, t.TempDir(), strings.Replace(healthy, c[0], c[1], 1), "log.csv", strings.Replace(healthyLog, c[0], c[1], 1))
		if _, err := study.Run(context.Background(), lab.Options{}); err == nil || !regexp.MustCompile(c[2]).MatchString(err.Error()) {
			t.Errorf("with %q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestEveryRowIsAccountedFor(t *testing.T) {
	dir := t.TempDir()
	study := strings.Replace(healthy, "derive:", "allow_bad_rows: true, missing_arrival: skip, where: amount < 9, derive:", 1)
	log := healthyLog + ",2025-01-01,2025-01-01,1\nx,,2025-01-01,1\nx,2025-01-01,,1\nx,=soon,2025-01-01,1\nx,2025-01-01,2025-01-01,\nx,2025-01-02,2025-01-01,1\n"
	run := verified(t, write(t, dir, study, "log.csv", log), lab.Options{Dir: dir})
	want := "[{a value that cannot be read 1} {not picked by log.where 1} {no entity 1} {no event time 1} {no arrival time 1}]"
	if got := fmt.Sprint(run.Log.LeftOut); got != want || run.Log.Rows != 11 || run.Log.Events != 6 {
		t.Errorf("%d of %d rows are used, leaving out %s", run.Log.Events, run.Log.Rows, got)
	}
	if warnings := strings.Join(run.Doubts.Sentences(), "\n"); !strings.Contains(warnings, "1 event arrived before happening, by up to 24 h") {
		t.Errorf("the warnings are\n%s", warnings)
	}
	if rejects := must(os.ReadFile(filepath.Join(dir, "rejects_unreadable.csv")))(t); !strings.Contains(string(rejects), "'=soon") {
		t.Errorf("rejects_unreadable.csv holds %s", rejects)
	}
}

func TestARunThatCannotFitNamesASampleThatRuns(t *testing.T) {
	log, _ := shopping()
	study := write(t, t.TempDir(), seconds+", entity: who}\n"+strings.Replace(counting, "to: 1970-01-30", "to: 1970-02-10, every: 1h", 1), "log.csv", log)
	o := lab.Options{Memory: 2 << 20}
	_, err := study.Run(context.Background(), o)
	advice := regexp.MustCompile(`MiB of memory, and there is 2.0 MiB: run it with --sample (\d+)%`).FindStringSubmatch(fmt.Sprint(err))
	if advice == nil {
		t.Fatalf("got %v", err)
	}
	o.Sample = must(strconv.ParseFloat(advice[1], 64))(t) / 100
	must(study.Run(context.Background(), o))(t)
}

func TestASourceNeedsItsPath(t *testing.T) {
	s := must(lab.ParseStudy(`
sources: {sales: {entity: who, event_time: t, arrival_time: a}, weather: {entity: who, event_time: t, arrival_time: a}}
features: {n: {source: sales, agg: count}, w: {source: weather, agg: count}}
watermarks: [0]
window: 1h
schedules: {daily: {test: {from: 2025-03-01, to: 2025-03-02, every: 1d}}}`))(t)
	if _, err := s.Run(t.Context(), lab.Options{}); err == nil || !strings.Contains(err.Error(), "sources.sales: the key path is missing: name the file") {
		t.Errorf("got %v", err)
	}
}
