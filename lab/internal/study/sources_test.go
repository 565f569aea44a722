package study

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func severalSources(t *testing.T) string {
	source, err := os.ReadFile("testdata/sources.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

func TestWhatAppliesToEachSource(t *testing.T) {
	s, err := resolve(severalSources(t))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range s.EventSources() {
		got = append(got, fmt.Sprintln(e.Key, e.Window, e.Wait(0), e.Delays.Names(), e.DelayKey(0), e.Seed(1, 7)))
	}
	for _, l := range append(s.Lookups(), s.LabelLookup()) {
		got = append(got, fmt.Sprintln(l))
	}
	want := `sources.orders 24h 0 [today slow] delays.today 7
sources.weather 7d+4d 15m [today slow] sources.weather.delays.today 1001007
{0 [shop customer] [shop customer] [0] false}
{0 [shop] [shop] [1] false}
{1 [country town] [country station] [2] false}
{0 [customer] [customer] [] false}
`
	if strings.Join(got, "") != want {
		t.Errorf("got\n%swant\n%s", strings.Join(got, ""), want)
	}
	if file := s.Sources[0].Value; file.Path[0] != "s3://bucket/orders" || file.Options().Snapshot != "9007199254740993123" {
		t.Errorf("the table is %s at %s", file.Path, file.Snapshot)
	}
}

func TestMistakesWithSources(t *testing.T) {
	for _, c := range [][3]string{
		{"scored: orders", "log: {path: a.csv, event_time: t}", "there is a log as well"},
		{"scored: orders", "scored: order", `scored: "order" is not a source: did you mean "orders"?`},
		{"usual: {source: orders, ", "usual: {", "features.usual: say whose events it takes: add source, which is orders or weather"},
		{"source: weather", "source: orders, ago: 1h", "sources.weather: no feature or label takes its events"},
		{"    delays: {exponential: {mean: 2m}}\n", "", `nothing says when events arrive under the delays "slow"`},
		{"{mean: 2m}", "{mean: soon}", "sources.weather.delays.exponential.mean"},
		{"    offset: offset", "    id: order", "id keeps the first of an event's rows, and changes the last"},
		{"    offset: offset", "    sample: 5%", "a sample of one source"},
		{"    offset: offset", "    offset: offset\n    watermark: 1s", "every source states its own watermark"},
		{"by: shop", "by: [shop, shop]", `"shop" is listed twice`},
		{"by: shop", "by: []", "it is empty"},
		{"last: 3", "last: 0", "must be above zero"},
		{"last: 3", "age_at: request", "it means nothing for mean"},
		{"last: 3", "limit: 3", `unknown key "limit": write last: N`},
		{"last: 3", "session: 5m", "features over session windows are not supported"},
		{"last: 3", "weight: w", `unknown key "weight": choose from source, by, agg`},
		{"agg: mean", "agg: median", "write {agg: percentile, percentile: 50}"},
		{"7d+4d", "7d+soon", "its offset"},
		{"kind: xgboost", "kind: catboost", "score it in a program of your own"},
		{", path: model.json", "", "the key path goes with kind: lightgbm or xgboost"},
		{"kind: flink-sql", "kind: spark", "interval"},
	} {
		if _, err := resolve(strings.Replace(severalSources(t), c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}
