package lab_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

// tillPayments has, for each of 40 cards and on each of two days, a payment at 10:00 and another at 10:01.
// The second is fraud for every other card. A till sends the first an hour late, and half of the frauds are at tills.
//
//	card%4  channel  fraud  amount  the second's score: true, served
//	0       till     yes    30      130, 30
//	1       till     no     10      110, 10
//	2       web      yes    20      120, 120
//	3       web      no     5       105, 105
//
// Every first payment is of 1, and scores 1.
func tillPayments() string {
	var b strings.Builder
	b.WriteString("card,at,arrived,channel,amount,fraud\n")
	for day := 1; day <= 2; day++ {
		for card := range 40 {
			channel, hour := "web", 10
			if card%4 < 2 {
				channel, hour = "till", 11
			}
			fmt.Fprintf(&b, "c%d,2026-03-0%dT10:00:00Z,2026-03-0%[2]dT%d:00:00Z,%s,1,0\n", card, day, hour, channel)
			fmt.Fprintf(&b, "c%d,2026-03-0%dT10:01:00Z,2026-03-0%[2]dT10:01:00Z,%s,%d,%d\n", card, day, channel, []int{30, 10, 20, 5}[card%4], 1-card%2)
		}
	}
	return b.String()
}

func paymentStudy(t *testing.T, keys string) *lab.Study {
	if !strings.Contains(keys, "model:") {
		keys += "\nmodel: {kind: formula, score: recent * 100 + amount}"
	}
	return write(t, t.TempDir(), `
log: {path: payments.csv, entity: card, event_time: at, arrival_time: arrived, complete: {to: 2026-03-03}}
features: {recent: {agg: count, over: 10m, default: 0}}
inputs: [amount]
label: {column: fraud}
schedules: {live: {train: {to: 2026-03-01T23:00}, test: {at: events, from: 2026-03-02}}}
policies: [kept]
watermarks: [0]
seeds: 1
draws: 50
redraw: entity
`+keys, "payments.csv", tillPayments())
}

func TestOneDecisionServesAllTraffic(t *testing.T) {
	// Each gives the true and the served metric, the true and the served alerts, and the flips.
	for metric, want := range map[string]string{
		"recall, threshold: 115":                     "1 0.5 20 10 10; till 1 0 10 0 10; web 1 1 10 10 0",
		"recall, threshold: {alert_rate: 25%}":       "1 0.5 20 10 10; till 1 0 10 0 10; web 1 1 10 10 0",
		"recall, threshold: 115, weight: amount":     "1 0.4 20 10 10; till 1 0 10 0 10; web 1 1 10 10 0",
		"recall, alert_rate: 25%":                    "1 0.5 20 20 20; till 1 0 10 0 10; web 1 1 10 20 10",
		"precision, threshold: 101":                  "0.5 0.5 40 20 20; till 0.5 0 20 0 20; web 0.5 0.5 20 20 0",
		"precision, alert_rate: 25%, weight: amount": "1 0.8 20 20 20; till 1 0 10 0 10; web 1 0.8 10 20 10",
	} {
		run := verified(t, paymentStudy(t, "segment: channel\nmetric: {kind: "+metric+"}"), lab.Options{})
		spell := func(truth, change float64, d results.Decisions) string {
			return fmt.Sprintf("%.3g %.3g %v %v %v", truth, truth+change, d.AlertsTrue, d.Alerts, d.Flips)
		}
		s := run.Summary[0]
		got := spell(s.MetricTrue, s.MetricChange, s.Decisions)
		for _, g := range run.Segments {
			got += "; " + g.Segment + " " + spell(g.MetricTrue, g.MetricChange, g.Decisions)
		}
		if got != want || !(s.FlipsInterval.Low < s.Flips && s.Flips < s.FlipsInterval.High) {
			t.Errorf("%s: got %s with flips in %v, want %s", metric, got, s.FlipsInterval, want)
		}
	}
}

func TestSegmentsOfSeveralColumns(t *testing.T) {
	run := verified(t, paymentStudy(t, "segment: [channel, fraud]"), lab.Options{})
	var got []string
	for _, g := range run.Segments {
		got = append(got, fmt.Sprint(g.Segment, ": ", g.Rows))
	}
	if want := "till, 0: 30; till, 1: 10; web, 0: 30; web, 1: 10"; strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}

func remedies(run *results.Run) (words string) {
	for _, m := range run.Remedies {
		words += fmt.Sprintf("%s%s %.3g to %.3g, %v alerts; ", m.Kind, m.Target, m.Before, m.After, m.AlertsAfter)
	}
	return words
}

func TestRemedies(t *testing.T) {
	// 30 of 80 true training rows reach 110. As they were served, so many reach 30.
	run := verified(t, paymentStudy(t, "metric: {kind: recall, threshold: 110}\nremedies: rethreshold\nrepair: true"), lab.Options{})
	if got := remedies(run); got != "rethreshold 0.5 to 1, 30 alerts; mend_featurerecent 0.5 to 1, 30 alerts; " || run.Remedies[0].Threshold != 30 || !(run.Remedies[0].Interval.Low > 0) {
		t.Errorf("got %s from %+v", got, run.Remedies)
	}
	if got := run.Verdict().Headline; !strings.HasPrefix(got, "Late events cost 0.5 of recall (") || !strings.Contains(got, "move the threshold to 30") {
		t.Errorf("the verdict is %s", got)
	}
}

// Retraining must give what a schedule that trains on served rows gives.
func TestRetrainIsTrainingOnServedRows(t *testing.T) {
	p := population{150, 30, oneByOne}
	records, _ := p.log(1, "")
	const schedule = "model: boosted\nschedules: {s: {train: {from: 2025-03-05, to: 2025-03-18, every: 1d}, test: {from: 2025-03-20, to: 2025-03-28, every: 1d}%s}}\n"
	o := lab.Options{Records: records, Draws: 50}
	m := p.run(t, fmt.Sprintf(schedule, "")+"remedies: retrain", o).Remedies[0]
	s := p.run(t, fmt.Sprintf(schedule, ", train_on: served"), o).Summary[0]
	if math.Abs(m.After-s.MetricTrue-s.MetricChange) > 1e-12 || m.Gain == 0 || !m.Interval.Known() {
		t.Errorf("retraining gives %+v, and train_on: served %+v", m, s.Figures)
	}
}

func TestAScorerIsRetrained(t *testing.T) {
	// The scorer's own model is the formula. What it learns is the least amount of a fraud.
	scorer := func(retrains bool) lab.Scorer {
		return func(_ context.Context, rows arrow.Record) (scores []float64, _ error) {
			recent, amount, label := rows.Column(2).(*array.Float64), rows.Column(3).(*array.Float64), rows.Column(4).(*array.Float64)
			least := math.Inf(1)
			for row := range label.Len() {
				score := 100*recent.Value(row) + amount.Value(row)
				if retrains && label.IsValid(row) {
					if score = math.NaN(); label.Value(row) == 1 {
						least = min(least, amount.Value(row))
					}
				} else if retrains && label.IsValid(0) {
					score = 115 + amount.Value(row) - least
				}
				scores = append(scores, score)
			}
			return scores, nil
		}
	}
	s := paymentStudy(t, "metric: {kind: recall, threshold: 115}\nremedies: retrain")
	if got := remedies(verified(t, s, lab.Options{Scorer: scorer(true)})); got != "retrain 0.5 to 1, 20 alerts; " {
		t.Errorf("got %s", got)
	}
	if _, err := s.Run(t.Context(), lab.Options{Scorer: scorer(false)}); !strings.Contains(fmt.Sprint(err), "does not retrain") {
		t.Errorf("a scorer that takes no notice of labels gives %v", err)
	}
}

func TestStudiesOfDecisionsThatAreRefused(t *testing.T) {
	const budget = "\nbudget: {max_loss: 0.1}"
	for keys, want := range map[string]string{
		"model: {kind: formula, score: amount * 0}" + budget:            "ranks nothing, as it scores every true row alike",
		"model: {kind: formula, score: (amount - amount) / 0}" + budget: "ranks nothing, as it scores every true row NaN",
		"metric: {kind: recall, threshold: 999}" + budget:               "no true row reaches its threshold",
		"metric: {kind: recall, threshold: -1}" + budget:                "every true row reaches its threshold",
		"metric: precision": "either a threshold or an alert_rate",
		"metric: {kind: recall, threshold: 1, alert_rate: 1%}":          "either a threshold or an alert_rate",
		"metric: {kind: roc_auc, threshold: 1}":                         "go with recall or precision",
		"metric: {kind: recall, threshold: {}}":                         "give either a score",
		"metric: {kind: roc_auc, weight: channel}":                      "channel",
		"metric: {kind: roc_auc, weight: amont}":                        `did you mean "amount"`,
		"budget: {max_flips: 1%}":                                       "has no alerts to limit",
		"remedies: retrain":                                             "formula cannot be retrained",
		"remedies: rethreshold\nmetric: {kind: recall, alert_rate: 1%}": "needs a threshold to move",
	} {
		if _, err := paymentStudy(t, keys).Run(t.Context(), lab.Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
	run := must(paymentStudy(t, "model: {kind: formula, score: amount * 0}").Run(t.Context(), lab.Options{}))(t)
	if _, err := run.Choose(results.Budget{MaxLoss: new(0.1)}, ""); !strings.Contains(fmt.Sprint(err), "ranks nothing") {
		t.Errorf("a budget that comes later gives %v", err)
	}
}

func TestTheVerdictIsAboutTheDeployedPipeline(t *testing.T) {
	const study = `
log: {path: dump.jsonl, entity: key, event_time: payload.at, arrival_time: ts}
features: {events: {agg: count, over: 1m}}
schedules: {s: {test: {from: 2026-02-25T06:15:00Z, to: 2026-02-25T06:20:00Z, every: 10s}, answer: wait}}
window: 10s
watermarks: [0, 5s, 2m]
deployed: `
	for deployed, words := range map[string]string{"dropped@5s": "wrong for dropped at watermark 5 s.", "kept@2m": "cost nothing for kept at watermark 2 min"} {
		run := must(write(t, t.TempDir(), study+deployed, "dump.jsonl", dump()).Run(t.Context(), lab.Options{}))(t)
		if got := run.Verdict().Headline; !strings.Contains(got, words) {
			t.Errorf("%s: the verdict is %q", deployed, got)
		}
	}
	for deployed, words := range map[string]string{"dropped": "line 7: deployed: dropped fits 3 pipelines: name one, such as dropped@0", "kept@6s": "no watermark 6s"} {
		_, err := write(t, t.TempDir(), study+deployed, "dump.jsonl", dump()).Run(t.Context(), lab.Options{})
		refused(t, err, words)
	}
}

func TestExplainStartsWithADecisionThatFlips(t *testing.T) {
	// At the till, 130 falls to 30 and 110 to 10. The second moves further, but never raised an alert.
	run := must(paymentStudy(t, "metric: {kind: recall, threshold: 115}").Run(t.Context(), lab.Options{}))(t)
	worst := must(lab.MostHurt(t.Context(), run, 1, lab.Focus{}, lab.Options{}))(t)[0]
	story := must(lab.Explain(t.Context(), run, worst.Entity, lab.Focus{}, lab.Options{}))(t)
	if worst.TrueScore != 130 || worst.Score != 30 || !story.Cutoff.Equal(worst.Cutoff) {
		t.Errorf("the worst is %+v, and its story is of %v", worst, story.Cutoff)
	}
}
