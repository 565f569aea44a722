package lab_test

import (
	"strings"
	"testing"

	"github.com/latelab/latelab/lab"
)

func TestKeptNullsGiveAnAsOfJoin(t *testing.T) {
	for keys, want := range map[string]string{"": "[15 15]", ", nulls: keep": "[NaN 15]", ", nulls: keep, where: n == 1": "[15 15]"} {
		run := verified(t, write(t, t.TempDir(), seconds+`}
features: {limit: {agg: last, of: limit`+keys+`}}
schedules: {s: {test: {from: 1970-01-01T00:02, to: 1970-01-01T00:02}}}
policies: [kept]
watermarks: [0]`, "log.csv", "t,a,n,limit\n0,1,1,15\n60,600,2,\n"), lab.Options{})
		if got := values(t, run, "1970-01-01T00:02"); got != want {
			t.Errorf("with %q, the true and the served value are %s", keys, got)
		}
	}
}

// The payment at 20 s comes last, and that at 40 s is held until the one at 20 s has come.
const payments = "t,a,amount,fraud\n10,11,5,0\n20,100,50,1\n30,31,7,0\n40,100,6,1\n50,51,1,0\n300,300,9,0\n"

func TestAWhereSeesTheScoredRow(t *testing.T) {
	study := func(where string) *lab.Study {
		return write(t, t.TempDir(), seconds+`}
features: {larger: {agg: count, where: `+where+`}}
label: {column: fraud}
model: {kind: formula, score: larger}
schedules: {s: {test: {at: events, from: 1970-01-01, to: 1970-01-02}}}
policies: [kept]
watermarks: [0]`, "log.csv", payments)
	}
	run := verified(t, study("amount > row.amount"), lab.Options{})
	for cutoff, want := range map[string]string{"00:00:20": "[0 0]", "00:00:40": "[2 1]", "00:00:50": "[4 2]", "00:05:00": "[1 1]"} {
		if got := values(t, run, "1970-01-01T"+cutoff); got != want {
			t.Errorf("at %s the true and the served value are %s", cutoff, got)
		}
	}
	if _, err := study("row.fraud == 1").Run(t.Context(), lab.Options{}); err == nil || !strings.Contains(err.Error(), `"fraud" is not a column that the scored row has`) {
		t.Errorf("a where that reads the label gives %v", err)
	}
}

func TestAnEventIsScoredWhenItArrives(t *testing.T) {
	run := verified(t, write(t, t.TempDir(), seconds+`}
features: {spent: {agg: sum, of: amount}}
schedules: {s: {test: {at: arrivals, from: 1970-01-01, to: 1970-01-02}}}
policies: [kept]
watermarks: [0]`, "log.csv", payments), lab.Options{})
	// It has neither itself, nor what happened after it and came before it.
	for cutoff, want := range map[string]string{"00:00:20": "[5 5]", "00:00:30": "[55 5]", "00:00:40": "[62 62]", "00:00:50": "[68 12]"} {
		if got := values(t, run, "1970-01-01T"+cutoff); got != want {
			t.Errorf("at %s the true and the served value are %s", cutoff, got)
		}
	}
}

func TestASourceKeepsItsOwnPolicy(t *testing.T) {
	for policy, want := range map[string]float64{"": 1, ", policy: kept": 0} {
		run := verified(t, write(t, t.TempDir(), `
sources:
  stream: {path: stream.csv, epoch_unit: s, event_time: t, arrival_time: a}
  nightly: {path: nightly.csv, epoch_unit: s, event_time: t, arrival_time: a`+policy+`}
features: {n: {source: stream, agg: count}, tier: {source: nightly, agg: sum, of: tier}}
schedules: {s: {test: {from: 1970-01-02, to: 1970-01-02}}}
policies: [dropped]
window: 1m
watermarks: [0]`, "stream.csv", "t,a\n0,1\n90000,90000\n", "nightly.csv", "t,a,tier\n600,7200,1\n4000,7200,2\n900,7200,3\n90000,90000,4\n"), lab.Options{})
		if got := run.Summary[0].RowsDiffer; got != want {
			t.Errorf("with %q, %v rows differ", policy, got)
		}
	}
}
