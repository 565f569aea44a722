package results

import (
	"testing"

	"github.com/latelab/latelab/results/settings"
)

func TestChooseWritesTheJobOfEachSource(t *testing.T) {
	run := runOf(losing("flink-sql", hour, 0), losing("flink-sql", hour, 0).on("fresh", "d"))
	run.Method.Schedules[1].RefreshS = 600
	run.Sources = []Source{
		{Name: "flights", EventTime: settings.TimeColumn{Names: []string{"departed"}}, Keys: [][]string{{"plane"}, {"origin", "dest"}}, WindowS: 3600},
		{Name: "weather", EventTime: settings.TimeColumn{Names: []string{"observed"}}, Keys: [][]string{{"origin"}}, WindowS: 600, WatermarkS: new(900.0)},
	}
	d, err := run.Choose(Budget{MaxLoss: new(0.0)}, "")
	if err != nil || len(d.Choices[0].Settings) != 3 {
		t.Fatalf("got %v, %v", d, err)
	}
	mustSay(t, codes(d.Doubts), "hopping_keeps_more")
	for i, want := range [][]string{
		{"flights/s/", "`departed` STRING", "row_time - INTERVAL '1' HOUR", "TUMBLE(", "window_end, `plane`;", "window_end, `origin`, `dest`;"},
		{"flights/fresh/", "HOP(TABLE events, DESCRIPTOR(row_time), INTERVAL '10' MINUTE, INTERVAL '1' HOUR)"},
		{"weather//", "`observed` STRING", "row_time - INTERVAL '15' MINUTE", "TUMBLE("},
	} {
		s := d.Choices[0].Settings[i]
		mustSay(t, s.Source+"/"+s.Schedule+"/"+s.Text, want...)
	}
}
