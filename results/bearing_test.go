package results

import (
	"strings"
	"testing"
)

func codes(doubts Doubts) string {
	return strings.Join(distinct(doubts, func(d Doubt) string { return d.Code }), " ")
}

func TestADecisionStatesTheDoubtsThatBearOnIt(t *testing.T) {
	run := runOf(losing("kept", 0, 1), losing("kept", hour, 0), losing("flink", 0, 0), losing("kept", hour, 0).on("noon", "d"))
	run.Doubts = Doubts{
		{Code: "everywhere", Sentence: "a"}, {Code: "at_noon", Sentence: "b", Schedule: "noon"}, {Code: "of_flink", Sentence: "c", Policy: "flink"},
		{Code: "passed_over", Sentence: "d", Policy: "kept", WatermarkS: new(0.0)}, {Code: "chosen", Sentence: "e", Policy: "kept", WatermarkS: new(3600.0)},
	}
	for _, c := range []struct{ policy, schedule, want string }{
		{"", "", "everywhere at_noon of_flink chosen"},
		{"kept", "s", "everywhere chosen"},
		{"flink", "", "everywhere of_flink"},
	} {
		d, err := run.ChooseFor(c.policy, Budget{MaxLoss: new(0.01)}, c.schedule)
		if err != nil {
			t.Fatal(err)
		}
		if got := codes(d.Doubts); got != c.want || !strings.HasSuffix(string(field("", d).Value), `"warnings":`+string(field("", d.Doubts.Sentences()).Value)+"}") {
			t.Errorf("%q on %q: got %s and %q, want %s", c.policy, c.schedule, got, field("", d).Value, c.want)
		}
	}
	mustSay(t, codes(run.Verdict().Doubts), "passed_over")

	run.Sources[0].Log.FixedClocks = []string{"device 12"}
	run.Doubts = Doubts{{Code: "redraw_stated"}}
	d, _ := run.Choose(Budget{MaxLoss: new(0.01)}, "")
	for _, headline := range []string{d.Headline, run.Verdict().Headline} {
		mustSay(t, headline, "only for a job that corrects the clock of device 12", "maybe not in the long run")
	}
}
