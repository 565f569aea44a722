package results

import (
	"math"
	"strings"
	"testing"
)

func TestVerdict(t *testing.T) {
	// square is a run in which dropped at 0 loses 0.1, and either change alone loses what is given.
	square := func(byPolicy, byWatermark float64) *Run {
		return runOf(pipeline("kept", 0, -byPolicy, 0.002, 0.1, 0), pipeline("kept", hour, 0, 0, 0, 0),
			pipeline("dropped", 0, -0.1, 0.01, 0.5, 0), pipeline("dropped", hour, -byWatermark, 0.03, 0.4, 0))
	}
	nan := math.NaN()
	for name, c := range map[string]struct {
		run  *Run
		says []string
	}{
		"policy": {square(0.001, 0.06), []string{"^Late events cost 0.1 of average precision (0.09 to 0.11) for dropped at watermark 0, under the simulated d delays. " +
			"The best remedy is to keep late events, as kept does, which wins back 0.099 (0.091 to 0.11), or 99%.\n", "Another policy wins back more", "rest on simulated delays", "Waiting was not priced"}},
		"watermark":                              {square(0.08, 0.04), []string{"The best remedy is to wait 1 h", "Another watermark wins back more"}},
		"alike":                                  {square(0.01, 0.02), []string{"about as much"}},
		"unsure":                                 {square(0.04, 0.06), []string{"cannot tell whether"}},
		"neither":                                {square(0.099, 0.099), []string{"No remedy that was tried has a gain"}},
		"the shortest wait that wins nearly all": {runOf(pipeline("kept", 0, -0.1, 0, 0.1, 0), pipeline("kept", hour, -0.005, 0, 0.1, 0), pipeline("kept", 999*hour, 0, 0, 0, 0)), []string{"wait 1 h"}},
		"a measured remedy": {square(0.05, 0.06).with(func(r *Run) {
			p := r.Summary[2].Pipeline
			r.Remedies = []Remedy{{Pipeline: p, Kind: Retrain, Gain: 0.09, Interval: Interval{-0.01, 0.2}},
				{Pipeline: p, Kind: Rethreshold, Gain: 0.07, Interval: Interval{0.06, 0.08}, AlertsBefore: 20, AlertsAfter: 31, Threshold: 0.25}}
		}), []string{"move the threshold to 0.25, which wins back 0.07 (0.06 to 0.08), or 70%, with 31 alerts in place of 20."}},
		"a sure trifle does not hide a large gain": {runOf(pipeline("kept", 0, -0.1, 0.01, 0.5, 0)).with(func(r *Run) {
			p := r.Summary[0].Pipeline
			r.Remedies = []Remedy{{Pipeline: p, Kind: Retrain, Gain: 0.07, Interval: Interval{-0.01, 0.2}}, {Pipeline: p, Kind: MendSource, Gain: 0.001, Interval: Interval{0.0005, 0.002}}}
		}), []string{"retrain on served rows, which wins back 0.07 (-0.01 to 0.2), or 70%, though that gain cannot be told from zero."}},
		"a mended feature cannot be deployed": {square(0.05, 0.06).with(func(r *Run) {
			r.Remedies = []Remedy{{Pipeline: r.Summary[2].Pipeline, Kind: MendFeature, Gain: 0.099, Interval: Interval{0.09, 0.1}}}
		}), []string{"The best remedy is to keep late events"}},
		"one that was not tried": {square(0.05, 0.06).with(func(r *Run) { r.Method.Model = "boosted" }), []string{"list retrain under remedies"}},
		"no harm shown": {runOf(pipeline("kept", 0, -0.01, 0.02, 0.3, 0), pipeline("kept", hour, 0, 0.01, 0.1, 0)),
			[]string{"^No pipeline has a loss in average precision that can be told from zero, but the intervals allow one of up to 0.03.", "30% of rows wrong"}},
		"a model that ranks nothing": {runOf(pipeline("kept", 0, 0, 0, 0.3, 0)).with(func(r *Run) { r.Method.Schedules[0].RanksNothing = "it is blind" }), []string{"^The run cannot tell", "ranks nothing"}},
		"no intervals":               {runOf(pipeline("kept", 0, -0.136, 0, 0.3, 0).with(untold)), []string{"^Late events cost 0.14 of average precision (no interval)", "cannot tell the long-run cost"}},
		"logged, with no label": {runOf(pipeline("kept", 0, nan, nan, 0.1, nan), pipeline("dropped", 0, nan, nan, 0.3, nan)).with(func(r *Run) {
			r.Method.Metric, r.Summary[0].Simulated, r.Summary[1].Simulated = "", false, false
		}), []string{"^Late events make 30% of rows wrong for dropped at watermark 0. The best remedy is to keep late events, as kept does, which leaves 10%.", "rest on logged arrivals."}},
		"nobody waits longer to lose more": {runOf(pipeline("kept", 0, -0.05, 0, 0.1, 0), pipeline("kept", hour, -0.02, 0, 0.9, 0), pipeline("kept", 6*hour, -0.2, 0, 0.9, 0)).with(onTime),
			[]string{"^Late events cost 0.05 of average precision (0.05 to 0.05) for kept at watermark 0,", "wait 1 h"}},
		"the deployed job waits too long": {runOf(pipeline("kept", 0, -0.05, 0, 0.1, 0), pipeline("kept", hour, -0.2, 0, 0.9, 0)).with(onTime).with(func(r *Run) { r.Method.Deployed = &Deployed{"kept", 3600} }),
			[]string{"^Late events and stale rows cost 0.2 ", "cut the watermark to 0, which wins back 0.15"}},
		"only waiting costs":            {runOf(pipeline("kept", 0, 0, 0, 0, 0), pipeline("kept", hour, -0.2, 0, 0.9, 0)).with(onTime), []string{"^At the shortest watermark there is no loss", "1 h loses 0.2"}},
		"nobody runs a job that stalls": {runOf(pipeline("kept", 0, -0.05, 0, 0.1, 0), pipeline("flink", 0, -0.5, 0, 0.9, 0).with(stalled(0.5))), []string{"for kept at watermark 0", "stall under flink"}},
		"stalled":                       {runOf(pipeline("flink", 0, 0, 0, 0, 0).with(stalled(0.9))), []string{"a single row wrong. But results stall under flink."}},
		"sources": {square(0.001, 0.06).with(func(r *Run) {
			r.PerSource = []SourceFigures{{r.Summary[2].Pipeline, "weather", 400, -0.09, NoInterval()}, {r.Summary[2].Pipeline, "flights", 100, -0.02, NoInterval()}}
		}), []string{"the lateness of flights costs most: put it right alone, and dropped at watermark 0 loses 0.02", "With weather put right instead, it loses 0.09"}},
		"a punctual source behind a long watermark": {runOf(pipeline("kept", 0, -0.01, 0, 0.1, 0), pipeline("kept", hour, -0.2, 0, 0.9, 0)).with(func(r *Run) {
			short, long := r.Summary[0].Pipeline, r.Summary[1].Pipeline
			r.Method.Schedules[0].OnTime = true
			r.PerSource = []SourceFigures{
				{short, "weather", 0, 0, NoInterval()}, {short, "flights", 100, -0.01, NoInterval()},
				{long, "weather", 800, -0.19, NoInterval()}, {long, "flights", 100, -0.01, NoInterval()},
			}
		}), []string{"the lateness of weather costs most: put it right alone, and kept at watermark 0"}},
		"sampled":         {square(0.001, 0.06).with(func(r *Run) { r.Log.Sample = 0.05 }), []string{"a sample of 5% of the entities"}},
		"free":            {runOf(pipeline("kept", 0, 0, 0, 0, 0)), []string{"cost nothing"}},
		"one pipeline":    {runOf(pipeline("kept", 0, -0.1, 0, 0.1, 0)), []string{"^Late events cost 0.1 of average precision (0.1 to 0.1), under"}},
		"short log":       {runOf(pipeline("kept", 0, 0, 0, 0, 0).with(func(s *Summary) { s.EdgeCutoffs = 1 })), []string{"too short to judge"}},
		"budget":          {square(0.001, 0.06).with(func(r *Run) { r.Budget.MaxLoss = new(0.01) }), []string{"Use kept at watermark 0", "No watermark keeps dropped within the budget", "rest on simulated"}},
		"budget unusable": {square(0.001, 0.06).with(func(r *Run) { r.Budget.MaxLoss = new(-1.0) }), []string{"Another policy wins back more", "^The study's budget was not checked"}},
	} {
		t.Run(name, func(t *testing.T) {
			v := c.run.Verdict()
			all := "^" + strings.Join(append(append([]string{v.Headline}, v.Reasons...), v.Caveats...), "\n")
			mustSay(t, all, c.says...)
			if c.run.Method.Schedules[0].OnTime && strings.Contains(all, "not priced") {
				t.Errorf("waiting was priced, but got\n%s", all)
			}
		})
	}
}
